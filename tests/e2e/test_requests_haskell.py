"""A stripped Warp service with real libraries: each request has its own calls inside it."""
import http.client
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from databases import SECRET, start_redis
from harness import (evtap, free_port, haskell, is_listening, pick, preloaded, spans, totals,
                     wait_for)
from hosting import needs_root

pytestmark = needs_root

QUERY = "SELECT ? FROM pg_sleep(?)"
CLIENTS = 4
STATES = "run_ns", "runnable_ns", "gc_ns", "blocked_ns", "foreign_ns"


def ask(port, paths):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    statuses = set()
    for path in paths:
        connection.request("GET", path)
        response = connection.getresponse()
        response.read()
        statuses.add(response.status)
    connection.close()
    return statuses


def figures_after(pid, name, count):
    def has_come():
        figures = totals(pid)
        return (spans(figures).get(name, {}).get("count") == count
                and not any(row["open"] for row in figures["spans"]) and figures)

    return wait_for(has_come)


def findings(figures, kind):
    return [one for one in figures["findings"] if one["kind"] == kind]


def inside(instance):
    return {one["name"]: one["count"] for one in instance["inner"]}


@pytest.mark.parametrize("threaded", [True, False])
def test_a_warp_service(spawn, postgres, threaded):
    program = haskell("tests/programs/orders.hs", *["-threaded"] * threaded, "-eventlog",
                      "-rtsopts", "-O0", "-optl-s")
    port = free_port()
    service = spawn([program, port, postgres().address("tcp"), start_redis(spawn)[1],
                     *["+RTS", "-N2", "-qg"] * threaded],
                    env=preloaded(out=".", record="recording"), stderr=subprocess.DEVNULL)
    wait_for(lambda: is_listening(port))
    call = f"GET 127.0.0.1:{port}/rates"

    paths = [path for n in range(10) for path in (f"/orders/{n}", f"/query/{n}", "/count")]
    with ThreadPoolExecutor(CLIENTS) as pool:
        assert list(pool.map(ask, [port] * CLIENTS, [paths] * CLIENTS)) == [{200}] * CLIENTS
    each = 10 * CLIENTS
    healthy = figures_after(service.pid, "GET /count", each)
    rows = spans(healthy)
    for name, category, count in (
            ("GET /orders/{id}", "http", each), ("GET /query/{id}", "http", each),
            ("GET /rates", "http", each), (QUERY, "postgresql client", 2 * each),
            ("INCR", "redis client", 2 * each), (call, "http client", each),
            ("echo", "process", each)):
        assert pick(rows[name], "category", "count", "errors") == (category, count, 0)
    for name, calls in (("GET /orders/{id}", [QUERY, "INCR", "price", call, "echo"]),
                        ("GET /query/{id}", [QUERY]), ("GET /count", ["INCR"]), ("GET /rates", [])):
        assert rows[name]["slowest"]
        for one in rows[name]["slowest"]:
            assert inside(one) == dict.fromkeys(calls, 1)
            assert one["run_ns"] > 0
    for name in "GET /orders/{id}", "GET /count", QUERY, "INCR", call:
        assert sum(pick(rows[name], *STATES)) == rows[name]["total_ns"]
    for name, routes in (QUERY, {"GET /query/{id}"}), ("INCR", {"GET /count"}), (call, set()):
        assert {wait["outermost"] for wait in healthy["waits"] if wait["span"] == name} \
            <= routes | {"GET /orders/{id}"}
    assert findings(healthy, "errors") == []

    evtap("set", service.pid, "trigger=GET *>250ms")
    assert ask(port, ["/query/1000"]) == {200}
    assert ask(port, ["/broken"] * 12) == {500}
    faulty = figures_after(service.pid, "GET /broken", 12)
    slow, = (one["instance"] for one in findings(faulty, "slow")
             if one["span"] == "GET /query/{id}")
    assert (slow["status"], inside(slow)) == (200, {QUERY: 1})
    assert slow["duration_ns"] >= slow["inner"][0]["total_ns"] >= 999e6
    assert [one["span"] for one in findings(faulty, "errors")] == ["GET /broken"]
    wait_for(lambda: any("GET /query/{id}" in path.read_text().split("\n\n")[0]
                         for path in Path().glob("*.totals.txt")))
    service.send_signal(signal.SIGINT)
    service.wait()
    assert [path for path in Path().iterdir() if SECRET.encode() in path.read_bytes()] == []
    events = evtap("dump", "recording", status=None).stdout
    assert "GET /broken" in events and " ns ago, " not in events, "its kernel threads were sampled"
