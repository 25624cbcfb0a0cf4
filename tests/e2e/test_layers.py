"""The folders depend one way, and each job stays in its folder."""
import re

from harness import ROOT

SOURCE = ROOT / "src"
FOLDERS = re.findall(r"'(\w+)'", re.search(r"folders = \[(.*?)\]", (SOURCE / "meson.build").read_text(),
                                           re.DOTALL).group(1))


def sources():
    for path in SOURCE.rglob("*.[ch]"):
        yield path.relative_to(SOURCE).parts[0], path, path.read_text()


def test_a_folder_includes_only_those_before_it():
    backwards = [(path.name, used) for folder, path, text in sources()
                 for used in re.findall(r'#include "(\w+)/', text)
                 if used in FOLDERS and FOLDERS.index(used) > FOLDERS.index(folder)]
    assert backwards == []


def test_only_the_command_line_prints_diagnostics():
    assert {folder for folder, _, text in sources() if re.search(r"\b(stderr|g_printerr)\b", text)} == {"cli"}
