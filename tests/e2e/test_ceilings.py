"""Measuring this machine's ceilings, and keeping them. How high they are is for bench/roofline.py."""
import os
import subprocess
from pathlib import Path

import pytest

from harness import plain_build_only, run, view
from machines import write_files

CPUS = sorted(os.sched_getaffinity(0))
ON_ONE_CPU = dict(preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:1]))


@pytest.fixture(autouse=True)
def no_ceilings_given(monkeypatch):
    monkeypatch.delenv("CLOCKTICK_CEILINGS")


def saved():
    return list(Path(".cache").glob("clocktick/ceilings/*"))


def small_machine(files=()):
    """Caches that are quick to overflow, and a quota of one CPU."""
    caches = {f"devices/system/cpu/cpu{cpu}/cache/index{level}/{name}": text for cpu in CPUS
              for level, size in enumerate(("16K", "128K", "2048K"))
              for name, text in (("type", "Unified"), ("level", level + 1), ("size", size), ("shared_cpu_list", cpu))}
    quotas = {"fs/cgroup/cpu.max": "150000 100000", "fs/cgroup/cpu/cpu.cfs_quota_us": 150000,
              "fs/cgroup/cpu/cpu.cfs_period_us": 100000}
    write_files(Path("sys"), {**caches, **quotas, **dict(files)})
    return {**os.environ, "CLOCKTICK_SYSFS": os.path.abspath("sys")}


def test_every_ceiling_is_measured_within_the_quota_and_saved_only_if_sound():
    table = view("roofline", "--measure", env=small_machine())
    rows = {row["ceiling"]: row for row in table["rows"]}
    busy = table["rows"][0]["busy"]
    always = {"double-scalar", "single-scalar", "double-128", "single-128", "l1", "l2", "llc", "memory-read", "memory"}
    assert busy or always <= set(rows)
    assert all(row["threads"] == 1 and row["value"] > 0 for row in table["rows"])
    assert all(row["unit"] == ("GFLOP/s" if name[:6] in ("double", "single") else "GB/s") for name, row in rows.items())
    assert len(saved()) == (not busy)


@plain_build_only
def test_a_busy_machine_is_said_to_be_and_too_little_memory_is_left_alone():
    limits = {"fs/cgroup/memory.max": 10**6, "fs/cgroup/memory/memory.limit_in_bytes": 10**6}
    with subprocess.Popen(["sh", "-c", "while :; do :; done"], **ON_ONE_CPU) as other:
        try:
            shown = " ".join(run("roofline", "--measure", env=small_machine(limits), **ON_ONE_CPU).stdout.split())
        finally:
            other.kill()
    assert "≥" in shown and "these are not saved" in shown and saved() == []
    assert "memory has no ceiling" in shown and "read and written" not in shown


def test_only_one_rank_of_a_host_measures():
    second = dict(OMPI_COMM_WORLD_RANK="1", OMPI_COMM_WORLD_SIZE="2", OMPI_COMM_WORLD_LOCAL_RANK="1")
    assert run("roofline", "--measure", env={**os.environ, **second}).stdout == ""
