#!/usr/bin/python3 -B
"""Times CLBlast's untuned SGEMM on the driver that OCL_ICD_VENDORS names. It needs libclblast1.

usage: clblast.py [SIZE...]
"""

import sys
import time
from ctypes import CDLL, byref, c_float, c_size_t, c_void_p

import numpy as np
import pyopencl as cl

COLUMN_MAJOR, NOT_TRANSPOSED = 102, 111
RUNS = 3


def gigaflops(queue: cl.CommandQueue, size: int) -> float:
    a, b, c = np.random.default_rng(1).random((3, size, size), np.float32)
    buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=matrix) for matrix in (a, b, c)]
    n = c_size_t(size)
    on_a, on_b, on_c = ((c_void_p(buffer.int_ptr), c_size_t(0), n) for buffer in buffers)
    arguments = [COLUMN_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, n, n, n, c_float(1), *on_a, *on_b, c_float(0), *on_c]
    gemm = CDLL("libclblast.so.1").CLBlastSgemm
    times = []
    # The first call compiles.
    for _ in range(1 + RUNS):
        start = time.perf_counter()
        if status := gemm(*arguments, byref(c_void_p(queue.int_ptr)), None):
            sys.exit(f"CLBlast failed with status {status}")
        queue.finish()
        times.append(time.perf_counter() - start)
    cl.enqueue_copy(queue, c, buffers[2])
    if not np.allclose(c[::37], b[::37] @ a, rtol=1e-3):
        sys.exit("the product is wrong")
    return 2e-9 * size**3 / min(times[1:])


def main() -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    for size in map(int, sys.argv[1:] or ["256", "1024"]):
        print(f"{size:5}: {gigaflops(queue, size):6.1f} GFLOPS", flush=True)


if __name__ == "__main__":
    main()
