"""bandwidth, cache, stalls and loops over simulated misses and native times that are chosen."""
import pytest
from pytest import approx

from harness import run, view
from traffic import CHASE, COLUMN_SUM, MS, SINGLE_FMA, SUM, Simulation

M = 10**6


def two_phases(**options):
    """The simulation slows the triad far more than the arithmetic."""
    result = Simulation(**options)
    result.triad(75 * M, 600, slowdown=6)
    result.loop("kernel", SINGLE_FMA, 1200 * M, 600, slowdown=2)
    return result.save()


def test_bandwidth_is_by_phase_and_over_the_native_time():
    two_phases()
    table = view("report", "--analysis", "bandwidth")
    assert [(row["phase"], row["read-bandwidth"], row["write-bandwidth"], row["percent-of-ceiling"])
            for row in sorted(table["rows"], key=lambda row: row["phase"])] == [approx((1, 12, 4, 80)), (2, 0, 0, 0)]
    assert "Memory moved 8 GB/s on average" in table["verdict"] and "uses 40% of what" in table["verdict"]


@pytest.mark.parametrize("analysis", ["bandwidth", "stalls"])
def test_the_heading_names_the_simulated_caches(analysis):
    two_phases()
    assert "simulated caches: L1=" in run("report", "--analysis", analysis).stdout


def test_bandwidth_over_time_is_not_slowed_by_the_simulation():
    two_phases()
    steps = view("timeline", "--analysis", "bandwidth", "--buckets", 8)["rows"]
    assert [step["bandwidth"] for step in steps] == approx([16] * 6 + [0] * 2, abs=0.1)
    part = view("report", "--analysis", "bandwidth", "--by", "total", "--time", "1.2:2.4")
    assert part["rows"][0]["bandwidth"] == approx(16, abs=0.1) and "Bandwidth is the limit" in part["verdict"]


def test_a_phase_is_not_charged_with_waits_that_only_the_simulation_had():
    result = Simulation()
    result.triad(75 * M, 600)
    result.loop("kernel", SINGLE_FMA, 1200 * M, 600)
    result.measurements[result.slow_clock] = result.measurements[result.slow_clock][::2]  # it had half a CPU
    assert [row["seconds"] for row in view("phases", result.save())["rows"]] == approx([0.6, 0.6], abs=0.01)


def test_threads_are_judged_against_the_ceiling_of_all():
    result = Simulation()
    result.triad(5 * M, 100, threads=(1, 2, 3, 4))
    result.save()
    assert "is the limit: while running, the program uses 64%" in view("report", "--analysis", "bandwidth")["verdict"]
    assert "waits for memory: its traffic takes 64% of" in view("report", "--analysis", "stalls")["verdict"]


def test_without_a_native_run_there_are_bytes_and_no_rates():
    two_phases(native=False)
    table = view("report", "--analysis", "bandwidth")
    assert "bandwidth" not in table["columns"] and "moved 9.60G bytes" in table["verdict"]
    assert "Add --multi-run" in table["verdict"]
    assert "--simulate --multi-run" in run("report", "--analysis", "stalls", status=1).stderr


def test_without_ceilings_there_is_no_judgement(monkeypatch):
    monkeypatch.delenv("CLOCKTICK_CEILINGS")
    two_phases(literals="")
    table = view("report", "--analysis", "bandwidth")
    assert "Memory moved 8 GB/s" in table["verdict"] and "limit" not in table["verdict"]
    assert [note for note in table["notes"] if "ceiling" in note] == [
        "There are no ceilings to compare with. Run 'clocktick roofline --measure' on node1 while it is idle, and view "
        "the result again from the same home folder."]


def test_ceilings_are_literals_of_any_formula():
    two_phases()
    table = view("report", "--metric", "least=1e9 * memory-read-bytes / #ceiling_memory_read")
    assert table["columns"]["least"]["total"] == approx(450 * MS)


LINES = dict(l1_misses=M, l2_misses=M, llc_misses=M, memory_read_bytes=64 * M)


@pytest.mark.parametrize("code, passes, misses, cache, stalls", [
    (SUM, 100 * M, dict(l1_misses=1000), "Misses are few", "Cache misses are not the limit"),
    (SUM, 800 * M, dict(l1_misses=100 * M), "fits L2 but not L1", "waits for L2: its traffic takes 80%"),
    (SUM, 400 * M, dict(l1_misses=50 * M, l2_misses=50 * M), "the last level but not L2", "waits for the last"),
    (SUM, 80 * M, dict(l1_misses=10 * M), "fits L2 but not L1", "Memory is not the limit"),
    (CHASE, M, LINES, "does not fit the caches: 333 lines", "a line comes from memory every 100 ns"),
    (SINGLE_FMA, M, LINES, "does not fit the caches", "at most 0% of the time goes to instructions that read")])
def test_the_verdict_follows_the_level(code, passes, misses, cache, stalls):
    result = Simulation()
    result.loop("work", code, passes, 100, **misses)
    result.save()
    assert cache in view("report", "--analysis", "cache")["verdict"]
    assert stalls in view("report", "--analysis", "stalls")["verdict"]


def test_cache_shows_the_misses_of_each_level():
    result = Simulation()
    result.loop("work", SUM, 100 * M, 100, l1_misses=9 * M, l2_misses=4 * M, llc_misses=2 * M)
    result.save()
    lines = run("report", "--analysis", "cache").stdout.split("\n\n")[1].splitlines()
    assert lines[0].split()[:3] == ["l1-misses", "l2-misses", "llc-misses"]
    assert lines[1].split()[:3] == ["9.00M", "4.00M", "2.00M"]


def test_loops_have_strides_a_feeding_level_and_conflicts():
    result = Simulation()
    result.triad(50 * M, 200)
    result.loop("near", SUM, 100 * M, 200, l1_misses=1000)
    result.loop("unseen", COLUMN_SUM, 100 * M, 200, l1_misses=20 * M, l2_misses=20 * M)
    across = result.loop("across", COLUMN_SUM, 100 * M, 200, l1_misses=100 * M, l1_conflict_misses=85 * M)
    result.measure(result.event("[strides]", method=6, is_background=1), location=result.at(across), value=100 * M,
                   data=result.add("names", text="-4096"))
    result.save()
    loops = {row["function"]: row for row in view("loops")["rows"]}
    assert {name: (row["strides"], row["fed-by"]) for name, row in loops.items()} == {
        "triad": (["32"], "memory"), "near": (["8"], "l1"), "unseen": (["variable"], "llc"), "across": (["4096"], "l2")}
    findings = {name: {finding["kind"]: finding["text"] for finding in row["findings"]} for name, row in loops.items()}
    assert [name for name in findings if "conflicts" in findings[name]] == ["across"]
    assert findings["across"]["conflicts"].startswith("85% of its L1 misses are conflicts: its stride of 4,096 bytes")
    assert "jumps 4,096 bytes" in findings["across"]["strided"]
