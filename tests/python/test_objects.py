"""Objects from `suffice build`, linked into C programs or loaded with no Suffice behind them."""

import ctypes
import platform
import shutil
import subprocess

import numpy as np
import pytest
import suffice

GAMMA = """
import numpy as np
from scipy.special import gammaln

def loglik(x, shape, rate):
    assert rate > 0
    return np.sum(shape * np.log(rate) - gammaln(shape) + (shape - 1) * np.log(x) - rate * x)
"""
ROWS = np.arange(1, 100_004) / 1000
PRELUDE = """
#include <stdio.h>
#include <stdlib.h>
#define CHECK(condition) if (!(condition)) return printf("line %d failed\\n", __LINE__), 1
enum { N = 100003 };
static double x[N];
"""
CALL_LOGLIK = """
    double out, d_rate;
    CHECK(loglik(N, x, 0.9, -1, &out) == 1 && loglik(-1, x, 0.9, 1, &out) == -2);
    CHECK(loglik(N, x, 0.9, 0.02, &out) == 0);
    printf("%.17g\\n", out);
    CHECK(loglik_grad(N, x, 0.9, 0.02, &out, &d_rate) == 0);
    printf("%.17g\\n", d_rate);
"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 machine")


def needs(*commands):
    missing = [command for command in commands if not shutil.which(command)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {' and '.join(missing)}")


@pytest.fixture
def make(cli, tmp_path):
    """Builds a module's source into the file named."""

    def run(source, output, *arguments, **options):
        (tmp_path / "model.py").write_text(source)
        return cli("build", "model.py", *arguments, "-o", output, **options)

    return run


@pytest.fixture
def link(tmp_path):
    """Runs C statements against every header there, with ROWS as x, and gives what they print."""

    def run(statements, *files, compiler=("cc", "-std=c11"), runner=()):
        includes = "".join(f'#include "{path.name}"\n' for path in tmp_path.glob("*.h"))
        fill = "    for (int i = 0; i < N; i++) x[i] = (i + 1) / 1000.0;"
        text = f"{PRELUDE}{includes}int main(void) {{\n{fill}\n{statements}\n}}\n"
        (tmp_path / "main.c").write_text(text)
        flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-o", "main"]
        subprocess.run([*compiler, *flags, "main.c", *files, "-lm"], cwd=tmp_path, check=True)
        done = subprocess.run([*runner, "./main"], cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout
        return [float(word) for word in done.stdout.split()]

    return run


def jit_loglik():
    f = suffice.jit(GAMMA)
    return [f(ROWS, 0.9, 0.02), *f.value_and_grad(ROWS, 0.9, 0.02, wrt="rate")[1]]


@pytest.mark.parametrize("output", ["gamma.o", "gamma.a", "./gamma.so"])
def test_an_object_has_the_jits_bits_and_is_reproducible(make, link, tmp_path, output):
    builds = []
    for _ in range(2):
        make(GAMMA, output, "x=f64[n]", "--grad", "rate")
        builds.append([(tmp_path / name).read_bytes() for name in (output, "gamma.h")])
    assert builds[0] == builds[1]
    header = builds[0][1].decode()
    assert (
        "int loglik(int64_t n, const double *x, double shape, double rate, double *out);" in header
    )
    assert '1  "assertion failed: rate > 0" (model.py, line 6)' in header
    assert "allocate nothing" in header
    assert link(CALL_LOGLIK, output) == jit_loglik()


@on_x86
@needs("qemu-x86_64")
@pytest.mark.parametrize(("processor", "level"), [("core2duo", "sse2"), ("Haswell", "avx2")])
def test_the_default_object_picks_code_for_its_processor(make, link, monkeypatch, processor, level):
    make(GAMMA, "gamma.o", "x=f64[n]", "--grad", "rate")
    monkeypatch.setenv("SUFFICE_CPU", level)
    assert link(CALL_LOGLIK, "gamma.o", runner=["qemu-x86_64", "-cpu", processor]) == jit_loglik()


@needs("qemu-aarch64", "aarch64-linux-gnu-gcc")
def test_cross_compiling(make, link):
    target = ["--target", "aarch64-linux-gnu"]
    make(GAMMA, "gamma.o", "x=f64[n]", "--grad", "rate", *target)
    source = "def g(X, w):\n    return max(sin(X @ w) * exp(-X[:, 1]) % 0.7)"
    make(source.replace("max", "amax"), "g.o", "X=f32[n,3]", "w=f32[3]", *target)
    call = """float X[303], w[] = {1, 2, 3}, top;
    for (int i = 0; i < 303; i++) X[i] = (float)x[i];
    CHECK(g(101, X, w, &top) == 0);
    printf("%.9g", top);"""
    compiler, runner = ["aarch64-linux-gnu-gcc", "-static"], ["qemu-aarch64"]
    *both, top = link(CALL_LOGLIK + call, "gamma.o", "g.o", compiler=compiler, runner=runner)
    assert both == pytest.approx(jit_loglik(), rel=1e-13)
    X = ROWS[:303].reshape(-1, 3).astype(np.float32)
    assert top == pytest.approx(np.max(np.sin(X @ [1, 2, 3]) * np.exp(-X[:, 1]) % 0.7), rel=1e-5)


def test_statistics_accumulate_merge_and_become_a_file(make, link, cli, tmp_path):
    make(GAMMA, "gamma.o", "x=f64[n]", "--grad", "rate", "--data-args", "x", "--cpu", "native")
    statements = """loglik_stats a, b;
    double out, d_rate;
    loglik_init(&a), loglik_init(&b);
    CHECK(!loglik_update(&a, 1000, x) && !loglik_update(&a, 3, x + 1000));
    CHECK(!loglik_update(&b, N - 1003, x + 1003) && !loglik_merge(&a, &b));
    FILE *file = fopen("device.bin", "wb");
    CHECK(fwrite(&a, sizeof a, 1, file) == 1 && !fclose(file));
    CHECK(!loglik_evaluate(&a, 0.9, 0.02, &out));
    printf("%.17g ", out);
    CHECK(!loglik_gradient(&a, 0.9, 0.02, &out, &d_rate));
    printf("%.17g", d_rate);"""
    assert link(statements, "gamma.o") == pytest.approx(jit_loglik(), rel=1e-12)

    convert = ["stats", "model.py", "x=f64[n]", "--data-args", "x", "--struct"]
    cli(*convert, "device.bin", "-o", "device.stats")
    model = suffice.jit(GAMMA).load(tmp_path / "device.stats")
    assert (model.rows, model(0.9, 0.02)) == (len(ROWS), pytest.approx(jit_loglik()[0], rel=1e-12))
    assert "bytes, not" in cli(*convert, "model.py", status=1).stderr


CENSORED_GROUPS = """
import numpy as np

def loglik(x, g, c, mu, s):
    return np.sum(np.where(c, -s * x, -0.5 * ((np.log(x) - mu[g]) / s) ** 2 - np.log(s)))
"""
GROUP_TYPES = ["x=f64[n]", "g=i64[n]", "c=bool[n]", "--data-args", "x,g,c"]


def test_statistics_of_groups_and_masks(make, link, cli, tmp_path):
    make(CENSORED_GROUPS, "groups.o", "mu=f64[4]", *GROUP_TYPES, "--grad", "mu", "--cpu", "native")
    statements = """static int64_t g[N];
    static bool c[N];
    for (int i = 0; i < N; i++) g[i] = i % 3, c[i] = i % 7 == 0;
    loglik_stats a, b;
    double mu[4] = {3, 4, 5, 0.0 / 0.0}, out, d_mu[4];
    loglik_init(&a), loglik_init(&b);
    CHECK(!loglik_update(&a, 2, x, g, c) && !loglik_update(&b, N - 2, x + 2, g + 2, c + 2));
    CHECK(!loglik_merge(&a, &b));
    g[9] = 4;
    CHECK(loglik_update(&a, N, x, g, c) > 0);
    FILE *file = fopen("device.bin", "wb");
    CHECK(fwrite(&a, sizeof a, 1, file) == 1 && !fclose(file));
    CHECK(!loglik_gradient(&a, mu, 1.5, &out, d_mu));
    printf("%.17g %.17g %.17g %.17g %.17g ", out, d_mu[0], d_mu[1], d_mu[2], d_mu[3]);
    x[1] = 0;
    CHECK(!loglik_update(&a, 2, x, g, c) && !loglik_evaluate(&a, mu, 1.5, &out));
    printf("%g", out);"""
    f, mu, position = suffice.jit(CENSORED_GROUPS), np.array([3.0, 4, 5, 6]), np.arange(len(ROWS))
    value, (d_mu,) = f.value_and_grad(ROWS, position % 3, position % 7 == 0, mu, 1.5, wrt="mu")
    assert link(statements, "groups.o") == pytest.approx([value, *d_mu, -np.inf], rel=1e-12)
    assert "is not from 0 to 3" in (tmp_path / "groups.h").read_text()

    cli("stats", "model.py", "mu=f64[4]", *GROUP_TYPES, "--struct", "device.bin", "-o", "g.stats")
    assert f.load(tmp_path / "g.stats")(mu, 1.5) == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("mu", "words"), [("f64[k]", "such as f64[10]"), ("f64[40000]", "at most")]
)
def test_groups_that_no_struct_can_hold(make, mu, words):
    assert words in make(CENSORED_GROUPS, "groups.o", f"mu={mu}", *GROUP_TYPES, status=1).stderr


def test_state_is_a_struct_that_failures_leave_alone(make, link):
    source = """
import numpy as np
total = 0
seen = np.zeros(3)

def add(value):
    global total, seen
    total += value
    seen = seen + value * np.arange(3)
    assert value > 0
    return total
"""
    make(source, "add.o")
    statements = """add_state state;
    double out;
    add_init(&state);
    CHECK(!add(&state, 1.5, &out) && add(&state, -1, &out) > 0 && !add(&state, 2, &out));
    printf("%g %g %g", out, state.total, state.seen[2]);"""
    assert link(statements, "add.o") == [3.5, 3.5, 7.0]


def test_outputs_of_computed_shapes(make, link, tmp_path):
    make("def steps(x):\n    return x[1:] - x[:-1], x[x < 0.0035]", "steps.o", "x=f64[n]")
    assert "double[maximum(n + -1, 0)]" in (tmp_path / "steps.h").read_text()
    statements = """double gaps[9], small[3];
    int64_t shape[1];
    CHECK(steps(10, x, gaps, small, 2, shape) == -5 && shape[0] == 3);
    CHECK(steps(0, NULL, NULL, NULL, 0, shape) == 0 && shape[0] == 0);
    CHECK(steps(10, x, gaps, small, 3, shape) == 0);
    printf("%.17g %.17g", gaps[8], small[2]);"""
    assert link(statements, "steps.o") == [ROWS[9] - ROWS[8], ROWS[2]]


def test_scratch_memory_from_malloc_or_a_workspace(make, link):
    make("def area(x):\n    return sum(cumsum(cumsum(x))[::-1] * x)", "area.o", "x=f64[n]")
    statements = """double a, b;
    size_t bytes = 0;
    char *workspace = NULL;
    CHECK(area(N, x, &a) == 0);
    while (area_in_workspace(workspace, &bytes, N, x, &b) == -1)
        workspace = realloc(workspace, bytes);
    CHECK(bytes >= sizeof x);
    free(workspace);
    printf("%.17g %.17g", a, b);"""
    expected = np.cumsum(np.cumsum(ROWS))[::-1] @ ROWS
    sanitized = ("cc", "-fsanitize=address")
    assert link(statements, "area.o", compiler=sanitized) == pytest.approx(
        [expected] * 2, rel=1e-13
    )


def test_a_matrix_product_links_to_blas(make, tmp_path, rng):
    make("def product(A, B):\n    return A @ B", "product.so", "A=f64[m,k]", "B=f64[k,n]")
    assert "BLAS" in (tmp_path / "product.h").read_text()
    A, B, out = rng.random((70, 80)), rng.random((80, 90)), np.empty((70, 90))
    arguments = [*map(ctypes.c_int64, (70, 80, 90)), A.ctypes, B.ctypes, out.ctypes]
    assert ctypes.CDLL(tmp_path / "product.so").product(*arguments) == 0
    assert out == pytest.approx(A @ B, rel=1e-13)


@needs("c++")
def test_awkward_names_and_words_stay_harmless(make, link):
    source = """
def f(double, new, out, n, λ, RAND_MAX):
    assert double > 0, "*/ #error /* ??/"
    return (double + new + out + sum(n) + λ) if RAND_MAX else 0.0
"""
    make(source, "a.o", "n=f64[n]", "RAND_MAX=bool")
    make(source, "b.o", "n=f64[n]", "RAND_MAX=bool", "--name", "service_blocks")
    statements = """double a, b;
    CHECK(!f(1, 1, 2, 3, x, 4, true, &a) && !service_blocks(1, 1, 2, 3, x, 4, false, &b));
    printf("%g %g", a, b);"""
    assert link(statements, "a.o", "b.o", compiler=["c++"]) == [10.001, 0]


def test_a_value_needed_at_compile_time_is_no_parameter(make, tmp_path):
    make("def f(X, axis):\n    return X.sum(axis) + axis", "f.o", "X=f64[m,n]", "axis=1")
    assert "f(int64_t m, int64_t n, const double *X, double *out)" in (tmp_path / "f.h").read_text()


def test_other_forms(make, cli, tmp_path):
    make(GAMMA, "gamma.bc", "x=f64[n]")
    assert (tmp_path / "gamma.bc").read_bytes().startswith(b"BC")
    assert "@loglik(" in cli("build", "model.py", "x=f64[n]", "--emit", "llvm").stdout
    listing = cli(
        "build", "model.py", "x=f64[n]", "--emit", "asm", "--target", "arm64-apple-darwin"
    )
    assert "_loglik:" in listing.stdout


@pytest.mark.parametrize(
    ("output", "options", "words"),
    [
        ("out.o", ["--target", "pdp11"], "unknown target 'pdp11'"),
        ("out.o", ["--cpu", "pentium9"], "unknown processor 'pentium9'"),
        ("out.o", ["--target", "aarch64-linux-gnu", "--cpu", "avx2"], "unknown processor"),
        ("out.o", ["--name", "gamma"], "the C library uses it"),
        ("out.o", ["--name", "int"], "reserves it"),
        ("out.o", ["--name", "a-b"], "must be an ASCII letter"),
        ("out.o", ["rate=f64", "--data-args", "x,rate"], "'rate' has no rows"),
        ("out.o", ["--data-args", "x", "--grad", "x"], "no gradient by 'x'"),
        ("out.exe", [], "must end in .o"),
        ("missing/out.o", [], "missing/out.o"),
    ],
)
def test_refusals_leave_no_file(make, tmp_path, output, options, words):
    assert words in make(GAMMA, output, "x=f64[n]", *options, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.py"]


def test_someone_elses_header_is_kept(make, tmp_path):
    (tmp_path / "out.h").write_text("int mine;")
    assert "did not write this file" in make(GAMMA, "out.o", "x=f64[n]", status=1).stderr
    assert (tmp_path / "out.h").read_text() == "int mine;"
    assert not (tmp_path / "out.o").exists()


def test_a_linker_that_fails_leaves_no_file(make, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "false")
    assert "could not make the .so" in make(GAMMA, "out.so", "x=f64[n]", status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.py"]


def test_a_data_argument_with_no_type_is_a_column(make, tmp_path):
    make(GAMMA, "out.o", "--data-args", "x")
    inferred = (tmp_path / "out.o").read_bytes()
    make(GAMMA, "out.o", "x=f64[n]", "--data-args", "x")
    assert (tmp_path / "out.o").read_bytes() == inferred
