// The kernel's own vectors, from places that each work-item chooses.
kernel void skinning(global const float4 *points, constant float4 *bones, global const int2 *chosen, global float4 *out) {
    float4 p = points[get_global_id(0)];
    constant float4 *a = bones + 4 * chosen[get_global_id(0)].x, *b = bones + 4 * chosen[get_global_id(0)].y;
    out[get_global_id(0)] = a[0] * p.x + a[1] * p.y + a[2] * p.z + a[3] + b[0] * p.x + b[1] * p.y + b[2] * p.z + b[3];
}
