"""evtap report --chrome."""
import json
import random
import struct
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

import pytest

from harness import evtap, totals
from synthetic import COUNTER, FINISHED, MVAR, RING_FULL, SPAN_BEGIN, SPAN_END, Log

RUNTIME = "evtap.runtime"


def export(log, *options, status=0):
    """The events, with times in nanoseconds, once they are seen to be fit for a viewer."""
    evtap("report", "--chrome", log, "-o", "out.json", *options, status=status)
    events = json.loads(Path("out.json").read_text(), parse_float=Decimal)["traceEvents"]
    tracks, pairs = defaultdict(list), defaultdict(list)
    for event in events:
        assert int(float(event["ts"]) * 1000) == int(event["ts"] * 1000)
        event.update({key: int(event[key] * 1000) for key in ("ts", "dur") if key in event})
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append((event["ts"], -event["dur"]))
        elif event["ph"] in "be":
            pairs[event["id2"]["local"]].append(event)
    for slices in tracks.values():
        starts = [start for start, less in slices if less]
        assert len(set(starts)) == len(starts)
        ends = []
        for start, less in sorted(slices):
            while ends and ends[-1] <= start:
                ends.pop()
            assert less <= 0 and (not ends or start - less <= ends[-1])
            ends.append(start - less)
    for begin, end in pairs.values():
        assert (begin["ph"], end["ph"], begin["name"]) == ("b", "e", end["name"])
        assert begin["ts"] <= end["ts"]
    assert set(tracks) <= {(event["pid"], event["tid"]) for event in events
                           if event["name"] == "thread_name"}
    return events


def sums(*target, **options):
    return {(row["name"], row["category"]): (row["count"], row["total_ns"], row["max_ns"],
                                             row["abandoned"], row["open"])
            for row in totals(*target, **options)["spans"]
            if row["count"] or row["abandoned"] or row["open"]}


def named(events, name):
    return [event for event in events if event["name"] == name]


def scene():
    log = Log().create(1000, 1).run(1001, 1).label(1002, 1, 'ma"in').say(1010, "START 7 outer")
    log.span(1020, 1031, "inner").say(1040, "START first").say(1050, "START second")
    log.say(1060, "STOP first").say(1070, "STOP second").say(1080, "START handed")
    log.event(1085, 58, b"phase two").stop(1090, 1, MVAR).gc(1100, 1200)
    log.event(1201, 51, struct.pack(">IQ", 0, 4096))
    log.create(1205, 2).run(1210, 2).say(1220, "STOP handed").wake(1225, 1).stop(1230, 2, FINISHED)
    return log.run(1240, 1).say(1250, "STOP 7 outer").say(1260, "START stuck").stop(1300, 1).save()


def test_what_does_not_nest_or_changes_threads_is_async():
    events = export(scene())
    assert {name: "".join(event["ph"] for event in named(events, name))
            for name in ("outer", "inner", "first", "second", "handed", "stuck")} == {
        "outer": "X", "inner": "X", "first": "be", "second": "X", "handed": "be", "stuck": "X"}
    outer, stuck = named(events, "outer")[0], named(events, "stuck")[0]
    assert (outer["ts"], outer["dur"], outer["args"]) == (1010, 240, {"subscript": 7})
    assert (stuck["dur"], stuck["args"]) == (40, {"unfinished": "open"})
    assert sums("out.json") == sums("made.eventlog")


def test_capabilities_threads_gc_and_marks():
    events = export(scene())
    slices = {(event["name"], event["ts"], event["dur"]) for event in events
              if event.get("cat") == RUNTIME}
    assert slices >= {('thread 1 ma"in', 1001, 89), ("GC", 1100, 100), ("GC pause", 1100, 100),
                      ("thread 2", 1210, 20), ("blocked: MVar", 1090, 135), ("runnable", 1225, 15)}
    assert named(events, "heap live")[0]["args"] == {"value": 4096}
    assert named(events, "phase two")[0]["ph"] == "i"


def test_native_spans_have_the_place_of_their_own_site():
    log = Log().site(1, 1, "parse", "front").site(1, 2, "parse", "front").site(1, 3, "depth")
    for time, site in (10, 1), (20, 2):
        log.native(time, SPAN_BEGIN, 77, site).native(time + 5, SPAN_END, 77, site)
    log.native(30, COUNTER, 77, 3, struct.pack(">q", -3)).native(31, SPAN_BEGIN, 77, 1)
    events = export(log.lost(40, RING_FULL, 5, 77, cap=0xFFFF).save())
    assert [(event["cat"], event["loc"], event["args"]["loc"]) for event in named(events, "parse")
            ] == [("front", place, place) for place in ("main.c:11", "main.c:12", "main.c:11")]
    assert named(events, "depth")[0]["args"] == {"value": -3}
    assert named(events, "events were lost")
    assert sums("out.json") == sums("made.eventlog")


def test_granularity_and_a_stretch():
    log = scene()
    events = export(log, "--granularity", "100ns")
    assert min(event["dur"] for event in events if "dur" in event) == 100
    assert named(events, "outer") and not named(events, "inner")
    stretch = "--from", "1025ns", "--to", "1065ns"
    events = export(log, *stretch)
    assert {event["name"]: (event["ts"], event["dur"]) for event in events if "dur" in event} == {
        "outer": (1025, 40), "second": (1050, 15), "running": (1025, 40),
        'thread 1 ma"in': (1025, 40)}
    assert [event["ts"] for event in named(events, "inner")] == [1025, 1031]


def test_names_stay_text():
    names = [b'"}]\\', b"</script>\n\x01", "größe".encode(), b"\xff"]
    log = Log().run(1, 1)
    for i, name in enumerate(names):
        log.span(10 * i + 2, 10 * i + 4, name)
    assert [event["name"] for event in export(log.save()) if event.get("cat") == ""] == [
        name.decode(errors="backslashreplace") for name in names]


@pytest.mark.parametrize("seed", range(4))
def test_tangled_spans_nest_and_come_back_whole(seed):
    dice, log, time, begun = random.Random(seed), Log(), 10**12, []
    for _ in range(1500):
        thread = dice.randrange(1, 5)
        log.run(time, thread)
        for _ in range(dice.randrange(6)):
            time += dice.choice([0, 0, 1, 999, 12345])
            if begun and dice.random() < 0.5:
                log.say(time, "STOP " + begun.pop(dice.choice([-1, dice.randrange(len(begun))])))
            else:
                begun.append(f"{dice.randrange(3)} {dice.choice('abc')}")
                log.say(time, "START " + begun[-1])
        log.stop(time, thread)
    phases = Counter(event["ph"] for event in export(log.say(time + 1, "START z").save()))
    assert phases["b"] > 100
    assert sums("out.json") == sums("made.eventlog")


def test_public_logs_keep_their_gc_and_running_time(test_data):
    for name in "parallelTest", "parbag-ghc9.2.5", "nonmoving-gc":
        log = test_data / "corpus" / "eventlog" / f"{name}.eventlog"
        events, figures = export(log), totals(log)
        assert sum(event["dur"] for event in named(events, "running")) == sum(
            cap["run_ns"] or 0 for cap in figures["capabilities"])
        pauses, gc = [event["dur"] for event in named(events, "GC pause")], figures["gc"]
        assert (len(pauses), max(pauses)) == (gc["pauses"], gc["max_pause_ns"])
        assert gc["stopped_ns"] <= sum(pauses) <= gc["stopped_ns"] + gc["sync_ns"]


def test_a_build_keeps_its_details(test_data):
    folder = test_data / "corpus" / "time-trace"
    export(folder)
    assert sums("out.json") == sums(folder)
    before, after = ({row["name"]: row["total_ns"]
                      for row in totals(target, "--by", "detail")["groups"]}
                     for target in (folder, "out.json"))
    assert before == after


def test_files_and_failures():
    log = scene()
    assert evtap("report", "--chrome", log).stdout == "made.eventlog.trace.json\n"
    assert evtap("report", "--chrome", log, "-o", "-").stdout == Path(
        "made.eventlog.trace.json").read_text()
    assert "No space" in evtap("report", "--chrome", log, "-o", "/dev/full", status=1).stderr
    assert "--html cannot be used" in evtap("report", "--chrome", "--html", log, status=2).stderr
    log.write_bytes(log.read_bytes()[:-9])
    assert named(export(log, status=3), "inner")
