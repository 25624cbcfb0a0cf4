"""Recording as an ordinary user, with few descriptors or CPUs, and with many processes at once."""
import errno
import os
import platform
import re
import shutil

import pytest

from harness import program, require, run, statistical, view
from machines import write_files
from recording import about, needs_perf, ordinary_user, stored, totals, work

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
USERS = {"plain": [], "seccomp": ["./deny", errno.EPERM]}


@pytest.fixture(name="user")
def as_user():
    """Runs a command as an ordinary user in a folder of theirs, which becomes the current one."""
    with ordinary_user() as (folder, run_there):
        for tool in program("collect/deny.c"), program("scale/crowd.c", "-pthread", "-fcf-protection=none"):
            shutil.copy(tool, folder)
        os.chdir(folder)
        yield run_there


def samples_in(function):
    """Unlike a time beside exact counts, this is never withheld."""
    return view("report", "--where", f"function={function}")["columns"]["cpu-clock"]["samples"]


@on_x86
@statistical
@pytest.mark.parametrize("kind", USERS)
def test_isa_counts_and_shows_time(user, kind):
    done = user(*USERS[kind], "./clocktick", "isa", "sh", "-c", "./crowd forks 3; ./work early 800")
    steps = totals("instructions")["step"]
    require(steps == int(done.stdout.split()[0]) == 3000, (steps, done.stdout))
    require(kind == "plain" or done.stderr.count("sampled with ptrace") == 1, done.stderr)
    assert totals("cpu-clock")["early"] == about(800)
    seconds = re.findall(r"^ +\d+ +early.*? \d+ +(\d\.\d+) ", done.stderr, re.MULTILINE)
    assert sum(map(float, seconds)) > 0.4, done.stderr


@on_x86
@pytest.mark.parametrize("kind", USERS)
def test_exact_counting_with_a_delay_and_a_duration(user, kind):
    user(*USERS[kind], "./clocktick", "record", "--exact", "--delay", 1, "-d", 0.8, "./work", "store", 1000,
         "nap", 900, "late", 100000)
    counts = totals("instructions")
    assert not counts.get("store") and counts["late"] > 1e6 and samples_in("late") > 0
    assert stored("runs")[0]["complete"] and stored("runs")[0]["exit_status"] == 143


@pytest.mark.parametrize("options", [["-g"], pytest.param(["--exact"], marks=on_x86)])
def test_a_dozen_descriptors_and_no_locked_memory(user, options):
    user("prlimit", "--nofile=12", "--memlock=0", "./clocktick", "record", *options, "./work", "child", 400)
    assert samples_in("in_child") > 0
    assert options != ["-g"] or totals("cpu-clock")["in_child"] == about(400)


@needs_perf
def test_a_sysfs_that_hides_the_programs_cpu():
    """As a container's may."""
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    write_files("sys", {"devices/system/cpu/online": first})
    run("record", "-e", "cpu-clock:u", "taskset", "-c", last, work(), "early", 100,
        env={**os.environ, "CLOCKTICK_SYSFS": "sys"})
    assert totals("cpu-clock:u")["early"] == about(100)


@on_x86
def test_new_programs_wait_for_a_recorder_that_is_behind_but_not_for_ever():
    crowd = program("scale/crowd.c", "-pthread", "-fcf-protection=none")
    done = run("record", "--exact", "sh", "-c", f"kill -STOP $PPID; {crowd} forks 150; {crowd}; kill -CONT $PPID")
    assert "waited to start" in done.stderr
    rows = view("report", "--by", "process", "--where", "function=step")["rows"]
    assert [row["instructions"] for row in rows if row["instructions"]] == [1000] * 151
