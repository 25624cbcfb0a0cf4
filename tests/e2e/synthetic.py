"""Writes results from docs/internals/result-format.md alone, so that views can be checked by arithmetic."""
import sqlite3
from collections import defaultdict

import zstandard

EXACT, COUNTED, SCALED, SAMPLED, ESTIMATED, DERIVED, SIMULATED = range(7)
RUNNING, READY, SLEEP, LOCK, IO, OTHER = range(1, 7)
NO_SKID, SKID_NEXT, SKID_WINDOW = range(3)
COMPLETE, NO_UNWIND_INFO = 1, 2
CHUNK_ROWS = 16384
DEFAULTS = {
    "runs": dict(command="./model", host="node1", kernel="6.1", cpu_name="", cpu_id="", version="0", rank=-1,
                 started=0, duration=10**10, exit_status=0, complete=1, vector_bits=0, literals="", repetition=0),
    "events": dict(run=1, name="", encoding="", unit="events", scale=1.0, method=SAMPLED, skid=NO_SKID,
                   is_level=0, is_background=0, period=0, frequency=0, coverage=1.0, lost=0, throttled=0),
    "threads": dict(run=1, pid=100, tid=100, process_name="model", name="model"),
    "modules": dict(path="/opt/model", build_id="", kind=0, arch=1, note=""),
    "files": dict(path="", note=""),
    "functions": dict(module=1, generation=0, name="", kind=0, start=0, size=0),
}
SINCE_2 = {
    "runs": dict(delay=0, job="", rank_count=0, partial="", written=0, paused=0),
    "events": dict(kind=0),
    "threads": dict(pid_generation=0, tid_generation=0),
    "functions": dict(is_brief=0),
    "names": dict(text=""),
}
MEASUREMENT = ("time", "span", "value", "thread", "cpu", "socket", "location", "origin", "stack", "stack_end",
               "flags", "extent", "cluster", "previous_cluster", "state", "region", "data")


def number(value):
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7f | 0x80)
        value >>= 7
    return bytes(out) + bytes([value])


def change(value, previous):
    difference = (value - previous + 2**63) % 2**64 - 2**63
    return number(2 * difference if difference >= 0 else -2 * difference - 1)


def pack(rows):
    out = [number(len(rows))]
    for index, column in enumerate(zip(*rows)):
        if any(column):
            out += [number(index), *map(change, column, (0, *column))]
    return zstandard.compress(b"".join(out))


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


class Result:
    def __init__(self, format_version=1, **run):
        self.format_version = format_version
        added = SINCE_2 if format_version >= 2 else {}
        self.defaults = {name: DEFAULTS.get(name, {}) | added.get(name, {}) for name in DEFAULTS | added}
        self.tables = {name: [] for name in self.defaults}
        self.blobs = {"bodies": {}, "sources": {}}
        self.packed = {"locations": {}, "frames": {}}
        self.measurements = defaultdict(list)
        self.notes = []
        self.add("runs", **run)
        self.add("modules")
        self.add("threads")

    def add(self, table, **fields):
        self.tables[table].append({**self.defaults[table], **fields})
        return len(self.tables[table])

    def event(self, name, **fields):
        return self.add("events", name=name, **fields)

    def file(self, path, text=None):
        file = self.add("files", path=path)
        if text is not None:
            self.blobs["sources"][file] = zstandard.compress(as_bytes(text))
        return file

    def function(self, name, code=b"", spans=(), inlines=(), **fields):
        """Spans are (offset, file, line, inlined); inlines are (name, parent, file, line)."""
        fields = {"start": 0x1000 * (len(self.tables["functions"]) + 1), "size": len(code) or 0x100, **fields}
        function = self.add("functions", name=name, **fields)
        body = number(len(code)) + code + number(len(inlines))
        for inlined_name, *rest in inlines:
            body += as_bytes(inlined_name) + b"\0" + b"".join(map(number, rest))
        body += number(len(spans))
        for (offset, file, line, inlined), before in zip(spans, [(0, 0, 0, 0), *spans]):
            body += change(offset, before[0]) + number(file) + change(line, before[2]) + number(inlined)
        self.blobs["bodies"][function] = zstandard.compress(body + number(0))
        return function

    def intern(self, table, row):
        return self.packed[table].setdefault(row, len(self.packed[table]) + 1)

    def at(self, function, offset=0):
        return self.intern("locations", (function, self.tables["functions"][function - 1]["start"] + offset))

    def stack(self, *locations, inferred=0):
        """Outermost first; the first `inferred` of them are marked so."""
        frame = 0
        for depth, location in enumerate(locations):
            frame = self.intern("frames", (frame, location, int(depth < inferred)))
        return frame

    def measure(self, event, count=1, **fields):
        fields = {"value": 1000, "thread": 1, "stack_end": COMPLETE if "stack" in fields else 0, **fields}
        self.measurements[event] += [tuple(fields.get(name, 0) for name in MEASUREMENT)] * count

    def save(self, path="clocktick.ctk"):
        with sqlite3.connect(path) as database:
            database.executescript(f"PRAGMA application_id = 0x43544b31; PRAGMA user_version = {self.format_version};"
                                   "PRAGMA synchronous = OFF; CREATE TABLE notes (text);"
                                   "CREATE TABLE phase_names (label PRIMARY KEY, name);"
                                   "CREATE TABLE chunks (event, first_time, last_time, data);")
            database.executemany("INSERT INTO notes VALUES (?)", [(note,) for note in self.notes])
            if self.format_version >= 2:
                database.executescript("ALTER TABLE notes ADD topic; ALTER TABLE notes ADD events;")
            for table, rows in self.tables.items():
                columns = self.defaults[table]
                database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {', '.join(columns)})")
                database.executemany(f"INSERT INTO {table} VALUES (NULL{', ?' * len(columns)})",
                                     [tuple(row.values()) for row in rows])
            blobs = dict(self.blobs)
            for table, rows in self.packed.items():
                rows = list(rows)
                blobs[table] = {at + 1: pack(rows[at:at + CHUNK_ROWS]) for at in range(0, len(rows), CHUNK_ROWS)}
            for table, rows in blobs.items():
                database.execute(f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, data)")
                database.executemany(f"INSERT INTO {table} VALUES (?, ?)", rows.items())
            for event, rows in self.measurements.items():
                for at in range(0, len(rows), CHUNK_ROWS):
                    chunk = rows[at:at + CHUNK_ROWS]
                    times = min(max(row[0] - max(row[1], 0), 0) for row in chunk), max(row[0] for row in chunk)
                    database.execute("INSERT INTO chunks VALUES (?, ?, ?, ?)", (event, *times, pack(chunk)))
        database.close()
        return path


def first_number(data):
    return data[0] if data[0] < 0x80 else data[0] - 0x80 + (first_number(data[1:]) << 7)


def count_rows(path, event):
    """How many measurements a result holds of the event of that name."""
    with sqlite3.connect(path) as database:
        chunks = database.execute("SELECT data FROM chunks JOIN events ON event = events.id WHERE name = ?", (event,))
        return sum(first_number(zstandard.decompress(data)) for data, in chunks)
