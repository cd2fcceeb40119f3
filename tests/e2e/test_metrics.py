"""evtap metrics, read directly, by promtool and by a real Prometheus."""
import functools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import urllib.parse
from pathlib import Path

import pytest

from exporting import COUNT, Exporter, get
from harness import (EVTAP, ROOT, evtap, free_port, halt, haskell, is_ready, need, preloaded, run,
                     spans, totals, wait_for)
from parrot import PARROT, known_log, say, say_span, start_parrot


def unique(name):
    return f"{name}{os.getpid()}"


def test_counts_go_on_rising_across_restarts(spawn):
    name = unique("again")
    exporter = Exporter(spawn, f"name:{name}")
    held = []
    for life in range(1, 4):
        wait_for(lambda: exporter.by("target", "evtap_up") == {f"name:{name}": 0})
        parrot = start_parrot(spawn, name)
        say_span(parrot, "job", 5)
        wait_for(lambda: exporter.counts() == {"job": 10 * life - 5})
        assert exporter.by("counter", "evtap_program_value")["depth"] == -1234
        held.append(len(os.listdir(f"/proc/{exporter.process.pid}/task")))
        say_span(parrot, "job", 5)
        parrot.stdin.close()
        parrot.wait()
        wait_for(lambda: exporter.by("state", "evtap_processes") == {"answering": 0, "silent": 0})
        wait_for(lambda: exporter.counts() == {"job": 10 * life})
        wait_for(lambda: len(os.listdir(f"/proc/{exporter.process.pid}/task")) < held[0])
    assert exporter.by("mark", "evtap_marks_total") == {"ready": 3}
    wait_for(lambda: len(os.listdir(f"/proc/{exporter.process.pid}/fd")) < 8)
    exporter.process.terminate()
    assert exporter.process.wait() == 0


def test_children_are_added_up(spawn):
    worker = f'(echo START job; echo STOP job; exec sleep 600) | "{PARROT}" & '
    parent = spawn(["sh", "-c", worker * 3 + "wait"], env=preloaded(), stdout=subprocess.DEVNULL)
    exporter = Exporter(spawn, parent.pid, "--children")
    wait_for(lambda: exporter.counts() == {"job": 3})
    assert exporter.by("counter", "evtap_program_value")["depth"] == -3702


def test_names_are_bounded_and_a_busy_span_still_gets_its_series(spawn):
    parrot = start_parrot(spawn)
    exporter = Exporter(spawn, parrot.pid, "--max-names", 4)
    for number in range(50):
        say_span(parrot, f"once{number}")
    wait_for(lambda: sum(exporter.counts().values()) == 50)
    before = exporter.counts()
    assert len(before) == 3 and before["(other names)"] == 48
    for number in range(3):
        say_span(parrot, f"busy{number}", 200)
    wait_for(lambda: sum(exporter.counts().values()) == 650)
    after = exporter.counts()
    assert len(after) == 5 and sum(name.startswith("busy") for name in after) == 2
    assert all(after[name] >= count for name, count in before.items())


def test_trace_text_stays_text(spawn):
    parrot = start_parrot(spawn)
    for name in ('a"} 1 \\', "é\x1b[2J", "\udcff", "\\xff", "x" * 300 + "1", "x" * 300 + "2"):
        say_span(parrot, name)
    exporter = Exporter(spawn, parrot.pid)
    wait_for(lambda: exporter.counts() == {'a"} 1 \\': 1, "é\\x1b[2J": 1, "\\xff": 2,
                                           "x" * 196 + "…": 2})
    exporter.check()


def test_a_stopped_target_and_stalled_clients_hold_up_nobody(spawn):
    stopped, running = start_parrot(spawn), start_parrot(spawn)
    for number in range(32):
        say_span(stopped, f"wide{number}")
    exporter = Exporter(spawn, stopped.pid, running.pid)
    wait_for(lambda: len(exporter.counts()) == 32)
    halt(stopped.pid)
    stalled = [socket.create_connection(("127.0.0.1", exporter.port)) for _ in range(8)]
    for number, client in enumerate(stalled):
        client.sendall(b"GET /metrics HTTP/1.0\r\n" + b"\r\n" * (number % 2))
    say(running, "START job", "STOP job", "START stuck")
    up = {str(stopped.pid): 0, str(running.pid): 1}
    wait_for(lambda: exporter.by("target", "evtap_up") == up)
    wait_for(lambda: exporter.by("span", "evtap_spans_open") == {"job": 0, "stuck": 1})
    assert exporter.counts()["job"] == exporter.counts()["wide0"] == 1
    stopped.send_signal(signal.SIGCONT)
    wait_for(lambda: all(exporter.by("target", "evtap_up").values()))
    assert exporter.counts()["wide0"] == 1
    for client in stalled:
        client.close()


def test_what_cannot_be_served_is_said(spawn):
    target = f"name:{unique('absent')}"
    exporter = Exporter(spawn, target)
    assert get(exporter.port, "/") is None
    assert f"0100007F:{exporter.port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
    taken = f"127.0.0.1:{exporter.port}"
    assert "already in use" in evtap("metrics", target, "--listen", taken, status=1).stderr
    for address in ("9464", "127.0.0.1:", "127.0.0.1:70000"):
        assert "ADDR:PORT" in evtap("metrics", target, "--listen", address, status=2).stderr
    assert "saved log" in evtap("metrics", known_log().save("a.eventlog"), status=2).stderr


def test_it_listens_on_loopback_alone_by_default(spawn):
    isolated = ["unshare", "--map-root-user", "--net"]
    if run([*isolated, "true"], status=None).returncode:
        pytest.skip("the default port needs a network namespace")
    server = spawn([*isolated, "sh", "-c", f'{need("ip")} link set lo up && exec "$@"', "sh",
                    EVTAP, "metrics", f"name:{unique('absent')}"], stderr=subprocess.PIPE)
    assert server.stderr.readline() == "evtap: serving http://127.0.0.1:9464/metrics\n"
    sockets = "".join(path.read_text() for path in Path(f"/proc/{server.pid}/net").glob("tcp*"))
    assert re.findall(r"(\S+) \S+ 0A ", sockets) == [f"0100007F:{9464:04X}"]


SERVER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print(flush=True)
while True:
    with listener.accept()[0] as client:
        client.recv(1000)
        client.sendall(b"HTTP/1.1 503 Busy\\r\\nContent-Length: 0\\r\\n\\r\\n")
"""


def start_failing_server(spawn, trace_id):
    """Returns once it has answered one request of that trace."""
    port = free_port()
    server = spawn(["/usr/bin/python3", "-c", SERVER, port], env=preloaded(),
                   stdout=subprocess.PIPE)
    server.stdout.readline()
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(f"GET /a HTTP/1.1\r\ntraceparent: 00-{trace_id}-{1:016}-01\r\n\r\n".encode())
        assert b"503" in client.recv(1000)
    return server


def start_prometheus(spawn, exporters, port):
    """Returns a function that gives the values of a query, now or at some `time`."""
    addresses = [f"127.0.0.1:{exporter.port}" for exporter in exporters]
    job = {"job_name": "evtap", "scrape_interval": "250ms",
           "static_configs": [{"targets": addresses}]}
    Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    spawn(["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
           "--enable-feature=exemplar-storage",
           f"--web.listen-address=127.0.0.1:{port}", "--log.level=error"])
    wait_for(lambda: get(port, "/-/ready"))

    def query(text, **when):
        question = urllib.parse.urlencode({"query": text, **when})
        answer = json.loads(get(port, f"/api/v1/query?{question}"))
        return sorted(float(row["value"][1]) for row in answer["data"]["result"])

    return query


def test_prometheus_scrapes_two_services(spawn):
    name = unique("shop")
    shutil.copy(haskell("examples/warp-service.hs", "-threaded", "-eventlog"), name)
    ports = [free_port(), free_port()]
    services = [spawn([f"./{name}", port], env=preloaded()) for port in ports]
    for port, service in zip(ports, services):
        wait_for(lambda: is_ready(service.pid) and get(port, "/"))
    exporters = [Exporter(spawn, service.pid) for service in services]
    trace_id = "0af7651916cd43dd8448eb211c80319c"
    failing = start_failing_server(spawn, trace_id)
    web_port = free_port()
    query = start_prometheus(spawn, [*exporters, Exporter(spawn, failing.pid)], web_port)
    requests = COUNT + '{span="request"}'
    wait_for(lambda: query(requests) == [1, 1])

    for port, count in zip(ports, (700, 1300)):
        for _ in range(count):
            get(port, "/")
    assert [int(get(port, "/count")) for port in ports] == [701, 1301]
    wait_for(lambda: query(requests) == [701, 1301])
    exporters[0].check()

    def good_moment():
        """A scrape that is late leaves a gap. Up to a time that both have passed, all is final."""
        time = min(query("timestamp(up)"))
        # rate() stretches each series by its own factor, which nears 1 as the samples add up.
        return query(f"{requests} and count_over_time({requests}[5m]) >= 12 "
                     "and on (instance) evtap_up == 1", time=time) == [701, 1301] and time

    then = functools.partial(query, time=wait_for(good_moment))
    documented = re.findall(r"```promql\n(.*?)```", (ROOT / "docs/metrics.md").read_text(), re.S)
    fleet, pauses, gc_share, use, states, alerts = map(then, documented)
    merged = spans(totals(f"name:{name}", "--children"))["request"]
    assert merged["count"] == 2002
    buckets = 'sum by (le) (evtap_span_duration_seconds_bucket{span="request"})'
    low, p99, high = (then(f"histogram_quantile({rank}, {buckets})")[0]
                      for rank in (0.987, 0.99, 0.993))
    assert p99 == pytest.approx(merged["p99_ns"] / 1e9, rel=0.26)
    assert low <= fleet[0] <= high  # rate() leaves out the requests before the first scrape
    assert len(pauses) == 2 and all(pause > 0 for pause in pauses)
    assert len(gc_share + use) == 4 and all(0 < share < 1 for share in gc_share + use)
    assert len(states) == 6 and not alerts

    def agrees(metric, section, key):
        return query(metric) == sorted(totals(service.pid)[section][key] for service in services)

    wait_for(lambda: agrees("evtap_gc_pause_seconds_count", "gc", "pauses"))
    wait_for(lambda: agrees("evtap_heap_allocated_bytes_total", "heap", "allocated_bytes"))
    wait_for(lambda: agrees("evtap_heap_live_bytes", "heap", "live_bytes"))
    wait_for(lambda: agrees("evtap_heap_size_bytes", "heap", "size_bytes"))
    assert then("evtap_lost_events_total") == then("evtap_lost_bytes_total") == [0, 0, 0]

    def waits_agree():
        rows = [row for row in totals(services[0].pid)["waits"] if row["span"] is not None]
        return sum(exporters[0].by("on", "evtap_waits_total").values()) \
            == sum(row["count"] for row in rows)

    wait_for(waits_agree)

    def exemplars(metric):
        answer = json.loads(get(web_port, f"/api/v1/query_exemplars?query={metric}"))
        return [each["labels"] for row in answer["data"] for each in row["exemplars"]]

    failed = {"trace_id": trace_id, "pid": str(failing.pid)}
    wait_for(lambda: failed in exemplars("evtap_span_errors_total"))
    assert failed in exemplars("evtap_span_duration_seconds_bucket")
    assert {"pid": str(services[0].pid)} in exemplars("evtap_gc_pause_seconds_bucket")
