#!/usr/bin/python3
"""Kills the recorder at random moments, and fills its disk, in each way of measuring. Each time the result must open
and say that it is incomplete, and the program must run on unharmed. The target is to lose at most two seconds."""
import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
import mishaps  # noqa: E402

TARGET = 2
LATEST = 4  # seconds into the run


def suffer(kind: str, name: str) -> float:
    """Gives the seconds that were lost."""
    def wait() -> None:
        time.sleep(moment)

    # One in five comes while the program is starting.
    moment = random.uniform(0, LATEST if random.randrange(5) else 0.05)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if kind == "kills":
            return mishaps.kill(mishaps.MODES[name], wait)[1]
        return mishaps.fill_disk(mishaps.MODES[name], wait, spare=4096 * random.randrange(12))[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modes", nargs="*", help=f"{', '.join(mishaps.MODES)}; all by default")
    parser.add_argument("--kills", type=int, default=100, help="for each mode")
    parser.add_argument("--fills", type=int, default=5, help="for each mode")
    arguments = parser.parse_args()
    worst = 0.0
    for name in arguments.modes or mishaps.MODES:
        for kind in ("kills", "fills"):
            lost = [suffer(kind, name) for _ in range(getattr(arguments, kind))]
            if lost:
                print(f"{name}: {len(lost)} {kind} lost a median of {statistics.median(lost):.2f} s, "
                      f"and at most {max(lost):.2f} s; load {os.getloadavg()[1]:.1f}", flush=True)
            worst = max([worst, *lost])
    sys.exit(worst > TARGET)


if __name__ == "__main__":
    main()
