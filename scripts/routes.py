#!/usr/bin/python3
"""Calls every builtin and operator on every type through both routes to SPIR-V, and compares.

A front end that mistranslates a builtin writes a valid module, so only a second front end can
show it. Run this on each new clang, with OCL_ICD_VENDORS naming the driver. Arguments are
patterns that choose expressions. src/source/repairs.rs works round what it has found.
"""

import re
import sys
from collections.abc import Iterator

import numpy as np
import pyopencl as cl

SIZES = {"char": 1, "short": 2, "int": 4, "long": 8}
INTEGERS = [sign + name for name in SIZES for sign in ("", "u")]
FLOATS = ["half", "float", "double"]
ALL = INTEGERS + FLOATS
WORDS = ["int", "uint", "long", "ulong"]
SAME_SIZE = {"half": "short", "float": "int", "double": "long"}
ROUNDINGS = ["", "_rte", "_rtz", "_rtp", "_rtn"]
UPDATES = "add sub xchg min max and or xor"
ITEMS, SLOT = 16, 128

Family = tuple[list[str], list[str], list[str]]


def calls(names: str, *arguments: str) -> list[str]:
    return [f"{name}({given})" for name in names.split() for given in arguments]


def prefixed(prefix: str, names: str) -> str:
    return " ".join(prefix + name for name in names.split())


def families() -> Iterator[Family]:
    """Expressions, and the element types and lane counts for them. See `block` for the names."""
    both, scalar, vector = ["", "4"], [""], ["4"]
    yield [f"a {op} b" for op in ["+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "&&", "||"]], ALL, both
    yield ["-a", "!a", "a / b", "a < b ? a : c", "a + s"], ALL, both
    # A front end folds constants by other code.
    yield (
        [*calls("min max add_sat rotate", "a, (T)-2"), "select(a, b, (T)2)", "abs((T)-2)", "clz((T)2)"],
        INTEGERS,
        both,
    )
    yield [f"convert_{to}#((T)-2)" for to in FLOATS] + ["as_uchar((char)-2) + a"], INTEGERS, scalar
    yield ["a % b", "a << b", "a >> b", "a >> 3", "~a", "a ? b : c", "++a + b--", "a & b | a ^ c"], INTEGERS, both
    yield [f"({to})a" for to in [*ALL, "bool"]] + [f"({to})(a < b)" for to in ALL], ALL, scalar
    yield ["a.wzyx", "a.hi", "a.odd", "(a.even = b.lo, a)", "a[i & 3]", "(T)(a.xy, s, b.w)"], ALL, vector
    for to in ALL:
        modes = [sat + mode for sat in (["", "_sat"] if to in INTEGERS else [""]) for mode in ROUNDINGS]
        yield [f"convert_{to}#{mode}(a)" for mode in modes], ALL, both
    yield calls("abs clz ctz popcount bit_reverse", "a"), INTEGERS, both
    yield calls("abs_diff add_sat sub_sat hadd rhadd mul_hi rotate", "a, b"), INTEGERS, both
    yield calls("mad_hi mad_sat", "a, b, c"), INTEGERS, both
    yield calls("bitfield_extract_signed bitfield_extract_unsigned", "a, 2, 5"), INTEGERS, both
    yield ["bitfield_insert(a, b, 2, 5)"], INTEGERS, both
    yield ["upsample(a, u)"], INTEGERS[:6], both
    yield ["mul24(a >> 9, b >> 9)", "mad24(a >> 9, b >> 9, c)"], ["int", "uint"], both
    yield ["dot(a, b)", "dot(a, u)", "dot(a, m)", "dot_acc_sat(a, b, i)", "dot_acc_sat(a, m, i)"], INTEGERS[:2], vector
    packed = {"uu_uint": "a", "ss_int": "m", "us_int": "m", "su_int": "m"}
    yield [f"dot_4x8packed_{kind}(a, b)" for kind in packed], ["uint"], scalar
    yield [f"dot_acc_sat_4x8packed_{kind}(b, c, {total})" for kind, total in packed.items()], ["uint"], scalar
    yield calls("min max", "a, b", "a, s") + calls("clamp", "a, min(b, c), max(b, c)", "a, (E)1, (E)50"), ALL, both
    yield ["bitselect(a, b, c)", "select(a, b, m)", "select(a, b, u)"], ALL, both
    yield ["any(a)", "all(a)"], list(SIZES), both
    yield ["shuffle(a, u)", "shuffle2(a, b, u)", "shuffle(a, u.lo)"], ALL, vector
    unary = """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp2 exp10
        expm1 fabs floor ilogb lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi
        tgamma trunc degrees radians sign isfinite isinf isnan isnormal signbit length normalize"""
    binary = """atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder step
        isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered isunordered distance dot"""
    yield calls(unary, "a") + calls(binary, "a, b") + calls("fma mad mix smoothstep", "a, b, c"), FLOATS, both
    yield [*calls("fmax fmin", "a, s"), "step(s, a)", "mix(a, b, s)", "smoothstep(s, s + 1, a)"], FLOATS, vector
    yield [*calls("ldexp pown rootn", "a, n"), "ldexp(a, i)", "nan(u)"], FLOATS, both
    yield (
        [f"({name}(a, &b), b)" for name in ("fract", "modf", "sincos")] + calls("fract modf sincos", "a, &b"),
        FLOATS,
        both,
    )
    yield ["(frexp(a, &n), n)", "(lgamma_r(a, &n), n)", "(remquo(a, b, &n), n)", "frexp(a, &n)"], FLOATS, both
    yield ["cross(a, b)"], FLOATS, vector
    for prefix in ("half_", "native_"):
        names = prefixed(prefix, "cos exp exp2 exp10 log log2 log10 recip rsqrt sin sqrt tan")
        yield calls(names, "a") + calls(f"{prefix}divide {prefix}powr", "a, b"), ["float"], both
    yield ["fast_length(a)", "fast_normalize(a)", "fast_distance(a, b)"], ["float"], both
    yield ["vload#(i, in).hi.x", "(vstore#(a, 1, cell), vload8(0, cell))"], ALL, ["3", "4"]
    yield ["vload_half#(i, in)"], ["half"], both
    yield ["vloada_half#(i, in).y", "vload_half#(i, in).y"], ["half"], ["2", "3", "4"]
    for stem, lanes in (("vstore_half", ["", "3", "4"]), ("vstorea_half", ["3", "4"])):
        stores = [f"({stem}#{mode}(a, 1, (global half *)cell), vload8(0, (global short *)cell))" for mode in ROUNDINGS]
        yield stores, FLOATS[1:], lanes
    for prefix, types in (("atomic_", WORDS[:2]), ("atom_", WORDS)):
        updates = calls(prefixed(prefix, UPDATES), "cell, b")
        updates += [*calls(f"{prefix}inc {prefix}dec", "cell"), *calls(f"{prefix}cmpxchg", "cell, a, c", "cell, b, c")]
        yield [f"(*cell = a, c = {update}, *cell - 3 * c)" for update in updates], types, scalar
    for operations, types in (("add sub min max and or xor", WORDS), ("add sub min max", FLOATS[1:])):
        names = prefixed("atomic_fetch_", operations) + " atomic_exchange"
        explicit = " ".join(f"{name}_explicit" for name in names.split())
        updates = calls(names, "atom, b") + calls(explicit, "atom, b, memory_order_relaxed, memory_scope_device")
        updates += calls("atomic_compare_exchange_strong atomic_compare_exchange_weak", "atom, &a, b", "atom, &c, b")
        yield (
            [f"(atomic_store(atom, a), s = {update}, atomic_load(atom) - 3 * s + c)" for update in updates],
            types,
            scalar,
        )
    flags = ["(atomic_flag_clear(flag), atomic_flag_test_and_set(flag) + 2 * atomic_flag_test_and_set(flag))"]
    yield [f"({{ global atomic_flag *flag = (global atomic_flag *)cell; {text}; }})" for text in flags], ["int"], scalar
    yield ["(atomic_init(atom, a), *cell)"], WORDS + FLOATS[1:], scalar
    yield ["(*cell = a, c = atomic_xchg(cell, b), *cell - 3 * c)"], ["float"], scalar
    for prefix, types in (("atomic_", WORDS[:2]), ("atom_", WORDS)):
        updates = calls(prefixed(prefix, UPDATES), "tile + i, b")
        yield [f"(tile[i] = a, c = {update}, tile[i] - 3 * c)" for update in updates], types, scalar
    copies = ["copy((local T *)tile, (global T *)in, 16, 0)", "strided_copy((local T *)tile, (global T *)in, 16, 3, 0)"]
    waited = "({{ event_t e = async_work_group_{}; wait_group_events(1, &e); ((local T *)tile)[15 - i]; }})"
    yield [waited.format(copy) for copy in copies] + ["(prefetch((global T *)in, 4), a)"], ALL, both
    spaces = [
        f"to_{space}((E *){place}) != 0" for space in ("global", "local", "private") for place in ("in", "tile", "&s")
    ]
    yield [*spaces, *calls("get_fence", "(E *)in", "(E *)tile")], ["int"], scalar
    yield ["(tile[i + 16] = a, vload2(0, tile + 15 + i).y)", "(vstore2((E)s, i, tile), tile[2 * i])"], ALL, scalar
    yield ["(E)sizeof(T) + (E)vec_step(T)", "as_uchar#(convert_char#(a))"], ALL, both
    ways = ["reduce", "scan_inclusive", "scan_exclusive"]
    for prefix, types in (("work_group", WORDS + FLOATS), ("sub_group", ALL), ("sub_group_non_uniform", ALL)):
        yield [f"{prefix}_{way}_{op}(a)" for way in ways for op in ("add", "min", "max")], types, scalar
        yield [f"{prefix}_broadcast(a, 3)"], types, scalar
    for operations, types in (("mul and or xor", INTEGERS), ("logical_and logical_or logical_xor", ["int"])):
        yield [f"sub_group_non_uniform_{way}_{op}(a)" for way in ways for op in operations.split()], types, scalar
        yield [f"sub_group_clustered_reduce_{op}(a, 4)" for op in operations.split()], types, scalar
    yield [f"sub_group_non_uniform_{way}_logical_or(2)" for way in ways], ["int"], scalar
    yield [f"sub_group_clustered_reduce_{op}(a, 4)" for op in ("add", "min", "max")], ALL, scalar
    yield (
        [f"sub_group_{op}(a, 3)" for op in ("shuffle", "shuffle_xor", "shuffle_up", "shuffle_down", "rotate")],
        ALL,
        scalar,
    )
    yield (
        ["sub_group_clustered_rotate(a, 1, 4)", "sub_group_broadcast_first(a)", "sub_group_non_uniform_all_equal(a)"],
        ALL,
        scalar,
    )
    votes = (
        "work_group_all work_group_any sub_group_all sub_group_any sub_group_non_uniform_all sub_group_non_uniform_any"
    )
    yield (
        [*calls(votes, "a", "a & 2", "2"), *calls("sub_group_ballot", "a & 2", "2"), "sub_group_elect()"],
        ["int"],
        scalar,
    )
    ballots = ["bit_count", "inclusive_scan", "exclusive_scan", "find_lsb", "find_msb"]
    yield [f"sub_group_ballot_{op}(a)" for op in ballots], ["uint"], vector
    yield ["sub_group_inverse_ballot((T)0x35)", "sub_group_ballot_bit_extract(a, 2)"], ["uint"], vector
    sized = "global_size global_id local_size enqueued_local_size local_id num_groups group_id global_offset"
    yield [f"get_{name}({axis})" for name in sized.split() for axis in ("0", "2", "3", "i & 7")], ["int"], scalar
    plain = """work_dim global_linear_id local_linear_id sub_group_size max_sub_group_size num_sub_groups sub_group_id
        enqueued_num_sub_groups sub_group_local_id sub_group_eq_mask sub_group_lt_mask sub_group_le_mask"""
    yield [f"get_{name}()" for name in plain.split()], ["int"], scalar


def block(expression: str, element: str, lanes: str, slot: int) -> str:
    """Code that puts the value of an expression in a slot. `#` stands for the lane count."""
    signed = SAME_SIZE.get(element, element).removeprefix("u")
    has_atomic = element in WORDS + FLOATS[1:]
    return f"""{{
    typedef {element} E; typedef {element}# T;
    global E *in = (global E *)(inputs + {ALL.index(element) * ITEMS * SLOT});
    T a = ((global T *)in)[i], b = ((global T *)in)[i + 16], c = ((global T *)in)[i + 32]; E s = in[i + 200];
    {signed}# m = ((global {signed}# *)inputs)[i]; u{signed}# u = ((global u{signed}# *)inputs)[i + 16];
    int# n = ((global int# *)inputs)[i] % 5;
    local E *tile = (local E *)shared;
    {"barrier(CLK_LOCAL_MEM_FENCE);" if "tile" in expression else ""}
    global E *cell = (global E *)(out + ({slot} * {ITEMS} + i) * {SLOT} + 64);
    {f"global atomic_{element} *atom = (global atomic_{element} *)cell;" if has_atomic else ""}
    __auto_type r = {expression};
    __builtin_memcpy(cell - 64 / sizeof(E), &r, sizeof r);
}}""".replace("#", lanes)


def make_inputs() -> np.ndarray:
    random = np.random.default_rng(1)
    size = ITEMS * SLOT
    parts = [random.integers(0, 256, size, np.uint8) for _ in INTEGERS]
    for bits in (16, 32, 64):
        numbers = random.normal(size=size * 8 // bits) * 4.0 ** random.integers(-1, 5, size * 8 // bits)
        numbers[5::37], numbers[11::41], numbers[2::43] = np.nan, -np.inf, 0
        parts.append(numbers.astype(f"float{bits}").view(np.uint8))
    return np.concatenate(parts)


class Comparison:
    def __init__(self) -> None:
        self.context = cl.create_some_context(interactive=False)
        self.queue = cl.CommandQueue(self.context)
        self.inputs = self.buffer(make_inputs())

    def buffer(self, values: np.ndarray) -> cl.Buffer:
        return cl.Buffer(self.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)

    def results(self, cases: list[tuple[str, str, str]], translated: bool) -> np.ndarray | str:
        """The bytes of each case's slots, or else why there are none."""
        body = "\n".join(block(*case, slot) for slot, case in enumerate(cases))
        text = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void k(global uchar *out, global uchar *inputs) {{
                local long4 shared[{ITEMS}]; int i = get_global_id(0); {body}
            }}"""
        out = np.zeros((len(cases), ITEMS * SLOT), np.uint8)
        program = cl._cl._Program(self.context, text)
        try:
            program._build(options=b"-w -cl-std=CL3.0" + b" -cl-kernel-arg-info" * translated)
            binary = program.get_info(cl.program_info.BINARIES)[0]
            # The upper half of a module's third word names its producer, and 6 is llvm-spirv.
            if (binary[binary.index(b"\x03\x02\x23\x07") + 10] == 6) != translated:
                return "the front end failed"
            kernel, buffer = cl.Kernel(program, "k"), self.buffer(out)
            kernel(self.queue, (ITEMS,), (ITEMS,), buffer, self.inputs)
            cl.enqueue_copy(self.queue, out, buffer)
        except cl.Error as error:
            log = program.get_build_info(self.context.devices[0], cl.program_build_info.LOG)
            return (log or str(error)).splitlines()[0]
        return out

    def faults(self, cases: list[tuple[str, str, str]]) -> Iterator[tuple[tuple[str, str, str], str]]:
        direct, translated = self.results(cases, False), self.results(cases, True)
        if not isinstance(direct, str) and not isinstance(translated, str):
            differing = (direct != translated).any(axis=1)
            yield from ((case, "the routes differ") for case, differs in zip(cases, differing, strict=True) if differs)
        elif len({case[0] for case in cases}) == 1:
            route, why = ("clang", direct) if isinstance(direct, str) else ("llvm-spirv", translated)
            yield (cases[0][0], "some types", ""), f"by {route}: {why}"
        else:
            expressions = list(dict.fromkeys(case[0] for case in cases))
            for half in (expressions[: len(expressions) // 2], expressions[len(expressions) // 2 :]):
                yield from self.faults([case for case in cases if case[0] in half])


def main() -> int:
    comparison, count, failed = Comparison(), 0, False
    for expressions, elements, lane_counts in families():
        chosen = [text for text in expressions if re.search("|".join(sys.argv[1:]), text)]
        step = max(1, 100 // (len(elements) * len(lane_counts)))
        for start in range(0, len(chosen), step):
            cases = [
                (text, e, lanes) for text in chosen[start : start + step] for e in elements for lanes in lane_counts
            ]
            count += len(cases)
            found: dict[tuple[str, str], list[str]] = {}
            for (text, element, lanes), why in comparison.faults(cases):
                found.setdefault((text, why), []).append(element + lanes)
            for (text, why), types in found.items():
                print(f"{text}: {why}, on {' '.join(types)}", flush=True)
            failed |= bool(found)
    print(f"{count} cases")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
