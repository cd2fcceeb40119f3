"""Preloaded services for the benchmarks that watch one: the Warp example, and a pre-fork nginx."""
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

from common import ROOT, Build, children, free_port, run
from servers import nginx
from warp import example

PATIENCE_S = 30


def eventually(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def expect(condition: Callable[[], object], what: str) -> None:
    if not eventually(condition):
        sys.exit(f"waited in vain for {what}")


@dataclass
class Traced:
    """A service of one process. Its folder has its snapshots in `out`, and its stderr in `said`."""
    build: Build
    folder: Path
    pid: int
    port: int

    def get(self, path: str) -> bytes:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.port}{path}") as response:
            return bytes(response.read())

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            return bool(self.get("/basket")) and all(
                not subprocess.run([self.build.evtap, "totals", str(worker)],
                                   capture_output=True).returncode for worker in self.workers())
        return False

    def workers(self) -> list[int]:
        return [self.pid]

    def target(self) -> list[str]:
        return [str(self.pid)]

    def replace_workers(self) -> None:
        pass

    def totals(self) -> Any:
        return json.loads(run([self.build.evtap, "totals", "--json", *self.target()]))

    def served(self) -> int:
        return int(self.get("/count"))

    def counts(self) -> tuple[int, int]:
        """The requests for /basket that the present workers served: by evtap, and by the server."""
        return (sum(row["count"] for row in self.totals()["spans"] if row["name"] == "GET /basket"),
                self.served())


class PreFork(Traced):
    def workers(self) -> list[int]:
        return children(self.pid)

    def target(self) -> list[str]:
        return [str(self.pid), "--children"]

    def replace_workers(self) -> None:
        old = set(self.workers())
        os.kill(self.pid, signal.SIGHUP)
        expect(lambda: old.isdisjoint(now := self.workers()) and len(now) == len(old)
               and self.is_ready(), "new workers")

    def served(self) -> int:
        workers = set(self.workers())
        with open(self.folder / "log") as log:
            return sum(int(line) in workers for line in log)


@contextlib.contextmanager
def start(kind: type[Traced], build: Build, command: Callable[[Path, int], Sequence[str]],
          settings: Mapping[str, str]) -> Iterator[Traced]:
    with tempfile.TemporaryDirectory() as scratch:
        folder, port = Path(scratch), free_port()
        (folder / "out").mkdir()
        with open(folder / "said", "w") as said, subprocess.Popen(
                command(folder, port), cwd=folder, stderr=said,
                env={**build.preloaded(folder / "out"), **settings}) as process:
            try:
                service = kind(build, folder, process.pid, port)
                expect(service.is_ready, "the service to start")
                yield service
            finally:
                process.terminate()


def traced_warp(build: Build,
                settings: Mapping[str, str]) -> contextlib.AbstractContextManager[Traced]:
    return start(Traced, build, lambda _, port: [example(), str(port)], settings)


def traced_nginx(build: Build, workers: int,
                 settings: Mapping[str, str]) -> contextlib.AbstractContextManager[Traced]:
    processes = f"worker_processes {workers}" + ("" if os.geteuid() else "; user root")
    return start(PreFork, build, lambda folder, port: nginx(folder, port, processes, "pid"),
                 settings)


@contextlib.contextmanager
def loading(service: Traced, connections: int, routes: int, delay_ms: int) -> Iterator[None]:
    """Each connection rests for so long between requests. With no routes, all are for /basket."""
    with subprocess.Popen(["wrk", "-t1", f"-c{connections}", "-d1000h", "-s",
                           ROOT / "bench/routes.lua", f"http://127.0.0.1:{service.port}", "--",
                           str(routes), str(delay_ms)], stdout=subprocess.DEVNULL) as load:
        try:
            yield
        finally:
            load.kill()
