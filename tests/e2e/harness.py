"""Runs the built clocktick, and builds the programs that it is tried on."""
import fcntl
import hashlib
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CLOCKTICK_BUILD", ROOT / "build")).resolve()
CLOCKTICK = BUILD / "clocktick"
VTL = BUILD / "vtl"
PROGRAMS = ROOT / "tests" / "programs"
BUILT_PROGRAMS = ROOT / "build" / "test-programs"  # the same for every build of clocktick
DATA = Path(os.environ.get("CLOCKTICK_TEST_DATA", ROOT.parent / "shared" / "data")).resolve()
COMPILERS = {".c": "gcc", ".S": "gcc", ".cc": "g++", ".f90": "gfortran"}


def is_sanitized():
    described = BUILD / "meson-info" / "intro-buildoptions.json"
    options = json.loads(described.read_text()) if described.exists() else []  # scripts/check-install has no build
    return any(option["name"] == "b_sanitize" and option["value"] not in ("none", []) for option in options)


# The sanitizers multiply a view's time and memory.
if is_sanitized():
    os.environ["CLOCKTICK_VIEW_BUDGET"] = "10"


def plain_build_only(test):
    """For a test that the sanitizers add nothing to, because others run the same code."""
    return pytest.mark.skipif(is_sanitized(), reason="the sanitizers add nothing to this")(test)


# For a test that rests on timer samples or on the scheduler, which one burst of noise can upset whatever its margin.
# If an `assert` fails, the experiment is made once more, and the summary says so.
statistical = pytest.mark.flaky(reruns=1)


def require(condition, message):
    """An `assert` for what no noise can excuse: a statistical test gets no second trial."""
    if not condition:
        pytest.fail(str(message))


def run(*arguments, status=0, timeout=120, tool=CLOCKTICK, **options):
    """Runs clocktick and checks its exit status, unless that is None. A signal's is 128 + its number."""
    options.setdefault("stdout", subprocess.PIPE)
    done = subprocess.run([tool, *map(str, arguments)], stderr=subprocess.PIPE, encoding="utf-8",
                          timeout=timeout, **options)
    require("Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr)
    shown = done.returncode if done.returncode >= 0 else 128 - done.returncode
    require(status in (None, shown), f"exit {done.returncode}\n{done.stderr}")
    return done


def view(*arguments, **options):
    """A view's JSON."""
    return json.loads(run(*arguments, "--format", "json", **options).stdout)


def shares(rows, key, column):
    """Each key's percentage of a column."""
    total = sum(row[column] or 0 for row in rows)
    result = {}
    for row in rows:
        result[row[key]] = result.get(row[key], 0) + 100 * (row[column] or 0) / total
    return result


def program(source, *flags, compiler=None):
    """Builds tests/programs/SOURCE with -O2 -g and the flags, once for all tests. Copy it to change it."""
    path = PROGRAMS / source
    command = [compiler or COMPILERS[path.suffix], "-O2", "-g", str(path), *map(str, flags)]
    beside = b"".join(p.read_bytes() for p in sorted(path.parent.iterdir()) if p.suffix in (".h", ".inc"))
    digest = hashlib.sha256(repr(command).encode() + path.read_bytes() + beside).hexdigest()[:16]
    folder = BUILT_PROGRAMS / digest
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / path.stem).exists():
            subprocess.run([*command, "-o", path.stem], cwd=folder, check=True)
    return folder / path.stem
