#!/usr/bin/env python3
"""What a call costs in a program built with -finstrument-functions, beside uftrace."""
import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Optional

from common import Build, collector_cpu_ns, print_table

TRIES = 3
DEPTHS = (1, 20, 1000)
TARGET = 3


def untraced(command: list[str]) -> float:
    output = subprocess.run(command, input="", stdout=subprocess.PIPE, text=True, check=True)
    return float(output.stdout.split()[0])


def under_uftrace(command: list[str], scratch: str, *options: str) -> float:
    data = Path(scratch) / "uftrace.data"
    cost_ns = untraced(["uftrace", "record", "--no-libcall", "--no-event", "--max-stack=2048",
                        f"--data={data}", *options, *command])
    shutil.rmtree(data)
    return cost_ns


def under_evtap(build: Build, command: list[str], scratch: str,
                **settings: str) -> Optional[tuple[float, float]]:
    """What a call costs its thread and the collector. None unless all were counted."""
    with subprocess.Popen(command, env={**build.preloaded(scratch), **settings}, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        cost_ns, calls = process.stdout.readline().split()
        time.sleep(0.2)
        collector_ns = collector_cpu_ns(process.pid)
        totals = build.totals(process.pid)
    counted = sum(row["count"] for row in totals["spans"] if row["name"] == "work")
    if totals["lost_events"] or counted != (0 if settings else int(calls)):
        return None
    return float(cost_ns), collector_ns / int(calls)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Build, metavar="BUILD_DIR")
    parser.add_argument("--check", action="store_true",
                        help=f"fail unless a traced call is {TARGET} times cheaper")
    arguments = parser.parse_args()
    if not shutil.which("uftrace"):
        print("uftrace is not installed", file=sys.stderr)
        return 1
    cases: list[tuple[str, int, dict[str, str], list[str]]] = [
        (f"traced, {depth} deep", depth, {}, []) for depth in DEPTHS]
    cases += [
        ("filtered by name", 1, {"EVTAP_SKIP": "work"}, ["--notrace=work"]),
        ("filtered by depth", 1, {"EVTAP_DEPTH": "1"}, ["--depth=1"])]
    rows, cheap = [], True
    with tempfile.TemporaryDirectory() as scratch:
        for title, depth, settings, options in cases:
            command = [str(arguments.build.program("calls")), str(depth)]
            bare_ns = untraced(command)
            runs = [under_evtap(arguments.build, command, scratch, **settings)
                    for _ in range(TRIES)]
            ours = min(filter(None, runs), default=None)
            peer_ns = under_uftrace(command, scratch, *options)
            if not ours:
                rows.append([title, f"{bare_ns:.1f}", "lost events", "", f"{peer_ns:.1f}", ""])
                cheap = False
                continue
            cheap &= bool(settings) or peer_ns >= TARGET * ours[0]
            rows.append([title, *(f"{ns:.1f}" for ns in (bare_ns, *ours, peer_ns)),
                         f"{peer_ns / ours[0]:.1f}x"])
    print_table(["ns a call", "libc's empty hooks", "evtap", "its collector", "uftrace", "ratio"],
                rows)
    return int(arguments.check and not cheap)


if __name__ == "__main__":
    sys.exit(main())
