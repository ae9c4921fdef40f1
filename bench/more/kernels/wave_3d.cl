// A seven-point stencil over a three-dimensional range.
kernel void wave_3d(global const float *now, global const float *before, global float *next, int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), at = (z * n + y) * n + x;
    float around = 0.0f;
    if (x > 0) around += now[at - 1];
    if (x < n - 1) around += now[at + 1];
    if (y > 0) around += now[at - n];
    if (y < n - 1) around += now[at + n];
    if (z > 0) around += now[at - n * n];
    if (z < n - 1) around += now[at + n * n];
    next[at] = 2.0f * now[at] - before[at] + 0.1f * (around - 6.0f * now[at]);
}
