"""A command whose disk fills, or whose reader goes away, leaves the files that were there."""

import os
import subprocess

import pytest

PROGRAM = """
calls = 0
def count(x):
    global calls
    calls += 1
    return x * calls
def normal(x, mu):
    return -sum((x - mu) ** 2)
"""
MODEL = ["p.py:normal", "x=[1, 2, 4]"]
COUNT = ["run", "p.py:count", "x=2", "--state", "out.state"]
COMMANDS = {
    "state": COUNT,
    "stats": ["stats", *MODEL, "-o", "out.stats"],
    "merge": ["merge", "in.stats", "in.stats", "-o", "out.stats"],
    "fit": ["fit", *MODEL, "--start", "mu=0", "-o", "out.csv"],
    "graph": ["graph", *MODEL, "-o", "out.dot"],
    "object": ["build", "p.py:normal", "x=f64[n]", "-o", "out.o"],
    "library": ["build", "p.py:normal", "x=f64[n]", "-o", "out.so"],
}


@pytest.fixture
def files(cli, tmp_path):
    """Sets the folder up, and gives a function that reads all of it."""
    (tmp_path / "p.py").write_text(PROGRAM)
    cli("stats", *MODEL, "-o", "in.stats")
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def run_without_room(command, folder, words):
    line = ["prlimit", "--fsize=10", command, *words]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk(cli, command, files, tmp_path, name):
    cli(*COMMANDS[name])
    before = files()
    done = run_without_room(command, tmp_path, COMMANDS[name])
    assert done.returncode == 1 and "cannot write it" in done.stderr
    assert files() == before


def test_a_full_disk_costs_the_cache_nothing(cli, command, files, tmp_path, monkeypatch):
    monkeypatch.setenv("SUFFICE_CACHE", str(tmp_path / "cache"))
    cli("run", *MODEL, "mu=1")
    before = files()
    assert any("cache" in path.parts for path in before)
    assert run_without_room(command, tmp_path, ["run", "-e", "2 * x", "x=3"]).stdout == "6.0\n"
    assert files() == before


def test_a_result_that_no_one_reads_leaves_the_state(cli, command, files, tmp_path):
    cli(*COUNT)
    before = files()
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([command, *COUNT], cwd=tmp_path, stdout=writer).returncode != 0
    os.close(writer)
    assert files() == before
