"""Attributes and errors on spans, from the macros and from text."""
from pathlib import Path

import pytest

from harness import evtap, preloaded, program, run, spans, totals

RINGS = pytest.mark.parametrize("tunables", ["", "glibc.pthread.rseq=0"], ids=["cpu", "portable"])


def record(*arguments, tunables="", **settings):
    run([program("attributes"), *arguments],
        env={**preloaded(record="log", **settings), "GLIBC_TUNABLES": tunables})
    return totals("log")


def test_each_value_is_evaluated_once_without_the_library():
    run([program("attributes")])


@RINGS
def test_attributes_are_those_of_the_innermost_span(tunables):
    figures = record(tunables=tunables)
    request, query = spans(figures)["request"], spans(figures)["query"]
    assert figures["complete"] and (request["errors"], query["errors"]) == (20, 0)
    assert request["slowest"][0]["attributes"] == {
        "number": 39, "ratio": 0.25, "wrong": "nan", "empty": "", "id": "12", "error": "timed out"}
    assert all(row["failed"] == row["attributes"]["number"] % 2 for row in request["slowest"])
    assert query["slowest"][0]["attributes"] == {"sql": 'SELECT "<b>"\n'}
    assert {row["name"]: row["last"] for row in figures["counters"]}["queue depth"] == -3


def test_findings_tell_them():
    texts = {row["kind"]: row["text"] for row in record()["findings"]}
    assert texts["errors"].endswith("20 of 40 have failed (50%). Last error: timed out")
    assert "number=39, ratio=0.25" in texts["slow"]
    assert ": @ratio=0.25\n" in evtap("dump", "log").stdout


def test_past_the_limit_they_are_counted_and_an_error_still_fits():
    full, = spans(record())["full"]["slowest"]
    assert full["attributes"] == {"first": "x" * 1024, "error": "x" * 1024}
    assert full["attributes_dropped"] == 1 and full["failed"]


@RINGS
def test_a_thread_that_changes_cpu_keeps_their_order(tunables):
    rows = spans(record(300, tunables=tunables))
    assert (rows["inner"]["errors"], rows["outer"]["errors"]) == (300, 0)


def test_a_triggers_snapshot_has_them():
    record(trigger="request>100ms")
    assert any("Messages: number=39" in path.read_text() for path in Path().glob("*.totals.txt"))
