"""Machines that exist only as a sysfs tree and a CPU id, and what -e means on them."""
import json
import os
import subprocess
from pathlib import Path

from harness import BUILD, program, run

INTEL_CORE = dict(event="config:0-7", umask="config:8-15", edge="config:18", any="config:21", inv="config:23",
                  cmask="config:24-31", offcore_rsp="config1:0-63", ldlat="config1:0-15", frontend="config1:0-23")
AMD_CORE = dict(event="config:0-7,32-35", umask="config:8-15", edge="config:18", inv="config:23", cmask="config:24-31")
INTEL_UNCORE = dict(event="config:0-7", umask="config:8-15", edge="config:18", inv="config:23")
INTEL_EVENTS = {"cpu-cycles": "event=0x3c", "instructions": "event=0xc0", "mem-loads": "event=0xcd,umask=0x1,ldlat=3"}
CAS_COUNTS = {"cas_count_read": "event=0x04,umask=0x03", "cas_count_read.scale": "6.103515625e-5",
              "cas_count_read.unit": "MiB"}
CAS_WRITES = {"cas_count_write": "event=0x04,umask=0x0c", "cas_count_write.scale": "6.103515625e-5",
              "cas_count_write.unit": "MiB"}
DDR5 = {"cas_count_read": "event=0x05,umask=0xcf", "cas_count_write": "event=0x05,umask=0xf0"}
SLOTS = {"slots": "event=0x00,umask=0x4", **{
    f"topdown-{part}": f"event=0x00,umask={0x80 + index:#x}" for index, part in enumerate(
        "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound".split())}}


def pmu(type, format, events=None, **files):
    return {"type": type, **files, **{f"format/{name}": text for name, text in format.items()},
            **{f"events/{name}": text for name, text in (events or {}).items()}}


def memory_controllers(count, events=CAS_COUNTS):
    return {f"uncore_imc_{box}": pmu(20 + box, {**INTEL_UNCORE, "thresh": "config:24-31"}, events, cpumask="0,8")
            for box in range(count)}


INTEL = pmu(4, INTEL_CORE, INTEL_EVENTS)
MACHINES = {
    "nehalem": ("GenuineIntel-6-1A-5",
                {"cpu": INTEL, "uncore": pmu(6, {**INTEL_UNCORE, "cmask": "config:24-31"}, cpumask="0,4")}),
    "sandybridge": ("GenuineIntel-6-2A-7", {"cpu": INTEL}),
    "sandybridgeep": ("GenuineIntel-6-2D-7", {"cpu": INTEL, **memory_controllers(4)}),
    "ivybridge": ("GenuineIntel-6-3A-9", {"cpu": INTEL}),
    "skylakex": ("GenuineIntel-6-55-4", {"cpu": INTEL, **memory_controllers(2)}),
    "sapphirerapids": ("GenuineIntel-6-8F-8", {"cpu": pmu(4, INTEL_CORE, {**INTEL_EVENTS, **SLOTS}),
                                               **memory_controllers(2, {**CAS_COUNTS, **CAS_WRITES, **DDR5})}),
    "alderlake": ("GenuineIntel-6-97-2", {"cpu_core": pmu(4, INTEL_CORE, INTEL_EVENTS, cpus="0-3"),
                                          "cpu_atom": pmu(10, INTEL_CORE, INTEL_EVENTS, cpus="4-5")}),
    "zen4": ("AuthenticAMD-25-11-1", {"cpu": pmu(4, AMD_CORE)}),
    "genoa": ("AuthenticAMD-25-11-1", {"cpu": pmu(4, AMD_CORE), **{
        f"amd_umc_{box}": pmu(30 + box, dict(event="config:0-7", rdwrmask="config:8-9"), cpumask=8 * box)
        for box in range(2)}}),
    "big.LITTLE": ("0x00000000412fd050", {"armv8_cortex_a55": pmu(8, {"event": "config:0-15"}, cpus="0-1"),
                                          "armv8_cortex_a76": pmu(9, {"event": "config:0-15"}, cpus="2-3")}),
    "virtual": ("GenuineIntel-6-3A-9", {}),
    "unknown": ("GenuineIntel-99-1-0", {"cpu": INTEL}),
}


def write_files(folder, files):
    for name, text in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")


def become(name, monkeypatch):
    """Makes clocktick believe that it runs on one of MACHINES, and gives the root of its sysfs."""
    cpu_id, pmus = MACHINES[name]
    root = Path(f"sys-{name}").resolve()
    for pmu_name, files in {"software": {"type": 1}, **pmus}.items():
        write_files(root / "bus/event_source/devices" / pmu_name, files)
    monkeypatch.setenv("CLOCKTICK_SYSFS", str(root))
    monkeypatch.setenv("CLOCKTICK_CPUID", cpu_id)
    return root


def mock_driver():
    """An environment in which every hardware event is logged, and counts nanoseconds."""
    return {**os.environ, "LD_PRELOAD": str(program("collect/mock_pmu.c", "-shared", "-fPIC")),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}


def mock_log(folder="."):
    """The events that reached the mock driver, less the trials' own."""
    log = Path(folder, "opened")
    events = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    return [event for event in events if event["tid"] != 0]


def opened(*arguments):
    """Runs clocktick over the mock driver. Gives its output and the events that it opened, less the trials' own."""
    return run(*arguments, env=mock_driver()).stderr, mock_log()


def show_events(*lists, prefix=()):
    done = subprocess.run([*prefix, BUILD / "tests/unit/show_events", *lists], capture_output=True, encoding="utf-8")
    assert done.returncode in (0, 2) and not done.stderr, done.stderr
    return done


def specs(*lists, **options):
    """What -e gives: a dictionary for each event on each PMU."""
    done = show_events(*lists, **options)
    assert done.returncode == 0, done.stdout
    lines = [dict(field.split("=", 1) for field in line.split("\t")) for line in done.stdout.splitlines()]
    return [{key: int(value) if value.isdigit() else value for key, value in line.items()} for line in lines]


def refusal(*lists, **options):
    done = show_events(*lists, **options)
    assert done.returncode == 2, done.stdout
    return done.stdout
