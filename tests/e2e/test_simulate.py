"""record --simulate, against arithmetic and cachegrind."""
import collections
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from harness import PROGRAMS, ROOT, plain_build_only, program, run, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
CACHES = "L1=32K:8,L2=512K:8,LLC=4M:16"
COLUMNS = ["l1-misses", "l2-misses", "llc-misses", "memory-read-bytes", "memory-write-bytes"]
LINES = 16  # in a KiB
# Enough references for sampling to have begun.
AGED = "sweep 16 4000"


def simulate(*command, options=(), **variables):
    return run("record", "--simulate", "--cache", CACHES, *options, "--", *command, env={**os.environ, **variables})


def patterns(arguments, **settings):
    simulate(program("caches/patterns.c", "-O3", "-pthread"), *arguments.split(), **settings)


def by(key, *options):
    return {row[key]: row for row in view("report", "--by", key, "--no-inline", "--top", 0, *options)["rows"]}


def in_lines(row):
    return [row[column] / (64 if "bytes" in column else 1) for column in COLUMNS]


def check(row, expected):
    """The few lines of slack are for a function's own frame and constants."""
    assert in_lines(row)[0] == approx(expected[0], rel=0.2, abs=300)
    assert in_lines(row)[1:] == approx(expected[1:], rel=0.05, abs=300)


@pytest.mark.parametrize("full", ["0", "1"])
def test_streams_miss_as_arithmetic_says(full):
    patterns(f"{AGED} triad 4096 4 stencil 400 20 stream 4096 3 repeat 4096 30", CLOCKTICK_FULL_SIMULATION=full)
    rows = by("function")
    array = 4096 * LINES
    check(rows["triad"], [12 * array] * 4 + [4 * array])
    grid = 400 * 400 // 8
    check(rows["stencil"], [40 * grid, 40 * grid, 2 * grid, 2 * grid, 2 * grid])
    check(rows["stream"], [0, 0, 0, 0, 3 * array])
    check(rows["repeat"], [60 * array] * 3 + [30 * array] * 2)
    check(rows["sweep"], [16 * LINES] * 4 + [0])


@plain_build_only
def test_scattered_references_miss_as_arithmetic_says():
    patterns(f"{AGED} chase 1024 60 scatter 16384 8")
    rows = by("function")
    check(rows["chase"], [60 * 1024 * LINES] * 2 + [0] * 3)
    # A line is in a cache as often as the cache is of the table, once that has filled.
    stores = 8 * 16384 * LINES
    check(rows["scatter"], [stores, stores * (1 - 1 / 32)] + [stores * (1 - 1 / 4)] * 3)


@plain_build_only
def test_a_short_function_that_misses_is_measured_in_a_long_run_that_does_not():
    """It makes one reference in 250."""
    patterns("sweep 16 65000 repeat 4096 2")
    assert by("function")["repeat"]["l1-misses"] == approx(2 * 2 * 4096 * LINES, rel=0.25)


@plain_build_only
@pytest.mark.skipif("avx2" not in Path("/proc/cpuinfo").read_text().split(), reason="needs a CPU with AVX2")
def test_a_gather_touches_its_active_lanes():
    patterns("gather 2048 10")
    indices = 2048 * 1024 // 8 // 4
    expected = 10 * (0.75 * indices * (1 - 1 / 64) + indices / 16)
    assert by("function")["gather"]["l1-misses"] == approx(expected, rel=0.03)


@pytest.mark.parametrize("name, rows, l1, l2", [("column", 6, 0, 0), ("column", 100, 1, 0), ("column", 400, 1, 1),
                                                ("padded", 400, 0, 0)])
def test_a_stride_of_4096_conflicts_and_padding_cures_it(name, rows, l1, l2):
    """One offset in the page has 8 lines of L1, and 128 of L2."""
    references = 6_000_000
    patterns(f"{AGED} {name} {rows} {references // rows}")
    row = by("function")["column"]
    for level, expected in ("l1", l1), ("l2", l2):
        assert row[f"{level}-misses"] / references == approx(expected, abs=0.05)
        assert row[f"{level}-conflict-misses"] / references == approx(expected, abs=0.05)


@plain_build_only
@pytest.mark.parametrize("name, fetches", [("sharing", 1), ("threads", 2)])
def test_threads_have_their_own_l2_and_share_the_last_level(name, fetches):
    patterns(f"{name} 1024 40")
    threads = view("report", "--by", "tid", "--where", "function=sweep")["rows"]
    assert [row["l2-misses"] for row in threads] == approx([40 * 1024 * LINES] * 2, rel=0.02)
    # Two that reach a line at the same moment may both fetch it.
    assert 0.98 * fetches <= sum(row["llc-misses"] for row in threads) / (1024 * LINES) <= fetches + 0.9


@plain_build_only
@pytest.mark.parametrize("threshold", [0, 1, 1 << 40])
def test_every_way_of_making_an_address(threshold):
    simulate(program("caches/addressing.S"), options=["--resolution", "10k"], CLOCKTICK_HOT_THRESHOLD=str(threshold))
    rows = by("function", "--where", "module=addressing")
    names = re.findall(r"^function (\w+)", (PROGRAMS / "caches/addressing.S").read_text(), re.MULTILINE)
    assert len(names) > 10
    for column in "l1-misses", "llc-misses":
        assert {name: rows[name][column] for name in names} == approx(dict.fromkeys(names, 16384), rel=0.03), column


@plain_build_only
def test_the_full_simulation_agrees_with_cachegrind():
    arguments = "stencil 300 3 naive 128 1 blocked 128 1 scatter 1024 3 chase 1024 2"
    patterns(arguments, CLOCKTICK_FULL_SIMULATION="1")
    subprocess.run(["valgrind", "-q", "--tool=cachegrind", "--cache-sim=yes", "--D1=32768,8,64", "--LL=524288,8,64",
                    "--cachegrind-out-file=counts", program("caches/patterns.c", "-O3", "-pthread"),
                    *arguments.split()], check=True, capture_output=True)
    expected = collections.defaultdict(collections.Counter)
    for line in Path("counts").read_text().splitlines():
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("fn="):
            function = line[3:]
        elif line[:1].isdigit():
            expected[function].update(dict(zip(events, map(int, line.split()[1:]))))
    rows = by("function")
    for name in arguments.split()[::3]:
        assert rows[name]["l1-misses"] == approx(expected[name]["D1mr"] + expected[name]["D1mw"], rel=0.02), name
        assert rows[name]["l2-misses"] == approx(expected[name]["DLmr"] + expected[name]["DLmw"], rel=0.05), name


def test_fortran_arrays_go_by_their_names():
    simulate(program("caches/arrays.f90", "-O1", "-fno-inline"))
    source = (PROGRAMS / "caches/arrays.f90").read_text().splitlines()
    salt, ice = (number for number, line in enumerate(source, 1) if line.startswith("  allocate("))
    found = {name: row["l1-misses"] for name, row in by("data", "--where", "function=fields::total").items()
             if row["l1-misses"] > 1000}
    sizes = {"fields::wind": 40000, "/state/": 48000, f"arrays.f90:{salt}": 56000, f"arrays.f90:{ice}": 64000,
             "[stack] of fields::total": 72000}
    assert found == approx({name: 6 * size / 8 for name, size in sizes.items()}, rel=0.02)
    assert list(by("function", "--where", "data=/state/")) == ["fields::total"]


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_heap_blocks_go_by_the_lines_that_allocated_them(flags):
    simulate(program("caches/blocks.cc", "-pthread", *flags))
    source = (PROGRAMS / "caches/blocks.cc").read_text().splitlines()
    sizes = {f"blocks.cc:{number}": int(size) for number, line in enumerate(source, 1)
             for size in re.findall(r"// (\d+)$", line)} | {"[stack] of read_all": 90}
    found = {name: row["l1-misses"] for name, row in by("data", "--where", "function=read_all").items()
             if row["l1-misses"] > 1000}
    assert found == approx({name: 20 * size * LINES for name, size in sizes.items()}, rel=0.02)


def test_every_view_has_the_same_totals_and_says_how_they_were_obtained():
    patterns(f"{AGED} triad 2048 10 sweep 16 3000 sweep 8192 8", options=["-g"])
    whole = view("report", "--by", "total")
    for column in COLUMNS:
        described = whole["columns"][column]
        assert (described["method"], described["geometry"]) == ("simulated", CACHES + " (--cache)")
        assert 0 < described["margin"] < 0.2 * described["total"]
    views = [["report", "--by", key, "--top", 0] for key in ("address", "line", "loop", "phase", "thread", "data")]
    for arguments in *views, ["timeline"], ["timeline", "--by", "function", "--top", 0]:
        rows = view(*arguments, "--columns", ",".join(COLUMNS))["rows"]
        assert [sum(row[column] for row in rows) for column in COLUMNS] == [whole["rows"][0][c] for c in COLUMNS]
    assert by("function", "--under", "main")["triad"]["l2-misses"] == by("function")["triad"]["l2-misses"]
    text = run("report", "--by", "data").stdout
    assert f"simulated caches: {CACHES}" in text and "simulated to within" in text


@pytest.mark.parametrize("column", COLUMNS[:3])
def test_explain_knows_the_columns_that_are_spelled_like_events(column):
    assert "record --simulate" in run("explain", column).stdout


@plain_build_only
def test_a_timeline_follows_the_misses_and_not_the_instructions():
    """The same loop runs as long in L1 as from memory, and so makes one phase."""
    patterns("sweep 16 4096 sweep 8192 8")
    rows = view("timeline", "--axis", "instructions", "--buckets", 10, "--columns", "llc-misses")["rows"]
    assert sum(row["llc-misses"] for row in rows[:4]) < 0.05 * sum(row["llc-misses"] for row in rows[6:])


@plain_build_only
def test_a_row_with_too_little_evidence_says_so():
    patterns(f"{AGED} triad 2048 4 padded 40 1")
    rows = by("function")
    assert rows["column"]["llc-misses"] == 0 or rows["column"]["llc-misses:few-samples"]
    assert not rows["triad"]["llc-misses:few-samples"]
    assert abs(rows["triad"]["llc-misses"] - 12 * 2048 * LINES) < max(rows["triad"]["llc-misses:margin"], 1000)
    assert "~ marks a number" in run("report", "--top", 0).stdout


def test_it_changes_no_exact_count():
    command = [program("caches/patterns.c", "-O3", "-pthread"), *"stencil 100 50 scatter 64 20 repeat 64 3".split()]
    columns = ["--columns", "instructions,flops,load-bytes,store-bytes", "--where", "module=patterns"]
    exact = run("record", "--exact", "--", *command).stdout, by("address", *columns)
    assert "simulated misses" in run("report", "--by", "data", status=1).stderr
    assert (simulate(*command).stdout, by("address", *columns)) == exact


@pytest.mark.parametrize("spec, message", [
    ("", "does not understand ''"), ("L4=1M", "does not understand 'L4=1M'"), ("L1=32K:8,", "does not understand"),
    ("L2=0", "does not understand"), ("L2=1M:0", "1 to 32"), ("L2=1M:8,l2=2M", "L2 twice"),
    ("L1=40K:8", "Try L1=32K:8"), ("L2=100K:8", "Try L2=96K:8"), ("LLC=99999999999999999999999G", "2G at most"),
    ("L1=32K,L2=4M,LLC=2M", "LLC=2M would be smaller than L2=4M")])
def test_a_bad_cache_is_refused_before_anything_runs(spec, message):
    assert message in run("record", "--simulate", "--cache", spec, "--", "touch", "ran", status=125).stderr
    assert list(Path().iterdir()) == []


def test_cache_changes_only_the_levels_that_it_names():
    def geometry(*options):
        said = run("record", "--simulate", "--dry-run", *options, "--", "true").stderr
        return re.search(r"L1=\S+\w", said)[0].split(",")
    own = geometry()
    assert geometry("--cache", "l3=1.5GiB:12") == [*own[:2], "LLC=1536M:12"]
    assert "--simulate" in run("record", "--exact", "--cache", "L1=32K", "--", "true", status=125).stderr


def test_ranks_on_one_host_divide_its_last_level():
    def last_level(ranks, *options):
        job = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_LOCAL_RANK": "0", "OMPI_COMM_WORLD_SIZE": "4096",
               "OMPI_COMM_WORLD_LOCAL_SIZE": str(ranks)}
        said = run("record", "--simulate", "--dry-run", "--cache", "L1=16K:4,L2=64K:4", *options, "--", "true",
                   env={**os.environ, **job}).stderr
        size, unit = re.search(r"LLC=(\d+)([KMG])", said).groups()
        return int(size) << 10 * "KMG".index(unit)
    assert last_level(4096) < last_level(1) or not Path("/sys/devices/system/cpu/cpu0/cache/index3").exists()
    assert last_level(4096, "--cache", "LLC=8M:16") == 8192


@plain_build_only
def test_misses_go_to_their_region_and_a_pause_leaves_them_out():
    Path("marked.c").write_text("""
        #include <clocktick.h>
        static char lines[5][1 << 20];
        static void sweep(int which, int count) { while (count--) (void)((volatile char *)lines[which])[64 * count]; }
        int main(void) {
            for (int round = 0; round < 2; round++) {
                clocktick_begin("short"); sweep(0, 3000); clocktick_end("short");
                clocktick_pause(); sweep(1, 16000); clocktick_resume();
                clocktick_begin("long"); sweep(2, 12000); clocktick_end("long");
            }
        }""")
    subprocess.run(["gcc", "-O1", "-I", ROOT / "include", "marked.c"], check=True)
    simulate("./a.out")
    found = {name: row["l1-misses"] for name, row in by("region", "--where", "data=lines").items() if name}
    assert found == approx({"short": 6000, "long": 24000}, abs=10)


@pytest.mark.parametrize("ways", [1, 6, 11, 12])
def test_a_set_holds_as_many_lines_as_it_has_ways(ways):
    """Code that is hot at once leaves out its stack, which might share the set."""
    for rows, misses in (ways, 0), (ways + 1, 1):
        run("record", "--simulate", "--cache", f"L1={4 * ways}K:{ways},L2=512K:8,LLC=4M:16", "--",
            program("caches/patterns.c", "-O3", "-pthread"), "column", rows, 5000,
            env={**os.environ, "CLOCKTICK_HOT_THRESHOLD": "0"})
        assert by("function")["column"]["l1-misses"] / (5000 * rows) == approx(misses, abs=0.05)
