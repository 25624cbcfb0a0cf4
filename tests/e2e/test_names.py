"""One function of the source is one row, under the name that its author would use."""
import shutil
from pathlib import Path

import pytest

from harness import CLOCKTICK, PROGRAMS, program, run, view
from test_symbols import in_private_mounts, record, share_by, tool


def flops(*options, module=None):
    rows = view("report", "--columns", "flops", "--top", 0, *options)["rows"]
    return {row["function"]: row["flops"] for row in rows if row["flops"] and module in (None, row["module"])}


def count(binary, *options):
    run("record", "--exact", *options, "--", binary)
    return flops(*options[1:], module=Path(binary).name)


def build_twins(*flags, compiler="gcc"):
    for path, divisions in ("air/grid.c", 100), ("sea/grid.c", 200), ("sea/ice.c", 300):
        Path(path).parent.mkdir(exist_ok=True)
        shutil.copy(PROGRAMS / "symbols/twin.c", path)
        tool(compiler, "-g", *flags, f"-DCOUNT={divisions}", "-I", PROGRAMS / "symbols", "-c", path,
             "-o", f"{divisions}.o")
    tool(compiler, *flags, "100.o", "200.o", "300.o", "-o", "twins")
    return "./twins"


TWINS = {"solve [air/grid.c]": 100, "solve [sea/grid.c]": 200, "solve [ice.c]": 300, "shared": 150}


@pytest.mark.parametrize("variant", ["gcc -O0", "gcc -O2 -flto", "clang -O2"])
def test_statics_of_one_name_are_told_apart_and_a_headers_are_not(variant):
    compiler, *flags = variant.split()
    assert count(build_twins(*flags, compiler=compiler)) == TWINS


def test_namesakes_are_selected_and_paired():
    count(build_twins("-O0"), "-o", "before.ctk")
    count(build_twins("-O2"))
    assert sum(flops("--where", "function=solve").values()) == 600
    assert flops("--where", "function=solve [ice.c]") == {"solve [ice.c]": 300}
    assert "ice.c" in run("annotate", "--function", "solve").stdout
    assert "grid.c" not in run("annotate", "--function", "solve [ice.c]").stdout
    names = [row["function"] for row in view("diff", "before.ctk", "clocktick.ctk", "--top", 0)["rows"]]
    assert sorted(name for name in names if name.startswith("solve")) == sorted(TWINS.keys() - {"shared"})


def test_statics_without_debug_information():
    found = count(build_twins("-O0", "-g0"))
    assert [found[f"solve [{place}]"] for place in ("grid.c#1", "grid.c#2", "ice.c")] == [100, 200, 300]


@pytest.mark.parametrize("variant", ["g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"])
def test_what_a_cpp_compiler_makes_up(variant):
    compiler, level = variant.split()
    assert count(program("symbols/made_up.cc", "-std=c++20", "-fopenmp", level, compiler=compiler)) == {
        "sea::eos": 64, "sea::step": 100, "sea::mix(long)": 200, "sea::mix(double const*)": 300,
        "sea::Grid::at()": 400, "sea::Grid::at() const": 500,
        "sea::spread [omp region 0]": 600, "sea::spread [omp region 1]": 700,
        "main::{lambda()#1}::operator()": 800, "main::{lambda(int)#2}::operator()": 900,
        "main::{lambda()#3}::operator()": 1000}
    for typed, expected in ("mix", 500), ("sea::mix(double const*)", 300), ("at() const", 500), ("main::*", 2700):
        assert sum(flops("--where", f"function={typed}").values()) == expected
    assert "DIVIDE(300)" in run("annotate", "--function", "mix").stdout


@pytest.mark.parametrize("variant", ["g++ -O0", "g++ -O2", "clang++ -O2"])
def test_local_classes_of_one_name(variant):
    compiler, level = variant.split()
    assert count(program("symbols/local_classes.cc", level, compiler=compiler)) == {
        "main::Local::run": 100, "main::Local::run [#2]": 200}
    assert sum(flops("--where", "function=run").values()) == 300


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-O0 -g0"])
def test_what_gfortran_makes_up(flags):
    prepare = "prepare_" if "-g0" in flags else "sea::prepare"
    assert count(program("symbols/made_up.f90", "-fopenmp", *flags.split())) == {
        prepare: 100, "sea::mix": 200, "sea::inside::stir": 300, "sea::mix [omp region 0]": 400}


@pytest.mark.parametrize("stripped", [False, True])
def test_the_c_library_goes_by_its_public_names(stripped):
    command = [CLOCKTICK, "record", "-g", "-F", "5000", "-e", "cpu-clock:u", "--", program("symbols/library.c", "-lm")]
    hide = "if [ -d /usr/lib/debug ]; then mount -t tmpfs none /usr/lib/debug; fi"
    tool(*(in_private_mounts(hide + '; exec "$@"', *command) if stripped else command))
    found = share_by("function")
    assert min(found["pow"], found["memcpy"]) > 5 and found["pow"] + found["memcpy"] > 70
    for name in "pow", "__ieee754_pow_fma", "memcpy", "memmove":
        assert view("report", "--callers", name)["rows"][0]["function"] == "main"
        assert view("annotate", "--function", name)["rows"]


def test_the_internals_of_system_headers_go_to_the_function_that_was_called():
    binary = program("symbols/sort.cc")
    assert count(binary)["main::{lambda(double, double)#1}::operator()"] > 1000
    names = {row["function"].split("<")[0] for row in view("report", "--where", "module=sort", "--top", 0)["rows"]}
    assert "std::sort" in names and not {"std::__sort", "std::__unguarded_partition"} & names


def test_mpi_goes_by_its_public_names():
    Path("mpi.c").write_text("""#include "divide.h"
        void PMPI_Allreduce(void) { DIVIDE(100); }
        void MPI_Allreduce(void) __attribute__((weak, alias("PMPI_Allreduce")));
        int main(void) { MPI_Allreduce(); }""")
    tool("gcc", "-g", "-I", PROGRAMS / "symbols", "mpi.c", "-o", "mpi")
    count("./mpi")
    for name in "MPI_Allreduce", "PMPI_Allreduce", "mpi_allreduce", "mpi_allreduce_", "MPI_*":
        assert flops("--where", f"function={name}") == {"MPI_Allreduce": 100}


# llvm-dwp 14 never ends on gcc's DWARF 5.
@pytest.mark.parametrize("variant", ["gcc -gdwarf-4 dwp", "clang -gdwarf-4 llvm-dwp", "clang -gdwarf-5 llvm-dwp"])
def test_dwarf_packages(variant):
    compiler, version, packer = variant.split()
    binary = build_twins("-O2", version, "-gsplit-dwarf", compiler=compiler)
    assert count(binary) == TWINS
    tool(packer, "-o", "twins.dwp", "100.dwo", "200.dwo", "300.dwo")
    for path in Path().glob("*.dwo"):
        path.unlink()
    assert count(binary) == TWINS


def test_a_missing_or_stale_dwo_is_named():
    binary = program("symbols/split.c", "-gsplit-dwarf", "-fdebug-prefix-map=/=/gone/")
    name = next(binary.parent.glob("*.dwo")).name
    record(shutil.copy(binary, "./split"))
    assert f"{name} is missing" in "".join(view("report")["notes"])
    tool("gcc", "-g", "-gsplit-dwarf", "-DCOUNT=1", "-c", PROGRAMS / "symbols/twin.c")
    Path("twin.dwo").rename(name)
    record("./split")
    assert f"{name} is damaged, or comes from another build" in "".join(view("report")["notes"])
