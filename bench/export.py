"""Times `evtap export` of every span, to a receiver on loopback that only reads and answers.

Usage: export.py BUILD
"""
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Iterator

from common import Build, print_table, run

TARGET = "200,000 spans a second, in 48 MB"
REQUESTS, LIVE_RATE = 200_000, 60_000  # each has five spans
SOURCE = r"""
#include <evtap.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Serves so many requests, at so many a second, once it has read a line. */
int main(int argc, char **argv)
{
    long count = atol(argv[1]), rate = atol(argv[2]);
    struct timespec next;

    EVTAP_MARK("ready");
    getchar();
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (long i = 0; i < count; i++) {
        EVTAP_SCOPE("request");
        EVTAP_TEXT("customer", "ann@example.org");
        for (int step = 0; step < 4; step++) {
            EVTAP_SCOPE("query");
            EVTAP_NUMBER("rows", i);
        }
        if (i % 100)
            continue;
        next.tv_nsec += 100 * (1000000000 / rate);
        next.tv_sec += next.tv_nsec / 1000000000;
        next.tv_nsec %= 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
}
"""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 %d -\r\nContent-Length: 0\r\n\r\n"
                         % (503 if self.path.startswith("/down") else 200))


@contextlib.contextmanager
def receiver() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def row(build: Build, what: str, target: Any, url: str, **variables: str) -> list[str]:
    """`target` is a log, or a process that waits for a line."""
    env = {name: value for name, value in os.environ.items()
           if not name.startswith("OTEL_") and not name.lower().endswith("_proxy")}
    is_live = isinstance(target, subprocess.Popen)
    started = time.perf_counter()
    with subprocess.Popen(
            ["/usr/bin/time", "-f", "%U %S %M", str(build.evtap), "export", "--otlp", url,
             str(target.pid if is_live else target), "--share", "100%", "--retry-for", "3s"],
            env={**env, **variables}, stderr=subprocess.PIPE, text=True) as command:
        assert command.stderr
        if is_live:
            command.stderr.readline()
            started = time.perf_counter()
            target.communicate(b"\n")
        said = command.stderr.read().replace(",", "")
    seconds = time.perf_counter() - started
    sent = int(re.findall(r"sent (\d+)", said)[-1])
    user, system, peak_kb = map(float, said.split()[-3:])
    return [what, f"{sent:,}", f"{sent / seconds:,.0f}", f"{user + system:.2f}",
            f"{peak_kb / 1024:.0f}"]


def main() -> None:
    build = Build(sys.argv[1])
    with tempfile.TemporaryDirectory() as name, receiver() as url:
        folder = Path(name)
        source, program, log = folder / "service.c", folder / "service", folder / "log.eventlog"
        source.write_text(SOURCE)
        run(["cc", "-O2", f"-I{Path(__file__).parents[1]}/include", source, "-o", program])

        def start(**settings: str) -> Any:
            process = subprocess.Popen([str(program), str(REQUESTS), str(LIVE_RATE)],
                                       env={**build.preloaded(folder), **settings},
                                       stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
            while subprocess.run([build.evtap, "totals", str(process.pid)],
                                 capture_output=True).returncode:
                time.sleep(0.05)
            return process

        start(EVTAP_RECORD=str(log)).communicate(b"\n")
        print(f"{5 * REQUESTS:,} spans. The target is {TARGET}.")
        print_table(["export", "spans sent", "a second", "CPU s", "peak MB"], [
            row(build, "a saved log", log, url),
            row(build, "the same, with gzip", log, url, OTEL_EXPORTER_OTLP_COMPRESSION="gzip"),
            row(build, f"live, at {5 * LIVE_RATE:,} a second", start(), url),
            row(build, "the same, with the receiver down", start(), f"{url}/down"),
        ])


if __name__ == "__main__":
    main()
