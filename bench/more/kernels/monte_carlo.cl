// A random number generator per work-item.
kernel void monte_carlo(global uint *hits, int samples) {
    uint state = get_global_id(0) * 747796405u + 2891336453u, inside = 0;
    for (int i = 0; i < samples; i++) {
        state ^= state << 13; state ^= state >> 17; state ^= state << 5;
        float x = (state >> 8) / 16777216.0f;
        state = state * 1664525u + 1013904223u;
        float y = (state >> 8) / 16777216.0f;
        if (x * x + y * y < 1.0f) inside++;
    }
    hits[get_global_id(0)] = inside;
}
