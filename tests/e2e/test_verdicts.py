"""A verdict is right or withheld, waiting is not work, and a run that is mostly not in its own code says so."""
import os
import re

import pytest

from harness import CLOCKTICK, program, run, shares, view
from machines import become
from synthetic import COUNTED, Result

MS = 10**6
SECOND = 10**9
KERNEL = 2
LOAD, STORE, ADD = (bytes.fromhex(code) for code in ("488b07", "488907", "4801c8"))
ASLEEP, IN_KERNEL = "asleep or blocked for 95% of 2.00 s", "spent 95% of its CPU time in the kernel"


def accounted(code=ADD, cpus=1.0, kernel=0.0, ready=0.0, **run_fields):
    """Two seconds in which that many CPUs were busy, in the kernel or waited for. Samples hit one instruction."""
    result = Result(duration=2 * SECOND, **run_fields)
    clock = result.event("cpu-clock", unit="ns", period=MS)
    location = result.at(result.function("solve", code))
    result.measure(clock, round(2000 * (cpus - kernel)), time=MS, value=MS, location=location)
    counter = dict(method=COUNTED, is_background=1)
    whole_run = dict(time=2 * SECOND, span=2 * SECOND, thread=0)
    use = result.event("os.cpu-use", unit="CPUs", scale=1e-6, is_level=1, **counter)
    result.measure(use, value=round(cpus * 1e6), **whole_run)
    for name, share in ("os.kernel-time", kernel), ("os.ready-time", ready):
        result.measure(result.event(name, unit="ns", **counter), value=round(share * 2 * SECOND), **whole_run)
    return result


def notes(*arguments):
    return " ".join(view(*arguments)["notes"])


def stalls():
    return view("report", "--analysis", "stalls")["verdict"]


@pytest.mark.parametrize("code, verdict", [
    (LOAD, "may be waiting for data: up to 100% .* read memory, and 0% "),
    (STORE, "may be waiting for data: up to 0% .* read memory, and 100% "),
    (ADD, "^Data is not the limit: at most 0%")], ids=["load", "store", "add"])
def test_data_is_ruled_out_only_if_neither_loads_nor_stores_take_the_time(code, verdict):
    accounted(code).save()
    assert re.search(verdict, stalls())


def test_a_real_loop_whose_stores_miss_waits_for_data(monkeypatch):
    become("virtual", monkeypatch)
    run("record", "--analysis", "stalls", program("verdicts/stores.c"))
    assert re.search(r"may be waiting for data.* is in scatter \(", stalls())


@pytest.mark.parametrize("use, remark, verdict", [
    (dict(cpus=0.05), ASLEEP, "^Most of the time is spent off the CPU.*Data is not the limit"),
    (dict(kernel=0.95), IN_KERNEL, "^Most of the time goes to the kernel.*cannot tell what limits them.$"),
    (dict(cpus=0.05, ready=0.95), None, "^Data is not the limit"),
    (dict(cpus=0.7, kernel=0.2), None, "^Data is not the limit")], ids=["asleep", "kernel", "crowded", "busy"])
def test_time_that_is_not_in_the_program_s_code(use, remark, verdict):
    accounted(**use).save()
    assert remark in notes("report") if remark else not notes("report")
    assert re.search(verdict, stalls())
    assert not notes("report", "--where", "function=solve")


def test_code_that_the_result_lacks_gets_no_verdict():
    result = accounted(cpus=0.9)
    result.measure(1, 2000, time=MS, value=MS, location=result.at(result.function("generated")))
    result.save()
    assert stalls().startswith("The result lacks the instructions")


def test_one_sleeping_rank_is_not_the_whole_job():
    files = [accounted(cpus=1 if rank else 0.05, rank=rank).save(f"{rank}.ctk") for rank in range(3)]
    assert f"In 1 of the 3 ranks or runs, the program was {ASLEEP}" in notes("report", *files)
    assert not notes("report", *files, "--where", "rank=1")


@pytest.mark.parametrize("command, remark", [
    (["sleep", "1"], "asleep or blocked"),
    (["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=200"], "of its CPU time in the kernel")],
    ids=["asleep", "kernel"])
def test_a_real_run_ends_with_the_remark(command, remark):
    assert remark in " ".join(run("record", "--", *command).stderr.split())
    assert remark in notes("report")


@pytest.mark.parametrize("has_stacks", [True, False])
def test_the_kernel_and_the_clock_are_waiting_only_where_a_polling_loop_calls_them(has_stacks):
    result = Result()
    clock = result.event("cpu-clock", unit="ns")
    libc, kernel = result.add("modules", path="/lib/libc.so.6"), result.add("modules", path="[kernel]", kind=KERNEL)
    solve = result.at(result.function("solve"))
    yielding, timing = (result.at(result.function(name, module=libc)) for name in ("__sched_yield", "clock_gettime"))
    schedule = result.at(result.function("schedule", module=kernel))
    for stage, caller in enumerate([solve, yielding]):
        stack = dict(stack=result.stack(caller)) if has_stacks else {}
        result.measure(clock, 10, time=3 * stage + 1, location=caller)
        result.measure(clock, 100 * (stage + 1), time=3 * stage + 2, location=schedule, **stack)
        result.measure(clock, 20, time=3 * stage + 3, location=timing, **stack)
    result.save()
    rows = view("report", "--by", "activity", "--show", "samples")["rows"]
    assert {row["activity"]: row["cpu-clock"] for row in rows} == {"work": 130, "spin-wait": 230}


def test_a_rank_that_yields_in_a_barrier_is_waiting():
    allowed = dict(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMPI_MCA_mpi_yield_when_idle="1")
    job = program("verdicts/late_rank.f90", compiler="mpif90.openmpi")
    run("--oversubscribe", "-n", 2, CLOCKTICK, "record", "--", job, tool="mpirun.openmpi", env=os.environ | allowed)
    buckets = view("timeline", "--buckets", 1, "--where", "rank=1")["rows"]
    waiting = f"{buckets[0]['end'] - 1.5}:{buckets[0]['end'] - 0.7}"
    rows = view("report", "--where", "rank=1", "--by", "activity", "--time", waiting)["rows"]
    assert shares(rows, "activity", "cpu-clock")["spin-wait"] > 80
