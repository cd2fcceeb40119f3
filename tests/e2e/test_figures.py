"""What each figure means, on logs whose times are chosen."""
import math
import struct

import pytest

from harness import pick, spans, totals
from simulation import Simulation
from synthetic import (BACKLOG, CACHE_HIT, CARRIED_SPAN, CARRIED_THREAD, COUNTER, FINISHED, GLOBAL,
                       JOINED, MARK, MVAR, RING_FULL, SPAN_BEGIN, SPAN_END, SPAN_SKIPPED, VARIABLE,
                       Log)

BLOCKED = 2


def two_threads():
    return Log().create(1, 1).run(2, 1).create(3, 2, cap=1).run(4, 2, cap=1)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_run_agrees_with_a_count_of_each_nanosecond(seed):
    run = Simulation(seed)
    figures = totals(run.log.save(per_block=7 + 100 * seed))
    assert figures["gc"]["stopped_ns"] == run.stopped
    ran = {row["id"]: row["run_ns"] for row in figures["threads"] if row["run_ns"]}
    assert ran == run.thread_run
    assert set(spans(figures)) == set("abcd")
    for name, row in spans(figures).items():
        for key in ("total", "self", "active", "run", "runnable", "gc", "blocked", "foreign"):
            assert row[f"{key}_ns"] == run.spans[name][f"{key}_ns"], (name, key)
        lengths = sorted(run.lengths[name])
        assert pick(row, "count", "max_ns") == (len(lengths), lengths[-1])
        for key, share in (("p5_ns", 0.05), ("p50_ns", 0.5), ("p99_ns", 0.99), ("p999_ns", 0.999)):
            assert row[key] == pytest.approx(lengths[math.ceil(share * len(lengths)) - 1], rel=0.01)


def test_overlapping_threads_give_sum_and_union():
    log = two_threads().span(100, 400, "job").span(200, 600, "job", cap=1)
    assert pick(spans(totals(log.save()))["job"], "count", "total_ns", "self_ns", "active_ns",
                "max_ns") == (2, 700, 700, 500, 400)


def test_a_stop_on_another_thread_closes_the_oldest():
    log = two_threads().say(100, "START job").say(200, "START job").say(500, "STOP job", cap=1)
    assert pick(spans(totals(log.save()))["job"], "count", "max_ns", "open") == (1, 400, 1)


def test_a_span_outlives_its_thread_until_another_stops_it():
    log = two_threads().say(100, "START 7 job").stop(150, 1, FINISHED).say(500, "STOP 7 job", cap=1)
    assert pick(spans(totals(log.save()))["job"], "count", "total_ns", "run_ns", "blocked_ns",
                "abandoned") == (1, 400, 50, 350, 0)


def test_spans_that_never_stop_are_named_and_bounded():
    log = Log()
    for n in range(1, 20001):
        log.create(10 * n, n).run(10 * n + 1, n).say(10 * n + 2, f"START {n} job")
        log.say(10 * n + 3, f"END {n} job").stop(10 * n + 4, n, FINISHED)
    figures = totals(log.save())
    assert pick(spans(figures)["job"], "count", "open", "abandoned") == (0, 16384, 3616)
    assert sum(row["folded"] or 1 for row in figures["threads"]) == 20000
    assert sum(row["run_ns"] for row in figures["threads"]) == 3 * 20000


def test_more_threads_at_once_than_the_limit_keep_their_time_and_count():
    log, count = Log(), 100000
    for n in range(1, count + 1):
        log.create(10 * n, n).run(10 * n + 1, n).stop(10 * n + 3, n, MVAR)
    for n in range(1, count + 1):
        log.run(10 * (count + n), n).stop(10 * (count + n) + 5, n, FINISHED)
    threads = totals(log.save())["threads"]
    assert sum(row["run_ns"] for row in threads) == 7 * count
    assert sum(row["folded"] or 1 for row in threads) == count


def test_names_past_the_limit_fold_into_a_row_that_counts_them():
    log = two_threads()
    for n in range(131072 + 50):
        log.span(10 * n + 10, 10 * n + 15, f"name{n}")
    rows = totals(log.save())["spans"]
    assert len(rows) == 131072 + 1
    assert pick(rows[0], "folded", "count", "total_ns") == (50, 50, 250)


@pytest.mark.parametrize("text, name", [
    ("7 r", "r"), ("+7   r", "r"), ("-7\u2003r", "r"), ("3 4 two", "4 two"), ("404page", "404page"),
    ("1.5 s", "1.5 s"), ("12", "12"), ("12 ", "12 "), (" 5 x", " 5 x"), ("", ""),
    ("9223372036854775807 r", "r"), ("9223372036854775808 r", "r"), ("0x1f r", "r"),
    ("4bf92f35 r", "r"), ("ABCDEFABCDEFABCD r", "r"),
    ("123e4567-e89b-12d3-a456-426614174000 r", "r"),
    *((label, label) for label in (
        "deadbeef r", "face2face r", "ed25519 sign", "add r", "0x r", "4bf92f35", "4bf92f35 ",
        "4bf92f35x r", "123e4567-e89b-12d3 r", "20270102-1200 r", "1" * 33 + " r")),
])
def test_a_subscript_needs_space_and_a_label(text, name):
    assert spans(totals(two_threads().span(10, 30, text).save()))[name]["count"] == 1


def test_with_no_scheduler_events_spans_work_and_the_rest_is_null():
    figures = totals(Log().say(10, "START job").say(50, "STOP job", cap=1).save())
    assert pick(spans(figures)["job"], "count", "total_ns", "self_ns", "run_ns", "blocked_ns") == (
        1, 40, None, None, None)
    assert figures["gc"]["count"] is None


def test_a_lost_stop_makes_no_long_span():
    log = two_threads().say(100, "START job").lost(150, BACKLOG, events=2).run(900, 1)
    figures = totals(log.say(1000, "STOP job").save(), status=None)
    assert pick(figures, "lost_events", "complete") == (2, False)
    assert pick(spans(figures)["job"], "count", "total_ns", "abandoned", "unmatched_stops") == (
        0, 50, 1, 1)


def test_a_stop_whose_start_came_before_we_joined_takes_no_other_span():
    log = Log().lost(1, JOINED).run(2, 1).run(3, 2, cap=1).span(100, 900, "job")
    row = spans(totals(log.say(200, "STOP job", cap=1).save()))["job"]
    assert pick(row, "count", "max_ns", "unmatched_stops") == (1, 800, 1)


def test_a_ring_loss_costs_only_its_own_thread():
    log = Log().site(1, 0, "work").native(10, SPAN_BEGIN, 5, 0).native(10, SPAN_BEGIN, 6, 0)
    log.lost(20, RING_FULL, events=1, thread=5, cap=GLOBAL).native(100, SPAN_END, 6, 0)
    figures = totals(log.save(), status=None)
    assert pick(figures, "events", "lost_events") == (3, 1)
    assert pick(spans(figures)["work"], "count", "total_ns", "open", "abandoned") == (1, 100, 0, 1)


def test_native_spans_lose_nothing_to_gc_and_keep_their_category():
    log = Log().gc(20, 60).site(1, 0, "parse", "frontend").site(1, 1, "parse", "frontend")
    log.native(10, SPAN_BEGIN, 5, 0).native(30, CACHE_HIT, 5, 0).native(110, SPAN_END, 5, 1)
    assert pick(spans(totals(log.save()))["parse"], "category", "active_ns", "cache_hits",
                "run_ns") == ("frontend", 100, 1, None)


def test_counters_keep_their_sign_and_marks_their_count():
    log = Log().site(1, 0, "depth").site(1, 1, "reloaded")
    for time, value in enumerate((5, -2**63, 2**63 - 1, 0), start=10):
        log.native(time, COUNTER, 5, 0, struct.pack(">q", value)).native(time, MARK, 5, 1)
    figures = totals(log.save())
    assert pick(figures["counters"][0], "min", "max", "last") == (-2**63, 2**63 - 1, 0)
    assert pick(figures["marks"][0], "name", "count") == ("reloaded", 4)


def test_gc_time_is_the_leaders_and_stopped_time_is_everyones():
    stats = struct.pack(">IHQQQI", 0, 1, 1000, 0, 0, 2)
    log = Log().event(90, 12).event(100, 9).event(205, 54).event(206, 53, stats).event(200, 10)
    figures = totals(log.gc(95, 250, cap=1).save())
    assert pick(figures["gc"], "count", "total_ns", "stopped_ns", "max_pause_ns") == (
        1, 100, 155, 160)
    assert pick(figures, "late_events", "complete") == (0, True)


def test_a_gap_of_unknown_size_makes_the_figures_incomplete():
    figures = totals(two_threads().lost(150, BACKLOG).run(900, 1).save(), status=None)
    assert pick(figures, "lost_events", "complete") == (0, False)


def carried_span(log, time, start, name):
    head = struct.pack(">IHHQq24x", 7, 1, len(name), start, 0)
    return log.event(time, CARRIED_SPAN, head + name, GLOBAL)


@pytest.mark.parametrize("start, counts", [(9_900_000, (1, 0)), (5_000_000, (0, 1))])
def test_a_carried_span_that_is_skipped_ends_only_if_it_began_just_before(start, counts):
    log = Log({CARRIED_SPAN: VARIABLE, SPAN_SKIPPED: 16}).site(0, 1, "job")
    carried_span(log, 10_000_000, start, b"job").native(10_100_000, SPAN_SKIPPED, 7, 1)
    assert pick(spans(totals(log.save()))["job"], "count", "abandoned") == counts


def test_pauses_from_before_threads_were_carried_do_not_hide_their_convoy():
    log = Log({CARRIED_THREAD: 24}).gc(0, 200_000_000).create(250_000_000, 1).run(250_000_000, 1)
    for thread in (2, 3, 4):
        blocked = struct.pack(">IBBHQQ", thread, 0, BLOCKED, MVAR, 300_000_000, 0)
        log.event(300_000_000, CARRIED_THREAD, blocked, GLOBAL).wake(380_000_000, thread)
    wait, = totals(log.save())["waits"]
    assert pick(wait, "convoy_threads", "convoy_ns") == (3, 80_000_000)


def test_a_long_thread_label_is_cut_between_characters():
    log = Log().create(1, 1).label(1, 1, "xx" + "\u20ac" * 1000).run(2, 1).stop(9, 1)
    thread, = totals(log.save())["threads"]
    assert set(thread["label"]) == {"x", "\u20ac"}
