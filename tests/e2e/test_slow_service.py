"""Real programs with known causes: evtap blames those, and nothing else."""
import datetime
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import (EVTAP, ROOT, evtap, free_port, haskell, preloaded, run, spans, totals,
                     wait_for)

needs_wrk = pytest.mark.skipif(not shutil.which("wrk"), reason="needs wrk")


@pytest.mark.parametrize("caps", [None, 1, 4])
def test_each_way_of_waiting_has_its_reason_and_waker(caps):
    waiter = haskell("tests/programs/waiter.hs", *["-threaded"] * bool(caps), "-eventlog", "-rtsopts")
    run([waiter, "+RTS", "-l", *[f"-N{caps}"] * bool(caps)])
    figures = totals("waiter.eventlog")
    longest = {}
    for row in figures["waits"]:
        longest.setdefault(row["span"], row)
    for span, reason in ("lock", "MVar"), ("read", "MVar"), ("stm", "STM"), ("thunk", "black hole"):
        assert (longest[span]["reason"], longest[span]["woken_by"]) == (reason, "holder")
        assert longest[span]["convoy_threads"] > 6 and longest[span]["convoy_ns"] > 100e6
    for span, reason, waker in ("pipe", "I/O", "IOManager"), ("sleep", "timer", "TimerManager"):
        assert longest[span]["reason"] == reason
        assert longest[span]["woken_by"].startswith(waker) if caps else not longest[span]["woken_by"]
    assert {(one["kind"], one["woken_by"]) for one in figures["findings"]} == {("convoy", "holder")}


def serve(spawn, *switches):
    """The service and its load. It records itself in service.eventlog."""
    port = free_port()
    program = haskell("examples/faulty-service.hs", "-threaded", "-eventlog", "-rtsopts")
    service = spawn([program, port, *switches, "+RTS", "-N2", "-A8m"],
                    env=preloaded(record="service.eventlog"))

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening)
    load = spawn(["wrk", "-t1", "-c30", "-d10m", "-s", ROOT / "examples" / "faulty-service.lua",
                  f"http://127.0.0.1:{port}"], stdout=subprocess.DEVNULL)
    return service, load


def stop(*processes):
    for process in processes:
        process.terminate()
        process.wait()


def refreshed(pid, times):
    return spans(totals(pid)).get("refresh", {"count": 0})["count"] >= times


def findings(figures, kind):
    return [one for one in figures["findings"] if one["kind"] == kind]


def check_blame(figures):
    slow = findings(figures, "slow")[0]
    assert (slow["span"], slow["instance"]["messages"]) == ("request", ["GET /search?q=*"])
    assert slow["instance"]["inner"][0]["name"] == "search"
    assert spans(figures)["request"]["p99_ns"] < 400e6 <= slow["instance"]["duration_ns"]
    convoy, = (one for one in findings(figures, "convoy") if one["span"] == "checkout")
    assert (convoy["reason"], convoy["woken_by"]) == ("MVar", "cache-refresh")
    assert 15 <= convoy["convoy_threads"] <= 30
    return slow["instance"]


@needs_wrk
def test_the_planted_faults_are_blamed_live_and_from_the_log(spawn, terminal):
    began = datetime.datetime.utcnow()
    service, load = serve(spawn)
    wait_for(lambda: refreshed(service.pid, 3))
    check_blame(totals(service.pid))
    terminal.start(EVTAP, "top", service.pid,
                   until=r"(?s)slow +`request` \d+ \(GET /search\?q=\*\).*released by `cache-refresh`")
    terminal.press("Enter", "2", until=r"Messages +GET /search\?q=\*")
    terminal.press("3", until=r"checkout +request +MVar +cache-refresh")
    table = next(name for name in evtap("snapshot", service.pid).stdout.split() if ".txt" in name)
    assert "in `checkout`, released by `cache-refresh`" in Path(table).read_text()
    stop(load, service)

    slow = check_blame(totals("service.eventlog"))
    start = datetime.datetime.fromisoformat(slow["utc"])
    assert began < start < datetime.datetime.utcnow()
    then = totals("service.eventlog", "--from", f"{start:%H:%M:%S.%f}",
                  "--to", f"{start + datetime.timedelta(microseconds=slow['duration_ns'] / 1e3 + 9):%H:%M:%S.%f}")
    assert spans(then)["request"]["slowest"][0]["subscript"] == slow["subscript"]
    for flags, in_utc in ([], True), (["--ms"], False):
        evtap("report", "service.eventlog", "--timed", "--last", "1s", *flags)
        assert bool(re.search(r">\d\d:\d\d:\d\d[.<]", Path("service.timed.svg").read_text())) == in_utc


@needs_wrk
def test_nothing_is_blamed_when_the_faults_are_off(spawn):
    service, load = serve(spawn, "--no-slow", "--no-convoy", "--no-leak")
    wait_for(lambda: refreshed(service.pid, 3))
    live = totals(service.pid)
    stop(load, service)
    assert spans(live)["request"]["count"] > 2000
    assert live["findings"] == totals("service.eventlog")["findings"] == []
