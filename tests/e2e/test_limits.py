"""Recording under the limits that clusters set: it works, or it names the limit and leaves the program unstarted."""
import errno
import os
import resource
import signal
from pathlib import Path

import pytest

from harness import CLOCKTICK, plain_build_only, program, run, statistical, view
from recording import IS_ROOT, about, finish, needs_perf, ordinary_user, recording, started, stored, totals, work

pytestmark = needs_perf
MIB = 1 << 20
GIB = 1 << 30


def limited(limits, *command, **options):
    return run(*limits.split(), *command, tool="prlimit", **options)


@plain_build_only
@pytest.mark.parametrize("sampler", ["perf", "ptrace"])
@pytest.mark.parametrize("limits", [f"--stack={64 * GIB}: --as={GIB}", f"--as={80 * MIB}", f"--stack={128 * 1024}",
                                    f"--data={40 * MIB} --fsize={MIB} --memlock=0"])
@statistical
def test_what_runs_alone_runs_recorded(limits, sampler):
    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the stack limit cannot be raised")
    denial = [program("collect/deny.c"), errno.EPERM] * (sampler == "ptrace")
    # Touching pages gives samples in the kernel, whose symbols are large.
    limited(limits, *denial, CLOCKTICK, "record", "-g", "-e", "cpu-clock", work(), "touch", 4000, "early", 100)
    assert stored("runs")[0]["complete"] and totals("cpu-clock")["early"] == about(100)


@plain_build_only
@statistical
def test_debug_information_that_does_not_fit_costs_only_the_source_lines():
    Path("padding").write_bytes(bytes(64 * MIB))
    run("--add-section", ".debug_padding=padding", work(), "padded", tool="objcopy")
    run("--compress-debug-sections", "padded", tool="objcopy")
    limited(f"--data={48 * MIB}", CLOCKTICK, "record", "-e", "cpu-clock", "./padded", "early", 100)
    assert totals("cpu-clock")["early"] == about(100)
    assert any("does not fit in memory" in note for note in view("report", "--by", "line")["notes"])


def test_soft_limits_are_the_programs_alone():
    limits = "--fsize=0: --nofile=6: --cpu=100:"
    native = limited(limits, "cat", "/proc/self/limits").stdout
    assert limited(limits, CLOCKTICK, "record", "cat", "/proc/self/limits").stdout == native
    assert limited(limits, CLOCKTICK, "stat", "-r", 2, "-e", "cs", "cat", "/proc/self/limits").stdout == 2 * native


@plain_build_only
@pytest.mark.parametrize("command", ["record", "stat"])
@pytest.mark.parametrize("limit, option", [("--nofile=8", "-n"), ("--fsize=8192", "-f"), (f"--as={32 * MIB}", "-v"),
                                           (f"--data={8 * MIB}", "-d")])
def test_a_limit_that_is_too_low_is_named(command, limit, option):
    assert f"'ulimit {option}'" in limited(limit, CLOCKTICK, command, "mkdir", "ran", status=125).stderr
    assert os.listdir() == []


@plain_build_only
@pytest.mark.skipif(not IS_ROOT, reason="it takes a user of its own, whose tasks are counted")
def test_the_recorder_takes_four_tasks_before_the_program_starts():
    with ordinary_user() as (folder, _):
        for tasks in range(1, 6):
            with started("prlimit", f"--nproc={tasks}", "./clocktick", "record", "mkdir", "ran", cwd=folder,
                         user=65532, group=65532, extra_groups=[]) as recorder:
                errors = finish(recorder, 125 if tasks < 5 else 0)
            assert ("'ulimit -u'" in errors) == (tasks < 5) != (folder / "ran").exists()


def test_the_recorders_own_limits_do_not_signal_the_program():
    with recording(program("collect/listener.c")) as recorder:
        recorder.stdout.readline()
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (0, 0))
        assert "'ulimit -f'" in next(line for line in recorder.stderr if "the program runs on" in line)
        recorder.send_signal(signal.SIGUSR1)
        assert recorder.stdout.readline() == f"{int(signal.SIGUSR1)} 0\n"
        assert recorder.communicate(timeout=60)[0] == "" and recorder.returncode == 5


@plain_build_only
def test_a_recorder_that_runs_out_of_memory_stands_by_the_program():
    script = f"trap 'echo got' USR1; read line; {work()} early 300; until read line; do :; done; echo done; exit 3"
    with recording("-g", "sh", "-c", script) as recorder:
        resource.prlimit(recorder.pid, resource.RLIMIT_DATA, (2 * MIB, 2 * MIB))
        recorder.stdin.write("\n")
        recorder.stdin.flush()
        next(line for line in recorder.stderr if "out of memory" in line and "the program runs on" in line)
        recorder.send_signal(signal.SIGUSR1)
        assert recorder.stdout.readline() == "got\n"
        assert recorder.communicate("\n", timeout=60)[0] == "done\n" and recorder.returncode == 3
    assert not stored("runs")[0]["complete"]


@plain_build_only
@pytest.mark.parametrize("variable", ["CRASH_BY_ABORT", "CRASH_BY_FAULT"])
def test_a_recorder_that_crashes_stands_by_the_program(variable):
    environment = {**os.environ, variable: "1", "LD_PRELOAD": str(program("collect/crash.c", "-shared", "-fPIC"))}
    script = f"trap 'echo got' USR1; echo; {work()} early 300; until read line; do :; done; echo done; kill $$"
    with started(CLOCKTICK, "record", "sh", "-c", script, env=environment) as recorder:
        recorder.stdout.readline()
        next(line for line in recorder.stderr if "crashed" in line and "the program runs on" in line)
        recorder.send_signal(signal.SIGUSR1)
        assert recorder.stdout.readline() == "got\n"
        assert recorder.communicate("\n", timeout=60)[0] == "done\n" and recorder.returncode == -signal.SIGTERM
