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

    found = {row["loop"]: [finding["kind"] for finding in row["findings"]]
             for row in view("loops", "build/tutorial/clocktick.ctk")["rows"]}
    assert found["ocean.f90:46"] == found["ocean.f90:50"] == ["scalar"]
    rows = view("diff", "build/tutorial/clocktick.ctk", "build/tutorial/counted.ctk", "--no-inline")["rows"]
    left = {row["function"]: row["instructions:after"] / row["instructions:before"]
            for row in rows if row["instructions:before"]}
    assert left["ocean::conjugate_gradients"] < 0.9
    if " avx " in Path("/proc/cpuinfo").read_text():
        assert found["dynamics.f90:48"] == ["narrow-vectors"]
        assert left["dynamics::advect"] < 0.9
        assert sum(row["instructions:after"] for row in rows) < 0.8 * sum(row["instructions:before"] for row in rows)
