"""Counting on a real PMU driver. An instruction takes two cycles there, and a cycle 1 ns."""
import pytest

import guest
from harness import ROOT, view

TURNS = 20_000_000
INSTRUCTIONS = 2 * TURNS
LOOP = f"loops count {TURNS}"
NAMES = [f"e{number}" for number in range(12)]
COUNTERS = 6  # beside the one for cycles


def renamed(names):
    return ",".join(f"instructions/name={name}/u" for name in names)


# Linked statically, the program runs only some thousands of instructions beside its loop.
ran = guest.fixture({
    "loop": f"clocktick stat -o loop.ctk -e instructions:u,cycles:u -- {LOOP}",
    # Long enough for several whole rotations, so that the part of one at the end hardly skews the coverage.
    "shared": f"clocktick stat -o shared.ctk -e {renamed(NAMES)} -- loops count {4 * TURNS}",
    "runs": f"clocktick stat -o runs.ctk --multi-run -e {renamed(NAMES)} -- {LOOP}",
    "stuck": f"clocktick stat -o stuck.ctk -e '{{{renamed(NAMES[:COUNTERS + 1])}}}' -- {LOOP}",
    "calibrated": f"clocktick record -o calibrated.ctk --calibrate -e cycles:u,instructions:u -- {LOOP}",
    "analysed": "printf '[work]\\ndescription = d\\nformula = instructions / cycles\\n' >ipc.ini\n"
                "printf '[verdict]\\nsay = IPC {work}' >>ipc.ini\n"
                f"clocktick stat -o analysed.ctk --analysis ipc.ini -- {LOOP}",
    "silent": "clocktick stat -o silent.ctk -e instructions,VFP_SPEC -- true",
    "regions": f"clocktick stat -o regions.ctk -e instructions:u --by region -- marked {TURNS // 10}",
    "sampled": f"clocktick record -o sampled.ctk -e cycles:u -c 100000 -- marked {TURNS // 10}",
    "verify": "clocktick doctor --verify --format json",
    "refused": "as-user clocktick stat -e instructions -- true",
}, programs=lambda: [guest.program("guest/loops.c", "-static"),
                     guest.program("guest/marked.c", "-static", f"-I{ROOT}/include")], shift=1)


def total(ran, step, *arguments):
    ran.step(step)
    table = view("report", ran.folder / f"{step}.ctk", "--by", "total", *arguments)
    return table["rows"][0], table["columns"]


def test_a_loops_instructions_and_ipc(ran):
    row, columns = total(ran, "loop", "--metric", "rate=instructions:u/cycles:u")
    assert row["instructions:u"] == pytest.approx(INSTRUCTIONS, rel=0.001)
    assert row["rate"] == pytest.approx(0.5, rel=0.001)
    assert columns["instructions:u"]["method"] == "counted"


@pytest.mark.parametrize("step, event, each, margin", [("regions", "instructions:u", 1, 0.002),
                                                       ("sampled", "cycles:u", 2, 0.1)])
def test_regions_and_a_pause(ran, step, event, each, margin):
    ran.step(step)
    rows = view("report", ran.folder / f"{step}.ctk", "--by", "region", "--where", "region=outer*")["rows"]
    assert {row["region"]: row[event] / each for row in rows} == pytest.approx(
        {"outer": INSTRUCTIONS / 10, "outer/inner": INSTRUCTIONS / 5}, rel=margin)


def test_twelve_events_are_multiplexed_and_scaled(ran):
    row, columns = total(ran, "shared")
    for name in NAMES:
        assert row[name] == pytest.approx(4 * INSTRUCTIONS, rel=0.01)
        assert columns[name]["method"] == "scaled" and columns[name]["coverage"] == pytest.approx(0.5, abs=0.1)


def test_twelve_events_are_counted_whole_over_several_runs(ran):
    row, columns = total(ran, "runs")
    for name in NAMES:
        assert row[name] == pytest.approx(INSTRUCTIONS, rel=0.001) and columns[name]["method"] == "counted"


def test_a_group_that_opens_but_never_runs_is_split(ran):
    row, _ = total(ran, "stuck")
    assert [row[name] for name in NAMES[:COUNTERS + 1]] == pytest.approx([INSTRUCTIONS] * (COUNTERS + 1), rel=0.02)
    assert "split" in ran["stuck"].stderr


def test_calibration_gives_a_thousand_samples_a_second(ran):
    row, _ = total(ran, "calibrated", "--show", "samples")
    seconds = 2 * INSTRUCTIONS / 1e9
    assert [row["cycles:u"], row["instructions:u"]] == pytest.approx([1000 * seconds] * 2, rel=0.2)


def test_an_analysis_counts_its_events_and_gives_its_verdict(ran):
    assert float(ran.step("analysed").stderr.split("verdict: IPC ")[1]) == pytest.approx(0.5, rel=0.02)


def test_verify_passes_and_names_the_events_that_qemu_does_not_count(ran):
    rows = {row["event"]: row for row in ran.json("verify")["rows"]}
    assert rows["instructions"]["outcome"] == "true" and rows["cycles"]["outcome"] == "counts"
    assert rows["instructions"]["measured"] == pytest.approx(10, rel=0.002)
    assert rows["VFP_SPEC"]["outcome"] == rows["STALL_BACKEND"]["outcome"] == "zero"


def test_an_event_that_qemu_does_not_count_is_missing(ran):
    row, _ = total(ran, "silent")
    assert row["VFP_SPEC"] is None and "counted nothing, even in a test" in " ".join(ran["silent"].stderr.split())


def test_an_ordinary_user_at_paranoid_3_is_told_why(ran):
    text = ran.step("refused", 125).stderr
    assert "perf_event_paranoid is 3" in text and "sysctl kernel.perf_event_paranoid=2" in text
