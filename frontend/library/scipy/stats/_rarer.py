"""Less common continuous distributions, in a file that is read only when one is asked for."""

from _core import abs, betaln, exp, expm1, gammaln, log, log1p, log_ndtr, where, xlog1py, xlogy

from scipy.stats._continuous import _LOG_2, _LOG_2PI, _LOG_PI, _ByLogSurvival, _Positive, gamma
from scipy.stats._families import Continuous


class _Chi(Continuous):
    low = 0

    def _parameters(self, df, loc=0, scale=1):
        return (df,), loc, scale

    def _logpdf(self, z, df):
        return xlogy(df - 1, z) - 0.5 * z**2 + (_LOG_2 * (1 - df / 2) - gammaln(df / 2))


class _Maxwell(Continuous):
    low = 0

    def _logpdf(self, z):
        return 2 * log(z) - 0.5 * z**2 + 0.5 * (_LOG_2 - _LOG_PI)


class _Nakagami(Continuous):
    low = 0

    def _parameters(self, nu, loc=0, scale=1):
        return (nu,), loc, scale

    def _logpdf(self, z, nu):
        return xlogy(2 * nu - 1, z) - nu * z**2 + (_LOG_2 + xlogy(nu, nu) - gammaln(nu))


class _Betaprime(_Positive):
    def _parameters(self, a, b, loc=0, scale=1):
        return (a, b), loc, scale

    def _logpdf(self, z, a, b):
        return xlogy(a - 1, z) - xlog1py(a + b, z) - betaln(a, b)


class _Powerlaw(Continuous):
    def _parameters(self, a, loc=0, scale=1):
        return (a,), loc, scale

    def _is_outside(self, z, a):
        return (z < 0) | (z > 1) | ((z <= 0) & (a < 1))

    def _logpdf(self, z, a):
        return xlogy(a - 1, z) + log(a)


class _Lomax(_ByLogSurvival):
    def _parameters(self, c, loc=0, scale=1):
        return (c,), loc, scale

    def _logpdf(self, z, c):
        return log(c) - (c + 1) * log1p(z)

    def _logsf(self, z, c):
        return -c * log1p(z)


class _GumbelR(Continuous):
    def _logpdf(self, z):
        return -z - exp(-z)

    def _logcdf(self, z):
        return -exp(-z)

    def _cdf(self, z):
        return exp(-exp(-z))

    def _sf(self, z):
        return -expm1(-exp(-z))


class _Gengamma(Continuous):
    def _parameters(self, a, c, loc=0, scale=1):
        return (a, c), loc, scale

    def _is_valid(self, a, c):
        return (a > 0) & (c != 0)

    def _is_outside(self, z, a, c):
        return (z < 0) | ((z <= 0) & ~(c > 0))

    def _logpdf(self, z, a, c):
        return xlogy(c * a - 1, z) - z**c + (log(abs(c)) - gammaln(a))


class _Invweibull(_Positive):
    def _parameters(self, c, loc=0, scale=1):
        return (c,), loc, scale

    def _logpdf(self, z, c):
        return log(c) - (c + 1) * log(z) - z**-c


class _Loggamma(Continuous):
    def _parameters(self, c, loc=0, scale=1):
        return (c,), loc, scale

    def _logpdf(self, z, c):
        return c * z - exp(z) - gammaln(c)


class _Genlogistic(Continuous):
    def _parameters(self, c, loc=0, scale=1):
        return (c,), loc, scale

    def _logpdf(self, z, c):
        return log(c) - c * log1p(exp(-z)) - log1p(exp(z))


class _Halfcauchy(Continuous):
    low = 0

    def _logpdf(self, z):
        return (_LOG_2 - _LOG_PI) - log1p(z * z)


class _Gennorm(Continuous):
    def _parameters(self, beta, loc=0, scale=1):
        return (beta,), loc, scale

    def _logpdf(self, z, beta):
        return (log(0.5 * beta) - gammaln(1 / beta)) - abs(z) ** beta


class _Truncnorm(Continuous):
    def _parameters(self, a, b, loc=0, scale=1):
        return (a, b), loc, scale

    def _is_valid(self, a, b):
        return a < b

    def _is_outside(self, z, a, b):
        return (z < a) | (z > b)

    def _logpdf(self, z, a, b):
        # Mirrored into the left tail, where probabilities keep their digits.
        lower, upper = log_ndtr(where(a > 0, -b, a)), log_ndtr(where(a > 0, -a, b))
        return -0.5 * z**2 - (0.5 * _LOG_2PI + upper + log(-expm1(lower - upper)))


class _Truncexpon(Continuous):
    def _parameters(self, b, loc=0, scale=1):
        return (b,), loc, scale

    def _is_outside(self, z, b):
        return (z < 0) | (z > b)

    def _logpdf(self, z, b):
        return -z - log(-expm1(-b))


chi = _Chi()
maxwell = _Maxwell()
nakagami = _Nakagami()
erlang = gamma
betaprime = _Betaprime()
powerlaw = _Powerlaw()
lomax = _Lomax()
gumbel_r = _GumbelR()
gengamma = _Gengamma()
invweibull = _Invweibull()
loggamma = _Loggamma()
genlogistic = _Genlogistic()
halfcauchy = _Halfcauchy()
gennorm = _Gennorm()
truncnorm = _Truncnorm()
truncexpon = _Truncexpon()
