// One radix-2 pass over complex numbers, with sine and cosine.
kernel void fft_pass(global const float2 *in, global float2 *out, int span) {
    int i = get_global_id(0), half_size = get_global_size(0), k = i & (span - 1);
    float angle = -M_PI_F * k / span, c = cos(angle), s = sin(angle);
    float2 a = in[i], b = in[i + half_size];
    b = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
    int j = 2 * i - k;
    out[j] = a + b;
    out[j + span] = a - b;
}
