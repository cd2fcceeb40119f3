"""What totals and top blame, and what they don't, on logs whose times are chosen."""
import re

import pytest

from harness import EVTAP, evtap, totals
from stack_logs import Samples
from synthetic import MS, MVAR, Log


def usual(count=200):
    """Thread 1 does `count` requests of 1 ms, within the first second."""
    log = Log().create(1, 1).create(2, 9, cap=1).label(3, 9, "TimerManager", cap=1)
    log.run(4, 9, cap=1).run(5, 1)
    for n in range(1, count + 1):
        log.span(2 * n * MS, (2 * n + 1) * MS, f"{n} request")
    return log


def with_outlier(message="GET /all"):
    log = usual().say(1000 * MS, "START 777 request").say(1000 * MS + 1, message)
    return log.span(1001 * MS, 1299 * MS, "scan").say(1300 * MS, "STOP 777 request")


def kinds(log):
    return [finding["kind"] for finding in totals(log.save())["findings"]]


def test_a_slow_instance_is_named_with_its_message_and_where_its_time_went():
    path = with_outlier().save()
    finding, = totals(path)["findings"]
    assert (finding["span"], finding["instance"]["subscript"]) == ("request", 777)
    assert finding["text"] == ("`request` 777 (GET /all) took 300ms: 298ms in `scan`; "
                               "100% running. It began at 1.000s on thread 1; "
                               "the median is 1.00ms.")
    text = evtap("totals", "--all", path).stdout
    assert "\nFindings\n* `request` 777 (GET /all) took 300ms" in text
    assert re.search(r"^1\.000s +777 +thread 1 +300ms +300ms\s+GET /all +\[scan 298ms\]$",
                     text, re.M)


def test_a_slow_span_inside_a_slow_one_is_not_a_second_finding():
    log = usual()
    for n in range(50):
        log.span((500 + n) * MS, (500 + n) * MS + 1000, "scan")
    for start, scan_ms, request_ms in (1000, 300, 320), (2000, 310, 311):
        log.say(start * MS, "START request").span(start * MS + 1, (start + scan_ms) * MS, "scan")
        log.say((start + request_ms) * MS, "STOP request")
    finding, = totals(log.save())["findings"]
    assert finding["span"] == "request" and "1 more was slow too" in finding["text"]


def test_a_wait_for_a_turn_or_for_the_collector_is_not_the_spans_fault():
    log = usual().say(1000 * MS, "START request").stop(1001 * MS, 1).run(1300 * MS, 1)
    assert kinds(log.say(1301 * MS, "STOP request")) == []


def test_a_span_that_is_always_long_is_not_blamed():
    log = Log().create(1, 1).run(2, 1)
    for n in range(1, 30):
        log.span(1000 * n * MS, (1000 * n + 200 + 10 * n) * MS, "batch")
    assert kinds(log) == []


@pytest.mark.parametrize("habit, expected", [(True, []), (False, ["slow"])])
def test_a_long_sleep_is_blamed_only_where_sleeping_is_not_the_habit(habit, expected):
    log = usual(0)
    for n, length in enumerate([1] * 50 + [500]):
        start, end = (2 * n + 1) * MS, (2 * n + 1 + length) * MS
        log.say(start, "START poll")
        if habit or length > 1:
            log.stop(start + 1, 1, MVAR).wake(end - 2, 1, cap=1).run(end - 1, 1)
        log.say(end, "STOP poll")
    assert kinds(log) == expected


@pytest.mark.parametrize("name, expected", [("request", ["stuck"]), ("main loop", [])])
def test_an_open_span_is_stuck_only_if_others_like_it_end(name, expected):
    log = usual().say(1000 * MS, f"START {name}").stop(1001 * MS, 1, MVAR)
    assert kinds(log.say(4000 * MS, "the end", cap=1)) == expected


@pytest.mark.parametrize("gc_ms, wait_ms, expected", [(1, 80, ["convoy"]), (78, 80, []),
                                                      (200, 280, ["convoy"])])
def test_a_convoy_that_only_the_collector_held_up_is_not_blamed(gc_ms, wait_ms, expected):
    log = Log().create(1, 1, cap=1).label(2, 1, "holder", cap=1)
    waiters = range(10, 15)
    for n in waiters:
        log.create(10 * n, n).run(10 * n + 1, n).say(10 * n + 2, "START job")
        log.stop(10 * n + 3, n, MVAR)
    log.gc(MS, (1 + gc_ms) * MS).run(wait_ms * MS, 1, cap=1)
    for n in waiters:
        log.wake(wait_ms * MS + n, n, cap=1)
    assert kinds(log) == expected


def test_the_text_is_short_unless_more_is_asked_for():
    log = Log().create(1, 1).run(2, 1)
    for n in range(1, 151):
        log.span(1000 * n, 1000 * n + n, f"step{n}")
    path = log.save()

    def listed(*options):
        text = evtap("totals", path, *options).stdout
        return (len(re.findall(r"^step\d+ ", text, re.M)), "Not shown: 133 more spans" in text,
                re.findall(r"^Slowest of `(.*)`", text, re.M))

    assert listed() == (17, True, [])
    assert listed("--slowest", "step7") == (1, False, ["step7"])
    assert listed("--slowest", "step7", "--all") == (150, False, ["step7"])
    assert listed("--all") == (150, False, [f"step{n}" for n in range(150, 0, -1)])
    assert "no span named 'step0'" in evtap("totals", path, "--slowest", "step0", status=1).stderr


def test_a_message_cannot_drive_the_terminal():
    text = evtap("totals", "--all", with_outlier("GET /\x1b[2J\n").save()).stdout
    assert "\x1b" not in text and text.count(r"GET /\x1b[2J\n") >= 2


def test_top_shows_the_finding_and_enter_opens_the_span(terminal):
    terminal.start(EVTAP, "top", with_outlier().save(), until=r"slow +`request` 777 \(GET /all\)")
    screen = terminal.press("Enter", until=r"request 777, from 1\.000s, took 300ms")
    assert re.search("1 Slowest +2 Details", screen)
    assert re.search(r"Spans inside +scan 298ms", screen)
    assert len(re.findall(r"^ \d\.\d{3}s ", screen, re.M)) >= 7 and " 1/10" in screen
    terminal.press("Down", until=r"request \d+, from .*, took 1\.00ms")
    for size in (20, 3), (40, 9), (80, 24):
        terminal.resize(*size)
    terminal.press("Escape", until="1 Spans")
    terminal.press("q")
    assert terminal.status() == 0


def test_top_takes_a_stretch_of_a_log(terminal):
    screen = terminal.start(EVTAP, "top", with_outlier().save(), "--to", "0.5s", until="F10Quit")
    assert "ran for 500ms" in screen and "scan" not in screen


@pytest.mark.parametrize("pace, words", [
    (1, "took 500ms: 100% running, 100% of that in M.parse."),
    (6, "took 3.00s: 100% running; only 500ms of CPU time, 100% of that in M.parse.")])
def test_a_function_is_not_blamed_for_time_without_a_cpu(pace, words):
    log = Samples().take(50, "M.main", "M.parse", span="request", pace=pace)
    for _ in range(20):
        log.take(1, "M.main", span="request")
    assert words in totals(log.save())["findings"][0]["text"]
