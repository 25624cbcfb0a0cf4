"""Call stacks: that they reach the start of the thread, and above all that no frame in them is wrong.

The programs do their work in functions whose names say what the stack above must be.
"""
import errno
import itertools
import math
import os
import platform
import pty
import random
import re
import resource
import shutil
import subprocess
import termios
from pathlib import Path

import pytest

from harness import BUILD, CLOCKTICK, PROGRAMS, is_sanitized, program, require, run, statistical, view
from recording import MS, skip_unless_allowed, started, stored, totals

pytestmark = statistical

CUT_SHORT = "[stack cut short]"


class Stack:
    """A call path, outermost first, and the samples at its end."""

    def __init__(self, row):
        self.is_whole = row["path"][0] != CUT_SHORT
        self.path = [name for name in row["path"] if name != CUT_SHORT]
        self.samples = row["cpu-clock:self"]

    def ends_with(self, *names):
        return self.path[-len(names):] == list(names)

    def agrees_with(self, *truth):
        """Whether it is the truth from `main` on or, if cut short, an inner part of that."""
        return self.ends_with(*(truth if self.is_whole else truth[-len(self.path):]))


def tree():
    return view("report", "--tree", "--no-inline", "--skid", "raw", "--show", "samples")


def stacks_of_result():
    return [Stack(row) for row in tree()["rows"] if row["cpu-clock:self"]]


def record(*command, options=(), **keywords):
    run("record", "-g", "-e", "cpu-clock", *options, "--", *command, **keywords)
    return stacks_of_result()


def working_in(stacks, prefix):
    return [stack for stack in stacks if stack.path[-1].startswith(prefix)]


def share(stacks, condition):
    total = sum(stack.samples for stack in stacks)
    assert total >= 40
    return sum(stack.samples for stack in stacks if condition(stack)) / total


def whole_share(stacks):
    return share(stacks, lambda stack: stack.is_whole)


def test_stacks_pass_through_a_library_that_was_just_loaded():
    library = program("stacks/plugins.c", "-DLIBRARY", "-shared", "-fPIC")
    stacks = record(program("stacks/plugins.c"), *[shutil.copy(library, f"./{i}.so") for i in range(150)])
    truth = ("main", "call_back", "called_back", "work")
    assert share(working_in(stacks, "work"), lambda stack: stack.is_whole and stack.ends_with(*truth)) >= 0.98


def test_python_stacks_reach_main():
    script = """if True:
        import json, re, time
        while time.process_time() < 2:
            rows = json.loads(json.dumps([{"name": str(i)} for i in range(5000)]))
            rows.sort(key=lambda row: re.sub("1", lambda match: "x", row["name"]))
        """
    assert share(record("/usr/bin/python3", "-c", script), lambda stack: "Py_BytesMain" in stack.path) >= 0.99


def test_deep_recursion_of_an_interpreter_reaches_main():
    script = """if True:
        import time
        def descend(depth):
            while depth == 0 and time.process_time() < 1:
                sum(range(100000))
            return depth and sum(map(descend, [depth - 1]))
        descend(300)
        """
    deep = [stack for stack in record("/usr/bin/python3", "-c", script) if not stack.is_whole or len(stack.path) > 600]
    assert share(deep, lambda stack: stack.is_whole and "Py_BytesMain" in stack.path) >= 0.98


def test_example_stacks_reach_main_or_their_threads_start():
    two_threads = {**os.environ, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    stacks = record(BUILD / "examples" / "climate", 16, env=two_threads)
    assert whole_share(stacks) >= 0.99
    holders = {"dynamics::advect": "dynamics::transport", "ocean::conjugate_gradients": "ocean::mix_ocean"}
    for routine, holder in holders.items():
        under_main = [stack for stack in working_in(stacks, routine) if "main" in stack.path]
        assert under_main and all(stack.path[-4:-2] == [holder, "GOMP_parallel"] for stack in under_main)


ONLY_DEBUG_FRAME = ["-fno-asynchronous-unwind-tables"]
ONLY_FRAME_POINTERS = ["-fno-asynchronous-unwind-tables", "-g0", "-fno-omit-frame-pointer"]


@pytest.mark.parametrize("kind, flags, callers", [
    ("plain", [], ["main", "run", "plain"]),
    ("plain", ["-static"], ["main", "run", "plain"]),
    ("plain", ONLY_DEBUG_FRAME, ["main", "run", "plain"]),
    ("realigned", [], ["main", "run", "realigned"]),
    ("thread", [], ["run", "plain"]),
])
def test_frames_are_unwound(kind, flags, callers):
    stacks = working_in(record(program("stacks/frames.c", *flags), kind), "work")
    assert share(stacks, lambda stack: stack.is_whole and stack.ends_with(*callers, "work")) == 1


def test_code_without_tables_is_unwound_by_frame_pointers_as_far_as_calls_confirm():
    stacks = working_in(record(program("stacks/frames.c", *ONLY_FRAME_POINTERS), "plain"), "work")
    assert share(stacks, lambda stack: stack.path == ["main", "run", "plain", "work"]) == 1
    assert "no unwind information" in " ".join(tree()["notes"])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_assembly_without_tables_is_unwound_by_its_epilogue():
    stacks = record(program("stacks/kernels.c"))
    for kernel in "work_realigned", "work_pushed":
        assert share(working_in(stacks, kernel),
                     lambda stack: stack.is_whole and stack.ends_with("main", "multiply", kernel)) >= 0.98


@pytest.mark.parametrize("kind", ["signalled", "under_jit"])
def test_stacks_pass_through_signal_frames_and_jit_code(kind):
    stacks = working_in(record(program("stacks/frames.c"), kind), "work")
    assert share(stacks, lambda stack: stack.is_whole and f"main run {kind} " in " ".join(stack.path)) == 1


@pytest.mark.parametrize("flags", [[], ["-DLARGE"]])
def test_stacks_lead_from_a_signal_stack_back_to_the_threads_own(flags):
    stacks = working_in(record(program("stacks/frames.c", *flags), "on_signal_stack"), "work")
    assert share(stacks, lambda stack: stack.is_whole and stack.ends_with("handler", "plain", "work")
                 and "main run on_signal_stack " in " ".join(stack.path)) == 1


@pytest.mark.parametrize("flags", [[], ["-DLARGE"]])
def test_a_fibers_stack_is_whole_at_its_start(flags):
    stacks = working_in(record(program("stacks/frames.c", *flags), "in_fiber"), "work")
    assert share(stacks, lambda stack: stack.is_whole and stack.path[1:] == ["fiber", "plain", "work"]
                 and stack.path[0] != "[unknown]") == 1


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_32_bit_code_is_named_as_the_cause():
    record(program("stacks/i386.c", "-m32", "-nostdlib", "-static"))
    assert "in 32-bit code" in " ".join(tree()["notes"])


@pytest.mark.parametrize("kind, flags", [("in_vdso", []), ("in_stubs", []), ("in_stubs", ["-fuse-ld=lld"])])
def test_stacks_start_in_the_vdso_and_in_stubs(kind, flags):
    stacks = record(program("stacks/frames.c", *flags), kind, options=["-F", 5000])
    assert share(stacks, lambda stack: f"main run {kind}" in " ".join(stack.path)) > 0.9
    assert all(stack.is_whole for stack in stacks if stack.path[-1].endswith("@plt"))


def test_kernel_frames_stand_on_user_frames():
    skip_unless_allowed(1)
    stacks = record(program("stacks/frames.c"), "in_kernel")
    assert share(stacks, lambda stack: "main run in_kernel getppid entry_" in " ".join(stack.path)) > 0.2


@pytest.mark.parametrize("flags", [[], ["-O3", "-mavx2", "-no-pie", "-fno-pie"]])
def test_routines_with_large_arrays_reach_main(flags):
    if "-mavx2" in flags and "avx2" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs a CPU with AVX2")
    model = program("stacks/model.f90", "-frecursive", "-fstack-arrays", "-fno-inline", *flags)
    stacks = working_in(record(model), "physics::")
    steps = ["main", "model", "physics::advance"]
    truths = [steps + rest for rest in ([], ["physics::smooth"], ["physics::convect"],
                                        ["physics::convect", "physics::smooth"])]
    for stack in stacks:
        require(any(stack.agrees_with(*truth) for truth in truths), stack.path)
    assert whole_share(stacks) >= 0.99


def allow_large_stacks():
    resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]))


@pytest.mark.parametrize("kibibytes, threads", [(64, 1), (1024, 2), (8192, 2)])
def test_callers_of_fixed_and_automatic_arrays_get_their_shares(kibibytes, threads):
    arrays = program("stacks/arrays.f90", "-cpp", f"-DWORDS={kibibytes * 128}", "-fopenmp", "-fstack-arrays",
                     "-fno-inline")
    variables = {"OMP_NUM_THREADS": str(threads), "OMP_STACKSIZE": "64M", "OMP_WAIT_POLICY": "passive"}
    stacks = record(arrays, 60 // threads, env={**os.environ, **variables}, preexec_fn=allow_large_stacks)
    assert whole_share(stacks) >= 0.98  # there are fewer readings on a busy machine
    for routine in ("transforms::fixed", "transforms::automatic"):
        under = [stack for stack in stacks if routine in stack.path]
        assert share(under, lambda stack: "transforms::wind" in stack.path) == pytest.approx(0.75, abs=0.15)


@pytest.mark.parametrize("mode, flags", [("steady", []), ("varying", ["-O0"]), ("thread", [])])
def test_deep_recursion_has_exactly_its_depth(mode, flags):
    stacks = working_in(record(program("stacks/recursion.c", *flags), mode), "work_at_")
    for stack in stacks:
        depth = int(stack.path[-1].removeprefix("work_at_"))
        require(stack.agrees_with("repeat", *["descend"] * depth, stack.path[-1]), stack.path)
    assert whole_share(stacks) >= 0.99


def test_a_program_that_is_gone_before_its_samples_are_unwound_reaches_main():
    stacks = working_in(record(program("stacks/brief.c"), options=["-F", 2000]), "work")
    assert share(stacks, lambda stack: stack.is_whole and stack.ends_with("main", *["descend"] * 1000, "work")) == 1


def two_callers(*flags, work):
    stacks = working_in(record(program("stacks/two_callers.c", *flags), *work), "work_for_")
    for stack in stacks:
        require(stack.agrees_with("main", "caller_" + stack.path[-1][-1], "large", stack.path[-1]), stack.path)
    return stacks


QUICK, SLOW = (5000, 5000), (50_000_000, 50_000_000)
RARE = (20_000_000, 200_000)


@pytest.mark.parametrize("flags, work", [([], QUICK), ([], SLOW), (["-DBY_POINTER"], QUICK)])
def test_callers_at_one_depth_are_told_apart(flags, work):
    assert whole_share(two_callers(*flags, work=work)) >= 0.99


def test_a_rare_caller_of_a_library_is_never_taken_for_the_usual_one():
    library = program("stacks/two_callers.c", "-DLIBRARY", "-shared", "-fPIC")
    assert whole_share(two_callers("-DUSE_LIBRARY", library, work=RARE)) >= 0.95


def test_samples_that_share_a_reading_widen_the_interval():
    """Holds cost too much to keep up with this rate, so most samples repeat one."""
    record(program("stacks/two_callers.c"), *QUICK, options=["-F", 10000])
    text = run("report", "--callers", "large").stdout
    samples = int(re.search(r"from ([\d,]+) samples", text)[1].replace(",", ""))
    independent = 196 * math.sqrt(0.5 * 0.5 / samples)
    assert float(re.search(r"±([\d.]+) +caller_a", text)[1]) > 1.5 * independent


def test_views_say_that_cut_stacks_lower_their_numbers(without_ptrace):
    done = run(errno.EPERM, CLOCKTICK, "record", "-g", "--", program("stacks/two_callers.c"), *QUICK,
               tool=without_ptrace)
    assert "ptrace may not hold the program" in done.stderr
    for command in (["report", "--tree"], ["report", "--callers", "large"], ["export", "--to", "folded"],
                    ["export", "--to", "pprof"]):
        done = run(*command)
        assert "may be that much too low" in " ".join((done.stdout + done.stderr).split()), command
    assert "cut short" not in run("report").stdout


@pytest.mark.parametrize("flags", [[], ["-DBY_POINTER"], ["-O0"]])
def test_frame_pointers_lead_beyond_the_copy_where_no_thread_can_be_held(flags, without_ptrace):
    binary = program("stacks/two_callers.c", "-fno-omit-frame-pointer", *flags)
    run(errno.EPERM, CLOCKTICK, "record", "-g", "-e", "cpu-clock", "--", binary, *QUICK, tool=without_ptrace)
    stacks = working_in(stacks_of_result(), "work_for_")
    assert share(stacks, lambda stack: stack.ends_with("main", "caller_" + stack.path[-1][-1], "large",
                                                       stack.path[-1])) >= 0.99


def test_a_caller_without_a_frame_pointer_is_not_passed_over(without_ptrace):
    """The kernel's chain goes from the library straight to whatever the register held in the program."""
    library = program("stacks/two_callers.c", "-DLIBRARY", "-shared", "-fPIC", "-fno-omit-frame-pointer")
    binary = program("stacks/two_callers.c", "-DUSE_LIBRARY", "-fomit-frame-pointer", library)
    run(errno.EPERM, CLOCKTICK, "record", "-g", "-e", "cpu-clock", "--", binary, *QUICK, tool=without_ptrace)
    stacks = working_in(stacks_of_result(), "work_for_")
    assert share(stacks, lambda stack: not stack.is_whole and
                 stack.path == ["caller_" + stack.path[-1][-1], "large", stack.path[-1]]) >= 0.99


def random_program(seed):
    """Three layers of three functions, some called by pointer, whose frame sizes often add up alike.
    Each path through them ends in its own work_ function, and some paths are rare and brief."""
    chance = random.Random(seed)
    paths = ["".join(path) for path in itertools.product("012", repeat=3)]
    lines = ['#include "work.h"', *(f"WORK(work_{path})" for path in paths),
             f"static void (*const works[])(long) = {{{', '.join('work_' + path for path in paths)}}};"]
    calls = "works[path](count);"
    for layer in reversed(range(3)):
        choices = []
        for index in range(3):
            name = callee = f"layer{layer}_{index}"
            size = 1024 * chance.randint(1, 12)
            lines.append(f"WHOLE static void {name}(int path, long count) "
                         f"{{ char array[{size}]; KEEP(array); {calls} KEEP(array); }}")
            if chance.random() < 0.25:
                callee = name + "_pointer"
                lines.append(f"static void (*volatile {callee})(int, long) = {name};")
            choices.append(f"if (path / {3 ** (2 - layer)} % 3 == {index}) {callee}(path, count);")
        calls = " else ".join(choices)
    counts = ", ".join(str(chance.choice([10_000, 100_000, 3_000_000])) for _ in paths)
    lines.append(f"int main(void) {{ static const long counts[] = {{{counts}}};"
                 f"for (int path = 0; cpu_seconds() < 1; path = (path + 1) % {len(paths)})"
                 f"{{ long count = counts[path]; {calls} }} }}")
    return "\n".join(lines)


def test_no_frame_is_wrong_in_random_call_graphs():
    stacks = []
    for seed in range(int(os.environ.get("CLOCKTICK_STACK_SEEDS", 3))):
        Path("random.c").write_text(random_program(seed))
        subprocess.run(["gcc", "-O2", "-I", PROGRAMS / "stacks", "random.c", "-o", "random"], check=True)
        stacks += working_in(record("./random", options=["--stack-size", 512, "-F", 5000]), "work_")
    for stack in stacks:
        layers = [f"layer{layer}_{index}" for layer, index in enumerate(stack.path[-1].removeprefix("work_"))]
        require(stack.agrees_with("main", *layers, stack.path[-1]), stack.path)
    assert whole_share(stacks) >= 0.9


def may_raise_priority():
    return int(subprocess.check_output(["nice", "-n", "-40", "nice"], stderr=subprocess.DEVNULL)) == -20


@pytest.mark.skipif(not may_raise_priority(), reason="it takes the right to raise a thread's priority")
def test_a_thousand_busy_threads_keep_their_stacks():
    """A stall of the rings' reader spoils one run. A reader without priority loses most samples of every run."""
    def lost_per_sample():
        stacks = record(program("stacks/many_threads.c", "-pthread"), 1000, 2, start_new_session=True)
        assert whole_share(stacks) >= 0.99
        return stored("events")[0]["lost"] / sum(stack.samples for stack in stacks)

    assert any(lost_per_sample() < 0.25 for _ in range(3))


@pytest.mark.skipif(is_sanitized(), reason="the sanitizers cannot run under a limit on memory")
def test_a_stalled_recorder_thins_samples_of_time_and_keeps_their_total():
    """A stopped terminal blocks the progress line, and with it unwinding. The limit keeps the backlog short."""
    terminal, side = pty.openpty()
    termios.tcflow(side, termios.TCOOFF)
    command = ["record", "-g", "-e", "cpu-clock", "-F", 2000, "sh", "-c",
               f"sleep 0.5; {program('stacks/recursion.c', '-DTIME_SCALE=0.4')} steady; echo"]
    with started("prlimit", "--data=200000000", CLOCKTICK, *command, stderr=side,
                 env={**os.environ, "TERM": "xterm"}) as recorder:
        os.close(side)
        recorder.stdout.readline()
        os.close(terminal)
        assert recorder.wait(60) == 0
    assert "left out at random" in " ".join(tree()["notes"])
    assert sum(totals("cpu-clock").values()) == pytest.approx(1000 * MS, rel=0.3)
    assert whole_share(stacks_of_result()) >= 0.95


def test_more_threads_than_cpus_have_whole_stacks_and_their_own_callers():
    assert whole_share(record(program("stacks/team.c", "-pthread", "-D_GNU_SOURCE"))) >= 0.8  # on a busy machine too
    rows = view("report", "--tree", "--where", "thread=even*")["rows"]
    assert {name for row in rows for name in row["path"] if name in ("run_even", "run_odd")} == {"run_even"}
