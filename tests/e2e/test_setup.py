"""scripts/install-packages and the Makefile, against stand-ins for the package tools."""
import os
import shutil
import subprocess
from pathlib import Path

from harness import ROOT, plain_build_only

PACKAGES = """\
build  present   command:sh
build  absent    command:no-such-command
build  libabsent header:no/such/header.h
test   unasked   command:no-such-command
"""


def install(release, user_id=0):
    Path("scripts").mkdir(exist_ok=True)
    shutil.copy(ROOT / "scripts" / "install-packages", "scripts")
    Path("packages.txt").write_text(PACKAGES)
    Path("os-release").write_text(release)
    tools = {"dpkg-query": "echo installed present; echo config-files absent", "id": f"echo {user_id}",
             "apt-get": 'echo "apt-get $*"', "sudo": 'printf "sudo "; "$@"'}
    for name, script in tools.items():
        Path("scripts", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("scripts", name).chmod(0o755)
    environment = {**os.environ, "OS_RELEASE": "./os-release", "PATH": f"{Path.cwd()}/scripts:{os.environ['PATH']}"}
    return subprocess.run(["scripts/install-packages", "build"], capture_output=True, text=True, env=environment)


def test_debian_installs_only_what_is_missing():
    last = install('ID=debian\nVERSION_ID="12"\n').stdout.splitlines()[-1]
    assert last.startswith("apt-get install") and last.endswith("recommends absent libabsent")


def test_an_ordinary_user_goes_through_sudo():
    assert install('ID=debian\nVERSION_ID="12"\n', 1000).stdout.splitlines()[-1].startswith("sudo apt-get install")


def test_another_distribution_is_told_what_is_missing():
    done = install("ID=fedora\nVERSION_ID=40\n")
    assert done.returncode == 1 and done.stdout == ""
    assert "no-such-command" in done.stderr and "no/such/header.h" in done.stderr
    assert "present" not in done.stderr and "unasked" not in done.stderr


@plain_build_only
def test_the_unit_tests_are_built_though_cmocka_came_after_the_first_build():
    """The real Makefile and list of units, round a project of empty programs."""
    for folder in "scripts", "units", "installed":
        Path(folder).mkdir()
    shutil.copy(ROOT / "Makefile", ".")
    shutil.copy(ROOT / "tests" / "unit" / "meson.build", "units")
    for source in (ROOT / "tests" / "unit").glob("*.c"):
        Path("units", source.name).write_text("int main(void) { return 0; }\n")
    Path("meson.build").write_text("project('empty', 'c')\ncore = []\nsubdir('units')\n")
    Path("scripts/install-packages").symlink_to("/bin/true")
    environment = {"PATH": os.environ["PATH"], "PKG_CONFIG_LIBDIR": f"{Path.cwd()}/installed", "CMAKE": "false",
                   "CC": "cc"}

    subprocess.run(["make"], env=environment, check=True)
    assert not Path("build/units/test_base").exists()
    Path("installed/cmocka.pc").write_text("Name: cmocka\nDescription:\nVersion: 1\nCflags: -I/cmocka\n")
    subprocess.run(["make"], env=environment, check=True)
    assert Path("build/units/test_base").exists()
