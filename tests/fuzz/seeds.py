"""The inputs that each fuzz target starts from. They are small, and use as much of each format as they can."""
import io
import json
import sqlite3
import struct
import tarfile

import zstandard

from nonsense import MS, RESULTS, spoiled
from synthetic import as_bytes, number


def result_rows(path):
    """A result in the form that fuzz_result.c describes."""
    tables = "runs events threads modules files functions locations frames bodies sources notes phase_names chunks"
    run_columns = ("id, command, host, kernel, cpu_name, cpu_id, version, rank, started, duration, exit_status,"
                   "complete, vector_bits, literals, repetition")
    forms = {int: lambda value: number(value % 2**64), str: lambda text: text.encode() + b"\0",
             float: lambda value: struct.pack("<d", value), bytes: zstandard.decompress}
    database = sqlite3.connect(path)
    return b"".join(bytes([index]) + b"".join(forms[type(cell)](cell) for cell in row) + b"\xff\xfe\n"
                    for index, table in enumerate(tables.split())
                    for row in database.execute(f"SELECT {run_columns if table == 'runs' else '*'} FROM {table}"))


def result(scratch):
    for index, make in enumerate(RESULTS):
        rows = result_rows(make().save(scratch / f"{index}.ctk"))
        yield from (bytes([command]) + rows for command in range(17))
    # Changing single bytes seldom makes the largest numbers.
    for seed in range(34):
        yield bytes([seed]) + result_rows(spoiled(seed).save(scratch / f"spoiled-{seed}.ctk"))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *(value % 2**64 for value in values))


def entry(kind, body=b"", misc=2):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def string(text):
    return struct.pack("<I", len(text) + 1) + text + b"\0"


def recordings():
    """One recording as a pipe, a compressed pipe and a file. Its samples read a group, and have stacks."""
    # IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, REGS_USER, STACK_USER and IDENTIFIER; ID and GROUP; bp, sp and ip
    attrs = [struct.pack("<IIQQQQQ32xQ40x", kind, 128, 0, 1000, 0x131b7, 0xc, 1 << 18, 0x1c0) for kind in (0, 1)]
    task = struct.pack("<II", 7, 7)

    def side(kind, body, misc=2):
        return entry(kind, body + task + words(5, 0, 1), misc)

    def sample(time):
        return entry(9, words(1, 0x1100) + task + words(time, 0, 1000) + words(2, time, 1, 2 * time, 2)
                     + words(3, -512, 0x1100, 0x1200) + words(2, 0x7010, 0x7000, 0x1100) + words(16, 0x1200, 0, 16))

    records = b"".join([
        side(1, words(-1, -4096, 4096, -4096) + b"[kernel.kallsyms]_text\0\0", misc=1),
        side(3, task + b"model\0\0\0", misc=0x2002), side(7, struct.pack("<4IQ", 8, 7, 8, 7, 5)),
        side(10, task + words(0x1000, 0x1000, 0, 0, 0, 0, 5) + b"/model\0\0"), sample(10), entry(68),
        sample(2000 * MS), side(2, words(1, 3)), side(5, words(5, 1, 1)), side(13, words(4)),
        side(4, struct.pack("<4IQ", 7, 1, 7, 1, 5))])
    features = {
        2: entry(67, struct.pack("<i", -1) + bytes(range(24)) + b"/model\0\0"), 3: string(b"node1"),
        6: string(b"x86_64"), 7: struct.pack("<II", 1, 1), 9: string(b"GenuineIntel,6,58,9"),
        11: struct.pack("<I", 2) + string(b"--") + string(b"./model"),
        12: struct.pack("<III", 1, 0, 1) + string(b"cycles:u") + words(1),
        13: 2 * (struct.pack("<I", 1) + string(b"0")) + words(0)}
    pipe = (b"PERFILE2" + words(16) + b"".join(entry(64, attr + words(id)) for id, attr in enumerate(attrs, 1))
            + b"".join(entry(80, words(bit) + body) for bit, body in features.items())
            + entry(78, words(2, 2) + b"clock\0\0\0") + entry(65, words(0) + b"sched:x\0"))
    yield pipe + records
    yield pipe + entry(81, zstandard.compress(records))

    described = words(1, 2) + b"".join(attr + words(104 + 8 * index, 8) for index, attr in enumerate(attrs))
    start = 104 + len(described)
    sections, offset = b"", start + len(records) + 16 * len(features)
    for body in features.values():
        sections += words(offset, len(body))
        offset += len(body)
    header = words(104, 144, 120, 288, start, len(records), 0, 0, sum(1 << bit for bit in features), 0, 0, 0)
    yield b"PERFILE2" + header + described + records + sections + b"".join(features.values())


def perf_data(scratch):
    return recordings()


def perf_stat(scratch):
    return [
        " Performance counter stats for './model' (2 runs):\n\n  1,001.50 msec task-clock  #  0.998 CPUs utilized\n"
        "  1,234,567  cycles  #  1.2 GHz  ( +-  0.10% )  (50.00%)\n  <not supported>  branches\n"
        "  1,024.25 MiB  uncore_imc/cas_count_read/\n\n  1.003 seconds time elapsed\n",
        "  1.000000000 S0-D0-C1  2  10  cycles\n  2.000000000 S1  8  11  cycles\n  2.000000000 CPU3  5  faults\n",
        " Web Content-12  1.000  cycles  [83,33%]\n 2,500000 task-clock (msec)\n",
        "98.30,msec,task-clock,98302786,100.00,0,CPUs utilized\n5000,ns,duration_time,5000,100.00,,\n",
        '"1.000000000";"S0";"2";"<not counted>";"";"cpu/event=1,umask=2/u";"group";"100";"100,00"\r\n',
        '{"interval" : 1.0001, "cpu" : "0", "counter-value" : "12.000000", "unit" : "", "event" : "cycles", '
        '"pcnt-running" : 50.00}\n{"thread" : "a-1", "counter-value" : "<not supported>", "event" : "x"}\n']


def archive(files, mode="w"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode, format=tarfile.USTAR_FORMAT) as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(as_bytes(text))
            tar.addfile(member, io.BytesIO(as_bytes(text)))
    return packed.getvalue()


def tables(scratch):
    mapfile = "Family-model,Version,Filename,EventType\nGenuineIntel-99-(1|2),v1,chip,core\n"
    standard = json.dumps([dict(EventName="STANDARD", EventCode="0x11", BriefDescription="Cycles")])
    for records in [
        [dict(EventName="LOADS.SLOW", EventCode="0xB7, 0xBB", UMask="0x1", CounterMask="2", Invert="1", PEBS="2",
              MSRIndex="0x3F6", MSRValue="0x4", Counter="0,1", SampleAfterValue="2003", Errata="X1")],
        [dict(ArchStdEvent="STANDARD", PublicDescription="Every cycle", Deprecated="1")],
        [dict(EventName="UNC.READS", EventCode="4", Unit="iMC", ScaleUnit="64Bytes", Filter="a=1", ExtSel="1")],
        [dict(MetricName="outer", MetricExpr="inner / cpu@A\\,inv@ if #smt_on else 1", ScaleUnit="100%",
              MetricThreshold="outer > 0.1"), dict(MetricName="inner", MetricExpr="A / duration_time"),
         dict(EventName="A", EventCode="1")],
    ]:
        yield f"{mapfile}\f{standard}\f{json.dumps(records)}\f"
    files = {"pmu-events/arch/x86/mapfile.csv": mapfile, "pmu-events/arch/x86/chip/a.json": standard}
    yield archive(files).rstrip(b"\0") + bytes(1536)
    yield archive({"data.tar": archive({"usr/src/linux-source.tar": archive(files)})}, "w:xz")


def syntax(scratch):
    return [
        "cycles:uppp,instructions", "{cycles,r13c:k}:S", "label{page-faults,cs}:uW", "L1-dcache-load-misses:P",
        "cpu/event=0x3c,umask=1,inv,cmask=2,name='a,b',period=1e6/u", "cpu/mem-loads,ldlat=30/pp",
        "INST_RETIRED.ANY_P:c=1:i", "uncore_imc/cas_count_read/", "mem:0x404028/8:w", "sched:sched_*",
        "software/config=2,freq=99/", b"?\xc4/event=1/", b"?\xc4:?\xc4",
        "cycles:cmask=2",
        "=instructions / cycles", "=1e6 * page-faults - -2.5 % 2", "=min(a, max(b, 1)) if #smt_on else d_ratio(c, d)",
        "=cpu@a\\,b\\=1@ / cpu/mem-loads/u | 'a b' & NaN ^ (x < y) > 0", "=source_count(a) + has_event(b)",
        "=strcmp_cpuid_str(0x410fd493)"]


def vtl(scratch):
    opts = "-cal yes -si 0.5 -sb 2000 -ec en='Clockticks':sa=2000000,en=A.B en=\"L2 Misses\" # why\r\n"
    lines = ["activity|mine|-d|20|-c|sampling|-o|" + opts + "|-app|./model,\"-n 'a b'\"|-moi|model|run",
             "activity|-c|callgraph|-of|opts.txt|-app|./model,|4 5", "run|a1", "show", "delete|a1::r2|-f",
             "query|-c|sampling", "view|a1::r1|-hf|-mn|model|-sd|.", "view|-code|-fn|main", "--version", "-?"]
    return [opts, "\ufeff" + opts, *(line.replace("|", "\t") for line in lines)]


def analysis(scratch):
    text = """[analysis]
summary = Mine
by = cpu
# A comment
[cpus]
old = nehalem sandy*
[faults]
event on old amd = cs
event = major-faults page-faults
caveat = Roughly.
[rate$K]
each K = 1 2
description = faults $($K + 1)
  per cycle
unit = %
needs = faults
optional = yes
formula = $K * faults / cycles if #smt_on else instructions
[verdict]
if rate1 > 1 = Often: {rate2}.
else = Seldom.
say = In {rows faults}, at most {peak rate1}.
"""
    return [text, text + "\n"]
