"""What record samples: its targets and its events."""
import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import CLOCKTICK, plain_build_only, program, run, statistical, view
from recording import (IS_ROOT, MS, about, finish, needs_cpus, needs_no_pmu, needs_paranoid_2, needs_perf,
                       ordinary_user, recording, started, stored, totals, wait_for, watchpoint, work)

pytestmark = needs_perf
TIMER = ("-e", "cpu-clock")


@statistical
def test_a_command_with_its_threads_and_children():
    done = run("record", *TIMER, "--", work(), "early", 150, "thread", 150, "child", 150)
    times = totals("cpu-clock")
    assert [times["early"], times["in_thread"], times["in_child"]] == [about(150)] * 3
    assert len(totals("cpu-clock", "thread")) == 3
    samples = int(re.search(r"recorded (\d+) samples of cpu-clock .* Next: clocktick report\n", done.stderr)[1])
    assert samples * MS == sum(times.values())
    [recorded] = stored("runs")
    assert (recorded["complete"], recorded["exit_status"]) == (1, 0) and recorded["duration"] > 450 * MS


@needs_no_pmu
def test_the_default_without_a_pmu_is_the_timer_and_one_line_says_why():
    lines = run("record", "--", work(), "early", 20).stderr.splitlines()
    assert len([line for line in lines if "no PMU" in line and "cpu-clock" in line]) == 1
    assert [(event["name"], event["frequency"]) for event in stored("events") if not event["is_background"]] \
        == [("cpu-clock", 1000)]


@statistical
def test_several_events_each_at_its_own_rate():
    run("record", "-c", 10, "-e", "{cpu-clock/freq=2000/,page-faults/name=faults/}", "-e",
        watchpoint().replace(":u", ":u/name=writes,period=1/"), "--", work(), "early", 100, "touch", 2000,
        "store", 500)
    assert totals("cpu-clock/freq=2000/")["early"] == about(100)
    assert totals("faults")["touch"] == pytest.approx(2000, abs=10 * os.cpu_count())
    assert totals("writes")["store"] == 500
    assert [(event["period"], event["coverage"]) for event in stored("events") if not event["is_background"]] \
        == [(500000, 1), (10, 1), (1, 1)]


@statistical
def test_delay_leaves_out_the_start():
    with started(CLOCKTICK, "record", *TIMER, "--delay", 1.5, "--", work(), "early", 20, "read", 0, "late",
                 100) as recorder:
        wait_for(Path("clocktick.ctk").exists)
        finish(recorder, send="\n")
    times = totals("cpu-clock")
    assert "early" not in times and times["late"] == about(100)


@statistical
def test_a_running_process_with_threads_and_children_that_start_later():
    with started(work(), "early", 50, "say", 1, "read", 0, "late", 100, "thread", 100, "child", 100) as target:
        target.stdout.readline()
        with recording(*TIMER, "-p", target.pid) as recorder:
            finish(target, send="\n")
            finish(recorder)
    times = totals("cpu-clock")
    assert "early" not in times and [times["late"], times["in_thread"], times["in_child"]] == [about(100)] * 3
    assert stored("runs")[0]["command"] == f"process {target.pid} (work)"


def test_threads_that_start_during_attaching_are_sampled_once_each():
    with started(work(), "breed", 300, "say", 1, "read", 0, "release", 0) as target:
        target.stdout.readline()
        with recording("-e", watchpoint(), "-p", target.pid) as recorder:
            finish(target, send="\n")
            finish(recorder)
    assert list(totals(watchpoint(), "thread").values()) == [10] * 300


@statistical
def test_one_thread_alone():
    with started(work(), "say", 1, "read", 0, "late", 100, "thread", 50) as target:
        target.stdout.readline()
        with recording(*TIMER, "-t", target.pid) as recorder:
            finish(target, send="\n")
            finish(recorder)
    times = totals("cpu-clock")
    assert times["late"] == about(100) and "in_thread" not in times


def test_too_few_descriptors_for_every_thread_cost_a_note():
    limit = 64 + 8 * os.cpu_count()
    with started(work(), "breed", limit, "say", 1, "read", 0) as target:
        wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) > limit)
        done = run("record", *TIMER, "-p", target.pid, "-d", 0.1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    assert re.search(rf"\d+ of {limit + 1} threads are not sampled.*ulimit -n", done.stderr)


@needs_cpus
@pytest.mark.parametrize("scope", ["all", "one"])
@statistical
def test_whole_cpus_include_a_process_that_was_already_running(scope):
    cpu = max(os.sched_getaffinity(0))
    with started("taskset", "-c", cpu, work(), "say", 1, "read", 0, "late", 150) as target:
        target.stdout.readline()
        with recording(*TIMER, *(["-a"] if scope == "all" else ["-C", f"{cpu},4000"])) as recorder:
            finish(target, send="\n")
            recorder.send_signal(signal.SIGINT)
            errors = finish(recorder)
    rows = view("report", "--by", "function,process,cpu")["rows"]
    mine = [row for row in rows if row["function"] == "late" and str(target.pid) in str(row["process"])]
    assert [(int(row["cpu"]), row["cpu-clock"]) for row in mine] == [(cpu, about(150))]
    if scope == "one":
        assert {int(row["cpu"]) for row in rows} == {cpu} and "CPU 4000 is offline or does not exist" in errors


@statistical
def test_a_program_may_leave_the_recorders_cpus():
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    run("record", *TIMER, "--", "taskset", "-c", last, work(), "early", 100,
        preexec_fn=lambda: os.sched_setaffinity(0, {first}))
    assert totals("cpu-clock")["early"] == about(100)


@plain_build_only
@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")
def test_samples_that_are_lost_at_the_very_end_are_counted_on_an_old_kernel():
    """There a ring tells of losses only before its next record."""
    stopped = f"kill -STOP $PPID; until grep -q stopped /proc/$PPID/status; do :; done; {work()} store 5000; " \
              "kill -CONT $PPID"
    run(CLOCKTICK, "record", "-g", "-e", watchpoint(), "--", "sh", "-c", stopped, tool=program("portable/old_kernel.c"))
    lost = stored("events")[0]["lost"]
    assert lost > 0 and lost + totals(watchpoint())["store"] == 5000


def test_every_sample_is_either_stored_or_counted_as_lost():
    with recording("-g", "-e", watchpoint(), "--", work(), "read", 0, "store", 5000, "say", 1) as recorder:
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        errors = finish(recorder)
    lost = stored("events")[0]["lost"]
    assert lost > 0 and lost + totals(watchpoint())["store"] == 5000
    assert f"{lost:,} samples of" in errors and "were lost" in errors
    assert any("lost" in note for note in view("report")["notes"])


@statistical
def test_a_rate_that_the_timer_cannot_keep_is_reported():
    limit = Path("/proc/sys/kernel/perf_event_max_sample_rate")
    rate = min(100000, int(limit.read_text()))
    errors = run("record", "-e", "cpu-clock", "-F", "max", "--", work(), "early", 100).stderr
    # The kernel lowers its limit by itself when interrupts take long.
    assert min(rate, int(limit.read_text())) <= view("report")["columns"]["cpu-clock"]["frequency"] <= rate
    assert sum(totals("cpu-clock").values()) > 85 * MS or re.search("delivered only|throttled|were lost", errors)


@pytest.mark.skipif(not IS_ROOT, reason="tracefs cannot be mounted here")
def test_a_tracepoint_is_sampled_every_time():
    script = ('mount -t tracefs nodev /sys/kernel/tracing; test -d /sys/kernel/tracing/events/sched || exit 77; '
              'exec "$0" record -e sched:sched_process_fork -- "$1" child 0 child 0 child 0')
    done = subprocess.run(["unshare", "-m", "sh", "-c", script, CLOCKTICK, work()], capture_output=True, text=True)
    if done.returncode == 77 or done.stderr.startswith("unshare"):
        pytest.skip("tracefs cannot be mounted here")
    assert done.returncode == 0, done.stderr
    assert sum(totals("sched:sched_process_fork").values()) == 3


@needs_paranoid_2
def test_an_ordinary_user_with_little_locked_memory_gets_user_code_and_stacks():
    with ordinary_user() as (folder, run_there):
        # Not 0: the user's other recorders may hold all that the kernel allows beyond the limit.
        limit = f"--memlock={65536 * os.cpu_count()}"
        # Views repeat the note only if the program spent time in the kernel.
        steps = ["early", 100, "touch", 50_000]
        done = run_there("prlimit", limit, "./clocktick", "record", "-g", *TIMER, "./work", *steps)
        assert "only user code is sampled" in done.stderr and "perf_event_paranoid=1" in done.stderr
        tree = view("report", folder / "clocktick.ctk", "--tree")
    assert any(row["path"][-2:] == ["main", "early"] for row in tree["rows"])
    assert any("only user code" in note for note in tree["notes"])


@pytest.mark.skipif(not IS_ROOT, reason="a time namespace needs root")
@statistical
def test_times_are_right_in_a_time_namespace():
    command = ["unshare", "--time", "--monotonic", "1000", "--fork"]
    if subprocess.run([*command, "true"]).returncode != 0:
        pytest.skip("there are no time namespaces here")
    subprocess.run([*command, CLOCKTICK, "record", work(), "early", "50"], check=True)
    assert 25 * MS < max(chunk["last_time"] for chunk in stored("chunks")) < stored("runs")[0]["duration"] + 50 * MS


@needs_paranoid_2
def test_a_program_that_the_kernel_protects_is_named():
    with ordinary_user() as (folder, run_there):
        (folder / "work").chmod(0o111)
        assert "setgid or unreadable" in run_there("./clocktick", "record", "./work").stderr


def test_source_text_can_be_left_out():
    run("record", "--", work(), "early", 30)
    run("record", "--no-sources", "-o", "bare.ctk", "--", work(), "early", 30)
    assert stored("sources") and not stored("sources", "bare.ctk")


def test_a_selection_without_stacks_is_told_from_a_result_without_them():
    run("record", "-o", "flat.ctk", *TIMER, work(), "late", 50)
    run("record", "-o", "deep.ctk", "-g", *TIMER, work(), "early", 50)
    assert "this result has no call stacks" in run("report", "--tree", "flat.ctk", status=1).stderr
    errors = run("report", "--tree", "flat.ctk", "deep.ctk", "--where", "function=late", status=1).stderr
    assert "although others do" in errors
