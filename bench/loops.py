"""The cost of `loops` beside that of `report`, on results in which every one of many functions has a loop."""
import argparse
import sys
import tempfile
from pathlib import Path

from paired import CLOCKTICK, ROOT, cpu_ratio, repeat

sys.path.insert(0, str(ROOT / "tests" / "e2e"))
from synthetic import EXACT, SKID_NEXT, Result  # noqa: E402

MOST = 2.0
FUNCTIONS_A_FILE = 100
# Each block is its code, its number of instructions and its runs in a call.
BLOCKS = [
    ("85ff 7e21", 2, 1),  # test edi, edi; jle out
    ("4863ff 31c0", 2, 1),  # movsxd rdi, edi; xor eax, eax
    ("f20f100cc6 f20f59c8 f20f580cc2 f20f110cc2 48ffc0 4839f8 75e5", 7, 50),  # y[i] += a * x[i]
    ("90", 1, 1),
    ("c3", 1, 1),
]
SOURCE = "subroutine f(n, x, y, a)\n  do i = 1, n\n    y(i) = y(i) + a * x(i)\n  end do\nend\n"


def write_result(functions: int, is_exact: bool, path: Path) -> None:
    result = Result(vector_bits=256)
    clock = result.event("cpu-clock", unit="ns", skid=SKID_NEXT, period=10**6)
    blocks = result.event("instructions", method=EXACT) if is_exact else 0
    code = [bytes.fromhex(text) for text, _, _ in BLOCKS]
    starts = [sum(map(len, code[:index])) for index in range(len(code))]
    for number in range(functions):
        if number % FUNCTIONS_A_FILE == 0:
            file = result.file(f"/src/part{number}.f90", SOURCE * FUNCTIONS_A_FILE)
        line = number % FUNCTIONS_A_FILE * SOURCE.count("\n") + 2
        spans = [(0, file, line, 0), (starts[2], file, line + 1, 0), (starts[2] + 19, file, line, 0)]
        function = result.function(f"f{number}", b"".join(code), spans)
        calls = 1 + 10_000 // (number + 1)
        result.measure(clock, calls, location=result.at(function, starts[2] + 9), time=number + 1, value=10**6)
        for start, (_, extent, runs) in zip(starts, BLOCKS if is_exact else []):
            result.measure(blocks, location=result.at(function, start), extent=extent, value=calls * runs)
    result.save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--functions", type=int, default=100_000)
    parser.add_argument("--times", type=int, default=5)
    arguments = parser.parse_args()
    met = True
    with tempfile.TemporaryDirectory() as name:
        for kind in "exact", "sampled":
            path = Path(name) / f"{kind}.ctk"
            write_result(arguments.functions, kind == "exact", path)
            report, loops = repeat([[CLOCKTICK, view, str(path)] for view in ("report", "loops")], arguments.times,
                                   Path(name))
            ratio = cpu_ratio(loops, report)
            met &= ratio <= MOST
            print(f"{kind}: loops takes {ratio:.2f} times report's {min(cost.cpu for cost in report):.2f} s "
                  f"(at most {MOST}), and {loops[0].memory:.0f} MB against {report[0].memory:.0f}")
    sys.exit(not met)


if __name__ == "__main__":
    main()
