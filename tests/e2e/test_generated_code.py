"""Code that has no file behind it: a JIT's, a trampoline, and a program's own once it has been moved."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, program, run, statistical, view
from test_symbols import assert_split, in_private_mounts, notes, record, share_by, tool

pytestmark = statistical

JIT_NAMES = "JS:*heavy app.js:1", "JS:*light app.js:9"


@pytest.mark.parametrize("manner", ["before", "after", "unfinished", "rewritten", "dump"])
def test_jit(manner):
    Path(record(program("symbols/jit.c"), manner).stdout.strip()).unlink(missing_ok=True)
    assert_split(*JIT_NAMES)


@pytest.mark.parametrize("manner, cause", [("never", "perf-PID.map"), ("partly", "had not listed it")])
def test_code_that_is_not_announced(manner, cause):
    Path(record(program("symbols/jit.c"), manner).stdout.strip()).unlink(missing_ok=True)
    assert share_by("module")["[jit]"] > 95
    assert cause in notes()


def test_exact_counts_of_code_that_is_listed_late():
    os.unlink(run("record", "--exact", "--", program("symbols/jit.c"), "after").stdout.strip())
    rows = view("report", "--columns", "instructions", "--where", "module=[jit]")["rows"]
    assert {row["function"] for row in rows} == set(JIT_NAMES)


def test_the_map_of_a_short_lived_container():
    script = """exec 3<"$1"; mount -t tmpfs none /tmp; cat <&3 >/tmp/jit; chmod +x /tmp/jit
        exec unshare --pid --fork /tmp/jit after"""
    record(*in_private_mounts(script, program("symbols/jit.c", "-DSECONDS=0.03")))
    found = share_by("function", "--where", "module=[jit]")
    assert found.keys() == set(JIT_NAMES)


def test_a_jvm_that_writes_its_map_twice():
    tool("javac", "-d", ".", PROGRAMS / "symbols/Twice.java")
    done = run("record", "-e", "cpu-clock:u", "--", "java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
               "-XX:TieredStopAtLevel=1", "-XX:-Inline", "-cp", ".", "Twice")
    os.unlink(done.stdout.strip())
    found = share_by("function", "--where", "module=[jit]")
    assert found["void Twice.late()"] > 40 and found.get("[unknown]", 0) < 5


def test_the_jitdump_of_node():
    record("node", "--perf-prof", "-e",
           "function spin(s) { for (let i = 0; i < 1e6; i++) s = (s * s + i) | 0; return s }"
           "for (let i = 0, s = 1; i < 200; i++) s = spin(s)")
    found = share_by("function", "--where", "module=[jit]")
    assert sum(share for name, share in found.items() if "spin" in name or "[eval]" in name) > 90


def test_a_trampoline_counts_for_its_procedure():
    run("record", "--exact", "--", program("symbols/trampoline.f90", "-O0"), "1000")
    rows = view("report", "--columns", "instructions", "--by", "function,mnemonic", "--top", 0)["rows"]
    assert {row["mnemonic"]: row["instructions"] for row in rows if row["function"] == "model::add"}["jmp"] == 1000
    assert not {"[jit]", "[stack]"} & {row["module"] for row in rows}


@pytest.mark.parametrize("stacks", [[], ["-g"]])
def test_a_sampled_trampoline_is_not_taken_for_a_jit(stacks):
    run("record", *stacks, "-e", "cpu-clock:u", "--", program("symbols/trampoline.f90", "-O0"), "3000000")
    found = share_by("function")
    assert found.get("[unknown]", 0) < 2 and "perf-PID.map" not in notes()
    assert "[trampoline]" not in found or not stacks


@pytest.mark.parametrize("mode", ["-g", "--exact"])
def test_text_on_anonymous_pages(mode):
    run("record", mode, "--", program("symbols/moved_text.c", "-pthread"), "move", "0.2")
    top = view("report", "--by", "function,line")["rows"][0]
    assert (top["function"], top["module"], Path(top["file"]).name) == ("heavy", "moved_text", "moved_text.c")


@pytest.mark.parametrize("change", ["move", "exit"])
def test_attaching_after_text_has_moved_or_the_main_thread_has_ended(change):
    with subprocess.Popen([program("symbols/moved_text.c", "-pthread"), change, "60"], stdout=subprocess.PIPE) as job:
        try:
            job.stdout.readline()
            run("record", "-g", "-e", "cpu-clock:u", "-p", job.pid, "-d", "0.4")
        finally:
            job.kill()
    assert share_by("function")["heavy"] > 80
    assert view("report", "--callers", "heavy")["rows"][0]["function"] == "work"
