"""The analyses' numbers and verdicts, from counts that were chosen so that the answers can be worked out by hand."""
import re
from pathlib import Path

import pytest

from harness import DATA, run, view
from synthetic import COUNTED, Result

SECOND = 10**9
IVY_BRIDGE = "GenuineIntel-6-3A-9"


def analyse(analysis, cpu, counts, *options):
    """Takes "EVENT COUNT ...", as perf stat would print them after a run of two seconds."""
    words = counts.split()
    Path("counts.txt").write_text(" Performance counter stats for './a':\n\n" + "".join(
        f"{count} {event}\n" for event, count in zip(words[::2], words[1::2])) + "\n2.0 seconds time elapsed\n")
    return view("report", "counts.txt", "--analysis", analysis, *(["--cpu", cpu] if cpu else []), *options)


def derived(table):
    return {name: column["total"] for name, column in table["columns"].items() if "description" in column}


def ladder(event, *counts):
    return " ".join(f"{event}:cmask={mask} {count}" for mask, count in enumerate(counts, 1)) + " "


CASES = [
    ("stalls", "ivybridge", "cycles 1000 cycle_activity.stalls_ldm_pending 600 cycle_activity.stalls_l1d_pending 500 "
     "cycle_activity.stalls_l2_pending 450", "data-stalls 60 l1-stalls 10 l2-stalls 5 beyond-l2-stalls 45",
     "waits for data.*L3 and memory cost the most, 45%"),
    ("stalls", "sandybridge", "cycles 1000 cycle_activity.stalls_l1d_pending 300 cycle_activity.stalls_l2_pending 50",
     "data-stalls 30 l2-stalls 25 beyond-l2-stalls 5", "L2 costs the most"),
    ("stalls", None, "cycles:u 1000 cycle_activity.stalls_mem_any:u 40 cycle_activity.stalls_l1d_miss:u 45 "
     "cycle_activity.stalls_l2_miss:u 30 cycle_activity.stalls_l3_miss:u 10 cycles:k 9000",
     "data-stalls 4 l1-stalls 0 l2-stalls 1.5 l3-stalls 2 memory-stalls 1", "^Loads are not.*stores were not"),
    ("stalls", None, "cycles 1000 cycle_activity.stalls_mem_any 10 exe_activity.bound_on_stores 800",
     "data-stalls 1 store-stalls 80", "^The program waits for its stores.* 80%"),
    ("stalls", None, "cycles 1000 cycle_activity.stalls_mem_any 10 exe_activity.bound_on_stores 20",
     "data-stalls 1 store-stalls 2", "^Data is not the limit"),
    # A streaming loop: nine in ten of the stalls that seem to be on L2 are for a fill buffer.
    *(("stalls", cpu, "cycles 1000 cycle_activity.stalls_mem_any 700 cycle_activity.stalls_l1d_miss 700 "
       "cycle_activity.stalls_l2_miss 100 cycle_activity.stalls_l3_miss 80 mem_load_retired.l2_hit 10 "
       f"mem_load_retired.fb_hit 60 mem_load_retired.l1_miss 20 l1d_pend_miss.{waits} 360",
       "data-stalls 70 l1-stalls 0 l2-stalls 6 l3-stalls 2 memory-stalls 62", "Memory costs the most, 62%")
      for cpu, waits in (("skylakex", "fb_full:c=1"), ("icelakex", "fb_full_periods"))),
    # One raw code, with a different meaning on each.
    ("stalls", "ivybridge", "cycles 1000 r60006a3 250", "data-stalls 25", "waits for data"),
    ("stalls", "skylake", "cycles 1000 r60006a3 250", "memory-stalls 25", "from memory in 25%"),
    ("stalls", "alderlake", "cpu_atom/cycles/ 9000 cpu_core/cycles/ 1000 cpu_core/exe_activity.bound_on_loads/ 100",
     "data-stalls 10", "minor limit"),
    ("stalls", "zen4", "ls_not_halted_cyc 1000 ex_no_retire.load_not_complete 700", "data-stalls 70", "70%"),
    ("frontend", "skylake", "cycles 1000 idq.dsb_uops 400 idq.dsb_uops:c=1 100 idq.mite_uops 1500 "
     "cpu/idq.mite_uops,cmask=1/ 750 idq.ms_uops 100 idq.ms_cycles 40 uops_issued.any 1800 uops_issued.any:c=1 600 "
     "idq_uops_not_delivered.core 1200", "dsb-rate 4 decoder-rate 2 microcode-rate 2.5 core-rate 3 dsb-share 20 "
     "decoder-share 75 microcode-share 5 starved 30", "is a limit.*decoders give 75%.*does not stay in the DSB"),
    ("uops", "skylake", "cycles 1000 uops_dispatched_port.port_0 900 " + ladder("uops_issued.any", 700, 650, 400, 100)
     + ladder("idq_uops_not_delivered.core", 500, 400, 150, 50),
     "delivered-0 5 delivered-1 10 delivered-2 25 delivered-3 10 delivered-4 50 "
     "issued-0 30 issued-1 5 issued-2 25 issued-3 30 issued-4 10 port-0 0.9",
     "nothing in 30%.*delivers only 2.*Port 0 is busy in 90%"),
    ("uops", "sapphirerapids", "cycles 1000 " + ladder("uops_retired.slots", 900, 800, 600, 500, 300, 250)
     + ladder("idq_uops_not_delivered.core", 600, 550, 500, 400, 350, 200),
     "delivered-0 20 delivered-1 15 delivered-2 5 delivered-3 10 delivered-4 50 retired-0 10 retired-1 10 "
     "retired-2 20 retired-3 10 retired-4 20 retired-5 5 retired-6 25", "gives nothing in 20%"),
    ("topdown", "ivybridge", "cycles 1000 idq_uops_not_delivered.core 400 uops_retired.retire_slots 1000 "
     "uops_issued.any 1200 int_misc.recovery_cycles 50", "frontend-bound 10 retiring 25 bad-speculation 10 "
     "backend-bound 55", "back end is the main limit, with 55%"),
    ("topdown", None, "slots 1000 topdown-retiring 200 topdown-bad-spec 400 topdown-fe-bound 100 topdown-be-bound 300 "
     "topdown-heavy-ops 50 topdown-br-mispredict 380 topdown-fetch-lat 60 topdown-mem-bound 120",
     "retiring 20 bad-speculation 40 frontend-bound 10 backend-bound 30 heavy-operations 5 light-operations 15 "
     "branch-mispredicts 38 machine-clears 2 fetch-latency 6 fetch-bandwidth 4 memory-bound 12 core-bound 18",
     "Bad speculation is the main limit.*execution units"),
    ("topdown", "neoverse-v1", "cpu_cycles 1000 stall_slot_frontend 4000 stall_slot_backend 2000 op_spec 100 "
     "op_retired 80", "frontend-bound 50 backend-bound 25 retiring 20 bad-speculation 5", "front end is the main"),
    ("bandwidth", None, "UNC_QMC_NORMAL_READS.ANY 125000000 UNC_QMC_WRITES:FULL_ANY 62500000",
     "read-bandwidth 4 write-bandwidth 2 bandwidth 6", "moved 6 GB/s"),
    ("bandwidth", None, "LLC-load-misses 125000000", "miss-bandwidth 4", "at least 4 GB/s"),
    ("isa", "skylakex", "instructions 1000 " + " ".join(
        f"fp_arith_inst_retired.{kind} {count}" for kind, count in {
            "scalar_double": 100, "scalar_single": 200, "128b_packed_double": 1, "128b_packed_single": 2,
            "256b_packed_double": 3, "256b_packed_single": 5, "512b_packed_double": 7,
            "512b_packed_single": 11}.items()),
     "flops 594 gflops 297e-9 scalar-fp 30 vector-128 0.3 vector-256 0.8 vector-512 1.8", "mostly scalar"),
    ("isa", "sapphirerapids", "instructions 1000 " + " ".join(
        f"fp_arith_inst_retired.{kind}_{type} 0" for kind in ("scalar", "128b_packed", "256b_packed", "512b_packed")
        for type in ("double", "single")) + "".join(f" fp_arith_inst_retired2.{kind}_half {count}" for kind, count in {
            "scalar": 1, "complex_scalar": 2, "128b_packed": 3, "256b_packed": 5, "512b_packed": 100}.items()),
     "flops 3309 gflops 1654.5e-9 scalar-fp 0.3 vector-128 0.3 vector-256 0.5 vector-512 10", "mostly vectorised"),
    ("isa", "neoverse-v1", "inst_spec 1000 fp_fixed_ops_spec 100 fp_scale_ops_spec 800 vfp_spec 50 ase_spec 20 "
     "sve_inst_spec 400", "flops 1700 gflops 850e-9 scalar-fp 5 vector-128 2 vector-sve 40", "vectorised: 42%"),
    ("cache", None, "instructions 10000 mem_inst_retired.all_loads 4000 mem_load_retired.l1_miss 400 "
     "mem_load_retired.l2_miss 100 mem_load_retired.l3_miss 5", "l1-miss-rate 10 l1-mpki 40 l2-mpki 10 l3-mpki 0.5",
     "does not fit L2"),
    ("tlb", None, "cycles 20000 instructions 10000 dTLB-load-misses 30 iTLB-load-misses 1 "
     "dtlb_load_misses.walk_active 3000", "dtlb-mpki 3 itlb-mpki 0.1 dtlb-walking 15", "misses matter.*is no limit"),
    ("branch", None, "cycles 15000 instructions 10000 branches 2000 branch-misses 200",
     "mispredicted 10 branch-mpki 20 branch-share 20 mispredict-cost 20", "matter: 10%"),
    ("branch", None, "branches 2000 branch-misses 200", "mispredicted 10", "takes cycles to tell"),
    ("tlb", None, "instructions 10000 dTLB-load-misses 1", "dtlb-mpki 0.1", "of stores were not measured"),
    ("numa", None, "instructions 10000 mem_load_l3_miss_retired.local_dram 30 mem_load_l3_miss_retired.remote_dram 10",
     "remote-share 25 local-pki 3 remote-pki 1", "wrong NUMA node: 25%"),
]


@pytest.mark.parametrize("analysis, cpu, counts, answers, verdict", CASES, ids=[f"{c[0]}-{c[1]}" for c in CASES])
def test_known_counts(analysis, cpu, counts, answers, verdict):
    table = analyse(analysis, cpu, counts)
    words = answers.split()
    assert derived(table) == pytest.approx(dict(zip(words[::2], map(float, words[1::2]))))
    assert re.search(verdict, table["verdict"]), table["verdict"]


@pytest.mark.skipif(not (DATA / "perf-stat").is_dir(), reason="the recordings from other machines are not here")
def test_published_counts():
    stalls = view("report", DATA / "perf-stat/intel-stalls-l3-miss.txt", "--analysis", "stalls")
    assert derived(stalls) == pytest.approx({"memory-stalls": 100 * 19764641315 / 32226253316})
    uops = view("report", DATA / "perf-stat/skl-idq-distribution.txt", "--analysis", "uops", "--cpu", "skylake")
    assert derived(uops)["delivered-2"] == pytest.approx(100 * (503382522 - 6248629) / 1002271977)


def test_what_is_missing_or_impossible_is_said():
    table = analyse("stalls", None, "cycles 1000 cycle_activity.stalls_l1d_pending 1500")
    assert table["verdict"].startswith("Do not trust this")
    notes = " ".join(table["notes"])
    assert "leaves out l1-stalls, l2-stalls" in notes and "leaves out the stalls on loads that hit L1" in notes
    refusal = run("report", "counts.txt", "--analysis", "topdown", status=1).stderr
    assert "stat --analysis topdown" in refusal and "--cpu MODEL" in refusal


@pytest.mark.parametrize("analysis, counts", [
    ("stalls", "cycle_activity.stalls_mem_any 0 exe_activity.bound_on_stores 0"), ("branch", "branch-misses 0"),
    ("frontend", "idq_uops_not_delivered.core 0"), ("cache", "r20d1 0"), ("tlb", "dTLB-load-misses 0"),
    ("uops", ladder("idq_uops_not_delivered.core", 0, 0, 0, 0)),
    ("numa", "mem_load_l3_miss_retired.local_dram 0 mem_load_l3_miss_retired.remote_dram 0")])
def test_no_verdict_rests_on_an_implausible_0(analysis, counts):
    table = analyse(analysis, "skylakex", f"cycles {SECOND} instructions {SECOND} {counts}")
    assert table["verdict"].startswith("Too little") and "doctor --verify" in " ".join(table["notes"])


def test_a_part_of_the_program_may_have_no_misses():
    result = Result(cpu_id=IVY_BRIDGE)
    instructions, misses = result.event("instructions"), result.event("branch-misses")
    result.measure(instructions, 1000, value=10**6, location=result.at(result.function("straight")))
    result.measure(misses, 1000, location=result.at(result.function("twisty")))
    result.save()
    assert derived(view("report", "--analysis", "branch", "--where", "function=straight")) == {"branch-mpki": 0}


def test_each_result_is_scaled_by_its_own_coverage():
    for path, coverage in ("a.ctk", 0.25), ("b.ctk", 1):
        result = Result()
        result.measure(result.event("cycles", coverage=coverage), int(400 * coverage))
        result.measure(result.event("instructions", coverage=0.5), 400)
        result.save(path)
    assert view("report", "a.ctk", "b.ctk", "--by", "total")["rows"][0]["ipc"] == 2


def test_a_metric_may_use_an_analysis_and_each_format_ends_with_the_verdict():
    table = analyse("stalls", None, "cycles 1000 cycle_activity.stalls_mem_any 300", "--metric", "x=100 - data-stalls")
    assert table["rows"][0]["x"] == 70
    arguments = "report", "counts.txt", "--analysis", "stalls"
    assert run(*arguments).stdout.endswith(f"verdict: {table['verdict']}\n")
    assert run(*arguments, "--format", "csv").stderr.endswith(f"verdict: {table['verdict']}\n")


def test_samples_give_each_function_its_stalls():
    result = Result(cpu_id=IVY_BRIDGE)
    cycles = result.event("cycles")
    stalls = result.event("renamed", encoding="cpu/config=0x60006a3/", coverage=0.5)
    for name, stalled in ("solve", 400), ("pack", 25):
        location = result.at(result.function(name))
        result.measure(cycles, 1000, location=location)
        result.measure(stalls, stalled, location=location)
    result.save()
    table = view("report", "--analysis", "stalls")
    assert {row["function"]: (row["data-stalls"], row["data-stalls:few-samples"]) for row in table["rows"]} == {
        "solve": (80, False), "pack": (5, True)}
    assert "42.5% of its cycles. The stalls are in solve (94%)." in table["verdict"]


def test_bandwidth_over_time_for_each_socket():
    result = Result(duration=2 * SECOND)
    reads, writes = (result.event(f"uncore_imc/cas_count_{way}/", method=COUNTED, unit="MiB", scale=64 / 2**20)
                     for way in ("read", "write"))
    rates = {(0, 0): 10, (0, 1): 2, (1, 0): 0, (1, 1): 4}  # GB/s of reads, by second and socket
    for (second, socket), rate in rates.items():
        for event, lines in (reads, rate * SECOND // 64), (writes, rate * SECOND // 128):
            result.measure(event, time=(second + 1) * SECOND, span=SECOND, socket=socket + 1, thread=0, value=lines)
    result.save()
    table = view("timeline", "--analysis", "bandwidth", "--buckets", 2)
    assert {(round(row["start"]), row["socket"]): row["read-bandwidth"] for row in table["rows"]} == pytest.approx(
        rates, abs=1e-6)
    assert [row["socket"] for row in table["rows"]] == [0, 1, 0, 1]
    assert re.search("moved 12 GB/s.*8 GB/s were reads.*reached 18 GB/s", table["verdict"]), table["verdict"]
    assert run("timeline", "--analysis", "bandwidth").stdout.count("The strips show") == 3
    rows = view("report", "--analysis", "bandwidth", "--time", "1:")["rows"]
    assert [(row["socket"], row["bandwidth"]) for row in rows] == [(0, 0), (1, 6)]
