#!/usr/bin/python3
"""How well --analysis parallel agrees with a program's own timers, and what it costs for a large job.

    bench/parallel.py [--ranks N] [accuracy] [scale]

The jobs run as an ordinary user, with two CPUs' worth of threads and with more than the machine has. The large job is
copies of the two ranks of a real one, whose late rank works for about 10 s and is copied once.
"""
import argparse
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from paired import CLOCKTICK, ROOT, measure

sys.path.append(str(ROOT / "tests" / "e2e"))
from parallel_jobs import own_figures, uneven_job  # noqa: E402

MANY = 2 * len(os.sched_getaffinity(0))
RANKS_PER_HOST = 32
# The runtime, ranks, threads, the program's arguments and further settings.
CASES: dict[str, tuple[str, int, int, str, list[str]]] = {
    "Open MPI": ("openmpi", 2, 1, "40 20000 20000 0 0", []),
    "Open MPI, steps of 0.4 ms": ("openmpi", 2, 1, "4000 200 200 0 0", []),
    "Open MPI, oversubscribed and yielding": ("openmpi", MANY, 1, "20 10000 30000 0 0",
                                              ["OMPI_MCA_mpi_yield_when_idle=1"]),
    "MPICH": ("mpich", 2, 1, "40 20000 20000 0 0", []),
    "MPICH, oversubscribed": ("mpich", MANY, 1, "20 10000 30000 0 0", []),
    "libgomp": ("libgomp", 1, 2, "40 20000 0 20000 0", []),
    "libgomp, asleep, steps of 1 ms": ("libgomp", 1, 2, "1500 500 0 500 0", ["OMP_WAIT_POLICY=passive"]),
    "libgomp, oversubscribed, with serial code": ("libgomp", 1, MANY, "30 10000 0 0 20000", []),
    "libomp": ("libomp", 1, 2, "40 20000 0 20000 0", []),
    "libomp, oversubscribed": ("libomp", 1, MANY, "30 10000 0 30000 0", []),
    "Open MPI and libgomp, oversubscribed": ("hybrid", 2, MANY // 2, "30 10000 20000 0 0", []),
}


def run(*command: str) -> str:
    user = 65534 if os.geteuid() == 0 else None
    return subprocess.run(command, check=True, capture_output=True, text=True, user=user).stdout


def record(runtime: str, ranks: int, threads: int, arguments: str, settings: list[str]) -> str:
    for old in Path().glob("*.ctk*"):
        old.unlink()
    return run(*uneven_job(runtime, ranks, threads, arguments.split(), settings, "./clocktick"))


def accuracy() -> None:
    print("| Job | Parallel efficiency | Load balance | Communication efficiency | Cause |")
    print("|---|---|---|---|---|")
    for title, case in CASES.items():
        own = own_figures(record(*case))
        answer = json.loads(run("./clocktick", "report", "--analysis", "parallel", "--by", "total", "--format", "json"))
        cells = [f"{answer['rows'][0][name]:.1f} ({expected:.1f})" for name, expected in own.items()]
        cause = answer["verdict"].split(".")[0].partition("ly for ")[2]
        print(f"| {title} | {' | '.join(cells)} | {cause} |", flush=True)


def scale(ranks: int) -> None:
    record("openmpi", 2, 1, "250 20000 20000 0 0", [])
    seeds = [Path(f"clocktick.{rank}.ctk").rename(f"seed{rank}") for rank in range(2)]
    for rank in range(ranks):
        shutil.copy(seeds[rank == ranks - 1], f"clocktick.{rank}.ctk")
        with closing(sqlite3.connect(f"clocktick.{rank}.ctk")) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("UPDATE runs SET rank = ?, rank_count = ?, host = ?",
                             (rank, ranks, f"node{rank // RANKS_PER_HOST}"))
    for view in (["report"], ["report", "--analysis", "parallel"]):
        cost = measure([CLOCKTICK, *view], Path())
        print(f"{' '.join(view)} of {ranks} ranks: {cost.wall:.1f} s, {cost.cpu:.1f} s of CPU, {cost.memory:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", type=int, default=1000)
    parser.add_argument("parts", nargs="*", default=["accuracy", "scale"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        os.chdir(folder)
        shutil.copy(CLOCKTICK, ".")
        if "accuracy" in options.parts:
            accuracy()
        if "scale" in options.parts:
            scale(options.ranks)


if __name__ == "__main__":
    main()
