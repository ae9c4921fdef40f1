"""The launches of kernels/*.cl: kernels in the styles that applications and numerical suites are written in."""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint8 as u8
from numpy import uint32 as u32
from workload import Local, Out, Workload, floats, ints


def gemm_in_memory() -> Workload:
    n = 512
    return Workload((n, n), (32, 8), [floats(n * n), floats(n * n), Out(n * n, f32), f32(1.5), i32(n)])


def rank_update() -> Workload:
    n = 256
    return Workload((n, n), (32, 8), [floats(n * n), Out(n * n, f32), i32(n), i32(n)])


def stretch_minimum() -> Workload:
    items, length = 8, 1 << 18
    return Workload((items,), (1,), [ints(items * length, 1 << 30, i32), Out(items, i32), i32(length)])


def single_task() -> Workload:
    n = 1 << 20
    return Workload((1,), (1,), [floats(n), Out(n, f32), i32(n)], stray=0.001)


def blend_rows() -> Workload:
    width, height = 1920, 1088
    images = [ints(width * height, 256, u8) for _ in "ab"]
    return Workload((height,), None, [*images, Out(width * height, u8), i32(width), i32(77)])


def group_per_point() -> Workload:
    n = 4096
    return Workload((n,), (1,), [floats(n), Out(n, f32), i32(100)])


def trial_division() -> Workload:
    n = 1 << 14
    return Workload((n,), (64,), [ints(n, 1 << 20, u32), Out(n, u32)])


def unfold() -> Workload:
    planes, n, size = 32, 56, 3
    items = planes * n * n
    return Workload((items,), (256,), [floats(items), Out(items * size * size, f32), i32(n), i32(n), i32(size)])


def assign_points() -> Workload:
    n, count, features = 1 << 14, 8, 34
    arguments = [floats(n * features), floats(count * features), Out(n, i32), i32(count), i32(features)]
    return Workload((n,), (256,), arguments, stray=0.001)


def cell_pressure() -> Workload:
    n = 1 << 18
    return Workload((n,), (128,), [floats(5 * n, 0.5, 2), Out(5 * n, f32)], stray=0.001)


def swap_channels() -> Workload:
    width, height = 1280, 720
    size = 3 * width * height
    arguments = [ints(size, 256, u8), Out(size, u8), i32(3 * width), i32(height), i32(width)]
    return Workload((width, height // 4), None, arguments)


def sorted_window() -> Workload:
    n = 256
    return Workload((n, n), (16, 16), [floats((n + 2) * (n + 2)), Out(n * n, f32), i32(n)])


def frontier() -> Workload:
    n = 1 << 18
    starts = np.concatenate([[0], np.cumsum(ints(n, 12, i32))]).astype(i32)
    return Workload((n,), (256,), [starts, ints(int(starts[-1]), n, i32), ints(n, 4, u8), Out(n, i32)])


def conv_layer() -> Workload:
    channels, side, size = 16, 64, 3
    data = [floats(channels * (side + size - 1) ** 2), floats(channels * channels * size * size, -0.5)]
    sizes = [i32(channels), i32(side), i32(size)]
    return Workload((side, side, channels), (16, 4, 1), [*data, Out(channels * side * side, f32), *sizes])


def diffuse() -> Workload:
    n = 1000
    columns = np.arange(n, dtype=i32)
    tables = [np.maximum(columns - 1, 0), np.minimum(columns + 1, n - 1)]
    return Workload((n * n,), (250,), [floats(n * n, 0.5, 2), *tables, Out(n * n, f32), i32(n)])


def stencil_walk() -> Workload:
    n = 128
    return Workload((n, n), (32, 4), [floats(n**3), Out(n**3, f32), i32(n), i32(n), i32(n)])


def grid_stride() -> Workload:
    n = 1_000_000
    return Workload((4096,), (128,), [floats(n, -4, 4), Out(n, f32), i32(n)])


def block_match() -> Workload:
    width, height = 1024, 512
    frames = [ints(width * (height + 5), 256, u8) for _ in "ab"]
    return Workload((width // 16, height // 16), None, [*frames, Out(width * height // 256, u32), i32(width)])


def substitute() -> Workload:
    n = 1 << 15
    return Workload((n,), (256,), [ints(16 * n, 256, u8), ints(256, 256, u8), Out(16 * n, u8)])


def colour_matrix() -> Workload:
    n = 512
    return Workload((n, n), (16, 16), [floats(4 * n * n), Out(4 * n * n, f32), floats(9, -0.3, 0.8), i32(n)])


def column_sums() -> Workload:
    n = 2048
    return Workload((n,), (256,), [floats(n * n), floats(n), Out(n, f32), i32(n)])


def gemm_large() -> Workload:
    n, rows = 2048, 128
    return Workload((n, rows), (16, 16), [floats(rows * n), floats(n * n), Out(rows * n, f32), i32(n)])


def covariance() -> Workload:
    n = 256
    return Workload((n,), (64,), [floats(n * n), Out(n * n, f32), i32(n), i32(n)])


def shrinking_tile() -> Workload:
    n = 512
    side = -(-n // 12) * 16
    return Workload((side, side), (16, 16), [floats(n * n), Out(n * n, f32), i32(n), i32(2)])


def wavefront() -> Workload:
    tiles = 1024
    return Workload((16 * tiles,), (16,), [ints(256 * tiles, 8, i32), Out(256 * tiles, i32)])


def sort_network() -> Workload:
    n = 10240
    return Workload((n,), (64,), [floats(32 * n), Out(32 * n, f32), i32(n)])


def small_tables() -> Workload:
    n = 1 << 20
    return Workload((n,), (256,), [ints(n, 256, u8), Out(n, f32)])


def eliminate() -> Workload:
    n = 1024
    return Workload((n, n), (16, 16), [floats(n * n), Out(n * n, f32), i32(n), i32(3)])


def block_dct() -> Workload:
    n = 1024
    return Workload((n // 8, n // 8), (8, 8), [floats(n * n), floats(64), Out(n * n, f32), i32(n)])


def erode() -> Workload:
    width, height = 1280, 720
    arguments = [ints(width * height, 256, u8), Out(width * height, u8), i32(width), i32(height), i32(2)]
    return Workload((width, height), (16, 16), arguments)


def mix_samples() -> Workload:
    n = 1 << 20
    return Workload((n,), (256,), [*(ints(n, 1 << 15, np.int16) for _ in "ab"), ints(n, 2, u8), Out(n, np.int16)])


def stretch_vectors() -> Workload:
    items, length = 64, 1024
    return Workload((items,), (1,), [floats(4 * items * length), Out(4 * items * length, f32), i32(length)])


def power_mod() -> Workload:
    n = 1 << 14
    return Workload((n,), (64,), [ints(n, 1 << 20, u32), Out(n, u32), u32(998244353)])


def euclid() -> Workload:
    n = 1 << 16
    return Workload((n,), (64,), [ints(n, 1 << 31, u32), ints(n, 1 << 31, u32), Out(n, u32)])


def row_argmax() -> Workload:
    rows, n = 512, 2048
    return Workload((rows,), (16,), [floats(rows * n), Out(rows, i32), i32(n)])


def row_scan() -> Workload:
    n = 1024
    return Workload((n,), (64,), [ints(n * n, 256, i32), Out(n * n, i32), i32(n)])


def count_bins() -> Workload:
    n = 1 << 19
    return Workload((n,), (256,), [ints(n, 256, u8), Out(256, u32)])


def compact() -> Workload:
    n = 1 << 18
    return Workload((n,), (256,), [floats(n), Out(n, f32)])


def leader_sums() -> Workload:
    n = 1 << 20
    return Workload((n,), (256,), [ints(n, 1000, i32), Out(n // 256, i32), Local(1024)])


def rates() -> Workload:
    n = 1 << 16
    return Workload((n,), (256,), [floats(n, 0.5, 4).astype(np.float64), Out(n, np.float64)])


def padded_matvec() -> Workload:
    n = 1 << 15
    arguments = [floats(24 * n), ints(24 * n, n, i32), 12 + ints(n, 12, i32), floats(n), Out(n, f32), i32(n)]
    return Workload((n,), (128,), arguments)


def unrolled_gemm() -> Workload:
    n = 512
    return Workload((64, 256), (8, 16), [Out(n * n, f32), floats(n * n), floats(n * n)])


def row_product() -> Workload:
    n = 256
    return Workload((n,), (16,), [floats(n * n), floats(n * n), Out(n * n, f32), i32(n)])


def row_of_dots() -> Workload:
    n = 256
    return Workload((n,), (16,), [floats(n * n), floats(n * n), Out(n * n, f32), i32(n)])


def stretch_counts() -> Workload:
    items, length = 256, 4096
    return Workload((items,), (8,), [ints(items * length, 256, u8), Out(items * 256, u32), i32(length)])


def decide() -> Workload:
    n, count = 1 << 16, 4095
    at = np.arange(count, dtype=i32)
    left = np.where(2 * at + 2 < count, 2 * at + 1, -1).astype(i32)
    nodes = np.stack([ints(count, 8, i32), left, left + 1, floats(count).view(i32)], axis=1)
    return Workload((n,), (64,), [nodes.ravel(), floats(8 * n), Out(n, f32)])


def blur_pixels() -> Workload:
    width, height = 1024, 256
    arguments = [ints(4 * width * height, 256, u8), floats(9, 0, 0.2), Out(4 * width * height, u8), i32(width), i32(4)]
    return Workload((width, height), (16, 16), arguments, stray=0.001)


def stretch_filter() -> Workload:
    items, length, count = 16, 8192, 33
    arguments = [floats(items * length + count), floats(count), Out(items * length, f32), i32(length), i32(count)]
    return Workload((items,), (1,), arguments)


def group_dots() -> Workload:
    rows, n = 512, 2000
    return Workload((64 * rows,), (64,), [floats(rows * n), floats(n), Out(rows, f32), Local(256), i32(n)])


def smooth_volume() -> Workload:
    n = 96
    return Workload((n, n, n), (4, 4, 4), [floats((n + 2) ** 3), Out(n**3, f32), i32(n)])


def upsample() -> Workload:
    width, height = 1024, 1024
    return Workload((width, height), (32, 8), [floats(width * height // 4), Out(width * height, f32), i32(width)])


def tall_groups() -> Workload:
    groups, size = 1024, 256
    return Workload((groups, size), (1, size), [floats(groups * size), Out(groups, f32), Local(4 * size)])


def row_softmax() -> Workload:
    rows, n = 1024, 500
    return Workload((rows,), (32,), [floats(rows * n), Out(rows * n, f32), i32(n)])


def merge_runs() -> Workload:
    items, n = 1024, 256
    runs = np.sort(ints(2 * items * n, 1 << 30, i32).reshape(-1, n)).ravel()
    return Workload((items,), (1,), [runs, Out(2 * items * n, i32), i32(n)])


def stretch_deltas() -> Workload:
    items, length = 4, 1 << 19
    return Workload((items,), (1,), [ints(items * length, 999, np.int16), Out(items * length, np.int16), i32(length)])


def stretch_pixels() -> Workload:
    items, length = 4, 1 << 18
    return Workload((items,), (1,), [ints(3 * items * length, 256, u8), Out(3 * items * length, u8), i32(length)])


def tree_walk() -> Workload:
    n, leaves = 4096, 256
    return Workload((n,), (64,), [floats(8 * leaves), floats(2 * n), Out(n, i32), i32(leaves)])


def skinning() -> Workload:
    n, bones = 1 << 18, 64
    return Workload((n,), (64,), [floats(4 * n), floats(16 * bones), ints(2 * n, bones, i32), Out(4 * n, f32)])


def strided_axpy() -> Workload:
    n = 1 << 19
    view = np.array([0, 1, n, n], u32).tobytes()
    return Workload((128 * 128,), (128,), [floats(n), floats(n), Out(n, f32), view])
