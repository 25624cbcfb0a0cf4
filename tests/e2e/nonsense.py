"""Small results of each kind, and the same with nonsense in their tables."""
import random

import synthetic

MS = 10**6
# addsd xmm0, xmm1; call ahead; mulpd xmm0, [rax]; jne to the start; ret
X86_LOOP = bytes.fromhex("f20f58c1" "e810000000" "660f5900" "75f1" "c3")
# fadd d0, d0, d1; bl ahead; ldr x0, [x1]; b.ne to the start; ret
ARM_LOOP = bytes.fromhex("0028611e" "08000094" "200040f9" "a1ffff54" "c0035fd6")


def sampled_result(code=X86_LOOP, arch=1):
    result = synthetic.Result(duration=3000 * MS, cpu_id="GenuineIntel-6-3A-9", literals="smt_on=1", rank=0)
    result.tables["modules"][0]["arch"] = arch
    worker = result.add("threads", tid=101, name="worker")
    clock = result.event("cpu-clock", unit="ns", period=MS, skid=synthetic.SKID_NEXT)
    cycles = result.event("cycles", skid=synthetic.SKID_WINDOW)
    memory = result.event("os.resident-memory", unit="bytes", method=synthetic.COUNTED, is_level=1, is_background=1)
    file = result.file("/src/model.c", "a();\n\tb();\nc();\n")
    main = result.function("main", code, [(0, file, 1, 0), (4, file, 3, 1)], [("limit", 0, file, 2)])
    exp = result.function("exp", code)
    stack = result.stack(result.at(main, 8), result.at(main, 8), inferred=1)
    for step in range(12):
        place = dict(location=result.at(main, 4)) if step < 6 else dict(
            location=result.at(exp, step % 2 * 4), origin=result.at(main, 8), stack=stack, thread=worker)
        for event in (clock, cycles):
            result.measure(event, time=step * 250 * MS, value=250 * MS, cpu=1, socket=1, **place)
    result.measure(memory, time=3000 * MS, span=3000 * MS, thread=0)
    result.notes.append("A note.")
    return result


def exact_result():
    result = synthetic.Result(duration=400 * MS, vector_bits=256)
    blocks = result.event("instructions", method=synthetic.EXACT)
    structure = dict(method=synthetic.EXACT, is_background=1)
    intervals = result.event("[intervals]", period=10**6, **structure)
    transitions = result.event("[transitions]", **structure)
    clock = result.event("cpu-clock", unit="ns", period=MS, skid=synthetic.SKID_NEXT)
    for cluster, name in enumerate(["main", "exp"], 1):
        place = result.at(result.function(name, X86_LOOP))
        result.measure(blocks, location=place, cluster=cluster, value=10**7, extent=4, time=400 * MS, span=400 * MS)
        result.measure(transitions, cluster=cluster, previous_cluster=3 - cluster, value=2)
        for end in (cluster * 100 * MS, (cluster + 2) * 100 * MS):
            result.measure(intervals, cluster=cluster, time=end, span=100 * MS, value=2 * 10**7)
            result.measure(clock, time=end - MS, value=100 * MS, location=place)
    return result


def counted_result():
    result = synthetic.Result()
    result.add("runs", repetition=1)
    for run in (1, 2):
        for name in ("cycles", "instructions"):
            event = result.event(name, run=run, method=synthetic.SCALED, coverage=0.5)
            result.measure(event, time=1000 * MS, span=1000 * MS, value=1000 + run, thread=0, socket=1)
    return result


RESULTS = [sampled_result, lambda: sampled_result(ARM_LOOP, 2), exact_result, counted_result]


AWKWARD = {
    int: [0, 1, 2, 3, -1, 97, 2**16, 2**31 - 1, 2**31, 2**32 - 1, 2**53, 2**63 - 1, -2**63],
    float: [0.0, -1.0, 5e-324, 1e30, 1e308, float("inf")],
    str: ["", "\x1b[2J", "instructions", "cycles", "cpu-clock", "[intervals]", "[transitions]", "ns", "/", "=,=1",
          "function", "x" * 700]}


def spoiled(seed):
    """One of RESULTS with a few fields changed. Half the changes are to a whole column."""
    chance = random.Random(seed)
    result = chance.choice(RESULTS)()
    for name, rows in result.packed.items():
        result.packed[name] = list(rows)
    tables = [rows for kind in (result.tables, result.packed, result.measurements) for rows in kind.values() if rows]
    for _ in range(chance.randint(1, 6)):
        rows = chance.choice(tables)
        column = chance.choice(list(rows[0]) if isinstance(rows[0], dict) else range(len(rows[0])))
        value = chance.choice(AWKWARD[type(rows[0][column])])
        for index in chance.choice([range(len(rows)), [chance.randrange(len(rows))]]):
            rows[index] = rows[index] if isinstance(rows[index], dict) else list(rows[index])
            rows[index][column] = value
    return result
