"""Single-stepping judges the count of every instruction, in each tier of the translator."""
import collections
import os
import platform
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAMS, is_sanitized, plain_build_only, program, run, view
from random_program import FUNCTIONS, generate

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
HAZARDS = sorted(path.name for path in (PROGRAMS / "exact/hazards").iterdir() if path.suffix != ".h")
# Executions after which a block is promoted: never, before the first, and as soon as an interval has shown it.
THRESHOLDS = {"fragments": 1 << 40, "regions at once": 0, "regions by profile": 1}
MODES = [*((tier, []) for tier in THRESHOLDS), ("regions by profile", ["-g"]),
         ("regions by profile", ["--simulate"])]


@pytest.fixture(autouse=True)
def same_start_up(monkeypatch):
    """The translator refuses rseq, which would send the C library another way. So would one variable more."""
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0")
    monkeypatch.setenv("CLOCKTICK_HOT_THRESHOLD", "0")


def trace(command, status=0):
    """The addresses of the executable that ran, in order."""
    done = subprocess.run([program("exact/oracle.c"), "steps", *map(str, command)], capture_output=True, timeout=300)
    assert done.returncode == status, done.stderr
    entry, = struct.unpack_from("Q", Path(command[0]).read_bytes(), 24)
    return [entry + int(line) for line in Path("steps").read_text().split()]


def step(command, status=0):
    return collections.Counter(trace(command, status))


def translate(command, tier, status=0, options=()):
    environment = {**os.environ, "CLOCKTICK_HOT_THRESHOLD": str(THRESHOLDS[tier])}
    resolution = "10k" if tier == "regions by profile" else "1M"
    done = run("record", "--exact", "--resolution", resolution, *options, "--", *command, status=status,
               env=environment)
    assert "natively" not in done.stderr and "killed" not in done.stderr
    return done.stdout


def rows(*options, columns="instructions"):
    return view("report", "--by", "address", "--columns", columns, *options)["rows"]


def counts(found, column="instructions"):
    return {int(row["address"], 16): row[column] for row in found if row[column]}


def without(addresses, found):
    return {address: count for address, count in found.items() if address not in addresses}


def addresses_of(path, prefix):
    """Of the functions whose names start with it."""
    lines = [line.split() for line in subprocess.check_output(["nm", "-S", path], text=True).splitlines()]
    return {address for start, size, _, name in (line for line in lines if len(line) == 4) if name.startswith(prefix)
            for address in range(int(start, 16), int(start, 16) + int(size, 16))}


@pytest.mark.parametrize("arguments, status", [([], 0), (["crash"], 128 + signal.SIGSEGV)])
def test_a_whole_program_with_its_c_library(arguments, status):
    path = program("exact/stepped.c", "-static")
    # These take other paths for a string at another address, and the arguments lie elsewhere in each run.
    unsteady = addresses_of(path, "__str")
    stepped = without(unsteady, step([path, *arguments], status))
    assert len(stepped) > 2000
    for tier in THRESHOLDS:
        translate([path, *arguments], tier, status)
        assert without(unsteady, counts(rows())) == stepped, tier


@plain_build_only
@pytest.mark.parametrize("name", HAZARDS)
def test_hazard(name):
    path = program(f"exact/hazards/{name}", "-pthread", "-O0", "-U_FORTIFY_SOURCE")
    timed = addresses_of(path, "timed_")
    stepped = without(timed, step([path]))
    assert len(stepped) > 50
    for tier, options in MODES:
        translate([path], tier, options=options)
        counted = counts(rows("--where", f"module={path.name}"))
        # Code on the stack is credited to the executable too, but is not stepped.
        on_stack = {address for address in counted if address > path.stat().st_size}
        assert without(timed | on_stack, counted) == stepped, (tier, options)


@pytest.mark.parametrize("seed", range(int(os.environ.get("CLOCKTICK_RANDOM_PROGRAMS", 1 if is_sanitized() else 6))))
def test_random_program_with_and_without_a_storm_of_signals(seed):
    runs, rounds = 20, 150
    Path("generated.s").write_text(generate(seed))
    subprocess.run(["gcc", "-O1", "-pie" if seed % 2 else "-no-pie", PROGRAMS / "exact/random_driver.c", "generated.s"],
                   check=True)
    generated = addresses_of("a.out", "generated")
    steps = trace(["./a.out", runs, 1])
    expected = {address: rounds * count for address, count in collections.Counter(steps).items()
                if address in generated}
    starts = {min(addresses_of("a.out", f"generated{number}")): f"generated{number}" for number in range(FUNCTIONS + 1)}
    calls = collections.defaultdict(collections.Counter)
    for site, target in zip(steps, steps[1:]):
        if target in starts:
            calls[starts[target]][site] += rounds
    assert len(expected) > 30
    native = subprocess.check_output(["./a.out", str(runs), str(rounds)], text=True)
    bytes_moved = set()
    for tier, options in [*MODES, ("regions at once", ["-g"]), ("regions at once", ["-g", "--simulate"])]:
        for storm in ([], ["storm"]):
            mode = (tier, options, storm)
            assert translate(["./a.out", runs, rounds, *storm], tier, options=options) == native, mode
            found = [row for row in rows("--where", "module=a.out", columns="instructions,load-bytes,store-bytes")
                     if int(row["address"], 16) in generated]
            assert counts(found) == expected, mode
            for callee, sites in calls.items():
                assert counts(rows("--callers", callee, columns="entries"), "entries") == sites, (mode, callee)
            bytes_moved.add(frozenset(tuple(row.values()) for row in found if row["instructions"]))
    assert len(bytes_moved) == 1


@pytest.mark.parametrize("tier", THRESHOLDS)
def test_a_storm_of_signals_in_a_tight_loop(tier):
    """So many find a counter between its low byte's wrapping and the carry."""
    Path("loop.s").write_text("""
        .globl generated; .type generated, @function
        generated: mov $1000000, %ecx
        1: sub $1, %ecx; jnz 1b; ret
        .size generated, . - generated; .section .note.GNU-stack, "", @progbits
        """)
    subprocess.run(["gcc", "-O1", PROGRAMS / "exact/random_driver.c", "loop.s"], check=True)
    translate(["./a.out", 100, 1, "storm"], tier)
    assert sorted(counts(rows("--where", "function=generated")).values()) == [100, 100, 10 ** 8, 10 ** 8]
