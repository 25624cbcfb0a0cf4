"""The exports for other viewers, and the files that export and --html write."""
import csv
import io
import json
import os
import re
import stat
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import run, view
from profiles import AWKWARD, awkward, counted_blocks, two_stages


def pprof(*options):
    """Each function's flat and cumulative value, as Go's own reader gives them."""
    shown = subprocess.run(["go", "tool", "pprof", "-top", "-nodefraction=0", *options, "clocktick.pb.gz"],
                           capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+% +(.*?)(?: \(inline\))?$", shown, re.MULTILINE)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def test_folded_stacks_by_arithmetic():
    two_stages().save()
    lines = run("export", "--to", "folded", "--skid", "raw", "-o", "-").stdout.splitlines()
    assert sorted(lines) == ["main;advect 1500000000", "main;advect;limit 500000000", "main;solve 750000000",
                             "main;solve;exp 250000000"]
    faults = run("export", "--to=folded", "--columns", "page-faults", "--time", "2:", "-o", "-").stdout
    assert faults == "main;solve 1000\n"
    assert "one event" in run("export", "--to=folded", "--columns", "all", status=2).stderr


def test_folded_without_stacks_says_so():
    counted_blocks().save()
    done = run("export", "--to", "folded", "-o", "-")
    assert done.stdout == "kernel 3000\n" and "no call stacks" in done.stderr


@pytest.mark.parametrize("options", [[], ["--where", "phase=2"], ["--time", "1:2.5", "--no-inline"]])
def test_go_reads_pprof_with_the_totals_of_report(options):
    two_stages().save()
    run("export", "--to", "pprof", *options)
    for column, unit in ("cpu-clock", ["-unit=ns"]), ("page-faults", []):
        flat, cumulative = Counter(), Counter()
        for row in view("report", "--tree", *options)["rows"]:
            flat[row["function"]] += row[f"{column}:self"]
            cumulative[row["function"]] += row[column]
        expected = {name: (flat[name], value) for name, value in cumulative.items() if value}
        assert expected and pprof(f"-sample_index={column}", *unit) == expected


def test_pprof_of_exact_counts():
    counted_blocks().save()
    run("export", "-o", "clocktick.pb.gz")
    assert pprof() == {"kernel": (3000, 3000)}
    assert pprof("-sample_index=flops") == {"kernel": (3000, 3000)}
    assert pprof("-sample_index=branches") == {"kernel": (1000, 1000)}


def test_perfetto_has_the_phases_and_counters():
    two_stages().save()
    run("export", "--to", "perfetto")
    events = json.loads(Path("clocktick.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert [event["name"] for event in slices] == [row["label"] for row in view("phases")["rows"]]
    assert [event["dur"] for event in slices] == pytest.approx([2e6, 1e6], rel=0.02)
    named = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert [named[event["tid"]] for event in slices] == ["model (100)", "worker (101)"]

    def counter(name):
        return [(*event["args"].items(),)[0] for event in events if event["ph"] == "C" and event["name"] == name]

    assert {unit for unit, _ in counter("cpu-clock")} == {"(CPUs, sampled)"}
    assert all(value == pytest.approx(1, abs=0.06) for _, value in counter("cpu-clock"))
    assert set(counter("os.resident-memory")) == {("(bytes, counted)", 5e6)}


def test_awkward_names_stay_text_outside_the_page():
    awkward().save()
    for command in (["report"], ["report", "--by", "thread,file"], ["annotate"], ["export", "--to=folded", "-o-"]):
        shown = run(*command).stdout
        assert "\x1b" not in shown and "\\x1b[31m" in shown
    assert len(run("export", "--to=folded", "-o-").stdout.split(";")) == 2
    for command in (["report", "--by", "function,thread,file"], ["annotate"]):
        fields = [field for row in csv.reader(io.StringIO(run(*command, "--format", "csv").stdout)) for field in row]
        assert f"'{AWKWARD}" in fields and not any(field.startswith("=") for field in fields)
    run("export", "--to", "pprof")
    assert len(pprof()) == 2
    json.loads(run("export", "--to", "perfetto", "-o-").stdout)


def test_files_are_private_and_results_are_not_overwritten():
    two_stages().save()
    before = Path("clocktick.ctk").read_bytes()
    assert str(Path("clocktick.html").resolve()) in run("export").stderr
    assert stat.S_IMODE(os.stat("clocktick.html").st_mode) == 0o600
    assert "would be lost" in run("export", "-o", "clocktick.ctk", status=2).stderr
    assert Path("clocktick.ctk").read_bytes() == before
    page = Path("clocktick.html").read_bytes()
    run("export", "missing.ctk", status=1)
    assert Path("clocktick.html").read_bytes() == page


@pytest.mark.parametrize("options, status, words", [
    (["--to", "pprf"], 2, "pprof"),
    (["--where", "phase=1"], 2, "--where does not apply to html"),
    (["-o", "nowhere/page.html"], 1, "cannot write nowhere/page.html"),
    (["-o", "."], 2, "not the name of a file"),
    (["--metric", "x=os.resident-memory / cpu-clock"], 2, "the page cannot work out x"),
])
def test_refusals(options, status, words):
    two_stages().save()
    assert words in run("export", *options, status=status).stderr


def test_html_option_follows_the_recording():
    assert "cannot write" in run("record", "--html", "no/page.html", "--", "touch", "ran", status=125).stderr
    assert not Path("ran").exists()
    done = run("record", "--html", "page.html", "--", "sh", "-c", "exit 3", status=3)
    assert str(Path("page.html").resolve()) in done.stderr and Path("page.html").exists()
    run("record", "--html", "stale.html", "--", "./absent", status=127)
    run("record", "--html", "stale.html", "--dry-run", "--", "true")
    assert not Path("stale.html").exists()
