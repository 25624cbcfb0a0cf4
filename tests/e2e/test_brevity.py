"""Views leave out what does not bear on them, and --top bounds what they print."""
import re

import pytest

from harness import run, view
from profiles import two_stages
from synthetic import NO_UNWIND_INFO, Result

KERNEL = 2


def deep_tree():
    """Of 1,000 samples, 300 are under a system call, 4 in `rare`, and 696 in `solve`, three calls below main."""
    result = Result()
    clock = result.event("cpu-clock", unit="ns")
    kernel = result.add("modules", path="[kernel]", kind=KERNEL)
    places = {name: result.at(result.function(name)) for name in "main step model solve save rare".split()}
    places |= {name: result.at(result.function(name, module=kernel)) for name in "entry vfs_write copy".split()}
    for samples, path in [(696, "main step model solve"), (4, "main rare"), (200, "main save entry vfs_write copy"),
                          (90, "main save entry vfs_write"), (10, "main save")]:
        *callers, leaf = map(places.get, path.split())
        result.measure(clock, samples, location=leaf, stack=result.stack(*callers))
    return result


def tree(*options):
    """Each line's name, with its share and the share that is its own."""
    lines = re.findall(r"([\d.]+)% ±\S+ +([\d.]+)%[ ↳├└│]+(.*?)  ", run("report", "--tree", *options).stdout)
    return {name: (float(share), float(own)) for share, own, name in lines}


def test_a_tree_folds_the_kernel_and_leaves_out_small_rows():
    deep_tree().save()
    assert list(tree()) == ["main", "step", "model", "solve", "save", "entry (folded)"]
    assert tree()["entry (folded)"] == (29, 29)
    for options in ["--unfold"], ["--top", 0]:
        assert {"rare", "entry", "vfs_write", "copy"} < set(tree(*options))
    assert len(view("report", "--tree")["rows"]) == 9


def test_a_wrapper_of_its_namesake_is_not_called_recursive():
    result = Result()
    clock = result.event("cpu-clock", unit="ns")
    main, wrapper, variant = (result.at(result.function(name)) for name in ("main", "exp", "exp"))
    result.measure(clock, 100, location=variant, stack=result.stack(main, wrapper))
    result.save()
    assert tree() == {"main": (100, 0), "exp": (100, 100)}


@pytest.mark.parametrize("top", [1, 2, 3, 5])
def test_top_bounds_a_tree_and_keeps_its_largest_rows(top):
    deep_tree().save()
    assert len(tree("--top", top)) == top
    rows = view("report", "--tree", "--top", top)["rows"]
    assert [row["function"] for row in rows] == ["main", "step", "model", "solve", "save"][:top]
    assert top < 2 or any(name.endswith("solve") for name in tree("--top", top))


def test_top_bounds_the_other_views():
    two_stages().save()
    timeline = view("timeline", "--by", "function", "--top", 1)["rows"]
    assert {row["function"] for row in timeline} == {"advect"}
    assert len(re.findall("█", run("timeline", "--top", 1, "--buckets", 1).stdout)) == 1
    phases = run("phases", "--top", 1).stdout
    assert "advect" in phases and " solve" not in phases
    assert len(view("annotate", "--top", 1)["rows"]) == 1


def test_a_note_appears_only_in_the_views_that_it_bears_on():
    result = two_stages()
    result.measure(1, 600, location=1, stack=1, stack_end=NO_UNWIND_INFO)
    result.notes += ["'page-faults' lost a tenth of its samples.", "The disk was full."]
    result.save()

    def subjects(*options):
        return re.findall("cut short|page-faults|disk", " ".join(view("report", *options)["notes"]))

    assert set(subjects("--tree")) == {"cut short", "page-faults", "disk"}
    assert set(subjects()) == {"page-faults", "disk"}
    assert set(subjects("--columns", "cpu-clock")) == {"disk"}


def test_bidirectional_controls_are_spelled_out():
    controls = "\u061c\u200f\u202a\u202e\u2066\u2069"
    name = f"safe{controls}live"
    result = Result(command=name)
    file = result.file(name, f"{name}\n")
    function = result.function(name, b"\x90", [(0, file, 1, 0)])
    location = result.at(function)
    result.measure(result.event("cpu-clock", unit="ns"), 200, location=location, stack=result.stack(location), time=1)
    result.save()
    for command in ("report", "report --format csv", "report --format json", "report --by line", "annotate", "phases",
                    "timeline --by function", "export --to folded -o -"):
        text = run(*command.split()).stdout
        assert r"\u202a\u202e" in text and not set(controls) & set(text), command
    assert view("report")["rows"][0]["function"] == name
