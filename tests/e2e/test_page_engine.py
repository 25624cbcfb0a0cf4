"""Holds the page's query engine, run under Node.js, to report's: both answer the same queries of the same results."""
import base64
import gzip
import json
import math
import platform
import re
from collections import namedtuple
from pathlib import Path

import pytest

from harness import ROOT, program, run, view
from profiles import rare_blocks, two_stages, uneven_rank, with_states_and_regions
from synthetic import COUNTED
from test_regions import nested

STORED = ROOT / "tests" / "results" / "1"
KEYS = ["function", "module", "file", "line", "address", "phase", "class", "extension", "mnemonic", "operation",
        "precision", "mix", "loop", "part", "thread", "process", "cpu", "socket", "rank", "host", "result"]
EVERY_OPERATOR = ("all=max({0}, 5) % 7 + min({0}, 3) * -2 + (({0} > 9) ^ ({0} < 4) | ({0} > 2) & 1) "
                  "- (1 / {0} if {0} > 1e8 else 2)")
# `by` may be "path", for the call tree. `time` is in slices.
Query = namedtuple("Query", "by where time raw", defaults=[(), None, False])


def uneven_job():
    return [uneven_rank(rank).save(f"{rank}.ctk") for rank in range(4)]


def ranks_with_different_events():
    files = []
    for rank in range(2):
        result = two_stages(rank=rank, host=f"node{rank}")
        for cpu in range(1, 4):
            result.measure(1, 40 * cpu, time=cpu * 10**8 + 1, cpu=cpu, socket=1 + cpu // 2, location=cpu, stack=1)
        if rank == 0:
            result.measure(result.event("reads", method=COUNTED), time=3 * 10**9, span=3 * 10**9, value=600, thread=0)
        files.append(result.save(f"{rank}.ctk"))
    return files


def recorded(*options):
    run("record", *options, "--", program("phases/stages.c"), 3, 2)
    return ["clocktick.ctk"]


def counted_exactly(*options):
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    return recorded("--exact", *options)


def simulated_with_regions():
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    run("record", "--simulate", "--cache", "L1=8K:4,L2=32K:4,LLC=64K:8", "--", nested(), "nest", 100_000)
    return ["clocktick.ctk"]


RESULTS = {
    "stored-sampled": lambda: [STORED / "sampled.ctk"],
    "stored-exact": lambda: [STORED / "exact.ctk"],
    "mix": lambda: [STORED / "exact.ctk", "--metric", "plain=integer/instructions"],
    "stored-ranks": lambda: [STORED / "ranks.ctk"],
    "stored-counted": lambda: [STORED / "counted.ctk"],
    "inlined": lambda: [two_stages().save(), "--no-inline"],
    "under": lambda: [two_stages().save(), "--under", "solve"],
    "rare": lambda: [rare_blocks().save()],
    "uneven": uneven_job,
    "different": ranks_with_different_events,
    "sampled": lambda: recorded("-g", "-e", "cpu-clock,page-faults"),
    "exact": counted_exactly,
    "simulated": simulated_with_regions,
    "states": lambda: [with_states_and_regions().save()],
    "timed natively": lambda: counted_exactly("--multi-run"),
}


def value_of(row, key):
    """As --where takes it; empty if it is missing."""
    if key == "line":
        return f"{row['file']}:{row['line'] or 0}" if row["file"] else ""
    return "" if row[key] is None else str(row[key])


def label_of(row, key):
    if key == "path":
        return ";".join(row["path"])
    details = {"function": " {module}", "address": " {function} in {module}"}
    return value_of(row, key) + details.get(key, "").format(**row)


def simulated_columns(profile):
    return [column["name"] for column in profile["columns"] if column["method"] == "simulated"]


def report(arguments, query, profile):
    options = ["--tree"] if query.by == "path" else ["--by", query.by]
    options += [f"--where={key}={value}" for key, value in query.where] + ["--skid=raw"] * query.raw
    if query.time:
        options += ["--time", ":".join(f"{end * profile['slice'] / 1e9:.9f}" for end in query.time)]
    columns = [column["name"] for column in profile["columns"]]
    if "data" in [query.by, *dict(query.where)]:
        arguments, columns = arguments[:arguments.index("--metric")], simulated_columns(profile)
    return view("report", *arguments, *options, "--columns", ",".join(columns))


def keys_of(profile):
    brought = [key["name"] for key in profile["instructionKeys"] + profile["contextKeys"]]
    return KEYS[:KEYS.index("class")] + brought


def queries_for(arguments, profile):
    """Each key groups, and filters by its two largest values; and each kind of key meets each kind of selection."""
    has_code = any(column["hasCode"] for column in profile["columns"])
    keys = keys_of(profile) if has_code else [key["name"] for key in profile["contextKeys"]]
    is_there = dict(phase=profile["phases"], data=simulated_columns(profile),
                    region=any(context["region"] for context in profile["contexts"]))
    keys = [key for key in keys if is_there.get(key, True)]
    kinds = [key for key in ("function", "phase", "rank") if key in keys] + ["path"] * profile["hasStacks"]
    middle = [profile["sliceCount"] // 4, 3 * profile["sliceCount"] // 4]
    queries = [Query(by) for by in keys + ["path"] * profile["hasStacks"]]
    filters = []
    for key in keys:
        values = filter(None, (value_of(row, key) for row in report(arguments, Query(key), profile)["rows"]))
        filters += filter(None, [[(key, value) for value in list(values)[:2]]])
    queries += [Query(kinds[at % len(kinds)], where) for at, where in enumerate(filters)]
    for by in kinds:
        queries += [Query(by, time=middle), Query(by, raw=True), Query(by, filters[0] + filters[-1], middle)]
    return queries


def nonzero(rows, members, label):
    return {(label(row), member): row[member] for row in rows for member in members if row.get(member)}


@pytest.mark.parametrize("name", RESULTS)
def test_both_engines_give_the_same_answers(name):
    arguments = RESULTS[name]()
    first = next(iter(view("report", *arguments)["columns"]))
    arguments += ["--metric", EVERY_OPERATOR.format(first)]
    packed = re.search(r'gzip">([^<]*)', run("export", *arguments, "-o", "-").stdout)[1]
    Path("packed").write_text(packed)
    profile = json.loads(gzip.decompress(base64.b64decode(packed)).partition(b"\0")[0])
    queries = queries_for(arguments, profile)
    page = json.loads(run(Path(__file__).with_name("page_answers.mjs"), "packed", tool="node",
                          input=json.dumps([query._asdict() for query in queries])).stdout)
    assert page["keys"] == keys_of(profile) and set(page["keys"]) >= set(KEYS)
    events = [column["name"] for column in profile["columns"] if "steps" not in column]
    compared = 0
    for query, answer in zip(queries, page["answers"], strict=True):
        table = report(arguments, query, profile)
        answer = [row for row in answer if any(row.get(event) for event in events)]
        rows = [row for row in table["rows"] if any(row.get(event) for event in events)]
        if query.by == "loop":  # report gives each function a row for what is outside its loops
            answer, rows = [row for row in answer if row["label"]], [row for row in rows if row["loop"]]
            # A loop may be entered straight at an inner one, and so have entries and nothing else.
            rows = [row for row in rows if any(row.get(event) for event in events if event != "entries")]
        is_estimate = any(column["method"] == "estimated" or (column["method"] == "simulated" and query.time)
                          for column in table["columns"].values())
        members = {member for row in answer for member in row} - {"label"}
        if query.by == "loop":
            assert not any(row.get("entries") for row in answer)
            members -= {"entries"}
        # An estimate is rounded for each rank in one engine and once in the other, and a metric would magnify that.
        members = members & set(events) if is_estimate else members | {first}
        expected = nonzero(rows, members, lambda row: label_of(row, query.by))
        found = nonzero(answer, members, lambda row: row["label"])
        pairs = {cell: (found.get(cell, 0), expected.get(cell, 0)) for cell in expected.keys() | found.keys()}
        assert not {cell: pair for cell, pair in pairs.items()
                    if not math.isclose(*pair, rel_tol=1e-6, abs_tol=1 if is_estimate else 1e-9)}, query
        compared += len(pairs)
    assert compared > len(queries)
