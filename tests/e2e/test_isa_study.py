"""isa and exact phases, on real programs."""
import os
import platform
from pathlib import Path

import pytest

from harness import BUILD, ROOT, program, run, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
KINDS = ["scalar_work", "vector_work", "integer_work"]


def count(*command, options=()):
    run("record", "--exact", *options, "--", *command)
    return view("phases")["rows"]


def test_three_kinds_of_work_are_three_phases_of_fifty_occurrences():
    phases = count(program("phases/kinds.c"), 50, 20)
    assert [(row["phase"], row["label"], row["occurrences"]) for row in phases] == [
        (number, kind, 50) for number, kind in enumerate(KINDS, 1)]
    rows = view("report", "--by", "phase,function")["rows"]
    for number, kind in enumerate(KINDS, 1):
        own = next(row["instructions"] for row in rows if (row["phase"], row["function"]) == (number, kind))
        assert own >= 0.95 * 50 * 20e6
    total = view("report", "--by", "total")["rows"][0]
    for column in ("instructions", "flops", "load-bytes", "branches"):
        assert sum(row[column] for row in phases) == total[column]
    assert sum(row["flops"] for row in rows if row["function"] in KINDS) == 50 * (20e6 / 5 * 2 + 20e6 / 4 * 4)


def test_a_hundred_times_as_many_intervals_give_the_same_phases_in_bounded_room():
    kinds = program("phases/kinds.c")
    count(kinds, 50, 0.4, options=["--resolution", "20k"])
    short = os.path.getsize("clocktick.ctk")
    phases = count(kinds, 5000, 0.4, options=["--resolution", "20k"])
    assert [(row["label"], row["occurrences"]) for row in phases if row["instructions"] > 1e8] == [
        (kind, 5000) for kind in KINDS]
    assert os.path.getsize("clocktick.ctk") < 3 * short


def test_one_kind_of_work_is_one_phase():
    assert [(row["label"], row["occurrences"]) for row in count(program("phases/kinds.c"), 10, 20, 1)] == [
        ("scalar_work", 1)]


def test_recursion_and_loops_with_live_flags_are_cut_too():
    assert [(row["label"], row["occurrences"]) for row in count(program("phases/unlooped.c"))] == [
        ("recurse", 4), ("carry", 4)]


def test_a_deterministic_program_gives_the_same_phases_each_time():
    def phases():
        return [(row["label"], row["occurrences"], row["instructions"])
                for row in count(program("phases/kinds.c", "-static"), 7, 9)]
    assert phases() == phases()


def test_annotate_goes_from_a_phase_to_its_instructions():
    count(program("phases/kinds.c"), 3, 20)
    rows = view("annotate", "--where", "phase=2")["rows"]
    assert max(rows, key=lambda row: row["flops"])["instruction"].split()[0] in ("addpd", "maxpd")


def test_isa_shows_the_example_s_stages_on_one_screen():
    done = run("isa", "--", BUILD / "examples" / "climate", 5, env={**os.environ, "OMP_NUM_THREADS": "2"})
    assert done.stdout.startswith("Day 5") and len(done.stderr.splitlines()) < 55
    for part in ("vectorised", "SSE2", "largest phase", "os.resident-memory", "mix by phase", "radiation.f90:"):
        assert part in done.stderr
    phases = [row for row in view("phases")["rows"] if row["label"] != "spin-wait" and row["instructions"] > 1e8]
    for phase, stage in zip(phases, ("dynamics::", "radiation::", "ocean::", "output::"), strict=True):
        assert stage in phase["label"] and phase["occurrences"] == 5


def test_the_demo_ends_on_the_phases_the_hottest_lines_and_the_page():
    ending = run(BUILD, 2, tool=ROOT / "scripts" / "demo", env={**os.environ, "OMP_NUM_THREADS": "1"}).stdout
    screen = ending.splitlines()[-24:]
    for part in "counted every instruction", "radiation::longwave", "dynamics.f90:49  carried =":
        assert any(part in line for line in screen), part
    assert Path(screen[-1].strip()).read_text().startswith("<!doctype html>")


def test_isa_has_no_note_on_samples_which_it_does_not_show():
    assert "samples," not in run("isa", "--", "true").stderr


def test_sleep_is_no_part_of_a_phase():
    # A sample of the translator would get the seconds withheld, and at this rate there is none.
    phases = count("sh", "-c", "sleep 1", options=["-F", 1])
    slept = view("timeline", "--buckets", 1)["rows"][0]["end"]
    assert sum(row["seconds"] for row in phases) < slept - 0.9


def test_isa_passes_on_the_status_of_a_very_short_program():
    assert "counted exactly" in run("isa", "--", "sh", "-c", "exit 3", status=3).stderr


def test_cdo_s_start_up_and_weight_generation_come_apart():
    phases = count("cdo", "-s", "-f", "srv", "-remapcon,r240x120", "-topo,r120x60", "out.srv")
    rows = view("report", "--by", "phase,module")["rows"]
    loader = max((row for row in rows if row["module"].startswith("ld-linux")), key=lambda row: row["instructions"])
    largest = max(phases, key=lambda row: row["instructions"])
    assert loader["phase"] == 1 and largest["phase"] != 1
    assert largest["flops"] > 100 * phases[0]["flops"]
