"""What a new user types by mistake or by habit, and is told."""
import os
import platform
import sqlite3

import pytest

from harness import run, view
from machines import become
from profiles import two_stages
from synthetic import COUNTED, Result

UNKNOWN_FUNCTION = 4


@pytest.fixture
def result():
    result = Result()
    at = result.at(result.function("main"))
    for name, count in ("page-faults", 6), ("major-faults", 2):
        result.measure(result.event(name), count, location=at)
    return result.save()


@pytest.mark.parametrize("words, status, advice", [
    (["sleep", "1"], 2, "'clocktick record -- sleep'"),
    (["old.ctk"], 2, "'clocktick report old.ctk'"),
    (["-g", "record", "true"], 2, "Options go after the command"),
    (["top"], 2, "'clocktick record -a -d 5'"),
    (["script"], 2, "'clocktick export'"),
    (["isa", "-g", "true"], 125, "'clocktick record -g'"),
    (["export", "out.html"], 2, "put -o before it"),
    (["stat", "-x,", "true"], 125, "--format csv"),
    (["stat", "--topdown", "true"], 125, "--analysis topdown"),
    (["stat", "-d", "./model"], 125, "--analysis cache"),
    (["stat", "-d", "--", "true"], 125, "--analysis cache"),
    (["record", "--", "cat /dev/null | wc"], 127, "sh -c 'COMMAND'"),
    (["record", "HOME=/tmp", "true"], 127, "put 'env' before it")])
def test_a_mistake_is_told_the_way_forward(words, status, advice):
    assert advice in run(*words, status=status).stderr


def test_columns_does_not_hide_a_metric(result):
    metric = "--metric", "ratio=page-faults / major-faults"
    table = view("report", "--columns", "major-faults", *metric)
    assert list(table["columns"]) == ["major-faults", "ratio"] and table["rows"][0]["ratio"] == 3
    assert list(view("report", "--columns", "ratio,page-faults", *metric)["columns"]) == ["ratio", "page-faults"]


def test_a_page_is_not_written_under_another_formats_name(result):
    assert "--to html" in run("export", "-o", "flame.svg", status=2).stderr
    assert not os.path.exists("flame.svg")
    run("export", "--to", "folded", "-o", "stacks.txt")
    assert os.path.exists("stacks.txt")


@pytest.mark.parametrize("machine, has_pmu", [("virtual", False), ("ivybridge", True)])
def test_an_equivalent_event_is_not_promised_without_a_pmu(monkeypatch, machine, has_pmu):
    become(machine, monkeypatch)
    text = run("stat", "-e", "CYCLE_ACTIVITY.STALLS_L3_MISS", "true", status=125).stderr
    assert "The nearest" in text and ("has no PMU" not in text and "No hardware event" not in text) == has_pmu


def test_annotate_without_any_symbols():
    result = Result()
    event = result.event("page-faults")
    for module in 1, result.add("modules", path="/opt/libm.so"):
        result.measure(event, location=result.at(result.function("[unknown]", module=module, kind=UNKNOWN_FUNCTION)))
    assert "report --by address" in run("annotate", result.save(), status=1).stderr
    assert len(view("report", "--by", "address")["rows"]) == 2


def test_samples_give_bandwidth_no_row():
    result = Result(duration=10**9)
    result.measure(result.event("cpu-clock", unit="ns"), location=result.at(result.function("main")))
    for name in "UNC_QMC_NORMAL_READS.ANY", "UNC_QMC_WRITES.FULL.ANY":
        event = result.event(name, method=COUNTED)
        result.measure(event, time=10**9, span=10**9, value=10**9 // 64, socket=1, thread=0)
    rows = view("report", result.save(), "--analysis", "bandwidth")["rows"]
    assert [(row["socket"], row["bandwidth"]) for row in rows] == [(0, 2)]
    assert len(view("report", "--by", "socket")["rows"]) == 2


def test_a_ratio_of_unmeasured_events_is_not_measured():
    result = Result()
    result.measure(result.event("page-faults"), location=result.at(result.function("main")))
    for name in "cycles", "instructions":
        result.event(name, method=COUNTED, coverage=0)
    assert "ipc: not measured\n" in run("report", result.save()).stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_every_column_shown_can_be_explained():
    run("record", "--exact", "--", "true")
    names = {name for command in ("timeline", "phases", "annotate") for name in view(command)["columns"]}
    assert {"os.cpu-use", "vector-128", "gflops", "ns-per-execution"} <= names
    for name in names:
        assert view("explain", name)["rows"][0]["description"]
    assert "column of '--analysis stalls'" in run("explain", "load-time").stdout


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_shells_last_instructions_lie_within_the_run():
    run("record", "--exact", "--", "sh", "-c", "seq 1000 | sort -r | wc -l")
    with sqlite3.connect("clocktick.ctk") as database:
        [(duration,)] = database.execute("SELECT duration FROM runs")
    assert view("timeline", "--columns", "instructions")["rows"][-1]["end"] <= duration / 1e9 + 0.002


def test_an_empty_time_range_is_not_blamed_on_the_recording():
    notes = "\n".join(view("report", two_stages().save(), "--time", "50:60")["notes"])
    assert "Give --time more of the run" in notes and "Record for longer" not in notes
