#!/usr/bin/env python3
"""Usage: soak.py BUILD_DIR [LENGTH]

Traces the example Warp service and a pre-fork nginx, side by side and under a steady load, for
LENGTH, such as 15s or 2h; 20m by default. Round after round, viewers and recorders come and go,
also by being stopped and killed, settings change, signals and triggers write snapshots, and nginx
replaces its workers. Fails if anything grows or a count is wrong.
"""
import contextlib
import itertools
import operator
import os
import pty
import re
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from common import Build, collector_tasks, print_table, run, traced_mb
from services import PATIENCE_S, Traced, eventually, expect, loading, traced_nginx, traced_warp

KEEP = 3
KEPT_LIMIT = 2 * KEEP + 2  # of a worker: KEEP each of periods and triggers, and two being written
SIGNALS_KEPT = 30
SIGNAL = signal.SIGRTMIN + 3  # nginx has a use for the usual one
FIRED = ": see /"  # in what the service says when a trigger fires
SKIPPED = "triggers skipped"
QUIET = ["every=off", "window=off", "trigger=off"]
SETTINGS = (
    ["every=1s", "trigger=reprice>100us,GC>1ms", "history=5s", "bucket=50ms", "html=0"],
    ["every=off", "window=audit", "trigger=GET /basket>10us", "html=1"],
    ["window=off", "history=10s", "bucket=100ms", "trigger=audit>10us,live>1MB"],
)


@dataclass
class Sample:
    memory_mb: float
    kept: int
    disk_mb: float


class Soak:
    def __init__(self, build: Build, service: Traced) -> None:
        self.build, self.service, self.folder = build, service, service.folder
        self.out = service.folder / "out"
        self.evtap = str(build.evtap)
        self.signals = 0

    @property
    def pid(self) -> str:
        """Of one process that serves."""
        return str(self.service.workers()[0])

    def change(self, *settings: str) -> None:
        for worker in self.service.workers():
            run([self.evtap, "set", worker, *settings])

    @contextlib.contextmanager
    def viewer(self) -> Iterator[tuple["subprocess.Popen[bytes]", int]]:
        """`evtap top` once it shows the figures, and its keyboard. It is killed at the end."""
        keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, (40, 120))
        with subprocess.Popen([self.evtap, "top", *self.service.target()], stdin=screen,
                              stdout=screen, env={**os.environ, "TERM": "xterm"}) as process:
            try:
                expect(lambda: b"/basket" in drain(keyboard), "a viewer to draw")
                yield process, keyboard
            finally:
                process.kill()
        os.close(keyboard)
        os.close(screen)

    @contextlib.contextmanager
    def recorder(self) -> Iterator["subprocess.Popen[bytes]"]:
        """`evtap record` once it has begun to write. It is killed at the end."""
        path = self.folder / "abandoned.eventlog"
        with subprocess.Popen([self.evtap, "record", self.pid, "-o", path],
                              stderr=subprocess.DEVNULL) as process:
            try:
                expect(lambda: path.exists() and path.stat().st_size, "a recording to begin")
                yield process
            finally:
                process.kill()
        path.unlink()

    def view(self) -> None:
        with self.viewer() as (process, keyboard):
            os.write(keyboard, b"\t\t\tq")
            expect(lambda: not drain(keyboard) and process.poll() == 0, "a viewer to quit")

    def record(self) -> None:
        path = self.folder / "whole.eventlog"
        subprocess.run([self.evtap, "record", self.pid, "--for", "300ms", "-o", path],
                       capture_output=True, check=True, timeout=PATIENCE_S)
        run([self.evtap, "totals", path])
        path.unlink()

    def snapshot_by_signal(self) -> None:
        """evtap keeps these for ever, so now and then we empty the folder."""
        self.change(*QUIET)
        if self.signals == SIGNALS_KEPT:
            for path in self.out.iterdir():
                path.unlink(missing_ok=True)
            self.signals = 0
        before = self.pictures()
        os.kill(int(self.pid), SIGNAL)
        self.signals += 1
        expect(lambda: self.pictures() - before, "the signal's snapshot")

    def pictures(self) -> set[Path]:
        return set(self.out.glob("*.timed.svg"))

    def round(self, settings: list[str]) -> None:
        self.service.replace_workers()
        for _ in range(50):  # each has its own connection, so threads come and go
            self.service.get("/basket")
        self.snapshot_by_signal()
        self.change(*settings)
        with self.viewer() as (viewer, _), self.recorder() as recorder:
            viewer.send_signal(signal.SIGSTOP)
            recorder.send_signal(signal.SIGSTOP)
            self.view()
            self.record()
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                run([self.evtap, "snapshot", *self.service.target(), "-o", folder])
            with self.viewer(), contextlib.suppress(subprocess.TimeoutExpired):
                viewer.wait(1)

    def sample(self) -> Sample:
        sizes = []
        for path in self.out.iterdir():
            with contextlib.suppress(FileNotFoundError):
                sizes.append(path.stat().st_size)
        return Sample(traced_mb(self.service.pid), len(self.pictures()) - self.signals,
                      sum(sizes) / 2**20)

    def holdings(self) -> tuple[int, int]:
        """evtap's threads, and the descriptors in its table and in the service's."""
        tasks = collector_tasks(self.service.pid)
        tables = [Path(f"/proc/{self.pid}"), *tasks]
        return len(tasks), sum(not is_object_file(link) for table in tables
                               for link in (table / "fd").iterdir())


def is_object_file(link: Path) -> bool:
    """evtap keeps one open from the first stack sample in it, which may come at any time."""
    with contextlib.suppress(OSError):
        if link.is_file():
            with link.open("rb") as file:
                return file.read(4) == b"\x7fELF"
    return False


def drain(terminal: int) -> bytes:
    drawn = b""
    while select.select([terminal], [], [], 0.02)[0]:
        drawn += os.read(terminal, 65536)
    return drawn


def under_load(soak: Soak, length_s: float, least_rounds: int) -> list[Sample]:
    samples: list[Sample] = []
    end = time.monotonic() + length_s
    with loading(soak.service, connections=8, routes=0, delay_ms=4):
        for settings in itertools.cycle(SETTINGS):
            soak.round(settings)
            samples.append(soak.sample())
            if time.monotonic() > end and len(samples) >= least_rounds:
                break
    soak.change(*QUIET)
    return samples


def judge(soak: Soak, length_s: float) -> list[tuple[str, bool, str]]:
    service = soak.service
    under_load(soak, 0, 1)  # which starts the threads that evtap makes at first need
    service.replace_workers()
    time.sleep(1)
    before = soak.holdings()
    samples = under_load(soak, length_s, 2 * len(SETTINGS))
    counted = eventually(lambda: len(set(service.counts())) == 1)
    counts = service.counts()
    service.replace_workers()
    settled = eventually(lambda: all(map(operator.le, soak.holdings(), before)))
    after = soak.holdings()

    # The first third is for buffers to fill, which in a short soak goes on to the end.
    allowed_mb = 2 + 150 / max(length_s, 15)
    third = len(samples) // 3
    middle, last = (statistics.median(sample.memory_mb for sample in part)
                    for part in (samples[-2 * third:-third], samples[-third:]))
    kept = max(sample.kept for sample in samples)
    fired = (soak.folder / "said").read_text().count(FIRED)
    return [
        ("rounds", True, f"{len(samples):,}"),
        ("requests: evtap's count, the server's", counted, "{:,}, {:,}".format(*counts)),
        ("resident memory: middle third, last third", last - middle < allowed_mb,
         f"{middle:.1f} MB, {last:.1f} MB; at most {traced_mb(service.pid, 'VmHWM'):.1f} MB"),
        ("evtap's threads: before, after", settled, f"{before[0]}, {after[0]}"),
        ("descriptors: before, after", settled, f"{before[1]}, {after[1]}"),
        ("snapshots from triggers", fired > 0, f"{fired:,}"),
        ("snapshots kept, and the folder's size: at most",
         0 < kept <= KEPT_LIMIT * len(service.workers()),
         f"{kept}, {max(sample.disk_mb for sample in samples):.1f} MB"),
    ]


def soak_one(build: Build, service: Traced, length_s: float) -> list[tuple[str, bool, str]]:
    try:
        return judge(Soak(build, service), length_s)
    finally:
        with open(service.folder / "said") as lines:
            sys.stderr.writelines(line for line in lines
                                  if FIRED not in line and SKIPPED not in line)


def main(build: Build, length_s: float) -> int:
    settings = {"EVTAP_KEEP": str(KEEP), "EVTAP_FLIGHT": "1MB", "EVTAP_SIGNAL": str(SIGNAL)}
    with traced_warp(build, settings) as warp, traced_nginx(build, 3, settings) as nginx, \
            ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda one: soak_one(build, one, length_s), (warp, nginx)))
    for name, rows in zip(("Warp", "nginx"), results):
        print_table([f"{name}, for {length_s:.0f}s", "Measured", ""],
                    [[what, text, "ok" if good else "FAILED"] for what, good, text in rows])
    return 0 if all(good for rows in results for _, good, _ in rows) else 1


if __name__ == "__main__":
    length = re.fullmatch(r"(\d+)([smh])", "".join(sys.argv[2:]) or "20m")
    if len(sys.argv) < 2 or not length:
        sys.exit(__doc__)
    sys.exit(main(Build(sys.argv[1]), int(length[1]) * 60 ** "smh".index(length[2])))
