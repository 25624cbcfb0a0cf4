"""The tutorial's commands run as they are printed, and make the example faster."""
import os
import re
import subprocess
from pathlib import Path

from harness import BUILD, ROOT, plain_build_only, view


@plain_build_only
def test_the_tutorial_runs_and_its_changes_pay():
    page = (ROOT / "docs/tutorial.md").read_text()
    Path("examples").symlink_to(ROOT / "examples")
    Path("build").mkdir()
    # With -e, the tutorial's own cmp holds the changed model to the first one's answer.
    script = "\n".join(re.findall(r"(?m)^    \$ (.*)", page))
    done = subprocess.run(["bash", "-ex", "-c", script], env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stdout
    quoted = set(re.findall(r"\w+::\w+", page))
    assert quoted and [name for name in quoted if name not in done.stdout] == []

    rows = view("diff", "build/tutorial/clocktick.ctk", "build/tutorial/counted.ctk", "--no-inline")["rows"]
    left = {row["function"]: row["instructions:after"] / row["instructions:before"]
            for row in rows if row["instructions:before"]}
    assert left["output::write_map"] < 0.1
    assert left["ocean::conjugate_gradients"] < 0.9
    assert left["dynamics::advect"] < 0.9 or " avx " not in Path("/proc/cpuinfo").read_text()
