// A reduction in groups that are one work-item wide.
kernel void tall_groups(global const float *in, global float *out, local float *parts) {
    int item = get_local_id(1), size = get_local_size(1);
    parts[item] = in[get_global_id(0) * size + item];
    for (int step = size / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < step) parts[item] += parts[item + step];
    }
    if (item == 0) out[get_global_id(0)] = parts[0];
}
