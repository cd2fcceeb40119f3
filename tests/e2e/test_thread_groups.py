"""The threads that are alive, in groups, and the leak of threads."""
import json
import re
from pathlib import Path

import pytest

from exporting import Exporter
from harness import EVTAP, PIPES, evtap, haskell, is_ready, pick, preloaded, totals, wait_for
from synthetic import FINISHED, FOREIGN_CALL, MS, MVAR, STM, US, Log, S

FILE_LIMIT = 81920


def groups(*target):
    return json.loads(evtap("threads", "--json", *target).stdout)["thread_groups"]


def counts(*target):
    return {row["label"]: row["count"] for row in groups(*target)}


def park(log, time, thread, label, status=STM):
    log.create(time, thread, cap=1).label(time, thread, label, cap=1)
    return log.run(time, thread, cap=1).stop(time, thread, status, cap=1)


def service():
    """Two of three pollers are forked in a span, and the log ends at 10 s."""
    log = Log().create(0, 1).run(0, 1).say(S, "START request")
    log.create(2 * S, 2).create(3 * S, 3).say(4 * S, "STOP request").create(5 * S, 4)
    for n in 2, 3, 4:
        log.label(6 * S, n, f"<poller> {n}", cap=1).run(6 * S, n, cap=1).stop(6 * S, n, STM, cap=1)
    park(log, 7 * S, 5, "<poller> 5", MVAR)
    park(log, 8 * S, 6, "hasher", FOREIGN_CALL)
    return park(log, 9 * S, 7, "done", FINISHED).say(10 * S, "the end")


def test_threads_are_grouped_by_label_state_and_the_span_that_forked_them():
    path = service().save()
    keys = "label", "state", "blocked_on", "forked_in", "count", "oldest_ns", "youngest_ns"
    assert [pick(row, *keys) for row in groups(path)] == [
        ("<poller> *", "blocked", "STM", "request", 2, 8 * S, 7 * S),
        ("", "running", None, None, 1, 10 * S, 10 * S),
        ("<poller> *", "blocked", "STM", None, 1, 5 * S, 5 * S),
        ("<poller> *", "blocked", "MVar", None, 1, 3 * S, 3 * S),
        ("hasher", "foreign", None, None, 1, 2 * S, 2 * S)]
    assert totals(path)["thread_groups"] == groups(path)
    for command in ["threads"], ["totals", "--all"]:
        assert re.search(r"^<poller> \* +2 +blocked on STM +request +8.00s +7.00s$",
                         evtap(*command, path).stdout, re.M)
    assert counts(path, "--to", "2.5s") == {"": 1}


def test_numbers_addresses_and_ids_are_set_aside():
    patterns = {
        "worker-17": "worker-*", "db1": "db*", "cafe": "cafe", "conn 10.0.0.7:5432 in": "conn * in",
        "[2001:db8::8a2e:7334]:443": "[*]:*", "job 0xff.": "job *.", "trace 9f86d081": "trace *",
        "e3b0c442-98fc-abcd-9afb-4c8996fb9242 sync": "* sync", "pool 2-idle": "pool *-idle",
        "größe 5": "größe *"}
    log = Log()
    for thread, label in enumerate(patterns):
        park(log, thread, thread, label)
    assert list(counts(log.save())) == list(patterns.values())


def test_the_groups_of_several_processes_add_up():
    later = service().say(20 * S, "later").save("later.eventlog")
    first = groups(service().save(), later)[0]
    assert pick(first, "count", "oldest_ns", "youngest_ns") == (4, 18 * S, 7 * S)


def test_a_recording_of_a_stretch_carries_ages_and_spans():
    path = service().save()
    evtap("record", path, "--from", "9.5s", "-o", "end.eventlog")
    assert groups("end.eventlog") == groups(path)


def test_top_groups_the_threads(terminal):
    terminal.start(EVTAP, "top", service().save(), until="Spans")
    terminal.press("2", until="tGroup")
    terminal.press("t", until=r"<poller> \* +2 +blocked on STM +request +8.00s +7.00s")
    terminal.press("t", until="<poller> 4")


def test_the_page_has_the_groups(browser):
    text = browser.report(service().save()).text("#thread-groups")
    assert re.search(r"<poller> \*\s+blocked on STM\s+request\s+2\s+8.00s\s+7.00s", text)


def test_the_living_keep_their_rows_though_the_finished_were_busier():
    log = Log()
    for n in range(1, 2001):
        log.create(n * MS, n).run(n * MS, n).stop(n * MS + (1 + n // 4) * US, n, FINISHED)
    for n in range(3000, 3650):
        park(log, n * MS, n, "poller")
    rows = totals(log.save())["threads"]
    assert sum(row["label"] == "poller" for row in rows) == 650
    assert rows[0]["id"] == 2000 and len(rows) - 1 + rows[-1]["folded"] == 2650


def test_a_leak_past_the_limit_is_named_and_says_when_it_estimates():
    log, count = Log(), FILE_LIMIT + 18080
    park(log, 0, 1, "TimerManager", FOREIGN_CALL)
    for n in range(2, 5002):
        park(log, 0, n, f"pool {n}", MVAR)
    for n in range(count):
        park(log, n * MS, 10000 + n, "poller")
    log.run(101 * S, 10007).stop(101 * S, 10007, FINISHED)
    log.run(101 * S, 10008).stop(101 * S, 10008, STM)
    path = log.save()
    figures = totals(path, "--to", "100s")
    assert [pick(row, "label", "count", "oldest_ns", "estimate")
            for row in figures["thread_groups"]] == [
        ("poller", count, 100 * S, False), ("pool *", 5000, 100 * S, False),
        ("TimerManager", 1, 100 * S, False)]
    leak, = figures["findings"]
    assert leak["group"]["label"] == "poller"
    assert "led by `poller` (100,000 threads, blocked on STM)" in leak["text"]
    text = evtap("threads", path).stdout
    assert re.search(r"^poller +~99,999 +blocked on STM +~101s", text, re.M)
    assert re.search(r"^pool \* +5,000 ", text, re.M) and "~ marks an estimate" in text


def test_a_leak_is_told_from_a_larger_pool_also_after_the_exit():
    log = Log()
    for n in range(1000, 1400):
        park(log, 0, n, "pool")
    for n in range(1, 301):
        park(log, n * 100 * MS, n, "poller")
    for n in [*range(1, 301), *range(1000, 1400)]:
        log.run(30 * S + MS, n).stop(30 * S + MS, n, FINISHED)
    before, after = totals(log.save(), "--to", "30s"), totals(log.save())
    assert pick(before["findings"][0]["group"], "label", "count") == ("poller", 299)
    assert after["thread_groups"] == []
    assert pick(after["findings"][0]["group"], "label", "estimate") == ("poller", True)


def test_more_groups_than_the_limit_fold_into_one():
    log = Log()
    for n in range(1100):
        park(log, n, n, "x" + "".join(chr(ord("g") + int(digit)) for digit in str(n)))
    found = counts(log.save())
    assert (len(found), found["(other names)"]) == (1025, 76)


@pytest.mark.parametrize("follows_load, expected", [(False, ["leak"]), (True, [])])
def test_threads_that_come_with_the_load_are_no_leak(follows_load, expected):
    """There is a new thread every half second. With the load, each of them is busy."""
    log = Log()
    for n in range(1, 241):
        park(log, n * 500 * MS, n, "connection", MVAR)
        for _ in range(n // 4 if follows_load else 30):
            log.say(n * 500 * MS, "work")
    assert [one["kind"] for one in totals(log.save())["findings"]] == expected


def test_a_real_program_in_a_snapshot_and_in_prometheus(spawn):
    program = haskell("tests/programs/stuck.hs", "-threaded", "-eventlog", "-rtsopts")
    pid = spawn([program, "leak", "+RTS", "-N2"], env=preloaded(), **PIPES).pid
    wait_for(lambda: is_ready(pid) and pick(groups(pid)[0], "count", "blocked_on") == (650, "STM"))
    assert pick(groups(pid)[0], "label", "forked_in") == ("poller", "request")
    assert counts(pid)["IOManager on cap *"] >= 1
    table = next(name for name in evtap("snapshot", pid).stdout.split() if ".txt" in name)
    assert re.search(r"^poller +650 +blocked on STM +request", Path(table).read_text(), re.M)
    exporter = Exporter(spawn, pid)
    assert wait_for(lambda: exporter.by("on", "evtap_threads_blocked"))["STM"] == 650
    assert wait_for(lambda: exporter.by("state", "evtap_threads"))["blocked"] >= 650
