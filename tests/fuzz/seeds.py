"""Fills FOLDER/TARGET with each fuzz target's first inputs, made from the project's own files."""

import ast
import contextlib
import hashlib
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy
import suffice

ROOT = Path(__file__).resolve().parents[2]
IMPORTS = "import math\nimport numpy as np\nfrom scipy import linalg, special, stats\n"
DTYPES = ["?", "u1", "i4", ">i8", "f4", "f8", ">f8", "c8"]
SHAPES = [(), (0,), (3,), (2, 3), (1, 2, 0, 2)]
MODELS = [
    "sum(-((y - mu) / s) ** 2 - log(s))",
    "sum((y - mu[g]) ** 2)",
    "sum((y[1:] - s * y[:-1]) ** 2) + y[0] * s",
    "sum(log1p(exp(s * y)))",
]


def case_sections(heading: str) -> Iterator[str]:
    for path in ROOT.glob("tests/cases/*/*.txt"):
        yield from re.findall(
            rf"^--- (?:{heading}).*\n((?:(?!---|===).*\n)+)", path.read_text(), re.M
        )


def sources() -> Iterator[str]:
    yield from case_sections("expression|source")
    for pattern in ("tests/python/test_l*.py", "tests/python/idioms/*.py", "bench/models.py"):
        for path in ROOT.glob(pattern):
            for node in ast.parse(path.read_text()).body:
                if isinstance(node, ast.FunctionDef):
                    node.decorator_list = []
                    yield IMPORTS + ast.unparse(node)
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.Constant) and re.search(r"\w[(\[]", str(node.value)):
                    yield node.value


def dumps() -> Iterator[str]:
    yield from case_sections("dump|after|passes")
    for source in sources():
        with contextlib.suppress(suffice.Error, UnicodeError):
            function = suffice.jit(source) if len(source) < 600 else None
            for after in ("lower", "fuse") if function else ():
                yield function.dump(after=after)


def npy_files() -> Iterator[bytes]:
    for dtype in DTYPES:
        for shape in SHAPES:
            for order, version in (("C", (1, 0)), ("F", (2, 0))):
                file = io.BytesIO()
                np.lib.format.write_array(file, np.ones(shape, dtype, order), version)
                yield file.getvalue()


def without_header_length(file: bytes) -> bytes:
    """The form that with_header_length takes."""
    end = 8 + int.from_bytes(file[:8], "little")
    return file[8:end] + b"\0" + file[end:]


def safetensors_files() -> Iterator[bytes]:
    for shape in SHAPES:
        arrays = {dtype: np.ones(shape, dtype) for dtype in ("?", "u1", "i4", "f8")}
        file = safetensors.numpy.save(arrays, {"key": "value"})
        yield from (file, without_header_length(file))


def statistics_files(scratch: Path) -> Iterator[bytes]:
    rows = {"y": np.array([1.5, 2.0, 4.0, np.inf, 7.0]), "g": np.array(list("bbddd"))}
    for source in MODELS:
        used = {name: column for name, column in rows.items() if re.search(rf"\b{name}\b", source)}
        suffice.jit(source).bind(**used).save(scratch, keep_rows=True)
        yield without_header_length(scratch.read_bytes())
    scratch.unlink()


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    programs = list(dumps())
    seeds = {
        "source": sources(),
        "dump": programs,
        "reach": programs + [f"#grad\n{dump}" for dump in programs if "kernel(" not in dump],
        "npy": npy_files(),
        "safetensors": safetensors_files(),
        "statistics": statistics_files(folder / "scratch.stats"),
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(exist_ok=True)
        for each in inputs:
            content = each if isinstance(each, bytes) else each.encode(errors="replace")
            (folder / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
