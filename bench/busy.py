"""A varied workload for python3, of about a tenth of a second for each round. It appends its own CPU and elapsed
seconds to busy.log, so that a benchmark can tell them from a profiler's."""
import json
import re
import sys
import time
import zlib


def fibonacci(number: int) -> int:
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def one_round() -> None:
    records = [{"name": f"cell {number}", "depth": number * 7919 % 1000 / 3} for number in range(15000)]
    text = json.dumps(sorted(records, key=lambda record: str(record["depth"])))
    json.loads(zlib.decompress(zlib.compress(text.encode(), 1)))
    sum(int(word) for word in re.findall(r"\d+", text))
    fibonacci(25)


started = time.monotonic()
for _ in range(int(sys.argv[1])):
    one_round()
with open("busy.log", "a") as log:
    print(time.process_time(), time.monotonic() - started, file=log)
