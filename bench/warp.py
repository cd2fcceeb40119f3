#!/usr/bin/env python3
"""Usage: warp.py BUILD_DIR [--share SECONDS]

What tracing costs the example Warp service. The service has one core to itself; wrk has another,
and the collector may use any core but the service's. Copies of the service take short turns
under load, so that a change in the machine's speed falls on all alike.

--share measures the preloaded service against one that logs to /dev/null, to a few tenths of a
percent. A virtual machine's speed can change by a quarter between two turns, so both copies run at
once on the service's core, where the kernel switches between them every few milliseconds. That
gives their CPU time for a request. Each then runs alone, to see how much of its time it waits for
wrk, which shares a core with the collector. Copies of one program differ, so it uses many pairs.
"""
import contextlib
import http.client
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Iterable, Iterator, Mapping, NamedTuple, Optional, Sequence, Union

from common import Build, free_port, haskell, print_table, status_mb

ROUNDS = 20
TURN_S = 0.2
DELAYS = 20
IDLE_S = 2.0
TOGETHER_S = 0.6
WARM_UP_S = 0.1

CORES = sorted(os.sched_getaffinity(0))
SERVICE_CORES, LOAD_CORES, OTHER_CORES = {CORES[0]}, {CORES[-1]}, set(CORES[1:] or CORES)


class Usage(NamedTuple):
    requests: float
    elapsed_s: float
    own_cpu_s: float
    tracer_cpu_s: float


def cpu_s(tasks: Iterable[Path]) -> float:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


@dataclass
class Service:
    pid: int
    port: int
    rates: list[float] = field(default_factory=list)

    def get(self, path: str) -> bytes:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path)
            return connection.getresponse().read()

    def take_turn(self, wrk: "subprocess.Popen[bytes]") -> None:
        before, start = int(self.get("/count")), time.monotonic()
        wrk.send_signal(signal.SIGCONT)
        time.sleep(TURN_S)
        wrk.send_signal(signal.SIGSTOP)
        elapsed = time.monotonic() - start
        self.rates.append((int(self.get("/count")) - before) / elapsed)

    def tracer_tasks(self) -> list[Path]:
        return [task for task in Path(f"/proc/{self.pid}/task").iterdir()
                if (task / "comm").read_text().startswith("evtap")]

    def tracer_cpu_s(self) -> float:
        return cpu_s(self.tracer_tasks())

    def usage(self) -> Usage:
        own = set(Path(f"/proc/{self.pid}/task").iterdir()) - set(self.tracer_tasks())
        return Usage(int(self.get("/count")), time.monotonic(), cpu_s(own), self.tracer_cpu_s())


def example() -> str:
    return haskell("examples/warp-service.hs")


@contextlib.contextmanager
def serving(program: str, folder: str, options: Sequence[str] = (),
            env: Optional[Mapping[str, str]] = None,
            stderr: Optional[IO[str]] = None) -> Iterator[Service]:
    port = free_port()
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


def start_wrk(stack: contextlib.ExitStack, service: Service,
              path: str) -> "subprocess.Popen[bytes]":
    wrk = stack.enter_context(subprocess.Popen(
        ["wrk", "-t1", "-c32", "-d10m", f"http://127.0.0.1:{service.port}{path}"],
        stdout=subprocess.DEVNULL))
    stack.callback(wrk.kill)
    return wrk


def take_turns(services: Sequence[Service], path: str) -> None:
    with contextlib.ExitStack() as stack:
        turns = []
        for service in services:
            wrk = start_wrk(stack, service, path)
            service.take_turn(wrk)
            service.rates.clear()
            turns.append((service, wrk))
        for _ in range(ROUNDS):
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
        before_s = traced.tracer_cpu_s()
        take_turns([untraced, logging, discarding, recorded, traced], path)
        busy_s, loaded_s = traced.tracer_cpu_s() - before_s, (ROUNDS + 1) * TURN_S
        log_mb = sum(log.stat().st_size for log in Path(folder).glob("*.eventlog")) / 1e6
        log_rate = log_mb * sum(traced.rates) / sum(logging.rates) / loaded_s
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
        ["preloaded", throughput(traced), "97% of that; see --share"],
        ["preloaded and recording", throughput(recorded), "within 15% of that"],
        ["collector's CPU under that load",
         f"{busy_s / loaded_s:.2%} of a core, at {log_rate:.1f} MB/s of log", "3% at 10 MB/s"],
        ["collector's CPU when idle", f"{idle_s / IDLE_S:.2%} of a core", "0.3%"],
        ["delay until `evtap totals` shows a request",
         f"{statistics.median(delays):.1f} ms, at worst {max(delays):.1f} ms", "50 ms"],
        ["added resident memory", f"{added_mb:.1f} MB", "32 MB, plus 2 MiB a capability"],
    ])


def load_together(services: Sequence[Service], path: str, seconds: float) -> list[Usage]:
    with contextlib.ExitStack() as stack:
        for service in services:
            start_wrk(stack, service, path)
        time.sleep(WARM_UP_S)
        before = [service.usage() for service in services]
        time.sleep(seconds)
        after = [service.usage() for service in services]
    return [Usage(*(b - a for a, b in zip(earlier, later)))
            for earlier, later in zip(before, after)]


def compare_pair(build: Build, program: str, folder: str, path: str) -> dict[str, float]:
    with serving(program, folder, ["+RTS", "-l", "-ol/dev/null"]) as discarding, \
            serving(program, folder, env=build.preloaded(folder)) as traced:
        plain, ours = load_together([discarding, traced], path, TOGETHER_S)
        [plain_alone] = load_together([discarding], path, TURN_S)
        [ours_alone] = load_together([traced], path, TURN_S)
        lossless_totals(build, traced.pid)

    cost = ours.own_cpu_s / ours.requests / (plain.own_cpu_s / plain.requests)
    busy = (ours_alone.own_cpu_s / ours_alone.elapsed_s
            / (plain_alone.own_cpu_s / plain_alone.elapsed_s))
    return {
        "the service's CPU time for a request": cost,
        "the time that it is busy, alone on its core": busy,
        "so its throughput (target: 97%)": busy / cost,
        "the collector's CPU time, of the service's": ours.tracer_cpu_s / ours.own_cpu_s,
    }


def share(build: Build, folder: str, path: str, title: str, seconds: float) -> None:
    program, deadline = example(), time.monotonic() + seconds
    pairs: list[dict[str, float]] = []
    os.sched_setaffinity(0, LOAD_CORES)
    while len(pairs) < 3 or time.monotonic() < deadline:
        pairs.append(compare_pair(build, program, folder, path))

    def row(name: str) -> list[str]:
        low, median, high = statistics.quantiles(pair[name] for pair in pairs)
        return [name, f"{median:.1%}", f"{low:.1%} to {high:.1%}"]

    print_table([f"{title}: preloaded, of -ol/dev/null", f"Median of {len(pairs)} pairs",
                 "Middle half"], [row(name) for name in pairs[0]])


if __name__ == "__main__":
    if len(sys.argv) != 2 and (len(sys.argv) != 4 or sys.argv[2] != "--share"):
        sys.exit(__doc__)
    for load in (("/brief", "Warp, a span a request"), ("/basket", "Warp, four spans a request")):
        with tempfile.TemporaryDirectory() as scratch:
            if len(sys.argv) == 2:
                main(Build(sys.argv[1]), scratch, *load)
            else:
                share(Build(sys.argv[1]), scratch, *load, float(sys.argv[3]) / 2)
