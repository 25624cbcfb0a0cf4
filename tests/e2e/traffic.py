"""Results of `record --simulate --multi-run` with chosen counts, misses, times and ceilings."""
from synthetic import EXACT, SIMULATED, SKID_NEXT, Result

G, MS = 10**9, 10**6
BLOCKS, INTERVALS = 1, 2
GEOMETRY = "L1=32K:8,L2=512K:8,LLC=32M:16"
MISSES = ("l1-misses", "l2-misses", "llc-misses", "memory-read-bytes", "memory-write-bytes", "l1-conflict-misses",
          "l2-conflict-misses")
# For one thread and for eight, in GFLOP/s and GB/s.
CEILINGS = {"double_scalar": (10, 80), "double_128": (20, 160), "double_256": (40, 320), "single_scalar": (10, 80),
            "single_128": (40, 320), "single_256": (80, 640), "l1": (200, 1600), "l2": (80, 640), "llc": (40, 200),
            "memory_read": (16, 36), "memory": (20, 40)}

# Each loop's code, and its number of instructions.
TRIAD = "c5fd100406 c4e2f5b80402 c5fd110407 4883c020 4839c8 72e7", 6  # 8 FLOPs on 64 bytes loaded and 32 stored
SUM = "f20f580406 4883c008 4839c8 72f2", 4  # addsd xmm0, [rsi + rax]
COLUMN_SUM = "f20f5806 4801d6 48ffc9 75f4", 4  # the same, but it adds rdx to the address
SINGLE_FMA = "c4e275b8c2 48ffc9 75f6", 3  # 16 FLOPs in registers
CHASE = "488b00 48ffc9 75f8", 3  # mov rax, [rax]


def literals(busy=0, llc_size=0, ceilings=CEILINGS):
    return f"ceiling_threads=8,ceiling_busy={busy},ceiling_llc_size={llc_size}," + ",".join(
        f"ceiling_{name}={one * G},ceiling_{name}_all={together * G}" for name, (one, together) in ceilings.items())


class Simulation(Result):
    """Loops run one after another. `native` is whether a second run gives the times."""

    def __init__(self, native=True, geometry=GEOMETRY, **run):
        run = {"literals": literals(), "vector_bits": 256, **run}
        super().__init__(format_version=2, **run)
        self.blocks = self.event("instructions", method=EXACT, kind=BLOCKS)
        self.intervals = self.event("intervals", method=EXACT, kind=INTERVALS, period=MS)
        self.misses = {name: self.event(name, method=SIMULATED, encoding=geometry,
                                        unit="bytes" if "bytes" in name else "events") for name in MISSES}
        timer = dict(unit="ns", skid=SKID_NEXT, period=MS)
        self.slow_clock = self.event("cpu-clock", **timer)
        self.clock = native and self.event("cpu-clock", run=self.add("runs", **run, repetition=1), **timer)
        self.source = self.file("/src/model.c")
        self.ends = [0, 0]

    def loop(self, name, code, passes, ms, slowdown=3, threads=(1,), **misses):
        """Each thread makes the passes, has the misses and takes the native milliseconds, all at once."""
        text, extent = code
        line = 10 * len(self.blobs["bodies"]) + 10
        function = self.function(name, bytes.fromhex(text + "c3"), [(0, self.source, line, 0)])
        start, length = self.ends[0], ms * slowdown * MS
        landing = self.at(function, len(bytes.fromhex(text.split()[0])))
        for thread in threads:
            while len(self.tables["threads"]) < thread:
                self.add("threads", tid=100 + len(self.tables["threads"]))
            common = dict(thread=thread, cluster=function)
            whole = dict(common, time=start + length, span=length)
            self.measure(self.blocks, location=self.at(function), extent=extent, value=passes, **whole)
            self.measure(self.intervals, value=passes * extent, **whole)
            for event, value in misses.items():
                self.measure(self.misses[event.replace("_", "-")], location=self.at(function), value=value, **whole)
            for sample in range(ms):
                moment = dict(common, location=landing, time=start + sample * slowdown * MS + MS // 2)
                self.measure(self.slow_clock, value=slowdown * MS, **moment)
                if self.clock:
                    self.measure(self.clock, value=MS, **moment)
        self.ends = [start + length, self.ends[1] + ms * MS]
        for run, end in zip(self.tables["runs"], self.ends):
            run["duration"] = end
        return function

    def triad(self, passes, ms, name="triad", **options):
        """Through memory: a pass brings in 96 bytes, and writes back 32."""
        lines = passes * 3 // 2
        return self.loop(name, TRIAD, passes, ms, l1_misses=lines, l2_misses=lines, llc_misses=lines,
                         memory_read_bytes=96 * passes, memory_write_bytes=32 * passes, **options)
