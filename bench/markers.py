#!/usr/bin/python3
"""The CPU time that a marker takes. The targets are 5 ns with no profiler, and 200 ns while sampling."""
import statistics
import subprocess
import tempfile
from pathlib import Path

from paired import CLOCKTICK, ROOT

RUNS = 3
MARKERS = {"": 100_000_000, "record": 4_000_000, "stat": 20_000_000, "stat --by region": 20_000,
           "record --exact": 200_000}


def nanoseconds(mode: str, program: Path) -> float:
    prefix = [CLOCKTICK, *mode.split(), "--"] if mode else []
    command = [*prefix, str(program), str(MARKERS[mode])]
    return statistics.median(float(subprocess.check_output(command, cwd=program.parent, stderr=subprocess.DEVNULL))
                             for _ in range(RUNS))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, include, programs = Path(name), ROOT / "include", ROOT / "bench/programs"
        subprocess.run(["gcc", "-O2", "-I", include, programs / "markers.c", "-o", "c"], cwd=folder, check=True)
        subprocess.run(["gfortran", "-O2", include / "clocktick.f90", programs / "markers.f90", "-o", "fortran"],
                       cwd=folder, check=True)
        print(f"{'ns a marker':18} {'C':>8} {'Fortran':>8}")
        for mode in MARKERS:
            costs = [nanoseconds(mode, folder / language) for language in ("c", "fortran")]
            print(f"{mode or 'no profiler':18} {costs[0]:8.1f} {costs[1]:8.1f}")


if __name__ == "__main__":
    main()
