"""The launches of kernels/*.cl, which read and write images."""

from numpy import float32 as f32
from numpy import uint8 as u8
from workload import Image, Out, Workload, floats, ints


def blur() -> Workload:
    n = 1024
    return Workload((n, n), (16, 16), [Image(floats(4 * n * n), n), Image(Out(4 * n * n, f32), n)])


def resize() -> Workload:
    side, n = 1024, 1536
    images: list[object] = [Image(ints(4 * side * side, 256, u8), side), Image(Out(4 * n * n, u8), n)]
    return Workload((n, n), (16, 16), images, stray=0.01)


def recolour() -> Workload:
    n = 2048
    images = [Image(ints(4 * n * n, 256, u8), n), Image(Out(4 * n * n, u8), n)]
    return Workload((n, n), (16, 16), [*images, f32(1.3), f32(0.9)], stray=0.01)
