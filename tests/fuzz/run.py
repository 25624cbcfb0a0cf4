"""Runs the fuzz targets that `make fuzz` has built, one at a time."""
import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

import machines  # noqa: E402
import seeds  # noqa: E402
from harness import BUILD  # noqa: E402

FOLDER = BUILD / "fuzz"
# How many inputs a brief run tries, which is about a second's worth.
TARGETS = {"result": 150, "perf_data": 150, "perf_stat": 150, "tables": 50, "syntax": 100, "analysis": 50, "vtl": 2000}


def environment(scratch):
    """Events are resolved on a machine with counters, whatever this one has."""
    cpu_id, pmus = machines.MACHINES["sandybridgeep"]
    for name, files in pmus.items():
        machines.write_files(scratch / "sys/bus/event_source/devices" / name, files)
    machines.write_files(scratch / "sys/kernel/tracing/events", {"sched/sched_switch/id": 300})
    return {**os.environ, "TMPDIR": str(scratch), "CLOCKTICK_SYSFS": str(scratch / "sys"), "CLOCKTICK_CPUID": cpu_id,
            "G_SLICE": "always-malloc", "UBSAN_OPTIONS": "print_stacktrace=1"}


def fuzz(target, seconds, scratch):
    """A timed run keeps what it has learnt for the next. A brief one always starts from the seeds alone."""
    start = scratch / "seeds"
    start.mkdir()
    for index, seed in enumerate(getattr(seeds, target)(scratch)):
        (start / str(index)).write_bytes(seeds.as_bytes(seed))
    if seconds:
        corpus = FOLDER / "corpus" / target
        corpus.mkdir(parents=True, exist_ok=True)
        options = [f"-max_total_time={seconds}", corpus]
    else:
        options = [f"-runs={TARGETS[target]}", "-seed=1"]
    done = subprocess.run([FOLDER / f"fuzz_{target}", "-close_fd_mask=3", "-timeout=60", "-max_len=16384",
                           f"-artifact_prefix={FOLDER}/{target}-", *options, start],
                          env=environment(scratch), stderr=subprocess.PIPE, errors="replace")
    figures = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", done.stderr)
    if done.returncode == 0 and figures:
        print(f"{target}: {int(figures[1]):,} inputs reached {int(figures[2]):,} edges", flush=True)
        return True
    print(re.sub(r"(?m)^#\d+\t.*\n", "", done.stderr), f"{target}: FAILED", sep="\n", flush=True)
    return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=0, help="for each target; with 0, a fixed few inputs are tried")
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    arguments = parser.parse_args()
    failed = 0
    for target in arguments.targets:
        with tempfile.TemporaryDirectory() as scratch:
            failed += not fuzz(target, arguments.seconds, Path(scratch))
    print(f"{len(arguments.targets) - failed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
