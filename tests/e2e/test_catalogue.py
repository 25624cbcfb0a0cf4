"""events, explain, the import and vendors' metrics, on libpfm4's tables and on small ones made here."""
import configparser
import json
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import ROOT, run, view
from machines import become, refusal, specs, write_files
from synthetic import Result

ARCH = "linux/tools/perf/pmu-events/arch"
EVENTS = [
    dict(EventName="TOY.LOADS", EventCode="0xd0", UMask="0x81", PEBS="1", Counter="2", Errata="TOY7",
         BriefDescription="Loads \x1b[31m."),
    dict(EventName="TOY.MISSES", EventCode="0xB7, 0xBB", UMask="0x1", MSRIndex="0x1a6,0x1a7", MSRValue="0x10001"),
    dict(EventName="TOY.LOADS_ANY", EventCode="0xd0", UMask="0x81", AnyThread="1"),
    dict(EventName="CYCLE_ACTIVITY.STALLS_LDM_PENDING", EventCode="0xa3", UMask="0x7"),
]
METRICS = [
    dict(MetricName="toy_reads", MetricExpr="TOY.LOADS_ANY / 2 if #SMT_on else TOY.LOADS"),
    dict(MetricName="toy_miss_share", MetricExpr="cpu@TOY.MISSES\\,cmask\\=1@ / toy_reads", ScaleUnit="100%"),
    dict(MetricName="toy_rate", MetricExpr="toy_reads * #num_packages / duration_time"),
    dict(MetricName="toy_egg", MetricExpr="toy_hen"),
    dict(MetricName="toy_hen", MetricExpr="toy_egg"),
]


def toy_tree():
    write_files(f"{ARCH}/x86", {
        "mapfile.csv": "Family-model,Version,Filename,EventType\nGenuineIntel-6-3A,v1,ivybridge,core\n"
                       "GenuineIntel-99-1,v1,newlake,core",
        "ivybridge/toy.json": json.dumps(EVENTS, indent=1), "ivybridge/metrics.json": json.dumps(METRICS),
        "newlake/toy.json": json.dumps(EVENTS[:1])})
    return "linux"


@pytest.fixture
def imported():
    run("events", "--import", toy_tree())


def names(*arguments):
    return [row["name"] for row in view("events", *arguments)["rows"]]


def explained(*arguments):
    row, = view("explain", *arguments)["rows"]
    return row


def prose(*arguments, **options):
    return " ".join(run(*arguments, **options).stdout.split())


@pytest.mark.parametrize("event, config", [("UNC_QMC_NORMAL_READS.ANY", "0x72c"), ("UNC_QMC_WRITES.FULL.ANY", "0x72f")])
def test_nehalems_memory_events_count_but_cannot_be_sampled(event, config):
    row = explained(event, "--cpu", "nehalem")
    assert (row["config"], row["can_sample"], row["pmu"], row["categories"]) == (config, False, "uncore",
                                                                                 ["memory", "uncore"])
    text = prose("explain", event, "--cpu", "nehalem")
    assert config in text and "counts but cannot be sampled" in text and "64-byte line" in text


def test_ivy_bridge_has_the_load_stall_event_and_sandy_bridge_a_near_one():
    event = "CYCLE_ACTIVITY.STALLS_LDM_PENDING"
    row = explained(event, "--cpu", "ivybridge")
    assert row["config"] == "0x60006a3" and "ivybridge" in row["cpus"] and "sandybridge" not in row["cpus"]
    message = run("explain", event, "--cpu", "sandybridge", status=2).stderr
    assert "Ivy Bridge" in message and "CYCLE_ACTIVITY.STALLS_L1D_PENDING" in message
    assert {name.split(".")[1] for name in names("CYCLE_ACTIVITY", "--cpu", "sandybridge")} == {
        "CYCLES_L1D_PENDING", "CYCLES_L2_PENDING", "CYCLES_NO_DISPATCH", "STALLS_L1D_PENDING", "STALLS_L2_PENDING"}


def test_a_raw_code_is_explained_by_the_cpus_own_name_for_it():
    assert explained("r60006a3", "--cpu", "skylake")["name"] == "CYCLE_ACTIVITY.STALLS_L3_MISS"
    assert "Skylake has the code 0x14001a3" in run("explain", "r14001a3", "--cpu", "skylake", status=2).stderr


def test_the_columns_of_exact_counts_are_explained():
    assert "two for a fused multiply-add" in explained("flops")["description"]
    assert "Bytes that instructions read" in run("explain", "load-bytes").stdout
    assert explained("instructions")["kind"] == "event"


def test_itaniums_precise_events_are_its_cache_and_tlb_misses():
    assert {name.split(".")[1] for name in names("--cpu", "itanium2", "--precise")} == {
        "L1D_MISS", "DTLB_MISS", "L1I_MISS", "ITLB_MISS"}
    row = explained("CPU_CYCLES", "--cpu", "itanium2")
    assert (row["config"], row["precise"]) == ("0x12", False)
    assert explained("IA64-IPC", "--cpu", "itanium2")["formula"] == "instructions / cycles"
    assert explained("Instructions", "Retired", "--cpu", "zen4")["name"] == "instructions"


@pytest.mark.parametrize("category, member, stranger", [
    ("L1", "L1D.REPLACEMENT", "L2_RQSTS.MISS"), ("l2", "L2_RQSTS.MISS", "L1D.REPLACEMENT"),
    ("LLC", "MEM_LOAD_RETIRED.L3_MISS", "L2_RQSTS.MISS"), ("DTLB", "DTLB_LOAD_MISSES.STLB_HIT", "ITLB_MISSES.STLB_HIT"),
    ("ITLB", "ITLB_MISSES.STLB_HIT", "dTLB-loads"), ("branch", "BR_MISP_RETIRED.ALL_BRANCHES", "cycles"),
    ("floating-point", "FP_ARITH_INST_RETIRED.SCALAR_DOUBLE", "cycles"), ("stalls", "RESOURCE_STALLS.SB", "cycles"),
    ("front end", "IDQ.DSB_UOPS", "L1-dcache-prefetches"), ("memory", "UNC_M_CAS_COUNT.RD", "IDQ.DSB_UOPS"),
    ("uncore", "UNC_M_CAS_COUNT.RD", "cycles"), ("OS", "page-faults", "IDQ.MS_SWITCHES"),
])
def test_categories(category, member, stranger):
    text = run("list", "--cpu", "skylakex", "--category", category).stdout
    listed = [line.split(" ")[0] for line in text.splitlines()]
    assert member in listed and stranger not in listed


def test_a_search_takes_every_word_and_puts_names_first():
    found = names("dtlb", "walk", "--cpu", "skylake")
    assert "WALK" in found[0] and "DTLB_LOAD_MISSES.WALK_COMPLETED" in found
    assert "ITLB_MISSES.WALK_COMPLETED" not in found
    assert "Did you mean 'CYCLE_ACTIVITY'?" in run("events", "CYCLE_ACTIVTY", "--cpu", "skylake").stdout


def test_thirty_families_have_events_of_their_own_before_any_import():
    families = [row for row in view("events", "--cpus")["rows"] if row["sources"] != ["generic only"]]
    assert len(families) >= 30 and {row["description"].split()[0] for row in families} == {"Intel", "AMD", "Arm"}


@pytest.mark.parametrize("cpu, title", [
    ("Sandy Bridge", "Intel Sandy Bridge:"), ("GenuineIntel-6-55-4", "Skylake-X"), ("ivytown", "Bridge-EP"),
    ("GenuineIntel-6-55-7", "Cascade Lake"), ("0x413fd0c1", "Neoverse N1"),
    ("AuthenticAMD-25-1-1", "Zen 3"), ("AuthenticAMD-25-11-1", "Zen 4"),
])
def test_a_cpu_is_named_or_given_by_id(cpu, title):
    assert title in run("events", "cycles", "--cpu", cpu).stdout.splitlines()[0]


def test_an_unknown_cpu_has_the_generic_events_and_says_so(monkeypatch):
    become("unknown", monkeypatch)
    listing = view("events")
    assert {"cycles", "page-faults", "mem-loads"} <= {row["name"] for row in listing["rows"]}
    assert "No table knows" in listing["notes"][0]
    assert explained("mem-loads")["config"] == "0x1cd"


@pytest.mark.parametrize("arguments, part", [
    ("events --cpu skylak", "Did you mean 'skylake'?"), ("events --category DTBL", "Did you mean 'DTLB'?"),
    ("explain", "name an event"), ("explain cylces", "Did you mean 'cycles'?"),
])
def test_misuse(arguments, part):
    assert part in run(*arguments.split(), status=2).stderr


def test_every_explanation_is_whole():
    texts = configparser.ConfigParser(interpolation=None)
    texts.read(ROOT / "data/explanations.ini")
    groups = [texts[name] for name in texts.sections() if name != "reading"]
    assert len(groups) >= 60
    for group in groups:
        assert list(group) == ["events", "counts", "high", "causes", "try", "misleads", "read"], group.name
        assert group["read"] in texts["reading"]
    assert explained("dummy")["counts"] is None  # which has tried every pattern


def test_commands_that_need_no_catalogue_do_not_load_it(imported):
    Path(".data/clocktick/events.sqlite").write_text("not a database, and so an error if it were opened")
    for command in ["record", "-e", "cpu-clock:u,faults:u", "--", "true"], ["report", "--metric", "x=2*faults:u"]:
        loaded = run(*command, env={**os.environ, "LD_DEBUG": "files"}).stderr
        assert "libglib" in loaded and "libpfm" not in loaded and "libarchive" not in loaded
    assert "import them again" in run("events", status=1).stderr


def test_doctor_says_when_the_import_is_needed(monkeypatch):
    monkeypatch.setenv("CLOCKTICK_CPUID", "GenuineIntel-6-3A-9")
    assert "apt-get download linux-source-6.12 && clocktick events --import" in run("doctor").stdout
    run("events", "--import", toy_tree())
    assert "--import" not in run("doctor").stdout


def make_tarball():
    with tarfile.open("linux.tar.xz", "w:xz") as tarball:
        tarball.add(toy_tree())
    return "linux.tar.xz"


def make_package():
    write_files("package", {"DEBIAN/control": "Package: linux-source\nVersion: 1\nArchitecture: all\nMaintainer: none\n"
                                              "Description: toy", "usr/src/README": ""})
    os.rename(make_tarball(), "package/usr/src/linux-source-6.12.tar.xz")
    subprocess.run(["dpkg-deb", "--nocheck", "--build", "package", "linux.deb"], check=True, capture_output=True)
    return "linux.deb"


@pytest.mark.parametrize("make", [toy_tree, make_tarball, make_package])
def test_import(make, monkeypatch):
    assert "5 events and 5 metrics, in 2 tables" in run("events", "--import", make()).stdout
    row = explained("toy.loads", "--cpu", "ivybridge")
    assert (row["config"], row["precise"], row["counters"], row["errata"]) == ("0x81d0", True, "2", "TOY7")
    assert (row["cpus"], row["metrics"]) == (["ivybridge", "newlake"], ["toy_reads"])
    for command in "explain", "events":
        assert "\x1b" not in run(command, "toy.loads", "--cpu", "newlake").stdout
    become("ivybridge", monkeypatch)
    # The vendor's table wins a conflict, and libpfm4's other events stay.
    found = specs("TOY:MISSES,CYCLE_ACTIVITY.STALLS_LDM_PENDING,IDQ.DSB_UOPS")
    assert [(s["config"], s["config1"]) for s in found] == [(0x1b7, 0x10001), (0x7a3, 0), (0x879, 0)]
    become("unknown", monkeypatch)
    assert specs("TOY.LOADS")[0]["config"] == 0x81d0


@pytest.mark.parametrize("file, text, place", [
    ("x86/ivybridge/toy.json", '[\n{"EventName": "A"},\n{"EventName" "B"}]', "x86/ivybridge/toy.json, line 3, column"),
    ("x86/ivybridge/toy.json", '[\n{"EventName": "A"},\n{"EventName": "B", "UMask": "0xZ"}]', "line 3, B: UMask"),
    ("x86/ivybridge/toy.json", '[{"MetricName": "m", "MetricExpr": "a + * b"}]', "toy.json, line 1, m: the formula"),
    ("x86/ivybridge/toy.json", '[{"ArchStdEvent": "GONE"}]', "toy.json, line 1, GONE"),
    ("arm64/sbsa.json", '[{"MetricName": "m", "MetricExpr": "("}]', "arm64/sbsa.json, line 1, m"),
    ("x86/ivybridge/toy.json", "[1]", "toy.json, line 1"),
    ("x86/ivybridge/toy.json", "{}", "toy.json, line 1"),
    ("x86/mapfile.csv", "# ids\nGenuineIntel-6-(3A,v1,ivybridge,core", "mapfile.csv, line 2"),
    ("x86/mapfile.csv", "", "no mapfile.csv"),
])
def test_a_damaged_table_is_refused_and_the_earlier_import_stays(imported, file, text, place):
    write_files(ARCH, {file: text})
    assert place in run("events", "--import", "linux", status=1).stderr
    assert explained("TOY.LOADS", "--cpu", "ivybridge")["config"] == "0x81d0"
    assert os.listdir(".data/clocktick") == ["events.sqlite"]


def test_tables_as_an_editor_saves_them():
    toy_tree()
    write_files(f"{ARCH}/x86", {"mapfile.csv": "\ufeffGenuineIntel-99-1 , v1, newlake, core\r",
                                "newlake/toy.json": "\ufeff" + json.dumps(EVENTS[:1]) + "\r"})
    run("events", "--import", "linux")
    assert explained("TOY.LOADS", "--cpu", "GenuineIntel-99-1")["config"] == "0x81d0"


def test_an_analysis_cannot_grow_without_limit():
    Path("mine.ini").write_text(f"[a$K]\neach K = {'1' * 60}\nevent = cycles\ndescription = {'$K' * 200}\n")
    assert "line 4: 'each' makes it longer" in run("analyses", "./mine.ini", status=1).stderr


def test_an_archive_that_would_unpack_to_too_much_is_refused_at_once():
    member = tarfile.TarInfo("linux/zeros")
    member.size = 17 << 30
    Path("linux.tar").write_bytes(member.tobuf(tarfile.GNU_FORMAT) + bytes(2048))
    assert "16 GiB" in run("events", "--import", "linux.tar", status=1).stderr


def test_what_is_no_kernel_source_is_refused():
    whole = Path(make_package()).read_bytes()
    Path("short.deb").write_bytes(whole[:-300])
    Path("text").write_text("hello")
    for path, part in ("short.deb", "cannot unpack"), ("text", "cannot unpack"), ("package", "holds no event tables"), \
                      ("gone", "No such file"):
        assert part in run("events", "--import", path, status=1).stderr


def save_counts(counts, **run_fields):
    result = Result(**{"cpu_id": "GenuineIntel-6-3A-9", "literals": "smt_on=0,num_packages=2", **run_fields})
    for function, values in counts.items():
        location = result.at(result.function(function))
        for name, value in values.items():
            known = [event["name"] for event in result.tables["events"]]
            event = known.index(name) + 1 if name in known else result.event(name)
            for time in 10**9, 9 * 10**9:
                result.measure(event, count=50, value=value, location=location, time=time)
    result.save()


def column(table, name):
    return {row["function"]: row[name] for row in table["rows"]}


def test_a_vendors_metric_is_named_directly(imported):
    save_counts({"good": {"toy.loads": 200, "TOY:MISSES:c=1": 50}, "odd": {"toy.loads": 1, "TOY:MISSES:c=1": 130},
                 "idle": {"TOY:MISSES:c=1": 1}})
    table = view("report", "--metric", "toy_miss_share", "--metric", "toy_rate", "--metric", "half=toy_miss_share/2")
    assert column(table, "toy_miss_share") == {"good": 25, "odd": 13000, "idle": None}
    assert column(table, "toy_miss_share:impossible") == {"good": False, "odd": True, "idle": False}
    assert table["columns"]["toy_miss_share"]["unit"] == "%" and "impossible" in table["notes"][0]
    assert (column(table, "toy_rate")["good"], column(table, "half")["good"]) == (200 * 100 * 2 / 10, 12.5)
    assert "!13.0k" in run("report", "--metric", "toy_miss_share").stdout
    assert column(view("report", "--metric", "toy_rate", "--time", ":2"), "toy_rate")["good"] == 200 * 50 * 2 / 2
    buckets = view("timeline", "--metric", "toy_rate", "--buckets", "2")["rows"]
    assert [row["toy_rate"] for row in buckets] == pytest.approx([201 * 50 * 2 / (row["end"] - row["start"])
                                                                  for row in buckets], rel=1e-3)


def test_literals_come_from_the_machine_that_was_measured(imported):
    save_counts({"f": {"TOY.LOADS": 200}}, literals="smt_on=1")
    table = view("report", "--metric", "toy_rate")
    assert column(table, "toy_rate") == {"f": None} and "TOY.LOADS_ANY, #num_packages" in table["notes"][0]
    run("record", "-e", "faults:u/period=1/", "--", "true")
    row, = view("report", "--by", "total", "--metric", "cpus=#num_cpus_online")["rows"]
    assert row["cpus"] == os.sysconf("SC_NPROCESSORS_ONLN")


def test_a_metric_in_e_stands_for_its_events(imported, monkeypatch):
    root = become("ivybridge", monkeypatch)
    for siblings, loads in (("0", "1"), "TOY.LOADS"), (("0-1", "0-1"), "TOY.LOADS_ANY"):
        write_files(root / "devices/system/cpu", {"online": "0-1", **{f"cpu{cpu}/topology/thread_siblings_list": text
                                                                      for cpu, text in enumerate(siblings)}})
        assert [s["name"] for s in specs("toy_miss_share")] == ["cpu/TOY.MISSES,cmask=1/", loads]
    assert "by way of itself" in refusal("toy_egg")


def test_vtunes_ratio_and_a_users_share():
    save_counts({"f": {"Clockticks": 10, "Instructions Retired": 25}}, cpu_id="")
    table = view("report", "--metric", "IA64-IPC", "--metric", "x=100*instructions/cycles", "--metric", "y=cycles/0")
    row, = table["rows"]
    assert (row["IA64-IPC"], row["ipc"], row["x"], row["x:impossible"], row["y"]) == (2.5, 2.5, 250, True, None)


def test_cpu_chooses_whose_metrics_are_meant(imported):
    save_counts({"f": {"TOY.LOADS": 2}}, cpu_id="AuthenticAMD-25-11-1")
    assert "It belongs to Intel Ivy Bridge" in run("report", "--metric", "toy_reads", status=2).stderr
    assert column(view("report", "--metric", "toy_reads", "--cpu", "ivybridge"), "toy_reads") == {"f": 200}
    for arguments, part in (["--metric", "toy_raeds", "--cpu", "ivybridge"], "Did you mean 'toy_reads'?"), \
                           (["--metric", "x=#smt_no"], "Did you mean '#smt_on'?"), (["--cpu", "ivy"], "'ivybridge'"):
        assert part in run("report", *arguments, status=2).stderr


def test_a_view_shows_the_columns_of_a_category():
    save_counts({"f": {"cycles": 1, "dTLB-load-misses:u": 2, "cpu/DTLB_LOAD_MISSES.STLB_HIT/": 3, "iTLB-loads": 4}})
    assert list(view("report", "--category", "dtlb")["columns"]) == [
        "dTLB-load-misses:u", "cpu/DTLB_LOAD_MISSES.STLB_HIT/"]
    assert list(view("report", "--category", "ITLB", "--columns", "cycles", "--metric", "x=1")["columns"]) == [
        "cycles", "iTLB-loads", "x"]
    assert "no event of the category L2" in run("report", "--category", "L2", status=2).stderr
