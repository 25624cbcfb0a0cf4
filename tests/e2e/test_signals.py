"""A measured program gets each signal once, as it would alone, and the recorder ends as the program does."""
import contextlib
import ctypes
import errno
import os
import platform
import pty
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import CLOCKTICK, VTL, program, run, statistical
from recording import about, finish, needs_perf, recording, started, state, stored, totals, wait_for, work
from test_clusters import OPEN_MPI

pytestmark = needs_perf

LAST = signal.SIGRTMAX  # signals are passed on in order, and this one is also delivered last
# SIGCONT cancels a stop that is pending, and SIGCHLD may merge with the one that wakes the recorder for a SIGBUS.
TOGETHER = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCONT, signal.SIGCHLD, LAST})


def recorder_line(name):
    if name in ("exact", "isa") and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    return {"record": [CLOCKTICK, "record", "--"],
            "ptrace": [program("collect/deny.c"), errno.EPERM, CLOCKTICK, "record", "--"],
            "exact": [CLOCKTICK, "record", "--exact", "--"],
            "isa": [CLOCKTICK, "isa", "--"],
            "stat": [CLOCKTICK, "stat", "-o", "clocktick.ctk", "--"],
            "vtl": [VTL, "activity", "-c", "sampling", "run", "-app"]}[name]


@contextlib.contextmanager
def listening(name="record", *usual, **options):
    """Gives the recorder, which leads a process group, and the program's id."""
    with started(*recorder_line(name), program("collect/listener.c"), *map(int, usual),
                 **{"process_group": 0, **options}) as recorder:
        pid = int(recorder.stdout.readline())
        try:
            yield recorder, pid
        finally:
            if recorder.poll() is None:
                os.killpg(recorder.pid, signal.SIGKILL)


def heard(recorder):
    """The signals and values that the program has had, once all that were sent have had time to come."""
    recorder.send_signal(LAST)
    lines = iter(recorder.stdout.readline, f"{int(LAST)} 0\n")
    return [(int(line.split()[0]), int(line.split()[1])) for line in lines]


def job(recorder):
    return [recorder.pid, *map(int, Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split())]


def one_by_one(pids, number):
    for pid in pids:
        os.kill(pid, number)


ROUTES = {
    "recorder": lambda recorder, number: recorder.send_signal(number),
    "group": lambda recorder, number: os.killpg(recorder.pid, number),
    "parents first": lambda recorder, number: one_by_one(job(recorder), number),
    "children first": lambda recorder, number: one_by_one(reversed(job(recorder)), number),
}


@pytest.mark.parametrize("name", ["record", "ptrace", "exact", "isa", "stat", "vtl"])
def test_every_signal_arrives_once_by_every_route(name):
    with listening(name) as (recorder, _):
        for route, send in ROUTES.items():
            for numbers in TOGETHER, [signal.SIGCONT, signal.SIGCHLD]:
                for number in numbers:
                    send(recorder, number)
                assert sorted(int(recorder.stdout.readline().split()[0]) for _ in numbers) == sorted(numbers), route
                assert heard(recorder) == [], route
        finish(recorder, 5)
    assert name == "vtl" or [(row["complete"], row["exit_status"]) for row in stored("runs")] == [(1, 5)]


def test_real_time_signals_keep_their_number_order_and_values():
    with listening() as (recorder, _):
        for value in 7, 7, 3, 9:
            ctypes.CDLL(None).sigqueue(recorder.pid, int(signal.SIGRTMIN), ctypes.c_long(value))
        assert heard(recorder) == [(signal.SIGRTMIN, value) for value in (7, 7, 3, 9)]
        for send in ROUTES.values():
            send(recorder, signal.SIGRTMIN)
        assert len(heard(recorder)) == len(ROUTES)


def test_the_signal_probe_is_picked_with_the_program_and_not_with_the_recorder():
    with listening() as (recorder, pid):
        def picked(*pattern):
            return set(map(int, subprocess.check_output(["pgrep", "-g", str(recorder.pid), *pattern]).split()))
        wait_for(lambda: picked("clocktick") == picked("-f", "clocktick record") == {recorder.pid})
        assert picked("listener") == {pid} and picked("-f", "/listener") == set(job(recorder))


def test_a_signal_that_came_ignored_reaches_a_program_that_handles_it():
    with listening(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as (recorder, _):
        recorder.send_signal(signal.SIGHUP)
        assert heard(recorder) == [(signal.SIGHUP, 0)]


def test_a_program_that_leaves_the_group_still_gets_its_signals():
    with started(CLOCKTICK, "record", "setsid", program("collect/listener.c"), process_group=0) as recorder:
        recorder.stdout.readline()
        os.killpg(recorder.pid, signal.SIGUSR1)
        assert heard(recorder) == [(signal.SIGUSR1, 0)]
        finish(recorder, 5)


@statistical
def test_the_recording_goes_on_through_repeated_terminations():
    script = f"trap 'echo got' TERM; echo; until read line; do :; done; {work()} late 100; exit 5"
    with recording("-e", "cpu-clock", "sh", "-c", script) as recorder:
        recorder.stdout.readline()
        for pause in 1.1, 0:
            recorder.terminate()
            assert recorder.stdout.readline() == "got\n"
            time.sleep(pause)
        finish(recorder, 5, send="\n")
    assert totals("cpu-clock")["late"] == about(100)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGQUIT, signal.SIGRTMIN])
@statistical
def test_the_recorder_saves_the_result_and_dies_as_the_program_did(number):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    with recording("-e", "cpu-clock", "prlimit", "--core=0", work(), "early", 100, "say", 1, "read", 0,
                   preexec_fn=allow_cores) as recorder:
        recorder.stdout.readline()
        recorder.send_signal(number)
        ending = os.waitid(os.P_PID, recorder.pid, os.WEXITED | os.WNOWAIT)
    assert (ending.si_code, ending.si_status) == (os.CLD_KILLED, number)
    assert stored("runs")[0]["exit_status"] == 128 + number and totals("cpu-clock")["early"] == about(100)


def test_an_exit_status_over_128_is_no_signal():
    assert run("record", "sh", "-c", "exit 130", status=None).returncode == 130


def test_ctrl_c_stops_a_shell_loop():
    script = f"for i in 1 2; do {CLOCKTICK} record -- {work()} say $i read 0; done"
    with started("bash", "-c", script, process_group=0) as shell:
        assert shell.stdout.readline() == "1\n"
        os.killpg(shell.pid, signal.SIGINT)
        assert shell.communicate(timeout=60)[0] == "" and shell.returncode == -signal.SIGINT


@pytest.mark.parametrize("name", ["record", "ptrace"])
def test_the_job_stops_and_continues_as_one(name):
    with listening(name, signal.SIGTSTP, signal.SIGCONT) as (recorder, pid):
        for stopped, continued in (-recorder.pid, -recorder.pid), (recorder.pid, recorder.pid), (recorder.pid, pid):
            os.kill(stopped, signal.SIGTSTP)
            assert os.waitid(os.P_PID, recorder.pid, os.WSTOPPED).si_status == signal.SIGTSTP and state(pid) == "T"
            os.kill(continued, signal.SIGCONT)
            wait_for(lambda: "T" not in (state(pid), state(recorder.pid)))
            assert heard(recorder) == []
        finish(recorder, 5)


def test_only_a_repeated_ctrl_c_terminates_the_program():
    terminal, side = pty.openpty()
    with started("setsid", "--ctty", CLOCKTICK, "record", program("collect/listener.c"), int(signal.SIGTERM),
                 stdin=side) as recorder:
        recorder.stdout.readline()
        os.write(terminal, b"\x03")
        assert recorder.stdout.readline() == "2 0\n" and heard(recorder) == []
        next(line for line in recorder.stderr if "Ctrl-C now terminates" in line)
        os.write(terminal, b"\x03")
        assert recorder.wait(60) == -signal.SIGTERM
    os.close(side)
    os.close(terminal)


def test_a_warning_puts_the_result_on_disk_before_the_kill():
    script = f"trap '' USR1; read line; {work()} late 100; echo; read line"
    with recording("-e", "cpu-clock", "sh", "-c", script, process_group=0) as recorder:
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        recorder.stdout.readline()
        os.killpg(recorder.pid, signal.SIGUSR1)
        commits = set()
        # Unhurried commits are a second apart.
        wait_for(lambda: commits.add(stored("runs")[0]["duration"]) or
                 any(0 < a - b < 0.7e9 for a in commits for b in commits if b > 0.1e9))
        wait_for(lambda: "late" in totals("cpu-clock"))
        os.killpg(recorder.pid, signal.SIGKILL)
    assert totals("cpu-clock")["late"] > 0


@pytest.mark.parametrize("name", ["record", "ptrace", "exact", "stat"])
def test_an_mpi_job_checkpoints_on_a_warning(name):
    model = program("collect/checkpoint.c", compiler="mpicc.openmpi")
    with started(*OPEN_MPI, "-n", 2, *recorder_line(name), model) as mpirun:
        assert mpirun.stdout.readline() == "ready\n"
        mpirun.send_signal(signal.SIGUSR1)
        finish(mpirun)
    for rank in 0, 1:
        assert Path(f"checkpoint.{rank}").read_text() == "1"
        assert [(row["complete"], row["exit_status"]) for row in stored("runs", f"clocktick.{rank}.ctk")] == [(1, 0)]


def test_an_interrupted_or_attached_run_is_partial():
    with listening() as (recorder, pid):
        run("stat", "-e", "cs", "-o", "attached.ctk", "-p", pid, "--", "true")
        recorder.terminate()
        assert heard(recorder) == [(signal.SIGTERM, 0)]
        finish(recorder, 5)
    assert "interrupted" in stored("runs")[0]["partial"]
    assert "running before" in stored("runs", "attached.ctk")[0]["partial"]


def test_a_signal_from_the_program_to_its_parent_reaches_the_script():
    script = "trap 'echo told' USR1; exec 3<&0; \"$@\" <&3 & wait; wait $!"
    with started("bash", "-c", script, "bash", *recorder_line("record"), "sh", "-c",
                 "trap 'echo bounced' USR1; kill -USR1 $PPID; read line; exit 4") as shell:
        assert shell.stdout.readline() == "told\n"
        assert shell.communicate("\n", timeout=60)[0] == "" and shell.returncode == 4
