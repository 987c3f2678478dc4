"""Other libraries' data: pandas, Polars, Arrow, DuckDB, DLPack, masked arrays and Dask."""

import pickle
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import suffice

REGRESSION = "import numpy as np\ndef f(X, y, w):\n    return -np.sum((y - X @ w) ** 2)"
GROUPS = "import numpy as np\ndef f(y, g, mu):\n    return -np.sum((y - mu[g]) ** 2)"
NORMAL = "import numpy as np\ndef f(x, mu):\n    return -np.sum((x - mu) ** 2)"


def column(library, values):
    if library == "masked":
        return np.ma.array([v or 0 for v in values], mask=[v is None for v in values])
    if library == "pyarrow":
        return pytest.importorskip(library).chunked_array([values[:1], values[1:]])
    if library == "nullable":
        return pd.Series(values).convert_dtypes()
    return values if library == "list" else pytest.importorskip(library).Series(values)


LIBRARIES = ["masked", "list", "pandas", "nullable", "polars", "pyarrow"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_and_their_gaps(library):
    assert suffice.evaluate("x * 2", {"x": column(library, [1, 2, 3])}).tolist() == [2, 4, 6]
    x = column(library, [1, None, 3])
    with pytest.raises(ValueError, match=r"x\[1\] is missing"):
        suffice.jit("x * 2")(x)
    np.testing.assert_array_equal(suffice.jit("x * 2", missing="nan")(x), [2, np.nan, 6])
    with pytest.warns(UserWarning, match="dropped 1 of 3 rows"):
        model = suffice.jit(REGRESSION, missing="drop").bind(X=np.ones((3, 1)), y=x)
    assert (model.rows, model([2.0])) == (2, -2)


def test_rows_are_not_dropped_from_a_series_with_lags():
    f = suffice.jit("def f(x, a):\n    return ((x[1:] - a * x[:-1]) ** 2).sum()", missing="drop")
    with pytest.raises(ValueError, match="terms span rows"):
        f.bind(x=[1.0, 2.0, None, 4.0, 5.0])


class Tensor:
    """Offers DLPack alone."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("library", ["dlpack", "pandas", "polars", "pyarrow"])
def test_columns_are_not_copied(library):
    x = np.ones(1_000_000)
    if library == "dlpack":
        x = Tensor(x)
    else:
        module = pytest.importorskip(library)
        x = module.array(x) if library == "pyarrow" else module.Series(x)
    f = suffice.jit("sum(x)")
    f(x)
    tracemalloc.start()
    assert f(x) == 1_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_columns_that_pandas_would_align_are_refused():
    a = pd.Series([1.0, 2.0], index=["p", "q"])
    assert suffice.evaluate("a - b", {"a": a, "b": a.copy()}).tolist() == [0, 0]
    with pytest.raises(ValueError, match="a and b have different indexes"):
        suffice.evaluate("a - b", {"a": a, "b": a[::-1]})
    with pytest.raises(ValueError, match="different indexes"):
        suffice.evaluate("a - b", {"a": a, "b": a[:1]})
    with pytest.raises(ValueError, match="different indexes"):
        suffice.evaluate("X @ a", {"a": a, "X": pd.DataFrame(np.eye(3, 2), columns=["q", "p"])})
    frame = pd.DataFrame({"u": [1.0], "v": [5.0]})
    with pytest.raises(ValueError, match="different indexes"):
        suffice.evaluate("a - b", {"a": frame, "b": frame[["v", "u"]]})


def test_a_series_that_labels_index_must_be_in_their_order():
    f, g = suffice.jit("mu[g]"), pd.Series(["b", "a", "b"])
    assert f(mu=g.value_counts().sort_index(), g=g).tolist() == [2, 1, 2]
    with pytest.raises(ValueError, match=r"pass mu\.loc"):
        f(mu=g.value_counts(), g=g)
    with pytest.raises(ValueError, match=r"pass mu\.loc"):
        f(mu=pd.Series({"a": 1.0, "b": 2.0}), g=np.array(["b"]))
    y = pd.Series({"b": 1.0, "a": 2.0})
    assert suffice.evaluate("bincount(g, y)", g=y.index, y=y).tolist() == [2, 1]


def test_a_null_inside_a_nested_or_encoded_column_is_missing():
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    rows = [[1.0, None], [2.0, 3.0]]
    for given, expected in [
        ([[1.0, np.ma.masked], [2.0, 3.0]], rows),
        (pl.Series(rows), rows),
        (pl.Series(rows, dtype=pl.Array(pl.Float64, 2)), rows),
        (pl.DataFrame(rows, orient="row").to_struct(), rows),
        (pa.chunked_array([[None], rows], pa.list_(pa.float64(), 2)), [[None, None], *rows]),
        (pa.DictionaryArray.from_arrays([0, 1], rows[0]), rows[0]),
        (pa.RunEndEncodedArray.from_arrays([1, 2], rows[0]), rows[0]),
    ]:
        with pytest.raises(ValueError, match="is missing"):
            suffice.evaluate("x", x=given)
        found = suffice.jit("x", missing="nan")(given)
        np.testing.assert_array_equal(found, np.array(expected, float))


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_is_a_matrix_or_a_record(library):
    make = pytest.importorskip(library).DataFrame
    assert suffice.jit("X @ w")(make({"a": [1, 2], "b": [0.5, 1]}), [1, 2]).tolist() == [2, 4]
    frame = make({"a": [1, 2], "b": [0.5, 1], "note": ["unused", None]})
    assert suffice.jit("def f(d):\n    return d['a'] * d['b']")(frame).tolist() == [0.5, 2]
    with pytest.raises(NotImplementedError, match=r"use len\(d\['a'\]\)"):
        suffice.jit("def f(d):\n    return d['a'] / len(d)")(frame)
    with pytest.raises(TypeError, match="'note' does not hold numbers"):
        suffice.jit("X * 2")(frame)


@pytest.fixture
def frame(rng):
    x = rng.normal(size=1000)
    groups = np.sort(rng.choice(["c", "a", "b"], 1000))[::-1]
    return pd.DataFrame({"x": x, "y": 2 * x + rng.normal(size=1000), "g": groups})


def grouped_value(frame, mu):
    return -((frame.y - frame.g.map(dict(zip("abc", mu)))) ** 2).sum()


def test_a_table_supplies_parameters_by_name(frame):
    model = suffice.jit(GROUPS).bind(frame)
    assert model.labels("g") == ["a", "b", "c"]
    assert model([1.0, 2, 3]) == pytest.approx(grouped_value(frame, [1, 2, 3]), rel=1e-13)
    model = suffice.jit(REGRESSION).bind(frame, {"X": [1, "x"]})
    assert model([1.0, 2]) == pytest.approx(-((frame.y - 1 - 2 * frame.x) ** 2).sum(), rel=1e-13)
    with pytest.raises(NameError, match="no column named 'z': x, y, g"):
        suffice.jit(REGRESSION).bind(frame, {"X": ["z"]})


def test_a_structured_array_is_a_table():
    rows = np.array([(1, 2.0), (3, 4.0)], [("k", "i2"), ("mass", "f8")])
    assert suffice.jit(NORMAL).bind(rows, {"x": "mass"})(0.0) == -20
    with pytest.raises(NameError, match="did you mean 'mass'"):
        suffice.jit(NORMAL).bind(rows, {"x": "mas"})


@pytest.mark.parametrize("source", ["reader", "batches", "parquet", "polars", "duckdb"])
def test_streams(source, frame, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    path = tmp_path / "rows.parquet"
    frame.to_parquet(path, row_group_size=300)

    def stream():
        if source == "reader":
            return parquet.read_table(path).to_reader(max_chunksize=128)
        if source == "parquet":
            return parquet.ParquetFile(path)
        if source == "batches":
            return parquet.ParquetFile(path).iter_batches(128)
        if source == "polars":
            return pytest.importorskip("polars").scan_parquet(path)
        return pytest.importorskip("duckdb").read_parquet(str(path))

    model = suffice.jit(GROUPS).bind(stream())
    model.update(stream())
    assert model.rows == 2000
    assert model([1.0, 2, 3]) == pytest.approx(2 * grouped_value(frame, [1, 2, 3]), rel=1e-13)


def test_decimals_and_batches_with_nothing_in_them():
    pyarrow = pytest.importorskip("pyarrow")
    batches = [
        pyarrow.table({"y": [Decimal("1.5")], "g": pyarrow.array([label], "string")})
        for label in ("a", None, "b")
    ]
    with pytest.warns(UserWarning, match="dropped 1 of 1 rows"):
        model = suffice.jit(GROUPS, missing="drop").bind(iter(batches))
    assert (model.rows, model([1.0, 2.0])) == (2, -0.5)
    assert model.objective().start.tolist() == [0, 0]
    assert suffice.jit(NORMAL).bind(pyarrow.schema({"x": "f8"}).empty_table()).rows == 0


def test_a_stream_is_read_in_bounded_memory():
    pyarrow = pytest.importorskip("pyarrow")
    batches = (pyarrow.record_batch({"x": np.full(100_000, 1.0 * k)}) for k in range(50))
    reader = pyarrow.RecordBatchReader.from_batches(pyarrow.schema({"x": "f8"}), batches)
    tracemalloc.start()
    model = suffice.jit(NORMAL).bind(reader)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model(0.0) == -100_000 * sum(k * k for k in range(50))
    assert peak < 8_000_000


def test_a_parquet_file_is_read_in_bounded_memory(tmp_path, rng):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    x, held = rng.random(1_000_000), []
    parquet.write_table(pyarrow.table({"x": x}), tmp_path / "x.parquet", row_group_size=50_000)

    class Watched(parquet.ParquetFile):
        def iter_batches(self, **options):
            for batch in super().iter_batches(**options):
                held.append(pyarrow.total_allocated_bytes())
                yield batch

    before = pyarrow.total_allocated_bytes()
    model = suffice.jit(NORMAL).bind(Watched(tmp_path / "x.parquet"))
    assert model(0.0) == pytest.approx(-x @ x, rel=1e-13)
    assert max(held) - before < x.nbytes / 2


def test_a_stream_that_fails_leaves_the_model_as_it_was():
    model = suffice.jit(NORMAL).bind(x=[1.0, 2.0])
    with pytest.raises(ValueError, match="missing"):
        model.update(iter([{"x": [3.0]}, {"x": [4.0]}, {"x": [5.0, None]}]))
    assert (model.rows, model(0.0)) == (2, -5)


def test_rows_beside_a_stream_are_not_counted_again():
    with pytest.raises(ValueError, match="y is rows, like the other data"):
        suffice.jit(REGRESSION).bind(iter([{"X": np.ones((2, 1))}] * 2), y=np.ones(2))


def test_models_and_their_methods_pickle(frame):
    model = suffice.jit("sum(log1p((x - mu) ** 2))").bind(x=frame.x)
    restored, value_and_grad = pickle.loads(pickle.dumps((model, model.value_and_grad)))
    assert not restored.reduced and restored(0.5) == model(0.5)
    assert value_and_grad(0.5) == model.value_and_grad(0.5)


def test_dask_on_worker_processes(frame):
    distributed = pytest.importorskip("distributed")
    import dask.array
    import dask.dataframe

    scale = 2.0
    f = suffice.jit(lambda X, y, w: -scale * np.sum((y - X @ w) ** 2))
    X = np.column_stack([np.ones(1000), frame.x])
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    options["scheduler_kwargs"] = {"dashboard": False}
    with distributed.LocalCluster(processes=True, **options) as cluster, cluster.get_client():
        chunked = dask.array.from_array(X, (90, 1)), dask.array.from_array(frame.y.to_numpy(), 400)
        regression = f.bind(X=chunked[0], y=chunked[1])
        groups = suffice.jit(GROUPS).bind(dask.dataframe.from_pandas(frame, npartitions=3))
    assert regression.rows == groups.rows == 1000
    assert regression([1.0, 2]) == pytest.approx(f(X, frame.y, [1.0, 2]), rel=1e-13)
    assert groups([1.0, 2, 3]) == pytest.approx(grouped_value(frame, [1, 2, 3]), rel=1e-13)
