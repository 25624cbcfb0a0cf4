"""Offline CPUs and cpusets on a real kernel. The guest has three CPUs, and CPU 1 starts offline.

It takes a boot of its own, so it runs only when pytest is given its name."""
import pytest

import guest
from harness import view

TURNS = 1_000_000
LOOP = f"loops count {TURNS}"
# With several CPUs the emulator drops most of the PMU's interrupts, so a software event is sampled.
SAMPLE = "clocktick record --no-sources -e page-faults:u -c 1"
SWITCH = "/sys/devices/system/cpu/cpu1/online"

ran = guest.fixture({
    "sampled": f"echo 0 >{SWITCH}; {SAMPLE} -o sampled.ctk -- taskset -c 2 {LOOP}",
    "counted": f"clocktick stat -a -e instructions:u -o counted.ctk -- taskset -c 2 {LOOP}",
    "confined": "mkdir /sets; mount -t cgroup2 none /sets; cd /sets; echo +cpuset >cgroup.subtree_control; mkdir one\n"
                "echo 2 >one/cpuset.cpus; echo $$ >one/cgroup.procs; cd - >/dev/null; grep Cpus_a /proc/self/status\n"
                f"{SAMPLE} -a -o confined.ctk -- {LOOP}",
    "arriving": f"{SAMPLE} -o arriving.ctk -- sh -c 'echo 1 >{SWITCH}; taskset -c 2 {LOOP}'",
    "leaving": f"clocktick stat -a -e instructions:u -o leaving.ctk -- sh -c 'taskset -c 1 {LOOP}; echo 0 >{SWITCH}'",
}, programs=lambda: [guest.program("guest/loops.c")], kernels=["6.12"], cpus=3)


def by_cpu(ran, step, column="instructions:u"):
    ran.step(step)
    return {int(row["cpu"]): row[column] for row in view("report", ran.folder / f"{step}.ctk", "--by", "cpu")["rows"]}


@pytest.mark.parametrize("step", ["sampled", "confined", "arriving"])
def test_the_cpu_past_an_offline_one_is_sampled(ran, step):
    assert by_cpu(ran, step, "page-faults:u")[2] > 20
    assert ("CPU 1 came online" in ran[step].stderr) == (step == "arriving")
    assert step != "confined" or "Cpus_allowed_list:\t2\n" in ran[step].stdout


def test_the_online_cpus_are_counted(ran):
    counts = by_cpu(ran, "counted")
    assert set(counts) == {0, 2} and counts[2] > 2 * TURNS


def test_a_cpu_that_goes_offline_keeps_its_counts(ran):
    assert by_cpu(ran, "leaving")[1] > 2 * TURNS
