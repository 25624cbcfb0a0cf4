"""The real tables of Debian's linux-source-6.12, against their own JSON and against libpfm4."""
import configparser
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import ROOT, plain_build_only, run, view
from machines import become, refusal, specs, write_files
from synthetic import COUNTED, Result

# CPUs that have events before the import, and their folders in the kernel.
BOTH = {
    **{cpu: f"x86/{cpu}" for cpu in "sandybridge ivybridge haswell haswellx broadwellx skylake skylakex icelake "
                                    "sapphirerapids silvermont goldmont snowridgex knightslanding".split()},
    **{f"zen{n}": f"x86/amdzen{n}" for n in range(1, 5)},
    **{cpu: f"x86/{cpu}" for cpu in "emeraldrapids graniterapids alderlake alderlaken meteorlake lunarlake "
                                    "sierraforest grandridge".split()}, "zen5": "x86/amdzen5",
    "nehalem": "x86/nehalemep", "westmere": "x86/westmereep-sp", "sandybridgeep": "x86/jaketown",
    "ivybridgeep": "x86/ivytown", "neoverse-n1": "arm64/arm/neoverse-n1", "neoverse-v1": "arm64/arm/neoverse-v1",
    "neoverse-v2": "arm64/arm/neoverse-n2-v2",
}

# Why libpfm4 encodes a core event differently. The kernel's table wins each of these.
DIFFERENCES = {
    "the same count by a fixed counter or the architectural code":
        r"INST_RETIRED\.ANY(_P)?|CPU_CLK_UNHALTED\.(THREAD|CORE)|BR_(INST|MISP)_RETIRED\.ALL_BRANCHES",
    "the same cycles by another mask or threshold": r"UOPS_RETIRED\.(STALL|TOTAL)_CYCLES",
    "libpfm4 has a narrower mask or no threshold": r"L2_RQSTS\.\w+_(HIT|MISS)|ARITH\.(IDIV|INT_DIVIDER)_ACTIVE"
                                                   r"|MEM_LOAD_UOPS_LLC_MISS_RETIRED\.LOCAL_DRAM|PAGE_WALKS\.\w*WALKS",
}


def apt_can_download(folder):
    return subprocess.run("apt-get download -qq linux-source-6.12", shell=True, cwd=folder).returncode == 0


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    done = subprocess.run([ROOT / "scripts/fetch-event-tables"], capture_output=True, encoding="utf-8")
    if done.returncode != 0 and not apt_can_download(tmp_path_factory.mktemp("apt")):
        pytest.skip("Debian's linux-source-6.12 cannot be downloaded")
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip()) / "tools/perf/pmu-events/arch"


@pytest.fixture(scope="module")
def store(source, tmp_path_factory):
    home = tmp_path_factory.mktemp("data")
    return home, run("events", "--import", source, env={**os.environ, "XDG_DATA_HOME": str(home)}).stdout


@pytest.fixture(autouse=True)
def imported(store, own_directory, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(store[0]))


def records(folder, pattern="**/*.json"):
    return [record for path in folder.glob(pattern) if path.name != "metricgroups.json"
            for record in json.loads(path.read_bytes())]


def key(name):
    return re.sub("[-.:]", "_", name.upper())


def listing(cpu, **options):
    return {(key(row["name"]), row["pmu"]): row for row in view("events", "--all", "--cpu", cpu, **options)["rows"]}


def test_every_event_loads_and_every_formula_parses(source, store):
    standard = records(source / "arm64", "*.json")
    tables = records(source / "x86", "*/*.json") + records(source / "arm64", "*/**/*.json")
    standard_metrics = {record["MetricName"].upper() for record in standard if "MetricName" in record}
    references = [record["ArchStdEvent"].upper() in standard_metrics for record in tables if "ArchStdEvent" in record]
    own = [record for record in tables if "ArchStdEvent" not in record]
    events = references.count(False) + sum("EventName" in record for record in own)
    metrics = references.count(True) + sum("MetricExpr" in record for record in own)
    # An import stops at the first formula that does not parse.
    assert sum("MetricExpr" in record for record in standard + tables) >= 5069
    assert f"{events:,} events and {metrics:,} metrics" in store[1]


@pytest.mark.parametrize("cpu, folder", [("graniterapids", "graniterapids"), ("zen5", "amdzen5")])
def test_core_encodings_follow_the_vendors_layout(source, cpu, folder):
    rows = listing(cpu)
    events = [record for record in records(source / "x86" / folder) if "EventCode" in record and "Unit" not in record]
    assert len(events) > 200
    for record in events:
        code, mask, edge, invert, threshold = (int(record.get(name, "0").split(",")[0], 0) for name in
                                               ("EventCode", "UMask", "EdgeDetect", "Invert", "CounterMask"))
        config = code & 0xff | code >> 8 << 32 | mask << 8 | edge << 18 | invert << 23 | threshold << 24
        assert rows[key(record["EventName"]), "cpu"]["config"] == hex(config)


@plain_build_only
def test_encodings_agree_with_libpfm_or_the_difference_is_known(source, tmp_path):
    tally = Counter()
    for cpu, folder in BOTH.items():
        vendors = listing(cpu)
        # The listing has libpfm4's further events too, which would be compared with themselves.
        in_table = {key(record.get("EventName") or record.get("ArchStdEvent", ""))
                    for record in records(source / folder)}
        for place, row in listing(cpu, env={**os.environ, "XDG_DATA_HOME": str(tmp_path)}).items():
            if not row["config"] or "-" in row["name"] or place[0] not in in_table or place not in vendors:
                continue
            part = "core" if row["pmu"].startswith("cpu") else "uncore"
            differs = vendors[place]["config"] != row["config"]
            tally[part, differs] += 1
            if differs and part == "core":
                assert any(re.fullmatch(names, row["name"]) for names in DIFFERENCES.values()), (cpu, row["name"])
            assert not (differs and row["name"] in ("UNC_M_CAS_COUNT.RD", "UNC_M_CAS_COUNT.WR")), (cpu, row["name"])
    print(tally)  # docs/internals/event-tables.md quotes it; pytest -rP shows it
    assert tally["core", False] > 2000 and tally["uncore", True] < 0.1 * tally["uncore", False]


@pytest.mark.parametrize("cpu", "emeraldrapids graniterapids alderlake meteorlake sierraforest zen5".split())
def test_the_import_adds_no_column_of_the_core(cpu, tmp_path):
    def columns(**options):
        return {row["name"]: row["columns"] for row in view("analyses", "--cpu", cpu, **options)["rows"]
                if row["name"] != "bandwidth"}
    assert columns(env={**os.environ, "XDG_DATA_HOME": str(tmp_path)}) == columns()


def test_precision_that_the_tables_leave_out():
    assert view("explain", "MEM_LOAD_UOPS_RETIRED.L1_HIT", "--cpu", "sierraforest")["rows"][0]["precise"]


def test_the_data_files_name_real_events(source):
    real = {key(record.get("EventName") or record.get("MetricName") or "")
            for record in records(source / "x86") + records(source / "arm64")}
    for cpu in "nehalem", "westmere", "zen4", "itanium2":
        real |= {name for name, _ in listing(cpu)}
    real |= {"CAS_COUNT_READ", "CAS_COUNT_WRITE", "DATA_READS", "DATA_READ", "DATA_WRITES", "DATA_WRITE", "TSC",
             "ENERGY_PKG"}  # only in sysfs
    data = configparser.ConfigParser(interpolation=None)
    data.read(ROOT / "data/equivalents.ini")
    assert [name for group in data.sections() for name in data[group]["events"].split() if key(name) not in real] == []
    data.clear()
    data.read(ROOT / "data/explanations.ini")
    for group in set(data.sections()) - {"reading"}:
        pattern = re.compile(data[group]["events"], re.VERBOSE)
        assert any(map(pattern.match, real)), group


def test_explain_adds_constraints_errata_and_metrics():
    row, = view("explain", "CYCLE_ACTIVITY.STALLS_L1D_PENDING", "--cpu", "ivybridge")["rows"]
    assert (row["config"], row["counters"]) == ("0xc000ca3", "2") and "tma_l1_bound" in row["metrics"]
    row, = view("explain", "MEM_LOAD_UOPS_RETIRED.L3_MISS", "--cpu", "haswell")["rows"]
    assert row["precise"] and "HSD29" in row["errata"]
    # The kernel's own alias for these flits is event=0x102,umask=0x08.
    assert view("explain", "UNC_Q_RxL_FLITS_G1.DRS_DATA", "--cpu", "haswellx")["rows"][0]["config"] == "0x200802"


@pytest.mark.parametrize("machine, event, expected", [
    ("nehalem", "CPU_CLK_UNHALTED.REF", [(4, 0x300, 0)]),
    ("skylakex", "FRONTEND_RETIRED.DSB_MISS", [(4, 0x1c6, 0x11)]),
    ("skylakex", "MEM_TRANS_RETIRED.LOAD_LATENCY_GT_32", [(4, 0x1cd, 32)]),
    ("skylakex", "INST_RETIRED.ANY_P:k", [(4, 0xc0, 0)]),
    ("skylakex", "unc_m_cas_count.wr", [(20, 0xc04, 0), (21, 0xc04, 0)]),
    ("alderlake", "MEM_LOAD_RETIRED.L1_MISS", [(4, 0x8d1, 0)]),
    ("alderlake", "ARITH.DIV_ACTIVE", [(4, 0x10009b0, 0)]),
    ("alderlake", "DTLB_LOAD_MISSES.WALK_COMPLETED", [(10, 0xe08, 0), (4, 0xe12, 0)]),
    ("zen4", "op_cache_hit_miss.op_cache_hit", [(4, 0x20000038f, 0)]),
])
def test_the_tables_names_work_in_e(machine, event, expected, monkeypatch):
    become(machine, monkeypatch)
    assert [(s["type"], s["config"], s["config1"]) for s in specs(event)] == expected


def test_each_arm_core_type_gets_only_its_own_events(monkeypatch):
    root = become("big.LITTLE", monkeypatch)
    write_files(root / "devices/system/cpu", {"cpu0/regs/identification/midr_el1": "0x00000000412fd050",
                                              "cpu2/regs/identification/midr_el1": "0x00000000414fd0b1"})
    assert [(s["type"], s["config"]) for s in specs("L2D_CACHE_REFILL,STALL_FRONTEND_CACHE,STREX_SPEC")] == [
        (8, 0x17), (9, 0x17), (8, 0xe1), (9, 0x6f)]
    assert "another CPU's event" in refusal("IDQ.DSB_UOPS")


def test_top_down_from_known_counts():
    result = Result(cpu_id="GenuineIntel-6-3A-9", literals="smt_on=0,core_wide=1")
    for name, value in {"cycles": 1000, "IDQ_UOPS_NOT_DELIVERED.CORE": 400, "UOPS_RETIRED.RETIRE_SLOTS": 2000,
                        "UOPS_ISSUED.ANY": 2100, "INT_MISC.RECOVERY_CYCLES": 25}.items():
        result.measure(result.event(name), value=value)
    result.save()
    shares = dict(tma_frontend_bound=10, tma_retiring=50, tma_bad_speculation=5, tma_backend_bound=35)
    row, = view("report", "--by", "total", *(f"--metric={name}" for name in shares))["rows"]
    assert {name: row[name] for name in shares} == pytest.approx(shares)


def documented_coverage():
    page = (ROOT / "docs/internals/event-tables.md").read_text()
    rows = re.findall(r"(?m)^\| `([\w-]+)`[^|]*((?:\| (?:yes|part|-) )+)\|$", page)
    assert len(rows) > 10
    return [(cpu, cells.replace("|", "").split()) for cpu, cells in rows]


@pytest.mark.parametrize("cpu, cells", documented_coverage())
def test_the_analyses_cover_what_the_docs_say(cpu, cells):
    marks = {"yes": "yes", "in part": "part", "no": "-"}
    assert [marks[row["available"]] for row in view("analyses", "--cpu", cpu)["rows"]] == cells


@pytest.mark.parametrize("cpu, counts, names", [
    ("skylake", {"CPU_CLK_UNHALTED.THREAD": 10000, "IDQ_UOPS_NOT_DELIVERED.CORE": 7000, "UOPS_ISSUED.ANY": 16000,
                 "UOPS_RETIRED.RETIRE_SLOTS": 13000, "INT_MISC.RECOVERY_CYCLES": 300, "MACHINE_CLEARS.COUNT": 7,
                 "IDQ_UOPS_NOT_DELIVERED.CYCLES_0_UOPS_DELIV.CORE": 900, "BR_MISP_RETIRED.ALL_BRANCHES": 50,
                 "CYCLE_ACTIVITY.STALLS_MEM_ANY": 2100, "CYCLE_ACTIVITY.STALLS_TOTAL": 3300,
                 "EXE_ACTIVITY.BOUND_ON_STORES": 170, "EXE_ACTIVITY.1_PORTS_UTIL": 1900,
                 "EXE_ACTIVITY.2_PORTS_UTIL": 2300},
     {name: "tma_" + name.replace("-", "_") for name in "frontend-bound retiring backend-bound bad-speculation "
      "fetch-latency fetch-bandwidth memory-bound core-bound branch-mispredicts machine-clears".split()}),
    ("zen5", {"ls_not_halted_cyc": 10000, "de_no_dispatch_per_slot.no_ops_from_frontend": 17000, "ex_ret_ops": 21000,
              "de_src_op_disp.all": 26000, "de_no_dispatch_per_slot.backend_stalls": 31000, "ex_ret_brn_misp": 50,
              "de_no_dispatch_per_slot.smt_contention": 6000, "bp_redirects.resync": 7, "ex_ret_ucode_ops": 900,
              "ex_no_retire.load_not_complete": 1300, "ex_no_retire.not_complete": 3700},
     {"frontend-bound": "frontend_bound", "retiring": "retiring", "backend-bound": "backend_bound",
      "bad-speculation": "bad_speculation", "other-thread": "smt_contention", "memory-bound": "backend_bound_by_memory",
      "branch-mispredicts": "bad_speculation_from_mispredicts", "heavy-operations": "retiring_from_microcode"})],
    ids=["skylake", "zen5"])
def test_topdown_agrees_with_the_vendors_metrics(cpu, counts, names):
    result = Result(literals="smt_on=0,core_wide=1")
    for event, count in counts.items():
        result.measure(result.event(event, method=COUNTED), value=count, thread=0)
    result.save()
    [ours] = view("report", "--cpu", cpu, "--analysis", "topdown")["rows"]
    [theirs] = view("report", "--cpu", cpu, *(f"--metric={name}" for name in names.values()))["rows"]
    assert {name: ours[name] for name in names} == pytest.approx({name: theirs[names[name]] for name in names})
