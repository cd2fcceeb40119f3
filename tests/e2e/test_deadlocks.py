"""Deadlocks and contention: what is named, and the waits that only look like them."""
import pytest

from harness import PIPES, evtap, haskell, is_ready, pick, preloaded, totals, wait_for
from synthetic import BLACK_HOLE, MS, MVAR, STM, US, Log

TIMER, SOCKETS, OTHER = 901, 902, 903


class Scene:
    """Steps may be added in any order. Each thread has a capability of its own. Times are in ms."""

    def __init__(self):
        self.steps = []
        for thread, label in ((TIMER, "TimerManager"), (SOCKETS, "IOManager on cap 0"),
                              (OTHER, "refresher")):
            self.add(0, thread, "run", thread).add(0, thread, "label", thread, label)

    def add(self, ms, cap, method, *arguments, **more):
        self.steps.append((round(ms * MS), cap, method, arguments, more))
        return self

    def begin(self, ms, thread, *spans):
        self.add(ms, thread, "run", thread)
        for span in spans:
            self.add(ms, thread, "say", f"START {span}")
        return self

    def block(self, ms, thread, on=MVAR, holder=0):
        return self.add(ms, thread, "stop", thread, on, detail=holder)

    def wait(self, ms, until, thread, waker, on=MVAR, holder=0):
        self.block(ms, thread, on, holder).add(until, waker, "wake", thread)
        return self.add(until + 0.001, thread, "run", thread)

    def end(self, ms, thread, *spans):
        for span in reversed(spans):
            self.add(ms, thread, "say", f"STOP {span}")
        return self

    def history(self, *spans, waker=None, count=20):
        """Thread 1 does the spans a few times, and then has nothing to do."""
        base = sum(step[1] == 1 for step in self.steps)
        for ms in range(base + 1, base + 1 + 2 * count, 2):
            self.begin(ms, 1, *spans).end(ms + 1, 1, *spans)
            if waker:
                self.wait(ms + 0.1, ms + 0.9, 1, waker)
        return self

    def lock_both(self, first, second, ms=2000):
        """Threads 2 and 3 each sleep, and then block."""
        self.begin(ms, 2, *first).wait(ms + 1, ms + 201, 2, TIMER).block(ms + 202, 2)
        return self.begin(ms + 5, 3, *second).wait(ms + 6, ms + 206, 3, TIMER).block(ms + 207, 3)

    def log(self, end=6000):
        log = Log()
        for time, cap, method, arguments, more in sorted(self.steps, key=lambda step: step[0]):
            getattr(log, method)(time, *arguments, cap=cap % 100 + (cap > 900) * 90, **more)
        return log.say(end * MS, "the end", cap=0)

    def findings(self, end=6000):
        return totals(self.log(end).save())["findings"]


def members(deadlock):
    return [pick(row, "role", "thread", "span") for row in deadlock["threads"]]


def deadlocked():
    scene = Scene().history("request").lock_both(["7 request", "ab"], ["8 request", "ba"])
    return scene.begin(3000, 4, "9 request", "ab").block(3001, 4)


def test_spans_that_are_stuck_together_are_one_finding():
    deadlock, = deadlocked().begin(100, 5, "accept loop").block(101, 5).findings()
    assert members(deadlock) == [("together", 2, "ab"), ("together", 3, "ba"), ("behind", 4, "ab")]
    assert pick(deadlock, "kind", "cycle", "count") == ("deadlock", False, 3)
    assert deadlock["text"] == (
        "2 threads have been stuck together for 3.80s, probably in a deadlock: `ab` in `request` "
        "7 on thread 2 (MVar); `ba` in `request` 8 on thread 3 (MVar). The log does not show which "
        "thread holds what they wait for. Also blocked: `ab` in `request` 9 on thread 4 (MVar).")


def test_the_span_that_forked_them_is_part_of_it():
    scene = Scene().history("request").lock_both(["ab"], ["ba"]).begin(1990, 4, "request")
    deadlock, = scene.add(1991, 4, "create", 2).add(1992, 4, "create", 3).block(1993, 4).findings()
    assert members(deadlock)[2] == ("behind", 4, "request")


@pytest.mark.parametrize("is_woken", [False, True])
def test_a_deadlock_that_an_exception_ended_is_still_named(is_woken):
    """An idle thread is killed first. If a third thread ends the wait, there was no deadlock."""
    scene = Scene().history("request").lock_both(["7 request", "ab"], ["8 request", "ba"])
    scene.begin(100, 5, "idle").block(101, 5).begin(4990, 5)
    if is_woken:
        scene.add(5000, OTHER, "wake", 2)
    scene.begin(5000, 2).end(5001, 2, "7 request", "ab").add(5001, 2, "wake", 3)
    found = scene.begin(5002, 3).end(5003, 3, "8 request", "ba").findings()
    assert [one["kind"] for one in found] == ["slow" if is_woken else "deadlock"]
    if not is_woken:
        assert found[0]["broken_ns"] == 5000 * MS and "were stuck together for 2.80s" in str(found)


def test_a_deadlock_in_one_of_several_processes():
    healthy = Scene().history("request").log().save("healthy.eventlog")
    deadlock, = totals(healthy, deadlocked().log().save())["findings"]
    assert [row["instance"]["subscript"] for row in deadlock["threads"]] == [7, 8, 9]


def test_a_crowd_behind_a_deadlock_is_counted():
    log = deadlocked().log(3500)
    for n in range(1000, 1400):
        log.run(3500 * MS + n, n).say(3500 * MS + n, "START ab").stop(3500 * MS + n, n, MVAR)
    deadlock, = totals(log.say(6000 * MS, "the end").save())["findings"]
    assert deadlock["count"] == 403 and deadlock["text"].endswith(" more.")


def at_once(scene, first, second, on=MVAR, lead=0.01):
    scene.begin(2000, 2, *first).block(2000 + lead, 2, on)
    return scene.begin(2000 + lead / 2, 3, *second).block(2000 + 2 * lead, 3, on)


DEADLOCKS = {
    "rare spans": lambda: Scene().lock_both(["ab"], ["ba"]),
    "one label": lambda: Scene().lock_both(["transfer"], ["transfer"]),
    "after a black hole": lambda: (
        Scene().lock_both(["ab"], ["ba"]).wait(2000.1, 2000.2, 2, OTHER, BLACK_HOLE, OTHER)),
    "quick spans": lambda: at_once(Scene().history("ab").history("ba"), ["ab"], ["ba"]),
    "in STM": lambda: at_once(Scene(), ["1 request", "ab"], ["2 request", "ba"], STM, lead=10),
}

LOOKALIKES = {
    "one alone": lambda: Scene().begin(2000, 2, "ab").wait(2001, 2201, 2, TIMER).block(2202, 2),
    "too soon": lambda: Scene().lock_both(["ab"], ["ba"], ms=5000),
    "one after the other": lambda: (
        Scene().history("ab").history("ba").begin(2000, 2, "ab").block(2001, 2)
        .begin(2002, 3, "ba").block(2003, 3)),
    "first sleeps": lambda: at_once(Scene(), ["1 request", "nap"], ["2 request", "poll"]),
    "a burst of long polls": lambda: at_once(
        Scene().history("request"), ["1 request"], ["2 request"], lead=10),
    "loops that start up": lambda: at_once(Scene(), ["server"], ["metrics"], lead=50),
    "idle connections": lambda: (
        Scene().history("read", waker=SOCKETS).lock_both(["read"], ["read"])),
    "sleeps of their usual length": lambda: (
        Scene().begin(1, 1, "tick").wait(2, 1900, 1, TIMER).end(1901, 1, "tick")
        .lock_both(["tick"], ["tick"])),
    "readers of queues": lambda: at_once(
        Scene().history("take", waker=4).history("fetch", waker=4).begin(0, 4),
        ["take"], ["fetch"]),
    "workers that ran out of work": lambda: (
        Scene().history("take").history("fetch").begin(500, 2, "loop").begin(500, 3, "loop")
        .begin(2000, 2, "take").block(2001, 2).begin(2002, 3, "fetch").block(2003, 3)),
    "a holder that still runs": lambda: (
        Scene().lock_both(["ab"], ["ba"]).begin(1900, 4, "rebuild")),
    "a holder that waits for a socket": lambda: (
        Scene().history("query", waker=SOCKETS).lock_both(["ab"], ["ba"])
        .begin(1900, 4, "query").block(1901, 4)),
    "a holder that was late before": lambda: at_once(
        Scene().history("ab").history("ba").history("ab", waker=OTHER, count=1), ["ab"], ["ba"]),
    "a parent and its child": lambda: (
        Scene().lock_both(["1 request"], ["call"]).add(2000.5, 2, "create", 3)),
}


@pytest.mark.parametrize("name", [*DEADLOCKS, *LOOKALIKES])
def test_verdict(name):
    kinds = [one["kind"] for one in {**DEADLOCKS, **LOOKALIKES}[name]().findings()]
    assert kinds == ["deadlock"] if name in DEADLOCKS else "deadlock" not in kinds


def test_waits_count_only_as_far_as_a_cut_log_is_whole():
    """The capability that would have woken them has no block after 2.3 s."""
    path = deadlocked().log().save()
    path.write_bytes(path.read_bytes()[:-2])
    assert "deadlock" not in evtap("totals", path, status=3).stdout


def test_a_cycle_is_claimed_where_the_log_shows_one():
    scene = Scene().begin(1, 2).begin(1, 3, "load").begin(1, 4, "show")
    scene.block(2, 2, BLACK_HOLE, 3).block(3, 3, BLACK_HOLE, 2).block(4, 4, BLACK_HOLE, 2)
    deadlock, = scene.findings()
    assert deadlock["cycle"] and "`load` on thread 3 waits for thread 2" in deadlock["text"]
    assert sorted(members(deadlock)) == [
        ("behind", 4, "show"), ("cycle", 2, None), ("cycle", 3, "load")]


@pytest.mark.parametrize("ends", [True, False])
def test_contention_names_the_thread_that_evaluates_and_not_its_victims(ends):
    scene = Scene().history("request").add(1000, OTHER, "say", "START reload")
    for thread in 2, 3, 4:
        scene.begin(1000 + thread, thread, "request")
        if ends:
            scene.wait(1010, 1500, thread, OTHER, BLACK_HOLE, OTHER).end(1501, thread, "request")
        else:
            scene.block(1010, thread, BLACK_HOLE, OTHER)
    contention, = scene.findings()
    assert pick(contention, "kind", "span", "holder", "holder_label", "holder_span") == (
        "contention", "request", OTHER, "refresher", "reload")
    assert contention["text"].startswith(
        f"refresher (903) in `reload` blocked `request` for {'490ms' if ends else '4.99s'}")


@pytest.mark.parametrize("wait_us, expected", [(900, ["contention"]), (100, [])])
def test_short_waits_for_black_holes_count_once_they_add_up(wait_us, expected):
    scene = Scene()
    for ms in range(1, 2000):
        scene.begin(ms, 2, "bump").end(ms + 0.99, 2, "bump")
        scene.wait(ms + 0.01, ms + wait_us * US / MS, 2, OTHER, BLACK_HOLE, OTHER)
    assert [one["kind"] for one in scene.findings()] == expected


def test_real_deadlocks_and_real_idle_threads(spawn):
    program = haskell("tests/programs/stuck.hs", "-threaded", "-eventlog", "-rtsopts")
    idle, locks, thunks = (
        spawn([program, *scenes, "+RTS", "-N2"], env=preloaded(), **PIPES).pid
        for scenes in (["idle"], ["idle", "locks"], ["thunks"]))

    def deadlock(pid):
        found = totals(pid)["findings"] if is_ready(pid) else []
        return [one["kind"] for one in found] == ["deadlock"] and found[0]["count"] > 1 and found[0]

    found = wait_for(lambda: deadlock(locks))
    assert {row["span"] for row in found["threads"]} == {"ab", "ba"} and not found["cycle"]
    one, other = wait_for(lambda: deadlock(thunks))["threads"]
    assert pick(one, "role", "holder", "thread") == ("cycle", other["thread"], other["holder"])
    wait_for(lambda: totals(idle)["thread_groups"][0]["youngest_ns"] > 1200 * MS)
    assert totals(idle)["findings"] == []
