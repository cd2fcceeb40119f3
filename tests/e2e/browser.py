"""Drives the HTML report in a real browser, with real clicks and keys."""
from pathlib import Path
from urllib.parse import parse_qsl, urlparse

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput

from harness import evtap

# Where a share of the stretch in view lies on a chart. The scripts below begin with it.
X_OF = """
const xOf = (chart, share) => {
    const gutter = parseInt(getComputedStyle(chart).getPropertyValue("--gutter"));
    return gutter + share * (chart.clientWidth - gutter - 12);
};
"""

PLACE = X_OF + """
const [chart, share, y] = arguments, box = chart.getBoundingClientRect();
return [box.x + xOf(chart, share), box.y + (y ?? box.height / 2)].map(Math.round);
"""

# Reads a copy, as Chromium warns of a canvas that is read often.
PAINTED = X_OF + """
const [chart, share, name, done] = arguments;
import("evtap/theme.js").then(({channels, colour}) => {
    const copy = new OffscreenCanvas(1, chart.height).getContext("2d");
    copy.drawImage(chart, -Math.floor(xOf(chart, share)), 0);
    const {data} = copy.getImageData(0, 0, 1, chart.height), sought = channels(colour(name));
    done([...Array(chart.height).keys()].filter((y) =>
        data[4 * y + 3] > 80 && sought.every((part, i) => Math.abs(data[4 * y + i] - part) < 12)));
});
"""

SETTLE = """
const frame = () => new Promise(requestAnimationFrame);
(async () => {
    do await frame(); while (document.querySelector("[aria-busy=true]"));
    await frame();
})().then(arguments[0]);
"""

# One call, where Selenium would send a large script for each element.
SHOWN = """
return [...document.querySelectorAll(arguments[0])].filter((one) =>
    one.checkVisibility({opacityProperty: true})
    && (arguments[1] === null || arguments[1] === one.textContent));
"""

# The middle of an element, which nothing else may cover.
REACH = """
const [sought, done] = arguments;
const middle = () => {
    const {x, y, width, height} = sought.getBoundingClientRect();
    const place = [x + width / 2, y + height / 2].map(Math.round);
    return sought.contains(document.elementFromPoint(...place)) ? place : ["it is covered"];
};
if (middle().length === 2) return done(middle());
sought.scrollIntoView({block: "center", inline: "center"});
requestAnimationFrame(() => requestAnimationFrame(() => done(middle())));
"""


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
        self.driver.execute_async_script(SETTLE)
        return self

    def errors(self):
        return self.driver.errors()

    def find(self, selector):
        """The first such element that shows."""
        return self.find_all(selector)[0]

    def find_all(self, selector, text=None):
        return self.driver.execute_script(SHOWN, selector, text)

    def text(self, selector="main"):
        return self.find(selector).text

    def unclipped(self, element):
        """Its text, without what was cut from names."""
        return self.driver.execute_script("""const copy = arguments[0].cloneNode(true);
            copy.querySelectorAll(".dropped").forEach((one) => one.replaceWith("…"));
            return copy.textContent""", element)

    def chart(self, label):
        return self.find(f'canvas[aria-label="{label}"]')

    def press(self, text):
        """Clicks the button, tab or menu with this text."""
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*self.driver.execute_async_script(
            REACH, self.find_all("button, summary", text)[0])).click()
        actions.perform()
        return self.settle()

    def type(self, keys, holding=None):
        actions = ActionChains(self.driver, duration=0)
        if holding:
            actions.key_down(holding).send_keys(keys).key_up(holding)
        else:
            actions.send_keys(keys)
        actions.perform()
        return self.settle()

    def select(self, text):
        """Types into the field for the selection."""
        self.find("#selection input").send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER)
        return self.settle()

    def move(self, actions, chart, share, y=None):
        """To a share of the stretch in view, and `y` pixels down the chart or else its middle."""
        actions.w3c_actions.pointer_action.move_to_location(
            *self.driver.execute_script(PLACE, chart, share, y))
        actions.w3c_actions.key_action.pause()
        return actions

    def hover(self, chart, share, y=None):
        """Returns the tooltip's text."""
        self.move(ActionChains(self.driver, duration=0), chart, share, y).perform()
        return self.tooltip()

    def tap(self, chart, share, y=None):
        """With a finger. Returns the tooltip's text."""
        actions = ActionBuilder(self.driver, mouse=PointerInput("touch", "finger"), duration=0)
        actions.pointer_action.move_to_location(
            *self.driver.execute_script(PLACE, chart, share, y)).pointer_down().pointer_up()
        actions.perform()
        return self.settle().tooltip()

    def tooltip(self):
        return self.driver.execute_script(
            'return document.querySelector("#tooltip:not([hidden])")?.innerText ?? ""')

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
        return self.driver.execute_async_script(PAINTED, chart, share, colour)

    def inject(self, script):
        """Runs it as the page's own. In Firefox, only such a script can import a module."""
        self.driver.execute_script("""document.head.append(
            Object.assign(document.createElement("script"), {text: arguments[0]}))""", script)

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
