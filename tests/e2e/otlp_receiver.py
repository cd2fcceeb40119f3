"""A receiver of OTLP/HTTP on loopback. OpenTelemetry's own package reads what it gets."""
import gzip
import importlib.util
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import ROOT

CONDA_PYTHON = ROOT / "build-conda" / "otlp" / "bin" / "python"


class Codec:
    def __init__(self, python):
        self.process = subprocess.Popen(
            [python, "-I", ROOT / "tests" / "programs" / "otlp_codec.py"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, question):
        print(json.dumps(question), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def start_codec():
    if importlib.util.find_spec("opentelemetry"):
        return Codec(sys.executable)
    if not CONDA_PYTHON.exists():
        pytest.skip("opentelemetry-proto is not installed")
    return Codec(CONDA_PYTHON)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
        self.server.posts.append((self.path, self.headers, self.body))
        self.server.may_answer.wait()
        status, headers, answer = self.server.answers.pop(0) if self.server.answers else (
            200, {}, b"")
        if not status:
            self.close_connection = True
            return
        if status == 200:
            self.server.accepted.append(self.body)
        self.send_response(status)
        for name, value in {"Content-Type": "application/x-protobuf", **headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """It first gives the `answers`: each a status, or 0 to hang up; headers; and a body."""

    def __init__(self, codec, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.codec, self.answers, self.posts, self.accepted = codec, [], [], []
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    def spans(self):
        return [span for body in self.accepted for span in self.codec.ask(body.hex())]

    def named(self):
        spans = self.spans()
        assert len({span["name"] for span in spans}) == len(spans)
        return {span["name"]: span for span in spans}
