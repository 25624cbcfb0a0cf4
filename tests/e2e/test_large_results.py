"""The short cuts that views take on many ranks and many samples must give what the long way does."""
import base64
import gzip
import json
import platform
import random
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from harness import program, run, view
from synthetic import SKID_NEXT, Result

PAGE_FACTS = 500_000


def change(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


def query(path, statement):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(statement).fetchall()


def test_equal_bodies_in_other_files_are_not_taken_for_the_same():
    """Both store f as line 1 of their first file, which is another in each."""
    for rank, names in enumerate((["a.c", "b.c"], ["b.c", "a.c"], ["a.c"])):
        result = Result(rank=rank)
        files = [result.file(name) for name in names]
        function = result.function("f", spans=[(0, files[0], 1, 0)])
        result.measure(result.event("cycles"), 2**rank, location=result.at(function))
        result.save(f"clocktick.{rank}.ctk")
    assert {row["file"]: row["cycles"] for row in view("report", "--by", "file")["rows"]} == {"a.c": 5000, "b.c": 2000}


def test_a_function_that_only_another_rank_has_takes_no_blame():
    for rank in range(2):
        result = Result(rank=rank)
        event = result.event("cpu-clock", skid=SKID_NEXT)
        caller = result.function("caller", start=0x1000, code=b"\xe8\xfb\x0f\x00\x00\x90\xc3")
        result.measure(event, location=result.at(caller, 5))
        if rank == 1:
            result.function("callee", start=0x2000, code=b"\xc3")
        result.save(f"clocktick.{rank}.ctk")
    rows = view("report", "--by", "rank,function")["rows"]
    assert {row["rank"]: row["function"] for row in rows} == {0: "caller", 1: "callee"}


@pytest.mark.parametrize("scratch", [".", "missing"])
def test_measurements_that_do_not_fit_in_memory(scratch, monkeypatch):
    """Chunks that are never read fill the 64 MiB, so the later ones go to a file, if one can be made."""
    for rank in range(3):
        result = Result(rank=rank)
        result.measure(result.event("cycles"), rank + 1, location=result.at(result.function("f")))
        path = result.save(f"clocktick.{rank}.ctk")
        change(path, "INSERT INTO chunks (rowid, event, data) VALUES (-1, 99, zeroblob(?))", 2**25 * (rank < 2))
    monkeypatch.setenv("TMPDIR", scratch)
    assert {row["rank"]: row["cycles"] for row in view("report", "--by", "rank")["rows"]} == {0: 1000, 1: 2000, 2: 3000}
    assert not list(Path().glob("clocktick-*"))


def test_chunks_that_are_read_ahead_go_to_their_own_rank():
    chooser, expected = random.Random(1), Counter()
    for rank in range(4):
        result = Result(rank=rank)
        event = result.event("cycles")
        places = {name: result.at(result.function(name)) for name in "fg"}
        for index in range(4000):  # random values make a large chunk, and the function stays for several strips
            name, value = "fg"[index // 700 % 2], chooser.randrange(1, 2**30)
            result.measure(event, 1, location=places[name], value=value)
            expected[rank, name] += value
        result.save(f"clocktick.{rank}.ctk")
    run("merge", "-o", "job.ctk")
    for inputs in ([], ["job.ctk"]):
        rows = view("report", *inputs, "--by", "rank,function")["rows"]
        assert {(row["rank"], row["function"]): row["cycles"] for row in rows} == expected


def exact_ranks(*sizes):
    """Just enough of them that the page sums them."""
    for size in sizes:
        run("record", "--exact", "-o", f"{size}.seed", "--", program("phases/stages.c"), size, 2)
    [(blob,)] = query(f"{sizes[0]}.seed", "SELECT data FROM locations ORDER BY id DESC LIMIT 1")
    [(first_id,)] = query(f"{sizes[0]}.seed", "SELECT max(id) FROM locations")
    low, high = zstandard.decompress(blob)[:2]
    locations = first_id - 1 + (low if low < 128 else low - 128 + 128 * high)
    count = len(sizes) * (PAGE_FACTS // locations // len(sizes) + 1)
    for rank in range(count):
        shutil.copy(f"{sizes[rank % len(sizes)]}.seed", f"clocktick.{rank}.ctk")
        change(f"clocktick.{rank}.ctk", "UPDATE runs SET rank = ?, rank_count = ?", rank, count)
    return [f"clocktick.{rank}.ctk" for rank in range(count)]


def counts(*arguments, by="function"):
    sums = Counter()
    for row in view("report", *arguments, "--by", by, "--top", 0)["rows"]:
        for column in ("instructions", "loads", "entries"):
            sums[row[by], column] += row[column] or 0
    del sums["[unknown]", "entries"]  # which depend on how each recording cut nameless code into pieces
    return +sums


def loop_counts(*arguments):
    return Counter({(row["loop"], column): row[column] for row in view(*arguments, "--top", 0)["rows"]
                    for column in ("instructions", "iterations") if (row["loop"] or "").startswith("stages.c")})


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_a_job_of_exact_ranks_is_the_sum_of_its_parts():
    files = exact_ranks(1, 2)
    pair = counts(files[0]) + counts(files[1])
    assert pair["main", "entries"] == 2
    whole = {cell: len(files) // 2 * value for cell, value in pair.items()}
    assert counts(*files) == whole
    run("merge", "-o", "job.ctk", *files)
    assert counts("job.ctk") == whole
    merged, apart = ([(row["label"], row["occurrences"], row["instructions"], row["instructions:max"])
                      for row in view("phases", *inputs)["rows"]] for inputs in (["job.ctk"], files))
    assert merged == apart
    for command in (("report", "--by", "loop"), ("loops",)):
        first, second, job = (loop_counts(*command, *inputs) for inputs in (files[:1], files[1:2], files))
        assert job and job == {cell: len(files) // 2 * (first[cell] + second[cell]) for cell in job}

    for inputs in (files, ["job.ctk"]):
        packed = re.search(r'gzip">([^<]*)', run("export", *inputs, "-o", "-").stdout)[1]
        Path("packed").write_text(packed)
        profile = json.loads(gzip.decompress(base64.b64decode(packed)).partition(b"\0")[0])
        assert any(f"only for the sum of these {len(files)} ranks" in note for note in profile["notes"])
        queries = [{"by": by, "where": [], "time": None, "raw": False} for by in ("module", "phase")]
        slices = profile["sliceCount"]
        queries += [{**queries[0], "time": half} for half in ([0, slices // 2], [slices // 2, slices])]
        answers = json.loads(run(Path(__file__).with_name("page_answers.mjs"), "packed", tool="node",
                                 input=json.dumps(queries)).stdout)["answers"]
        for by, answer in zip(("module", "phase"), answers):
            assert not any("instructions:max" in row for row in answer)
            expected = {str(row[by] or ""): row["instructions"] for row in view("report", *inputs, "--by", by)["rows"]
                        if row["instructions"]}
            found = {row["label"]: row["instructions"] for row in answer if row.get("instructions")}
            assert found == pytest.approx(expected, rel=1e-9)
        halves = [sum(row.get("instructions") or 0 for row in answer) for answer in answers[2:]]
        assert min(halves) > 0
        assert sum(halves) == pytest.approx(sum(expected.values()), rel=0.01)
        entries = sum(value for (_, column), value in whole.items() if column == "entries")
        assert sum(row.get("entries") or 0 for row in answers[0]) == pytest.approx(entries, rel=0.05)


def summarised():
    """Merging makes the summary. The samples land after a division, at a join and at a function's start."""
    result = Result()
    event = result.event("cpu-clock", skid=SKID_NEXT)
    function = result.function("f", code=b"\x74\x03\x48\xf7\xf1\x90\xc3")
    for offset, count in ((0, 1000), (2, 9000), (5, 60000), (6, 31000)):
        result.measure(event, count, location=result.at(function, offset), time=10**8 * (offset + 1), value=offset + 9)
    run("merge", "-o", "large.ctk", result.save("plain.ctk"))
    return "large.ctk"


def by_address(path, *options):
    table = view("report", path, "--by", "address", *options)
    return table["rows"], table["columns"]


def test_a_summary_changes_no_number():
    path = summarised()
    assert query(path, "SELECT count(*) FROM summaries") == [(2,)]
    for options in ([], ["--time", "0.2:0.65"], ["--skid", "raw"], ["--where", "thread=model"]):
        assert by_address(path, *options) == by_address("plain.ctk", *options)
    change(path, "DELETE FROM chunks")
    assert by_address(path) == by_address("plain.ctk")


@pytest.mark.parametrize("damage", ["data = x'00' WHERE part = 0", "data = x'00' WHERE part = 1", "part = 1 - part",
                                    "version = 'other'", "written = 1"])
def test_a_summary_that_cannot_be_trusted_is_passed_over(damage):
    path = summarised()
    change(path, f"UPDATE summaries SET {damage}")
    assert by_address(path) == by_address("plain.ctk")
