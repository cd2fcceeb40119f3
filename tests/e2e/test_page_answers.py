"""What the page opens on: findings and their evidence, routes, and the rankings."""
import struct

import pytest

from harness import spans, totals
from synthetic import BLACK_HOLE, GLOBAL, HEAP_LIVE, MIB, MS, MVAR, S, SPAN_BEGIN, Log
from test_chrome_in import save, whole
from test_deadlocks import OTHER, Scene, deadlocked
from test_diff_noise import CPU_TIME
from test_gc_advice import pausing
from test_heap import Profile
from test_native_states import SPLIT, Trace
from test_overview import cells
from test_request_spans import CALL, END, Traffic
from test_stalls import world_stop
from test_thread_groups import park

CUT_OFF = 1 << 4
PLACE = """[m.setting("tab"), m.setting("thread"),
            ...m.selection().map((ns) => Math.round(ns / 1e6))]"""


def stall():
    log, end = world_stop(700)
    return log.stop(end, 2, cap=1).gc(end, end + MS).run(end + MS, 1)


def queue(on, until=1500):
    """Threads 2 to 4 wait for the refresher, once briefly and once for long."""
    scene = Scene().history("request")
    for start, end in (500, 520), (1000, until):
        for thread in 2, 3, 4:
            scene.begin(start + thread, thread, "request")
            scene.wait(start + 10, end, thread, OTHER, on, OTHER).end(end + 1, thread, "request")
    return scene.log()


def slow():
    scene = Scene().history("request").begin(1000, 2, "request")
    return scene.wait(1001, 1400, 2, OTHER).end(1401, 2, "request").log()


def stuck():
    return Scene().history("request").begin(1000, 2, "request").log()


def failures():
    log = Traffic()
    for n in range(1, 41):
        log.begin(10 * n, n).begin(10 * n + 1, 100 + n, CALL).end(10 * n + 2, 100 + n)
        log.end(10 * n + (3 if 10 < n <= 30 else 5), n, 503 if 10 < n <= 30 else 200)
    return log


@pytest.mark.parametrize("make, kind, places", [
    (slow, "slow", [("2", 1000, 1401), (str(OTHER), 1000, 1401)]),
    (stuck, "stuck", [("2", 1000, 6000)]),
    (stall, "stall", [("2", 990, 1700)]),
    (lambda: queue(MVAR), "convoy", [(str(OTHER), 1010, 1500)]),
    (lambda: queue(BLACK_HOLE), "contention", [(str(OTHER), 1010, 1500)]),
    (lambda: deadlocked().log(), "deadlock", [("2", 2202, 6000), ("3", 2202, 6000)]),
    (failures, "errors", [("native7", 300, 303)]),
    (lambda: pausing(count=3).log, "gc", [("", 3001, 3301)]),
])
def test_a_finding_is_one_click_from_its_place_on_the_timeline(browser, make, kind, places):
    log = make().save()
    assert totals(log)["findings"][0]["kind"] == kind
    browser.report(log)
    for i, place in enumerate(places):
        if i:
            browser.driver.back()
        browser.settle().find_all("#findings button")[i].click()
        assert browser.settle().call("state.js", PLACE) == ["timeline", *place]


def test_a_leak_is_one_click_from_its_band_or_its_threads(browser):
    log = Profile()
    for n in range(1, 301):
        park(log, n * 100 * MS, n, "poller")
        log.event(n * 100 * MS, HEAP_LIVE, struct.pack(">IQ", 0, (100 + n) * MIB))
        log.sample(n * 100 * MS, {"Ballast": 100 * MIB, "Session": n * MIB})
    browser.report(park(log, 30 * S, 999, "idle").save()).press("Show the band")
    assert browser.call("heap/chosen.js", "m.layers().map((layer) => layer.label)") == ["Session"]
    browser.driver.back()
    browser.settle().press("Show the threads")
    assert [row[0] for row in cells(browser, "#thread-groups")] == ["poller"]
    assert browser.driver.switch_to.active_element.get_attribute("id") == "thread-groups"


def test_a_wait_leads_to_the_thread_that_ended_it(browser):
    browser.report(queue(MVAR).save(), address=f"selection={400 * MS}-{600 * MS}")
    assert "not of the selection" in browser.text("#findings h2")
    assert browser.press("Who ended it").call("state.js", PLACE) == [
        "timeline", str(OTHER), 510, 520]
    browser.open("page.html")
    assert cells(browser, "#instances")[0][:3] == [
        "499ms", "longest wait 490ms: MVar, ended by refresher Show that thread", "98% blocked"]
    assert browser.press("Show that thread").call("state.js", PLACE) == [
        "timeline", str(OTHER), 1002, 1501]


def test_routes_come_first_and_empty_panels_are_left_out(browser):
    log = failures().begin(500, 41).at(509, END, ">4IHBQQ", 7, 41, 0, 0, 0, CUT_OFF, 0, 0)
    browser.report(log.save())
    assert [one.get_attribute("id") for one in browser.find_all("#overview .panel")] == [
        "findings", "spans", "chosen", "thread-groups", "threads"]
    assert browser.text("#spans h2") == "Routes"
    assert "EVTAP_SAMPLE" in browser.text("#no-samples")
    assert [row[:3] for row in cells(browser, "#spans")] == [["GET /", "41", "20"]]
    assert [row[0] for row in cells(browser.press("All spans"), "#spans")] == ["GET /", "SELECT ?"]
    assert {row[0] for row in cells(browser, "#instances")} == {"9.00ms", "5.00ms"}
    assert {row[0] for row in cells(browser.press("List those that failed"), "#instances")} == {
        "3.00ms"}
    assert "Show more of 20" in browser.text("#instances")
    assert "How long they took" in browser.text("#chosen")
    browser.call("state.js", f"(m.set('instances', ''), m.select([{450 * MS}, {S}]))")
    assert [row[:2] for row in cells(browser.settle(), "#instances")] == [
        ["9.00ms", "connection closed early"]]
    assert "How long they took" not in browser.text("#chosen")


def test_categories_equal_those_of_totals(browser):
    """There are more names than the table of spans has rows."""
    log = Log()
    for n in range(1, 301):
        log.site(0, n, f"pass {n}", ["", "parse", "emit"][n % 3])
        log.native(n * MS, SPAN_BEGIN, 7, n).native(n * MS + 1000 * n, SPAN_BEGIN + 1, 7, n)
        log.native(n * MS + 1000 * n, SPAN_BEGIN + 2, 7, 1)
    browser.report(log.save())
    bucket = browser.call("overview/sums.js", "m.tables.bucket")
    for start, end in (None, None), (20 * bucket, 90 * bucket):
        found = totals("made.eventlog", "--by", "category",
                       *(["--from", f"{start}ns", "--to", f"{end}ns"] if start else []))
        expected = [[row["name"] or "(no category)", row["self_ns"], row["share"], row["count"]]
                    for row in found["groups"]]
        browser.call("state.js", f"m.select({[start, end] if start else 'null'})")
        *shown, outside = cells(browser.settle(), "#categories")
        assert [[row[i] for i in (0, 1, 2, 4)] for row in shown] == browser.call(
            "format.js", f"{expected}.map(([name, ns, share, count]) => "
                         "[name, m.duration(ns), m.percent(share, 1), m.exact(count)])")
        assert outside[2] == f"{found['outside_spans_share']:.0%}"


def test_a_proxys_time_counts_once(browser):
    log = Traffic().site(0, 3, "GET /api", "http").begin(1, 1, 3).begin(1, 3).end(1, 3)
    browser.report(log.begin(3, 2, CALL).end(303, 2, inside=1).end(304, 1).save())
    assert ["http", "3.00ms"] in [row[:2] for row in cells(browser, "#categories")]
    browser.press("All spans")
    assert "lateInner" not in browser.text("#spans")


def test_details_are_ranked_as_by_totals_and_named_on_instances(browser):
    long = "/usr/include/" + "deep/" * 60
    headers = [whole("Source", 1000 * n, 100 + n, detail=f"{long}h{n % 30}.h") for n in range(40)]
    trace = save([whole("Frontend", 0, 400_000), *headers,
                  whole("Source", 50_000, 300_000, detail="windows.h"),
                  whole("Source", 60_000, 200_000, detail="winnt.h")])
    for options in ["--from", "20ms", "--to", "100ms"], []:
        browser.report(trace, *options)
        rows = browser.call("data.js", 'm.section("details").rows.map((row) => row.slice(0, 4))')
        assert sorted(rows) == sorted(
            [row["name"], row["self_ns"], row["total_ns"], row["count"]]
            for row in totals(trace, "--by", "detail", *options)["groups"])
    assert cells(browser, "#details")[0] == ["Source winnt.h", "200ms", "50%", "200ms", "1"]
    assert "windows.h" in browser.text("#findings")
    assert "deep/h9.h" in cells(browser, "#instances")[2][1]
    browser.find("#details input").send_keys("/h9.h")
    assert [row[3:] for row in cells(browser.settle(), "#details")] == [["248us", "2"]]
    browser.find("#details tbody tr").click()
    assert browser.settle().call("state.js", "m.selection()") == [39 * MS, 39 * MS + 139_000]


@pytest.mark.parametrize("is_sampled", [True, False])
def test_a_native_threads_states_equal_totals_and_are_marked_if_sampled(browser, is_sampled):
    log = Trace().begin(10)
    if is_sampled:
        log.stretch(10, 80, run=20, runnable=10, blocked=50)
    else:
        log.state(10, 0).state(30, 2).state(80, 1).state(90, 0)
    log.sizes[CPU_TIME] = 25
    log.end(110).event(S, CPU_TIME, struct.pack(">3QB", S, 40 * MS, 9 * MS, 1), GLOBAL)
    browser.report(log.save())
    assert "40.0ms of CPU time, and 9.00ms waiting for a CPU" in browser.text()
    row = spans(totals("made.eventlog"))["outer"]
    mark = "≈" * is_sampled
    assert row["blocked_ns"] == 50 * MS
    assert cells(browser, "#spans")[0][8:] == [
        f"{mark}{row[key] // MS}%" for key in SPLIT if row[key]]
    assert f"{mark}50% blocked" in browser.text("#instances")
    assert [("sampled" in browser.text(one)) for one in ("#spans", "#instances")] == [
        is_sampled] * 2
