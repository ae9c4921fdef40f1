// A one-dimensional range over a grid that wraps round.
kernel void life(global const uchar *in, global uchar *out, int width, int height) {
    int i = get_global_id(0), x = i % width, y = i / width, around = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy) around += in[(y + dy + height) % height * width + (x + dx + width) % width];
    out[i] = around == 3 || (around == 2 && in[i]);
}
