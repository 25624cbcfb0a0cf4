"""Phases, on results made up so that the right ones are known. test_isa_study.py has real programs."""
import random
from pathlib import Path

import pytest

import synthetic
from harness import run, view

MS = 10**6
KINDS = {"scalar": "f20f58c1", "vector": "c5fd58c1", "integer": "4801c8"}  # addsd, vaddpd ymm, add


def sampled(stages, repetitions, seed=1, **run_fields):
    """Each stage is (samples, {function: weight}); a sample comes every millisecond."""
    result = synthetic.Result(**run_fields)
    clock = result.event("cpu-clock", unit="ns")
    names = sorted({name for _, weights in stages for name in weights})
    places = {name: result.at(result.function(name)) for name in names}
    generator = random.Random(seed)
    chosen = [name for _ in range(repetitions) for length, weights in stages
              for name in generator.choices(list(weights), list(weights.values()), k=length)]
    for index, name in enumerate(chosen):
        result.measure(clock, location=places[name], time=(index + 1) * MS, value=MS)
    return result


STAGES = [(30, {"advect": 9, "memcpy": 1}), (20, {"longwave": 5, "exp": 4}), (15, {"solve": 8, "memcpy": 2})]


def summary(*options):
    return [(row["label"], row["occurrences"]) for row in view("phases", *options)["rows"]]


def test_stages_that_come_back_are_one_phase_each():
    sampled(STAGES, 40).save()
    assert summary() == [("advect", 40), ("longwave + exp", 40), ("solve", 40)]
    rows = view("phases")["rows"]
    assert [row["seconds"] for row in rows] == pytest.approx([1.2, 0.8, 0.6], rel=0.03)
    assert sum(row["cpu-clock"] for row in rows) == 40 * 65 * MS


def test_a_shared_function_belongs_to_each_phase_that_calls_it():
    sampled(STAGES, 40).save()
    rows = view("report", "--by", "phase", "--where", "function=memcpy", "--show", "percent")["rows"]
    assert {row["phase"]: row["cpu-clock"] for row in rows if row["cpu-clock"] > 10} == pytest.approx({1: 50, 3: 50},
                                                                                                      abs=12)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("samples", [60, 3000])
def test_one_kind_of_work_is_one_phase(samples, seed):
    sampled([(samples, {f"f{rank}": 1 / rank for rank in range(1, 40)})], 1, seed).save()
    assert len(summary()) == 1


def test_phases_are_matched_across_results():
    files = [sampled(STAGES, 20).save("a.ctk"), sampled(STAGES[::-1], 20, seed=2).save("b.ctk")]
    rows = view("report", *files, "--by", "result,phase", "--where", "function=longwave")["rows"]
    assert len({row["phase"] for row in rows if row["cpu-clock"] > 20 * MS}) == 1


def exact(rounds=50):
    """Three kinds of work, 20 intervals each, with a blend at every change and a thread that spins."""
    result = synthetic.Result(vector_bits=256)
    blocks = result.event("instructions", method=synthetic.EXACT)
    structure = dict(method=synthetic.EXACT, is_background=1)
    intervals = result.event("[intervals]", period=10**6, **structure)
    transitions = result.event("[transitions]", **structure)
    places = [result.at(result.function(name, code=bytes.fromhex(code))) for name, code in KINDS.items()]
    spin = result.at(result.function("wait", code=bytes.fromhex("f390"),
                                     module=result.add("modules", path="/lib/libgomp.so.1")))
    whole = dict(time=rounds * 63 * MS, span=rounds * 63 * MS, extent=1)
    for kind, place in enumerate(places):
        pure, blend = 2 * kind + 1, 2 * kind + 2
        result.measure(blocks, location=place, cluster=pure, value=rounds * 20 * 10**6, **whole)
        result.measure(blocks, location=place, cluster=blend, value=rounds * 500_000, **whole)
        result.measure(blocks, location=places[(kind + 1) % 3], cluster=blend, value=rounds * 500_000, **whole)
        result.measure(transitions, cluster=blend, previous_cluster=pure, value=rounds)
        result.measure(transitions, cluster=pure, previous_cluster=(pure - 2) % 6 + 1, value=rounds - (kind == 0))
        for start in range(21 * kind, rounds * 63, 63):
            result.measure(intervals, cluster=pure, time=(start + 20) * MS, span=20 * MS, value=20 * 10**6)
            result.measure(intervals, cluster=blend, time=(start + 21) * MS, span=MS, value=10**6)
    result.measure(transitions, cluster=1, value=1)
    worker = result.add("threads", tid=101)
    result.measure(blocks, location=spin, cluster=7, thread=worker, value=777, **whole)
    result.measure(intervals, cluster=7, thread=worker, value=777, time=whole["time"], span=whole["span"])
    return result


def test_blends_dissolve_and_spinning_stands_apart():
    exact().save()
    rows = view("phases")["rows"]
    assert [row["label"] for row in rows] == [*KINDS, "spin-wait"]
    assert all(50 <= row["occurrences"] <= 51 for row in rows[:3])
    assert sum(row["instructions"] for row in rows) == 50 * 63 * 10**6 + 777
    assert (rows[3]["spin-wait"], rows[3]["other"], rows[3]["integer"]) == (777, 0, 0)
    assert rows[1]["vector-256"] / rows[1]["instructions"] > 0.95
    assert "mix by phase" in run("phases").stdout


def test_the_number_of_phases_can_be_set():
    exact().save()
    assert [len(summary("--phases", count)) - 1 for count in (1, 2, 5)] == [1, 2, 5]
    assert any("Only 6 of the 9" in note for note in view("phases", "--phases", 9)["notes"])
    assert len(view("report", "--by", "phase", "--phases", 2)["rows"]) == 3


def test_time_in_exact_counts_is_a_marked_estimate_that_adds_up():
    exact().save()
    timeline = view("timeline", "--buckets", 37)
    assert timeline["columns"]["flops"]["method"] == "estimated"
    total = view("report", "--by", "total")
    assert total["columns"]["flops"]["method"] == "exact"
    for column in ("instructions", "flops"):
        assert sum(row[column] for row in timeline["rows"]) == total["rows"][0][column]
    rows = view("report", "--time", "22ms:32ms", "--where", "activity=work")["rows"]
    assert [(row["function"], row["instructions"]) for row in rows] == [("vector", 10**7)]


def test_results_side_by_side_show_their_mixes():
    files = [exact().save("a.ctk"), exact(10).save("b.ctk")]
    rows = view("report", *files, "--by", "result")["rows"]
    assert [row["vector-256"] for row in rows] == [50 * 21 * 10**6, 10 * 21 * 10**6]
    mix = run("report", *files, "--by", "result").stdout.split("mix by result")[1]
    assert mix.splitlines()[3].split() == ["b.ctk", "33.3%", "33.3%", "33.3%", "80.0%"]


def test_names_are_kept_and_can_be_taken_away():
    exact().save()
    assert summary("--name", "2=dynamics")[1][0] == "dynamics"
    assert view("report", "--where", "label=dynamics")["rows"][0]["function"] == "vector"
    assert summary("--name", "2=")[1][0] == "vector"


@pytest.mark.parametrize("naming, message", [("9=x", "from 1 to 4"), ("dynamics", "N=LABEL")])
def test_a_wrong_name_changes_nothing(naming, message):
    before = Path(exact().save()).read_bytes()
    assert message in run("phases", "--name", "1=first", "--name", naming, status=2).stderr
    assert Path("clocktick.ctk").read_bytes() == before


def test_refusals():
    files = [exact().save("a.ctk"), sampled(STAGES, 2, complete=0).save("b.ctk")]
    assert "exact and sampled" in run("phases", *files, status=2).stderr
    assert "still being recorded" in run("phases", "b.ctk", "--name", "1=x", status=1).stderr
