"""Times lookups and searches in the largest event table: /usr/bin/python3 bench/catalogue.py [KERNEL_SOURCE]

It imports the kernel's tables into a folder of its own; without KERNEL_SOURCE, those that `make events` fetches.
"""
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from paired import CLOCKTICK, ROOT, cpu_ratio, measure

REPEATS = 21
TARGET_MS = 50
CPU = "cascadelakex"
# The arguments, and the exit status.
COMMANDS = [
    ("explain OFFCORE_RESPONSE.ALL_DATA_RD.ANY_RESPONSE", 0),
    ("explain cycles", 0),
    ("explain r60006a3", 0),
    ("explain UNC_QMC_WRITES.FULL.ANY", 2),
    ("explain OFFCORE_RESPONSE.ALL_DATA_RD.L3_MISS.NO_SUCH_SNOOP", 2),
    ("events tlb miss", 0),
    ("events nosuchword", 0),
    ("events --category memory", 0),
    ("events", 0),
]


def main() -> None:
    source = sys.argv[1] if sys.argv[1:] else subprocess.check_output(
        [ROOT / "scripts" / "fetch-event-tables"], text=True).strip()
    with tempfile.TemporaryDirectory() as name:
        folder, variables = Path(name), {"XDG_DATA_HOME": name}
        measure([CLOCKTICK, "events", "--import", str(Path(source).resolve())], folder, variables)
        print(f"{'ms':>5} {'CPU ms':>7} {'/ --version':>12}  with --cpu {CPU}; the target is {TARGET_MS} ms")
        for arguments, status in COMMANDS:
            command = [CLOCKTICK, *arguments.split(), "--cpu", CPU]
            pairs = [(measure(command, folder, variables, status), measure([CLOCKTICK, "--version"], folder))
                     for _ in range(REPEATS)]
            costs, baseline = zip(*pairs)
            print(f"{1000 * statistics.median(cost.wall for cost in costs):5.0f} "
                  f"{1000 * statistics.median(cost.cpu for cost in costs):7.0f} "
                  f"{cpu_ratio(costs, baseline):12.1f}  {arguments}")


if __name__ == "__main__":
    main()
