"""Width, colour and progress on a real terminal, and pipes that nobody reads."""
import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import termios
from pathlib import Path

import pytest

from harness import CLOCKTICK, VTL, plain_build_only, run
from recording import needs_perf, started, stored
from synthetic import Result

ESCAPE_CODE = re.compile(r"\033(\[[?\d;]*[A-Za-z]|[78])")
LONG_NAME = "solver_" + "with_a_long_name_" * 6 + "end"
VIEWS = ["report", "report --tree", "annotate", "timeline", "phases", "diff clocktick.ctk clocktick.ctk",
         "events tlb --cpu ivybridge", "explain cycles", "doctor", "help", "help vtl", "record --help"]


@pytest.fixture(autouse=True)
def result(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    result = Result()
    event = result.event("cpu-clock", unit="ns")
    function = result.function(LONG_NAME, code=b"\x90\xc3", spans=[(0, result.file("/a.c", "x = y; " * 30), 1, 0)])
    for second in range(10):
        result.measure(event, 20, time=second * 10**9, location=result.at(function),
                       stack=result.stack(result.at(function)))
    result.save()


@contextlib.contextmanager
def on_terminal(*arguments, columns=80):
    """Gives the process, and a function that reads the screen until it holds some words, or else to its end."""
    terminal, side = pty.openpty()
    termios.tcsetwinsize(side, (24, columns))

    def read(until=None):
        shown = b""
        with contextlib.suppress(OSError):
            while not until or not re.search(until.encode(), shown):
                assert select.select([terminal], [], [], 60)[0], shown
                shown += os.read(terminal, 65536)
        assert not until or re.search(until.encode(), shown), shown
        return shown.decode()
    with started(CLOCKTICK, *arguments, stdout=side, stderr=side) as process:
        os.close(side)
        yield process, read
    os.close(terminal)


def screen(line, **options):
    with on_terminal(*line.split(), **options) as (process, read):
        shown = read()
        assert process.wait(60) == 0, shown
    return shown


@plain_build_only
@pytest.mark.parametrize("line", VIEWS + ["stat true", "isa true"][:1 + (os.uname().machine == "x86_64")])
def test_it_fits_the_terminal_and_honours_no_color(monkeypatch, line):
    monkeypatch.setenv("NO_COLOR", "1")
    shown = screen(line, columns=80)
    assert not re.search(r"\033\[[\d;]*m", shown)
    lines = ESCAPE_CODE.sub("", re.sub("\0337.*?\0338", "", shown)).splitlines()
    commands = re.compile(r"clocktick: | +(\$ )?(clocktick|vtl)\b| +(-en=|')")  # to be copied, so never broken
    too_long = [line for line in lines if len(line) > 80 and not commands.match(line)]
    assert lines and too_long == [LONG_NAME] * (line == "annotate")  # its title has the name in full


def test_a_wide_table_comes_in_parts():
    metrics = [f"--metric=a_metric_with_a_long_name_{number}={number}" for number in range(11, 17)]
    tables = ESCAPE_CODE.sub("", screen(" ".join(["report", *metrics]))).split("\r\n\r\n")[1:]
    parts = [table.splitlines()[:2] for table in tables if "function" in table]
    assert len(parts) > 1 and all(len(row) <= 80 and LONG_NAME[:15] in row for _, row in parts)
    assert [number for _, row in parts for number in re.findall(r" (1\d) ", row)] == [str(n) for n in range(11, 17)]


def test_colour_and_shortened_names_are_for_terminals_only(monkeypatch):
    piped = run("report").stdout
    assert LONG_NAME in piped and "\033" not in piped
    assert LONG_NAME not in screen("report") and LONG_NAME in screen("report", columns=200)
    monkeypatch.setenv("NO_COLOR", "")
    assert "\033[1m" in screen("report")
    monkeypatch.setenv("TERM", "dumb")
    assert "\033" not in screen("report")


def test_slow_work_shows_progress_and_erases_it():
    with on_terminal("report", "-") as (process, read):
        before = read(until=r"\[clocktick: \d.* s, .*importing")
        process.stdin.write("  1,234  cycles\n")
        process.stdin.close()
        after = (before + read()).rsplit("\0338", 1)[1]
        assert process.wait(60) == 0
    assert after.startswith("\033[K") and "cycles" in after


@needs_perf
@pytest.mark.parametrize("line", ["stat", "record --calibrate"])
def test_counting_shows_progress(line):
    with on_terminal(*line.split(), "cat") as (process, read):
        read(until=r" s, counting\]")
        process.stdin.close()
        assert "\033[K" in read() and process.wait(60) == 0


def into_closed_pipe(*command, streams=("stdout",), **options):
    reader, writer = os.pipe()
    os.close(reader)
    Path("temporary").mkdir()
    done = subprocess.run(command, text=True, timeout=60, env={**os.environ, "TMPDIR": "temporary"},
                          **{"stderr": subprocess.PIPE, **dict.fromkeys(streams, writer)}, **options)
    os.close(writer)
    Path("temporary").rmdir()
    return done


@plain_build_only
@pytest.mark.parametrize("line", VIEWS + ["export -o -", "report counts.txt", "--version", "vtl help"])
def test_a_closed_pipe_ends_a_view_quietly(line):
    Path("counts.txt").write_text("  1,234  cycles\n")
    command = [VTL, "help"] if line == "vtl help" else [CLOCKTICK, *line.split()]
    done = into_closed_pipe(*command, restore_signals=False)  # Python ignores SIGPIPE, which is the harder case
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, "")


@plain_build_only
@needs_perf
@pytest.mark.parametrize("line", ["record --calibrate", "stat -o clocktick.ctk", "isa --html page.html"])
def test_a_closed_pipe_does_not_stop_a_recording(line):
    if line.startswith("isa") and os.uname().machine != "x86_64":
        pytest.skip("needs x86-64")
    done = into_closed_pipe(CLOCKTICK, *line.split(), "sh", "-c", "exit 7", streams=("stdout", "stderr"))
    assert done.returncode == 7 and stored("runs")[0]["exit_status"] == 7
    assert Path("page.html").exists() == ("--html" in line)


@pytest.mark.parametrize("ignored, status", [(False, -signal.SIGPIPE), (True, 1)])
def test_the_program_meets_a_closed_pipe_as_it_would_alone(ignored, status):
    assert into_closed_pipe(CLOCKTICK, "record", "yes", restore_signals=not ignored).returncode == status


@needs_perf
def test_intervals_that_nobody_reads_end():
    done = into_closed_pipe(CLOCKTICK, "stat", "-I", "20", "-p", str(os.getpid()), streams=("stdout", "stderr"))
    assert done.returncode == 0
