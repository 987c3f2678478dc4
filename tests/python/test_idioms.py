"""Code as people write it: each function in idioms/ compiles unchanged, or is refused clearly.

The functions are written for these tests, each in the habits of a likelihood in public code.
"""

import importlib
from pathlib import Path

import pytest
import suffice
from oracle import assert_same

MODULES = [
    importlib.import_module(f"idioms.{name}") for name in ("regression", "science", "series")
]
CASES = {
    name.removeprefix("example_"): module
    for module in MODULES
    for name in vars(module)
    if name.startswith("example_")
}
# What the message must name.
REFUSED = {"kernel_residuals": "gaussian_kde", "regime_switching": "try", "tumour_growth": "odeint"}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("route", ["file", "live"])
def test_idiom(name, route, rng):
    module = CASES[name]
    function, arguments = getattr(module, name), getattr(module, f"example_{name}")(rng)
    expected = function(*arguments)
    compiled = (
        suffice.jit(function) if route == "live" else suffice.jit(Path(module.__file__), name)
    )
    if name not in REFUSED:
        assert_same(compiled(*arguments), expected, rtol=1e-12)
        return
    with pytest.raises(suffice.Error) as caught:
        compiled(*arguments)
    assert REFUSED[name] in caught.value.message
    assert caught.value.path == module.__file__
    assert REFUSED[name] in Path(module.__file__).read_text().splitlines()[caught.value.line - 1]
