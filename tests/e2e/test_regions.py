"""clocktick.h and clocktick.f90. The programs call each function in one region alone, and name it for that, so every
sample and count has one right place however the timing falls."""
import errno
import os
import platform
import shutil
import signal
import subprocess

import pytest

from harness import CLOCKTICK, PROGRAMS, ROOT, plain_build_only, program, run, view

INCLUDE = ROOT / "include"
PLACES = {"outside": None, "in_step": "step", "in_step_physics": "step/physics", "in_physics": "physics",
          "in_worker": "worker", "in_child": "child", "in_team": "team", "in_step_library": "step/library",
          "while_paused": "nowhere"}
STEPS = 5_000_000
ROUNDS = 10
PAGES = 300

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def nested(*flags):
    markers = hash_of(INCLUDE / "clocktick.h")
    return program("regions/nested.c", "-pthread", f"-I{INCLUDE}", f"-DMARKERS={markers}", *flags)


def hash_of(path):
    """So that a program is built again when the file changes."""
    return int.from_bytes(path.read_bytes(), "big") % 1_000_000_007


def record(mode, *options, steps=STEPS, prefix=(), binary=None):
    words = [*prefix, CLOCKTICK, "record", *options, "--", binary or nested(), mode, steps]
    return run(*words[1:], tool=words[0])


def by_function(column, *options):
    """The column in each function that has a place, after checking that all of it is there."""
    found = {}
    for row in view("report", "--by", "function,region", *options)["rows"]:
        name = (row["function"] or "").split("::")[-1].split("(")[0].split(".")[0]
        if name in PLACES and row[column]:
            assert row["region"] == PLACES[name], row
            found[name] = found.get(name, 0) + row[column]
    return found


def by_region(column, *options):
    return {row["region"]: row[column] for row in view("report", "--by", "region", *options)["rows"]}


def notes():
    return " ".join(view("report", "--by", "region")["notes"])


@pytest.fixture(params=["perf", "ptrace"])
def sample(request):
    """Records a mode's time with each sampler, and gives the functions that were seen."""
    prefix = [program("collect/deny.c"), errno.EPERM] if request.param == "ptrace" else []

    def seen(mode, *options, **more):
        record(mode, "-e", "cpu-clock", "-F", 2000, *options, prefix=prefix, **more)
        return set(by_function("cpu-clock"))
    return seen


def test_samples_are_in_their_threads_regions(sample):
    assert sample("nest") == {"outside", "in_step", "in_step_physics", "in_physics", "in_worker"}
    assert "Unbalanced" not in notes()
    assert set(by_function("cpu-clock", "--where", "region=step*")) == {"in_step", "in_step_physics"}
    strips = [line.split()[0] for line in run("timeline").stdout.splitlines() if "%" in line]
    assert {"step", "step/physics", "physics", "worker"} <= set(strips)


def test_a_pause_drops_every_threads_samples(sample):
    assert sample("pause") == {"outside"}
    assert "paused collection" in notes()
    assert sample("resume", "--paused") == {"outside"}


@pytest.mark.parametrize("prefix", [[], ["deny"]])
def test_wall_clock_has_regions_and_leaves_out_pauses(prefix):
    """It sleeps in a region, times that, and then sleeps for over twice as long while paused."""
    slept = float(record("nap", "--wall", prefix=prefix and [program("collect/deny.c"), errno.EPERM]).stdout)
    elapsed = view("report", "--by", "region,state")["rows"]
    asleep = {row["region"]: row["wall-clock"] for row in elapsed if row["state"] == "sleep"}
    assert 0.5 * 400e6 < asleep["nap"] < 1.25 * slept and asleep.get(None, 0) < 400e6


def test_regions_shorter_than_a_microsecond_keep_their_samples():
    record("alternate", "-e", "cpu-clock", "-F", 5000, "-g", steps=500_000)
    assert set(by_function("cpu-clock")) == {"in_step", "outside"}
    assert "clocktick_marker" in {row["function"] for row in view("report", "--no-inline")["rows"]}


def test_a_child_starts_outside_and_an_exec_leaves_its_regions(sample):
    assert sample("fork") == {"outside", "in_step", "in_child", "in_physics"}
    assert "no end for 'child'." in notes() and "no beginning" not in notes()


@needs_x86
@pytest.mark.parametrize("options, threshold", [([], 4000), (["-g"], 0)])
def test_exact_counts_and_entries(options, threshold, monkeypatch):
    monkeypatch.setenv("CLOCKTICK_HOT_THRESHOLD", str(threshold))
    steps = 123_457
    record("nest", "--exact", *options, steps=steps)
    rounds = {None: 1, "step": 1, "step/physics": 2, "physics": 1, "worker": 1}
    assert by_region("flops") == {region: times * ROUNDS * steps for region, times in rounds.items()}
    assert by_region("entries") == {None: 0, "step": ROUNDS, "step/physics": ROUNDS, "physics": 1, "worker": ROUNDS}
    assert by_function("entries")["in_step_physics"] == ROUNDS
    assert sum(by_region("instructions").values()) == view("report", "--by", "total")["rows"][0]["instructions"]

    # The last region runs the same code as the others, so only its own record can place it.
    buckets = view("timeline", "--by", "region", "--axis", "instructions", "--buckets", 12)["rows"]
    assert len({row["start"] for row in buckets if row["region"] == "physics" and row["flops"]}) <= 4


@needs_x86
def test_a_region_is_exact_to_the_instruction_under_signals():
    """The handler only returns, through the C library's trampoline."""
    totals = []
    for passes in 1, 20_001:
        record("alternate", "--exact", steps=passes)
        assert by_region("entries")["step"] == passes
        assert by_region("flops") == {"step": 50 * passes, None: 50 * passes}
        rows = view("report", "--no-inline", "--where", "region=step")["rows"]
        totals.append(sum(row["instructions"] for row in rows
                          if row["function"] != "do_nothing" and "libc" not in row["module"]))
    assert totals[1] == 20_001 * totals[0] and "Unbalanced" not in notes()


@needs_x86
def test_exact_pauses_forks_and_execs():
    steps = 100_003
    record("pause", "--exact", steps=steps)
    assert by_function("flops") == {"outside": 2 * ROUNDS * steps}
    record("resume", "--exact", "--paused", "--multi-run", steps=STEPS)
    assert by_function("flops") == {"outside": ROUNDS * STEPS} and set(by_function("cpu-clock")) == {"outside"}
    record("fork", "--exact", steps=steps)
    each = ROUNDS * steps
    assert by_region("flops") == {None: 2 * each, "step": each, "child": each, "physics": each}
    assert "no end for 'child'." in notes() and "no beginning" not in notes()
    run("isa", "--paused", "--", nested(), "resume", steps)
    assert by_function("flops") == {"outside": ROUNDS * steps}


@needs_x86
def test_a_program_in_an_ipc_namespace_resumes_the_whole_recording():
    if subprocess.run(["unshare", "-i", "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make an IPC namespace")
    run("record", "--exact", "--paused", "--", "unshare", "-i", nested(), "resume", 1001)
    assert by_function("flops") == {"outside": ROUNDS * 1001} and "never resumed" not in notes()


def test_stat_counts_each_threads_regions_and_leaves_out_pauses():
    """Each page that the program touches is one fault. Its code and stacks add a few."""
    run("stat", "-e", "page-faults", "--by", "region", "-o", "clocktick.ctk", "--", nested(), "fault")
    faults = by_region("page-faults")
    for region, times in {"step": 1, "step/physics": 2, "worker": 3}.items():
        assert 0 <= faults[region] - times * PAGES < 50, faults
    assert 0 <= faults[None] - 4 * PAGES < PAGES and "no end for 'worker'." in notes()

    done = run("stat", "-e", "page-faults", "-o", "clocktick.ctk", "--", nested(), "fault")
    assert 0 <= by_region("page-faults")[None] - 10 * PAGES < PAGES
    assert "--by region" in " ".join(done.stderr.split())
    run("stat", "-e", "page-faults", "--paused", "-o", "clocktick.ctk", "--", nested(), "fault")
    assert 0 <= by_region("page-faults")[None] - 4 * PAGES < 50


@pytest.mark.parametrize("options", [["record"], pytest.param(["record", "--exact"], marks=needs_x86),
                                     ["stat", "--by", "region", "-o", "clocktick.ctk"]])
def test_unbalanced_markers_are_named(options):
    run(*options, "--", nested(), "unbalance", 1000)
    assert f"no end for 'step/physics' ({ROUNDS} times), 'last'." in notes()
    assert "no beginning for 'typo'." in notes()


@pytest.mark.parametrize("options", [["-e", "cpu-clock", "-F", 2000], pytest.param(["--exact"], marks=needs_x86)])
def test_odd_names_and_deep_nesting(options):
    record("misuse", *options)
    column = "flops" if "--exact" in options else "cpu-clock"
    rows = view("report", "--by", "function,region")["rows"]
    places = {row["function"]: row["region"] for row in rows if row[column]}
    assert places["outside"] is None and places["in_step"] == "/".join(["r"] * 64)
    assert places["in_physics"].endswith("[2J" + "x" * 107)
    assert "over 64 deep" in notes() and "Unbalanced" not in notes()
    assert "\033[2J" not in run("report", "--by", "region").stdout


@pytest.mark.parametrize("options", [["record"], pytest.param(["record", "--exact"], marks=needs_x86), ["stat"],
                                     pytest.param(["isa"], marks=needs_x86)])
def test_a_program_that_never_resumes_is_told_so(options):
    assert "never resumed" in " ".join(run(*options, "--paused", "--", "true").stderr.split())


def test_what_markers_cannot_reach_is_refused():
    assert "Nothing here is in a region" in run("stat", "--by", "region", "true").stderr
    assert "--paused needs a command" in run("record", "--paused", "-p", os.getpid(), status=125).stderr
    assert "by region only for a command" in run("stat", "--by", "region,cpu", "true", status=125).stderr
    done = run("-c", f"ulimit -n 40; {CLOCKTICK} record --paused true", tool="sh", status=125)
    assert "ulimit -n" in done.stderr


@plain_build_only
@pytest.mark.parametrize("options", [["record"], pytest.param(["record", "--exact"], marks=needs_x86),
                                     ["stat", "--by", "region"]])
def test_a_program_notices_nothing_and_outlives_the_recorder(options):
    """It prints whether errno was kept, and its first free descriptor."""
    command = [nested(), "outlive", "20000"]
    native = subprocess.run(command, input="", capture_output=True, text=True, check=True).stdout
    assert native == "1 3\ndone\n"
    with subprocess.Popen([CLOCKTICK, *options, "--", *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True, env={**os.environ, "TMPDIR": os.getcwd()}) as recorder:
        first = recorder.stdout.readline()
        recorder.send_signal(signal.SIGKILL)
        recorder.wait()
        recorder.stdin.close()
        assert first + recorder.stdout.read() == native


@plain_build_only
def test_a_static_program_behind_a_shell():
    run("record", "-e", "cpu-clock", "--", "sh", "-c", f"env -i {nested('-static')} late {STEPS}; true")
    assert set(by_function("cpu-clock")) == {"outside", "in_physics"}


@plain_build_only
def test_fortran_with_a_library_in_cpp():
    """The module is compiled without OpenMP, and the library has its own copy of the header's code."""
    sources = PROGRAMS / "regions"
    for command in (["g++", "-O2", "-shared", "-fPIC", f"-I{INCLUDE}", sources / "library.c", "-o", "marked.so"],
                    ["gfortran", "-std=f2003", "-Wall", "-Wextra", "-Werror", "-c", INCLUDE / "clocktick.f90"],
                    ["gfortran", "-Og", "-fopenmp", sources / "model.f90", "clocktick.o", "./marked.so"]):
        subprocess.run(command, check=True)
    subprocess.run(["./a.out"], check=True)
    run("record", "-e", "cpu-clock", "-F", 4000, "./a.out")
    assert set(by_function("cpu-clock")) == {"in_team", "in_step", "in_step_library"}
    if platform.machine() == "x86_64":
        run("record", "--exact", "./a.out")
        assert by_function("flops") == {"in_team": 60e6, "in_step": 20e6, "in_step_library": 20e6}


@plain_build_only
@pytest.mark.parametrize("compiler", ["gcc -xc -std=c89", "clang -xc -std=c17", "g++ -xc++ -std=c++98",
                                      "clang -xc++ -std=c++20", "gcc -xc -DCLOCKTICK_DISABLE"])
def test_the_header_compiles_cleanly(compiler):
    shutil.copy(INCLUDE / "clocktick.h", ".")
    source = '#include "clocktick.h"\nint main(void) { clocktick_begin("a"); return 0; }\n'
    subprocess.run([*compiler.split(), "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror", "-"],
                   input=source, text=True, check=True)
    subprocess.run(["./a.out"], check=True)
