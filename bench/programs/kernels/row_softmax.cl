// Of three loops along a row, one must add in order.
kernel void row_softmax(global const float *in, global float *out, int n) {
    in += get_global_id(0) * n;
    out += get_global_id(0) * n;
    float most = -INFINITY, sum = 0;
    for (int i = 0; i < n; i++) most = fmax(most, in[i]);
    for (int i = 0; i < n; i++) sum += out[i] = exp(in[i] - most);
    for (int i = 0; i < n; i++) out[i] /= sum;
}
