#!/usr/bin/env python3
"""Usage: warp.py BUILD_DIR [--share SECONDS]

What tracing costs the example Warp service. The service has one core to itself; wrk has another,
and the collector may use any core but the service's. Copies of the service take short turns
under load, so that a change in the machine's speed falls on all alike.

--share measures only one thing, more exactly: the preloaded service against one that logs to
/dev/null. Two copies of one program can differ by 2%, so it starts a new pair every few turns.
"""
import contextlib
import http.client
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Iterable, Iterator, Mapping, Optional, Sequence, Union

from common import Build, haskell, print_table, status_mb

ROUNDS = 20
ROUNDS_OF_A_PAIR = 4
# A turn's start is not measured: the collector of a service that was idle polls only every 50 ms.
LEAD_IN_S = 0.05
SLICE_S = 0.1
DELAYS = 20
IDLE_S = 2.0

CORES = sorted(os.sched_getaffinity(0))
SERVICE_CORES, LOAD_CORES, OTHER_CORES = {CORES[0]}, {CORES[-1]}, set(CORES[1:] or CORES)


@dataclass
class Service:
    pid: int
    port: int
    rates: list[float] = field(default_factory=list)
    requests: int = 0
    own_cpu_s: float = 0  # in the measured turns, like the next
    collector_cpu_s: float = 0

    def get(self, path: str) -> bytes:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read()

    def take_turn(self, wrk: "subprocess.Popen[bytes]") -> None:
        def reading() -> tuple[float, ...]:
            return int(self.get("/count")), time.monotonic(), cpu_s(own), cpu_s(tracer)

        tracer = self.tracer_tasks()
        own = set(Path(f"/proc/{self.pid}/task").iterdir()) - set(tracer)
        wrk.send_signal(signal.SIGCONT)
        time.sleep(LEAD_IN_S)
        before = reading()
        time.sleep(SLICE_S)
        requests, elapsed_s, own_s, tracer_s = (b - a for a, b in zip(before, reading()))
        wrk.send_signal(signal.SIGSTOP)
        self.rates.append(requests / elapsed_s)
        self.requests += int(requests)
        self.own_cpu_s += own_s
        self.collector_cpu_s += tracer_s

    def tracer_tasks(self) -> list[Path]:
        return [task for task in Path(f"/proc/{self.pid}/task").iterdir()
                if (task / "comm").read_text().startswith("evtap")]

    def tracer_cpu_s(self) -> float:
        return cpu_s(self.tracer_tasks())

    def collector_load(self) -> float:
        return self.collector_cpu_s / self.requests * statistics.mean(self.rates)


def cpu_s(tasks: Iterable[Path]) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def example() -> str:
    return haskell("examples/warp-service.hs")


@contextlib.contextmanager
def serving(program: str, folder: str, options: Sequence[str] = (),
            env: Optional[Mapping[str, str]] = None,
            stderr: Optional[IO[str]] = None) -> Iterator[Service]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with subprocess.Popen([program, str(port), *options], cwd=folder, env=env, stderr=stderr,
                          preexec_fn=lambda: os.sched_setaffinity(0, SERVICE_CORES)) as process:
        try:
            service = Service(process.pid, port)
            while process.poll() is None:
                with contextlib.suppress(ConnectionRefusedError):
                    service.get("/count")
                    break
                time.sleep(0.01)
            for task in service.tracer_tasks():
                os.sched_setaffinity(int(task.name), OTHER_CORES)
            yield service
        finally:
            process.terminate()


def take_turns(services: Sequence[Service], path: str, rounds: int = ROUNDS) -> None:
    with contextlib.ExitStack() as stack:
        turns = []
        for service in services:
            wrk = stack.enter_context(subprocess.Popen(
                ["wrk", "-t1", "-c32", "-d10m", f"http://127.0.0.1:{service.port}{path}"],
                stdout=subprocess.DEVNULL))
            stack.callback(wrk.kill)
            Service(service.pid, service.port).take_turn(wrk)  # to warm up
            turns.append((service, wrk))
        for _ in range(rounds):
            turns = turns[1:] + turns[:1]
            for service, wrk in turns:
                service.take_turn(wrk)


def lossless_totals(build: Build, target: Union[int, Path]) -> Any:
    totals = build.totals(target)
    if totals["lost_events"]:
        sys.exit("warp.py: events were lost, so the costs would mean nothing")
    return totals


def request_count(build: Build, service: Service) -> int:
    totals = lossless_totals(build, service.pid)
    return sum(row["count"] for row in totals["spans"] if row["name"] == "request")


def delay_ms(build: Build, service: Service) -> float:
    """From sending one request to an idle service until `evtap totals` has printed it."""
    time.sleep(0.06)
    before = request_count(build, service)
    start = time.monotonic()
    service.get("/basket")
    while request_count(build, service) == before:
        pass
    return (time.monotonic() - start) * 1e3


def main(build: Build, folder: str, path: str, title: str) -> None:
    program, recording = example(), Path(folder, "recording")
    os.sched_setaffinity(0, LOAD_CORES)
    with serving(program, folder) as untraced, \
            serving(program, folder, ["+RTS", "-l"]) as logging, \
            serving(program, folder, ["+RTS", "-l", "-ol/dev/null"]) as discarding, \
            serving(program, folder, env={**build.preloaded(folder),
                                          "EVTAP_RECORD": str(recording)}) as recorded, \
            serving(program, folder, env=build.preloaded(folder)) as traced:
        take_turns([untraced, logging, discarding, recorded, traced], path)
        log_mb = sum(log.stat().st_size for log in Path(folder).glob("*.eventlog")) / 1e6
        log_rate = log_mb / int(logging.get("/count")) * statistics.mean(traced.rates)
        added_mb = status_mb(traced.pid) - status_mb(untraced.pid)

        time.sleep(0.5)
        before_s = traced.tracer_cpu_s()
        time.sleep(IDLE_S)
        idle_s = traced.tracer_cpu_s() - before_s
        delays = [delay_ms(build, traced) for _ in range(DELAYS)]
    lossless_totals(build, recording)

    def throughput(service: Service) -> str:
        share = statistics.median(a / b for a, b in zip(service.rates, untraced.rates))
        return f"{statistics.median(service.rates):,.0f} requests/s, {share:.1%}"

    print_table([title, "Measured", "Target"], [
        ["untraced", throughput(untraced), ""],
        ["with plain +RTS -l", throughput(logging), ""],
        ["with +RTS -l to /dev/null: GHC's own cost", throughput(discarding), ""],
        ["preloaded", throughput(traced), "99% of that; see --share"],
        ["preloaded and recording", throughput(recorded), "within 15% of that"],
        ["collector's CPU under that load",
         f"{traced.collector_load():.2%} of a core, at {log_rate:.1f} MB/s of log", "3% at 10 MB/s"],
        ["collector's CPU when idle", f"{idle_s / IDLE_S:.2%} of a core", "0.3%"],
        ["delay until `evtap totals` shows a request",
         f"{statistics.median(delays):.1f} ms, at worst {max(delays):.1f} ms", "50 ms"],
        ["added resident memory", f"{added_mb:.1f} MB", "32 MB, plus 2 MiB a capability"],
    ])


def mean_and_error(shares: Sequence[float]) -> str:
    error = statistics.stdev(shares) / len(shares) ** 0.5
    return f"{statistics.mean(shares):.1%} ± {error:.1%}"


def share(build: Build, folder: str, path: str, title: str, seconds: float) -> None:
    program, deadline = example(), time.monotonic() + seconds
    pairs: list[tuple[Service, Service]] = []
    os.sched_setaffinity(0, LOAD_CORES)
    while len(pairs) < 2 or time.monotonic() < deadline:
        with serving(program, folder, ["+RTS", "-l", "-ol/dev/null"]) as discarding, \
                serving(program, folder, env=build.preloaded(folder)) as traced:
            take_turns([discarding, traced][::-1 if len(pairs) % 2 else 1], path, ROUNDS_OF_A_PAIR)
            lossless_totals(build, traced.pid)
        pairs.append((traced, discarding))

    print_table([f"{title}: preloaded, of -ol/dev/null", f"{len(pairs)} pairs, ± standard error",
                 "Target"], [
        ["throughput", mean_and_error([sum(a.rates) / sum(b.rates) for a, b in pairs]), "99%"],
        ["the service's CPU time for a request",
         mean_and_error([a.own_cpu_s / a.requests / (b.own_cpu_s / b.requests)
                         for a, b in pairs]), ""],
        ["collector's CPU, of a core", mean_and_error([a.collector_load() for a, _ in pairs]), ""],
    ])


if __name__ == "__main__":
    if len(sys.argv) != 2 and (len(sys.argv) != 4 or sys.argv[2] != "--share"):
        sys.exit(__doc__)
    for load in (("/brief", "Warp, a span a request"), ("/basket", "Warp, four spans a request")):
        with tempfile.TemporaryDirectory() as scratch:
            if len(sys.argv) == 2:
                main(Build(sys.argv[1]), scratch, *load)
            else:
                share(Build(sys.argv[1]), scratch, *load, float(sys.argv[3]) / 2)
