"""Drives the HTML report in real Chromium, with real clicks and keys."""
import os
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlparse

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import evtap, wait_for

GUTTER, MARGIN = 180, 12

# Reads a copy, as Chromium warns of a canvas that is read often.
PAINTED = """
const [chart, share, name, gutter, margin, done] = arguments;
import("evtap/theme.js").then(({channels, colour}) => {
    const copy = new OffscreenCanvas(1, chart.height).getContext("2d");
    copy.drawImage(chart, -Math.floor(gutter + share * (chart.width - gutter - margin)), 0);
    const {data} = copy.getImageData(0, 0, 1, chart.height), sought = channels(colour(name));
    done([...Array(chart.height).keys()].filter((y) =>
        data[4 * y + 3] > 80 && sought.every((part, i) => Math.abs(data[4 * y + i] - part) < 12)));
});
"""


def start_chromium(profile):
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "host-resolver-rules=MAP * ~NOTFOUND", "window-size=1400,1000",
                 f"user-data-dir={profile}", *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def report(self, log, *options, status=0, address=""):
        """Makes a page of a log, and opens it."""
        evtap("report", "--html", log, "-o", "page.html", *options, status=status)
        return self.open("page.html", address)

    def open(self, page, address=""):
        self.driver.get("about:blank")
        self.driver.get(f"{Path(page).resolve().as_uri()}#{address}")
        return self.settle()

    def settle(self):
        """Waits until the view is made and painted."""
        wait_for(lambda: self.driver.execute_async_script("""
            requestAnimationFrame(() => requestAnimationFrame(() =>
                arguments[0](!document.querySelector("[aria-busy=true]"))))"""))
        return self

    def errors(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def find(self, selector):
        """The first such element that shows."""
        return self.find_all(selector)[0]

    def find_all(self, selector):
        return [one for one in self.driver.find_elements(By.CSS_SELECTOR, selector)
                if one.is_displayed()]

    def text(self, selector="main"):
        return self.find(selector).text

    def chart(self, label):
        return self.find(f'canvas[aria-label="{label}"]')

    def press(self, text):
        """Clicks the button, tab or menu with this text."""
        found = self.driver.find_elements(By.XPATH, f'//button[.="{text}"]|//summary[.="{text}"]')
        next(one for one in found if one.is_displayed()).click()
        return self.settle()

    def type(self, keys):
        ActionChains(self.driver, duration=0).send_keys(keys).perform()
        return self.settle()

    def move(self, actions, chart, share, y=None):
        """To a share of the stretch in view, and `y` pixels down the chart or else its middle."""
        box = self.driver.execute_script("return arguments[0].getBoundingClientRect()", chart)
        actions.w3c_actions.pointer_action.move_to_location(
            round(box["x"] + GUTTER + share * (box["width"] - GUTTER - MARGIN)),
            round(box["y"] + (box["height"] / 2 if y is None else y)))
        actions.w3c_actions.key_action.pause()
        return actions

    def hover(self, chart, share, y=None):
        """Returns the tooltip's text."""
        self.move(ActionChains(self.driver, duration=0), chart, share, y).perform()
        return "".join(tip.text for tip in self.find_all("#tooltip"))

    def click(self, chart, share, y=None):
        self.move(ActionChains(self.driver, duration=0), chart, share, y).click().perform()
        return self.settle()

    def drag(self, chart, start, end, holding=None):
        actions = ActionChains(self.driver, duration=0)
        if holding:
            actions.key_down(holding)
        self.move(self.move(actions, chart, start).click_and_hold(), chart, end).release()
        if holding:
            actions.key_up(holding)
        actions.perform()
        return self.settle()

    def painted(self, chart, share, colour):
        """At a share of the view, how far down each pixel of one of the page's colours lies."""
        return self.driver.execute_async_script(PAINTED, chart, share, colour, GUTTER, MARGIN)

    def call(self, module, expression):
        """Evaluates an expression in which `m` is one of the page's modules."""
        return self.driver.execute_async_script(
            f'import("evtap/{module}").then((m) => arguments[0]({expression}))')

    def address(self):
        """The settings in the address, but for the scroll position."""
        self.call("address.js", "m.save()")
        settings = parse_qsl(urlparse(self.driver.current_url).fragment)
        return {name: value for name, value in settings if name != "scroll"}

    def screenshot(self, path):
        self.driver.save_screenshot(str(path))
