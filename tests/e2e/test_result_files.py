"""Files that are not results, or no longer whole ones."""
import os
import random
import sqlite3
import struct
from pathlib import Path

import pytest
import zstandard

from harness import run, view
from nonsense import X86_LOOP, exact_result, sampled_result, spoiled
from synthetic import number
from test_report import model

ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
VIEWS = ["report --tree", "report --by line,thread,cpu,phase,class", "annotate", "timeline --by function", "phases",
         "diff clocktick.ctk clocktick.ctk", "merge clocktick.ctk -o merged.ctk",
         *(f"export --to {format} -o out.{format}" for format in ("html", "folded", "pprof", "perfetto"))]


def alter(path, sql):
    database = sqlite3.connect(path)
    database.executescript(sql)
    database.close()


@pytest.mark.parametrize("make, message", [
    (lambda path: None, "clocktick record"),
    (lambda path: model().save("rnu.ctk"), "Did you mean 'rnu.ctk'?"),
    (os.mkdir, "a directory"),
    (os.mkfifo, "a pipe"),
    (lambda path: Path(path).touch(), "an empty file"),
    (lambda path: Path(path).write_text("program model\n"), "not a clocktick result"),
    (lambda path: alter(path, "CREATE TABLE t (x)"), "another program's"),
    (lambda path: alter(model().save(path), "PRAGMA user_version = 99"), "newer clocktick"),
    (lambda path: alter(model().save(path), "PRAGMA journal_mode = WAL"), "journal_mode = DELETE"),
    (lambda path: alter(model().save(path), "DROP TABLE frames"), "damaged"),
    (lambda path: os.truncate(model().save(path), 9000), "cut off at offset 9000 of "),
    (lambda path: alter(model().save(path), "ALTER TABLE notes ADD COLUMN n AS (zeroblob(1e8))"), "computed column"),
    (lambda path: alter(model().save(path), "DROP TABLE notes; CREATE VIEW notes (text) AS " + ENDLESS), "damaged"),
    (lambda path: alter(model().save(path), "DROP TABLE notes; CREATE VIRTUAL TABLE notes USING fts5(text)"),
     "damaged"),
])
def test_a_wrong_file_is_named(make, message):
    make("run.ctk")
    done = run("report", "run.ctk", status=1)
    assert message in done.stderr and "run.ctk" in done.stderr


def test_a_damaged_chunk_costs_only_its_own_samples():
    alter(model().save(), "UPDATE chunks SET data = substr(data, 1, 20) WHERE event = 2")
    report = view("report", "--by", "total", "--show", "samples")
    assert report["rows"][0]["cycles"] == 1000
    assert any("damaged" in note for note in report["notes"])


def test_ids_out_of_range_become_unknown():
    result = model()
    result.measure(1, location=999, thread=999, stack=999)
    result.intern("frames", (50, 1, 0))
    result.save()
    report = view("report", "--tree", "--show", "samples")
    assert sum(row["cycles:self"] for row in report["rows"]) == 1001
    assert any("damaged" in note for note in report["notes"])


def survives_every_view():
    for command in VIEWS:
        done = run(*command.split(), status=None, errors="replace")
        assert done.returncode in (0, 1, 2) and "CRITICAL" not in done.stderr, command
        assert "\x1b" not in done.stdout + done.stderr, command


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLOCKTICK_DAMAGE_TRIALS", 2))))
def test_nonsense_in_fields_stops_no_view(seed):
    spoiled(seed).save()
    survives_every_view()


@pytest.mark.parametrize("value", ["NULL", "'text'", "x'ff00'", "-1e300"])
def test_values_of_the_wrong_type_stop_no_view(value):
    alter(sampled_result().save(),
          f"UPDATE runs SET command = {value}, duration = {value}, literals = {value};"
          f"UPDATE events SET name = {value}, scale = {value}, run = {value} WHERE id = 2;"
          f"UPDATE functions SET name = {value}, module = {value}, size = {value} WHERE id = 2;"
          f"UPDATE sources SET data = {value}; UPDATE notes SET text = {value};"
          f"UPDATE chunks SET first_time = {value}, data = {value} WHERE event = 3")
    survives_every_view()


def test_a_trigger_never_runs():
    alter(exact_result().save(), f"CREATE TRIGGER t BEFORE INSERT ON phase_names BEGIN {ENDLESS}; END")
    run("phases", "--name", "1=mine")
    assert view("phases")["rows"][0]["label"] == "mine"


def test_a_journal_cannot_name_a_file_to_delete():
    """The end of a journal, by SQLite's description of its format."""
    model().save()
    name = bytes(Path("precious").resolve())
    Path("precious").write_text("mine")
    magic = bytes.fromhex("d9d505f920a163d7")
    Path("clocktick.ctk-journal").write_bytes(
        (magic + struct.pack(">5I", 0, 0, 100, 512, 4096)).ljust(512, b"\0")
        + struct.pack(">I", 262145) + name + struct.pack(">II", len(name), sum(name)) + magic)
    assert "not written by clocktick" in run("report", status=1).stderr
    assert Path("precious").exists()


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
@pytest.mark.parametrize("complete", [0, 1])
def test_a_journal_that_is_no_file_is_passed_over(make, complete):
    make(model(complete=complete).save() + "-journal")
    assert view("report", "--by", "total", "--show", "samples")["rows"][0]["cycles"] == 1000


@pytest.mark.parametrize("table, make, note", [
    ("sources", lambda: bytes(140 << 20), "100 times its size"),
    ("sources", lambda: b"\n" * (4 << 20), "100 times its size"),
    ("bodies", lambda: number(9 << 20) + b"\x90" * (9 << 20) + bytes(3), "too much code")])
def test_a_small_file_cannot_take_much_memory(table, make, note):
    result = sampled_result()
    result.blobs[table][1] = zstandard.compress(make())
    assert note in run("annotate", result.save(), "--function", "main").stdout


def test_a_stack_past_the_limit_loses_its_outer_frames():
    result = sampled_result()
    result.measure(1, location=1, stack=result.stack(*[1] * 70000))
    assert any("65,536" in note for note in view("report", result.save())["notes"])


def test_inlined_calls_past_the_limit_lose_their_outer_ones():
    result = sampled_result()
    calls = [("inner", parent, 1, 1) for parent in range(1030)]
    function = result.function("outer", X86_LOOP, [(0, 1, 1, 1030)], calls)
    result.measure(1, location=result.at(function), stack=0)
    report = view("report", result.save(), "--tree", "--skid", "raw")
    assert ["outer", *["inner"] * 6] == max((row["path"] for row in report["rows"]), key=len)
    assert any("1,024" in note for note in report["notes"])


def test_a_block_longer_than_any_real_one_is_left_out():
    result = exact_result()
    result.measure(1, location=1, cluster=1, extent=2**31)
    report = view("report", result.save(), "--by", "total")
    assert report["rows"][0]["instructions"] == 8 * 10**7
    assert any("damaged" in note for note in report["notes"])


def test_patterns_and_names_need_not_be_utf8():
    result = sampled_result()
    result.measure(1, location=result.at(result.function(b"caf\xc4")), value=7)
    for pattern in "*c?f?", os.fsdecode(b"?af\xc4"):
        row, = view("report", result.save(pattern[1] + ".ctk"), "--where", f"function={pattern}")["rows"]
        assert row["cpu-clock"] == 7
    assert "\ufffd" in run("stat", "-e", os.fsdecode(b"?\xc4/event=1/"), "--", "true", status=125).stderr


def test_flipped_bytes_never_crash():
    whole = Path(model().save()).read_bytes()
    used = [offset for offset, byte in enumerate(whole) if byte]
    generator = random.Random(1)
    for _ in range(40):
        damaged = bytearray(whole)
        for offset in generator.sample(used, 3):
            damaged[offset] = generator.randrange(256)
        Path("damaged.ctk").write_bytes(damaged)
        assert run("report", "damaged.ctk", "--tree", status=None).returncode in (0, 1)


def test_reading_changes_nothing(tmp_path):
    before = Path(model(complete=0).save()).read_bytes()
    os.mkdir("scratch")
    run("report", env={**os.environ, "TMPDIR": str(tmp_path / "scratch")})
    assert Path("clocktick.ctk").read_bytes() == before
    assert sorted(os.listdir()) == ["clocktick.ctk", "scratch"] and os.listdir("scratch") == []


def test_a_full_output_is_an_error():
    model().save()
    with open("/dev/full", "w") as full:
        assert "cannot write" in run("report", status=1, stdout=full).stderr
