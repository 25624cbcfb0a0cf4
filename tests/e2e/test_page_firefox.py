"""Every view in Firefox, which runs with no network at all. A page around ours drives it, and prints what it saw."""
import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from harness import plain_build_only, run
from profiles import two_stages
from test_page import VIEWS

OFFLINE = ["unshare", "--map-root-user", "--net"]
PREFERENCES = {"browser.dom.window.dump.enabled": True, "security.fileuri.strict_origin_policy": False}
DRIVER = """<!doctype html><iframe src="clocktick.html" width="1200" height="700"></iframe><script>
onload = async () => {
  const pause = () => new Promise((done) => setTimeout(done, 10));
  const {contentWindow: page} = document.querySelector('iframe');
  const all = (selector) => [...page.document.querySelectorAll(selector)];
  const seen = {errors: [], views: {}};
  page.addEventListener('error', ({error}) => error && seen.errors.push(`${error}`));
  try {
    while (all('main')[0].textContent.includes('Loading the profile')) await pause();
    for (const {id} of all('nav a')) {
      page.document.getElementById(id).click();
      while (`tab-${all('main')[0].dataset.view}` !== id && seen.errors.length === 0) await pause();
      seen.views[id.slice('tab-'.length)] = all('main')[0].innerText;
    }
    page.location.hash = 'view=hotspots&time=2:3';
    while (all('#extent').length === 0 && seen.errors.length === 0) await pause();
    seen.rows = all('#hotspots tbody tr').map((row) => [...row.querySelectorAll('.line > a, .figure')].map(
      (cell) => cell.textContent));
  } catch (error) {
    seen.errors.push(`${error}`);
  }
  dump(`\\nSEEN ${JSON.stringify(seen)}\\n`);
};
</script>"""


def seen_by_firefox():
    Path("driver.html").write_text(DRIVER)
    Path("profile").mkdir()
    Path("profile/user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                               for name, value in PREFERENCES.items()))
    command = [*OFFLINE, "firefox-esr", "--headless", "--no-remote", "--profile", "profile",
               Path("driver.html").resolve().as_uri()]
    with subprocess.Popen(command, env={**os.environ, "HOME": os.getcwd()}, stdout=subprocess.PIPE, errors="replace",
                          start_new_session=True) as firefox:
        deadline = threading.Timer(240, os.killpg, (firefox.pid, signal.SIGKILL))
        deadline.start()
        try:
            return next(json.loads(line[len("SEEN"):]) for line in firefox.stdout if line.startswith("SEEN"))
        finally:
            deadline.cancel()
            os.killpg(firefox.pid, signal.SIGKILL)


@plain_build_only
def test_every_view_draws():
    if subprocess.run([*OFFLINE, "true"]).returncode != 0:
        pytest.skip("user namespaces are not allowed")
    two_stages().save()
    run("export")
    seen = seen_by_firefox()
    assert seen["errors"] == [] and list(seen["views"]) == VIEWS
    assert all("advect" in seen["views"][name] for name in ("summary", "timeline", "hotspots", "flame", "source"))
    assert "statement_10" in seen["views"]["source"]
    assert seen["rows"] == [["solve", "750 ms", "1.00k"], ["exp", "250 ms", "0"]]
