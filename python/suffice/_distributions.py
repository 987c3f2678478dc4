"""Frozen SciPy distributions, made quickly enough for a Gibbs sampler's inner loop."""

from typing import Any

# For each family of one variable, a frozen member. Their supports do not depend on parameters.
_examples: dict[str, Any] = {}


def _clone(original: Any) -> Any:
    """Like copy.copy, which for a SciPy family would compile its methods anew."""
    clone = object.__new__(type(original))
    vars(clone).update(vars(original))
    return clone


def freeze(name: str, parameters: dict[str, Any]) -> Any:
    """`scipy.stats.NAME(**parameters)`, without the family that SciPy builds each time."""
    if name not in _examples:
        from scipy import stats

        family = getattr(stats, name)
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            return family(**parameters)
        _examples[name] = family(**dict.fromkeys(parameters, 0.5))
    frozen = _clone(_examples[name])
    frozen.dist, frozen.kwds = _clone(frozen.dist), parameters
    return frozen
