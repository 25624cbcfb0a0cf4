"""How long merging a large job takes, and how much memory, with 256 descriptors. Run `make all example` first.

The ranks are copies of a few real recordings of the example, with call stacks and sources, renumbered."""
import argparse
import os
import resource
import shutil
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

BUILD = Path(os.environ.get("CLOCKTICK_BUILD", Path(__file__).resolve().parents[1] / "build")).resolve()
RECORDINGS = 2
RANKS_PER_HOST = 32
DESCRIPTORS = 256


def make_job(folder: Path, ranks: int) -> list[str]:
    for number in range(RECORDINGS):
        subprocess.run([BUILD / "clocktick", "record", "-g", "-o", f"seed{number}.ctk", "--",
                        BUILD / "examples" / "climate"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    names = [f"clocktick.{rank}.ctk" for rank in range(ranks)]
    for rank, name in enumerate(names):
        shutil.copy(folder / f"seed{rank % RECORDINGS}.ctk", folder / name)
        with closing(sqlite3.connect(folder / name)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute("UPDATE runs SET rank = ?, host = ?, started = 0", (rank, f"node{rank // RANKS_PER_HOST}"))
    return names


def measure(title: str, folder: Path, *arguments: str) -> None:
    start = time.monotonic()
    child = subprocess.Popen([BUILD / "clocktick", *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"{title} failed")
    print(f"{title:24} {time.monotonic() - start:5.1f} s, {usage.ru_utime + usage.ru_stime:5.1f} s of CPU, "
          f"{usage.ru_maxrss / 1024:.0f} MiB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=1000)
    ranks = parser.parse_args().ranks
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = make_job(folder, ranks)
        resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))
        measure("merge", folder, "merge", "-o", "job.ctk", *parts)
        measure("report on the merge", folder, "report", "job.ctk")
        measure("report on the ranks", folder, "report", *parts)
        size = sum((folder / part).stat().st_size for part in parts)
        print(f"{ranks} files of {size / 1e6:.0f} MB became {(folder / 'job.ctk').stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
