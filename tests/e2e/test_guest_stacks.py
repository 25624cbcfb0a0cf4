"""Call stacks and annotate on AArch64, recorded in the guest and read here."""
import re
import subprocess

import pytest

import guest
from harness import run, view
from test_stacks import ONLY_DEBUG_FRAME, ONLY_FRAME_POINTERS, Stack, share, whole_share, working_in

PROTECTED = ["-mbranch-protection=standard", "-no-pie", "-Wl,-z,force-bti,--no-warnings"]
BUILDS = {
    "frames": ["stacks/frames.c"],
    "omitted": ["stacks/frames.c", "-fomit-frame-pointer"],
    "signed": ["stacks/frames.c", *PROTECTED],
    "debug-frame": ["stacks/frames.c", *ONLY_DEBUG_FRAME, "-fno-unwind-tables", "-mbranch-protection=pac-ret+leaf"],
    "tableless": ["stacks/frames.c", *ONLY_FRAME_POINTERS, "-fno-unwind-tables"],
    "recursion": ["stacks/recursion.c", "-fomit-frame-pointer"],
    "two-callers": ["stacks/two_callers.c", "-fomit-frame-pointer", "-DBY_POINTER"],
    "vectors": ["guest/vectors.c", "-O3", "-march=armv8.2-a+sve"],
}
COMMANDS = [
    "omitted plain", "signed plain", "debug-frame plain", "tableless plain", "frames realigned", "frames thread",
    "signed signalled", "frames under_jit", "frames in_vdso", "frames in_stubs", "signed in_stubs",
    "recursion steady", "two-callers 5000 5000", "vectors",
]


def built(name):
    is_held = name in ("recursion", "two-callers")  # which is slow here, so these run for longer
    return guest.program(*BUILDS[name], f"-DTIME_SCALE={0.3 if is_held else 3}", name=name)


# One recording holds them all. The processor has pointer authentication and SVE.
ran = guest.fixture({
    "record": "clocktick record -g --stack-size 16384 -e cycles:u -c 1000003 --no-sources -- sh -ec '"
              + "; ".join(f"ln -s /bin/{command.split()[0]} /tmp/{index}; /tmp/{index} {command.partition(' ')[2]}"
                          for index, command in enumerate(COMMANDS)) + "'",
    "annotate": "clocktick annotate --function triad --format json",
}, programs=lambda: map(built, BUILDS), cpu="max,pauth-impdef=on", shift=3, kernels=guest.KERNELS[-1:])


def show(ran, command, *arguments):
    """A view of one command's process, which is named by its number."""
    ran.step("record")
    return view(*arguments, ran.folder / "clocktick.ctk", "--where", f"process={COMMANDS.index(command)}")


def stacks_of(ran, command):
    rows = show(ran, command, "report", "--tree", "--no-inline", "--skid", "raw", "--show", "samples")["rows"]
    return [Stack({**row, "cpu-clock:self": row["cycles:u:self"]}) for row in rows if row["cycles:u:self"]]


@pytest.mark.parametrize("command, callers", [
    ("omitted plain", ["main", "run", "plain"]),
    ("signed plain", ["main", "run", "plain"]),
    ("debug-frame plain", ["main", "run", "plain"]),
    ("frames realigned", ["main", "run", "realigned"]),
    ("frames thread", ["run", "plain"]),
])
def test_frames_are_unwound(ran, command, callers):
    stacks = working_in(stacks_of(ran, command), "work")
    assert share(stacks, lambda stack: stack.is_whole and stack.ends_with(*callers, "work")) == 1


def test_code_without_tables_is_unwound_by_the_link_register_and_frame_pointers(ran):
    stacks = working_in(stacks_of(ran, "tableless plain"), "work")
    assert share(stacks, lambda stack: stack.path == ["main", "run", "plain", "work"]) == 1


@pytest.mark.parametrize("command", ["signed signalled", "frames under_jit"])
def test_stacks_pass_through_signal_frames_and_jit_code(ran, command):
    stacks = working_in(stacks_of(ran, command), "work")
    callers = f"main run {command.split()[1]} "
    assert share(stacks, lambda stack: stack.is_whole and callers in " ".join(stack.path)) == 1


@pytest.mark.parametrize("command, truth", [
    ("frames in_vdso", ["main", "run", "in_vdso", "clock_gettime", "__kernel_clock_gettime"]),
    ("frames in_stubs", ["main", "run", "in_stubs", "pthread_getspecific@plt"]),
    ("signed in_stubs", ["main", "run", "in_stubs", "pthread_getspecific@plt"]),
])
def test_stacks_start_in_the_vdso_and_in_stubs(ran, command, truth):
    stacks = working_in(stacks_of(ran, command), truth[-1])
    assert stacks and all(stack.is_whole and stack.ends_with(*truth) for stack in stacks)


def test_deep_recursion_has_exactly_its_depth(ran):
    stacks = working_in(stacks_of(ran, "recursion steady"), "work_at_")
    for stack in stacks:
        depth = int(stack.path[-1].removeprefix("work_at_"))
        assert stack.agrees_with("repeat", *["descend"] * depth, stack.path[-1])
    assert whole_share(stacks) >= 0.99


def test_callers_of_a_large_frame_are_told_apart(ran):
    stacks = working_in(stacks_of(ran, "two-callers 5000 5000"), "work_for_")
    for stack in stacks:
        assert stack.agrees_with("main", "caller_" + stack.path[-1][-1], "large", stack.path[-1])
    assert whole_share(stacks) >= 0.9


def test_frames_that_hold_sve_vectors_are_unwound(ran):
    stacks = working_in(stacks_of(ran, "vectors"), "triad")
    assert share(stacks, lambda stack: stack.is_whole and stack.ends_with("main", "holds_vector", "triad")) == 1


def test_annotate_names_what_objdump_names(ran):
    rows = show(ran, "signed in_stubs", "annotate", "--function", "in_stubs")["rows"]
    text = subprocess.check_output(["aarch64-linux-gnu-objdump", "--disassemble=in_stubs", "--no-show-raw-insn",
                                    built("signed")], text=True)
    theirs = re.findall(r"^ +(\w+):\t(\S+)", text, re.M)
    ours = [(int(row["address"], 16), row["instruction"].split()[0].replace("movz", "mov")) for row in rows]
    assert ours == [(int(address, 16), mnemonic) for address, mnemonic in theirs]
    spelled = [" ".join(row["instruction"].split()) for row in rows]
    assert "bl pthread_getspecific@plt" in spelled and "b.ne .L1" in spelled and "paciasp" in spelled


def test_annotate_reads_the_same_on_both_architectures(ran):
    result = ran.folder / "clocktick.ctk"
    here = view("annotate", result, "--function", "triad")
    assert here["rows"] == ran.json("annotate")["rows"]
    text = run("annotate", result, "--function", "triad").stdout
    assert "SVE vectors" in text and re.search(r"ld1d +\{z\d+\.d\}", text) and re.search(r"adrp +x\d+, ", text)
