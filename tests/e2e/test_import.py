"""perf.data files, against what perf itself reports of them."""
import csv
import os
import random
import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import zstandard

from harness import DATA, program, run, shares, view
from recording import skip_unless_allowed

RECORDINGS = DATA / "perf-data"
needs_data = pytest.mark.skipif(not RECORDINGS.is_dir(), reason="the recordings from other machines are not here")
SAMPLE, MMAP2, ATTR, ROUND, COMPRESSED, COMPRESSED2 = 9, 10, 64, 68, 81, 83


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PERF_BUILDID_DIR", raising=False)


def totals(*arguments, **options):
    columns = view("report", *arguments, "--by", "total", **options)["columns"]
    return {name: (c["samples"], c["total"]) for name, c in columns.items()
            if c["method"] == "sampled" and c["samples"]}


@needs_data
@pytest.mark.parametrize("name", sorted(path.name for path in RECORDINGS.glob("*.data")) or ["none"])
def test_recordings_from_other_machines(name):
    with open(RECORDINGS / "expected.tsv") as table:
        expected = {row["event"]: (int(row["samples"]), int(row["period_sum"]))
                    for row in csv.DictReader(table, delimiter="\t") if row["file"] == name}
    run("import", RECORDINGS / name)
    if name == "sleep.compressed2.data":
        assert [samples for samples, _ in totals().values()] == [7]
    else:
        assert totals() == expected
    report = view("report")
    assert {row["function"] for row in report["rows"]} == {"[unknown]"}
    assert not [note for note in report["notes"] if "offset" in note]
    run("export", "-o", "page.html")


def perf(*arguments, **options):
    return subprocess.run(["perf", *map(str, arguments)], capture_output=True, check=True, **options)


def record(*flags, binary=None, output="perf.data"):
    binary = binary or program("import/split.c", "-fno-omit-frame-pointer")
    skip_unless_allowed(1 if any(str(flag).endswith(":k") for flag in flags) else 2)
    return perf("record", "-N", "--no-bpf-event", "-o", output, *flags, "--", binary).stdout


def perf_samples(path="perf.data"):
    """The samples and periods of each event and function."""
    samples, periods = Counter(), Counter()
    for line in perf("script", "-i", path, "-G", "-F", "event,period,ip,sym", text=True).stdout.splitlines():
        period, event, _, function = line.split(maxsplit=3)
        samples[event[:-1], function] += 1
        periods[event[:-1], function] += int(period)
    return samples, periods


@pytest.mark.parametrize("flags", [
    "-e cpu-clock:u", "-e cpu-clock:u -z", "-e cpu-clock:u,page-faults/period=1/u --buildid-mmap",
    "-e {cpu-clock,page-faults}:Su", "-e cpu-clock:u --threads", "-e cpu-clock:u -B --sample-cpu -d -W -I",
])
def test_agrees_with_perf(flags):
    record(*flags.split())
    samples, periods = perf_samples()
    assert totals("perf.data") == {event: (sum(n for (e, _), n in samples.items() if e == event),
                                           sum(n for (e, _), n in periods.items() if e == event))
                                   for event, _ in samples}
    rows = {row["function"]: row for row in view("report", "perf.data", "--skid", "raw", "--no-inline")["rows"]}
    clock = next(event for event, _ in samples if event.startswith("cpu-clock"))
    assert rows["spin"][clock] == periods[clock, "spin"] > 0


def test_pipe_mode_through_a_pipe():
    Path("piped").write_bytes(record("-e", "cpu-clock:u", output="-"))
    _, periods = perf_samples("piped")
    with subprocess.Popen(["cat", "piped"], stdout=subprocess.PIPE) as cat:
        top = view("report", "-", "--skid", "raw", stdin=cat.stdout)["rows"][0]
    assert (top["function"], top["cpu-clock:u"]) == ("spin", periods["cpu-clock:u", "spin"])


@pytest.mark.parametrize("method", ["fp", "dwarf,2048"])
def test_call_stacks(method):
    record("-e", "cpu-clock:u", "-z", "--call-graph", method)
    callers = shares(view("report", "perf.data", "--callers", "spin")["rows"], "function", "cpu-clock:u")
    assert callers == pytest.approx({"three_parts": 75, "one_part": 25}, abs=15)
    paths = [row["path"] for row in view("report", "perf.data", "--tree")["rows"]]
    assert ["main", "three_parts", "spin"] in [path[-3:] for path in paths]


def test_kernel_symbols_are_this_boots_alone():
    record("-e", "cpu-clock:k", "-F", "10000")
    samples, _ = perf_samples()
    (_, hottest), _ = samples.most_common(1)[0]
    if hottest == "[unknown]":
        pytest.skip("this user may not see the kernel's symbols")
    assert len({row["function"] for row in view("report", "perf.data")["rows"]} & {name for _, name in samples}) > 0
    move_to_another_host()
    assert {row["function"] for row in view("report", "perf.data")["rows"]} == {"[unknown]"}
    os.makedirs("root/proc")
    Path("root/proc/kallsyms").write_text(Path("/proc/kallsyms").read_text())
    assert view("report", "perf.data", "--symfs", "root")["rows"][0]["function"] != "[unknown]"

    def kernel_rows():
        return [row["function"] for row in view("report", "perf.data", "--symfs", "root", "--top", 0)["rows"]]

    apart = len(kernel_rows())
    symbols = Path("root/proc/kallsyms")
    symbols.write_text(re.sub(r"(?m)^(\w+ t) \S+", r"\1 twin", symbols.read_text()))
    assert len(kernel_rows()) >= apart and any(name.startswith("twin [#") for name in kernel_rows())


def move_to_another_host():
    host = os.uname().nodename.encode()
    data = Path("perf.data").read_bytes()
    Path("perf.data").write_bytes(data.replace(b"\0\0\0" + host + b"\0", b"\0\0\0" + b"z" * len(host) + b"\0"))


def hottest(*arguments):
    return view("report", "perf.data", *arguments)["rows"][0]["function"]


def test_binaries_are_found_by_build_id():
    built = program("import/split.c")
    record("-e", "cpu-clock:u", binary=os.path.abspath(shutil.copy(built, "model")))
    assert "spin" in run("annotate", "perf.data").stdout
    shutil.copy(program("import/split.c", "-O1"), "model")
    assert hottest() == "[unknown]"
    assert "--symfs" in run("report", "perf.data").stdout
    os.mkdir("flat")
    shutil.copy(built, "flat/model")
    assert hottest("--symfs", "flat") == "spin"
    perf("buildid-cache", "-a", "flat/model")
    assert hottest() == "spin"


def test_without_build_ids_another_hosts_paths_prove_nothing():
    record("-e", "cpu-clock:u", "-B")
    assert hottest() == "spin"
    move_to_another_host()
    assert hottest() == "[unknown]"
    assert hottest("--symfs", "/") == "spin"


def test_a_recording_whose_perf_was_killed():
    record("-e", "cpu-clock:u")
    whole = totals("perf.data")
    data = bytearray(Path("perf.data").read_bytes())
    start, size = struct.unpack_from("<QQ", data, 40)
    struct.pack_into("<Q", data, 48, 0)
    Path("killed").write_bytes(data[:start + size])
    assert totals("killed") == whole
    assert "unfinished" in run("import", "killed").stderr


def entry(kind, body=b"", misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def pipe(*records):
    """cpu-clock with IP, TID, TIME and PERIOD, in the first attr's 64 bytes."""
    attr = struct.pack("<IIQQQQQ", 1, 64, 0, 1000, 0x107, 0, 1 << 18).ljust(64, b"\0")
    Path("made").write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + entry(ATTR, attr) + b"".join(records))
    return "made"


def sample(time, period=10):
    return entry(SAMPLE, struct.pack("<QIIQQ", 0x1100, 7, 7, time, period))


def mapping(time, path):
    return entry(MMAP2, struct.pack("<IIQQQ32x8sIIQ", 7, 7, 0x1000, 0x1000, 0, path, 7, 7, time))


def test_records_are_put_in_time_order_across_rounds():
    made = pipe(mapping(1, b"/old"), sample(30, 5), entry(ROUND), sample(10, 2), mapping(20, b"/new"), entry(200))
    assert {row["module"]: row["cpu-clock"] for row in view("report", made)["rows"]} == {"old": 2, "new": 5}


@pytest.mark.parametrize("text", ["1000 200 compiled\n", "\ufeff1000 200 compiled\r\n", "0 1 a\n1000 200 compiled"])
def test_a_jits_map_as_an_editor_saves_it(text):
    os.makedirs("root/tmp")
    Path("root/tmp/perf-7.map").write_bytes(text.encode())
    rows = view("report", pipe(mapping(1, b"//anon"), sample(10)), "--symfs", "root")["rows"]
    assert [row["function"] for row in rows] == ["compiled"]


@pytest.mark.parametrize("kind", [COMPRESSED, COMPRESSED2])
def test_records_that_straddle_compressed_ones(kind):
    packed = zstandard.compress(b"".join(sample(time) for time in range(1, 20001)))
    pieces = [packed[at:at + 1001] for at in range(0, len(packed), 1001)]
    if kind == COMPRESSED2:
        pieces = [struct.pack("<Q", len(piece)) + piece + bytes(-len(piece) % 8) for piece in pieces]
    assert totals(pipe(*(entry(kind, piece) + entry(ROUND) for piece in pieces))) == {"cpu-clock": (20000, 200000)}


def test_decompression_has_a_limit():
    """A zstd frame by hand: each record is a plain block for its header, and a block that repeats one byte."""
    def block(kind, size, data):
        return struct.pack("<I", size << 3 | kind << 1)[:3] + data
    unit = block(0, 8, entry(200, bytes(65520))[:8]) + block(1, 65520, b"\0")
    made = pipe(entry(COMPRESSED, b"\x28\xb5\x2f\xfd\x00\x58" + unit * 4000))
    assert "2,000-fold" in run("import", made, status=1).stderr


def test_a_cut_gives_what_came_before_it():
    made = Path(pipe(*(sample(time) for time in range(1, 11))))
    made.write_bytes(made.read_bytes()[:-45])
    report = view("report", made)
    assert report["columns"]["cpu-clock"]["samples"] == 8
    assert any(f"cut off at offset {16 + 72 + 8 * 40}" in note for note in report["notes"])


@needs_data
@pytest.mark.parametrize("name", ["sleep.compressed2.data", "group_desc-4.14.data", "PerfFormatLost.data",
                                  "piped.header_features_aligned-6.12.data"])
def test_damage_never_crashes(name):
    whole = (RECORDINGS / name).read_bytes()
    chance = random.Random(name)
    for trial in range(int(os.environ.get("CLOCKTICK_DAMAGE_TRIALS", 20))):
        data = bytearray(whole[:chance.randrange(8, len(whole))] if trial % 4 == 0 else whole)
        for _ in range(0 if trial % 4 == 0 else 20):
            data[chance.randrange(8, min(len(data), chance.choice([1000, len(data)])))] = chance.choice([0, 255, 7])
        Path("damaged").write_bytes(data)
        done = run("report", "damaged", status=None)
        assert done.returncode == 0 or done.returncode == 1 and re.search("offset|limit|no events|stat", done.stderr)


@pytest.mark.parametrize("contents, words", [
    (b"", "is empty"), (b"2ELIFREP" + bytes(200), "big-endian"), (b"PERFILE2\x68", "offset 9"),
    (b"\x1f\x8b\0\0", "unpack"), (b"100 iterations\n", "no line holds a count"),
])
def test_refusals(contents, words):
    Path("input").write_bytes(contents)
    assert words in run("import", "input", status=1).stderr
    assert os.listdir() == ["input"]


def test_the_input_is_never_replaced():
    assert "both an input and the output" in run("import", pipe(sample(1)), "-o", "made", status=2).stderr
