"""Paired runs: each repetition runs every variant once, so that a drifting machine affects them alike."""
import argparse
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping, Optional, Sequence

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CLOCKTICK_BUILD", ROOT / "build")).resolve()
CLOCKTICK = str(BUILD / "clocktick")


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, of the command and all that it waited for
    wall: float
    memory: float  # MB resident at most, in its largest process


def measure(command: Sequence[str], folder: Path, variables: Optional[Mapping[str, str]] = None,
            status: int = 0) -> Cost:
    """Runs a command, which must exit with `status`, with its output discarded."""
    started = time.monotonic()
    process = subprocess.Popen(command, cwd=folder, env={**os.environ, **(variables or {})},
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ending, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)


def repeat(commands: Sequence[Sequence[str]], times: int, folder: Path,
           variables: Optional[Mapping[str, str]] = None) -> list[list[Cost]]:
    """The costs of each command."""
    rounds = [[measure(command, folder, variables) for command in commands] for _ in range(times)]
    return [list(costs) for costs in zip(*rounds)]


def cpu_ratio(costs: Sequence[Cost], baseline: Sequence[Cost]) -> float:
    """The median of each pair's ratio."""
    return statistics.median(cost.cpu / base.cpu for cost, base in zip(costs, baseline))


def add_folder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folder", type=Path, help="keep the inputs here, and use those that are here already")


@contextmanager
def working_folder(options: argparse.Namespace) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        folder = (options.folder or Path(name)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
