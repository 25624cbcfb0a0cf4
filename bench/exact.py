"""What record --exact costs: CPU time over native, the recorder's included, and memory."""
import argparse
import random
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from paired import BUILD, CLOCKTICK, cpu_ratio, repeat

PROGRAMS = Path(__file__).resolve().parent / "programs"
RECORD = [CLOCKTICK, "record", "--exact", "--"]
RECORD_PATHS = [CLOCKTICK, "record", "--exact", "-g", "--"]
PYTHON_LOOP = "d = {}\nfor i in range(10_000_000): d[i & 1023] = d.get(i & 511, 0) + i % 7"
QUERY = "with recursive c(x) as (select 1 union all select x + 1 from c where x < 7000000) select sum(x % 7) from c"
FUNCTION = """
double f{number}(struct node *list, double *grid, int size, const char *text) {{
    double sum = 0;
    for (struct node *node = list; node; node = node->next)
        switch (node->key % {a}) {{
        case 0: sum += node->weight / {b}; break;
        case 1: for (int i = 1; i < size; i++) grid[i] += grid[i - 1] * node->weight; break;
        case 2: while (*text && *text++ != {c}) sum *= 0.{b}; break;
        case 3: __builtin_memset(grid, 0, {c} * sizeof *grid); break;
        default: for (int i = 0; i < size; i++) for (int j = 0; j < {a}; j++) sum += grid[i * {b} + j] > sum ? i : j;
        }}
    return sum > {c} ? f{number}(list->next, grid + 1, size / 2, text) : sum;
}}
"""


@dataclass(frozen=True)
class Workload:
    name: str
    target: float
    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)


def workloads() -> list[Workload]:
    model = [str(BUILD / "examples/climate")]
    cc1 = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    return [
        Workload("model", 1.12, model, {"OMP_NUM_THREADS": "1"}),
        Workload("model-2-threads", 1.12, model, {"OMP_NUM_THREADS": "2"}),
        Workload("xz", 1.12, ["xz", "-6", "-T1", "-c", "words.txt"]),
        Workload("small-calls", 1.2, ["./small_calls"]),
        Workload("short-loops", 1.2, ["./short_loops"]),
        Workload("cdo", 1.4, ["cdo", "-s", "-f", "nc", "-remapcon,r720x360", "-topo,r360x180", "remapped.nc"]),
        Workload("python", 1.8, ["/usr/bin/python3", "-c", PYTHON_LOOP]),
        Workload("sqlite3", 1.6, ["sqlite3", ":memory:", QUERY]),
        Workload("cc1", 2.2, [cc1, "-quiet", "-O2", "-w", "generated.i", "-o", "generated.s"]),
    ]


def write_inputs(folder: Path) -> None:
    chooser = random.Random(1)
    words = ["".join(chooser.choices("etaoinshrdlu", k=chooser.randint(2, 9))) for _ in range(20000)]
    (folder / "words.txt").write_text(" ".join(chooser.choices(words, k=400000)))
    functions = (FUNCTION.format(number=number, **{name: chooser.randint(2, 99) for name in "abc"})
                 for number in range(90))
    (folder / "generated.i").write_text("struct node { struct node *next; double weight; int key; };\n" +
                                        "".join(functions))
    (folder / "netcdf.c").write_text("int puts(const char *); char *nc_inq_libvers(void);\n"
                                     "int main(void) { puts(nc_inq_libvers()); }")
    for command in (["gcc", f"{PROGRAMS}/small_calls.c", "-lm", "-o", "small_calls"],
                    ["gfortran", f"{PROGRAMS}/short_loops.f90", "-o", "short_loops"],
                    ["gcc", "netcdf.c", "-lnetcdf", "-o", "netcdf"]):
        subprocess.run([*command, "-O2", "-g"], cwd=folder, check=True)


def resident(pid: int) -> float:
    """MB in a process and its descendants, mapped files included. A page that they share counts once."""
    try:
        share = next(line for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
                     if line.startswith("Pss:"))
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (OSError, StopIteration):
        return 0
    return int(share.split()[1]) * 1024 / 1e6 + sum(resident(int(child)) for child in children)


def peak_memory(command: list[str], workload: Workload, folder: Path) -> float:
    """The most seen, looking every 10 ms."""
    seen = []
    settings = [f"{name}={value}" for name, value in workload.variables.items()]
    with subprocess.Popen(["env", *settings, *command], cwd=folder, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            seen.append(resident(process.pid))
            time.sleep(0.01)
    return max(seen)


def added_memory(workload: Workload, folder: Path) -> str:
    native = peak_memory(workload.command, workload, folder)
    return f", {peak_memory(RECORD + workload.command, workload, folder) - native:+.0f} MB (target 80)"


def fixed_cost(command: list[str], folder: Path) -> float:
    """Milliseconds of CPU time."""
    native, exact = repeat([command, RECORD + command], 9, folder)
    return 1000 * statistics.median(cost.cpu - base.cpu for cost, base in zip(exact, native))


def print_cost_of_paths(workload: Workload, pairs: int, folder: Path) -> None:
    plain, paths = repeat([RECORD + workload.command, RECORD_PATHS + workload.command], pairs, folder,
                          workload.variables)
    print(f"{workload.name}: -g takes {cpu_ratio(paths, plain):.2f} times plain --exact (target 1.5)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads to run; all by default")
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--memory", action="store_true", help="also measure memory, in a further run")
    parser.add_argument("--paths", action="store_true", help="measure -g against plain --exact instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        for label, command in ("true", "true"), ("netcdf", "./netcdf"):
            if not options.names or label in options.names:
                print(f"{label}: {fixed_cost([command], folder):.0f} ms more", flush=True)
        for workload in workloads():
            if options.names and workload.name not in options.names:
                continue
            if options.paths:
                print_cost_of_paths(workload, options.pairs, folder)
                continue
            native, exact = repeat([workload.command, RECORD + workload.command], options.pairs, folder,
                                   workload.variables)
            memory = added_memory(workload, folder) if options.memory else ""
            print(f"{workload.name}: {cpu_ratio(exact, native):.2f} (target {workload.target}) of "
                  f"{statistics.median(cost.cpu for cost in native):.2f} s{memory}", flush=True)


if __name__ == "__main__":
    main()
