"""timeline, on results whose right answers are known by arithmetic."""
import csv
import io

import pytest

import synthetic
from harness import run, view

SECOND = 10**9


@pytest.fixture
def sampled():
    """Over 4 s: 100 samples of `first` in each of the first two, then 300 of `second` in the last."""
    result = synthetic.Result()
    instructions = result.event("instructions")
    first, second = result.at(result.function("first")), result.at(result.function("second"))
    for sample in range(200):
        result.measure(instructions, location=first, time=(sample * 10 + 5) * 10**6)
    for sample in range(300):
        result.measure(instructions, location=second, time=3 * SECOND + (sample * 3 + 50) * 10**6)
    common = dict(method=synthetic.COUNTED, is_background=1)
    faults, memory = result.event("os.page-faults", **common), result.event("os.resident-memory", is_level=1, **common)
    result.measure(faults, value=90, time=3 * SECOND, span=3 * SECOND, thread=0)
    result.measure(faults, value=7, time=4 * SECOND, span=SECOND, thread=0)
    result.measure(memory, value=100, time=SECOND // 2, span=SECOND // 2, thread=0)
    result.measure(memory, value=300, time=3 * SECOND, span=5 * SECOND // 2, thread=0)
    return result.save()


def series(column, *options):
    return [row[column] for row in view("timeline", "--buckets", 4, *options)["rows"]]


def test_buckets_cover_the_run_and_an_empty_one_is_zero(sampled):
    assert series("start") == pytest.approx([0, 1, 2, 3])
    assert series("end") == pytest.approx([1, 2, 3, 4])
    assert series("instructions") == [100_000, 100_000, 0, 300_000]


def test_counts_are_divided_by_time_and_levels_are_averaged(sampled):
    assert series("os.page-faults") == [30, 30, 30, 7]
    assert series("os.resident-memory")[:3] == pytest.approx([200, 300, 300])
    assert series("os.resident-memory")[3] is None


def test_background_events_stay_out_of_reports_until_named(sampled):
    assert list(view("report")["columns"]) == ["instructions"]
    row = view("report", "--by", "total", "--columns", "os.page-faults,os.resident-memory", "--time", "0:1")["rows"][0]
    assert (row["os.page-faults"], row["os.resident-memory"]) == (30, 200)
    assert view("report", "--columns", "instructions,os.page-faults")["rows"][0]["os.page-faults"] is None


def test_metrics_filters_and_keys(sampled):
    assert series("each", "--metric", "each=instructions/os.page-faults")[:3] == pytest.approx([1e5 / 30, 1e5 / 30, 0])
    assert series("instructions", "--where", "function=first") == [100_000, 100_000, 0, 0]
    assert series("instructions", "--time", "0:2") == [50_000] * 4
    assert series("function", "--by", "function") == ["first", "first", "second"]


def test_the_instruction_axis_gives_equal_work(sampled):
    rows = view("timeline", "--buckets", 5, "--axis", "instructions", "--by", "function")["rows"]
    large = [(row["start"], row["function"]) for row in rows if row["instructions"] >= 99_000]
    assert large == [(0, "first"), (100_000, "first"), (200_000, "second"), (300_000, "second"), (400_000, "second")]


def test_text_and_csv(sampled):
    assert "▃▃ █" in run("timeline", "--buckets", 4).stdout
    assert "▅██·" in run("timeline", "--buckets", 4).stdout
    assert "   █" in run("timeline", "--buckets", 4, "--by", "function").stdout
    rows = list(csv.DictReader(io.StringIO(run("timeline", "--format", "csv").stdout)))
    assert len(rows) == 60 and sum(int(row["instructions"]) for row in rows) == 500_000


@pytest.mark.parametrize("options, message", [
    ("--buckets 0", "at least 1"),
    ("--buckets 1e9", "at most"),
    ("--axis instrutions", "Did you mean 'instructions'?"),
    ("--time 9:10", "outside the run"),
])
def test_misuse(sampled, options, message):
    assert message in run("timeline", *options.split(), status=2).stderr


def test_the_instruction_axis_needs_instructions():
    result = synthetic.Result()
    result.measure(result.event("cpu-clock"), time=5)
    assert "--exact" in run("timeline", result.save(), "--axis", "instructions", status=1).stderr


def test_the_instruction_axis_averages_repeated_runs():
    result = synthetic.Result(duration=10**9)
    result.add("runs", repetition=1, duration=10**9)
    for repeat, count in (1, 1000), (2, 3000):
        event = result.event("instructions", run=repeat, method=synthetic.COUNTED)
        result.measure(event, time=10**9, span=10**9, thread=0, value=count)
    result.save()
    rows = view("timeline", "--axis", "instructions", "--buckets", 2)["rows"]
    assert [row["end"] for row in rows] == [1000, 2000]
    assert [row["instructions"] for row in rows] == pytest.approx([1000, 1000], rel=0.01)
