"""The roofline, on results whose counts, misses, times and ceilings are chosen, against arithmetic."""
import xml.etree.ElementTree as ElementTree

import pytest
from pytest import approx

from harness import run, view
from synthetic import COUNTED, SKID_NEXT, Result
from traffic import CEILINGS, CHASE, G, GEOMETRY, MS, SINGLE_FMA, SUM, Simulation, literals

M = 10**6


def mixed(**options):
    result = Simulation(**options)
    result.triad(50 * M, 400)
    result.loop("kernel", SINGLE_FMA, 1200 * M, 300)
    result.loop("sum", SUM, 1750 * M, 200, l1_misses=125 * M)
    result.loop("blocked", SUM, 800 * M, 100, l1_misses=120 * M, l2_misses=10 * M)
    result.loop("chase", CHASE, M, 150, l1_misses=M, l2_misses=M, llc_misses=M, memory_read_bytes=64 * M)
    result.loop("brief", SUM, 1000, 5)
    return result


def rows(*arguments):
    return {row["function"]: row for row in view("roofline", *arguments)["rows"]}


def said(done):
    return " ".join((done.stdout + done.stderr).split())


def test_each_loop_gets_its_nearest_ceiling():
    mixed().save()
    found = rows()
    assert {name: (row["bound"], row["ceiling"], round(row["percent-of-bound"], 1)) for name, row in found.items()} == {
        "triad": ("memory", "memory", 80), "kernel": ("compute", "single-256", 80),
        "sum": ("compute", "double-scalar", 87.5), "blocked": ("l2", "l2", 96), "chase": ("memory", "memory-read", 2.7)}
    triad = found["triad"]
    assert (triad["loop"], triad["point"], triad["cpu-clock"]) == ("model.c:10", "A", 400 * MS)
    assert (triad["gflops"], triad["flops-per-memory-byte"], triad["thread-bandwidth"]) == approx((1, 1 / 16, 16))
    assert [triad[f"percent-of-{bound}"] for bound in ("compute", "l1", "l2", "llc")] == approx([2.5, 4, 15, 30])
    assert found["kernel"]["flops-per-memory-byte"] is None and found["chase"]["gflops"] == 0


def test_the_verdict_claims_a_bound_only_near_it():
    mixed().save()
    table = view("roofline")
    assert table["columns"]["memory-bytes"]["method"] == "simulated"
    assert table["verdict"].startswith("43% of the time is limited by arithmetic: kernel (model.c:20) reaches 80%")
    assert "35% of the time is limited by memory's bandwidth: triad" in table["verdict"]
    assert "13% of the time is near no ceiling: chase" in table["verdict"]


def test_arithmetic_that_is_not_fused_has_its_own_ceiling():
    mixed(literals=literals(ceilings={**CEILINGS, "double_128_unfused": (16, 128)})).save()
    found = rows()
    assert (found["sum"]["percent-of-compute"], found["kernel"]["percent-of-compute"]) == approx((87.5 * 20 / 16, 80))


def test_other_rows_filters_and_orders():
    mixed().save()
    assert list(rows("--by", "function", "--sort", "gflops")) == ["kernel", "sum", "blocked", "triad", "chase"]
    assert list(rows("--where", "function=sum")) == ["sum"]
    [whole] = view("roofline", "--by", "total")["rows"]
    assert whole["memory-bytes"] == 6464 * M and whole["cpu-clock"] == 1155 * MS
    assert "no column or key" in run("roofline", "--sort", "speed", status=2).stderr


def test_threads_share_the_ceiling_only_while_they_run_together():
    result = Simulation()
    result.triad(5 * M, 100, "parallel", threads=(1, 2, 3, 4))
    result.triad(5 * M, 100, "serial")
    result.save()
    assert {name: (row["threads"], round(row["percent-of-bound"])) for name, row in rows().items()} == {
        "parallel": (4, 64), "serial": (1, 32)}
    result = Simulation()
    for process in 1, 2, 3, 4:
        result.triad(5 * M, 100, threads=(process,))
    result.save("in-turn.ctk")
    assert rows("in-turn.ctk", "--by", "function")["triad"]["threads"] == 1


def test_a_job_takes_its_times_from_other_results():
    paths = []
    for rank in range(8):
        place = dict(rank=rank, rank_count=8, host=f"node{rank // 4}")
        result = Simulation(native=False, job="first", **place)
        result.triad(5 * M, 100)
        timed = Result(format_version=2, job="second", **place)
        function = timed.function("triad")
        timed.measure(timed.event("cpu-clock", unit="ns", skid=SKID_NEXT), 80, location=timed.at(function), value=MS)
        paths += [result.save(f"sim.{rank}.ctk"), timed.save(f"time.{rank}.ctk")]
    assert "record -e cpu-clock -o time.ctk" in run("roofline", *paths[::2], status=1).stderr
    table = view("roofline", *paths, "--by", "function")
    [row] = table["rows"]
    assert not any("measured in only" in note or "2 jobs" in note for note in table["notes"])
    assert "Each thread moved 8 GB/s" in view("report", *paths, "--analysis", "bandwidth")["verdict"]
    assert (row["threads"], row["cpu-clock"], row["percent-of-bound"]) == approx((4, 640 * MS, 80))


def test_counts_and_times_of_different_work_are_refused():
    paths = mixed().save("timed.ctk"), mixed(native=False).save("untimed.ctk")
    assert "2 counted runs, of which 2 are simulated, and 1 native" in run("roofline", *paths, status=1).stderr


def test_the_simulated_runs_time_is_never_used():
    mixed(native=False).save()
    assert "clocktick roofline -- ./model" in run("roofline", status=1).stderr
    assert "cpu-clock" not in view("report")["columns"]
    phases = view("phases")
    assert {row["seconds"] for row in phases["rows"]} == {None}
    assert any("--simulate --multi-run" in note for note in phases["notes"])


def test_a_result_without_counts_or_ceilings_is_refused_with_the_way_forward(monkeypatch):
    monkeypatch.delenv("CLOCKTICK_CEILINGS")
    sampled = Result()
    sampled.measure(sampled.event("cpu-clock"), location=sampled.at(sampled.function("main")))
    assert "lacks exact counts" in run("roofline", sampled.save("sampled.ctk"), status=1).stderr
    assert "'clocktick roofline --measure' on node1" in run("roofline", mixed(literals="").save(), status=1).stderr


def test_a_busy_machines_ceilings_are_marked_until_there_are_sound_ones(monkeypatch):
    halved = {name: (one // 2, together // 2) for name, (one, together) in CEILINGS.items()}
    mixed(literals=literals(busy=1, ceilings=halved)).save()
    monkeypatch.delenv("CLOCKTICK_CEILINGS")
    table = view("roofline")
    assert table["verdict"].startswith("The ceilings are a busy machine's")
    assert any("well above a ceiling" in note for note in table["notes"])
    monkeypatch.setenv("CLOCKTICK_CEILINGS", literals())
    table = view("roofline")
    assert table["rows"][0]["percent-of-bound"] == approx(80) and "busy" not in table["verdict"]


def test_a_missing_ceiling_gives_no_bound():
    mixed(literals=literals(ceilings={name: rates for name, rates in CEILINGS.items() if "memory" not in name})).save()
    found = rows()
    assert found["triad"]["bound"] is found["triad"]["percent-of-bound"] is None and found["sum"]["bound"] == "compute"


def test_caches_that_are_not_the_real_ones_are_pointed_out():
    assert "--cache LLC=8M" in said(run("roofline", mixed(literals=literals(llc_size=9 << 20)).save("shared.ctk")))
    other = mixed(geometry=GEOMETRY + " (--cache)").save("other.ctk")
    assert view("roofline", other)["verdict"].startswith("The traffic is that of --cache")


def test_the_whole_run_takes_counted_traffic():
    result = Simulation(cpu_id="GenuineIntel-6-55-4")
    result.triad(50 * M, 400)
    for name, size in ("RD", 5 * G), ("WR", 2 * G):
        event = result.event(f"UNC_M_CAS_COUNT.{name}", run=2, method=COUNTED)
        result.measure(event, value=size // 64, time=400 * MS, span=400 * MS, thread=0, socket=1)
    result.save()
    table = view("roofline", "--by", "total")
    assert table["columns"]["memory-bytes"]["method"] == "counted"
    assert (table["rows"][0]["memory-bytes"], table["rows"][0]["percent-of-bound"]) == approx((7 * G, 87.5))
    assert rows()["triad"]["memory-bytes"] == 6400 * M and "counted 7.00G bytes" in said(run("roofline"))
    assert "CAS_COUNT" not in said(run("report"))


def test_the_terminals_chart_has_the_points_in_order():
    mixed().save()
    chart = run("roofline").stdout.split("GFLOP/s for one thread\n")[1].split("└")[0].splitlines()
    places = {letter: (line.index(letter), -height) for height, line in enumerate(chart) for letter in "ABCDE"
              if letter in line}
    assert set(places) == set("ABCE"), "the chase has no FLOPs"
    assert "l2 (E), memory (A B C). Those at the right edge" in said(run("roofline"))
    assert places["B"][0] == places["C"][0] > places["E"][0], "arithmetic bounds them, and no slope"
    assert places["A"][0] < places["B"][0] and places["A"][1] < places["C"][1] < places["B"][1]


def test_the_figure_keeps_names_as_text():
    result = mixed()
    result.triad(20 * M, 200, "a<b>&c")
    result.save()
    figure = ElementTree.fromstring(run("roofline", "--format", "svg").stdout)
    text = " ".join(figure.itertext())
    assert "a<b>&c (model.c:70): 64% of memory" in text and "memory, 20 GB/s" in text


def test_a_long_name_keeps_its_line_in_the_figures_legend():
    result = mixed()
    result.triad(20 * M, 200, "ocean::preconditioned_conjugate_gradients_on_the_halo")
    result.save()
    figure = ElementTree.fromstring(run("roofline", "--format", "svg").stdout)
    drawn = " ".join(text.text for text in figure.iter("{http://www.w3.org/2000/svg}text"))
    assert "ocean::preconditioned_conjugate_gradients_on_the_halo (model.c:70): 64% of memory" in drawn


@pytest.mark.parametrize("words, status, complaint", [
    (["--measure", "a.ctk"], 2, "takes no result"), (["--measure", "--format", "svg"], 2, "takes no --format svg"),
    (["-o", "a.ctk"], 2, "give a command after --"), (["a.ctk", "--", "true"], 125, "just one of these"),
    (["--measure", "--", "true"], 125, "just one of these"), (["--"], 125, "just one of these")])
def test_misuse(words, status, complaint):
    assert complaint in run("roofline", *words, status=status).stderr
