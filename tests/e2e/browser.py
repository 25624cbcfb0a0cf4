"""Drives a page in Chromium."""
import json
import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage"]
# Resolves once the page has handled what came before and painted it.
SETTLE = "requestAnimationFrame(() => setTimeout(arguments[0]))"


class Browser:
    def __init__(self, width=1280, height=800):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.resize(width, height)
        self.opened = set()

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    dict(width=width, height=height, deviceScaleFactor=1, mobile=False))

    def open(self, path, fragment=""):
        address = Path(path).resolve().as_uri()
        self.opened.add(address)
        self.driver.get("about:blank")
        self.driver.get(f"{address}#{fragment}")
        WebDriverWait(self.driver, 60, 0.02).until(lambda _: self.all("nav"))
        self.settle()

    def settle(self):
        self.driver.execute_async_script(SETTLE)

    def back(self):
        self.driver.back()
        self.settle()

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.textContent)", selector)

    def click(self, selector, text=None):
        """Clicks the first match, or the first whose text starts with `text`."""
        index = 0 if text is None else [each.startswith(text) for each in self.texts(selector)].index(True)
        self.all(selector)[index].click()
        self.settle()

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()
        self.settle()

    def drag(self, selector, start, end):
        """Between two shares of an element's width, along its top."""
        box = self.one(selector).rect
        actions = ActionChains(self.driver, duration=0)
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(box["x"] + start * box["width"], box["y"] + 10).pointer_down()
        pointer.move_to_location(box["x"] + end * box["width"], box["y"] + 10).pointer_up()
        actions.perform()
        self.settle()

    def hover(self, selector, share):
        """Points at a share of an element's width, and gives the cells of the tooltip."""
        box = self.evaluate("(arguments[0].scrollIntoView({block: 'center'}), arguments[0].getBoundingClientRect())",
                            self.one(selector))
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(box["x"] + share * box["width"], box["y"] + 5)
        actions.perform()
        self.settle()
        return self.texts("#tooltip td")

    def table(self, selector):
        """The text of each cell; of a cell with a bar, only its figure."""
        return self.driver.execute_script(
            """return [...document.querySelectorAll(arguments[0] + ' tbody tr')].map((row) => [...row.cells].map(
                   (cell) => (cell.querySelector('.figure, a, button') ?? cell).textContent))""", selector)

    def save(self, selector, name):
        """Clicks a button, and gives the path of the file that it saves."""
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", dict(behavior="allow", downloadPath=os.getcwd()))
        self.click(selector)
        WebDriverWait(self.driver, 30, 0.02).until(lambda _: Path(name).exists() and Path(name).stat().st_size)
        return Path(name)

    def complaints(self):
        """Whatever the console has said, and every request for more than the page itself, since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        requests = [event["params"]["request"]["url"] for event in events
                    if event["method"] == "Network.requestWillBeSent"]
        return ([entry["message"] for entry in self.driver.get_log("browser")]
                + [url for url in requests if url not in self.opened and not url.startswith("data:")])
