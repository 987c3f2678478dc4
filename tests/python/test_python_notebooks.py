"""Cells run in IPython's shell, as a notebook's kernel runs them."""

import pickle
import sys

import pytest

interactiveshell = pytest.importorskip("IPython.core.interactiveshell")


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
        folder = str(tmp_path_factory.mktemp("ipython"))
        shell = interactiveshell.InteractiveShell.instance(ipython_dir=folder)
        shell.run_cell("import numpy as np, suffice", store_history=True)
        yield shell
        shell.cleanup()
        shell.clear_instance()


@pytest.fixture
def run(shell):
    def run_cell(text):
        outcome = shell.run_cell(text, store_history=True)
        outcome.raise_error()
        return outcome.result

    return run_cell


def test_a_function_follows_the_cells_that_it_reads(run):
    run("def g(x): return np.sqrt(x)")
    assert run("%time k = 1\n@suffice.jit\ndef f(x): return g(x) + k\nf(4.0)") == 3
    saved = pickle.dumps(run("f"))
    assert run("def g(x): return x * x\nk = 2\nf(4.0)") == 18
    assert pickle.loads(saved)(4.0) == 3


def test_functions_defined_under_a_cell_magic(run):
    run("%%time\n\ndef f(x):\n    return -x\nold = f")
    run("%%time\n\ndef f(x):\n    return +x")
    assert run("suffice.jit(old)(2), suffice.jit(f)(2)") == (-2, 2)
    run("%%timeit -n1 -r1\n@suffice.jit\ndef h(x):\n    return np.exp(x)\nassert h(0.0) == 1")


def test_an_error_names_its_cell(run):
    run("def helper(x):\n    return x[7]")
    with pytest.raises(IndexError, match=r"^Cell In\[\d+\]:2:12: index 7"):
        run("suffice.jit(lambda x: helper(x))(np.ones(3))")


def test_functions_and_models_show_their_graphs(run, shell):
    run("@suffice.jit\ndef f(x, mu): return np.sum((x - mu) ** 2)")
    for cell in ["f", "f.bind(x=[1.0, 2.0])", "f.graph(np.ones(3), 1.0)"]:
        assert "<svg" in shell.display_formatter.format(run(cell))[0]["image/svg+xml"]
