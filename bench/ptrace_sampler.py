#!/usr/bin/python3
"""What sampling with ptrace costs a program at the default rate. The target is at most 5%."""
import errno
import statistics
import subprocess
import tempfile
from pathlib import Path

from paired import CLOCKTICK, ROOT

PAIRS = 15
# It times itself, which leaves out the recorder's start and finish.
WORK = ["/usr/bin/python3", "-c",
        "import time; start = time.monotonic(); sum(range(50_000_000)); print(time.monotonic() - start)"]


def seconds(prefix: list[str], folder: Path) -> float:
    return float(subprocess.check_output([*prefix, *WORK], cwd=folder, stderr=subprocess.DEVNULL))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["gcc", "-O2", ROOT / "tests/programs/collect/deny.c", "-o", folder / "deny"], check=True)
        denied = ["./deny", str(errno.EPERM)]
        for options in (["record"], ["record", "-g"]):
            ratios = [seconds([*denied, CLOCKTICK, *options, "--"], folder) / seconds(denied, folder)
                      for _ in range(PAIRS)]
            print(f"{' '.join(options):10} {statistics.median(ratios):.3f} times the wall time "
                  f"({min(ratios):.3f} to {max(ratios):.3f})")


if __name__ == "__main__":
    main()
