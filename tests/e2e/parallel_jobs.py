"""Results of parallel jobs in which every thread's time is known, and real jobs that time themselves."""
import os
import re
import shutil

from harness import CLOCKTICK, program
from synthetic import Result

MS = 10**6
RUNNING, READY, SLEEP, LOCK = 1, 2, 3, 4
LIBRARIES = {"mpi": "libmpi.so.40", "pal": "libopen-pal.so.40", "gomp": "libgomp.so.1", "c": "libc.so.6",
             "md": "libmd.so.0"}
POOL = ("c:start_thread", "gomp:func@0x100")


def mpi(call, line=1):
    """The path of a rank that spins in the call."""
    return (f"main@{line}", f"mpi:{call}", "pal:opal_progress")


class Rank:
    """A path lists functions from the outermost, each as [LIBRARY:]NAME[@LINE]. Times are milliseconds."""

    def __init__(self, number=-1, ranks=0, **run):
        self.result = Result(format_version=2, rank=number, rank_count=ranks, job="job" if ranks else "", **run)
        self.result.tables["threads"].clear()
        self.event = self.result.event("wall-clock", unit="ns", period=MS)
        self.file = self.result.file("/src/model.c")
        self.modules, self.functions, self.threads, self.clocks = {"": 1}, {}, {}, {}
        self.path = f"clocktick.{number}.ctk" if number >= 0 else "clocktick.ctk"

    def place(self, frame):
        library, _, name = frame.rpartition(":")
        name, _, line = (name, "", "") if library else name.partition("@")
        if library not in self.modules:
            self.modules[library] = self.result.add("modules", path=f"/lib/{LIBRARIES[library]}")
        if (library, name) not in self.functions:
            spans = [] if library else [(offset, self.file, offset, 0) for offset in range(1, 50)]
            self.functions[library, name] = self.result.function(name, module=self.modules[library], spans=spans)
        return self.result.at(self.functions[library, name], int(line or 1))

    def spend(self, length, *path, state=RUNNING, tid=100, pid=100, start=None, **fields):
        """Goes on from where the thread was. It has a sample each millisecond that it runs, and no stack if no path."""
        if tid not in self.threads:
            self.threads[tid] = self.result.add("threads", pid=pid, tid=tid)
        start = self.clocks.get(tid, 0) if start is None else start
        self.clocks[tid] = start + length
        places = [self.place(frame) for frame in path or ["[kernel]"]]
        fields = dict(thread=self.threads[tid], state=state, location=places[-1], **fields)
        fields |= {"stack": self.result.stack(*places[:-1])} if path else {}
        for end in range(start + 1, start + length + 1) if state == RUNNING else ():
            self.result.measure(self.event, time=end * MS, value=MS, **fields)
        if state != RUNNING and length:
            self.result.measure(self.event, time=(start + length) * MS, span=length * MS, value=length * MS, **fields)

    def save(self):
        self.result.tables["runs"][0]["duration"] = max(self.clocks.values()) * MS
        return self.result.save(self.path)


OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--host", "localhost:4",
            "--mca", "plm", "isolated", "--mca", "ras", "^slurm", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
            "--mca", "oob_tcp_if_include", "lo"]
HYDRA = ["mpiexec.hydra", "-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1"]
# The compiler, its flags and the launcher.
RUNTIMES = {
    "openmpi": ("mpicc.openmpi", ["-DOPEN_MPI"], OPEN_MPI),
    "mpich": ("gcc", ["-DMPICH", "-l:libmpich.so.12"], HYDRA),
    "libgomp": ("gcc", ["-fopenmp"], None),
    "libomp": ("clang", ["-fopenmp"], None),
    "hybrid": ("mpicc.openmpi", ["-DOPEN_MPI", "-fopenmp"], OPEN_MPI),
}


def uneven_job(runtime, ranks, threads, arguments, settings=(), clocktick=CLOCKTICK):
    """The command that records tests/programs/parallel/uneven.c, once that has been copied to this folder."""
    compiler, flags, launcher = RUNTIMES[runtime]
    shutil.copy(program("parallel/uneven.c", *flags, compiler=compiler), ".")
    launch = [*launcher, "-n", ranks] if launcher else []
    return ["env", f"HOME={os.getcwd()}", f"OMP_NUM_THREADS={threads}", "UCX_TLS=self,sm", *settings, *map(str, launch),
            str(clocktick), "record", "--analysis", "parallel", "--", "./uneven", *map(str, arguments)]


def own_figures(output):
    """The efficiencies by that program's timers."""
    rows = [line.split() for line in re.findall(r"^\d+ \d+ [\d.]+ [\d.]+$", output, re.MULTILINE)]
    useful, elapsed = [float(row[2]) for row in rows], max(float(row[3]) for row in rows)
    mean = sum(useful) / len(useful)
    return {"parallel-efficiency": 100 * mean / elapsed, "load-balance": 100 * mean / max(useful),
            "communication-efficiency": 100 * max(useful) / elapsed}
