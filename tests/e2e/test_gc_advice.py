"""`gc` findings: each rule on logs with chosen figures, and the facts from real runtimes."""
import os
import struct
from pathlib import Path

import pytest

from harness import PIPES, evtap, haskell, preloaded, run, totals, wait_for
from synthetic import FOREIGN_CALL, GLOBAL, HEAP_LIVE, HEAP_OVERFLOW, MIB, MS, MVAR, S, Log

HEAP_ALLOCATED, HEAP_INFO, GC_STATS, RTS_SETUP = 49, 52, 53, 925
NONE, IGNORE, IGNORE_ALL, SOME, ALL = range(5)
CHOSE_COLLECTOR, CHOSE_THREADS, CHOSE_CAPABILITIES = 1, 2, 32
WORKER, MANAGER = 10, 3


class Program:
    """One thread that works, sleeps and is stopped for collections, each in turn."""

    def __init__(self, rts="GHC-9.6.6 rts_thr", caps=1, nursery=4 * MIB, most=0, flags="",
                 rtsopts=ALL, choices=0, cpus=64, millicpus=0):
        self.log = log = Log({HEAP_INFO: 38, RTS_SETUP: 12})
        self.now, self.allocated, self.nursery = MS, 0, nursery
        arguments = "".join(word + "\0" for word in f"made +RTS {flags}".split())
        log.event(0, 29, bytes(4) + rts.encode(), GLOBAL)
        log.event(0, 30, bytes(4) + arguments.encode(), GLOBAL)
        for number in range(caps):
            log.cap_create(0, number)
        log.event(0, HEAP_INFO, struct.pack(">IHQQ", 0, 2, most, nursery), GLOBAL)
        if rtsopts is not None:
            log.event(0, RTS_SETUP, struct.pack(">HHII", rtsopts, choices, cpus, millicpus), GLOBAL)
        log.create(1, MANAGER).label(1, MANAGER, "TimerManager").create(1, WORKER)
        self.threads = caps

    def work(self, length, status=HEAP_OVERFLOW, thread=WORKER):
        self.log.run(self.now, thread).stop(self.now + length, thread, status)
        self.now += length
        self.allocated += self.nursery * (status == HEAP_OVERFLOW)

    def sleep(self, length):
        self.work(1, MVAR)
        self.now += length
        self.work(1, FOREIGN_CALL, MANAGER)

    def collect(self, length, copied, live=0, balance=1.0, sync=0):
        start, end = self.now + sync, self.now + sync + length
        self.log.event(self.now, 11).gc(start, end)
        self.log.event(end, HEAP_ALLOCATED, struct.pack(">IQ", 0, self.allocated))
        self.log.event(end, GC_STATS, struct.pack(">IHQQQIQQQ", 0, live > 0, copied, 0, 0,
                                                  self.threads, 0, copied, int(copied * balance)))
        if live:
            self.log.event(end, HEAP_LIVE, struct.pack(">IQ", 0, live))
        self.now = end + 1

    def findings(self):
        return [one for one in totals(self.log.save())["findings"] if one["kind"] == "gc"]


def churning(count=400, gc_ms=4, live=10 * MIB, copied=MIB, balance=1.0, sync=0, status=None,
             **setup):
    program = Program(**setup)
    for number in range(count):
        program.work(6 * MS, status or HEAP_OVERFLOW)
        program.collect(int(gc_ms * MS), copied, 0 if number % 50 else live, balance, sync)
    return program


def pausing(count=5, pause_ms=300, live=200 * MIB, copied=None, waits=True, **setup):
    program = Program(**setup)
    for _ in range(count):
        program.sleep(waits * 2 * S)
        program.work(S)
        program.collect(pause_ms * MS, live if copied is None else copied, live)
    return program


def idling(count=8, pause_ms=80, asks=False, **setup):
    program = Program(**setup)
    for _ in range(count):
        program.sleep(300 * MS)
        if asks:
            program.work(1, FOREIGN_CALL)
        program.collect(pause_ms * MS, 90 * MIB, 90 * MIB)
        program.now += 400 * MS
    return program


CASES = {
    "a small nursery": (churning, {}, "-A64m"),
    "a tiny nursery": (churning, dict(nursery=MIB), "-A16m"),
    "many nurseries": (churning, dict(caps=32), "-A32m"),
    "a large nursery": (churning, dict(nursery=32 * MIB), None),
    "a short run": (churning, dict(count=150), None),
    "little GC": (churning, dict(gc_ms=2), None),
    "a stall before each collection": (churning, dict(gc_ms=0.1, sync=700 * MS, caps=2,
                                                      balance=0, cpus=1), None),
    "a heap that fits in the cache": (churning, dict(live=MIB), None),
    "a heap that only grows": (churning, dict(live=100 * MIB, copied=MIB // 2), None),
    "data that outlives any nursery": (churning, dict(live=100 * MIB, copied=3 * MIB), None),
    "collections on request": (churning, dict(status=FOREIGN_CALL), None),
    "a heap limit": (churning, dict(most=100 * MIB), None),
    "-H": (churning, dict(rtsopts=None, flags="-H1g"), None),
    "the program's own -H": (churning, dict(rtsopts=None, flags="-RTS -H1g"), "-A64m"),
    "a heap profile": (churning, dict(rtsopts=None, flags="-hT"), None),

    "unshared work": (churning, dict(gc_ms=2, caps=4, balance=0.05), "-qg"),
    "shared work": (churning, dict(gc_ms=2, caps=4, balance=0.5), None),
    "work shared by a few of many": (churning, dict(gc_ms=2, caps=32, balance=0.1), None),
    "-qn": (churning, dict(gc_ms=2, caps=4, balance=0.05, choices=CHOSE_THREADS), None),

    "a quota": (churning, dict(caps=8, millicpus=1500), "-N2"),
    "a mask": (churning, dict(caps=8, cpus=3, millicpus=4000), "-N3"),
    "a quota that is enough": (churning, dict(gc_ms=2, caps=2, millicpus=1500), None),
    "a quota, and cheap GC": (churning, dict(gc_ms=0.1, caps=8, millicpus=1500), None),
    "unknown limits": (churning, dict(gc_ms=2, caps=8, rtsopts=None), None),
    "a quota, and setNumCapabilities": (
        churning, dict(caps=8, millicpus=2000, choices=CHOSE_CAPABILITIES), "-qn2"),
    "a mask, and setNumCapabilities": (
        churning, dict(caps=8, cpus=2, choices=CHOSE_CAPABILITIES), None),

    "long pauses": (pausing, {}, "--nonmoving-gc"),
    "short pauses": (pausing, dict(pause_ms=50), None),
    "two long pauses": (pausing, dict(count=2), None),
    "long pauses of a small heap": (pausing, dict(live=MIB), None),
    "long pauses of a batch job": (pausing, dict(waits=False), None),
    "long pauses that compact": (pausing, dict(copied=MIB), None),
    "long pauses, not threaded": (pausing, dict(rts="GHC-9.6.6 rts_v"), None),
    "long pauses in GHC 8.8": (pausing, dict(rts="GHC-8.8.4 rts_thr_l"), None),
    "long pauses by choice": (pausing, dict(choices=CHOSE_COLLECTOR), None),

    "idle GC": (idling, {}, "-Iw60"),
    "idle GC in GHC 8.10": (idling, dict(rts="GHC-8.10.7 rts_thr_l"), "-I0"),
    "idle GC after -I0.1": (idling, dict(rtsopts=None, flags="-I0.1"), "-Iw60"),
    "idle GC after -Iw": (idling, dict(rtsopts=None, flags="-Iw1"), None),
    "cheap idle GC": (idling, dict(pause_ms=10), None),
    "seldom idle GC": (idling, dict(count=3), None),
    "performGC after each sleep": (idling, dict(asks=True), None),
}


@pytest.mark.parametrize("name", CASES)
def test_the_rules(name):
    make, figures, flag = CASES[name]
    assert [one["flag"] for one in make(**figures).findings()] == [flag] * bool(flag)


@pytest.mark.parametrize("rtsopts, unsafe, safe", [
    (ALL, "+RTS ", "+RTS "), (SOME, "-with-rtsopts=", "+RTS "), (IGNORE, "GHCRTS=", "GHCRTS="),
    *((level, "-with-rtsopts=", "-with-rtsopts=") for level in (NONE, IGNORE_ALL, None))])
def test_the_flag_is_given_in_a_way_that_the_program_takes(rtsopts, unsafe, safe):
    assert f"Try `{unsafe}-A64m`" in churning(rtsopts=rtsopts).findings()[0]["text"]
    assert f"Try `{safe}--nonmoving-gc`" in pausing(rtsopts=rtsopts).findings()[0]["text"]


def test_the_evidence():
    for program, text in [
            (churning(), "GC takes 40% of the time: with a nursery of 4.00MiB, 400 collections "
                         "copied 400MiB, though at most 10.0MiB was live."),
            (churning(caps=8, millicpus=1500),
             "8 capabilities, but its cgroup allows only 1.50 CPUs"),
            (churning(caps=4, balance=0.05), "work balance over 4 capabilities is only 5.0%"),
            (pausing(), "up to 300ms: 5 of them copied up to 200MiB"),
            (idling(), "8 major collections, of 80.0ms on average")]:
        assert text in program.findings()[0]["text"]


def napper(*flags):
    return haskell("tests/programs/napper.hs", "-threaded", "-eventlog", *flags)


def setup_in(log):
    return {line.partition("evtap: ")[2] for line in evtap("dump", log).stdout.splitlines()
            if "-rtsopts level" in line}


@pytest.mark.parametrize("collector", [{}, {"collector": "beside"}], ids=["inside", "beside"])
def test_a_recording_has_the_level_the_flags_and_the_mask(collector):
    one_cpu = min(os.sched_getaffinity(0))
    run(["taskset", "-c", one_cpu, "env", *(f"{name}={value}" for name, value in preloaded(
        record="run.eventlog", **collector).items()), napper("-with-rtsopts=-qg"), "none",
        "+RTS", "--nonmoving-gc"])
    (setup,) = setup_in("run.eventlog")
    assert setup.startswith(f"-rtsopts level {SOME}, GC choices 3, 1 CPUs")


@pytest.fixture
def quota():
    """A cgroup under one that has one and a half CPUs."""
    old = Path("/sys/fs/cgroup/cpu")
    outer = (old if old.is_dir() else old.parent) / f"evtap-test-{os.getpid()}"
    inner = outer / "inner"
    try:
        inner.mkdir(parents=True)
        (outer / ("cpu.cfs_quota_us" if old.is_dir() else "cpu.max")).write_text("150000")
    except OSError:
        pytest.skip("no cgroup with a CPU quota can be made")
    else:
        yield inner
        wait_for(lambda: not (inner / "cgroup.procs").read_text())
    finally:
        for folder in filter(Path.is_dir, (inner, outer)):
            folder.rmdir()


def test_a_recording_that_starts_late_has_the_quota_of_an_outer_cgroup(quota, spawn):
    host = spawn(["sh", "-c", f'echo $$ >{quota}/cgroup.procs && exec env "$@"', "sh",
                  *(f"{name}={value}" for name, value in preloaded().items()),
                  napper("-with-rtsopts=-qg"), "wait"], **PIPES)
    host.stdout.readline()
    wait_for(lambda: evtap("totals", "--json", host.pid, status=None).stdout.count("GHC-"))
    evtap("record", host.pid, "--for", "50ms", "-o", "late.eventlog")
    host.communicate("\n")
    (setup,) = setup_in("late.eventlog")
    assert "GC choices 2," in setup and "a quota of 1500 thousandths" in setup


def test_idle_collections_are_told_from_those_that_the_program_asks_for():
    said = run([napper("-with-rtsopts=-qg"), "nap", "+RTS", "-l", "-olnap.eventlog"]).stdout
    gc = totals("nap.eventlog")["gc"]
    assert gc["idle_count"] == int(said) > 0 and gc["count"] >= int(said) + 3
