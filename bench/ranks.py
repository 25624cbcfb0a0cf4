"""What the views cost on a large job, beside an earlier release, and what a rank's recorder adds to a node.

Run `make all example` first. The ranks are copies of a few real recordings, renumbered, and each version reads its
own. The release reads fewer ranks, and its time is scaled up, since it grows at least in proportion."""
import argparse
import os
import re
import resource
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Optional, Sequence

from paired import BUILD, CLOCKTICK, ROOT, Cost, measure

RECORDINGS = 4
RANKS_PER_HOST = 128
RELEASE_RANKS = 16
DESCRIPTORS = 256
MEMORY_TARGET = 500
RECORDER_TARGET = 30
CLIMATE = [str(BUILD / "examples" / "climate"), "6"]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
# How many times faster than the release each is to be.
VIEWS = {"report": (["report"], 10), "phases": (["phases"], 20), "page": (["export", "-o", "page.html"], 20)}


def record(clocktick: str, options: Sequence[str], folder: Path, mpi: bool) -> list[Path]:
    folder.mkdir()
    if mpi:
        subprocess.run(["make", "-s", "-C", ROOT / "examples" / "climate", "mpi", f"OUT={folder.parent}"], check=True)
        measure(["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--host", f"localhost:{RECORDINGS}",
                 clocktick, "record", *options, "--", "../climate-mpi", "3"], folder)
    for number in range(0 if mpi else RECORDINGS):
        measure([clocktick, "record", *options, "-o", f"{number}.ctk", "--", *CLIMATE], folder, ONE_THREAD)
    return [path.rename(path.with_suffix(".seed")) for path in sorted(folder.glob("*.ctk"))]


def make_job(seeds: Sequence[Path], ranks: int) -> list[str]:
    names = [f"clocktick.{rank}.ctk" for rank in range(ranks)]
    for rank, name in enumerate(names):
        path = shutil.copy(seeds[rank % len(seeds)], seeds[0].with_name(name))
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            database.execute("UPDATE runs SET rank = ?, host = ?, started = ?",
                             (rank, f"node{rank // RANKS_PER_HOST}", rank * 10**5))
            if database.execute("PRAGMA user_version").fetchone()[0] > 1:
                database.execute("UPDATE runs SET rank_count = ?", (ranks,))
    return names


def read_job(clocktick: str, seeds: Sequence[Path], ranks: int, views: Sequence[str]) -> dict[str, Cost]:
    folder, parts = seeds[0].parent, make_job(seeds, ranks)
    costs = {"merge": measure([clocktick, "merge", "-o", "job.ctk", *parts], folder)}
    for view in views:
        for form, files in (("files", parts), ("merged", ["job.ctk"])):
            costs[f"{view}, {form}"] = measure([clocktick, *VIEWS[view][0], *files], folder)
    if clocktick == CLOCKTICK:
        size = sum((folder / part).stat().st_size for part in parts)
        print(f"{ranks:,} files of {size / 1e6:.0f} MB merge into {(folder / 'job.ctk').stat().st_size / 1e6:.0f} MB")
    shutil.rmtree(folder)
    return costs


def show(name: str, cost: Cost, ranks: int, earlier: Optional[Cost] = None) -> None:
    line = f"  {name:<16} {cost.wall:6.1f} s {cost.cpu:6.1f} s of CPU {cost.memory:5.0f} MB"
    if earlier and name != "merge":
        scaled, target = earlier.wall * ranks / RELEASE_RANKS, VIEWS[name.split(",")[0]][1]
        is_met = scaled / cost.wall >= target and cost.memory < MEMORY_TARGET
        line += f"   release {scaled:5.0f} s ({earlier.cpu * ranks / RELEASE_RANKS:.0f} of CPU): "
        line += f"{scaled / cost.wall:5.1f} >= {target}{'' if is_met else ' MISSED'}"
    print(line, flush=True)


def exact(folder: Path, options: argparse.Namespace) -> None:
    earlier = read_job(options.release, record(options.release, ["--exact"], folder / "release", options.mpi),
                       RELEASE_RANKS, list(VIEWS)) if options.release else {}
    print("exact ranks: ", end="")
    seeds = record(CLOCKTICK, ["--exact"], folder / "exact", options.mpi)
    for name, cost in read_job(CLOCKTICK, seeds, options.ranks, list(VIEWS)).items():
        show(name, cost, options.ranks, earlier.get(name))


def sampled(folder: Path, options: argparse.Namespace) -> None:
    print("sampled ranks, with stacks: ", end="")
    seeds = record(CLOCKTICK, ["-g"], folder / "sampled", options.mpi)
    for name, cost in read_job(CLOCKTICK, seeds, 10 * options.ranks, options.sampled_views.split(",")).items():
        show(name, cost, 10 * options.ranks)


def private_memory(pid: int) -> tuple[float, float]:
    """MB of anonymous memory and of rings. Pages of files are one copy for all the ranks of a node."""
    maps = Path(f"/proc/{pid}/smaps").read_text()
    rings = re.findall(r"\[perf_event\]\nSize: +(\d+)", maps)
    return sum(map(int, re.findall(r"^Anonymous: +(\d+)", maps, re.M))) / 1024, sum(map(int, rings)) / 1024


def recorder(folder: Path, _: argparse.Namespace) -> None:
    """Rings are mapped on every CPU, so a larger node needs more than this one: see docs/internals/scale.md."""
    print(f"a rank's recorder on {os.cpu_count()} CPUs:")
    for flags in ((), ("-g",)):
        process = subprocess.Popen(["taskset", "-c", "0", CLOCKTICK, "record", *flags, "--", CLIMATE[0], "12"],
                                   cwd=folder, env={**os.environ, **ONE_THREAD, "PMI_RANK": "0", "PMI_SIZE": "128"},
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        most = (0.0, 0.0)
        while process.poll() is None:
            most = max(most, private_memory(process.pid), key=sum)
            time.sleep(0.02)
        print(f"  {' '.join(['record', *flags]):<16} {most[0]:4.1f} MB and {most[1]:.1f} MB of rings: "
              f"{sum(most):.1f} < {RECORDER_TARGET}{'' if sum(most) < RECORDER_TARGET else ' MISSED'}")


def main() -> None:
    parts = {part.__name__: part for part in (exact, sampled, recorder)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--ranks", type=int, default=1000, help="exact ones; there are ten times as many sampled")
    parser.add_argument("--release", type=lambda path: str(Path(path).resolve()), help="the binary to compare with")
    parser.add_argument("--mpi", action="store_true", help="record under Open MPI, which runs far more code")
    parser.add_argument("--sampled-views", default="report", help=f"of {','.join(VIEWS)}")
    options = parser.parse_args()
    for name in set(options.parts) - set(parts):
        parser.error(f"no part is called {name}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
    with tempfile.TemporaryDirectory() as name:
        for part in options.parts or parts:
            parts[part](Path(name), options)


if __name__ == "__main__":
    main()
