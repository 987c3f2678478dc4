"""The command's usage, arguments and printed results."""

import json
import os
import pty
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.fixture
def outputs(cli):
    return lambda *arguments: strict_json(cli("run", *arguments, "--json").stdout)["outputs"]


def test_every_command_has_help_with_an_example_and_is_in_the_manuals(cli):
    overview = cli("--help").stdout.split("Commands:")[1].split("Options:")[0]
    names = [line.split()[0] for line in overview.strip().splitlines()]
    assert {"run", "stats", "merge", "dump"} <= set(names)
    manual = (ROOT / "docs" / "command-line.md").read_text()
    for name in names:
        text = cli(name, "--help").stdout
        assert f"suffice {name} " in text.split("Example:")[1]
        assert f"suffice {name} " in manual
        assert f".SS {name}\n" in (ROOT / "docs" / "suffice.1").read_text()


def test_a_cache_that_is_off(cli):
    assert cli("cache", env={**os.environ, "SUFFICE_CACHE": "off"}).stderr == "the cache is off\n"


def test_version(cli):
    assert re.fullmatch(r"suffice \d+\.\d+\.\d+\n", cli("--version").stdout)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "usage: suffice"),
        ("stast", "did you mean 'stats'"),
        ("run", "no program"),
        ("run x=1", "no program"),
        ("run -e", "-e needs a value"),
        ("run -e x x=1 --jsno", "did you mean '--json'"),
        ("run -e x x=1 --json=1", "takes no value"),
        ("run -e x x=1 --grad --json", "--grad needs a value"),
        ("run -e x x=1 --threads 0", "a whole number"),
        ("run -e x x=1 --missing dorp", "did you mean 'drop'"),
        ("run -e x x=1 x=2", "'x' is given twice"),
        ("run -e x x = 1", "NAME=VALUE"),
        ("run -e x x=", "no value"),
        ("merge a.stats", "-o FILE is required"),
    ],
)
def test_bad_usage(cli, line, message):
    done = cli(*shlex.split(line), status=2)
    assert message in done.stderr and not done.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bad.py x=1", "bad.py:2:"),
        ("absent.py", "absent.py: cannot read it: No such file"),
        ("good.py:g x=1 y=1", "'g'"),
        ("-e 'lgo(x)' x=1", "log"),
        ("good.py x=1", "'y'"),
        ("good.py x=1 y=1 z=1", "'z'"),
        ("good.py x=[1,2] y=[1,2,3]", "3"),
        ("good.py x=absent.csv:x y=1", "absent.csv: cannot read it: No such file"),
        ("good.py x=t.csv:z y=1", "t.csv: it has no column 'z'"),
        ("good.py x=t.csv:x y=1", "t.csv:4: 'abc' in column 'x'"),
        ("good.py x=.:x y=1", "Is a directory"),
        ("good.py x=[1,[2]] y=1", "x: the lists are not all nested equally deep"),
        ("good.py x=[[1],[2,3]] y=1", "x: the lists differ in length"),
        ("good.py x=[1,2 y=1", "x: expected ',' or ']'"),
        ("good.py x=[1,a] y=1", "x: expected a number, at character 4"),
        ("good.py x=1,5 y=1", "a decimal mark is a point"),
        ("good.py x=1.2.3 y=1", "x: '1.2.3' is not a number"),
        (f"good.py x={'[' * 999} y=1", "at most 8 axes"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_input_names_its_cause_and_writes_nothing(cli, tmp_path, line, message):
    (tmp_path / "bad.py").write_text("def f(x):\n    return x +* 2\n")
    (tmp_path / "good.py").write_text("def f(x, y):\n    return x + y\n")
    (tmp_path / "t.csv").write_text("x\n1\n2\nabc\n")
    done = cli("run", *shlex.split(line), "-o", "out.npy", status=1)
    assert message in done.stderr and not done.stdout
    assert sorted(os.listdir(tmp_path)) == ["bad.py", "good.py", "t.csv"]


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("2", 2.0),
        ("-1_000.5e-1", -100.05),
        ("[[1, 2], (3, 4,)]", [[1.0, 2.0], [3.0, 4.0]]),
        ("[nan, -inf, inf, -0.0]", ["nan", "-inf", "inf", -0.0]),
        ("[True, False]", [True, False]),
        ("[[], []]", [[], []]),
        ("9007199254740993", 9007199254740992.0),
    ],
)
def test_literals(outputs, literal, value):
    assert repr(outputs("-e", "x", f"x={literal}")) == repr([value])


def test_annotations_strings_and_none(outputs, tmp_path):
    (tmp_path / "f.py").write_text(
        "from suffice import i64\n"
        "def f(k: i64, mode, w):\n"
        "    return k + 1 if mode == 'up' and w is None else k\n"
        "def other():\n"
        "    return 1\n"
    )
    assert outputs("f.py:f", "k=9007199254740993", "mode='up'", "w=None") == [9007199254740994]


def test_an_expression_may_start_with_a_minus(outputs):
    assert outputs("-e", "-x", "x=1") == [-1]


def test_json_holds_the_exact_value_of_an_f32(outputs, tmp_path):
    np.save(tmp_path / "x.npy", np.float32(0.1))
    assert outputs("-e", "x", "x=x.npy") == [float(np.float32(0.1))]


def test_data_binds_what_is_not_named_and_says_so(cli, tmp_path):
    (tmp_path / "t.csv").write_text("X,y,a\n1,10,5\n2,20,5\n")
    done = cli("run", "-e", "sum(a * x * y)", "--data", "t.csv", "a=2")
    assert done.stdout == "100.0\n"
    assert done.stderr == "bound x (as 'X'), y from t.csv\n"


def test_a_column_wins_over_a_constant_that_an_expression_names(cli):
    done = cli("run", "-e", "sum(x * 1e1 + e) + 0 * np.pi", "--data", "-", input="x,e,pi\n1,2,3\n")
    assert (done.stdout, done.stderr) == ("12.0\n", "bound x, e from standard input\n")


def test_labels_that_no_result_shows_are_explained(cli):
    done = cli("run", "-e", "sum(p[g])", "g=-:g", "p=[1, 2]", input="g\npear\nfig\x1b\n")
    assert done.stderr == "g holds labels: 0 is fig , 1 is pear\n"


def test_gradients_show_their_labels(cli, tmp_path):
    (tmp_path / "t.csv").write_text("g,y\npear,1\napple,20\npear,3\n")
    line = ["run", "-e", "sum(y * mu[g])", "--data", "t.csv", "mu=[1, 2]", "--grad", "mu"]
    assert cli(*line).stdout == "output  28.0\ngradient_mu\n  apple  20.0\n  pear    4.0\n"
    assert strict_json(cli(*line, "--json").stdout) == {
        "outputs": [28],
        "gradients": {"mu": [20, 4]},
        "labels": {"gradient_mu": [["apple", "pear"]]},
    }


def test_a_terminal_gets_the_edges_of_a_large_array_and_a_pipe_gets_all(cli, command):
    line = ["run", "-e", "arange(1000)"]
    assert cli(*line).stdout.split() == [str(i) for i in range(1000)]
    reader, writer = pty.openpty()
    subprocess.run([command, *line], stdout=writer, check=True)
    os.close(writer)
    with open(reader, "rb") as terminal:
        lines = [terminal.readline().split() for _ in range(41)]
    assert lines[19:22] == [[b"19", b"19"], [b"...", b"..."], [b"980", b"980"]]


def test_output_that_cannot_be_written_is_an_error(command):
    with open("/dev/full", "w") as full:
        done = subprocess.run([command, "run", "-e", "1"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"standard output" in done.stderr


def test_state_carries_over_and_a_failed_command_leaves_it(cli, tmp_path):
    (tmp_path / "total.py").write_text(
        "total = 0.0\n"
        "def add(x):\n"
        "    global total\n"
        "    total += x\n"
        "    assert x > 0\n"
        "    return total\n"
    )
    line = ["run", "total.py", "--state", "total.safetensors"]
    assert cli(*line, "x=1").stdout == "1.0\n"
    cli(*line, "x=-5", status=1)
    cli(*line, "x=5", "-o", "absent/out.npy", status=1)
    assert cli(*line, "x=2").stdout == "3.0\n"


def test_a_dump_runs(cli, outputs, tmp_path):
    (tmp_path / "f.ir").write_text(cli("dump", "-e", "sum(x**2)", "x=f64[n]").stdout)
    assert outputs("f.ir", "x=[1, 2]") == [5]


@pytest.mark.parametrize("page", ["command-line.md", "files.md"])
def test_the_manual_shows_what_the_command_prints(command, tmp_path, page):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = {**os.environ, "PATH": f"{command.parent}:{os.environ['PATH']}"}
    text = (ROOT / "docs" / page).read_text()
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", text, re.MULTILINE)
    assert steps

    def words(shown):  # the last digits of a sum depend on the processor
        return re.sub(r"\d+\.\d{8,}", lambda number: f"{float(number[0]):.9g}", shown).split()

    for line, shown in steps:
        done = subprocess.run(
            f"exec 2>&1; {line}", shell=True, cwd=tmp_path, env=environment, capture_output=True
        )
        assert words(done.stdout.decode()) == words(shown), line


def test_a_long_table_rounds_no_integer(cli, tmp_path):
    def save(number, **options):
        return cli("run", "-e", f"x, {number}", "x=[1, 2]", "-o", "out.csv", **options)

    assert "would round" in save(2**53 + 1, status=1).stderr
    assert not (tmp_path / "out.csv").exists()
    save(2**53)
    assert float((tmp_path / "out.csv").read_text().split(",")[-1]) == 2**53
