"""Root, recording another user's program, opens the files that it names with that user's rights."""
import errno
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import CLOCKTICK, PROGRAMS, program, run, view
from recording import IS_ROOT, started, stored

pytestmark = pytest.mark.skipif(not IS_ROOT, reason="only root can record another user's program")
USER, GROUP, TEAM = 64001, 64002, 64003
AS_USER = ["setpriv", f"--reuid={USER}", f"--regid={GROUP}", f"--groups={TEAM}"]
EXACT = pytest.param(["--exact"], marks=pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64"))


@pytest.fixture(autouse=True)
def open_folder(own_directory, monkeypatch):
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        monkeypatch.chdir(name)
        yield


def build(*flags):
    """./lodger, whose functions claim to come from five files, of which the user may read two."""
    Path("closed").mkdir(0o700)
    for name, owner, group, mode in [("own.c", USER, 0, 0o400), ("team.c", 0, TEAM, 0o040), ("root.c", 0, 0, 0o640),
                                     ("closed/inside.c", 0, 0, 0o644)]:
        Path(name).write_text("text\n")
        os.chown(name, owner, group)
        os.chmod(name, mode)
    Path("link.c").symlink_to("root.c")
    shutil.copy(PROGRAMS / "collect/lodger.c", ".")
    subprocess.run(["gcc", "-O1", "-g", *flags, "lodger.c", "-o", "lodger"], check=True)


def record(*arguments):
    return run("record", *([] if "--exact" in arguments else ["-e", "cpu-clock:u"]), *arguments)


def sources():
    """Whether each file's text is in the result."""
    kept = {row["id"] for row in stored("sources")}
    found = {}
    for row in stored("files"):
        name = Path(row["path"]).name
        if name in ("own.c", "team.c", "root.c", "link.c", "inside.c"):
            found[name] = found.get(name, False) or row["id"] in kept
    return found


def functions():
    return {row["function"] for row in view("report")["rows"]}


USERS_OWN = {"own.c": True, "team.c": True, "root.c": False, "link.c": False, "inside.c": False}


@pytest.mark.parametrize("options", [[], EXACT])
@pytest.mark.parametrize("command", [[*AS_USER, "./lodger", "run"], ["./lodger", "drop"]])
def test_a_command_that_drops_its_privileges(options, command):
    build()
    record(*options, "--", *command)
    assert sources() == USERS_OWN
    assert any(f"as user {USER}" in row["note"] for row in stored("files"))


@pytest.mark.parametrize("is_system_wide", [False, True])
def test_a_process_that_was_running(is_system_wide):
    build()
    with started(*AS_USER, "./lodger", "stay") as target:
        target.stdout.readline()
        run("record", "-e", "cpu-clock:u", *(["-a"] if is_system_wide else ["-p", target.pid]), "--",
            "sh", "-c", "echo; read a; echo; read b", stdin=target.stdout, stdout=target.stdin)
    assert sources() == USERS_OWN


def test_roots_own_process_keeps_roots_rights_and_shares_its_rows():
    build()
    record("--", "sh", "-c", f"{' '.join(AS_USER)} ./lodger run; ./lodger run")
    assert sources() == dict.fromkeys(USERS_OWN, True)
    assert [row["function"] for row in view("report")["rows"]].count("inlined_work") == 1


@pytest.mark.parametrize("options", [EXACT])
@pytest.mark.parametrize("owner", [0, USER])
def test_a_process_that_has_gone_before_it_is_seen(options, owner):
    build()
    os.chown("lodger", owner, 0)
    record(*options, "--", "sh", "-c", f"kill -STOP $PPID; {' '.join(AS_USER)} ./lodger brief; kill -CONT $PPID")
    assert sources() == {**USERS_OWN, "team.c": False}


@pytest.mark.parametrize("missing", ["SYS_acct", "SYS_openat2"], ids=["with openat2", "without"])
def test_a_link_in_proc_leads_past_no_closed_folder(missing):
    build("-fdebug-prefix-map=closed=/proc/self/fd/0")
    os.mkdir("closed/open")
    os.rename("closed/inside.c", "closed/open/inside.c")
    inner = os.open("closed/open", os.O_RDONLY)
    for prefix, is_read in ([], True), (AS_USER, False):
        run(errno.ENOSYS, CLOCKTICK, "record", "-e", "cpu-clock:u", "--", *prefix, "./lodger", "run", stdin=inner,
            tool=program("collect/deny.c", f"-DDENIED={missing}"))
        assert sources()["inside.c"] == is_read
    os.close(inner)


def separate_debug_file():
    build()
    subprocess.run("objcopy --only-keep-debug lodger lodger.debug; "
                   "objcopy --strip-debug --add-gnu-debuglink=lodger.debug lodger", shell=True, check=True)
    return "lodger.debug"


def split_dwarf():
    build("-gsplit-dwarf")
    return next(Path().glob("*.dwo"))


def shared_dwarf():
    build()
    subprocess.run("cp lodger twin; dwz -m shared.debug lodger twin", shell=True, check=True)
    return "shared.debug"


@pytest.mark.parametrize("prepare", [separate_debug_file, split_dwarf, shared_dwarf])
def test_debug_files(prepare):
    """Only DWARF knows the name of an inlined function."""
    path = prepare()
    for mode, is_read in (0o644, True), (0o600, False):
        os.chmod(path, mode)
        record("--", *AS_USER, "./lodger", "run")
        assert ("inlined_work" in functions()) == is_read


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
@pytest.mark.parametrize("options", [[], ["--exact"]])
def test_a_perf_map_that_is_a_link(options):
    build()
    Path("names").write_text("1 7fffffffffff secret\n")
    for mode, is_read in (0o644, True), (0o600, False):
        os.chmod("names", mode)
        os.utime("names")
        Path(record(*options, "--", *AS_USER, "./lodger", "generate", Path("names").resolve()).stdout.strip()).unlink()
        assert ("secret" in functions()) == is_read
    assert any(f"user {USER} may not read /tmp/perf-" in note for note in view("report")["notes"])
