#!/usr/bin/python3
"""Records many processes, threads and libraries, and a long run, sampled and exact. Checks the counts against
arithmetic, and measures what the recorder takes."""
import argparse
import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from paired import CLOCKTICK, ROOT, measure

SIZES = {"processes": 2000, "forks": 2000, "threads": 1000, "libraries": 500, "seconds": 600}
KEYS = {"processes": "process", "forks": "process", "threads": "thread", "libraries": "module", "seconds": "total"}
WATCHPOINT = "mem:0x10000000/8:w:u"  # where each unit of work stores


@dataclass
class Recording:
    steps: int = 0  # these two by the program's own arithmetic
    stores: int = 0
    seconds: float = 0
    cpu: float = 0  # the recorder's own
    peak: float = 0  # MB resident in the recorder
    shared: float = 0  # MB at most in the memory that it shares with the translator
    private: list[float] = field(default_factory=list)  # MB of both that no file on disk backs, over time


def look_at(pid: int, recording: Recording) -> None:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    times = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    recording.cpu = sum(map(int, times)) / os.sysconf("SC_CLK_TCK")
    recording.peak = int(status["VmHWM"].split()[0]) / 1024
    names, *segments = (line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines())
    shared = sum(int(row[names.index("rss")]) for row in segments if int(row[names.index("cpid")]) == pid) / 2**20
    recording.shared = max(recording.shared, shared)
    recording.private.append(int(status["RssAnon"].split()[0]) / 1024 + shared)


def record(options: list[str], command: list[str], folder: Path) -> Recording:
    recording = Recording()
    started = time.monotonic()
    with open(folder / "errors", "w") as errors, subprocess.Popen(
            [CLOCKTICK, "record", *options, "--", *command], cwd=folder, stdout=subprocess.PIPE,
            stderr=errors) as recorder:
        while recorder.poll() is None:
            with contextlib.suppress(OSError, KeyError):  # it is exiting
                look_at(recorder.pid, recording)
            time.sleep(min(0.01 + (time.monotonic() - started) / 200, 0.5))
        output = recorder.communicate()[0]
    if recorder.returncode != 0:
        raise SystemExit((folder / "errors").read_text())
    recording.steps, recording.stores = map(int, output.split())
    recording.seconds = time.monotonic() - started
    return recording


def counts(function: str, column: str, key: str, folder: Path) -> list[int]:
    command = [CLOCKTICK, "report", "--where", f"function={function}", "--by", key, "--columns", column,
               "--format", "json"]
    return [row[column] for row in json.loads(subprocess.check_output(command, cwd=folder))["rows"] if row[column]]


def ask(sql: str, folder: Path) -> int:
    with contextlib.closing(sqlite3.connect(folder / "clocktick.ctk")) as result:
        return result.execute(sql).fetchone()[0]


def run(kind: str, size: int, mode: str, frequency: int, folder: Path) -> bool:
    is_long = kind == "seconds"
    command = ["./crowd", kind, str(size)]
    for number in range(size if kind == "libraries" else 0):
        shutil.copy(folder / "library", folder / f"lib{number}.so")
    native = "" if is_long else f" (alone {measure(command, folder).wall:.1f})"
    if mode == "exact":
        done = record(["--exact"], command, folder)
        found, wanted = counts("step", "instructions", KEYS[kind], folder), done.steps
    else:
        done = record(["-g", "-e", f"cpu-clock/freq={frequency}/,{WATCHPOINT}"], command, folder)
        found, wanted = counts("store", WATCHPOINT, KEYS[kind], folder), done.stores
    is_right = found == ([wanted] if is_long else [wanted // size] * size)
    verdict = "right" if is_right else "WRONG"
    # Processes to which the kernel gave the same id share a row. The first process does no work.
    if (KEYS[kind] == "process" and sum(found) == wanted and not any(count % (wanted // size) for count in found)
            and size > len(found) == ask("SELECT count(DISTINCT pid) FROM threads", folder) - 1):
        is_right, verdict = True, f"right, under {len(found)} ids"
    missing = wanted - sum(found)
    if mode != "exact" and 0 < missing == ask(f"SELECT lost FROM events WHERE name = '{WATCHPOINT}'", folder):
        is_right, verdict = True, "right but for those that it reports as lost"
    print(f"{kind} {size}, {mode}: {verdict}, {sum(found)} of {wanted}; {done.seconds:.1f} s{native}; "
          f"recorder {done.cpu:.1f} CPU s, {done.peak:.0f} MB, shared {done.shared:.0f} MB; "
          f"result {(folder / 'clocktick.ctk').stat().st_size / 1e6:.2f} MB", flush=True)
    if is_long:
        steps = done.private[len(done.private) // 5:-5]
        fifths = (steps[len(steps) * i // 5:len(steps) * (i + 1) // 5] for i in range(5))
        print("    most private MB in each fifth:", *(f"{max(fifth):.1f}" for fifth in fifths))
    if is_long or not is_right:
        print((folder / "errors").read_text(), end="", flush=True)
    return is_right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=f"{', '.join(SIZES)}; all by default")
    parser.add_argument("--times", type=float, default=1, help="multiplies the usual sizes")
    parser.add_argument("--frequency", type=int, default=1000, help="of the sampled runs")
    parser.add_argument("--modes", default="sampled,exact")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build = ["gcc", "-O2", "-g", "-fcf-protection=none", "-pthread", str(ROOT / "tests/programs/scale/crowd.c")]
        subprocess.run([*build, "-o", "crowd"], cwd=folder, check=True)
        subprocess.run([*build, "-shared", "-fPIC", "-o", "library"], cwd=folder, check=True)
        results = [run(kind, round(SIZES[kind] * arguments.times), mode, arguments.frequency, folder)
                   for kind in arguments.kinds or SIZES for mode in arguments.modes.split(",")]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
