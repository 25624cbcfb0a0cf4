"""The portable archive, a root that holds it and no C library, and the steps that are tried there."""
import fcntl
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, ROOT, program

INSTALLED = os.environ.get("CLOCKTICK_INSTALLED")
HOME = "opt/any: where"
USER = 1000
ENVIRONMENT = {"PATH": "/bin", "HOME": "/work", "LANG": "de_DE.UTF-8", "LD_PRELOAD": "/foreign/libc.so.6",
               "LD_AUDIT": "/foreign/libc.so.6", "LD_LIBRARY_PATH": "/foreign", "LD_SHOW_AUXV": "1"}
PROGRAMS_IN_ROOT = ["collect/work.c", "collect/deny.c", "exact/confined.c", "portable/identity.c",
                    "portable/old_kernel.c"]
FOREIGN = ["foreign/libc.so.6", "foreign/libglib-2.0.so.0", "foreign/libpfm.so.4", "usr/lib/libnss_sss.so.2"]

STEPS = {
    "doctor": "clocktick doctor",
    "record": "clocktick record -g -o sampled.ctk work early 100 thread 100 child 100",
    "report": "clocktick report sampled.ctk --format json",
    "ptrace": "deny 1 clocktick record -g -o traced.ctk work early 200",
    "report-ptrace": "clocktick report traced.ctk --format json",
    "stat": "clocktick stat -e page-faults -o counted.ctk work touch 1000",
    "report-stat": "clocktick report counted.ctk --format json",
    "isa": "clocktick isa -o exact.ctk work store 100000 thread 1 child 1",
    "report-isa": "clocktick report exact.ctk --where function=store --format json",
    "simulate": "clocktick record --simulate --cache L1=32K:8,L2=1M:16,LLC=8M:16 -o simulated.ctk work touch 1000",
    "report-simulate": "clocktick report simulated.ctk --by total --columns l1-misses --format json",
    "container": "clocktick record --exact -o contained.ctk confined ipc 2 /bin/confined free 1",
    "report-container": "clocktick report contained.ctk --where function=step --format json",
    "wall": "clocktick record --wall -g -o wall.ctk work early 50 nap 200",
    "report-wall": "clocktick report wall.ctk --by state --format json",
    "markers": "clocktick stat -e page-faults --by region -o marked.ctk nested fault",
    "report-markers": "clocktick report marked.ctk --by region --format json",
    "annotate": "clocktick annotate exact.ctk --function store",
    "loops": "clocktick loops exact.ctk",
    "roofline": "clocktick roofline --measure",
    "timeline": "clocktick timeline sampled.ctk",
    "phases": "clocktick phases exact.ctk",
    "export": "clocktick export sampled.ctk -o page.html",
    "diff": "clocktick diff sampled.ctk traced.ctk",
    "merge": "clocktick merge -o merged.ctk sampled.ctk traced.ctk",
    "import": "clocktick import -o imported.ctk /perf-stat.csv",
    "events": "clocktick events dsb --cpu ivybridge",
    "events-import": "clocktick events --import /linux.tar.xz",
    "explain": "clocktick explain TOY.LOADS --cpu ivybridge",
    "analyses": "clocktick analyses --cpu ivybridge",
    "help": "clocktick help install",
    "vtl": "vtl activity -c sampling -app 'work,late 50' run",
    "vtl-show": "vtl show",
    "another-user": "clocktick stat -e page-faults -p 1 -d 1",
    "native": "identity one two",
    "sampled": "clocktick record identity one two",
    "counted": "clocktick record --exact identity one two",
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Made once for all workers, and compressed less than a real one, which is quicker."""
    if not shutil.which("dpkg-query"):
        pytest.skip("this is not a Debian system")
    shared = tmp_path_factory.getbasetemp()
    folder = Path(INSTALLED or (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared))
    with open(folder / "archive.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(folder.glob("*.tar.xz")):
            subprocess.run(["make", "-C", ROOT, "--assume-old=all", f"BUILD={BUILD}", "portable",
                            f"PORTABLE_FOLDER={folder}", "XZ_OPT=-0"], check=True, umask=0o077)
    [path] = folder.glob("*.tar.xz")
    return path


def unpack(archive, folder):
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xf", archive], cwd=folder, check=True)
    [top] = folder.iterdir()
    return top


def write_inputs(root):
    (root / "perf-stat.csv").write_text("1234,,page-faults,1000,100.00,,\n")
    tables = root / "linux/tools/perf/pmu-events/arch/x86"
    (tables / "ivybridge").mkdir(parents=True)
    (tables / "mapfile.csv").write_text("GenuineIntel-6-3A,v1,ivybridge,core\n")
    (tables / "ivybridge/toy.json").write_text(
        json.dumps([{"EventName": "TOY.LOADS", "EventCode": "0xd0", "BriefDescription": "Toy loads."}]))
    with tarfile.open(root / "linux.tar.xz", "w:xz") as tarball:
        tarball.add(root / "linux", "linux")


def make_root(archive, root):
    """Its programs are static. Its only libraries end whoever loads them, and lie wherever a loader might look."""
    shutil.copytree(PROGRAMS / "guest" / "root", root)
    top = unpack(archive, root / HOME)
    for name in "clocktick", "vtl":
        (root / "bin" / name).symlink_to(Path("/", top.relative_to(root), "bin", name))
    for source in PROGRAMS_IN_ROOT:
        shutil.copy(program(source, "-static", "-pthread"), root / "bin")
    subprocess.run(["gcc", "-O1", "-static", "-pthread", "-I", top / "include", PROGRAMS / "regions/nested.c",
                    "-o", root / "bin/nested"], check=True)
    for name in FOREIGN:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(program("portable/foreign.c", "-shared", "-nostdlib"), root / name)
    (root / "etc/ld.so.preload").write_text(f"/{FOREIGN[0]}\n")
    (root / "etc/nsswitch.conf").write_text("passwd: sss files\ngroup: sss files\n")
    write_inputs(root)
    for path in root, *root.rglob("*"):
        if not path.is_symlink() and top not in path.parents:
            path.chmod(0o755)


def check(ran):
    """`ran` is the guest.Outcome of STEPS."""
    for name in STEPS:
        ran.step(name, 125 if name == "another-user" else 0)
    assert {"early", "in_thread", "in_child"} <= {row["function"] for row in ran.json("report")["rows"]}
    assert "ptrace" in ran["ptrace"].stderr
    assert "early" in [row["function"] for row in ran.json("report-ptrace")["rows"]]
    assert 1000 <= ran.json("report-stat")["rows"][0]["page-faults"] < 1200
    assert ran.json("report-isa")["rows"][0]["stores"] == 100000 and not ran.json("report-isa")["partial"]
    assert ran.json("report-simulate")["rows"][0]["l1-misses"] > 500
    assert ran.json("report-container")["rows"][0]["instructions"] == 3000
    assert {"running"} < {row["state"] for row in ran.json("report-wall")["rows"]}
    assert "step/physics" in [row["region"] for row in ran.json("report-markers")["rows"]]
    assert "watched" in ran["annotate"].stdout
    assert "IDQ.DSB_UOPS" in ran["events"].stdout and "Toy loads." in ran["explain"].stdout
    assert "LD_PRELOAD=" in ran["native"].stdout
    assert ran["native"].stdout == ran["sampled"].stdout == ran["counted"].stdout
