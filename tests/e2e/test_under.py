"""--under and --where KEY!=VALUE, against the call tree, arithmetic and written results."""
import gzip
import platform
from pathlib import Path

import pytest

import synthetic
from harness import program, run, view

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
SECOND = 10**9


def model(path="clocktick.ctk", solve=30, cut=0, stacks=True):
    """main calls setup, and then step, which calls solve. All three call exp. A sample is worth 1000."""
    result = synthetic.Result()
    event = result.event("cycles", period=1000)
    other = result.add("threads", tid=101, name="worker")
    places = {name: result.at(result.function(name), 8) for name in ["main", "setup", "ocean::step", "solve", "exp"]}
    paths = [("main setup", 5, 1), ("main setup exp", 10, 1), ("main ocean::step", 20, 3),
             ("main ocean::step exp", 7, 3), ("main ocean::step solve", solve, 5),
             ("main ocean::step solve solve exp", 3, 7), ("exp", cut, 7)]
    for names, count, second in paths:
        *callers, leaf = (places[name] for name in names.split())
        end = synthetic.COMPLETE if callers else synthetic.NO_UNWIND_INFO
        stack = dict(stack=result.stack(*callers), stack_end=end) if stacks else {}
        result.measure(event, count, time=second * SECOND, location=leaf,
                       thread=other if leaf == places["solve"] else 1, **stack)
    Path(path).unlink(missing_ok=True)
    result.save(path)


def counts(*options, key="function"):
    return {row[key]: row["cycles"] / 1000 for row in view("report", *options)["rows"]}


def test_only_what_ran_under_the_function_counts():
    model()
    assert counts("--under", "step") == {"ocean::step": 20, "solve": 30, "exp": 10}
    assert counts("--under", "solve") == {"solve": 30, "exp": 3}
    assert counts("--under", "solve", "--under", "setup") == {"solve": 30, "setup": 5, "exp": 13}
    assert counts("--under", "s*p", "--where", "function=exp") == {"exp": 10}
    assert counts("--under", "step", "--callers", "exp") == {"ocean::step": 7, "solve": 3}
    tree = view("report", "--tree", "--under", "solve")["rows"]
    assert {" ".join(row["path"]): row["cycles"] for row in tree}["main ocean::step"] == 33000
    text = run("report", "--under", "step").stdout
    assert "Only under step" in text and "80.0% of the whole" in text


def test_every_view_and_export_takes_it():
    model()
    model("after.ctk", solve=60)
    rows = view("timeline", "--under", "step", "--buckets", 3)["rows"]
    assert [row["cycles"] for row in rows] == [0, 27000, 33000]
    assert sum(row["cycles"] for row in view("phases", "--under", "setup")["rows"]) == 15000
    changed = view("diff", "clocktick.ctk", "after.ctk", "--under", "solve")["rows"]
    assert {row["function"] for row in changed} == {"solve", "exp"}
    folded = run("export", "--to", "folded", "-o", "-", "--under", "setup").stdout
    assert sorted(folded.splitlines()) == ["main;setup 5000", "main;setup;exp 10000"]
    run("export", "--to", "pprof", "--under", "setup")
    packed = gzip.decompress(Path("clocktick.pb.gz").read_bytes())
    assert b"exp" in packed and b"solve" not in packed
    text = run("export", "--to", "callgrind", "-o", "-", "--under", "setup").stdout
    assert "summary: 15000" in text and "solve" not in text
    assert "counters" in run("export", "--to", "perfetto", "--under", "setup").stderr


def test_what_cannot_be_chosen_is_refused_or_told():
    model(stacks=False)
    assert "record -g" in run("report", "--under", "step", status=1).stderr
    model(cut=25)
    assert "Did you mean 'solve'" in run("report", "--under", "solv", status=2).stderr
    assert any(note.startswith("25% of all samples") for note in view("report", "--under", "step")["notes"])
    early = view("report", "--under", "solve", "--time", ":2")
    assert early["rows"] == [] and any("'solve'" in note for note in early["notes"])


def test_a_negated_condition_keeps_all_else():
    model()
    assert counts("--where", "function!=exp") == {"setup": 5, "ocean::step": 20, "solve": 30}
    assert counts("--where", "function!=exp", "--where", "function!=step") == {"setup": 5, "solve": 30}
    assert counts("--where", "function=s*", "--where", "function!=solve") == {"setup": 5}
    assert counts("--where", "thread!=worker", "--under", "step") == {"ocean::step": 20, "exp": 10}
    assert counts("--where", "tid!=100") == {"solve": 30}
    assert counts("--where", "rank!=0", "--by", "total", key="total") == counts("--by", "total", key="total")
    assert any("Did you mean 'exp'" in note for note in view("report", "--where", "function!=exq")["notes"])
    assert "KEY!=VALUE" in run("report", "--where", "function!=", status=2).stderr


@on_x86
def test_exact_counts_under_a_function_are_those_of_its_branch():
    graph = program("exact/call_graph.c", "-pthread", "-lm", "-Wl,-z,lazy")
    run("record", "--exact", "-g", graph, 3000)
    branch, = (row for row in view("report", "--tree")["rows"] if row["path"][-1] == "survive")
    chosen = view("report", "--under", "survive")
    assert sum(row["instructions"] for row in chosen["rows"]) == branch["instructions"] > 0
    assert "cpu-clock" not in chosen["columns"] and chosen["columns"]["instructions"]["method"] == "estimated"
    entries = {row["function"]: row["entries"] for row in chosen["rows"]}
    assert (entries["survive"], entries["work"], entries["leave"]) == (3000, 3000, 12000) and "dear" not in entries
    over_time = view("timeline", "--under", "survive")["rows"]
    assert sum(row["instructions"] for row in over_time) == pytest.approx(branch["instructions"], rel=0.2)
    listing = view("annotate", "--function", "work", "--under", "survive")
    work, = (row for row in chosen["rows"] if row["function"] == "work")
    assert listing["columns"]["instructions"]["total"] == work["instructions"]
    loops = view("loops", "--under", "dear")["rows"]
    assert [(row["function"], row["entries"], row["trip-count"]) for row in loops] == [("work", None, None)]
    whole = view("loops", "--under", "main", "--under", "in_thread", "--under", "handler")["rows"][0]
    assert whole["entries"] == view("loops")["rows"][0]["entries"] > 0
    run("export", "--to", "callgrind", "--under", "survive")
    assert "dear" not in Path("clocktick.callgrind").read_text()
    run("record", "--exact", graph, 10)
    assert "record --exact -g" in run("report", "--under", "survive", status=1).stderr


def test_a_parallel_region_counts_on_every_thread():
    """step starts two regions. setup starts the second too, so its workers' time cannot be placed."""
    result = synthetic.Result()
    event, worker = result.event("cycles", period=1000), result.add("threads", tid=101)
    names = ["main", "setup", "step", "pool", "a [omp region 0]", "b [omp region 0]", "exp"]
    main, setup, step, pool, a, b, exp = (result.at(result.function(name), 8) for name in names)
    for thread, count, *callers, leaf in [(1, 1, main, step, a), (1, 2, main, step, b), (1, 4, main, setup, b),
                                          (worker, 8, pool, a, exp), (worker, 16, pool, b), (1, 32, main, setup, exp)]:
        result.measure(event, count, thread=thread, location=leaf, stack=result.stack(*callers))
    result.save()
    assert counts("--under", "step") == {"a [omp region 0]": 1, "b [omp region 0]": 2, "exp": 8}
    assert any(note.startswith("1 OpenMP region ran both") for note in view("report", "--under", "step")["notes"])
    assert counts("--under", "exp") == {"exp": 40} and counts("--under", "b") == {"b [omp region 0]": 22}


@on_x86
def test_exact_counts_of_a_region_are_those_of_all_its_threads():
    run("record", "--exact", "-g", program("exact/two_regions.c", "-fopenmp"))
    rows = view("report", "--under", "second", "--where", "function=work", "--by", "thread")["rows"]
    assert [row["entries"] for row in rows] == [70, 70]
