#!/usr/bin/env python3
"""What tracing adds to a native program's start, to its forks and to each of its workers."""
import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Mapping

from common import (Build, collector_beside, collector_cpu_ns, print_table, private_mb, run,
                    start_ms, status_mb)

UNTRACED_STARTS = 1000
TRACED_STARTS = 60
FORK_ROUNDS = 5
WORKERS = 100
BUSY_SPANS = 30000  # for each worker, which takes three seconds or more


@dataclass
class Figure:
    title: str
    value: float
    unit: str = ""
    target: float = float("inf")

    def cells(self) -> list[str]:
        measured = f"{self.value:.{0 if self.value % 1 == 0 else 2}f} {self.unit}"
        if self.target == float("inf"):
            return [self.title, measured, "", ""]
        return [self.title, measured, f"{self.target:g} {self.unit}",
                "ok" if self.value <= self.target else "MISSED"]


def median_difference(pairs: list[list[float]]) -> float:
    return statistics.median(traced - plain for plain, traced in pairs)


def time_starts(build: Build, traced: Mapping[str, str]) -> list[Figure]:
    true = [shutil.which("true") or "true"]
    idle = [[start_ms(true, env) for env in (os.environ, traced)] for _ in range(UNTRACED_STARTS)]

    def to_main_and_exit(env: Mapping[str, str]) -> tuple[float, float]:
        started_ns = time.monotonic_ns()
        main_ns = int(run([build.program("family"), "start"], env).split()[1])
        ended_ns = time.monotonic_ns()
        time.sleep(0.01)  # for its collector to end
        return (main_ns - started_ns) / 1e6, (ended_ns - main_ns) / 1e6

    rounds = [[to_main_and_exit(env) for env in (os.environ, traced)] for _ in range(TRACED_STARTS)]
    to_main, to_exit = ([[times[part] for times in pair] for pair in rounds] for part in (0, 1))
    return [Figure("added to a program that traces nothing", median_difference(idle), "ms", 0.15),
            Figure("added before a traced program's main()", median_difference(to_main), "ms", 2),
            Figure("added to its exit, with a snapshot", median_difference(to_exit), "ms")]


def time_forks(build: Build, traced: Mapping[str, str]) -> list[Figure]:
    rounds = [[dict(map(str.split, run([build.program("family"), "forks"], env).splitlines()))
               for env in (os.environ, traced)] for _ in range(FORK_ROUNDS)]

    def ratio(kind: str) -> float:
        return statistics.median(int(ours[kind]) / int(plain[kind]) for plain, ours in rounds)

    return [Figure("fork and exit, untraced",
                   statistics.median(int(plain["silent"]) for plain, _ in rounds) / 1e6, "ms"),
            Figure("fork and exit, traced", ratio("silent"), "x", 1.2),
            Figure("the same with a span in the child", ratio("emitting"), "x")]


@contextmanager
def workers(build: Build, env: Mapping[str, str], spans: int) -> Iterator[tuple[int, list[int]]]:
    """The pids of a parent and of its workers, once they have emitted all their spans."""
    with subprocess.Popen([build.program("family"), "workers", str(WORKERS), str(spans)], env=env,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout
        pids: list[int] = []
        while len(pids) < WORKERS:
            name, number = parent.stdout.readline().split()
            pids += [int(number)] * (name == "worker")
        time.sleep(0.3)
        yield parent.pid, pids
        parent.communicate()


def weigh_idle_workers(build: Build, traced: Mapping[str, str]) -> list[Figure]:
    """A worker's share of the collector's memory counts as its own."""
    def weigh(env: Mapping[str, str]) -> tuple[int, float]:
        with workers(build, env, 10) as (parent, pids):
            collector = collector_beside(parent)
            return (sum(len(os.listdir(f"/proc/{pid}/task")) for pid in pids),
                    sum(map(private_mb, pids)) + (status_mb(collector) if collector else 0))

    (plain_threads, plain_mb), (threads, memory_mb) = weigh(os.environ), weigh(traced)
    return [Figure("threads added to an idle worker", (threads - plain_threads) / WORKERS, "", 0),
            Figure("memory added, with its share of the collector",
                   (memory_mb - plain_mb) * 1024 / WORKERS, "KB", 256)]


def weigh_collector(build: Build, traced: Mapping[str, str]) -> list[Figure]:
    with workers(build, traced, BUSY_SPANS) as (parent, pids):
        collector = collector_beside(parent) or sys.exit("there is no collector beside the host")
        peak_mb, cpu_ns = status_mb(collector, "VmHWM"), collector_cpu_ns(parent)
        counted = sum(row["count"] for pid in pids for row in build.totals(pid)["spans"])
    emitted = WORKERS * BUSY_SPANS
    return [Figure(f"the collector of {WORKERS} busy workers, at most", peak_mb, "MB", 64),
            Figure("its CPU time for each span", cpu_ns / emitted, "ns"),
            Figure(f"spans miscounted, of {emitted:,}", abs(emitted - counted), "", 0)]


PARTS = {"starts": time_starts, "forks": time_forks, "idle": weigh_idle_workers,
         "busy": weigh_collector}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Build, metavar="BUILD_DIR")
    parser.add_argument("--check", action="store_true", help="fail if a target is missed")
    parser.add_argument("--only", choices=PARTS, action="append")
    arguments = parser.parse_args()
    figures = []
    for part in arguments.only or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            figures += PARTS[part](arguments.build, arguments.build.preloaded(Path(scratch)))
    print_table(["Beside a native host", "Measured", "Target", ""],
                [row.cells() for row in figures])
    return int(arguments.check and any(row.value > row.target for row in figures))


if __name__ == "__main__":
    sys.exit(main())
