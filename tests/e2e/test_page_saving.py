"""Saves the page's tables and charts, and prints it."""
import csv
import struct
from xml.etree import ElementTree

import pytest

import synthetic
from harness import view
from profiles import AWKWARD, LOOP, awkward, two_stages
from test_page import VIEWS, show

SVG = "{http://www.w3.org/2000/svg}"


def saved_table(page, name):
    with page.save(f"#csv-{name}", f"clocktick-{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_a_table_saves_and_copies_every_row_in_full(page):
    result = awkward()
    for number in range(120):
        result.measure(1, value=1234567 + number, location=result.at(result.function(f"f<{number}, int>")))
    show(page, result, "view=hotspots")
    rows = [["function", "module", "cpu-clock"]] + [
        [row["function"], "model", str(row["cpu-clock"])] for row in view("report")["rows"]]
    rows[-1][0] = "'" + AWKWARD
    assert saved_table(page, "hotspots") == rows
    page.evaluate("void (navigator.clipboard.writeText = async (text) => (window.copied = text))")
    page.click("#copy-hotspots")
    assert list(csv.reader(page.evaluate("window.copied").splitlines(), delimiter="\t")) == rows


def test_every_table_has_its_buttons(page):
    show(page, two_stages(), "")
    assert saved_table(page, "totals")[1] == ["cpu-clock", "3000000000", "ns", "sampled"]
    assert saved_table(page, "function")[1][:2] == ["advect", "2000000000"]
    for name in VIEWS:
        page.click(f"#tab-{name}")
        assert len(page.all("main table")) == len(page.all("[id^=csv-]"))
    page.click("#tab-timeline")
    assert [float(row[3]) for row in saved_table(page, "phases")[1:]] == [2e9, 1e9]


def test_charts_save_as_svg_and_png(page):
    show(page, two_stages(), "view=flame&where=phase=2")
    picture = ElementTree.parse(page.save("#svg-flame", "clocktick-flame.svg")).getroot()
    assert picture.find(f"{SVG}text").text == "cpu-clock by call path: 1 s in all, phase=2"
    widths = {box[0].text: float(box.get("width")) for box in picture.iter(f"{SVG}svg")}
    assert widths["exp"] / widths["solve"] == pytest.approx(0.25, abs=0.001)
    page.click("#tab-timeline")
    picture = ElementTree.parse(page.save("#svg-timeline", "clocktick-timeline.svg")).getroot()
    assert {"1 s", "solve", "exp"} <= {text.text for text in picture.iter(f"{SVG}text")}
    png = page.save("#png-timeline", "clocktick-timeline.png").read_bytes()
    assert struct.unpack(">I", png[16:20])[0] == pytest.approx(3 * float(picture.get("width")), abs=3)


def test_printing_gives_every_instruction(page):
    result = synthetic.Result()
    result.measure(result.event("cycles"), location=result.at(result.function("long", LOOP * 100)))
    show(page, result, "view=source")
    page.evaluate("addEventListener('beforeprint', () => (window.printed = document.querySelectorAll('.row').length))")
    pages = page.driver.execute_cdp_cmd("Page.printToPDF", {"pageRanges": "6"})
    assert pages["data"] and page.evaluate("window.printed") == 401
    assert len(page.all(".row")) < 100
