"""Loops as keys and their counts, against arithmetic and callgrind."""
import platform
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import PROGRAMS, program, run, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")

SOURCES = ["trips.c", "trips.f90"]
ROWS, COLUMNS = 37, 103
COUNTS = {"rows": (2, 2 * ROWS), "columns": (2 * ROWS, 2 * ROWS * COLUMNS), "base": (1, ROWS),
          "triangle": (ROWS, ROWS * (ROWS + 1) // 2)}


def names(source):
    """Each loop's FILE:LINE, by the word in its comment."""
    lines = enumerate((PROGRAMS / "loops" / source).read_text().splitlines(), 1)
    return {word[1]: f"{source}:{number}" for number, line in lines
            if (word := re.search(rf"[*!] ({'|'.join(COUNTS)})( \*/)?$", line))}


def count(source, *flags, columns=COLUMNS, compiler=None):
    path = program(f"loops/{source}", *flags, *["-fno-inline"] * source.endswith("f90"), compiler=compiler)
    run("record", "--exact", "--", path, ROWS, columns)
    return path


def loops(*options):
    return {row["loop"]: row for row in view("report", "--by", "loop", *options)["rows"] if row["loop"]}


@pytest.mark.parametrize("level", ["-O0", "-O1", "-O2"])
@pytest.mark.parametrize("source", SOURCES)
def test_entries_and_passes_follow_from_the_bounds(source, level):
    count(source, level)
    rows, name = loops(), names(source)
    assert {word: (rows[name[word]]["entries"], rows[name[word]]["iterations"]) for word in COUNTS} == COUNTS
    assert rows[name["columns"]]["trip-count"] == COLUMNS
    assert rows[name["columns"]]["function"] == "sweep"
    assert (rows[name["columns"]]["nest"], rows[name["rows"]]["nest"]) == (name["rows"].split(":")[1], None)


def callgrind_counts(path):
    """By address in the program: each instruction's runs, and each jump's."""
    subprocess.run(["valgrind", "-q", "--tool=callgrind", "--dump-instr=yes", "--dump-line=no", "--collect-jumps=yes",
                    "--compress-pos=no", "--compress-strings=no", "--callgrind-out-file=calls", path, str(ROWS),
                    str(COLUMNS)], check=True, stdout=subprocess.DEVNULL, timeout=120)
    runs, jumps, is_ours = Counter(), Counter(), False
    lines = iter(Path("calls").read_text().splitlines())
    for line in lines:
        if line.startswith("ob="):
            is_ours = line == f"ob={path}"
        elif line.startswith("calls="):
            next(lines)
        elif jump := re.match(r"(?:jump|jcnd)=(\d+)\S* (0x\w+)", line):
            jumps[int(next(lines).split()[0], 16), int(jump[2], 16)] += int(jump[1]) * is_ours
        elif is_ours and (cost := re.fullmatch(r"(0x\w+) (\d+)", line)):
            runs[int(cost[1], 16)] += int(cost[2])
    return runs, jumps


@pytest.mark.parametrize("level", ["-O2", "-O3"])
@pytest.mark.parametrize("source", SOURCES)
def test_entries_are_the_edges_that_callgrind_saw(source, level):
    path = count(source, level, "-no-pie")
    runs, jumps = callgrind_counts(path)
    listing = subprocess.run(["objdump", "-d", "--no-show-raw-insn", path], check=True, capture_output=True, text=True)
    code = [(int(address, 16), name) for address, name in re.findall(r"(?m)^ +(\w+):\t(\w+)", listing.stdout)]
    places = view("report", "--by", "address,loop", "--where", f"module={path.name}")["rows"]
    rows = loops()
    for name in names(source).values():
        line = name.split(":")[1]
        inside = {int(row["address"], 16) for row in places if row["loop"] == name or row["nest"] == line}
        jumped = sum(times for (start, end), times in jumps.items() if start not in inside and end in inside)
        fell = sum(runs[above] - sum(times for (start, _), times in jumps.items() if start == above)
                   for (above, mnemonic), (address, _) in zip(code, code[1:])
                   if above not in inside and address in inside and mnemonic != "ret")
        assert rows[name]["entries"] == jumped + fell > 0, name
        own = [int(row["address"], 16) for row in places if row["loop"] == name]
        assert rows[name]["iterations"] in {runs[address] for address in own}, name


@pytest.mark.parametrize("source, compiler", [("trips.c", "gcc"), ("trips.c", "clang"), ("trips.f90", None)])
def test_a_vector_body_and_its_remainder_are_one_loop(source, compiler):
    name = names(source)["columns"]
    for columns, expected in (COLUMNS, {"body", "remainder"}), (96, {"body"}), (1, {"remainder"}):
        count(source, "-O3", columns=columns, compiler=compiler)
        assert loops()[name]["entries"] == 2 * ROWS
        assert loops()[names(source)["rows"]]["iterations"] == 2 * ROWS
        parts = view("report", "--by", "part", "--where", f"loop={name}")["rows"]
        flops = {row["part"]: row["flops"] for row in parts if row["flops"]}
        assert sum(flops.values()) == 2 * ROWS * columns * 2
        assert flops.keys() == expected
        assert flops.get("remainder", 0) <= 2 * ROWS * 7 * 2


def test_entries_that_the_counts_do_not_determine_are_missing():
    run("record", "--exact", "--", program("loops/edges.S"))
    table = view("report", "--by", "loop", "--where", "module=edges")
    found = {row["function"]: (row["entries"], row["iterations"], row["trip-count"]) for row in table["rows"]
             if row["loop"] and row["function"] in ("at_entry", "by_difference", "undetermined")}
    assert found == {"at_entry": (2, 9, 4.5), "by_difference": (2, 7, 3.5), "undetermined": (None, 6, None)}
    assert [row["entries"] for row in table["rows"] if row["loop"] and row["function"] == "by_table"] == [None]
    assert all(row["entries"] is None for row in table["rows"] if not row["loop"])


def test_loops_add_up_and_work_in_every_view():
    count("trips.c")
    name = names("trips.c")["columns"]
    whole = view("report", "--by", "total")["rows"][0]["instructions"]
    assert sum(row["instructions"] for row in view("report", "--by", "loop")["rows"]) == whole
    for key in "thread", "phase":
        rows = view("report", "--by", f"loop,{key}", "--where", f"loop={name}")["rows"]
        assert sum(row["entries"] for row in rows) == 2 * ROWS
    rows = view("timeline", "--by", "loop", "--where", f"loop={name}")["rows"]
    assert sum(row["iterations"] for row in rows) == 2 * ROWS * COLUMNS
    assert {row["function"] for row in view("report", "--where", f"loop={name}")["rows"]} == {"sweep", "twice"}
    assert "iterations" not in view("report", "--by", "loop,line")["columns"]
    Path("clocktick.ctk").rename("before.ctk")
    count("trips.c", columns=50)
    row, = [row for row in view("diff", "before.ctk", "clocktick.ctk", "--by", "loop")["rows"] if row["loop"] == name]
    assert (row["trip-count:before"], row["trip-count:after"]) == (COLUMNS, 50)


def test_without_lines_a_loop_goes_by_its_address():
    path = program("loops/trips.c", "-g0", "-O1")
    run("record", "--exact", "--", path, ROWS, COLUMNS)
    rows = loops("--where", "function=sweep")
    assert all(re.fullmatch("0x[0-9a-f]+", name) for name in rows)
    assert sorted((row["entries"], row["iterations"]) for row in rows.values()) == [COUNTS["rows"], COUNTS["columns"]]
