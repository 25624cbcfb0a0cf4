"""A thread that is held to read its stack behaves as it does natively. With the smallest copy, every thread is."""
import os
import random
import shutil
import signal
import time

import pytest

from harness import CLOCKTICK, program, run, statistical
from recording import IS_ROOT, finish, needs_perf, ordinary_user, started, state, wait_for, work
from test_ptrace_sampler import beside_a_setuid_copy, calls
from test_stacks import stacks_of_result, whole_share

pytestmark = needs_perf
HOLDING = ["record", "-e", "cpu-clock", "-g", "--stack-size", 64, "-F", 2000, "--"]


@pytest.mark.parametrize("kind", ["epoll_wait", "sigtimedwait", "signals", "write", "sendmsg", "splice", "random"])
def test_calls_are_not_disturbed(kind):
    assert run(*HOLDING, calls(), kind, 200).stdout == "intact\n"
    if kind in ("signals", "write", "random"):  # on a busy machine the others may never be found running
        assert any("main" in stack.path and stack.is_whole for stack in stacks_of_result())


def test_a_thread_with_a_small_stack_is_never_held(without_ptrace):
    done = run(1, CLOCKTICK, "record", "-g", program("stacks/frames.c"), "plain", tool=without_ptrace)
    assert "ptrace" not in done.stderr


@statistical
def test_large_stacks_need_no_privilege():
    with ordinary_user() as (folder, run_there):
        shutil.copy(program("stacks/two_callers.c"), folder)
        run_there("./clocktick", "record", "-g", "-e", "cpu-clock", "./two_callers", 50000, 50000)
        os.chdir(folder)
        assert whole_share(stacks_of_result()) >= 0.97


@pytest.mark.skipif(not IS_ROOT, reason="it takes a setuid program of another user's")
def test_a_setuid_program_keeps_its_privilege():
    with beside_a_setuid_copy() as run_there:
        assert run_there("./clocktick", *HOLDING, "./calls", "busy-setuid", 40).stdout == "intact\n"


def test_a_debugger_takes_the_program_over():
    with started(CLOCKTICK, *HOLDING, program("stacks/debugger.c")) as recorder:
        assert recorder.stdout.readline() == "stepped\n"
        finish(recorder)


def test_job_control():
    with started(CLOCKTICK, *HOLDING, "sh", "-c", f"echo $$; exec {work()} early 100000") as recorder:
        pid = int(recorder.stdout.readline())
        for _ in range(10):
            time.sleep(0.03)
            os.kill(pid, signal.SIGSTOP)
            wait_for(lambda: state(pid) == "T")
            os.kill(pid, signal.SIGCONT)
            wait_for(lambda: state(pid) == "R")
        recorder.send_signal(signal.SIGINT)
        finish(recorder, -signal.SIGINT)


@pytest.mark.parametrize("kind", ["signals", "patient"])
def test_the_program_outlives_a_killed_recorder(kind):
    for _ in range(5):
        with started(CLOCKTICK, *HOLDING, "sh", "-c", f"echo; exec {calls()} {kind} 120") as recorder:
            recorder.stdout.readline()
            time.sleep(random.uniform(0.04, 0.12))
            recorder.kill()
            assert recorder.communicate(timeout=60)[0] == "intact\n"
