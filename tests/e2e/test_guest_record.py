"""record, stat and doctor on a real PMU driver. An instruction takes two cycles there, and a cycle 1 ns."""
import re

import pytest

import guest
from harness import run, shares, view

TURNS = 20_000_000
INSTRUCTIONS = 2 * TURNS
LOOP = f"loops count {TURNS}"
SHORT_LOOP = f"loops count {TURNS // 4}"
NAMES = [f"e{number}" for number in range(12)]


def renamed(event, names):
    return ",".join(f"{event}/name={name}/u" for name in names)


# Most steps leave the kernel out, since reading its symbols takes the emulator seconds.
ran = guest.fixture({
    "default": "paranoid 2; as-user clocktick record -o default.ctk -- loops split 14000000",
    "shared": f"clocktick record -o shared.ctk -e {renamed('cycles', NAMES)} -c 500000 -- {LOOP}",
    "group": f"clocktick record -o group.ctk -e '{{cycles:u,instructions:u}}' -c 100000 -- {SHORT_LOOP}",
    "refused": "as-user clocktick record -o refused.ctk -e cycles -- true",
    "doctor": "paranoid 2; as-user clocktick doctor",
    "absent": "clocktick record -o absent.ctk -e cache-misses -- true",
    "exact": "clocktick record -o exact.ctk --exact -- true",
    # These two change the kernel's settings, so they come last.
    "throttled": "echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate\n"
                 f"clocktick record -o throttled.ctk -e cycles:u -c 100000 -- {SHORT_LOOP}",
    "hidden": "echo 2 >/proc/sys/kernel/kptr_restrict\n"
              "clocktick record -o hidden.ctk -e cycles -- dd if=/dev/zero of=/dev/null bs=1M count=20",
}, programs=lambda: [guest.program("guest/loops.c")], shift=1)


def report(ran, step, *arguments):
    ran.step(step)
    return view("report", ran.folder / f"{step}.ctk", *arguments)


def total(ran, step):
    table = report(ran, step, "--by", "total")
    return table["rows"][0], table["columns"]


def test_cycles_split_75_to_25(ran):
    split = shares(report(ran, "default", "--no-inline")["rows"], "function", "cycles")
    assert split["three_quarters"] == pytest.approx(75, abs=2)
    assert split["one_quarter"] == pytest.approx(25, abs=2)


def test_the_default_events_give_ipc_and_cpi(ran):
    row, _ = total(ran, "default")
    assert row["cycles"] == pytest.approx(14_000_000 * 4 * 2 * 2, rel=0.02)
    assert row["ipc"] == pytest.approx(0.5, rel=0.05) and row["cpi"] == pytest.approx(2, rel=0.05)


def test_annotate_marks_the_skid_window_of_a_counter(ran):
    text = run("annotate", ran.folder / "default.ctk", "--function", "three_quarters").stdout
    assert re.search(r"< +\w+ .*subs +x\d+", text) and "a counter that is not precise interrupts late" in text


def test_sampled_events_that_share_counters_show_their_coverage(ran):
    row, columns = total(ran, "shared")
    assert max(row[name] for name in NAMES) < 1.15 * min(row[name] for name in NAMES)
    assert sum(columns[name]["coverage"] for name in NAMES) == pytest.approx(7, rel=0.05)  # the counters
    assert all(0.4 < columns[name]["coverage"] < 0.8 for name in NAMES)
    assert ran["shared"].stderr.count("hardware counter") == 1 and "took turns" in ran["shared"].stderr


def test_each_member_of_a_group_is_sampled(ran):
    row, _ = total(ran, "group")
    assert row["cycles:u"] == pytest.approx(INSTRUCTIONS / 2, rel=0.05)
    assert row["instructions:u"] == pytest.approx(INSTRUCTIONS / 4, rel=0.05)


def test_an_ordinary_user_at_paranoid_3_is_told_why(ran):
    text = ran.step("refused", 125).stderr
    assert "perf_event_paranoid is 3" in text and "sysctl kernel.perf_event_paranoid=2" in text


def test_doctor_finds_the_counters(ran):
    text = ran.step("doctor").stdout
    assert re.search(r"Hardware counters +yes .* 6 counters", text) and re.search(r"Precise sampling +no", text)
    assert re.search(r"Call stacks +yes", text) and re.search(r"Kernel code +no", text)


def test_what_this_machine_cannot_do_is_refused_with_the_reason(ran):
    assert "does not have that event" in ran.step("absent", 125).stderr
    assert "needs x86-64" in ran.step("exact", 125).stderr


def test_throttling_is_reported(ran):
    assert "throttled 'cycles:u'" in " ".join(report(ran, "throttled")["notes"])


def test_hidden_kernel_symbols_are_explained(ran):
    table = report(ran, "hidden")
    assert (table["rows"][0]["function"], table["rows"][0]["module"]) == ("[unknown]", "[kernel]")
    assert "kptr_restrict" in " ".join(table["notes"])
