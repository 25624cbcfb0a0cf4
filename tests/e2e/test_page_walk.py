"""A seeded random walk over the page's views, filters and Back. Each table must be what its command prints."""
import math
import random
import shlex

import pytest

import synthetic
from harness import plain_build_only, run, view
from profiles import SECOND, two_stages, with_states_and_regions
from test_page import VIEWS, in_full
from test_page_engine import STORED
from test_page_reports import assert_report_is_printed
from test_parallel import job
from test_roofline import mixed

STEPS = 80
# Each move picks one of the elements that a selector finds, and clicks or chooses it.
MOVES = ["#tab-hotspots", "#tab-hotspots", "main td a", "main h2 a", "#selection option", "#clear",
         "#by option", "#by option", "main option", "main .switcher button", ".sort", ".chip", ".frame",
         ".legend button, .labels button, #phases button", "range", "back", ".findings a, .dot", "#tab-loops"]
MOVE = """const [selector, chance, other, done] = arguments;
          const all = document.querySelectorAll(selector);
          const picked = all[Math.floor(chance * all.length)];
          const settle = () => setTimeout(done);
          if (selector === 'back') {
            if (!navigation.canGoBack) return done();
            addEventListener('popstate', settle, {once: true});
            return history.back();
          } else if (selector === 'range') {
            const fields = document.querySelectorAll('input[type=number]');
            [chance, other].sort().forEach((share, end) => (fields[end].value = share * fields[end].max));
            fields[0].dispatchEvent(new Event('input', {bubbles: true}));
          } else if (picked?.matches('option')) {
            picked.selected = true;
            picked.parentElement.dispatchEvent(new Event('change'));
          } else {
            picked?.dispatchEvent(new MouseEvent('click', {bubbles: true}));
          }
          settle();"""


def hardware_job():
    """Two ranks with precise, multiplexed and uncore events."""
    for rank in range(2):
        result = two_stages(rank=rank, host=f"node{rank}")
        precise = result.event("cycles:pp", period=1000)
        shared = result.event("cache-misses", period=100, coverage=0.5, skid=synthetic.SKID_WINDOW)
        scaled = result.event("branches", method=synthetic.SCALED, coverage=0.25)
        uncore = result.event("uncore_imc/cas_count_read/", method=synthetic.COUNTED)
        for step in range(300):
            where = dict(time=step * SECOND // 100 + 1, location=3 + (step + rank) % 3, stack=1)
            result.measure(precise, 1 + step % 3, **where)
            result.measure(shared, value=100, **where)
        for second in range(1, 4):
            whole = dict(time=second * SECOND, span=SECOND, value=6000 * second)
            result.measure(scaled, **whole)
            result.measure(uncore, thread=0, socket=1, **whole)
        yield result.save(f"{rank}.ctk")


RESULTS = {
    "hardware": hardware_job,
    "exact": lambda: [STORED / "exact.ctk"],
    "simulated": lambda: [mixed().save()],
    "waiting": job,
    "states": lambda: [with_states_and_regions().save()],
}


def assert_table_is_printed(page):
    table = view(*shlex.split(page.texts("#command")[0])[1:])
    events = [name for name, column in table["columns"].items() if "formula" not in column]
    headings = [text.rstrip("↓↑") for text in page.texts("#hotspots th.number .sort")]
    assert headings[:len(table["columns"])] == list(table["columns"])
    rows = page.table("#hotspots")
    for name in events if not page.all("#more") else []:
        cells = [row[headings.index(name) - len(headings)] for row in rows]
        shown = sorted(float(cell.replace(",", "").lstrip("~")) for cell in cells if cell != "–")
        expected = sorted(row[name] or 0 for row in table["rows"])
        slack = 1 if table["columns"][name]["method"] in ("estimated", "simulated") else 0.5
        pairs = zip(*([0] * (len(expected) + len(shown) - len(values)) + values for values in (shown, expected)))
        assert all(math.isclose(*pair, rel_tol=1e-6, abs_tol=slack) for pair in pairs), (name, shown, expected)
    return bool(rows)


@plain_build_only
@pytest.mark.parametrize("kind", RESULTS)
def test_random_walk(page, kind):
    files = list(RESULTS[kind]())
    run("export", *files)
    chance = random.Random(1)
    columns = view("report", *files, "--by", "total")["columns"]
    page.open("clocktick.html", in_full(*columns, "wait", "wait-caused", "useful"))
    seen, compared = set(), 0
    moves = chance.choices(MOVES, k=STEPS) + [f"#tab-{name}" for name in VIEWS] * 2
    chance.shuffle(moves)
    for move in moves:
        page.driver.execute_async_script(MOVE, move, chance.random(), chance.random())
        name, address, failed = page.evaluate(
            "[document.querySelector('main').dataset.view, location.hash, !!document.getElementById('failure')]")
        assert not failed, address
        if name == "hotspots" and (name, address) not in seen:
            print(address)
            compared += assert_table_is_printed(page)
        if (name, address) not in seen and page.all("code.command"):
            assert_report_is_printed(page)
        seen.add((name, address))
    assert {name for name, _ in seen} == set(VIEWS) and compared >= 5
