"""Measures the page of a million samples with stacks: /usr/bin/python3 bench/page.py [RESULT]

Without a RESULT it makes a hard one: a long-tailed choice among 30,000 instructions and 40,000 call paths, on eight
threads, with periods that vary as a hardware counter's do.
"""
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
import synthetic  # noqa: E402
from browser import Browser  # noqa: E402
from harness import run  # noqa: E402

SAMPLES = 1_000_000
THREADS = 8
FUNCTIONS = 2000
INSTRUCTIONS = 15
PATHS = 40_000
REPEATS = 5
VIEWS = ["summary", "timeline", "hotspots", "flame", "flame&flame=inverted", "source"]
ADD = bytes.fromhex("f20f58c1")
# Resolves with the milliseconds from a change of the URL to the frame that shows it.
CHANGE = """const start = performance.now();
            location.hash = arguments[0];
            requestAnimationFrame(() => setTimeout(() => arguments[1](performance.now() - start)));"""


def make_result(path: Path) -> None:
    chance = random.Random(1)
    result = synthetic.Result(duration=SAMPLES // THREADS * 10**6)
    event = result.event("cycles", skid=synthetic.SKID_WINDOW, frequency=1000)
    for thread in range(1, THREADS):
        result.add("threads", tid=100 + thread)
    functions = [result.function(f"model::routine_{number}", ADD * INSTRUCTIONS) for number in range(FUNCTIONS)]
    paths = [(result.stack(result.at(functions[0])), functions[1])]
    while len(paths) < PATHS:
        frame, caller = paths[int(len(paths) * chance.random() ** 0.3)]
        paths.append((result.intern("frames", (frame, result.at(caller, 1), 0)), chance.choice(functions)))
    for sample in range(SAMPLES):
        frame, function = paths[int(PATHS * chance.random() ** 4)]
        result.measure(event, time=sample * 10**6 // THREADS, value=int(chance.gauss(3e6, 3e4)), stack=frame,
                       location=result.at(function, len(ADD) * chance.randrange(INSTRUCTIONS)),
                       thread=1 + sample % THREADS, cpu=1 + sample % THREADS)
    result.save(path)


def busy_time(browser: Browser) -> float:
    """The CPU milliseconds of the page's main thread so far, which other work on the machine hardly changes."""
    metrics = browser.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def change(browser: Browser, fragment: str) -> tuple[float, float]:
    before = busy_time(browser)
    return browser.driver.execute_async_script(CHANGE, fragment), busy_time(browser) - before


def measure(browser: Browser, page: Path) -> None:
    browser.driver.execute_cdp_cmd("Performance.enable", {})
    browser.open(page)
    print(f"opens in {browser.driver.execute_script('return performance.now()'):.0f} ms, CPU {busy_time(browser):.0f}")
    end = float(browser.one("#time-to").get_attribute("value"))
    filters = {"time": [f"time={end * (step + 1) / 100}:{end}" for step in range(REPEATS)]}
    for key in "thread", "function":
        change(browser, f"view=hotspots&by={key}")
        filters[key] = [f"where={key}={quote(name)}" for name in browser.texts("#hotspots tbody .name :is(a, .link)")]
    print(f"{'filters in ms (CPU ms), by':28}", *(f"{key:>12}" for key in filters))
    for view in VIEWS:
        cells = []
        for fragments in filters.values():
            change(browser, f"view={view}")
            times = [change(browser, f"view={view}&{fragment}") for fragment in fragments[:REPEATS]]
            cells.append("{:.0f} ({:.0f})".format(*map(statistics.median, zip(*times))))
        print(f"{view:28}", *(f"{cell:>12}" for cell in cells))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(sys.argv[1] if sys.argv[1:] else f"{folder}/million.ctk")
        if not result.exists():
            make_result(result)
        page = Path(folder) / "page.html"
        start = time.monotonic()
        run("export", result, "-o", page)
        print(f"{page.stat().st_size / 1e6:.1f} MB, written in {time.monotonic() - start:.1f} s")
        browser = Browser()
        try:
            measure(browser, page)
        finally:
            browser.driver.quit()


if __name__ == "__main__":
    main()
