"""--analysis parallel, by arithmetic on results in which every thread's time is known."""
import json
from pathlib import Path

import pytest

from harness import run, view
from parallel_jobs import LOCK, MS, POOL, READY, SLEEP, Rank, mpi
from synthetic import NO_UNWIND_INFO, Result

EFFICIENCIES = ("parallel-efficiency", "load-balance", "communication-efficiency")
FORK = ("main@9", "gomp:GOMP_parallel")
REGION = "main [omp region 0]"
YIELDING = (*mpi("MPI_Allreduce", 7), "c:sched_yield")


def analyse(*options):
    return view("report", "--analysis", "parallel", *options)


def times(key, column, *options):
    """Milliseconds, without the rows that have none."""
    rows = analyse("--by", key, *options)["rows"]
    return {row[key]: round(row[column] / MS) for row in rows if row[column]}


def efficiencies(*options):
    row, = analyse("--by", "total", *options)["rows"]
    return [row[name] for name in EFFICIENCIES]


def job(clocks=(0, 0, 0, 0), hosts="aaaa"):
    """Rank 3 has 100 ms more to do in each of two steps of 300 ms, and does it first. The others spin, yield and
    sleep. Rank N starts 10 N ms late, and each has a helper thread."""
    ranks = [Rank(number, 4, host=hosts[number], started=(10**6 + 10 * number + clocks[number]) * MS)
             for number in range(4)]
    for number, rank in enumerate(ranks):
        rank.spend(200 - 10 * number, *mpi("MPI_Init"))
        for _ in range(2):
            rank.spend(100 if number == 3 else 0, "main", "radiation")
            rank.spend(170, "main", "ocean")
            rank.spend(0 if number == 3 else 100, *YIELDING[:3 + number], state=(1, READY, SLEEP, 1)[number])
            rank.spend(30, *mpi("mpi_bcast_", 8))
        rank.spend(50, *mpi("MPI_Finalize"))
        rank.spend(800, "c:start_thread", "pal:func@0x10", "c:poll", state=SLEEP, tid=101)
    return [rank.save() for rank in ranks]


def test_the_efficiencies_leave_out_start_up_shutdown_and_helper_threads():
    job()
    row, = analyse("--by", "total")["rows"]
    mean = (3 * 340 + 540) / 4
    assert [row[name] for name in EFFICIENCIES] == pytest.approx([mean / 6, 100 * mean / 540, 540 / 6])
    assert [row[name] / MS for name in ("start-up", "shutdown", "wait", "wait-caused")] == pytest.approx(
        [200, 50, 840, 840])
    assert len(analyse("--by", "thread")["rows"]) == 4


def test_waiting_by_call_site_and_rank():
    job()
    assert times("function", "wait") == {"MPI_Allreduce": 600, "MPI_Bcast": 240}
    assert times("line", "wait") == {7: 600, 8: 240}
    assert times("rank", "wait", "--where", "function=MPI_Allreduce") == {0: 200, 1: 200, 2: 200}
    assert times("state", "wait") == {"running": 440, "ready": 200, "sleep": 200}
    first = analyse()["waits"][0]
    assert [first[name] for name in ("function", "site", "caller", "wait:min", "wait:max")] == [
        "MPI_Allreduce", "model.c:7", "main", 0, 200 * MS]


def test_waiting_is_charged_to_the_extra_work_and_not_to_what_ran_meanwhile():
    job()
    assert times("function", "wait-caused") == {"radiation": 600, "MPI_Bcast": 240}
    assert times("rank", "wait-caused", "--where", "function=radiation") == {3: 600}
    verdict = analyse()["verdict"]
    assert verdict.startswith("Ranks wait 35% of the time, mostly for radiation on rank 3. It works 0.20 s longer")
    assert "ocean" not in verdict
    assert "MPI_Allreduce at model.c:7" in verdict and "Start-up (0.20 s) and shutdown (0.05 s)" in verdict


def test_the_columns_in_other_views():
    paths = job()
    tree = {tuple(row["path"]): row["wait"] for row in view("report", "--tree", "--columns", "wait")["rows"]}
    assert tree["main", "MPI_Allreduce"] == 600 * MS
    row, = view("report", "--by", "total", "--metric", "lost=wait/(wait+useful)")["rows"]
    assert row["lost"] == pytest.approx(0.35)
    buckets = view("timeline", "--analysis", "parallel", "--time", "0.2:0.5", "--buckets", 3)["rows"]
    assert [row["wait"] / MS for row in buckets] == pytest.approx([0, 90, 330], abs=4)
    assert [row["parallel-efficiency"] for row in buckets] == pytest.approx([100, 77.5, 17.5], abs=1)
    assert efficiencies("--where", "rank!=3") == pytest.approx([340 / 6, 100, 340 / 6])
    assert efficiencies("--under", "main") == efficiencies()
    assert "radiation" in run("annotate", "--function", "radiation", "--columns", "wait-caused").stdout
    run("export", "--to", "html", "-o", "page.html")
    run("export", "--to", "folded", "--columns", "wait-caused", "-o", "folded.txt")
    assert f"main;radiation {600 * MS}" in Path("folded.txt").read_text()
    run("merge", "-o", "job.ctk", *paths)
    assert analyse("job.ctk")["rows"] == analyse()["rows"]
    changed = view("diff", "job.ctk", "job.ctk", "--by", "total", "--columns", "load-balance,wait")["rows"][0]
    assert changed["wait:before"] == 840 * MS and changed["load-balance:after"] == pytest.approx(100 * 390 / 540)


def test_a_selection_of_the_late_rank_says_what_it_costs_the_others():
    job()
    assert analyse("--where", "rank=3")["verdict"] == (
        "What is selected waits 10% of its time, and keeps others waiting for 0.66 s, mostly for radiation.")


def test_extra_work_that_is_made_up_for_is_charged_only_with_what_is_left():
    """Rank 1 has 150 ms more of radiation and 50 ms less of the sea ice, in each of two steps."""
    for number in range(2):
        rank = Rank(number, 2)
        for _ in range(2):
            rank.spend(50 + 150 * number, "main", "radiation")
            rank.spend(70 - 50 * number, "main", "ice")
            rank.spend(120, "main", "ocean")
            rank.spend(100 - 100 * number, *mpi("MPI_Barrier"))
        rank.save()
    assert times("function", "wait-caused") == {"radiation": 200}


@pytest.mark.parametrize("key", ["region", "line"])
def test_extra_work_in_a_shared_function_is_told_by_its_region_or_its_call(key):
    for number in range(2):
        rank = Rank(number, 2)
        for line, name, length in [(3, "radiation", 100 + 100 * number), (4, "ocean", 150)]:
            marked = {"region": rank.result.add("names", text=name)} if key == "region" else {}
            rank.spend(length, "main" if marked else f"main@{line}", "solve", **marked)
        rank.spend(100 - 100 * number, *mpi("MPI_Barrier"))
        rank.save()
    rows = view("report", "--by", key, "--columns", "wait-caused", *(["--callers", "solve"] * (key == "line")))["rows"]
    assert {row[key]: round(row["wait-caused"] / MS) for row in rows if row["wait-caused"]} == {
        "radiation" if key == "region" else 3: 100}


def test_a_program_that_only_calls_a_library_has_the_library_s_function_named():
    for number in range(2):
        rank = Rank(number, 2)
        rank.spend(100 + 100 * number, "main", "md:run", "md:forces", "c:exp")
        rank.spend(100, "main", "md:run", "md:move")
        rank.spend(100 - 100 * number, *mpi("MPI_Barrier"))
        rank.save()
    assert "mostly for forces on rank 1" in analyse()["verdict"]


def test_a_selection_of_code_has_no_efficiency():
    job()
    answer = analyse("--by", "total", "--where", "function=ocean")
    assert "load-balance" not in answer["columns"] and "verdict" not in answer


def test_a_host_whose_clock_is_off_is_found_and_corrected():
    job(hosts="aabb")
    assert "2 hosts share one time axis to within about 2 ms" in " ".join(analyse()["notes"])
    expected = efficiencies()
    for path in Path().glob("*.ctk"):
        path.unlink()
    job(clocks=(0, 0, 150, 150), hosts="aabb")
    assert "that of b by 150 ms" in " ".join(analyse()["notes"])
    assert efficiencies() == pytest.approx(expected)
    assert times("function", "wait-caused") == {"radiation": 600, "MPI_Bcast": 240}


def test_without_every_rank_the_cause_is_missing():
    answer = analyse(*job()[:3], "--by", "total")
    row, = answer["rows"]
    assert row["wait"] == 780 * MS and row["wait-caused"] is None and row["load-balance"] is None
    assert "every rank" in " ".join(answer["notes"]) and "mostly" not in answer["verdict"]


def test_ranks_in_mpi_finalize_wait_for_the_last_and_its_timer_is_work():
    for number in range(2):
        rank = Rank(number, 2)
        rank.spend(10, *mpi("MPI_Init"))
        rank.spend(100 + 200 * number, "main", "busy", "mpi:MPI_Wtime", "c:clock_gettime")
        rank.spend(220 - 200 * number, *mpi("MPI_Finalize"), state=SLEEP)
        rank.save()
    assert times("function", "wait") == {"MPI_Finalize": 200}
    assert "mostly for busy on rank 1" in analyse()["verdict"]


@pytest.mark.parametrize("steps, said", [
    ([(50, 0, 50), (0, 50, 50)], "mostly for work. No rank is always the late one."),
    ([(60, 0, 60), (0, 130, 130)], "partly for work on rank 1. It works 0.14 s longer"),
    ([(20, 20, 100)], "mostly for the communication itself"),
    ([(100, 100, 101)], "so waiting is not the limit"),
])
def test_other_verdicts(steps, said):
    for number in range(2):
        rank = Rank(number, 2)
        for step in steps * 2:
            rank.spend(step[number], "main", "work")
            rank.spend(step[2] - step[number], *mpi("MPI_Alltoall"))
        rank.save()
    assert said in analyse()["verdict"]


def team(rank, main, pool, serial):
    """Two threads work so long in a region, and then the main one alone."""
    longest = max(main, pool)
    rank.spend(main, *FORK, REGION, "advect")
    rank.spend(longest - main, *FORK, "gomp:func@0x200")
    rank.spend(serial, "main", "output")
    rank.spend(pool, *POOL, REGION, "advect", tid=101)
    rank.spend(longest - pool + serial, *POOL, "gomp:func@0x300", "c:syscall", state=LOCK, tid=101)


def test_openmp_regions_and_serial_code():
    process = Rank()
    process.spend(70, "main", "read_input")
    process.clocks[101] = 70
    team(process, 100, 300, 50)
    process.save()
    assert efficiencies() == pytest.approx([100 * 225 / 350, 75, 100 * 300 / 350])
    assert times("function", "wait") == {"[OpenMP barrier wait]": 200, "[OpenMP barrier or idle wait]": 50}
    assert times("function", "wait-caused") == {"advect": 200, "output": 50}
    answer = analyse()
    region, serial = answer["openmp-regions"]
    assert [region[name] for name in ("function", "min", "mean", "max", "imbalance")] == [
        REGION, 100 * MS, 200 * MS, 300 * MS, 50]
    assert (serial["function"], serial["wait-caused"]) == ("[serial code]", 50 * MS)
    assert f"mostly for advect. In {REGION}, the busiest thread works 50% longer" in answer["verdict"]
    assert "load-balance" not in analyse("--by", "total", "--under", "main")["columns"]
    text = run("report", "--analysis", "parallel").stdout
    assert "Where they wait" in text and "The OpenMP regions" in text and "0.07 s before" in text


def test_a_late_thread_s_extra_work_is_named_even_if_it_comes_first():
    process = Rank()
    process.spend(100, *FORK, REGION, "advect")
    process.spend(60, *FORK)
    process.spend(60, *POOL, REGION, "convect", tid=101)
    process.spend(100, *POOL, REGION, "advect", tid=101)
    process.save()
    assert "mostly for convect." in analyse()["verdict"] and times("function", "wait-caused") == {"convect": 60}


def test_the_caller_of_a_region_is_no_extra_work_of_the_main_thread():
    process = Rank()
    process.spend(100, "main", "transport", FORK[1], REGION)
    process.spend(100, *POOL, REGION, tid=101)
    for serial in ("gather", "convert", "write"):
        process.spend(20, "main", serial)
    process.spend(60, *POOL, tid=101)
    process.save()
    assert "mostly for convert (33%), gather (33%) and write (33%). That is serial code" in analyse()["verdict"]


def test_a_thread_that_only_awaits_the_team_is_not_of_it():
    process = Rank()
    team(process, 100, 300, 0)
    process.spend(5, "c:start_thread", "stage", *FORK[1:], "stage [omp region 0]", tid=102)
    process.spend(295, "c:start_thread", "stage", "c:pthread_cond_wait", state=LOCK, tid=102)
    process.spend(300, *POOL, state=LOCK, tid=103)
    process.save()
    assert efficiencies() == pytest.approx([200 / 3, 200 / 3, 100])


def test_idle_threads_wait_with_their_rank_for_the_other():
    for number in range(2):
        rank = Rank(number, 2)
        team(rank, 100 + 100 * number, 100 + 100 * number, 20)
        rank.spend(110 - 100 * number, *mpi("MPI_Barrier"))
        rank.spend(110 - 100 * number, *POOL, tid=101)
        rank.save()
    # Rank 0's two threads wait for rank 1's extra 100 ms in the region. Only its own second thread waits for output.
    assert times("function", "wait-caused", "--where", "rank=1") == {"advect": 200, "output": 20, "MPI_Barrier": 20}
    assert times("function", "wait-caused", "--where", "rank=0") == {"output": 20, "MPI_Barrier": 20}
    assert efficiencies()[0] == pytest.approx(100 * 640 / (4 * 230))


def test_a_launcher_that_is_recorded_as_a_whole():
    whole = Rank()
    whole.spend(300, "launch", "pal:opal_progress", "c:poll", state=SLEEP)
    for pid in (201, 202):
        whole.spend(50, *mpi("MPI_Init"), pid=pid, tid=pid)
        whole.spend(100, "main", "work", pid=pid, tid=pid)
        whole.spend(100, *(("main", "extra") if pid == 202 else mpi("MPI_Recv")), pid=pid, tid=pid)
    whole.save()
    assert efficiencies() == pytest.approx([75, 75, 100])
    assert "mostly for extra in process 202" in analyse()["verdict"]


def test_time_without_a_stack_goes_by_its_neighbours_unless_it_is_long():
    rank = Rank(0, 1)
    for _ in range(5):
        rank.spend(1, *YIELDING)
        rank.spend(9)
    rank.spend(1, *YIELDING)
    rank.spend(10, *YIELDING, state=READY)
    rank.spend(10, "c:sched_yield", state=READY, stack_end=NO_UNWIND_INFO)
    rank.spend(200)
    rank.spend(1, *YIELDING)
    rank.save()
    assert times("function", "wait") == {"MPI_Allreduce": 72}
    assert times("function", "useful") == {"[kernel]": 200}


def test_waits_without_a_stack_are_placed_by_their_time_and_not_their_order():
    rank = Rank(0, 1)
    rank.spend(50, "main", "work", state=READY)
    rank.spend(50, *YIELDING, state=READY, start=100)
    rank.spend(10, state=READY, start=50)
    rank.spend(20, state=READY, start=150)
    rank.save()
    assert times("function", "wait") == {"MPI_Allreduce": 70}
    rank.spend(60, state=SLEEP, start=0, tid=102)
    rank.spend(1, "main", "mpi:MPI_Wtime", tid=102)
    Path(rank.path).unlink()
    rank.save()
    assert "cannot be told" in analyse()["verdict"]


def test_refusals_name_the_way_forward():
    plain = Result()
    plain.measure(plain.event("cpu-clock"), location=plain.at(plain.function("f")))
    for options in (["--analysis", "parallel"], ["--columns", "wait"]):
        assert "record --analysis parallel" in run("report", plain.save(f"{options[1]}.ctk"), *options, status=1).stderr
    alone = Rank()
    alone.spend(10, "main", "mpi_like_name")
    assert "no thread was seen in MPI or OpenMP" in run("report", alone.save(), "--analysis", "parallel",
                                                        status=1).stderr
    assert view("report", "--metric", "wait=2*wall-clock")["rows"][0]["wait"] == 20 * MS
    assert "record --analysis parallel" in run("stat", "--analysis", "parallel", "true", status=125).stderr
    assert "load-balance" in json.dumps(view("analyses", "parallel")) and "busiest" in run("explain",
                                                                                           "load-balance").stdout
