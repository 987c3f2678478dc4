"""The manual against the installed product: its examples, its links and its options."""

import re
import subprocess
from pathlib import Path

import pytest
from manual import Reader, agrees, blocks_of

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def prelude(build, tmp_path_factory):
    """Installs the build, and gives the shell commands that put it to use."""
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True)
    flags = "-Wall -Wextra -Werror"
    if "SUFFICE_SANITIZE:BOOL=ON" in (build / "CMakeCache.txt").read_text():
        flags += " -fsanitize=address,undefined"
    (library,) = prefix.glob("lib*/**/libsuffice.so")
    return f"""
        export PATH="{prefix}/bin:$PATH" LD_LIBRARY_PATH="{library.parent}"
        export PKG_CONFIG_PATH="{library.parent}/pkgconfig"
        cc() {{ command cc {flags} "$@"; }}
    """


@each_page
def test_examples(page, prelude, command, tmp_path, monkeypatch):
    for folder in ROOT.iterdir():
        if folder.is_dir() and not folder.name.startswith((".", "build")):
            (tmp_path / folder.name).symlink_to(folder)
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "suffice").symlink_to(command)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    reader = Reader(prelude)
    for block in blocks_of(page):
        reader.follow(block)


def test_output_is_compared_closely():
    assert agrees("sum  -432.6013501945715\n...\n1.5 ms", "sum -432.60135019457\na\nb\n20 us")
    assert agrees("3.401200", "3.401201")
    for printed in ["n 3 mean 14.1", "n 4 mean 14.0", "n 3 mean -14.0", "n 3 mean 14.0 x", ""]:
        assert not agrees("n 3 mean 14.0", printed)
    assert not agrees("-432.6013501945715", "-432.60135019")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@each_page
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_help_the_man_page_and_the_manual_have_the_same_options(cli):
    def options(text):
        return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text)) - {"--help", "--version"}

    commands = re.findall(r"^  ([a-z]+)  ", cli("--help").stdout, re.M)
    offered = options("".join(cli(name, "--help").stdout for name in commands))
    man_page = (ROOT / "docs" / "suffice.1").read_text().replace("\\-", "-").replace("\\fP", "")
    assert re.findall(r"^\.SS (\w+)$", man_page, re.M) == commands
    assert options(man_page) == offered
    assert offered <= options("".join(page.read_text() for page in PAGES))
