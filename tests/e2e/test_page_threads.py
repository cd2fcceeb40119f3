"""Threads on the HTML report's timeline: waits and their wakers, native states, and requests."""
import json
import struct
from pathlib import Path

import pytest
from selenium.webdriver import Keys

from synthetic import FINISHED, GLOBAL, MS, MVAR, Log
from test_native_states import BLOCKED, EPOLL_WAIT, FUTEX, RUNNABLE, RUNNING, Trace
from test_page_timeline import click, hover, place, selection, tracks
from test_request_spans import CALL, Traffic

TIMELINE = "tab=timeline"


def relay():
    """100 ms. `first` wakes `second` at 40 ms, which wakes `third` at 60. 150 others are busier."""
    log = Log().cap_create(0).cap_create(0, 1)
    for thread, name in ((3, "third"), (2, "second"), (1, "first")):
        log.create(0, thread).label(0, thread, name).run(0, thread).stop(1, thread, MVAR)
    log.run(40 * MS, 1).wake(40 * MS, 2).stop(40 * MS + 9, 1, FINISHED)
    log.run(60 * MS, 2).wake(60 * MS, 3).stop(60 * MS + 9, 2, FINISHED)
    log.run(80 * MS, 3).stop(100 * MS, 3, FINISHED)
    for thread in range(10, 160):
        log.create(thread * 1000, thread, 1).label(thread * 1000, thread, "other", 1)
        log.run(thread * 1000, thread, 1).stop(thread * 1000 + 500, thread, FINISHED, 1)
    return log.save()


def chosen(browser):
    return [one.text for one in browser.find_all("#timeline .revealed > :first-child")]


def test_a_click_on_a_wait_brings_up_the_thread_that_ended_it(browser):
    browser.report(relay(), address=TIMELINE)
    assert "thread8" not in tracks(browser)
    assert "Ended by second (2)" in hover(browser, "thread12", 0.3)
    assert chosen(click(browser, "thread12", 0.3)) == ["third (3)", "second (2)"]
    assert selection(browser) == [1, 60 * MS]
    assert chosen(click(browser, "thread8", 0.3)) == ["third (3)", "second (2)", "first (1)"]
    assert "names no thread that ended it" in hover(browser, "thread4", 0.3)
    browser.driver.back()
    assert chosen(browser.settle()) == ["third (3)", "second (2)"]

    browser.driver.execute_script("scrollTo(0, 1500)")
    browser.settle().call("timeline/link.js", "m.showOnTimeline({thread: 2, from: 5, to: 9e6})")
    assert chosen(browser.settle()) == ["second (2)"] and selection(browser) == [5, 9 * MS]
    assert "blocked on MVar: 40.0ms" in hover(browser, "thread8", 0.5)
    browser.call("timeline/link.js", "m.showOnTimeline({thread: 999})")
    assert "Thread 999 has no track" in browser.settle().text("#absent")


def test_the_keyboard_alone_reads_the_tracks_and_follows_a_wait(browser):
    browser.report(relay(), address=f"{TIMELINE}&thread=3&hidden=activity.cap0")
    assert browser.type("/" + Keys.TAB * 4).type(Keys.DOWN).tooltip().startswith("cap 1")
    assert browser.type(Keys.DOWN).tooltip().startswith("blocked on MVar: 60.0ms\nthird (3)")
    assert [browser.type(key).tooltip().split("\n")[0] for key in "nnpp"] == [
        "runnable: 20.0ms", "running on cap 0: 20.0ms", "runnable: 20.0ms",
        "blocked on MVar: 60.0ms"]
    assert chosen(browser.type(Keys.ENTER)) == ["third (3)", "second (2)"]
    assert browser.type("b").address()["bookmarks"] == f"1-{60 * MS} bookmark 1"
    browser.driver.back()
    assert chosen(browser.settle()) == ["third (3)"] and tracks(browser)[0] == "bookmarks"

    browser.open("page.html", f"{TIMELINE}&hidden=activity.cap0").type("/" + Keys.TAB * 4)
    assert "running on cap 1: 500ns\nother (159)" in browser.type(Keys.DOWN + "p").tooltip()
    assert "other (158)" in browser.type("p").tooltip()
    assert "cap1" not in tracks(browser.type("x"))


def test_native_threads_have_the_schedulers_states_and_wakers(browser):
    log = Trace().state(0, RUNNING, thread=8).state(0, RUNNING).begin(0).state(10, BLOCKED, FUTEX)
    log.state(40, RUNNABLE, FUTEX, 8, "holder").state(50, RUNNING).state(60, BLOCKED, EPOLL_WAIT)
    log.state(90, RUNNING, EPOLL_WAIT, 99, "client").end(100)
    browser.report(log.save(), address=TIMELINE)
    assert hover(browser, "thread29", 0.45).startswith("runnable: 10.0ms")
    assert "30% running\n10% runnable\n60% blocked" in hover(browser, "thread29", 0.5, 28)
    assert "Ended by client (99), which has no track" in hover(browser, "thread29", 0.7)
    assert hover(browser, "thread29", 0.2).startswith("blocked on futex: 30.0ms")
    assert chosen(click(browser, "thread29", 0.2)) == ["native thread 7", "holder (8)"]
    assert len(tracks(browser)) == 3


@pytest.mark.parametrize("filler", [0, 24_000])
def test_sampled_states_are_marked(browser, filler):
    """With the filler, the page has only the means of some stretches."""
    log = Trace().begin(0).blocked(0, EPOLL_WAIT).stretch(40, 50, run=30, blocked=20, passed=10)
    log.end(100)
    for i in range(filler):
        log.say(i * 4000, f"{i:0250}")
    browser.report(log.save(), address=TIMELINE)
    assert hover(browser, "thread29", 0.2).startswith("blocked on epoll_wait: ≈40.0ms")
    assert "≈75% running\n≈25% blocked\nSampled" in hover(browser, "thread29", 0.6)
    assert "≈100% not known" in hover(browser, "thread29", 0.9)
    assert "≈30% running\n≈50% blocked\n≈20% not known" in hover(browser, "thread29", 0.5, 28)


def test_an_event_loops_requests_lie_side_by_side_with_their_statuses(browser):
    log = Traffic().begin(0, 1).begin(5, 9, CALL).begin(10, 2).end(20, 9).end(30, 1, 503)
    log.begin(40, 3).end(50, 2).end(60, 3, 404)
    for number in range(100, 120):
        log.begin(80, number)
    browser.report(log.end(100, 100).save(), address=TIMELINE)
    for share, row, text in [
            (0.15, 0, "GET / (failed, status 503): 30.0ms"),
            (0.45, 1, "GET / (status 200): 40.0ms"),
            (0.45, 0, "GET / (status 404): 20.0ms"), (0.15, 12, "SELECT ? (status 200): 15.0ms"),
            (0.9, 11, "so some are hidden"), (0.9, 5, "(still open): ≥20.0ms")]:
        assert text in hover(browser, "thread29", share, 28 + 16 * row)
    assert browser.call("timeline/model.js", "m.threadOf(29).trackData.segments"
                        ".reduce((ns, {from, to}) => ns + to - from, 0)") == 80 * MS
    chart, y = place(browser, "label0", 2)
    assert [y in browser.painted(chart, share, "failed") for share in (0.2, 0.5)] == [True, False]
    assert selection(browser.type("/status 404\n")) == [40 * MS, 60 * MS]


def test_brief_requests_fill_their_track(browser):
    """As a cache's do: one is open for a twentieth of the time."""
    log = Traffic()
    for number in range(4000):
        log.begin(number, number + 1).end(number + 0.05, number + 1)
    chart, top = place(browser.report(log.save(), address=TIMELINE), "label0", 0)
    assert 7 <= sum(top <= y < top + 22 for y in browser.painted(chart, 0.5, "series-0")) <= 11


def test_a_compilers_trace_has_its_details_and_is_busy_throughout(browser):
    folder = "C:\\Program Files (x86)\\" + "Windows Kits\\" * 20
    stem = "InstantiateTheTemplateOf{}InAVeryLongFunction"
    events = [("Source", 0, 500, folder + "winnt.h"), ("Source", 100, 100, "b.h"),
              (stem.format("Maps"), 500, 250, ""), (stem.format("Sets"), 750, 250, "")]
    Path("trace.json").write_text(json.dumps({"traceEvents": [
        {"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": start * 100, "dur": length * 100,
         "args": {"detail": detail}} for name, start, length, detail in events]}))
    assert browser.report("trace.json").text("#threads td") == "tid 1"
    browser.press("Timeline")
    assert set(browser.call("data.js", "m.frame.busy")) == {1000}
    assert [[word in one.text for word in ("Map", "Set")]
            for one in browser.find_all('[data-track^="label"]')[1:]] == [[1, 0], [0, 1]]
    assert "Kits\\winnt.h" in hover(browser, tracks(browser)[-1], 0.4, 28)
    assert "Source winnt.h 50.0ms" in browser.driver.execute_async_script("""
        Promise.all(["model", "segment_text"].map((name) => import(`evtap/timeline/${name}.js`)))
          .then(([m, text]) => text.textsOf(m.labels.get(0).trackData.segments[0]))
          .then(arguments[0])""")
    assert browser.type("/winnt.h").text("#timeline .count") == "1 found"
    assert selection(browser.type("\n")) == [0, 50 * MS]


def test_only_tracks_with_something_to_show_are_there(browser):
    joined, paused, resumed, sparks, native_thread = 4, 7, 8, 34, 902
    log = Log().cap_create(0).lost(0, joined, cap=GLOBAL).create(0, 1).run(0, 1)
    log.event(0, native_thread, struct.pack(">I", 77) + b"idle", GLOBAL).event(0, sparks)
    log.native(1, 913, 77, 1).event(10 * MS, sparks, struct.pack(">7Q", 5, 0, 0, 0, 0, 0, 0))
    log.lost(20 * MS, paused, cap=GLOBAL).lost(60 * MS, resumed, cap=GLOBAL)
    browser.report(log.run(60 * MS + 1, 1).stop(100 * MS, 1).save(), address=TIMELINE)
    assert tracks(browser) == ["markers", "activity", "cap0", "sparkcreation", "thread4"]
    assert "tracing was switched off" in hover(browser, "markers", 0.2)
    assert "not traced: 40.0ms" in hover(browser, "cap0", 0.4)
