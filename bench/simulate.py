"""What record --simulate costs, and how near it comes to a full simulation, which is itself set against cachegrind."""
import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from exact import Workload, peak_memory
from paired import BUILD, CLOCKTICK, ROOT, cpu_ratio, measure, repeat

RECORD = [CLOCKTICK, "record", "--simulate"]
CACHES = "L1=32K:8,L2=512K:8,LLC=8M:16"
TARGETS = {"l1-misses": 20, "l2-misses": 10, "llc-misses": 10, "memory-read-bytes": 10, "memory-write-bytes": 10}
LEAST_SHARE = 0.05
FEWEST_LINES = 20_000  # under which a level has little more than the misses of starting up
# The arguments of patterns.c. The stencil's two grids fit in L1, then L2, then the last level, and then nothing does.
PATTERNS = ["triad 16384 12", "stencil 40 20000", "stencil 64 8000", "stencil 170 1200", "stencil 190 1000",
            "stencil 500 150", "stencil 700 70", "stencil 740 70", "stencil 2000 10", "blocked 400 1", "blocked 512 1",
            "naive 400 1", "naive 512 1", "column 100 300000", "column 400 80000", "column 4000 5000",
            "padded 4000 5000", "chase 256 3000", "chase 16384 20", "scatter 2048 400", "scatter 32768 20",
            "gather 16384 20", "stream 16384 30", "memcpy 1024 600", "memcpy 65536 10", "repeat 16384 20",
            "threads 2048 80", "threads 16384 10", "sharing 6144 30"]
MODEL = str(BUILD / "examples/climate")
# These have many functions, and some of the shortest miss the most.
PROGRAMS = {"model": [MODEL, "4"], "xz": ["xz", "-4", "-T1", "-c", CLOCKTICK],
            "python": ["/usr/bin/python3", "-c", "sorted({i: str(i) for i in range(400000)}.values())"]}
# Cachegrind has no non-temporal stores, and no level for each thread.
UNLIKE_CACHEGRIND = ("stream", "memcpy", "threads", "sharing", *PROGRAMS)
Misses = dict[str, dict[str, float]]


def cachegrind(last_level: int, ways: int) -> list[str]:
    return ["valgrind", "--tool=cachegrind", "--cache-sim=yes", "--D1=32768,8,64", f"--LL={last_level},{ways},64",
            "--cachegrind-out-file=cachegrind.out"]


def print_cost(workload: Workload, pairs: int, folder: Path) -> None:
    simulated = [*RECORD, "--", *workload.command]
    native, costs = repeat([workload.command, simulated], pairs, folder, workload.variables)
    ratio = cpu_ratio(costs, native)
    memory = peak_memory(simulated, workload, folder) - peak_memory(workload.command, workload, folder)
    peer = measure(cachegrind(8 << 20, 16) + workload.command, folder, workload.variables).cpu
    own = statistics.median(cost.cpu for cost in costs)
    seconds = statistics.median(cost.cpu for cost in native)
    print(f"{workload.name}: {ratio:.2f} (target {workload.target}) of {seconds:.2f} s, "
          f"{memory:+.0f} MB (target 150), {peer / own:.1f} times as fast as cachegrind (target 10)", flush=True)


def command_of(pattern: str) -> list[str]:
    return PROGRAMS.get(pattern) or ["./patterns", *pattern.split()]


def simulate(pattern: str, is_full: bool, folder: Path) -> Misses:
    """By function. Arrays lie at the same addresses each time, since that matters in a cache that is nearly full."""
    measure(["setarch", "-R", *RECORD, "--cache", CACHES, "--", *command_of(pattern)], folder,
            {"CLOCKTICK_FULL_SIMULATION": str(int(is_full)), "OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"})
    report = [CLOCKTICK, "report", "--no-inline", "--top", "0", "--format", "json", "--columns", ",".join(TARGETS)]
    return {row["function"]: row for row in json.loads(subprocess.check_output(report, cwd=folder))["rows"]}


def worst_error(found: Misses, full: Misses, column: str) -> float:
    """In percent, among the functions that matter to the level."""
    total = sum(row[column] for row in full.values())
    return max((100 * (found.get(name, {}).get(column, 0) / row[column] - 1) for name, row in full.items()
                if row[column] >= LEAST_SHARE * total), key=abs, default=0)


def stated_margin(found: Misses, column: str) -> float:
    """In percent, of the function with the most."""
    row = max(found.values(), key=lambda row: row[column])
    return 100 * row[f"{column}:margin"] / max(row[column], 1)


def print_accuracy(pattern: str, folder: Path) -> None:
    found, full = simulate(pattern, False, folder), simulate(pattern, True, folder)
    errors = {column: worst_error(found, full, column) for column in TARGETS}
    few = [column for column in TARGETS
           if sum(row[column] for row in full.values()) < FEWEST_LINES * (64 if "bytes" in column else 1)]
    missed = [column for column, error in errors.items() if abs(error) > TARGETS[column] and column not in few]
    print(f"{pattern:20}", *(f"{error:+7.1f}%{'*' if column in few else ' '}" for column, error in errors.items()),
          *(f" MISSED: {column} (stated margin {stated_margin(found, column):.0f}%)" for column in missed), flush=True)


def read_cachegrind(path: Path) -> tuple[Counter[str], Counter[str]]:
    """The misses of data in each function, at its two levels."""
    first: Counter[str] = Counter()
    last: Counter[str] = Counter()
    events: list[str] = []
    function = ""
    for line in path.read_text().splitlines():
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("fn="):
            function = line[3:]
        elif line[:1].isdigit():
            counts = Counter(dict(zip(events, map(int, line.split()[1:]))))
            first[function] += counts["D1mr"] + counts["D1mw"]
            last[function] += counts["DLmr"] + counts["DLmw"]
    return first, last


def print_check(pattern: str, folder: Path) -> None:
    name, size, rounds = pattern.split()
    pattern = f"{name} {size} {max(int(rounds) // 8, min(int(rounds), 2))}"
    function = "column" if name == "padded" else name
    full = simulate(pattern, True, folder)[function]
    expected: dict[str, int] = {}
    for column, geometry in ("l2-misses", (512 << 10, 8)), ("llc-misses", (8 << 20, 16)):
        measure([*cachegrind(*geometry), "./patterns", *pattern.split()], folder)
        first, last = read_cachegrind(folder / "cachegrind.out")
        expected |= {"l1-misses": first[function], column: last[function]}
    print(f"{pattern:20}", *(f"{full[column]:12,.0f} {count:12,}" for column, count in expected.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["cost", "accuracy", "cachegrind"],
                        help="by default the first two; the third takes some minutes")
    parser.add_argument("names", nargs="*", help="workloads or patterns; all by default")
    parser.add_argument("--pairs", type=int, default=3)
    options = parser.parse_args()
    patterns = [pattern for pattern in [*PATTERNS, *PROGRAMS]
                if not options.names or pattern.split()[0] in options.names]
    workloads = [Workload("model", 3.5, [MODEL], {"OMP_NUM_THREADS": "1"}),
                 Workload("stencil", 3.5, command_of("stencil 2000 400"))]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["gcc", "-O3", "-g", "-pthread", ROOT / "tests/programs/caches/patterns.c", "-o", "patterns",
                        *os.environ.get("CFLAGS", "").split()], cwd=folder, check=True)
        for workload in workloads if options.part in (None, "cost") else []:
            if not options.names or workload.name in options.names:
                print_cost(workload, options.pairs, folder)
        if options.part in (None, "accuracy"):
            print(f"Errors against a full simulation of {CACHES}: the worst function's, of those with 5% of a column")
            print(f"* marks a column of under {FEWEST_LINES:,} lines in all")
            print(f"{'':20}", *(f"{heading:>9}" for heading in ("L1", "L2", "LLC", "read", "written")))
            for pattern in patterns:
                print_accuracy(pattern, folder)
        if options.part == "cachegrind":
            print(f"{'':20}", *(f"{level + ' in full':>12} {'cachegrind':>12}" for level in ("L1", "L2", "LLC")))
            for pattern in patterns:
                if not pattern.startswith(UNLIKE_CACHEGRIND):
                    print_check(pattern, folder)


if __name__ == "__main__":
    main()
