"""Statistics files: round trips, shards with labels, and what is refused."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import suffice
from models import Case

SAVED = Path(__file__).with_name("saved") / "groups.stats"
# The model and the rows behind that file, which format version 1 wrote. It is never rewritten.
SAVED_SOURCE = """
import numpy as np

def loglik(y, g, mu, sigma):
    return np.sum(-0.5 * ((y - mu[g]) / sigma) ** 2 - np.log(sigma))
"""
SAVED_ROWS = {"y": np.array([1.5, 2.0, 4.0, 4.5, 7.0]), "g": np.array(["b", "b", "d", "d", "d"])}


def normal(rng, rows=40):
    return Case("-((y - mu)/s)**2 - log(s)", {"y": rng.normal(size=rows)}, {"mu": 0.2, "s": 1.1})


def test_round_trip(rng, tmp_path):
    case = normal(rng)
    half = case.bind(case.part(0, 20))
    half.save(tmp_path / "half.stats")
    for model in (
        case.function.load(tmp_path / "half.stats"),
        suffice.load(tmp_path / "half.stats"),
        pickle.loads(pickle.dumps(half)),
    ):
        assert model(**case.point) == half(**case.point)
        assert model.statistics == half.statistics
        model.update(**case.part(20, 30))
        model.merge(case.bind(case.part(30, 40)))
        case.check(model)


def test_a_file_holds_no_rows_but_the_range(rng, tmp_path):
    case = normal(rng)
    case.model.save(tmp_path / "a.stats")
    content = (tmp_path / "a.stats").read_bytes()
    y = case.data["y"]
    assert {value for value in y if value.tobytes() in content} == {y.min(), y.max()}


def test_a_saved_file_still_works():
    function = suffice.jit(SAVED_SOURCE.replace("sigma):", "sigma):\n    # A new comment."))
    model = function.load(SAVED)
    assert model(np.array([2.0, 5.0]), 1.0) == pytest.approx(-0.5 * 5.5, rel=1e-15)
    model.update(y=np.array([3.0]), g=np.array(["a"]))
    assert model.labels("g") == ["a", "b", "d"]
    assert model(np.array([1.0, 2.0, 5.0]), 1.0) == pytest.approx(-0.5 * 9.5, rel=1e-15)


@pytest.mark.parametrize("term", ["(y - mu[g])**2", "np.abs(y - mu[g])", "np.cumsum(y - mu[g])"])
def test_shards_may_see_different_labels(term):
    function = suffice.jit(f"import numpy as np\ndef f(y, g, mu):\n    return np.sum({term})")
    y, labels = np.arange(6.0), np.array(["c", "c", "a", "é", "b", "a"])
    first, second, third = (function.bind(y=y[i : i + 2], g=labels[i : i + 2]) for i in (0, 2, 4))
    first.merge(second)
    first.merge(third)
    assert first.labels("g") == ["a", "b", "c", "é"]
    assert second.labels("g") == ["a", "é"]
    mu = np.array([0.5, 1.0, 2.0, 8.0])
    with pytest.raises(IndexError, match="'g' has 4 labels, but 'mu' has room for only 3"):
        first(mu[:3])
    assert first(mu) == pytest.approx(function(y, np.unique(labels, return_inverse=True)[1], mu))


def test_rows_are_saved_only_on_request(rng, tmp_path):
    case = Case("np.abs(y - mu)", {"y": rng.normal(size=9)}, {"mu": 0.2})
    with pytest.raises(ValueError, match="keep_rows=True"):
        case.model.save(tmp_path / "a.stats")
    assert list(tmp_path.iterdir()) == []
    case.model.save(tmp_path / "a.stats", keep_rows=True)
    case.check(suffice.load(tmp_path / "a.stats"))


def test_other_models_are_refused(rng, tmp_path):
    case = normal(rng)
    other = Case("-((y - mu)/s)**2 - 2*log(s)", case.data, case.point)
    other.model.save(tmp_path / "other.stats")
    with pytest.raises(suffice.Error, match=r"other\.stats holds the statistics of a different"):
        case.function.load(tmp_path / "other.stats")
    with pytest.raises(ValueError, match="a different model"):
        case.model.merge(other.model)
    with pytest.raises(ValueError, match="constant 's' differs"):
        case.function.bind(**case.data, s=1.0).merge(case.function.bind(**case.data, s=2.0))
    case.check()


def test_a_failed_update_changes_nothing(rng):
    data = {"y": rng.normal(size=9), "k": np.arange(9)}
    case = Case("(y - mu*k)**2", data, {"mu": 0.2})
    for more, words in [
        ({"y": np.ones(2)}, "lacks the rows of 'k'"),
        ({"y": np.ones(2), "k": np.arange(3)}, "sizes disagree"),
        ({"y": np.ones(1), "k": np.array([0.5])}, "cannot hold 0.5"),
        ({**data, "z": 1.0}, "'z' is not among"),
    ]:
        with pytest.raises(suffice.Error, match=words):
            case.model.update(**more)
    case.check()


def test_damage_is_refused(rng, tmp_path):
    path = tmp_path / "a.stats"
    case = normal(rng)
    case.model.save(path)
    content = path.read_bytes()
    variants = [content[:length] for length in (0, 7, 100, len(content) - 1)]
    for place in [*rng.integers(0, len(content), 40), len(content) - 3]:
        variants.append(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
    for variant in variants:
        path.write_bytes(variant)
        with pytest.raises(suffice.Error, match=r"a\.stats"):
            suffice.load(path)


def test_other_safetensors_files(rng, tmp_path):
    path = tmp_path / "a.stats"
    case = normal(rng)
    case.model.save(path)
    tensors = safetensors.numpy.load_file(path)
    with safetensors.safe_open(path, "np") as opened:
        metadata = opened.metadata()
    safetensors.numpy.save_file(tensors, path, metadata)
    case.check(suffice.load(path))
    safetensors.numpy.save_file(tensors, path, metadata | {"version": "2"})
    with pytest.raises(suffice.Error, match="format version 2"):
        suffice.load(path)
    safetensors.numpy.save_file(tensors, path)
    with pytest.raises(suffice.Error, match="not one of statistics"):
        suffice.load(path)


def test_real_counts_collapse_to_their_distinct_values(cli, data, tmp_path):
    (tmp_path / "nb.py").write_text(
        "from scipy import stats\ndef f(mdvis, r, p):\n"
        "    return stats.nbinom.logpmf(mdvis, r, p).sum()\n"
    )
    report = json.loads(cli("stats", "nb.py", "--data", data / "real/randhie.csv", "--json").stdout)
    assert (report["rows"], report["reduced"], report["kept_rows"]) == (20190, False, 59)
