"""Uses the page as a person would, with the keyboard, filters and Back, in a window 1,000 pixels wide."""
import shlex
from urllib.parse import parse_qs

import pytest
from selenium.webdriver.common.keys import Keys

import synthetic
from harness import run, view
from profiles import MILLISECOND, SECOND, counted_blocks, two_stages, uneven_rank
from test_page import show

# vfmadd231pd ymm0, ymm1, [rax+rcx*8+0x12345678]; jne to the start
WIDE_LOOP = bytes.fromhex("c4e2f5b884c878563412" "75f4")


def settings(page):
    return {name: values[0] for name, values in parse_qs(page.driver.current_url.partition("#")[2]).items()}


def printed(page):
    return view(*shlex.split(page.texts("#command")[0])[1:])


def test_a_function_with_nothing_in_the_selection_says_so(page):
    show(page, two_stages(), "view=source")
    page.click(".band[data-phase='2']")
    assert page.texts("#function-cost b") == ["750 ms"]
    page.open("clocktick.html", "view=source&function=advect&module=model")
    page.click(".band[data-phase='2']")
    for _ in "clicked", "reloaded":
        assert "nothing in this selection" in page.texts(".empty")[0] and not page.all(".row, #function-cost")
        page.open("clocktick.html", page.driver.current_url.partition("#")[2])


@pytest.mark.parametrize("fail", [lambda page: page.click(".band[data-phase='2']"), lambda page: page.press("/", "s")])
def test_no_failure_leaves_numbers_showing(page, fail):
    show(page, two_stages(), "view=hotspots")
    page.evaluate("void (window.kept = Number.prototype.toFixed, Number.prototype.toFixed = null)")
    fail(page)
    assert page.all("#failure") and not page.all("table, .extent")
    assert "toFixed" in page.complaints()[0]
    page.evaluate("void (Number.prototype.toFixed = window.kept)")
    page.click("#failure a")
    assert page.texts(".tile .figure")[0] == "3 s" and page.all("#time-from")


def test_typing_a_range(page):
    show(page, two_stages(), "view=hotspots")
    end = page.one("#time-to").get_attribute("value")
    page.click("#time-from")
    page.press("1", Keys.TAB, "2", Keys.ENTER)
    assert settings(page) == {"view": "hotspots", "time": "1:2"} and page.texts("tr.total .figure")[0] == "1 s"
    page.back()
    assert page.texts("tr.total .figure")[0] == "3 s" and page.one("#time-to").get_attribute("value") == end
    page.click("#time-from")
    page.press("0.5", Keys.TAB, "2", Keys.BACKSPACE)
    assert page.texts("tr.total .figure")[0] == "2.50 s"
    page.press("0.2")
    assert page.all(".invalid") and settings(page)["time"] == f"0.5:{end}"
    page.press(Keys.BACKSPACE * 3, "1.5")
    page.click("#hotspots a", "advect")
    assert (settings(page)["view"], settings(page)["time"]) == ("source", "0.5:1.5")


def test_links_keep_the_event_that_ranked_their_row(page):
    result = counted_blocks()
    clock = result.event("cpu-clock", unit="ns", period=MILLISECOND)
    result.measure(clock, 100, value=MILLISECOND, location=result.at(1))
    show(page, result, "")
    assert page.texts("[aria-label='Hottest functions'] h2 .dim") == ["by cpu-clock"]
    page.click("[aria-label='Hottest functions'] td a")
    assert page.texts("#function-cost b") == ["100 ms"]
    page.back()
    page.click("[aria-label='Hottest functions'] h2 a")
    assert page.texts("[aria-sort] .sort") == ["cpu-clock↓"]
    page.click("#hotspots a")
    assert page.texts("#function-cost b") == ["100 ms"]


def test_the_command_has_the_file_event_order_and_added_columns(page):
    result = two_stages()
    result.measure(result.event("Lines Read"), 70, value=3, location=1)
    run("export", result.save("my run.ctk"), "--metric", "twice=2 * page-faults")
    uneven_rank(0).save()
    page.open("clocktick.html", "view=hotspots&ratio=2/1&ratio=1/0&sort=page-faults / cpu-clock&show=hidden=cpu-clock")
    table = printed(page)
    assert list(table["columns"]) == ["page-faults", "Lines Read", "twice", "ratio1", "ratio2"]
    assert [row["function"] for row in table["rows"]][:2] == [row[0] for row in page.table("#hotspots")][:2] == [
        "solve", "advect"]
    assert table["columns"]["ratio1"]["total"] == pytest.approx(210 / 3000)
    for name in "flame", "source":
        page.open("clocktick.html", f"view={name}&event=page-faults")
        assert list(printed(page)["columns"]) == ["page-faults", "twice"]


def test_phases_that_overlap_are_explained_in_sight(page):
    result = synthetic.Result(duration=3 * SECOND)
    clock = result.event("cpu-clock", unit="ns", period=MILLISECOND)
    places = [result.at(result.function(name)) for name in ("advect", "solve")]
    for number in range(8):
        thread = result.add("threads", tid=200 + number)
        for step in range(3000):
            result.measure(clock, time=step * MILLISECOND + 1, value=MILLISECOND, thread=thread,
                           location=places[step >= 1000 * (1 + number % 2)])
    show(page, result, "view=timeline")
    seconds = sum(row["seconds"] for row in view("phases")["rows"])
    assert seconds == pytest.approx(4, abs=0.2)
    said = page.texts("#phase-times")[0].partition("at once, so the times add up to ")[2].split(" s in a run of ")
    assert float(said[0]) == pytest.approx(seconds, abs=0.01) and said[1] == "3 s."
    assert page.evaluate("document.getElementById('phase-times').getBoundingClientRect().bottom < innerHeight")


def test_one_thread_has_no_imbalance_and_the_tiles_and_menus_follow_filters(page):
    files = [uneven_rank(rank).save(f"{rank}.ctk") for rank in range(4)]
    run("export", *files)
    page.open("clocktick.html", "where=host=node1")
    assert page.texts(".tile .dim")[0] == "2 ranks, 2 threads" and page.all("#imbalances")
    assert page.texts("#only-rank option") == ["all", "2", "3"] and len(page.all("#only-thread option")) == 3
    page.click("#only-thread option:last-child")
    assert page.texts(".tile .dim")[0] == "1 rank, 1 thread" and not page.all("#imbalances")
    page.click("#tab-hotspots")
    assert not page.all(".spread") and "cpu-clock:imbalance" not in printed(page)["rows"][0]
    assert view("report", *files, "--where", "thread=model")["columns"]["cpu-clock"]["ranks"] == 4
    page.open("clocktick.html", "time=0.14:0.5")
    assert page.texts(".tile > *")[:3] == ["From 0.14 to 0.5 s", "360 ms", "2 ranks, 2 threads"]


def test_a_search_or_an_event_stays_in_its_view(page):
    show(page, two_stages(), "view=timeline&event=page-faults")
    page.click("#tab-summary")
    assert page.texts("[aria-label='Hottest functions'] h2 .dim") == ["by cpu-clock"]
    page.press("3", "/", "exp", Keys.ESCAPE)
    assert len(page.table("#hotspots")) == 1
    page.press("1")
    page.click("[aria-label='Hottest functions'] h2 a")
    assert len(page.table("#hotspots")) == 4


def test_back_returns_to_the_same_rows(page):
    result = synthetic.Result()
    event = result.event("cycles")
    for number in range(150):
        result.measure(event, value=1000 - number, location=result.at(result.function(f"f{number}")))
    show(page, result, "view=hotspots")
    page.click("#more")
    page.evaluate("document.querySelector('main').scrollTop = 3300")
    page.click("#hotspots a", "f120")
    page.back()
    assert page.evaluate("document.querySelector('main').scrollTop") == 3300


def test_names_operands_and_figures_are_whole(page):
    result = synthetic.Result()
    event, file = result.event("cycles"), result.file("/src/model.c", "x += y * z;\n" + "long " * 99 + "\n")
    for ending in "x", "y":
        name = f"ocean_tracer_advection::compute_horizontal_flux_limiter_in_direction_{ending}"
        result.measure(event, 100, location=result.at(result.function(name, WIDE_LOOP, [(0, file, 1, 0)])))
    show(page, result, "")
    for selector in "[aria-label='Hottest functions'] td a", "#hotspots td a", "#assembly":
        assert set(page.evaluate("""[...document.querySelectorAll(arguments[0])].map((box) =>
            box.scrollWidth <= box.clientWidth && box.scrollHeight <= box.clientHeight + 1)""", selector)) == {True}
        page.press("3" if "Hottest" in selector else "5")
    assert "0x12345678" in page.texts("#assembly .text")[0]
    assert page.evaluate("""(() => {
        const [pane, arrows, cost] = ['#assembly', '.arrows', '#assembly .cost'].map((s) => document.querySelector(s));
        pane.querySelector('.rows').style.width = '3000px';
        pane.scrollLeft = 120;
        arrows.style.pointerEvents = 'all';
        const {x, y} = arrows.getBoundingClientRect();
        return cost.contains(document.elementFromPoint(x + 20, y + 30));
    })()""")


def test_keys_work_at_once(page):
    show(page, two_stages(), "skid=raw")
    page.click("#tab-source")
    assert settings(page)["address"] == "2004"
    page.press("n")
    assert settings(page)["address"] == "2008"
    page.press(Keys.UP)
    assert settings(page)["address"] == "2004"
    page.press("4", "/", "sol", Keys.ESCAPE, Keys.DOWN)
    assert page.texts("#frame-status b") == ["main"] and page.texts(".frame.match") == ["solve"]
