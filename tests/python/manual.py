"""Reads and runs the fenced blocks of a page of the manual.

| a block that | is |
| --- | --- |
| has `from PATH` after its language | a quotation, whose lines must be in that file |
| starts with a comment that is a file's name | saved as that file |
| starts with `$ ` or `>>> ` | a shell or Python session, whose output is compared |
| is `python` | run |
| is `sh`, or has no language | passed over: it installs or measures something |

A page's blocks share a folder and Python's names. In output, `...` stands for anything.
"""

import contextlib
import doctest
import io
import linecache
import math
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

FILE_NAME = re.compile(r"(?:#|/\*) (\w+\.(?:py|c|ir))(?: \*/)?\n")
NUMBER = r"(?<![\w.])(-?\d+\.\d+(?:e[-+]\d+)?)"
MEASUREMENT = r"[\d.]+(?:%| [num]?s\b| [kMG]? ?(?:rows|B)/s)"
ACCURACY = 1e-12  # of sums from statistics; their last bits depend on the vector width


@dataclass
class Block:
    place: str
    language: str
    quoted: str | None
    text: str


def blocks_of(page):
    text = page.read_text()
    for match in re.finditer(r"^```(\w*)(?: from (\S+))?\n(.*?)^```$", text, re.M | re.S):
        line = text.count("\n", 0, match.start()) + 1
        yield Block(f"{page.name}:{line}", *match.groups())


def squeezed(text):
    return " ".join(text.split())


def agrees(shown, printed):
    """Words must be equal and fractions close, to the last digit shown. Timings may be anything."""
    shown, printed = (squeezed(re.sub(MEASUREMENT, "TIME", text)) for text in (shown, printed))
    parts = re.split(NUMBER, shown)
    words = (re.sub(r"(\\ )?(\\\.){3}(\\ )?", ".*?", re.escape(part)) for part in parts[::2])
    match = re.fullmatch(NUMBER.join(words), printed)
    return bool(match) and all(map(is_close, parts[1::2], match.groups()))


def is_close(shown, printed):
    digits, _, exponent = shown.partition("e")
    decimals = len(digits.partition(".")[2])
    last_digit = 10.0 ** (int(exponent or 0) - decimals) if decimals >= 6 else 0
    return math.isclose(float(shown), float(printed), rel_tol=ACCURACY, abs_tol=1.5 * last_digit)


class Reader:
    """Follows a page in the working folder. `prelude` goes before each shell command."""

    def __init__(self, prelude):
        self.prelude = prelude
        self.names = {"__name__": "__main__"}

    def follow(self, block):
        if block.quoted:
            whole = squeezed(Path(block.quoted).read_text())
            for part in re.split(r"^ *\.\.\.$", block.text, flags=re.M):
                assert squeezed(part) in whole, f"{block.place}: not in {block.quoted}:\n{part}"
        elif name := FILE_NAME.match(block.text):
            Path(name[1]).write_text(block.text)
        elif block.text.startswith("$ "):
            for command, shown in re.findall(r"\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block.text):
                self.compare(block, command, shown, self.run_shell(command, shown))
        elif block.text.startswith(">>> "):
            for step in doctest.DocTestParser().get_examples(block.text):
                printed = self.run_python(f"{block.place}+{step.lineno}", step.source, "single")
                self.compare(block, step.source, step.want, printed)
        elif block.language == "python":
            self.run_python(block.place, block.text, "exec")
        else:
            assert block.language in ("", "sh"), f"{block.place}: nothing checks this block"

    def compare(self, block, command, shown, printed):
        assert agrees(shown, printed), f"{block.place}: {command}\nprinted:\n{printed}"

    def run_shell(self, command, shown):
        line = ["bash", "-c", f"{self.prelude}\nexec 2>&1\n{command}"]
        done = subprocess.run(line, stdout=subprocess.PIPE, text=True, timeout=120, check=False)
        assert done.returncode == ("error:" in shown), f"{command}\nprinted:\n{done.stdout}"
        return done.stdout

    def run_python(self, place, text, mode):
        path = f"<{place}>"
        linecache.cache[path] = (len(text), None, text.splitlines(True), path)  # for jit
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile(text, path, mode), self.names)
        return printed.getvalue()
