"""Whatever a format can say is read as it was meant. Each input is written from the format's description, and the
answer comes from arithmetic. The examples are the same on every run.
`make fuzz` runs this file; `make test` does not."""
import json
import math
import os
import shlex
import struct
import subprocess
from collections import Counter
from pathlib import Path

import zstandard
from hypothesis import HealthCheck, Phase, given, settings, strategies as st

import machines
import synthetic
from harness import BUILD, run, view
from test_import import entry

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck),
                          phases=[Phase.generate, Phase.shrink],
                          max_examples=int(os.environ.get("CLOCKTICK_EXAMPLES", 25)))
settings.load_profile("seeded")

BYTES = st.integers(0, 255)
COUNTS = st.integers(1, 2**44)


def words(*values):
    return struct.pack(f"<{len(values)}q", *values)


def sums(table, key, column):
    return {row[key]: row[column] for row in table["rows"]}


def expected_sums(pairs):
    return sum((Counter({key: value}) for key, value in pairs), Counter())


def saved(result, path):
    Path(path).unlink(missing_ok=True)
    return result.save(path)


@given(st.lists(st.tuples(st.integers(0, 2**62), COUNTS, st.integers(0, 4095), BYTES), min_size=1))
def test_chunks_keep_their_sums_when_read_and_written_again(rows):
    result = synthetic.Result()
    event, function = result.event("cycles"), result.function("main")
    for time, value, cpu, offset in rows:
        result.measure(event, time=time, value=value, cpu=cpu + 1, location=result.at(function, offset))
    run("merge", saved(result, "in.ctk"), "-o", "out.ctk")
    table = view("report", "out.ctk", "--by", "cpu,address")
    assert {(row["cpu"], int(row["address"], 16)): row["cycles"] for row in table["rows"]} == expected_sums(
        ((cpu, 0x1000 + offset), value) for _, value, cpu, offset in rows)


@given(st.lists(st.tuples(st.integers(1, 2**50), st.integers(0, 63), COUNTS), min_size=1),
       st.sets(st.sampled_from(["IP", "ADDR", "CALLCHAIN"])), st.sampled_from([64, 72, 96, 128]),
       st.none() | st.integers(1, 200), st.data())
def test_a_recording_gives_the_samples_before_its_cut(samples, fields, attr_size, piece, data):
    bits = dict(IP=1, TID=2, TIME=4, ADDR=8, CALLCHAIN=0x20, CPU=0x80, PERIOD=0x100)
    sample_type = sum(bits[name] for name in {"TID", "TIME", "CPU", "PERIOD", *fields})
    attr = struct.pack("<IIQQQ", 1, attr_size, 0, 1000, sample_type).ljust(attr_size, b"\0")
    records = [entry(9, words(0x1100) * ("IP" in fields) + struct.pack("<IIQ", 7, 7, time)
                     + words(0x5000) * ("ADDR" in fields) + words(cpu, period)
                     + words(2, -512, 0x1100) * ("CALLCHAIN" in fields)) for time, cpu, period in samples]
    whole, spare = divmod(data.draw(st.integers(len(records[0]), sum(map(len, records)))), len(records[0]))
    body = b"".join(records)[:whole * len(records[0]) + spare]
    if piece:
        packed = zstandard.compress(body)
        body = b"".join(entry(81, packed[at:at + piece]) for at in range(0, len(packed), piece))
    Path("perf.data").write_bytes(b"PERFILE2" + words(16) + entry(64, attr) + body)
    table = view("report", "perf.data", "--by", "cpu")
    assert sums(table, "cpu", "cpu-clock") == expected_sums((cpu, period) for _, cpu, period in samples[:whole])
    assert any("offset" in note for note in table["notes"]) == (spare > 0)


@given(st.dictionaries(st.sampled_from(["cycles", "instructions:u", "r1a8", "cpu/event=1,umask=2/", "power/energy/"]),
                       st.integers(0, 2**44), min_size=1),
       st.sampled_from([",.", ".,", " ,", "\u202f,", "'."]), st.sampled_from(["text", "json", ",", ";", "\t"]),
       st.integers(1, 10000), st.sampled_from(["\n", "\r\n"]))
def test_counts_are_read_in_every_locale_and_format(counts, marks, form, hundredths, line_end):
    group, point = marks
    percent = f"{hundredths // 100}{point}{hundredths % 100:02}"

    def line(event, count):
        unit, decimals = ("Joules", f"{point}00") if event.startswith("power") else ("", "")
        if form == "text":
            return f"{count:>24,}".replace(",", group) + f"{decimals} {unit} {event}   ({percent}%)"
        if form == "json":
            return (f'{{"counter-value" : "{count}{point}000000", "unit" : "{unit}", "event" : "{event}", '
                    f'"pcnt-running" : {percent}}}')
        return form.join([f"{count}{decimals}", unit, event, "1000", percent, "", ""])

    heading = [" Performance counter stats for './model':", ""] * (form == "text")
    Path("counts").write_bytes(line_end.join([*heading, *map(line, counts, counts.values()), ""]).encode())
    columns = view("report", "counts")["columns"]
    assert {name: (round(column["total"], 2), round(column["coverage"] * 10000)) for name, column in columns.items()
            if column["method"] != "derived"} == {name: (count, hundredths) for name, count in counts.items()}


FIELDS = st.fixed_dictionaries({"event": st.integers(1, 255)},
                               optional=dict(umask=BYTES, edge=st.integers(0, 1), inv=st.integers(0, 1), cmask=BYTES))
SPELLINGS = st.sampled_from(["{}", "0x{:x}", "0x{:02X}"])


def config(fields):
    """The layout of Intel's IA32_PERFEVTSELx."""
    return sum(value << dict(event=0, umask=8, edge=18, inv=23, cmask=24)[name] for name, value in fields.items())


@given(st.lists(FIELDS, min_size=1, max_size=8), SPELLINGS, st.sampled_from([None, 1]))
def test_a_tables_events_have_their_encodings(monkeypatch, events, spelling, indent):
    members = dict(event="EventCode", umask="UMask", edge="EdgeDetect", inv="Invert", cmask="CounterMask")
    records = [{"EventName": f"TOY.E{index}", **{members[name]: spelling.format(n) for name, n in fields.items()}}
               for index, fields in enumerate(events)]
    machines.become("unknown", monkeypatch)
    machines.write_files("tree/x86", {"mapfile.csv": "GenuineIntel-99-1,v1,chip,core",
                                      "chip/events.json": json.dumps(records, indent=indent)})
    run("events", "--import", "tree")
    found = machines.specs(*(record["EventName"] for record in records))
    assert [spec["config"] for spec in found] == [config(fields) for fields in events]


@given(st.lists(st.tuples(FIELDS, st.sampled_from(["", "u", "k", "uk"]), st.booleans()), min_size=1, max_size=6,
                unique_by=lambda event: config(event[0])), SPELLINGS, st.booleans())
def test_a_list_of_events_has_their_encodings(monkeypatch, events, spelling, grouped):
    def text(fields, modes, raw):
        terms = ",".join(f"{name}={spelling.format(value)}" for name, value in fields.items())
        return f"r{config(fields):x}:{modes}".rstrip(":") if raw else f"cpu/{terms}/{modes}"

    machines.become("ivybridge", monkeypatch)
    typed = ",".join(text(*event) for event in events)
    found = machines.specs(f"{{{typed}}}" if grouped else typed)
    assert [(spec["config"], spec["exclude_user"], spec["exclude_kernel"]) for spec in found] == [
        (config(fields), modes == "k", modes == "u") for fields, modes, _ in events]


# A formula is its text, how tightly that binds, and its value.
COLUMNS = {"cycles": 12, "page-faults": 5, "cycles:u": 0}
OPERATORS = {"<": (1, lambda a, b: a < b), ">": (1, lambda a, b: a > b), "+": (2, lambda a, b: a + b),
             "-": (2, lambda a, b: a - b), "*": (3, lambda a, b: a * b), "/": (3, lambda a, b: a / (b or math.nan)),
             "min": (4, min), "max": (4, max)}


def combined(left, operator, right):
    """With only the parentheses that it needs."""
    binding, apply = OPERATORS[operator]
    value = math.nan if math.isnan(left[2] + right[2]) else float(apply(left[2], right[2]))
    if operator.isalpha():
        return f"{operator}({left[0]}, {right[0]})", binding, value
    first = left[0] if left[1] >= binding else f"({left[0]})"
    second = right[0] if right[1] > binding else f"({right[0]})"
    return f"{first} {operator} {second}", binding, value


FORMULAS = st.recursive(
    st.sampled_from([(text, 4, value) for text, value in {**COLUMNS, "2.5": 2.5, "1e3": 1000, "-7": -7}.items()]),
    lambda inner: st.builds(combined, inner, st.sampled_from(list(OPERATORS)), inner), max_leaves=12)


@given(st.lists(FORMULAS, min_size=3, max_size=3))
def test_formulas_agree_with_python(formulas):
    result = synthetic.Result()
    for name, value in COLUMNS.items():
        result.measure(result.event(name, method=synthetic.COUNTED), value=value, time=1, span=1)
    metrics = [f"--metric=m{index}={text}" for index, (text, _, _) in enumerate(formulas)]
    row, = view("report", saved(result, "counts.ctk"), "--by", "total", *metrics)["rows"]
    for index, (text, _, value) in enumerate(formulas):
        assert row[f"m{index}"] is None if math.isnan(value) else math.isclose(row[f"m{index}"], value), text


@given(st.dictionaries(st.sampled_from(["cpu-clock", "page-faults", "Instructions Retired"]), COUNTS, min_size=1),
       st.sampled_from([" ", ",", "\r\n-ec "]), st.sampled_from("'\""),
       st.lists(st.lists(st.sampled_from("ab -,'\"\\$#é"), max_size=6).map("".join), max_size=4))
def test_vtl_passes_on_events_and_arguments(events, between, quote, arguments):
    Path("opts").write_bytes(("-cal no -ec " + between.join(
        f"en={quote}{name}{quote}:sa={period}" for name, period in events.items())).encode())
    done = subprocess.run([BUILD / "vtl", "activity", "-c", "sampling", "-of", "opts", "-app",
                           "./model," + shlex.join(arguments)], capture_output=True, encoding="utf-8", check=True)
    line, = (line for line in done.stderr.splitlines() if "clocktick record" in line)
    typed = shlex.split(line[line.index("clocktick record"):])
    options, command = typed[:typed.index("--")], typed[typed.index("--") + 1:]
    assert [value for option, value in zip(options, options[1:]) if option == "-e"] == [
        f"{name}:sa={period}" for name, period in events.items()]
    assert command == ["./model", *arguments]
