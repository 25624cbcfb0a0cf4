"""Each CPU of the catalogue as a machine: a sysfs tree, and tests/programs/stand_in/ in place of its drivers."""
import configparser
import os
import platform
import re
from pathlib import Path

import pytest

from harness import ROOT, program, run, view
from machines import AMD_CORE, CAS_COUNTS, CAS_WRITES, INTEL_CORE, INTEL_EVENTS, INTEL_UNCORE, SLOTS, pmu, write_files
from recording import needs_cpus

CPUS = sorted(os.sched_getaffinity(0))
needs_stand_in = [needs_cpus, pytest.mark.skipif(platform.machine() != "x86_64" or len(CPUS) < 2,
                                                 reason="the stand-in needs x86-64 and two CPUs")]
MODES = [("stat",), ("record",), ("stat", "--multi-run"), ("record", "--multi-run")]

# Whose rules each CPU follows. A hybrid has its large cores' and its small ones'.
FAMILIES = {model: family for family, models in {
    "core2": "core2", "bonnell": "bonnell", "silvermont": "silvermont knightslanding", "goldmont": "goldmont",
    "goldmontplus": "goldmontplus", "tremont": "snowridgex elkhartlake", "gracemont": "alderlaken",
    "crestmont": "sierraforest grandridge", "nehalem": "nehalem nehalemex",
    "westmere": "westmere westmereep westmereex", "sandybridge": "sandybridge sandybridgeep",
    "ivybridge": "ivybridge ivybridgeep", "haswell": "haswell haswellx broadwell broadwellx broadwellde",
    "skylake": "skylake skylakex cascadelakex", "icelake": "icelake icelakex tigerlake rocketlake",
    "goldencove": "sapphirerapids emeraldrapids graniterapids", "goldencove gracemont": "alderlake",
    "goldencove crestmont": "meteorlake", "lioncove skymont": "lunarlake arrowlake", "k10": "k10 jaguar",
    "bulldozer": "bulldozer", "zen": "zen1 zen2 zen3 zen4 zen5"}.items() for model in models.split()}
# Where the first id that a CPU's pattern allows would be an earlier CPU's.
IDS = {"cascadelakex": "GenuineIntel-6-55-7", "zen1": "AuthenticAMD-23-1", "zen2": "AuthenticAMD-23-31",
       "zen3": "AuthenticAMD-25-1", "zen4": "AuthenticAMD-25-11"}


def catalogue():
    """An id for each CPU that Linux runs on."""
    data = configparser.ConfigParser(interpolation=None)
    data.read(ROOT / "data/cpus.ini")
    return {name: IDS.get(name) or re.sub(r"\((\w+).*\)", r"\1", data[name]["ids"]).replace(".", "0")
            .replace("[0-9A-F]+", "2") for name in data.sections() if "ids" in data[name]}


MODELS = catalogue()


def core_pmu(family, type, **files):
    if family == "arm":
        return pmu(type, {"event": "config:0-15"}, cpus=",".join(map(str, CPUS)))
    if family in ("k10", "bulldozer", "zen"):
        return pmu(type, AMD_CORE, **{"caps/max_precise": 0})
    fractions = {"icelake": 4, "goldencove": 8, "lioncove": 8}.get(family)
    slots = dict(list(SLOTS.items())[:1 + fractions]) if fractions else {}
    return pmu(type, INTEL_CORE, {**INTEL_EVENTS, **slots}, **files, **{"caps/max_precise": 3})


def uncore(type, format=INTEL_UNCORE, events=None):
    return pmu(type, format, events, cpumask=CPUS[0])


FABRIC = uncore(30, dict(event="config:0-7,32-37", umask="config:8-15,24-27"))
FREE_RUNNING = {f"data_{way}{part}": text for way, mask in (("read", "0x20"), ("write", "0x30")) for part, text in
                (("", f"event=0xff,umask={mask}"), (".scale", "6.103515625e-5"), (".unit", "MiB"))}
SUBCHANNELS = {key.replace("_read", f"_read_sch{n}").replace("_write", f"_write_sch{n}"):
               text.replace("0x04", f"0x{5 + n}") for n in (0, 1) for key, text in {**CAS_COUNTS, **CAS_WRITES}.items()}


def memory_pmus(model):
    if model in ("zen2", "zen3", "zen4"):
        return {"amd_df": FABRIC}
    if model == "zen5":
        return {"amd_umc_0": uncore(20, dict(event="config:0-7", rdwrmask="config:8-9"))}
    if " " in FAMILIES.get(model, ""):
        return {"uncore_imc_0": uncore(20), "uncore_imc_free_running_0": uncore(21, events=FREE_RUNNING)}
    if model in ("graniterapids", "sierraforest", "grandridge"):
        return {"uncore_imc_0": uncore(20, events=SUBCHANNELS)}
    if model in FAMILIES and re.search("(ep|x|rapids)$", model) and not re.search("nehalem|westmere", model):
        return {f"uncore_imc_{box}": uncore(20 + box, events={**CAS_COUNTS, **CAS_WRITES}) for box in range(2)}
    return {}


def machine(model, more_pmus=(), **settings):
    """An environment in which clocktick runs on that CPU. The settings are those of stand_in.c, in lower case."""
    assert model in FAMILIES or MODELS[model].startswith("0x"), f"no rules for {model}"
    large, _, small = FAMILIES.get(model, "arm").partition(" ")
    if small:
        pmus = {"cpu_core": core_pmu(large, 4, cpus=CPUS[0]), "cpu_atom": core_pmu(small, 10, cpus=CPUS[1])}
        rules = [f"4:{large}:{CPUS[0]}", f"10:{small}:{CPUS[1]}"]
    else:
        name, type = ("armv8_pmuv3_0", 8) if large == "arm" else ("cpu", 4)
        pmus, rules = {name: core_pmu(large, type)}, [f"{type}:{large}"]
    for name, files in {**memory_pmus(model), **dict(more_pmus)}.items():
        pmus[name] = files
        rules.append(f"{files['type']}:{'fabric' if name == 'amd_df' else 'uncore'}")
    if large == "zen":
        pmus["ibs_op"] = {"type": 11}
        rules.append("11:ibs")
    root = Path(f"sys-{model}").resolve()
    for name, files in {"software": {"type": 1}, **pmus}.items():
        write_files(root / "bus/event_source/devices" / name, files)
    return {**os.environ, "CLOCKTICK_SYSFS": str(root), "CLOCKTICK_CPUID": MODELS[model],
            "LD_PRELOAD": str(program("stand_in/stand_in.c", "-shared", "-fPIC")),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "STAND_IN_PMUS": " ".join(rules),
            **{f"STAND_IN_{key.upper()}": str(value) for key, value in settings.items()}}


def spin(seconds=0, cpu=CPUS[0]):
    return "taskset", "-c", cpu, program("stand_in/callers.c"), seconds


def available(environment):
    """Of the analyses that count events."""
    return [row["name"] for row in view("analyses", env=environment)["rows"]
            if row["available"] != "no" and row["name"] != "parallel"]


def check_analysis(environment, analysis, mode):
    """Every event must open and get a counter, and with --multi-run keep it."""
    command = spin(cpu=CPUS[1] if analysis.startswith("cpu_atom") else CPUS[0])
    text = run(*mode, "--analysis", analysis, *command, env=environment).stderr
    said = " ".join(text.split())
    assert "verdict: " in said and not re.search("cannot count|never got|counted nothing|ptrace", said), text
    assert "--multi-run" not in mode or "took turns" not in said, text
