"""Attributes in Chrome traces, on the page and under `totals --by`; and filters with --regex."""
import json
import subprocess
from pathlib import Path

from harness import PIPES, evtap, pick, preloaded, spans, totals, wait_for
from synthetic import MS, MVAR, Log

MARKER = 58


def shop():
    log = Log().cap_create(0).create(0, 1).run(0, 1)
    for start, end, texts in [(0, 10, ["@user=ann", "@rows=12", "@name=x", "#queue=3"]),
                              (10, 40, ["@user=ann", "@error=<b>late", "@detail=0.5"]),
                              (40, 45, ['@user="12"']), (45, 47, ["@user=12"]), (47, 48, [])]:
        log.say(start * MS, "START get")
        for text in texts:
            log.say(start * MS + 1, text)
        if start == 10:
            log.stop(20 * MS, 1, MVAR).wake(26 * MS, 1).run(27 * MS, 1)
        log.say(end * MS, "STOP get")
    return log.stop(50 * MS, 1).save()


def kept(target):
    return [pick(row, "attributes", "failed") for row in spans(totals(target))["get"]["slowest"]]


def test_a_round_trip_through_a_chrome_trace_keeps_them():
    evtap("report", "--chrome", shop(), "-o", "out.json")
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    assert {"user": "ann", "rows": 12, "name": "x"} in [event.get("args") for event in events]
    assert [(event["name"], event["args"]) for event in events if event["ph"] in "Ci"] == [
        ("queue", {"value": 3})]
    assert kept("out.json") == kept(shop())
    assert kept(shop())[0] == ({"user": "ann", "error": "<b>late", "detail": 0.5}, True)


def test_args_of_both_ends_of_another_tool_s_span():
    Path("in.json").write_text(json.dumps([
        {"ph": "B", "ts": 0, "name": "get", "args": {
            "a": 1, "b": True, "error": False, "deep": {"c": 1}, "id": 2**64, "detail": "d"}},
        {"ph": "E", "ts": 5000, "args": {"a": -2.5, "@t": "x"}}]))
    assert kept("in.json") == [
        ({"a": -2.5, "b": "true", "id": str(2**64), "detail": "d", "@t": "x"}, False)]
    assert totals("in.json", "--by", "detail")["groups"][0]["name"] == "get d"


def test_spans_are_grouped_by_value():
    figures = totals(shop(), "--by", "user")
    assert [pick(row, "value", "count", "errors", "total_ns") for row in figures["groups"]] == [
        ("ann", 2, 1, 40 * MS), ("12", 1, 0, 5 * MS), (12, 1, 0, 2 * MS)]
    assert pick(figures["groups"][0], "max_ns", "running_ns", "runnable_ns", "blocked_ns") == (
        30 * MS, 33 * MS, MS, 6 * MS)
    assert pick(figures["without"], "count", "total_ns") == (1, MS)
    assert totals(shop(), "--by", "@name")["groups"][0]["value"] == "x"
    assert totals(shop(), "--by", "user", "--from", "41ms")["groups"][0]["value"] == "12"
    assert '\n"12" ' in evtap("totals", shop(), "--by", "user").stdout
    assert "user, rows, name" in evtap("totals", shop(), "--by", "usr", status=2).stderr


def test_values_past_the_limit_share_a_row():
    Path("in.json").write_text(json.dumps(
        [{"ph": "X", "ts": 2 * at, "dur": 1, "args": {"id": at}} for at in range(10_050)]))
    figures = totals("in.json", "--by", "id")
    assert (len(figures["groups"]), figures["other_values"]["count"]) == (10_000, 50)


def test_running_processes_are_grouped_together():
    script = ("import ctypes, sys\n"
              "for text in b'START get', b'@user=ann', b'STOP get':\n"
              "    ctypes.CDLL(None).evtap_trace(text)\n"
              "print(flush=True); sys.stdin.read()")
    command = ["/usr/bin/python3", "-c", script]
    with subprocess.Popen(command, env=preloaded(), **PIPES) as one, \
            subprocess.Popen(command, env=preloaded(), **PIPES) as two:
        for process in one, two:
            process.stdout.readline()
            wait_for(lambda: '"get"' in evtap("totals", "--json", process.pid, status=None).stdout)
        assert totals(one.pid, two.pid, "--by", "user")["groups"][0]["count"] == 2
        assert "no attributes" in evtap("totals", one.pid, two.pid, "--by", "user", "--for",
                                        "50ms", status=2).stderr


def test_the_page_shows_and_finds_them(browser):
    browser.report(shop())
    assert "failed" in browser.text("#instances") and "<b>late" in browser.text("#instances")
    browser.press("Timeline")
    assert browser.call("timeline/model.js", "m.counters.map((one) => one.name)") == ["queue"]
    assert browser.call("timeline/model.js", "m.notes.flat().length") == 0
    browser.find(".search input").send_keys("rows=12")
    assert "get user=ann, rows=12, name=x" in browser.settle().text(".hits")


def test_only_regex_makes_a_filter_an_expression():
    log = Log().cap_create(0)
    for at, text in enumerate(["a.b[1]", "axb1", "a" * 60 + "!"]):
        log.event(at * MS, MARKER, text.encode())
    log = log.save()

    def found(*options):
        return [line.split()[-1] for line in evtap("dump", log, *options).stdout.splitlines()]

    def drawn(*options):
        evtap("report", log, "--json", "-o", "heap.json", *options)
        return [text for text in ("a.b[1]", "axb1") if text in Path("heap.json").read_text()]

    assert found("--text", "a.b[1]") == drawn("-i", "a.b[1]") == ["a.b[1]"]
    assert found("-E", "--text", "a.b[1]") == drawn("-E", "-i", "a.b[1]") == ["axb1"]
    assert "'a(b <-- HERE" in evtap("dump", log, "-E", "--text", "a(b", status=2).stderr
    for words in ["dump", "--text"], ["report", "-x"]:
        assert "takes too long" in evtap(*words, "(a+)+$", "-E", log, status=1).stderr
