"""The folders depend one way, and each job stays in its folder."""
import graphlib
import re
from collections import defaultdict

from harness import ROOT

SOURCE = ROOT / "src"
TEXTS = {path.relative_to(SOURCE): path.read_text() for path in SOURCE.rglob("*.[ch]")}
INCLUDES = [(path, (SOURCE / name).relative_to(SOURCE)) for path, text in TEXTS.items()
            for name in re.findall(r'#include "(.*)"', text)]


def sub_folders(folder):
    """In the order in which the folder's meson.build builds them."""
    text = (SOURCE / folder / "meson.build").read_text()
    listed = re.search(r"(?:folders|parts) = \[(.*?)\]|subdir\(('\w+')\)", text, re.DOTALL)
    return re.findall(r"'(\w+)'", listed.group(0))


def layer(path):
    """Where a file stands among the layers. A folder's own files come before its sub-folders."""
    return [sub_folders(folder.parent).index(folder.name) for folder in reversed(path.parents[:-1])]


def test_a_folder_includes_only_those_before_it():
    backwards = [(str(path), str(used)) for path, used in INCLUDES
                 if layer(used) > layer(path) and path.name != "main.c"]
    assert INCLUDES and backwards == []


def test_no_files_include_each_other_in_a_circle():
    """A source and its header count as one."""
    uses = defaultdict(set)
    for path, used in INCLUDES:
        if path.with_suffix(".h") != used:
            uses[str(path.with_suffix(""))].add(str(used.with_suffix("")))
    assert list(graphlib.TopologicalSorter(uses).static_order())  # or a CycleError that lists the circle


def test_a_type_name_has_one_meaning():
    defined_in = defaultdict(set)
    for path, text in TEXTS.items():
        for name in re.findall(r"^(?:\} |typedef [\w *]+?)\b(Ct\w+)[;(]", text, re.MULTILINE):
            defined_in[name].add(str(path))
    twice = {name for name, paths in defined_in.items() if len(paths) > 1}
    assert "CtTable" in defined_in and twice == set()


def test_only_the_command_line_prints_diagnostics():
    assert {path.parts[0] for path, text in TEXTS.items() if re.search(r"\b(stderr|g_printerr)\b", text)} == {"cli"}
