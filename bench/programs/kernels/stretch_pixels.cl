// A loop over pixels of three bytes.
kernel void stretch_pixels(global const uchar *in, global uchar *out, int length) {
    in += get_global_id(0) * length * 3;
    out += get_global_id(0) * length * 3;
    for (int i = 0; i < length; i++) {
        out[3 * i] = in[3 * i + 2];
        out[3 * i + 1] = in[3 * i + 1] / 2;
        out[3 * i + 2] = in[3 * i];
    }
}
