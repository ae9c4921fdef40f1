// Each iteration keeps its element for the next.
kernel void stretch_deltas(global const short *in, global short *out, int length) {
    short before = 0;
    for (int i = get_global_id(0) * length; i < (get_global_id(0) + 1) * length; i++) {
        short sample = in[i];
        out[i] = sample - before;
        before = sample;
    }
}
