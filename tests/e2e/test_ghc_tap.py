"""Live figures of real GHC programs, against ghc-events and +RTS -s for the same run."""
import os
import re
import shutil
import signal
import subprocess
import urllib.request
from pathlib import Path

import pytest

from ghc_figures import last_snapshot, number, of_log, of_snapshot, of_totals
from harness import (PIPES, complaints, free_port, haskell, not_sanitized, preloaded, run,
                     scenes, spans, totals, wait_for)
from hosting import finish, plain_build, resume, status_field

THREADED, PLAIN_DYNAMIC = "-threaded", "-dynamic"


def start(spawn, script, way=THREADED, env=None):
    """Returns once the program has reached its first `wait`; `resting` is the pid that has."""
    process = spawn([scenes(way=way), *script.split()], env=env or preloaded(), **PIPES)
    process.resting = int(process.stdout.readline())
    return process


def totals_with(pid, name, count):
    def enough():
        figures = totals(pid)
        return spans(figures).get(name, {}).get("count", 0) >= count and figures

    figures = wait_for(enough)
    assert (figures["lost_events"], figures["complete"]) == (0, True)
    return figures


@pytest.mark.parametrize("way, script, count", [
    (THREADED, "work 30000 +RTS -N1", 30000),
    (THREADED, "work 10000 +RTS -N2 -A8m", 20000),
    (THREADED, "work 2000 +RTS -N7 -qg", 14000),
    (THREADED, "work 100 caps 3 work 100 caps 1 work 100 caps 40 work 100 +RTS -qg", 4500),
    (PLAIN_DYNAMIC, "work 30000 +RTS", 30000),
])
def test_figures_at_exit_are_those_of_the_log_and_of_the_runtime(way, script, count):
    result = run([scenes(way=way), *script.split(), "-l", "-s"], env=preloaded())
    figures = of_snapshot(last_snapshot())
    assert "evtap" not in complaints(result.stderr)
    assert figures == of_log("scenes.eventlog")
    assert figures.spans == {"work": count, "sum": count}
    assert figures.allocated == number(r"([\d,]+) bytes allocated", result.stderr)
    assert figures.collections == sum(map(int, re.findall(r"(\d+) colls", result.stderr)))


@pytest.mark.parametrize("way, script, count", [
    (THREADED, "work 10 caps 3 work 500 wait +RTS -l -I0 -qg", 1510),
    (PLAIN_DYNAMIC, "work 500 wait +RTS -l", 500),
])
def test_an_idle_program_shows_all_that_it_has_not_flushed(spawn, way, script, count):
    process = start(spawn, script, way)
    totals_with(process.pid, "work", count)
    assert os.path.getsize("scenes.eventlog") < 20000
    # Its last event is the one that says it is blocked.
    wait_for(lambda: len({sum(row["run_ns"] for row in totals(process.pid)["threads"])
                          for _ in range(2)}) == 1)
    live = of_totals(totals(process.pid))
    assert finish(process) == ""
    logged = of_log("scenes.eventlog", until="marker: waiting")
    assert (live.spans, live.collections, live.allocated) \
        == (logged.spans, logged.collections, logged.allocated)


def test_a_program_that_exits_without_flushing_loses_nothing():
    result = run([scenes(), "work", 3000, "vanish", "+RTS", "-N2", "-qg"], env=preloaded())
    assert complaints(result.stderr) == ""
    assert of_snapshot(last_snapshot()).spans == {"work": 6000, "sum": 6000}


@plain_build
@pytest.mark.parametrize("way", [THREADED, PLAIN_DYNAMIC])
def test_a_forked_child_has_its_own_totals_and_clock(spawn, way):
    process = start(spawn, "work 5 fork work 70 nap wait join work 1 wait", way)
    assert process.resting != process.pid
    child = totals_with(process.resting, "nap", 1)
    assert of_totals(child).spans == {"work": 70, "sum": 70, "nap": 1}
    assert 30e6 <= spans(child)["nap"]["total_ns"] <= child["end_ns"] - child["start_ns"]
    resume(process)
    assert of_totals(totals_with(process.pid, "work", 6)).spans == {"work": 6, "sum": 6}
    assert finish(process) == ""
    assert set(Path().glob("*.eventlog")) == set(Path().glob("*.*.*.eventlog"))


@plain_build
def test_a_forked_child_still_writes_the_users_log():
    run([scenes(), *"work 5 fork work 70 join +RTS -l".split()], env=preloaded())
    assert of_log("scenes.eventlog").spans["work"] == 5
    logs = [log for log in Path().iterdir() if re.fullmatch(r"scenes\.\d+\.eventlog", log.name)]
    assert [of_log(log).spans["work"] for log in logs] == [70]


def test_haskell_and_c_share_one_clock(spawn):
    """Each span starts in one language and stops in the other, a microsecond later."""
    process = start(spawn, "mixed wait")
    figures = totals_with(process.pid, "from Haskell", 190)
    for row in figures["spans"]:
        assert row["count"] >= 190, row
    assert finish(process) == ""


def test_a_program_that_logs_flat_out_is_counted_exactly(spawn):
    """Its log is too short to fill the queue, however slow the collector."""
    result = run([scenes(), *"flood 120000 +RTS -N2 -qg -A16m -l".split()], env=preloaded())
    assert complaints(result.stderr) == ""
    assert of_snapshot(last_snapshot()) == of_log("scenes.eventlog")


def test_a_program_that_ends_its_log_hears_why_nothing_more_shows(spawn):
    process = start(spawn, "work 5 end-log work 70 wait")
    assert of_totals(totals_with(process.pid, "work", 5)).spans == {"work": 5, "sum": 5}
    assert process.stderr.readline().startswith("evtap: the program has stopped its eventlog, ")
    assert finish(process) == ""
    assert "has stopped its eventlog" in last_snapshot()


@not_sanitized("it keeps freed memory")
def test_memory_is_flat_with_a_new_thread_and_subscript_for_each_request(spawn):
    step = 15000  # few enough for their events to wait in 3 MB, however slow the collector
    process = start(spawn, f"requests {step} wait " * 40, PLAIN_DYNAMIC)
    for count in range(step, 40 * step, step):
        totals_with(process.pid, "request", count)
        if count == 10 * step:
            before_kb = int(status_field(process.pid, "VmRSS"))
        resume(process)
    totals_with(process.pid, "request", 40 * step)
    # A leak of 20 bytes for each request would show.
    assert int(status_field(process.pid, "VmRSS")) - before_kb < 8192
    assert finish(process) == ""


@pytest.mark.skipif(not shutil.which("wrk"), reason="needs wrk")
def test_warp_under_load_gives_totals_and_a_snapshot_by_signal(spawn):
    port = free_port()
    shutil.copy(haskell("examples/warp-service.hs", "-threaded", "-eventlog"), "service")
    service = spawn(["./service", port], env=preloaded(), stderr=subprocess.PIPE)

    def count():
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/count") as answer:
                return [int(answer.read())]
        except OSError:
            return None

    wait_for(count)
    load = spawn(["wrk", "-t1", "-c8", "-d10m", f"http://127.0.0.1:{port}/"],
                 stdout=subprocess.PIPE)
    totals_with(service.pid, "request", 100)
    service.send_signal(signal.SIGUSR2)
    picture, table = (Path(f"service.{service.pid}.0.{kind}")
                      for kind in ("timed.svg", "totals.txt"))
    wait_for(lambda: picture.exists() and table.exists())
    assert "request" in picture.read_text()
    assert of_snapshot(table.read_text()).spans["request"] >= 100

    totals_with(service.pid, "request", 10000)
    load.terminate()
    load.communicate()
    wait_for(lambda: count() == [spans(totals(service.pid))["request"]["count"]])
    figures = totals_with(service.pid, "respond", count()[0])
    assert {"auditor", "acceptor"} <= {row["label"] for row in figures["threads"]}
    service.terminate()
    assert (complaints(service.communicate(timeout=30)[1]), service.returncode) == ("", 0)
    assert set(Path().glob("*.eventlog")) == set(Path().glob("*.*.*.eventlog"))
