// A small private array that is sorted in place.
kernel void median(global const float *in, global float *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1), count = 0;
    float window[9];
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            window[count++] = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++)
            if (window[j] < window[i]) { float t = window[i]; window[i] = window[j]; window[j] = t; }
    out[y * width + x] = window[4];
}
