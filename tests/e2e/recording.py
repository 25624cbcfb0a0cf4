"""What the tests of record and doctor share."""
import contextlib
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import CLOCKTICK, program, require, view

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
IS_ROOT = os.geteuid() == 0
HAS_PMU = any(path.name == "cpu" or (path / "cpus").exists()
              for path in Path("/sys/bus/event_source/devices").iterdir())
MS = 1e6

needs_perf = pytest.mark.skipif(PARANOID > 2 and not IS_ROOT, reason="perf_event_paranoid refuses this user")
needs_cpus = pytest.mark.skipif(PARANOID > 0 and not IS_ROOT, reason="perf_event_paranoid refuses this user")
needs_paranoid_2 = pytest.mark.skipif(PARANOID != 2, reason="perf_event_paranoid is not 2")
needs_no_pmu = pytest.mark.skipif(HAS_PMU, reason="this machine has a PMU")


def skip_unless_allowed(paranoid):
    """For a test that needs perf_event_paranoid at that level or below: 1 for the kernel, and 0 for whole CPUs."""
    if PARANOID > paranoid and not IS_ROOT:
        pytest.skip("perf_event_paranoid refuses this user")


def work():
    return program("collect/work.c", "-pthread", "-no-pie")


def watchpoint(index=0):
    symbols = subprocess.check_output(["nm", work()], text=True).split()
    return f"mem:{int(symbols[symbols.index('watched') - 2], 16) + 8 * index:#x}/8:w:u"


def totals(column, key="function", path="clocktick.ctk"):
    """A column's sum for each value of a key."""
    result = {}
    for row in view("report", path, "--by", key)["rows"]:
        result[row[key]] = result.get(row[key], 0) + (row[column] or 0)
    return result


def stored(table, path="clocktick.ctk"):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(f"SELECT * FROM {table}")]


def about(milliseconds):
    """Timer samples for that much CPU time. A hypervisor can take time that the thread is charged for."""
    return pytest.approx(milliseconds * MS, rel=0.45)


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def wait_for(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(pause)


@contextlib.contextmanager
def started(*command, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), text=True, **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def recording(*arguments, **options):
    """A recorder that has started sampling."""
    with started(CLOCKTICK, "record", *arguments, **options) as recorder:
        wait_for(lambda: Path("clocktick.ctk").exists() or recorder.poll() is not None)
        yield recorder


def finish(process, status=0, send=None):
    errors = process.communicate(send, timeout=60)[1]
    require(process.returncode == status and "Sanitizer" not in errors and "runtime error" not in errors, errors)
    return errors


@contextlib.contextmanager
def ordinary_user():
    """Gives a folder with copies of clocktick and the workload, and a function that runs a command there."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        shutil.copy(CLOCKTICK, name)
        shutil.copy(work(), name)
        identity = {"user": 65534, "group": 65534, "extra_groups": []} if IS_ROOT else {}

        def run_there(*command, status=0):
            done = subprocess.run(list(map(str, command)), cwd=name, capture_output=True, text=True, timeout=60,
                                  **identity)
            require(done.returncode == status and "Sanitizer" not in done.stderr, done.stderr)
            return done
        yield Path(name), run_there
