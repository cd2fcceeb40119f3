"""Usage: service.py SCENE [ARGUMENT...]     A program with no spans. A scene is a function here."""
import ctypes
import http.client
import http.server
import mmap
import os
import signal
import socket
import subprocess
import sys
import threading

REQUEST = b"GET /orders/1 HTTP/1.1\r\n\r\n"
RESPONSE = b"HTTP/1.1 204 No Content\r\n\r\n"
SYS_IO_URING_SETUP = 425


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(int(self.path.split("/")[-1]))
        self.send_header("Content-Length", "100000")
        self.end_headers()
        self.wfile.write(bytes(100000))

    def log_message(self, *_):
        pass


def contexts(certificate):
    import ssl  # which loads libssl as a plug-in's
    serving, asking = map(ssl.SSLContext, (ssl.PROTOCOL_TLS_SERVER, ssl.PROTOCOL_TLS_CLIENT))
    serving.load_cert_chain(certificate)
    asking.load_verify_locations(certificate)
    asking.check_hostname = False
    return serving, asking


def over_tls(certificate):
    serving, asking = contexts(certificate)
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    server.socket = serving.wrap_socket(server.socket, server_side=True)
    thread = threading.Thread(target=server.handle_request)
    thread.start()
    client = http.client.HTTPSConnection("127.0.0.1", server.server_port, context=asking)
    for status in (200, 500, 200):
        client.request("POST", f"/orders/{status}", bytes(50000), {"Host": "shop"})
        assert len(client.getresponse().read()) == 100000
    client.close()
    thread.join()


def over_tls_in_memory(certificate):
    """asyncio gives OpenSSL no socket."""
    import asyncio

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(RESPONSE)

    async def main():
        serving, asking = contexts(certificate)
        server = await asyncio.start_server(answer, "127.0.0.1", 0, ssl=serving)
        for _ in range(2):
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname(),
                                                           ssl=asking)
            writer.write(REQUEST)
            assert await reader.readuntil(b"\r\n\r\n") == RESPONSE

    asyncio.run(main())


def answer(connection):
    while connection.recv(100):
        connection.sendall(RESPONSE)


def inherited():
    answer(socket.socket(fileno=0))


def passed():
    """A worker gets its connection in a message, as those of Node.js do. It never listens."""
    _, (fd,), _, _ = socket.recv_fds(socket.socket(fileno=0), 1, 1)
    while os.read(fd, 100):
        os.write(fd, RESPONSE)


def client(port, then=""):
    """What it downloads, and a datagram, look like requests."""
    connection = socket.create_connection(("127.0.0.1", int(port)))
    if then == "listen":
        socket.create_server(("127.0.0.1", 0))
    os.write(connection.fileno(), REQUEST)
    os.read(connection.fileno(), len(RESPONSE))
    assert connection.recv(100) == REQUEST
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        datagrams.sendto(REQUEST, datagrams.getsockname())
        assert datagrams.recv(100) == REQUEST
    subprocess.run(["true"])


def children(secret):
    socket.create_server(("127.0.0.1", 0))
    subprocess.run(["git", "version", secret], capture_output=True)
    subprocess.run(["sleep", "0.05"])
    os.system(f"false {secret}")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    subprocess.run(["true"])


def ssl_sendfile(library):
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    calls, long = ctypes.CDLL(None), ctypes.c_long
    head = b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n"
    with socket.create_server(("127.0.0.1", 0)) as server, open(__file__) as file, \
            socket.create_connection(server.getsockname()) as client, server.accept()[0] as served:
        ssl = long(served.fileno())
        for _ in range(3):
            client.sendall(REQUEST)
            assert calls.SSL_read(ssl, ctypes.create_string_buffer(100), 100) == len(REQUEST)
            assert calls.SSL_write(ssl, head, len(head)) == len(head)
            assert calls.SSL_sendfile(ssl, file.fileno(), long(0), long(100), 1) == -1
            assert calls.SSL_sendfile(ssl, file.fileno(), long(0), long(100), 0) == 100


def io_uring():
    fd = ctypes.CDLL(None).syscall(SYS_IO_URING_SETUP, 1, ctypes.create_string_buffer(120))
    print("forbidden" if fd < 0 else "made", flush=True)
    with mmap.mmap(fd, 64), socket.create_server(("127.0.0.1", 0)):
        sys.stdin.read()


globals()[sys.argv[1]](*sys.argv[2:])
