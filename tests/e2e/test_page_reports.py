"""The page's advice, loops, analyses, lanes and comparison, held to the commands that they stand for."""
import csv
import shlex
from pathlib import Path
from xml.etree import ElementTree

import pytest

import synthetic
from harness import run, view
from profiles import AWKWARD, AWKWARD_BYTES, two_stages, with_states_and_regions
from test_diff import sampled
from test_page import show
from test_page_engine import STORED
from test_page_saving import SVG, saved_table
from test_parallel import job
from test_roofline import mixed
from traffic import SUM

EXACT = STORED.with_name("2") / "exact.ctk"
SCALES = {"k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, " ns": 1, " µs": 1e3, " ms": 1e6, " s": 1e9, "": 1}
# The headings and the rows of the first table of whole-run numbers.
REPORT = """[[...document.querySelector('table.report thead tr').cells].map(
                 (cell) => (cell.matches('.selected') ? '' : cell.firstChild?.textContent)),
             [...document.querySelector('table.report').querySelectorAll('tr.numbers')].map(
                 (row) => [...row.cells].map((cell) => cell.textContent))]"""


def number(text):
    suffix = next(suffix for suffix in SCALES if text.endswith(suffix))
    return None if text == "–" else float(text.lstrip("~!").removesuffix(suffix)) * SCALES[suffix]


def assert_report_is_printed(page):
    """Each row of the view is one of its command's, to the three digits shown. Gives their number."""
    table = view(*shlex.split(page.texts("code.command")[0])[1:])
    headings, rows = page.evaluate(REPORT)
    columns = [name for name in headings if name in table["columns"]]
    printed = [pytest.approx([row[name] for name in columns], rel=0.006) for row in table["rows"]]
    assert columns and all([number(row[headings.index(name)]) for name in columns] in printed for row in rows)
    return len(rows)


def open_exact(page, fragment):
    run("export", EXACT)
    page.open("clocktick.html", fragment)


def test_loops_have_their_findings_and_lead_to_the_source(page):
    loops = view("loops", EXACT)["rows"]
    open_exact(page, "view=loops")
    assert assert_report_is_printed(page) == len(loops) > 0
    assert page.texts(".finding") == [each["kind"] + each["text"] for row in loops for each in row["findings"]] != []
    saved = saved_table(page, "loops")
    printed = list(csv.reader(run("loops", EXACT, "--format=csv").stdout.splitlines()))
    assert saved[0] == printed[0] and [row[:9] for row in saved] == [row[:9] for row in printed]
    page.click("#loops a")
    line = page.texts("#lines .linked .position")[0]
    lines = view("report", EXACT, "--by", "line", "--where", f"loop={loops[0]['loop']}")["rows"]
    assert int(line) in [row["line"] for row in lines]


def test_a_filter_keeps_the_loops_that_ran_and_says_whose_numbers_they_are(page):
    loops = view("loops", EXACT)["rows"]
    chosen = loops[0]["loop"]
    open_exact(page, f"view=loops&where=loop={chosen}")
    assert assert_report_is_printed(page) == 1 < len(loops)
    assert number(page.texts("td.selected")[0]) == pytest.approx(loops[0]["instructions"], rel=0.006)
    assert page.texts(".whole-run code")[0].endswith(f"--where loop={chosen}")


def test_summary_opens_with_what_to_do_next(page):
    first = next(row for row in view("loops", EXACT)["rows"] if row["findings"])
    open_exact(page, "")
    assert page.texts(".summary > :first-child h2")[0].startswith("What to do next")
    assert page.texts(".findings li")[0].endswith(first["findings"][0]["text"])
    result = synthetic.Result()
    result.measure(result.event("cpu-clock", unit="ns"), 100, location=result.at(result.function("solve")))
    show(page, result, "")
    assert page.texts(".findings li") == ["Start with solve, which has 100.0% of cpu-clock."]
    assert page.texts(".recording code")[0] == "clocktick record --wall -g -- ./model"


@pytest.mark.parametrize("native, tile", [(True, ["1.16 s", "1 thread, run natively"]),
                                          (False, ["3.46 s", "1 thread, under counting"])])
def test_the_time_of_a_counted_run_does_not_pass_for_the_programs(page, native, tile):
    """The loops take 1,155 ms natively, and three times as long while they are counted."""
    show(page, mixed(native=native), "")
    assert page.texts(".tile:first-child p") == tile
    assert "3.46 s under counting" in page.texts(".identity p")[0]


def test_calls_are_counted(page):
    most = view("report", EXACT, "--sort", "entries")["rows"][0]
    open_exact(page, "")
    assert [most["function"], str(most["entries"])] in [row[:2] for row in saved_table(page, "entries-by-function")]
    page.click("[aria-label='Most called'] td a")
    assert f"Called {most['entries']:,} times." in page.texts("#function-cost")[0]


def test_an_analysis_whose_events_are_there_has_its_verdict_and_columns(page):
    result = synthetic.Result()
    location = result.at(result.function(AWKWARD_BYTES))
    for name, samples in ("cycles", 1000), ("branches", 400), ("branch-misses", 100):
        result.measure(result.event(name), samples, location=location)
    show(page, result, "")
    verdict = view("report", "--analysis", "branch")["verdict"].replace("\x1b", "\\x1b")
    assert page.texts(".findings li") == [f"branch: {verdict}"] and "25% of the branches" in verdict
    page.click(".findings a")
    assert page.texts(".verdict") == [verdict] and assert_report_is_printed(page) == 1
    assert "25" in page.table("#analysis-branch")[0] and page.texts("#analysis-branch a") == [AWKWARD]


def test_a_rank_is_not_told_to_run_twice(page):
    show(page, two_stages(rank=0), "")
    assert "clocktick record --exact -- ./model" in page.texts(".recording code")
    page.click("#tab-roofline")
    assert page.texts("#how-to-record code") == ["clocktick record --simulate -- ./model"]


def test_a_view_with_no_data_says_how_to_record_it(page):
    show(page, two_stages(), "")
    commands = dict(memory="record --simulate", roofline="roofline", analyses="record --analysis parallel")
    for name, words in commands.items():
        page.click(f"#tab-{name}")
        assert page.texts("#how-to-record code")[0] == f"clocktick {words} -- ./model"
    run("export", STORED / "counted.ctk")
    for name in "flame", "source", "loops":
        page.open("clocktick.html", f"view={name}")
        assert page.texts("#how-to-record code")[0].startswith("clocktick record -g -- ")


def test_the_timeline_has_threads_states_and_regions(page):
    show(page, with_states_and_regions(), "view=timeline")
    assert page.texts("[id^=legend-lanes]") == ["running", "lock"] == page.texts("[id^=legend-state]")
    assert page.hover("#lanes .worker + .worker", 0.4)[0] == "worker (101): lock"
    assert page.hover("#lanes .worker + .worker", 0.75)[0] == "worker (101): running"
    solve = page.one("#timeline [data-region=solve]").rect
    whole = page.one("#timeline").rect
    assert [solve["x"] - whole["x"], solve["width"]] == pytest.approx([whole["width"] / 2] * 2, rel=0.02)
    page.click("#timeline [data-region=solve]")
    assert page.texts("#extent")[0].startswith("57.1% of wall-clock: 2 s")
    page.click("#timeline [data-region=step]")
    assert page.texts("#extent")[0].startswith("85.7% of wall-clock: 3 s")


def test_waiting_is_in_the_lanes_and_has_its_analysis(page):
    run("export", *job())
    page.open("clocktick.html", "view=analyses")
    assert page.texts(".verdict") == [view("report", "--analysis", "parallel")["verdict"]]
    assert assert_report_is_printed(page) > 0 and "600 ms" in page.table("#analysis-waits")[0]
    page.click("#tab-summary")
    assert saved_table(page, "wait-by-function")[1][:2] == ["MPI_Allreduce", "600000000"]
    page.click("#tab-timeline")
    first, last = "#lanes .heading + .worker", "#lanes .worker + .worker + .worker + .worker"
    at = 0.42 / float(page.one("#time-to").get_attribute("max"))
    assert page.hover(first, at)[0] == "rank 0: wait" and page.hover(last, at)[0] == "rank 3: useful"


def test_the_rooflines_dots_stand_at_their_numbers_and_lead_to_the_source(page):
    show(page, mixed(), "view=roofline")
    rows = view("roofline")["rows"]
    assert assert_report_is_printed(page) == len(rows) and page.texts(".verdict") == [view("roofline")["verdict"]]
    picture = ElementTree.parse(page.save("#svg-roofline", "clocktick-roofline.svg")).getroot()
    places = {(text.get("text-anchor"), text.text): text for text in picture.iter(f"{SVG}text")}
    letters = {row["function"]: row["point"] for row in rows}
    # `blocked` has no traffic from memory, so it stands at its FLOPs per byte of L2.
    for function, anchor, axis, value in [("triad", "middle", "x", 8 / 128), ("triad", "end", "y", 1),
                                          ("blocked", "middle", "x", 800 / (120 * 64))]:
        one, ten = (float(places[anchor, tick].get(axis)) for tick in ("1", "10"))
        dot = float(places["middle", letters[function]].get(axis))
        assert 10 ** ((dot - one) / (ten - one)) == pytest.approx(value, rel=0.01)
    page.click('.dot[aria-label*="triad"] text')
    assert page.texts("#function option:checked")[0].startswith("triad")
    assert page.texts("#lines .linked .position") == ["10"]


def test_misses_are_shown_by_array_and_beside_the_source(page):
    result = mixed()
    location = result.at(result.loop("gather", SUM, 10**9, 100))
    for array, misses in ("fields::u", 4e8), ("model.c:7", 2e8):
        result.measure(result.misses["l1-misses"], location=location, value=int(misses), cluster=7,
                       data=result.add("names", text=array))
    show(page, result, "view=memory")
    assert [row[:2] for row in page.table("#misses-data")[:3]] == [
        ["fields::u", "400M"], ["[no data]", "321M"], ["model.c:7", "200M"]]
    page.click("#misses-data a")
    assert [row[0] for row in page.table("#hotspots")] == ["gather"]
    page.open("clocktick.html", "view=source&function=blocked&module=model")
    assert page.texts(".pane:last-child h2 .beside") == ["l1-misses", "l2-misses", "llc-misses"]
    assert page.texts("#lines .beside") == ["120M", "10.0M", ""] == page.texts("#assembly .beside")[:3]


def test_the_mix_saves_as_a_figure(page):
    open_exact(page, "view=timeline")
    phases = view("phases", EXACT)["rows"]
    picture = ElementTree.parse(page.save("#svg-mix", "clocktick-mix.svg")).getroot()
    texts = {text.text for text in picture.iter(f"{SVG}text")}
    assert {"integer", "40%", *(f"{row['phase']} {row['label']}" for row in phases)} <= texts
    assert all(box.get("fill").startswith("rgb") for box in picture.iter(f"{SVG}rect"))
    tips = page.evaluate("[...document.querySelector('span.mix').children].map((part) => part.title)")
    assert f"integer: {100 * phases[0]['integer'] / phases[0]['instructions']:.1f}%" in tips


def test_a_comparison_is_written_as_a_page(page):
    before = [sampled(f"a{n}.ctk", {"jumpy": 2000 + 700 * n, AWKWARD_BYTES: 1000}) for n in range(4)]
    after = [sampled(f"b{n}.ctk", {"jumpy": 2600 + 700 * n, AWKWARD_BYTES: 500}) for n in range(4)]
    assert "jumpy" in run("diff", "--before", *before, "--after", *after, "--html", "diff.html").stdout
    page.open("diff.html")
    assert [row[:7] for row in page.table("#changes")] == [
        ["jumpy", "model", "3.05M", "3.65M", "+600k", "+19.7%", "within the runs' spread"],
        [AWKWARD, "model", "1.00M", "500k", "-500k", "-50.0%", "beyond the runs' spread"]]
    assert page.texts("#changes .deviation")[0] == "±29.6%" and not page.all("img")
    page.click("#noise-hidden")
    assert [row[0] for row in page.table("#changes")] == [AWKWARD]
    page.open("diff.html", "by=module")
    assert page.table("#changes")[0][:4] == ["model", "4.05M", "4.15M", "+100k"]
    assert page.table("#totals")[0][:4] == ["cycles", "4.05M", "4.15M", "+100k"]
    Path("mine.html").write_text("mine")
    assert "would be lost" in run("diff", before[0], after[0], "--html", "mine.html", status=2).stderr
