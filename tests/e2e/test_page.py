"""What every view of the HTML report shares: the axis, the selection, colours, and its file."""
import os
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from harness import evtap, wait_for
from synthetic import Log

SECOND = 10**9


def one_second():
    return Log().cap_create(0).create(1, 1).run(2, 1).span(10, SECOND, "job").save()


def near(start, end):
    return pytest.approx([start * SECOND, end * SECOND], abs=SECOND / 300)


def test_drags_and_keys_zoom_pan_and_select(browser):
    browser.report(one_second())
    axis = browser.chart("the time axis")
    browser.drag(browser.chart("the whole run"), 0.2, 0.6)
    assert browser.call("state.js", "m.view()") == near(0.2, 0.6)
    browser.type("d")
    assert browser.call("state.js", "m.view()") == near(0.28, 0.68)
    browser.drag(axis, 0.75, 0.25)
    assert browser.call("state.js", "m.selection()") == near(0.38, 0.58)
    assert "ms selected" in browser.text("#selection")
    browser.type("z" + "w")
    assert browser.call("state.js", "m.view()") == near(0.43, 0.53)
    browser.drag(axis, 0, 0.5, holding=Keys.CONTROL)
    assert browser.call("state.js", "m.view()") == near(0.43, 0.48)
    browser.type("0" + Keys.ESCAPE)
    assert browser.call("state.js", "[m.view(), m.selection()]") == [[0, SECOND], None]


def test_the_address_keeps_the_view_and_the_colours(browser):
    browser.report(one_second(), address="gc=123456").type("w").press("Colours").press("Dark")
    wait_for(lambda: "theme" in browser.address())
    browser.driver.refresh()
    assert browser.settle().call("state.js", "m.view()") == near(0.25, 0.75)
    assert browser.call("theme.js", '["paper", "gc"].map(m.colour)') == ["#15181d", "#123456"]


def test_the_page_goes_beside_the_log_or_where_it_is_told():
    os.mkdir("logs")
    log = one_second().rename("logs/a.eventlog")
    assert evtap("report", "--html", log).stdout == "logs/a.eventlog.html\n"
    assert evtap("report", "--html", log, "-o", "-").stdout == Path(f"{log}.html").read_text()
    assert "being read" in evtap("report", "--html", log, "-o", log, status=1).stderr
    assert "No space" in evtap("report", "--html", log, "-o", "/dev/full", status=1).stderr
    assert sorted(os.listdir("logs")) == ["a.eventlog", "a.eventlog.html"]
