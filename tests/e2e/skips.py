"""Holds skips to the list in skips.txt."""
from pathlib import Path

LINES = Path(__file__).with_name("skips.txt").read_text().splitlines()
ALLOWED = {line for line in LINES if line and not line.startswith("#")}


def fail_if_unlisted(report):
    """Takes the report of a test, or of collecting a module."""
    if not report.skipped:
        return
    reason = report.longrepr[2].removeprefix("Skipped: ") if isinstance(report.longrepr, tuple) else "xfail"
    if reason not in ALLOWED:
        report.outcome = "failed"
        report.longrepr = f"skipped for a reason that tests/e2e/skips.txt does not list: {reason}"
        vars(report).pop("wasxfail", None)
