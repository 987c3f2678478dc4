"""Distributions of vectors and matrices. Where SciPy raises an error, so do these."""

import _core
import numpy as np
import numpy._factorisations as _matrices
import numpy.linalg as _linalg
from _core import Array, ArrayLike, Function, Value, gammaln, log, xlogy

from scipy.special import multigammaln
from scipy.stats._families import Family, _is_always, real

_LOG_2 = 0.6931471805599453
_LOG_2PI = 1.8378770664093453


def _as_matrix(scale: Array, count: int) -> Array:
    """A number or a vector stands for the diagonal."""
    scale = real(scale)
    if scale.ndim < 2:
        scale = np.diag(np.broadcast_to(scale, (count,)))
    if scale.ndim > 2:
        raise ValueError("a covariance or scale has at most two dimensions")
    return _core.with_extent(_core.with_extent(scale, 0, count), 1, count)


def _whitening(scale: Array) -> tuple[Array, Array]:
    """The inverse of the Cholesky factor, and the log of the determinant."""
    if not _core.all(np.isfinite(scale)):
        raise ValueError("the array must not contain infs or NaNs")
    factor = _matrices.cholesky(scale)
    inverse = _matrices.substitute(factor, np.eye(scale.shape[0]), True)
    return inverse, 2 * _core.sum(log(np.diagonal(factor)))


def _log_determinants(stack: Array) -> Array:
    """For small matrices, elimination entry by entry, which treats the stack as rows of data."""
    count = _core.weak(_core.constant(stack.shape[-1])) if stack.ndim == 3 else None
    if count is None or count > 8:
        return 2 * _core.sum(log(np.diagonal(_linalg.cholesky(stack), 0, -2, -1)), -1)
    rows = [[stack[:, i, j] for j in range(i + 1)] for i in range(count)]
    total = 0.0
    for k in range(count):
        pivot = rows[k][k]
        if _core.any(pivot <= 0):
            raise ValueError("the matrix is not positive definite")
        total = total + log(pivot)
        for i in range(k + 1, count):
            for j in range(k + 1, i + 1):
                rows[i][j] = rows[i][j] - rows[i][k] * (rows[j][k] / pivot)
    return total


def _squeezed(result: Array) -> Array:
    """SciPy drops an axis of one row. Fixing a computed extent to tell would bake the rows in."""
    lone = [0 if _is_always(extent, 1) else slice(None) for extent in result.shape]
    return result[tuple(lone)]


class _Density(Family):
    logpdf: Function

    def pdf(self, x: ArrayLike, *args: Value, **kwds: Value) -> Array:
        return _core.exp(self.logpdf(x, *args, **kwds))


class _MultivariateNormal(_Density):
    def logpdf(
        self, x: ArrayLike, mean: ArrayLike = None, cov: ArrayLike = 1, allow_singular: bool = False
    ) -> Array:
        """`allow_singular` changes nothing: a singular covariance is always an error."""
        x = real(_core.with_rank(x, 1))
        cov = real(_core.with_rank(cov, 2))
        if mean is None:
            mean = np.zeros(cov.shape[0] if cov.ndim > 0 else 1)
        mean = np.atleast_1d(real(_core.with_rank(mean, 1)))
        if mean.ndim != 1:
            raise ValueError("the mean must be a vector")
        if x.ndim == 0 or (x.ndim == 1 and _core.constant(mean.shape[0] == 1, False)):
            x = x[..., None]
        count = x.shape[-1]
        whitening, log_determinant = _whitening(_as_matrix(cov, count))
        z = (x - _core.with_extent(mean, 0, count)) @ whitening.T
        return _squeezed(-0.5 * _core.sum(z**2, -1) - 0.5 * (count * _LOG_2PI + log_determinant))


class _Dirichlet(_Density):
    def logpdf(self, x: ArrayLike, alpha: ArrayLike) -> Array:
        """The components lie along the first axis, and the last may be left out."""
        x, alpha = real(_core.with_rank(x, 1)), real(_core.with_rank(alpha, 1))
        if alpha.ndim != 1 or x.ndim < 1 or x.ndim > 2:
            raise ValueError("dirichlet takes a vector or a matrix, and a vector of parameters")
        if _core.constant(x.shape[0] + 1 == alpha.shape[0], False):
            x = _core.concatenate([x, 1 - _core.sum(x, 0, True)])
        x = _core.with_extent(x.T, -1, alpha.shape[0])
        if _core.any(alpha <= 0):
            raise ValueError("all parameters must be greater than 0")
        if _core.any((x < 0) | (x > 1)):
            raise ValueError("each entry in x must lie between 0 and 1")
        if _core.any(_core.any(x == 0, 0) & (alpha < 1) if x.ndim == 2 else (x == 0) & (alpha < 1)):
            raise ValueError("an entry in x must be greater than 0 if its alpha is less than 1")
        if _core.any(_core.abs(_core.sum(x, -1) - 1) > 1e-9):
            raise ValueError("the entries in x must sum to 1")
        constant = _core.sum(gammaln(alpha)) - gammaln(_core.sum(alpha))
        return _core.sum(xlogy(alpha - 1, x), -1) - constant


class _Multinomial(Family):
    def logpmf(self, x: ArrayLike, n: ArrayLike, p: ArrayLike) -> Array:
        x, n, p = real(_core.with_rank(x, 1)), _core.trunc(real(n)), _core.with_rank(p, 1)
        tolerance = 10 * np.finfo(np.result_type(p, _core.f32)).eps
        p = real(p)
        x = _core.with_extent(x, -1, p.shape[-1])
        # SciPy makes the last probability whatever the others leave, if they do not sum to 1.
        gap = 1 - _core.sum(p, -1, True)
        is_last = _core.arange(p.shape[-1]) == p.shape[-1] - 1
        rest = 1 - _core.sum(_core.where(is_last, 0, p), -1, True)
        p = _core.where(is_last & (_core.abs(gap) > tolerance), rest, p)
        is_invalid = _core.any((p < 0) | (p > 1), -1) | (n < 0)
        is_inside = _core.all((x >= 0) & (_core.floor(x) == x), -1) & (_core.sum(x, -1) == n)
        inside = gammaln(n + 1) + _core.sum(xlogy(x, p) - gammaln(x + 1), -1)
        return _core.where(is_invalid, np.nan, _core.where(is_inside, inside, -np.inf))

    def pmf(self, x: ArrayLike, n: ArrayLike, p: ArrayLike) -> Array:
        return _core.exp(self.logpmf(x, n, p))


class _Wishart(_Density):
    def logpdf(self, x: ArrayLike, df: ArrayLike, scale: ArrayLike) -> Array:
        """Several matrices lie along the last axis."""
        x, scale = real(_core.with_rank(x, 2)), real(_core.with_rank(scale, 2))
        count = scale.shape[0] if scale.ndim > 0 else 1
        if x.ndim == 1 and _core.constant(count == 1):
            x = x[None, None, :]
        x = np.moveaxis(x, -1, 0) if x.ndim == 3 else _as_matrix(x, count)
        if df <= count - 1:
            raise ValueError("the degrees of freedom must exceed the dimension minus 1")
        whitening, log_determinant = _whitening(_as_matrix(scale, count))
        trace = _core.sum(x * (whitening.T @ whitening), (-2, -1))
        constant = 0.5 * df * (count * _LOG_2 + log_determinant) + multigammaln(0.5 * df, count)
        return _squeezed(0.5 * (df - count - 1) * _log_determinants(x) - 0.5 * trace - constant)


multivariate_normal = _MultivariateNormal()
dirichlet = _Dirichlet()
multinomial = _Multinomial()
wishart = _Wishart()
