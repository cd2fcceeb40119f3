"""What native spans did with their time, and which span a scope's end closes."""
import os
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (LIBRARY, evtap, is_ready, not_sanitized, pick, preloaded, program, spans,
                     totals, wait_for)
from synthetic import GLOBAL, MS, SPAN_BEGIN, SPAN_END, Log

SPLIT = ("run_ns", "runnable_ns", "blocked_ns", "unknown_ns")
RUNNING, RUNNABLE, BLOCKED = range(3)
TIMER, NANOSLEEP, EPOLL_WAIT, FUTEX = 11, 67, 69, 91


class Trace(Log):
    """Times are in milliseconds. The spans are on thread 7, unless another is given."""

    def __init__(self):
        super().__init__()
        for number, name in enumerate(["outer", "inner"], 1):
            self.site(0, number, name)

    def at(self, time, kind, layout, *fields, rest=b""):
        return self.event(int(time * MS), kind, struct.pack(layout, *fields) + rest, GLOBAL)

    def begin(self, time, site=1, thread=7):
        return self.at(time, SPAN_BEGIN, ">II", thread, site)

    def end(self, time, site=1, thread=7):
        return self.at(time, SPAN_END, ">II", thread, site)

    def scope_end(self, time, length):
        return self.at(time, 932, ">IIIQ", 7, 1, 7, int(length * MS))

    def stretch(self, time, length, run=0, runnable=0, blocked=0, passed=0, goes_on=False):
        return self.at(time, 921, ">IB5Q", 7, goes_on,
                       *(ms * MS for ms in (passed, length, run, runnable, blocked)))

    def blocked(self, time, status, earlier=0):
        return self.at(time, 922, ">IBQ", 7, status, earlier * MS)

    def state(self, time, state, status=0, waker=0, name="", thread=7):
        return self.at(time, 930, ">IBBI", thread, state, status, waker, rest=name.encode())


def split(row):
    return tuple(None if row[key] is None else row[key] / MS for key in SPLIT)


def waits(figures):
    return {(row["span"], row["reason"], row["woken_by"]): (row["count"], row["total_ns"] / MS)
            for row in figures["waits"]}


def test_a_span_gets_only_what_a_stretch_proves():
    log = Trace().begin(0).stretch(10, 100, run=70, blocked=30).begin(20, 2).end(70, 2).end(120)
    rows = spans(totals(log.save()))
    assert split(rows["outer"]) == split(rows["outer"]["slowest"][0]) == (70, 0, 30, 20)
    assert split(rows["inner"]) == (20, 0, 0, 30)


def test_a_span_that_was_not_observed_has_no_split():
    log = Trace().begin(0).stretch(1, 50, run=50).begin(20, 2).end(20.5, 2).end(51).begin(60)
    rows = spans(totals(log.end(100).save()))
    assert split(rows["inner"]) == (None,) * 4
    assert [split(one) for one in rows["outer"]["slowest"]] == [(50, 0, 0, 1), (None,) * 4]


def test_the_parts_of_a_period_fit_its_total():
    log = Trace().begin(0).stretch(0, 100, run=20, runnable=40, blocked=40).end(100).save()
    row = spans(totals(log, "--from", "80ms"))["outer"]
    assert split(row) == pytest.approx((20 / 3,) * 3 + (0,))


def test_a_late_stretch_counts_no_time_twice():
    log = Trace().begin(0).blocked(0, FUTEX).stretch(60, 50, run=50, passed=20).end(90)
    assert split(spans(totals(log.save()))["outer"]) == (30, 0, 60, 0)


def test_a_sampled_wait_ends_with_the_threads_next_event():
    log = Trace().begin(0).blocked(5, FUTEX).stretch(20, 10, run=4, blocked=6, goes_on=True)
    figures = totals(log.blocked(30, FUTEX, earlier=21).begin(50, 2).end(80, 2).end(80).save())
    assert waits(figures) == {("outer", "futex", None): (1, 41)}
    assert split(spans(figures)["outer"]) == (4, 0, 41, 35)
    assert "is blocked (futex)" in evtap("dump", "made.eventlog").stdout


@pytest.mark.parametrize("start", [7, 40, 115, 125])
def test_a_checkpoint_keeps_the_split(start):
    log = Trace().begin(0).stretch(10, 100, run=70, blocked=30).blocked(120, FUTEX).end(150).save()
    evtap("record", log, "--from", f"{start}ms", "-o", "part.eventlog")
    (whole,), (part,) = (spans(totals(path))["outer"]["slowest"] for path in (log, "part.eventlog"))
    assert split(part) == split(whole) == (70, 0, 60, 20)
    assert pick(part, "wait_reason", "longest_wait_ns") == ("futex", 30 * MS)


@pytest.mark.parametrize("call, expected", [
    (EPOLL_WAIT, {("outer", "epoll_wait", "holder (pid 9)"): (1, 1199)}),
    (NANOSLEEP, {("outer", "timer", None): (1, 1000),
                 ("outer", "nanosleep", "holder (pid 9)"): (1, 199)})])
def test_a_wait_goes_on_after_a_timer_that_only_interrupts_it(call, expected):
    log = Trace().state(0, RUNNING).begin(0).state(0, BLOCKED, call).state(1000, RUNNABLE, TIMER)
    log.state(1000, RUNNING).state(1001, BLOCKED, call)
    log.state(1200, RUNNABLE, 0, 9, "holder (pid 9)").state(1200, RUNNING).end(1200)
    assert waits(totals(log.save())) == expected


def test_a_wait_that_times_out_is_the_timers():
    log = Trace().state(0, RUNNING).begin(0).state(0, BLOCKED, EPOLL_WAIT)
    log.state(100, RUNNABLE, TIMER).state(100, RUNNING).end(101)
    assert waits(totals(log.save())) == {("outer", "timer", None): (1, 100)}


def test_an_end_whose_begin_is_missing_closes_no_other_span():
    log = Trace().begin(100).begin(110).begin(120).scope_end(130, 20.01).scope_end(140, 90)
    row = spans(totals(log.save()))["outer"]
    assert pick(row, "count", "max_ns", "open", "unmatched_stops") == (1, 20 * MS, 2, 1)


class Scenes:
    def __init__(self, spawn, path=None, env=None, **how):
        self.process = spawn([path or program("states")], env=env or preloaded(),
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, **how)
        self.pid = self.process.pid
        wait_for(lambda: is_ready(self.pid))

    def play(self, scene):
        """The name, length and CPU time of each span, by the program's own clocks."""
        print(scene, file=self.process.stdin, flush=True)
        lines = iter(self.process.stdout.readline, "done\n")
        return [(name, int(length), int(cpu)) for name, length, cpu in map(str.split, lines)]

    def until(self, scene, holds):
        """On a busy machine the collector may miss a span. Returns once it has seen one."""
        def seen():
            self.play(scene)
            return holds(figures := totals(self.pid)) and figures
        return wait_for(seen)


def test_a_blocked_span_names_its_system_call(spawn):
    scenes = Scenes(spawn, env=preloaded(record="all.eventlog"))
    may_ptrace = os.geteuid() == 0 or not Path("/proc/sys/kernel/yama").exists()
    expected = {("nap", "clock_nanosleep" if may_ptrace else "timer"), ("lock", "futex")}
    scenes.until("contend", lambda figures: expected <= {key[:2] for key in waits(figures)})
    scenes.process.communicate("")
    recorded = totals("all.eventlog")
    assert expected <= {key[:2] for key in waits(recorded)}
    for row in recorded["spans"]:
        assert sum(row[key] for key in SPLIT) == row["total_ns"]
        assert row["blocked_ns"] > row["run_ns"]


def test_a_starved_span_has_the_cpu_time_of_its_threads_clock(spawn):
    scenes = Scenes(spawn)

    def agrees():
        ((_, length_ns, cpu_ns),) = scenes.play("starve")
        one = max(spans(totals(scenes.pid))["starve"]["slowest"], key=lambda row: row["start_ns"])
        assert not one["blocked_ns"] or one["blocked_ns"] < length_ns / 2
        return (one["run_ns"] and abs(one["run_ns"] - cpu_ns) < 12 * MS
                and abs(one["runnable_ns"] - (length_ns - cpu_ns)) < 12 * MS)
    wait_for(agrees)


@not_sanitized("the program is copied without its runtime's settings")
def test_a_process_that_forbids_ptrace_still_has_its_split(spawn):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        env = {**preloaded(out=folder), "LD_PRELOAD": shutil.copy(LIBRARY, folder)}
        scenes = Scenes(spawn, shutil.copy(program("states"), folder), env, cwd=folder,
                        user="nobody" if os.geteuid() == 0 else None)
        scenes.play("hide")
        figures = scenes.until("nap", lambda figures: figures["waits"])
        scenes.process.communicate("")
    assert list(waits(figures)) == [("nap", "unknown", None)]
    assert spans(figures)["nap"]["blocked_ns"] > spans(figures)["nap"]["run_ns"]


@pytest.mark.parametrize("ring", [{}, {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}],
                         ids=["per-cpu", "portable"])
@pytest.mark.parametrize("scene", ["contexts", "tasks"])
def test_a_scope_in_a_coroutine_has_its_own_length(spawn, scene, ring):
    scenes = Scenes(spawn, env={**preloaded(), **ring})
    own = scenes.play(scene)
    row = spans(totals(scenes.pid))["request"]
    assert pick(row, "count", "open", "unmatched_stops", "abandoned") == (3, 0, 0, 0)
    by_start = sorted(row["slowest"], key=lambda one: one["start_ns"])
    assert by_start == sorted(by_start, key=lambda one: one["start_ns"] + one["duration_ns"])
    for one, (_, length_ns, _) in zip(by_start, own):
        assert one["duration_ns"] > length_ns - MS and not one["inner"]
