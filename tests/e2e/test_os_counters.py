"""The os.* counters, against getrusage and arithmetic."""
import os
import shutil

import pytest
from pytest import approx

from harness import program, run, statistical, view
from recording import finish, needs_cpus, needs_perf, ordinary_user, recording, started, stored, work

pytestmark = [statistical, needs_perf]
NAMES = ["cpu-use", "resident-memory", "page-faults", "context-switches", "bytes-read", "bytes-written"]
COLUMNS = ",".join(f"os.{name}" for name in NAMES)
PAGE = os.sysconf("SC_PAGE_SIZE")


def consume(steps):
    return [program("collect/consume.c", "-pthread"), *steps.split()]


def counters(path="clocktick.ctk", delay=0):
    """The totals, and CPU seconds. Whatever is there must cover the whole run."""
    report = view("report", path, "--by", "total", "--columns", COLUMNS)
    found = {name: report["rows"][0][f"os.{name}"] for name in NAMES}
    for name in NAMES:
        assert report["columns"][f"os.{name}"]["coverage"] == (0 if found[name] is None else 1)
    return {**found, "cpu": found["cpu-use"] * (stored("runs", path)[0]["duration"] / 1e9 - delay)}


@pytest.mark.parametrize("steps, megabytes", [
    ("copy 1", 1),
    ("spin 100 touch 5000 yield 300 copy 20", 20),
    ("child 3 spin 40 touch 2000 yield 100 copy 5 end 0 nap 30", 15),
    ("child 500 touch 10 yield 2 end 0", 0),
    ("thread 300 touch 10 yield 20 nap 30 end 0 nap 30", 0),
])
def test_totals_match_getrusage(steps, megabytes):
    seconds, faults, switches = map(float, run("record", *consume(steps + " usage 0")).stdout.split())
    found = counters()
    assert found["cpu"] == approx(seconds, abs=0.02)
    assert found["page-faults"] == approx(faults, abs=60)
    assert found["context-switches"] == approx(switches, abs=15)
    assert found["bytes-read"] == approx(megabytes * 1e6, abs=10000)
    assert found["bytes-written"] == approx(megabytes * 2e6, abs=100)


def test_each_stage_shows_at_its_own_time():
    run("record", *consume("thread 20 yield 50 end 0 nap 200 touch 10000 nap 200 copy 10 nap 200"))
    rows = view("timeline", "--buckets", 100, "--columns", COLUMNS)["rows"]
    switching, faulting, reading = (max(range(100), key=lambda i: rows[i][f"os.{name}"])
                                    for name in ("context-switches", "page-faults", "bytes-read"))
    assert switching < faulting < reading
    switches = [row["os.context-switches"] for row in rows]
    assert sum(switches[faulting:]) < sum(switches[:faulting]) / 2  # a busy machine adds some to every stage
    assert rows[reading]["os.resident-memory"] == approx(10000 * PAGE, abs=6e6)
    assert rows[switching]["os.resident-memory"] < 8e6
    assert min(row["os.cpu-use"] for row in rows) == 0


def test_children_that_nobody_waits_for_stay_counted():
    run("record", *consume("disown 0 child 2 touch 3000 copy 4 nap 300 end 0 nap 100"))
    found = counters()
    assert found["page-faults"] == approx(6500, abs=500) and found["bytes-written"] == 16e6


def test_the_delay_is_left_out():
    with recording("--delay", 0.7, *consume("touch 3000 copy 3 read 0 touch 1000 copy 1")) as recorder:
        finish(recorder, send="\n")
    found = counters(delay=0.7)
    assert found["page-faults"] == approx(1000, abs=50) and found["bytes-written"] == 2e6


@pytest.mark.parametrize("option, megabytes", [("-p", 7), ("-t", 2)])
def test_attaching_counts_from_then(option, megabytes):
    with started(*consume("copy 9 usage 0 read 0 copy 2 thread 1 copy 5 end 0 nap 300")) as target:
        target.stdout.readline()
        with recording(option, target.pid) as recorder:
            finish(target, send="\n")
            finish(recorder)
    assert counters()["bytes-written"] == megabytes * 2e6


def test_a_child_from_before_attaching_is_left_out():
    with started(*consume("child 1 copy 9 usage 0 read 0 copy 3 end 0 copy 1 nap 300")) as target:
        target.stdout.readline()
        with recording("-p", target.pid) as recorder:
            finish(target, send="\n")
            finish(recorder)
    assert 2e6 <= counters()["bytes-written"] <= 8e6  # its last moments cannot be told from its parent's


def test_an_ordinary_user_gets_the_last_bytes():
    with ordinary_user() as (folder, run_there):
        shutil.copy(consume("")[0], folder)
        run_there("./clocktick", "record", "./consume", "copy", 1)
        assert counters(folder / "clocktick.ctk")["bytes-written"] == 2e6


@needs_cpus
def test_the_machine_includes_the_command():
    run("record", "-a", "-F", 10, *consume("spin 150 touch 5000 yield 500"))
    found = counters()
    assert found["cpu"] > 0.08 and found["cpu-use"] < os.cpu_count() * 1.3
    assert found["page-faults"] > 5000 and found["context-switches"] > 500
    assert 5000 * PAGE < found["resident-memory"] < os.sysconf("SC_PHYS_PAGES") * PAGE


@needs_cpus
@pytest.mark.skipif(os.cpu_count() < 2, reason="one CPU is the whole machine")
def test_some_cpus_have_only_their_use():
    run("record", "-C", 0, "-F", 10, *consume("nap 200"))
    assert [name for name, value in counters().items() if value is not None] == ["cpu-use", "cpu"]


def test_the_waiting_of_threads_too_short_to_read_is_missing_and_not_zero():
    run("record", "sh", "-c", f"kill -STOP $PPID; {work()} early 300; kill -CONT $PPID")
    coverage = {event["name"]: event["coverage"] for event in stored("events")}
    assert coverage["os.ready-time"] == 0 < coverage["os.cpu-use"]
