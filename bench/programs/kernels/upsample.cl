// Neighbouring work-items share an element.
kernel void upsample(global const float *in, global float *out, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * width + x] = in[y / 2 * (width / 2) + x / 2];
}
