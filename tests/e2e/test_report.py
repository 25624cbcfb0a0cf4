"""report, on results whose right answers are known by arithmetic."""
import csv
import io
import math

import pytest

import synthetic
from harness import run, view

SECOND = 10**9


def model(**run_fields):
    """cycles: advect 600 samples, flux (inlined into it) 150, exp 250. instructions: 1,200, 0 and 10."""
    result = synthetic.Result(**run_fields)
    cycles = result.event("cycles", period=13_000_000)
    instructions = result.event("instructions", period=13_000_000)
    ocean = result.file("/src/ocean.f90")
    header = result.file("/src/flux.inc")
    main = result.function("main", spans=[(0, ocean, 5, 0), (0x10, ocean, 6, 0)])
    advect = result.function("ocean::advect", spans=[(0, ocean, 40, 0), (8, header, 3, 1), (16, ocean, 44, 0)],
                             inlines=[("ocean::flux", 0, ocean, 41)])
    exp = result.function("exp", module=result.add("modules", path="/lib/libm.so.6", note="libm lacks lines."))
    worker = result.add("threads", tid=101, name="worker")
    under_main = result.stack(result.at(main))
    common = dict(value=13_000_000, socket=1)
    result.measure(cycles, 600, location=result.at(advect), stack=under_main, time=1 * SECOND, cpu=1, **common)
    result.measure(cycles, 150, location=result.at(advect, 8), stack=under_main, time=2 * SECOND, cpu=1, **common)
    result.measure(cycles, 200, location=result.at(exp), time=3 * SECOND, cpu=4, thread=worker, **common,
                   stack=result.stack(result.at(main), result.at(advect, 9), inferred=1))
    result.measure(cycles, 50, location=result.at(exp), time=4 * SECOND, cpu=4, thread=worker, **common,
                   stack=result.stack(result.at(main, 0x10)))
    result.measure(instructions, 1200, location=result.at(advect), stack=under_main, cpu=1, **common)
    result.measure(instructions, 10, location=result.at(exp), stack=under_main, cpu=1, **common)
    return result


@pytest.fixture
def saved():
    return model().save()


def samples(*options):
    return view("report", "--show", "samples", *options)["rows"]


def by(key, *options):
    return {row[key]: row["cycles"] for row in samples("--by", key, *options) if row["cycles"]}


@pytest.mark.parametrize("key, expected", [
    ("function", {"ocean::advect": 600, "exp": 250, "ocean::flux": 150}),
    ("module", {"model": 750, "libm.so.6": 250}),
    ("file", {"/src/ocean.f90": 600, "/src/flux.inc": 150, None: 250}),
    ("line", {40: 600, 3: 150, None: 250}),
    ("address", {"0x2000": 600, "0x2008": 150, "0x3000": 250}),
    ("thread", {"model (100)": 750, "worker (101)": 250}),
    ("process", {"model (100)": 1000}),
    ("cpu", {0: 750, 3: 250}),
    ("socket", {0: 1000}),
    ("rank", {None: 1000}),
    ("host", {"node1": 1000}),
    ("result", {"clocktick.ctk": 1000}),
    ("total", {"total": 1000}),
])
def test_every_key(saved, key, expected):
    assert by(key) == expected


@pytest.mark.parametrize("key, brought", [("line", "file"), ("function", "module"), ("address", "module"),
                                          ("thread", "tid"), ("sym,dso", "function")])
def test_keys_bring_what_identifies_them(saved, key, brought):
    assert samples("--by", key)[0][brought] in ("/src/ocean.f90", "model", 100, "ocean::advect")


def test_no_inline_credits_the_function_that_holds_the_code(saved):
    assert by("function", "--no-inline") == {"ocean::advect": 750, "exp": 250}
    assert by("line", "--no-inline") == {40: 600, 41: 150, None: 250}


@pytest.mark.parametrize("options, expected", [
    ("--where function=advect", 600),
    ("--where function=ocean::*", 750),
    ("--where function=exp --where function=flux", 400),
    ("--where module=model --where line=3", 150),
    ("--where line=ocean.f90:40", 600),
    ("--where line=flux.inc:40", 0),
    ("--where file=flux.inc", 150),
    ("--where address=0x2008", 150),
    ("--where thread=worker", 250),
    ("--where thread=100", 750),
    ("--where cpu=3", 250),
    ("--time 2:4", 350),
    ("--time :2", 600),
    ("--time 3500ms: --where module=libm.so.6", 50),
])
def test_filters(saved, options, expected):
    assert samples("--by", "total", *options.split())[0]["cycles"] == expected


def test_a_filter_that_matches_nothing_suggests_a_value(saved):
    report = view("report", "--where", "function=ocean::advcet")
    assert report["rows"] == []
    assert any("Did you mean 'ocean::advect'?" in note for note in report["notes"])


def test_events_are_periods_summed_and_columns_say_how(saved):
    report = view("report")
    assert report["rows"][0]["cycles"] == 600 * 13_000_000
    assert report["columns"]["cycles"] == {
        "method": "sampled", "unit": "events", "coverage": 1, "total": 13e9, "samples": 1000,
        "period": 13_000_000, "frequency": None, "precise": True, "skid": "none"}
    assert report["columns"]["ipc"]["method"] == "derived"
    assert [row["cycles"] for row in view("report", "--show", "percent")["rows"]] == [60, 25, 15]


@pytest.mark.parametrize("style, text", [("si", "13.0G"), ("sci", "1.30e10"), ("grouped", "13,000,000,000"),
                                         ("plain", "13000000000")])
def test_number_styles(saved, style, text):
    row = next(line for line in run("report", "--by", "total", "--numbers", style).stdout.splitlines()
               if "100.0%" in line)
    assert row.split()[0] == text


def test_text_gives_intervals_sample_after_values_and_bars(saved):
    margin = 100 * 1.96 * math.sqrt(0.6 * 0.4 / 1000)
    assert any(f"60.0% ±{points:.1f}" in run("report").stdout for points in (margin, margin + 0.1))
    assert "1,000 samples, sample-after value 13,000,000" in run("report", "--show", "samples").stdout
    assert "█" * 12 + " " in run("report", "--show", "bar").stdout


def test_metrics_and_their_reliability(saved):
    rows = {row["function"]: row for row in view("report", "--metric", "gap=instructions - cycles",
                                                 "--metric", "twice=2*ipc")["rows"]}
    assert (rows["ocean::advect"]["ipc"], rows["ocean::advect"]["twice"]) == (2, 4)
    assert rows["ocean::advect"]["gap"] == 600 * 13_000_000
    assert rows["ocean::flux"]["cpi"] is None
    assert (rows["exp"]["ipc:few-samples"], rows["ocean::advect"]["ipc:few-samples"]) == (True, False)
    assert "~0.0400" in run("report").stdout


def test_columns_sort_and_top(saved):
    report = view("report", "--columns", "ipc,cycles", "--sort", "function", "--top", "2")
    assert list(report["columns"]) == ["ipc", "cycles"]
    assert [row["function"] for row in report["rows"]] == ["exp", "ocean::advect"]
    assert "2 more rows" in run("report", "--top", "1").stdout
    assert view("report", "--sort", "cpi")["rows"][0]["function"] == "ocean::advect", "exp's 25 is unreliable"


def test_tree(saved):
    rows = samples("--tree")
    assert [(";".join(row["path"]), row["cycles"], row["cycles:self"]) for row in rows] == [
        ("main", 1000, 0),
        ("main;ocean::advect", 950, 600),
        ("main;ocean::advect;ocean::flux", 350, 150),
        ("main;ocean::advect;ocean::flux;exp", 200, 200),
        ("main;exp", 50, 50),
    ]
    assert [row["inferred"] for row in rows] == [True, False, False, False, False]
    assert "main (9% inferred)" in run("report", "--tree").stdout


def test_callers(saved):
    assert by("function", "--callers", "exp") == {"ocean::flux": 200, "main": 50}
    assert by("line", "--callers", "exp") == {3: 200, 6: 50}
    assert by("function", "--callers", "flux") == {"ocean::advect": 350}
    paths = {";".join(row["path"]): row["cycles"] for row in samples("--callers", "exp", "--tree")}
    assert paths["exp"] == 250 and paths["main;ocean::advect;ocean::flux;exp"] == 200


def test_cut_stacks_stand_apart_and_are_explained():
    result = model()
    result.measure(1, 790, location=1, stack_end=synthetic.NO_UNWIND_INFO)
    result.save()
    report = view("report", "--tree", "--show", "samples")
    assert next(row["cycles"] for row in report["rows"] if row["path"] == ["[stack cut short]"]) == 790
    assert any("26.3% of call stacks were cut short" in note and "no unwind" in note for note in report["notes"])


def test_deep_recursion_takes_one_line_of_text():
    result = synthetic.Result()
    main, descend = result.at(result.function("main")), result.at(result.function("descend"))
    result.measure(result.event("cycles"), 100, location=descend, stack=result.stack(main, *[descend] * 3000))
    result.save()
    assert run("report", "--tree").stdout.count("descend (recursive)") == 1
    assert by("function", "--callers", "descend") == {"main": 100}


def test_several_results_add_up_and_keep_missing_apart_from_zero():
    other = synthetic.Result(host="node2")
    other.measure(other.event("cycles"), 500, location=other.at(other.function("exp")))
    files = [model().save("a.ctk"), other.save("b.ctk")]
    assert by("host", *files) == {"node1": 1000, "node2": 500}
    assert [row["instructions"] for row in samples(*files, "--by", "result")] == [1210, None]
    assert any("only 1 of the 2" in note for note in view("report", *files)["notes"])
    assert by("total", *files * 20) == {"total": 30000}


def test_what_was_not_measured_is_missing():
    result = model()
    result.event("never-ran", coverage=0.0)
    result.measure(result.event("reads", method=synthetic.COUNTED, unit="MiB", scale=0.5), value=10)
    result.save()
    row = view("report")["rows"][0]
    assert row["never-ran"] is None and row["reads"] is None
    assert view("report", "--by", "total")["rows"][0]["reads"] == 5


def test_notes_appear_where_they_matter():
    model(complete=0).save()
    assert "libm lacks lines." in view("report")["notes"]
    assert "libm lacks lines." not in view("report", "--where", "module=model")["notes"]
    done = run("report", "--format", "csv")
    assert "incomplete" in done.stderr and "incomplete" not in done.stdout


def test_exact_columns_come_from_the_code():
    result = synthetic.Result()
    # vfmadd231pd (%rdi),%ymm1,%ymm0; push %rax; ret
    kernel = result.function("kernel", code=bytes.fromhex("c4e2f5b807" "50" "c3"))
    counts = result.event("instructions", method=synthetic.EXACT)
    result.measure(counts, value=100, location=result.at(kernel), extent=3)
    result.measure(counts, value=-1, location=result.at(kernel, 6), extent=1)
    result.measure(result.event("cpu-clock", unit="ns"), value=1600, location=result.at(kernel))
    result.save()
    row = view("report")["rows"][0]
    expected = {"instructions": 299, "flops": 800, "fma": 100, "masked": 0, "loads": 199, "stores": 100,
                "load-bytes": 3200 + 792, "store-bytes": 800, "branches": 99, "calls": 0, "gflops": 0.5}
    assert {name: row[name] for name in expected} == expected
    assert {row["class"]: row["instructions"] for row in view("report", "--by", "class")["rows"]} == {
        "vector-256": 100, "integer": 100, "branch": 99}


def test_csv_has_the_same_names_and_numbers_as_json(saved):
    rows = list(csv.DictReader(io.StringIO(run("report", "--format", "csv").stdout)))
    expected = view("report")["rows"]
    assert [list(row) for row in rows] == [list(row) for row in expected]
    assert [float(row["ipc"]) for row in rows] == [row["ipc"] for row in expected]
    assert rows[2]["cpi"] == ""


def test_hostile_names_stay_text():
    result = synthetic.Result(command=b"\x1b]0;title\x07")
    name = b'=cmd|"x",\n</script>\x1b[2J\xff'
    result.measure(result.event("cycles"), location=result.at(result.function(name)))
    result.save()
    for form in ("text", "csv", "json"):
        assert "\x1b" not in run("report", "--format", form).stdout
    assert view("report")["rows"][0]["function"] == name.decode(errors="replace")
    assert list(csv.reader(io.StringIO(run("report", "--format", "csv").stdout)))[1][0].startswith("'=cmd")


@pytest.mark.parametrize("options, message", [
    ("--colums cycles", "Did you mean '--columns'?"),
    ("--col cycles", "no option '--col'"),
    ("--by", "needs a value"),
    ("--tree=yes", "takes no value"),
    ("--by fucntion", "Did you mean 'function'?"),
    ("--where modul=x", "Did you mean 'module'?"),
    ("--where advect", "KEY=VALUE"),
    ("--where cpu=first", "takes a number"),
    ("--time 3", "A:B"),
    ("--time 3:2", "does not end after it starts"),
    ("--columns cycels", "Did you mean 'cycles'?"),
    ("--sort cycels", "Did you mean 'cycles'?"),
    ("--metric x=cycels/2", "Did you mean 'cycles'?"),
    ("--metric x=cycles-instructions", "put spaces"),
    ("--metric cycles/2", "NAME=FORMULA"),
    ("--metric cycles=2", "already a column"),
    ("--format jsno", "Did you mean 'json'?"),
    ("--top many", "whole number"),
    ("--callers epx", "Did you mean 'exp'?"),
    ("--tree --by thread", "--where"),
])
def test_misuse_gets_one_message(saved, options, message):
    done = run("report", *options.split(), status=2)
    assert message in done.stderr and done.stderr.count("clocktick: ") == 1 and done.stdout == ""


def test_a_tree_needs_stacks():
    result = synthetic.Result()
    result.measure(result.event("cycles"), location=result.at(result.function("main")))
    assert "record -g" in run("report", result.save(), "--tree", status=1).stderr


def test_long_template_names_are_brief_in_text_and_can_be_typed():
    text = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >"
    names = {f"grid::Field<{text}, std::less<{text}> >::operator<< <{text}>": "grid::Field<…>::operator<< <…>",
             f"solve<Mesh<{text}>, 3>": "solve<Mesh<std::basic_string<…>>, 3>",
             "norm<float>": "norm<float>"}
    result = synthetic.Result()
    cycles = result.event("cycles")
    for name in names:
        result.measure(cycles, 10, location=result.at(result.function(name)))
    result.save()
    shown = run("report").stdout
    assert set(by("function")) == set(names)
    for name, brief in names.items():
        assert f" {brief} " in shown
        for typed in (brief, brief.replace("…", "..."), brief[:9] + "…"):
            assert by("function", "--where", f"function={typed}") == {name: 10}


@pytest.mark.parametrize("typed, advice", [
    ("report --children", "--tree"), ("report -n", "--show samples"), ("report --sort dso", "--by"),
    ("annotate advect", "--function"),
])
def test_a_perf_habit_is_told_its_equivalent(saved, typed, advice):
    done = run(*typed.split(), status=None)
    assert done.returncode != 0 and advice in done.stderr
