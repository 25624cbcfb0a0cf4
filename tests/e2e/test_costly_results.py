"""Small results that are built to be costly are refused, and cost little."""
import os
import subprocess

import pytest

from harness import plain_build_only, run
from synthetic import COUNTED, Result


def deep_stack():
    """Every row of a tree repeats its path."""
    result = Result()
    place = result.at(result.function("f" * 200))
    result.measure(result.event("cycles"), location=place, stack=result.stack(*[place] * 60_000))
    return result.save()


def long_counts():
    """Each count is divided among all the buckets, for every thread."""
    result = Result()
    event = result.event("cycles", method=COUNTED)
    for tid in range(3000):
        result.measure(event, time=10**10, span=10**10, thread=result.add("threads", tid=tid))
    return result.save()


@plain_build_only
@pytest.mark.parametrize("make, line, limit", [
    (deep_stack, "report --tree --format json", "CPU time"),
    (deep_stack, "report --tree --format csv", "CPU time"),
    (long_counts, "timeline --by thread --buckets 100000", "memory")])
def test_a_view_that_outgrows_its_result_is_refused(make, line, limit):
    make()
    errors = run(*line.split(), status=1, stdout=subprocess.DEVNULL,
                 env={**os.environ, "CLOCKTICK_VIEW_BUDGET": "0.1"}).stderr
    assert limit in errors and "clocktick.ctk" in errors and "CLOCKTICK_VIEW_BUDGET=1 " in errors
    run("report", "--by", "total")
