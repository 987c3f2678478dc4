"""Times a simulated CSV file of about 160 MB being reduced to a gamma model's statistics.

Suffice is timed as a whole process, with its start and its compiling. The peers are timed inside
this one, already imported, and each is told to read only the wanted column.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl

ROOT = Path(__file__).parent.parent
ROWS = 2_600_000
ROUNDS = 15


def simulate(path: Path, quote_text: bool) -> None:
    rng = np.random.default_rng(0)
    columns = {
        "id": np.arange(ROWS),
        "x": rng.gamma(2, 2, ROWS),
        "y": rng.normal(size=ROWS),
        "z": rng.normal(size=ROWS).round(4),
        "region": rng.choice(["north", "south", "east", "west"], ROWS),
        "count": rng.integers(0, 100, ROWS),
    }
    pl.DataFrame(columns).write_csv(path, quote_style="non_numeric" if quote_text else "never")


def contenders(command: Path, path: Path) -> dict[str, Callable[[], object]]:
    """Each gives sum(log(x)) and sum(x)."""

    def with_suffice() -> object:
        line = [command, "stats", ROOT / "examples" / "gamma.py", f"x={path}:x", "--json"]
        report = json.loads(subprocess.run(line, capture_output=True, check=True).stdout)
        values = {entry["expression"]: entry["value"] for entry in report["statistics"]}
        return values["sum(log(x))"], values["sum(x)"]

    def with_pandas() -> object:
        x = pd.read_csv(path, usecols=["x"])["x"].to_numpy()
        return np.log(x).sum(), x.sum()

    def with_polars() -> object:
        x = pl.col("x")
        return pl.scan_csv(path).select(logs=x.log().sum(), total=x.sum()).collect().row(0)

    def with_duckdb() -> object:
        return duckdb.execute("select sum(ln(x)), sum(x) from read_csv(?)", [str(path)]).fetchone()

    return {
        "Suffice": with_suffice,
        f"pandas {pd.__version__} with NumPy": with_pandas,
        f"Polars {pl.__version__}": with_polars,
        f"DuckDB {duckdb.__version__}": with_duckdb,
    }


def best_times(runs: dict[str, Callable[[], object]]) -> dict[str, float]:
    answers = np.array([run() for run in runs.values()])
    np.testing.assert_allclose(answers / answers[0], 1, rtol=1e-10)
    best = dict.fromkeys(runs, np.inf)
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="?", type=Path, default=ROOT / "build" / "suffice")
    command = parser.parse_args().command
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "simulated.csv"
        for quote_text in (False, True):
            simulate(path, quote_text)
            quotes = "a quoted cell in every row" if quote_text else "no quotes"
            print(f"{path.stat().st_size / 1e6:.0f} MB, {quotes}")
            for name, seconds in best_times(contenders(command, path)).items():
                print(f"  {name:28}{seconds * 1e3:6.0f} ms")


if __name__ == "__main__":
    main()
