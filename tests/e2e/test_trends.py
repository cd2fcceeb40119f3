"""Trends over made-up days, and resident memory from real processes."""
import math
import random
import re
import struct
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from harness import EVTAP, evtap, haskell, is_ready, preloaded, run, scenes, totals, wait_for
from hosting import has_socket
from synthetic import FINISHED, GLOBAL, HEAP_LIVE, MIB, RESIDENT, S, Log

HOUR = 3600 * S
HEAP_ALLOCATED, RTS_SETUP = 49, 925


def log_of(mebibytes, length, samples=3000):
    """Live bytes and resident memory both follow the function, of the share of the run."""
    log = Log({RESIDENT: 8})
    for i in range(samples + 1):
        time, size = length * i // samples, int(mebibytes(i / samples) * MIB)
        log.event(time, HEAP_LIVE, struct.pack(">IQ", 0, size))
        log.event(time, RESIDENT, struct.pack(">Q", size), GLOBAL)
    return log


def trends(*target):
    return {row["name"]: row for row in totals(*target)["trends"]}


SHAPES = {
    "flat": ("steady", lambda t: 100),
    "noise": ("steady", lambda t: random.uniform(50, 150)),
    "warm-up": ("steady", lambda t: min(10 + 400 * t, 170)),
    "levelling off": ("steady", lambda t: 200 - 190 * math.exp(-5 * t)),
    "one jump": ("steady", lambda t: 100 if t < 0.8 else 200),
    **{f"{teeth} teeth": ("steady", lambda t, teeth=teeth: 100 + 100 * (t * teeth % 1))
       for teeth in (1.9, 2.5, 3.3, 4.6, 4.9, 5.2, 9.7, 40)},
    "leak": ("rising", lambda t: 100 + 20 * t),
    "leak in noise": ("rising", lambda t: 100 * t + random.uniform(50, 150)),
    "leak in a sawtooth": ("rising", lambda t: 100 + 200 * t + 60 * (t * 23 % 1)),
    "leak in steps": ("rising", lambda t: 100 + 30 * int(t * 7)),
    "late leak": ("rising", lambda t: 100 + max(0, t - 0.8) * 500),
    "drain": ("falling", lambda t: 200 - 100 * t),
}


@pytest.mark.parametrize("length", [60 * S, 23 * HOUR])
@pytest.mark.parametrize("shape", SHAPES)
def test_verdict(shape, length):
    random.seed(1)
    verdict, function = SHAPES[shape]
    found = trends(log_of(function, length).save())
    assert [found[name]["verdict"] for name in ("live bytes", "resident memory")] == [verdict] * 2


def loaded(mebibytes, load, seconds):
    """Live bytes and the events in each quarter of a second follow the functions, of the time."""
    log = Log()
    for i in range(4 * seconds + 1):
        log.event(i * S // 4, HEAP_LIVE, struct.pack(">IQ", 0, int(mebibytes(i / 4) * MIB)))
        for _ in range(round(load(i / 4))):
            log.say(i * S // 4, "work")
    return log


def level(_):
    return 10


def from_15s(time):
    return 10 * (time > 15)


RISES = {  # when it is judged, live MiB, load
    "leak": ([21, 40, 300], lambda t: 5 + t, level),
    "leak on a large heap": ([21, 300], lambda t: 20 * min(t, 2) + t / 2, level),
    "leak once load has come": ([120, 300], lambda t: 40 + max(t - 15, 0), from_15s),
    "leak after a long rest": ([400], lambda t: 40 + max(t - 250, 0), lambda t: 10 * (t > 250)),
    "leak that slows with the load": ([100], lambda t: 5 + t - t * t / 250, lambda t: 20 - t / 6),
    "leak that speeds up with load": ([100], lambda t: 50 + t + t * t / 10, lambda t: 1 + t / 5),
    "step in load": (range(20, 64, 3), lambda t: 43 + 22 * min(max(t - 15, 0), 20), from_15s),
    "late warm-up": (range(20, 64, 3), lambda t: 43 + 22 * min(max(t - 15, 0), 20), level),
    "load that climbs": ([30, 100, 300], lambda t: 20 + t, lambda t: 1 + t / 5),
    "cache that fills": (range(21, 64, 6), lambda t: 300 - 290 * math.exp(-t / 20), level),
    "cache that is full": ([56, 58, 62], lambda t: 5 + min(t, 50), level),
}


@pytest.mark.parametrize("name", RISES)
def test_which_rises_are_leaks(name):
    moments, mebibytes, load = RISES[name]
    path, verdicts = loaded(mebibytes, load, max(moments)).save(), set()
    for seconds in moments:
        figures = totals(path, "--to", f"{seconds}s")
        verdicts.add(figures["trends"][0]["verdict"])
        assert [one["kind"] for one in figures["findings"]] == ["leak"] * ("leak" in name), seconds
    assert "rising" in verdicts


@pytest.mark.parametrize("rtsopts, choices, advised", [
    (4, 0, True), (1, 0, True), (0, 0, False), (3, 0, False), (5, 0, False), (4, 1, False)])
def test_a_census_is_advised_only_if_the_runtime_would_take_one(rtsopts, choices, advised):
    """The levels are all, ignore, none, some and unknown. The choice is of another collector."""
    log = log_of(lambda t: 100 + 20 * t, HOUR, samples=100)
    log.sizes[RTS_SETUP] = 12
    log.event(0, RTS_SETUP, struct.pack(">HH", rtsopts, choices), cap=1)
    leak, = totals(log.save())["findings"]
    assert ("EVTAP_HEAP" in leak["text"]) == advised and "which types grow" in leak["text"]


def test_a_steady_trend_shows_no_slope():
    text = evtap("totals", "--all", log_of(lambda t: 100 if t < 0.6 else 200, 60 * S).save()).stdout
    assert re.search(r"^live bytes .* 200MiB +steady$", text, re.M)


def test_a_young_run_is_too_early():
    path = log_of(lambda t: 100 + 100 * t, 10 * S).save()
    row = trends(path)["live bytes"]
    assert (row["verdict"], row["per_hour"]) == ("too early", None)
    assert re.search(r"live bytes .* 100MiB +200MiB .*too early",
                     evtap("totals", "--all", path).stdout)


def test_three_days_keep_the_last_one():
    figures = totals(log_of(lambda t: 100 + 72 * t, 72 * HOUR).save())
    row = figures["trends"][0]
    assert row["end_ns"] - row["start_ns"] == pytest.approx(24 * HOUR, rel=0.02)
    assert row["first"] == pytest.approx(148 * MIB, rel=0.01) and row["latest"] == 172 * MIB
    assert row["per_hour"] == pytest.approx(MIB, rel=0.001)
    assert figures["events"] == 3001
    assert [(c["name"], c["last"]) for c in figures["counters"]] == [("resident memory", 172 * MIB)]


def test_a_silence_of_a_year():
    log = Log().create(0, 1).span(1, 2, "a").span(2**55, 2**55 + 1, "a")
    assert trends(log.save())["threads"]["latest"] == 1


def test_collections_that_come_at_each_doubling_and_at_exit():
    log = Log().event(0, HEAP_ALLOCATED)
    for i in range(12):
        log.event(S << i, HEAP_LIVE, struct.pack(">IQ", 0, MIB << i))
    log.event(3000 * S, HEAP_LIVE, struct.pack(">IQ", 0, 5000))
    log.event(3001 * S, HEAP_ALLOCATED)
    row = trends(log.save())["live bytes"]
    assert (row["verdict"], row["latest"]) == ("rising", MIB << 11)
    assert row["per_hour"] == pytest.approx(3600 * MIB)


def test_an_exit_in_the_middle_of_a_foreign_call():
    run([scenes(), "linger", "collect", "+RTS", "-l", "-I0"])
    shown = run(["ghc-events", "show", "scenes.eventlog"]).stdout
    kept, at_exit = map(int, re.findall(r"live data in heap capset 0: (\d+)", shown))
    assert trends("scenes.eventlog")["live bytes"]["latest"] == kept != at_exit


def test_threads_past_the_limit_and_the_busiest_spans():
    log = Log()
    for second in range(100):
        for i in range(1000):
            log.create(second * S + i * 10**6, 1000 * second + i)
        for i in range(50):
            log.span(second * S + i * S // 50, second * S + i * S // 50 + 1, "busy", cap=1)
        log.span(second * S + S - 2, second * S + S - 1, f"rare {second % 20}", cap=1)
    log.stop(100 * S, 99999, FINISHED)
    found = trends(log.save())
    assert found["threads"]["verdict"] == "rising"
    assert found["threads"]["per_hour"] == pytest.approx(3600_000, rel=0.02)
    assert found["threads"]["latest"] > 98_000
    assert list(found)[:2] == ["threads", "busy"] and len(found) == 9
    assert found["busy"]["verdict"] == "steady"
    assert found["busy"]["latest"] == pytest.approx(50, rel=0.02)


def test_a_healthy_worker_does_not_hide_a_leaking_one():
    healthy = log_of(lambda t: 5000, HOUR).save("healthy.eventlog")
    leaking = log_of(lambda t: 100 + 20 * t, HOUR).save("leaking.eventlog")
    rows = totals(healthy, leaking)["trends"]
    assert [(row["verdict"], row["latest"]) for row in rows] == [("rising", 120 * MIB)] * 2


def test_top_and_the_picture_show_a_trend(terminal):
    path = log_of(lambda t: 100 + 20 * t, 20 * HOUR).save()
    terminal.start(EVTAP, "top", path, until="F10Quit")
    terminal.press("8", until=r"live bytes .*▁.*▇ +100MiB +120MiB +\+1.00MiB +rising")
    evtap("snapshot", path)
    picture = ElementTree.parse(next(Path().glob("*.svg"))).getroot()
    assert "rising, +1.00MiB/h" in picture.itertext()


@pytest.mark.parametrize("inside", [True, False])
def test_resident_memory_is_the_kernels(spawn, inside):
    hoard = haskell("tests/programs/hoard.hs", "-eventlog", "-rtsopts")
    process = spawn([hoard, 10000, "+RTS", "-l"], env=preloaded() if inside else None)
    wait_for(lambda: (has_socket if inside else is_ready)(process.pid))

    def agrees():
        row = trends(process.pid, "--for", "1500ms").get("resident memory")
        status = Path(f"/proc/{process.pid}/status").read_text()
        kernels = int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * 1024
        return row and row["latest"] == pytest.approx(kernels, rel=0.1)

    wait_for(agrees)
