// A group per row, with two reductions through local memory.
kernel void softmax(global const float *in, global float *out, local float *partial, int columns) {
    int me = get_local_id(0), size = get_local_size(0);
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;
    float top = -INFINITY, sum = 0.0f;
    for (int i = me; i < columns; i += size) top = fmax(top, in[i]);
    partial[me] = top;
    for (int span = size / 2; span > 0; span >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span) partial[me] = fmax(partial[me], partial[me + span]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    top = partial[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = me; i < columns; i += size) sum += exp(in[i] - top);
    partial[me] = sum;
    for (int span = size / 2; span > 0; span >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < span) partial[me] += partial[me + span];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = me; i < columns; i += size) out[i] = exp(in[i] - top) / partial[0];
}
