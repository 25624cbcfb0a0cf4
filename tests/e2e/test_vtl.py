"""The old VTune's command lines, typed into a real shell."""
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, VTL, run, statistical, view
from machines import become, mock_driver, mock_log, write_files
from recording import needs_cpus, needs_no_pmu, needs_perf, stored, watchpoint, work
from synthetic import Result

CYCLES, READS, WRITES = "CPU_CLK_UNHALTED.THREAD", "UNC_QMC_NORMAL_READS.ANY", "UNC_QMC_WRITES.FULL.ANY"
REAL_LINE = ("vtl activity jacobi-ld -d 600 -c sampling -o "
             f"\"-cal yes -ec -en='{CYCLES}' -en='{READS}' -en='{WRITES}'\" -app ./app run")
FIRST = "vtl-results/a1/r1/result.ctk"


@pytest.fixture(autouse=True)
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")


def shell(line, **options):
    return run("-c", line, tool="sh", **{"input": "", **options})


def equivalent(done):
    return shlex.split(re.search("^vtl: equivalent: clocktick (.*)", done.stderr, re.M)[1])


def table(line):
    """The rows of a view, by their headings."""
    headings, *rows = (re.split(" {2,}", row.strip()) for row in shell(line).stdout.split("\n\n")[1].splitlines())
    return [dict(zip(headings, row, strict=True)) for row in rows]


def write_app():
    Path("app").write_text(f"#!/bin/sh\necho ran\nexec {work()} early 150\n")
    Path("app").chmod(0o755)


@needs_cpus
@statistical
def test_the_real_line_on_a_nehalem(monkeypatch):
    write_files(become("nehalem", monkeypatch) / "devices/system/cpu",
                {f"cpu{cpu}/topology/physical_package_id": cpu // 4 for cpu in (0, 4)})
    write_app()
    assert shell(REAL_LINE, env=mock_driver()).stdout == "ran\nran\n"
    core = [event for event in mock_log() if event["type"] == 0]
    assert core[0]["period"] == 0 and {event["config"] for event in core} == {0}
    [period] = {event["period"] for event in core[1:]}
    assert period == pytest.approx(1e6, rel=0.45)  # the mock's cycles are nanoseconds
    assert [(event["config"], event["cpu"], event["period"]) for event in mock_log()[-4:] if event["type"] == 6] == [
        (config, cpu, 0) for config in (0x072c, 0x072f) for cpu in (0, 4)]

    hottest = table("vtl view -hf -mn work")[0]
    assert (hottest["Function"], hottest["Event"]) == ("early", CYCLES)
    assert int(hottest["Events"]) == int(hottest["Samples"]) * period
    assert re.search(rf"{READS}: [1-9].*counted\n.*{WRITES}: [1-9].*counted", shell("vtl view").stdout)
    sockets = view("report", FIRST, "--by", "socket", "--columns", f"{READS},{WRITES}")["rows"]
    assert sorted(row["socket"] for row in sockets if row[READS] and row[WRITES]) == [0, 1]


@pytest.mark.parametrize("machine, refused", [pytest.param(None, [CYCLES, READS, WRITES], marks=needs_no_pmu),
                                              ("ivybridge", [READS, WRITES])])
def test_the_real_line_elsewhere(monkeypatch, machine, refused):
    if machine:
        become(machine, monkeypatch)
    write_app()
    done = shell(REAL_LINE, status=125)
    reasons = dict(re.findall("^vtl: event '(.*?)': (.*)", done.stderr, re.M))
    assert list(reasons) == refused
    assert all(("PMU" if name == CYCLES else "uncore") in reason for name, reason in reasons.items())
    assert done.stdout == "" and not Path("vtl-results").exists()
    assert "cannot run on this machine" in shell(REAL_LINE.removesuffix(" run")).stderr


def test_query_lists_the_uncore_and_only_names_that_work(monkeypatch):
    become("nehalem", monkeypatch)
    names = shell("vtl query -c sampling").stdout.splitlines()
    assert {"Clockticks", "Instructions Retired", "L1D.REPL", READS} <= set(names) and len(set(names)) == len(names)
    Path("opts").write_text("-ec " + " ".join(f"en='{name}'" for name in names[:2] + names[2::40]))
    assert "vtl: event" not in shell("vtl activity -c sampling -of opts").stderr


@pytest.mark.parametrize("line, expected", [
    ("-c sampling -o \"-ec en='Clockticks':sa=5000 en='Instructions Retired' -ec -en='L1D.REPL'\" -app ./a",
     "-e Clockticks:sa=5000 -e 'Instructions Retired' -e L1D.REPL --multi-run -- ./a"),
    ("x -duration 20 -c sampling -o '-si 0.5 -sb 200 -cal no -ec en=page-faults' -app ./a,\"1,2 'b c'\"",
     "-e page-faults -F 2000 -d 20 -- ./a 1,2 'b c'"),
    ("-d 0 -c sampling -o '-cal yes -ec en=page-faults:sa=7'", "-e page-faults --calibrate -a"),
    ("-c callgraph -app './a,\"-n 3\"' -moi ./a", "-g -e cpu-clock -- ./a -n 3"),
    ("-c callgraph -app ./a, '$HOME *'", "-g -e cpu-clock -- ./a '$HOME' '*'")])
def test_the_equivalent_command(monkeypatch, line, expected):
    become("nehalem", monkeypatch)
    assert equivalent(shell(f"vtl activity {line}")) == ["record", *shlex.split(expected)]
    shown = shell("vtl show").stdout.removeprefix("a1")
    assert equivalent(shell(f"vtl activity {shown}")) == ["record", *shlex.split(expected)]


@needs_perf
def test_a_file_of_opts_and_the_sample_after_value():
    Path("opts").write_bytes(f"\ufeff-cal no\r\n-ec en='{watchpoint()}':sa=50\r\n".encode())
    assert shell(f"vtl activity stores -c sampling -of opts -app {work()},'store 1000 say 1'").stdout == ""
    Path("opts").unlink()
    # Each CPU counts towards its own next sample.
    assert shell(f"taskset -c {min(os.sched_getaffinity(0))} vtl run stores").stdout == "1\n"
    [row] = table("vtl view -hf")
    assert (row["Function"], row["Samples"], row["Events"]) == ("store", "20", "1000")


@needs_perf
def test_sampling_alone_shows_the_ratio(monkeypatch):
    become("nehalem", monkeypatch)
    shell(f"vtl activity -c sampling -app {work()},'early 50' run", env=mock_driver())
    cycles, instructions = table("vtl view")[:2]
    assert (cycles["Event"], instructions["Event"]) == ("Clockticks", "Instructions Retired")
    assert float(cycles["CPI"].lstrip("~")) == pytest.approx(int(cycles["Events"]) / int(instructions["Events"]), 0.01)


def known_result():
    shell("vtl activity -c callgraph -app ./model -moi ./model")
    result = Result()
    clock = result.event("cpu-clock", unit="ns", period=10**6)
    main, solve = (result.function(name, code=b"\x90\x90\xc3") for name in ("main", "solve"))
    exp = result.function("exp", module=result.add("modules", path="/lib/libm.so.6"))
    for count, path, offset in ((100, [main], 0), (200, [main, solve], 1), (400, [main, solve, solve], 2),
                                (300, [main, solve, exp], 0)):
        result.measure(clock, count, value=10**6, location=result.at(path[-1], offset),
                       stack=result.stack(*map(result.at, path[:-1])))
    Path(FIRST).parent.mkdir()
    result.save(FIRST)


@pytest.mark.parametrize("options, headings, first", [
    ("", "Module|Process|Event|Events|%Events|Samples", "model|model (100)|cpu-clock|700000000|70.00%|700"),
    ("a1::r1 -processes", "Process|Event|Events|%Events|Samples|PID", "model|cpu-clock|1000000000|100.00%|1000|100"),
    ("-hf", "Function|Module|Size|Event|Events%|Samples|Events|Address",
     "solve|model|0x3|cpu-clock|85.71%|600|600000000|0x2000"),
    ("-hotspot-function -module-name /lib/libm.so.6 -sd .", "Function|Module|Size|Event|Events%|Samples|Events|Address",
     "exp|libm.so.6|0x100|cpu-clock|100.00%|300|300000000|0x3000"),
    ("-ha -mn model", "Address|Function Offset|Function|Event|Events%|Samples|Events",
     "0x2002|0x2|solve|cpu-clock|57.14%|400|400000000"),
    ("-functions", "Function|Module|Calls|Self Time|Total Time|Callers|Callees",
     "solve|model|-|0.600s|0.900s|main, solve|solve, exp")])
def test_views(options, headings, first):
    known_result()
    assert list(table(f"vtl view {options}")[0].items()) == list(zip(headings.split("|"), first.split("|")))


def test_code_is_what_its_equivalent_shows():
    known_result()
    done = shell("vtl view -code")
    assert "solve" in done.stdout and "ret" in done.stdout and done.stdout == run(*equivalent(done)).stdout


def listed():
    return [line.split()[0] for line in shell("vtl show").stdout.splitlines()]


def test_running_showing_and_deleting():
    shell("vtl activity one -c sampling -app sh,\"-c 'exit 7'\" run", status=7)
    shell("vtl activity two -d 0.1 -c sampling -app sleep,100 run")
    shell("vtl run one", status=7)
    assert listed() == ["a1", "a1::r1", "a1::r2", "a2", "a2::r1"]
    assert stored("runs", FIRST)[0]["exit_status"] == 7
    assert equivalent(shell("vtl view"))[1] == "vtl-results/a1/r2/result.ctk"
    assert equivalent(shell("vtl view two"))[1] == "vtl-results/a2/r1/result.ctk"
    assert "-c callgraph" in shell("vtl view -functions", status=1).stderr
    assert "Did you mean 'two'" in shell("vtl delete twoo -f", status=1).stderr
    assert "nothing was deleted" in shell("vtl delete one", status=1).stderr
    shell("vtl delete a1::r1", input="y\n")
    shell("vtl delete two -f")
    shell("vtl activity -c sampling -app ./absent run", status=127)
    assert listed() == ["a1", "a1::r2", "a2"]


@pytest.mark.parametrize("line, status, words", [
    ("veiw", 2, "Did you mean 'view'"),
    ("view", 1, "no activities"),
    ("view -hf -ha", 2, "two views"),
    ("activity -app ./a", 2, "needs a collector"),
    ("activity -c sampling -cal yes", 2, "inside the quotes"),
    ("activity -c sampling -app ./a input", 2, "after a comma"),
    ("activity -c sampling -o \"-ec en='cycles\"", 2, "left open"),
    ("activity -c sampling -o '-ec en=cycles:sa=0'", 2, "from 1 up"),
    ("activity -c sampling -o '-ec en=Clocktiks' -app true run", 125, "Did you mean 'Clockticks'"),
    ("activity -c sampling -of absent", 1, "cannot read -of absent"),
    ("activity -c sampling -of /dev/zero", 1, "too long")])
def test_refusals(line, status, words):
    assert words in run(*shlex.split(line), tool=VTL, status=status, stdin=subprocess.DEVNULL).stderr
    assert not Path("vtl-results").exists()


@needs_no_pmu
@pytest.mark.parametrize("events", ["en='Clockticks'", "en='Clockticks':sa=5000 en='Instructions Retired'"])
def test_clockticks_samples_time_where_there_is_no_pmu(events):
    done = shell(f"vtl activity -c sampling -o \"-ec {events}\" -app {work()},'early 100' run")
    assert "sampling time (cpu-clock) instead of cycles" in " ".join(done.stderr.split())
    assert view("report", FIRST, "--by", "total")["rows"][0]["cpu-clock"] > 50e6
