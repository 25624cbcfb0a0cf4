#!/usr/bin/python3
"""What record --wall costs, and how well it agrees with a program's own timers.

    bench/wall.py [--pairs N] [cost] [accuracy] [size]

It runs as an ordinary user, with perf events and with ptrace alone. The cost is the elapsed time by the program's own
clock, over native. The size of a long run's result is given for an hour.
"""
import argparse
import errno
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Sequence

from paired import CLOCKTICK, ROOT

SAMPLERS: dict[str, list[str]] = {"perf events": [], "ptrace": ["./deny", str(errno.EPERM)]}
COSTLY: dict[str, tuple[str, list[str]]] = {
    "computing": ("steps 1200", []),
    "computing, with no CPU to spare": ("steps 1200", ["taskset", "-c", "0"]),
    "switching": ("switch 10000", []),
}
PLANTED = {
    "0.1 ms, 5,000 times": ("short 5000", "in_short"),
    "0.1 ms, among waits of 1 ms": ("mixed 3000", "in_short"),
    "1 ms, among waits of 0.1 ms": ("mixed 1000", "in_medium"),
    "A read of a pipe, at each switch": ("switch 10000", "in_read"),
    "20 ms, once": ("compute 100 sleep 20 compute 100", "in_sleep"),
    "A mutex, 1 s": ("lock 1000", "in_lock"),
    "10 s": ("sleep 10000", "in_sleep"),
}


def run(*command: str) -> str:
    user = 65534 if os.geteuid() == 0 else None
    return subprocess.run(command, check=True, capture_output=True, text=True, user=user).stdout


def timers(launcher: Sequence[str], steps: str) -> dict[str, int]:
    lines = run(*launcher, "./waits", *steps.split()).splitlines()
    return {name: int(value) for name, value in map(str.split, lines)}


def recorder(sampler: str, *options: str) -> list[str]:
    return [*SAMPLERS[sampler], "./clocktick", "record", "--wall", *options, "--"]


def wall_clock(*options: str) -> float:
    report = json.loads(run("./clocktick", "report", "--format", "json", *options))
    return float(report["columns"]["wall-clock"]["total"])


def print_cost(pairs: int) -> None:
    variants = {f"{sampler} {flag}": recorder(sampler, *flag.split()) for sampler in SAMPLERS for flag in ("", "-g")}
    for work, (steps, binding) in COSTLY.items():
        native = []
        ratios: dict[str, list[float]] = {name: [] for name in variants}
        for _ in range(pairs):
            native.append(timers(binding, steps)["life"])
            for name, launcher in variants.items():
                ratios[name].append(timers([*binding, *launcher], steps)["life"] / native[-1])
        seconds = statistics.median(native) / 1e9
        rate = f", {2 * int(steps.split()[1]) / seconds:,.0f} switches a second" if work == "switching" else ""
        print(f"{work}, {seconds:.2f} s{rate}")
        for name, found in ratios.items():
            print(f"  {name:16}{statistics.median(found):6.3f}  ({min(found):.2f} to {max(found):.2f})")


def print_accuracy() -> None:
    print(f"{'error of the wait, and of the life':36}" + "".join(f"{sampler:>22}" for sampler in SAMPLERS))
    for name, (steps, function) in PLANTED.items():
        print(f"  {name:34}", end="")
        for sampler in SAMPLERS:
            own = timers(recorder(sampler, "-g"), steps)
            main = ["--where", f"tid={own['pid']}"]
            wait, life = wall_clock("--under", function, *main) / own[function], wall_clock(*main) / own["life"]
            print(f"{wait - 1:+14.1%}{life - 1:+8.1%}", end="", flush=True)
        print()


def print_size() -> None:
    sizes = []
    for count in (5000, 55000):
        life = timers(recorder("perf events", "-g"), f"switch {count}")["life"]
        sizes.append((life / 1e9, Path("clocktick.ctk").stat().st_size))
    growth = (sizes[1][1] - sizes[0][1]) / (sizes[1][0] - sizes[0][0])
    print(f"switching, with -g: the result grows by {growth * 3600 / 1e6:.0f} MB an hour")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("parts", nargs="*", default=["cost", "accuracy", "size"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        os.chdir(folder)
        shutil.copy(CLOCKTICK, ".")
        for source in ("wall/waits.c", "collect/deny.c"):
            path = ROOT / "tests" / "programs" / source
            subprocess.run(["gcc", "-O2", "-g", "-pthread", str(path), "-o", path.stem], check=True)
        if "cost" in arguments.parts:
            print_cost(arguments.pairs)
        if "accuracy" in arguments.parts:
            print_accuracy()
        if "size" in arguments.parts:
            print_size()


if __name__ == "__main__":
    main()
