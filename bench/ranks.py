"""What the views cost on a large job, beside an earlier release, and what a rank's recorder adds to a node.

Run `make all example` first. The ranks are copies of a few real recordings, renumbered, and each version reads its
own. The release reads fewer ranks, and its time is scaled up, since it grows at least in proportion."""
import argparse
import itertools
import os
import re
import resource
import shutil
import sqlite3
import statistics
import subprocess
import time
from contextlib import closing
from pathlib import Path
from typing import Sequence

from paired import BUILD, CLOCKTICK, ROOT, Cost, add_folder_option, measure, working_folder

RECORDINGS = 4
RANKS_PER_HOST = 128
DESCRIPTORS = 256
MEMORY_TARGET = 500
RECORDER_TARGET = 30
CLIMATE = [str(BUILD / "examples" / "climate"), "6"]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}
# How many times faster than the release each is to be.
VIEWS = {"report": (["report"], 10), "phases": (["phases"], 20), "page": (["export", "-o", "page.html"], 20)}
FURTHER_VIEWS = {"by loop": ["report", "--by", "loop"], "loops": ["loops"]}


def record(clocktick: str, options: Sequence[str], folder: Path, mpi: bool) -> list[Path]:
    if mpi:
        subprocess.run(["make", "-s", "-C", ROOT / "examples" / "climate", "mpi", f"OUT={folder.parent}"], check=True)
        measure(["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--host", f"localhost:{RECORDINGS}",
                 clocktick, "record", *options, "--", "../climate-mpi", "3"], folder)
    for number in range(0 if mpi else RECORDINGS):
        measure([clocktick, "record", *options, "-o", f"{number}.ctk", "--", *CLIMATE], folder, ONE_THREAD)
    return [path.rename(path.with_suffix(".seed")) for path in sorted(folder.glob("*.ctk"))]


def make_job(seeds: Sequence[Path], names: Sequence[str]) -> None:
    for rank, name in enumerate(names):
        path = shutil.copy(seeds[rank % len(seeds)], seeds[0].with_name(name))
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF")
            database.execute("UPDATE runs SET rank = ?, host = ?, started = ?",
                             (rank, f"node{rank // RANKS_PER_HOST}", rank * 10**5))
            if database.execute("PRAGMA user_version").fetchone()[0] > 1:
                database.execute("UPDATE runs SET rank_count = ?", (len(names),))


def forms_of_job(clocktick: str, flags: Sequence[str], ranks: int, folder: Path, mpi: bool) -> dict[str, list[str]]:
    """The job as files and merged. It is made unless `folder` has it."""
    parts = [f"clocktick.{rank}.ctk" for rank in range(ranks)]
    if not (folder / "job.ctk").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        make_job(record(clocktick, flags, folder, mpi), parts)
        show("merge", [measure([clocktick, "merge", "-o", "job.ctk", *parts], folder)])
    size = sum((folder / part).stat().st_size for part in parts)
    print(f"  {ranks:,} files of {size / 1e6:.0f} MB merge into {(folder / 'job.ctk').stat().st_size / 1e6:.0f} MB")
    return {"files": parts, "merged": ["job.ctk"]}


def show(name: str, costs: Sequence[Cost], verdict: str = "") -> None:
    wall, cpu = (statistics.median(getattr(cost, part) for cost in costs) for part in ("wall", "cpu"))
    print(f"  {name:<16} {wall:6.1f} s {cpu:6.1f} s of CPU {max(cost.memory for cost in costs):5.0f} MB{verdict}",
          flush=True)


def judge(costs: Sequence[Cost], earlier: Sequence[Cost], scale: float, target: int) -> str:
    ratio = scale * statistics.median(old.wall / new.wall for old, new in zip(earlier, costs))
    is_met = ratio >= target and max(cost.memory for cost in costs) < MEMORY_TARGET
    return (f"   release {scale * statistics.median(cost.wall for cost in earlier):5.0f} s: "
            f"{ratio:5.1f} >= {target}{'' if is_met else ' MISSED'}")


def exact(folder: Path, options: argparse.Namespace) -> None:
    print("exact ranks:")
    ours, theirs = folder / f"exact-{options.ranks}", folder / f"release-{options.release_ranks}"
    forms = forms_of_job(CLOCKTICK, ["--exact"], options.ranks, ours, options.mpi)
    old_forms = forms_of_job(options.release, ["--exact"], options.release_ranks, theirs,
                             options.mpi) if options.release else {}
    for (view, (words, target)), form in itertools.product(VIEWS.items(), forms):
        costs, earlier = [], []
        for _ in range(options.pairs):
            costs.append(measure([CLOCKTICK, *words, *forms[form]], ours))
            if old_forms:
                earlier.append(measure([options.release, *words, *old_forms[form]], theirs))
        show(f"{view}, {form}", costs,
             judge(costs, earlier, options.ranks / options.release_ranks, target) if earlier else "")
    for name, words in FURTHER_VIEWS.items():
        show(f"{name}, files", [measure([CLOCKTICK, *words, *forms["files"]], ours)])


def sampled(folder: Path, options: argparse.Namespace) -> None:
    print("sampled ranks, with stacks:")
    ranks = 10 * options.ranks
    folder /= f"sampled-{ranks}"
    forms = forms_of_job(CLOCKTICK, ["-g"], ranks, folder, options.mpi)
    for view, form in itertools.product(options.sampled_views.split(","), forms):
        show(f"{view}, {form}", [measure([CLOCKTICK, *VIEWS[view][0], *forms[form]], folder)])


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
    parser.add_argument("--release-ranks", type=int, default=16, help="how many that one reads")
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--mpi", action="store_true", help="record under Open MPI, which runs far more code")
    parser.add_argument("--sampled-views", default="report", help=f"of {','.join(VIEWS)}")
    add_folder_option(parser)
    options = parser.parse_args()
    for name in set(options.parts) - set(parts):
        parser.error(f"no part is called {name}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
    with working_folder(options) as folder:
        for part in options.parts or parts:
            parts[part](folder, options)


if __name__ == "__main__":
    main()
