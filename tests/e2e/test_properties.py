"""What must hold for any log, tried on seeded random runs."""
import random
import socket
import threading
from pathlib import Path

import pytest

from harness import evtap, spans, totals
from reporting import report, timed_of, total_of
from simulation import Simulation
from synthetic import END, Log

RUNS = [{}, {"native": True}, {"native": True, "caps": 1}, {"native": True, "losses": True},
        {"losses": True, "caps": 8}]
ENDED = ("count", "max_ns", "p50_ns", "abandoned", "unmatched_stops")
FIGURES = ("events", "end_ns", "lost_events", "spans", "threads", "gc", "marks", "waits")


@pytest.fixture(scope="module", params=range(len(RUNS)))
def log(request):
    return Simulation(100 + request.param, steps=1500, **RUNS[request.param]).log


@pytest.fixture
def chance(request):
    return random.Random(request.node.name)


def figures(target, *options):
    """With or without losses."""
    return totals(target, *options, status=None)


def figures_of(data):
    Path("given.eventlog").write_bytes(data)
    return figures("given.eventlog")


def of_spans(found, *keys):
    return {name: [row[key] for key in keys] for name, row in spans(found).items()}


def up_to(log, time):
    front = Log()
    front.buffers = {cap: [event for event in events if event[0] <= time]
                     for cap, events in log.buffers.items()}
    return front


def test_a_cut_gives_the_totals_of_the_events_before_it(log, chance):
    blocks = log.blocks(per_block=1)  # so that the file is in time order
    for _ in range(8):
        count = chance.randrange(10, len(blocks))
        front = log.header() + b"".join(blocks[:count])
        cut = figures_of(front + blocks[count][:chance.randrange(24)])
        whole = figures_of(front + END)
        assert cut["cut"] and not whole["cut"]
        for key in ("events", "end_ns", "lost_events", "marks"):
            assert cut[key] == whole[key], (count, key)
        keys = (*ENDED, "total_ns", "open", "slowest")
        if whole["lost_events"]:  # After a cut, a stop no longer ends a span of another thread.
            assert all(row["count"] <= spans(whole)[name]["count"]
                       for name, row in spans(cut).items()), count
        else:
            assert of_spans(cut, *keys) == of_spans(whole, *keys), count
        # What a capability did after its last event is not known, so it is not counted.
        for known, assumed in zip(cut["capabilities"], whole["capabilities"], strict=True):
            assert known["run_ns"] <= assumed["run_ns"] and known["gc_ns"] <= assumed["gc_ns"]


def test_a_longer_cut_never_has_less(log, chance):
    data = log.bytes(per_block=40)
    before = {}
    for size in [*sorted(chance.sample(range(len(log.header()), len(data)), 12)), len(data)]:
        found = figures_of(data[:size])
        now = {"events": found["events"], "lost": found["lost_events"], "end": found["end_ns"]}
        assert all(now[key] >= value for key, value in before.items()), size
        assert found["lost_bytes"] == 0
        before = now


def test_the_front_of_a_log_has_the_counts_of_that_stretch_of_the_whole(log, chance):
    whole = log.save()
    for _ in range(4):
        time = chance.randrange(1000, 15000)
        front, stretch = figures_of(up_to(log, time).bytes()), figures(whole, f"--to={time + 1}ns")
        assert of_spans(front, *ENDED) == of_spans(stretch, *ENDED), time


def test_the_size_of_the_blocks_changes_nothing(log, chance):
    expected = figures_of(log.bytes(per_block=10**6))
    assert expected["events"] > 1000
    for per_block in (1, 2, chance.randrange(3, 30), chance.randrange(30, 300)):
        assert figures_of(log.bytes(per_block)) == expected, per_block


def test_the_pieces_on_a_socket_change_nothing(log, chance):
    def send(server, data, largest):
        with server, server.accept()[0] as client:
            while data:
                data = data[client.send(data[:chance.randint(1, largest)]):]

    expected = figures(log.save())
    for largest in (9, 5000):
        server = socket.create_server(f"{largest}.sock", family=socket.AF_UNIX)
        data = log.bytes(chance.randrange(1, 200))
        threading.Thread(target=send, args=(server, data, largest), daemon=True).start()
        found = figures(f"unix:{largest}.sock")
        for key in FIGURES:
            assert found[key] == expected[key], (largest, key)


def test_buckets_add_up_to_the_totals(log, chance):
    whole = figures(log.save())
    length = whole["end_ns"] - whole["start_ns"]
    for buckets in (1, chance.randrange(2, 20), chance.randrange(20, 200)):
        report(log, "--buckets", buckets, script="GC all user all thread", status=None)
        total, timed = total_of(), timed_of()
        assert len(total) > 10 and set(timed) == set(total)
        for name, shares in timed.items():
            added = sum(map(float, shares.split())) * length / buckets
            # Each share is printed to two places.
            assert added == pytest.approx(total[name], abs=0.005 * length + buckets), name


def test_recording_changes_nothing_however_often(log):
    evtap("record", log.save(per_block=50), "-o", "once.eventlog", status=None)
    evtap("record", "once.eventlog", "-o", "twice.eventlog", status=None)
    assert figures("once.eventlog") == figures("twice.eventlog") == figures(log.save())
