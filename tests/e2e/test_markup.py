"""--format markdown and latex, read back by GitHub's own parser and by pdflatex."""
import re
import string
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import synthetic
from harness import run
from profiles import AWKWARD_BYTES, two_stages
from test_page_engine import STORED

EXACT = STORED / "exact.ctk"
NAMES = [string.punctuation, "[1]", "*a* __b__ _c_ a_b", "a|b\\|c", "`x` <b>y</b> &amp;", "[x](y) ![x](y)", "~~x~~ $x$",
         "\\end{tabular}\\input{absent}^^M%", "www.example.org", "Ångström ą ð 気候 😀", "a--b''c"]
COMMANDS = [
    "report", "report --tree", "report --by line --show bar", "report --by total", "timeline --by thread",
    "annotate", "diff clocktick.ctk clocktick.ctk", f"phases {EXACT}", f"loops {EXACT}", "events", "events --cpus",
    "explain cycles", "analyses", "analyses stalls --cpu skylake", "stat -e task-clock -- true",
    "stat -I 10 -e task-clock -- sleep 0.03", "stat --dry-run --cpu skylake -e cycles", "doctor",
]


def named(names):
    result = synthetic.Result(command=" ".join(NAMES))
    event = result.event("a_b%c&d")
    for rank, name in enumerate(names):
        result.measure(event, value=900 - rank, location=result.at(result.function(name)))
    result.notes.append("1. \\stop <i>note</i>")
    result.save()


def written(command, language):
    name, *rest = command.split()
    done = run(name, "--format", language, *rest)
    return done.stderr if name == "stat" else done.stdout


def parsed(markdown):
    html = subprocess.run(["cmark-gfm", "-e", "table", "-e", "strikethrough", "-e", "autolink", "--unsafe"],
                          input=markdown, capture_output=True, encoding="utf-8", check=True).stdout
    return ElementTree.fromstring(f"<div>{html}</div>")


def cells(table):
    return [[cell.text for cell in row] for row in table.iter("tr")]


def compile_latex(body):
    """With no package, and gives the log."""
    Path("paper.tex").write_text(f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}\n")
    done = subprocess.run(["pdflatex", "-draftmode", "-halt-on-error", "-no-shell-escape", "paper.tex"],
                          stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return Path("paper.log").read_text(errors="replace")


def test_markdown_keeps_names_as_they_are():
    named(NAMES)
    page = parsed(written("report", "markdown"))
    headings, *rows = cells(page.find("table"))
    assert [row[headings.index("function")] for row in rows] == NAMES
    assert [row[0] for row in rows] == [str(900 - rank) for rank in range(len(NAMES))] and headings[0] == "a_b%c&d"
    assert {element.tag for element in page.iter()} == set("div p ul li table thead tbody tr th td".split())
    assert "note: 1. \\stop <i>note</i>" in [item.text for item in page.iter("li")]


def test_latex_compiles_whatever_the_names_hold():
    named([*NAMES, AWKWARD_BYTES, "x" * 300_000, *map(chr, range(1, 0x250)), *(f"{c}x" for c in string.punctuation)])
    body = written("report --top 0", "latex")
    assert "\\r{A}ngstr\\\"{o}m" in body and "U+6C17" in body
    assert "Missing character" not in compile_latex(body)


def test_latex_has_the_numbers_of_the_text():
    two_stages().save()
    rows = re.findall(r"^(.*) \\\\$", written("report --columns page-faults", "latex"), re.MULTILINE)
    assert [row.split(" & ")[:2] + row.split(" & ")[3:] for row in rows[:2]] == [
        ["page-faults", "share", "function", "module"], ["1.00k", "33.3\\%", "advect", "model"]]


def test_a_long_latex_table_breaks_across_pages():
    named(f"routine_{number}" + "_with_a_long_name" * (number % 9) for number in range(200))
    body = written("report --top 0", "latex")
    assert body.count("routine") == 200 and "Overfull \\vbox" not in compile_latex(body)


def test_every_command_writes_tables():
    two_stages().save()
    for command in COMMANDS:
        tables = parsed(written(command, "markdown")).findall("table")
        assert tables and all(len(cells(table)) > 1 for table in tables), command
    bodies = [written(command, "latex") for command in COMMANDS]
    assert all("\\begin{tabular}" in body for body in bodies)
    assert "Missing character" not in compile_latex("\n".join(bodies))
