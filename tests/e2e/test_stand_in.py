"""The counter code under the x86 drivers' rules. slow_every_cpu.py runs every analysis there in every way."""
import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import CLOCKTICK, plain_build_only, run, view
from machines import mock_driver, mock_log, write_files
from stand_in import (CPUS, FAMILIES, MODELS, MODES, available, check_analysis, machine, needs_stand_in, spin, uncore)

pytestmark = needs_stand_in
ONE_OF_EACH = ("core2 goldmont nehalem sandybridgeep haswellx skylakex icelakex graniterapids sierraforest meteorlake "
               "arrowlake zen3 zen5 neoverse-v2").split()


def precision():
    return {event["code"]: event["precise"] for event in mock_log()}


def stat(environment, *arguments):
    return json.loads(run("stat", "--format", "json", *arguments, env=environment).stderr)


def test_every_x86_cpu_has_rules():
    assert {model for model, id in MODELS.items() if not id.startswith("0x")} == set(FAMILIES)


@plain_build_only
@pytest.mark.parametrize("model", ONE_OF_EACH)
def test_each_analysis_in_one_of_the_ways(model):
    environment = machine(model, watchdog=1)
    for number, name in enumerate(available(environment), ONE_OF_EACH.index(model)):
        check_analysis(environment, name, MODES[number % len(MODES)])


def test_a_group_that_needs_the_watchdogs_counter_is_split():
    group = "{" + ",".join(f"r{code:x}" for code in range(0xc0, 0xc6)) + "}"
    assert "split" not in str(stat(machine("zen4"), "-e", group, *spin())["notes"])
    assert "split" in str(stat(machine("zen4", watchdog=1), "-e", group, *spin())["notes"])


@pytest.mark.parametrize("model, events, expected", [
    ("sapphirerapids", "cycles,branch-misses,MEM_LOAD_RETIRED.L3_MISS", {0x3c: 2, 0xc5: 2, 0x20d1: 2}),
    ("sierraforest", "MEM_LOAD_UOPS_RETIRED.L2_MISS,mem-loads", {0x80d1: 2, 0x1cd: 2}),
    # Only one counter has PEBS.
    ("goldmont", "cycles,instructions,branch-misses", {0x3c: 0, 0xc0: 0, 0xc5: 2}),
    # Precise cycles would need a fifth general counter.
    ("skylakex", "cycles,r879,r479,r3079,r19c", {0x3c: 0, 0x879: 0, 0x479: 0, 0x3079: 0, 0x19c: 0})])
def test_precision_never_makes_events_take_turns(model, events, expected):
    assert "took turns" not in run("record", "-e", events, *spin(), env=machine(model)).stderr
    assert precision() == expected


def test_mem_loads_is_precise_even_where_nothing_else_is():
    run("record", "--no-precise", "-e", "cycles,cpu/mem-loads,ldlat=30/", *spin(), env=machine("icelakex"))
    assert precision() == {0x3c: 0, 0x1cd: 2}


@pytest.mark.parametrize("options, family", [((), "zen"), (("-e", "cycles:P,instructions"), "ibs")])
def test_cycles_go_to_ibs_only_when_asked(options, family):
    run("record", *options, *spin(), env=machine("zen4"))
    assert {event["code"]: event["family"] for event in mock_log()} == {0x76: family, 0xc0: "zen"}


def test_ipc_is_right_when_its_events_have_different_coverage():
    """The stand-in runs two instructions in a cycle."""
    others = ",".join(f"r{code:x}" for code in range(0xd0, 0xd8))
    run("record", "-c", 500_000, "--no-precise", "-e", f"cycles:u,{{r879,r479,r3079,r19c}},instructions:u,{others}",
        *spin(0.4), env=machine("skylakex"))
    table = view("report", "--by", "total")
    cycles, instructions = (table["columns"][name]["coverage"] for name in ("cycles:u", "instructions:u"))
    assert max(cycles / instructions, instructions / cycles) > 1.5
    assert table["rows"][0]["ipc:u"] == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("model, event", [("skylakex", "cycles:pp"), ("zen4", "cycles:pp"), ("skylakex", "cycles")])
def test_a_precise_sample_never_gets_the_stack_of_a_later_function(model, event):
    run("record", "-g", "-e", event, *spin(0.3), env=machine(model, skid=1))
    run("export", "--to", "folded", "-o", "stacks")
    pairs = set(re.findall(r"(?m)\b(\w+);(left|right) \d+$", Path("stacks").read_text()))
    assert pairs == {("call_left", "left"), ("call_right", "right")}
    assert ("cut short];left " in Path("stacks").read_text()) == (":pp" in event)


@pytest.mark.parametrize("delay", [(), ("--delay", 0.1)])
def test_time_on_the_other_core_type_is_not_taken_for_multiplexing(delay):
    script = "; ".join(" ".join(map(str, spin(0.2, cpu))) for cpu in (CPUS[1], CPUS[0]))
    run("record", *delay, "-e", "cpu_core/cycles/", "sh", "-c", script, env=machine("alderlake"))
    assert view("report")["columns"]["cpu_core/cycles/"]["coverage"] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("options, most", [((), 1.5), (("-g",), 4)])
def test_the_rings_of_128_bound_ranks_on_256_cpus(options, most):
    """In GiB. The mock driver puts the CPUs that this machine lacks on one that it has."""
    write_files("sys", {"devices/system/cpu/online": "0-255"})
    rank = dict(CLOCKTICK_SYSFS="sys", OMPI_COMM_WORLD_RANK="0", OMPI_COMM_WORLD_LOCAL_RANK="0",
                OMPI_COMM_WORLD_SIZE="128")
    maps = run("-c", CPUS[0], CLOCKTICK, "record", *options, "-e", "cpu-clock", "sh", "-c", "cat /proc/$PPID/maps",
               tool="taskset", env={**mock_driver(), **rank}).stdout
    sizes = [int(end, 16) - int(start, 16) for start, end in re.findall(r"(?m)^(\w+)-(\w+) .*perf_event", maps)]
    assert len(sizes) == 2 * 256 and 128 * sum(sizes) < most * 2**30
    assert max(sizes) > (2**22 if options else 2**18)


def test_a_refusal_does_not_drop_a_metric():
    """Sixteen descriptors are too few for perf_event_open."""
    done = subprocess.run(["prlimit", "--nofile=16", CLOCKTICK, "record", "--metric", "x=IDQ.DSB_UOPS/cycles", "touch",
                           "ran"], env=machine("skylakex"), capture_output=True, text=True)
    assert done.returncode == 125 and "ulimit -n" in done.stderr and not Path("ran").exists(), done.stderr


@pytest.mark.parametrize("watchdog", [{}, {"watchdog": 1}])
def test_slots_lead_their_fractions_in_every_run(watchdog):
    check_analysis(machine("icelakex", **watchdog), "topdown", ("stat", "--multi-run"))
    assert {event["follows"] for event in mock_log() if event["code"] >= 0x8000 and not event["code"] & 0xff} == {1}


def test_a_hybrid_without_its_small_cores_has_the_large_ones_events():
    environment = {**machine("sapphirerapids"), "CLOCKTICK_CPUID": MODELS["alderlake"]}
    assert stat(environment, "--analysis", "stalls", *spin())["rows"][0]["memory-stalls"] > 0


@pytest.mark.parametrize("command", ["stat", "record"])
def test_filtered_events_are_missing_and_not_0(command):
    """No FLOPs is plausible, so only a trial can tell."""
    text = run(command, "-o", "f.ctk", "--analysis", "isa", *spin(0.05), env=machine("zen5", filter="f03 408")).stderr
    assert "counted nothing, even in a test" in " ".join(text.split())
    table = view("report", "f.ctk", "--analysis", "isa", "--by", "total")
    assert table["rows"][0]["flops"] is None and table["rows"][0]["load-share"] > 0
    assert "floating-point" not in table["verdict"] and "scalar" not in table["verdict"]


def test_an_analysis_does_without_a_generic_event_that_the_driver_lacks():
    check_analysis(machine("zen1"), "cache", ("record",))
    assert "bandwidth" not in available(machine("zen1"))


def test_zen_3_issues_by_event_0xab():
    for name in "frontend", "uops":
        stat(machine("zen3"), "--analysis", name, *spin())
    assert {event["code"] for event in mock_log() if event["code"] & 0xfe == 0xaa} == {0x4ab, 0x8ab}


HBM = {"uncore_hbm_0": uncore(40), "uncore_hbm_1": uncore(41)}


@pytest.mark.parametrize("model, more, bytes_read", [
    ("zen4", {}, 24 * 64), ("sapphirerapids", {}, 2 * 64), ("sapphirerapids", HBM, 2 * 64 + 2 * 32),
    ("alderlake", {}, 64), ("meteorlake", {}, 32), ("graniterapids", {}, 2 * 64), ("zen5", {}, 64)])
def test_the_bytes_of_a_count(model, more, bytes_read):
    """Each event on each box counts 0.1 in a nanosecond."""
    [row] = stat(machine(model, more), "--analysis", "bandwidth", "--by", "total", "sleep", 0.3)["rows"]
    assert row["read-bandwidth"] == pytest.approx(bytes_read / 10, rel=0.15)


def verify(status, model="skylakex", **settings):
    table = view("doctor", "--verify", env=machine(model, **settings), status=status)
    return {row["event"]: row for row in table["rows"]}, table


LINES = 2**19 // 2  # that the workloads move, for each of two controllers


@plain_build_only
def test_verify_passes_true_events_and_names_filtered_ones():
    rows, table = verify(0, allow="c0 c4 304 c04", true=LINES)
    assert rows["instructions"]["measured"] == pytest.approx(10, rel=0.01)
    assert {name for name, row in rows.items() if row["outcome"] == "true"} == {
        "instructions", "branches", "UNC_M_CAS_COUNT.RD", "UNC_M_CAS_COUNT.WR"}
    for name in "branch-misses", "MEM_LOAD_RETIRED.L3_MISS", "UOPS_ISSUED.ANY:cmask=4":
        assert rows[name]["outcome"] == "zero"
    assert rows["MEM_LOAD_L3_MISS_RETIRED.REMOTE_DRAM"]["outcome"] == "untested"
    analyses = view("analyses", env=machine("skylakex"))["rows"]
    assert set(rows) >= {event for row in analyses for event in row["events"]} - {"wall-clock"}
    assert MODELS["skylakex"] in table["notes"][0] and "Do not trust" not in table["verdict"]


@plain_build_only
def test_verify_catches_doubled_events():
    rows, table = verify(1, allow="c4 304 c04", double="c4 c04", true=LINES)
    assert {name: round(row["measured"]) for name, row in rows.items() if row["outcome"] == "wrong"} == {
        "branches": 2, "UNC_M_CAS_COUNT.WR": 128}
    assert "Do not trust bandwidth, isa and branch here" in table["verdict"]


def test_verify_tries_each_core_type_and_the_fractions_of_the_slots():
    rows, _ = verify(None, "meteorlake")
    assert [name for name, row in rows.items() if row["outcome"] not in ("true", "counts", "wrong")
            and not row["quantity"]] == []
    assert {"cpu_core/topdown-retiring/", "cpu_atom/TOPDOWN_BE_BOUND.ALL_P/", "cpu_core/TOPDOWN.SLOTS_P/"} <= set(rows)


@plain_build_only
def test_the_workloads_do_what_their_checks_expect():
    """By the translator's exact counts. With everything filtered, each event runs its workload once."""
    environment = machine("graniterapids", allow="ffff")
    preload = f"LD_PRELOAD={environment.pop('LD_PRELOAD')}"
    run("record", "--exact", "env", preload, CLOCKTICK, "doctor", "--verify", env=environment, status=1)
    rows = {row["function"]: row for row in view("report", "--by", "function", "--top", 0, "--columns", "all")["rows"]}
    flops = {"scalar_doubles": 1, "scalar_floats": 1, "doubles_128": 2, "floats_128": 4, "doubles_256": 4,
             "floats_256": 8, "doubles_512": 8, "floats_512": 16, "scalar_halves": 1, "halves_128": 8, "halves_256": 16,
             "halves_512": 32}
    expected = {**{f"add_{name}": ("flops", 8 * lanes) for name, lanes in flops.items() if f"add_{name}" in rows},
                "add_integers": ("branches", 1), "load_words": ("load-bytes", 64), "store_words": ("store-bytes", 64)}
    assert len(expected) >= 7
    for name, (column, each) in expected.items():
        assert rows[name][column] / rows[name]["instructions"] == pytest.approx(each / 10, rel=0.002), name
