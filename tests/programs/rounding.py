"""Runs a program under CPython with the errors that the numerical promises allow, made at random.

How far such runs spread is how far a right answer may be from NumPy's. An operation whose bits are
promised errs only when its operands have already moved, so an exact result has no spread at all.
"""

import ast
import operator
import re
from typing import Any

import numpy as np

ARITHMETIC = set("add sub mul truediv mod sqrt square reciprocal subtract multiply divide".split())
ARITHMETIC |= set("cumsum cumprod diff polyval outer kron remainder fmod round at".split())
ELEMENTARY = set(
    """pow power float_power exp exp2 expm1 log2 log10 log1p cbrt sin cos tan sinh cosh tanh arcsin
    arccos arctan arcsinh arccosh arctanh arctan2 hypot deg2rad rad2deg""".split()
)
# Of several steps, so that the arguments count as rounded too. `log` may absorb the step before it.
COMPOSITE = set(
    """log expit log_expit logit softplus erf erfc erfcx ndtr log_ndtr entr exprel cosm1 i0 i0e i1e
    gamma xlogy xlog1py var std norm softmax cdf sf linspace quantile
    cholesky inv det solve""".split()
)
# Composites that cross zero by cancellation, and so err by a share of 1.
CANCELLING = set(
    """logaddexp logaddexp2 gammaln digamma betaln rel_entr logsumexp log_softmax logpdf logpmf
    slogdet interp""".split()
)
SUMS = set(
    """sum mean nansum nanmean matmul dot einsum vecdot tensordot trace trapezoid bincount
    average matvec inner reduce""".split()
)
PRODUCTS = {"prod", "nanprod"}
PICKS_A_ZERO = set(
    "maximum minimum fmax fmin clip max min nanmax nanmin ptp sort unique median accumulate".split()
)
ROOTS = set("sqrt cbrt pow power float_power hypot arctan2 norm std entr xlogy rel_entr".split())
UNDERFLOW_EARLY = {"expit", "erfc", "ndtr", "cdf", "sf"}  # in SciPy, and without a flag
READS_A_SIGN = {"copysign", "signbit"}
NAMES = ARITHMETIC | ELEMENTARY | COMPOSITE | CANCELLING | SUMS | PRODUCTS | PICKS_A_ZERO
NAMES |= READS_A_SIGN
OPERATORS = {"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "Mod": "mod"}
OPERATORS |= {"Pow": "pow", "MatMult": "matmul", "LShift": "lshift"}

FUNCTION_ULP = 4  # two for each side, which is also the bound of a listed form
COMPOSITE_ULP = 8
SUM_ERROR = 1e-14
SHARES = np.array([-1, -1, -0.6, -0.25, 0.25, 0.6, 1, 1])  # of the bound, in one error


class Instrument(ast.NodeTransformer):
    """Sends each operation that can round through `rounding`."""

    loops = 0

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        self.loops += 1
        self.generic_visit(node)
        self.loops -= 1
        return node

    visit_While = visit_For

    @staticmethod
    def through(method: str, *arguments: ast.expr, keywords=()) -> ast.Call:
        function = ast.Attribute(ast.Name("rounding", ast.Load()), method, ast.Load())
        return ast.Call(function, list(arguments), list(keywords))

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = OPERATORS.get(type(node.op).__name__)
        return self.through("operate", ast.Constant(name), node.left, node.right) if name else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if not self.loops:
            return self.generic_visit(node)
        target, value = ast.unparse(node.targets[0]), ast.unparse(node.value)
        self.generic_visit(node)
        if re.search(rf"[-+] {re.escape(target)}(?!\w)|\b{re.escape(target)} [-+]", value):
            node.value = self.through("accumulated", ast.parse(target).body[0].value, node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        old = self.visit(ast.parse(ast.unparse(node.target)).body[0].value)
        name = ast.Constant(OPERATORS[type(node.op).__name__])
        in_loop, in_place = map(ast.Constant, (self.loops > 0, isinstance(node.target, ast.Name)))
        new = self.through("update", name, old, self.visit(node.value), in_loop, in_place)
        return ast.Assign([node.target], new)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.func, ast.Attribute) or node.func.attr not in NAMES:
            return node
        return self.through(
            "call", ast.Constant(node.func.attr), node.func, *node.args, keywords=node.keywords
        )


def instrument(source: str) -> Any:
    tree = ast.fix_missing_locations(Instrument().visit(ast.parse(source)))
    return compile(tree, "<rounding>", "exec")


def is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating) or (
        isinstance(value, np.ndarray) and value.dtype.kind == "f"
    )


def like(model: Any, values: Any) -> Any:
    if isinstance(model, np.ndarray):
        return np.asarray(values, model.dtype)
    return type(model)(values)


def epsilon(value: Any) -> float:
    return float(np.finfo(np.asarray(value).dtype).eps)


def is_coarse(value: Any) -> bool:
    """Whether sums of such numbers are exact in any order, in either dtype."""
    value = np.asarray(value, float)
    return bool(np.all((np.rint(value * 4) == value * 4) & (abs(value) < 2**20)))


class Rounding:
    """One run. The first, with no `exact` to follow, makes no errors and records the operands."""

    def __init__(self, seed: int, exact: "Rounding | None", from_statistics: bool):
        self.rng = np.random.default_rng(seed)
        self.bias = {5: 1, 6: -1}.get(seed)  # in two runs, all errors fall one way
        self.exact = exact
        self.from_statistics = from_statistics
        self.operands: list[int] = []
        self.is_inexact = False  # some operation had no promised bits
        self.may_be_rescued = False  # from an overflow or the like, by an inexact rewrite
        self.outgrew_integers = False
        self.is_singular = False  # some derivative is infinite
        self.has_divided = False
        self.has_odd_power = False
        self.has_infinite_factor = False

    def have_moved(self, operands: tuple) -> bool:
        step = len(self.operands)
        self.operands.append(hash(tuple(np.asarray(o).tobytes() for o in operands if is_float(o))))
        return self.exact is not None and self.exact.operands[step : step + 1] != self.operands[-1:]

    def err(self, value: Any, bound: Any) -> Any:
        if self.exact is None:
            return value
        picks = self.rng.integers(len(SHARES), size=np.shape(value), dtype=np.uint8)
        share = self.bias or SHARES[picks]
        return like(value, np.where(np.isfinite(bound) & (bound > 0), value + share * bound, value))

    def err_by_ulp(self, value: Any, ulp: float, least: float = 0) -> Any:
        if not is_float(value):
            return value
        return self.err(value, ulp * epsilon(value) * np.maximum(np.abs(value), least))

    def flip(self, value: Any, where: Any) -> Any:
        if self.exact is None:
            return value
        flips = where & (self.rng.random(np.shape(value)) < 0.5)
        return like(value, np.where(flips, np.negative(value), value))

    def operate(self, name: str, left: Any, right: Any) -> Any:
        result = self.call(name, getattr(operator, name), left, right)
        self.outgrew_integers |= type(result) is int and abs(result) >= 2**63
        return result

    def accumulated(self, old: Any, new: Any) -> Any:
        """A step of a loop that may be a sum, whose terms may then be added in any order."""
        if not is_float(new) or (is_coarse(old) and is_coarse(new) and not self.has_divided):
            return self.flip(new, np.equal(new, 0)) if is_float(new) else new
        self.is_inexact = True
        return self.err(new, epsilon(new) * (np.abs(old) + np.abs(new)))

    def update(self, name: str, old: Any, value: Any, in_loop: bool, in_place: bool) -> Any:
        new = self.operate(name, old, value)
        new = like(old, new) if isinstance(old, np.ndarray) else new
        if in_loop and name in ("add", "sub"):
            new = self.accumulated(old, new)
        if not (in_place and isinstance(old, np.ndarray)):
            return new
        old[...] = new
        return old

    def add_up(self, items: Any) -> Any:
        total = 0
        for item in items:
            total = self.accumulated(total, self.operate("add", total, item))
        return total

    def call(self, name: str, function: Any, /, *operands: Any, **options: Any) -> Any:
        if "out" in options:
            out, where = options["out"], options.get("where", True)
            return np.copyto(out, self.call(name, function, *operands), where=where)
        if isinstance(owner := getattr(function, "__self__", None), np.ndarray | np.generic):
            function, operands = getattr(np, name), (owner, *operands)
        if name in READS_A_SIGN:
            return function(*operands[:-1], self.flip(operands[-1], np.isnan(operands[-1])))
        if name == "at":
            return self.scatter(function, *operands)
        result = function(*operands, **options)
        if name == "slogdet":
            return result[0], self.err_by_ulp(result[1], 4 * COMPOSITE_ULP, 1)
        if not is_float(result):
            return result
        self.note_edges(name, operands, result)
        self.has_divided |= name in ("truediv", "divide")
        have_moved = self.have_moved(operands) or self.from_statistics
        if name in PICKS_A_ZERO:
            return self.flip(result, np.equal(result, 0))
        is_plain_power = name == "pow" and isinstance(operands[0], np.ndarray)
        is_plain_power = is_plain_power and type(operands[1]) in (int, float)
        # NumPy multiplies in the order of memory, and Suffice by rows.
        is_in_order = name in PRODUCTS and (operands[0].ndim == 1 or operands[0].flags.c_contiguous)
        if is_in_order and not have_moved:
            return result
        if name in ARITHMETIC or (is_plain_power and operands[1] in (2, 0.5, -1)):
            return self.err_by_ulp(result, 1) if have_moved else result
        self.is_inexact = True
        if name in SUMS:
            return self.sum(name, function, operands, options, result)
        if name in PRODUCTS:
            return self.err_by_ulp(result, np.size(operands[0]) / max(np.size(result), 1))
        if name in ELEMENTARY:
            return self.err_by_ulp(result, FUNCTION_ULP)
        if name not in ("logpmf", "linspace"):
            operands = tuple(
                o if is_float(o) else np.asarray(o, np.result_type(result)) for o in operands
            )
        operands = [self.err_by_ulp(operand, 1) for operand in operands]
        if name in ("var", "std", "norm"):  # NumPy's sums down columns are worse than ours may be
            operands[0] = np.longdouble(operands[0])
        result = like(result, function(*operands, **options))
        result = self.flip(result, np.equal(result, 0))
        self.may_be_rescued |= name in UNDERFLOW_EARLY and bool(np.any(result == 0))
        if name in ("cholesky", "inv", "solve"):
            return self.err_by_ulp(result, COMPOSITE_ULP, np.max(np.abs(result), initial=0))
        return self.err_by_ulp(result, COMPOSITE_ULP, name in CANCELLING)

    def note_edges(self, name: str, operands: tuple, result: Any) -> None:
        if self.exact is not None:
            return
        self.is_singular |= bool(np.isinf(result).any() or name in ROOTS and np.any(result == 0))
        self.is_singular |= name.startswith("arc") and bool(np.any(np.abs(operands[0]) == 1))
        if name in ("pow", "power", "sqrt"):
            # To a listed form such as log(x**a), -0.0 is zero and -inf is outside the domain.
            base = np.float64(operands[0])
            self.has_odd_power |= bool(np.any(np.signbit(base) & np.isin(base, [0, -np.inf])))
            # NumPy itself takes a power of one half for a square root only in some layouts.
            self.may_be_rescued |= self.has_odd_power and bool(np.any(operands[-1] == 0.5))
        self.may_be_rescued |= name == "log" and self.has_odd_power
        # A factor may leave a sum, and an infinite one then spares it a NaN.
        scalars = [operand for operand in operands if np.ndim(operand) == 0]
        if name in ("mul", "truediv", "xlogy", "xlog1py") and scalars and np.ndim(result):
            self.has_infinite_factor |= bool(
                np.isinf(scalars[0]) or name == "truediv" and scalars[0] == 0
            )
        self.may_be_rescued |= (
            name in SUMS and self.has_infinite_factor and bool(np.isnan(result).any())
        )

    def scatter(self, function: Any, array: np.ndarray, positions: Any, values: Any) -> None:
        size = np.abs(array)
        function(array, positions, values)
        if is_float(array):
            self.is_inexact = True
            np.add.at(size, positions, np.abs(values))
            noisy = self.err(array, size * max(SUM_ERROR, np.size(positions) * epsilon(array)))
            array[...] = self.flip(noisy, noisy == 0)

    def sum(self, name: str, function: Any, operands: tuple, options: dict, result: Any) -> Any:
        """Errs from the true sum, since NumPy's own is not always as good as ours must be."""

        def of(change: Any) -> Any:
            changed = [change(o) if isinstance(o, np.ndarray) else o for o in operands]
            if name == "bincount":
                changed = [operands[0], np.float64(changed[1]), *operands[2:]]
            return function(*changed, **options)

        size = of(lambda array: np.abs(np.float64(array)))
        if self.exact is None:
            finite_size = of(lambda array: np.abs(np.where(np.isfinite(array), array, 0)))
            self.may_be_rescued |= bool(np.isinf(finite_size).any())  # in some order it overflows
            return result
        if name == "sum" and is_coarse(operands[0]) and is_coarse(size):
            if not (self.has_divided or self.from_statistics):
                return self.flip(result, np.equal(result, 0))
        error = max(1e-12 if self.from_statistics else SUM_ERROR, 4 * epsilon(result))
        result = self.err(like(result, of(np.longdouble)), error * size)
        return self.flip(result, np.equal(result, 0))
