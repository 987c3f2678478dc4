"""The log-likelihood of a gamma distribution. simulated_waits.csv holds simulated data for it."""

import numpy as np
from scipy.special import gammaln


def loglik(x, shape, rate):
    return np.sum(shape * np.log(rate) - gammaln(shape) + (shape - 1) * np.log(x) - rate * x)
