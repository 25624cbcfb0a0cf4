"""What follows -e, checked against perf and against the vendors' encodings."""
import os
import re
import subprocess

import pytest

from harness import run
from machines import become, refusal, specs, write_files

NO_SKID, SKID_NEXT, SKID_WINDOW = range(3)
COMPARED = ("type", "config", "config1", "config2", "bp_type", "exclude_user", "exclude_kernel", "exclude_hv",
            "exclude_idle", "exclude_host", "precise_ip", "pinned", "exclusive")
WITH_TRACEFS = ("unshare", "--mount", "sh", "-c", 'mount -t tracefs nodev /sys/kernel/tracing && exec "$@"', "sh")


def perf_attributes(event, prefix=(), env=None):
    """The first attributes that perf tries, before any fallback."""
    log = subprocess.run([*prefix, "perf", "stat", "-vv", "-e", event, "true"], capture_output=True, text=True, env=env)
    block = re.search(r"perf_event_attr:\n(.*?)\n---", log.stderr + log.stdout, re.DOTALL)
    assert block, log.stderr
    fields = dict(re.findall(r"^  (?:\{ \w+, )?(\w+)(?: \})? +(0x[0-9a-f]+|\d+)\b", block.group(1), re.MULTILINE))
    return {name: int(fields.get(name, "0"), 0) for name in COMPARED}


def attributes(spec):
    return {name: spec[name] for name in COMPARED}


@pytest.mark.parametrize("event", """
    cpu-cycles instructions:u branch-instructions:k branch-misses:uk cache-misses:h cache-references:I bus-cycles:G
    idle-cycles-frontend stalled-cycles-backend ref-cycles:De cycles:ppp cpu-clock task-clock:u faults cs migrations
    minor-faults major-faults alignment-faults emulation-faults dummy cgroup-switches L1-dcache-load-misses
    L1-icache-prefetches LLC-store-misses dTLB-stores iTLB-load-misses branch-loads node-prefetch-misses l1d-miss
    Data-TLB-write-access r1a8:u r60006a3:pp 1:3 cycles/period=1000/u software/config=2,config1=5/k mem:0x1000
    mem:0x1000:x mem:0x1000/2:w:u mem:4096/8:rw {cycles:k,instructions}:u
""".split())
def test_encodings_agree_with_perf(event, monkeypatch):
    expected = perf_attributes(event)
    if os.path.exists("/sys/bus/event_source/devices/cpu_atom"):
        pytest.skip("perf's order of core types on a hybrid CPU is its own")
    assert attributes(specs(event)[0]) == expected


@pytest.mark.parametrize("event", ["cpu/event=0xa3,umask=6,cmask=6/u", "cpu/event=0xb7,umask=1,offcore_rsp=0x10001/",
                                   "cpu/event=0xc2,inv,edge=1,cmask=0x10/k", "cpu/mem-loads/pp", "cpu/r1a8/",
                                   "cpu/config=0x3c,any/"])
def test_sysfs_terms_agree_with_perf(event, monkeypatch):
    root = become("ivybridge", monkeypatch)
    assert attributes(specs(event)[0]) == perf_attributes(event, env={**os.environ, "SYSFS_PATH": str(root)})


def test_tracepoints_with_and_without_tracefs(monkeypatch):
    if subprocess.run([*WITH_TRACEFS, "true"], capture_output=True).returncode != 0:
        pytest.skip("tracefs cannot be mounted here")
    event, = specs("sched:sched_switch:k", prefix=WITH_TRACEFS)
    assert attributes(event) == perf_attributes("sched:sched_switch:k", prefix=WITH_TRACEFS)
    assert "sched:sched_wakeup_new" in [spec["name"] for spec in specs("sched:sched_wake*", prefix=WITH_TRACEFS)]
    assert "Did you mean 'sched:sched_switch'?" in refusal("sched:sched_swtich", prefix=WITH_TRACEFS)
    assert "Did you mean 'sched:sched_switch'?" in refusal("shed:sched_switch", prefix=WITH_TRACEFS)


def test_an_unmounted_tracefs_says_how_to_mount_it(monkeypatch):
    root = become("virtual", monkeypatch)
    assert "mount -t tracefs nodev /sys/kernel/tracing" in refusal("sched:sched_switch")
    write_files(root, {"kernel/tracing/events/sched/sched_switch/id": 316})
    assert [(s["type"], s["config"], s["period"]) for s in specs("sched:sched_switch/period=5/")] == [(2, 316, 5)]


def test_names_rates_units_and_skid(monkeypatch):
    become("ivybridge", monkeypatch)
    found = specs("cpu-clock/freq=99/, cycles/name='a,b/c',period=1e6/", "cycles:pp,mem:0x10:x,page-faults:sa=7")
    assert [(s["name"], s["unit"], s["period"], s["frequency"], s["skid"]) for s in found] == [
        ("cpu-clock/freq=99/", "ns", 0, 99, SKID_NEXT), ("a,b/c", "events", 10**6, 0, SKID_WINDOW),
        ("cycles:pp", "events", 0, 0, NO_SKID), ("mem:0x10:x", "events", 0, 0, NO_SKID),
        ("page-faults:sa=7", "events", 7, 0, NO_SKID)]


def test_the_encoding_text_means_the_same_event(monkeypatch):
    become("ivybridge", monkeypatch)
    for spec in specs("cycles:u,LLC-loads:kp,cpu/mem-loads/pp,faults,mem:0x10/2:w:u,r3c:D"):
        assert attributes(specs(spec["encoding"])[0]) == attributes(spec)


@pytest.mark.parametrize("machine, event, config, config1", [
    ("ivybridge", "CYCLE_ACTIVITY.STALLS_LDM_PENDING", 0x60006a3, 0),
    ("ivybridge", "cycle_activity.stalls_ldm_pending:u", 0x60006a3, 0),
    ("ivybridge", "ivb::CYCLE_ACTIVITY:STALLS_LDM_PENDING:k=0", 0x60006a3, 0),
    ("ivybridge", "cpu/CYCLE_ACTIVITY.STALLS_LDM_PENDING,cmask=1/", 0x10006a3, 0),
    ("ivybridge", "IDQ.DSB_UOPS:cmask=2:inv:edge:sa=5000", 0x2840879, 0),
    ("ivybridge", "IDQ:DSB_UOPS:c=2:i=1:e=1", 0x2840879, 0),
    ("ivybridge", "IDQ.DSB_UOPS/cmask=2/u", 0x2000879, 0),
    ("ivybridge", "UOPS_ISSUED:ANY", 0x10e, 0),
    ("ivybridge", "UOPS_ISSUED.ANY:any", 0x20010e, 0),
    ("ivybridge", "L1D:REPLACEMENT", 0x151, 0),
    ("ivybridge", "OFFCORE_RESPONSE_0:DMND_DATA_RD:DMND_RFO:ANY_RESPONSE", 0x1b7, 0x10003),
    ("ivybridge", "CPU_CLK_UNHALTED.THREAD:cmask=1", 0x100003c, 0),
    ("ivybridge", "mem-loads:ldlat=30", 0x1cd, 30),
    ("sandybridge", "CYCLE_ACTIVITY.STALLS_L1D_PENDING", 0x60006a3, 0),
    ("zen4", "OP_CACHE_HIT_MISS.OC_HIT", 0x20000038f, 0),
    ("zen4", "cpu/event=0x28f,umask=3/", 0x20000038f, 0),
])
def test_vendors_names_in_every_spelling(machine, event, config, config1, monkeypatch):
    become(machine, monkeypatch)
    assert [(s["type"], s["config"], s["config1"]) for s in specs(event)] == [(4, config, config1)]


def test_a_bare_e_keeps_perfs_meaning(monkeypatch):
    become("ivybridge", monkeypatch)
    assert [(s["config"], s["exclusive"]) for s in specs("IDQ.DSB_UOPS:e")] == [(0x879, 1)]
    assert "needs a mask" in refusal("L2_LINES_IN:e")


@pytest.mark.parametrize("machine", ["nehalem", "zen4", "unknown", "virtual"])
def test_vtunes_names_work_on_every_cpu(machine, monkeypatch):
    become(machine, monkeypatch)
    found = specs("Clockticks,cpu_cycles,CPU_CLK_UNHALTED.THREAD,Instructions Retired")
    assert [(s["type"], s["config"]) for s in found] == [(0, 0), (0, 0), (0, 0), (0, 1)]
    assert [s["name"] for s in specs("cycles,IA64-IPC")] == ["cycles", "instructions"]


def test_an_uncore_event_goes_to_each_box_and_socket(monkeypatch):
    become("nehalem", monkeypatch)
    assert [(s["type"], s["config"], s["cpus"], s["can_sample"])
            for s in specs("UNC_QMC_NORMAL_READS.ANY,UNC_QMC_WRITES.FULL.ANY")] == [(6, 0x72c, "0,4,", 0),
                                                                                    (6, 0x72f, "0,4,", 0)]
    become("sandybridgeep", monkeypatch)
    for event in "UNC_M_CAS_COUNT.RD", "cas_count_read", "uncore_imc/event=4,umask=3/", "imc/UNC_M_CAS_COUNT.RD/":
        assert [(s["type"], s["config"], s["cpus"]) for s in specs(event)] == [
            (20 + box, 0x304, "0,8,") for box in range(4)]
    assert [s["pmu"] for s in specs("snbep_unc_imc2::UNC_M_CAS_COUNT:RD")] == ["uncore_imc_2"]
    box, = specs("uncore_imc_1/cas_count_read/")
    assert (box["unit"], float(box["scale"])) == ("MiB", 64 / 2**20)
    assert [s["group"] for s in specs("{UNC_M_CAS_COUNT.RD,UNC_M_CAS_COUNT.WR}")] == [1, 1, 2, 2, 3, 3, 4, 4]


def test_a_hybrid_cpu_opens_an_event_on_each_core_type(monkeypatch):
    become("alderlake", monkeypatch)
    atom, core = "4,5,", "0,1,2,3,"
    assert [(s["type"], s["config"], s["cpus"]) for s in specs("instructions,r3c,cpu_atom/cycles/")] == [
        (0, 10 << 32 | 1, atom), (0, 4 << 32 | 1, core), (10, 0x3c, atom), (4, 0x3c, core), (0, 10 << 32, atom)]
    assert [(s["name"], s["group"], s["cpus"], s["pinned"]) for s in specs("{cycles,faults}:D")] == [
        ("cycles", 1, atom, 1), ("faults", 1, atom, 0), ("cycles", 2, core, 1), ("faults", 2, core, 0)]


@pytest.mark.parametrize("machine, event, parts", [
    ("ivybridge", "cylces", ["no such event", "Did you mean 'cycles'?"]),
    ("ivybridge", "Clocktiks", ["Did you mean 'Clockticks'?"]),
    ("ivybridge", "IDQ.DSB_UPOS", ["no such event", "'IDQ.DSB_UOPS'"]),
    ("nehalem", "UNC_QMC_WRITES", ["needs a mask", "UNC_QMC_WRITES.FULL_ANY", "UNC_QMC_WRITES.PARTIAL_CH2"]),
    ("sandybridge", "CYCLE_ACTIVITY.STALLS_LDM_PENDING",
     ["another CPU's event", "Ivy Bridge", "is CYCLE_ACTIVITY.STALLS_L1D_PENDING"]),
    ("sandybridge", "ivb::IDQ:DSB_UOPS", ["another CPU's event", "Ivy Bridge"]),
    ("sandybridgeep", "UNC_QMC_WRITES.FULL.ANY", ["Nehalem", "uncore", "is UNC_M_CAS_COUNT.WR"]),
    ("sandybridge", "UNC_CBO_XSNP_RESPONSE.MISS", ["uncore event", "cannot be sampled", "stat -a", "uncore_cbox"]),
    ("ivybridge", "MOVE_ELIMINATION.INT_ELIMINATED", ["libpfm4 encodes it differently", "--import"]),
    ("alderlake", "ARITH.DIV_ACTIVE", ["as far as is known", "--import"]),
    ("unknown", "IDQ.DSB_UOPS", ["No table knows the CPU GenuineIntel-99-1-0"]),
    ("virtual", "IDQ.DSB_UOPS", ["no PMU", "cpu-clock"]),
    ("virtual", "cpu/event=0x3c/", ["no PMU"]),
    ("virtual", "cycles:cmask=1", ["no PMU"]),
    ("ivybridge", "cpu/evnt=1/", ["Did you mean 'event'?"]),
    ("ivybridge", "cpu/mem-laods/", ["Did you mean 'mem-loads'?"]),
    ("ivybridge", "cpu/umask=0x100/", ["too large", "0xff"]),
    ("ivybridge", "cpu/event=zz/", ["whole number"]),
    ("ivybridge", "cup/event=1/", ["no PMU 'cup'", "Did you mean 'cpu'?"]),
    ("ivybridge", "cycles:z", ["not a modifier"]),
    ("ivybridge", "cycles:pppp", [":ppp"]),
    ("ivybridge", "cycles/period=0/", ["from 1"]),
    ("ivybridge", "cycles/period=9,freq=9/", ["both a period and a frequency"]),
    ("ivybridge", "cycles/call-graph=fp/", ["-g"]),
    ("ivybridge", "mem:zz", ["mem:ADDRESS"]),
    ("ivybridge", "mem:0x10:wx", ["not both"]),
    ("nehalem", "{cycles,UNC_QMC_WRITES.FULL.ANY}", ["cannot be in one group"]),
    ("ivybridge", "{cycles", ["has no '}'"]),
    ("ivybridge", "{a,{b}}", ["another group"]),
    ("ivybridge", "cycles,,faults", ["name is missing"]),
    ("ivybridge", "cpu/event=1", ["another '/'"]),
    pytest.param("ivybridge", "x" * 2000, ["longer than"], id="long"),
])
def test_a_refusal_says_which_kind_it_is(machine, event, parts, monkeypatch):
    become(machine, monkeypatch)
    message = refusal(event)
    assert [part for part in parts if part not in message] == [], message


def test_sampling_an_uncore_event_gives_the_command_that_counts_it(monkeypatch):
    become("nehalem", monkeypatch)
    message = run("record", "-e", "UNC_QMC_WRITES.FULL.ANY", "--dry-run", "--", "true", status=None).stderr
    assert "uncore" in message and "UNC_QMC_WRITES.FULL.ANY" in message
