"""--format svg: the shapes have the sizes that the numbers ask for, and a real renderer draws them."""
import re
import subprocess
from xml.etree import ElementTree

import pytest

import synthetic
from harness import run, view
from profiles import AWKWARD, MILLISECOND, awkward, two_stages
from test_page_engine import STORED

SVG = "{http://www.w3.org/2000/svg}"
EXACT = STORED / "exact.ctk"


def figure(*arguments):
    return ElementTree.fromstring(run(*arguments, "--format", "svg").stdout)


def texts(picture):
    return [text.text for text in picture.iter(f"{SVG}text")]


def tipped(picture, tag):
    return [(shape[0].text, shape) for shape in picture.iter(SVG + tag) if len(shape)]


def points(path):
    return [(float(x), float(y)) for x, y in re.findall(r"[ML]([-\d.]+) ([-\d.]+)", path.get("d"))]


def area(path):
    corners = points(path)
    return abs(sum(a[0] * b[1] - a[1] * b[0] for a, b in zip(corners, corners[1:] + corners[:1]))) / 2


def test_flame_graph_stands_each_function_on_its_caller():
    two_stages().save()
    picture = figure("report", "--tree")
    assert picture.get("width") == "89.0mm" and texts(picture)[0] == "cpu-clock by call path"
    frames = {tip.split(":")[0]: {name: float(shape.get(name)) for name in ("x", "y", "width", "height")}
              for tip, shape in tipped(picture, "rect")}
    shares = {name: frame["width"] / frames["main"]["width"] for name, frame in frames.items()}
    assert shares == pytest.approx(dict(main=1, advect=2 / 3, solve=1 / 3, exp=1 / 12), abs=0.001)
    assert frames["exp"]["x"] == frames["solve"]["x"] > frames["advect"]["x"]
    assert frames["exp"]["y"] + frames["exp"]["height"] == frames["solve"]["y"]
    assert "share of cpu-clock (%)" in texts(picture) and "3,000 samples" in " ".join(texts(picture))
    assert figure("report", "--tree", "--width", 183).get("width") == "183.0mm"
    assert "Selection: where phase=2, time 2:" in texts(figure(*"report --tree --where phase=2 --time 2:".split()))


def test_timeline_stacks_its_keys_against_a_true_axis():
    two_stages().save()
    picture = figure("timeline", "--by", "function", "--buckets", 30)
    shapes = dict(tipped(picture, "path"))
    whole = sum(map(area, shapes.values()))
    assert {name: area(shape) / whole for name, shape in shapes.items()} == pytest.approx(
        dict(advect=2 / 3, solve=1 / 4, exp=1 / 12), abs=0.002)
    assert {"time (s)", "cpu-clock per bucket (ms, sampled)", *shapes} <= set(texts(picture))
    ticks = {(text.get("text-anchor"), text.text): text for text in picture.iter(f"{SVG}text")}
    heights = [y for _, y in points(shapes["advect"])]
    per_100_ms = float(ticks["end", "0"].get("y")) - float(ticks["end", "100"].get("y"))
    assert max(heights) - min(heights) == pytest.approx(per_100_ms, abs=0.1)
    assert max(x for x, y in points(shapes["advect"]) if y < max(heights)) == pytest.approx(
        float(ticks["middle", "2"].get("x")), abs=0.1)


def test_timeline_gives_a_ratio_lines_and_each_column_a_plot():
    two_stages().save()
    picture = figure("timeline", "--by", "thread", "--metric", "rate=page-faults/cpu-clock", "--sort", "rate")
    assert tipped(picture, "path") == [] and "Missing values are left blank." in " ".join(texts(picture))
    labels = texts(figure("timeline"))
    assert {"page-faults per bucket (sampled)", "os.resident-memory (bytes, counted)"} <= set(labels)
    assert labels.count("time (s)") == 1


def test_mix_bars_have_the_shares_of_the_table():
    table = view("phases", EXACT)
    bars = {}
    for tip, shape in tipped(figure("phases", EXACT), "rect"):
        bars.setdefault(shape.get("y"), {})[tip.split(":")[0]] = float(shape.get("width"))
    rows = [row for row in table["rows"] if row["instructions"] > row["spin-wait"]]
    assert len(bars) == len(rows) + (len(rows) > 1)
    for row, bar in zip(rows, bars.values()):
        counted = row["instructions"] - row["spin-wait"]
        assert {part: width / sum(bar.values()) for part, width in bar.items()} == pytest.approx(
            {part: row[part] / counted for part in bar}, abs=0.003)


def test_no_two_series_look_alike_in_grey():
    result = synthetic.Result()
    event = result.event("cycles")
    for number in range(20):
        location = result.at(result.function(f"f{number}"))
        result.measure(event, time=number * MILLISECOND, value=100 - number, location=location)
    result.save()
    picture = figure("timeline", "--by", "function", "--top", 0)
    patterns = {f"url(#{pattern.get('id')})": pattern for pattern in picture.iter(f"{SVG}pattern")}
    greys = {}
    for _, shape in tipped(picture, "path"):
        pattern = patterns.get(shape.get("fill"), [shape, {}])
        red, green, blue = bytes.fromhex(pattern[0].get("fill")[1:])
        greys.setdefault(pattern[1].get("d"), []).append(0.3 * red + 0.59 * green + 0.11 * blue)
    assert sum(map(len, greys.values())) == 15 and "6 others" in texts(picture)
    assert all(b - a > 45 for same in greys.values() for a, b in zip(sorted(same), sorted(same)[1:]))


@pytest.mark.parametrize("command", [("report", "--tree"), ("timeline", "--by", "function")], ids=lambda c: c[0])
def test_names_stay_text(command):
    result = awkward()
    result.measure(1, 50, location=result.at(result.function("]]>&\uffff" + "長" * 500)), stack=1)
    result.save()
    text = run(*command, "--format", "svg").stdout
    picture = ElementTree.fromstring(text)
    assert any(tip.text.startswith(AWKWARD) for tip in picture.iter(f"{SVG}title"))
    tags = {element.tag[len(SVG):] for element in picture.iter()}
    assert tags <= {"svg", "title", "desc", "defs", "pattern", "g", "rect", "path", "text"}
    assert subprocess.run(["rsvg-convert"], input=text.encode(), capture_output=True).stdout.startswith(b"\x89PNG")


@pytest.mark.parametrize("arguments, status, words", [
    ("report", 2, "needs --tree"),
    ("loops", 2, "this view has no figure"),
    ("phases", 1, "needs exact counts"),
    ("report --tree --where function=absent", 1, "nothing to draw"),
    ("report --tree --metric r=page-faults/cpu-clock --sort r", 2, "adds up"),
    ("timeline --width 3", 2, "at least 50"),
])
def test_refusals(arguments, status, words):
    two_stages().save()
    done = run(*arguments.split(), "--format", "svg", status=status)
    assert words in done.stderr and done.stdout == ""
