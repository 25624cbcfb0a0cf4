"""diff, on results written by hand, so that each verdict can be checked by arithmetic."""
import os
import random
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, run, view
from profiles import two_stages
from synthetic import COUNTED, EXACT, Result

ADD_AND_RETURN = bytes.fromhex("4801c8c3")


def sampled(path, counts, period=1000, module="/opt/model", source="/src/model.c", tid=100, event="cycles"):
    result = Result()
    result.tables["modules"][0]["path"] = module
    result.tables["threads"][0]["tid"] = tid
    column, file = result.event(event, period=period), result.file(source)
    for name, count in counts.items():
        function = result.function(name, code=ADD_AND_RETURN, spans=[(0, file, 7, 0)])
        result.measure(column, count, value=period, location=result.at(function))
    return result.save(path)


def exact(path, executions, **run_fields):
    result = Result(**run_fields)
    location = result.at(result.function("work", code=ADD_AND_RETURN))
    result.measure(result.event("instructions", method=EXACT), value=executions, location=location, extent=2)
    return result.save(path)


def changes(*arguments, key="function", column="cycles"):
    return {row[key]: (row[f"{column}:before"], row[f"{column}:after"], row[f"{column}:significant"])
            for row in view("diff", *arguments)["rows"]}


def test_changes_are_told_from_noise():
    """Three standard errors of a difference of counts a and b are 3 sqrt(a + b)."""
    before = sampled("a.ctk", {"slower": 1000, "steady": 1000, "gone": 50, "rare": 2})
    after = sampled("b.ctk", {"new": 10, "steady": 1138, "slower": 1139})
    assert list(changes(before, after).items()) == [
        ("slower", (1000000, 1139000, True)), ("steady", (1000000, 1138000, False)), ("gone", (50000, 0, True)),
        ("new", (0, 10000, True)), ("rare", (2000, 0, False))]
    marked = [line.split()[-2] for line in run("diff", before, after).stdout.splitlines() if "% ~" in line]
    assert marked == ["steady", "rare"]


def test_false_alarms_are_rare_even_at_different_rates():
    chance = random.Random(1)

    def counts(trials):
        return {f"f{i}": sum(chance.random() < 0.02 for _ in range(trials)) for i in range(200)}
    verdicts = changes(sampled("a.ctk", counts(1000), period=4000), sampled("b.ctk", counts(4000)))
    assert sum(significant for _, _, significant in verdicts.values()) <= 2


def test_a_rebuilt_binary_is_matched_by_names():
    before = sampled("a.ctk", {"f": 5, "g": 6}, module="/a/model-sse2", source="/old/src/model.c", tid=1)
    after = sampled("b.ctk", {"g": 7, "f": 8}, module="/b/model-avx2", source="/new/src/model.c", tid=2)
    assert changes(before, after) == {"f": (5000, 8000, False), "g": (6000, 7000, False)}
    for key, name in [("module", "model-avx2"), ("file", "/new/src/model.c"), ("line", 7), ("thread", "model")]:
        assert changes(before, after, "--by", key, key=key) == {name: (11000, 15000, False)}
    unrelated = sampled("c.ctk", {"h": 1}, module="/b/other")
    assert set(changes(before, unrelated, "--by", "module", key="module")) == {"model-sse2", "other"}


def test_a_ratio_is_judged_by_its_inputs():
    def with_ipc(path, cycles, instructions):
        result = Result()
        location = result.at(result.function("f"))
        result.measure(result.event("cycles"), cycles, location=location)
        result.measure(result.event("instructions"), instructions, location=location)
        return result.save(path)
    before = with_ipc("a.ctk", 1000, 1000)
    assert changes(before, with_ipc("b.ctk", 1000, 1100), column="ipc") == {"f": (1, 1.1, False)}
    assert changes(before, with_ipc("c.ctk", 1000, 1500), column="ipc") == {"f": (1, 1.5, True)}


def test_counts_have_no_verdict():
    Path("before.txt").write_text("100 cycles\n")
    result = Result()
    result.measure(result.event("cycles", method=COUNTED), value=150)
    assert changes("before.txt", result.save("b.ctk"), key="total") == {"total": (100, 150, None)}
    assert changes("before.txt", sampled("c.ctk", {"f": 1}), key="total") == {"total": (100, 1000, None)}


@pytest.mark.parametrize("executions, limit, status", [(1010, "1%", 0), (1011, "1%", 3), (1001, "0", 3),
                                                       (500, "1", 0), (1000, "0%", 0)])
def test_fail_above(executions, limit, status):
    before, after = exact("a.ctk", 1000), exact("b.ctk", executions)
    done = run("diff", before, after, "--fail-above", limit, status=status)
    assert ("FAIL" in done.stderr) == (status == 3)
    assert changes(before, after, column="instructions") == {"work": (2000, 2 * executions, executions != 1000)}


def test_fail_above_passes_noise_but_not_a_run_that_died():
    before = sampled("a.ctk", {"f": 1000})
    assert "noise" in run("diff", before, sampled("b.ctk", {"f": 1050}), "--fail-above", "1%").stderr
    run("diff", before, sampled("c.ctk", {"f": 1500}), "--fail-above", "1%", status=3)
    whole = exact("d.ctk", 1000)
    assert "139" in run("diff", whole, exact("e.ctk", 5, exit_status=139), "--fail-above", "1%", status=1).stderr
    assert "incomplete" in run("diff", whole, exact("f.ctk", 5, complete=0), "--fail-above", "1%", status=1).stderr


@pytest.mark.skipif(" avx2 " not in Path("/proc/cpuinfo").read_text(), reason="needs a CPU with AVX2")
def test_the_example_built_for_sse2_and_for_avx2(tmp_path):
    for name, flags in [("sse2", ""), ("avx2", "-mavx2 -mfma")]:
        subprocess.run(["make", "-s", "-C", ROOT / "examples" / "climate", f"OUT={tmp_path / name}",
                        f"FFLAGS=-O3 -g {flags}"], check=True)
    for result, build in [("sse2", "sse2"), ("avx2", "avx2"), ("again", "avx2")]:
        run("record", "--exact", "-o", f"{result}.ctk", "--", f"{build}/climate", 1,
            env=dict(os.environ, OMP_NUM_THREADS="1"))
    run("diff", "avx2.ctk", "again.ctk", "--fail-above", "0.01%")
    run("diff", "sse2.ctk", "avx2.ctk", "--fail-above", "1%")
    run("diff", "avx2.ctk", "sse2.ctk", "--fail-above", "1%", status=3)
    before, after, significant = changes("sse2.ctk", "avx2.ctk", "--no-inline", "--by", "file", "--where",
                                         "file=dynamics.f90", key="file", column="instructions").popitem()[1]
    assert significant and after < before / 1.5  # twice the lanes


def test_csv_and_the_last_two_recordings():
    sampled("clocktick.ctk.old", {"f": 1})
    sampled("clocktick.ctk", {"f": 3})
    assert run("diff", "--format", "csv").stdout.splitlines() == [
        "function,module,cycles:before,cycles:after,cycles:change,cycles:significant", "f,model,1000,3000,2000,false"]


def test_refusals():
    before = sampled("a.ctk", {"f": 1})
    assert "two results" in run("diff", before, status=2).stderr
    assert "percentage" in run("diff", before, before, "--fail-above", "much", status=2).stderr
    assert "no event in common" in run("diff", before, sampled("b.ctk", {"f": 1}, event="faults"), status=1).stderr


def counted_runs(prefix, totals):
    paths = []
    for number, total in enumerate(totals):
        result = Result()
        result.measure(result.event("cycles", method=COUNTED), value=total, thread=0)
        paths.append(result.save(f"{prefix}{number}.ctk"))
    return paths


def repeated(before, after, *options, **how):
    return run("diff", "--before", *before, *options, "--after", *after, **how)


@pytest.mark.parametrize("before, after, least", [
    ([-1000, 0, 1000], [-1000, 0, 1000], 2.776 * 1000 * (2 / 3) ** 0.5),
    ([-1000, -1000, 0, 1000, 1000], [-1000, -1000, 0, 1000, 1000], 2.306 * 1000 * (2 / 5) ** 0.5),
    ([-1000, 0, 1000], [0, 0, 0, 0], 4.303 * 1000 * (1 / 3) ** 0.5),
    ([-1000, 0, 1000], [0], 4.303 * 1000 * (4 / 3) ** 0.5),
], ids=["three", "five", "one side steady", "one run"])
def test_repeated_runs_are_judged_by_students_t(before, after, least):
    """The first factor is the published quantile for 2.5% in each tail, with 4, 8 and 2 degrees of freedom."""
    old = counted_runs("old", [10**6 + each for each in before])
    for change, expected in (round(0.99 * least), False), (round(1.01 * least), True):
        new = counted_runs(f"new{expected}", [10**6 + change + each for each in after])
        column = view("diff", "--before", *old, "--after", *new)["columns"]["cycles"]
        assert (column["total:change"], column["total:significant"]) == (pytest.approx(change), expected)
        assert (column["before-runs"], column["runs"]) == (len(before), len(after))
        assert column["before-stddev"] == pytest.approx(1000)
        repeated(old, new, "--fail-above", "0.1%", status=3 if expected else 0)


def test_a_row_needs_more_evidence_than_a_total():
    """With 4 degrees of freedom, 0.135% lies beyond 6.620. Here that many standard errors are 5,405."""
    changes_of = {"under": 5350, "over": 5460}
    sides = [[], []]
    for side, paths in enumerate(sides):
        for step in range(3):
            result = Result()
            event = result.event("cycles", period=1)
            for name, change in changes_of.items():
                location = result.at(result.function(name))
                result.measure(event, 10_000 + 1000 * step + side * change, value=1, location=location)
            paths.append(result.save(f"{side}-{step}.ctk"))
    found = changes("--before", *sides[0], "--after", *sides[1])
    assert (found["under"][2], found["over"][2]) == (False, True)


def test_the_spread_of_runs_overrules_sampling_noise():
    """A busy machine makes the runs differ by far more than sampling does."""
    before = [sampled(f"a{n}.ctk", {"jumpy": 2000 + 700 * n, "slower": 1000 + n, "rare": 1}) for n in range(4)]
    after = [sampled(f"b{n}.ctk", {"jumpy": 2600 + 700 * n, "slower": 1200 + n, "rare": 2, "once": 40 * (n == 0)})
             for n in range(4)]
    assert changes(before[0], after[0])["jumpy"][2] is True
    assert changes("--before", *before, "--after", *after) == {
        "jumpy": (3050000, 3650000, False), "slower": (1001500, 1201500, True), "once": (0, 10000, False),
        "rare": (1000, 2000, False)}
    text = repeated(before, after).stdout
    assert "the mean of 4 runs" in text and "3.05M ±29.6%" in text and "within the runs' spread" in text


def test_what_is_no_repetition_is_refused():
    one, other = exact("a.ctk", 10), exact("b.ctk", 10)
    ranks = [exact(f"{rank}.ctk", 10, rank=rank) for rank in range(2)]
    assert "the same recording" in repeated([one, f"./{one}"], [other], status=2).stderr
    assert "different ranks" in repeated(ranks, [other], status=2).stderr
    assert "--before FILE..." in run("diff", "--before", one, other, status=2).stderr
    failed = exact("c.ctk", 1, exit_status=1)
    assert "status 0 before and 1 after" in repeated([one], [other, failed], "--fail-above", 1, status=1).stderr
    stages = [two_stages().save(f"stages{n}.ctk") for n in range(3)]
    assert "only two results" in repeated(stages[:2], stages[2:], "--by", "phase", status=2).stderr
