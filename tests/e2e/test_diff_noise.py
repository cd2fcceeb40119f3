"""What diff's gate takes for noise and what it does not, and the CPU times that it goes by."""
import struct
import sys

import pytest

from harness import evtap, preloaded, totals
from synthetic import GLOBAL, MS, US, Log
from test_diff import GATE, diff, failures, saved

CPU_TIME = 926
TOTAL, MEDIAN = ("request", "total_ns"), ("request", "p50_ns")


def run_of(name, lengths=(), outside=0, cpu=None, waited=0):
    """With `cpu`, it is like a recording. Without, it is like GHC's own log."""
    log, now = Log({CPU_TIME: 25}).create(0, 1).run(0, 1), 0
    for length in lengths:
        log.span(now, now + length, "request")
        now += length
    now += outside
    if cpu is not None:
        log.event(now, CPU_TIME, struct.pack(">QQQB", now, cpu, waited, 1), GLOBAL)
    return log.stop(now, 1).save(name)


def requests(length=200 * US, held_up=0, by=4 * MS):
    return [length + by] * held_up + [length] * (1000 - held_up)


def failed(*arguments):
    result = diff(*arguments, *GATE, status=None)
    evtap("diff", *arguments, *GATE, status=4 if result["over"] else 0)
    return failures(result)


@pytest.mark.parametrize("old, new, expected", [
    pytest.param(dict(outside=1000 * MS), dict(outside=1460 * MS), {"elapsed_ns"}, id="no spans"),
    pytest.param(dict(outside=10 * MS), dict(outside=20 * MS), set(), id="a slow start"),
    pytest.param(dict(lengths=requests()), dict(lengths=requests(), outside=92 * MS),
                 {"elapsed_ns"}, id="longer outside the spans"),
    pytest.param(dict(lengths=requests(held_up=5)), dict(lengths=requests(held_up=60)), set(),
                 id="held up"),
    pytest.param(dict(lengths=requests(held_up=60)), dict(lengths=requests(240 * US, held_up=5)),
                 {MEDIAN}, id="slower, and held up less"),
    pytest.param(dict(lengths=requests()), dict(lengths=requests(240 * US, held_up=30)),
                 {TOTAL, MEDIAN, "elapsed_ns"}, id="slower, and held up more"),
    pytest.param(dict(lengths=requests()), dict(lengths=requests(held_up=1, by=150 * MS)),
                 {TOTAL, "elapsed_ns"}, id="one very slow"),
    pytest.param(dict(lengths=requests()), dict(lengths=requests(held_up=800, by=160 * US)), set(),
                 id="a shared core"),
    pytest.param(dict(lengths=requests(20 * US, held_up=800, by=200 * US)),
                 dict(lengths=requests(20 * US, held_up=800, by=300 * US)),
                 {TOTAL, MEDIAN, "elapsed_ns"}, id="slower, but for a fast path"),
    pytest.param(dict(lengths=requests(), cpu=200 * MS),
                 dict(lengths=requests(held_up=30), cpu=200 * MS),
                 {TOTAL, "elapsed_ns"}, id="a tail that is no wait for a CPU"),
    pytest.param(dict(lengths=[20 * MS] * 10, cpu=200 * MS),
                 dict(lengths=[40 * MS] * 10, cpu=200 * MS, waited=200 * MS), set(),
                 id="long spans on half a CPU"),
    pytest.param(dict(lengths=[20 * MS] * 10, cpu=200 * MS),
                 dict(lengths=[48 * MS] * 10, cpu=240 * MS, waited=240 * MS),
                 {TOTAL, "cpu_ns", "elapsed_ns"}, id="more work on half a CPU"),
    pytest.param(dict(outside=900 * MS, cpu=200 * MS), dict(outside=900 * MS, cpu=240 * MS),
                 {"cpu_ns"}, id="more work in the same time"),
])
def test_one_run_a_side(old, new, expected):
    old, new = run_of("old", **old), run_of("new", **new)
    assert failed(old, new) == failed(saved(old), saved(new)) == expected


def test_noise_is_marked_and_strict_allows_none():
    runs = run_of("old", requests()), run_of("new", requests(held_up=30))
    assert diff(*runs, *GATE)["spans"][0]["total_ns"]["noise"]
    assert "2 more rose, but within the noise" in evtap("diff", *runs, *GATE).stdout
    assert failed(*runs, "--strict") == {TOTAL, "elapsed_ns"}


@pytest.mark.parametrize("olds, news, expected", [
    ([100, 102, 98], [120, 123, 119], {"elapsed_ns"}),
    ([100, 135, 80], [120, 90, 145], set()),
    ([100, 101, 99, 100, 300], [120, 121, 119, 122, 90], {"elapsed_ns"}),
    ([100, 101, 99, 100, 102], [101, 100, 99, 300, 102], set()),
    ([100, 101, 99, 102], [120], {"elapsed_ns"}),
    ([100, 115, 85, 102], [120], set()),
])
def test_several_runs_a_side(olds, news, expected):
    olds, news = ([run_of(f"{side}{i}", outside=10 * MS * length) for i, length in enumerate(runs)]
                  for side, runs in (("old", olds), ("new", news)))
    assert failed(*olds, "vs", *news) == expected


def test_five_runs_a_side_show_a_tail_and_give_medians():
    olds = [run_of(f"old{i}", requests(held_up=i)) for i in range(5)]
    news = [run_of(f"new{i}", requests(held_up=30 + i)) for i in range(5)]
    assert failed(*olds, "vs", *news) == {TOTAL, "elapsed_ns"}
    result = diff(*olds, run_of("empty", outside=MS), "vs", *news[:4])
    assert (result["old"]["runs"], result["new"]["runs"]) == (6, 4)
    assert [result["spans"][0]["total_ns"][side] for side in ("old", "new")] == [208 * MS, 326 * MS]


def test_cpu_time_is_null_where_no_reading_fits():
    assert totals(run_of("plain.eventlog", requests()))["cpu_ns"] is None
    log = run_of("recorded.eventlog", requests(), cpu=150 * MS, waited=7)
    assert [totals(log)[key] for key in ("cpu_ns", "cpu_wait_ns")] == [150 * MS, 7]
    assert totals(log, "--from", "100ms")["cpu_ns"] is None


RIVALS = """
import ctypes, os, time
ctypes.CDLL(None).evtap_trace(b"START job")
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
rival = os.posix_spawn("/bin/sh", ["sh", "-c", "while :; do :; done"], {})
while time.process_time() < 0.2: pass
os.kill(rival, 9)
print(time.process_time_ns(), open("/proc/self/schedstat").read().split()[1])
"""


def test_a_recording_has_the_cpu_time_and_the_waits_that_the_kernel_counts(spawn):
    with open("out", "w") as out:
        assert spawn([sys.executable, "-c", RIVALS], env=preloaded(record="run.eventlog"),
                     stdout=out).wait() == 0
    cpu, waited = map(int, open("out").read().split())
    found = totals("run.eventlog")
    assert cpu <= found["cpu_ns"] <= 1.5 * cpu
    assert 0 < waited <= found["cpu_wait_ns"] <= found["end_ns"] + 100 * MS - cpu
