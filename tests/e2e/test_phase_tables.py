"""What is said of phases once they are found: their labels, their columns, the close-up, and their pairs in diff."""
import platform
import re

import pytest

import synthetic
from harness import program, run, view
from profiles import two_stages

MS = 10**6
STAGES = ["dynamics", "physics", "output"]
needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def count_stages(path, *arguments, level="-O2"):
    run("record", "--exact", "-o", path, "--", program("phases/stages.c", level), *arguments)
    return path


def by_label(*arguments):
    return {row["label"]: row for row in view(*arguments)["rows"]}


def sampled(stages, rounds=20):
    """A stage is the call paths that it takes in turn, and lasts 30 samples of a millisecond. Only `output` writes."""
    result = synthetic.Result(duration=rounds * len(stages) * 30 * MS)
    clock = result.event("cpu-clock", unit="ns")
    names = sorted({name for stage in stages for path in stage for name in path.split()})
    places = {name: result.at(result.function(name)) for name in names}
    paths = [stage[step % len(stage)].split() for _ in range(rounds) for stage in stages for step in range(30)]
    for step, (*callers, leaf) in enumerate(paths, 1):
        stack = result.stack(*map(places.get, callers))
        result.measure(clock, location=places[leaf], stack=stack, time=step * MS, value=MS)
    written = result.event("os.bytes-written", unit="bytes", method=synthetic.COUNTED, is_background=1)
    for start in range(0, len(paths), 25):
        reading = paths[start:start + 25]
        result.measure(written, time=(start + len(reading)) * MS, span=len(reading) * MS, thread=0,
                       value=1000 * sum("output" in path for path in reading))
    return result


DYNAMICS = ["main step dynamics advect", "main step dynamics diffuse"]
PHYSICS = ["main step physics column radiate", "main step physics convect"]
OUTPUT = ["main step output"]


def test_a_sampled_phase_is_named_after_the_caller_that_its_leaves_share():
    sampled([DYNAMICS, PHYSICS, OUTPUT]).save()
    assert list(by_label("phases")) == STAGES


def test_a_reading_that_spans_phases_goes_to_the_one_that_causes_it():
    sampled([DYNAMICS, PHYSICS, OUTPUT]).save()
    table = view("phases")
    written = [row["os.bytes-written"] for row in table["rows"]]
    assert sum(written) == 600_000 and written[2] > 570_000
    assert table["columns"]["os.bytes-written"]["method"] == "estimated"
    assert re.search(r"^OS, estimated +bytes-written\n1 ", run("phases").stdout, re.M)


def test_what_the_os_counts_while_all_threads_spin_is_no_part_of_the_phase_before():
    result = synthetic.Result(duration=1000 * MS)
    clock = result.event("cpu-clock", unit="ns")
    switches = result.event("os.context-switches", method=synthetic.COUNTED, is_background=1)
    solve, yielding = (result.at(result.function(name)) for name in ("solve", "sched_yield"))
    for step in range(1, 1001):
        result.measure(clock, time=step * MS - 1, value=MS, location=solve if step <= 200 else yielding)
        if step % 10 == 0:
            result.measure(switches, time=step * MS, span=10 * MS, thread=0, value=1 if step <= 200 else 50)
    result.save()
    counts = {label: row["os.context-switches"] for label, row in by_label("phases").items()}
    assert counts == {"solve": 20, "spin-wait": 4000}
    assert re.search(r"^2 +4.00k$", run("phases").stdout, re.M)


def test_a_thread_that_seldom_runs_does_not_lengthen_a_phase():
    result = two_stages()
    helper = result.add("threads", tid=102)
    for time in 10 * MS, 2990 * MS:
        result.measure(1, time=time, value=MS, location=result.at(2, 4), thread=helper)
    result.save()
    assert [row["seconds"] for row in view("phases")["rows"]] == pytest.approx([2, 1], abs=0.01)


def test_sampled_phases_are_paired_by_their_code():
    files = sampled([DYNAMICS, PHYSICS]).save("a.ctk"), sampled([OUTPUT, PHYSICS, DYNAMICS]).save("b.ctk")
    changes = {label: row["cpu-clock:change"] / MS for label, row in by_label("diff", *files, "--by", "phase").items()}
    assert changes == pytest.approx({"output": 600, "dynamics": 0, "physics": 0}, abs=25)


@needs_x86
def test_exact_phases_are_named_after_callers_and_their_columns_divide():
    count_stages("clocktick.ctk", 6)
    assert list(by_label("phases")) == STAGES
    half = view("timeline", "--buckets", 2)["rows"][0]["end"]
    for options in [], ["--time", f"{half}:"], ["--where", "function=advect"]:
        dynamics = by_label("phases", *options)["dynamics"]
        assert dynamics["gflops"] == pytest.approx(dynamics["flops"] / dynamics["seconds"] / 1e9, rel=1e-4)
    total = view("report", "--by", "total", "--columns", "os.bytes-written")["rows"][0]["os.bytes-written"]
    assert sum(row["os.bytes-written"] or 0 for row in view("phases")["rows"]) == total >= 6 * 2000 * 2048


@needs_x86
def test_exact_phases_are_paired_across_a_new_first_stage_and_another_build():
    before = count_stages("before.ctk", 4)
    rows = by_label("diff", before, count_stages("longer.ctk", 4, 10), "--by", "phase")
    assert rows["spin_up"]["instructions:before"] == 0
    for stage in STAGES:
        assert rows[stage]["instructions:after"] == pytest.approx(rows[stage]["instructions:before"], rel=0.15)
    rows = by_label("diff", before, count_stages("vectorised.ctk", 4, 10, level="-O3"), "--by", "phase")
    assert rows["dynamics"]["instructions:after"] < 0.7 * rows["dynamics"]["instructions:before"]
    for stage in "dynamics", "physics":
        assert rows[stage]["flops:after"] == pytest.approx(rows[stage]["flops:before"], rel=0.15)


@needs_x86
def test_the_close_up_leaves_out_a_long_start():
    text = run("isa", "--", program("phases/stages.c"), 30, 300).stderr
    phases = by_label("phases")
    strip = re.search(r"^close up.*\nlargest phase +(.*)", text, re.M)[1]
    assert set(strip) - {" "} == {str(phases[stage]["phase"]) for stage in STAGES}
