"""Runs the cmocka programs, so that one command and one total cover every test."""
import subprocess

import pytest

from harness import BUILD, ROOT


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "tests" / "unit").glob("test_*.c")))
def test_unit(name):
    done = subprocess.run([BUILD / "tests" / "unit" / name], capture_output=True, errors="replace",
                          timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
