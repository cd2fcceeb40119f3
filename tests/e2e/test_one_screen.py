"""What `evtap totals` prints by default, and how it shortens long names."""
import re

import pytest

from harness import evtap, totals
from synthetic import GLOBAL, MS, RING_FULL, Log

ALIKE = {
    "routes": [f"GET /api/v2/organisations/{{id}}/{kind}/{{id}}/attachments/{{id}}/revisions/latest"
               for kind in ("invoices", "invites", "orders")],
    "queries": [f"SELECT id, customer, total, created_at, updated_at FROM {table} WHERE {key} = ? "
                "AND deleted_at IS NULL ORDER BY created_at DESC LIMIT ? OFFSET ?"
                for table in ("orders", "refunds") for key in ("id", "customer")],
    "templates": [f"std::__detail::_Hashtable_alloc<std::allocator<std::pair<const {key}, long>>>::"
                  "_M_deallocate_node_ptr(__node_type *)" for key in ("int", "char", "float")],
    "prefixes": ["Data.Map.Internal.Strict.Merge.Tactics.mergeWithKey" * 2 + "_go" * n
                 for n in range(3)],
    "no words": ["x" * 90 + letter + "x" * 90 for letter in "abc"],
    "wide": ["日本語" * 20 + letter + "日本語" * 20 for letter in "一二三"],
}


def log_of(names):
    log = Log().create(0, 1).run(0, 1)
    for n, name in enumerate(names):
        log.span(n * MS, n * MS + 1000 * (len(names) - n), name)
    return log


def is_short_for(shown, name):
    return re.fullmatch(".+".join(map(re.escape, shown.split("…"))), name)


@pytest.mark.parametrize("kind", ALIKE)
def test_names_that_are_alike_keep_what_tells_them_apart(kind):
    names = ALIKE[kind]
    text = evtap("totals", log_of(names).save()).stdout
    rows = re.findall(r"(?m)^(\S.*?) +1 +[\d.]+us ", text)
    assert len(set(rows)) == len(names) and all("…" in row for row in rows)
    assert all(is_short_for(row, name) for row, name in zip(rows, names))
    assert all(row[:3] == name[:3] and row[-2:] == name[-2:] for row, name in zip(rows, names))


def test_a_busy_log_fits_a_screen_and_counts_what_is_left_out():
    log = Log().create(0, 1).run(0, 1).lost(MS, RING_FULL, events=7, cap=GLOBAL)
    time = 2 * MS
    for route in range(40):
        for length in [MS] * 30 + [900 * MS]:
            log.span(time, time + length, f"route {route} " + "of some length " * 9 + "!")
            time += length
    path = log.gc(time, time + MS).say(time + MS, "STOP stray").save()
    figures = totals(path, status=None)
    text = evtap("totals", path, status=None).stdout
    lines = text.splitlines()
    assert len(lines) <= 30 and max(map(len, lines)) <= 100
    assert "7 events lost" in lines[1]
    assert text.index("\nFindings\n") < text.index("\nSpan ") < text.index("\nGC: ")
    assert "1 stopped with no start" in text and "--all" in lines[-1]
    assert (len(re.findall(r"(?m)^route ", text)) + int(re.search(r"(\d+) more spans", text)[1])
            == len(figures["spans"]) == 41)
    assert text.count("\n* ") == len(figures["findings"]) == 3


def test_a_log_with_no_spans_shows_its_busiest_threads():
    log = Log()
    for thread in range(1, 9):
        log.create(thread * MS, thread).run(thread * MS, thread)
        log.stop(thread * MS + thread * 1000, thread)
    text = evtap("totals", log.save()).stdout
    assert re.findall(r"(?m)^thread (\d)", text) == list("87654")
    assert "Not shown: 3 more threads." in text and "--slowest" not in text
