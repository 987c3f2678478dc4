"""Writes passes/expand/coefficients.def: the constants, tables and fits of the math functions.

Run it with no arguments, with mpmath installed. The formulas beside that file say how each number
is used. Tolerances are in units of half the gap above 1, so 1 is between 0.5 and 1 ULP.
"""

from itertools import pairwise

from formats import PIECES, Format, write
from minimax import grid
from mpmath import mp, mpf


def general(f: Format) -> None:
    f.constant("to_whole", 1.5 * 2 ** (f.bits - 1))
    f.constant("to_sixteenths", 1.5 * 2 ** (f.bits - 5))
    f.constant("negligible_one", 2 ** (f.bits // 2 + 1))
    f.constant("smallest", mpf(2) ** f.pick(-149, -1074))
    f.constant("ln2_high", f.short(mp.ln2))
    f.constant("ln2_low", mp.ln2 - f.short(mp.ln2))
    f.constant("log10_2_high", f.short(mp.log10(2)))
    f.constant("log10_2_low", mp.log10(2) - f.short(mp.log10(2)))
    f.constant("half_pi", *f.words(mp.pi / 2, 2))


def exponentials(f: Format) -> None:
    powers = [mpf(2) ** (mpf(j) / PIECES) for j in range(PIECES)]
    f.table("exp_table", powers)
    f.table("exp_table_error", (mp.log(x / f.round(x)) for x in powers))
    half = 0.501 / PIECES
    reach = half * mp.ln2
    f.polynomial("exp_series", lambda r: mp.expm1(r) / r, (-reach, reach), 0.2, lambda r: r)
    f.polynomial("exp2_series", lambda r: (2**r - 1) / r, (-half, half), 0.2, lambda r: r)
    f.polynomial(
        "expm1_series",
        lambda r: (mp.expm1(r) - r) / r**2,
        (-reach, reach),
        0.1,
        lambda r: r,
    )
    f.odd_series("sinh_series", mp.sinh, 1, 0.2)


def hyperbolic_tangent(f: Format) -> None:
    limit = f.pick(10, 20)
    edges = [2 ** (j // 4 + 1) * (1 + mpf(j % 4) / 4) - 2 for j in range(PIECES + 1)]
    centres, values, pieces = [], [], []
    for low, high in pairwise(edges):
        centre = min(low + (high - low) * 0.45, limit - 1.3) if low else mpf(0)
        value = f.round(mp.tanh(centre))
        if 0 < centre < 2:
            centre, value = f.exact_pair(value, mp.atanh, f.unit)
        centres.append(mp.atanh(value))
        values.append(value)
        if low < limit:
            pieces.append((low, min(high, limit), centre))

    def sensitivity(u: mpf) -> mpf:
        """The most that an error in the series moves a result, over the pieces that reach u."""
        return max(
            (
                abs(r) * (mp.sinh(r) / mp.cosh(c + r)) ** 2 / mp.tanh(c + r)
                for low, high, c in pieces
                for r in (mp.sqrt(u), -mp.sqrt(u))
                if low < c + r < high + 0.01
            ),
        )

    reach = max(max(high - c, c - low) for low, high, c in pieces)
    f.constant("tanh_limit", limit)
    f.constant("tanh_piece_shift", f.bits - 3)
    f.table("tanh_centre", centres)
    f.table("tanh_table", values)
    f.polynomial(
        "tanh_series",
        lambda u: (mp.sqrt(u) * mp.coth(mp.sqrt(u)) - 1) / u,
        (0, reach**2),
        0.2,
        sensitivity,
    )


def logarithms(f: Format) -> None:
    highs = [f.short(mp.log(1 + mpf(j) / (PIECES - 1))) for j in range(PIECES)]
    inverses = [f.round(mp.exp(-high)) for high in highs[:-1]] + [mpf(0.5)]
    f.table("log_minus_inverse", (-c for c in inverses))
    f.table("log_high", highs)
    f.table("log_low", (-mp.log(c) - high for c, high in zip(inverses, highs)))
    reach = 0.501 / (PIECES - 1)
    f.polynomial("log_series", lambda r: (mp.log1p(r) - r) / r**2, (-reach, reach), 0.4, abs)
    for base, tolerance in (2, 0.4), (10, 0.03):

        def series(r: mpf, base: int = base) -> mpf:
            return mp.log(1 + r, base) / r - f.round(1 / mp.log(base))

        logs = [mp.log(1 / c) / mp.log(base) for c in inverses]
        f.table(f"log{base}_high", map(f.short, logs))
        f.table(f"log{base}_low", (x - f.short(x) for x in logs))
        f.polynomial(f"log{base}_series", series, (-reach, reach), tolerance, lambda _: 1)
    f.polynomial(
        "wide_log_series",
        lambda r: (mp.log1p(r) - r + r * r / 2) / r**3,
        (-reach, reach),
        0.1 / f.pick(88, 710),
        lambda r: r * r,
    )


def roots(f: Format) -> None:
    f.table("cbrt_table", (mp.cbrt(2 ** (j % 4)) for j in range(PIECES)))
    f.polynomial("cbrt_guess", mp.cbrt, (1, 2), mp.cbrt(f.unit / 50) / f.unit)


def trigonometry(f: Format) -> None:
    f.constant("turn_limit", 2 ** f.pick(14, 30))
    f.constant("turn_step", *f.words(2 * mp.pi / PIECES, 3, "d"))
    angles = [mpf(2) * j / PIECES for j in range(PIECES)]
    for name, function, start in ("sin", mp.sinpi, -0.0), ("cos", mp.cospi, 1.0):
        f.table(f"{name}_table", [start, *map(function, angles[1:])])
        f.table(f"{name}_table_low", [-0.0, *(f.words(function(a), 2)[1] for a in angles[1:])])
    reach = 1.005 * mp.pi / PIECES
    f.odd_series("sin_series", mp.sin, reach, 0.2)
    f.polynomial("cos_series", lambda u: (mp.cos(mp.sqrt(u)) - 1) / u, (0, reach**2), 0.1, abs)

    # Sines and cosines again, with each pair scaled so that its larger member is 1 in size.
    for name, function in ("rise", mp.sinpi), ("run", mp.cospi):
        sides = [function(a) / max(abs(mp.sinpi(a)), abs(mp.cospi(a))) for a in angles]
        f.table(f"tan_{name}", sides)
    f.odd_series("tan_series", mp.tan, reach, 0.1)


def inverse_trigonometry(f: Format) -> None:
    f.odd_series("arcsin_series", mp.asin, 0.5, 0.2)
    starts = [j / mpf("16.2") for j in range(1, PIECES)]
    pairs = [f.exact_pair(mp.atan(start), mp.tan, 4 * f.unit) for start in starts]
    f.table("arctan_centre", [0] + [centre for centre, _ in pairs])
    f.table("arctan_table", [0] + [angle for _, angle in pairs])
    f.odd_series("arctan_series", mp.atan, 1.01 / PIECES, 0.1)


def gamma_functions(f: Format) -> None:
    def stirling_remainder(u: mpf) -> mpf:
        x = 1 / mp.sqrt(u)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    def digamma_remainder(u: mpf) -> mpf:
        x = 1 / mp.sqrt(u)
        return (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) / u

    f.rational("gammaln", lambda s: mp.loggamma(1 + s) / (s * (s - 1)), grid(0, 7))
    f.polynomial("stirling_series", stirling_remainder, (0, 1 / 64), 0.2, mp.sqrt)
    root = mp.findroot(mp.digamma, 1.46)
    f.constant("digamma_root", *f.words(root, 2))
    f.rational("digamma", lambda x: x * mp.digamma(x) / (x - root), grid(0, 8))
    f.polynomial("digamma_series", digamma_remainder, (0, 1 / 64), 0.2, abs)


def gamma_itself(f: Format) -> None:
    f.constant("log_root_two_pi", *f.words(mp.log(2 * mp.pi) / 2, 2))
    f.polynomial(
        "inverse_gamma_series",
        lambda t: (mp.rgamma(1.5 + t) - 1) / (0.25 - t * t),
        (-0.5, 0.5),
        0.2,
        lambda t: 0.25 - t * t,
    )


def error_functions(f: Format) -> None:
    f.polynomial(
        "erf_series",
        lambda u: mp.erf(mp.sqrt(u)) / mp.sqrt(u) - 1,
        (0, 1),
        0.3,
        lambda _: mpf(1.2),
    )

    def erfcx(x: mpf) -> mpf:
        return mp.exp(x * x) * mp.erfc(x)

    f.rational("erfcx", erfcx, [3 * t / (1 - t) for t in grid(0, 1)])
    f.rational("erf_tail", erfcx, grid(1, f.pick(4, 6)), lambda x: mp.exp(-x * x))


def bessel_functions(f: Format) -> None:
    for order in 0, 1:

        def near(u: mpf, order: int = order) -> mpf:
            return mp.besseli(order, mp.sqrt(u)) / mp.sqrt(u) ** order

        def far(t: mpf, order: int = order) -> mpf:
            x = 16 / (t + 1)
            return mp.besseli(order, x) * mp.exp(-x) * mp.sqrt(x)

        f.polynomial(f"i{order}_near", near, (0, 64), 0.2)
        f.polynomial(f"i{order}_far", far, (-1, 1), 0.5)


PARTS = [
    general,
    exponentials,
    hyperbolic_tangent,
    logarithms,
    roots,
    trigonometry,
    inverse_trigonometry,
    gamma_functions,
    gamma_itself,
    error_functions,
    bessel_functions,
]

if __name__ == "__main__":
    write("coefficients.def", __file__, PARTS)
