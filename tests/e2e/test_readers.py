"""Odd but real input to the readers, and the notices that count what they skip."""
import json
import re
import struct
from pathlib import Path

import pytest

from harness import EVTAP, evtap, not_sanitized, run, totals
from synthetic import END, GLOBAL, Log
from test_chrome_in import EVENT, by_detail, figures, half, save, whole


def counters(*target):
    return {row["name"]: (row["last"], row["min"], row["max"])
            for row in totals(*target)["counters"]}


def count(time, name, pid=1, id=None, **values):
    return half("C", time, name, pid=pid, args=values, **({"id": id} if id else {}))


@pytest.mark.parametrize("begin, end", ["be", "SF"])
def test_async_spans_of_one_id_pair_by_name(begin, end):
    edges = [(begin, 0, "all"), (begin, 1, "a"), (begin, 10, "b"), (end, 31, "a"), (end, 45, "b"),
             (end, 46, "stray"), (end, 50, None)]
    save([half(*edge, id="7", cat="c") for edge in edges])
    assert figures("trace.json", keys=("count", "total_ns", "unmatched_stops")) == {
        "all": (1, 50000, 0), "a": (1, 30000, 0), "b": (1, 35000, 0), "stray": (0, 0, 1)}


def test_a_negative_length_is_0():
    save([whole("back", 1, -0.2), whole("all", 0, 10), whole("again", 3, -5)])
    assert figures("trace.json") == {"all": (1, 10000, 10000), "back": (1, 0, 0),
                                     "again": (1, 0, 0)}
    assert totals("trace.json")["notices"] == ["2 spans had a negative length, which counts as 0"]


def test_what_a_trace_holds_besides_is_counted():
    events = [half(phase, 1, "x") for phase in "PPstfTNv?"] + [count(1, "c", a="many", b=None, c=1)]
    Path("build").mkdir()
    for name in "ab":
        Path(f"build/{name}.json").write_text(json.dumps({
            "samples": [{"ts": 1, "stack": [1]}] * 3, "traceEvents": events, "metadata": {"a": {}},
            "systemTraceEvents": "# tracer: nop"}))
    Path("build/compile_commands.json").write_text('[{"file": "a.c"}]')
    (notice,) = totals("build")["notices"]
    assert [" ".join(part.split()[:2]) for part in notice[len("skipped "):].split("; ")] == [
        "10 samples", "6 flow", "2 steps", "2 object", "2 memory", "2 events", "4 counter",
        "2 system", "1 JSON"]
    assert totals(save([whole("a", 1, 2), half("M", 0, "process_name")]))["notices"] == []


def test_counters_keep_their_fractions_and_stay_apart():
    save([count(1, "load", user=0.25, sys=-1234.5), count(5, "load", user=0.1 + 0.2, sys="3"),
          count(1, "rate", value=1e-9), count(1, "big", value=2**63 - 1),
          count(1, "mem", v=10), count(2, "mem", pid=2, v=9000),
          count(1, "q", id="a", value=1), count(2, "q", id="b", value=50)])
    expected = {"load user": (0.3, 0.25, 0.3), "load sys": (3, -1234.5, 3), "rate": (1e-9,) * 3,
                "big": (2**63 - 1,) * 3, "mem v (pid 1)": (10,) * 3, "mem v (pid 2)": (9000,) * 3,
                "q[a]": (1,) * 3, "q[b]": (50,) * 3}
    assert counters("trace.json") == expected
    assert re.search(r"load sys +3 +-1,234\.5 +3 ", evtap("totals", "trace.json").stdout)
    assert "counter load user = 0.25\n" in evtap("dump", "trace.json").stdout
    evtap("report", "--chrome", "trace.json", "-o", "again.json")
    evtap("record", "trace.json", "-o", "kept.eventlog")
    assert counters("again.json") == counters("kept.eventlog") == expected
    other = save([count(1, "load", user=0.125)], "other.json")
    assert counters("trace.json", other)["load user"] == (0.425, 0.375, 0.425)


def test_a_folders_counter_says_when_it_rounds():
    for name, value in ("a", 2), ("b", 0.5), ("c", 0.12345):
        save([count(1, "load", value=value)], f"build/{name}.json")
    assert counters("build") == {"load": (0.123, 0.123, 2)}
    assert totals("build")["notices"][0].startswith("1 counter value had to be rounded")


def fractions():
    return save([whole("a", 0, 9), count(1, "load", value=0.25), count(5, "load", value=0.0625)])


def test_top_shows_fractions(terminal):
    terminal.start(EVTAP, "top", fractions(), until="Counters")
    terminal.click("Counters", until=r"load +0\.0625 +0\.0625 +0\.25 ")


def test_the_page_shows_fractions(browser):
    assert re.search(r"load\s+0\.0625\s+0\.0625\s+0\.25\s", browser.report(fractions()).text())
    assert browser.call("timeline/model.js", "m.counters[0].readings.at(-1).last") == 0.0625


def test_paths_are_resolved_and_show_their_ends():
    deep = "/opt/" + "a-long-folder/" * 10
    details = [deep + "x/../vector", deep + "./vector", deep + "map", "../../b/./c/../d.h",
               "f(1./2, a/../b)"]
    save([whole("Source", 10 * i, 5, detail=detail) for i, detail in enumerate(details)])
    assert {name: row[0] for name, row in by_detail("trace.json").items()} == {
        f"Source {deep}vector": 2, f"Source {deep}map": 1, "Source ../../b/d.h": 1,
        "Source f(1./2, a/../b)": 1}
    text = evtap("totals", "trace.json", "--by", "detail").stdout
    assert re.findall(r"(?m)^Source /opt/.*….*/(\w+)$", text) == ["vector", "map"]


def test_a_bad_file_costs_a_folder_only_itself():
    save([whole("good", 1, 2)], "build/b.json")
    bad = f'[{EVENT},{{"name":"C:\\dir"}}]'
    Path("build/a.json").write_text(bad)
    assert figures("build", status=3) == {"good": (1, 2000, 2000)}
    assert totals("build", status=3)["lost_bytes"] == len(bad)
    assert "a.json is left out, as it is not valid" in evtap("totals", "build", status=3).stderr


def test_a_bare_array_may_end_in_a_comma():
    assert figures("-", input=f"[\n{EVENT},\n]\n") == {"a": (1, 2000, 2000)}


@pytest.mark.parametrize("text, cause", [
    *((f'[{{"ph":"X","args":{{"loss":{word}}}}}]', "no NaN or Infinity")
      for word in ("NaN", "Infinity", "-Infinity", "nan")),
    (f'{{"traceEvents":[{EVENT},\n]}}', "no comma before a closing bracket"),
    ('[{"ph":"X",}]', "no comma before a closing bracket"),
    (f"[{EVENT},][{EVENT}]", "more text after the closing bracket"),
], ids=range(7))
def test_common_mistakes_are_named(text, cause):
    assert cause in evtap("totals", "-", input=text, status=1).stderr


@pytest.mark.parametrize("unit", ['"', "\\", "é", "x"])
def test_long_strings_are_cut_alike_wherever_they_lie(unit):
    events = [whole("a", 10 * i, 5, pad='\\"' * i, detail=unit * 100000 + end)
              for i, end in enumerate("xyxxyxx")]
    text = json.dumps(events)
    assert sorted(row[0] for row in by_detail(save(events)).values()) == [2, 5]
    assert f"at byte {len(text) + 1}:" in evtap("totals", "-", input=text[:-1] + ",oops",
                                                status=1).stderr


@not_sanitized("it maps far more memory")
def test_a_huge_string_needs_no_memory():
    with open("t.json", "w") as out:
        out.writelines(['{"systemTraceEvents":"', *["a line\\n" * 125000] * 60,
                        f'","traceEvents":[{EVENT}]}}'])
    result = run(["prlimit", f"--data={30 << 20}", EVTAP, "totals", "--json", "t.json"])
    assert json.loads(result.stdout)["spans"][0]["total_ns"] == 2000
    Path("t.json").unlink()


def test_an_eventlogs_unknown_short_and_cut_events_are_counted():
    log = Log({700: 3, 990: 0, 45: 1}).create(1, 1).event(2, 700).event(3, 700).event(4, 990)
    log.event(5, 45).say(6, "the last")
    assert totals(log.save())["notices"] == [
        "skipped 3 events of a type that this version of evtap does not know",
        "skipped 1 event with too few bytes for the fields of that type"]
    Path("cut.eventlog").write_bytes(log.bytes()[:-len(END) - 3])
    assert "stops after 17 of its bytes" in totals("cut.eventlog", status=3)["notices"][0]


def test_a_heap_profiles_bad_lines_are_all_counted():
    census = "BEGIN_SAMPLE {0}\nx\t8\nEND_SAMPLE {0}\n"
    bad = "".join(census.format(time).replace("\t8", "\t?") for time in range(2, 32))
    Path("a.hp").write_text('JOB "a"\n' + census.format(1) + bad + "BEGIN_SAMPLE 40\nx\t8\n")
    first, *_, last = totals("a.hp", status=3)["notices"]
    assert first == "line 6 is not valid at that point, so its census is left out"
    assert last == "skipped 30 bad lines and 31 incomplete censuses"


def test_a_log_that_was_copied_as_text_is_named():
    Path("crlf.eventlog").write_bytes(Log().create(1, 1).bytes().replace(b"\n", b"\r\n"))
    assert "each LF has become CRLF" in evtap("totals", "crlf.eventlog", status=1).stderr


def test_totals_lists_the_busiest_of_many_marks():
    log = Log()
    for number in [*range(1000), 700, 700, 900]:
        log.event(len(log.buffers.get(0, ())), 58, b"step-%d" % number)
    text = evtap("totals", log.save()).stdout
    assert re.findall(r"step-(\d+)", text) == [*map(str, range(3)), "700", "900"]
    assert "995 more marks" in text
    assert evtap("totals", "--all", log.save()).stdout.count("step-") == 1000


def test_messages_go_into_a_chrome_trace():
    log = Log().create(1, 7).run(2, 7).say(3, "START a").say(4000, 'a "word"').say(5000, "STOP a")
    log.event(6000, 915, struct.pack(">I", 42) + b"from C", GLOBAL)
    evtap("report", "--chrome", log.save(), "-o", "out.json")
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    haskell, native = [event for event in events if event["ph"] == "i"]
    (span,) = [event for event in events if event["name"] == "a"]
    assert [haskell[key] for key in ("name", "ts", "pid", "tid")] == ['a "word"', 4, span["pid"], 7]
    assert (native["name"], native["ts"]) == ("from C", 6)
    assert "2 messages" in totals("out.json")["notices"][0]


def test_dump_names_a_threads_state_and_its_waker():
    log = Log({930: 0xFFFF})
    for time, state, cause, waker in (1, 2, 0, 0), (2, 1, 11, 0), (3, 1, 0, 8):
        log.event(time, 930, struct.pack(">IBBI", 5, state, cause, waker) + b"db", GLOBAL)
    assert evtap("dump", log.save()).stdout.splitlines() == [
        "1: native thread 5 is blocked", "2: native thread 5 is runnable, woken by a timer",
        "3: native thread 5 is runnable, woken by thread 8 (db)"]
