"""record and doctor on a real PMU driver."""
import pytest

import guest
from harness import shares, view

ran = guest.fixture({
    "split": "clocktick record -o split.ctk -- loops split 14000000",
}, programs=lambda: [guest.program("guest/loops.c")], shift=1)


def test_cycles_split_75_to_25(ran):
    ran.step("split")
    split = shares(view("report", ran.folder / "split.ctk", "--no-inline")["rows"], "function", "cycles")
    assert split["three_quarters"] == pytest.approx(75, abs=2)
    assert split["one_quarter"] == pytest.approx(25, abs=2)
