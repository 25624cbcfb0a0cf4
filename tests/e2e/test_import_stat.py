"""The output of perf stat."""
import json
import subprocess
from pathlib import Path

import pytest

from harness import DATA, run, view
from recording import skip_unless_allowed

COUNTS = DATA / "perf-stat"
HEADING = " Performance counter stats for './model':\n\n"


def report(text, *arguments):
    Path("counts").write_bytes(text.encode())
    return view("report", "counts", *arguments)


def totals(text):
    return {name: c["total"] for name, c in report(text)["columns"].items() if c["method"] != "derived"}


@pytest.mark.skipif(not COUNTS.is_dir(), reason="the recordings from other machines are not here")
@pytest.mark.parametrize("name, event, count, cycles, method, coverage", [
    ("intel-stalls-l3-miss", "cycle_activity.stalls_l3_miss", 19764641315, 32226253316, "counted", 1),
    ("skl-idq-distribution", "IDQ_UOPS_NOT_DELIVERED.CYCLES_FE_WAS_OK", 500685038, 1002271977, "scaled", 0.6677),
    ("skl-lsd-cmask", "LSD.CYCLES_4_UOPS", 994490536, 1018747105, "counted", 1),
])
def test_counts_from_real_hardware(name, event, count, cycles, method, coverage):
    shown = view("report", COUNTS / f"{name}.txt", "--metric", f"ratio={event}/cycles")
    [row] = shown["rows"]
    assert (row[event], row["cycles"], row["ratio"]) == (count, cycles, pytest.approx(count / cycles))
    assert (shown["columns"][event]["method"], shown["columns"][event]["coverage"]) == (method, coverage)


@pytest.mark.parametrize("flags", ["", "-r 2", "-I 20", "-I 20 --summary", "-a --per-socket", "-a -A -I 20",
                                   "-a --per-core", "-a --per-node"])
def test_every_format_of_one_run_gives_the_same_counts(flags):
    """One measurement cannot be printed three ways, so each is checked against its own numbers."""
    skip_unless_allowed(0 if "-a" in flags.split() else 2)
    for form in ([], ["-x,"], ["-x", ";"], ["-x", "\t"], ["-j"]):
        done = subprocess.run(["perf", "stat", *flags.split(), *form, "-e", "task-clock,software/config=2,period=1/",
                               "--", "sh", "-c", "echo 100 iterations >&2; sleep 0.03"], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        lines = [line for line in done.stderr.splitlines() if "config=2" in line and "<not" not in line]
        if form == ["-j"]:
            values = [float(json.loads(line)["counter-value"]) for line in lines]
        else:
            values = [float(line.split("software")[0].replace(",", " ").replace(";", " ").split()[-1])
                      for line in lines]
        found = list(totals(done.stderr).values())
        assert len(found) == 2 and found[1] == sum(values) / (2 if "--summary" in flags else 1), done.stderr


@pytest.mark.parametrize("count, clock, percent", [
    ("1,234,567", "1,001.50", "50.00"), ("1.234.567", "1.001,50", "50,00"), ("1234567", "1001,50", "50,00"),
    ("1\u202f234\u202f567", "1\u202f001,50", "50,00"), ("1\xa0234\xa0567", "1\xa0001,50", "50,00"),
    ("1 234 567", "1 001,50", "50,00"), ("1'234'567", "1’001.50", "50.00"), ("12,34,567", "1,001.50", "50.00"),
])
def test_other_locales(count, clock, percent):
    shown = report(f"{HEADING}  {clock} msec task-clock   #  0,998 CPUs utilized\n"
                   f"  {count}      cycles    #  1,2 GHz   ( +-  0,10% )  ({percent}%)\n\n"
                   "  1,003 seconds time elapsed\n\n  0,9 seconds user\n")
    assert (shown["rows"][0]["cycles"], shown["rows"][0]["task-clock"]) == (1234567, 1001500000)
    assert (shown["columns"]["cycles"]["coverage"], shown["notes"]) == (0.5, [])


@pytest.mark.parametrize("text, expected", [
    ("98,30,msec,task-clock,98302786,100,00,0,CPUs utilized\n62,,faults,9830,100,00,,\n",
     {"task-clock": 98300000, "faults": 62}),
    ('"  1.000000000","S0","2","12","","cycles","100","100.00"\n', {"cycles": 12}),
    ("98,30;msec;task-clock;98302786;100,00;0,812;CPUs utilized\n", {"task-clock": 98300000}),
    ("1,25\tJoules\tpower/energy-pkg/\t9830\t100,00\t\t\n", {"power/energy-pkg/": 1.25}),
    ("12; ; cycles; 100; 100,00\n", {"cycles": 12}),
    ("12,cycles\n7,instructions\n", {"cycles": 12, "instructions": 7}),
    ("12::cycles:100:100.00::\n", {"cycles": 12}),
    ("12,,cycles:u,100,100.00,,\n,,,,,0.5,stalled cycles per insn\n", {"cycles:u": 12}),
    ("  2.500000 task-clock (msec)  # 0.5 CPUs utilized\n 5 cycles  [83.33%]\n", {"task-clock": 2500000, "cycles": 5}),
    (" 1,024.25 MiB  uncore_imc/cas_count_read/\n 5 cycles\n", {"uncore_imc/cas_count_read/": 1024.25, "cycles": 5}),
    (" 10 cycles\n 4 instructions\n 11 cycles\n", {"cycles": 10, "instructions": 4, "cycles#2": 11}),
    (" <not supported> cycles\n <not counted> branches (0.00%)\n 0 faults\n",
     {"cycles": None, "branches": None, "faults": 0}),
    (" 8 cpu_core/cycles/ (99.00%)\n 9 cpu_atom/cycles/ (1.00%)\n", {"cpu_core/cycles/": 8, "cpu_atom/cycles/": 9}),
    ("\ufeff" + HEADING.replace("\n", "\r\n") + " 5 cycles\r\n", {"cycles": 5}),
])
def test_forms(text, expected):
    assert totals(text) == expected


def test_totals_alone_have_no_timeline():
    report("1234,,cycles,1000,100.00,,\n")
    assert "no times" in run("timeline", "counts", status=1).stderr


def test_intervals_sockets_and_threads():
    text = "".join(f"  {second}.000000000 S{socket}  8  {second * 10 + socket}  cycles\n"
                   for second in (1, 2) for socket in (0, 1))
    assert {row["socket"]: row["cycles"] for row in report(text, "--by", "socket")["rows"]} == {0: 30, 1: 32}
    assert report(text, "--time", "1:2")["rows"][0]["cycles"] == 41
    rows = report(HEADING + " Web Content-12  1,000  cycles\n kworker/0:1-9  5  cycles\n", "--by", "thread")["rows"]
    assert {row["thread"]: row["cycles"] for row in rows} == {"Web Content (12)": 1000, "kworker/0:1 (9)": 5}


def refusal(text):
    Path("counts").write_text(text)
    return run("report", "counts", status=1).stderr


@pytest.mark.parametrize("line", ["1.2E+10 branches", "1,23,4,5 branches", "99999999999999999999 branches",
                                  "12 34 5 my.event", "(1) 12 branches"])
def test_a_line_that_cannot_be_read_is_refused(line):
    assert f"line 4 of counts, '{line}'" in refusal(f"{HEADING} 5 cycles\n {line}\n")


@pytest.mark.parametrize("line", ["n/a,,branches,100,100.00,,", ",,branches,100,100.00,,", "0.1,S0,2,1.0,5,x",
                                  "#VALUE!,,my.event,100,100.00,,", '"1,234",,my.event,"9,830",50.00,,'])
def test_a_separated_line_that_cannot_be_read_is_refused(line):
    assert "line 3 of counts" in refusal(f"5,,cycles,100,100.00,,\n,,,,,0.50,stalled cycles per insn\n{line}\n")


def block(clock, seconds):
    return f"{HEADING} {clock}.00 msec task-clock\n\n {seconds}.000000000 seconds time elapsed\n\n"


def test_an_unknown_label_and_mixed_ranks_are_refused():
    assert "line 1 of" in refusal("".join(f"==7== {line}" for line in block(8000, 8).splitlines(True)))
    mixed = HEADING * 2 + " 5 cycles\n 1.0 seconds time elapsed\n 6 cycles\n 2.0 seconds time elapsed\n"
    assert "several processes wrote at once" in refusal(mixed)


def test_the_programs_own_output_is_no_count():
    noise = "3 cycles done, residual 1e-3\n1,2,3,4,5e3,6\nstep 3: 12 cycles\n"
    assert totals(f"{noise}5,,faults,100,100.00,,\n{noise}") == {"faults": 5}
    assert totals(f"{noise}{block(2, 1)}{noise}") == {"task-clock": 2e6}


def separated(clock, seconds):
    return f"{clock}.00,msec,task-clock,1,100.00,,\n{seconds}000000000,ns,duration_time,1,100.00,,\n"


def intervals(clock, seconds):
    return "".join(f" {second + 1}.000000000 {clock // seconds}.00 msec task-clock\n" for second in range(seconds))


@pytest.mark.parametrize("first", [block, separated, intervals])
@pytest.mark.parametrize("second", [block, separated, intervals])
@pytest.mark.parametrize("mark", ["", "# started on Sat Jan 31 12:00:00 2026\n\n"])
def test_appended_runs_keep_their_own_lengths(first, second, mark):
    [row] = report(mark + first(8000, 8) + mark + second(6000, 2), "--metric", "one=task-clock / 1e9 / duration_time",
                   "--metric", "two='task-clock#2' / 1e9 / duration_time")["rows"]
    assert (row["task-clock"], row["task-clock#2"], row["one"], row["two"]) == (8e9, 6e9, 1, 3)


@pytest.mark.parametrize("label", ["[1,{}]<stderr>:", "[prterun-node-77@1,{}]<stderr>: ", " {}: ", "[{}] ",
                                   "nid01 {}: ", "Sat Jan 31 12:00:00 2026[1,{}]<stderr>:"])
@pytest.mark.parametrize("form", [block, separated, intervals])
def test_a_launchers_labels_become_ranks(label, form):
    ranks = [[label.format(rank) + line for line in form(2000 * (rank + 1), 2).splitlines(True)] for rank in (0, 1)]
    rows = report("job started\n" + "".join(a + b for a, b in zip(*ranks)), "--by", "rank")["rows"]
    assert {row["rank"]: row["task-clock"] for row in rows} == {0: 2e9, 1: 4e9}


@pytest.mark.parametrize("label", ["node7: ", "2026-01-31T12:00:00.1234567Z "])
def test_other_labels(label):
    assert totals("".join(label + line for line in block(8, 1).splitlines(True))) == {"task-clock": 8e6}


@pytest.mark.parametrize("launcher", ["mpirun.openmpi --allow-run-as-root --oversubscribe --tag-output",
                                      "mpiexec.hydra -prepend-rank"])
def test_counts_under_a_real_launcher(launcher):
    skip_unless_allowed(2)
    done = subprocess.run([*launcher.split(), "-n", "2", "perf", "stat", "-e", "faults,task-clock", "true"],
                          capture_output=True, text=True, timeout=120)
    rows = report(done.stderr, "--by", "rank")["rows"]
    assert sorted(row["rank"] for row in rows) == [0, 1], done.stderr
    assert all(f" {row.get('faults') or row['faults:u']} " in done.stderr for row in rows)


@pytest.mark.parametrize("separator", [" ", "  ", "XX", "/", "-", ".", ":", " | ", "#", "→", "=="])
def test_any_separator(separator):
    rows = [["1.66", "msec", "task-clock", "14.12%", "1657907", "100.00", "0.252", "CPUs utilized"],
            ["49", "", "page-faults:u", "1.02%", "1657907", "50.00", "34.416", "K/sec"],
            ["7", "", "cpu/event=1,umask=2/", "1657907", "100.00", "", ""],
            ["<not supported>", "", "cycles", "0.00%", "0", "100.00", "", ""]]
    assert totals("".join(separator.join(row) + "\n" for row in rows)) == {
        "task-clock": 1660000, "page-faults:u": 49, "cpu/event=1,umask=2/": 7, "cycles": None}


@pytest.mark.parametrize("name", ["1 worker", "12 34", "a,b;c", "#1 (io)", 'say "hi"', "S0", "CPU3", "x-1 y", "",
                                  "summary"])
def test_any_thread_name(name):
    for text in (f"{HEADING}{name:>16}-55   1,000      cycles   # 1.2 GHz\n", f"{name}-55,1000,,cycles,9,100.00,,\n",
                 f'{{"thread" : "{name}-55", "counter-value" : "1000.000000", "unit" : "", "event" : "cycles"}}\n'):
        rows = report(text, "--by", "thread")["rows"]
        assert [(row["thread"].strip(), row["cycles"]) for row in rows] == [(f"{name} (55)".strip(), 1000)], text


def test_a_thousands_mark_that_is_not_utf8():
    Path("counts").write_bytes(f"{HEADING}CPU0  16\xa0196  faults\nCPU1  626  faults\n".encode("latin-1"))
    assert view("report", "counts")["rows"][0]["faults"] == 16822


def test_a_long_line_is_cut_between_characters():
    for padding in range(3):
        assert totals(f"{HEADING} 5 cycles  #{' ' * padding}{'€' * 2000}\n") == {"cycles": 5}


def test_a_cut_is_noted():
    Path("counts").write_text(HEADING + " 5 cycles\n 12 instr")
    assert "cut off" in run("import", "counts").stderr
