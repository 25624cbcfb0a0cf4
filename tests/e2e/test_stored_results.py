"""Results that earlier versions wrote, against a reading of them by docs/internals/result-format.md alone."""
import sqlite3
from collections import Counter
from contextlib import closing
from itertools import accumulate

import pytest
import zstandard

from harness import ROOT, run, view
from synthetic import MEASUREMENT

STORED = ROOT / "tests" / "results"
FIRST = STORED / "1"
VERSIONS = sorted(folder for folder in STORED.iterdir() if folder.is_dir())
of_each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
STEPS = 2 * 30_000_000  # of each loop in program.c


def select(path, sql, *parameters):
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        return database.execute(sql, parameters).fetchall()


def numbers(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 0x7f) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


def unpack(blob, names):
    stream = numbers(zstandard.decompress(blob))
    rows = [dict.fromkeys(names, 0) for _ in range(next(stream))]
    for index in stream:
        changes = [next(stream) for _ in rows]
        for row, value in zip(rows, accumulate(change >> 1 ^ -(change & 1) for change in changes)):
            row[names[index]] = value
    return rows


def measurements(path, event):
    chunks = select(path, "SELECT data FROM chunks JOIN events ON event = id WHERE name = ?", event)
    return [row for data, in chunks for row in unpack(data, MEASUREMENT)]


def time_by_rank_and_function(path):
    ranks = dict(select(path, "SELECT threads.id, rank FROM threads JOIN runs ON run = runs.id"))
    names = dict(select(path, "SELECT id, name FROM functions"))
    locations = [row for data, in select(path, "SELECT data FROM locations ORDER BY id")
                 for row in unpack(data, ("function", "address"))]
    sums = Counter()
    for row in measurements(path, "cpu-clock:u"):
        sums[ranks[row["thread"]], names[locations[row["location"] - 1]["function"]]] += row["value"]
    return sums


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.ctk")), ids=lambda path: str(path.relative_to(STORED)))
def test_every_part_is_read(path):
    """Merging reads every row and blob, and keeps a note of any that it could not."""
    run("merge", path, "-o", "copy.ctk")
    for file in path, "copy.ctk":
        assert not [note for note in view("report", file)["notes"] if ".ctk" in note]
    run("export", path, "-o", "page.html")


def test_the_tables_change_only_with_the_version(tmp_path):
    run("merge", FIRST / "counted.ctk", "-o", "new.ctk")
    (version,), = select(tmp_path / "new.ctk", "PRAGMA user_version")
    schema = "SELECT sql FROM sqlite_schema ORDER BY name"
    assert select(tmp_path / "new.ctk", schema) == select(STORED / str(version) / "counted.ctk", schema)


@of_each_version
def test_samples_with_stacks(folder):
    path = folder / "sampled.ctk"
    rows = view("report", path, "--tree", "--no-inline", "--skid", "raw")["rows"]
    assert {tuple(row["path"]): row["cpu-clock:u:self"] for row in rows if row["cpu-clock:u:self"]} == {
        ("start", "simulate", name): time for (_, name), time in time_by_rank_and_function(path).items()}
    assert ["start", "simulate", "shuffle", "stir"] in [row["path"] for row in view("report", path, "--tree")["rows"]]
    listing = run("annotate", path, "--function", "decay").stdout
    assert "real = real * 0.5 + 1;" in listing and "mulsd" in listing


@of_each_version
def test_exact_counts_with_phases(folder):
    path = folder / "exact.ctk"
    total, = view("report", path, "--by", "total")["rows"]
    assert total["instructions"] == sum(row["value"] * row["extent"] for row in measurements(path, "instructions"))
    assert (total["flops"], total["calls"]) == (2 * STEPS, 5)
    phases = view("phases", path)["rows"]
    assert [(row["label"], row["occurrences"]) for row in phases] == [("mixing", 2), ("decay", 2)]
    assert "mixing" in run("export", path, "--to", "perfetto", "-o", "-").stdout


@of_each_version
def test_counts_of_repeated_runs(folder):
    path = folder / "counted.ctk"
    row, = view("report", path)["rows"]
    for event in "task-clock", "page-faults":
        assert row[event] == sum(count["value"] for count in measurements(path, event)) / 2 > 0


@of_each_version
def test_merged_ranks(folder):
    path = folder / "ranks.ctk"
    rows = view("report", path, "--by", "rank,host,function", "--no-inline", "--skid", "raw")["rows"]
    assert {(row["rank"], row["function"]): row["cpu-clock:u"] for row in rows} == time_by_rank_and_function(path)
    assert {row["rank"]: row["host"] for row in rows} == {0: "node1", 1: "node1", 2: "node2"}
    assert view("report", path)["partial"] == []


def test_a_partial_run():
    reasons = " ".join(view("report", STORED / "2" / "partial.ctk")["partial"])
    assert "--delay" in reasons and "-d " in reasons
