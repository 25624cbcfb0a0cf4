"""Recording under a real Slurm."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import slurm
from harness import CLOCKTICK, is_sanitized, program, run, view
from recording import IS_ROOT, wait_for, work

pytestmark = [pytest.mark.skipif(is_sanitized(), reason="the sanitizers add nothing to this"),
              pytest.mark.skipif(not shutil.which("apt-get"), reason="this is not a Debian system")]
COUNT = f"{CLOCKTICK} stat -e page-faults"
RECORD = f"{CLOCKTICK} record -e cpu-clock"


@pytest.fixture(scope="module")
def cluster():
    if not IS_ROOT or subprocess.run(["unshare", *slurm.NAMESPACES, "--fork", "true"]).returncode != 0:
        pytest.skip("Slurm's daemons need root, and namespaces of their own")
    with slurm.cluster() as started:
        yield started


def files(pattern):
    return sorted(map(str, Path().glob(pattern)))


def faults(*paths):
    """By rank, in thousands. The results must be whole."""
    report = view("report", "--by", "rank", *paths)
    assert report["partial"] == [], report["notes"]
    return {row["rank"]: row["page-faults"] // 1000 for row in report["rows"]}


def has_sampled(path):
    return "early" in run("report", path, status=None).stdout


def test_the_time_limit_and_the_warning_before_it(cluster):
    """Slurm looks at the limits every 30 s, so these jobs sleep through that together."""
    warned = program("collect/warned.c")
    jobs = {
        "warned": cluster.submit(f"srun {RECORD} -o warned.ctk {warned} warned", "-n2", "-t60", "--signal=USR1@900"),
        "script": cluster.submit(f"exec {RECORD} -o script.ctk {warned} script", "-t60", "--signal=B:USR1@900"),
        "ended": cluster.submit(f"srun {RECORD} -o ended.ctk {work()} early 50 nap 900000", "-n2", "-t60"),
        "killed": cluster.submit(f"srun {RECORD} -o killed.ctk {warned} killed", "-n2", "-t60"),
    }
    tasks = ["warned.0", "warned.1", "script.0", "killed.0", "killed.1"]
    wait_for(lambda: all(map(os.path.exists, tasks)) and len(files("*.ctk")) == 7, pause=0.2)
    for path in files("*.ctk"):
        wait_for(lambda: has_sampled(path), pause=0.2)
    for name, job in jobs.items():
        limit = "TimeLimit=10" if name in ("warned", "script") else "EndTime=now"
        cluster.run("scontrol", "update", f"JobId={job}", limit)

    assert [cluster.wait(job) for job in jobs.values()] == [["COMPLETED"], ["COMPLETED"], ["TIMEOUT"], ["TIMEOUT"]]
    assert [Path(task).read_text() for task in tasks[:3]] == ["USR1\n"] * 3
    assert all(Path(task).read_text().startswith("TERM\n") for task in tasks[3:])
    for name in jobs:
        report = view("report", *files(f"{name}*.ctk"))
        assert "early" in [row["function"] for row in report["rows"]]
        assert bool(report["partial"]) == (name in ("ended", "killed")), report["notes"]


def test_srun_over_two_nodes(cluster):
    done = cluster.run("srun", "-N2", "-n3", "sh", "-c", f"exec {COUNT} {work()} touch $((SLURM_PROCID + 1))000")
    assert files("*") == [f"clocktick.{rank}.ctk" for rank in range(3)] and done.stderr.count("page-faults") == 1
    assert faults() == {0: 1, 1: 2, 2: 3}
    cluster.run("srun", "-n2", "--mpi=pmi2", *COUNT.split(), "sh", "-c", "exit 3", status=3)
    assert faults() == {0: 0, 1: 0}


def test_each_step_of_a_job_keeps_its_results(cluster):
    steps = [f"srun -n{ranks} {COUNT} {work()} touch {step + 1}000" for step, ranks in enumerate([4, 1, 3, 2])]
    job = cluster.submit("\n".join([*steps, f"{RECORD} -o %j-%s-%a.ctk true"]), "-n4")
    assert cluster.wait(job) == ["COMPLETED"]
    assert faults() == faults(*files("clocktick.*.ctk")) == {0: 4, 1: 4}
    assert [faults(*files(f"clocktick.*.ctk.{job}.{step}")) for step in range(3)] == [
        {0: 1, 1: 1, 2: 1, 3: 1}, {0: 2}, {0: 3, 1: 3, 2: 3}]
    assert len(files("*.ctk*")) == 11 and Path(f"{job}-0-0.ctk").exists()


def test_steps_that_run_at_once(cluster):
    """The later step takes the names while the earlier one is still writing."""
    job = cluster.submit(f"""
        srun --overlap {COUNT} sh -c 'touch first$SLURM_PROCID; until [ -e second ]; do sleep 0.1; done' &
        until [ -e first0 -a -e first1 -a -e clocktick.0.ctk -a -e clocktick.1.ctk ]; do sleep 0.1; done
        srun --overlap {COUNT} {work()} touch 1000
        touch second; wait""", "-n2")
    assert cluster.wait(job) == ["COMPLETED"]
    assert files("*.ctk*") == [f"clocktick.{rank}.ctk{step}" for rank in (0, 1) for step in ("", f".{job}.0")]
    assert faults() == {0: 1, 1: 1} and sorted(faults(*files(f"*.{job}.0"))) == [0, 1]


def test_each_task_of_an_array_has_its_own_results(cluster):
    job = cluster.submit(f"""set -e
        {RECORD} true
        {CLOCKTICK} report >serial.$SLURM_ARRAY_TASK_ID
        srun {COUNT} {work()} touch ${{SLURM_ARRAY_TASK_ID}}000
        {CLOCKTICK} merge -o merged.$SLURM_ARRAY_TASK_ID.ctk""", "-n2", "--array=1-3")
    assert cluster.wait(job) == ["COMPLETED"] * 3
    for task in 1, 2, 3:
        assert Path(f"serial.{task}").read_text().startswith(f"clocktick-{job}_{task}.ctk: true")
        assert faults(f"merged.{task}.ctk") == faults(*files(f"clocktick-{job}_{task}.*.ctk")) == {0: task, 1: task}
    assert faults(*files("clocktick-*.*.ctk")) == {0: 6, 1: 6}
    assert len(faults()) == 2 and "array job" in run("report").stdout


def test_a_lone_task_can_run_again_unless_it_may_be_mpi(cluster):
    assert "over 2 runs" in cluster.run("srun", *COUNT.split(), "-r2", "true").stderr
    assert "page-faults:min" not in view("report")["rows"][0]
    assert "--mpi=none" in cluster.run("srun", "--mpi=pmi2", *COUNT.split(), "-r2", "true", status=125).stderr


def test_clocktick_before_srun_says_where_it_belongs(cluster):
    assert "srun [OPTIONS] clocktick record" in cluster.run(*RECORD.split(), "srun", "true").stderr
