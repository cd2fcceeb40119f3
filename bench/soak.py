#!/usr/bin/env python3
"""Usage: soak.py BUILD_DIR [LENGTH]

Traces the example Warp service under a steady load for LENGTH, such as 15s or 2h; 20m by default.
Round after round, viewers and recorders come and go, also by being stopped and killed, settings
change, and signals and triggers write snapshots. Fails if anything grows or a count is wrong.
"""
import contextlib
import itertools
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
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

from common import Build, print_table, run, traced_mb
from warp import CORES, Service, example, request_count, serving

KEEP = 3
KEPT_LIMIT = 2 * KEEP + 2  # KEEP each of periods and triggers, and what is being written
SIGNALS_KEPT = 30
PATIENCE_S = 30
FIRED = ": see /"  # in what the service says when a trigger fires
SETTINGS = (
    ["every=1s", "trigger=reprice>100us,GC>1ms", "history=5s", "bucket=50ms", "html=0"],
    ["every=off", "window=audit", "trigger=request>200us", "html=1"],
    ["window=off", "history=10s", "bucket=100ms", "trigger=audit>10us,live>1MB"],
)


@dataclass
class Sample:
    memory_mb: float
    kept: int
    disk_mb: float


def eventually(condition: Callable[[], object]) -> bool:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def expect(condition: Callable[[], object], what: str) -> None:
    if not eventually(condition):
        sys.exit(f"soak.py: waited in vain for {what}")


class Soak:
    def __init__(self, build: Build, service: Service, folder: Path) -> None:
        self.build, self.service, self.folder = build, service, folder
        self.out = folder / "out"
        self.evtap = str(build.evtap)
        self.pid = str(service.pid)
        self.signals = 0

    @contextlib.contextmanager
    def viewer(self) -> Iterator[tuple["subprocess.Popen[bytes]", int]]:
        """`evtap top` once it shows the figures, and its keyboard. It is killed at the end."""
        keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, (40, 120))
        with subprocess.Popen([self.evtap, "top", self.pid], stdin=screen, stdout=screen,
                              env={**os.environ, "TERM": "xterm"}) as process:
            try:
                expect(lambda: b"respond" in drain(keyboard), "a viewer to draw")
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
        run([self.evtap, "set", self.pid, "every=off", "window=off", "trigger=off"])
        if self.signals == SIGNALS_KEPT:
            for path in self.out.iterdir():
                path.unlink(missing_ok=True)
            self.signals = 0
        before = self.pictures()
        os.kill(self.service.pid, signal.SIGUSR2)
        self.signals += 1
        expect(lambda: self.pictures() - before, "the signal's snapshot")

    def pictures(self) -> set[Path]:
        return set(self.out.glob("*.timed.svg"))

    def round(self, settings: list[str]) -> None:
        self.snapshot_by_signal()
        run([self.evtap, "set", self.pid, *settings])
        with self.viewer() as (viewer, _), self.recorder() as recorder:
            viewer.send_signal(signal.SIGSTOP)
            recorder.send_signal(signal.SIGSTOP)
            self.view()
            self.record()
            with tempfile.TemporaryDirectory(dir=self.folder) as folder:
                run([self.evtap, "snapshot", self.pid, "-o", folder])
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
        tasks = self.service.tracer_tasks()
        tables = [Path(f"/proc/{self.pid}"), *tasks]
        return len(tasks), sum(len(os.listdir(table / "fd")) for table in tables)


def drain(terminal: int) -> bytes:
    drawn = b""
    while select.select([terminal], [], [], 0.02)[0]:
        drawn += os.read(terminal, 65536)
    return drawn


def under_load(soak: Soak, length_s: float) -> list[Sample]:
    samples: list[Sample] = []
    end = time.monotonic() + length_s
    with subprocess.Popen(["wrk", "-t1", "-c8", "-d1000h", "-s", Path(__file__).with_suffix(".lua"),
                           f"http://127.0.0.1:{soak.service.port}"],
                          stdout=subprocess.DEVNULL) as load:
        try:
            for settings in itertools.cycle(SETTINGS):
                soak.round(settings)
                samples.append(soak.sample())
                if time.monotonic() > end and len(samples) >= 2 * len(SETTINGS):
                    break
        finally:
            load.kill()
    return samples


def judge(soak: Soak, length_s: float) -> bool:
    service = soak.service
    service.get("/basket")
    expect(lambda: request_count(soak.build, service), "the first request")
    soak.snapshot_by_signal()  # which starts the writer's thread
    time.sleep(0.2)
    before = soak.holdings()
    samples = under_load(soak, length_s)
    run([soak.evtap, "set", soak.pid, "every=off", "window=off", "trigger=off"])
    settled = eventually(lambda: soak.holdings() == before)
    after = soak.holdings()
    counted = eventually(lambda: request_count(soak.build, service) == int(service.get("/count")))

    # The first third is for buffers to fill, which in a short soak goes on to the end.
    allowed_mb = 2 + 150 / max(length_s, 15)
    third = len(samples) // 3
    middle, last = (statistics.median(sample.memory_mb for sample in part)
                    for part in (samples[-2 * third:-third], samples[-third:]))
    kept = max(sample.kept for sample in samples)
    fired = (soak.folder / "said").read_text().count(FIRED)
    rows = [
        ("requests: evtap's count, the server's", counted,
         f"{request_count(soak.build, service):,}, {int(service.get('/count')):,}"),
        ("resident memory: middle third, last third", last - middle < allowed_mb,
         f"{middle:.1f} MB, {last:.1f} MB; at most {traced_mb(service.pid, 'VmHWM'):.1f} MB"),
        ("evtap's threads: before, after", settled, f"{before[0]}, {after[0]}"),
        ("descriptors: before, after", settled, f"{before[1]}, {after[1]}"),
        ("snapshots from triggers", fired > 0, f"{fired:,}"),
        ("snapshots kept, and the folder's size: at most", 0 < kept <= KEPT_LIMIT,
         f"{kept}, {max(sample.disk_mb for sample in samples):.1f} MB"),
    ]
    print_table([f"Soak of {length_s:.0f}s, {len(samples)} rounds", "Measured", ""],
                [[name, text, "ok" if good else "FAILED"] for name, good, text in rows])
    return all(good for _, good, _ in rows)


def main(build: Build, length_s: float) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "out").mkdir()
        env = {**build.preloaded(folder / "out"), "EVTAP_KEEP": str(KEEP), "EVTAP_FLIGHT": "1MB"}
        with open(folder / "said", "w") as said, \
                serving(example(), scratch, env=env, stderr=said) as service:
            for task in Path(f"/proc/{service.pid}/task").iterdir():
                os.sched_setaffinity(int(task.name), CORES)
            try:
                return 0 if judge(Soak(build, service, folder), length_s) else 1
            finally:
                with open(said.name) as lines:
                    sys.stderr.writelines(line for line in lines if FIRED not in line)


if __name__ == "__main__":
    length = re.fullmatch(r"(\d+)([smh])", "".join(sys.argv[2:]) or "20m")
    if len(sys.argv) < 2 or not length:
        sys.exit(__doc__)
    sys.exit(main(Build(sys.argv[1]), int(length[1]) * 60 ** "smh".index(length[2])))
