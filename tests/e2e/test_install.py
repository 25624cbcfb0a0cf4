"""`make install`, `deb` and `portable`. With CLOCKTICK_INSTALLED, what scripts/check-install made of a clone."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from browser import Browser
from harness import BUILD, ROOT, is_sanitized, run, view
from portable import INSTALLED, archive, unpack  # noqa: F401
from recording import work

pytestmark = pytest.mark.skipif(not INSTALLED and is_sanitized(), reason="a sanitized build is not for installing")


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def make(*arguments):
    """Without building: other tests are running these programs."""
    output("make", "-C", ROOT, "--assume-old=all", f"BUILD={BUILD}", *arguments, umask=0o077)


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    if INSTALLED:
        return Path(INSTALLED, "staged/opt/clocktick")
    folder = tmp_path_factory.mktemp("staged") / "with space"
    make("install", f"DESTDIR={folder}", "PREFIX=/opt/clocktick")
    return folder / "opt/clocktick"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("this is not a Debian system")
    folder = Path(INSTALLED or tmp_path_factory.mktemp("deb"))
    if not INSTALLED:
        make("deb", f"DEB_FOLDER={folder}")
    [path] = folder.glob("*.deb")
    return path


@pytest.fixture(scope="module")
def unpacked(package, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    output("dpkg-deb", "--extract", package, folder)
    return folder / "usr"


@pytest.fixture(scope="module")
def portable(archive, tmp_path_factory):  # noqa: F811
    return unpack(archive, tmp_path_factory.mktemp("portable"))


@pytest.fixture(params=["staged", "unpacked", "portable"])
def prefix(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


def test_it_runs_from_where_it_is_installed(prefix, chromium):
    clocktick, vtl = prefix / "bin/clocktick", prefix / "bin/vtl"
    if os.uname().machine == "x86_64":
        run("isa", work(), "store", 100000, tool=clocktick)
        assert view("report", "--where", "function=store", tool=clocktick)["rows"][0]["stores"] == 100000
    run("record", "--html", "page.html", work(), "early", 50, tool=clocktick)
    chromium.open("page.html", "view=hotspots")
    assert chromium.table("#hotspots")[0][0] == "early" and chromium.complaints() == []
    run("activity", "-c", "sampling", "-app", f"{work()},late 50", "run", tool=vtl)
    assert "\nlate " in run("view", "-hf", tool=vtl).stdout
    assert "IDQ.DSB_UOPS" in run("events", "dsb", "--cpu", "ivybridge", tool=clocktick).stdout


def test_man_and_bash_find_their_files(prefix):
    environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "XDG_DATA_DIRS": f"{prefix}/share", "MANWIDTH": "200"}
    assert "--stack-size BYTES" in output("man", "clocktick-record", env=environment)
    loads = ". /usr/share/bash-completion/bash_completion; _completion_loader vtl; complete -p vtl"
    assert "-F _clocktick" in output("bash", "-c", loads, env=environment)


def test_everyone_can_read_it(staged):
    assert {path.stat().st_mode & 0o777 for path in staged.rglob("*")} == {0o644, 0o755}


def test_uninstall_leaves_only_what_was_there(tmp_path):
    if INSTALLED:
        pytest.skip("the checkout is gone")
    Path("local/bin").mkdir(parents=True)
    Path("local/bin/other").touch()
    make("install", f"HOME={tmp_path}", "PREFIX=~/local")
    assert Path("local/bin/vtl").exists()
    make("uninstall", f"PREFIX={tmp_path}/local")
    assert [path.name for path in Path("local").rglob("*") if not path.is_dir()] == ["other"]


def test_lintian_has_nothing_to_say(package):
    assert output("lintian", "--fail-on", "error,warning", "--pedantic", package) == ""


def test_the_package_needs_its_libraries_and_no_checkout(package, unpacked):
    contents = (unpacked / "bin/clocktick").read_bytes()
    assert bytes(ROOT) not in contents
    libraries = {name.decode() for name in re.findall(rb"lib[\w.-]+\.so(?:\.\d+)+(?=\0)", contents)}
    assert "libpfm.so.4" in libraries  # one that is loaded on demand
    depends = [entry.split()[0] for entry in output("dpkg-deb", "--field", package, "Depends").split(",")]
    assert libraries <= {Path(line).name for line in output("dpkg", "--listfiles", *depends).splitlines()}
