"""Entries, callers and call paths of exact results, against arithmetic and callgrind."""
import collections
import gzip
import json
import os
import platform
import re
import subprocess
from pathlib import Path

import pytest

import callgrind
from harness import program, run, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
ROUNDS = 10000
CALLERS = {
    "work": {"cheap": ROUNDS * 151 // 100, "dear": ROUNDS * 99 // 100, "short_tail": ROUNDS // 2,
             "long_tail": ROUNDS // 2, "recurse": 5 * ROUNDS, "survive": ROUNDS, "in_thread": 4000, "handler": 10},
    "cheap": {"main": ROUNDS * 101 // 100, "countdown": ROUNDS // 2},
    "dear": {"main": ROUNDS * 99 // 100},
    "long_tail": {"main": ROUNDS // 2},
    "countdown": {"main": ROUNDS},
    "recurse": {"main": ROUNDS, "recurse": 4 * ROUNDS},
    "leave": {"survive": ROUNDS, "leave": 3 * ROUNDS},
    "handler": {"[unknown caller]": 10},
    "cbrt": {"main": ROUNDS},
    "puts": {"main": 1},
}
LINKING = {"lazy": ["-Wl,-z,lazy"], "now": ["-Wl,-z,now,-z,relro"], "no PLT": ["-fno-plt"], "static": ["-static"],
           "branch tracking": ["-fcf-protection", "-Wl,-z,lazy,-z,ibtplt"]}


def c_program(linking="lazy"):
    return program("exact/call_graph.c", "-pthread", "-lm", *LINKING[linking])


def fortran_program():
    return program("exact/call_graph.f90", "-fno-inline", "-fno-ipa-cp", "-fno-devirtualize")


def record(*arguments, threshold=4000):
    run("record", "--exact", *arguments, env={**os.environ, "CLOCKTICK_HOT_THRESHOLD": str(threshold)})


def by_function(column, *options):
    return {row["function"]: row[column] for row in view("report", *options)["rows"] if row[column]}


def methods(*options):
    return {name: column["method"] for name, column in view("report", *options)["columns"].items()}


@pytest.mark.parametrize("linking, threshold, options", [
    *((linking, 4000, []) for linking in LINKING), ("lazy", 0, []), ("now", 0, ["-g"]), ("lazy", 1 << 40, ["-g"])])
def test_entries_and_callers_are_those_of_the_source(linking, threshold, options):
    record(*options, "--", c_program(linking), ROUNDS, threshold=threshold)
    entries = by_function("entries")
    for function, callers in CALLERS.items():
        assert entries[function] == sum(callers.values()), function
        assert by_function("entries", "--callers", function) == callers, function
    assert methods("--callers", "work")["entries"] == "exact"


def test_a_library_s_wrapper_and_its_kernel_are_entered_once():
    record("-g", "--", program("exact/library_calls.c", "-lm"))
    entries = by_function("entries")
    for function in ("exp", "log", "pow", "acos", "cosh"):
        # The loader calls the resolver of an ifunc, which has its name.
        assert 10000 <= entries[function] < 10010, function
        assert function not in by_function("entries", "--callers", function)
    share = 100 * entries["exp"] / view("report")["columns"]["entries"]["total"]
    assert f"is {share:.1f}% of the whole" in run("report", "--callers", "exp", "--columns", "entries").stdout
    under_main = view("report", "--under", "main", "--where", "function=pow", "--by", "total")["rows"][0]
    assert under_main["flops"] == by_function("flops")["pow"]


def test_entries_add_up_over_threads_phases_sites_and_merged_results():
    record("-o", "a.ctk", "--resolution", "100k", "--", c_program(), ROUNDS)
    total = sum(CALLERS["work"].values())

    def entries(*options):
        return sorted(row["entries"] for row in view("report", "a.ctk", *options)["rows"] if row["entries"])

    assert entries("--by", "thread", "--where", "function=work") == [2000, 2000, total - 4000]
    assert sum(entries("--by", "phase", "--where", "function=work")) == total
    assert entries("--callers", "cheap", "--by", "line") == [ROUNDS // 100, ROUNDS // 2, ROUNDS]
    record("-o", "b.ctk", "-g", "--", c_program(), ROUNDS)
    run("merge", "a.ctk", "b.ctk", "-o", "both.ctk")
    assert by_function("entries", "both.ctk", "--callers", "dear") == {"main": 2 * CALLERS["dear"]["main"]}


def test_without_paths_callers_have_entries_alone():
    record("--", c_program(), 100)
    assert [name for name, method in methods("--callers", "work").items() if method != "derived"] == ["entries"]
    assert any("record --exact -g" in note for note in view("report", "--callers", "work")["notes"])
    assert "no call stacks" in run("report", "--tree", status=1).stderr


def test_flops_go_to_the_caller_that_caused_them():
    record("-g", "--", c_program(), ROUNDS)
    trips = {"cheap": 10, "dear": 246, "short_tail": 20, "long_tail": 300, "recurse": 30, "survive": 100,
             "in_thread": 500, "handler": 10}
    expected = {caller: count * trips[caller] for caller, count in CALLERS["work"].items()}
    found = by_function("flops", "--callers", "work")
    assert sum(found.values()) == sum(expected.values())
    for caller in expected:
        assert found.get(caller, 0) == pytest.approx(expected[caller], abs=0.02 * sum(expected.values())), caller
    assert by_function("flops", "--callers", "either") == {"floating": ROUNDS // 4 * 500}
    assert methods("--callers", "work")["flops"] == methods("--tree")["instructions"] == "estimated"


def test_what_has_one_path_is_exact():
    record("-g", "--", c_program(), ROUNDS)
    assert methods("--callers", "cbrt")["instructions"] == "exact"
    assert list(by_function("instructions", "--callers", "cbrt")) == ["main"]


def test_each_parallel_region_is_entered_under_its_own_caller():
    run("record", "--exact", "-g", "--", program("exact/two_regions.c", "-fopenmp"),
        env={**os.environ, "OMP_WAIT_POLICY": "passive"})
    rows = [row for row in view("report", "--tree", "--no-inline")["rows"] if row["function"] == "work"]
    found = {("main" in row["path"], row["path"][-2].split()[0]): row["entries"] for row in rows}
    assert len(rows) == 4
    assert found == {(True, "first"): 30, (False, "first"): 30, (True, "second"): 70, (False, "second"): 70}


def exported(form, *options):
    run("export", "--to", form, "-o", form, *options)
    return Path(form).read_bytes()


def folded(column):
    lines = run("export", "--to", "folded", "--columns", column, "-o", "-").stdout.splitlines()
    return [(path, int(count)) for path, count in (line.rsplit(" ", 1) for line in lines)]


def test_pprof_and_the_page_have_the_paths():
    record("-g", "--", c_program(), ROUNDS)
    assert b"long_tail" in gzip.decompress(exported("pprof", "--where", "function=work", "--columns", "flops"))
    packed = re.search(rb'gzip">([^<]*)', exported("html"))[1]
    Path("packed").write_bytes(packed)
    answers = run(Path(__file__).with_name("page_answers.mjs"), "packed", tool="node",
                  input=json.dumps([{"by": "path", "where": [], "time": None, "raw": False}])).stdout
    on_page = {row["label"]: row["instructions"] for row in json.loads(answers)["answers"][0]}
    tree = view("report", "--tree")["rows"]
    large = {";".join(row["path"]): row["instructions"] for row in tree
             if "main" in row["path"] and row["instructions"] > 1e6}
    assert any(path.endswith("main;long_tail;work") for path in large)
    assert {path: on_page[path] for path in large} == pytest.approx(large, abs=0.01 * max(large.values()))


def test_paths_hold_after_exceptions_forks_and_deep_recursion():
    record("-g", "--", program("exact/thrower.cc"))
    paths = collections.Counter()
    for path, flops in folded("flops"):
        paths[re.sub("(descend;)+", "descend;", path.partition(";main;")[2])] += flops
    assert paths == pytest.approx({f"{caller};work": 3e6 for caller in ("recover", "descend", "split")}, rel=0.03)
    total, = view("report", "--by", "total")["rows"]
    assert sum(count for _, count in folded("instructions")) == total["instructions"]


@pytest.mark.parametrize("threshold, microseconds", [(4000, 0), (0, 0), (4000, 100)])
def test_inlined_calls_are_on_their_paths(threshold, microseconds):
    record("-g", "--", program("exact/inlined_calls.c"), microseconds, threshold=threshold)
    found = collections.Counter()
    for path, count in folded("instructions"):
        found[path.partition(";main;")[2]] += count
    each_trip = {"light;sweep;work": 3, "light;sweep;pair;work": 3 + 3, "heavy;sweep;work": 23,
                 "heavy;sweep;pair;work": 3 + 23}
    expected = {path: 50000 * 32 * count for path, count in each_trip.items()}
    in_work = {path: count for path, count in found.items() if path.endswith("work")}
    assert sum(in_work.values()) == sum(expected.values())
    assert in_work == pytest.approx(expected, abs=0.02 * sum(found.values()))
    assert [path for path in found if path.endswith("rare")] == ["heavy;sweep;pair;rare"]


@pytest.mark.parametrize("command", [lambda: [c_program(), ROUNDS], lambda: [fortran_program()],
                                     lambda: [program("exact/inlined_calls.c"), 0]], ids=["C", "Fortran", "inlined"])
def test_calls_and_inclusive_costs_are_those_of_callgrind(command):
    command = list(map(str, command()))
    subprocess.run(["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=theirs", "--compress-pos=no",
                    "--separate-recs=1", "--skip-plt=yes", *command], check=True, capture_output=True, timeout=300,
                   env={**os.environ, "LD_BIND_NOW": "1"})
    record("-g", "--", *command)
    run("export", "--to", "callgrind", "-o", "ours")
    ours, theirs = callgrind.read("ours"), callgrind.read("theirs")
    # Callgrind takes a loop at a function's start for calls, and names the main program by its symbol.
    functions = {name for name, module in ours.modules.items() if module == Path(command[0]).name and name in theirs.own
                 and name not in ("countdown", "_start")}
    compared = [call for call in theirs.calls if call[0] in functions and call[2] in functions]
    assert len(compared) >= 4
    total = sum(theirs.own.values())
    for call in compared:
        assert ours.calls[call] == theirs.calls[call], call
        if call[0] != call[2]:
            assert ours.under[call] == pytest.approx(theirs.under[call], abs=0.02 * total), call
    assert {call for call in ours.calls if call[0] in functions and call[2] in functions} == set(compared)
    leaf = "work" if "work" in functions else "solve"
    assert {key: cost for key, cost in ours.lines.items() if key[0] == leaf} == \
        {key: cost for key, cost in theirs.lines.items() if key[0] == leaf}


def test_fortran_calls_through_types_and_arguments():
    record("--", fortran_program())
    callers = {name.rpartition("::")[2]: count for name, count in by_function("entries", "--callers", "solve").items()}
    assert callers == {"radiate": 5000, "diffuse": 15000}
    for function, count in callers.items():
        assert list(by_function("entries", "--callers", function).values()) == [count]


def annotate(*options):
    done = subprocess.run(["callgrind_annotate", "--show=instructions", "--threshold=100", *options,
                           "clocktick.callgrind"], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout.replace(",", "")


def test_callgrind_annotate_shows_functions_lines_and_calls():
    record("-g", "--", c_program(), ROUNDS)
    run("export", "--to", "callgrind")
    text = annotate()
    assert re.search(rf"^ *{view('report', '--by', 'total')['rows'][0]['instructions']} .*PROGRAM TOTALS", text, re.M)
    assert re.search(rf"^ *{by_function('instructions')['work']} .*call_graph.c:work", text, re.M)
    assert re.search(rf"work\(246\);\n.*=> .*:work \({CALLERS['work']['dear']}x\)", text)
    under_dear = sum(by_function("instructions", "--callers", "dear").values())
    assert re.search(rf"^ *{under_dear} .*call_graph.c:dear", annotate("--inclusive=yes"), re.M)


def test_a_callgrind_export_replaces_only_its_own_kind_and_takes_samples():
    run("record", "-g", "--", c_program(), 10 * ROUNDS)
    for _ in range(2):
        assert "do not count calls" in run("export", "-o", "sampled.callgrind").stderr
    assert callgrind.read("sampled.callgrind").own["work"] > 0
    Path("other").write_text("# callgrind format\nversion: 1\ncreator: callgrind-3.19.0\n")
    assert "would be lost" in run("export", "--to", "callgrind", "-o", "other", status=2).stderr
