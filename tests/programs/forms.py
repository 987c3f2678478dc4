"""The expressions that programs are made of. `Expressions.fill` says what each {hole} takes."""


def each(template: str, names: str) -> list[str]:
    return [template.replace("$", name) for name in names.split()]


def lines(text: str) -> list[str]:
    return [form.strip() for line in text.strip().splitlines() for form in line.split(" ; ")]


ARITHMETIC = [
    *each("({x} $ {x})", "+ + + - - * * * / /"),
    *lines("""
    (-{x}) ; ({x} ** 2) ; np.sqrt({f}) ; abs({x}) ; np.where({b}, {x}, {x}) ; (1 - {x}) ; (1 + {x})
    np.where({x} > {x}, {0}, {x}) ; np.maximum({x}, {x}) ; np.minimum({x}, {x})
    """),
]

EXACT = [
    *each("({x} $ {x})", "< <= > >= == != // %"),
    *each("({i} $ {i})", "& | ^ // % + - *"),
    *each("({b} $ {b})", "& | ^ + * =="),
    *each("np.$({x})", "abs sign square negative positive floor ceil trunc logical_not"),
    *each("np.$({f})", "rint fix round isnan isinf isfinite isposinf isneginf signbit fabs"),
    *each("np.$({f})", "reciprocal nan_to_num"),
    *each("np.$({x}, {x})", "fmax fmin fmod remainder floor_divide add subtract multiply divide"),
    *each("np.$({x}, {x})", "logical_and logical_or logical_xor isclose"),
    *each("np.$({f}, {f})", "copysign heaviside nextafter"),
    *each("np.$({i}, {i})", "gcd left_shift right_shift"),
    *each("np.asarray({x}).astype(np.$)", "float32 float64 bool_"),
    *each("np.asarray({i}).astype(np.$)", "uint8 int32 int64"),
    *lines("""
    np.invert({i}) ; np.invert({b}) ; ({i} >> {k}) ; ({i} << {k}) ; ({i} ** {k}) ; ({f} ** 0.5)
    ({f} ** -1) ; np.clip({x}, {x}, {x}) ; np.clip({x}, -1, 2) ; np.divmod({x}, {x})[{bit}]
    np.modf({f})[{bit}] ; np.frexp({f})[0] ; np.ldexp({f}, {k}) ; np.round({x}, {k})
    np.select([{b}, {b}], [{x}, {x}], {literal}) ; ({x} * 0) ; ({x} + 0) ; ({x} - {0}) ; ({x} / {0})
    np.polyval([{literal}, {literal}, 0.5], {f}) ; np.isin({x}, [1, 2, -1])
    """),
]

MATH = [
    *each("np.$({f})", "exp exp exp log log log log1p expm1 exp2 log2 log10 cbrt sin cos tan tanh"),
    *each("np.$({f})", "sinh cosh arcsin arccos arctan arcsinh arccosh arctanh deg2rad rad2deg"),
    *each("np.$({f}, {x})", "hypot arctan2 logaddexp logaddexp2 power float_power"),
    *each("({f} ** $)", "3 4 -2 1.5 -0.5 7 0 1 2.5"),
    *each("special.$({f})", "expit log_expit logit softplus erf erfc erfcx ndtr log_ndtr"),
    *each("special.$({f})", "entr exprel cosm1 i0e i1e"),
    *each("special.$({positive})", "gammaln digamma gamma i0"),
    *each("special.$({f}, {x})", "xlogy xlog1py rel_entr"),
    *lines("""
    np.log({positive}) ; np.log({positive} * {positive}) ; np.log({f} / {f}) ; np.log(1 + {f})
    np.log(1 + np.exp({f})) ; (np.exp({f}) - 1) ; np.log(np.exp({f})) ; np.log({f} ** 2)
    ({positive} ** {f}) ; (2 ** {f}) ; special.betaln({positive}, {positive}) ; np.log(abs({f}))
    """),
]

DENSITIES = [
    *each("stats.$.logpdf({d}, {d}, {positive})", "norm cauchy laplace logistic expon halfnorm"),
    *each("stats.$.logpdf({d}, {positive})", "gamma t chi2 lognorm weibull_min invgamma pareto"),
    *each("stats.norm.$({d}, {d}, {positive})", "cdf sf"),
    *lines("""
    stats.poisson.logpmf({i} % 9, {positive}) ; stats.binom.logpmf({i} % 9, 7, 0.25)
    stats.beta.logpdf({d}, {positive}, {positive}) ; stats.uniform.logpdf({d}, {d}, {positive})
    """),
]

REDUCTIONS = [
    *each("np.$({A}{axes})", "sum sum sum sum mean mean max max min prod any all count_nonzero"),
    *each("np.$({F}{axes})", "var std ptp nansum nanmean nanmax nanmin nanprod linalg.norm"),
    *each("special.$({F}, axis={axis})", "logsumexp softmax log_softmax"),
    *each("np.$({A}, axis={axis})", "argmax argmin cumsum cumsum cumprod diff maximum.accumulate"),
    *each("{A}.$()", "sum sum mean max min argmax cumsum any"),
    *lines("""
    np.sum(np.log({positive}){axes}) ; np.sum({s} * np.log({F}){axes}) ; np.sum({F} / {s}{axes})
    np.sum(np.where({A} > 0, np.log1p({f}), {x}){axes}) ; {A}[{mask}].sum() ; {F}[{mask}].mean()
    ({F} - np.mean({0}, axis={axis}, keepdims=True)) ; np.max({A}{axes}, initial=1)
    np.sum({A}{axes}, where={mask}) ; np.trapezoid({F}, axis={axis}) ; np.median({V})
    np.bincount({groups}, minlength={k}) ; (np.bincount({groups}, {like}, 5) * 1.0)
    np.average({V}, weights=abs({like}) + 1.0) ; np.array_equal({A}, {like})
    ({A} @ {row}) ; ({M}.mT @ {like}[..., -1:]) ; ({M}.mT @ {like}) ; ({M} @ {like}.mT)
    np.dot({V}, {like}) ; np.einsum('...i,...i->...', {A}, {like})
    np.einsum('ij,ik->kj', {M}, {like}) ; np.vecdot({A}, {like})
    np.tensordot({A}, {like}, {0}.ndim)
    np.trace({M}) ; np.median({F}, axis={axis}) ; np.quantile({F}, 0.25, axis={axis})
    np.matvec({M}, {row}) ; np.add.reduce({A}, {axis}) ; np.linalg.norm({F}, 1, axis={axis})
    np.sum({A}, {axis}, np.float64) ; np.std({F}, axis={axis}, ddof=1) ; np.inner({A}, {row})
    """),
]

SHAPES = [
    *["{A}[{index}]"] * 16,
    *each("{A}.$", "T T ravel() flatten() copy() size shape[-1] reshape(-1,1) reshape(1,-1)"),
    *each("np.$([{A}, {like}], axis={axis})", "concatenate concatenate stack"),
    *each("np.$([{A}, {like}])", "hstack vstack column_stack array"),
    *each("np.$_like({A})", "zeros ones"),
    *each("np.$({M}, {signed})", "tril triu diagonal"),
    *each("np.$({V})", "sort flatnonzero diag"),
    *each("np.$.outer({V}, {V})", "add subtract multiply"),
    *lines("""
    {A}[{mask}] ; {A}[{mask}] ; {A}[{at}] ; {A}[{at}] ; {A}[..., None] ; len({A})
    np.flip({A}, {axis}) ; np.roll({A}, {signed}, {axis}) ; np.roll({A}, {integer})
    np.swapaxes({A}, {axis}, {axis}) ; np.moveaxis({A}, {axis}, {axis}) ; np.take({A}, {at}, 0)
    np.expand_dims({A}, {axis}) ; np.repeat({A}, {k}, {axis}) ; np.tile({A}, {k})
    {A}.reshape({0}.shape[::-1]) ; {M}.reshape(len({0}), -1) ; np.append({A}, {s})
    np.broadcast_to({A}, ({k}, *{0}.shape)) ; np.full({A}.shape, {s}) ; np.arange(len({A}))
    np.arange({signed}, len({A}), 2) ; np.eye({A}.shape[-1]) ; np.array([{s}, {s}, {s}])
    np.argsort({V}, kind='stable') ; np.searchsorted(np.sort({V}), {x}) ; np.outer({V}, {V})
    np.take_along_axis({A}, np.argmax({like}, axis=-1, keepdims=True), -1)
    np.nonzero({A})[-1] ; np.argwhere({A}) ; np.delete({V}, {bit}) ; np.insert({V}, {bit}, 1)
    np.array_split({A}, 2)[{bit}] ; np.r_[{V}, {V}] ; np.kron({V}, np.array([1, 2]))
    np.repeat({V}, abs({like}) > 1) ; np.linspace(0, 1, len({A})) ; ({A}[1:] - {0}[:-1])
    np.sort({A}, {axis}) ; np.argsort({A}, {axis}, kind='stable') ; np.unique({V})
    np.pad({A}, {k}) ; np.digitize({x}, np.array([-1, 0.5, 2])) ; np.atleast_2d({x})
    np.squeeze({A}[:1], 0) ; np.meshgrid({V}, {V})[{bit}] ; np.diff({A}, 2, {axis})
    np.interp({d}, np.array([-1.0, 0.5, 2.0]), np.array([2.0, 0.0, 1.0]))
    """),
]

ALGEBRA = lines("""
    np.linalg.cholesky({definite}) ; np.linalg.inv({definite}) ; np.linalg.det({definite})
    np.linalg.slogdet({definite})[1] ; np.linalg.solve({definite}, np.arange(len({0})) - 1.0)
""")

SCALARS = lines("""
    ({s} if {test} else {twin}) ; ({A} if {test} else {twin}) ; max({s}, {twin}) ; float({s})
    min({s}, {twin}) ; ({s} or {twin}) ; ({s} and {twin}) ; (not {s}) ; bool({s}) ; int({integer})
    bool({s} < {s} <= {s}) ; sum([{s}, {s}]) ; math.tanh({s}) ; math.fabs({s}) ; math.isnan({s})
    (lambda e: e * e - {s})({x}) ; np.array([e + {s} for e in {V}[:3]], float)
""")

# What the rewrites look for, and near misses.
IDENTITIES = [
    *each("np.$({f})", "log log log log1p exp exp sqrt abs negative floor log2 expm1"),
    *each("({f} $ {f})", "* * / + - **"),
    *each("({f} $)", "+0 -0 *0 *1 /1 /4 /3 *-0.0 -1 +1 **2 **3 **0.5 **-1 **-2 **0 **1.5"),
    *each("($ {f})", "1+ 1+ 1- 1- 1/ 0- 0* 2*"),
    *lines("""
    ({f} * {0}) ; special.expit({f}) ; (1 / (1 + np.exp(-{f}))) ; np.where({b}, {f}, {literal})
    np.maximum({f}, {literal}) ; np.minimum({f}, {literal}) ; ({f} > 0) ; ({f} >= 0) ; ({f} < 1)
    special.xlogy({s}, {F}) ; special.xlog1py({s}, {F}) ; np.logaddexp({f}, {f}) ; np.float32({x})
    np.where(abs({f}) > {literal}, {0}, {literal}) ; np.where({f} != {literal}, {0}, {f})
    np.where({f} <= {literal}, {literal}, {0}) ; ({f} < 0) ; np.signbit({f} + 0) ; np.isnan({f})
    np.float64({x}) ; np.sum({F}) ; np.sum({F}) ; np.sum({s} * np.log({F}) - {f}) ; np.prod({F})
    """),
]

# Each group with its weight.
EVERYTHING = [
    (ARITHMETIC, 22),
    (EXACT, 16),
    (MATH, 10),
    (REDUCTIONS, 20),
    (SHAPES, 24),
    (SCALARS, 5),
    (DENSITIES, 1),
    (ALGEBRA, 0.3),
]
ELEMENTWISE = [(ARITHMETIC, 2), (EXACT, 3)]
SELECTIONS = [(ARITHMETIC, 2), (EXACT, 1), (REDUCTIONS, 5), (SHAPES, 3)]
REWRITES = [(IDENTITIES, 1)]
UNTAKEN = lines("""
    np.where({A} > 0, np.sqrt({0}), {x}) ; np.where({A} > 0, np.log({0}) * {x}, 0.0)
    np.log({A})[{0} > 0].sum() ; np.where(abs({A}) < 1, np.arcsin({0}), {x}).sum(axis={axis})
    np.nansum(np.log({A}) * {x}) ; (np.log({A}).sum() if np.all({0} > 0) else np.float64(1))
""")
SMOOTH = [
    (ARITHMETIC, 30),
    (MATH, 15),
    (REDUCTIONS, 20),
    (SHAPES, 24),
    (SCALARS, 3),
    (ALGEBRA, 1),
    (UNTAKEN, 5),
]
