"""The roofline and the simulated analyses, on real runs. No test depends on how fast anything is."""
import json
import os
import platform

import pytest
from pytest import approx

import stand_in
from harness import plain_build_only, program, run, view
from test_ceilings import small_machine
from traffic import literals

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
CACHES = "--cache", "L1=32K:8,L2=256K:8,LLC=2M:16"
ELEMENTS = 40 << 20


@pytest.fixture(autouse=True)
def known_ceilings(own_directory, monkeypatch):
    monkeypatch.setenv("CLOCKTICK_CEILINGS", literals().replace("threads=8", "threads=100000"))


def test_a_command_is_recorded_and_placed_and_its_output_kept_apart(monkeypatch):
    done = run("roofline", "--format", "json", "-F", 4000, *CACHES, "--", "sh", "-c", 'echo hello; "$0"; exit 3',
               program("roofline/kernels.c"), status=3)
    assert done.stderr.count("hello\n") == 2
    rows = {row["function"]: row for row in json.loads(done.stdout)["rows"]}
    assert rows["triad"]["flops"] == 2 * ELEMENTS and rows["triad"]["memory-bytes"] == approx(32 * ELEMENTS, rel=0.15)
    assert (rows["triad"]["bound"], rows["iterate"]["bound"], rows["triad"]["threads"]) == ("memory", "compute", 1)

    monkeypatch.delenv("CLOCKTICK_CEILINGS")
    assert view("roofline")["rows"] == list(rows.values()), "the ceilings are in the result"
    loops = {row["function"]: row for row in view("loops")["rows"]}
    assert loops["triad"]["fed-by"] == "memory" and loops["sum_column"]["strides"] == ["4096"]
    assert {"strided", "conflicts"} <= {finding["kind"] for finding in loops["sum_column"]["findings"]}


@plain_build_only
def test_a_recording_measures_the_ceilings_and_ends_with_its_analysis(monkeypatch):
    monkeypatch.delenv("CLOCKTICK_CEILINGS")
    done = run("record", "--simulate", "--multi-run", *CACHES, "--analysis", "bandwidth", "--",
               program("roofline/kernels.c"), env=small_machine())
    assert "measuring this machine's ceilings" in done.stderr and "Memory moved" in " ".join(done.stderr.split())
    table = view("report", "--by", "total", "--metric", "threads=#ceiling_threads")
    assert table["rows"][0]["threads"] == 1


def test_a_rank_never_measures(monkeypatch):
    monkeypatch.delenv("CLOCKTICK_CEILINGS")
    rank = {**os.environ, "OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"}
    assert "record -e cpu-clock" in run("roofline", "--", "true", env=rank, status=125).stderr
    assert "ceilings" not in run("record", "--simulate", "--", "true", env=rank).stderr


@pytest.mark.parametrize("options, advice", [
    (["--simulate", "--analysis", "topdown"], "leave --simulate out"),
    (["--simulate", "--analysis", "stalls"], "Add --multi-run"),
    (["--exact", "--analysis", "cache"], "--simulate --multi-run answers")])
def test_an_analysis_that_cannot_be_shown_is_refused_before_the_run(options, advice):
    assert advice in run("record", *options, "--", "touch", "ran", status=125).stderr and not os.path.exists("ran")


@plain_build_only
@stand_in.needs_stand_in[0]
@stand_in.needs_stand_in[1]
def test_the_native_run_counts_the_memory_controllers():
    environment = stand_in.machine("skylakex")
    run("roofline", *CACHES, "--", program("roofline/kernels.c"), env=environment)
    counts = view("report", "--by", "socket")["columns"]
    counted = sum(column["total"] * (2**20 if column["unit"] == "MiB" else 64) for name, column in counts.items()
                  if "cas_count" in name.lower())
    column = view("roofline", "--by", "total")["columns"]["memory-bytes"]
    assert counted > 0 and (column["method"], column["total"]) == ("counted", approx(counted, rel=0.01))
