"""How record treats the program, the terminal and the files that are already there."""
import errno
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from harness import CLOCKTICK, ROOT, program, run, view
from recording import (IS_ROOT, finish, needs_perf, ordinary_user, recording, started, state, stored, totals, wait_for,
                       watchpoint, work)

pytestmark = needs_perf
RESULT = Path("clocktick.ctk")
EARLIER = (ROOT / "tests" / "results" / "1" / "counted.ctk").read_bytes()


def is_running(pid):
    try:
        return state(pid) != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 42", 42), ("kill -KILL $$", 137)])
def test_the_exit_status_is_the_programs(script, status):
    run("record", "sh", "-c", script, status=status)
    assert stored("runs")[0]["exit_status"] == status


def test_the_program_keeps_its_input_and_output():
    done = run("record", "--", "sh", "-c", "cat; echo to-errors >&2", input="some text")
    assert done.stdout == "some text" and "\033" not in done.stderr
    assert [line for line in done.stderr.splitlines() if not line.startswith("clocktick: ")] == ["to-errors"]


@pytest.mark.parametrize("command", [["grep", "-E", "^(Sig[BIC]|Cpus_allowed:|Umask)", "/proc/self/status"],
                                     ["cat", "/proc/self/limits"], ["ls", "/proc/self/fd"], ["env"]])
def test_the_program_inherits_what_it_would_have(command):
    def unusual():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGTERM})
        for limit, soft in (resource.RLIMIT_NOFILE, 100), (resource.RLIMIT_MEMLOCK, 0):
            resource.setrlimit(limit, (soft, resource.getrlimit(limit)[1]))

    with open(os.devnull) as extra:
        options = {"preexec_fn": unusual, "pass_fds": [extra.fileno()]}
        assert run("record", "--", *command, **options).stdout == subprocess.check_output(command, text=True,
                                                                                          **options)


@pytest.mark.parametrize("command, status, words", [
    ("no-such-program", 127, "not found in PATH"),
    ("plain", 127, "put ./ before"),
    ("./plain", 126, "chmod +x"),
    ("./orphan", 127, "interpreter"),
    ("/", 126, "directory"),
])
def test_a_command_that_cannot_run_harms_nothing(command, status, words):
    RESULT.write_bytes(EARLIER)
    Path("plain").write_text("")
    Path("orphan").write_text("#!/no/such/shell\n")
    Path("orphan").chmod(0o755)
    assert words in run("record", "--", command, status=status).stderr
    assert RESULT.read_bytes() == EARLIER and sorted(os.listdir()) == ["clocktick.ctk", "orphan", "plain"]


def test_a_closed_directory_in_path_does_not_hide_that_a_command_is_missing():
    with ordinary_user() as (folder, run_there):
        (folder / "closed").mkdir(0)
        done = run_there("env", f"PATH={folder}/closed", "./clocktick", "record", "no-such-program", status=127)
    assert "not found in PATH" in done.stderr


def test_the_previous_result_is_kept():
    run("record", "true")
    first = RESULT.read_bytes()
    run("record", "true")
    assert Path("clocktick.ctk.old").read_bytes() == first and RESULT.stat().st_mode & 0o777 == 0o600


def test_a_run_that_ends_within_the_delay_harms_nothing():
    RESULT.write_bytes(EARLIER)
    assert "before --delay" in run("record", "--delay", 100, "sh", "-c", "exit 3", status=3).stderr
    assert RESULT.read_bytes() == EARLIER and os.listdir() == ["clocktick.ctk"]


def test_a_dry_run_shows_the_events_and_runs_nothing():
    errors = run("record", "--dry-run", "-e", "cycles:u,page-faults/period=7/", "-F", 99, "touch", "ran").stderr
    assert "cycles:u" in errors and "at 99 Hz" in errors and "every 7" in errors and os.listdir() == []


def test_the_duration_terminates_a_command_and_its_children():
    done = run("record", "-d", 1, "sh", "-c", "sleep 100 & echo $!; wait")
    assert not is_running(int(done.stdout))
    assert 1e9 <= stored("runs")[0]["duration"] < 5e9


def test_the_duration_kills_a_command_that_will_not_terminate():
    run("record", "-d", 1, "sh", "-c", "trap '' TERM; exec sleep 100")
    assert stored("runs")[0]["exit_status"] == 137


def test_the_duration_leaves_an_attached_process_alone():
    with started("sleep", 100) as target:
        run("record", "-d", 0.1, "-p", target.pid)
        assert target.poll() is None


def test_a_terminal_shows_progress_and_ctrl_c_reaches_the_program_once():
    script = ("import signal, time; got = []; signal.signal(2, lambda *_: got.append(1)); print('ready')\n"
              "while not got: time.sleep(0.01)\n"
              "time.sleep(0.3); exit(10 + len(got))")
    terminal, side = pty.openpty()
    with started("setsid", "--ctty", CLOCKTICK, "record", sys.executable, "-c", script, stdin=side, stdout=side,
                 stderr=side, env={**os.environ, "TERM": "xterm"}) as recorder:
        os.close(side)
        shown = b""
        while b"ready" not in shown or b" samples]" not in shown:
            shown += os.read(terminal, 4096)
        os.write(terminal, b"\x03")
        assert recorder.wait(60) == 11
    os.close(terminal)
    assert stored("runs")[0]["complete"]


def test_a_killed_recorder_leaves_a_result_and_the_program_runs_on():
    with recording("-e", "cpu-clock", "--", work(), "early", 100, "say", 1, "read", 0, "say", 2) as recorder:
        recorder.stdout.readline()
        wait_for(lambda: '"early"' in run("report", "--format", "json", status=None).stdout)
        recorder.kill()
        assert recorder.communicate("\n", timeout=60)[0] == "2\n"
    assert totals("cpu-clock")["early"] > 0
    [recorded] = stored("runs")
    assert not recorded["complete"] and recorded["duration"] > 0


def test_when_the_result_cannot_grow_the_program_runs_on():
    with recording("-e", "cpu-clock", "--", work(), "read", 0, "early", 100, "read", 0, "say", 2) as recorder:
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (0, 0))
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        next(line for line in recorder.stderr if "the program runs on" in line)
        assert recorder.communicate("\n", timeout=60)[0] == "2\n" and recorder.returncode == 0
    assert "rows" in view("report") and not stored("runs")[0]["complete"]


def record_while_stalled():
    """A stopped terminal blocks the progress line, and with it everything but the reading of the rings."""
    terminal, side = pty.openpty()
    termios.tcflow(side, termios.TCOOFF)
    steps = ["say", 0, "read", 0, *["store", 4, "nap", 1] * 1500, "say", 1]
    with started(CLOCKTICK, "record", "-g", "--stack-size", 65528, "-e", watchpoint(), work(), *steps, stderr=side,
                 env={**os.environ, "TERM": "xterm"}) as recorder:
        os.close(side)
        recorder.stdout.readline()
        time.sleep(0.5)
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        recorder.stdout.readline()
        os.close(terminal)
        assert recorder.wait(60) == 0
    kept = totals(watchpoint())["store"]
    assert kept + stored("events")[0]["lost"] == 6000
    return kept


@pytest.mark.skipif(not IS_ROOT and resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] in range(os.cpu_count() * 5 << 20),
                    reason="too little can be locked")
def test_a_stalled_recorder_gives_up_stacks_before_samples():
    # On a busy machine the rings may let too little through to build a backlog.
    assert any(record_while_stalled() >= 2500 for _ in range(5))
    assert any("have no call stack" in note for note in view("report", "--tree")["notes"])


@pytest.mark.parametrize("later", [1, 2])
def test_recorders_that_share_a_path_each_keep_their_result(later):
    with recording("--", "sh", "-c", "read line; echo first") as first:
        for _ in range(later):
            run("record", "--", "true")
        errors = finish(first, send="\n")
    kept = errors.split("this result is in ")[1].split(". Give")[0]
    assert kept.endswith(".old") == (later == 1) and os.stat(kept).st_mode & 0o777 == 0o600
    assert [(row["complete"], "first" in row["command"]) for row in stored("runs", kept)] == [(1, True)]
    assert [(row["complete"], row["command"]) for row in stored("runs")] == [(1, "true")]
    run("report", kept)
    assert not list(Path().glob("*-journal"))


@pytest.mark.skipif(not IS_ROOT, reason="it takes a program that another user may not read")
@pytest.mark.parametrize("command", ["record", "stat", "ptrace"])
def test_a_run_that_loses_a_protected_child_is_partial(command):
    with ordinary_user() as (folder, run_there):
        os.chmod(shutil.copy(work(), folder / "unreadable"), 0o711)
        line = ["./clocktick", command]
        if command == "ptrace":
            line = [shutil.copy(program("collect/deny.c"), folder), errno.EPERM, "./clocktick", "record"]
        for child in "work", "unreadable":
            run_there(*line, "-o", "run.ctk", "sh", "-c", f"./work early 20; ./{child} late 200")
            assert ("protected" in stored("runs", folder / "run.ctk")[0]["partial"]) == (child == "unreadable")
