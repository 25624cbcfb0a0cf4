"""Every refusal names its real cause, runs nothing and harms nothing."""
import errno
import os
import platform
import subprocess
from pathlib import Path

import pytest

from harness import CLOCKTICK, ROOT, program, run
from recording import (needs_no_pmu, needs_paranoid_2, needs_perf, ordinary_user, started, wait_for, watchpoint,
                       work)


def refusal(*arguments):
    precious = (ROOT / "tests" / "results" / "1" / "counted.ctk").read_bytes()
    Path("clocktick.ctk").write_bytes(precious)
    errors = run("record", *arguments, "--", "touch", "ran", status=125).stderr
    assert Path("clocktick.ctk").read_bytes() == precious and os.listdir() == ["clocktick.ctk"]
    assert errors.count("clocktick: ") == 1
    return errors


@pytest.mark.parametrize("arguments, words", [
    ("-e cpu-clok", "cpu-clock"),
    ("--dealy 1", "delay"),
    ("-F 100 -c 100", "not both"),
    ("-F 0", "frequency"),
    ("-F 1e9", "perf_event_max_sample_rate"),
    ("-e cpu-clock -c 100", "nanoseconds"),
    ("-e cpu-clock -e page-faults,cpu-clock", "twice"),
    ("-d 0", "more than 0"),
    ("-p 1 -a", "only one of"),
    ("-p model", "pgrep"),
    ("-p 99999999", "no such process"),
    ("-t 99999999", "no such thread"),
    ("-C 4000", "online CPUs are"),
    ("-C x", "such as 0-3,8"),
    ("-o missing/out.ctk", "missing"),
    ("--call-graph lbr", "Use -g"),
])
def test_misuse(arguments, words):
    assert words in refusal(*arguments.split())


def test_no_target():
    assert "nothing to measure" in run("record", status=125).stderr


def test_a_thread_given_as_a_process():
    with started(work(), "breed", 1, "read", 0) as target:
        wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 2)
        [tid] = set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}
        assert f"Use -t {tid} for that thread, or -p {target.pid}" in refusal("-p", tid)


@needs_perf
@needs_no_pmu
@pytest.mark.parametrize("event", ["cycles", "r3c:k", "{cpu-clock,instructions}"])
def test_no_pmu_is_the_cause_even_where_permission_is_checked_first(event):
    assert "no PMU" in refusal("-e", event)
    with ordinary_user() as (_, run_there):
        errors = run_there("./clocktick", "record", "-e", event, "true", status=125).stderr
    assert "no PMU" in errors and "paranoid" not in errors


@needs_perf
@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_breakpoints():
    assert "slot" in refusal("-e", ",".join(watchpoint(index) for index in range(5)))
    assert "multiple of" in refusal("-e", "mem:0x1001/8:w:u")


@pytest.mark.skipif(not Path("/sys/bus/event_source/devices/msr").exists(), reason="there is no msr PMU")
def test_a_pmu_that_only_counts():
    assert "count" in refusal("-e", "msr/tsc/")


@needs_paranoid_2
@pytest.mark.parametrize("arguments, words", [
    ("-a", "perf_event_paranoid=0"),
    ("-e cpu-clock:k", "perf_event_paranoid=1"),
    ("-e context-switches", "perf_event_paranoid=1"),
    ("-p 1", "another user's process"),
])
def test_an_ordinary_user(arguments, words):
    if arguments == "-p 1" and os.stat("/proc/1").st_uid == os.geteuid() != 0:
        pytest.skip("process 1 is this user's own")
    with ordinary_user() as (_, run_there):
        assert words in run_there("./clocktick", "record", *arguments.split(), "true", status=125).stderr


@pytest.mark.parametrize("answer", [errno.EPERM, errno.EACCES, errno.ENOSYS])
def test_a_seccomp_filter(answer):
    done = subprocess.run([program("collect/deny.c"), str(answer), CLOCKTICK, "record", "-e", "page-faults", "true"],
                          capture_output=True, text=True)
    assert done.returncode == 125 and "seccomp" in done.stderr and "paranoid" not in done.stderr
    assert os.listdir() == []
