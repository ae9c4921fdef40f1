// A table look-up that depends on the one before.
kernel void crc32(global const uchar *in, constant uint *table, global uint *out, int length) {
    size_t i = get_global_id(0);
    uint crc = ~0u;
    for (int at = 0; at < length; at++) crc = table[(crc ^ in[i * length + at]) & 255] ^ (crc >> 8);
    out[i] = ~crc;
}
