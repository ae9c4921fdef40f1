// A stencil whose neighbours in memory are neighbours in z.
kernel void smooth_volume(global const float *in, global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), m = n + 2;
    global const float *at = in + ((x + 1) * m + y + 1) * m + z + 1;
    out[(x * n + y) * n + z] = at[1] + at[-1] + at[m] + at[-m] + at[m * m] + at[-m * m] + 2 * *at;
}
