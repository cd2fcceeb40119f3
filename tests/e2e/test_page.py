"""What every view of the HTML report shares: the axis, the selection, colours, and its file."""
import os
import struct
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from harness import evtap, wait_for
from hosting import files, finish, run_host, snapshots, start_host
from synthetic import GLOBAL, MVAR, VARIABLE, Log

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


def test_the_keyboard_selects_on_a_chart_or_by_exact_times(browser):
    browser.report(one_second()).chart("the time axis").send_keys(Keys.HOME)
    browser.type(Keys.RIGHT * 10).type(Keys.RIGHT * 5, holding=Keys.SHIFT)
    assert browser.call("state.js", "m.selection()") == near(0.2, 0.3)
    assert browser.select("250ms to 0.500000001s").address()["selection"] == "250000000-500000001"
    assert "Type a time" in browser.select("noon").tooltip()
    assert "covers 0s to 1s" in browser.select("2s to 3s").tooltip()
    assert browser.address()["selection"] == "250000000-500000001"


def test_escape_closes_a_menu_and_a_zoom_takes_the_tooltip_away(browser):
    browser.report(one_second(), address="selection=5-900")
    assert browser.press("Help").find_all(".menu[open]")
    assert not browser.type(Keys.ESCAPE).find_all(".menu[open]")
    assert browser.address() == {"selection": "5-900"}
    assert "busy" in browser.hover(browser.chart("the whole run"), 0.5)
    assert browser.type("w").tooltip() == ""


def test_bookmarks_and_the_theme_outlive_back(browser):
    browser.report(one_second()).press("Timeline").select("0.2s to 0.4s")
    browser.press("Colours").press("Dark").type(Keys.ESCAPE + "b")
    made = browser.address()["bookmarks"]
    for _ in range(2):
        browser.driver.back()
    assert browser.settle().address() == {"bookmarks": made, "theme": "dark"}
    assert browser.press("Timeline").address()["bookmarks"] == made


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


def test_every_view_of_every_public_log_opens_with_no_error(browser, test_data):
    logs = sorted((test_data / "corpus/eventlog").glob("*.eventlog"))
    assert logs
    for log in logs:
        browser.report(log, status=None).driver.execute_async_script("""
            const frames = () => new Promise((go) => requestAnimationFrame(go));
            import("evtap/state.js").then(async ({show, view, setView, select}) => {
                for (const tab of document.querySelectorAll("nav button")) {
                    tab.click();
                    do await frames(); while (document.querySelector("[aria-busy=true]"));
                    show(view()[0] * 0.3 + view()[1] * 0.7, view()[1]);
                    await frames();
                    select(null);
                    setView(0, Infinity);
                }
            }).then(arguments[0])""")
        assert browser.errors() == [], log.name
        os.remove("page.html")


def test_hostile_names_stay_text_in_every_view(browser):
    evil = "</script><!--<img src=x onerror=alert(1)>'\"&amp;\u202e\x1b"
    name = evil.encode() + b"\xff"
    log = Log({160: VARIABLE, 162: 8, 164: VARIABLE, 165: 8, 161: VARIABLE, 167: VARIABLE, 168: 8,
               210: VARIABLE, 211: 32})
    log.event(0, 29, bytes(4) + name, GLOBAL).event(0, 30, bytes(4) + name + b"\0", GLOBAL)
    log.cap_create(0).site(1, 1, evil, evil).native(2, 914, 1, 1).native(3, 913, 1, 1)
    log.create(1, 1).create(1, 2).label(1, 1, name).label(1, 2, name).run(2, 1)
    log.say(10, b"START " + name).say(11, name).event(12, 58, name).span(13, 14, name)
    log.stop(20, 1, MVAR).run(21, 2).wake(SECOND, 1).stop(SECOND, 2).run(SECOND + 1, 1)
    log.say(SECOND + 2, b"STOP " + name)
    log.event(4, 160, struct.pack(">BQI", 0, 1, 7) + bytes(7), GLOBAL).event(5, 162, cap=GLOBAL)
    log.event(6, 164, struct.pack(">BQ", 0, 99) + name + b"\0", GLOBAL).event(7, 165, cap=GLOBAL)
    log.event(8, 161, struct.pack(">I", 1) + (name + b"\0") * 3 + b"\0", GLOBAL)
    log.event(8, 168, struct.pack(">Q", 1000), GLOBAL)
    log.event(9, 167, struct.pack(">IQBI", 0, 1, 1, 1), GLOBAL)
    log.event(10, 210, struct.pack(">QH", 1, 1) + (name + b"\0") * 2, GLOBAL)
    log.event(11, 211, struct.pack(">4Q", 1, 2, 3, 4), GLOBAL)
    browser.report(log.save("<img src=x>.eventlog"))
    showing = [tab.text for tab in browser.find_all("nav button")
               if "onerror=alert(1)>'\"&amp;\\u202e\\x1b" in browser.press(tab.text).text()]
    assert {"Overview", "Heap", "Time profile", "Ticky"} <= set(showing)
    assert browser.driver.execute_script("""return [document.images.length,
        /[\\u202e\\x1b]/.test(document.body.innerText)]""") == [0, False]
    assert browser.errors() == []


def test_colours_from_the_command_line_hold_in_both_themes(browser):
    browser.report(one_second(), "--colour", "gc=#123456", "--colour", "series-0=#abcdef")
    for theme in ("light", "dark"):
        assert browser.open("page.html", f"theme={theme}").call(
            "theme.js", '["gc", "series-0"].map(m.colour)') == ["#123456", "#abcdef"]
    for wrong in ("gc=red", "mauve=#123456", "gc=#123456}", "=#123456"):
        said = evtap("report", "--html", "made.eventlog", "--colour", wrong, status=2).stderr
        assert "NAME=#RRGGBB" in said


def spans_on(browser, page):
    return browser.open(page).find("#spans tbody tr").text.split()[:2]


def test_the_setting_adds_a_private_page_to_each_snapshot(browser, spawn):
    host = start_host(spawn, "spans", 123, "rest", html=1, out=".")
    assert finish(host) == ""
    page = f"host.{host.pid}.0.html"
    assert files() == sorted([page, *snapshots(host.pid, 0)])
    assert os.stat(page).st_mode & 0o777 == 0o600
    assert spans_on(browser, page) == ["work", "123"]
    assert browser.call("data.js", "m.frame.source") == f"host.{host.pid}.0.eventlog"
    assert browser.text("h1") == f"host (pid {host.pid})"


def test_pages_go_with_their_snapshots_and_need_the_flight_recorder():
    run_host("spans", 9, window="work", keep=2, html="on")
    assert len([name for name in files() if name.endswith(".html")]) == 3
    said = run_host("raise", 2, html=1, flight="off", out="none").stderr
    assert said.count("flight recorder has no events") == 1


def test_the_snapshot_command_adds_a_page_of_a_process_or_a_log(browser, spawn):
    host = start_host(spawn, "spans", 45, "rest")
    assert spans_on(browser, evtap("snapshot", host.pid, "--html").stdout.split()[-1]) == [
        "work", "45"]
    page = evtap("snapshot", one_second(), "--html", "-o", "out").stdout.split()[-1]
    assert spans_on(browser, page) == ["job", "1"]


def test_figures_read_as_in_the_text_reports(browser):
    browser.report(Log().span(1, 2, "job").save())
    assert browser.call("format.js", "[994, 996, 1000].map((n) => m.percent(n, 1000))") == [
        "99%", ">99%", "100%"]
    assert browser.call("format.js", "[1000.6e9, 3640e9, 4e14].map(m.duration)") == [
        "16m41s", "1h01m", "4d15h"]
    assert browser.call("format.js", "[4, 7].map((n) => m.percent(n, 10000))") == ["<0.1%", "0.1%"]
    assert browser.call("format.js", "[9999, 12345, 1e9].map(m.brief)") == [
        "9999", "12.3k", "1.00G"]
