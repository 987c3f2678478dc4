"""The cache of compiled code on disk."""

import subprocess

import numpy as np
import pytest
import suffice


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SUFFICE_CACHE", str(tmp_path / "deep" / "cache"))
    return tmp_path / "deep" / "cache"


def entries(folder):
    return sorted(folder.glob("*/*"))


def compile_and_check(factor=3):
    assert suffice.jit(f"sum(x * x + {factor})")(np.arange(4.0)) == 14 + 4 * factor


def test_an_entry_is_private_and_reused(folder):
    compile_and_check()
    (entry,) = entries(folder)
    written = entry.stat()
    assert not (folder.stat().st_mode | written.st_mode) & 0o077
    compile_and_check()
    assert entry.stat().st_ino == written.st_ino
    compile_and_check(4)
    assert len(entries(folder)) == 2


def test_damaged_entries_are_replaced(folder):
    compile_and_check(4)
    (other,) = entries(folder)
    compile_and_check()
    (entry,) = set(entries(folder)) - {other}
    whole = entry.read_bytes()
    flipped = whole[:200] + bytes([whole[200] ^ 1]) + whole[201:]
    for damaged in [b"", whole[:10], whole[:-1], flipped, other.read_bytes()]:
        entry.write_bytes(damaged)
        compile_and_check()
        assert entry.read_bytes() == whole


def test_a_folder_that_others_can_write_is_not_used(folder):
    compile_and_check()
    (entry,) = entries(folder)
    entry.write_bytes(b"left alone")
    entry.parent.chmod(0o777)
    compile_and_check()
    assert entry.read_bytes() == b"left alone"


def test_a_folder_that_cannot_be_made_is_no_error(folder):
    folder.parent.write_text("a file")
    compile_and_check()


def test_the_oldest_entries_go_when_it_is_full(folder, monkeypatch):
    compile_and_check()
    (entry,) = entries(folder)
    old = entry.rename(entry.with_name("code_old"))
    old.write_bytes(bytes(16_000))
    monkeypatch.setenv("SUFFICE_CACHE_MB", "1")
    compile_and_check()
    assert entries(folder) == [entry]


def test_processes_may_race(folder, command):
    line = [command, "run", "-e", "sum(x * x)", "x=[1, 2, 3]"]
    racers = [subprocess.Popen(line, stdout=subprocess.PIPE) for _ in range(8)]
    assert {float(racer.communicate()[0]) for racer in racers} == {14}
    assert len(entries(folder)) == 1


def test_finding_clearing_and_turning_off(folder, cli, monkeypatch):
    compile_and_check()
    (folder / "notes.txt").write_text("kept")
    assert cli("cache").stdout.strip() == str(folder)
    cli("cache", "--clear")
    assert (folder / "notes.txt").exists()
    monkeypatch.setenv("SUFFICE_CACHE", "off")
    compile_and_check()
    assert not entries(folder)
