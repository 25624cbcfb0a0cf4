#!/usr/bin/python3
"""The share of whole stacks, and what record -g costs, for a Fortran program with large frames. The targets are
99% and 1.05 times the native time. It takes a minute and a half on an idle machine."""
import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

from paired import CLOCKTICK, ROOT

FRAMES = {"64 KB": 1 << 13, "1 MB": 1 << 17, "8 MB": 1 << 20}  # in numbers of 8 bytes
STACK_BYTES = 64 << 20
LONGEST_RUN = 120  # seconds
RECORD = [CLOCKTICK, "record", "-e", "cpu-clock"]


def seconds(command: list[str], threads: int, folder: Path) -> tuple[float, float]:
    """Elapsed and CPU. The program times itself, which leaves out the recorder's start and finish."""
    variables = {**os.environ, "OMP_NUM_THREADS": str(threads), "OMP_STACKSIZE": f"{STACK_BYTES}B"}
    words = subprocess.check_output(command, cwd=folder, env=variables, stderr=subprocess.DEVNULL,
                                    timeout=LONGEST_RUN).split()
    return float(words[0]), float(words[1])


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def samples(folder: Path) -> tuple[int, ...]:
    """All of them, those that are cut short, and those under each of the two callers."""
    command = [CLOCKTICK, "report", "--tree", "--show", "samples", "--format", "json"]
    rows = json.loads(subprocess.check_output(command, cwd=folder))["rows"]
    under = [sum(row["cpu-clock:self"] or 0 for row in rows if name in row["path"])
             for name in ("[stack cut short]", "transforms::wind", "transforms::heat")]
    return sum(row["cpu-clock:self"] or 0 for row in rows), *under


def compare(program: list[str], threads: int, pairs: int, folder: Path) -> str:
    ratios, counts = [], []
    for _ in range(pairs):
        elapsed, cpu = seconds(program, threads, folder)
        without_stacks, _ = seconds([*RECORD, "--", *program], threads, folder)
        before = children_cpu()
        recorded_elapsed, recorded_cpu = seconds([*RECORD, "-g", "--", *program], threads, folder)
        ratios.append((recorded_elapsed / elapsed, recorded_cpu / cpu, (children_cpu() - before) / cpu,
                       without_stacks / elapsed))
        counts.append(samples(folder))
    total, cut, wind, heat = map(sum, zip(*counts))
    medians = " | ".join(f"{statistics.median(column):.3f}" for column in zip(*ratios))
    return f"{1 - cut / total:.2%} of {total:,} | {wind / (wind + heat):.1%} | {medians}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--steps", type=int, default=60, help="of about 22 ms each")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--frames", nargs="+", choices=FRAMES, default=FRAMES)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    print("| Frames | Threads | Whole stacks | First caller | Elapsed | CPU | CPU with the recorder's "
          "| Elapsed without `-g` |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for size in arguments.frames:
            subprocess.run(["gfortran", "-O2", "-g", "-cpp", f"-DWORDS={FRAMES[size]}", "-fopenmp", "-fstack-arrays",
                            "-fno-inline", ROOT / "tests/programs/stacks/arrays.f90", "-o", "arrays"],
                           cwd=folder, check=True)
            for threads in arguments.threads:
                figures = compare(["./arrays", str(arguments.steps)], threads, arguments.pairs, folder)
                print(f"| {size} | {threads} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
