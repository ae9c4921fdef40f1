// float3 geometry, structs, and a branch that few rays take.
typedef struct { float x, y, z, radius; } Sphere;

kernel void ray_spheres(global const Sphere *spheres, global float *image, int count, int side) {
    int px = get_global_id(0), py = get_global_id(1);
    float3 ray = normalize((float3)((float)px / side, (float)py / side, 1.0f));
    float nearest = 1e9f, light = 0.0f;
    for (int i = 0; i < count; i++) {
        float3 centre = (float3)(8 * spheres[i].x, 8 * spheres[i].y, 8 + spheres[i].z);
        float along = dot(centre, ray);
        float gap = along * along - dot(centre, centre) + spheres[i].radius * spheres[i].radius;
        if (gap <= 0.0f) continue;
        float t = along - sqrt(gap);
        if (t < nearest) {
            nearest = t;
            light = fmax(0.0f, dot(normalize(ray * t - centre), (float3)(0.0f, 0.6f, -0.8f)));
        }
    }
    image[py * side + px] = light;
}
