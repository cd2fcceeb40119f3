"""The rules that every view of the HTML report holds to, in Chromium and in Firefox."""
import re
import struct
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from drivers import PHONE, WIDE
from harness import evtap
from hosting import start_host
from stack_logs import service
from synthetic import GLOBAL, MIB, MS, MVAR, VARIABLE
from test_heap import SIZES, Profile

RULES = (Path(__file__).parent / "page_rules.js").read_text()
TABS = ["Overview", "Timeline", "Heap", "Time profile", "Ticky", "Non-moving"]
VIEWS = ["overview", "timeline", "heap", "profile", "ticky", "nonmoving"]

in_both = pytest.mark.parametrize("browser", ["chromium", "firefox"], indirect=True)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Two seconds, with something for every view."""
    log = service().cap_create(0).label(1, 1, "server").create(1, 2, 1).label(1, 2, "worker", 1)
    log.sizes.update({**SIZES, **dict.fromkeys(range(200, 206), 0), 50: 12, 51: 12, 201: 4, 207: 14,
                      210: VARIABLE, 211: 32})
    log.event(3, 160, struct.pack(">BQI", 0, MS, 7) + bytes(7), GLOBAL)
    log.event(3, 210, struct.pack(">QH", 7, 1) + b"M\0render\0", GLOBAL)
    log.run(4, 2, 1).say(5, "START queued", 1).stop(6, 2, MVAR, 1).wake(500 * MS, 2, home=1)
    log.run(501 * MS, 2, 1).say(502 * MS, "STOP queued", 1).event(503 * MS, 58, b"loaded", 1)
    for step in range(1, 10):
        now = step * 200 * MS
        Profile.sample(log, now, {"base:Data.Leak.Entry": step * MIB, "ARR_WORDS": 3 * MIB})
        log.gc(now, now + step * MS, 1).event(now, 211, struct.pack(">4Q", 7, 9, 99, 9), GLOBAL)
        for kind in (50, 51):
            log.event(now, kind, struct.pack(">IQ", 0, (70 - kind + step) * MIB), GLOBAL)
        for kind in range(200, 206):
            log.event(now + (kind - 200) * 10 * MS, kind, cap=GLOBAL)
        log.event(now + 60 * MS, 207, struct.pack(">HIII", 16, 2, step, 900 * step), GLOBAL)
    for events in log.buffers.values():
        events.sort(key=lambda event: event[0])
    path = log.save(tmp_path_factory.mktemp("rules") / "all.eventlog")
    return evtap("report", "--html", path).stdout.strip()


def ask(browser, question):
    """Evaluates a call of a function of page_rules.js."""
    if not browser.driver.execute_script("return 'rules' in window"):
        browser.inject(RULES)
    browser.driver.set_script_timeout(300)
    return browser.driver.execute_async_script(
        f"Promise.resolve(window.rules.{question}).catch((e) => [`${{e}}`]).then(arguments[0])")


@pytest.fixture
def phone(browser):
    browser.driver.resize(*PHONE)
    yield browser
    browser.driver.resize(*WIDE)


@pytest.mark.parametrize("view", ["header", *VIEWS])
def test_no_control_keeps_a_state_of_its_own(browser, page, view):
    browser.open(page, "tab=ticky&selection=5-900" if view == "header" else f"tab={view}")
    found = ask(browser, f"eachControlFollowsTheAddress('{view == 'header' and view or 'main'} *')")
    assert found["faults"] == [] and found["changes"] > 0


@pytest.mark.parametrize("browser, view", [
    *(("chromium", view) for view in VIEWS), *(("firefox", view) for view in VIEWS[:3])
], indirect=["browser"])
def test_back_forward_and_a_reload_show_the_same(browser, page, view):
    untouched = ask(browser.open(page, f"tab={view}"), "portrait()")
    changed = ask(browser, "changeAll()")
    assert changed != untouched
    elsewhere = ask(browser.press("Non-moving" if view == "ticky" else "Ticky"), "portrait()")
    browser.driver.back()
    assert ask(browser, "portrait()") == changed
    browser.driver.refresh()
    assert ask(browser, "portrait()") == changed
    browser.driver.forward()
    assert ask(browser, "portrait()") == elsewhere


@pytest.mark.parametrize("browser, tabs", [("chromium", TABS), ("firefox", ["Timeline", "Heap"])],
                         indirect=["browser"], ids=["chromium", "firefox"])
def test_the_keyboard_reaches_every_control_and_reads_every_chart(browser, page, tabs):
    browser.open(page, "tab=ticky")
    for tab in tabs:
        stops = ask(browser.press(tab), "watchFocus()")
        assert ask(browser.type(Keys.TAB * stops), "focusFaults()") == [], tab
        assert ask(browser, "eachChartReadsByKeyboard()") == [], tab


@in_both
def test_every_view_fits_a_phone_and_a_tap_shows_figures(phone, page):
    phone.open(page, f"selection={300 * MS}-{1500 * MS}")
    for tab in TABS:
        assert ask(phone.press(tab), "layoutFaults()") == [], tab
    labels = ask(phone, "written('the time axis')")
    assert len([text for text in labels if re.fullmatch(r"\d\.\ds", text)]) >= 3
    chart = phone.press("Heap").chart("the heap profile")
    phone.driver.execute_script("arguments[0].scrollIntoView({block: 'end'})", chart)
    assert "Data.Leak.Entry\n5.00MiB" in phone.settle().tap(chart, 0.5, 290)
    assert phone.find_all("button", "Show all bands") == []
    assert "Growing fastest" in phone.text(".suspects")
    assert phone.tap(chart, 0.5, 290) == "" and phone.find_all("button", "Show all bands")
    field = phone.open(page, "selection=1000000001-1888888888").find("#selection input")
    assert field.get_property("value") == "1.000000001s to 1.888888888s"
    assert field.get_property("scrollWidth") <= field.get_property("clientWidth")


@in_both
def test_a_page_of_a_live_process_holds_to_them_too(phone, spawn):
    host = start_host(spawn, "spans", 45, "rest")
    phone.open(evtap("snapshot", host.pid, "--html").stdout.split()[-1])
    tabs = phone.text("nav").split("\n")
    assert tabs[:2] == ["Overview", "Timeline"] and "Heap" not in tabs
    for tab in tabs:
        assert ask(phone.press(tab), "layoutFaults()") == [], tab
    assert re.search(r"work.* 45 ", phone.press("Overview").text())
