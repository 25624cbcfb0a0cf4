"""Files that are not results, or no longer whole ones."""
import os
import random
import sqlite3
from pathlib import Path

import pytest

from harness import run, view
from test_report import model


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
    (lambda path: alter(model().save(path), "DROP TABLE frames"), "damaged"),
    (lambda path: os.truncate(model().save(path), 9000), "copy it again"),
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
