"""record --exact: the counts, against arithmetic, and what it says when it cannot count."""
import errno
import os
import platform
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, CLOCKTICK, program, run, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
BARE = ("-nostdlib", "-static")
COLUMNS = "instructions,flops,fma,masked,loads,stores,load-bytes,store-bytes,branches,calls"


def count(*command, **options):
    return run("record", "--exact", "--", *command, **options)


def rows(key, *options, columns="instructions"):
    return view("report", "--by", key, "--columns", columns, *options)["rows"]


def instructions(key, *options):
    return {row[key]: row["instructions"] for row in rows(key, *options) if row["instructions"]}


def notes():
    return "\n".join(view("report")["notes"])


def totals():
    row, = rows("total", columns=COLUMNS)
    return [row[name] for name in COLUMNS.split(",")]


def test_every_column_matches_arithmetic():
    assert "counted 9,012 instructions" in count(program("exact/arithmetic.S", *BARE)).stderr
    assert totals() == [9012, 3000, 0, 0, 2002, 2001, 16000 + 40 + 7, 24000 + 40, 3000, 1000]
    assert instructions("function") == {"_start": 7012, "leaf": 1000, "tail": 1000}
    assert instructions("class") == {"branch": 3000, "scalar-fp": 2000, "vector-128": 2000, "integer": 2011, "other": 1}


@pytest.mark.skipif("avx512f" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX-512")
def test_masked_fused_multiply_add():
    count(program("exact/arithmetic.S", *BARE, "-DWIDE"))
    assert totals() == [9014, 3016, 1, 1, 2003, 2001, 16047 + 64, 24040, 3000, 1000]


def test_each_thread_has_its_own_counts():
    count(program("exact/workers.c", "-pthread"), 100)
    found = sorted(row["instructions"] for row in rows("thread", "--where", "function=step") if row["instructions"])
    assert found == list(range(1000, 100001, 1000))


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_killed_program_leaves_its_counts(linker):
    count(program("exact/workers.c", "-pthread", f"-fuse-ld={linker}"), 0, status=128 + signal.SIGKILL)
    assert instructions("function")["step"] == 12345
    assert "workers was killed" in notes()


def test_every_process_of_a_script_is_counted_once():
    Path("script").write_text(f"#!/bin/sh -e\nfor i in $(seq 50); do ({program('exact/arithmetic.S', *BARE)}); done\n")
    Path("script").chmod(0o755)
    count("./script")
    assert instructions("module")["arithmetic"] == 50 * 9012
    assert "killed" not in notes() and "natively" not in notes()


def test_generated_code_is_counted_as_it_was_when_it_ran():
    count(program("exact/hazards/code_protected.c"))
    assert instructions("mnemonic", "--where", "module=[jit]") == {"mov": 100, "ret": 100}


def test_it_counts_without_perf_event_open():
    done = subprocess.run([program("collect/deny.c"), str(errno.EPERM), CLOCKTICK, "record", "--exact", "--",
                           program("exact/arithmetic.S", *BARE)], capture_output=True, text=True, check=True)
    assert "sampled with ptrace" in done.stderr and totals()[0] == 9012


def test_the_program_outlives_a_killed_recorder():
    script = "echo ready; read line; /bin/echo $(seq 3); exit 0"
    with subprocess.Popen([CLOCKTICK, "record", "--exact", "--", "sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        recorder.kill()
        recorder.wait()
        assert recorder.communicate("go\n", timeout=60)[0] == "1 2 3\n"


def test_a_far_branch_is_named_and_the_program_goes_on():
    path = program("exact/obstacle.S", *BARE)
    count(path, status=7)
    assert f"natively from {address_of('obstacle', path)} in {path}" in notes() and totals()[0] == 4


def address_of(symbol, path):
    words = subprocess.check_output(["nm", path], text=True).split()
    return hex(int(words[words.index(symbol) - 2], 16))


def test_an_instruction_that_cannot_be_translated_is_named():
    """APX's REX2 prefix. A processor without it faults there, as it would have."""
    path = program("exact/unknown.S", *BARE, "-DBYTES=0xd5,0x00,0x90")
    native = subprocess.run([path]).returncode
    count(path, status=native if native > 0 else 128 - native)
    assert f"natively from {address_of('unknown', path)} in {path}" in notes() and "does not know" in notes()
    assert totals()[0] == 1


def test_an_instruction_that_the_decoder_lacks_is_counted_and_named():
    # AVX-IFMA's vpmadd52luq, and a vpermq without its W bit, which AMD's processors accept.
    for code in "0xc4,0xe2,0xf9,0xb4,0xc0", "0xc4,0xe3,0x7d,0x00,0xc0,0x00":
        path = program("exact/unknown.S", *BARE, f"-DBYTES={code}")
        if subprocess.run([path]).returncode == 7:
            break
    else:
        pytest.skip("this processor runs no instruction that the decoder is known to lack")
    count(path, status=7)
    assert f"does not know the instruction at {address_of('unknown', path)} in {path}" in notes()
    assert totals()[0] == 304 and instructions("mnemonic")["dec"] == 100
    assert instructions("address")[address_of("unknown", path)] == 100


def test_a_32_bit_child_runs_natively():
    path = program("exact/exit32.S", *BARE, "-m32")
    native = subprocess.run(["sh", "-c", f"{path}; exit $?"]).returncode
    if native != 7:
        pytest.skip("this kernel runs no 32-bit programs")
    count("sh", "-c", f"{path}; exit $?", status=7)
    assert f"{path} ran natively" in notes() and "32-bit" in notes()


def test_a_set_uid_child_runs_natively():
    shutil.copy("/bin/echo", "privileged")
    os.chmod("privileged", 0o4755)
    assert count("sh", "-c", "./privileged hello; true").stdout == "hello\n"
    assert "./privileged ran natively" in notes() and "set-uid" in notes()


@pytest.mark.parametrize("command, status, cause", [("no-such-command", 127, "not found"), ("./", 126, "directory")])
def test_a_command_that_cannot_run_leaves_no_result(command, status, cause):
    assert cause in count(command, status=status).stderr
    assert not Path("clocktick.ctk").exists()


@pytest.mark.parametrize("options", [["--stack-size", "8192"], ["-e", "cpu-clock"], ["-a"]])
def test_options_that_do_not_apply_are_refused(options):
    assert "--exact" in run("record", "--exact", *options, "--", "true", status=125).stderr


def test_the_runtime_needs_no_relocating():
    """Nothing does that for it, so a table of pointers would crash whichever programs reach it."""
    listed = subprocess.check_output(["readelf", "-r", BUILD / "src/exact/runtime/runtime"], text=True)
    assert "no relocations" in listed


def test_a_system_function_is_stored_in_full_once_it_matters():
    Path("sort.c").write_text("""
        #include <stdio.h>
        #include <stdlib.h>
        static int own(void) { return puts("once"); }
        int main(void) { for (int i = 0; i < 1000000; i++) random(); return own() < 0; }""")
    subprocess.run(["gcc", "-g", "sort.c", "-o", "sort"], check=True)
    run("record", "--exact", "./sort")
    entries = {row["function"]: row["entries"] for row in view("report", "--columns", "entries")["rows"]}
    assert (entries["puts"], entries["random"]) == (1, 1000000)
    cold, hot, own = (run("annotate", "--function", name).stdout for name in ("puts", "random", "own"))
    assert "hardly ran" in cold and "hardly ran" not in hot + own
    assert "random_r" in hot and "puts@plt" in own and 'return puts("once")' in own
