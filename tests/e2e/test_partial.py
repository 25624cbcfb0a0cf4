"""Results that do not cover the whole program say so, and pass no gate."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import CLOCKTICK, ROOT, run, view
from synthetic import Result
from test_result_files import alter

COUNT = ["stat", "-e", "page-faults"]


def sampled(path, note=None, lost=0, **run_fields):
    result = Result(**run_fields)
    result.measure(result.event("cycles", lost=lost), 100, location=result.at(result.function("f")))
    result.notes += [note] if note else []
    return result.save(path)


def assert_partial(path, reason, whole):
    report = view("report", path)
    assert reason in " ".join(report["partial"]) and any("only part" in note for note in report["notes"])
    run("merge", "-o", "merged.ctk", path)
    for pair in (whole, path), (path, whole), (whole, "merged.ctk"):
        assert "only part" in run("diff", *pair, "--fail-above", "1000%", status=1).stderr


@pytest.mark.parametrize("make, reason", [
    (lambda path: sampled(path, complete=0), "incomplete"),
    (lambda path: sampled(path, lost=5), "samples were lost"),
    (lambda path: sampled(path, literals="smt_on=0,delay_ns=1000"), "--delay"),
    (lambda path: sampled(path, note="su ran natively, so it and its children are not counted: why"), "not counted"),
    (lambda path: sampled(path, rank=1), "rank 1 of at least 2"),
    (lambda path: alter(sampled(path), "INSERT INTO chunks VALUES (1, 0, 0, x'00')"), "could not be read")])
def test_results_of_version_1(make, reason):
    make("part.ctk")
    assert_partial("part.ctk", reason, sampled("whole.ctk"))


@pytest.mark.parametrize("line, variables, reason", [
    ("-d 0.3 sleep 100", {}, "-d ended"),
    ("--delay 0.01 -d 0.3 sleep 100", {}, "--delay"),
    ("true", {"PMI_RANK": "0", "PMI_SIZE": "4"}, "rank 0 of 4")])
def test_recordings(line, variables, reason):
    run(*COUNT, "-o", "whole.ctk", "true")
    assert view("report", "whole.ctk")["partial"] == []
    run("diff", "whole.ctk", "whole.ctk", "--fail-above", "1%")
    run(*COUNT, "-o", "part.%r.ctk", *line.split(), env={**os.environ, **variables})
    assert_partial("part.0.ctk", reason, "whole.ctk")


def test_two_crashes_do_not_pass():
    files = [sampled(name, exit_status=139) for name in ("a.ctk", "b.ctk")]
    assert "signal 11" in run("diff", *files, "--fail-above", "1%", status=1).stderr


def test_a_result_that_is_cut_off_gives_what_it_holds():
    result = Result()
    event, place = result.event("cycles"), result.at(result.function("f"))
    for time in range(200_000):
        result.measure(event, time=time * time % 9_999_991, location=place)
    run("merge", "-o", "whole.ctk", result.save("source.ctk"))
    alter("whole.ctk", "VACUUM")  # puts the measurements last, as a long recording does
    whole = Path("whole.ctk").read_bytes()
    for kept in len(whole) - 1, len(whole) // 2:
        Path("cut.ctk").write_bytes(whole[:kept])
        row, = view("report", "cut.ctk", "--show", "samples")["rows"]
        assert row["function"] == "f" and 200_000 * (kept / len(whole) - 0.3) < row["cycles"] < 200_000
    assert_partial("cut.ctk", "could not be read", "whole.ctk")


@pytest.mark.parametrize("name", ["sampled", "exact"])
def test_every_cut_is_told(name):
    whole = (ROOT / "tests" / "results" / "1" / f"{name}.ctk").read_bytes()
    for kept in range(100, len(whole), 6000):
        Path("cut.ctk").write_bytes(whole[:kept])
        done = run("report", "cut.ctk", status=None)
        said = " ".join((done.stdout + done.stderr).split())
        assert done.returncode in (0, 1) and f"cut off at offset {kept} " in said


REUSE = """for i in 1 2 3; do
    echo 499 > /proc/sys/kernel/ns_last_pid
    awk 'BEGIN { for (i = 0; i < 1000; i++) a[i] = i }'
done"""


@pytest.mark.parametrize("options", ["-e page-faults -c 1", "--exact"])
def test_processes_that_had_one_id_have_a_row_each(options):
    """In a pid namespace of its own, where the next id can be chosen."""
    own_ids = ["--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run(["unshare", *own_ids, "sh", "-ec", REUSE]).returncode:
        pytest.skip("pid namespaces are not allowed here")
    if options == "--exact" and os.uname().machine != "x86_64":
        pytest.skip("needs x86-64")
    run(*own_ids, CLOCKTICK, "record", *options.split(), "sh", "-c", REUSE, tool="unshare")
    for key in "process", "thread":
        labels = [row[key] for row in view("report", "--by", key, "--where", f"{key}=awk")["rows"]]
        assert sorted(labels) == ["awk (500#2)", "awk (500#3)", "awk (500)"]
    assert [row["pid"] for row in view("report", "--by", "pid", "--where", "pid=500")["rows"]] == [500] * 3


def test_so_have_those_of_different_hosts():
    files = [sampled(f"{number}.ctk", rank=number, host=f"node{number}") for number in range(2)]
    run("merge", "-o", "job.ctk", *files)
    for named in files, ["job.ctk"]:
        rows = view("report", "--by", "process", *named)["rows"]
        assert sorted(row["process"] for row in rows) == ["model (100)", "model (100/2)"]
