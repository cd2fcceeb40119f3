"""evtap check: each kind of finding, and healthy logs that must pass."""
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import evtap, free_port, haskell, is_listening, run, wait_for
from synthetic import BACKLOG, END, FINISHED, GLOBAL, JOINED, SPAN_BEGIN, SPAN_END, Log


def findings(output):
    """{title: [(time, offset, text)]}"""
    found = {}
    for part in output.split("\n\n")[:-1]:
        lines = re.findall(r"^  (\d+) ns, offset (\d+): (.*)", part, re.M)
        found[part.split("\n")[0].rsplit(": ", 1)[0]] = [(int(a), int(b), c) for a, b, c in lines]
    return found


def check(log, status, *options):
    path = log.save() if isinstance(log, Log) else log
    return findings(evtap("check", path, *options, status=status).stdout)


def begun():
    return Log({21: 0, 26: 4}).create(1, 1).create(2, 2).run(10, 1)


@pytest.mark.parametrize("title, time, log", [
    ("thread created twice", 20, begun().create(20, 2)),
    ("thread never created", 20, begun().run(20, 9, cap=1)),
    ("two threads on one capability", 20, begun().run(20, 2)),
    ("thread on two capabilities", 20, begun().run(20, 1, cap=1).stop(30, 1)),
    ("stop of a thread that is not running", 20, begun().stop(20, 2)),
    ("stop of a thread that is not running", 30, begun().stop(20, 1).stop(30, 1)),
    ("thread running during GC", 20, begun().gc(20, 30)),
    ("thread running during GC", 25, begun().event(20, 9, cap=1).event(25, 21, cap=1).stop(30, 1)),
    ("GC started twice", 40, begun().stop(20, 1).event(30, 9).gc(40, 50)),
    ("GC not started", 30, begun().stop(20, 1).event(30, 10)),
    ("GC not started", 30, begun().stop(20, 1).event(30, 21)),
    ("GC never ended", 30, begun().stop(20, 1).event(30, 9).run(40, 1)),
    ("GC never ended", 30, begun().stop(20, 1).event(30, 9).event(40, 26, cap=GLOBAL)),
    ("stop with no start", 20, begun().say(20, "STOP 7 x")),
    ("start never stopped", 20, begun().say(20, "START x").stop(30, 1, FINISHED).create(40, 3)),
])
def test_each_fault_has_its_time_and_offset(title, time, log):
    (found, [(found_time, offset, _)]), = check(log, 4).items()
    assert (found, found_time) == (title, time)
    assert struct.unpack_from(">Q", log.bytes(), offset + 2) == (time,)


def test_event_out_of_order():
    log = Log()
    for time in [*range(1000, 1200), 5]:
        log.say(time, "x")
    assert check(log, 4)["event out of order"][0][0] == 5


def test_equal_times_on_two_capabilities_are_no_clash():
    log = Log({21: 0}).run(10, 1, cap=1).stop(20, 1, cap=1).say(99, "flushed last", cap=1)
    assert check(log.run(20, 1).stop(30, 1), 0) == {}


def test_end_for_stop_is_pointed_out():
    log = Log().say(10, "START 3 job").say(20, "END 3 job").say(30, "begin: io").say(40, "STOP io")
    log.say(50, "START fine").say(60, "done fine").say(70, "STOP fine")
    found = check(log, 4)
    assert re.fullmatch(r'"3 job"; was "END " at 20 ns, offset \d+, meant as "STOP "\?',
                        found.pop("start never stopped")[0][2])
    assert re.search(r'"begin: " at 30 .* "START "', found.pop("stop with no start")[0][2])
    assert not found
    assert check(Log().say(1, "START a").say(2, "END a"), 0, "--stop", "END ") == {}


def test_many_findings_are_counted_and_the_earliest_listed():
    log = Log()
    for n in range(1, 70001):
        log.say(2 * n, f"START {n} job\x1b").say(2 * n + 1, f"END {n} job\x1b")
    output = evtap("check", log.save(), "--limit", "3", status=4).stdout
    assert [time for time, _, _ in findings(output)["start never stopped"]] == [2, 4, 6]
    assert 'and 69,997 more\n  in total, 70,000 of "job\\x1b"\n' in output


def test_native_spans():
    log = Log().site(1, 1, "read", "io").native(10, SPAN_END, 7, 1).native(20, SPAN_BEGIN, 7, 1)
    found = check(log.event(30, 903, struct.pack(">I", 7), GLOBAL), 4)
    assert {title: rows[0][2] for title, rows in found.items()} == {
        "stop with no start": '"read" on native thread 7',
        "start never stopped": '"read" on native thread 7'}


@pytest.mark.parametrize("cause", [BACKLOG, JOINED])
def test_unknown_state_is_no_fault(cause):
    log = begun().say(15, "START a").lost(20, cause, 5)
    log.say(25, "STOP b").stop(30, 2).run(40, 9).stop(50, 9)
    assert set(check(log, 0)) == {"note: gap", "note: stop whose start may be lost",
                                  "note: span open at a gap or at the end"}


def test_restart():
    Path("two").write_bytes(begun().bytes() + Log().stop(50, 2).run(60, 8).bytes())
    assert set(check("two", 0)) == {"note: gap"}


def test_damage_and_cut():
    log = begun().raw(20, b"\x77" * 40).stop(30, 2).run(40, 2).say(50, "START a")
    whole = log.bytes(per_block=4)
    Path("bad").write_bytes(whole[:-len(END)])
    found = check("bad", 3)
    assert found["damage"] == [(10, whole.index(b"\x77" * 40), "40 bytes were skipped")]
    assert found["cut short"][0][:2] == (50, len(whole) - len(END))
    assert len(found) == 3 and "note: span open at a gap or at the end" in found


def rough(*flags):
    return haskell("tests/programs/rough.hs", *flags, "-eventlog", "-rtsopts")


@pytest.mark.parametrize("flags, arguments", [
    ("", "fork +RTS -l"),
    ("-threaded", "fork +RTS -l -N2"),
    ("-threaded", "caps +RTS -lf -N4"),
    ("-threaded", "+RTS -l -N2 -xn"),
    ("-threaded", "+RTS -l-au -N2"),
])
def test_real_logs_pass(flags, arguments):
    run([rough(*flags.split()), *arguments.split()])
    logs = list(Path().glob("*.eventlog"))
    assert len(logs) == 1 + ("fork" in arguments)
    for log in logs:
        assert set(check(log, 0)) <= {"note: span open at a gap or at the end"}


def test_a_real_leak_is_found_and_a_real_cut_is_no_fault():
    run([rough("-threaded"), "leak", "+RTS", "-l", "-N3"])
    (_, _, text), = check("rough.eventlog", 4)["start never stopped"]
    assert text.startswith('"leak" on thread')
    whole = Path("rough.eventlog").read_bytes()
    for size in range(100, len(whole) - 2, len(whole) // 25):
        Path("cut").write_bytes(whole[:size])
        assert "cut short; no faults" in evtap("check", "cut", status=3).stdout


def test_warp_stopped_under_load_passes(spawn):
    port, log = free_port(), Path("warp.eventlog")
    program = haskell("examples/warp-service.hs", "-threaded", "-eventlog", "-rtsopts")
    service = spawn([program, port, "+RTS", "-l", "-N2", f"-ol{log}"])
    wait_for(lambda: is_listening(port))
    spawn(["wrk", "-t1", "-c16", "-d60", f"http://127.0.0.1:{port}/"], stdout=subprocess.DEVNULL)
    wait_for(lambda: log.stat().st_size > 1 << 20)
    service.send_signal(signal.SIGINT)
    service.wait()
    assert set(check(log, 0)) <= {"note: span open at a gap or at the end"}


def test_public_logs(test_data):
    logs = [*test_data.glob("corpus/eventlog/*.eventlog"), *test_data.glob("cases/*/*.eventlog")]
    statuses = {log.stem: evtap("check", log, status=None).returncode for log in logs}
    assert {name: status for name, status in statuses.items() if status} == {
        "testlog-part": 3, "spans": 4}


@pytest.mark.parametrize("first, second", [(0, 1), (1, 0)])
def test_a_whole_gc_may_have_one_timestamp(first, second):
    """GHC 7 logs the work on capability 0. Which capability's block comes first is chance."""
    log = Log({21: 0})
    log.buffers = {first: [], second: []}
    log.create(1, 1).run(2, 1).stop(50, 1).event(50, 21).run(50, 1).stop(60, 1).run(70, 3)
    log.create(2, 2, cap=1).run(3, 2, cap=1).stop(50, 2, cap=1).gc(50, 50, cap=1).run(50, 2, cap=1)
    log.create(70, 3, cap=1).stop(90, 2, cap=1).stop(90, 3)
    assert check(log, 0) == {}
    log.event(95, 21).event(99, 19, b"later").event(99, 19, b"later", cap=1)
    assert list(check(log, 4)) == ["GC not started"]
