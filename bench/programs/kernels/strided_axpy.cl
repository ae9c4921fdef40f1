// The start, stride and length of a vector come in one argument.
kernel void strided_axpy(global const float *x, global const float *y, global float *out, uint4 view) {
    for (uint i = get_global_id(0); i < view.z; i += get_global_size(0))
        out[view.x + i * view.y] = 2 * x[view.x + i * view.y] + y[view.x + i * view.y];
}
