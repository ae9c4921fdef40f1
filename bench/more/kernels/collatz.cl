// 64-bit integers in a loop of very uneven length.
kernel void collatz(global uint *steps) {
    ulong n = get_global_id(0) + 1;
    uint count = 0;
    for (; n != 1; count++) n = n & 1 ? 3 * n + 1 : n / 2;
    steps[get_global_id(0)] = count;
}
