"""The launches of kernels/*.cl: a second suite, from other fields than the first."""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint8 as u8
from numpy import uint32 as u32
from workload import Local, Out, Workload, floats, ints


def sobel() -> Workload:
    n = 2048
    return Workload((n, n), (16, 16), [ints(n * n, 256, u8), Out(n * n, u8), i32(n), i32(n)])


def median() -> Workload:
    n = 1024
    return Workload((n, n), (16, 16), [floats(n * n), Out(n * n, f32), i32(n), i32(n)])


def bitonic_sort() -> Workload:
    n = 1 << 18
    return Workload((n,), (256,), [ints(n, 1 << 30, u32), Out(n, u32), Local(256 * 4)])


def fft_pass() -> Workload:
    n = 1 << 20
    return Workload((n,), (128,), [floats(4 * n), Out(4 * n, f32), i32(1024)])


def monte_carlo() -> Workload:
    n = 1 << 15
    return Workload((n,), (64,), [Out(n, u32), i32(256)], stray=0.01)


def ray_spheres() -> Workload:
    n, count = 512, 64
    return Workload((n, n), (8, 8), [floats(4 * count), Out(n * n, f32), i32(count), i32(n)], stray=0.05)


def crc32() -> Workload:
    n, length = 1 << 16, 96
    return Workload((n,), (64,), [ints(n * length, 256, u8), ints(256, 1 << 32, u32), Out(n, u32), i32(length)])


def matvec() -> Workload:
    rows, columns = 4096, 1000
    return Workload((rows,), (64,), [floats(rows * columns), floats(columns), Out(rows, f32), i32(columns)])


def softmax() -> Workload:
    rows, columns = 2048, 1000
    arguments = [floats(rows * columns), Out(rows * columns, f32), Local(128 * 4), i32(columns)]
    return Workload((rows * 128,), (128,), arguments)


def life() -> Workload:
    n = 1024
    return Workload((n * n,), None, [ints(n * n, 2, u8), Out(n * n, u8), i32(n), i32(n)])


def blur_tiled() -> Workload:
    n = 1 << 22
    return Workload((n,), (128,), [floats(n), Out(n, f32), i32(n)])


def grey() -> Workload:
    n = 1 << 22
    return Workload((n,), (256,), [ints(3 * n, 256, u8), Out(n, u8), i32(n)])


def binary_search() -> Workload:
    n, keys = 1 << 16, 1 << 18
    arguments = [np.sort(ints(n, 1 << 30, i32)), ints(keys, 1 << 30, i32), Out(keys, i32), i32(n)]
    return Workload((keys,), (128,), arguments)


def wave_3d() -> Workload:
    n = 160
    return Workload((n, n, n), (32, 4, 2), [floats(n**3), floats(n**3), Out(n**3, f32), i32(n)])


def collatz() -> Workload:
    n = 1 << 16
    return Workload((n,), (64,), [Out(n, u32)])


def lennard_jones() -> Workload:
    n, count = 1 << 14, 96
    return Workload((n,), (128,), [floats(4 * n), ints(n * count, n, i32), Out(4 * n, f32), i32(count)], stray=0.01)


def resize() -> Workload:
    side, n = 1024, 1536
    return Workload((n, n), (16, 16), [floats(side * side), Out(n * n, f32), i32(side), f32(0.625)])


def edit_distance() -> Workload:
    n, length = 1 << 14, 24
    return Workload((n,), (64,), [ints(n * length, 4, u8), ints(length, 4, u8), Out(n, i32), i32(length)])
