"""HTTP and child processes of real programs. tests/unit/http.c has the protocol's edge cases."""
import http.client
import signal
import socket
import ssl
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import (PIPES, ROOT, complaints, evtap, free_port, is_listening, need, preloaded,
                     program, run, totals, wait_for)

SECRET = "hunter2hunter2"
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
MARGIN_S = 0.003  # The two clocks may differ a little.
SERVICE = [sys.executable, "-S", ROOT / "tests" / "programs" / "service.py"]
REQUEST = b"GET /orders/1 HTTP/1.1\r\n\r\n"
RESPONSE = b"HTTP/1.1 204 No Content\r\n\r\n"


def recording(**settings):
    return preloaded(record=Path("recording").resolve(), out=Path.cwd(), **settings)


def rows(category):
    """Those of all the recordings, by name."""
    return {row["name"]: row for path in Path().glob("recording*")
            for row in totals(path)["spans"] if row["category"] == category}


def counts(category):
    return {name: (row["count"], row["errors"]) for name, row in rows(category).items()}


def events(text):
    """The lines of the recording's dump that have it. It may still be being written."""
    return [line for line in evtap("dump", "recording", status=None).stdout.splitlines()
            if text in line]


def holds_secret():
    """Recordings and snapshots are packed, so they are also read as text."""
    outputs = [*Path().glob("recording*"), *Path().glob("*.[0-9].*")]
    return any(SECRET.encode() in path.read_bytes() for path in outputs) or \
        any(SECRET in evtap("dump", path).stdout for path in outputs
            if path.suffix not in (".txt", ".svg"))


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "both.pem"
    path.write_text(run([need("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj",
                         "/CN=shop", "-keyout", "-"]).stdout)
    return path


def start_nginx(spawn, certificate, **settings):
    """Returns it, and its ports for plain HTTP, TLS and HTTP/2. /api/ goes to the socket `api`."""
    ports = free_port(), free_port(), free_port()
    folders = "".join(f"{kind}_temp_path temp;"
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    Path("large.bin").write_bytes(bytes(8 << 20))
    Path("conf").write_text(f"""daemon off; master_process off; pid pid; events {{}}
        http {{ {folders} sendfile on; root .;
            log_format brief '$request_method $uri $status $request_time'; access_log log brief;
            server {{
                listen 127.0.0.1:{ports[0]}; listen 127.0.0.1:{ports[1]} ssl;
                ssl_certificate {certificate}; ssl_certificate_key {certificate};
                location /orders/ {{ return 200 hello; }}
                location /broken {{ return 503; }}
                location /api/ {{ proxy_pass http://unix:api; proxy_set_header Host api; }} }}
            server {{ listen 127.0.0.1:{ports[2]}; access_log off; }} }}""")
    server = spawn([need("nginx"), "-p.", "-cconf", "-eerrors"], env=recording(**settings), **PIPES)
    wait_for(lambda: is_listening(ports[2]))
    return server, ports


def stop_nginx(server):
    server.send_signal(signal.SIGQUIT)
    said = server.communicate(timeout=60)[1]
    assert server.returncode == 0, said
    return complaints(said)


def ask(client, method, path, body=None, **headers):
    client.request(method, path, body, {name.replace("_", "-"): headers[name] for name in headers})
    response = client.getresponse()
    response.read()
    return response


def ask_in_every_way(client):
    ask(client, "GET", f"/orders/7?key={SECRET}", Authorization=SECRET, Cookie=SECRET * 300)
    ask(client, "POST", "/orders/8", SECRET * 20000, Expect="100-continue")
    ask(client, "POST", "/orders/9", iter([SECRET.encode()] * 3))
    tag = ask(client, "HEAD", "/large.bin").headers["ETag"]
    ask(client, "GET", "/large.bin", If_None_Match=tag)
    ask(client, "GET", "/large.bin")
    ask(client, "GET", "/broken")
    ask(client, "GET", "/orders/1", Cookie=SECRET * 1000)


def exchange(port, request):
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(request)
        client.makefile("rb").read()


def test_nginxs_rows_equal_its_access_log(spawn, certificate):
    server, (plain, secure, second) = start_nginx(spawn, certificate)
    context = ssl.create_default_context(cafile=certificate)
    context.check_hostname = False
    ask_in_every_way(http.client.HTTPConnection("127.0.0.1", plain))
    ask_in_every_way(http.client.HTTPSConnection("127.0.0.1", secure, context=context))
    exchange(plain, b"GET /orders/2 HTTP/1.1\r\nHost: a\r\n\r\n" * 99 + b"GET /broken HTTP/1.0\n\n")
    for _ in range(2):
        exchange(second, b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\7\0\0\0\0\0")
    evtap("snapshot", server.pid, "-o", "saved.0")
    assert stop_nginx(server) == "" and len(events("HTTP/2")) == 1

    logged, failed = Counter(), Counter()
    for method, path, status, _ in map(str.split, Path("log").read_text().splitlines()):
        name = f"{method} {'/orders/{id}' if 'orders' in path else path}"
        logged[name] += 1
        failed[name] += int(status) >= 500
    assert logged.total() == 116
    assert counts("http") == {name: (logged[name], failed[name]) for name in logged}
    assert [line.split()[-1] for line in events("ends with status")] \
        == [line.split()[2] for line in Path("log").read_text().splitlines()]
    assert not holds_secret()


def test_a_proxys_requests_overlap_and_last_as_long_as_their_backends(spawn, certificate):
    server, (port, _, _) = start_nginx(spawn, certificate, reveal="on")
    backend = socket.create_server("api", family=socket.AF_UNIX)
    slow, quick, leaving = (http.client.HTTPConnection("127.0.0.1", port) for _ in range(3))
    started_ns = time.monotonic_ns()
    slow.request("GET", f"/api/slow?key={SECRET}",
                 headers={"traceparent": f"00-{TRACE_ID}-{1:016}-01"})
    held = backend.accept()[0]
    held.recv(1000)
    held_ns = time.monotonic_ns()
    leaving.request("GET", "/api/left")
    with backend.accept()[0] as abandoned:
        abandoned.recv(1000)
        leaving.close()
        assert abandoned.recv(1) == b""
    ask(quick, "GET", "/orders/1")
    time.sleep(0.1)
    held_ns = time.monotonic_ns() - held_ns
    time.sleep(MARGIN_S)
    held.sendall(b"HTTP/1.0 201 Created\r\n\r\nuntil the end")
    held.close()
    assert slow.getresponse().read() == b"until the end"
    ask(slow, "GET", "/orders/2")
    time.sleep(MARGIN_S)
    whole_ns = time.monotonic_ns() - started_ns
    stop_nginx(server)

    assert counts("http") == {"GET /api/slow": (1, 0), "GET /api/left": (1, 0),
                              "GET /orders/{id}": (2, 0)}
    assert counts("http client") == {"GET api/api/slow": (1, 0), "GET api/api/left": (1, 1)}
    served, = rows("http")["GET /api/slow"]["slowest"]
    made, = rows("http client")["GET api/api/slow"]["slowest"]
    assert held_ns <= made["duration_ns"] <= whole_ns
    assert held_ns <= served["duration_ns"] <= whole_ns
    assert (served["status"], served["trace_id"]) == (201, TRACE_ID)
    assert holds_secret()


def test_pythons_ssl(certificate):
    said = run([*SERVICE, "over_tls", certificate], env=recording()).stderr
    assert (counts("http"), counts("http client"), complaints(said)) \
        == ({"POST /orders/{id}": (3, 1)}, {"POST shop/orders/{id}": (3, 1)}, "")


def test_a_body_that_openssl_sends_from_a_file():
    run([*SERVICE, "ssl_sendfile", program("libplain_ssl.so")], env=recording())
    assert counts("http") == {"GET /orders/{id}": (3, 0)}


def test_tls_with_no_socket_gets_one_notice_and_no_rows(certificate):
    run([*SERVICE, "over_tls_in_memory", certificate], env=recording())
    assert (len(events("encrypted")), counts("http"), counts("http client")) == (1, {}, {})


def test_io_uring_gets_a_notice(spawn):
    server = spawn([*SERVICE, "io_uring"], env=recording(), **PIPES)
    if server.stdout.readline() == "forbidden\n":
        pytest.skip("io_uring is forbidden")
    wait_for(lambda: events("uses io_uring"))
    server.communicate("", timeout=60)
    assert len(events("uses io_uring")) == 1


def converse_with(spawn, way, connection):
    ours, theirs = connection
    channel, worker_end = socket.socketpair()
    server = spawn([*SERVICE, way], env=recording(),
                   stdin=worker_end if way == "passed" else theirs)
    socket.send_fds(channel, [b"x"], [theirs.fileno()])
    with ours:
        for _ in range(3):
            ours.sendall(REQUEST)
            assert ours.recv(100) == RESPONSE
    assert server.wait(60) == 0


@pytest.mark.parametrize("way, family, address", [
    ("inherited", socket.AF_INET, ("127.0.0.1", 0)), ("passed", socket.AF_INET, ("127.0.0.1", 0)),
    ("inherited", socket.AF_UNIX, "socket"), ("passed", socket.AF_UNIX, "socket")])
def test_a_connection_that_another_process_has_accepted(spawn, way, family, address):
    with socket.create_server(address, family=family) as listener:
        ours = socket.socket(family)
        ours.connect(listener.getsockname())
        converse_with(spawn, way, (ours, listener.accept()[0]))
    assert counts("http") == {"GET /orders/{id}": (3, 0)}


def test_a_passed_socket_that_nobody_accepted_starts_no_collector(spawn):
    converse_with(spawn, "passed", socket.socketpair())
    assert not Path("recording").exists()


def run_client(spawn, *words, **settings):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        client = spawn([*SERVICE, "client", listener.getsockname()[1], *words],
                       env=recording(**settings), **PIPES)
        with listener.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(RESPONSE + REQUEST)
    said = client.communicate(timeout=60)[1]
    assert client.returncode == 0, said
    return said


def test_a_program_that_serves_nothing_starts_no_collector(spawn):
    assert (run_client(spawn), list(Path().iterdir())) == ("", [])


def test_requests_can_be_turned_off(spawn):
    assert (run_client(spawn, "listen", requests="off"), list(Path().iterdir())) == ("", [])


def test_a_connection_that_was_made_before_listening_is_followed(spawn):
    run_client(spawn, "listen")
    assert (counts("http client"), counts("http")) == ({"GET /orders/{id}": (1, 0)}, {})


@pytest.mark.parametrize("reveal", ["off", "on"])
def test_children(reveal):
    run([*SERVICE, "children", SECRET], env=recording(reveal=reveal))
    assert counts("process") == {"git version": (1, 0), "sleep": (1, 0), "false": (1, 1)}
    assert rows("process")["sleep"]["slowest"][0]["duration_ns"] >= 50_000_000
    assert holds_secret() == (reveal == "on")
    assert len(events(" begins: ")) == 3, "a child that the kernel reaps would stay open"
