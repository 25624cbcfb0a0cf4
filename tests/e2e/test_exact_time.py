"""Time beside exact counts is the program's own or is missing: against the CPU time that the program reads itself."""
import os
import platform
from pathlib import Path

import pytest

from harness import program, run, statistical, view

pytestmark = [statistical, pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")]


def record(*command):
    """The nanoseconds of the program's two phases, in each run."""
    Path("input").write_text("hello\n")
    with open("input") as source:
        done = run(*command, "--", program("exact/timed.c"), stdin=source, status=3)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert all(line[2] == "hello" for line in lines)
    return [(int(divide), int(descend)) for divide, descend, _ in lines]


def by(key, table):
    return {row[key]: row for row in table["rows"]}


def test_a_time_that_counting_changed_is_missing():
    (divide, _), = record("record", "--exact")
    table = view("report")
    functions = by("function", table)
    assert functions["divide"]["cpu-clock"] == pytest.approx(divide, rel=0.15)
    assert functions["descend"]["cpu-clock"] is None and functions["descend"]["gflops"] is None
    assert any(f"record --exact --multi-run -- {program('exact/timed.c')}" in note for note in table["notes"])
    lines = view("report", "--by", "line", "--where", "function=descend")["rows"]
    assert lines and not any(row["cpu-clock"] for row in lines)
    assert view("report", "--by", "total")["rows"][0]["cpu-clock"] is None
    phases = by("label", view("phases"))
    assert phases["divide"]["seconds"] > 0.85 * divide / 1e9 and phases["descend"]["seconds"] is None


@pytest.mark.parametrize("command", [["record", "--exact", "-g"], ["isa"]])
def test_a_second_run_gives_every_time(command):
    _, native = record(*command, "--multi-run")
    table = view("report")
    assert "--multi-run" not in " ".join(table["notes"])
    phases = by("label", view("phases"))
    for rows in by("function", table), phases:
        assert [rows[name]["cpu-clock"] for name in ("divide", "descend")] == pytest.approx(native, rel=0.15)
    assert phases["descend"]["seconds"] > 0.8 * native[1] / 1e9
    assert by("function", table)["divide"]["flops"] == 8 * 20000000
    thread, = view("report", "--by", "thread")["rows"]
    assert thread["instructions"] and thread["cpu-clock"] == pytest.approx(sum(native), rel=0.15)
    assert "cpu-clock" not in view("report", "--callers", "descend")["columns"]


def test_one_rank_cannot_run_twice():
    environment = {**os.environ, "OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}
    done = run("record", "--exact", "--multi-run", "--", "touch", "ran", env=environment, status=125)
    assert "one rank" in done.stderr and not Path("ran").exists()
