"""Kills a recorder or fills its disk, and checks the result and the program. Works in the current folder."""
import contextlib
import errno
import json
import os
import platform
import select
import subprocess
import time
from collections import namedtuple
from pathlib import Path

from harness import CLOCKTICK, program, run
from recording import started, wait_for

Progress = namedtuple("Progress", "pid time rounds steps touches cpu faults")
# `query` asks the result for the amount that the program's own log has as `measure`.
Mode = namedtuple("Mode", "arguments query measure is_denied")
SAMPLED = "record -e cpu-clock,page-faults/period=1,name=faults/"
TOUCHES, STEPS = "faults --where function=touch", "instructions --where function=step"
MODES = {
    "sampled": Mode(SAMPLED, TOUCHES, "touches", False),
    "stacks": Mode(f"{SAMPLED} -g --stack-size 4096", TOUCHES, "touches", False),
    "ptrace": Mode("record -g -F 2000", "cpu-clock", "cpu", True),
    "stat": Mode("stat -e page-faults", "page-faults", "faults", False),
}
if platform.machine() == "x86_64":
    MODES["exact"] = Mode("record --exact", STEPS, "steps", False)
    MODES["isa-ptrace"] = Mode("isa", STEPS, "steps", True)


def command(mode, path):
    prefix = [program("collect/deny.c"), errno.EPERM] if mode.is_denied else []
    return [*prefix, CLOCKTICK, *mode.arguments.split(), "-o", path, "--", program("collect/steady.c", "-pthread")]


def progress():
    lines = Path("progress").read_text().split("\n")[:-1] if Path("progress").exists() else []
    return [Progress(*map(int, line.split())) for line in lines]


def query(mode):
    return ["--format", "json", "--by", "thread", "--columns", *mode.query.split()]


def amount(mode, table):
    """The first thread's, which does most."""
    return max((row[mode.query.split()[0]] or 0 for row in table["rows"]), default=0)


def held(mode, path="clocktick.ctk"):
    done = run("report", path, *query(mode), status=None)
    return amount(mode, json.loads(done.stdout)) if done.returncode == 0 else 0


def check_result(mode, table, end):
    """Gives the seconds of work before `end` that the result lacks."""
    assert any("is incomplete" in note for note in table["notes"]), table["notes"]
    found, log = amount(mode, table), progress()
    assert found <= 1.1 * getattr(log[-1], mode.measure)
    return max(0, end - next((line.time for line in log if getattr(line, mode.measure) > found), end)) / 1e9


def shared_memory(pid):
    """Bytes that the translator has mapped to share with the recorder."""
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in lines if "/SYSV" in line]
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


def await_rounds(count):
    wanted = len(progress()) + count
    wait_for(lambda: len(progress()) >= wanted)


def read_line(stream):
    assert select.select([stream], [], [], 60)[0]
    return stream.readline()


def check_program(recorder):
    """It works on, in bounded memory and untraced; takes no CPU while it rests; and ends well."""
    await_rounds(2)
    pid = progress()[0].pid
    before = shared_memory(pid)
    await_rounds(8)
    assert shared_memory(pid) - before < 8 * 4096
    recorder.stdin.write("\n")
    recorder.stdin.flush()
    assert read_line(recorder.stdout) == "resting\n"
    wait_for(lambda: "State:\tS" in Path(f"/proc/{pid}/status").read_text())
    assert "TracerPid:\t0\n" in Path(f"/proc/{pid}/status").read_text()
    used = Path(f"/proc/{pid}/schedstat").read_text()
    time.sleep(0.05)
    assert int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) - int(used.split()[0]) < 1e6
    output, errors = recorder.communicate(timeout=60)
    assert output.startswith("intact\n") and "Sanitizer" not in errors, errors
    return output.removeprefix("intact\n"), errors


def kill(mode, wait):
    """Kills the recorder once it has a result and `wait` has returned. Gives the amount held and the seconds lost."""
    with started(*command(mode, "clocktick.ctk")) as recorder:
        wait_for(Path("clocktick.ctk").exists)
        wait()
        recorder.kill()
        end = time.monotonic_ns()
        recorder.wait()
        check_program(recorder)
    run("report")
    table = json.loads(run("report", *query(mode)).stdout)
    return amount(mode, table), check_result(mode, table, end)


PRIVATE_MOUNTS = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]


def can_mount():
    return subprocess.run([*PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "none", "."], capture_output=True).returncode == 0


def fill(path, spare):
    with open(path, "wb", buffering=0) as filler, contextlib.suppress(OSError):
        while filler.write(bytes(1 << 20)):
            continue
    os.truncate(path, os.path.getsize(path) - spare)


def fill_disk(mode, wait, spare=0):
    """Records to a small file system, which is TMPDIR too, and leaves it `spare` bytes. Gives the same as kill."""
    Path("disk").mkdir()
    script = (f'mount -t tmpfs -o size=16m none disk; "$@"; echo $?; '
              f'TMPDIR=$PWD/disk {CLOCKTICK} report disk/full.ctk {" ".join(query(mode))}')
    with started(*PRIVATE_MOUNTS, "sh", "-c", script, "sh", *command(mode, "disk/full.ctk")) as recorder:
        await_rounds(1)
        wait()
        fill(f"/proc/{recorder.pid}/cwd/disk/filler", spare)
        end = time.monotonic_ns()
        told = next(line for line in recorder.stderr if "the program runs on" in line)
        assert "disk/full.ctk" in told and "disk is full" in told, told
        output, errors = check_program(recorder)
    status, text = output.split("\n", 1)
    assert status == "0" and "holds the run up to the failure" in errors and text, errors
    assert json.loads(text)["partial"]
    return amount(mode, json.loads(text)), check_result(mode, json.loads(text), end)
