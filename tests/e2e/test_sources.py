"""Source files are found when they are not where the debug information says."""
from pathlib import Path

import pytest

from harness import run
from test_symbols import tool

TEXT = "int main(void) { for (volatile int i = 0; i < 100000; i++); } /* the right file */\n"


def build(source, *flags, folder="tree/build"):
    Path("tree/src").mkdir(parents=True)
    Path("tree/build").mkdir()
    Path("tree/src/model.c").write_text(TEXT)
    tool("env", "-C", folder, "gcc", "-g", *flags, source, "-o", Path("tree/build/model").resolve())


def annotation(binary, *options):
    run("record", "--exact", *options, "--", binary)
    done = run("annotate", "--function", "main")
    return " ".join((done.stdout + done.stderr).split())


@pytest.mark.parametrize("source", ["{}/src/model.c", "../src/model.c"])
def test_paths_that_were_mapped_to_the_top_of_the_tree(source):
    top = Path("tree").resolve()
    build(source.format(top), f"-ffile-prefix-map={top}=.")
    shown = annotation("tree/build/model")
    assert "the right file" in shown and "stands in" not in shown


def test_a_tree_that_has_moved_with_its_binary():
    build("src/model.c", folder="tree")
    Path("tree").rename("moved")
    shown = annotation("moved/build/model")
    assert "the right file" in shown and "stands in for" in shown


def test_source_path_takes_the_longest_ending():
    build(Path("tree/src/model.c").resolve())
    Path("tree/build/model").rename("model")
    Path("tree").rename("moved")
    Path("model.c").write_text("another file\n")
    shown = annotation("./model")
    assert "--source-path" in shown and "another file" not in shown
    assert "the right file" in annotation("./model", "--source-path", ".", "--source-path", "moved")


def test_source_path_must_be_a_folder():
    done = run("record", "--source-path", "absent", "--", "touch", "ran", status=125)
    assert "'absent' is not one" in done.stderr and not Path("ran").exists()
