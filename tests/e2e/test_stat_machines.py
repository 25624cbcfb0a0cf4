"""What reaches perf_event_open on x86 machines that exist only as a sysfs tree, and plans for other CPUs."""
import json

import pytest

from harness import run
from machines import become, opened, write_files
from recording import needs_cpus, needs_perf

HARDWARE, RAW = 0, 4


@needs_cpus
@pytest.mark.parametrize("machine, event, types, config, second, scale", [
    ("nehalem", "UNC_QMC_WRITES.FULL.ANY", [6], 0x072f, 4, 1),
    ("sandybridgeep", "uncore_imc/cas_count_read/", [20, 21, 22, 23], 0x0304, 8, 64 / 2**20),
    ("skylakex", "uncore_imc/cas_count_read/", [20, 21], 0x0304, 8, 64 / 2**20)])
def test_an_uncore_is_counted_once_a_socket_and_summed(monkeypatch, machine, event, types, config, second, scale):
    write_files(become(machine, monkeypatch) / "devices/system/cpu",
                {f"cpu{cpu}/topology/physical_package_id": int(cpu == second) for cpu in (0, second)})
    text, events = opened("stat", "--format", "json", "--by", "socket", "-e", event, "--metric", "t=duration_time",
                          "sleep", 0.5)
    assert events == [dict(type=type, config=config, tid=-1, cpu=cpu, follows=0, inherit=0, excludes=0, period=0,
                           precise=0) for type in types for cpu in (0, second)]
    assert {row["socket"]: row[event] / row["t"] for row in json.loads(text)["rows"]} == pytest.approx(
        dict.fromkeys((0, 1), len(types) * 1e9 * scale), rel=0.2)  # the mock counts nanoseconds


@needs_perf
@pytest.mark.parametrize("machine, events, expected", [
    ("sandybridge", "{cycles,IDQ.DSB_UOPS:cmask=1}", [(HARDWARE, 0, -1, 0), (RAW, 0x1000879, -1, 1)]),
    ("zen4", "cpu/event=0x1a0,umask=1/", [(RAW, 0x1000001a0, -1, 0)]),
    ("alderlake", "instructions", [(HARDWARE, 10 << 32 | 1, cpu, 0) for cpu in (4, 5)] +
                                  [(HARDWARE, 4 << 32 | 1, cpu, 0) for cpu in range(4)])])
def test_core_events(monkeypatch, machine, events, expected):
    become(machine, monkeypatch)
    found = opened("stat", "-e", events, "true")[1]
    assert [(event["type"], event["config"], event["cpu"], event["follows"]) for event in found] == expected
    assert all(event["inherit"] and event["tid"] > 0 for event in found)


@needs_perf
@pytest.mark.parametrize("machine, files, options, expected", [
    ("skylakex", {"cpu/caps/max_precise": 3}, (), {0: 2, 0x879: 0}),
    ("skylakex", {"cpu/caps/max_precise": 3}, ("-g",), {0: 0, 0x879: 0}),
    ("skylakex", {"cpu/caps/max_precise": 3}, ("--no-precise",), {0: 0, 0x879: 0}),
    ("zen4", {}, (), {0: 0, 0x879: 0})])
def test_precision_is_asked_for_only_where_there_is_some(monkeypatch, machine, files, options, expected):
    write_files(become(machine, monkeypatch) / "bus/event_source/devices", files)
    events = opened("record", *options, "-e", "cycles,r879", "true")[1]
    assert {event["config"]: event["precise"] for event in events} == expected


def plan(*arguments):
    return json.loads(run("stat", "--dry-run", "--format", "json", *arguments).stderr)["rows"]


def test_another_cpus_runs_keep_a_formula_together():
    names = [f"IDQ.DSB_UOPS:cmask={mask}" for mask in range(1, 7)]
    rows = plan("--cpu", "ivybridge", "--multi-run", "-e", ",".join(["cycles", "task-clock", *names]),
                "--metric", f"x={names[0]} - {names[5]}")
    by_name = {row["event"]: row for row in rows}
    assert [int(by_name[name]["config"], 16) for name in names] == [mask << 24 | 0x879 for mask in range(1, 7)]
    assert sorted(by_name[name]["run"] for name in names) == [1, 1, 1, 1, 2, 2]
    assert {(by_name[name]["run"], by_name[name]["group"]) for name in (names[0], names[5])} == {(1, 1)}
    assert [row["run"] for row in rows if row["event"] == "task-clock"] == [1, 2]
