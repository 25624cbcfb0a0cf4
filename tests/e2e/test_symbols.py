"""Samples get the right function, line and source, however the program was built, loaded or disposed of."""
import os
import random
import re
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

from harness import CLOCKTICK, PROGRAMS, program, run, shares, statistical, view
from recording import skip_unless_allowed

pytestmark = statistical

EVENT = "cpu-clock"


def tool(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True).stdout


def record(*command, event=EVENT + ":u", **options):
    return run("record", "-e", event, "-F", "12000", "--", *command, **options)


def report(*options):
    """The rows, each with its value under EVENT, and the notes as one text."""
    result = view("report", "--skid", "raw", *options)
    column = next(iter(result["columns"]))
    return [{**row, EVENT: row[column]} for row in result["rows"]], "\n".join(result["notes"])


def share_by(key, *options):
    return shares(report("--by", key, *options)[0], key, EVENT)


def notes():
    return report()[1]


def assert_split(heavy="heavy", light="light"):
    found = share_by("function")
    assert (found.get(heavy), found.get(light)) == (pytest.approx(75, abs=3), pytest.approx(25, abs=3)), found


def assert_lines_agree_with_addr2line(module, debug):
    rows = [row for row in report("--by", "address,line")[0] if row["module"] == module and row["line"]]
    assert sum(row[EVENT] for row in rows) > 0.2e9
    expected = tool("addr2line", "-e", debug, *(row["address"] for row in rows)).splitlines()
    assert [f"{row['file']}:{row['line']}" for row in rows] == [line.split(" (")[0] for line in expected]


def own_copy(binary, name=None):
    return Path(shutil.copy(binary, name or binary.name)).resolve()


def plugin(name):
    return program("symbols/plugin.c", "-shared", "-fPIC", f"-DNAME={name}")


def renamed_split(*flags):
    return program("symbols/split.c", "-DHEAVY=other_heavy", "-DLIGHT=other_light", *flags)


INLINED = "-DLINKAGE=inline __attribute__((always_inline))"
VARIANTS = [
    "gcc -pie", "gcc -no-pie -fno-pie", "gcc -static", "gcc -static-pie",
    "gcc -fuse-ld=gold", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold", "gcc -fuse-ld=lld -no-pie",
    "gcc -gdwarf-4", "gcc -gdwarf-5 -gdwarf64", "clang -gdwarf-4", "clang -gdwarf-5 -fuse-ld=lld",
    "gcc -gz=zlib", "gcc -gz=zlib-gnu", "gcc -Wl,--compress-debug-sections=zstd", "gcc -Wl,--build-id=none",
]


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_to_build(variant):
    compiler, *flags = variant.split()
    binary = program("symbols/split.c", *flags, compiler=compiler)
    record(binary)
    assert_split()
    assert not re.search("split (is|has)|of split", notes())
    # addr2line misreads these two, which change nothing in the code.
    misread = {"-gdwarf64", "-gz=zlib-gnu"} & set(flags)
    assert_lines_agree_with_addr2line("split", program("symbols/split.c") if misread else binary)


@pytest.mark.parametrize("variant", ["gcc -gdwarf-4", "gcc", "gcc -flto", "gcc -gsplit-dwarf", "clang"])
def test_inlined_functions_are_credited(variant):
    compiler, *flags = variant.split()
    record(program("symbols/split.c", INLINED, *flags, compiler=compiler))
    assert_split()
    assert share_by("function", "--no-inline")["main"] > 97


def test_lines_of_discarded_code_are_ignored():
    record(program("symbols/split.c", "-DDISCARDED", "-ffunction-sections", "-Wl,--gc-sections"))
    source = (PROGRAMS / "symbols/split.c").read_text().splitlines()
    lines = share_by("line")
    assert lines[source.index("    SPIN(3 * steps);") + 1] == pytest.approx(75, abs=3)
    assert lines[source.index("    SPIN(steps);") + 1] == pytest.approx(25, abs=3)


def split_off_debug_file(binary, debug, link=True):
    debug.parent.mkdir(parents=True, exist_ok=True)
    tool("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, debug)
    tool("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), binary)


def build_id(binary):
    return re.search(r"Build ID: (\w+)", tool("readelf", "-n", binary))[1]


@pytest.mark.parametrize("debug, flags", [("split.debug", []), (".debug/split", ["-Wl,--build-id=none"])])
def test_debuglink(debug, flags):
    original = program("symbols/split.c", *flags)
    binary = own_copy(original)
    split_off_debug_file(binary, Path(debug))
    record(binary)
    assert_split()
    assert_lines_agree_with_addr2line("split", original)


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_another_builds_debug_file_is_refused(flags):
    binary = own_copy(program("symbols/split.c", *flags))
    split_off_debug_file(binary, Path("split.debug"))
    tool("objcopy", "--only-keep-debug", renamed_split(*flags), "split.debug")
    record(binary)
    assert not any("heavy" in name for name in share_by("function"))
    assert "split.debug was not used, because it comes from another build" in notes()


def test_debug_files_that_share_their_dwarf():
    binary, other = own_copy(program("symbols/split.c", INLINED)), own_copy(renamed_split(INLINED), "other")
    shutil.copy(binary, "twin")
    tool("dwz", "-m", "shared.debug", binary, "twin", other)
    assert ".gnu_debugaltlink" in tool("readelf", "-SW", binary)
    record(binary)
    assert_split()


def in_private_mounts(script, *arguments):
    command = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*command, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    return [*command, "sh", "-ec", script, "sh", *arguments]


def test_debug_file_by_build_id():
    original = program("symbols/split.c")
    binary, name = own_copy(original), build_id(original)
    split_off_debug_file(binary, Path(f"lib/debug/.build-id/{name[:2]}/{name[2:]}.debug"), link=False)
    if not Path("/usr/lib/debug").is_dir():
        pytest.skip("there is no /usr/lib/debug to mount over")
    record(*in_private_mounts('mount --bind lib/debug /usr/lib/debug; exec "$1"', binary))
    assert_split()
    assert_lines_agree_with_addr2line("split", original)


def test_debug_file_that_gdb_downloaded(monkeypatch):
    binary = own_copy(program("symbols/split.c"))
    split_off_debug_file(binary, Path("cache/debuginfod_client", build_id(binary), "debuginfo"), link=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))
    record(binary)
    assert_split()


def test_symbols_packed_into_a_stripped_binary():
    binary = own_copy(program("symbols/split.c"))
    tool("objcopy", "--only-keep-debug", "--remove-section=.debug*", binary, "symbols")
    tool("xz", "symbols")
    tool("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=symbols.xz", binary)
    record(binary)
    assert_split()


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_stripped_code_groups_by_extent(flags):
    original = program("symbols/split.c", *flags)
    starts = {name.split(".")[0]: int(address, 16) for address, _, name in
              map(str.split, tool("nm", "--defined-only", original).splitlines())}
    tool("strip", "-o", "split", original)
    record("./split")
    assert_split(f"func@{starts['heavy']:#x}", f"func@{starts['light']:#x}")
    assert re.search(r"split is stripped.*-O2 -g is fine", notes())


def test_missing_debug_information_says_how_to_build():
    record(program("symbols/split.c", "-g0"))
    assert_split()
    assert re.search(r"split has no debug information.*-O2 -g is fine", notes())


def test_one_file_without_debug_information():
    tool("gcc", "-O2", "-c", PROGRAMS / "symbols/split.c")
    tool("gcc", "-g", "-DNAME=unused", "split.o", PROGRAMS / "symbols/plugin.c", "-o", "split")
    record("./split")
    assert "Part of split, such as heavy, has no debug information" in notes()


def test_unloaded_libraries_that_shared_an_address():
    record(program("symbols/loader.c"), 0.6, plugin("heavy"), 0.2, plugin("light"))
    assert_split()


def test_library_deleted_while_it_runs():
    libraries = own_copy(plugin("heavy"), "heavy.so"), own_copy(plugin("light"), "light.so")
    record(program("symbols/loader.c"), "-d", 0.9, libraries[0], 0.3, libraries[1])
    assert not any(library.exists() for library in libraries)
    assert_split()


def test_500_libraries_with_few_descriptors():
    arguments = [word for i in range(500) for word in (0.001, own_copy(plugin("busy"), f"lib{i}.so"))]
    limit = 64 + 4 * os.cpu_count()
    tool("prlimit", f"--nofile={limit}", CLOCKTICK, "record", "--", program("symbols/loader.c"), *arguments)
    rows = [row for row in report()[0] if re.fullmatch(r"lib\d+\.so", row["module"])]
    assert len({row["module"] for row in rows}) > 400
    assert shares(rows, "function", EVENT)["busy"] > 95


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
@pytest.mark.parametrize("replace", ["cp other split", "rm split; cp other split"])
def test_binary_rebuilt_during_and_after_the_recording(replace, flags):
    own_copy(program("symbols/split.c", *flags))
    own_copy(renamed_split(*flags), "other")
    record("sh", "-ec", f"./split; {replace}; ./split; echo > split")
    found = share_by("function")
    assert [found[name] for name in ("heavy", "light", "other_heavy", "other_light")] == pytest.approx(
        [37.5, 12.5, 37.5, 12.5], abs=4)


def test_large_library_overwritten_in_place():
    """It is mapped, not copied, so the other build's symbols show through."""
    for name in "heavy", "light":
        os.truncate(own_copy(plugin(name), name), 8 << 20)
    record("sh", "-ec", '"$0" 0.2 ./heavy; cp light heavy; "$0" 0.2 ./heavy; echo > heavy; sleep 0.1',
           program("symbols/loader.c"))
    found = share_by("function")
    assert max(found.get("heavy", 0), found.get("light", 0)) < 55
    assert found.get("[unknown]", 0) < 5 or "was overwritten during the recording" in notes()


def test_attaching_to_a_binary_that_was_replaced():
    binary = own_copy(program("symbols/loader.c", "-rdynamic", "-DNAME=busy", PROGRAMS / "symbols/plugin.c"))
    with subprocess.Popen([binary, "60", ""]) as process:
        try:
            binary.unlink()
            own_copy(renamed_split(), binary)
            run("record", "-p", process.pid, "-d", "0.3")
        finally:
            process.kill()
    assert share_by("function")["busy"] > 90
    assert share_by("module")["loader"] > 90


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
def test_another_mount_namespace(flags):
    """The same path is another binary outside, and the debug file exists only inside."""
    for folder in "inside", "shared":
        Path(folder).mkdir()
    split_off_debug_file(own_copy(program("symbols/split.c", *flags), "inside/split"), Path("inside/split.debug"))
    own_copy(renamed_split(*flags), "shared/split")
    record(*in_private_mounts("mount --bind inside shared; exec shared/split"))
    assert_split()


def build_from_own_source():
    for name in "split.c", "work.h":
        shutil.copy(PROGRAMS / "symbols" / name, name)
    tool("gcc", "-O2", "-g", "split.c", "-o", "split")


def test_source_is_stored_and_a_newer_one_is_flagged():
    build_from_own_source()
    os.utime("split.c", (time.time() + 5,) * 2)
    record("./split")
    for name in "split", "split.c":
        os.unlink(name)
    done = run("annotate")
    assert "SPIN(3 * steps);" in done.stdout
    assert "newer than the binary" in done.stdout + done.stderr


def test_fifos_in_place_of_source_and_debug_file_do_not_block():
    build_from_own_source()
    shutil.copy("split", "stripped")
    split_off_debug_file("stripped", Path("split.debug"))
    for name in "split.c", "split.debug":
        os.unlink(name)
        os.mkfifo(name)
    record("sh", "-c", "./split; ./stripped", timeout=30)
    done = run("annotate", "--function", "heavy")
    assert "not a regular file" in done.stdout + done.stderr


@pytest.mark.parametrize("seed", range(3))
def test_damaged_debug_information_keeps_the_symbols(seed):
    binary = own_copy(program("symbols/split.c"))
    data, noise = bytearray(binary.read_bytes()), random.Random(seed)
    for offset, size in re.findall(r"\.debug_\w+ +\w+ +\w+ (\w+) (\w+)", tool("readelf", "-SW", binary)):
        for _ in range(4):
            data[int(offset, 16) + noise.randrange(int(size, 16))] = noise.randrange(256)
    binary.write_bytes(data)
    record(binary)
    assert share_by("function", "--no-inline")["heavy"] == pytest.approx(75, abs=3)


def test_a_packed_section_that_covers_the_section_headers():
    intact = program("symbols/split.c", "-gz=zlib")
    binary = own_copy(intact)
    data = bytearray(binary.read_bytes())
    headers, = struct.unpack_from("<Q", data, 0x28)
    index = int(re.findall(r"\[ *(\d+)\] \.debug_.* \w*C ", tool("readelf", "-SW", binary))[-1])
    # Padded until it is mapped and not copied, with the headers well inside the last packed section.
    moved = 1 << 20
    data = data.ljust(moved, b"\0") + data[headers:] + bytes(1 << 17)
    struct.pack_into("<Q", data, 0x28, moved)
    start, = struct.unpack_from("<Q", data, moved + 64 * index + 24)
    struct.pack_into("<Q", data, moved + 64 * index + 32, len(data) - start)
    binary.write_bytes(data)
    record(binary)
    assert_lines_agree_with_addr2line("split", intact)


def assert_busy(*names):
    found = share_by("function")
    assert all(found.get(name, 0) > 10 for name in names), found


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_names(compiler):
    record(program("symbols/names.cc", compiler=compiler))
    assert_busy("ocean::Grid<double>::advect", "ocean::(anonymous namespace)::limit")
    assert any(re.fullmatch(r"main::.*::operator\(\)", name) for name in share_by("function"))


@pytest.mark.parametrize("flags", [[], ["-fno-inline"], ["-flto"]])
def test_fortran_names(flags):
    record(program("symbols/names.f90", "-fopenmp", *flags))
    assert_busy("model", "ocean::advect", "ocean::advect [omp region 0]", "ocean::advect::limit")


def test_fortran_names_without_debug_information():
    record(program("symbols/names.f90", "-fopenmp", "-fno-inline", "-g0"))
    assert_busy("ocean::advect", "ocean::advect [omp region 0]", "limit")


def calls(*flags):
    return program("symbols/calls.c", *flags, "-lm")


def test_intrinsics_are_credited_to_their_caller():
    record(calls(), "intrinsics")
    source = (PROGRAMS / "symbols/calls.c").read_text().splitlines()
    top = report("--by", "function,line")[0][0]
    assert (top["function"], Path(top["file"]).name) == ("intrinsics", "calls.c")
    assert share_by("function")["intrinsics"] > 95
    assert re.search("_mm_sqrt_pd|for ", source[top["line"] - 1])


def test_cold_part_belongs_to_its_function():
    assert "mostly_cold.cold" in tool("nm", calls())
    record(calls(), "cold")
    assert share_by("function")["mostly_cold"] > 95


@pytest.mark.parametrize("flags, expected", [
    ("-fuse-ld=bfd", "exp@plt per_thread+0x8 grid+0x40"),
    ("-fuse-ld=gold -no-pie -fno-pie", "exp@plt per_thread+0x8 grid+0x40"),
    ("-fuse-ld=lld", "exp@plt"),
    ("-fuse-ld=mold", "exp@plt"),
    ("-fcf-protection -Wl,-z,ibtplt,-z,now", "exp@plt"),
    ("-fno-plt", "exp@got malloc@got"),
    ("-static", "grid+0x40 per_thread+0x8 malloc"),
])
def test_stubs_and_globals_are_named(flags, expected):
    record(calls(*flags.split()), "globals")
    listing = run("annotate", "--function", "globals").stdout
    for name in expected.split():
        assert name in listing
    names = set(share_by("function", "--no-inline"))
    assert {"malloc", "free"} <= names
    assert "@plt" not in expected or names & {"exp@plt", "malloc@plt", "free@plt"}


def test_thread_locals_of_a_library_are_named():
    for model, name in ("global-dynamic", "per_thread@tlsgd"), ("initial-exec", "per_thread@gottpoff"):
        library = calls("-shared", "-fPIC", f"-ftls-model={model}")
        tool("gcc", "-o", "host", library)
        record("./host", "globals")
        assert name in run("annotate", "--function", "globals").stdout


def test_vdso():
    record(calls(), "vdso")
    rows = [row for row in report()[0] if row["module"] == "[vdso]"]
    assert shares(rows, "function", EVENT)["clock_gettime"] > 50
    assert share_by("module")["[vdso]"] > 20


def test_kernel():
    skip_unless_allowed(1)
    record(calls(), "kernel", event=EVENT + ":k")
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    top = report("--by", "function,address")[0][0]
    assert top["module"] == "[kernel]"
    if int(symbols[0][0], 16) == 0 == int(symbols[-1][0], 16):
        assert "kptr_restrict" in notes()
        return
    start = max(int(words[0], 16) for words in symbols if int(words[0], 16) <= int(top["address"], 16))
    names = [words[2].split(".")[0] for words in symbols if int(words[0], 16) == start]
    assert top["function"].split(" [#")[0] in names
