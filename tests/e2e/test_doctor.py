"""doctor's verdicts are what record then finds."""
import errno
import re
import subprocess

import pytest

from harness import CLOCKTICK, program, run, view
from recording import needs_no_pmu, needs_paranoid_2, needs_perf, ordinary_user

RECORDS = {
    "Hardware counters": "-e cycles",
    "Software events": "-e page-faults",
    "Breakpoints": "-e mem:0x1000:w",
    "Tracepoints": "-e sched:sched_switch",
    "Kernel code": "-e cpu-clock:k",
    "Whole CPUs": "-a",
    "Time sampling": "-e cpu-clock",
    "Call stacks": "-g",
}


def findings(text):
    rows = re.findall(r"^(\S.*?) +(yes|no) +(.*(?:\n .*)*)", text, re.MULTILINE)
    return {subject: (verdict == "yes", " ".join(detail.split())) for subject, verdict, detail in rows}


def test_the_verdicts_agree_with_record():
    found = findings(run("doctor").stdout)
    assert {subject: found[subject][0] for subject in RECORDS} == {
        subject: run("record", *options.split(), "true", status=None).returncode == 0
        for subject, options in RECORDS.items()}


@needs_perf
@needs_no_pmu
def test_a_missing_pmu_is_explained():
    works, detail = findings(run("doctor").stdout)["Hardware counters"]
    assert not works and "no PMU" in detail and "bare metal" in detail


@needs_paranoid_2
def test_an_ordinary_user_is_told_what_to_change():
    with ordinary_user() as (_, run_there):
        text = run_there("./clocktick", "doctor").stdout
    found = findings(text)
    assert found["Time sampling"][0] and found["Call stacks"][0]
    assert not found["Kernel code"][0] and not found["Whole CPUs"][0]
    assert "'sudo sysctl kernel.perf_event_paranoid=0'" in text


def test_a_seccomp_filter_is_named_once():
    text = subprocess.check_output([program("collect/deny.c"), str(errno.EPERM), CLOCKTICK, "doctor"], text=True)
    found = findings(text)
    assert not any(found[subject][0] for subject in RECORDS if subject not in ("Time sampling", "Call stacks"))
    assert text.count("a seccomp filter") == 1


def test_json_has_the_same_findings():
    assert {row["subject"]: row["works"] for row in view("doctor")["rows"]} == {
        subject: works for subject, (works, _) in findings(run("doctor").stdout).items()}


@needs_no_pmu
def test_there_is_nothing_to_verify_without_a_pmu():
    assert "no PMU" in run("doctor", "--verify", status=1).stderr


@pytest.mark.parametrize("argument", ["extra", "--fix"])
def test_misuse(argument):
    assert argument in run("doctor", argument, status=2).stderr
