"""--help, the topics, the man pages and the reference."""
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, VTL, plain_build_only, run

REFERENCE = (ROOT / "docs/commands.md").read_text()
COMMANDS = re.findall(r"^## clocktick (\w+)$", REFERENCE, re.M)
PAGES = {path.stem: path for folder in ("docs", "docs/internals") for path in sorted((ROOT / folder).glob("*.md"))}
TOPICS = list(PAGES)


def words(text):
    return re.findall("[A-Za-z0-9]+", text)


def test_the_reference_is_current():
    assert run("help", "--reference").stdout == REFERENCE, "run 'make docs'"


def test_the_overview_lists_everything():
    text = run().stdout
    assert re.findall(r"^  ([\w-]+)  ", text, re.M) == COMMANDS + TOPICS
    assert run("--help").stdout == text


def test_the_version():
    version = re.search(r"^  version: '(.*)'", (ROOT / "meson.build").read_text(), re.M)[1]
    assert run("--version").stdout == f"clocktick {version}\n"
    assert run("--version", tool=VTL).stdout == f"vtl (clocktick) {version}\n"


@plain_build_only
@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_examples_that_it_takes(command):
    text = run(command, "--help").stdout
    options = re.findall(r"^ {2,6}(?:-\w, )?(--[\w-]+)", text, re.M)
    assert len(set(options)) == len(options)
    assert set(re.findall(r"^More: clocktick help (.*)", text, re.M)) <= set(TOPICS)
    examples = re.findall(rf"clocktick {command}\b([^|#\n]*)", text.split("\nExamples:\n")[1])
    assert examples
    for example in examples:
        run(command, "--help", *shlex.split(example))  # which still parses the rest


def test_help_leaves_out_what_a_command_refuses():
    assert "--pid" in run("record", "-h").stdout and "--pid" not in run("isa", "-h").stdout
    assert "start the program itself" in run("isa", "-p", 1, status=125).stderr


@plain_build_only
@pytest.mark.parametrize("topic", TOPICS)
def test_a_topic_loses_no_word_of_its_page(topic):
    page = re.sub(r"!\[.*?\)|(?<=\])\([^)]*\)|```\w*", "", PAGES[topic].read_text())
    shown = run("help", topic).stdout
    assert set(words(page)) <= set(words(shown)) and "|---" not in shown


def test_a_topic_has_its_tables_drawn():
    assert re.search(r"^Variable +Meaning\n-+  -+\n`PREFIX` +Where", run("help", "install").stdout, re.M)


def test_other_words_are_searched_for():
    text = run("help", "regression", "CHECK").stdout
    assert text.startswith("A regression check\n") and "--fail-above 1%" in text and "clocktick help diff" in text
    assert "clocktick help clusters" in run("help", "srun").stdout
    assert run("help", "doctor").stdout == run("doctor", "--help").stdout
    assert "Did you mean 'phases'" in run("help", "phasses", status=2).stderr


@plain_build_only
def test_man_pages_say_what_help_says():
    run("help", "--man-pages", ".")
    assert {path.stem for path in Path().glob("*.1")} == {"clocktick", "vtl", *(f"clocktick-{c}" for c in COMMANDS)}
    for page, text in ("clocktick-stat", run("stat", "-h").stdout), ("vtl", run("help", tool=VTL).stdout):
        done = subprocess.run(["man", "--warnings", "-l", f"{page}.1"], capture_output=True, encoding="utf-8",
                              env={"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "MANWIDTH": "200"})
        assert done.stderr == ""
        shown = " ".join(done.stdout.split())
        for line in re.findall("^  +(.*)", text, re.M):
            assert " ".join(line.split()) in shown
