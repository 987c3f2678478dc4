"""Distributions. A log-density is a plain sum of terms under one test of the support and one of the
parameters, which is the form that separation reduces to statistics."""

from scipy.stats._continuous import *
from scipy.stats._discrete import *
from scipy.stats._multivariate import *
from scipy.stats._rarer import *
