"""The ceilings beside likwid-bench's, and where a triad and OpenBLAS's dgemm come out under them. Run it on an idle
machine. The two tools take turns, and each figure is the best of its turns."""
import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from paired import CLOCKTICK, ROOT

MOST_DIFFERENCE = 0.1
MOST_SECONDS = 10
LEAST_TRIAD_PERCENT = 85
SECONDS_OF_A_TURN = 0.3  # in a shorter one, likwid's start lowers the last level's rate by a quarter
Rates = dict[tuple[str, int], float]


def output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          text=True).stdout


def rows(*arguments: object) -> list[dict[str, Any]]:
    return list(json.loads(output(CLOCKTICK, "roofline", "--format", "json", *arguments))["rows"])


def cache_kib(level: int) -> int:
    folders = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")
    return max(int((folder / "size").read_text().strip("K\n")) for folder in folders
               if int((folder / "level").read_text()) == level and "Instruction" not in (folder / "type").read_text())


def likwid_cases(vectors: str, threads: int) -> dict[str, list[tuple[str, int, float]]]:
    """Each ceiling's kernels, with the KiB of all threads and the real traffic of what likwid counts as a byte."""
    near, memory = threads * cache_kib(1) * 3 // 4, 8 * (cache_kib(3) + threads * cache_kib(2))
    bits = 512 if vectors == "avx512" else 256
    return {
        f"double-{bits}": [(f"peakflops_{vectors}_fma", near, 1)],
        f"single-{bits}": [(f"peakflops_sp_{vectors}_fma", near, 1)],
        "l1": [(f"load_{vectors}", near, 1)],
        "l2": [(f"load_{vectors}", threads * cache_kib(2) // 2, 1)],
        "llc": [(f"load_{vectors}", min(8 * threads * cache_kib(2), threads * cache_kib(2) + cache_kib(3) // 2), 1)],
        "memory-read": [(f"load_{vectors}", memory, 1), (f"ddot_{vectors}", memory, 1)],
        # It leaves out the line that a store reads first.
        "memory": [(f"stream_{vectors}_fma", memory, 4 / 3), (f"update_{vectors}", memory, 1)],
    }


def likwid(kernel: str, kib: int, threads: int, expected: float) -> float:
    is_arithmetic = "flops" in kernel
    work = kib * 1024 * (4 if is_arithmetic else 1)
    sweeps = max(round(SECONDS_OF_A_TURN * expected * 1e9 / work), 10)
    text = output("likwid-bench", "-t", kernel, "-w", f"N:{kib * 1024}B:{threads}", "-i", sweeps)
    return float(re.findall(r"MFlops/s:\s*(\S+)" if is_arithmetic else r"MByte/s:\s*(\S+)", text)[0]) / 1000


def compare_ceilings(turns: int) -> bool:
    ours: Rates = {}
    theirs: Rates = {}
    longest, was_busy = 0.0, False
    for _ in range(turns):
        started = time.monotonic()
        measured = rows("--measure")
        longest = max(longest, time.monotonic() - started)
        was_busy |= measured[0]["busy"]
        vectors = "avx512" if any(row["ceiling"] == "double-512" for row in measured) else "avx"
        for row in measured:
            key = row["ceiling"], row["threads"]
            ours[key] = max(ours.get(key, 0), row["value"])
            for kernel, kib, factor in likwid_cases(vectors, row["threads"]).get(row["ceiling"], []):
                theirs[key] = max(theirs.get(key, 0), factor * likwid(kernel, kib, row["threads"], row["value"]))
    print(f"measuring took at most {longest:.1f} s{', and found the machine busy' * was_busy}")
    for key, rate in theirs.items():
        print(f"{key[0]:12} {key[1]:3} threads: {ours[key]:7.1f}, likwid {rate:7.1f}, ratio {ours[key] / rate:.2f}")
    return longest < MOST_SECONDS and all(abs(ours[key] / rate - 1) <= MOST_DIFFERENCE for key, rate in theirs.items())


def place(name: str, flags: list[str], arguments: list[int], turns: int) -> tuple[str, float]:
    """The bound of the program's hottest loop, and the median of its percentages."""
    output("gcc", "-O3", "-g", "-march=native", ROOT / f"bench/programs/{name}.c", "-o", name, *flags)
    found = [rows("--", f"./{name}", *arguments)[0] for _ in range(turns)]
    found.sort(key=lambda row: row["percent-of-bound"])
    row = found[len(found) // 2]
    percents = ", ".join(f"{each['percent-of-bound']:.0f}%" for each in found)
    print(f"{name}: {row['function']} is bound by {row['bound']} ({row['ceiling']}) at {percents}, with "
          f"{row['gflops']:.1f} GFLOP/s and {row['flops-per-memory-byte'] or float('inf'):.3g} FLOPs per byte")
    return row["bound"], row["percent-of-bound"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--only", choices=["ceilings", "programs"])
    arguments = parser.parse_args()
    met = True
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_CACHE_HOME=folder, OPENBLAS_NUM_THREADS="1")
        if arguments.only != "programs":
            met &= compare_ceilings(arguments.turns)
        if arguments.only != "ceilings":
            bound, percent = place("triad", [], [8 * cache_kib(3) // 1024, 40], arguments.turns)
            met &= bound == "memory" and percent >= LEAST_TRIAD_PERCENT
            met &= place("dgemm", ["-l:libopenblas.so.0"], [1500, 3], arguments.turns)[0] == "compute"
    sys.exit(not met)


if __name__ == "__main__":
    main()
