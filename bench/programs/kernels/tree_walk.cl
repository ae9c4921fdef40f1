// Each work-item searches a tree of boxes with a stack of its own.
kernel void tree_walk(global const float4 *boxes, global const float2 *points, global int *hits, int first_leaf) {
    int stack[32] = {1}, depth = 1, found = 0;
    float2 point = points[get_global_id(0)];
    while (depth > 0) {
        int node = stack[--depth];
        if (any(fabs(point - boxes[node].xy) > boxes[node].zw + 0.3f)) continue;
        if (node >= first_leaf) found++;
        else stack[depth++] = 2 * node, stack[depth++] = 2 * node + 1;
    }
    hits[get_global_id(0)] = found;
}
