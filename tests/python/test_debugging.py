"""Dumps by pass, checks, NaNs, profiles and pictures, through the command line."""

import json
import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

GAMMA = """\
import numpy as np
from scipy.special import gammaln

def kernel(x, shape, rate):
    return (shape - 1) * np.log(x) - rate * x

def loglik(x, shape, rate):
    return np.sum(shape * np.log(rate) - gammaln(shape) + kernel(x, shape, rate))
"""

EVERYTHING = """\
import numpy as np
calls = 0

def step(v, w):
    return np.tanh(v * w) + 0.125

def f(X, g, w, spare):
    global calls
    calls += 1
    out = np.zeros(3)
    out[1] = w
    for _ in range(g[0]):
        w = step(w, X[0, 0])
    while w > 0.01:
        w = w / 2
    if w > 0:
        w = w * np.sum(X.T[:, g])
    return out * w, np.log(1 + X[:, 0] ** 2)
"""
EVERY_ARGUMENT = ["X=[[1, 2], [3, 4], [5, 6]]", "g=[2, 0]", "w=0.5", "spare=1"]

HOSTILE = "</script><script>window.broken = 1</script>\" ' &amp; <b> \\N \\"

SCALE = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


@pytest.fixture(autouse=True)
def programs(tmp_path):
    (tmp_path / "gamma.py").write_text(GAMMA)
    (tmp_path / "all.py").write_text(EVERYTHING)


def sections(text):
    """The headings of `--after all`, each with the lines under it."""
    parts = re.split(r"^# after (.*)\n", text, flags=re.MULTILINE)
    return list(zip(parts[1::2], parts[2::2], strict=True))


def test_each_pass_shows_its_time_and_size_or_no_change(cli):
    steps = sections(cli("dump", "gamma.py", "x=f64[n]", "--after", "all").stdout)
    assert [steps[0][0].split(":")[0], steps[-1][0].split(":")[0]] == ["lower", "expand"]
    assert any("no change" in heading for heading, _ in steps)
    for heading, body in steps:
        assert re.search(r", \d+\.\d{3} ms$", heading)
        nodes = len(re.findall(r"^ *%\d+ = ", body, flags=re.MULTILINE))
        assert (f": {nodes} nodes" if nodes else ": no change") in heading


def test_every_stage_reads_back_and_runs(cli, tmp_path):
    expected = json.loads(cli("run", "all.py", *EVERY_ARGUMENT, "--json").stdout)["outputs"]
    dumps = [
        d for _, d in sections(cli("dump", "all.py", *EVERY_ARGUMENT, "--after", "all").stdout)
    ]
    assert any("call(step)" in d for d in dumps) and any("kernel(" in d for d in dumps)
    for dump in filter(None, dumps):
        (tmp_path / "stage.ir").write_text(dump)
        assert cli("dump", "stage.ir").stdout.strip() == dump.strip()
        done = cli("run", "stage.ir", *EVERY_ARGUMENT, "calls=0", "--json")
        for got, wanted in zip(json.loads(done.stdout)["outputs"], expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-14)


def test_a_diff_leaves_out_lines_that_only_moved(cli):
    chain = "sin(cos(tanh(sin(cos(log(1 + x))))))"
    diff = cli("dump", "-e", chain, "--after", "choose", "--diff").stdout
    assert "log1p" in diff or "either" in diff
    assert all(line[0] in "+-" for line in diff.splitlines())
    assert "sin(" not in diff and "tanh(" not in diff and "\x1b" not in diff


def test_a_diff_is_coloured_on_a_terminal(command):
    screen, terminal = os.openpty()
    line = [command, "dump", "-e", "log(x * y)", "--after", "log", "--diff"]
    subprocess.run(line, stdout=terminal, env={"TERM": "xterm"}, check=True)
    os.close(terminal)
    with open(screen, "rb", buffering=0) as shown:
        assert shown.read(7) in (b"\x1b[31m- ", b"\x1b[32m+ ")


def test_an_unknown_pass_is_refused_with_the_known_ones(cli):
    assert "pow, log, mul, add" in cli("dump", "gamma.py", "--after", "lgo", status=1).stderr


def test_positions_point_into_the_source(cli):
    dump = cli("dump", "gamma.py", "x=f64[n]", "--positions").stdout
    assert re.search(r"log\(%0\) +# at gamma.py:5:26$", dump, flags=re.MULTILINE)


def test_the_separation_is_shown_from_types_alone(cli):
    dump = cli("dump", "gamma.py", "x=f64[n]", "--data-args", "x").stdout
    assert re.findall(r"^# (\w+)$", dump, flags=re.MULTILINE)[:3] == [
        "accumulate",
        "merge",
        "evaluate",
    ]


@pytest.mark.parametrize(
    "program",
    [
        ["all.py", *EVERY_ARGUMENT],
        ["gamma.py", "x=[1, 2.5]", "shape=2", "rate=3", "--grad", "rate"],
    ],
)
def test_a_check_passes_every_stage(cli, program):
    done = cli("run", *program, "--check", "--json")
    assert "machine code" in done.stderr and "Every stage is within" in done.stderr
    assert done.stdout == cli("run", *program, "--json").stdout


def test_an_element_with_no_bound_is_compared_all_the_same(cli):
    assert "Every stage is" in cli("run", "-e", "exp(x)", "x=[1, 1000]", "--check").stderr
    report = cli("run", "-e", "log(exp(x))", "x=[1, 1000]", "--check").stderr
    assert "1 of the results' elements changed" in report


@pytest.mark.parametrize(
    "factor",
    ["a + 1.0", "a - (b - 2.0)", "(a + b)**2.5 - b", "np.sin(a/(b*b))", "np.sum(x) - -a", "x[2]"],
)
def test_the_assert_that_why_suggests_supplies_the_fact(cli, tmp_path, factor):
    def lacking(asserts):
        lines = ["def f(a, b, x):", *asserts, f"return np.log(({factor}) * b)"]
        (tmp_path / "why.py").write_text("import numpy as np\n" + "\n    ".join(lines))
        notes = cli("dump", "why.py", "x=f64[n]", "--why").stdout
        return re.findall("log_of_product lacked a fact: (.*)", notes)

    assert lacking([]) == [f"assert {factor} > 0", "assert b > 0"]
    assert lacking([f"assert {factor} > 0"]) == []


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("log(x[1:])", "at row 2 (row 3 of x)"),
        ("log(x[x < 1] * w[0])", "at row 1 (row 3 of x)"),
        ("sqrt(mean(x) * x[::-1])", "at row 1 (row 3 of x)"),
        ("log(x)", "at row 3\n"),
    ],
)
def test_the_first_nan_is_traced_to_its_row_of_the_data(cli, expression, words):
    arguments = ["x=[2, 0.5, 3, -1, 4]", *["w=[1, 2]"] * ("w" in expression)]
    assert words in cli("run", "-e", expression, *arguments, "--find-nan").stderr


def test_the_first_nan_is_the_one_that_reaches_the_result(cli, tmp_path):
    (tmp_path / "nan.py").write_text(
        "import numpy as np\n"
        "def f(x):\n"
        "    safe = np.where(x > 1, np.sqrt(x - 1), 0)\n"
        "    logs = np.log(x)\n"
        "    return np.sum(safe + x * logs)\n"
    )
    report = cli("run", "nan.py", "x=[2, 0.5, 0, -1]", "--find-nan").stderr
    assert "nan.py:5:28: mul(0.0, -inf) gives nan at row 2" in report
    assert "nan.py:4:12: log(0.0) gives -inf at row 2\n    " + "    logs = np.log(x)" in report
    assert "sqrt" not in report
    assert (
        "the input x holds nan at row 1" in cli("run", "nan.py", "x=[2, nan]", "--find-nan").stderr
    )
    assert "Every result is finite" in cli("run", "nan.py", "x=[0.5]", "--find-nan").stderr


def test_a_nan_in_a_loop_has_its_iteration(cli, tmp_path):
    (tmp_path / "loop.py").write_text(
        "def f(x, n):\n    for _ in range(n):\n        x = sqrt(x) - 1\n    return x\n"
    )
    report = cli("run", "loop.py", "x=4", "n=9", "--find-nan").stderr
    assert "sqrt(-1.0) gives nan in iteration 3" in report


def test_prints_come_in_order_and_once(cli, tmp_path):
    (tmp_path / "talk.py").write_text(
        "def f(x):\n    for v in x:\n        print('v is', v)\n    print(x)\n    return 0\n"
    )
    lines = cli("run", "talk.py", "x=[3, 1]", "--check", "--find-nan", "--profile").stdout
    assert lines.splitlines() == ["v is 3.0", "v is 1.0", "[3.0, 1.0]", "0"]


def test_a_profile_has_a_row_for_each_kernel(cli, tmp_path, rng):
    np.save(tmp_path / "x.npy", rng.random(20_000))
    program = ["-e", "sum(exp(x - max(x)))", "x=x.npy"]
    kernels = re.findall(r"^(%\d+) = kernel", cli("dump", *program, "--after", "fuse").stdout, re.M)
    table = cli("run", *program, "--profile").stderr
    rows = re.findall(
        r"^(%\d+) kernel +([\d.]+) (.?)s .* ([\d.]+) (.?) rows/s +([\d.]+) (.?)B/s", table, re.M
    )
    assert [row[0] for row in rows] == kernels and len(kernels) == 2
    for row in rows:
        seconds, speed, flow = (float(row[i]) * SCALE[row[i + 1]] for i in (1, 3, 5))
        assert (seconds * speed, seconds * flow) == pytest.approx((20_000, 160_000), rel=0.02)
    cli("graph", *program, "--profile", "-o", "hot.dot")
    assert (tmp_path / "hot.dot").read_text().count("% of the call") == 2


def test_a_profile_looks_inside_branches_and_loops(cli, tmp_path, rng):
    np.save(tmp_path / "x.npy", rng.random(20_000))
    (tmp_path / "nested.py").write_text(
        "def f(x, rounds):\n"
        "    if rounds < 0:\n"
        "        return -inf\n"
        "    level = x.max()\n"
        "    for _ in range(rounds):\n"
        "        level = exp(x - level).mean()\n"
        "    return level\n"
    )
    table = cli("run", "nested.py", "x=x.npy", "rounds=5", "--profile").stderr
    rows = re.findall(r"^  %\d+ kernel +([\d.]+) (.?)s .* ([\d.]+) (.?) rows/s", table, re.M)
    counts = [float(a) * SCALE[unit] * float(b) * SCALE[prefix] for a, unit, b, prefix in rows]
    assert counts == pytest.approx([20_000, 100_000], rel=0.02)


def test_perf_is_told_the_kernels_by_their_numbers_in_the_dump(cli, command):
    program = ["-e", "sum(exp(x - max(x)))", "x=[1, 2]"]
    dump = cli("dump", *program, "--after", "expand").stdout
    kernels = re.findall(r"%(\d+) = kernel\(.*threads", dump)
    settings = {**os.environ, "SUFFICE_SYMBOLS": "1"}
    with subprocess.Popen([command, "run", *program], env=settings) as process:
        table = Path(f"/tmp/perf-{process.pid}.map")
    names = re.findall(r" kernel_(\d+)$", table.read_text(), re.M)
    table.unlink()
    assert sorted(names) == sorted(kernels) and len(kernels) == 2


def shapes_labelled(dot, label):
    return [line for line in dot.splitlines() if f'label="{label}' in line and "->" not in line]


def test_variables_have_boxes_and_row_sums_are_not_statistics(cli, tmp_path):
    (tmp_path / "named.py").write_text(
        "def spread(v):\n"
        "    squares = v * v\n"
        "    return squares.sum()\n"
        "def f(X, scale):\n"
        "    totals = zeros(len(X))\n"
        "    totals[:] = X.sum(axis=1)\n"
        "    spare = sin(totals)\n"
        "    return spread(totals) / exp(scale)\n"
    )
    cli("graph", "named.py", "X=f64[n,3]", "-o", "named.dot")
    dot = (tmp_path / "named.dot").read_text()
    fills = dict(map(reversed, re.findall(r'bgcolor="(#\w+)">(\w+)<', dot)))
    for name, kind in ("totals", "intermediate"), ("squares", "intermediate"), ("spare", "unused"):
        [shape] = shapes_labelled(dot, name)
        assert "shape=box" in shape and fills[kind] in shape
    assert not shapes_labelled(dot, "%")
    assert ["penwidth=4" in shape for shape in shapes_labelled(dot, "sum")] == [False, True]


def svg_texts(path):
    return ["".join(text.itertext()) for text in ET.parse(path).iterfind(".//{*}text")]


@needs_graphviz
def test_a_picture_shows_every_kind_of_thing(cli, tmp_path):
    cli("graph", "all.py", *EVERY_ARGUMENT, "-o", "all.svg")
    texts = {text.strip("\u2192 \xa0") for text in svg_texts(tmp_path / "all.svg")}
    legend = {"input", "constant", "state", "output", "unused", "elementwise", "reduction", "shape"}
    legend |= {"indexing", "branch", "loop", "data", "parameters", "both", "view"}
    assert legend | {"overwritten in place", "step", "then", "0: f64", "new calls"} <= texts
    assert {"out", "w"} <= texts and not any(re.fullmatch(r"%\d+", text) for text in texts)
    cli("graph", "all.py", *EVERY_ARGUMENT, "--values", "--after", "fuse", "-o", "all.svg")
    assert {"intermediate", "allocation"} <= set(svg_texts(tmp_path / "all.svg"))


@pytest.fixture
def hostile(tmp_path):
    name = json.dumps(HOSTILE)
    (tmp_path / "odd.ir").write_text(f"%0 = input({name}, f64[{name}])\n%1 = neg(%0)\nreturn(%1)\n")
    return "odd.ir"


@needs_graphviz
def test_names_stay_text_in_a_picture(cli, tmp_path, hostile):
    cli("graph", hostile, "-o", "odd.svg")
    assert HOSTILE in svg_texts(tmp_path / "odd.svg")


def test_without_graphviz_only_dot_is_written(cli, tmp_path):
    bare = {"PATH": str(tmp_path)}
    cli("graph", "gamma.py", "-o", "g.dot", env=bare)
    assert (tmp_path / "g.dot").read_text().startswith("digraph")
    for name in ["g.svg", "g.html"]:
        assert "install Graphviz" in cli("graph", "gamma.py", "-o", name, env=bare, status=1).stderr
        assert not (tmp_path / name).exists()
    assert ".svg" in cli("graph", "gamma.py", "-o", "g.png", status=2).stderr


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (shutil.which("chromium") and shutil.which("dot")):
        pytest.skip("needs Chromium and Graphviz")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_page(cli, browser, tmp_path):
    """Draws a page and opens it, offline. It must ask for nothing and raise nothing."""
    page, troubles = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("request", lambda r: r.url.endswith("page.html") or troubles.append(r.url))

    def open_it(*program):
        cli("graph", *program, "-o", "page.html")
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_it
    page.close()
    assert troubles == []


def test_the_page_steps_chooses_searches_folds_pans_and_zooms(open_page):
    page = open_page("gamma.py", "x=f64[n]")
    page.locator("#graph .node", has_text="gammaln").click()
    assert "gammaln(" in page.inner_text("#dump .chosen")
    assert "gammaln(shape)" in page.inner_text("#source .chosen")
    page.locator("#source > div").nth(4).click()
    assert page.locator("#graph .node.chosen", has_text="log").count() == 1

    inside = page.locator("#graph .node.chosen", has_text="log").element_handle()
    page.locator("#graph .cluster text", has_text="kernel").click()
    assert inside.is_hidden()
    page.click("#fold")
    assert inside.is_visible()

    page.fill("#search", "log(")
    assert page.inner_text("#matches") == "2 found"
    assert page.locator("#graph .node.found").count() == 2

    before = inside.bounding_box()
    page.mouse.move(1000, 400)
    page.mouse.down()
    page.mouse.move(1040, 400)
    page.mouse.up()
    assert inside.bounding_box()["x"] == pytest.approx(before["x"] + 40, abs=1)
    page.mouse.wheel(0, -200)
    page.wait_for_function(
        "([n, w]) => n.getBoundingClientRect().width > 1.3 * w", arg=[inside, before["width"]]
    )

    page.click("nav >> text=fuse")
    assert "kernel(" in page.inner_text("#dump")
    page.keyboard.press("ArrowLeft")
    assert "kernel(" not in page.inner_text("#dump")


def test_folding_closes_up_the_picture_and_unfolding_restores_it(open_page):
    page = open_page("gamma.py", "x=f64[n]", "--after", "fuse")
    places = """[...document.querySelectorAll('#graph .node, #graph .edge')].map(
        n => n.getBBox().y + (n.transform.baseVal.consolidate()?.matrix.f ?? 0))"""
    height = "document.querySelector('#graph svg').getBBox().height"
    before, tall = page.evaluate(places), page.evaluate(height)
    page.click("#fold")
    assert page.evaluate(height) < tall - 60
    assert page.locator("#graph .folded").evaluate("fold => fold.getBBox().height") < 40
    page.click("#fold")
    assert page.evaluate(places) == before


def test_names_stay_text_in_the_page(open_page, hostile):
    page = open_page(hostile)
    assert page.evaluate("window.broken") is None
    assert "</script><script>" in page.inner_text("#source")
    assert "</script><script>" in page.inner_text("#dump")
    assert HOSTILE in page.locator("#graph text").all_text_contents()
