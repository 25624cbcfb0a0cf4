"""Recording under a launcher, merging, and the views of several ranks."""
import os
import resource
import socket
import subprocess
from pathlib import Path

import pytest

from harness import CLOCKTICK, ROOT, run, statistical, view
from machines import become, mock_driver
from recording import needs_cpus, stored
from synthetic import COUNTED, Result

OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--host", "localhost:4",
            "--mca", "plm", "isolated", "--mca", "ras", "^slurm", "--mca", "pml", "ob1", "--mca", "btl", "self,tcp",
            "--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo",
            "--mca", "mpi_yield_when_idle", "1"]
HYDRA = ["mpiexec.hydra", "-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1"]
SECOND = 10**9


def rank(number, counts, path=None, **run_fields):
    """`counts` gives each function's samples of cycles. Instructions are always 10 samples."""
    result = Result(**{"rank": number, "host": f"node{number // 2}", **run_fields})
    result.tables["modules"][0]["build_id"] = "ab12"
    cycles, instructions = result.event("cycles"), result.event("instructions")
    for name, count in counts.items():
        file = result.file(f"/src/{name}.c", f"the source of {name}\n")
        start = 0x1000 * ord(name[0])
        function = result.function(name, start=start, code=b"\x90\xc3", spans=[(0, file, 1, 0)])
        stack = result.stack(result.at(result.function("main", start=0x100)))
        result.measure(cycles, count, location=result.at(function), stack=stack)
        result.measure(instructions, 10, location=result.at(function), stack=stack)
    return result.save(path or f"clocktick.{number}.ctk")


def job():
    return [rank(0, {"f": 10}), rank(1, {"g": 40, "f": 20}), rank(2, {"f": 90, "g": 20})]


def spread(row):
    return [row[f"cycles:{part}"] for part in ("min", "mean", "max", "max-rank", "imbalance")]


def test_each_function_over_ranks():
    rows = {row["function"]: row for row in view("report", *job())["rows"]}
    assert spread(rows["f"]) == [10000, 40000, 90000, 2, 1.25]
    assert spread(rows["g"]) == [0, 20000, 40000, 1, 1]
    assert rows["f"]["ipc"] == 30 / 120
    text = run("report").stdout
    assert "3 ranks on 2 hosts" in text and "125.0%" in text
    assert "cycles:min,cycles:mean,cycles:max" in run("report", "--format", "csv").stdout


def test_by_rank_and_host():
    job()
    assert {row["rank"]: row["cycles"] for row in view("report", "--by", "rank")["rows"]} == {
        0: 10000, 1: 60000, 2: 110000}
    by_host = view("report", "--by", "host")["rows"]
    assert {row["host"]: row["cycles"] for row in by_host} == {"node0": 70000, "node1": 110000}
    assert "cycles:min" not in by_host[0]
    assert spread(view("report", "--by", "total", "--where", "host=node0")["rows"][0])[:3] == [10000, 35000, 60000]


def test_ranks_that_did_not_count_an_event_are_not_zeros():
    for number in range(4):
        result = Result(rank=number)
        if number % 2 == 0:
            result.measure(result.event("uncore", method=COUNTED), value=100 + number)
        result.measure(result.event("cycles", method=COUNTED), value=5)
        result.save(f"clocktick.{number}.ctk")
    [row] = view("report")["rows"]
    assert (row["uncore:min"], row["uncore:mean"], row["cycles"]) == (100, 101, 20)


@pytest.mark.parametrize("arguments", ["report", "report --by rank,line", "report --by host,thread", "report --tree",
                                       "annotate --function g", "report --by address", "timeline"])
def test_a_merge_reads_as_its_parts_do(arguments):
    parts = job()
    run("merge", "-o", "half.ctk", *parts[:2])
    run("merge", "-o", "job.ctk", "half.ctk", parts[2])
    assert view(*arguments.split(), "job.ctk")["rows"] == view(*arguments.split(), *parts)["rows"]


def test_many_ranks_with_few_descriptors():
    parts = [rank(number, {"f": 1 + number % 3}) for number in range(60)]

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))
    run("merge", "-o", "job.ctk", *parts, preexec_fn=limit)
    for files in (["job.ctk"], parts):
        assert spread(view("report", *files, preexec_fn=limit)["rows"][0])[:3] == [1000, 2000, 3000]


def test_files_that_are_not_one_whole_job():
    first, _, last = job()
    assert "first missing is 1" in run("merge", "-o", "gap.ctk", first, last).stderr
    assert "more than once" in run("report", "gap.ctk", first).stdout
    assert "earlier job, and left out" in run("report", first, rank(1, {"f": 1}, "late.ctk", started=10**12)).stdout
    Path("broken.ctk").write_text("broken")
    assert "broken.ctk" in run("merge", "-o", "job.ctk", first, "broken.ctk", status=1).stderr
    assert not list(Path().glob("job.ctk*"))


@pytest.mark.parametrize("variables, output, expected", [
    ("OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_LOCAL_RANK=1 SLURM_PROCID=0 SLURM_STEP_ID=0", None, "clocktick.3.ctk"),
    ("SLURM_PROCID=5 SLURM_LOCALID=0 SLURM_STEP_ID=2", "a.b.ctk", "a.b.5.ctk"),
    ("SLURM_PROCID=5 SLURM_LOCALID=0 SLURM_STEP_ID=2", "./run", "run.5"),
    ("PMIX_RANK=7", "%h-%r-100%%.ctk", f"{socket.gethostname()}-7-100%.ctk"),
    ("SLURM_PROCID=0 SLURM_LOCALID=0", None, "clocktick.ctk"),
    ("SLURM_PROCID=0 SLURM_STEP_ID=4294967290", None, "clocktick.ctk"),
    ("SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_PTY_PORT=1", "run.%r.ctk", "run.0.ctk"),
])
def test_file_names(variables, output, expected):
    environment = dict(os.environ, **dict(pair.split("=") for pair in variables.split()))
    done = run("record", *(["-o", output] if output else []), "--", "sh", "-c", "echo own >&2", env=environment)
    assert os.listdir() == [expected]
    assert (done.stderr == "own\n") == (not variables.startswith("SLURM_PROCID=0"))


def test_the_process_in_a_name_and_a_ranks_own_failure():
    done = run("record", "-o", "%p.ctk", "--", "sh", "-c", "echo $PPID")
    assert os.listdir() == [f"{done.stdout.strip()}.ctk"]
    environment = dict(os.environ, PMIX_RANK="2")
    assert "rank 2: cannot create" in run("record", "-o", "absent/x", "true", status=125, env=environment).stderr
    assert run("record", "--mistyped", "true", status=125, env=environment).stderr == ""


def launch(launcher, ranks, *command):
    done = subprocess.run([*launcher, "-n", str(ranks), CLOCKTICK, *command], capture_output=True, text=True,
                          stdin=subprocess.DEVNULL, timeout=200)
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.parametrize("launcher", [OPEN_MPI, HYDRA], ids=["Open MPI", "Hydra"])
def test_a_real_launchers_ranks_know_their_job(launcher):
    for ranks in 3, 2:
        launch(launcher, ranks, "stat", "-e", "page-faults", "true")
    runs = [stored("runs", f"clocktick.{number}.ctk")[0] for number in range(3)]
    assert "" != runs[0]["job"] == runs[1]["job"] != runs[2]["job"] != ""
    assert [row["rank_count"] for row in runs] == [2, 2, 3]
    report = view("report", "--by", "rank")
    assert sorted(row["rank"] for row in report["rows"]) == [0, 1] and report["partial"] == []
    assert "clocktick.2.ctk is from an earlier job, and left out." in report["notes"]


@pytest.mark.parametrize("variables", [
    "SLURM_PROCID={rank} SLURM_LOCALID={rank} SLURM_JOB_ID=7 SLURM_STEP_ID={job}",
    "PALS_RANKID={rank} PALS_LOCAL_RANKID={rank} PALS_APID=app{job}",
    "PMI_RANK={rank} MPI_LOCALRANKID={rank} I_MPI_HYDRA_UUID={job}",
    "PMIX_RANK={rank} PMIX_NAMESPACE={job}",
    "PMI_RANK={rank} PMI_SIZE={size}"])
def test_a_smaller_job_is_not_summed_with_the_one_before(variables):
    for number, size in enumerate([3, 2]):
        for place in range(size):
            pairs = variables.format(rank=place, job=number, size=size).split()
            run("stat", "-e", "page-faults", "true", env=dict(os.environ, **dict(pair.split("=") for pair in pairs)))
    every = sorted(Path().glob("clocktick.*.ctk"))
    assert "clocktick.2.ctk is from an earlier job" in run("merge", "-o", "job.ctk", *every).stderr
    for files in [], every, ["job.ctk"]:
        assert sorted(row["rank"] for row in view("report", "--by", "rank", *files)["rows"]) == [0, 1]


@pytest.mark.parametrize("started, command", [(SECOND * 200, "./model"), (SECOND * 11, "./model"),
                                              (SECOND * 11, "./other")])
def test_ranks_of_version_1_are_told_apart_by_their_times(started, command):
    for number in range(4):
        rank(number, {"old": 1})
    for number in range(2):
        os.remove(f"clocktick.{number}.ctk")
        rank(number, {"new": 1}, started=started, command=command, host="node1")
    for files in [], sorted(os.listdir()):
        assert [row["function"] for row in view("report", *files)["rows"]] == ["new"]


def test_whole_jobs_are_summed_only_when_they_are_named():
    files = [rank(number, {"f": 1}, f"{name}.{number}.ctk", started=SECOND * started)
             for name, started in (("first", 0), ("second", 100)) for number in range(2)]
    run("merge", "-o", "both.ctk", *files)
    for named in files, ["both.ctk"]:
        assert view("report", *named)["rows"][0]["cycles"] == 4000
        assert "4 ranks of 2 jobs" in run("report", *named).stdout


def test_with_no_file_a_view_reads_the_newest_run():
    def read():
        report = view("report", "--by", "result")
        return report["rows"][0]["result"], " ".join(report["notes"])
    count = ["stat", "-e", "page-faults", "-o", "clocktick.ctk", "true"]
    run(*count)
    run(*count, env=dict(os.environ, PMIX_RANK="0"))
    os.utime("clocktick.ctk")
    assert read()[0] == "clocktick.0.ctk" and "clocktick.ctk is older" in read()[1]
    assert "parallel job" in run("diff", status=2).stderr
    for newer in count, ["merge", ROOT / "tests" / "results" / "1" / "counted.ctk"]:
        run(*newer)
        assert read()[0] == "clocktick.ctk" and "are older" in read()[1]


def test_hydra_and_its_descriptor():
    """MPICH's programs talk to their launcher through the descriptor in PMI_FD."""
    talk = 'echo cmd=init pmi_version=1 pmi_subversion=1 >&$PMI_FD; read -r a <&$PMI_FD; echo "$a"; ' \
           'echo cmd=finalize >&$PMI_FD; read -r a <&$PMI_FD'
    done = launch(HYDRA, 2, "record", "--", "bash", "-c", talk)
    assert done.stdout.count("response_to_init") == 2
    assert sorted(os.listdir()) == ["clocktick.0.ctk", "clocktick.1.ctk"]


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")
def test_exact_counts_and_phases_survive_a_merge():
    done = launch(HYDRA, 2, "isa", "--", "awk", "BEGIN { for (i = 0; i < 100000; i++) x += sqrt(i) }")
    assert done.stderr.count("counted exactly") == 1 and "rank 0 alone" in done.stderr
    parts = ["clocktick.0.ctk", "clocktick.1.ctk"]
    run("phases", parts[0], parts[1], "--name", "1=warm-up")
    run("merge", "-o", "job.ctk", *parts)
    for arguments in (["phases"], ["report", "--by", "rank,phase", "--columns", "instructions,flops"]):
        merged = view(*arguments, "job.ctk")["rows"]
        assert merged == view(*arguments, *parts)["rows"]
        assert "warm-up" in [row["label"] for row in merged]


def test_stat_under_open_mpi():
    done = launch(OPEN_MPI, 3, "stat", "-e", "page-faults", "true")
    assert done.stderr.count("page-faults") == 1 and "rank 0 alone" in done.stderr
    rows = view("report", "--by", "rank")["rows"]
    assert sorted(row["rank"] for row in rows if row["page-faults"] > 0) == [0, 1, 2]


@needs_cpus
@pytest.mark.parametrize("command", ["stat", "record"])
def test_one_rank_of_each_host_counts_the_uncore(monkeypatch, command):
    become("nehalem", monkeypatch)
    event = "UNC_QMC_NORMAL_READS.ANY"
    for number in range(4):
        place = {"SLURM_STEP_ID": "0", "SLURM_PROCID": str(number), "SLURM_LOCALID": str(number % 2)}
        run(command, "-e", f"page-faults,{event}", "true", env={**mock_driver(), **place})
    rows = view("report", "--by", "rank")["rows"]
    assert {row["rank"]: row[event] is not None for row in rows} == {0: True, 1: False, 2: True, 3: False}


@needs_cpus
def test_and_so_does_one_whose_launcher_does_not_say_who_shares_a_host(monkeypatch, tmp_path):
    """Ranks 2 and 3 are a host's. The second runs while the first does, as its program."""
    become("nehalem", monkeypatch)
    event = "UNC_QMC_NORMAL_READS.ANY"
    count = ["stat", "-e", f"page-faults,{event}", "--"]
    run(*count, "env", "PMIX_RANK=3", CLOCKTICK, *count, "true",
        env={**mock_driver(), "PMIX_RANK": "2", "PMIX_NAMESPACE": str(tmp_path)})
    rows = view("report", "--by", "rank")["rows"]
    assert {row["rank"]: row[event] is not None for row in rows} == {2: True, 3: False}


@pytest.mark.parametrize("line", ["record --calibrate", "record --multi-run", "stat --multi-run", "stat -r 2"])
def test_a_rank_is_not_run_again(line):
    done = run(*line.split(), "touch", "ran", status=125, env=dict(os.environ, PMIX_RANK="0"))
    assert "cannot be run again" in done.stderr and os.listdir() == []


def test_a_late_rank_0_still_says_why():
    late = '[ "$OMPI_COMM_WORLD_RANK" != 0 ] || sleep 0.3; exec "$0" record --calibrate true'
    kills_at_once = [*OPEN_MPI, "--mca", "odls_base_sigkill_timeout", "0"]
    done = subprocess.run([*kills_at_once, "-n", "2", "sh", "-c", late, CLOCKTICK],
                          capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=200)
    assert done.returncode == 125 and done.stderr.count("cannot be run again") == 1


@statistical
def test_open_mpi_and_the_planted_imbalance(tmp_path):
    subprocess.run(["make", "-s", "-C", ROOT / "examples" / "climate", "mpi", f"OUT={tmp_path}",
                    "MPIFC=mpifort.openmpi"], check=True)
    done = launch(OPEN_MPI, 4, "record", "--", "./climate-mpi", "4")
    assert "over 4 planets" in done.stdout
    assert done.stderr.count("recorded") == 1 and "report clocktick.*.ctk" in done.stderr
    run("merge", "-o", "job.ctk", *(f"clocktick.{number}.ctk" for number in range(4)))
    report = view("report", "job.ctk", "--no-inline")
    column = next(iter(report["columns"]))
    rows = {row["function"]: row for row in report["rows"]}
    planted = max((row for name, row in rows.items() if name.startswith("radiation::")), key=lambda row: row[column])
    assert planted[f"{column}:max-rank"] == 3
    assert 0.5 < planted[f"{column}:imbalance"] < 1.5  # three passes, against a mean of one and a half


def started_at(number, host, started):
    """A rank with a sample at 0.25 s and one at 1.25 s of its own 2 s."""
    result = Result(rank=number, host=host, started=started, duration=2 * SECOND, format_version=2, job="j")
    event, place = result.event("cycles"), result.at(result.function("f"))
    for time in (SECOND // 4, 5 * SECOND // 4):
        result.measure(event, time=time, location=place)
    return result.save(f"clocktick.{number}.ctk")


def ranks_between(times, *paths):
    answer = view("report", *paths, "--by", "rank", "--time", times)
    return {row["rank"] for row in answer["rows"]}, " ".join(answer["notes"])


def test_ranks_share_one_time_axis():
    paths = [started_at(0, "a", 100 * SECOND + SECOND // 2), started_at(1, "a", 100 * SECOND)]
    run("merge", "-o", "job.ctk", *paths)
    for files in (paths, ["job.ctk"]):
        found = [ranks_between(times, *files)[0] for times in ("0:0.5", "0.5:1", "1:1.5", "1.5:")]
        assert found == [{1}, {0}, {1}, {0}]
        assert view("timeline", *files)["rows"][-1]["end"] == pytest.approx(1.75)
    assert "clocks" not in ranks_between("0:1", *paths)[1]


def test_a_host_whose_clock_is_hours_off_starts_with_the_rest():
    started_at(0, "a", 100 * SECOND), started_at(1, "b", 100 * SECOND + SECOND // 2), started_at(2, "c", 7300 * SECOND)
    ranks, notes = ranks_between("0:0.5")
    assert ranks == {0, 2} and "hosts' clocks" in notes and "on c ran at another time" in notes


def as_step(step, *arguments, **variables):
    place = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": str(step), "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}
    return run("stat", "-e", "page-faults", *arguments, env={**os.environ, **place, **variables})


def test_a_step_that_starts_late_leaves_the_name_to_the_later_one():
    as_step(10, "true")
    assert "clocktick.0.ctk.7.9" in as_step(9, "true").stderr
    as_step(11, "true")
    assert {path: stored("runs", path)[0]["job"] for path in os.listdir()} == {
        "clocktick.0.ctk": "7.11", "clocktick.0.ctk.7.9": "7.9", "clocktick.0.ctk.7.10": "7.10"}


def test_a_step_replaces_neither_a_users_file_nor_another_jobs_name():
    Path("clocktick.0.ctk.7.0").write_text("mine")
    for step in 0, 1:
        as_step(step, "true")
    as_step(2, "true", SLURM_JOB_ID="77")
    assert sorted(os.listdir()) == ["clocktick.0.ctk", "clocktick.0.ctk.7.0", "clocktick.0.ctk.old"]
    assert Path("clocktick.0.ctk.7.0").read_text() == "mine"


def test_an_arrays_task_reads_its_own_result_and_never_a_siblings():
    def task(number):
        return dict(os.environ, SLURM_ARRAY_JOB_ID="7", SLURM_ARRAY_TASK_ID=str(number))
    for number in 1, 1, 2:
        run("record", "true", env=task(number))
    assert "clocktick-7_1.ctk.old" in run("diff", env=task(1)).stdout
    assert "clocktick-7_3.ctk" in run("report", env=task(3), status=1).stderr
    assert run("report").stdout.startswith("clocktick-7_2.ctk")
    run("record", "true")
    for environment in os.environ, task(3):
        assert run("report", env=environment).stdout.startswith("clocktick.ctk")
