// Both sides of an unpredictable branch store to the same place.
kernel void merge_runs(global const int *in, global int *out, int n) {
    int start = get_global_id(0) * 2 * n, i = start, j = start + n;
    // Until `n` have been taken, neither run can have ended.
    for (int to = 0; to < n; to++) {
        int a = in[i], b = in[j];
        if (b < a) out[start + to] = b, j++;
        else out[start + to] = a, i++;
    }
}
