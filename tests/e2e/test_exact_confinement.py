"""record --exact under the limits that clusters set, and in programs that confine themselves."""
import errno
import os
import platform
import re
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import CLOCKTICK, is_sanitized, plain_build_only, program, run, view
from recording import IS_ROOT, wait_for

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
needs_namespaces = pytest.mark.skipif(subprocess.run(["unshare", "-U", "true"], capture_output=True).returncode != 0,
                                      reason="user namespaces are not allowed")
EXACT = [CLOCKTICK, "record", "--exact", "--"]
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if IS_ROOT else []
# A user that its namespace does not map can make no further one, so the kernel keeps the translator as the executable.
EXECUTABLE_KEPT = ["unshare", "-U"]
PRIVILEGES = [pytest.param([], id="own"), pytest.param(UNPRIVILEGED, id="none"),
              pytest.param(EXECUTABLE_KEPT, id="unmapped", marks=needs_namespaces)]


def confined():
    return program("exact/confined.c", "-pthread", "-static")


def ulimit(options):
    return ["bash", "-c", f'ulimit {options} && exec "$@"', "bash"]


def check_same(*command, outside=(), status=0):
    native, counted = (subprocess.run([*outside, *recorder, *map(str, command)], capture_output=True, text=True,
                                      stdin=subprocess.DEVNULL, timeout=120) for recorder in ([], EXACT))
    assert native.returncode == status, native.stderr
    assert (counted.returncode, counted.stdout) == (status, native.stdout), counted.stderr
    return counted


def check_whole(steps):
    table = view("report", "--by", "total", "--where", "function=step", "--columns", "instructions")
    assert table["rows"][0]["instructions"] == steps and not table.get("partial"), table["notes"]


def check_partial(cause):
    table = view("report")
    assert table["partial"] and cause in "\n".join(table["notes"])


@pytest.mark.parametrize("limit", [
    pytest.param("-s 67108864", marks=pytest.mark.skipif(is_sanitized(), reason="it moves the sanitizer's memory")),
    pytest.param("-s unlimited", marks=pytest.mark.skipif(is_sanitized(), reason="it moves the sanitizer's memory")),
    pytest.param("-v 1000000", marks=pytest.mark.skipif(is_sanitized(), reason="the sanitizer reserves more")),
    "-f 100000000", "-f 10000", "-l 0"])
def test_threads_are_counted_under_a_limit(limit):
    check_same(confined(), "free", 32, confined(), "free", 1, outside=ulimit(limit))
    check_whole(33000)


@pytest.mark.parametrize("layout", ["-R", "-L"])
def test_other_layouts_of_memory(layout):
    if subprocess.run(["setarch", layout, "true"]).returncode != 0:
        pytest.skip("the layout cannot be changed")
    check_same(*ulimit("-v 500000"), "setarch", layout, confined(), "free", 32)
    check_whole(32000)


def test_the_shared_memory_grows_with_the_threads():
    check_same(confined(), "free", 1000)
    check_whole(1000 * 1000)


@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] in range(8 << 20), reason="too little can be locked")
def test_mlockall_locks_the_programs_memory_alone():
    done = check_same(*ulimit("-l 8192"), *UNPRIVILEGED, confined(), "mlockall", 4)
    assert done.stdout == f"1024\n{errno.EAGAIN}\ndone\n"
    check_whole(4000)


@pytest.mark.skipif(not IS_ROOT, reason="only root can change its user")
def test_counting_goes_on_as_another_user():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        check_same(confined(), "setuid", 600, shutil.copy(confined(), folder), "free", 2)
    check_whole(602 * 1000)


@needs_namespaces
def test_counting_goes_on_in_a_root_without_proc():
    shutil.copy(confined(), "inside")
    check_same(confined(), "chroot", 2, "/inside", "free", 3)
    table = view("report", "--by", "thread", "--where", "mnemonic=ret", "--columns", "instructions")
    assert sum(1000 <= row["instructions"] < 1100 for row in table["rows"]) == 5 and not table.get("partial")


@needs_namespaces
def test_counting_goes_on_in_a_container():
    check_same("unshare", "-Urmnpf", confined(), "free", 2, confined(), "free", 3)
    check_whole(5000)


@needs_namespaces
def test_processes_that_end_in_a_container_give_their_memory_back():
    script = "for i in $(seq 200); do /bin/true; done; yes | head -1; read line; exit 0"
    with subprocess.Popen([*EXACT, "unshare", "-Urpf", "sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"y\n"
        wait_for(lambda: sum(int(row["rss"]) for row in segments_of(recorder.pid)) < 8 << 20)
    table = view("report")
    assert not table.get("partial") and "yes was killed" in "\n".join(table["notes"])


@needs_namespaces
@pytest.mark.parametrize("threads", [0, 8, 1000])
def test_counting_goes_on_in_a_new_ipc_namespace(threads):
    check_same(confined(), "ipc", threads, confined(), "free", 3)
    check_whole((threads + 3) * 1000)


@needs_namespaces
def test_containers_with_ipc_namespaces_beside_a_program_that_has_none():
    """As Apptainer makes one: the user namespace comes first."""
    inside = f"unshare -Ur unshare -mpif --mount-proc sh -c '{confined()} free 2; ls /proc/self/fd; ipcs -m'"
    check_same("sh", "-c", f"{inside}; {confined()} free 1; {inside}")
    check_whole(5000)


@needs_namespaces
def test_a_limit_on_file_size_bounds_the_memory_for_an_ipc_namespace():
    check_same("unshare", "-Uri", confined(), "free", 2, outside=ulimit("-f 100000"))
    check_whole(2000)
    check_same("unshare", "-Uri", confined(), "free", 2, outside=ulimit("-f 10000"))
    check_partial("ulimit -f")


@needs_namespaces
def test_new_ipc_and_network_namespaces_leave_the_program_alone_and_the_result_partial():
    check_same("unshare", "-Urn", confined(), "ipc", 8, confined(), "free", 1)
    check_partial("an IPC and a network namespace")


@needs_namespaces
def test_a_program_in_an_ipc_namespace_outlives_the_recorder():
    script = "echo ready; read line; /bin/echo done"
    with subprocess.Popen([*EXACT, "unshare", "-Uri", "sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as recorder:
        assert recorder.stdout.readline() == b"ready\n"
        recorder.kill()
        recorder.wait()
        assert recorder.communicate(b"\n", timeout=20)[0] == b"done\n"


def test_strict_seccomp():
    check_same(confined(), "strict", 0)
    check_partial("strict mode")


def test_programs_behind_a_filter_are_counted():
    check_same(program("collect/deny.c"), errno.EPERM, confined(), "free", 2, confined(), "free", 1)
    check_whole(3000)


def test_a_filter_that_tests_arguments_as_a_containers_does():
    check_same(confined(), "no-namespaces", 2, confined(), "free", 1)
    check_whole(3000)
    check_same(confined(), "no-namespaces", 0, "/bin/sh", "-c", "unshare -U true; echo $?")


@pytest.mark.parametrize("call", ["shmat", "mremap"])
def test_a_program_behind_a_filter_that_the_translator_cannot_bear_runs_natively(call):
    check_same(program("collect/deny.c", f"-DDENIED=SYS_{call}"), errno.EPERM, confined(), "free", 1)
    check_partial("seccomp filter")


def test_filters_are_checked_for_every_call_of_the_translator():
    runtime = Path(__file__).parents[2] / "src/exact/runtime"
    sources = "".join(path.read_text() for path in runtime.rglob("*.[chS]"))
    made = set(re.findall(r"(?:CT_SYSCALL\(\s*|\$)(SYS_\w+)", sources))
    assert made and made <= set(re.findall(r"SYS_\w+", (runtime / "process/filter_check.c").read_text()))


def test_a_debugger_sees_the_program_itself():
    path = program("exact/arithmetic.S", "-nostdlib", "-static")
    check_same("sh", "-c", f"{program('exact/oracle.c')} steps {path} && sort -u steps")
    check_partial("a debugger")


def test_a_child_without_room_for_the_translator_runs_natively():
    check_same(*ulimit("-v 20000"), confined(), "free", 1)
    check_partial("ulimit -v")


def test_a_child_that_outlives_the_command_leaves_the_result_partial():
    os.mkfifo("hold")
    script = "mkfifo up; (echo >up; read line <hold) >/dev/null 2>&1 & read line <up"
    with open("hold", "r+b", buffering=0) as hold:
        run("record", "--exact", "--", "sh", "-c", script)
        hold.write(b"\n")
    check_partial("still running")


def test_a_command_that_cannot_be_counted_is_not_started():
    os.chmod(shutil.copy("/bin/echo", "privileged"), 0o4755)
    done = run("record", "--exact", "--", "./privileged", "hello", status=125)
    assert done.stdout == "" and "not started" in done.stderr and "set-uid" in done.stderr
    assert not Path("clocktick.ctk").exists()


@plain_build_only
@pytest.mark.parametrize("limit", ["-f 10", "-v 60000"])
def test_a_start_that_fails_names_the_limit(limit):
    done = subprocess.run([*ulimit(limit), *EXACT, "echo", "hello"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (125, "") and f"ulimit {limit[:2]}" in done.stderr


@pytest.mark.parametrize("privileges", PRIVILEGES)
def test_the_programs_own_path(privileges):
    check_same(*privileges, program("exact/hazards/own_path.c"))
    check_same(*privileges, program("exact/hazards/identity.c"))


@pytest.mark.parametrize("privileges", PRIVILEGES)
def test_writing_over_the_running_program_does_not_harm_it(privileges):
    shutil.copy("/bin/sh", "model")
    done = run("record", "--exact", "--", *privileges, "./model", "-c", "cp /bin/true model; echo $((6 * 7))")
    assert done.stdout == "42\n"
    if privileges != EXECUTABLE_KEPT:
        assert "Text file busy" in done.stderr


@pytest.mark.skipif(Path("/proc/sys/kernel/core_pattern").read_text() != "core\n" or
                    resource.getrlimit(resource.RLIMIT_CORE)[1] != resource.RLIM_INFINITY, reason="no core files here")
def test_a_core_file_is_of_the_programs_size():
    sizes = []
    for recorder in [], EXACT:
        subprocess.run([*recorder, *ulimit("-c unlimited"), confined(), "abort", "0"], capture_output=True)
        core, = Path().glob("core*")
        sizes.append(core.stat().st_size)
        core.unlink()
    assert 0.9 < sizes[1] / sizes[0] < 1.1


def segments_of(pid):
    names, *rows = (line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines())
    return [dict(zip(names, row)) for row in rows if int(row[names.index("cpid")]) == pid]


@pytest.mark.parametrize("victims", [("recorder",), ("program",), ("recorder", "program")], ids="-".join)
def test_no_segment_outlasts_a_kill(victims):
    with subprocess.Popen([*EXACT, "sh", "-c", "echo $$; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as recorder:
        ids = {"recorder": recorder.pid, "program": int(recorder.stdout.readline())}
        assert segments_of(recorder.pid)
        for victim in victims:
            os.kill(ids[victim], signal.SIGKILL)
    wait_for(lambda: not segments_of(recorder.pid))
