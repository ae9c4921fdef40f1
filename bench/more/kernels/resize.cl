// Bilinear sampling at computed coordinates.
kernel void resize(global const float *in, global float *out, int side, float scale) {
    int x = get_global_id(0), y = get_global_id(1);
    float u = x * scale, v = y * scale;
    int left = (int)u, top = (int)v, right = min(left + 1, side - 1), bottom = min(top + 1, side - 1);
    float upper = mix(in[top * side + left], in[top * side + right], u - left);
    float lower = mix(in[bottom * side + left], in[bottom * side + right], u - left);
    out[y * get_global_size(0) + x] = mix(upper, lower, v - top);
}
