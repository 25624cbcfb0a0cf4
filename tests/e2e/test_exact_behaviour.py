"""A program behaves the same under record --exact, and is followed to its end."""
import platform
import subprocess
from pathlib import Path

import pytest

from harness import BUILT_PROGRAMS, PROGRAMS, plain_build_only, program, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")
HAZARDS = sorted(path.name for path in (PROGRAMS / "exact/hazards").iterdir() if path.suffix != ".h")
LANGUAGES = PROGRAMS / "exact/languages"


def check_same(*command, status=0):
    native = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert native.returncode == status, native.stderr
    translated = run("record", "--exact", "--", *command, status=status)
    assert translated.stdout == native.stdout
    assert "natively" not in translated.stderr and "counted 0 " not in translated.stderr


@pytest.mark.parametrize("name", HAZARDS)
def test_hazard(name):
    check_same(program(f"exact/hazards/{name}", "-pthread", "-O0", "-U_FORTIFY_SOURCE"))


@pytest.mark.parametrize("linking", ["-static", "-static-pie", "-no-pie"])
def test_identity_however_it_is_linked(linking):
    check_same(program("exact/hazards/identity.c", linking))


@pytest.mark.parametrize("command", [
    ["bash", "-c", "trap 'echo caught' USR1; kill -USR1 $$; seq 999 | sort -r | head -2; exit 3"],
    ["/usr/bin/python3", "-c", "import hashlib, os; print(hashlib.sha1(b'x').hexdigest(), os.system('true')); exit(3)"],
    ["perl", "-e", "$SIG{ALRM} = sub { print 'late'; exit 3 }; $h{$_ % 7} += $_ for 1 .. 9999; kill ALRM => $$; sleep"],
    ["node", "-e", "s = 0; for (let i = 0; i < 2e7; i++) s = (s * 31 + i) | 0; console.log(s); process.exit(3)"],
], ids=lambda command: Path(command[0]).name)
def test_interpreter(command):
    check_same(*command, status=3)


def test_scripts_with_and_without_an_interpreter_line():
    for name, text in [("inner", "#!/bin/echo  one two \n"), ("outer", "#!./inner\n"), ("bare", "./outer three\n")]:
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    assert run("record", "--exact", "--", "./bare").stdout == "one two ./inner ./outer three\n"


def test_rust():
    subprocess.run(["rustc", LANGUAGES / "sum.rs"], check=True)
    check_same("./sum", status=3)


def test_go(monkeypatch):
    monkeypatch.setenv("GOCACHE", str(BUILT_PROGRAMS / "go-cache"))
    subprocess.run(["go", "build", "-o", "sum", LANGUAGES / "sum.go"], check=True)
    check_same("./sum")


@plain_build_only
def test_java():
    subprocess.run(["javac", "-d", ".", LANGUAGES / "Sum.java"], check=True)
    check_same("java", "-cp", ".", "Sum")


def test_openmp():
    check_same(program("exact/languages/sum.c", "-fopenmp"))
