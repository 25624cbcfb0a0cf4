"""Tab, pressed in an interactive bash."""
import os
import re
import subprocess
from pathlib import Path

from harness import BUILD, ROOT, VTL, run
from machines import become
from synthetic import Result

SHOW_LINE, ERASE_LINE = "\x14", "\x15"


def check(expected):
    """`expected` maps what is typed to the line after a Tab."""
    Path("rc").write_text(f". '{ROOT}/packaging/completion.bash'\n"
                          "bind -x '\"\\C-t\": printf \"<%s>\\n\" \"$READLINE_LINE\"'\n")
    keys = "".join(f"{typed}\t{SHOW_LINE}{ERASE_LINE}" for typed in expected)
    environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}", "INPUTRC": "/dev/null", "HISTFILE": ""}
    done = subprocess.run(["bash", "--rcfile", "rc", "-i"], input=keys, capture_output=True, text=True, timeout=120,
                          env=environment, start_new_session=True)
    assert dict(zip(expected, re.findall("^<(.*)>$", done.stdout, re.M))) == expected


def completes(*pairs):
    check({typed: typed + added for typed, added in pairs})


def test_commands_options_and_files():
    Path("first.ctk").touch()
    completes(("clocktick ann", "otate "), ("clocktick record --cali", "brate "), ("clocktick help clus", "ters "),
              ("clocktick report --format=j", "son "), ("clocktick report --by rank,mne", "monic "),
              ("clocktick report --where thr", "ead="), ("clocktick report fir", "st.ctk "),
              ("clocktick stat --analysis band", "width "), ("clocktick analyses ./fir", "st.ctk "),
              ("clocktick record -- sha256s", "um "), ("clocktick record true --cali", ""))


def test_event_names(monkeypatch):
    become("nehalem", monkeypatch)
    completes(("clocktick record -e page-f", "aults "),
              ("clocktick stat -e cycles:u,UNC_QMC_NORMAL_READS.A", "NY "),
              ("clocktick stat -e IDQ.DSB_U", ""), ("clocktick explain --cpu ivybridge IDQ.DSB_U", "OPS"),
              ("clocktick events --cpu itaniu", "m2 "), ("vtl activity -o \"-ec en='L1D.REP", "L\" "))
    check({"clocktick stat -e l1d.rep": "clocktick stat -e L1D.REPL "})


def test_names_from_a_result_stay_text():
    result = Result()
    event = result.event("cycles")
    for name in ("ocean::advect", "odd $(touch made)"):
        result.measure(event, location=result.at(result.function(name)))
    result.save()
    completes(("clocktick annotate --function ocean::a", "dvect "), ("clocktick report --sort cy", "cles "),
              ("clocktick report --where function=od", r"d\ \$\(touch\ made\) "))
    assert not Path("made").exists()


def test_vtl():
    run("activity", "jacobi", "-c", "sampling", tool=VTL)
    completes(("vtl act", "ivity "), ("vtl activity -c call", "graph "), ("vtl view -proc", "esses "),
              ("vtl run j", "acobi "))
