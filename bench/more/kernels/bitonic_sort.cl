// Partners found by xor, in two nested loops with a barrier.
kernel void bitonic_sort(global const uint *in, global uint *out, local uint *keys) {
    uint me = get_local_id(0), size = get_local_size(0);
    keys[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint run = 2; run <= size; run <<= 1)
        for (uint gap = run >> 1; gap > 0; gap >>= 1) {
            uint partner = me ^ gap;
            if (partner > me) {
                uint a = keys[me], b = keys[partner];
                if ((a > b) == ((me & run) == 0)) { keys[me] = b; keys[partner] = a; }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    out[get_global_id(0)] = keys[me];
}
