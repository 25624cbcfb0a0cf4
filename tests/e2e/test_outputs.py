"""What a command that writes may replace, and what it must leave alone."""
import gzip
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness import ROOT, run
from recording import stored

SAMPLED = ROOT / "tests" / "results" / "1" / "sampled.ctk"
FORMATS = ["html", "folded", "pprof", "perfetto"]
COUNT = ["stat", "-e", "page-faults"]


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("line, status", [
    ("record -o mine touch ran", 125), ("record --calibrate -o mine touch ran", 125), ("stat -o mine touch ran", 125),
    ("isa -o mine touch ran", 125), ("record --html mine touch ran", 125), ("record -o link touch ran", 125),
    (f"merge -o mine {SAMPLED}", 2), ("import counts -o mine", 2), (f"export {SAMPLED} -o link", 2)])
def test_a_file_of_the_users_is_refused_before_anything_runs(line, status):
    Path("mine").write_text("program model\n")
    Path("link").symlink_to("mine")
    Path("counts").write_text("5,,page-faults,100,100.00,,\n")
    before = files()
    errors = run(*line.split(), status=status).stderr
    assert "would be lost" in errors and ("mine" in errors or "link" in errors) and files() == before


@pytest.mark.parametrize("name", ["run.ctk.old", "run.ctk-journal", "run.ctk.old-journal"])
def test_nor_are_the_names_beside_a_result_taken(name):
    Path("run.ctk").write_bytes(SAMPLED.read_bytes())
    Path(name).write_text("my notes\n")
    before = files()
    assert name in run("record", "-o", "run.ctk", "touch", "ran", status=125).stderr and files() == before


def test_a_man_page_replaces_only_a_man_page():
    for _ in range(2):
        run("help", "--man-pages", ".")
    Path("clocktick.1").write_text("the log of rank 1\n")
    assert "would be lost" in run("help", "--man-pages", ".", status=2).stderr
    assert Path("clocktick.1").read_text() == "the log of rank 1\n"


def test_another_programs_database_is_no_result():
    with closing(sqlite3.connect("stations.db")) as database:
        database.execute("CREATE TABLE runs (x)")
    assert "would be lost" in run("merge", "-o", "stations.db", SAMPLED, status=2).stderr


@pytest.mark.parametrize("format, content", [
    ("html", b"<!doctype html>\n<title>clocktick</title>\n"), ("folded", b"nx 100\nny 200\n"),
    ("folded", b"main;f 1\nand then some prose\n"), ("pprof", gzip.compress(b"data", mtime=0)),
    ("perfetto", b'{"traceEvents":[]}\n')])
def test_an_export_leaves_a_lookalike_alone(format, content):
    Path("mine").write_bytes(content)
    run("export", SAMPLED, "--to", format, "-o", "mine", status=2)
    assert files() == {"mine": content}


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_replaces_an_empty_file_and_its_own_format_only(format):
    Path("out").touch()
    for _ in range(2):
        run("export", SAMPLED, "--to", format, "-o", "out")
    before = files()
    for other in set(FORMATS) - {format}:
        run("export", SAMPLED, "--to", other, "-o", "out", status=2)
    run("merge", SAMPLED, "-o", "out", status=2)
    assert files() == before and before["out"]


def test_a_file_that_the_program_makes_is_kept():
    errors = run("record", "--html", "index.html", "sh", "-c", "echo mine > index.html", status=125).stderr
    assert "clocktick.ctk is saved" in errors and Path("index.html").read_text() == "mine\n"


@pytest.mark.parametrize("command", ["merge", "export"])
def test_a_link_is_followed_to_a_file_that_is_not_there_yet(command):
    Path("link").symlink_to("target")
    run(command, SAMPLED, "-o", "link")
    assert Path("link").is_symlink() and sorted(os.listdir()) == ["link", "target"]


def test_devices_and_redirected_output():
    run("export", SAMPLED, "-o", "/dev/null")
    run("record", "-o", "/dev/null", "true", status=125)
    with open("log", "a") as log:
        run("record", "-o", "/dev/stdout", "echo", "lost", stdout=log, status=125)
        print("earlier", file=log, flush=True)
        run("export", SAMPLED, "--to", "folded", "-o", "/dev/stdout", stdout=log)
    assert Path("log").read_text().startswith("earlier\nstart;") and os.listdir() == ["log"]


def test_runs_that_fail_at_once_never_evict_the_last_good_result():
    def record(script, status=0):
        run(*COUNT, "-o", "run.ctk", "sh", "-c", script, status=status)
        return [stored("runs", path)[0]["command"].split()[-1].strip("'") for path in sorted(os.listdir())]
    record(": good")
    for status in 1, 2:
        assert record(f"exit {status}", status) == [str(status), "good"]
    assert record("kill -9 $$ # killed", 137) == ["killed", "good"]
    assert record(": better") == ["better", "good"]
    assert record(": best") == ["best", "better"]
    os.truncate("run.ctk", 0)
    assert record(": last") == ["last", "better"]
