"""Past a limit, source and dumps are refused quickly and in little memory."""

import subprocess

import pytest


def function(*lines, parameters="x"):
    return "\n    ".join([f"def f({parameters}):", *lines])


def expression(text, parameters="x"):
    return function(f"return {text}", parameters=parameters)


def blocks(head, depth):
    return function(*(" " * level + head for level in range(depth)), " " * depth + "return x")


DOUBLING = "\n".join(f"def f{n + 1}(x): return f{n}(f{n}(x))" for n in range(60))
SOURCES = {
    "brackets": (expression("(" * 5000 + "x" + ")" * 5000), "nested more than 200 deep"),
    "signs": (expression("-" * 5000 + "x"), "nested more than 200 deep"),
    "powers": (expression("x" + "**x" * 5000), "nested more than 200 deep"),
    "attributes": (expression("x" + ".T" * 5000), "nested more than 200 deep"),
    "blocks": (blocks("if x:", 300), "nested more than 200 deep"),
    "comparisons": (expression("x" + " < -x" * 5000), "past the limit of 200 levels"),
    "source": (expression("x" + " " * (17 << 20) + "+ 1"), "longer than the limit of 16 MiB"),
    "tokens": (expression("x" + "+x" * (1 << 21)), "tokens"),
    "integer": (expression("x + 10**10**10"), "does not fit in 64 bits"),
    "shift": (expression("x + (1 << 10**9)"), "does not fit in 64 bits"),
    "array": (expression("x + zeros(10**15)"), "past the limit of 2**44 elements"),
    "product": (expression("x + zeros((2**32, 2**32))"), "past the limit of 2**44 elements"),
    "rank": (expression("x + zeros((1,) * 9)"), "rank 9 is past the limit of 8"),
    "repeats": (expression("x + len((1, 2) * 10**12)"), "past the limit"),
    "unrolling": (expression("x + len(tuple(range(10**9)))"), "past the limit"),
    "strings": (function("s = 'ab'", *["s = s + s"] * 60, "return len(s)"), "past the limit"),
    "recursion": (expression("f(x)"), "calls nest more than 100 deep"),
    "inlining": (f"def f0(x): return x\n{DOUBLING}", "past the limit of"),
    "cycle": (function("a = []", "a.append(a)", "return a"), "nested more than"),
    "state": (
        "s = ones(999)\nwhile s[0]:\n    s = s[::-1]\n" + function("global s", "s = s + x"),
        "state variable 's' is past the limit",
    ),
    # These are known only at run time. x is 2**20.
    "memory": (expression("zeros(int(x) ** 2 * 100)"), "out of memory"),
    "extent": (expression("sum(ones(int(x) ** 3))"), "past the limit of 2**51"),
    "elements": (expression("sum(ones((int(x) ** 2, int(x) ** 2)))"), "overflows"),
    "joined": (expression("concatenate([ones(4 * int(x) ** 3)] * 4 + [ones(3)])"), "2**51"),
    "gathered": (
        function("n = int(x) ** 2", "return sum(ones((1, n))[zeros(n, int)])"),
        "overflows",
    ),
}

START = "%x = input(x, f64) %k = astype(%x, i64) %k2 = mul(%k, %k) %yes = const(True)\n"
DUMPS = {
    "regions": ("%a = if(%yes) {" * 5000, "past the limit of 200 levels"),
    "rank": ("%a = broadcast(%x, f64[1,1,1,1,1,1,1,1,1])", "at most 8 axes"),
    "array": ("%a = broadcast(%x, f64[1000000000000000])", "out of memory"),
    "extent": ("%a = broadcast(%x, f64[9000000000000000000])", "2**51"),
    "product": ("%a = broadcast(%x, f64[4294967296,4294967296])", "overflows"),
    "elements": ("%a = array(f64[4294967296,4294967296], [])", "extents that match its elements"),
    "fused": ("%a = alloc(f64[%k2,%k2])", "overflows"),
    "assumed": (
        "%n = neg(%k) %m = assume(%n, positive) %a = broadcast(%x, f64[%m])",
        "negative extent",
    ),
    "repeated": (
        "%z = const(0) %n = const(9000000000000000000) %v = array(f64[1], [1.0])"
        " %a = slice(%v, %z, %z, %n, axis=0)",
        "2**51",
    ),
}


@pytest.fixture
def refusal(build, command, tmp_path):
    """Runs a program with 1.5 GiB and 30 seconds of processor time, and gives its complaint."""
    # ASan reserves terabytes of addresses, so only the other builds can be held to the memory.
    is_sanitized = "SUFFICE_SANITIZE:BOOL=ON" in (build / "CMakeCache.txt").read_text()
    caps = ["--cpu=30"] if is_sanitized else ["--cpu=30", f"--data={3 << 29}"]

    def run(name, text):
        (tmp_path / name).write_text(text)
        line = ["prlimit", *caps, command, "run", tmp_path / name, f"x={2**20}", "--threads", "2"]
        done = subprocess.run(line, capture_output=True, text=True)
        assert done.returncode == 1, done.stderr
        return done.stderr

    return run


@pytest.mark.parametrize("name", SOURCES)
def test_source(refusal, name):
    source, words = SOURCES[name]
    assert words in refusal("f.py", source)


@pytest.mark.parametrize("name", DUMPS)
def test_dump(refusal, name):
    lines, words = DUMPS[name]
    assert words in refusal("f.ir", f"{START}{lines}\nreturn(%a)")


def test_parts_whose_lengths_add_up_to_2_to_the_64(refusal, monkeypatch):
    monkeypatch.setenv("SUFFICE_EVALUATE", "fused")  # the same checks, without 8,192 loops for LLVM
    parts = "%b = broadcast(%x, f64[2251799813685248]) %c = array(f64[1], [1.0])"
    joined = f"%a = concatenate({'%b, ' * 8192}%c, axis=0)"
    assert "2**51" in refusal("f.ir", f"{START}{parts} {joined} return(%a)")
