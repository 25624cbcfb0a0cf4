"""`make portable`: the archive on a system that is nothing like the one that built it. slow_old_kernel.py boots one."""
import ctypes
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import portable
from guest import Outcome
from harness import is_sanitized, program, run
from portable import archive  # noqa: F401
from recording import IS_ROOT, PARANOID

pytestmark = pytest.mark.skipif(not portable.INSTALLED and is_sanitized(),
                                reason="a sanitized build is not for installing")
CLONE_NEWNS, MS_BIND, MS_REC, MS_PRIVATE = 0x20000, 1 << 12, 1 << 14, 1 << 18


@pytest.fixture(scope="module")
def top(archive, tmp_path_factory):  # noqa: F811
    return portable.unpack(archive, tmp_path_factory.mktemp("unpacked"))


def enter(root):
    """In a mount namespace that ends with the step."""
    libc = ctypes.CDLL(None)
    assert libc.unshare(CLONE_NEWNS) == 0 and libc.mount(None, b"/", None, MS_REC | MS_PRIVATE, None) == 0
    for name in "proc", "sys", "dev":
        assert libc.mount(f"/{name}".encode(), bytes(root / name), None, MS_BIND | MS_REC, None) == 0
    assert libc.mount(bytes(root), bytes(root), None, MS_BIND | MS_REC, None) == 0
    os.chdir(root)
    assert libc.syscall(155, b".", b"old") == 0  # pivot_root, since chroot would forbid user namespaces
    assert libc.umount2(b"/old", 2) == 0  # MNT_DETACH
    os.chdir("/work")
    os.setgroups([])
    os.setgid(portable.USER)
    os.setuid(portable.USER)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64")
@pytest.mark.skipif(not IS_ROOT, reason="only root can change its user")
@pytest.mark.skipif(PARANOID > 2, reason="perf_event_paranoid refuses this user")
def test_every_command_as_a_user_with_no_libraries_and_the_calls_of_linux_4_18(archive, tmp_path):  # noqa: F811
    if subprocess.run(["unshare", "-m", "true"]).returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    if subprocess.run(["unshare", "-U", "true"], user=portable.USER).returncode != 0:
        pytest.skip("user namespaces are not allowed")
    root = tmp_path / "root"
    portable.make_root(archive, root)
    for name in "proc", "sys", "dev", "old", "tmp", "work":
        (root / name).mkdir()
        os.chown(root / name, portable.USER, portable.USER)
    for name, line in portable.STEPS.items():
        done = subprocess.run(["/bin/old_kernel", *shlex.split(line)], env=portable.ENVIRONMENT, timeout=200,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, preexec_fn=lambda: enter(root))
        for part, text in ("status", str(done.returncode)), ("stdout", done.stdout), ("stderr", done.stderr):
            Path(f"{name}.{part}").write_text(text)
    portable.check(Outcome("4.18", tmp_path))


def test_the_steps_leave_out_no_command(top):
    listed = run("help", tool=top / "bin/clocktick").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    assert set(re.findall(r"^  (\w+)", listed, re.MULTILINE)) <= set(portable.STEPS)


@pytest.mark.parametrize("options", [[], pytest.param(["--exact"], marks=pytest.mark.skipif(
    os.uname().machine != "x86_64", reason="needs x86-64"))])
def test_a_program_keeps_its_environment_and_its_libraries(top, options):
    environment = {"PATH": "/usr/bin:/bin", "LD_PRELOAD": "libz.so.1", "LD_LIBRARY_PATH": "/mine", "LD_BIND_NOW": "1",
                   "GLIBC_TUNABLES": "glibc.malloc.check=0:glibc.malloc.perturb=1"}
    command = ["sh", "-c", f"{program('portable/identity.c')}; grep -o '/.*[.]so.*' /proc/$$/maps | sort -u"]
    native = subprocess.check_output(command, env=environment, text=True)
    assert "/libz.so" in native
    assert run("record", *options, "--", *command, tool=top / "bin/clocktick", env=environment).stdout == native


def test_the_recorder_has_its_own_name_and_can_execute_itself(top):
    """It does that to stay with the program after a crash."""
    script = "cat /proc/$PPID/comm; tr '\\0' ' ' </proc/$PPID/cmdline | cut -d ' ' -f 2; /proc/$PPID/exe --version"
    assert run("record", "sh", "-c", script, tool=top / "bin/clocktick").stdout.startswith(
        "clocktick\nrecord\nclocktick 0.")


def test_a_program_that_is_copied_out_says_what_it_lacks(top):
    assert "folder whole" in run("--version", tool=shutil.copy(top / "bin/clocktick", Path.cwd()), status=125).stderr


def test_what_the_archive_holds(archive, top):  # noqa: F811
    version = run("--version", tool=top / "bin/clocktick").stdout.split()[1]
    assert archive.name == f"{top.name}.tar.xz" == f"clocktick-{version}-{os.uname().machine}.tar.xz"
    assert archive.stat().st_size < 15e6
    assert {path.stat().st_mode & 0o777 for path in top.rglob("*")} == {0o644, 0o755}
    assert (top / "share/doc/clocktick/docs/install.md").exists()

    libraries = top / "lib/clocktick"
    named = re.findall(rb"lib[\w.-]+\.so(?:\.\d+)+(?=\0)", (libraries / "clocktick").read_bytes())
    assert b"libpfm.so.4" in named and [name for name in named if not (libraries / name.decode()).exists()] == []

    table = (top / "licences/NOTICE").read_text().partition("=VERSION\n")[2]
    packages = dict(line.split() for line in table.splitlines())
    assert packages["libc6"].startswith("glibc=") and "libiberty-dev" in packages
    owned = subprocess.check_output(["dpkg", "--listfiles", *packages], text=True).splitlines()
    own = {"clocktick", "vtl", "setup.so", "ld.so", "libarchive.so.13"}
    assert set(os.listdir(libraries)) - {Path(line).name for line in owned} == own
    terms = "".join((top / f"licences/{package}.txt").read_text() for package in packages)
    cited = set(re.findall(r"/usr/share/(common-licenses/[\w.+-]*\w)", terms))
    assert "common-licenses/LGPL-2.1" in cited
    assert [name for name in cited if not (top / "licences" / name).exists()] == []
