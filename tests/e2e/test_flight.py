"""The flight recorder, triggers and `evtap set`."""
import os
import re
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import (EVTAP, PIPES, complaints, evtap, haskell, is_ready, pick, preloaded, run,
                     scenes, spans, totals, wait_for)
from hosting import files, finish, resume, run_host, snapshots, start_host, work_count
from parrot import say, start_parrot
from synthetic import MS


def start(spawn, **settings):
    with open("stderr", "w") as stderr:
        return start_parrot(spawn, stderr=stderr, **settings)


def await_open(parrot, name):
    wait_for(lambda: spans(totals(parrot.pid)).get(name, {}).get("open"))


def first_snapshot(parrot, kind):
    wait_for(Path(f"parrot.{parrot.pid}.0.timed.svg").exists)
    return Path(f"parrot.{parrot.pid}.0.{kind}")


def end(parrot):
    parrot.communicate(timeout=30)
    return said()


def said():
    return complaints(Path("stderr").read_text()).splitlines()


def settings_of(pid, *changes):
    return dict(line.split("=", 1) for line in evtap("set", pid, *changes).stdout.splitlines())


def test_a_snapshot_has_an_eventlog_with_the_same_figures(spawn):
    host = start_host(spawn, "spans", 123, "names", 5, "rest")
    live = totals(host.pid)
    assert live["flight_bytes"] == 8 << 20 and live["flight_ns"] == live["end_ns"]
    text = evtap("totals", "--all", host.pid).stdout
    assert "The flight recorder (8.00MiB) holds the last" in text
    host.send_signal(signal.SIGUSR2)
    wait_for(lambda: files() == snapshots(host.pid, 0))
    assert evtap("snapshot", host.pid).stdout.split()[2] == f"host.{host.pid}.1.eventlog"
    for number in (0, 1):
        log = Path(f"host.{host.pid}.{number}.eventlog")
        assert log.stat().st_mode & 0o777 == 0o600
        assert ({name: (row["count"], row["total_ns"]) for name, row in spans(totals(log)).items()}
                == {name: (row["count"], row["total_ns"]) for name, row in spans(live).items()})
    assert evtap("dump", host.pid).stdout.count("work") >= 246
    evtap("check", host.pid)
    assert finish(host) == ""


def test_a_full_recorder_keeps_the_latest_events(spawn):
    host = start_host(spawn, "spans", 400000, "rest", "spans", 400000, "rest",
                      flight="1MB")
    work_count(host.pid)
    resume(host)
    live = totals(host.pid)
    log = totals(evtap("snapshot", host.pid).stdout.split()[2])
    assert 100000 < spans(log)["work"]["count"] < (1 << 20) / 6
    assert log["complete"] and not spans(log)["work"]["unmatched_stops"]
    # A sample of resident memory may have pushed a block out in between.
    assert 0 < log["start_ns"] in {now["end_ns"] - now["flight_ns"]
                                   for now in (live, totals(host.pid))}
    finish(host)


def test_with_the_recorder_off_there_are_two_files(spawn):
    host = start_host(spawn, "spans", 1, "rest", flight="off")
    assert totals(host.pid)["flight_ns"] is None
    assert "flight recorder is off" in evtap("dump", host.pid, status=1).stderr
    finish(host)
    assert files() == snapshots(host.pid, last=0)


def test_a_windows_eventlog_has_that_occurrence_alone():
    run_host("spans", 5, window="work", keep=2, out=".")
    logs = sorted(Path().glob("*.eventlog"))
    assert [spans(totals(log))["work"]["count"] for log in logs] == [1, 1, 5]
    assert len(files()) == 9


def test_a_trigger_writes_the_window_round_the_offender(spawn):
    parrot = start(spawn, trigger="GC>1s, a > b>200ms")
    say(parrot, "START a > b", "STOP a > b", "START warm-up", "STOP warm-up")
    wait_for(lambda: spans(totals(parrot.pid)).get("warm-up", {}).get("count"))
    time.sleep(1.2)  # a window starts at most a second before its offender
    say(parrot, "START 7 a > b", "GET /<slow>")
    await_open(parrot, "a > b")
    time.sleep(0.2)
    say(parrot, "STOP 7 a > b")
    text = " ".join(first_snapshot(parrot, "totals.txt").read_text().split())
    assert re.match(rf"TRIGGER: a > b 7 .* \(limit 200ms\), from .* UTC, on parrot \(tid "
                    rf"{parrot.pid}\) Its time: .* \(read\).* Messages: GET /<slow>", text)
    assert not re.search(r"\bwarm-up \d", text)
    svg = ElementTree.parse(first_snapshot(parrot, "timed.svg")).getroot()
    assert [node.get("class") for node in svg.iter()].count("offender") == 2
    assert list(spans(totals(first_snapshot(parrot, "eventlog")))) == ["a > b"]
    line, *ending = end(parrot)
    assert len(ending) == ("is still open" in line)
    assert line.startswith("evtap: a > b 7 ") and line.endswith(f"parrot.{parrot.pid}.0.timed.svg")


def test_a_stuck_span_is_reported_once_and_again_at_its_end(spawn):
    parrot = start(spawn, trigger="hang>30ms")
    say(parrot, "START hang")
    assert "hang is still open after" in first_snapshot(parrot, "totals.txt").read_text()
    time.sleep(1.3)
    say(parrot, "START cure", "STOP cure", "STOP hang")
    stuck, ended = end(parrot)
    assert "is still open" in stuck and "hang took" in ended and "skipped" not in ended
    assert "Inside it: cure" in Path(f"parrot.{parrot.pid}.1.totals.txt").read_text()
    hang = spans(totals(f"parrot.{parrot.pid}.1.eventlog"))["hang"]
    assert (hang["count"], hang["open"]) == (1, 0) and hang["max_ns"] >= 1300 * MS


def test_a_trigger_with_nothing_to_watch_says_so(spawn):
    parrot = start(spawn, trigger="requst>1h,request>1h,GC>1s")
    say(parrot, "START request", "STOP request")
    wait_for(lambda: "request" in spans(totals(parrot.pid)))
    (misspelt,) = totals(parrot.pid)["notices"]
    assert "'requst'" in misspelt and "no span with that name" in misspelt
    assert end(parrot) == [f"evtap: {misspelt}"]


def test_without_the_offenders_start_the_history_stands_in(spawn):
    parrot = start(spawn, trigger="hang>30ms", flight="off")
    say(parrot, "START hang")
    text = first_snapshot(parrot, "totals.txt").read_text()
    assert text.startswith("TRIGGER: hang") and "shows the recent history" in text


def test_a_crowd_of_open_spans_is_not_replayed(spawn):
    parrot = start(spawn)
    for first in range(0, 30000, 10000):
        say(parrot, *(f"START {first + n} job" for n in range(10000)))
        wait_for(lambda: spans(totals(parrot.pid)).get("job", {}).get("open") == first + 10000)
    evtap("set", parrot.pid, "trigger=hang>30ms")
    say(parrot, "START hang")
    assert "shows the recent history" in first_snapshot(parrot, "totals.txt").read_text()
    assert spans(totals(first_snapshot(parrot, "eventlog")))["job"]["open"] == 30000


def test_a_storm_is_counted_and_does_not_hide_a_worse_offender(spawn):
    parrot = start(spawn, trigger="job>1ns", keep=2)
    began = time.monotonic()
    for _ in range(20):
        say(parrot, *["START job", "STOP job"] * 20)
        time.sleep(0.01)
    wait_for(said)
    say(parrot, "START 9 job")
    wait_for(lambda: any("job 9" in line for line in said()))
    say(parrot, "STOP 9 job")
    lines = end(parrot)
    (last,) = [line for line in lines if "with no snapshot" in line]
    lines.remove(last)
    if sum("job 9" in line for line in lines) == 2:  # once while it was open, and once at its end
        lines.pop()
    assert len(lines) < 15 + time.monotonic() - began
    assert last == f"evtap: a trigger's limit was passed {401 - len(lines)} times with no snapshot"
    kept = [path.read_text() for path in Path().glob("*.totals.txt")]
    assert len(kept) <= 3 and any(text.startswith("TRIGGER: job 9") for text in kept)


def test_triggers_on_pauses_and_on_the_live_heap():
    result = run([haskell("tests/programs/collect.hs", "-eventlog", "-rtsopts"), 4],
                 env=preloaded(trigger="GC>1us,live>1kB"))
    assert result.stderr.count("the live heap reached") == 1
    assert "a GC pause took" in result.stderr


def test_a_collection_that_a_thread_holds_up_fires_the_trigger_and_names_that_thread(spawn):
    process = spawn([scenes(), "hog", "linger", "wait", "+RTS", "-N2"],
                    env=preloaded(trigger="GC>400ms"), **PIPES)
    stall, = wait_for(lambda: is_ready(process.pid) and [
        one for one in totals(process.pid)["findings"] if one.get("thread_label") == "hog"])
    assert pick(stall, "kind", "span", "ongoing") == ("stall", "hogging", True)
    text = wait_for(lambda: "".join(path.read_text() for path in Path().glob("*.totals.txt")))
    assert text.startswith("TRIGGER: a GC pause is still running")
    assert re.search(r"`hog` \(thread \d+\) in `hogging` has stopped the whole program", text)


@pytest.mark.parametrize("value, cause", [
    ("request", "has no '>'"), (">1s", "no name"), ("a>1s,b>fast", "'b>fast' needs a time"),
    ("live>1s", "needs a size"), ("a>0", "above zero"), ("a>1s,a>2s", "earlier trigger")])
def test_a_bad_trigger_names_the_cause(value, cause):
    assert cause in run_host("spans", 1, trigger=value).stderr
    assert cause in evtap("run", "--trigger", value, "--", "true", status=2).stderr


def test_set_changes_everything_or_nothing(spawn):
    parrot = start(spawn)
    before = settings_of(parrot.pid)
    assert (before["history"], before["flight"], before["trigger"]) == ("60s", "8MB", "off")
    for bad, cause in (("bucket=0", "expected a time"), ("signal=USR1", "cannot change"),
                       ("x=1", "no such")):
        assert cause in evtap("set", parrot.pid, "keep=1", bad, status=2).stderr
    assert settings_of(parrot.pid) == before

    say(parrot, "START job")
    await_open(parrot, "job")
    settings_of(parrot.pid, "trigger=job>1ms", "flight=1.5M")
    assert first_snapshot(parrot, "totals.txt").read_text().startswith("TRIGGER: job is still open")
    assert totals(parrot.pid)["flight_bytes"] == 1536 << 10

    assert settings_of(parrot.pid, "trigger=off", "window=job", "out=there")["out"] == \
        os.path.abspath("there")
    say(parrot, "START 1 job", "STOP 1 job")
    picture = wait_for(lambda: list(Path("there").glob("*.svg")))[0]
    assert 'during one "job"' in "".join(ElementTree.parse(picture).getroot().itertext())

    settings_of(parrot.pid, "window=off", "every=20ms", "keep=2", "history=200ms", "bucket=10ms")
    wait_for(lambda: not picture.exists())
    time.sleep(0.3)
    settings_of(parrot.pid, "every=off")
    text = Path(evtap("snapshot", parrot.pid).stdout.split()[1]).read_text()
    assert re.search(r"^(19\d|20\d|210)ms from", text, re.M)
    end(parrot)
    assert len(files("there")) == 9


def test_a_pause_records_nothing_and_leaves_no_false_span(spawn):
    host = start_host(spawn, "spans", 5, "rest", "spans", 3000000, "rest", "spans", 7, "rest")
    evtap("set", host.pid, "pause")
    resume(host)
    figures = totals(host.pid)
    assert figures["paused"] and figures["paused_ns"] > 0 and figures["complete"]
    assert "PAUSED" in evtap("totals", host.pid).stdout
    assert settings_of(host.pid, "resume")["tracing"] == "on"
    resume(host)
    assert work_count(host.pid) == 12 and not totals(host.pid)["paused"]

    parrot = start(spawn)
    say(parrot, "START job")
    await_open(parrot, "job")
    evtap("set", parrot.pid, "pause")
    time.sleep(0.05)
    evtap("set", parrot.pid, "resume")
    say(parrot, "STOP job")
    job = wait_for(lambda: (row := spans(totals(parrot.pid))["job"])["unmatched_stops"] and row)
    assert (job["count"], job["abandoned"]) == (0, 1)
    assert totals(parrot.pid)["paused_ns"] >= 50 * MS


def test_top_shows_the_reach_and_the_pause(spawn, terminal):
    parrot = start(spawn, tracing="off")
    terminal.start(EVTAP, "top", parrot.pid)
    terminal.wait(r"(?s)flight \d.*TRACING IS PAUSED")
