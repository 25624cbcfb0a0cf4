"""clocktick beside perf and callgrind, on the same work in the same run. Every figure is a median of pairs."""
import argparse
import json
import shlex
import statistics
import subprocess
from pathlib import Path
from typing import Callable, Iterable, Sequence

import exact
from paired import CLOCKTICK, Cost, add_folder_option, cpu_ratio, measure, repeat, working_folder

PERF_RECORD = ["perf", "record", "-q", "--no-bpf-event", "-B", "-N", "-e", "cpu-clock"]
PERF_STACKS = ["--call-graph", "dwarf"]
RECORD = [CLOCKTICK, "record", "-e", "cpu-clock"]
RATE = ["-F", "1000"]
DENSE_RATE = 25_000  # on each of two processes
HOT_FUNCTION = "_PyEval_EvalFrameDefault"
CALLGRIND_WORKLOADS = ("xz", "python", "cc1")


def busy(rounds: int) -> list[str]:
    return ["/usr/bin/python3", str(Path(__file__).with_name("busy.py")), str(rounds)]


def take_own_costs(folder: Path, variants: int) -> list[list[Cost]]:
    """What the workload logged of itself, by variant, as `repeat` ran them."""
    log = folder / "busy.log"
    costs = [Cost(float(cpu), float(wall), 0) for cpu, wall in map(str.split, log.read_text().splitlines())]
    log.unlink()
    return [costs[variant::variants] for variant in range(variants)]


def rounds_for(seconds: float, folder: Path) -> int:
    measure(busy(10), folder)
    return round(seconds * 10 / take_own_costs(folder, 1)[0][0].cpu)


def walls(costs: Iterable[Cost]) -> list[float]:
    return [cost.wall for cost in costs]


def ratio(values: Sequence[float], baseline: Sequence[float]) -> float:
    return statistics.median(value / base for value, base in zip(values, baseline))


def show(work: str, ours: str, theirs: str, result: float, target: float, higher_is_better: bool) -> None:
    met = result >= target if higher_is_better else result <= target
    print(f"{work:<42} {ours:>10} {theirs:>10} {result:>7.2f} {'>=' if higher_is_better else '<='} {target:<5g}"
          f"{'' if met else 'MISSED'}", flush=True)


def show_times(work: str, ours: Sequence[float], theirs: Sequence[float], target: float, faster: bool = True) -> None:
    """The ratio is how many times faster the first is, or else how many times slower."""
    show(work, f"{statistics.median(ours):.3f} s", f"{statistics.median(theirs):.3f} s",
         ratio(theirs, ours) if faster else ratio(ours, theirs), target, faster)


def start(folder: Path, pairs: int) -> None:
    ours, perf = repeat([[*RECORD, "--", "true"], [*PERF_RECORD, "--", "true"]], 4 * pairs + 1, folder)
    show_times("record -- true: times faster than perf", walls(ours), walls(perf), 3)


def slowdown(folder: Path, pairs: int) -> None:
    """The effect is a few percent, so it takes many short pairs."""
    recorders: list[list[str]] = [[], [*RECORD, *RATE, "--"], [*PERF_RECORD, *RATE, "--"],
                                  [*RECORD, *RATE, "-g", "--"], [*PERF_RECORD, *RATE, *PERF_STACKS, "--"]]
    repeat([[*recorder, *busy(5)] for recorder in recorders], 6 * pairs + 1, folder)
    native, *sampled = map(walls, take_own_costs(folder, len(recorders)))
    for name, ours, perf in zip(("no stacks", "stacks"), sampled[::2], sampled[1::2]):
        show(f"slowdown, {name}: over perf's", f"{ratio(ours, native):.3f}", f"{ratio(perf, native):.3f}",
             ratio(ours, perf), 1, False)


def in_turn(*commands: Sequence[str]) -> list[str]:
    return ["sh", "-c", " && ".join(map(shlex.join, commands))]


def tree(folder: Path, pairs: int) -> None:
    """On 30 s of work. -z shrinks perf's file and costs it time, so perf runs both ways, and its better counts."""
    work = busy(rounds_for(30, folder))
    perf_tree = ["perf", "report", "--stdio", "--inline", "-g", "caller"]
    perf_flags: list[list[str]] = [[], ["-z"]]
    totals = repeat([in_turn([*RECORD, *RATE, "-g", "--no-sources", "--", *work], [CLOCKTICK, "report", "--tree"]),
                     *(in_turn([*PERF_RECORD, *RATE, *PERF_STACKS, *flags, "--", *work], perf_tree)
                       for flags in perf_flags)], (pairs + 1) // 2, folder)
    ours, *perf = ([total.cpu - own.cpu for total, own in zip(*costs)]
                   for costs in zip(totals, take_own_costs(folder, 3)))
    show_times("CPU to a call tree: times less than perf", ours, min(perf, key=statistics.median), 5)
    sizes = [(folder / name).stat().st_size / 1e6 for name in ("clocktick.ctk", "perf.data")]
    show("  its size: over perf -z", f"{sizes[0]:.2f} MB", f"{sizes[1]:.2f} MB", sizes[0] / sizes[1], 0.5, False)


def sample_densely(recorder: Sequence[str], samples: int, output: str, folder: Path) -> None:
    if (folder / output).exists():
        return
    work = shlex.join(["prlimit", f"--cpu={samples // DENSE_RATE // 2}", *busy(10**6)])
    measure([*recorder, "-F", str(DENSE_RATE), "-o", output, "--", "sh", "-c", f"{work} & {work} & wait"], folder)


def count_samples(result: str, folder: Path) -> int:
    report = subprocess.check_output([CLOCKTICK, "report", result, "--by", "total", "--show", "samples",
                                      "--format", "json"], cwd=folder)
    return int(json.loads(report)["rows"][0]["cpu-clock"])


def views(folder: Path, pairs: int) -> None:
    """Both read the same samples."""
    sample_densely(PERF_RECORD, 10**6, "million.data", folder)
    measure([CLOCKTICK, "import", "million.data", "-o", "imported.ctk"], folder)
    print(f"on {count_samples('imported.ctk', folder):,} samples of python3:")
    report = [CLOCKTICK, "report", "imported.ctk"]
    by_function, perf_report, annotate, perf_annotate, by_line, by_time = map(walls, repeat([
        report, ["perf", "report", "-i", "million.data", "--stdio", "--sort", "symbol"],
        [CLOCKTICK, "annotate", "imported.ctk", "--function", HOT_FUNCTION],
        ["perf", "annotate", "-i", "million.data", "--stdio", HOT_FUNCTION],
        [*report, "--by", "line"], [*report, "--time", "5:15"]], pairs, folder))
    show_times("  report: times faster than perf", by_function, perf_report, 10)
    show_times("  annotate: times faster than perf", annotate, perf_annotate, 10)
    show_times("  by line: over by function", by_line, by_function, 2, faster=False)
    show_times("  filtered by time: over by function", by_time, by_function, 2, faster=False)


def scaling(folder: Path, pairs: int) -> None:
    names = {"ten.ctk": 10**7, "one.ctk": 10**6}
    for name, samples in names.items():
        sample_densely(RECORD, samples, name, folder)
    print(f"on {count_samples('ten.ctk', folder):,} samples against {count_samples('one.ctk', folder):,}:")
    ten, one = repeat([[CLOCKTICK, "report", name] for name in names], pairs, folder)
    show_times("  report: times longer", walls(ten), walls(one), 12, faster=False)
    memory = max(cost.memory for cost in ten)
    show("  memory: GB", f"{memory:.0f} MB", f"{max(cost.memory for cost in one):.0f} MB", memory / 1000, 1, False)


def counting(folder: Path, pairs: int) -> None:
    for workload in exact.workloads():
        native, ours = repeat([workload.command, exact.RECORD + workload.command], pairs, folder, workload.variables)
        show_times(f"--exact {workload.name}: CPU over native", [cost.cpu for cost in ours],
                   [cost.cpu for cost in native], workload.target, faster=False)


def callgrind(folder: Path, pairs: int) -> None:
    """One pair each, since callgrind takes minutes."""
    ratios = []
    for workload in exact.workloads():
        if workload.name in CALLGRIND_WORKLOADS:
            ours, theirs = repeat([exact.RECORD + workload.command,
                                   ["valgrind", "--tool=callgrind", *workload.command]], 1, folder)
            ratios.append(cpu_ratio(theirs, ours))
            print(f"  {workload.name:<40} {ours[0].cpu:>8.3f} s {theirs[0].cpu:>8.3f} s {ratios[-1]:>7.2f}", flush=True)
    show("--exact: times faster than callgrind", "", "", statistics.geometric_mean(ratios), 20, True)


PARTS: dict[str, Callable[[Path, int], None]] = {
    part.__name__: part for part in (start, slowdown, tree, views, scaling, counting, callgrind)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--pairs", type=int, default=5)
    add_folder_option(parser)
    options = parser.parse_args()
    for name in set(options.parts) - set(PARTS):
        parser.error(f"no part is called {name}")
    print(f"{'':<42} {'clocktick':>10} {'against':>10} {'ratio':>7} target")
    with working_folder(options) as folder:
        exact.write_inputs(folder)
        for part in options.parts or PARTS:
            PARTS[part](folder, options.pairs)


if __name__ == "__main__":
    main()
