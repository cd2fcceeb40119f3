"""Real programs with known causes: evtap blames those, and nothing else."""
import datetime
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (EVTAP, ROOT, evtap, free_port, haskell, is_listening, preloaded, run, spans,
                     totals, wait_for)

SEARCH = "GET /search"

needs_wrk = pytest.mark.skipif(not shutil.which("wrk"), reason="needs wrk")


def check_waits(figures, caps):
    longest = {}
    for row in figures["waits"]:
        longest.setdefault(row["span"], row)
    for span, reason in ("lock", "MVar"), ("read", "MVar"), ("stm", "STM"), ("thunk", "black hole"):
        assert (longest[span]["reason"], longest[span]["woken_by"]) == (reason, "holder")
        assert longest[span]["convoy_threads"] > 6 and longest[span]["convoy_ns"] > 100e6
    for span, reason, waker in ("pipe", "I/O", "IOManager"), ("sleep", "timer", "TimerManager"):
        assert longest[span]["reason"] == reason
        assert (longest[span]["woken_by"] or "unknown").startswith(waker if caps else "unknown")
    assert {(one["kind"], one["span"], one.get("woken_by") or one["holder_label"])
            for one in figures["findings"]} == {
        ("convoy", "lock", "holder"), ("convoy", "read", "holder"), ("convoy", "stm", "holder"),
        ("contention", "thunk", "holder")}


@pytest.mark.parametrize("caps", [None, 1, 4])
def test_each_way_of_waiting_has_its_reason_and_waker(caps):
    way, options = (["-threaded"], [f"-N{caps}"]) if caps else ([], [])
    waiter = haskell("tests/programs/waiter.hs", *way, "-eventlog", "-rtsopts")
    for tries_left in reversed(range(10)):
        said = run([waiter, "+RTS", "-l", *options]).stdout
        try:
            check_waits(totals("waiter.eventlog"), caps)
            return
        except AssertionError:
            # After a pause of the machine, the thread that it held up is rightly blamed.
            if "paused" not in said or not tries_left:
                raise


def serve(spawn, name, *switches):
    """The service and its load. It records itself in NAME.eventlog.

    GC is sequential: on a busy machine, a parallel one would take up the slow request's time.
    """
    port = free_port()
    program = haskell("examples/faulty-service.hs", "-threaded", "-eventlog", "-rtsopts")
    service = spawn([program, port, *switches, "+RTS", "-N2", "-A8m", "-qg"],
                    env=preloaded(record=f"{name}.eventlog", heap="300ms"))
    wait_for(lambda: is_listening(port))
    load = spawn(["wrk", "-t1", "-c30", "-d10m", "-s", ROOT / "examples" / "faulty-service.lua",
                  f"http://127.0.0.1:{port}"], stdout=subprocess.PIPE)
    return service, load


def stop(*processes):
    for process in processes:
        process.terminate()
        process.wait()


def longest_latency_ns(load):
    """Ends wrk, which then gives its own figures, to three digits or more."""
    load.send_signal(signal.SIGINT)
    number, unit = re.search(r"Latency +\S+ +\S+ +([\d.]+)(\w+)", load.communicate()[0]).groups()
    return float(number) * {"us": 1e3, "ms": 1e6, "s": 1e9}[unit]


def findings(figures, kind):
    return [one for one in figures["findings"] if one["kind"] == kind]


def check_blame(figures):
    slow = findings(figures, "slow")[0]
    assert (slow["span"], slow["instance"]["messages"]) == (SEARCH, ["?q=*"])
    assert slow["instance"]["inner"][0]["name"] == "search"
    assert spans(figures)[SEARCH]["p99_ns"] < 400e6 <= slow["instance"]["duration_ns"]
    convoy, = (one for one in findings(figures, "convoy") if one["span"] == "checkout")
    assert (convoy["reason"], convoy["woken_by"]) == ("MVar", "cache-refresh")
    assert 15 <= convoy["convoy_threads"] <= 30
    assert [leak["band"].split(".")[-1] for leak in findings(figures, "leak")] == ["Session"]
    return slow["instance"]


@needs_wrk
def test_the_planted_faults_are_blamed_and_nothing_is_when_they_are_off(spawn, terminal):
    began = datetime.datetime.now(datetime.timezone.utc)
    healthy, its_load = serve(spawn, "healthy", "--no-slow", "--no-convoy", "--no-leak")
    service, load = serve(spawn, "service")

    def each_has_shown():
        time.sleep(0.5)
        figures = totals(service.pid)
        return (findings(figures, "slow") and findings(figures, "convoy")
                and any(leak["band"] for leak in findings(figures, "leak")) and figures)

    blamed = wait_for(each_has_shown, 180)
    check_blame(blamed)
    wait_for(lambda: spans(totals(healthy.pid))[SEARCH]["count"] > 1050)
    live = totals(healthy.pid)
    longest_ns = longest_latency_ns(its_load)
    stop(healthy)
    assert spans(live)[SEARCH]["count"] > 1000
    for finding in live["findings"] + totals("healthy.eventlog")["findings"]:
        if finding["kind"] == "slow":  # The machine paused, and the client must have seen it too.
            assert finding["instance"]["duration_ns"] < 1.01 * longest_ns
        else:
            assert finding["kind"] == "stall" and "busy machine" in finding["text"]

    terminal.start(EVTAP, "top", service.pid, size=(100, 24),
                   until=r"(?s)slow +`GET /search` \(\?q=\*\).*`cache-refresh`.*Session")
    terminal.press("/", SEARCH, "Enter", "Enter", "2", until=r"Messages +\?q=\*")
    terminal.press("Escape", "/", *["BSpace"] * len(SEARCH), "GET /checkout", "Enter", "Enter", "3",
                   until=r"checkout +GET /checkout +MVar +cache-refresh")
    table = next(name for name in evtap("snapshot", service.pid).stdout.split() if ".txt" in name)
    assert "in `checkout` until `cache-refresh` released them" in Path(table).read_text()
    stop(load, service)

    slow = check_blame(totals("service.eventlog"))
    start = datetime.datetime.fromisoformat(slow["utc"] + "+00:00")
    assert began < start < datetime.datetime.now(datetime.timezone.utc)
    end = start + datetime.timedelta(seconds=slow["duration_ns"] / 1e9 + 0.001)
    then = totals("service.eventlog", "--from", start.time(), "--to", end.time())
    assert spans(then)[SEARCH]["slowest"][0]["utc"] == slow["utc"]
    for flags, in_utc in ([], True), (["--ms"], False):
        evtap("report", "service.eventlog", "--timed", "--last", "1s", *flags)
        picture = Path("service.timed.svg").read_text()
        assert bool(re.search(r">\d\d:\d\d:\d\d[.<]", picture)) == in_utc
