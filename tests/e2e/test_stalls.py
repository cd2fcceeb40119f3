"""A thread that does not yield, and those that wait for it, on logs whose times are chosen."""
import os
import struct

import pytest

from harness import evtap, pick, spans, totals
from synthetic import FOREIGN_CALL, GLOBAL, MS, MVAR, Log

REQUEST_GC, CPU_TIME = 11, 926


def usual():
    """Thread 1 does 200 requests of 1 ms. Thread 9 is the I/O manager, and 2 is `hasher`."""
    log = Log({CPU_TIME: 25}).create(1, 9).label(2, 9, "IOManager on cap 0")
    log.run(3, 9).stop(4, 9, FOREIGN_CALL)
    log.create(5, 1).create(5, 2, cap=1).label(6, 2, "hasher", cap=1)
    for n in range(1, 201):
        log.run(2 * n * MS, 1).span(2 * n * MS, (2 * n + 1) * MS, f"{n} request")
        log.stop((2 * n + 1) * MS, 1)
    return log


def world_stop(length_ms):
    """From 1 s on, a collection waits for `hasher`, which is in `digest`."""
    log = usual().run(990 * MS, 2, cap=1).say(991 * MS, "START 5 upload", cap=1)
    log.say(991 * MS, "PUT /big", cap=1).say(992 * MS, "START digest", cap=1)
    log.run(999 * MS, 1).say(999 * MS, "START 777 request").stop(1000 * MS, 1)
    return log.event(1000 * MS, REQUEST_GC), (1000 + length_ms) * MS


def kinds(figures):
    return [finding["kind"] for finding in figures["findings"]]


@pytest.mark.parametrize("ends_first", [False, True])
@pytest.mark.parametrize("length_ms", [700, 3000])
def test_a_pause_runs_from_the_request_and_is_owed_to_the_thread_that_went_on(
        length_ms, ends_first):
    log, end = world_stop(length_ms)
    if ends_first:
        log.say(end - 2, "STOP digest", cap=1).say(end - 1, "STOP 5 upload", cap=1)
    log.stop(end, 2, cap=1).gc(end, end + MS).run(end + MS, 1)
    figures = totals(log.say(end + MS, "STOP 777 request").save())
    assert pick(figures["gc"], "max_pause_ns", "max_sync_ns", "stopped_ns") == (
        (length_ms + 1) * MS, length_ms * MS, MS)
    victim = spans(figures)["request"]["slowest"][0]
    assert pick(victim, "gc_ns", "runnable_ns", "stalled_ns") == (
        (length_ms + 1) * MS, 0, (length_ms + 1) * MS)
    stall, = figures["findings"]
    assert pick(stall, "kind", "thread_label", "span", "outermost", "stops_world", "ongoing") == (
        "stall", "hasher", "digest", "upload", True, False)
    assert stall["text"].startswith(
        "`hasher` (thread 2) in `digest` (PUT /big) of `upload` stopped the whole program")
    assert "-fno-omit-yields" in stall["text"] and "`safe`" in stall["text"]
    assert pick(figures, "stall_count", "stalled_ns") == (1, (length_ms + 10) * MS)


def test_a_stall_is_named_while_it_lasts_and_its_victim_is_not_stuck():
    log, end = world_stop(5000)
    figures = totals(log.site(end, 0, "the end").save())
    stall, = figures["findings"]
    assert pick(stall, "kind", "span", "ongoing", "duration_ns") == (
        "stall", "digest", True, 5010 * MS)


@pytest.mark.parametrize("woken_after_ms, expected", [(1, ["stall"]), (200, ["slow"])])
def test_with_no_collection_it_holds_up_those_whose_io_comes_due(woken_after_ms, expected):
    log = usual().run(999 * MS, 1).say(999 * MS, "START 777 request").stop(1000 * MS, 1, MVAR)
    log.run(1000 * MS, 2).stop(1500 * MS, 2)
    now = (1500 + woken_after_ms) * MS
    log.run(now, 9).wake(now, 1).stop(now, 9, FOREIGN_CALL).run(now, 1)
    figures = totals(log.say(now, "STOP 777 request").stop(now, 1).save())
    assert kinds(figures) == expected
    assert [pick(row, "thread", "held_threads", "stops_world") for row in figures["stalls"]] == (
        [(2, 1, False)] if expected == ["stall"] else [])


@pytest.mark.parametrize("waited_ms, is_doubted", [(100, False), (300, True)])
def test_waits_for_a_cpu_during_a_stall_are_given_with_it(waited_ms, is_doubted):
    def read(now):
        log.event(now, CPU_TIME, struct.pack(">QQQB", 500 * MS, 0, waited_ms * MS, 1), GLOBAL)

    log, end = world_stop(700)
    read(1400 * MS)
    log.stop(end, 2, cap=1).gc(end, end + MS)
    read(1900 * MS)
    read(2400 * MS)
    stall, = totals(log.save())["findings"]
    assert stall["cpu_wait_ns"] == 2 * waited_ms * MS
    assert ("busy machine" in stall["text"]) == is_doubted


def test_a_long_turn_that_nobody_waits_for_is_no_stall():
    figures = totals(Log().create(1, 1).run(2, 1).stop(900 * MS, 1).save())
    assert pick(figures, "findings", "stalls", "stall_count") == ([], [], 0)


def test_with_no_scheduler_events_the_culprit_is_not_guessed():
    log = Log().event(MS, REQUEST_GC).gc(301 * MS, 302 * MS)
    stall, = totals(log.save())["findings"]
    assert pick(stall, "kind", "thread", "span", "duration_ns") == ("stall", None, None, 300 * MS)


def test_slow_sets_the_least_time_that_is_blamed():
    log, end = world_stop(30)
    path = log.stop(end, 2, cap=1).gc(end, end + MS).save()
    assert kinds(totals(path)) == []
    assert kinds(totals(path, env={**os.environ, "EVTAP_SLOW": "20ms"})) == ["stall"]
    assert "EVTAP_SLOW" in evtap("totals", path, env={"EVTAP_SLOW": "soon"}, status=1).stderr


def test_of_many_stalls_the_longest_stay_and_several_logs_merge():
    log = Log().create(1, 1).create(1, 2).label(1, 2, "hasher")
    for n in range(100):
        start = (1 + 1000 * n) * MS
        log.run(start, 2).stop(start + (900 if n == 3 else 200 + n) * MS, 2)
    path = log.save()
    figures = totals(path)
    assert figures["stall_count"] == 100
    assert [row["duration_ns"] // MS for row in figures["stalls"]] == [900, *range(299, 290, -1)]
    assert kinds(figures) == ["stall"] and "9 more" in figures["findings"][0]["text"]
    merged = totals(path, log.save("other.eventlog"))
    assert [row["duration_ns"] // MS for row in merged["stalls"]][:4] == [900, 900, 299, 299]
