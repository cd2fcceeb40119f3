"""evtap export, against a receiver on loopback."""
import os
import random
import re
import signal
import socket
import ssl
import struct
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

import stack_logs
from harness import (EVTAP, PIPES, evtap, free_port, is_listening, is_ready, need, pick, preloaded,
                     run, wait_for)
from otlp_receiver import Receiver, start_codec
from parrot import say, start_parrot
from synthetic import GLOBAL, MS, MVAR, S, US, VARIABLE, Log

BEGIN, TRACE, END = 944, 945, 946
MADE, PROCESS, FAILED, HAS_STATUS = 1 << 0, 1 << 1, 1 << 3, 1 << 5
EPOCH = 1_700_000_000
SECRET = "hunter2hunter2"
TRACE_ID, PARENT_ID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
SERVER = r"""
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with listener.accept()[0] as client:
        if client.recv(1000):
            client.send(b"HTTP/1.1 500 No\r\nContent-Length: 0\r\n\r\n")
"""


@pytest.fixture(scope="module")
def codec():
    started = start_codec()
    yield started
    started.process.communicate()


@pytest.fixture
def receiver(codec, monkeypatch):
    for name in list(os.environ):
        if name.startswith("OTEL_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with Receiver(codec) as started:
        yield started


class Service(Log):
    """Haskell thread 1 runs from the start, and makes the socket calls."""

    def __init__(self):
        super().__init__({BEGIN: VARIABLE, TRACE: 29, END: 35})
        self.sites = {}
        self.event(0, 43, struct.pack(">IQI", 0, EPOCH, 0), GLOBAL)
        self.event(0, 30, b"\0\0\0\0/bin/shop\0--key=" + SECRET.encode() + b"\0", GLOBAL)
        self.create(0, 1).label(0, 1, "worker").run(0, 1)
        self.requests = 0

    def request(self, start, end, name, category="http", status=200, trace=None, detail=""):
        if (name, category) not in self.sites:
            self.sites[name, category] = len(self.sites) + 1
            self.site(start, len(self.sites), name, category)
        flags = MADE | PROCESS if category == "process" else MADE * category.endswith("client")
        number = self.requests = self.requests + 1
        self.event(start, BEGIN, struct.pack(">4IBQ", 7, self.sites[name, category], number, 1,
                                             flags, 0) + detail.encode(), GLOBAL)
        if trace:
            self.event(start, TRACE, struct.pack(">I", number) + bytes.fromhex(trace), GLOBAL)
        failed = status >= (1 if category == "process" else 500)
        outcome = HAS_STATUS * bool(status or flags & PROCESS) | FAILED * failed
        return self.event(end, END, struct.pack(">4IHBQQ", 7, number, 0, 0, status, outcome, 0, 0),
                          GLOBAL)

    def save(self, name="made.eventlog"):
        for events in self.buffers.values():
            events.sort(key=lambda event: event[0])
        return super().save(name)


def slow_log(count=1):
    log = Service()
    for n in range(count):
        log.span(n * S + 1, n * S + 200 * MS, "job")
    return log.save()


def export(receiver, log, *options, status=0, **variables):
    env = {**os.environ, **{f"OTEL_{name}": value for name, value in variables.items()}}
    url = [] if any(name.endswith("ENDPOINT") for name in variables) else ["--otlp", receiver.url]
    return evtap("export", log, *url, *options, status=status, env=env).stderr


def tree(spans):
    names = {span["id"]: span["name"] for span in spans}
    assert len(names) == len(spans) and len({span["trace"] for span in spans}) == 1
    return {span["name"]: names.get(span["parent"], span["parent"]) for span in spans}


def test_a_slow_request_joins_its_callers_trace_with_all_that_is_inside_it(receiver):
    log = Service().request(MS, 301 * MS, "GET /orders/{id}", trace=TRACE_ID + PARENT_ID + "02")
    log.span(2 * MS, 20 * MS, "price").say(3 * MS, "@rows=-12").say(3 * MS, "@ratio=0.5")
    log.say(3 * MS, b"@user=\xff\xc3\xa9").say(3 * MS, "@thread.id=mine")
    log.request(4 * MS, 9 * MS, "SELECT * FROM items WHERE id = ?", "postgresql client", 0)
    log.request(10 * MS, 11 * MS, "HGETALL", "redis client", 0)
    log.request(21 * MS, 22 * MS, "GET billing:8080/v1/rates", "http client", 404)
    log.request(23 * MS, 24 * MS, "git log", "process", 0)
    log.create(30 * MS, 2).stop(31 * MS, 1, MVAR).run(31 * MS, 2).span(32 * MS, 90 * MS, "child")
    log.stop(91 * MS, 2).wake(91 * MS, 1).run(101 * MS, 1)
    assert export(receiver, log.save()) == f"evtap: sent 7 spans to {receiver.url}\n"
    assert tree(receiver.spans()) == {
        "GET /orders/{id}": PARENT_ID, "SELECT items": "price", "HGETALL": "price",
        **dict.fromkeys(["price", "GET /v1/rates", "git log", "child"], "GET /orders/{id}")}
    spans = receiver.named()
    root = spans["GET /orders/{id}"]
    assert pick(root, "trace", "kind", "flags", "start", "end", "error", "state") == (
        TRACE_ID, "SERVER", 0x303, EPOCH * S + MS, EPOCH * S + 301 * MS, None, "ot=th:0")
    assert root["resource"]["service.name"] == "shop"
    assert root["attributes"] == {
        "http.request.method": "GET", "http.route": "/orders/{id}", "thread.id": 1,
        "http.response.status_code": 200, "thread.name": "worker", "evtap.reason": "slow",
        "evtap.run_ns": 230 * MS, "evtap.blocked_ns": 60 * MS, "evtap.runnable_ns": 10 * MS}
    for name, kind, error, attributes in [
        ("price", "INTERNAL", None, {"rows": -12, "ratio": 0.5, "user": "\\xffé",
                                     "thread.id": "mine"}),
        ("SELECT items", "CLIENT", None, {"db.system.name": "postgresql",
                                          "db.query.text": "SELECT * FROM items WHERE id = ?"}),
        ("HGETALL", "CLIENT", None, {"db.system.name": "redis", "db.operation.name": "HGETALL"}),
        ("GET /v1/rates", "CLIENT", "", {"server.address": "billing", "server.port": 8080,
                                         "url.template": "/v1/rates", "error.type": "404"}),
        ("git log", "CLIENT", None, {"process.executable.name": "git", "process.exit.code": 0}),
    ]:
        assert pick(spans[name], "kind", "error", "flags") == (kind, error, 0x103)
        assert attributes.items() <= spans[name]["attributes"].items()


def test_what_is_sent_of_a_share_of_nothing(receiver):
    log = Service().request(MS, 2 * MS, "GET /quick")
    log.request(3 * MS, 4 * MS, "GET /bad", status=503)
    log.span(5 * MS, 9 * MS, "outer").span(6 * MS, 8 * MS, "inner").say(7 * MS, "@error=timed out")
    log.span(10 * MS, 29 * MS, "almost").span(30 * MS, 50 * MS, "slow")
    log.request(51 * MS, 52 * MS, "GET /sampled", trace=TRACE_ID + PARENT_ID + "01")
    log.say(60 * MS, "START stuck").say(90 * MS, "the end")
    export(receiver, log.save(), "--share", "0", "--slow", "20ms", "--sampled")
    spans = receiver.named()
    assert {name: (span["attributes"].get("evtap.reason"), span["error"])
            for name, span in spans.items()} == {
        "GET /bad": ("failed", ""), "outer": ("failed", None), "inner": (None, "timed out"),
        "slow": ("slow", None), "GET /sampled": ("caller", None), "stuck": ("slow", None)}
    assert spans["stuck"]["attributes"]["evtap.end"] == "still open"


def test_the_share_is_decided_by_the_last_56_bits_of_the_trace_id(receiver):
    ids = [random.Random(n).randbytes(16).hex() for n in range(200)]
    ids += ["ff" * 9 + "bfffffffffffff", "00" * 9 + "c0000000000000"]
    log = Service()
    for n, one in enumerate(ids):
        log.request((n + 1) * MS, (n + 1) * MS + US, "GET /", trace=one + PARENT_ID + "01")
    export(receiver, log.save(), "--share", "25%")
    assert [pick(span, "trace", "state") for span in receiver.spans()] == [
        (one, "ot=th:c") for one in ids if one[18] >= "c"]


@pytest.mark.parametrize("end, parent", [(201 * MS, "GET /"), (2 * S, "")])
def test_a_handler_that_ends_just_after_its_response_is_inside_the_request(receiver, end, parent):
    log = Service().request(MS, 200 * MS, "GET /").span(2 * MS, end, "handler")
    export(receiver, log.span(3 * MS, 4 * MS, "query").save())
    spans = receiver.named()
    assert spans["query"]["parent"] == spans["handler"]["id"]
    assert spans["handler"]["parent"] == (parent and spans[parent]["id"])


def test_requests_and_roots_do_not_wait_for_the_span_round_them(receiver):
    log = Service().span(1, S, "main").request(MS, 200 * MS, "GET /")
    log.span(300 * MS, 500 * MS, "job")
    export(receiver, log.save(), "--root", "job")
    assert Counter(span["parent"] for span in receiver.spans()) == {"": 3}


def test_inner_spans_are_bounded_and_a_failure_among_them_is_kept(receiver):
    log = Service().span(1, 50 * MS, "job").span(2, 49 * MS, "loop")
    for n in range(1, 1301):
        log.span(n * 10 * US, n * 10 * US + US, "step")
    log.span(40 * MS, 42 * MS, "last").say(41 * MS, "@error=no")
    said = export(receiver, log.save(), "--batch", "16k")
    assert "sent 1,002 spans" in said and "dropped 301 over the limit" in said
    spans = receiver.spans()
    assert tree(spans) == {"job": "", "loop": "job", "step": "loop", "last": "loop"}
    assert (len(spans), spans[0]["attributes"]["evtap.dropped_spans"]) == (1002, 301)
    assert max(map(len, receiver.accepted)) <= 16384


def test_top_functions_and_a_log_with_no_wall_clock(receiver):
    samples = stack_logs.Samples().say(5, "START request").take(3, "M.main", "M.render")
    samples.take(12, "M.main", "M.parse", span="parse").take(2, "M.other", "M.render")
    log = samples.say(samples.now, "STOP request").save()
    os.utime(log, (EPOCH, EPOCH))
    assert "has no wall-clock time" in export(receiver, log)
    root = receiver.named()["request"]
    assert pick(root["attributes"], "evtap.samples", "evtap.functions",
                "evtap.function_samples") == (17, ["M.parse", "M.render"], [12, 5])
    assert (root["end"], root["resource"]["service.name"]) == (EPOCH * S, "unknown_service")


def test_secrets_go_only_with_reveal(receiver):
    log = Service().request(MS, S, "GET /a/{id}", detail=f"GET /a/7?key={SECRET}").save()
    export(receiver, log)
    assert SECRET.encode() not in receiver.accepted.pop()
    export(receiver, log, "--reveal")
    assert pick(receiver.spans()[0]["attributes"], "url.path", "url.query") == (
        "/a/7", f"key={SECRET}")


def test_opentelemetrys_variables(receiver):
    log = slow_log()
    export(receiver, log, EXPORTER_OTLP_ENDPOINT=f"{receiver.url}/base/", SERVICE_NAME="cart",
           RESOURCE_ATTRIBUTES="service.name=no, team = a%2Cb", EXPORTER_OTLP_COMPRESSION="gzip",
           EXPORTER_OTLP_HEADERS="x-key=no", EXPORTER_OTLP_TRACES_HEADERS="x-key=a%20b=,x-org=7")
    export(receiver, log, EXPORTER_OTLP_ENDPOINT=f"{receiver.url}/no",
           EXPORTER_OTLP_TRACES_ENDPOINT=f"{receiver.url}/exact")
    evtap("export", log, "--otlp", f"{receiver.url}/v1/traces")
    assert [(path, *pick(headers, "x-key", "x-org", "Content-Encoding"))
            for path, headers, _ in receiver.posts] == [
        ("/base/v1/traces", "a b=", "7", "gzip"), ("/exact", None, None, None),
        ("/v1/traces", None, None, None)]
    assert pick(receiver.spans()[0]["resource"], "service.name", "team") == ("cart", "a,b")


@pytest.mark.parametrize("options, variables, status, words", [
    (["--share", "5"], {}, 2, "0% to 100%"),
    (["--for", "1s"], {}, 2, "is a saved log"),
    ([], {"EXPORTER_OTLP_ENDPOINT": ""}, 2, "needs --otlp URL"),
    ([], {"EXPORTER_OTLP_ENDPOINT": f"file:{SECRET}"}, 2, "starts with http://"),
    ([], {"EXPORTER_OTLP_PROTOCOL": "grpc"}, 1, "only http/protobuf"),
    ([], {"EXPORTER_OTLP_HEADERS": f"a=1,Bearer {SECRET}"}, 1, "entry 2 of"),
    ([], {"EXPORTER_OTLP_HEADERS": f"a={SECRET}%0d%0ab: 1"}, 1, "entry 1 of"),
    ([], {"EXPORTER_OTLP_CERTIFICATE": "missing"}, 1, "OTEL_EXPORTER_OTLP_CERTIFICATE"),
])
def test_bad_settings(receiver, options, variables, status, words):
    said = export(receiver, slow_log(), *options, status=status, **variables)
    assert words in said and SECRET not in said and not receiver.posts


def test_retries_and_a_busy_receiver_that_is_waited_for(receiver):
    receiver.answers = [(429, {"Retry-After": "1"}, b"")]
    started = time.monotonic()
    assert "answered 429" in export(receiver, slow_log(), "--retry-for", "1ns")
    assert time.monotonic() - started >= 1
    receiver.answers = [(0, {}, b"")]
    assert "sent 1 span " in export(receiver, slow_log())
    first, again, second, second_again = (body for *_, body in receiver.posts)
    assert first == again != second == second_again


@pytest.mark.parametrize("status, words", [
    (400, "answered 400: (its message is hidden"), (413, "smaller --batch"), (500, "answered 500")])
def test_other_failures_are_not_retried(receiver, status, words):
    receiver.answers = [(status, {}, b"\x12\x0e" + SECRET.encode())]
    said = export(receiver, slow_log(2), status=1, EXPORTER_OTLP_HEADERS=f"a=Bearer%20{SECRET}")
    assert words in said and "dropped 2 that the receiver rejected" in said
    assert SECRET not in said and len(receiver.posts) == 1


def test_partial_success(receiver, codec):
    answer = codec.ask({"rejected_spans": 2, "error_message": "too old\x1b"})
    receiver.answers = [(200, {}, bytes.fromhex(answer))]
    said = export(receiver, slow_log(5), status=3)
    assert "too old\\x1b" in said and "sent 3 spans" in said and "dropped 2" in said
    assert len(receiver.posts) == 1


def test_a_redirect_to_another_origin_gets_no_headers(receiver, codec):
    with Receiver(codec) as other:
        receiver.answers = [(307, {"Location": "/here"}, b""), (308, {"Location": other.url}, b"")]
        export(receiver, slow_log(), EXPORTER_OTLP_HEADERS=f"x-key={SECRET}")
        assert [headers["x-key"] for _, headers, _ in receiver.posts + other.posts] == [
            SECRET, SECRET, None]
        assert list(other.named()) == ["job"]


def test_an_absent_or_silent_receiver_is_given_up(receiver):
    log, url = slow_log(3), f"http://ann:{SECRET}@127.0.0.1:{free_port()}"
    receiver.may_answer.clear()
    for variables in {"EXPORTER_OTLP_ENDPOINT": url}, {"EXPORTER_OTLP_TIMEOUT": "20"}:
        said = export(receiver, log, "--retry-for", "1ns", status=1, **variables)
        assert "dropped 3 that could not be delivered" in said and SECRET not in said


def test_certificates_in_both_directions(receiver, codec):
    Path("own.pem").write_text(run([
        need("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=shop",
        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "-"]).stdout)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="own.pem")
    tls.load_cert_chain("own.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    with Receiver(codec, tls) as secure:
        assert "certificate" in export(secure, slow_log(), status=1)
        secure.answers = [(307, {"Location": receiver.url}, b"")]
        files = {f"EXPORTER_OTLP_{name}": "own.pem"
                 for name in ("CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY")}
        assert "cannot be followed" in export(secure, slow_log(), status=1, **files)
        export(secure, slow_log(), **files)
        assert list(secure.named()) == ["job"] and not receiver.posts


def test_a_saved_log_waits_for_the_receiver(receiver, spawn):
    log = Service()
    for n in range(1, 10001):  # 11 MB, which is more than the queue holds
        log.span(n * MS, n * MS + US, "x" * 1000)
    receiver.may_answer.clear()
    command = spawn([EVTAP, "export", log.save(), "--otlp", receiver.url, "--share", "1"], **PIPES)
    wait_for(lambda: receiver.posts)
    time.sleep(0.2)
    receiver.may_answer.set()
    assert command.communicate()[1] == f"evtap: sent 10,000 spans to {receiver.url}\n"
    assert sum(body.count(b"x" * 1000) for body in receiver.accepted) == 10000


def follow(spawn, receiver, *arguments, count=1):
    command = spawn([EVTAP, "export", *arguments, "--otlp", receiver.url], **PIPES)
    for _ in range(count):
        assert "exporting" in command.stderr.readline()
    return command


def test_a_live_process_is_not_held_up_and_what_is_dropped_is_counted(receiver, spawn, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0")
    parrot = start_parrot(spawn)
    receiver.may_answer.clear()
    command = follow(spawn, receiver, parrot.pid, "--share", "1", "--slow", "1h")
    name = "x" * 900
    for _ in range(10):
        say(parrot, *["START job", f"@a={name}", f"@b={name}", "STOP job"] * 300)
        assert is_ready(parrot.pid)
    say(parrot, "START late", "@error=no", "STOP late")
    assert "because the receiver was too slow" in command.stderr.readline()
    parrot.communicate()
    receiver.may_answer.set()
    said = command.communicate()[1].replace(",", "")
    sent, dropped = map(int, re.search(r"sent (\d+) .* dropped (\d+) because", said).groups())
    assert (sent + dropped, command.returncode) == (3001, 3)
    assert sent == 1 + sum(body.count(name.encode()) for body in receiver.accepted) // 2
    assert b"late" in receiver.accepted[-1]


def test_real_requests_of_two_processes_until_ctrl_c(receiver, spawn):
    ports = [free_port(), free_port()]
    servers = [spawn([sys.executable, "-S", "-c", SERVER, port], env=preloaded(),
                     stderr=subprocess.DEVNULL) for port in ports]
    wait_for(lambda: all(map(is_listening, ports)) and all(is_ready(one.pid) for one in servers))
    command = follow(spawn, receiver, *(server.pid for server in servers), count=2)
    before = time.time_ns()
    for port in ports:
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(f"GET /orders/7?key={SECRET} HTTP/1.1\r\n"
                           f"traceparent: 00-{TRACE_ID}-{PARENT_ID}-02\r\n\r\n".encode())
            while client.recv(100):
                pass
    command.send_signal(signal.SIGINT)
    assert "sent 2 spans" in command.communicate()[1] and command.returncode == 0
    spans = receiver.spans()
    assert {span["resource"]["process.pid"] for span in spans} == {one.pid for one in servers}
    for span in spans:
        assert pick(span, "name", "trace", "parent", "flags", "error") == (
            "GET /orders/{id}", TRACE_ID, PARENT_ID, 0x303, "")
        assert before - S < span["start"] < span["end"] < time.time_ns() + S
    assert SECRET.encode() not in b"".join(receiver.accepted)
