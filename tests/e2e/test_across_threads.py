"""A request is more than its thread: children, workers, hand-overs and foreign calls."""
import struct

import pytest

from harness import evtap, pick, spans, totals
from synthetic import FINISHED, FOREIGN_CALL, GLOBAL, MS, MVAR, SPAN_BEGIN, SPAN_END, STM, Log

MANAGER = 9


class Story(Log):
    """One capability, with an I/O manager. Times are in milliseconds."""

    def __init__(self):
        super().__init__()
        self.create(1, MANAGER).label(1, MANAGER, "IOManager on cap 0").create(1, 1)

    def turn(self, ms, thread, *acts, status=MVAR):
        """An act is a message, ("fork", thread) or ("wake", thread). A number passes time."""
        self.run(ms * MS, thread)
        for act in acts:
            if isinstance(act, int):
                ms += act
            elif isinstance(act, str):
                self.say(ms * MS, act)
            else:
                (self.create if act[0] == "fork" else self.wake)(ms * MS, act[1])
        return self.stop(ms * MS, thread, status)

    def io(self, ms, *threads):
        return self.turn(ms, MANAGER, *(("wake", one) for one in threads), status=FOREIGN_CALL)


def slowest(log, name="request"):
    return spans(totals(log.save()))[name]["slowest"][0]


def inner(instance):
    return {row["name"]: (row["count"], row["total_ns"] // MS) for row in instance["inner"]}


def test_a_childs_spans_are_inside_at_any_depth_and_the_wait_is_followed():
    log = Story().turn(10, 1, "START request", "START spawn", ("fork", 2), "STOP spawn")
    log.turn(10, 2, ("fork", 3), status=STM).turn(10, 3, "START db", "SELECT 1").io(390, 3)
    log.turn(390, 3, "STOP db", ("wake", 2), status=FINISHED)
    log.turn(390, 2, ("wake", 1), status=FINISHED).turn(390, 1, 20, "STOP request")
    figures = totals(log.save())
    request = spans(figures)["request"]
    one, = request["slowest"]
    assert inner(one) == {"db": (1, 380), "spawn": (1, 0)} and one["messages"] == ["SELECT 1"]
    assert one["waited_for"]["text"] == "380ms in `db`, on a child thread, waiting for I/O"
    assert pick(one["waited_for"], "thread", "state", "wait_reason") == (3, "blocked", "I/O")
    assert pick(one, "blocked_ns", "wait_reason") == (380 * MS, "MVar")
    assert (request["self_ns"], spans(figures)["db"]["self_ns"]) == (20 * MS, 380 * MS)
    assert [row["outermost"] for row in figures["waits"] if row["span"] == "db"] == ["request"]


def test_a_recording_that_starts_inside_a_request_keeps_its_children_and_its_id():
    log = Story().turn(10, 1, "START 0xbeef request", ("fork", 2), status=FOREIGN_CALL)
    log.turn(30, 1).io(60).turn(100, 2, "START db", 50, "STOP db", ("wake", 1), status=FINISHED)
    evtap("record", log.turn(150, 1, "STOP 0xbeef request").save(), "--from", "50ms", "-o", "cut")
    one, = spans(totals("cut"))["request"]["slowest"]
    assert pick(one, "subscript_text", "foreign_ns", "run_ns") == ("0xbeef", 20 * MS, 0)
    assert inner(one) == {"db": (1, 50)}


def test_children_that_run_together_count_their_time_once():
    log = Story().turn(10, 1, "START request", *(("fork", n) for n in (2, 3, 4, 5)))
    for start, first, second in (10, 2, 3), (500, 4, 5):
        log.turn(start, first, "START db").turn(start + 1, second, "START db")
        log.io(start + 100, first, second).turn(start + 100, second, "STOP db", status=FINISHED)
        log.turn(start + 102, first, "STOP db", status=FINISHED)
    assert inner(slowest(log.turn(700, 1, "STOP request"))) == {"db": (4, 204)}


def test_a_child_that_outlives_its_request_works_for_no_later_one():
    log = Story().turn(10, 1, "START 1 request", ("fork", 2)).turn(11, 2, "START mail")
    log.turn(15, 1, "STOP 1 request", "START 2 request").turn(50, 2, "STOP mail", "START retry")
    log.turn(60, 2, "STOP retry").turn(90, 1, "STOP 2 request")
    second, first = spans(totals(log.save()))["request"]["slowest"]
    assert (inner(first), inner(second)) == ({"mail": (1, 4)}, {})


def test_a_request_that_is_still_open_shows_its_childs_span():
    log = Story().turn(10, 1, "START request", ("fork", 2)).turn(10, 2, "START db").io(310)
    waiting = spans(totals(log.save()))["request"]["oldest_open"]
    assert inner(waiting) == {"db": (1, 300)}
    assert waiting["wait_reason"] == "unknown"  # It may be a timer or a socket, for all we know.


def test_the_wait_for_a_pools_worker_goes_to_the_job_and_not_to_its_idling():
    log = Story().create(2, 2).label(2, 2, "worker-1").turn(1, 2, "START loop", status=STM)
    log.turn(900, 1, "START request", ("wake", 2))
    log.turn(900, 2, "START job", 80, "STOP job", "START log", 2, "STOP log", ("wake", 1))
    one = slowest(log.turn(982, 1, "STOP request"))
    assert one["waited_for"]["text"] == "80.0ms in `job`, on `worker-1`, running"
    assert inner(one) == {}


def test_a_span_with_the_requests_subscript_is_inside_it_on_any_thread():
    log = Story().create(2, 2).create(2, 3).turn(10, 1, "START 7 request")
    log.turn(11, 3, "START 8 request").turn(12, 2, "START 7 db", 30, "STOP 7 db")
    log.turn(50, 3, "STOP 8 request").turn(60, 1, "STOP 7 request")
    assert {one["subscript"]: inner(one) for one in spans(totals(log.save()))["request"][
        "slowest"]} == {7: {"db": (1, 30)}, 8: {}}


def test_requests_of_an_event_loop_are_not_inside_one_another():
    log = Story().turn(10, 1, "START 1 request", "START 2 request", "START 1 parse", 3,
                       "STOP 1 parse", "STOP 2 request", 2, "STOP 1 request")
    assert {one["subscript"]: inner(one) for one in spans(totals(log.save()))["request"][
        "slowest"]} == {1: {"parse": (1, 3)}, 2: {}}


def test_a_request_that_c_hands_to_a_worker_goes_with_it():
    log = Log().site(1, 1, "handle")

    def say(ms, thread, text):
        log.event(ms * MS, 915, struct.pack(">I", thread) + text.encode(), GLOBAL)

    def begin(ms, n):
        say(ms, 50, f"START {n} request")
        say(ms, 50, f"START {n} queued")

    def take(ms, n, worker):
        say(ms, worker, f"STOP {n} queued")
        log.native(ms * MS, SPAN_BEGIN, worker, 1)

    def end(ms, n, worker):
        log.native(ms * MS, SPAN_END, worker, 1)
        say(ms, worker, f"STOP {n} request")

    begin(1, 20)
    begin(2, 21)
    take(3, 20, 51)
    take(6, 21, 52)
    begin(7, 22)
    end(8, 21, 52)
    take(8, 22, 52)
    end(9, 22, 52)
    end(63, 20, 51)
    assert [(one["subscript"], one["thread"], inner(one))
            for one in spans(totals(log.save()))["request"]["slowest"]] == [
        (20, 51, {"handle": (1, 60), "queued": (1, 2)}),
        (21, 52, {"handle": (1, 2), "queued": (1, 4)}),
        (22, 52, {"handle": (1, 1), "queued": (1, 1)})]


def test_what_its_first_thread_did_says_nothing_of_a_span_that_another_stopped():
    log = Story().create(2, 2).turn(10, 1, "START 7 job").io(40, 1).turn(40, 1)
    one = slowest(log.turn(50, 2, "STOP 7 job"), "job")
    assert pick(one, "duration_ns", "blocked_ns", "wait_reason") == (40 * MS, None, None)


@pytest.mark.parametrize("text, number", [
    ("0", 0), ("-3", -3), ("18446744073709551615", 2**64 - 1), ("4bf92f3577b34da6", None),
    ("0x1F", None), ("123e4567-e89b-12d3-a456-426614174000", None)])
def test_a_subscript_is_shown_as_it_was_written(text, number):
    other = text[:-1] + "1"
    log = Story().turn(1, 1, f"START {text} request", 1, f"START {other} request", 3,
                       f"STOP {text} request", f"STOP {other} request")
    path = log.save()
    row, = totals(path)["spans"]
    assert pick(row["slowest"][0], "subscript_text", "subscript", "duration_ns") == (
        text, number, 4 * MS)
    assert row["count"] == 2 and f" {text}  thread 1" in evtap("totals", "--all", path).stdout


def test_a_foreign_call_is_a_state_of_its_own():
    log = Story().turn(10, 1, "START request", 1, status=FOREIGN_CALL).io(500)
    figures = totals(log.turn(711, 1, "STOP request").save())
    row = spans(figures)["request"]
    for split in row, row["slowest"][0]:
        assert pick(split, "run_ns", "foreign_ns", "blocked_ns") == (MS, 700 * MS, 0)
    assert [pick(wait, "span", "reason", "total_ns") for wait in figures["waits"]] == [
        ("request", "foreign call", 700 * MS)]
    assert [thread["foreign_ns"] for thread in figures["threads"] if thread["id"] == 1] == [
        700 * MS]


def test_a_wait_that_a_timeout_ends_is_not_called_an_mvar():
    log = Story().turn(10, 1, "START request").turn(310, 1, "STOP request")
    assert pick(slowest(log), "longest_wait_ns", "wait_reason") == (300 * MS, "unknown")


@pytest.mark.parametrize("subscripts", [False, True])
def test_with_no_scheduler_events_lengths_are_true_or_null(subscripts):
    log = Log()
    for time, word, n in sorted([(50 * n + 1, "START", n) for n in range(20)]
                                + [(50 * n + 100, "STOP", n) for n in range(20)]):
        log.say(time * MS, f"{word} {n + 1} req" if subscripts else f"{word} req")
    figures = totals(log.save())
    row = spans(figures)["req"]
    assert pick(row, "count", "total_ns") == (20, 20 * 99 * MS)
    assert pick(row, "max_ns", "ambiguous") == ((99 * MS, 0) if subscripts else (None, 20))
    assert (row["p50_ns"] is None) == (row["slowest"] == []) == (not subscripts)
    assert (len(figures["notices"]), figures["findings"]) == (not subscripts, [])
