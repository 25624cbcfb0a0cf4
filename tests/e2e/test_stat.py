"""stat, with the events that every kernel has."""
import csv
import json
import os
import signal
import statistics
from pathlib import Path

import pytest

from harness import CLOCKTICK, run, statistical, view
from recording import finish, needs_cpus, needs_no_pmu, needs_perf, started, stored, wait_for, watchpoint, work

pytestmark = needs_perf
# Stores 100 times in its first run, 200 in its second, and so on.
GROWING = "echo >> runs; exec {} store $(wc -l < runs)00"


def stat(*arguments, **options):
    return json.loads(run("stat", "--format", "json", *arguments, **options).stderr)


def test_a_count_is_exact_and_the_status_is_the_programs():
    table = stat("-e", watchpoint(), "sh", "-c", f"{work()} store 300; {work()} store 45; exit 7", status=7)
    assert table["rows"][0][watchpoint()] == 345 and table["columns"][watchpoint()]["method"] == "counted"
    assert os.listdir() == []


def test_repeats_are_averaged_in_every_view():
    table = stat("-r", 3, "-o", "r.ctk", "-e", watchpoint(), "--metric", "t=duration_time",
                 "sh", "-c", GROWING.format(work()))
    assert table["rows"][0][watchpoint()] == pytest.approx(200)
    assert table["rows"][0][watchpoint() + ":stddev"] == pytest.approx(statistics.stdev([100, 200, 300]))
    assert table["rows"][0]["t"] == pytest.approx(statistics.mean(r["duration"] for r in stored("runs", "r.ctk")) / 1e9)
    assert view("report", "r.ctk")["rows"][0][watchpoint()] == pytest.approx(200)
    assert sum(row[watchpoint()] or 0 for row in view("timeline", "r.ctk")["rows"]) == pytest.approx(200)


def test_duration_time_leaves_out_the_delay():
    [row] = stat("--delay", 0.1, "-d", 0.05, "-o", "d.ctk", "-e", "cs", "--metric", "t=duration_time",
                 "sleep", 60)["rows"]
    assert row["t"] == pytest.approx(stored("runs", "d.ctk")[0]["duration"] / 1e9 - 0.1)


def test_an_interrupted_repetition_is_left_out():
    script = f"{work()} store 100; test -e ran || exec touch ran; {work()} store 999; kill -INT $PPID; exec sleep 60"
    table = stat("-r", 5, "-e", watchpoint(), "sh", "-c", script, status=130)
    assert table["rows"][0][watchpoint()] == 100 and any("left out" in note for note in table["notes"])


def test_intervals_add_up_to_the_total():
    text = run("stat", "-I", 50, "--format", "csv", "-e", watchpoint(), work(),
               "store", 70, "nap", 1500, "store", 5).stderr
    lines = [line for line in text.splitlines() if not line.startswith("clocktick: note:")]
    counts = [float(row[watchpoint()]) for row in csv.DictReader(lines)]
    assert sum(counts) == 75 and 0 in counts


def test_a_command_by_cpu():
    cpu = max(os.sched_getaffinity(0))
    rows = stat("--by", "cpu", "-e", watchpoint(), "taskset", "-c", cpu, work(), "store", 50)["rows"]
    assert {row["cpu"]: row[watchpoint()] for row in rows if row[watchpoint()]} == {cpu: 50}


def attached(target, *options):
    """Counts a workload that waits at a `read` step, until it exits."""
    with started(CLOCKTICK, "stat", "--format", "json", "-o", "a.ctk", "-e", watchpoint(), *options) as counter:
        wait_for(lambda: Path("a.ctk").exists() or counter.poll() is not None)
        finish(target, send="\n")
        return json.loads(finish(counter))["rows"]


def threads_of(process, count):
    wait_for(lambda: len(os.listdir(f"/proc/{process.pid}/task")) == count)
    return sorted(map(int, os.listdir(f"/proc/{process.pid}/task")))


def test_a_process_is_counted_from_the_attach_on_with_its_old_and_new_threads():
    with started(work(), "store", 999, "breed", 3, "read", 0, "store", 7, "release", 0, "breed", 2,
                 "release", 0) as target:
        threads = threads_of(target, 4)
        rows = attached(target, "-p", target.pid, "--by", "thread")
    assert {row["tid"]: row[watchpoint()] for row in rows} == {
        tid: 7 + 2 * 10 if tid == target.pid else 10 for tid in threads}


def test_a_thread_is_counted_alone():
    with started(work(), "breed", 3, "read", 0, "store", 7, "release", 0, "breed", 2, "release", 0) as target:
        other = next(tid for tid in threads_of(target, 4) if tid != target.pid)
        assert attached(target, "-t", f"{target.pid},{other}")[0][watchpoint()] == 7 + 10


def test_an_attached_process_outlives_the_count():
    with started(work(), "say", 1, "read", 0) as target:
        target.stdout.readline()
        assert stat("-e", watchpoint(), "-p", target.pid, "-d", 0.1, "-r", 2)["rows"][0][watchpoint()] == 0
        assert stat("-e", watchpoint(), "-p", target.pid, work(), "store", 5)["rows"][0][watchpoint()] == 0
        with started(CLOCKTICK, "stat", "-o", "a.ctk", "-e", "task-clock", "-p", target.pid,
                     preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as counter:
            wait_for(Path("a.ctk").exists)
            counter.send_signal(signal.SIGINT)
            assert "task-clock" in counter.communicate(timeout=60)[1]
        finish(target, send="\n")
    assert str(target.pid) in run("stat", "-p", target.pid, status=125).stderr


@pytest.mark.parametrize("arguments, words", [
    (["--metric", "x=page-fualts/2"], "page-faults"), (["--by", "function"], "clocktick record"),
    (["-r", 2, "-I", 10], "timeline"), (["--cpu", "zen4"], "--dry-run"), (["-e", "cs,cs"], "twice")])
def test_misuse_is_refused_before_the_program_runs(arguments, words):
    assert words in run("stat", *arguments, "touch", "ran", status=125).stderr and os.listdir() == []


@pytest.mark.parametrize("arguments", [("stat", "--multi-run"), ("stat", "-r", 2), ("record", "--calibrate")])
def test_a_rank_is_not_run_again(arguments):
    job = {**os.environ, "OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}
    assert "parallel job" in run(*arguments, "true", status=125, env=job).stderr


@needs_no_pmu
def test_without_a_pmu_cycles_are_missing():
    table = stat("-e", "task-clock,cycles", "true")
    assert table["rows"][0]["cycles"] is None and table["rows"][0]["task-clock"] > 0
    assert any("no PMU" in note for note in table["notes"])
    assert "no PMU" in run("stat", "-e", "cycles", "true", status=125).stderr


@needs_cpus
@pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr").exists(), reason="there is no msr PMU")
def test_the_tsc_is_counted_and_never_sampled():
    row = stat("-e", "msr/tsc/,task-clock", work(), "early", 100)["rows"][0]
    assert 0.5 < row["msr/tsc/"] / row["task-clock"] < 6  # GHz
    assert "uncore" in run("record", "-e", "msr/tsc/", "true", status=125).stderr
    assert "same time axis" in run("record", "-e", "cpu-clock,msr/tsc/", work(), "early", 100).stderr
    assert view("report", "--by", "total")["columns"]["msr/tsc/"]["total"] > 0


@statistical
def test_calibration_stores_a_period_for_1000_samples_a_cpu_second():
    run("record", "--calibrate", "-e", "page-faults,cpu-clock", work(), "touch", 20000, "early", 300)
    columns = view("report")["columns"]
    assert columns["page-faults"]["period"] > 1
    assert columns["page-faults"]["samples"] == pytest.approx(columns["cpu-clock"]["samples"], rel=0.6)
