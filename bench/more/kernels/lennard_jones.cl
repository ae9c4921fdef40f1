// float4 gathered through a list of neighbours, with a cut-off.
kernel void lennard_jones(global const float4 *position, global const int *neighbours, global float4 *force, int count) {
    int i = get_global_id(0), n = get_global_size(0);
    float4 me = position[i], sum = 0.0f;
    for (int j = 0; j < count; j++) {
        float4 d = me - position[neighbours[j * n + i]];
        float r2 = d.x * d.x + d.y * d.y + d.z * d.z + 0.1f;
        if (r2 < 0.8f) {
            float r6 = 1.0f / (r2 * r2 * r2);
            sum += d * (r6 * (1.5f * r6 - 2.0f) / r2);
        }
    }
    force[i] = sum;
}
