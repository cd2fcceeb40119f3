"""What the analyzer makes of requests, once the collector has paired them."""
import json
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import evtap, pick, preloaded, spans, totals, wait_for
from hosting import plain_build
from parrot import say_span, start_parrot
from synthetic import FOREIGN_CALL, GLOBAL, MS, VARIABLE, Log

BEGIN, TRACE, END, SAMPLED_WAIT = 944, 945, 946, 922
ROUTE, CALL = 1, 2
MADE, FAILED, HAS_STATUS = 1 << 0, 1 << 3, 1 << 5
EPOLL_WAIT, BLOCKED_ON_MVAR = 69, 7


class Traffic(Log):
    """Times are in milliseconds. The calls are on native thread 7."""

    def __init__(self):
        super().__init__({BEGIN: VARIABLE, TRACE: 20, END: 35})
        self.site(0, ROUTE, "GET /").site(0, CALL, "SELECT ?")

    def at(self, time, kind, layout, *fields):
        return self.event(int(time * MS), kind, struct.pack(layout, *fields), GLOBAL)

    def begin(self, time, number, site=ROUTE, haskell=0):
        return self.at(time, BEGIN, ">4IBQ", 7, site, number, haskell, MADE * (site == CALL), 0)

    def end(self, time, number, status=200, inside=0):
        return self.at(time, END, ">4IHBQQ", 7, number, 0, inside, status,
                       HAS_STATUS | FAILED * (status >= 500), 0, 0)


def test_an_event_loops_requests_are_not_inside_one_another():
    log = Traffic().begin(1, 1).begin(2, 2).end(11, 1).end(32, 2).save()
    row = spans(totals(log))["GET /"]
    assert pick(row, "count", "total_ns", "self_ns", "run_ns") == (2, 40 * MS, 40 * MS, None)
    assert [pick(one, "duration_ns", "inner") for one in row["slowest"]] == [
        (30 * MS, []), (10 * MS, [])]
    evtap("report", "--chrome", log)
    events = json.loads(Path(f"{log}.trace.json").read_text())["traceEvents"]
    assert sorted(one["ph"] for one in events if one.get("name") == "GET /") == list("bbee")


def test_an_event_loop_is_in_spans_while_any_of_its_requests_is_open():
    log = Traffic().begin(1, 1).begin(2, 2).end(11, 1).end(32, 2)
    log = log.begin(1000, 1).begin(1500, 2).end(2500, 2).end(4000, 1).begin(5000, 1).end(5001, 1)
    log = log.save()
    assert [row["span_ns"] for row in totals(log)["threads"]] == [3032 * MS]
    assert [row["span_ns"] for row in totals(log, "--from", "2s", "--to", "3s")["threads"]] == [
        1000 * MS]


def test_a_rate_covers_the_time_in_which_it_was_counted():
    log = Traffic()
    for time in range(0, 1500, 10):
        log.begin(time, 1).end(time + 1, 1)
    row, = (row for row in totals(log.save())["trends"] if row["kind"] == "span_rate")
    assert (row["start_ns"], round(row["first"])) == (0, 100)


@pytest.mark.parametrize("is_event_loop", [False, True])
def test_a_requests_self_time_leaves_out_its_call(is_event_loop):
    log = Traffic().begin(1, 1)
    if is_event_loop:
        log.begin(1, 3).end(1, 3)
    log = log.begin(3, 2, CALL).end(3003, 2, inside=is_event_loop).end(3004, 1).save()
    rows = spans(totals(log))
    assert pick(rows["GET /"], "total_ns", "self_ns") == (3003 * MS, 3 * MS)
    assert rows["SELECT ?"]["self_ns"] == 3000 * MS
    assert spans(totals(log, "--from", "2s"))["GET /"]["self_ns"] == MS


def test_a_request_ends_its_threads_wait_for_it():
    log = Traffic().at(1, SAMPLED_WAIT, ">IBQ", 7, EPOLL_WAIT, 0).begin(50, 1).end(60, 1)
    figures = totals(log.save())
    assert pick(spans(figures)["GET /"], "total_ns", "blocked_ns") == (10 * MS, None)
    assert figures["waits"] == []


@pytest.mark.parametrize("runs, expected", [(True, ["stuck"]), (False, [])])
def test_the_first_request_of_a_route_is_stuck_if_it_runs_on_and_on(runs, expected):
    log = Traffic().create(0, 1).run(0, 1).begin(1, 1, haskell=1)
    if not runs:
        log.stop(2 * MS, 1, BLOCKED_ON_MVAR)
    figures = totals(log.say(5000 * MS, "the end").save())
    assert [one["kind"] for one in figures["findings"]] == expected


def test_a_query_that_begins_in_a_foreign_call_has_only_the_rest_of_that_call():
    log = Traffic().create(0, 1).run(0, 1).begin(1, 1, haskell=1).stop(2 * MS, 1, FOREIGN_CALL)
    log.begin(12, 2, CALL, haskell=1).end(17, 2).run(18 * MS, 1).end(20, 1)
    rows = spans(totals(log.save()))
    assert pick(rows["SELECT ?"], "total_ns", "foreign_ns", "run_ns") == (5 * MS, 5 * MS, 0)
    assert pick(rows["GET /"], "self_ns", "foreign_ns", "run_ns") == (14 * MS, 16 * MS, 3 * MS)


@pytest.mark.parametrize("start", [3, 8])
def test_open_requests_survive_a_checkpoint(start):
    log = Traffic().begin(1, 1).at(1, TRACE, ">IQQ", 1, 0xab, 0xcd).begin(5, 2)
    log = log.end(11, 1, 503).end(12, 2).save()
    evtap("record", log, "--from", f"{start}ms", "-o", "part.eventlog")
    for path in log, "part.eventlog":
        row = spans(totals(path))["GET /"]
        assert pick(row, "count", "errors") == (2, 1)
        assert pick(row["slowest"][0], "duration_ns", "status", "trace_id") == (
            10 * MS, 503, f"{0xab:016x}{0xcd:016x}")


@pytest.mark.parametrize("one_in, expected", [(2, ["errors"]), (50, [])])
def test_errors_are_a_finding_only_in_a_burst(one_in, expected):
    log = Traffic()
    for n in range(1, 1001):
        log.begin(2 * n, 1).end(2 * n + 1, 1, 200 if n % one_in else 500)
    figures = totals(log.save())
    assert spans(figures)["GET /"]["errors"] == 1000 // one_in
    assert [one["kind"] for one in figures["findings"]] == expected


def test_a_trigger_is_idle_only_if_it_is_so_in_every_process(spawn):
    master, worker = (start_parrot(spawn, trigger="GET *>1h") for _ in range(2))
    say_span(master, "reload")
    say_span(worker, "GET /")
    wait_for(lambda: spans(totals(master.pid)) and spans(totals(worker.pid)))
    assert "matches nothing" in "".join(totals(master.pid)["notices"])
    assert totals(master.pid, worker.pid)["notices"] == []


@plain_build
def test_a_parent_with_no_spans_points_to_its_children(spawn):
    code = ("import os, socket; server = socket.create_server(('127.0.0.1', 0)); "
            "print(flush=True); input(); os.fork() and print(flush=True); os.read(0, 1)")
    parent = spawn([sys.executable, "-c", code], env=preloaded(), stdin=subprocess.PIPE,
                   stdout=subprocess.PIPE)
    parent.stdout.readline()
    assert "--children" not in evtap("totals", parent.pid).stdout
    print(file=parent.stdin, flush=True)
    parent.stdout.readline()
    assert "--children takes in" in evtap("totals", parent.pid).stdout
    parent.communicate()
