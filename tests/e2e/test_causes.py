"""The slowest instances, and who made them wait, on logs whose times are chosen."""
import pytest

from harness import pick, spans, totals
from simulation import Simulation
from synthetic import BLACK_HOLE, FINISHED, MS, MVAR, STM, Log

DELAY, READ = 11, 9


def waits(figures):
    return {(row["span"], row["reason"], row["woken_by"]): row for row in figures["waits"]}


@pytest.mark.parametrize("seed", range(2))
def test_the_slowest_are_the_ten_longest_and_their_time_adds_up(seed):
    run = Simulation(seed)
    for name, row in spans(totals(run.log.save())).items():
        assert [one["duration_ns"] for one in row["slowest"]] == sorted(run.lengths[name])[:-11:-1]
        for one in row["slowest"]:
            split = pick(one, "run_ns", "runnable_ns", "gc_ns", "blocked_ns", "foreign_ns")
            assert sum(split) == one["duration_ns"]


def test_an_instance_has_its_inner_spans_messages_and_longest_wait():
    log = Log().create(1, 7).label(2, 7, "conn").run(3, 7).say(4, "before")
    log.create(1, 8, cap=1).label(2, 8, "db-pool", cap=1).run(3, 8, cap=1)
    log.say(100, "START -42 request").say(101, "GET /cart").span(110, 120, "parse")
    log.say(130, "START checkout").span(131, 141, "parse").stop(150, 7, STM).wake(650, 7, cap=1)
    log.gc(660, 690).run(700, 7).say(710, "STOP checkout").say(720, "STOP -42 request")
    rows = spans(totals(log.save()))
    request, = rows["request"]["slowest"]
    assert pick(request, "start_ns", "duration_ns", "subscript", "thread", "thread_label") == (
        100, 620, -42, 7, "conn")
    assert pick(request, "run_ns", "runnable_ns", "gc_ns", "blocked_ns") == (70, 20, 30, 500)
    assert pick(request, "woken_by", "wait_reason", "longest_wait_ns") == ("db-pool", "STM", 500)
    assert [pick(inner, "name", "count", "total_ns") for inner in request["inner"]] == [
        ("checkout", 1, 580), ("parse", 2, 20)]
    assert request["messages"] == rows["checkout"]["slowest"][0]["messages"] == ["GET /cart"]
    assert rows["parse"]["slowest"][0]["woken_by"] is None


def convoy(waiters, hold_ns):
    """cache-refresh sleeps for 80 ms with the lock; each waiter then holds it for `hold_ns`."""
    log = Log().create(1, 1).label(2, 1, "TimerManager").create(3, 2).label(4, 2, "cache-refresh")
    log.run(5, 2).stop(10, 2, MVAR)
    threads = range(100, 100 + waiters)
    for n in threads:
        log.create(10 * n, n).run(10 * n + 1, n).say(10 * n + 2, f"START {n} request")
        log.say(10 * n + 3, "START checkout").stop(10 * n + 4, n, MVAR)
    now = 80 * MS
    log.run(now, 1).wake(now + 1, 2).stop(now + 2, 1, 6).run(now + 3, 2).wake(now + 4, 100)
    log.stop(now + 5, 2, FINISHED)
    for n in threads:
        log.run(now + 10, n)
        now += hold_ns
        log.wake(now + 1, n + 1).say(now + 2, "STOP checkout").say(now + 3, f"STOP {n} request")
        log.stop(now + 4, n, FINISHED)
    return totals(log.save())


def test_a_convoy_is_owed_to_the_thread_at_its_head():
    figures = convoy(30, 1000)
    row = waits(figures)["checkout", "MVar", "cache-refresh"]
    assert pick(row, "outermost", "count", "convoy_threads") == ("request", 30, 30)
    assert row["convoy_ns"] == pytest.approx(80 * MS, rel=0.001)
    assert {one["woken_by"] for one in spans(figures)["request"]["slowest"]} == {"cache-refresh"}
    assert waits(figures)[None, "timer", "TimerManager"]["count"] == 1


def test_a_waker_that_itself_took_most_of_the_time_gets_the_blame():
    slowest = spans(convoy(2, 500 * MS))["request"]["slowest"]
    assert [pick(one, "subscript", "woken_by") for one in slowest] == [
        (101, "thread 100"), (100, "cache-refresh")]


@pytest.mark.parametrize("status, waker, reason, woken_by", [
    (MVAR, "IOManager on cap 0", "I/O", "IOManager on cap 0"),
    (MVAR, "TimerManager", "timer", "TimerManager"),
    (STM, "TimerManager", "STM", "TimerManager"),
    (BLACK_HOLE, "", "black hole", "unlabelled threads"),
    (DELAY, None, "timer", None),
    (READ, None, "I/O", None),
    (MVAR, None, "MVar", None),
    (4, None, "unknown", None),
])
def test_the_waker_tells_waits_apart_and_nothing_is_guessed(status, waker, reason, woken_by):
    log = Log().create(1, 1).run(2, 1).say(10, "START job").stop(20, 1, status)
    log.create(21, 2).label(22, 2, waker or "").run(23, 2)
    if waker is not None:
        log.wake(120, 1)
    log.stop(120, 2).run(120, 1).say(130, "STOP job")
    assert waits(totals(log.save()))["job", reason, woken_by]["total_ns"] == 100


def test_a_wakeup_that_overtakes_the_block_still_names_its_thread():
    log = Log().create(1, 1).run(2, 1).create(1, 2, cap=1).label(2, 2, "quick", cap=1)
    log.run(3, 2, cap=1).say(10, "START job").wake(19, 1, cap=1).stop(20, 1, MVAR).wake(25, 1)
    log.run(30, 1).say(40, "STOP job")
    assert spans(totals(log.save()))["job"]["slowest"][0]["woken_by"] == "quick"


def test_a_stuck_span_shows_with_what_it_waits_for():
    log = Log().create(1, 1).run(2, 1).say(10, "START 5 request").say(11, "GET /stuck")
    log.say(20, "START lock").stop(30, 1, STM).say(1030, "the end", cap=1)
    figures = totals(log.save())
    stuck = spans(figures)["request"]["oldest_open"]
    assert pick(stuck, "duration_ns", "blocked_ns", "wait_reason", "woken_by", "messages") == (
        1020, 1000, "STM", None, ["GET /stuck"])
    assert stuck["inner"] == [{"name": "lock", "count": 1, "total_ns": 1010}]
    assert pick(waits(figures)["lock", "STM", None], "ongoing", "total_ns") == (True, 1000)


def test_long_messages_are_cut_between_characters_and_the_longest_inner_spans_stay():
    log = Log().create(1, 1).run(2, 1).say(10, "START job").say(11, "é" * 500)
    for n in range(1, 21):
        log.span(100 * n, 100 * n + n, f"step{n}")
    one, = spans(totals(log.say(5000, "STOP job").save()))["job"]["slowest"]
    assert one["messages"] == ["é" * 99]
    assert [inner["total_ns"] for inner in one["inner"]] == list(range(20, 12, -1))


def test_several_logs_give_the_slowest_of_all():
    logs = [Log().create(1, 1).run(2, 1) for _ in range(2)]
    for n in range(1, 30):
        logs[n % 2].span(100 * n, 100 * n + n, f"{n} job")
    row = spans(totals(logs[0].save("a.eventlog"), logs[1].save("b.eventlog")))["job"]
    assert [one["subscript"] for one in row["slowest"]] == list(range(29, 19, -1))
