"""Chrome traces and build folders as targets."""
import json
import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest

from harness import EVTAP, evtap, run, spans, totals

CXX = """
#include <map>
#include <string>
template <int N> struct Deep : Deep<N - 1> { std::map<int, Deep<N - 1>> more; };
template <> struct Deep<0> {};
int size(const std::string &text) { return sizeof(Deep<DEPTH>) + text.size(); }
"""


def whole(name, start, length, tid=1, **args):
    return {"ph": "X", "name": name, "ts": start, "dur": length, "pid": 1, "tid": tid, "args": args}


def half(phase, time, name=None, **more):
    return {"ph": phase, "ts": time, "pid": 1, "tid": 1, **({"name": name} if name else {}), **more}


def save(events, name="trace.json"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps({"traceEvents": events}))
    return name


def figures(*target, keys=("count", "total_ns", "self_ns"), **options):
    return {name: tuple(row[key] for key in keys)
            for name, row in spans(totals(*target, **options)).items()}


def by_detail(target):
    return {row["name"]: (row["count"], row["total_ns"], row["self_ns"])
            for row in totals(target, "--by", "detail")["groups"]}


def is_path(detail):
    return "./" in detail and (detail.startswith("/") or " " not in detail)


def real_spans(path):
    """Each is (name, detail, start, end), in microseconds. Compilers write them as they end."""
    found = []
    for event in json.loads(path.read_text())["traceEvents"]:
        if event["ph"] == "b":
            begun = event
        elif event["ph"] == "e":
            found.append((begun["name"], begun["args"]["detail"], begun["ts"], event["ts"]))
        elif event["ph"] == "X" and not event["name"].startswith("Total "):
            found.append((event["name"], event.get("args", {}).get("detail", ""), event["ts"],
                          event["ts"] + event["dur"]))
    return [(name, os.path.normpath(detail) if is_path(detail) else detail, *times)
            for name, detail, *times in found]


def plain_sums(paths, key):
    """Each moment is the self time of the span that began last."""
    count, total, own = Counter(), Counter(), Counter()
    for path in paths:
        found = sorted(reversed(real_spans(path)), key=lambda span: (span[2], -span[3]))
        edges = sorted({time for span in found for time in span[2:]})
        stack, waiting = [], found[::-1]
        for start, end in zip(edges, edges[1:]):
            while waiting and waiting[-1][2] <= start:
                stack.append(waiting.pop())
            while stack and stack[-1][3] <= start:
                stack.pop()
            if stack:
                own[key(stack[-1])] += 1000 * (end - start)
        for span in found:
            count[key(span)] += 1
            total[key(span)] += 1000 * (span[3] - span[2])
    return {name: (count[name], total[name], own[name]) for name in count}


def assert_adds_up(target, paths):
    assert figures(target) == plain_sums(paths, lambda span: span[0])
    expected = plain_sums(paths, lambda span: f"{span[0]} {span[1]}" if span[1] else span[0])
    found = by_detail(target)
    assert sorted(found.values()) == sorted(expected.values())
    assert all(found[name] == row for name, row in expected.items() if len(name) < 1000)


def test_public_traces_add_up_alone_and_as_a_folder(test_data):
    folder = test_data / "corpus" / "time-trace"
    for path in folder.iterdir():
        assert_adds_up(path, [path])
    assert_adds_up(folder, list(folder.iterdir()))


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")
def test_a_clang_build_agrees_with_clangs_own_totals():
    Path("a.cpp").write_text(CXX)
    for folder, depth in ("old", 2), ("new", 12):
        Path(folder, "sub").mkdir(parents=True)
        run(["clang++", "-c", f"-DDEPTH={depth}", "-ftime-trace", "-ftime-trace-granularity=0",
             "a.cpp", "-o", f"{folder}/sub/a.o"])
    path = Path("new/sub/a.json")
    assert_adds_up("new", [path])

    rows = spans(totals("new"))
    sums = {event["name"][6:]: event for event in json.loads(path.read_text())["traceEvents"]
            if event["name"].startswith("Total ")}
    for name in "ExecuteCompiler", "Source", "InstantiateClass", "ParseClass":
        # clang adds up the outermost of a name, before it cuts each to microseconds.
        assert abs(rows[name]["active_ns"] / 1000 - sums[name]["dur"]) <= rows[name]["count"] + 1
    assert "InstantiateClass Deep<12>" in evtap("diff", "old", "new", "--by", "detail",
                                                "--json").stdout.replace("\\u003c", "<")


@pytest.mark.skipif(not shutil.which("ldc2"), reason="needs ldc2")
def test_an_ldc_build_has_places_and_counters():
    Path("a.d").write_text("import std.conv;\nstring f(int n) { return n.to!string; }\n")
    run(["ldc2", "-c", "--ftime-trace", "--ftime-trace-granularity=20", "a.d"])
    assert_adds_up(".", list(Path().glob("*.time-trace")))
    found = totals(".")
    assert any(row["file"] == "a.d" and row["line"] == 2 for row in found["spans"])
    assert "ctr memoryInUse_bytes" in [row["name"] for row in found["counters"]]


def test_every_kind_of_event_in_any_order():
    events = [
        whole("outer", 0.5, 100.25), whole("inner", 10, 1e1), whole("other", -7, 3, tid="io"),
        half("B", 30, "pair"), half("B", 31, "pair"), half("E", 33), half("E", 40),
        half("b", 200, "job", id="0x1", cat="c"), half("b", 210, "job", id="0x2", cat="c"),
        half("e", 220, "job", id="0x1", cat="c"), half("e", 260, "job", id="0x2", cat="c"),
        half("C", 5, "queue", args={"value": 4}), half("C", 6, "pool", args={"a": -1, "b": 2}),
        half("i", 7, "tick"), half("M", 0, "thread_name", args={"name": "main"}),
        half("B", 250, "never ends"), half("E", 3, "never began", tid=2), half("s", 1, "flow"),
    ]
    for seed in range(5):
        random.Random(seed).shuffle(events)
        assert figures(save(events), keys=("count", "total_ns", "self_ns")) == {
            "outer": (1, 100250, 80250), "inner": (1, 10000, 10000), "other": (1, 3000, 3000),
            "pair": (2, 12000, 10000), "job": (2, 70000, 50000), "never ends": (0, 10000, 10000),
            "never began": (0, 0, 0)}
    found = totals("trace.json")
    assert spans(found)["job"]["max_ns"] == 50000
    assert spans(found)["never ends"]["open"] == spans(found)["never began"]["unmatched_stops"] == 1
    assert {row["name"]: row["last"] for row in found["counters"]} == {
        "queue": 4, "pool a": -1, "pool b": 2}
    assert [row["name"] for row in found["marks"]] == ["tick"]
    assert "main" in [row["label"] for row in found["threads"]]


def test_spans_that_start_together_nest_as_they_were_written():
    def source(start, end, file):
        return [half("b", start, "Source", cat="Source", id=0, args={"detail": file}),
                half("e", end, "Source", cat="Source", id=0)]

    save(source(1, 3, "c.h") + source(1, 3, "b.h") + source(1, 9, "a.h") + [whole("all", 1, 8)])
    assert by_detail("trace.json") == {"Source c.h": (1, 2000, 2000), "Source b.h": (1, 2000, 0),
                                       "Source a.h": (1, 8000, 6000), "all": (1, 8000, 0)}


def test_nested_spans_of_one_name_count_once_inside_another():
    save([whole("all", 0, 100), whole("a", 10, 50), whole("a", 20, 30), whole("a", 25, 5)])
    inner = spans(totals("trace.json"))["all"]["slowest"][0]["inner"]
    assert [(row["count"], row["total_ns"]) for row in inner] == [(3, 50000)]


def test_times_since_1970_keep_their_nanoseconds():
    Path("t.json").write_text('[{"ph":"B","name":"a","ts":1700000000000000.001},'
                              '{"ph":"E","ts":1700000000000001.003}]')
    assert figures("t.json") == {"a": (1, 1002, 1002)}


def test_long_details_stay_distinct():
    save([whole("a", 10 * i, 5, detail="é" * 150000 + end) for i, end in enumerate("xyx")])
    assert sorted(by_detail("trace.json").values()) == [(1, 5000, 5000), (2, 10000, 10000)]


def test_a_finding_has_the_detail_and_the_traces_own_thread_id():
    quick = [whole("Source", 10 * i, 5, detail="small.h") for i in range(50)]
    finding, = totals(save([*quick, whole("Source", 1000, 300000, detail="big.h")]))["findings"]
    assert "`Source` (detail=big.h) took 300ms" in finding["text"]
    assert finding["text"].count("tid") == 1


def test_a_thread_is_shown_with_no_id_but_its_own():
    places = [(1, 25728), (1, 7), (2, 7), (1, "GPU")]
    events = [{**whole("work", 10 * i, 9 - i), "pid": pid, "tid": tid}
              for i, (pid, tid) in enumerate(places)]
    events.append({**half("M", 0, "thread_name", args={"name": "ldc2"}), "pid": 1, "tid": 25728})
    table = evtap("totals", "--all", save(events)).stdout.split("\nThread ")[1].split("\n\n")[0]
    assert [line.split("  ")[0] for line in table.splitlines()[1:]] == [
        "ldc2 (tid 25728)", "tid 7", "tid 7", "tid GPU"]


def test_a_trace_too_large_for_memory_is_sorted_on_disk():
    events = [whole("leaf", 10 * i + 1, 2) for i in range(50000)]
    events += [half(phase, 10 * i + 7 * (phase == "E"), "stem") for i in range(50000)
               for phase in "BE"]
    random.Random(1).shuffle(events)
    assert figures(save(events)) == {"leaf": (50000, 10**8, 10**8),
                                     "stem": (50000, 35 * 10**7, 25 * 10**7)}


EVENT = json.dumps(whole("a", 1, 2))


@pytest.mark.parametrize("text", [
    f"[{EVENT}]", f"[{EVENT}", f"[\n{EVENT},\n", f"[{EVENT},{{}}]",
    f'\ufeff{{\r\n"traceEvents": [\r\n{EVENT}\r\n]}}\r\n',
    f'{{"about": {{"ph": "{"x" * 2000}", "traceEvents": 1}}, '
    f'"traceEvents": [{EVENT}], "z": [{{}}]}}',
], ids=range(6))
def test_every_wrapping_reads_the_same(text):
    Path("t.json").write_text(text)
    assert figures("t.json") == figures("-", input=text) == figures(".") == {"a": (1, 2000, 2000)}


@pytest.mark.parametrize("text", [f'[{EVENT},{{"ph', f'{{"traceEvents":[{EVENT}'])
def test_a_cut_trace_gives_what_is_there(text):
    Path("t.json").write_text(text)
    assert figures("t.json", status=3) == {"a": (1, 2000, 2000)}
    assert "t.json is cut short" in evtap("totals", ".", status=3).stdout


def test_bad_json_and_bad_events_are_placed():
    text = f'[{(EVENT + ",") * 2000}oops]'
    Path("t.json").write_text(text)
    for target in "t.json", ".":
        assert f"t.json is not valid JSON, at byte {text.index('oops') + 1}:" in evtap(
            "totals", target, status=1).stderr
    Path("t.json").write_text(f'[{EVENT},{{"ph":"X","name":"b","ts":1e99,"dur":1}}]')
    assert f"the first at byte {len(EVENT) + 2}" in evtap("totals", "t.json", status=3).stderr


def test_a_folder_passes_over_what_is_no_trace():
    Path("build").mkdir()
    Path("build/compile_commands.json").write_text('[{"file": "a.c", "command": "cc"}]')
    Path("build/settings.json").write_text('{ // a comment\n}')
    Path("build/empty.json").touch()
    assert "no Chrome trace" in evtap("totals", "build", status=1).stderr
    assert "seems to be JSON" in evtap("totals", "build/compile_commands.json", status=1).stderr
    for name in "build/a.json", "build/deep/er/b.json":
        save([whole("a", 5, 2)], name)
    Path("build/link.json").symlink_to("a.json")
    Path("build/loop").symlink_to(".")
    evtap("report", "--chrome", "build", "-o", "build/all.json")
    assert figures("build") == figures("build/all.json") == {"a": (2, 4000, 4000)}
    assert {row["label"] for row in totals("build")["threads"]} == {"a.json", "deep/er/b.json"}


def test_every_command_takes_a_folder(terminal):
    save([whole("Source", 1, 2000, detail="a.h"), whole("all", 0, 5000)], "build/a.json")
    save([whole("Source", 1, 9000, detail="a.h"), whole("all", 0, 9500)], "slow/a.json")
    assert 'START Source "a.h"' in evtap("dump", "build").stdout
    terminal.start(EVTAP, "top", "build", until="Source")
    assert evtap("report", "--html", "build/").stdout.strip().endswith("/build.html")
    evtap("report", "build/")
    assert "Source" in Path("build.totals.txt").read_text()
    assert "Source" in Path(evtap("snapshot", "build").stdout.split()[0]).read_text()
    assert "Source a.h" in evtap("diff", "build", "slow", "--by", "detail", "--fail-over", "10%",
                                 status=4).stdout
    evtap("record", "build", "-o", "kept.eventlog")
    assert by_detail("kept.eventlog") == by_detail("build")
    evtap("record", "build", "--from", "1ms", "-o", "late.eventlog")
    assert figures("late.eventlog") == figures("build", "--from", "1ms")
    assert "being read" in evtap("record", "build/a.json", "-o", "build/a.json", status=1).stderr
