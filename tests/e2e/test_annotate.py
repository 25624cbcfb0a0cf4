"""Skid correction and annotate, on a real kernel."""
import csv
import io
import platform
import re
import subprocess

import pytest

from harness import PROGRAMS, program, run, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


def tool(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def loops(tmp_path_factory):
    result = tmp_path_factory.mktemp("loops") / "loops.ctk"
    run("record", "-o", result, "-e", "cpu-clock:u", "-F", "4000", "--", program("skid/loops.c"))
    return result


def rows_of(result, function, *options):
    return view("annotate", result, "--function", function, *options)["rows"]


def total(rows):
    return sum(row["cpu-clock:u"] for row in rows)


def line_of(file, comment):
    lines = (PROGRAMS / "skid" / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if comment in line)


@pytest.mark.parametrize("function, culprit", [("chase", r"mov +r\w+, qword ptr \[r\w+\]"), ("divide", "div ")])
def test_the_slow_instruction_gets_its_loop(loops, function, culprit):
    corrected, raw = rows_of(loops, function), rows_of(loops, function, "--skid", "raw")
    [index] = [i for i, row in enumerate(corrected) if re.match(culprit, row["instruction"])]
    assert corrected[index]["cpu-clock:u"] >= 0.9 * total(corrected)
    assert "moved" in corrected[index]["marks"]
    assert raw[index + 1]["cpu-clock:u"] >= 0.9 * total(raw)
    assert not any(row["marks"] for row in raw)


def test_correction_loses_nothing(loops):
    corrected, raw = (view("report", loops, "--by", "address", "--skid", mode)["rows"]
                      for mode in ("corrected", "raw"))
    assert total(corrected) == pytest.approx(total(raw))


def test_instructions_agree_with_objdump(loops):
    text = tool("objdump", "--disassemble=main", "--no-show-raw-insn", program("skid/loops.c"))
    theirs = [(int(address, 16), name) for address, name in re.findall(r"^ *(\w+):\t(\w+)", text, re.M)]
    ours = [(int(row["address"], 16), row["instruction"].split()[0])
            for row in rows_of(loops, "main", "--syntax", "att")]
    assert [address for address, _ in ours] == [address for address, _ in theirs]
    assert [pair for pair in zip(ours, theirs) if pair[0] != pair[1] and not pair[0][1].startswith("nop")] == []


def test_targets_callees_and_variables_are_named(loops):
    rows = rows_of(loops, "scramble")
    text = "\n".join(row["instruction"] for row in rows)
    assert "[rip+grand_total]" in text and "fs:[thread_total]" in text and re.search("call +rand@plt", text)
    assert set(re.findall(r"\.L\d+", text)) == {row["label"] for row in rows if row["label"]} != set()


def test_inlined_and_included_source(loops):
    whole, inlined = rows_of(loops, "scramble"), rows_of(loops, "mix")
    assert inlined == [row for row in whole if row["function"] == "mix"] != []
    assert {(row["file"], row["line"]) for row in inlined if row["instruction"].startswith("div")} == {
        (str(PROGRAMS / "skid" / "mix.h"), line_of("mix.h", "the included line"))}
    reported = view("report", loops, "--where", "function=mix")["columns"]["cpu-clock:u"]["total"]
    assert view("annotate", loops, "--function", "mix")["columns"]["cpu-clock:u"]["total"] == pytest.approx(reported)

    text = run("annotate", loops, "--function", "scramble").stdout
    assert re.search(rf"loops.c:{line_of('loops.c', 'the inlined call')} .*the inlined call.*\n"
                     r".*↳ mix.h:\d+ .*the included line.*\(inlined mix\)", text)
    assert "mix, inlined into scramble" in run("annotate", loops, "--function", "mix").stdout


def test_text_frames_the_hottest_loop(loops):
    text = run("annotate", loops, "--function", "chase").stdout
    assert "not precise, corrected for skid" in text
    inside = re.search(r"┏━ hottest loop: [\d.]+% in 3 instructions\n(.*)┗━", text, re.S)[1]
    assert re.findall(r"┃ {5}(\w+)", inside) == ["mov", "sub", "jne"]
    assert "/* the load */" in inside
    assert "raw skid" in run("annotate", loops, "--skid", "raw").stdout


def test_the_default_is_the_top_of_the_report(loops):
    hottest = view("report", loops)["rows"][0]["function"]
    assert view("annotate", loops)["rows"] == rows_of(loops, hottest)
    assert view("annotate", loops, "--sort", "function")["rows"] == rows_of(loops, hottest, "--sort", "function")


def test_top_leaves_out_cold_code_and_says_so(loops):
    def addresses(text):
        return re.findall(r" ([0-9a-f]{4}) [ ┃╎] {5}\w", text)

    everything = addresses(run("annotate", loops, "--function", "main", "--top", "0").stdout)
    assert len(everything) == len(rows_of(loops, "main"))
    short = run("annotate", loops, "--function", "main", "--top", "1").stdout
    assert f"--top 0 shows the other {len(everything) - len(addresses(short))} instructions" in short
    assert rows_of(loops, "divide", "--top", "1")[0]["instruction"].startswith("div")


def test_csv_metrics_and_several_results(loops):
    options = ("--function", "divide", "--metric", "ms=cpu-clock:u/1e6")
    rows = view("annotate", loops, *options)["rows"]
    twice = list(csv.DictReader(io.StringIO(run("annotate", loops, loops, *options, "--format", "csv").stdout)))
    assert [row["instruction"] for row in twice] == [row["instruction"] for row in rows]
    assert sum(float(row["ms"] or 0) for row in twice) == pytest.approx(2 * total(rows) / 1e6)


@pytest.mark.parametrize("options, status, message", [
    (["--function", "chaes"], 2, "Did you mean 'chase'?"),
    (["--syntax", "at"], 2, "att"),
    (["--time", "1000:"], 1, "no samples pass the filters"),
])
def test_refusals(loops, options, status, message):
    assert message in run("annotate", loops, *options, status=status).stderr


def test_different_builds_are_not_added_up(loops):
    run("record", "-e", "cpu-clock:u", "--", program("skid/loops.c", "-O1"))
    assert "different builds of loops" in run("annotate", loops, "clocktick.ctk", "--function", "divide",
                                              status=1).stderr


def test_a_fortran_routine_includes_its_openmp_region():
    run("record", "--", program("skid/region.f90", "-fopenmp"), env={"OMP_NUM_THREADS": "1"})
    table = view("annotate", "--function", "SETTLE")
    hottest = max(table["rows"], key=lambda row: row[next(iter(table["columns"]))])
    assert hottest["function"] == "ocean::settle [omp region 0]" and "sqrt(" in hottest["source"]


def has_breakpoints():
    done = subprocess.run(["perf", "stat", "-e", "mem:0x1000/8:w:u", "true"], capture_output=True, text=True)
    return done.returncode == 0 and "not supported" not in done.stderr


def watch(variable, access, *options, offset=0, record=()):
    """The samples that each label of watched.S gets from a watchpoint, by address where there is no label."""
    if not has_breakpoints():
        pytest.skip("this machine has no hardware breakpoints")
    rounds = 1 if record else 50  # a burst of samples with stacks would overflow the ring
    binary = program("skid/watched.S", f"-DROUNDS={rounds}", "-no-pie", "-Wl,-z,now")
    symbols = {name: int(address, 16) for address, name in re.findall(r"^(\w+) \w (\w+)", tool("nm", binary), re.M)}
    run("record", *record, "-e", f"mem:{symbols[variable] + offset:#x}/8:{access}:u", "-c", "1", "--", binary)
    table = view("report", "--by", "address", "--where", "module=watched", *options)
    [column] = table["columns"]
    labels = {hex(address): name for name, address in symbols.items()}
    return {labels.get(row["address"], row["address"]): row[column] / rounds for row in table["rows"]}


CALLS = dict.fromkeys(["call_direct", "call_indirect", "call_to_loop_head", "call_tail_caller", "call_stub"], 1)


def test_every_sample_of_a_write_watchpoint_goes_to_its_store():
    assert watch("word_written", "w") == {"store_plain": 1, "store_before_join": 1, "store_repeated": 1}


@pytest.mark.parametrize("record", [(), ("-g",)])
def test_a_written_return_address_is_blamed_on_the_call(record):
    assert watch("return_slot", "w", record=record) == CALLS


def test_raw_samples_land_in_the_callee():
    assert watch("return_slot", "w", "--skid", "raw").items() >= {"leaf": 1, "other_leaf": 1, "countdown": 1}.items()


def test_a_read_return_address_is_blamed_on_the_callees_return():
    blamed = watch("return_slot", "rw")
    assert blamed.items() >= {"return_of_leaf": 2, "return_of_countdown": 1}.items()
    # Which function an indirect call or a stub reached is not recorded, so those two stay where they landed.
    left = [row for row in view("annotate", "--function", "main")["rows"] if "unknown" in row["marks"]]
    assert len(left) == 2 and "return_of_other_leaf" not in blamed
    assert "? some samples were left where they landed" in run("annotate", "--function", "main").stdout


@pytest.mark.parametrize("offset, label", [(0, "jump_through_table"), (8, "jump_to_function")])
def test_computed_jumps_are_found(offset, label):
    assert watch("pointers", "rw", offset=offset) == {label: 1}
