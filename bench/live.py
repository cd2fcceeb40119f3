"""Usage: live.py BUILD [SECONDS]

Times each command on a live service under load, with every default on. Each service comes in a
usual size and at ten times that. The load first runs for SECONDS, 60 by default, to fill the
history. A cell has the command's median time, and the CPU time that it costs the collector.
"""
import contextlib
import statistics
import subprocess
import sys
import time
import urllib.request
from typing import Callable, Iterator

from common import Build, collector_cpu_ns, free_port, print_table, traced_mb
from services import Traced, expect, loading, traced_nginx, traced_warp

RUNS = 5
COMMANDS = ("totals", "totals --json", "threads", "profile", "snapshot", "snapshot --html")


def cell(service: Traced, action: Callable[[], object], steady_share: float) -> str:
    times, costs = [], []
    for _ in range(RUNS):
        started, before_ns = time.perf_counter(), collector_cpu_ns(service.pid)
        action()
        times.append(time.perf_counter() - started)
        costs.append((collector_cpu_ns(service.pid) - before_ns) / 1e9 - times[-1] * steady_share)
    return "; ".join(f"{max(statistics.median(each), 0) * 1e3:.0f} ms" for each in (times, costs))


def share_of_a_core(service: Traced, seconds: float) -> float:
    before_ns = collector_cpu_ns(service.pid)
    time.sleep(seconds)
    return (collector_cpu_ns(service.pid) - before_ns) / 1e9 / seconds


@contextlib.contextmanager
def exporter(service: Traced) -> Iterator[Callable[[], object]]:
    address = f"127.0.0.1:{free_port()}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scrape() -> bool:
        with contextlib.suppress(OSError), direct.open(f"http://{address}/metrics") as response:
            return b"GET /" in response.read()
        return False

    with subprocess.Popen([service.build.evtap, "metrics", *service.target(), "--listen", address],
                          stderr=subprocess.DEVNULL) as process:
        try:
            expect(scrape, "the metrics")
            yield scrape
        finally:
            process.terminate()


def column(service: Traced, routes: int, connections: int, seconds: float) -> list[str]:
    def command(words: str) -> str:
        def action() -> None:
            subprocess.run([service.build.evtap, *words.split(), *service.target()], check=True,
                           cwd=service.folder, capture_output=True)

        try:
            return cell(service, action, steady)
        except subprocess.CalledProcessError:
            return "-"  # it does not apply, as `profile` with no samples

    with loading(service, connections, routes, delay_ms=connections):
        time.sleep(seconds)
        steady = share_of_a_core(service, 3)
        cells = [f"{steady:.1%}", f"{traced_mb(service.pid):.0f} MB", *map(command, COMMANDS)]
        with exporter(service) as scrape:
            cells += [cell(service, scrape, steady), f"{share_of_a_core(service, 3):.1%}"]
    return [*cells, f"{service.totals()['lost_events']:,}"]


def main(build: Build, seconds: float) -> None:
    columns = {}
    for size in (1, 10):
        with traced_warp(build, {}) as service:
            columns[f"Warp: {100 * size} routes and connections"] = column(
                service, 100 * size, 100 * size, seconds)
        with traced_nginx(build, 4 * size, {}) as service:
            columns[f"nginx: {4 * size} workers, {100 * size} routes"] = column(
                service, 100 * size, 100 * size, seconds)
    names = ["the collector's share of a core", "resident memory, with the service's",
             *(f"`{words}`" for words in COMMANDS), "a scrape of `metrics`",
             "the collector's share while `metrics` runs", "events lost"]
    print_table(["1,000 requests a second", *columns], list(zip(names, *columns.values())))


if __name__ == "__main__":
    main(Build(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 60)
