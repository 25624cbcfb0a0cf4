"""record --wall, against the program's own timers: as an ordinary user, with perf events and with ptrace alone."""
import errno
import os
import platform
import shutil

import pytest

import synthetic
from harness import plain_build_only, program, require, run, statistical, view
from recording import MS, PARANOID, finish, needs_perf, ordinary_user, recording, started, state, wait_for

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
AWAITS_WORK = 1 << 7


def waits(*flags):
    return program("wall/waits.c", "-pthread", *flags)


def timers(text):
    return {name: int(value) for name, value in map(str.split, text.splitlines())}


@pytest.fixture(name="record", params=["perf", "ptrace"])
def record_as_user(request):
    """Records the program's steps in the user's folder, which becomes the current one. Gives its timers."""
    if request.param == "perf" and PARANOID > 2:
        pytest.skip("perf_event_paranoid refuses this user")
    with ordinary_user() as (folder, run_there):
        shutil.copy(program("collect/deny.c"), folder)
        os.chdir(folder)
        refusal = ["./deny", errno.EPERM] if request.param == "ptrace" else []

        def record(*steps, options=("-g",), flags=(), launcher=()):
            shutil.copy(waits(*flags), folder)
            done = run_there(*refusal, "./clocktick", "record", "--wall", *options, "--", *launcher, "./waits", *steps)
            require(("with ptrace" in done.stderr) == bool(refusal), done.stderr)
            return timers(done.stdout)
        yield record


def states(*options):
    rows = view("report", "--by", "state", *options)["rows"]
    return {row["state"]: row["wall-clock"] for row in rows if row["wall-clock"]}


def near(nanoseconds, share=0.1, milliseconds=30):
    return pytest.approx(nanoseconds, abs=share * nanoseconds + milliseconds * MS)


@on_x86
@statistical
def test_each_wait_has_its_state_its_callers_and_its_length(record):
    own = record("compute", 100, "sleep", 200, "lock", 200, "read", 200, "child", 200)
    main = ["--where", f"tid={own['pid']}"]
    for function, expected in [("in_sleep", "sleep"), ("in_lock", "lock"), ("in_read", "io"), ("in_child", "other")]:
        found = states("--under", function, *main)
        assert sum(found.values()) == near(own[function]) and max(found, key=found.get) == expected
    whole = states(*main)
    assert sum(whole.values()) == near(own["life"], 0.02, 60) and whole["running"] == near(own["cpu"], 0.4)
    paths = [row["path"] for row in view("report", "--tree", *main)["rows"] if row["path"][-1] == "in_lock"]
    assert [path[-3:] for path in paths] == [["main", "take", "in_lock"]]
    others = view("report", "--by", "tid", "--where", f"tid!={own['pid']}")["rows"]
    assert len(others) == 3 and all(row["wall-clock"] > 150 * MS for row in others)


@on_x86
@statistical
def test_short_waits_are_told_apart_and_no_call_is_interrupted(record):
    own = record("mixed", 400, "sleep", 400, "epoll", 100)
    for function in ("in_short", "in_medium"):
        assert sum(states("--under", function).values()) == near(own[function], 0.45)
    slept = [row["start"] for row in view("timeline", "--under", "in_sleep")["rows"] if row["wall-clock"]]
    assert states("--under", "in_medium", "--time", f"{slept[len(slept) // 2]}:") == {}, "it takes no later waits"
    whole = states()
    assert sum(whole.values()) == near(own["life"], 0.02, 60) and whole["sleep"] > 0.5 * (400 + 160) * MS


@on_x86
@plain_build_only
@statistical
@pytest.mark.parametrize("flags", [["-O0"], ["-fno-omit-frame-pointer"]])
def test_stacks_are_whole_without_the_frame_pointer(record, flags):
    """The kernel gives only the stack pointer of a blocked thread. The array is large, and full of old frames."""
    own = record("sleep", 100, "array", 200, "read", 200, flags=flags)
    rows = view("report", "--tree", "--no-inline", "--where", "state=io")["rows"]
    for function in ("in_array", "in_read"):
        found = [(row["path"][0], row["path"][-3:-1], row["wall-clock"]) for row in rows if row["path"][-1] == function]
        assert found == [("_start", ["main", "take"], near(own[function], 0.3))]


@statistical
def test_time_in_line_for_a_cpu_goes_to_the_yield(record):
    own = record("compute", 50, "yield", 400)
    found = states("--under", "in_yield")
    assert found["ready"] > 0.5 * own["in_yield"]


@on_x86
@plain_build_only
@statistical
def test_time_in_a_system_call_has_its_callers_and_page_faults_go_to_no_call(record):
    """The program fails if a read comes back short."""
    record("kernel", 900, "compute", 200, "faults", 40000)
    assert 450 * MS < states("--under", "in_kernel")["running"] < 960 * MS
    assert states("--under", "in_compute")["running"] == near(200 * MS, 0.3)


@needs_perf
@statistical
def test_the_recorders_own_holds_are_no_waits():
    own = timers(run("record", "--wall", "-g", waits(), "deep", 500).stdout)
    assert states("--where", "function=[unseen wait]").get("other", 0) < 0.005 * own["cpu"]


@plain_build_only
@statistical
def test_threads_outlive_exec_and_need_no_stacks(record):
    own = record("pool", 3, "sleep", 300, options=(), launcher=["sh", "-c", 'exec "$@"', "sh"])
    rows = view("report", "--by", "tid,state", "--where", "state=lock")["rows"]
    assert [row["wall-clock"] for row in rows] == [near(own["life"], 0.1, 100)] * 3
    assert states("--where", f"tid={own['pid']}")["sleep"] == near(300 * MS)


@plain_build_only
@statistical
def test_a_delay_leaves_out_the_start_of_a_wait(record):
    own = record("sleep", 900, options=("--delay", 0.4))
    assert states("--time", ":0.39") == {}
    assert states()["sleep"] == near(own["life"] - 400 * MS, 0.1, 150)


@on_x86
@needs_perf
@statistical
def test_idle_threads_are_left_out_of_the_plain_views_alone():
    own = timers(run("record", "--wall", "-g", waits(), "pool", 40, "block", 400).stdout)
    plain = view("report")
    assert any(note.startswith("40 idle threads") for note in plain["notes"])
    assert plain["columns"]["wall-clock"]["total"] == near(own["life"] + own["in_lock"], 0.1, 100)
    tree = {row["path"][-1]: row["wall-clock"] for row in view("report", "--tree")["rows"]}
    assert tree["in_lock"] == near(own["in_lock"]) and tree.get("await_work", 0) < 50 * MS
    assert len(view("report", "--by", "thread")["rows"]) == 42
    assert sum(states("--under", "await_work").values()) > 30 * own["life"]
    assert "in_compute" in run("annotate", "--no-inline").stdout


@needs_perf
@statistical
def test_a_process_that_was_already_waiting_is_accounted_for():
    with started(waits(), "pool", 2, "input", 0) as target:
        wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 3 and state(target.pid) == "S")
        run("record", "--wall", "-p", target.pid, "-d", 0.5)
        finish(target, send="x")
    rows = view("report", "--by", "tid")["rows"]
    assert len(rows) == 3 and rows[0]["wall-clock"] == near(rows[2]["wall-clock"], 0.01, 0)
    assert rows[0]["wall-clock"] > 250 * MS and {"io", "lock"} <= set(states())


@needs_perf
def test_a_wait_is_in_the_result_while_it_goes_on():
    def has_wait():
        done = run("report", "--by", "state", "--format", "csv", status=None)
        return done.returncode == 0 and "io" in done.stdout.replace(",", " ").split()
    with recording("--wall", waits(), "input", 0) as recorder:
        wait_for(has_wait)
        finish(recorder, send="x")


@needs_perf
@plain_build_only
@statistical
def test_many_switches_take_few_measurements():
    own = timers(run("record", "--wall", "-g", waits(), "switch", 5000).stdout)
    rows = synthetic.count_rows("clocktick.ctk", "wall-clock")
    assert 0 < rows < 3000 * own["life"] / 1e9 + 500
    assert sum(states("--where", f"tid={own['pid']}").values()) == near(own["life"], 0.02, 100)


@needs_perf
def test_a_plain_record_of_a_sleeping_program_gives_the_command():
    hint = "'clocktick record --wall -g'"
    assert hint in run("record", waits(), "sleep", 700).stderr
    assert hint not in run("record", "--wall", waits(), "sleep", 300).stderr


def test_what_it_cannot_do_is_refused():
    assert "takes no --wall" in run("record", "--wall", "--exact", "true", status=125).stderr
    assert "not -a or -C" in run("record", "--wall", "-a", "true", status=125).stderr


def two_phases():
    """Ten seconds: setup runs for two, sleeps for five, and then solve runs. A pool thread waits throughout."""
    result = synthetic.Result(format_version=2)
    cpu, wall = (result.event(name, unit="ns", period=10**7) for name in ("cpu-clock", "wall-clock"))
    setup, solve, nap, futex = (result.at(result.function(name)) for name in ("setup", "solve", "nap", "futex"))
    for step in [*range(200), *range(700, 1000)]:
        for event in (cpu, wall):
            result.measure(event, time=step * 10**7 + 5 * 10**6, value=10**7, location=setup if step < 200 else solve,
                           state=synthetic.RUNNING)
    result.measure(wall, time=7 * 10**9, span=5 * 10**9, value=5 * 10**9, location=nap, state=synthetic.SLEEP)
    result.measure(wall, time=10**10, span=10**10, value=10**10, location=futex, state=synthetic.LOCK,
                   flags=AWAITS_WORK, thread=result.add("threads", tid=101))
    result.save()


def test_waiting_is_a_phase_of_its_own():
    two_phases()
    found = {row["label"]: row["wall-clock"] / 1e9 for row in view("phases")["rows"]}
    assert found == {"setup": 2, "solve": 3, "waiting": 5}
    activities = {row["activity"]: row["wall-clock"] / 1e9 for row in view("report", "--by", "activity")["rows"]}
    assert activities == {"work": 5, "blocked": 15}


def test_the_terminal_shows_the_states():
    two_phases()
    strips = {line.split()[0]: line[-12:] for line in run("timeline", "--buckets", 10).stdout.splitlines() if line}
    assert "██     ███" in strips["running"] and "lock" not in strips and "█████" in strips["sleep"]
    text = run("report").stdout
    assert "Threads' time: 50% running, 50% asleep" in text and "1 idle thread only" in text
    assert "50.0% ±3.1" in text, "a timed wait is no single sample"


@pytest.mark.parametrize("options, seconds", [
    (["--by", "function"], 10), (["--by", "module"], 10), (["--by", "process"], 10),
    (["--by", "function,state"], 20), (["--by", "thread"], 20), (["--by", "total"], 20),
    (["--where", "function=futex"], 10),
])
def test_an_idle_thread_shows_only_when_it_is_asked_about(options, seconds):
    two_phases()
    assert sum(row["wall-clock"] for row in view("report", *options)["rows"]) == seconds * 10**9
