"""On real programs, the top functions agree with perf's. Both tools watch the same run."""
import bisect
import math
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import CLOCKTICK, ROOT, plain_build_only, statistical, view

pytestmark = statistical

PYTHON_WORK = """
import json, re, time
while time.process_time() < 1:
    text = json.dumps([{"cell": str(i), "depth": i / 7} for i in range(3000)])
    sorted(re.findall(r"[0-9]+", text), key=int), json.loads(text)
"""


def python():
    return ["/usr/bin/python3", "-c", PYTHON_WORK]


def cdo():
    return ["/usr/bin/cdo", "-s", "-f", "nc4", "-z", "zip", "-remapbil,r1000x500", "-smooth", "-topo", "height.nc"]


def example():
    subprocess.run(["make", "-s", "-C", ROOT / "examples" / "climate", f"OUT={os.getcwd()}"], check=True)
    return ["./climate"]


def own_name(symbol):
    """What clocktick calls one of gfortran's, gcc's or glibc's symbols."""
    symbol = re.sub(r"\.(constprop|isra|part|cold|lto_priv)(\.\d+)?|@+GLIBC.*", "", symbol)
    symbol = re.sub(r"^__(?:ieee754_)?(\w+)_(sse\d+|avx\d*|evex|fma4?)(_\w+)?$", r"\1", symbol)
    symbol = {"memmove": "memcpy"}.get(symbol, re.sub("^__GI_+", "", symbol))
    return re.sub(r"\._omp_fn\.(\d+)", r" [omp region \1]", re.sub(r"^__(\w+)_MOD_", r"\1::", symbol))


def tool(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def extent_namer(binary):
    """perf names stripped code by its offset in the file. readelf tells which function that lies in."""
    offset, address = re.search(r"LOAD +(\w+) (\w+) .* R E ", tool("readelf", "-lW", binary)).groups()
    frames = tool("readelf", "--debug-dump=no-follow-links", "--debug-dump=frames", binary)
    starts = sorted(int(start, 16) for start in re.findall(r" FDE .* pc=(\w+)", frames))
    bias = int(address, 16) - int(offset, 16)
    return lambda place: f"func@{starts[bisect.bisect(starts, int(place, 16) + bias) - 1]:#x}"


def perf_samples(binary):
    """Samples by module and function. The stripped code of each library counts as one function."""
    text = tool("perf", "report", "-i", "perf.data", "--stdio", "-q", "-t", "\t", "--comms", binary.name,
                "-F", "sample,dso,sym")
    name_extent, samples = extent_namer(binary), Counter()
    for count, module, symbol in re.findall(r"^ *(\d+) *\t(\S+) *\t\[\.\] (.*?) *$", text, re.M):
        if symbol.startswith("0x"):
            symbol = name_extent(symbol) if module == binary.resolve().name else ""
        samples[module, own_name(symbol)] += int(count)
    return samples


def disagreement(command):
    """The largest difference in a top function's share, in standard errors."""
    binary = Path(command[0])
    subprocess.run(["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock:u", "-F", "2999", "--",
                    CLOCKTICK, "record", "-e", "cpu-clock:u", "-F", "2503", "--", *command],
                   check=True, capture_output=True)
    theirs, ours = perf_samples(binary), Counter()
    for row in view("report", "--skid", "raw", "--no-inline", "--show", "samples")["rows"]:
        nameless = row["function"].startswith("func@") and row["module"] != binary.resolve().name
        ours[row["module"], "" if nameless else row["function"]] += row["cpu-clock:u"]

    assert min(theirs.total(), ours.total()) > 500
    worst = 0
    for key in dict(theirs.most_common(5) + ours.most_common(5)):
        pooled = (theirs[key] + ours[key]) / (theirs.total() + ours.total())
        error = math.sqrt(pooled * (1 - pooled) * (1 / theirs.total() + 1 / ours.total()))
        difference = theirs[key] / theirs.total() - ours[key] / ours.total()
        print(f"{key}: perf {theirs[key] / theirs.total():.1%}, clocktick {ours[key] / ours.total():.1%}")
        worst = max(worst, abs(difference) / error)
    return worst


@plain_build_only
@pytest.mark.parametrize("workload", [python, cdo, example])
def test_top_functions_agree_with_perf(workload):
    """A stall that costs one tool its samples of one stage skews one run. A wrong name skews every run."""
    command = workload()
    assert any(disagreement(command) <= 4 for _ in range(3))
