"""--analysis parallel under real runtimes, as an ordinary user, against the program's own timers."""
import pytest

from harness import plain_build_only, require, statistical, view
from parallel_jobs import own_figures, uneven_job
from recording import ordinary_user

RANK_LATE, THREAD_LATE = (5, 10000, 40000, 0, 0), (5, 10000, 0, 40000, 0)


@statistical
@plain_build_only
@pytest.mark.parametrize("runtime, ranks, threads, settings, name", [
    ("openmpi", 2, 1, ["OMPI_MCA_mpi_yield_when_idle=1"], "MPI_Barrier"),
    ("mpich", 2, 1, [], "MPI_Barrier"),
    ("libgomp", 1, 2, ["OMP_WAIT_POLICY=passive"], "[OpenMP barrier"),
    ("libomp", 1, 2, [], "[OpenMP barrier"),
])
def test_a_planted_imbalance(runtime, ranks, threads, settings, name, monkeypatch):
    with ordinary_user() as (folder, run_there):
        monkeypatch.chdir(folder)
        job = uneven_job(runtime, ranks, threads, RANK_LATE if ranks > 1 else THREAD_LATE, settings, "./clocktick")
        done = run_there(*job)
        answer = view("report", "--analysis", "parallel")
        total, = view("report", "--analysis", "parallel", "--by", "total")["rows"]
    require(total["wait-caused"] == pytest.approx(total["wait"], rel=0.01), total)
    for figure, expected in own_figures(done.stdout).items():
        assert total[figure] == pytest.approx(expected, abs=15)
    assert answer["waits"][0]["function"].startswith(name)
    assert ("radiation on rank 1" if ranks > 1 else "convection") in answer["verdict"]
    assert "verdict: " in done.stderr
