"""Runs the real clocktick, built for AArch64, in a QEMU guest whose kernel drives an emulated PMU.

A boot takes seconds, so one boot runs many steps, and many tests look at what they left:

    ran = guest.fixture({"loop": "clocktick stat -e instructions -o loop.ctk -- loops count 1000000"},
                        programs=lambda: [guest.program("guest/loops.c")])

    def test_loop(ran):
        assert "instructions" in ran["loop"].stderr
        rows = view("report", ran.folder / "loop.ctk")["rows"]

Each step is a shell script. The steps run in order, as root, in one folder, whose files come back at about 3 s a
megabyte. `as-user COMMAND...` runs a command as an ordinary user, and `paranoid N` sets perf_event_paranoid, which is 3
at the start of every step. Each test runs once for each kernel.
"""
import base64
import contextlib
import fcntl
import functools
import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections import namedtuple
from pathlib import Path

import pytest

import harness

KERNELS = ("6.1", "6.12")
CROSS_BUILD = harness.BUILD / "aarch64"
CROSS_COMPILER = "aarch64-linux-gnu-gcc"
SYSROOT = CROSS_BUILD / "guest" / "sysroot"
LIBRARY_FOLDERS = ("lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu")
LOADED_LATER = ("libpfm.so.4", "libcapstone.so.4", "libgcc_s.so.1")
# Debian's start-up files have no BTI landing pads, so a program linked for BTI would trap.
KERNEL_OPTIONS = "console=ttyAMA0 quiet panic=-1 cryptomgr.notests arm64.nobti"
BOOT_SECONDS = 400

Step = namedtuple("Step", "status stdout stderr")


class Outcome:
    """What one boot left: its steps by name, and its files in `folder`."""

    def __init__(self, kernel, folder):
        self.kernel, self.folder = kernel, folder

    def step(self, name, status=0):
        """Checks the step's exit status, unless that is given as None."""
        ended, stdout, stderr = ((self.folder / f"{name}.{part}").read_text() for part in Step._fields)
        assert status is None or int(ended) == status, f"exit {ended}{stdout}{stderr}"
        return Step(int(ended), stdout, stderr)

    __getitem__ = step

    def json(self, name):
        return json.loads(self[name].stdout)


def skip_if_pointless():
    if harness.is_sanitized():
        pytest.skip("the guest has no sanitizers, so this would only repeat the ordinary run")
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64")


@functools.cache
def clocktick():
    done = subprocess.run([harness.ROOT / "scripts" / "cross-build", CROSS_BUILD], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    return CROSS_BUILD / "clocktick"


def program(source, *flags, name=None):
    """Builds tests/programs/SOURCE for AArch64. The guest knows it by `name`, or else by the source's."""
    built = harness.program(source, *flags, compiler=CROSS_COMPILER)
    named = built.with_name(name or built.name)
    with contextlib.suppress(FileExistsError):
        named.symlink_to(built.name)
    return named


def install_library(name, root):
    target = root / "lib" / name
    if not target.exists():
        install(next(path for folder in LIBRARY_FOLDERS if (path := SYSROOT / folder / name).exists()), target, root)


def install(path, target, root):
    """Copies a file into the guest, with the libraries that it needs."""
    shutil.copy(path, target)
    dynamic = subprocess.run(["readelf", "--dynamic", path], capture_output=True, text=True).stdout
    for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic):
        install_library(name, root)


def write_steps(steps, root):
    (root / "steps").mkdir()
    for name, script in steps.items():
        (root / "steps" / name).write_text(script)
    (root / "order").write_text("".join(f"{name}\n" for name in steps))


def make_root(steps, programs, root):
    """The guest's whole file system."""
    shutil.copytree(harness.PROGRAMS / "guest" / "root", root)
    (root / "lib").mkdir()
    for path in (clocktick(), SYSROOT / "bin" / "busybox", *programs):
        install(path, root / "bin" / path.name, root)
    for name in LOADED_LATER:
        install_library(name, root)
    write_steps(steps, root)
    for path in root, *root.rglob("*"):
        path.chmod(0o755)


def run_machine(qemu, root, folder):
    """Boots from a copy of `root`, and puts the files that the steps leave in the folder."""
    paths = "\n".join(str(path.relative_to(root)) for path in [root, *sorted(root.rglob("*"))])
    with tempfile.NamedTemporaryFile() as initrd:
        subprocess.run(["cpio", "--create", "--format=newc", "--owner=0:0", "--quiet"], cwd=root, input=paths.encode(),
                       stdout=initrd, check=True)
        done = subprocess.run(
            ["timeout", str(BOOT_SECONDS), *qemu, "-accel", "tcg", "-m", "1024", "-nic", "none", "-display", "none",
             "-monitor", "none", "-serial", "stdio", "-no-reboot", "-initrd", initrd.name],
            stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    files = re.search(r"^files begin$(.*)^files end$", done.stdout, re.MULTILINE | re.DOTALL)
    assert files, f"the guest did not finish (exit {done.returncode})\n{done.stdout[-4000:]}{done.stderr}"
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(files[1]))) as archive:
        archive.extractall(folder)


def boot(kernel, steps, folder, programs=(), shift=0, cpu="neoverse-n1", cpus=1):
    """Runs the steps and leaves their files in the folder. An instruction takes 2**shift cycles, and a cycle 1 ns."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        make_root(steps, programs, root)
        run_machine(["qemu-system-aarch64", "-M", "virt", "-cpu", cpu, "-smp", str(cpus),
                     "-icount", f"shift={shift},sleep=off", "-kernel", CROSS_BUILD / "guest" / f"kernel-{kernel}",
                     "-append", KERNEL_OPTIONS], root, folder)
    return Outcome(kernel, folder)


def fixture(steps, programs=list, kernels=KERNELS, **machine):
    """A pytest fixture that boots once for each kernel, however many tests and workers use it."""
    @pytest.fixture(scope="module", params=kernels)
    def outcome(request, tmp_path_factory):
        skip_if_pointless()
        shared = tmp_path_factory.getbasetemp()
        if "PYTEST_XDIST_WORKER" in os.environ:
            shared = shared.parent
        folder = shared / f"guest-{request.param}-{hashlib.sha256(repr((steps, machine)).encode()).hexdigest()[:8]}"
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not folder.exists():
                boot(request.param, steps, folder, programs(), **machine)
        return Outcome(request.param, folder)
    return outcome
