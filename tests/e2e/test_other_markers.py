"""The markers that programs already have: VTune's ITT, MPI_Pcontrol, GPTL and DrHook."""
import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILT_PROGRAMS, CLOCKTICK, plain_build_only, program, run, view
from test_clusters import OPEN_MPI
from test_regions import INCLUDE, by_function, by_region, needs_x86, notes

# Each touch of a new page is a sample, whatever the timing.
ITT_SCRIPT = """
import mmap, ittapi
def touch(pages):
    for page in [mmap.mmap(-1, 1) for _ in range(pages)]:
        page[0] = 1
touch(3000)
ittapi.collection_control.resume()
with ittapi.task("outer", domain="model"):
    touch(500)
    with ittapi.task("inner", domain="other"):
        touch(1000)
ittapi.collection_control.pause()
touch(3000)
"""


@pytest.fixture(scope="module")
def ittapi():
    """Intel's bindings for Python, which hold ITT's own static part. Debian has no package of it."""
    version = sys.version_info
    prefix = BUILT_PROGRAMS / "ittapi"
    packages = prefix / f"lib/python{version.major}.{version.minor}/site-packages"
    BUILT_PROGRAMS.mkdir(parents=True, exist_ok=True)
    with open(BUILT_PROGRAMS / "ittapi.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not packages.exists() and shutil.which("micromamba"):
            subprocess.run(["timeout", "60", "micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge",
                            "--no-deps", f"ittapi=3.26.7=py{version.major}{version.minor}*"], capture_output=True)
    environment = {**os.environ, "PYTHONPATH": str(packages)}
    if subprocess.run([sys.executable, "-c", ITT_SCRIPT], env=environment, capture_output=True).returncode != 0:
        pytest.skip("ittapi cannot be fetched with micromamba")
    return environment


@plain_build_only
def test_itt_tasks_and_pauses(ittapi):
    command = ["--", sys.executable, "-c", ITT_SCRIPT]
    for options in ["record", "-c", 1], ["stat", "--by", "region"]:
        run(*options, "--paused", "-e", "page-faults", "-o", "clocktick.ctk", *command, env=ittapi)
        faults = by_region("page-faults")
        assert 500 <= faults["outer"] < 800 and 1000 <= faults["outer/inner"] < 1300 and faults.get(None, 0) < 300
    if os.uname().machine == "x86_64":
        run("record", "--exact", "--itt", *command, env=ittapi)
        assert by_region("entries") == {None: 0, "outer": 1, "outer/inner": 1}


def test_only_a_program_with_itt_is_given_its_variable():
    Path("print.c").write_text('#include <stdio.h>\n#include <stdlib.h>\n'
                               'int main(void) { puts(getenv("INTEL_LIBITTNOTIFY64") ? MARK : "unset"); }')
    for mark, printed in ("ITT-API-Version 3.0", "ITT-API-Version 3.0\n"), ("other", "unset\n"):
        subprocess.run(["gcc", f'-DMARK="{mark}"', "print.c"], check=True)
        assert run("record", "--", "nice", "./a.out").stdout == printed
    assert run("stat", "--itt", "--", "./a.out").stdout == "other\n"


@needs_x86
def test_gptl_is_seen_once_through_its_wrappers():
    run("record", "--exact", "--multi-run", "--", program("regions/timers.c"))
    assert by_function("flops") == {"in_step": 5e6, "in_step_physics": 10e6, "in_physics": 15e6, "outside": 20e6}
    assert by_region("entries") == {None: 0, "step": 5000, "step/physics": 5000, "physics": 5000}
    assert "Unbalanced" not in notes()


@needs_x86
@plain_build_only
def test_drhook():
    modules = next(Path("/usr/lib").glob("*/fortran/*/fiat"))
    hooked = program("regions/hooked.f90", f"-I{modules}", "-lfiat")
    run("record", "--exact", "--", hooked, env={**os.environ, "DR_HOOK": "1", "DR_HOOK_NOT_MPI": "1"})
    assert by_region("entries", "--where", "region=MAIN*") == {"MAIN": 1, "MAIN/RADIATION": 50}
    assert by_region("flops", "--where", "module=hooked")["MAIN/RADIATION"] == 50_000
    assert "Unbalanced" not in notes()


@needs_x86
@plain_build_only
def test_mpi_pcontrol_and_the_spread_over_ranks():
    ranks = program("regions/ranks.c", f"-I{INCLUDE}", compiler="mpicc.openmpi")
    subprocess.run([*OPEN_MPI, "-n", "2", CLOCKTICK, "record", "--exact", "--paused", "--", ranks], check=True)
    results = sorted(Path().glob("*.ctk"))
    assert by_function("flops", *results) == {"in_step": 300_000}
    step, = view("report", "--by", "region", "--where", "region=step", *results)["rows"]
    assert (step["flops:min"], step["flops:max"], step["flops:max-rank"], step["entries"]) == (100_000, 200_000, 1, 2)


@plain_build_only
def test_samples_follow_mpi_pcontrol_if_the_run_starts_paused():
    ranks = program("regions/ranks.c", f"-I{INCLUDE}", compiler="mpicc.openmpi")
    subprocess.run([*OPEN_MPI, "-n", "2", CLOCKTICK, "record", "-e", "cpu-clock", "--paused", "--", ranks, "500"],
                   check=True)
    assert set(by_function("cpu-clock", *Path().glob("*.ctk"))) == {"in_step"}


@needs_x86
@plain_build_only
def test_a_second_run_follows_mpi_pcontrol():
    alone = {**os.environ, "OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self",
             "OMPI_MCA_plm": "isolated", "OMPI_MCA_ras": "^slurm"}
    ranks = program("regions/ranks.c", f"-I{INCLUDE}", compiler="mpicc.openmpi")
    run("record", "--exact", "--multi-run", "--paused", "--", ranks, 500, env=alone)
    assert by_function("flops") == {"in_step": 50_000_000} and set(by_function("cpu-clock")) == {"in_step"}

    Path("own.c").write_text("__attribute__((noipa)) int MPI_Pcontrol(int level) { return level; }\n"
                             "int main(void) { return MPI_Pcontrol(0); }")
    subprocess.run(["gcc", "-rdynamic", "own.c"], check=True)
    assert "from a shared library" in run("record", "--exact", "--multi-run", "./a.out", status=125).stderr
