// A tile with a halo, which the first few work-items load.
#define RADIUS 4
kernel void blur_tiled(global const float *in, global float *out, int n) {
    local float tile[128 + 2 * RADIUS];
    int me = get_local_id(0), i = get_global_id(0);
    tile[me + RADIUS] = in[i];
    if (me < RADIUS) {
        tile[me] = i >= RADIUS ? in[i - RADIUS] : 0.0f;
        tile[me + RADIUS + 128] = i + 128 < n ? in[i + 128] : 0.0f;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int k = 0; k <= 2 * RADIUS; k++) sum += tile[me + k];
    out[i] = sum / (2 * RADIUS + 1);
}
