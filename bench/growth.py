"""How an exact result and its recorder grow with the length of the run, and whether the phases stay the same."""
import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from paired import BUILD, CLOCKTICK, ROOT


def record(command: list[str], folder: Path) -> tuple[float, float, float]:
    """Seconds, the recorder's peak MB and the file's MB."""
    started = time.monotonic()
    peak = 0.0
    with subprocess.Popen([CLOCKTICK, "record", "--exact", "--", *command], cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as recorder:
        while recorder.poll() is None:
            for line in Path(f"/proc/{recorder.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak = int(line.split()[1]) / 1024
            time.sleep(0.02)
    if recorder.returncode != 0:
        raise SystemExit(f"{command} failed")
    return time.monotonic() - started, peak, (folder / "clocktick.ctk").stat().st_size / 1e6


def describe_phases(folder: Path) -> str:
    def rows(*arguments: str) -> list[dict[str, float]]:
        output = subprocess.check_output([CLOCKTICK, *arguments, "--format", "json"], cwd=folder)
        return list(json.loads(output)["rows"])

    by_function = rows("report", "--by", "phase,function")
    parts = []
    for phase in rows("phases"):
        own = [row for row in by_function if row["function"] == phase["label"]]
        inside = sum(row["instructions"] for row in own if row["phase"] == phase["phase"])
        purity = f", {100 * inside / sum(row['instructions'] for row in own):.1f}% in it" if own else ""
        parts.append(f"{phase['label']} x{phase['occurrences']}{purity}")
    return "; ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="model, rounds or lengths; all by default")
    names = parser.parse_args().names
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run(["gcc", "-O2", "-g", ROOT / "tests/programs/phases/kinds.c", "-o", folder / "kinds"], check=True)
        series = {
            "model": [[str(BUILD / "examples/climate"), steps] for steps in ("36", "360", "1000")],
            "rounds": [["./kinds", rounds, "20"] for rounds in ("50", "500", "5000")],
            "lengths": [["./kinds", "50", "2000"]],
        }
        for command in (command for key in names or series for command in series[key]):
            seconds, memory, size = record(command, folder)
            print(f"{' '.join([Path(command[0]).name, *command[1:]])}: {seconds:.1f} s, recorder {memory:.0f} MB, "
                  f"file {size:.2f} MB\n    {describe_phases(folder)}", flush=True)


if __name__ == "__main__":
    main()
