"""Usage: hooks.py BUILD

What the socket hooks and the collector take for a request, and how much memory. Most rows have no
kernel behind read() and write(), whose own time would hide a few nanoseconds.
"""
import contextlib
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Iterator, NamedTuple

from common import Build, collector_cpu_ns, print_table, traced_mb

PAIRS = 5
CORES = sorted(os.sched_getaffinity(0))

# The least that times a request from its read to its write.
SCRIPT = """
tracepoint:syscalls:sys_exit_read /pid == PID/ { @start[tid] = nsecs; }
tracepoint:syscalls:sys_exit_write /pid == PID && @start[tid]/ {
    @took = hist(nsecs - @start[tid]); delete(@start[tid]);
}
interval:ms:100 { printf("on\\n"); }
"""


class Cost(NamedTuple):
    thread_ns: float
    collector_ns: float = 0
    memory_mb: float = 0


@contextlib.contextmanager
def bpftrace(pid: int) -> Iterator[None]:
    with subprocess.Popen(["bpftrace", "-B", "line", "-e", SCRIPT.replace("PID", str(pid))],
                          stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdout
        if "on\n" not in peer.stdout:
            raise ChildProcessError
        try:
            yield
        finally:
            peer.terminate()
            peer.communicate()


def measure(build: Build, tracer: str, work: str, connections: int, rounds: int) -> Cost:
    with tempfile.TemporaryDirectory() as out, subprocess.Popen(
            [build.program("hooks"), work, str(connections), str(rounds)], text=True,
            env=build.preloaded(out) if tracer == "evtap" else None,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdin and server.stdout
        server.stdout.readline()
        os.sched_setaffinity(server.pid, CORES[:1])
        before_ns = collector_cpu_ns(server.pid)
        with bpftrace(server.pid) if tracer == "bpftrace" else contextlib.nullcontext():
            print(file=server.stdin, flush=True)
            thread_ns, count = map(float, server.stdout.readline().split())
        if tracer != "evtap" or work == "file":
            return Cost(thread_ns)
        time.sleep(0.1)
        totals = build.totals(server.pid)
        if totals["lost_events"] or sum(row["count"] for row in totals["spans"]) != count:
            sys.exit(f"hooks.py: {work} lost requests, so the costs would mean nothing")
        return Cost(thread_ns, (collector_cpu_ns(server.pid) - before_ns) / count,
                    traced_mb(server.pid, "VmHWM"))


def added(build: Build, work: str, tracer: str = "evtap", connections: int = 1,
          rounds: int = 50) -> Cost:
    """Medians of pairs of runs, with the untraced run's time taken off."""
    costs = []
    for _ in range(PAIRS):
        plain, traced = (measure(build, way, work, connections, rounds) for way in ("", tracer))
        costs.append(traced._replace(thread_ns=traced.thread_ns - plain.thread_ns))
    return Cost(*(statistics.median(column) for column in zip(*costs)))


def beside_bpftrace(build: Build) -> str:
    ours_ns = added(build, "kernel").thread_ns
    if not os.geteuid() and shutil.which("bpftrace"):
        with contextlib.suppress(ChildProcessError):
            theirs_ns = added(build, "kernel", "bpftrace").thread_ns
            return f"{ours_ns:.0f} ns; bpftrace {theirs_ns:.0f} ns, {theirs_ns / ours_ns:.1f}x"
    return f"{ours_ns:.0f} ns; bpftrace cannot run here"


def main(build: Build) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    short, browser = added(build, "short", rounds=250), added(build, "browser")
    crowd = measure(build, "evtap", "short", 10_000, 500)
    paths = measure(build, "evtap", "paths", 1, 500)
    print_table(["Requests with no code", "Measured", "Target"], [
        ["a call on a descriptor that is not followed",
         f"{added(build, 'file').thread_ns / 2:.1f} ns", "3 ns"],
        ["added to the serving thread, for a request as wrk sends it",
         f"{short.thread_ns:.0f} ns", "150 ns"],
        ["for a browser's request, of 11 headers", f"{browser.thread_ns:.0f} ns", ""],
        ["with real system calls", beside_bpftrace(build), "5x less"],
        ["the collector, for a request", f"{short.collector_ns:.0f} ns", "300 ns"],
        *([f"more memory with {what}",
           f"{cost.memory_mb - short.memory_mb:.1f} MB; collector {cost.collector_ns:.0f} ns",
           "16 MB"] for what, cost in (("10,000 connections", crowd), ("a million paths", paths))),
    ])


if __name__ == "__main__":
    main(Build(sys.argv[1]))
