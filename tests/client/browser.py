"""A report in headless Chromium, as a user would handle it."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,1040"
)


def start_chromium():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Needs chromium and chromedriver.")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in _FLAGS.split():
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Page:
    def __init__(self, driver, folder):
        self.driver, self.folder = driver, folder
        behaviour = {"behavior": "allow", "downloadPath": str(folder)}
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        self.address = (folder / "report.html").as_uri()

    def open(self, graph, positions=None):
        graph.save(self.folder / "report.html", positions=positions)
        self.driver.get(self.address)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        script = f"return [...document.querySelectorAll(arguments[0])].map(each => {expression})"
        return self.driver.execute_script(script, selector)

    def texts(self, selector):
        return self.each(selector, "each.textContent")

    def drawn(self, kind):
        """The numbers of the nodes or edges that can be seen."""
        shown = f"each.getBoundingClientRect().width ? Number(each.dataset.{kind}) : null"
        return sorted(each for each in self.each(f".{kind}", shown) if each is not None)

    def press(self, text, within="body"):
        """Click the button whose text starts so."""
        index = [each.startswith(text) for each in self.texts(f"{within} button")].index(True)
        self.driver.find_elements(By.CSS_SELECTOR, f"{within} button")[index].click()

    def choose(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def mouse(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def column(self, name):
        """The cells under a heading of the open tab's first table."""
        place = self.texts("#section thead th").index(name) + 1
        return self.texts(f"#section .scroller:nth-of-type(2) tbody td:nth-child({place})")

    def wait(self, is_done):
        WebDriverWait(self.driver, 20, 0.02).until(lambda _: is_done())

    def download(self, name, button=None):
        self.press(button or name)
        path = self.folder / name
        self.wait(lambda: path.exists() and path.stat().st_size)
        return path

    def requests(self):
        """What the page has asked for since the last call, other than itself."""
        events = [
            json.loads(each["message"])["message"] for each in self.driver.get_log("performance")
        ]
        return [
            event["params"]["request"]["url"]
            for event in events
            if event["method"] == "Network.requestWillBeSent"
            and event["params"]["documentURL"] == self.address
            and not event["params"]["request"]["url"].startswith(("data:", self.address))
        ]
