"""Which events each analysis opens on which CPU, the estimate without a PMU, and a user's own file."""
import errno
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import CLOCKTICK, ROOT, program, run, view
from machines import become, opened, write_files
from recording import needs_cpus, needs_perf, work

HARDWARE, RAW = 0, 4
CYCLES = (HARDWARE, 0)
NAMES = "stalls frontend uops topdown bandwidth isa cache tlb branch numa".split()
MARKS = {"yes": "Y", "in part": "p", "no": "-"}


def raw(*configs):
    return [(RAW, config) for config in configs]


@pytest.mark.parametrize("cpu, row", {
    "nehalem": "ppp-YYYpYY", "sandybridge": "pYYYpYYYY-", "ivybridgeep": "pYYYYYYYYY", "haswellx": "pYYYYpYYYY",
    "skylakex": "YYYYYYYYYY", "icelakex": "YYYYpYYYYY", "sapphirerapids": "YYYYpYYYYY", "zen2": "ppp-ppYpYY",
    "emeraldrapids": "YYYYpYYYYY", "graniterapids": "YYYYpYYYYY", "alderlake": "YYYYpYYYY-",
    "meteorlake": "YYYYpYYYY-", "lunarlake": "pYpYpYYpY-", "arrowlake": "pYpYpYYpY-", "zen5": "pppYpYYpYY",
    "zen4": "pppYppYpYY", "neoverse-n1": "ppppppYpY-", "itanium2": "----------"}.items())
def test_coverage_without_an_import(cpu, row):
    rows = view("analyses", "--cpu", cpu)["rows"]
    assert [row["name"] for row in rows] == NAMES and "".join(MARKS[row["available"]] for row in rows) == row


def test_a_cpu_without_the_events_says_so():
    assert "AMD Zen 2 has no events" in run("stat", "--dry-run", "--cpu", "zen2", "--analysis", "topdown",
                                            status=125).stderr
    text = run("record", "--dry-run", "--cpu", "sandybridge", "--analysis", "stalls").stderr
    assert "leaves out l1-stalls, l3-stalls and memory-stalls: Intel Sandy Bridge has no events" in text
    assert "Did you mean 'stalls'" in run("stat", "--analysis", "stals", "true", status=125).stderr


@pytest.mark.parametrize("cpu, codes, masks, runs", [("skylake", (0x10e, 0x1b1, 0x2c2, 0x19c), 4, 6),
                                                     ("zen4", (0x7aa, 0xc1), 6, 3)])
def test_each_distribution_is_counted_in_one_group_of_one_run(cpu, codes, masks, runs):
    rows = json.loads(run("stat", "--dry-run", "--cpu", cpu, "--analysis", "uops", "--multi-run", "--format",
                          "json").stderr)["rows"]
    assert rows[-1]["run"] == runs
    for code in codes:
        rungs = [row for row in rows if int(row["config"], 16) & 0xffff == code]
        assert sorted(int(row["config"], 16) >> 24 for row in rungs) == list(range(1, masks + 1))
        assert len({(row["run"], row["group"]) for row in rungs}) == 1


def test_top_down_level_1_keeps_its_run_though_level_2_shares_its_events():
    rows = json.loads(run("stat", "--dry-run", "--cpu", "skylake", "--analysis", "topdown", "--multi-run", "--format",
                          "json").stderr)["rows"]
    runs = [{row["run"] for row in rows if int(row["config"], 16) == code} for code in (0, 0x19c, 0x2c2, 0x10e, 0x10d)]
    assert set.intersection(*runs)


def test_the_nested_stalls_stay_in_one_group_beside_a_formula_that_fits_in_none():
    rows = json.loads(run("stat", "--dry-run", "--cpu", "skylake", "--analysis", "stalls", "--format",
                          "json").stderr)["rows"]
    assert [row["group"] for row in rows if row["event"].startswith("CYCLE_ACTIVITY")] == [1] * 4


def test_groups_that_do_not_fit_get_one_note():
    text = run("stat", "--dry-run", "--cpu", "skylake", "--analysis", "topdown").stderr
    assert text.count("fit in one group") == 1


@needs_perf
@pytest.mark.parametrize("machine, analysis, expected", [
    ("sandybridge", "stalls", [CYCLES, *raw(0x60006a3, 0x50005a3, 0x8a2)]),
    ("ivybridge", "stalls", [CYCLES, *raw(0x60006a3, 0xc000ca3, 0x50005a3, 0x8a2)]),
    ("skylakex", "stalls", [CYCLES, *raw(0x140014a3, 0xc000ca3, 0x50005a3, 0x60006a3, 0x40a6, 0x1000248, 0x2d1,
                                         0x40d1, 0x8d1)]),
    ("zen4", "stalls", [CYCLES, *raw(0xa2d6)]),
    ("sandybridge", "frontend", [CYCLES, *raw(0x879, 0x1000879, 0x479, 0x1000479, 0x3079, 0x1003079, 0x10e, 0x100010e,
                                              0x1a8, 0x10001a8, 0x19c)]),
    ("skylakex", "isa", [(HARDWARE, 1), (HARDWARE, 4), *raw(0x81d0, 0x82d0, *(1 << n + 8 | 0xc7 for n in range(8)))]),
    ("nehalem", "numa", [(HARDWARE, 1), *raw(0x200f, 0x100f)]),
    ("zen4", "topdown", [CYCLES, (HARDWARE, 5), *raw(0x1000001a0, 0x100001ea0, 0x1000060a0, 0x1060001a0, 0xc1, 0x7aa,
                                                     0xa2d6, 0x2d6, 0x96, 0x1000000c2)])])
def test_core_events(monkeypatch, machine, analysis, expected):
    become(machine, monkeypatch)
    text, events = opened("stat", "--analysis", analysis, "true")
    assert sorted((event["type"], event["config"]) for event in events) == sorted(expected)
    assert all(event["cpu"] == -1 and event["tid"] > 0 for event in events) and "\nverdict: " in text


@needs_perf
def test_slots_lead_their_fractions_which_sampling_does_without(monkeypatch):
    become("sapphirerapids", monkeypatch)
    group = [(event["config"], event["follows"]) for event in opened("stat", "--analysis", "topdown", "true")[1]]
    assert group[0] == (0x400, 0)
    assert sorted(group[1:]) == [(0x10ad, 1), *((0x8000 + 0x100 * part, 1) for part in range(8))]
    os.remove("opened")
    sampled = {event["config"] for event in opened("record", "--analysis", "topdown", "true")[1] if event["period"]}
    assert {0x1a4, 0x2a4, 0x10a4, 0x19c, 0x2c2} <= sampled and not sampled & {0x400, 0x8000}


@needs_perf
@pytest.mark.parametrize("analysis, pmu, cpus", [("branch", 4, range(4)), ("cpu_atom/branch/", 10, (4, 5))])
def test_a_hybrid_cpu_keeps_to_one_core_type(monkeypatch, analysis, pmu, cpus):
    become("alderlake", monkeypatch)
    text, events = opened("stat", "--analysis", analysis, "true")
    assert sorted((event["config"], event["cpu"]) for event in events) == [
        (config, cpu) for config in (0xc0, pmu << 32, pmu << 32 | 4, pmu << 32 | 5) for cpu in cpus]
    assert "several core types" in text and "mispredicted  " in text


@needs_cpus
@pytest.mark.parametrize("command, machine, boxes, configs", [
    ("stat", "nehalem", {(6, 0), (6, 4)}, (0x072c, 0x072f)),
    ("record", "sandybridgeep", {(type, cpu) for type in range(20, 24) for cpu in (0, 8)}, (0x0304, 0x0c04)),
    ("stat", "skylakex", {(20, 0), (20, 8), (21, 0), (21, 8)}, (0x0304, 0x0c04)),
    ("stat", "sapphirerapids", {(20, 0), (20, 8), (21, 0), (21, 8)}, (0xcf05, 0xf005)),
    ("stat", "genoa", {(30, 0), (31, 8)}, (0x10a, 0x20a))])
def test_bandwidth_of_two_sockets(monkeypatch, command, machine, boxes, configs):
    write_files(become(machine, monkeypatch) / "devices/system/cpu",
                {f"cpu{cpu}/topology/physical_package_id": int(cpu > 0) for cpu in range(9 + os.cpu_count())})
    text, events = opened(command, "--analysis", "bandwidth", "-o", "b.ctk", "sleep", 0.5)
    uncore = [event for event in events if event["type"] != HARDWARE]
    assert {(event["type"], event["cpu"], event["config"]) for event in uncore} == {
        (*box, config) for box in boxes for config in configs}
    assert all((event["tid"], event["period"], event["excludes"]) == (-1, 0, 0) for event in uncore)
    assert "verdict: Memory moved" in text
    rows = view("report", "b.ctk", "--analysis", "bandwidth")["rows"]
    each = 64 * len(boxes) / 2  # the mock counts a line each nanosecond
    assert {row["socket"]: row["write-bandwidth"] for row in rows} == pytest.approx({0: each, 1: each}, rel=0.3)


@needs_perf
def test_load_time_without_a_pmu(monkeypatch):
    become("virtual", monkeypatch)
    text = run("record", "--analysis", "stalls", program("loads.c"), 0.25).stderr
    assert "no PMU" in text and "an estimate and an upper bound" in text
    assert re.search(r"^verdict: .* is in chase \(", text, re.M)
    table = view("report", "--analysis", "stalls")
    shares = {row["function"]: row["load-time"] for row in table["rows"]}
    assert shares["chase"] > 80 and shares["divide"] < 20 and table["columns"]["load-time"]["method"] == "estimated"
    assert "record --analysis stalls" in run("stat", "--analysis", "stalls", "true", status=125).stderr


def test_load_time_where_the_counters_are_refused(monkeypatch):
    become("skylakex", monkeypatch)
    done = subprocess.run([program("collect/deny.c"), str(errno.EPERM), CLOCKTICK, "record", "--analysis", "stalls",
                           program("loads.c"), "0.15"], capture_output=True, text=True)
    assert done.returncode == 0 and "PMU refuses" in done.stderr, done.stderr
    shares = {row["function"]: row["load-time"] for row in view("report", "--analysis", "stalls")["rows"]}
    assert shares["chase"] > 80 and shares["divide"] < 20


def test_explain_names_the_analyses_that_use_an_event():
    [row] = view("explain", "IDQ_UOPS_NOT_DELIVERED.CORE", "--cpu", "skylake")["rows"]
    assert row["analyses"] == ["frontend", "uops", "topdown"]
    assert re.search("Used by analyses +bandwidth\n", run("explain", "UNC_QMC_WRITES.FULL.ANY", "--cpu", "nhm").stdout)


def documented_example():
    text = (ROOT / "docs/analyses.md").read_text()
    return re.sub(r"(?m)^    ", "", re.search(r"    \[analysis\]\n(    .*\n|\n)*", text)[0])


@needs_perf
def test_a_users_own_file_by_name_and_as_windows_saves_it():
    write_files(os.environ["XDG_CONFIG_HOME"], {"clocktick/analyses/faults.ini": documented_example()})
    table = json.loads(run("stat", "--analysis", "faults", "-o", "f.ctk", "--format", "json", work(), "touch",
                           5000).stderr)
    [row] = table["rows"]
    assert row["page-faults"] > 5000
    assert row["fault-rate"] == pytest.approx(1e9 * row["page-faults"] / row["task-clock"])
    assert table["verdict"].startswith("It faults often")
    Path("saved.ini").write_text(documented_example(), encoding="utf-8-sig", newline="\r\n")
    assert view("report", "f.ctk", "--analysis", "saved.ini")["verdict"] == table["verdict"]


COLUMN = "[a]\ndescription = d\nevent = cs\n"
DOUBLING = "[q0]\nevent = cs\n" + "".join(f"[q{n + 1}]\nformula = q{n} * q{n}\n" for n in range(59))


@pytest.mark.parametrize("text, words", [
    ("", "it has no column"), (COLUMN + "unti = %", "line 4: .*Did you mean 'unit'"),
    (COLUMN + "formula = 1 +", "line 4: "), (COLUMN + "[verdict]\nsay = {b}", "line 5: no section defines 'b'"),
    (COLUMN + "[verdict]\nif a >= 1 = x", "line 5: .*'>' and '<'"), (COLUMN + COLUMN, "defined twice"),
    ("[a]\ndescription = d\nformula = a", "before the end of its section"),
    ("[a]\ndescription = d\nevent = page-fualts", "looked for page-fualts"),
    ("[total]\ndescription = d\nevent = cs", "already a column or key 'total'"),
    (DOUBLING + "[a]\ndescription = d\nformula = q59", r"\[a\]: .*8,?192"),
    ("[a$A$B$C]\n" + "".join(f"each {letter} = 0 1 2 3 4 5 6 7 8 9\n" for letter in "ABC"), "500 sections"),
    ("#" * 300_000, "over 256 KiB")], ids=lambda value: value[-24:])
def test_a_wrong_file_is_refused_before_the_program_runs(text, words):
    Path("mine.ini").write_text(text)
    assert re.search(words, run("stat", "--analysis", "mine.ini", "touch", "ran", status=125).stderr, re.S)
    assert not Path("ran").exists()
