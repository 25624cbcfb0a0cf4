"""Drives the page in Chromium. Its numbers are held to arithmetic and to report's."""
import base64
import gzip
import platform
import re
import shlex
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

import synthetic
from harness import program, run, view
from profiles import AWKWARD, SECOND, awkward, rare_blocks, two_stages, uneven_rank
from test_brevity import deep_tree

VIEWS = ["summary", "timeline", "hotspots", "flame", "source", "loops", "memory", "roofline", "analyses"]
SCRIPT = "import json, zlib\nfor _ in range({}): zlib.compress(json.dumps([[n] for n in range(9000)]).encode())"


def show(page, result, fragment, *options):
    result.save()
    run("export", *options)
    page.open("clocktick.html", fragment)


def in_full(*columns):
    return "".join(f"&show=digits={column}" for column in columns)


def busiest_time(column):
    """On a loaded machine, a fixed range might end before the program starts."""
    busiest = max(view("timeline", "--buckets", 5)["rows"], key=lambda row: row[column] or 0)
    return f"&time={busiest['start']}:{busiest['end']}"


def assert_table_is_reports(page, key, columns, estimated=False):
    """Runs the command that the page prints under its table."""
    command = shlex.split(page.texts("#command")[0])
    rows = [row for row in view(*command[1:])["rows"] if any(row[column] for column in columns)]
    shown = page.table("#hotspots")
    assert shown and len(shown) == min(len(rows), 100)
    names = page.texts("#hotspots th.number .sort")
    rows.sort(key=lambda row: -row[columns[0]])
    for column in columns if len(rows) <= 100 else columns[:1]:
        at = [name.rstrip("↓") for name in names].index(column) - len(names)
        values = sorted(float(row[at].replace(",", "")) for row in shown if row[at] != "–")
        assert values == pytest.approx(sorted(row[column] for row in rows[:100] if row[column] is not None),
                                       rel=1e-6 if estimated else 0, abs=1 if estimated else 0.5)
    if key == "function":
        assert {(row[0], row[1]) for row in shown} <= {(row["function"], row["module"]) for row in rows}


def assert_phases_are_the_terminal_s(page):
    phases = [row for row in view("phases")["rows"] if row["seconds"]]
    page.open("page.html", "view=timeline")
    gflops = page.texts("#phases th").index("gflops")
    shown = {row[0]: row[gflops] for row in page.table("#phases")}
    assert [float(shown[f"{row['phase']} {row['label']}"]) for row in phases] == pytest.approx(
        [row["gflops"] for row in phases], rel=0.01)
    switches = page.texts("#phase-counters th").index("context-switches")
    shown = {row[0]: row[switches] for row in page.table("#phase-counters")}
    for row in phases:
        if row["os.context-switches"] is not None and row["os.context-switches"] < 1000:
            assert int(shown[f"{row['phase']} {row['label']}"]) == row["os.context-switches"]


def test_a_phase_and_a_range_filter_the_other_views_and_back_undoes_them(page):
    show(page, two_stages(), "view=timeline")
    page.click("#timeline .band[data-phase='2']")
    page.click("#tab-hotspots")
    assert page.table("#hotspots") == [["solve", "model", "750 ms", "1.00k"], ["exp", "libm.so.6", "250 ms", "0"]]
    page.click("#tab-flame")
    assert page.texts(".frame") == ["all", "main", "solve", "exp"]
    page.click("#clear")
    page.drag("#overview", 0.5, 0.8)
    start, end = (float(page.one(field).get_attribute("value")) for field in ("#time-from", "#time-to"))
    assert (start, end) == pytest.approx((1.5, 2.4), abs=0.02)
    page.click("#tab-hotspots")
    rows = {row[0]: row[2] for row in page.table("#hotspots")}
    assert rows["advect"] == f"{round(1000 * (2 - start))} ms"
    assert page.texts("tr.total .figure")[0] == f"{round(1000 * (end - start))} ms"
    bookmark = page.driver.current_url.split("#")[1]
    page.open("clocktick.html", bookmark)
    assert {row[0]: row[2] for row in page.table("#hotspots")} == rows
    page.click("#clear")
    assert page.texts("tr.total .figure")[0] == "3 s"
    page.driver.back()
    page.settle()
    assert {row[0]: row[2] for row in page.table("#hotspots")} == rows


def test_formats_ratios_sorting_and_search(page):
    show(page, two_stages(), "view=hotspots", "--metric", "rate=1e9 * page-faults / cpu-clock")
    assert page.texts("tbody .share")[0] == "66.7%" and page.texts("tbody .margin")[0] == "±1.7"
    for name, text in ("Scientific", "2.00e9"), ("Percent", "66.7%"), ("Raw samples", "2,000"), ("Count", "2 s"):
        page.click("#menu-cpu-clock")
        page.click(".menu .item", name)
        assert page.table("#hotspots")[0][2] == text
    page.click("#menu-page-faults")
    assert "300 samples, each standing for 10 events" in page.texts(".about")[0]
    assert len(page.texts(".about p")) > 3
    page.click(".menu .item", "cpu-clock")
    assert [row[4:] for row in page.table("#hotspots")] == [["500", "5.00e-7"], ["1.33k", "0.00000133"], ["~0", "~0"],
                                                            ["–", "–"]]
    page.click("#sort-function")
    assert [row[0] for row in page.table("#hotspots")] == ["advect", "exp", "limit", "solve"]
    page.press("/", "LIBM")
    assert [row[0] for row in page.table("#hotspots")] == ["exp"]


@pytest.mark.parametrize("names", [("cycles:pp", "instructions:pp"), ("Clockticks", "Instructions Retired")])
def test_ratios_find_their_events_under_any_spelling(page, names):
    result = synthetic.Result()
    location = result.at(result.function("solve"))
    for name, count in zip(names, (400, 100)):
        result.measure(result.event(name), count, location=location)
    show(page, result, "view=hotspots")
    assert [float(text) for text in page.table("#hotspots")[0][-2:]] == [0.25, 4]


def test_down_to_a_source_line_and_between_the_two_skids(page):
    show(page, two_stages(), "view=hotspots&by=line")
    page.click("#hotspots a", "model.c:11")

    def selected(pane):
        return page.texts(f"#{pane} [aria-selected=true] :is(.figure, .position, .text)")

    assert selected("lines") == ["500 ms", "11", "statement_11();"]
    assert selected("assembly")[:2] == ["500 ms", "2004"] and selected("assembly")[2].startswith("mulpd")
    page.click("#skid-raw")
    assert selected("lines")[0] == "1.50 s"
    page.click("#assembly .row", "500 ms")
    assert selected("lines") == ["500 ms", "12", "statement_12();"]
    assert "inlined from limit" in page.texts("#focus")[0] and len(page.all(".arrows .selected")) == 1
    page.press(Keys.ENTER)
    assert selected("assembly")[0] == "2000"


def test_flame_graph_by_keyboard(page):
    show(page, two_stages(), "skid=raw")
    page.press("4")
    page.one("#flame").send_keys(Keys.DOWN, Keys.DOWN, Keys.RIGHT)
    assert page.texts("#frame-status > *")[:2] == ["solve", "1 s, 33.3% · 1,000 samples · 750 ms in itself"]
    page.press(Keys.ENTER)
    assert page.texts(".frame") == ["all", "main", "solve", "exp"]
    page.press(Keys.ESCAPE, "/", "l")
    assert page.texts(".frame.match") == ["solve", "limit"] and page.texts("#found")[0].startswith("50.0%")
    page.click("#flame-inverted")
    page.click(".frame", "exp")
    assert page.texts(".frame") == ["all", "exp", "solve", "main"]


def test_the_flame_graph_folds_the_kernel_until_it_is_clicked(page):
    show(page, deep_tree(), "view=flame&skid=raw")
    assert "entry (folded)" in page.texts(".frame") and "vfs_write" not in page.texts(".frame")
    page.click(".frame", "entry (folded)")
    assert page.texts(".frame") == ["all", "main", "save", "entry", "vfs_write", "copy"]


def test_sampled_python_has_reports_numbers(page):
    run("record", "-g", "-e", "cpu-clock,page-faults", "--html", "page.html", "--", "/usr/bin/python3", "-c",
        SCRIPT.format(40))
    columns = ["cpu-clock", "page-faults"]
    for key, selection in [("function", ""), ("function", "&skid=raw"), ("address", busiest_time("cpu-clock")),
                           ("module", "&where=phase=1"), ("class", ""), ("phase", ""), ("cpu", "&where=class=integer")]:
        page.open("page.html", f"view=hotspots&by={key}{selection}{in_full(*columns)}")
        assert_table_is_reports(page, key, columns)

    tree = view("report", "--tree")["rows"]
    page.open("page.html", "view=flame")
    for _ in range(6):
        page.one("#flame").send_keys(Keys.DOWN)
        name, figures = page.texts("#frame-status > *")[:2]
        samples = float(re.search(r"([\d,.]+) samples?", figures)[1].replace(",", ""))
        assert any(row["function"] == name and abs(row["cpu-clock"] / 1e6 - samples) <= 0.5 for row in tree)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
def test_exact_counts_have_reports_numbers(page):
    run("record", "--exact", "--html", "page.html", "--", program("phases/kinds.c"), 5, 20)
    columns = ["instructions", "flops", "load-bytes", "branches", "cpu-clock"]
    for key, selection in [("function", ""), ("class", "&where=phase=1"), ("phase", ""),
                           ("extension", busiest_time("instructions"))]:
        page.open("page.html", f"view=hotspots&by={key}{selection}{in_full(*columns)}")
        assert_table_is_reports(page, key, columns, estimated="time=" in selection)
    assert page.texts(".subtitle")[0] == "estimated"
    assert_phases_are_the_terminal_s(page)
    assert page.evaluate("document.getElementById('phase-counters').offsetWidth") < 1000
    for name in VIEWS:
        page.click(f"#tab-{name}")


def test_an_estimate_of_rare_instructions_is_rounded_once(page):
    show(page, rare_blocks(), "view=hotspots&time=0:0.3" + in_full("instructions"))
    assert [row[:3] for row in page.table("#hotspots")] == [["in_every_cluster", "model", "3"]]
    assert_table_is_reports(page, "function", ["instructions"])


def test_ranks_and_counts_that_belong_to_no_function(page):
    for rank in range(2):
        result = two_stages(rank=rank)
        if rank == 0:
            reads = result.event("reads", method=synthetic.COUNTED)
            result.measure(reads, time=3 * SECOND, span=3 * SECOND, value=600, thread=0)
        result.save(f"{rank}.ctk")
    run("export", "0.ctk", "1.ctk")
    page.open("clocktick.html", "view=hotspots&by=rank")
    assert page.table("#hotspots") == [["0", "3 s", "3.00k", "600"], ["1", "3 s", "3.00k", "–"]]
    page.click("#hotspots a", "1")
    assert page.table("#hotspots")[0] == ["advect", "model", "2 s", "1.00k", "–"]
    page.open("clocktick.html", "view=timeline")
    assert page.texts(".labels .worker") == ["rank 0", "rank 1"]
    assert page.texts(".labels .counter span") == ["os.resident-memory", "peak 5.00 MB", "reads", "peak 200/s"]


def test_the_spread_over_ranks_is_reports(page):
    files = [uneven_rank(rank).save(f"{rank}.ctk") for rank in range(3)]
    run("merge", "-o", "job.ctk", *files)
    for results in files, ["job.ctk"]:
        run("export", *results)
        page.open("clocktick.html")
        assert page.table("#imbalances") == [["radiate", "0", "30 ms", "60 ms", "2", "100.0%"]]
    page.click("#tab-hotspots")
    page.click("[id='sort-cpu-clock:imbalance']")
    assert page.table("#hotspots") == [["radiate", "model", "90 ms", "0", "30 ms", "60 ms", "2", "100.0%"],
                                       ["advect", "model", "300 ms", "100 ms", "100 ms", "100 ms", "0", "0.0%"]]
    for selection in "where=host=node0", "time=0.05:0.12":
        page.open("clocktick.html", f"view=hotspots&{selection}{in_full('cpu-clock')}")
        rows = view(*shlex.split(page.texts("#command")[0])[1:])["rows"]
        assert [[float(text.replace(",", "")) for text in row[3:7]] for row in page.table("#hotspots")] == [
            pytest.approx([row[f"cpu-clock:{member}"] for member in ("min", "mean", "max", "max-rank")], abs=0.5)
            for row in rows]
    assert [row[-1] for row in page.table("#hotspots")] == ["0.0%", "~50.0%"]
    page.open("clocktick.html", "view=hotspots&where=rank=1")
    assert not page.all(".spread")


def test_awkward_names_stay_text_and_fit_a_narrow_window(page):
    show(page, awkward(), "theme=dark")
    for name in VIEWS:
        page.click(f"#tab-{name}")
        assert AWKWARD in page.texts("main")[0] and not page.all("img")
        assert page.driver.execute_script(
            "return [document.body, document.querySelector('main')].every((box) => box.scrollWidth <= box.clientWidth)")
    page.click("#tab-source")
    assert page.texts("#lines .text") == [AWKWARD] and page.texts("h1") == [AWKWARD]
    page.open("clocktick.html", "view=hotspots&by=thread")
    page.click("#hotspots a")
    assert page.table("#hotspots") == [[AWKWARD, "model", "200 µs"]]


def test_empty_results_and_stale_bookmarks_are_harmless(page):
    empty = synthetic.Result()
    empty.event("cycles")
    empty.save("empty.ctk")
    run("export", "empty.ctk", "-o", "empty.html")
    show(page, two_stages(), "")
    stale = "by=x&sort=x&time=9:1&zoom=99.x&ratio=8/9&event=x&show=x&function=x&line=7:7&window=a&where=x=y"
    for path, settings in ("empty.html", ""), ("clocktick.html", stale), ("clocktick.html", "where=thread=gone"):
        page.open(path, settings)
        for name in VIEWS:
            page.click(f"#tab-{name}")
            assert page.all("main .content > *")


def test_source_text_is_only_what_is_shown_and_can_be_left_out():
    def lines(*options):
        packed = re.search(r'gzip">([^<]*)', run("export", "-o", "-", *options).stdout)[1]
        return {int(line) for line in re.findall(rb"statement_(\d+)", gzip.decompress(base64.b64decode(packed)))}

    two_stages().save()
    assert lines() == set(range(6, 55))
    assert lines("--no-sources") == set()
    assert not Path("-").exists()
