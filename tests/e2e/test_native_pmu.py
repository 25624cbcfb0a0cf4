"""The guest's checks on this host's own PMU, against perf stat."""
import json
import os
import shutil
import subprocess

import pytest

from harness import program, run, shares, statistical, view
from recording import HAS_PMU, needs_perf

pytestmark = [statistical, needs_perf,
              pytest.mark.skipif(not HAS_PMU or not shutil.which("perf"), reason="this machine has no PMU, or no perf")]
TURNS = 10**9
NAMES = [f"i{number}" for number in range(12)]
TWELVE = ",".join(f"instructions/name={name}/u" for name in NAMES)


def loops(mode="count"):
    return ["taskset", "-c", str(min(os.sched_getaffinity(0))), str(program("guest/loops.c")), mode, str(TURNS)]


def perf_stat(event):
    """On a hybrid CPU, the count of the core type that ran."""
    perf = subprocess.run(["perf", "stat", "-x,", "-e", event, *loops()], capture_output=True, text=True)
    assert perf.returncode == 0, perf.stderr
    return max(int(line.split(",")[0]) for line in perf.stderr.splitlines() if line[:1].isdigit())


def stat(*arguments):
    return json.loads(run("stat", "--format", "json", *arguments, *loops()).stderr)


def test_a_loops_instructions_and_ipc():
    [row] = stat("-e", "instructions:u,cycles:u")["rows"]
    assert row["instructions:u"] == pytest.approx(2 * TURNS, rel=0.001)
    assert row["ipc:u"] == pytest.approx(perf_stat("instructions:u") / perf_stat("cycles:u"), rel=0.5)  # SMT varies it


@pytest.mark.parametrize("options, margin", [(("-e", TWELVE), 0.1), (("--multi-run", "-e", TWELVE), 0.001)],
                         ids=["multiplexed", "multi-run"])
def test_twelve_events(options, margin):
    [row] = stat(*options)["rows"]
    assert [row[name] for name in NAMES] == pytest.approx([perf_stat("instructions:u")] * 12, rel=margin)


def test_a_group_that_is_too_large_is_split():
    table = stat("-e", f"{{{TWELVE}}}")
    assert "split" in " ".join(table["notes"])
    assert [table["rows"][0][name] for name in NAMES] == pytest.approx([2 * TURNS] * 12, rel=0.1)


def test_calibrated_cycles_split_75_to_25():
    run("record", "--calibrate", "-e", "cycles:u,cpu-clock", *loops("split"))
    table = view("report", "--no-inline")
    assert shares(table["rows"], "function", "cycles:u")["three_quarters"] == pytest.approx(75, abs=5)
    assert table["columns"]["cycles:u"]["samples"] == pytest.approx(table["columns"]["cpu-clock"]["samples"], rel=0.2)


def test_the_analyses_events_count_true():
    run("doctor", "--verify")


def test_each_analysis_of_the_core_gives_a_verdict():
    rows = view("analyses")["rows"]
    names = [row["name"] for row in rows if row["available"] == "yes" and row["name"] != "bandwidth"]
    assert "branch" in names
    for name in names:
        verdict = stat("--analysis", name, "--multi-run")["verdict"]
        assert not verdict.startswith("Too little"), name
