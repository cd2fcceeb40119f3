"""Usage: probes.py BUILD. What a uprobe span costs its program, beside bpftrace. Needs root."""
import json
import os
import re
import shutil
import subprocess
import sys
import time
from typing import Optional

from common import Build, Command, print_table

CALLS = 10_000
ROUNDS = 7
ATTACHED_NS = 100  # a call takes longer than this only under a probe

BPFTRACE = """
uprobe:{path}:{function} {{ @start[tid] = nsecs; }}
uretprobe:{path}:{function} /@start[tid]/ {{
    $ns = nsecs - @start[tid]; @ns = hist($ns); @all = stats($ns); delete(@start[tid]);
}}"""


def measure(build: Build, function: str, tracer: str) -> Optional[tuple[float, float]]:
    """The nanoseconds that a call takes, and that the tracer finds inside the span."""
    path = build.program("probes")
    with subprocess.Popen([path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as host:
        def call(count: int) -> float:
            assert host.stdin and host.stdout
            print(count, function, file=host.stdin, flush=True)
            return float(host.stdout.readline())

        command: Command = (
            [build.evtap, "totals", "--json", host.pid, "--uprobe", function] if tracer == "evtap"
            else [tracer, "-p", host.pid, "-e", BPFTRACE.format(path=path, function=function)])
        with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE,
                              text=True) as watcher:
            while min(call(10), call(10)) < ATTACHED_NS:
                if watcher.poll() is not None:
                    return None
                time.sleep(0.05)
            time.sleep(0.3)
            call_ns = min(call(CALLS) for _ in range(ROUNDS))
            watcher.terminate()
            try:
                output = watcher.communicate(timeout=10)[0]
            finally:
                watcher.kill()
    if tracer == "evtap":
        figures = json.loads(output)
        count = figures["spans"][0]["count"]
        inside_ns = figures["spans"][0]["total_ns"] / count
        assert not figures["lost_events"]
    else:
        count, inside_ns = map(int, re.findall(r"count (\d+), average (\d+)", output)[0])
    assert count >= CALLS * ROUNDS
    return call_ns, inside_ns


def main() -> None:
    if os.geteuid() or not shutil.which("bpftrace"):
        print("probes: skipped, as it needs root and bpftrace")
        return
    build = Build(sys.argv[1])
    rows = []
    for function, kind in ("closed", "cannot unwind"), ("calls_out", "may unwind"):
        ours, theirs = (measure(build, function, tracer) for tracer in ("evtap", "bpftrace"))
        if not ours or not theirs:
            print("probes: skipped, as they cannot be set here")
            return
        rows.append([kind, *(f"{ns:.0f}" for ns in (*ours, *theirs)), f"{ours[0] / theirs[0]:.2f}"])
    print_table(["A function that", "evtap, ns a call", "inside", "bpftrace, ns a call", "inside",
                 "ratio"], rows)


if __name__ == "__main__":
    main()
