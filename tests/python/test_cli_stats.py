"""`stats`, `merge` and `run --stats`: saving, streaming and dropping rows."""

import json
import os
import pty
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
GAMMA = EXAMPLES / "gamma.py"
LONG = 2_500_000  # rows: more than a batch of one column


def value(cli, *arguments):
    return json.loads(cli("run", *arguments, "--json").stdout)["outputs"][0]


def test_the_main_job(cli, tmp_path):
    shutil.copy(EXAMPLES / "simulated_waits.csv", tmp_path / "waits.csv")
    x = np.loadtxt(tmp_path / "waits.csv", skiprows=2)
    report = json.loads(cli("stats", GAMMA, "x=waits.csv:minutes", "-o", "s", "--json").stdout)
    assert (report["rows"], report["reduced"]) == (200, True)
    found = {entry["expression"]: entry["value"] for entry in report["statistics"]}
    assert found["sum(x)"] == pytest.approx(x.sum(), rel=1e-14)
    assert found["sum(log(x))"] == pytest.approx(np.log(x).sum(), rel=1e-14)

    (tmp_path / "waits.csv").unlink()
    parameters = ["--stats", "s", "shape=2", "rate=0.5"]
    answer = json.loads(cli("run", GAMMA, *parameters, "--grad", "rate", "--json").stdout)
    assert answer["outputs"] == [pytest.approx(stats.gamma.logpdf(x, 2, scale=2).sum(), rel=1e-13)]
    assert answer["gradients"] == {"rate": pytest.approx(200 * 2 / 0.5 - x.sum(), rel=1e-12)}
    assert value(cli, *parameters) == answer["outputs"][0]
    cli("run", "-e", "sum(x * shape * rate)", *parameters, status=1)


def test_shards_with_different_labels_merge(cli, tmp_path):
    model = ["-e", "sum((y - mu[g]) ** 2)"]
    for name, rows in [("a", "pear,1\nfig,2\n"), ("b", "apple,3\npear,5\n")]:
        cli("stats", *model, "--data", "-", "-o", name, input="g,y\n" + rows)
    table = cli("merge", "a", "b", "-o", "a").stdout
    assert table.startswith("4 rows") and all(label in table for label in ["apple", "fig", "pear"])
    assert value(cli, *model, "--stats", "a", "mu=[0, 1, 2]") == pytest.approx(9 + 1 + 1 + 9)

    cli("stats", "-e", "sum(a * x)", "x=[1, 2]", "-o", "other")
    assert "other" in cli("merge", "a", "other", "-o", "c", status=1).stderr
    assert not (tmp_path / "c").exists()


def test_rows_are_saved_only_on_request(cli, tmp_path):
    line = ["stats", "-e", "sum(log1p(exp(a * x)))", "x=[0.5, 1.5]", "-o", "s"]
    message = cli(*line, status=1).stderr
    assert "--keep-rows" in message and "needs the rows" in message
    assert not (tmp_path / "s").exists()
    assert json.loads(cli(*line, "--keep-rows", "--json").stdout)["reduced"] is False
    assert value(cli, "--stats", "s", "a=2") == pytest.approx(np.logaddexp(0, [1, 3]).sum())


def test_estimates_as_a_csv_table(cli, tmp_path):
    line = ["fit", "x=[1, 2, 3, 6]", "--start", "mu=0", "-o", "fit.csv", "-e"]
    assert "not written" in cli(*line, "sum(x * mu)", status=1).stderr
    cli(*line, "-sum((x - mu) ** 2) / 2")
    table = pd.read_csv(tmp_path / "fit.csv", index_col="label")
    assert table.loc["mu"].to_dict() == pytest.approx({"estimate": 3, "standard_error": 0.5})


def test_statistics_need_data(cli):
    assert "no data is given" in cli("stats", GAMMA, "rate=1", status=1).stderr


def test_statistics_as_a_csv_table(cli, tmp_path):
    cli("stats", "-e", "sum(a * x)", "x=[1, 2]", "-o", "s.csv")
    assert pd.read_csv(tmp_path / "s.csv").set_index("name")["value"]["sum(x)"] == 3


@pytest.mark.parametrize("name", ["run", "stats"])
def test_dropping_is_refused_where_it_would_change_what_rows_mean(cli, tmp_path, name):
    (tmp_path / "a.csv").write_text("x\n1\nNA\n3\n4\n")
    (tmp_path / "b.csv").write_text("y\n1\n2\nNA\n4\n")
    line = [name, "x=a.csv:x", "--missing", "drop", "-e"]
    assert "span rows" in cli(*line, "sum((x[1:] - x[:-1]) ** 2)", status=1).stderr
    assert "out of step" in cli(*line, "sum(x * y)", "y=b.csv:y", status=1).stderr


def test_real_data_with_labels_and_gaps(cli, data):
    path = data / "real" / "penguins.csv"
    model = ["-e", "sum((body_mass_g - mu[species]) ** 2)"]
    assert "penguins.csv:5:" in cli("stats", *model, "--data", path, status=1).stderr
    done = cli("stats", *model, "--data", path, "--missing", "drop", "-o", "s")
    assert "dropped 2 rows" in done.stderr and "Chinstrap" in done.stdout
    frame = pd.read_csv(path)
    means = frame["species"].map({"Adelie": 3700, "Chinstrap": 3750, "Gentoo": 5000})
    expected = ((frame["body_mass_g"] - means) ** 2).sum()
    assert value(cli, "--stats", "s", "mu=[3700, 3750, 5000]") == pytest.approx(expected, rel=1e-13)


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "x.npy"
    np.save(path, np.arange(LONG) % 1000 / 8)
    return path


@pytest.mark.parametrize(
    "expression",
    [
        "sum((x - a) ** 2)",
        "sum((x[1:] - a * x[:-1]) ** 2)",
        "sum((x - a * mean(x)) ** 2)",
        "sum(a * x * arange(len(x)))",
        "sum(a * x) / len(x) + x[-1]",
        "sum(a * x[[2, 2400000]])",
    ],
)
def test_batches_give_the_answer_of_the_whole(cli, long, expression):
    cli("stats", "-e", expression, f"x={long}", "--keep-rows", "-o", "s")
    expected = eval(expression, {**vars(np), "x": np.load(long), "a": 0.5})
    assert value(cli, "--stats", "s", "a=0.5") == pytest.approx(expected, rel=1e-12)


def test_batches_of_a_column_major_array_in_the_other_byte_order(cli, tmp_path, rng):
    X = rng.integers(0, 100, (2, 3, LONG // 5), "i4").astype(">i4").T
    np.save(tmp_path / "X.npy", X)
    cli("stats", "-e", "a * sum(X[:, 2, 1] * X[:, 1, 0])", "X=X.npy", "-o", "s")
    assert value(cli, "--stats", "s", "a=1") == (X[:, 2, 1] * X[:, 1, 0]).sum()


def test_long_files_of_different_lengths_are_refused(cli, long, tmp_path):
    np.save(tmp_path / "y.npy", np.load(long)[:-1])
    done = cli("stats", "-e", "sum(a * x * y)", f"x={long}", "y=y.npy", status=1)
    assert f"y.npy has {LONG - 1} rows" in done.stderr


def test_a_stream_may_bring_new_labels_late_and_shows_progress(cli, command, tmp_path):
    rows = "g,y\n" + "m,1\n" * 1_200_000 + "a,NA\nb,7\n"
    reader, writer = pty.openpty()
    line = ["stats", "-e", "sum(y * mu[g])", "--data", "-", "--missing", "drop", "-o", "s"]
    subprocess.run([command, *line], input=rows.encode(), stderr=writer, cwd=tmp_path, check=True)
    os.close(writer)
    with open(reader, "rb") as terminal:
        terminal.readline()
        assert b" rows\r\x1b[Kdropped 1 row" in terminal.readline()
    assert value(cli, "--stats", "s", "mu=[1, 10]") == 12_000_007


@pytest.mark.parametrize("argument", ["x=x.npy", "x=x.csv:x"])
def test_a_large_file_takes_under_200_mb(command, build, tmp_path, argument):
    if "SUFFICE_SANITIZE:BOOL=ON" in (build / "CMakeCache.txt").read_text():
        pytest.skip("AddressSanitizer holds on to freed memory")
    rows = 30_000_000  # 240 MB as f64
    if "npy" in argument:
        np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float64, (rows,))
    else:
        (tmp_path / "x.csv").write_bytes(b"x\n" + b"0\n" * rows)
    line = ["/usr/bin/time", "-f", "%M", command, "stats", "-e", "sum((x - a) ** 2)", argument]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"{rows} rows")
    assert int(done.stderr) < 200_000
    (tmp_path / argument[2:7]).unlink()


def test_many_labels_come_in_short_batches(cli, tmp_path, rng):
    groups, y = rng.integers(0, 3000, 90_000), rng.integers(0, 9, 90_000)
    rows = "".join(f"id{group:04},{own}\n" for group, own in zip(groups, y, strict=True))
    (tmp_path / "rows.csv").write_text(f"g,y\n{rows}")
    shown = cli("stats", "-e", "sum(y * mu[g])", "--data", "rows.csv").stdout
    sums = [line.split() for line in shown.partition("sum(y) by g")[2].splitlines()[1:]]
    assert [label for label, _ in sums] == [f"id{group:04}" for group in range(3000)]
    assert [float(total) for _, total in sums] == list(np.bincount(groups, y))
