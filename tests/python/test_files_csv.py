"""CSV files as people save them, read through the command."""

import csv
import io
import json
import math
import struct
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def run(cli, tmp_path):
    """Saves `content` as t.csv, and evaluates an expression of its columns."""

    def evaluate(content, *arguments, expression="x", status=0):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        if not any("=" in argument or argument == "--data" for argument in arguments):
            arguments = ("x=t.csv:x", *arguments)
        done = cli("run", "-e", expression, *arguments, "--json", status=status)
        return done.stderr if status else json.loads(done.stdout)["outputs"][0]

    return evaluate


SAME = {
    "clean": "x,y\n1.5,a\n-2,b\n",
    "byte-order mark": "\ufeffx,y\n1.5,a\n-2,b\n",
    "CRLF": "y,x\r\na,1.5\r\nb,-2\r\n",
    "CR": "y,x\ra,1.5\rb,-2\r",
    "no final newline": "y,x\na,1.5\nb,-2",
    "quotes": '"x","y"\n"1.5","a,""b"""\n"-2","two\nlines"\n',
    "inch marks": "y,x\n5'11\",1.5\n6'0\",-2\n",
    "tabs": "y\tx\na,b\t1.5\n\t-2\n",
    "semicolons": "x;y\n1.5;a\n-2;b\n",
    "bars": "x|y\n1.5|a\n-2|b\n",
    "decimal commas": "x;y\n1,5;2,5\n-2;3,5\n",
    "decimal commas that could be thousands": "x;y\n1,500;a\n-2,000;b\n",
    "spaces": ' x , y\n 1.5\u00a0, a\n" -2 " ,b\n',
    "letter case": "X,Y\n1.5,a\n-2,b\n",
    "exact case wins": "X,x\n7,1.5\n7,-2\n",
    "blank rows": "\nx,y\n\n1.5,a\n,\n  \n-2,b\n,\n\n",
    "title": 'The "x" survey, 2020\n\nx,y\n1.5,a\n-2,b\n',
    "padded title": "Results,,\nx,y,\n1.5,a,\n-2,b,\n",
    "title that is the name": "x\nx,y\n1.5,a\n-2,b\n",
    "separator line": "sep=;\nx;y\n1.5;a\n-2;b\n",
    "trailing separators": "x,y\n1.5,a,\n-2,b,\n",
    "index column": ",x\n0,1.5\n1,-2\n",
    "a group named Total": "g,x\nTotal,1.5\nTotal,-2\n",
    "spellings": "x\n+.15E1\n\u22122.\n",
    "faults in other columns": "x,y,y\n1.5,,1\n-2,NA,oops\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_saved_file_reads_like_a_clean_one(run, content):
    assert run(content) == [1.5, -2]


REFUSED = {
    "stray word": ("x\n1\n2\noops\n", "t.csv:4: 'oops' in column 'x' is not a number"),
    "stray word first": ("x\noops\n1\n2\n", "t.csv:2: 'oops'"),
    "hexadecimal": ("x\n1\n0x10\n", "t.csv:3: '0x10'"),
    "lines in a cell count": ('y,x\n"a\r\nb",1\nc,2\nd,2e\n', "t.csv:5: '2e'"),
    "thousands or decimal": ('x,y\n"1,234",a\n', "t.csv:2: '1,234' in column 'x' is ambiguous"),
    "thousands among points": ('x\n1.5\n"1,234"\n', "t.csv:3: '1,234' in column 'x' is ambiguous"),
    "points among commas": ("x;y\n1.234;2,5\n", "t.csv:2: '1.234' in column 'x' is ambiguous"),
    "points and semicolons": (
        "x;y\n987;a\n1.234;b\n",
        "t.csv:3: '1.234' in column 'x' is ambiguous",
    ),
    "dollars": ('x\n"$1,200"\n-$5\n', "t.csv:2: '$1,200' in column 'x' is not a number"),
    "pounds": ("x\n\u00a35\n", "t.csv:2: '\u00a35' in column 'x' is not a number"),
    "per cent": ("x;y\n12,5\u00a0%;a\n", "%' in column 'x' is not a number"),
    "two marks": ("x;y\n1,5;a\n2,5;a\n3.5;a\n", "t.csv:4: '3.5' in column 'x' has another"),
    "two columns": ("Title\nx,x\n1,2\n", "t.csv:2: 'x' is ambiguous: two columns"),
    "short row": ("x,y\n1,2\n3\n", "t.csv:3: the row is ragged: it has 1 cell,"),
    "long row": ("x,y\n1,2\n3,4,5\n", "t.csv:3: the row is ragged: it has 3 cells"),
    "stray comma before an empty cell": ("x,y\n900,a\n1,234,\n", "t.csv:3: the row is ragged"),
    "stray comma in the first row": ("g,x,y\nAl,3,4,\nBo,5,\n", "t.csv:2: the row is ragged"),
    "a wider table below": ("g,x\na,1\n\ng,x,z\nc,3,1\n", "t.csv:4: the row is ragged"),
    "a second header": ("x,y\n1,2,\n3,4,\nx,y\n5,6\n", "t.csv:2: the row is ragged"),
    "commas in names and numbers": ("x, kg;y, cm\n61,5;172,5\n", "its columns: x, kg, y, cm"),
    "comma in one column": ("x\n1,5\n2,5\n", "pass --decimal ,"),
    "open quote": ('x,y\n1,a\n2,"b\n3,c\n', "t.csv:3: a quote opens here and is never closed"),
    "quote that would swallow a row": ('x,y\n1,"Big" Joe\n2,"Al"\n', "t.csv:2: a quoted cell goes"),
    "empty cell": ("x,y\n1,2\n,3\n", "t.csv:3: column 'x' has a missing value"),
    "empty cell in one column": ('x\n1\n""\n', "t.csv:3: column 'x' has a missing value"),
    "row of totals": ("g,x\na,1\nb,2\nTotal,3\n\n", "t.csv:4: the last row looks like a total"),
    "empty file": ("", "t.csv: it has no header"),
    "no header": ("1,2\n3,4\n", "it has no column 'x'"),
    "a label is not a header": ("g,v\na,1\nx,2\nb,3\n", "no column 'x'"),
    "UTF-16": ("x\n1\n".encode("utf-16"), "not UTF-8"),
    "Latin-1 label": ("x\nJos\xe9\n".encode("latin-1"), "t.csv:2: a label in column 'x' is not"),
    "zero byte": ("x\n" + "1\n" * 400 + "2\0\n", "t.csv:402: the row holds a zero byte"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_refused_with_its_line_and_cause(run, content, message):
    assert message in run(content, status=1)


def test_a_dropped_footnote_does_not_hide_a_total(run):
    content = "g,x\na,1\nb,2\nTotal,3\nSource: ours,\n"
    assert "t.csv:4: the last row looks like" in run(content, "--missing", "drop", status=1)


@pytest.mark.parametrize("verb", ["run", "stats"])
def test_a_parameter_that_is_nearly_a_column_gets_a_suggestion(cli, tmp_path, verb):
    (tmp_path / "t.csv").write_text("Height,y,mg\n1,2,3\n")
    line = [verb, "-e", "sum(hieght * y * mu)", "--data", "t.csv"]
    messages = cli(*line, status=int(verb == "run")).stderr
    assert "no column 'hieght'; did you mean 'Height'?" in messages
    assert "'mg'" not in messages


def test_a_long_file_of_cr_lines_with_one_lf_in_a_cell(run):
    content = 'x,y\r1,"a\nb"\r' + f"1,{'c' * 97}\r" * 50_000
    assert run(content, expression="sum(x)") == 50_001


def test_options_settle_what_is_ambiguous(run):
    assert run('x\n"1,234"\n', "--decimal", ".") == [1234]
    assert run("x\n1,234\n", "--decimal", ",") == [1.234]
    assert run("x:y\n1:2\n", "--separator", ":") == [1]
    assert run('x\n"1,234"\n"12,345.5"\n') == [1234, 12345.5]


@pytest.mark.parametrize("gap", [" ", "\u00a0", "\u202f", "'"])
def test_spaces_and_apostrophes_separate_thousands(run, gap):
    assert run("x;y\n3_750,5;a\n-1_234_567;b\n".replace("_", gap)) == [3750.5, -1234567]
    assert run("x\n4_800\n1_000.25\n".replace("_", gap)) == [4800, 1000.25]
    assert "t.csv:4: '12" in run("x\n1\n2\n12_34\n".replace("_", gap), status=1)


def test_a_label_column_must_be_in_one_of_the_files(run, tmp_path):
    (tmp_path / "u.csv").write_text("Zip code\n30\n4\n")
    both = ["x=t.csv:x", "g=u.csv:zip_code", "--labels"]
    assert run("x\n5\n6\n", *both, "zip_code", expression="x[g]") == [5, 6]
    assert "no column 'zip_cod'" in run("x\n5\n6\n", *both, "zip_cod", status=1)
    assert "did you mean 'year'" in run("x,year\n1,2\n", "--labels", "yaer", status=1)
    assert "no CSV file is read" in run("", "x=1", "--labels", "x", status=1)


@pytest.mark.parametrize("slip", ["PEAR", "pear.", "\uff50ear"])
def test_labels_that_look_like_one_are_pointed_out(cli, tmp_path, slip):
    (tmp_path / "t.csv").write_text(f"g\npear\npear-\n{slip}\n")
    arguments = ["run", "-e", "bincount(g)", "g=t.csv:g"]
    assert f"'pear' and '{slip}' in column 'g' count as two" in cli(*arguments).stderr
    assert cli(*arguments, "--labels", "g").stderr == ""


def test_column_names_match_loosely_and_typos_get_a_suggestion(run):
    content = "Sepal.Length,Body Mass (g),\u0394t,a:b\n1,2,3,4\n"
    columns = "x=t.csv:sepal_length,body_mass_g,\u03b4t,a:b"
    assert run(content, columns) == [[1, 2, 3, 4]]
    assert "did you mean 'Sepal.Length'" in run(content, "x=t.csv:Sepal.Lenght", status=1)
    assert "did you mean 'minutes'" in run("Waits\nminutes\n1\n", "x=t.csv:minute", status=1)
    assert "name a column" in run(content, "x=t.csv", status=1)


def test_a_matrix_has_an_intercept_and_bools_but_no_labels(run):
    content = "a,b,c\n2,yes,u\n3,no,v\n"
    assert run(content, "x=t.csv:1,b,a") == [[1, 1, 2], [1, 0, 3]]
    assert "'c' holds labels" in run(content, "x=t.csv:a,c", status=1)


def test_bools(run):
    assert run("x\nYes\nno\nTRUE\nFalse\n", expression="~x") == [False, True, False, True]
    assert run("x\nyes\nNA\n", "--missing", "nan") == [1, "nan"]


def test_labels_index_in_sorted_order(run):
    def positions(content, *options):
        return run(content, "x=t.csv:x", "p=[0, 10, 20]", *options, expression="p[x]")

    assert positions("x\npear\nnone\napple\npear\n") == [20, 10, 0, 20]
    assert positions("x\nSan Jos\u00e9\nSan\u00a0Jose\u0301\nZ\n") == [0, 0, 10]
    assert positions("x\nyes\nno\nmaybe\n") == [20, 10, 0]
    assert positions("x\n9\n10\nNA\n", "--labels", "x") == [10, 0, 20]


@pytest.mark.parametrize("cell", ["", "NA", "n/a", "#N/A", "NaN", "null", "None", ".", "-", "?"])
def test_missing_values(run, cell):
    assert run(f"x,y\n1,a\n{cell},b\n3,c\n", "--missing", "nan") == [1, "nan", 3]


def test_dropping_removes_whole_rows_and_their_labels(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x,g,unused\n1,b,\nNA,a,1\n3,,1\n4,c,1\n")
    arguments = ["run", "-e", "x + p[g]", "--data", "t.csv", "p=[10, 20]", "--missing"]
    done = cli(*arguments, "drop")
    assert done.stdout.split() == ["11.0", "24.0"]
    assert "dropped 2 rows" in done.stderr
    assert "t.csv:4: column 'g'" in cli(*arguments, "nan", status=1).stderr


def test_a_file_with_no_rows(run):
    assert run("x,y\n") == []


def test_numbers_are_rounded_correctly(cli, tmp_path, rng):
    any_bits = rng.integers(0, 0x7FF << 52, 4000).view(np.float64)
    usual = rng.normal(size=8000) * 10.0 ** rng.integers(-12, 20, 8000)
    cells = [repr(value) for value in [*any_bits.tolist(), *usual.tolist()]]
    for value in usual.tolist():
        half_way = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
        cells += [f"{half_way:.18e}", f"{half_way:.24e}", f"{value:.6f}"]
    for digits in rng.integers(1, 10**18, 20_000) >> rng.integers(0, 60, 20_000):
        cells.append(f"{digits}e{rng.integers(-29, 30)}")
    cells += [f"{2**bit + step}.5" for bit in (52, 53) for step in range(-2, 3)]
    cells += ["9999999999999999999e27", "1e-27", "1e23", "0.99999999999999999", "-0.0e5"]
    cells += ["9007199254740993", "-0", "1e400", "1e-400", "4.9e-324", "1e00000000000000000000001"]
    cells += ["0." + "0" * 30 + "1", "18446744073709551616", "-inf", "Infinity"]
    (tmp_path / "t.csv").write_text("x\n" + "\n".join(cells))
    cli("run", "-e", "x", "x=t.csv:x", "-o", "x.npy")
    assert np.load(tmp_path / "x.npy").tobytes() == b"".join(
        struct.pack("d", float(cell)) for cell in cells
    )


@pytest.mark.parametrize("note", ["plain", '"a\n1,b,\n""c"""'], ids=["lines", "cells that span"])
def test_a_file_of_many_buffers(cli, tmp_path, note):
    rows = 300_000
    content = "x,g,note\r\n" + "".join(f"{i},g{i * 7 % 10},{note}\r\n" for i in range(rows))
    (tmp_path / "t.csv").write_bytes(content.encode())
    arguments = ["run", "-e", "x + p[g]", "--data", "t.csv", f"p={list(range(10))}", "-o", "x.npy"]
    cli(*arguments)
    assert np.array_equal(np.load(tmp_path / "x.npy"), np.arange(rows) + np.arange(rows) * 7 % 10)

    (tmp_path / "t.csv").write_bytes(content.encode() + b"oops,g1,a\n")
    line = content.count("\n") + 1
    assert f"t.csv:{line}: 'oops'" in cli(*arguments, status=1).stderr


@pytest.mark.parametrize(("separator", "line_end"), [(",", "\n"), ("\t", "\r\n"), (";", "\r")])
def test_plain_and_awkward_rows_mix_as_in_pythons_reader(cli, tmp_path, rng, separator, line_end):
    cells = ["a", "b c", " d ", "e\tf", "5'1\"", '"g"', '" h "', '"i,;j"', '"k""l"', '"m\nn"']
    cells += ['"""o"""', '"p\r\n,q"', "r" * 70, '"' + "s," * 40 + '"', "\u00e9"]
    cells = [cell for cell in cells if cell[0] == '"' or separator not in cell]
    rows = [["u", "g", "v", "h"], *rng.choice(cells, (6000, 4)).tolist()]
    text = line_end.join(separator.join(row) for row in rows)
    (tmp_path / "t.csv").write_bytes(text.encode())
    expected = list(csv.DictReader(io.StringIO(text, newline=""), delimiter=separator))
    done = cli("run", "-e", "g, h, bincount(g), bincount(h)", "--data", "t.csv", "--json")
    answer = json.loads(done.stdout)
    for i, name in enumerate("gh"):
        labels = answer["labels"][f"output_{i + 2}"][0]
        assert [labels[k] for k in answer["outputs"][i]] == [row[name].strip() for row in expected]


def test_an_endless_row_is_refused(run):
    assert "t.csv:3: the row is longer" in run('x,y\n1,a\n2,"' + "3,b\n" * 2_000_000, status=1)


def test_standard_input(cli):
    done = cli("run", "-e", "sum(x * y)", "--data", "-", input="x;y\n1,5;2\n3;4\n")
    assert done.stdout == "15.0\n"


def test_csv_spectrum(cli, data):
    files = sorted((data / "csv-spectrum").glob("*.csv"))
    assert files
    for path in files:
        rows = json.loads(path.with_suffix(".json").read_text())
        for name in rows[0]:
            cells = [row[name] for row in rows if row[name]]
            options = [f"g={path}:{name}", "--labels", name, "--missing", "drop", "--json"]
            answer = json.loads(cli("run", "-e", "g, bincount(g)", *options).stdout)
            labels = answer["labels"]["output_1"][0]
            assert [labels[position] for position in answer["outputs"][0]] == cells, path


@pytest.mark.parametrize("name", ["grunfeld", "penguins", "randhie", "strikes"])
def test_real_files_read_as_in_pandas(cli, data, tmp_path, name):
    path = data / "real" / f"{name}.csv"
    frame = pd.read_csv(path).select_dtypes("number")
    cli("run", "-e", "X", f"X={path}:{','.join(frame)}", "--missing", "nan", "-o", "X.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "X.npy"), frame.to_numpy())


def test_written_labels_stay_text_in_a_spreadsheet(cli, tmp_path):
    guarded = ["#REF!", "$5", "(5)", "+1 555", "007", "1.2.2020", "2020-01-01 10:00", "5 PM"]
    guarded += ["=SUM(A1:A9)", "@home", "SEPT2", "TRUE"]
    plain = ['a,"b"', "a1", "may", "plain"]
    labels = guarded + plain
    with open(tmp_path / "t.csv", "w", newline="") as file:
        csv.writer(file).writerows([["g"], *([label] for label in labels)])
    cli("run", "-e", "bincount(g)", "g=t.csv:g", "-o", "counts.csv")
    with open(tmp_path / "counts.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["label", "output"]
    assert [row[0] for row in rows] == ["'" + label for label in guarded] + plain
