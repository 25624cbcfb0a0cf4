"""Each finding of `loops` on a Fortran routine that deserves it, and none on its mended twin."""
import platform
import re
from pathlib import Path

import pytest

from harness import program, run, shares, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64" or " avx2 " not in Path("/proc/cpuinfo").read_text(),
                                reason="needs a CPU with AVX2")

# The compiler is kept from mending the routines itself.
AS_WRITTEN = ["-O3", "-fno-inline", "-fno-ipa-cp", "-fno-ipa-sra", "-fno-loop-interchange"]
WIDEST = ["-march=native", "-mprefer-vector-width=512"]
FAULTS = {
    "ordered_sum": ("scalar", "each addition to its sum waits"),
    "recurrence": ("scalar", "each pass needs a result of the one before"),
    "short": ("short-trips", "too short for its"),
    "divide": ("divides", "multiply by its reciprocal"),
    "attenuate": ("math-calls", "the scalar exp 154k times"),
    "scratch": ("allocates", "malloc and free 154k times"),
    "pass_row": ("copies", "copies an argument"),
    "keep_old": ("copies", "memcpy 9.60k times"),
    "across": ("strided", "j is not the first subscript of a(i, j)"),
    "indexed": ("gathers", "go through an index"),
}


@pytest.fixture(scope="module")
def counted(tmp_path_factory):
    path = tmp_path_factory.mktemp("loops") / "faults.ctk"
    run("record", "--exact", "-o", path, "--", program("loops/faults.f90", *AS_WRITTEN, *WIDEST), 50)
    return path


def findings(rows, routine):
    return [(finding["kind"], finding["text"]) for row in rows if row["function"] == f"kernels::{routine}"
            for finding in row["findings"]]


@pytest.mark.parametrize("routine", FAULTS)
def test_a_fault_is_found_and_its_twin_has_none(counted, routine):
    rows = view("loops", counted)["rows"]
    kind, words = FAULTS[routine]
    found = [finding for finding in findings(rows, routine) if (routine, finding[0]) != ("pass_row", "allocates")]
    assert [(each, words in text) for each, text in found] == [(kind, True)], found
    assert findings(rows, f"{routine}_mended") == []
    # Alone, even a cheap twin is hot enough to be judged.
    alone = view("loops", counted, "--where", f"function={routine}_mended")["rows"]
    assert alone and findings(alone, f"{routine}_mended") == []


def test_vectors_are_narrow_until_the_program_is_built_for_this_cpu():
    run("record", "--exact", "--", program("loops/faults.f90", *AS_WRITTEN), 5)
    (kind, text), = findings(view("loops")["rows"], "divide_mended")
    assert kind == "narrow-vectors" and re.search(r"128 of this CPU's (256|512) .* -march=native", text)


def test_loops_are_ranked_by_what_is_at_stake(counted):
    rows = view("loops", counted)["rows"]
    stakes = [row["at-stake"] for row in rows]
    assert stakes == sorted(stakes, reverse=True) and sum(stakes) <= 100
    assert all(bool(row["findings"]) == (row["at-stake"] > 0) for row in rows)
    modules = shares(view("report", counted, "--by", "module")["rows"], "module", "instructions")
    row, = [row for row in rows if row["function"] == "kernels::attenuate"]
    assert row["at-stake"] == pytest.approx(modules["libm.so.6"], rel=0.1)
    assert (row["entries"], row["trip-count"], row["vector-bits"]) == (50, 192 * 16, 0)


def test_annotate_and_the_other_formats_show_the_same_findings(counted):
    (kind, text), = findings(view("loops", counted)["rows"], "across")
    assert "Interchange the loops, so that i is innermost." in text
    shown = run("annotate", counted, "--function", "across").stdout
    assert f"{kind}: {text}" in shown and "math-calls" not in shown
    assert f"{kind}: {text}" in run("loops", counted).stdout
    assert f"{kind}: {text}" in run("loops", counted, "--format", "csv").stdout


def test_several_results_are_summed(counted):
    once, twice = (view("loops", *[counted] * times)["rows"] for times in (1, 2))
    assert [(row["loop"], 2 * row["instructions"]) for row in once if row["findings"]] == \
        [(row["loop"], row["instructions"]) for row in twice if row["findings"]]


@pytest.mark.parametrize("options", [[], ["-g"]])
def test_samples_give_findings_without_counts(options):
    run("record", "-e", "cpu-clock", *options, "--", program("loops/faults.f90", *AS_WRITTEN, *WIDEST), 3000)
    table = view("loops")
    assert "entries" not in table["columns"]
    for routine in ["across", "recurrence"] + ["scratch"] * len(options):
        assert [kind for kind, _ in findings(table["rows"], routine)] == [FAULTS[routine][0]]
        assert findings(table["rows"], f"{routine}_mended") == []


def test_counts_of_events_have_no_loops():
    run("stat", "-o", "counts.ctk", "-e", "page-faults", "--", "true")
    assert "belong to no loop" in run("loops", "counts.ctk", status=1).stderr


def test_call_paths_change_no_count_or_finding(counted):
    run("record", "--exact", "-g", "--", program("loops/faults.f90", *AS_WRITTEN, *WIDEST), 50)

    def summary(*path):
        table = view("loops", *path, "--where", "module=faults")
        assert table["columns"]["entries"]["method"] == "exact"
        return {row["loop"]: (row["entries"], row["iterations"], [finding["kind"] for finding in row["findings"]])
                for row in table["rows"] if row["instructions"] > 10**6}
    assert summary() == summary(counted)


def test_c_is_read_by_rows_and_a_parallel_loop_has_its_statement():
    run("record", "--exact", "--", program("loops/rows.c", "-fopenmp", "-O1"))
    rows = {row["source"]: row for row in view("loops", "--where", "module=rows")["rows"]}
    finding, = rows["for (int j = 0; j < SIZE; j++)"]["findings"]
    assert finding == {"kind": "strided", "text": "j is not the last subscript of grid[j][i], so each pass jumps 2,048 "
                                                  "bytes. Interchange the loops, so that i is innermost."}
    row = rows["for (int k = 0; k < SIZE * SIZE; k++)"]
    assert (row["entries"], row["iterations"], row["findings"]) == (2, 256 * 256, [])
