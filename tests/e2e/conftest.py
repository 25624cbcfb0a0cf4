import signal

import pytest

import skips

pytest.register_assert_rewrite("harness")

# A run in the background or under nohup ignores these, and would pass that on to the programs that tests interrupt.
for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    """Each test runs in an empty directory, away from the user's own data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / ".data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setenv("CLOCKTICK_CEILINGS", "ceiling_threads=100000")  # or each test would measure them


@pytest.fixture
def without_ptrace(monkeypatch):
    """A launcher that refuses ptrace with the errno in its first argument. LeakSanitizer needs that call."""
    from harness import program
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    return program("collect/deny.c", "-DDENIED=SYS_ptrace")


@pytest.fixture(scope="session")
def chromium():
    from browser import Browser  # only the page's tests need Selenium
    browser = Browser(width=1000)
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(chromium):
    yield chromium
    assert chromium.complaints() == []


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    skips.fail_if_unlisted((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    skips.fail_if_unlisted((yield).get_result())


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter:
        passed, failed, errors, skipped = (len(reporter.stats.get(outcome, []))
                                           for outcome in ("passed", "failed", "error", "skipped"))
        print(f"{passed} passed, {failed + errors} failed" + (f", {skipped} skipped" if skipped else ""))
