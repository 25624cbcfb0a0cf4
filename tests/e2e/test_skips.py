"""Every skip has a listed reason, whether or not this machine takes it."""
import ast
import shutil
import sys
from pathlib import Path

from harness import run
from skips import ALLOWED

HERE = Path(__file__).parent


def reasons_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        name = getattr(node.func, "attr", None) if isinstance(node, ast.Call) else None
        if name in ("skip", "skipif"):
            given = [keyword.value for keyword in node.keywords if keyword.arg == "reason"] or node.args
            yield getattr(given[0], "value", f"a computed reason in {path.name}")


def test_the_list_has_the_reasons_that_tests_give_and_no_others():
    given = {reason for path in HERE.glob("*.py") for reason in reasons_in(path)}
    assert given == ALLOWED


def test_an_unlisted_skip_fails_the_run():
    for name in "conftest.py", "skips.py", "skips.txt":
        shutil.copy(HERE / name, name)
    Path("test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')\n")
    Path("test_each.py").write_text("""import pytest
def test_listed(): pytest.skip("needs x86-64")
def test_called(): pytest.skip("tired")
@pytest.mark.skipif(True, reason="tired")
def test_marked(): pass
@pytest.mark.xfail
def test_expected(): assert False
""")
    done = run("-m", "pytest", "-q", "--continue-on-collection-errors", tool=sys.executable, status=1)
    assert done.stdout.endswith("0 passed, 4 failed, 1 skipped\n")
