"""Finds the worst error of each math function, for the table in docs/numerics.md.

    python tests/python/sweep_accuracy.py [--points N] [--stride N] [NAME...]

MPFR is too slow for every point. A wider float ranks them all, and MPFR measures the worst.
"""

import argparse
import ctypes
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from accuracy import CASES, CPUS, arity, corners, errors, exact_values, function, sample

ROOT = Path(__file__).parents[2]
BATCH = 1 << 16
KEPT = 4  # of each batch
CONFIRMED = 100  # of all those
CLOSER = 16  # batches around the worst point of an elementary function
CHECKED = 200  # points at which the wider float is itself measured

# In C, for the functions that NumPy and SciPy lack in long double.
LONG_DOUBLE = {
    "xlogy(x, y)": "x * logl(y)",
    "xlog1py(x, y)": "x * log1pl(y)",
    "gamma(x)": "tgammal(x)",
    "gammaln(x)": "special_gammaln(x)",
    "gammaln(-x)": "special_gammaln(-x)",
    "digamma(x)": "special_polygamma(0, x)",
    "digamma(-x)": "special_polygamma(0, -x)",
    **{f"polygamma({n}, x)": f"special_polygamma({n}, x)" for n in (1, 2, 7)},
    "betaln(x, y)": "special_betaln(x, y)",
    "erf(x)": "erfl(x)",
    "erfc(x)": "erfcl(x)",
    "erfcx(x)": "special_erfcx(x)",
    "ndtr(x)": "special_ndtr(x)",
    "log_ndtr(x)": "special_log_ndtr(x)",
    **{f"i{n}e(x)": f"special_scaled_bessel({n}, x)" for n in (0, 1)},
}


@cache
def long_double_loop(expression):
    source = f"""#include "ir/special.c"
        void loop(long n, const double *xs, const double *ys, long double *out) {{
            for (long i = 0; i < n; i++) {{ double x = xs[i], y = ys[i]; out[i] = {expression}; }}
        }}"""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O2", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/include"]
        command = ["cc", *flags, "-o", f"{folder}/loop.so", "-xc", "-", "-lm"]
        subprocess.run(command, input=source, text=True, check=True)
        return ctypes.CDLL(f"{folder}/loop.so").loop


def estimate(case, arguments):
    """The function's values in a wider float."""
    if case.expression not in LONG_DOUBLE:
        wider = np.float64 if arguments.dtype == np.float32 else np.longdouble
        return case.oracle(*arguments.astype(wider))
    x, y = np.ascontiguousarray(arguments[[0, -1]], np.float64)
    out = np.empty(len(x), np.longdouble)
    loop = long_double_loop(LONG_DOUBLE[case.expression])
    loop(ctypes.c_long(len(x)), x.ctypes, y.ctypes, out.ctypes)
    return out


def ranking(case, arguments):
    """A quick stand-in for `errors`, which only has to order the points."""
    dtype, wide = arguments.dtype, estimate(case, arguments)
    high = wide.astype(dtype)
    ulp = np.spacing(np.maximum(np.abs(high), case.floor))
    low = np.nan_to_num(((wide - high) / ulp).astype(dtype))

    def rank(values):
        found = np.abs((values - high) / ulp - low)
        odd = np.flatnonzero(~(found < np.inf))
        same = (values[odd] == high[odd]) | (np.isnan(values[odd]) & np.isnan(high[odd]))
        found[odd] = np.where(same, 0, np.inf)
        return found

    return rank


def dense_batches(case, stride):
    """Every stride-th f32, of both signs and all exponents. A second argument is shuffled."""
    for start in range(0, 1 << 32, BATCH * stride):
        bits = np.arange(start, min(start + BATCH * stride, 1 << 32), stride).astype(np.uint32)
        yield np.array([bits, bits * np.uint32(2654435761)][: arity(case)]).view(np.float32)


def batches(case, dtype, points, stride):
    yield corners(case, dtype)
    for seed in range(-(-points // BATCH)):
        yield sample(case, BATCH, dtype, seed)
    if dtype == np.float32:
        yield from dense_batches(case, stride)


def for_cpu(case, cpu, dtype):
    os.environ["SUFFICE_CPU"] = cpu
    f = function(case)
    f(*sample(case, CHECKED, dtype))
    return f


def worst_errors(case, contenders, all_arguments):
    """For each contender, the worst error and its arguments."""
    suspects = [[] for _ in contenders]
    for batch in all_arguments:
        arguments = np.ascontiguousarray(batch[:, case.covers(*batch)])
        if arguments.size == 0:
            continue
        rank = ranking(case, arguments)
        for f, kept in zip(contenders, suspects):
            values = f(*arguments).astype(batch.dtype)  # SciPy's polygamma is always f64
            found = rank(values)
            for i in np.argpartition(found, -min(KEPT, len(found)))[-KEPT:]:
                kept.append((found[i], values[i], arguments[:, i].copy()))
    for kept in suspects:
        _, values, points = map(np.array, zip(*sorted(kept, key=lambda s: s[0])[-CONFIRMED:]))
        found = errors(case, values, exact_values(case, points.T))
        yield float(found.max()), points[found.argmax()].tolist()


def require_good_estimate(case, dtype):
    arguments = sample(case, CHECKED, dtype)
    wide, exact = estimate(case, arguments), exact_values(case, arguments)
    ulp = np.spacing(np.maximum(np.abs(exact.astype(dtype)), case.floor))
    if np.any(np.abs(wide - exact) > ulp) or np.any(np.isnan(wide) != np.isnan(exact)):
        raise ArithmeticError(f"the estimate of {case.expression} is too rough to rank by")


def closer_look(case, f, dtype, worst):
    """The worse of this error and the worst among more points around it."""
    rng, point = np.random.default_rng(0), np.array(worst[1])[:, None]
    around = (point * rng.uniform(0.99, 1.01, (len(point), BATCH)) for _ in range(CLOSER))
    return max(worst, *worst_errors(case, [f], (batch.astype(dtype) for batch in around)))


def measure(case, dtype, points, stride):
    """The worst error on each processor."""
    require_good_estimate(case, dtype)
    contenders = [for_cpu(case, cpu, dtype) for cpu in CPUS]
    found = list(worst_errors(case, contenders, batches(case, dtype, points, stride)))
    if case.special:
        return found
    return [closer_look(case, f, dtype, worst) for f, worst in zip(contenders, found)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the expressions that start with these")
    parser.add_argument("--points", type=float, default=1e7, help="f32 gets a tenth as many")
    parser.add_argument("--stride", type=int, default=257, help="1 tries every f32")
    parser.add_argument("--where", action="store_true", help="show the worst arguments too")
    options = parser.parse_args()
    np.seterr(all="ignore")
    print("| function | f64: AVX-512 | AVX2 | SSE2 | f32: AVX-512 | AVX2 | SSE2 |")
    print("| --- " * 7 + "|")
    for name, case in CASES.items():
        if name.startswith(tuple(options.names or [""])):
            double = measure(case, np.float64, int(options.points), options.stride)
            single = measure(case, np.float32, int(options.points) // 10, options.stride)
            cells = [
                f"{error:.2f}" + f" at {where}" * options.where for error, where in double + single
            ]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
