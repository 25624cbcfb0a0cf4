"""Results whose numbers are known, for the tests of the page and the exports."""
import synthetic

SECOND = 10**9
MILLISECOND = 10**6
# addsd xmm0, xmm1; mulpd xmm0, xmm1; jne to the start; ret
LOOP = bytes.fromhex("f20f58c1" "660f59c1" "75f6" "c3")
SOURCE = "".join(f"statement_{line}();\n" for line in range(1, 201))
AWKWARD_BYTES = b"=</script><img src=x onerror=alert(1)>\"';\x1b[31m\xff"
AWKWARD = "=</script><img src=x onerror=alert(1)>\"';\\x1b[31m\ufffd"


def two_stages(**run):
    """Two seconds in advect on one thread, then one in solve on another, sampled every millisecond."""
    result = synthetic.Result(duration=3 * SECOND, **run)
    worker = result.add("threads", tid=101, name="worker")
    clock = result.event("cpu-clock", unit="ns", period=MILLISECOND, skid=synthetic.SKID_NEXT)
    faults = result.event("page-faults", period=10)
    memory = result.event("os.resident-memory", unit="bytes", method=synthetic.COUNTED, is_level=1, is_background=1)
    file = result.file("/src/model.c", SOURCE)
    main = result.function("main")
    advect = result.function("advect", LOOP, [(0, file, 10, 0), (4, file, 11, 0), (8, file, 50, 1), (10, file, 13, 0)],
                             [("limit", 0, file, 12)])
    solve = result.function("solve", LOOP, [(0, file, 20, 0), (4, file, 21, 0)])
    exp = result.function("exp", module=result.add("modules", path="/lib/libm.so.6"))
    from_main = result.stack(result.at(main, 1))
    from_solve = result.stack(result.at(main, 1), result.at(solve, 5))
    for step in range(3000):
        time = step * MILLISECOND + MILLISECOND // 2
        if step < 2000:
            where = dict(location=result.at(advect, (4, 4, 4, 8)[step % 4]), stack=from_main)
        elif step % 4:
            where = dict(location=result.at(solve, 8), stack=from_main, thread=worker)
        else:
            where = dict(location=result.at(exp, 16), stack=from_solve, thread=worker)
        result.measure(clock, time=time, value=MILLISECOND, **where)
        if step % 10 == 1:
            result.measure(faults, time=time, value=10, **where)
    result.measure(memory, time=3 * SECOND, span=3 * SECOND, value=5_000_000, thread=0)
    return result


def with_states_and_regions():
    """For two seconds one thread runs in step/advect and then step/solve. Another starts late, waits, and runs."""
    result = synthetic.Result(format_version=2, duration=2 * SECOND)
    worker = result.add("threads", tid=101, name="worker")
    clock = result.event("wall-clock", unit="ns", period=10 * MILLISECOND)
    regions = [result.add("names", text=text) for text in ("step/advect", "step/solve")]
    places = [result.at(result.function(name)) for name in ("advect", "solve", "wait")]
    for step in range(200):
        late = step >= 100
        common = dict(time=(10 * step + 5) * MILLISECOND, value=10 * MILLISECOND, state=synthetic.RUNNING)
        result.measure(clock, location=places[late], region=regions[late], **common)
        if late:
            result.measure(clock, location=places[1], region=regions[1], thread=worker, **common)
        elif step >= 50:
            result.measure(clock, location=places[2], thread=worker, **{**common, "state": synthetic.LOCK})
    return result


def uneven_rank(rank):
    """Every rank spends 100 ms in advect, and then 30 ms times its number in radiate. There are two to a host."""
    result = synthetic.Result(duration=SECOND, rank=rank, host=f"node{rank // 2}")
    clock = result.event("cpu-clock", unit="ns", period=MILLISECOND)
    advect, radiate = (result.at(result.function(name)) for name in ("advect", "radiate"))
    for step, location in enumerate([advect] * 100 + [radiate] * 30 * rank):
        result.measure(clock, time=step * MILLISECOND + MILLISECOND // 2, value=MILLISECOND, location=location)
    return result


def counted_blocks():
    """The three instructions of the loop, run a thousand times."""
    result = synthetic.Result()
    blocks = result.event("instructions", method=synthetic.EXACT)
    result.measure(blocks, time=SECOND, value=1000, extent=3, location=result.at(result.function("kernel", LOOP)))
    return result


def rare_blocks():
    """Ten clusters that run evenly for a second. One instruction runs once in each, and another once in all."""
    result = synthetic.Result(duration=SECOND)
    blocks = result.event("instructions", method=synthetic.EXACT)
    intervals = result.event("[intervals]", period=10**6, method=synthetic.EXACT, is_background=1)
    each, once = (result.at(result.function(name, LOOP)) for name in ("in_every_cluster", "once"))
    for cluster in range(1, 11):
        whole = dict(time=SECOND, span=SECOND, cluster=cluster)
        result.measure(intervals, value=10**6, **whole)
        for location in [each, once] if cluster == 1 else [each]:
            result.measure(blocks, location=location, extent=1, value=1, **whole)
    return result


def awkward():
    result = synthetic.Result(command=AWKWARD_BYTES)
    thread = result.add("threads", tid=7, name=AWKWARD_BYTES)
    file = result.file(AWKWARD_BYTES, AWKWARD_BYTES + b"\n")
    function = result.function(AWKWARD_BYTES, LOOP, [(0, file, 1, 0)])
    stack = result.stack(result.at(result.function("main")))
    event = result.event("cpu-clock", unit="ns")
    for step in range(200):
        result.measure(event, time=step * MILLISECOND, thread=thread, location=result.at(function), stack=stack)
    return result
