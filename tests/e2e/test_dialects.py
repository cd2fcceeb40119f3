"""Spans that programs already write: other prefixes, GHC's phases, and `opentelemetry`."""
import json
import os
import re
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness import evtap, haskell, is_ready, pick, preloaded, run, spans, totals, wait_for
from parrot import say, start_parrot
from synthetic import MS, VARIABLE, Log

BINARY, MARKER = 181, 58
OWN = ["--start", "BEGIN ", "--stop", "END "]
BEGIN, END, TAG, EVENT, PARENT, TRACE, SPAN_ID, INSTRUMENT, METRIC = range(1, 10)
WORDS = {BEGIN: "begin span", END: "end span", TAG: "set tag", EVENT: "add event",
         PARENT: "set parent", TRACE: "set traceid", SPAN_ID: "set spanid"}


def two_threads():
    return Log({BINARY: VARIABLE}).create(0, 1).create(0, 2, 1).run(0, 1).run(0, 2, 1)


def binary(kind, serial, *rest):
    numbers = [struct.pack("<q", item) for item in (serial, *rest) if isinstance(item, int)]
    texts = [item.encode() for item in rest if isinstance(item, str)]
    return b"OT\3" + bytes([kind]) + b"".join(numbers) + b"\0".join(texts)


def as_binary(log, ms, kind, serial, *rest, cap=0):
    log.event(ms * MS, BINARY, binary(kind, serial, *rest), cap)


def as_text(log, ms, kind, serial, *rest, cap=0):
    fields = [f"{item:016x}" if isinstance(item, int) else item for item in rest]
    fields = fields[::-1] if kind == PARENT else fields
    log.say(ms * MS, " ".join([f"ot2 {WORDS[kind]} {serial}", *fields]), cap)


def counts(figures):
    return {name: row["count"] for name, row in spans(figures).items()}


def test_prefixes_are_options_and_an_excerpt_keeps_them():
    log = two_threads().say(MS, "BEGIN a").span(2 * MS, 3 * MS, "b").say(9 * MS, "END a").save()
    assert counts(totals(log)) == {"b": 1}
    assert counts(totals(log, *OWN)) == {"a": 1}
    assert counts(totals(log, env={**os.environ, "EVTAP_START": "BEGIN ", "EVTAP_STOP": "END "})
                  ) == {"a": 1}
    evtap("record", log, *OWN, "-o", "copy")
    assert counts(totals("copy")) == {"a": 1}
    assert counts(totals("copy", "--start", "START ", "--stop", "STOP ")) == {"b": 1}


def test_a_process_and_its_files_follow_its_own_prefixes(spawn):
    parrot = start_parrot(spawn, start="BEGIN ", stop="END ", record="log", out=".")
    say(parrot, "START b", "STOP b", "BEGIN a", "END a")
    wait_for(lambda: counts(totals(parrot.pid)) == {"a": 1})
    result = evtap("totals", parrot.pid, "--json", "--start", "START ")
    assert "ignored for process" in result.stderr and counts(json.loads(result.stdout)) == {"a": 1}
    result = evtap("check", parrot.pid, "--start", "START ", "--stop", "STOP ")
    assert not result.stderr
    parrot.stdin.close()
    parrot.wait()
    snapshot, = Path().glob("*.eventlog")
    assert counts(totals("log")) == counts(totals(snapshot)) == {"a": 1}


def test_a_phase_is_one_row_with_its_module_as_an_attribute():
    log = two_threads()
    for ms, text in [(1, "started: Parser [A.B]"), (2, "started: loading interface"),
                     (4, "finished: loading interface"), (9, "finished: Parser [A.B]"),
                     (10, "started: Parser [C]"), (11, "finished: Parser [C]"),
                     (12, "started: WriteIface [C.hi]"), (13, "finished: WriteIface [C.hi]")]:
        log.event(ms * MS, MARKER, f"GHC:{text}".encode()).say(ms * MS, f"GHC:{text}")
        log.event(ms * MS, MARKER, f"GHC:allocs:-{ms}".encode())
    figures = totals(log.save())
    assert not figures["marks"]
    assert {name: (row["count"], row["total_ns"] / MS, row["slowest"][0]["attributes"])
            for name, row in spans(figures).items()} == {
        "Parser": (2, 9, {"module": "A.B"}), "loading interface": (1, 2, {"module": "A.B"}),
        "WriteIface": (1, 1, {"subject": "C.hi"})}
    assert "Parser [C]" in evtap("totals", log.save(), "--by", "detail").stdout


def test_the_phases_of_a_real_compiler_agree_with_its_own_timings():
    folder = Path(run(["ghc", "--print-libdir"]).stdout.strip())
    # Before 9.4 the compiler is linked with a runtime that cannot log.
    logging = list(folder.glob("rts/libHSrts_thr_l-*.so"))
    compiler = [folder / "bin/ghc", f"-B{folder}"] if logging else ["ghc"]
    Path("A.hs").write_text("module A where\na :: Int\na = 1\n")
    Path("B.hs").write_text("module B where\nimport A\nb :: String\nb = show a\n")
    said = run([*compiler, "-fno-code", "-ddump-timings", "B.hs", "+RTS", "-l", "-ollog"],
               env={**os.environ, "LD_PRELOAD": "".join(map(str, logging))}).stdout
    timings = re.findall(r"(?m)^(.*) \[[AB]\]: alloc=\d+ time=([\d.]+)", said)
    rows, phases = spans(totals("log")), Counter(name for name, _ in timings)
    assert phases["Parser"] == 2 and {name: rows[name]["count"] for name in phases} == phases
    # The compiler's are CPU times.
    assert sum(rows[name]["total_ns"] for name in phases) > 0.8 * MS * sum(
        float(time) for _, time in timings)


def request_log(put):
    log = two_threads()
    put(log, 1, BEGIN, 7, "handle it")
    put(log, 1, TRACE, 7, 0xabc)
    put(log, 1, SPAN_ID, 7, 0x51)
    put(log, 1, TAG, 7, "uri", "a b")
    put(log, 10, BEGIN, 8, "typecheck", cap=1)
    put(log, 10, PARENT, 8, 0x51, 0xabc, cap=1)
    put(log, 60, TAG, 8, "error", "true", cap=1)
    put(log, 60, TAG, 8, "error.message", "no such file", cap=1)
    put(log, 70, END, 8, cap=1)
    put(log, 71, BEGIN, 9, "later", cap=1)
    put(log, 72, END, 9)
    put(log, 80, TAG, 7, "rows", "12", cap=1)
    put(log, 80, EVENT, 7, "cache", "was cold")
    put(log, 101, END, 7)
    return log.save()


@pytest.mark.parametrize("put", [as_binary, as_text])
@pytest.mark.parametrize("cut", [False, True])
def test_opentelemetrys_spans_also_across_a_checkpoint(put, cut):
    log = request_log(put)
    if cut:
        evtap("record", log, "--from", "50ms", "-o", "cut")
    rows = spans(totals("cut" if cut else log))
    outer, inner, later = (rows[name]["slowest"][0] for name in ("handle it", "typecheck", "later"))
    assert [row["duration_ns"] / MS for row in (outer, inner, later)] == [100, 60, 1]
    assert outer["attributes"] == {"uri": "a b", "rows": 12}
    assert outer["messages"] == ["cache: was cold"]
    assert [row["name"] for row in outer["inner"]] == ["typecheck"]
    assert (outer["trace_id"], inner["trace_id"], later["trace_id"]) == (
        f"{0xabc:032x}", f"{0xabc:032x}", None)
    assert inner["attributes"]["error"] == "no such file" and rows["typecheck"]["errors"] == 1


def test_they_are_spans_in_other_outputs_but_not_in_ghc_events_analyzes():
    log = request_log(as_text)
    evtap("check", log)
    evtap("report", log, "--chrome", "-o", "trace.json")
    assert '"typecheck"' in Path("trace.json").read_text()
    assert "ot2 begin" not in Path("trace.json").read_text()
    evtap("report", log, "--totals")
    assert "typecheck" not in Path("made.totals.txt").read_text()


def test_the_first_format_ends_its_threads_newest_span():
    log = two_threads().say(MS, "ot1 begin span a").say(2 * MS, "ot1 begin span b")
    log.say(3 * MS, "ot1 end span", 1).say(4 * MS, "ot1 end span").say(5 * MS, "ot1 set tag k v")
    rows = spans(totals(log.say(9 * MS, "ot1 end span").save()))
    assert (rows["a"]["total_ns"], rows["b"]["total_ns"]) == (8 * MS, 2 * MS)
    assert rows["a"]["slowest"][0]["attributes"] == {"k": "v"}
    assert rows["(unknown span)"]["unmatched_stops"] == 1
    evtap("check", log.save(), status=4)


def test_metrics_are_counters_also_across_a_checkpoint():
    log = two_threads().say(0, "ot2 metric create ValueObserver 000000000000000a depth")
    log.event(0, BINARY, b"OT\3\x08\2" + struct.pack("<q", 1) + b"open")
    for ms, amount in [(1, 5), (9, -2)]:
        as_binary(log, ms, METRIC, 1, amount)
        log.say(ms * MS, f"ot2 metric capture 000000000000000a {amount}")
    evtap("record", log.save(), "--from", "5ms", "-o", "cut")
    for path in log.save(), "cut":
        assert {row["name"]: row["last"] for row in totals(path)["counters"]} == {
            "open": 3, "depth": -2}


def test_damaged_and_foreign_messages_are_counted():
    log = two_threads().say(0, "ot2 end span x").say(0, "ot2 begin spans 1 a")
    for message in [b"", b"OT\4\1", b"OT\3", binary(END, 1)[:-1], binary(END, 1, 2),
                    binary(TAG, 1, "no value"), binary(10, 1), binary(METRIC, 1, 1)]:
        log.event(1, BINARY, message)
    figures = totals(log.save())
    assert not figures["spans"] and figures["notices"] == [
        "skipped 2 events with a binary message of an unknown format",
        "skipped 7 events with a damaged OpenTelemetry message",
        "skipped 1 event with a metric of an unknown OpenTelemetry instrument"]


def test_binary_spans_of_a_live_process(spawn):
    host = spawn([haskell("tests/programs/log_lines.hs", "-eventlog")], stdin=subprocess.PIPE,
                 env=preloaded())
    wait_for(lambda: is_ready(host.pid))
    say(host, *(str(list(message)) for message in [
        binary(BEGIN, 1, "job"), binary(BEGIN, 2, "job"), binary(TAG, 1, "error", "true"),
        binary(END, 1), binary(END, 2)]))
    wait_for(lambda: counts(totals(host.pid)) == {"job": 2})
    assert pick(spans(totals(host.pid))["job"], "category", "errors") == ("opentelemetry", 1)
