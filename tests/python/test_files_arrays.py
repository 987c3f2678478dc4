"""npy, npz and safetensors files, and what every write promises."""

import io
import os
import stat
import subprocess

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

DTYPES = ["bool", "uint8", "int32", "int64", "float32", "float64"]


def sample(rng, dtype, shape=(3, 5)):
    return np.asarray(rng.uniform(0, 200, shape) * (rng.random(shape) < 0.7)).astype(dtype)


def assert_identical(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_npy_in_each_order(cli, tmp_path, rng, dtype):
    x = sample(rng, dtype, (2, 3, 4))
    names = []
    for byte_order in "<>":
        for order in "CF":
            names.append(f"x{len(names)}")
            np.save(tmp_path / names[-1], x.astype(x.dtype.newbyteorder(byte_order), order=order))
    cli("run", "-e", ", ".join(names), *(f"{name}={name}.npy" for name in names), "-o", "y.npz")
    with np.load(tmp_path / "y.npz") as results:
        for i in range(4):
            assert_identical(results[f"output_{i}"], x)


@pytest.mark.parametrize("shape", [(), (0,), (4, 0), (1,) * 8])
@pytest.mark.parametrize("version", [(1, 0), (3, 0)])
def test_npy_shapes_and_versions(cli, tmp_path, rng, shape, version):
    x = sample(rng, "float64", shape)
    with open(tmp_path / "x.npy", "wb") as file:
        np.lib.format.write_array(file, x, version)
    cli("run", "-e", "x", "x=x.npy", "-o", "y.npy")
    assert_identical(np.load(tmp_path / "y.npy"), x)


@pytest.mark.parametrize("source", ["stored.npz", "compressed.npz", "x.safetensors"])
def test_archives_bind_by_key(cli, tmp_path, rng, source):
    arrays = {f"a{i}": sample(rng, dtype) for i, dtype in enumerate(DTYPES)}
    everything = {**arrays, "unused": np.zeros(3, np.float16)}
    np.savez(tmp_path / "stored", **everything)
    np.savez_compressed(tmp_path / "compressed", **everything)
    safetensors.numpy.save_file(everything, tmp_path / "x.safetensors")
    cli("run", "-e", ", ".join(arrays), f"a0={source}:a0", "--data", source, "-o", "y.safetensors")
    results = safetensors.numpy.load_file(tmp_path / "y.safetensors")
    for i, expected in enumerate(arrays.values()):
        assert_identical(results[f"output_{i}"], expected)
    typo = cli("run", "-e", "x", f"x={source}:unusde", status=1)
    assert "did you mean 'unused'" in typo.stderr
    assert "16, which is not" in cli("run", "-e", "x", f"x={source}:unused", status=1).stderr


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float16", "complex128", "object", "str"])
def test_other_dtypes_are_refused_by_name(cli, tmp_path, dtype):
    np.save(tmp_path / "x.npy", np.ones(2).astype(dtype))
    assert f"x.npy: it has the dtype {dtype}" in cli("run", "-e", "x", "x=x.npy", status=1).stderr


def test_assigning_into_an_argument_leaves_its_file(cli, tmp_path):
    np.save(tmp_path / "x.npy", [1.0, 2.0])
    (tmp_path / "f.py").write_text("def f(x):\n    x -= 1\n    return x.sum()\n")
    assert cli("run", "f.py", "x=x.npy").stdout == "1.0\n"
    assert np.load(tmp_path / "x.npy").tolist() == [1, 2]


def npy_bytes(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def flip_a_bit_in_npz():
    stream = io.BytesIO()
    np.savez(stream, x=np.arange(4.0))
    return stream.getvalue().replace(np.float64(3).tobytes(), np.float64(2).tobytes())


NPY = npy_bytes(np.arange(4.0))
SAFETENSORS = safetensors.numpy.save({"x": np.arange(4.0)})
DAMAGED = [
    ("x.npy", b"", "empty"),
    ("x.npy", b"x,y\n1,2\n3,4\n5,6\n", "not an npy file"),
    ("x.npy", NPY[:40], "cut short"),
    ("x.npy", NPY[:-1], "cut short"),
    ("x.npy", NPY.replace(b"(4,), ", b"(-4,),"), "impossible shape"),
    ("x.npy", NPY.replace(b"(4,), }" + b" " * 20, b"(4294967296, 4294967296), }"), "impossible"),
    ("x.npy", NPY.replace(b"shape", b"shope"), "malformed"),
    ("x.npy", npy_bytes(np.ones((1,) * 9)), "more than 8 axes"),
    ("x.npz", NPY, "not an npz file"),
    ("x.npz", flip_a_bit_in_npz(), "damaged"),
    ("x.safetensors", NPY, "not a safetensors file"),
    ("x.safetensors", SAFETENSORS[:20], "cut short"),
    ("x.safetensors", SAFETENSORS[:-1], "cut short"),
    ("x.safetensors", SAFETENSORS.replace(b"[4]", b"[5]"), "damaged"),
    ("x.safetensors", SAFETENSORS.replace(b"[4]", b"[4,"), "not valid JSON"),
]


@pytest.mark.parametrize(("name", "content", "cause"), DAMAGED, ids=range(len(DAMAGED)))
def test_a_damaged_file_is_refused(cli, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    message = cli("run", "-e", "x", f"x={name}", status=1).stderr
    assert name in message and cause in message


def test_csv_results_read_back_exactly(cli, tmp_path, rng):
    x = rng.normal(size=(6, 2))
    np.save(tmp_path / "x.npy", x)
    cli("run", "-e", "x, x[:, 0] > 0", "x=x.npy", "-o", "wide.csv")
    wide = pd.read_csv(tmp_path / "wide.csv")
    assert_identical(wide[["output_0_0", "output_0_1"]].to_numpy(), x)
    assert_identical(wide["output_1"].to_numpy(), x[:, 0] > 0)

    cli("run", "-e", "x[0, 0], x[1]", "x=x.npy", "-o", "long.csv")
    long = pd.read_csv(tmp_path / "long.csv")
    assert long["name"].tolist() == ["output_0", "output_1", "output_1"]
    assert long["value"].tolist() == [x[0, 0], *x[1]]


@pytest.mark.parametrize("name", ["y.npy", "y.npz", "y.safetensors", "y.csv"])
def test_a_write_that_fails_keeps_the_old_file_and_leaves_no_other(command, tmp_path, name):
    np.save(tmp_path / "x.npy", np.arange(100_000.0))
    (tmp_path / name).write_text("precious")
    line = ["prlimit", "--fsize=100000", command, "run", "-e", "x", "x=x.npy", "-o", name]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"{name}: cannot write it" in done.stderr
    assert (tmp_path / name).read_text() == "precious"
    assert sorted(os.listdir(tmp_path)) == ["x.npy", name]


def test_a_write_follows_links_and_keeps_permissions(cli, tmp_path):
    target = tmp_path / "private.npy"
    target.touch(0o600)
    (tmp_path / "link.npy").symlink_to(target)
    cli("run", "-e", "x", "x=2", "-o", "link.npy")
    assert (tmp_path / "link.npy").is_symlink() and np.load(target) == 2
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_an_input_is_never_replaced(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x\n1\n")
    for name in ["run", "stats"]:
        refusal = cli(name, "-e", "sum(x)", "x=t.csv:x", "-o", "./t.csv", status=1)
        assert "one of this command's inputs" in refusal.stderr
    assert (tmp_path / "t.csv").read_text() == "x\n1\n"
