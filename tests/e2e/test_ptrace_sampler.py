"""Sampling with ptrace, as an ordinary user under a seccomp filter that refuses perf_event_open."""
import contextlib
import errno
import os
import platform
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import CLOCKTICK, plain_build_only, program, run, statistical, view
from recording import (IS_ROOT, MS, about, finish, needs_perf, ordinary_user, started, state, stored, totals, wait_for,
                       work)

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def denied(*command):
    return [program("collect/deny.c"), errno.EPERM, CLOCKTICK, *command]


def calls():
    return program("collect/calls.c", "-pthread", "-Wl,-z,now")


@contextlib.contextmanager
def beside_a_setuid_copy():
    """Gives a function that runs a command as an ordinary user, in a folder with `calls` and root's setuid copy."""
    with ordinary_user() as (folder, run_there):
        if os.statvfs(folder).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
            pytest.skip("setuid has no effect here")
        shutil.copy(calls(), folder)
        os.chmod(shutil.copy(calls(), folder / "privileged"), 0o4755)
        yield run_there


@pytest.fixture(name="record")
def record_as_user():
    """Runs `record` in the user's folder, which becomes the current one."""
    with ordinary_user() as (folder, run_there):
        for tool in (program("collect/deny.c"), calls(), program("collect/consume.c", "-pthread")):
            shutil.copy(tool, folder)
        os.chdir(folder)
        yield lambda *arguments, **options: run_there("./deny", errno.EPERM, "./clocktick", "record", *arguments,
                                                      **options)


@statistical
def test_threads_and_children_are_sampled_with_stacks(record):
    errors = record("-g", "./work", "early", 300, "nap", 200, "thread", 200, "child", 200).stderr
    assert "sampled with ptrace, at 200 Hz" in errors and "seccomp" in errors and "--cap-add PERFMON" in errors
    found = totals("cpu-clock")
    assert (found["early"], found["in_thread"], found["in_child"]) == (about(300), about(200), about(200))
    assert 600 * MS < sum(found.values()) < 730 * MS
    tree = view("report", "--tree")
    assert any("ptrace" in note for note in tree["notes"])
    paths = {row["path"][-1]: row["path"] for row in tree["rows"]}
    assert "main" in paths["early"] and "main" in paths["in_child"] and len(paths["in_thread"]) > 1


def test_large_frames_are_read_whole(record):
    shutil.copy(program("stacks/two_callers.c"), ".")
    record("-g", "-F", 1000, "./two_callers", 50000, 50000)
    paths = [row["path"] for row in view("report", "--tree")["rows"] if row["path"][-1].startswith("work_for_")]
    assert sorted(path[-4:] for path in paths) == [["main", f"caller_{x}", "large", f"work_for_{x}"] for x in "ab"]


def test_stacks_pass_through_a_library_that_was_just_loaded(record):
    shutil.copy(program("stacks/plugins.c"), ".")
    library = program("stacks/plugins.c", "-DLIBRARY", "-shared", "-fPIC")
    record("-g", "-F", 1000, "./plugins", *[shutil.copy(library, f"./{i}.so") for i in range(40)])
    paths = {tuple(row["path"]) for row in view("report", "--tree")["rows"] if row["path"][-1] == "work"}
    assert {(path[0], *path[-4:]) for path in paths} == {("_start", "main", "call_back", "called_back", "work")}


@statistical
def test_programs_that_are_executed_or_orphaned(record):
    record("sh", "-c", "(./work late 150 say 1 &) | cat; exec ./work early 150")
    found = totals("cpu-clock")
    assert (found["late"], found["early"]) == (about(150), about(150))
    assert "[unknown]" not in totals("cpu-clock", "module")


def test_an_exec_among_running_threads_does_not_hang(record):
    shutil.copy(program("collect/exec_storm.c", "-pthread"), ".")
    assert record("-F", 2000, "./exec_storm", 60).stdout == "done\n"


@statistical
def test_processes_too_short_to_sample_keep_their_share(record):
    script = "./work early 150; for i in $(seq 300); do ./work late 1; done; times"
    spent = re.findall(r"(\d+)m([\d.]+)s", record("-g", "bash", "-c", script).stdout)
    found = totals("cpu-clock")
    assert sum(found.values()) == pytest.approx(sum(1000 * MS * float(seconds) for _, seconds in spent), rel=0.1)
    assert found["early"] == about(150) and found["[unsampled]"] > 0 and not stored("runs")[0]["partial"]


def test_threads_that_share_a_cpu_are_not_overcounted(record):
    record("taskset", "-c", min(os.sched_getaffinity(0)), "./consume", "thread", 6, "spin", 80)
    assert 200 * MS < sum(totals("cpu-clock").values()) < 500 * MS


@statistical
def test_a_sleeping_thread_is_left_alone(record):
    switches = int(record("-F", 1000, "./consume", "thread", 1, "nap", 500, "end", 0, "usage", 0).stdout.split()[2])
    assert switches < 100


@pytest.mark.parametrize("kind", ["epoll_wait", "sigtimedwait", "signals", "write", "writev", "send", "sendmsg",
                                  "sendfile", "splice", "copy", "random", "nonblocking"])
def test_calls_are_not_disturbed(record, kind):
    assert record("-F", 2000, "./calls", kind, 200).stdout == "intact\n"
    assert sum(totals("cpu-clock").values()) > 0


@pytest.mark.skipif(not IS_ROOT, reason="it takes a setuid program of another user's")
def test_a_setuid_program_keeps_its_privilege():
    """Few descriptors bring ptrace in here, since a seccomp filter would rule out setuid."""
    with beside_a_setuid_copy() as run_there:
        done = run_there("prlimit", "--nofile=24", "./clocktick", "record", "-F", 2000, "./calls", "setuid", 200)
    assert done.stdout == "intact\n" and "ptrace" in done.stderr


@plain_build_only
@pytest.mark.skipif(not IS_ROOT, reason="it takes a setuid program of another user's")
def test_a_setuid_program_keeps_its_privilege_if_the_recorder_is_preempted():
    with beside_a_setuid_copy() as run_there, tempfile.NamedTemporaryFile(suffix=".so") as library:
        shutil.copy(program("collect/late_interrupt.c", "-shared", "-fPIC"), library.name)
        done = run_there("prlimit", "--nofile=24", "env", f"LD_PRELOAD={library.name}", "./clocktick", "record", "-F",
                         2000, "./calls", "setuid", 100)
    assert done.stdout == "intact\n" and "ptrace" in done.stderr and "LD_PRELOAD" not in done.stderr


@statistical
@plain_build_only
def test_a_thread_that_cannot_be_read_for_a_moment_is_not_lost():
    deny, *command = denied("record", work(), "nap", 100, *["child", 150, "thread", 150] * 4)
    library = program("collect/busy_descriptors.c", "-shared", "-fPIC")
    run(*command, tool=deny, env={**os.environ, "LD_PRELOAD": library})
    found = totals("cpu-clock")
    assert (found["in_child"], found["in_thread"]) == (about(600), about(600))


def test_statuses_delay_and_duration(record):
    record("sh", "-c", "exit 7", status=7)
    record("sh", "-c", "kill -SEGV $$", status=-signal.SIGSEGV)
    record("./missing", status=127)
    record("--delay", 0.5, "-d", 0.3, "./work", "early", 30, "late", 100000)
    found = totals("cpu-clock")
    assert "early" not in found and 0 < found["late"] < 400 * MS


@pytest.mark.parametrize("arguments", ["-e page-faults", "-e cpu-clock:k", "-a"])
def test_other_requests_are_refused_with_what_does_work(record, arguments):
    errors = record(*arguments.split(), "true", status=125).stderr
    assert "seccomp" in errors and "only the time of a command" in errors


@on_x86
@statistical
def test_exact_counts_come_with_time(record):
    assert "ptrace" in record("--exact", "./work", "early", 300).stderr
    assert totals("cpu-clock")["early"] == about(300) and totals("instructions")["early"] > 1e6


@on_x86
def test_a_handler_that_interrupts_a_finished_write_is_counted(record):
    handled, verdict = record("--exact", "-F", 2000, "./calls", "alarms", 150).stdout.split()
    rows = view("report", "--by", "mnemonic", "--where", "function=count_alarm")["rows"]
    assert verdict == "intact" and [row["instructions"] for row in rows if row["mnemonic"] == "ret"] == [int(handled)]


def test_job_control():
    with started(*denied("record", "-F", 2000, "sh", "-c", f"echo $$; exec {work()} early 100000")) as recorder:
        pid = int(recorder.stdout.readline())
        for _ in range(20):
            os.kill(pid, signal.SIGSTOP)
            wait_for(lambda: state(pid) == "T")
            before = Path(f"/proc/{pid}/schedstat").read_text().split()[0]
            time.sleep(0.02)
            assert state(pid) in "Tt" and int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) < int(before) + MS
            os.kill(pid, signal.SIGCONT)
            time.sleep(0.01)
        recorder.send_signal(signal.SIGINT)
        finish(recorder, -signal.SIGINT)
    assert stored("runs")[0]["complete"]


@pytest.mark.parametrize("kind", ["signals", "patient"])
def test_the_program_outlives_a_killed_recorder(kind):
    for _ in range(8):
        with started(*denied("record", "-F", 2000, "sh", "-c", f"echo; exec {calls()} {kind} 80")) as recorder:
            recorder.stdout.readline()
            time.sleep(random.uniform(0.01, 0.08))
            recorder.kill()
            assert recorder.communicate(timeout=60)[0] == "intact\n"


def test_doctor_tells_of_it():
    text = " ".join(subprocess.check_output(list(map(str, denied("doctor"))), text=True).split())
    assert "Time sampling yes with ptrace" in text and "Call stacks yes" in text


@needs_perf
@statistical
def test_few_descriptors_cost_a_note():
    with ordinary_user() as (folder, run_there):
        errors = run_there("prlimit", "--nofile=24", "./clocktick", "record", "./work", "early", 150).stderr
        assert "ptrace" in errors and "ulimit -n" in errors
        assert totals("cpu-clock", path=folder / "clocktick.ctk")["early"] == about(150)


@needs_perf
@pytest.mark.skipif(not IS_ROOT, reason="it takes a user of its own, whose locked memory it uses up")
@statistical
def test_no_lockable_memory_costs_a_note():
    with ordinary_user() as (folder, _):
        user = {"user": 65533, "group": 65533, "extra_groups": [], "cwd": folder}
        with started("./clocktick", "record", "-g", "-o", "first.ctk", "./work", "say", 1, "read", 0, **user) as first:
            first.stdout.readline()
            with started("prlimit", "--memlock=0", "./clocktick", "record", "./work", "early", 150, **user) as second:
                errors = finish(second)
            finish(first, send="\n")
        assert "ptrace" in errors and "ulimit -l" in errors
        assert totals("cpu-clock", path=folder / "clocktick.ctk")["early"] == about(150)
