#!/usr/bin/env python3
"""Prints seeded operands for the double functions, with results that mpmath computes to 200 bits.

Usage: scripts/reference.py [SAMPLES] > tests/fixtures/maths/double.txt

A line has a name, two operands, the nearest double to the result, and the rest of it in ULP.
"""

import math
import random
import sys
from collections.abc import Callable
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

mp.prec = 200

Real = Any

SAME_NAME = """acos acosh asin asinh atan atanh cos cosh cospi erf erfc exp expm1 log log10 log1p
    sin sinh sinpi tan tanh"""

UNARY: dict[str, Callable[[Real], Real]] = {name: getattr(mp, name) for name in SAME_NAME.split()}
UNARY |= {
    "acospi": lambda x: mp.acos(x) / mp.pi,
    "asinpi": lambda x: mp.asin(x) / mp.pi,
    "atanpi": lambda x: mp.atan(x) / mp.pi,
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "exp10": lambda x: 10**x,
    "exp2": lambda x: 2**x,
    "lgamma": mp.loggamma,
    "log2": lambda x: mp.log(x, 2),
    "rsqrt": lambda x: 1 / mp.sqrt(x),
    "tanpi": lambda x: mp.sinpi(x) / mp.cospi(x),
    "tgamma": mp.gamma,
}

BINARY: dict[str, Callable[[Real, Real], Real]] = {
    "atan2": mp.atan2,
    "atan2pi": lambda y, x: mp.atan2(y, x) / mp.pi,
    "hypot": mp.hypot,
    "pow": mp.power,
    "pown": mp.power,
    "powr": mp.power,
    "rootn": lambda x, n: x ** (1 / n),
}

# Beyond 1,100 these only overflow or stay constant, and mpmath would be slow to say so.
BOUNDED = {"cosh", "erf", "erfc", "exp", "exp10", "exp2", "expm1", "sinh", "tanh", "tgamma"}


def operand(source: random.Random) -> float:
    centred = source.uniform(-1, 1)
    near_half = source.randint(-6, 6) / 2 + math.ldexp(centred, -source.randrange(52))
    exponent = source.choice([0, 1, 3, 10, source.randint(-12, 42), source.randint(-1070, 1023)])
    return near_half if source.random() < 0.15 else math.ldexp(centred, exponent)


def operands(name: str, source: random.Random) -> tuple[float, float]:
    x = operand(source)
    if name.startswith("pow"):
        y = source.uniform(-1074, 1024) / math.log2(abs(x))
        return abs(x), (max(-(2**31), min(2**31 - 1, round(y))) if name == "pown" else y)
    if name == "rootn":
        return abs(x), source.randint(-40, 40)
    return x, (operand(source) if name in BINARY else 0)


def line(name: str, source: random.Random) -> str | None:
    """One sample, unless its result is not a finite real number."""
    try:
        x, y = operands(name, source)
        if name in BOUNDED and abs(x) > 1100:
            return None
        exact = UNARY[name](mp.mpf(x)) if name in UNARY else BINARY[name](mp.mpf(x), mp.mpf(y))
        nearest = float(exact)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    if nearest == 0 or not math.isfinite(nearest):
        return None
    return f"{name} {x!r} {y!r} {nearest!r} {float((exact - nearest) / math.ulp(nearest)):.3f}"


def main() -> None:
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 50
    for name in sorted([*UNARY, *BINARY]):
        source, printed = random.Random(name), 0
        while printed < samples:
            if text := line(name, source):
                print(text)
                printed += 1


if __name__ == "__main__":
    main()
