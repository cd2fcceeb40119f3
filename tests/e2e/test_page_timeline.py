"""The HTML report's timeline, on logs whose every time is chosen and on GHC's own."""
import json
import re
import shlex
import struct
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from drivers import PHONE, WIDE
from harness import evtap, wait_for
from synthetic import BACKLOG, FINISHED, GLOBAL, MIB, MVAR, RESIDENT, STM, YIELD, Log

MS = 10**6
GC_REQUEST, GC_START, GC_END, GC_IDLE, GC_WORK, GC_DONE = 12, 9, 10, 20, 21, 22
SPARKS = 34
MIGRATE, MARKER, NATIVE_THREAD, BEGIN, END, MARK, COUNTER = 4, 58, 902, 910, 911, 913, 914


def two_caps():
    """100 ms. Capability 1 stops late for a collection, then has nothing to do."""
    log = Log({GC_IDLE: 0, GC_WORK: 0, GC_DONE: 0}).cap_create(0).cap_create(0, 1)
    log.create(0, 1).label(0, 1, "<b>main</b>").run(0, 1)
    log.say(5 * MS, "START outer").span(10 * MS, 20 * MS, "7 inner").wake(25 * MS, 2, home=1)
    log.say(30 * MS, "STOP outer").event(35 * MS, MARKER, b"phase two").stop(40 * MS, 1, YIELD)
    for time, kind in [(40, GC_REQUEST), (50, GC_START), (51, GC_WORK), (60, GC_IDLE),
                       (64, GC_DONE), (70, GC_END)]:
        log.event(time * MS, kind)
    log.run(70 * MS, 1).say(80 * MS, "a message").event(90 * MS, MARKER, b"phase three")
    log.stop(100 * MS, 1, FINISHED)
    log.create(0, 2, 1).run(0, 2, 1).stop(10 * MS, 2, STM, 1).run(28 * MS, 2, 1)
    log.event(45 * MS, MIGRATE, struct.pack(">IH", 1, 0), 1).stop(50 * MS, 2, FINISHED, 1)
    for time, kind in [(50, GC_START), (56, GC_WORK), (62, GC_IDLE), (64, GC_DONE), (70, GC_END)]:
        log.event(time * MS, kind, cap=1)
    return log.save()


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    """More than a page holds: a turn each 10 us for 1.2 s, one slow span and one long pause."""
    log = Log().cap_create(0).create(0, 1).create(0, 2).run(0, 2).label(0, 2, "sleeper")
    log.stop(1, 2, MVAR)
    for turn in range(1, 120_000):
        at = turn * 10_000
        if turn == 60_000:
            log.run(at, 1).span(at + 1, at + 900_000, f"{1 << 40} job").stop(at + 900_001, 1)
        elif turn == 90_000:
            log.gc(at, at + 800_000)
        elif not (60_000 < turn < 60_100 or 90_000 < turn < 90_100):
            log.run(at, 1).span(at + 1, at + 2000, "job")
            log.stop(at + (3000 if turn < 50_000 else 7000), 1)
    return log.save(tmp_path_factory.mktemp("big") / "it's big.eventlog", per_block=50_000)


def tracks(browser):
    return browser.driver.execute_script(
        "return [...document.querySelectorAll('[data-track]')].map((one) => one.dataset.track)")


def place(browser, track, down=10):
    """The chart, and how far down it the track is."""
    chart = browser.chart("the tracks")
    return chart, browser.find(f'[data-track="{track}"]').rect["y"] - chart.rect["y"] + down


def hover(browser, track, share, down=10):
    chart, y = place(browser, track, down)
    return browser.hover(chart, share, y)


def click(browser, track, share, down=10):
    chart, y = place(browser, track, down)
    return browser.click(chart, share, y)


def shares(browser, cap, start, end):
    """Running, GC, waiting in a GC, waiting for one to start, and lost: each in nanoseconds."""
    found = browser.driver.execute_async_script(f"""
        Promise.all([import("evtap/timeline/model.js"), import("evtap/timeline/shares.js")])
          .then(([model, m]) => arguments[0](
            [...m.columns(model.caps.get({cap}), {start}, {end - start}, 1).shares]))""")
    return [share * (end - start) for share in found]


def selection(browser):
    return browser.call("state.js", "m.selection()")


def test_a_capability_first_seen_in_a_collection_does_not_lead_it(browser):
    """As in a log that lacks its start. Only the leader works before GC_WORK and after GC_DONE."""
    log = Log({GC_IDLE: 0, GC_WORK: 0, GC_DONE: 0}).create(0, 1).run(0, 1).stop(10 * MS, 1, YIELD)
    for cap in (0, 1):
        for time, kind in [(20 + cap, GC_START), (30, GC_WORK), (40, GC_IDLE), (45, GC_DONE),
                           (50, GC_END)]:
            log.event(time * MS, kind, cap=cap)
    browser.report(log.save(), address="tab=timeline")
    assert shares(browser, 0, 0, 50 * MS)[1:3] == pytest.approx([25 * MS, 5 * MS])
    assert shares(browser, 1, 0, 50 * MS)[1:3] == pytest.approx([10 * MS, 19 * MS])


def test_tooltips_tell_each_state(browser):
    browser.report(two_caps(), address="tab=timeline")
    for track, share, down, text in [
        ("cap0", 0.2, 10, "running on cap 0: 40.0ms\n<b>main</b> (1)"),
        ("cap0", 0.45, 10, "waiting for the others to stop for GC: 10.0ms"),
        ("cap0", 0.55, 10, "GC: 10.0ms"),
        ("cap0", 0.62, 10, "waiting for GC: 4.00ms"),
        ("cap1", 0.53, 10, "waiting for GC: 6.00ms"),
        ("cap1", 0.85, 10, "100% idle"),
        ("activity", 0.85, 10, "50% running\n50% idle"),
        ("pauses", 0.6, 10, "GC pause: 30.0ms"),
        ("thread4", 0.15, 28, "outer: 25.0ms"),
        ("thread4", 0.15, 44, "inner 7: 10.0ms"),
        ("thread4", 0.6, 10, "GC pauses cover 30.0ms of it"),
        ("thread8", 0.2, 10, "blocked on STM: 15.0ms"),
        ("thread8", 0.8, 10, "until it finished at 50.000ms"),
        ("messages", 0.8, 10, "a message"),
    ]:
        assert text in hover(browser, track, share, down)
    assert not browser.find_all("#timeline .names b")
    assert selection(click(browser, "markers", 0.35)) == [35 * MS, 90 * MS]
    assert browser.call("timeline/arrows.js", """m.arrowsInView({from: 0, to: 1e8})
        .map((one) => [one.from, one.cap, one.run.from, one.run.what, one.isMigration])""") == [
        [25 * MS, 0, 28 * MS, 1, False], [45 * MS, 1, 70 * MS, 0, True]]


def test_a_stretch_that_ends_inside_a_sleep_does_not_call_it_an_mvar(browser):
    log = Log().cap_create(0).create(0, 2).label(0, 2, "TimerManager").create(0, 1).run(0, 1)
    log.stop(10 * MS, 1, MVAR).run(200 * MS, 2).wake(200 * MS, 1)
    browser.report(log.save(), "--to", "100ms", address="tab=timeline")
    assert "blocked: 90.0ms" in hover(browser, "thread4", 0.5, 10)


def test_the_search_and_the_event_list(browser):
    browser.report(two_caps(), address="tab=timeline").press("Longest GC pause")
    assert selection(browser) == [40 * MS, 70 * MS]
    browser.find("#timeline .events input").send_keys("cap 1 gc")
    assert "5 lines in the selection" in browser.settle().text("#timeline .events")
    assert "56.000000ms\ncap 1\nGC working" in browser.text("#timeline .lines")
    browser.find("h1").click()
    browser.type("/inner\n")
    assert selection(browser) == [10 * MS, 20 * MS]
    assert browser.text(".revealed").startswith("<b>main</b> (1)")
    browser.type(Keys.ESCAPE + "/phase\n\n")
    assert selection(browser)[0] == 90 * MS
    browser.driver.back()
    browser.driver.back()
    assert browser.settle().text("#timeline .count") == "2 found"
    browser.driver.refresh()
    assert [field.get_property("value") for field in browser.settle().find_all(
        "#timeline :is(.search, .events) input")] == ["phase", "cap 1 gc"]
    assert browser.type("/migrating").text("#timeline .count") == "1 found"

    browser.find("h1").click()
    assert browser.type("/^(in|out).?er$").text("#timeline .count") == "0 found"
    assert browser.press(".*").text("#timeline .count") == "2 found"
    assert browser.type("/(in").text("#timeline .count") == (
        "Not a regular expression: unterminated group")


def test_every_filter_takes_a_regular_expression(browser):
    def filtered(holder, sought, shown):
        """What shows if it is plain text, and if it is an expression."""
        browser.find(f"{holder} .filter input").send_keys(sought)
        plain = [one.text for one in browser.settle().find_all(shown)]
        browser.find(f"{holder} .filter button").click()
        return plain, [one.text for one in browser.settle().find_all(shown)]

    browser.report(two_caps(), address="tab=timeline")
    assert filtered(".events", r"CAP 1 ^gc (w|d)\D+$", ".lines div > :last-child") == (
        [], ["GC working", "GC done"])
    browser.press("Tracks")
    assert filtered(".menu", r"^CAP \d$|^Mark", ".checks label:not(:first-child)") == (
        [], ["Markers", "cap 0", "cap 1"])
    browser.find(".menu .filter input").send_keys("(")
    assert "Not a regular expression: unterminated group" in browser.settle().text(".menu .filter")
    for sought, names in [("^o|x", ["outer"]), ("ER$", ["outer", "inner"])]:
        browser.open("page.html", f"spans-filter={sought}&spans-filter-regex=on")
        assert [one.text for one in browser.find_all("#spans td:first-child")] == names


def test_tracks_and_bookmarks_stay_in_the_address(browser):
    browser.report(two_caps(), address="tab=timeline")
    name, target = (browser.find(f'[data-track="{one}"] span') for one in ("thread8", "cap0"))
    ActionChains(browser.driver, duration=0).drag_and_drop(name, target).perform()
    ActionChains(browser.settle().driver, duration=0).move_to_element(
        browser.find('[data-track="activity"]')).perform()
    browser.find('[data-track="activity"] [title=Hide]').click()
    browser.settle().drag(browser.chart("the tracks"), 0.2, 0.4, holding=Keys.SHIFT).type("b")
    chosen = selection(browser)
    browser.press("Bookmarks").find("#timeline .menu input").send_keys(" & more")
    browser.press("Bookmarks").type(Keys.ESCAPE)
    wait_for(lambda: "more" in browser.address().get("bookmarks", "")
             and "selection" not in browser.address())
    browser.driver.refresh()
    assert tracks(browser.settle())[:7] == [
        "bookmarks", "markers", "messages", "pauses", "thread8", "cap0", "cap1"]
    assert "bookmark 1 & more" in hover(browser, "bookmarks", 0.3)
    assert selection(click(browser, "bookmarks", 0.3)) == chosen
    assert "activity" in tracks(browser.press("Tracks").press("Default tracks"))
    assert "+RTS -lp" in browser.text("#timeline .menu[open]")


def test_native_threads_marks_and_counters(browser):
    log = Log().site(0, 1, "parse").site(0, 2, "queue").site(0, 3, "ready")
    log.event(0, NATIVE_THREAD, struct.pack(">I", 77) + b"reader", 0xFFFF)
    log.native(10 * MS, BEGIN, 77, 1).native(20 * MS, COUNTER, 77, 2, struct.pack(">q", -5))
    log.native(40 * MS, END, 77, 1).native(50 * MS, MARK, 77, 3)
    log.native(100 * MS, COUNTER, 77, 2, struct.pack(">q", 9))
    browser.report(log.save(), address="tab=timeline&thread=77")
    assert "parse: 30.0ms\nreader (77)" in hover(browser, "thread309", 0.2, 28)
    assert "queue: -5" in hover(browser, "counter0", 0.5)
    assert "ready" in hover(browser, "markers", 0.5)
    assert "+RTS" not in browser.press("Tracks").text()


def test_resident_memory_has_a_track(browser):
    log = Log({RESIDENT: 8})
    for time, size in ((0, 3), (40, 12), (100, 5)):
        log.event(time * MS, RESIDENT, struct.pack(">Q", size * MIB), GLOBAL)
    browser.report(log.save(), address="tab=timeline")
    assert "resident memory: 12.0MiB" in hover(browser, "counter0", 0.5)


def test_the_sparks_of_all_capabilities_are_added_up(browser):
    """Each tells its counts at a time of its own."""
    log = Log().cap_create(0).cap_create(0, 1)
    for cap, converted in enumerate((20, 374)):
        log.event(cap, SPARKS, cap=cap)
        counts = struct.pack(">7Q", 0, 0, 0, converted, 0, 0, 0)
        log.event((90 + 10 * cap) * MS, SPARKS, counts, cap)
    browser.report(log.save(), address="tab=timeline")
    assert re.search("\n394 converted\n.* is the mean", hover(browser, "sparkconversion", 0.5))
    assert "≈ and pale: a mean" in browser.text("#timeline .key")
    browser.driver.resize(*PHONE)
    try:
        assert "Spark conversion, all capabilities" in browser.settle().text("#timeline .names")
        chart, y = place(browser, "sparkconversion", 88)
        assert y in browser.painted(chart, 0.01, "running")  # the key, clear of the axis
        assert "394 converted" in browser.tap(chart, 0.5, y - 40)
    finally:
        browser.driver.resize(*WIDE)


def test_a_loss_is_not_taken_for_idleness(browser):
    log = Log().cap_create(0).create(0, 1).run(0, 1).lost(20 * MS, BACKLOG, events=7)
    browser.report(log.run(60 * MS, 1).stop(100 * MS, 1).save(), address="tab=timeline")
    assert "events lost: 40.0ms" in hover(browser, "cap0", 0.4)
    assert "7" in hover(browser, "losses", 0.2).split("ms", 1)[1]


def test_a_flush_lies_between_a_full_block_and_the_next(browser):
    log = Log().create(0, 1).run(0, 1)
    for _ in range(34):
        log.say(30 * MS, "x" * 61_000)
    log.say(40 * MS, "after").stop(100 * MS, 1)
    browser.report(log.save(per_block=36), address="tab=timeline")
    assert "cap 0 flushing the log: 10.0ms" in hover(browser, "cap0", 0.35)


def test_a_big_log_has_exact_shares_and_detail_where_it_matters(browser, big):
    browser.report(big, address="tab=timeline")
    assert Path("page.html").stat().st_size < 7e6
    assert shares(browser, 0, 400 * MS, 500 * MS)[0] == pytest.approx(30 * MS, rel=1e-3)
    assert shares(browser, 0, 700 * MS, 800 * MS)[0] == pytest.approx(70 * MS, rel=1e-3)
    browser.type("/job\n")
    assert selection(browser) == [600 * MS + 1, 600 * MS + 900_000]
    assert "every event" in browser.text("#left-out")
    assert browser.type(f"{Keys.ESCAPE}/{1 << 40}").text("#timeline .count") == (
        "≥1 found in what was kept")
    assert browser.text(".hits").startswith(f"job {1 << 40}")
    browser.press("Longest GC pause")
    assert "every event" in browser.text("#left-out")
    assert "blocked on MVar: 1.20s" in hover(browser, "thread8", 0.5)

    address = f"tab=timeline&view={750 * MS}-{751 * MS}&selection={100 * MS}-{200 * MS}"
    assert "0 lines kept in the view" in browser.open("page.html", address).text(".events")
    assert re.fullmatch("≈(69|70|71)%", browser.driver.execute_async_script("""
        Promise.all(["model", "state_bar"].map((name) => import(`evtap/timeline/${name}.js`)))
          .then(([m, bar]) => arguments[0](bar.shareText(m.caps.get(0))))"""))
    assert re.search("≈(69|70|71)% running.*only the means", hover(browser, "cap0", 0.5), re.S)
    evtap(*shlex.split(browser.find("#left-out code").get_attribute("textContent"))[1:])
    assert "400 lines in the view" in browser.open("detail.html", address).text("#timeline .events")
    assert shares(browser, 0, 750 * MS, 751 * MS)[0] == pytest.approx(700_000)


def test_a_busy_thread_among_many_keeps_its_track(browser):
    log = Log().cap_create(0)
    for thread in range(1, 90_000):
        at = thread * 1000 + (50 * MS if thread > 70_000 else 0)
        log.create(at, thread).label(at, thread, f"t{thread}").run(at, thread)
        log.stop(at + (50 * MS if thread == 70_000 else 500), thread, FINISHED)
    browser.report(log.save(), address="tab=timeline&thread=70000")
    assert "running on cap 0: 50.0ms\nt70000 (70000)" in hover(browser, "thread280000", 0.7)
    assert len(tracks(browser)) < 200


@pytest.mark.parametrize("case", ["pargc", "threads", "nonthreaded"])
def test_capabilities_agree_with_the_totals(browser, test_data, case):
    log = test_data / "cases" / case / f"{case}.eventlog"
    browser.report(log, address="tab=timeline")
    start, end = browser.call("state.js", "m.view()")
    caps = json.loads(evtap("totals", "--json", log).stdout)["capabilities"]
    assert caps
    for cap in caps:
        running, collecting, waiting, *_ = shares(browser, cap["number"], start, end)
        assert [running, collecting + waiting] == pytest.approx(
            [cap["run_ns"], cap["gc_ns"]], rel=1e-4)


def test_a_mark_whose_site_was_lost_has_one_name_where_detail_is_left_out(browser):
    log = Log()
    for i in range(24_000):
        log.say(i * 1000, f"{i:0250}")
    for site in range(1, 241):
        log.native(site * 100_000, MARK, 77, site)
    browser.report(log.save(), address="tab=timeline")
    marks = browser.call(
        "timeline/model.js",
        "m.notes[m.NOTE.marker].map(({time, text}) => [text, m.isKept(time, time)])")
    assert not all(is_kept for _, is_kept in marks)
    assert [text for text, _ in marks] == [f"(site {site})" for site in range(1, 241)]
    assert re.fullmatch(r"≥[\d,]+ found in what was kept",
                        browser.type("/0000").text("#timeline .count"))


def test_counters_whose_sites_were_lost_keep_their_own_tracks(browser):
    log = Log().site(0, 3, "x" + "\u20ac" * 100)
    for time in (0, 100 * MS):
        for site in (1, 2, 3):
            log.native(time, COUNTER, 77, site, struct.pack(">q", 10 * site))
    browser.report(log.save(), address="tab=timeline")
    assert "(site 1): 10" in hover(browser, "counter0", 0.5)
    assert "(site 2): 20" in hover(browser, "counter1", 0.5)
    assert "\u20ac: 30" in hover(browser, "counter2", 0.5)  # cut between characters
