"""Which columns a table has follows from the kinds of its events, and which notes from their subjects."""
import shutil
import sqlite3

from harness import ROOT, run, view

STORED = ROOT / "tests" / "results" / "2"


def test_the_order_of_results_does_not_choose_the_metrics():
    files = [STORED / "exact.ctk", STORED / "counted.ctk", STORED / "sampled.ctk"]
    forwards, backwards = (set(view("report", *order)["columns"]) for order in (files, files[::-1]))
    assert forwards == backwards and "flops-per-byte" in forwards
    assert "gflops" not in forwards and "gflops" in view("report", *files[::-1], "--by", "result")["columns"]


def test_exact_counts_are_known_by_their_kind():
    shutil.copy(STORED / "exact.ctk", "renamed.ctk")
    with sqlite3.connect("renamed.ctk") as database:
        renaming = "UPDATE events SET name = 'kind ' || kind WHERE kind > 0 AND name != 'entries'"
        assert database.execute(renaming).rowcount == 3
    database.close()
    for name in "report", "phases", "timeline":
        assert view(name, "renamed.ctk")["rows"] == view(name, STORED / "exact.ctk")["rows"]


def test_a_note_is_shown_by_its_subject_whatever_its_words():
    shutil.copy(STORED / "exact.ctk", "noted.ctk")
    notes = [("on all, though stacks are cut short", 0, ""), ("on phases", 2, ""), ("on the timer", 0, "cpu-clock"),
             ("of a later topic", 99, "")]
    with sqlite3.connect("noted.ctk") as database:
        database.executemany("INSERT INTO notes VALUES (?, ?, ?)", notes)
    database.close()
    run("merge", "noted.ctk", "-o", "merged.ctk")

    def shown(*options):
        return [note in view("report", "merged.ctk", *options)["notes"] for note, _, _ in notes]
    assert shown() == [True, False, True, True]
    assert shown("--by", "phase", "--columns", "flops") == [True, True, False, True]
