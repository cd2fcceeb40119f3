#!/usr/bin/env python3
"""What a native span costs, beside its clock reads and beside other tracers.

Set TRACY_PREFIX to where Tracy's client library is installed to include it.
"""
import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, Mapping, Optional

from common import ROOT, Build, Command, collector_cpu_ns, print_table, run, traced_mb

LOADS = (("nested", 100, "one thread, nested spans"),  # with millions of spans
         ("random", 100, "one thread, 200 sites nested at random"),
         ("pair", 4, "two threads in turn, 400 ns of work a span"))
IDLE_SECONDS = 3
TRIES = 2
OPENTELEMETRY = Path("/usr/include/opentelemetry/sdk")

# A peer sees no network and no daemon of the machine's, and its own daemons end with it.
ISOLATED = ("unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child",
            "sh", "-ec", 'mount -t tmpfs none /run; mount -t tmpfs none /dev/shm; exec "$@"', "-")

LTTNG_SESSION = """
{
    lttng-sessiond --daemonize --no-kernel --group=root
    lttng create bench --output="$LTTNG_HOME/trace"
    for kind in named numbered; do
        lttng enable-channel --userspace --subbuf-size=4M --num-subbuf=8 $kind
        lttng enable-event --userspace --channel=$kind bench:$kind
    done
    lttng add-context --userspace --channel=named --type=vtid
    lttng start
} >/dev/null
"$1"
lttng stop >/dev/null
lttng list bench | awk '/Discarded events:/ { sum += $3 } END { print "discarded", sum }'
"""

Figures = dict[str, float]


def parse(text: str) -> Figures:
    return {name: float(value) for name, value in map(str.split, text.splitlines())}


@contextmanager
def finished(command: Command,
             env: Optional[Mapping[str, str]] = None) -> Iterator[tuple[int, Figures]]:
    """Gives the pid and the figures of a load that has done its work and is still there."""
    with subprocess.Popen([str(word) for word in command], env=env, text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        figures: Figures = {}
        while "spans" not in figures:
            line = process.stdout.readline()
            if not line:
                sys.exit(f"{command[0]} ended early")
            figures.update(parse(line))
        yield process.pid, figures


def untraced(command: Command) -> Figures:
    with finished(command) as (pid, figures):
        return {**figures, "peak_mb": traced_mb(pid, "VmHWM")}


def traced(build: Build, command: Command, env: Mapping[str, str]) -> Optional[Figures]:
    """The first of a few runs in which the analyzer counted every span, if there is one."""
    for _ in range(TRIES):
        with finished(command, env) as (pid, figures):
            time.sleep(0.2)
            figures["peak_mb"] = traced_mb(pid, "VmHWM")
            figures["cpu_ns"] = collector_cpu_ns(pid)
            totals = build.totals(pid)
        counted = sum(row["count"] for row in totals["spans"])
        if counted == figures["spans"] and not totals["lost_events"]:
            return figures
    return None


def cost(build: Build, command: Command, env: Mapping[str, str]) -> Optional[float]:
    figures = traced(build, command, env)
    return figures["cost"] if figures else None


def lttng_costs(build: Build, scratch: str) -> dict[str, Optional[float]]:
    figures = parse(run([*ISOLATED, "sh", "-ec", LTTNG_SESSION, "-", build.program("spans_lttng")],
                        {**os.environ, "LTTNG_HOME": scratch}))
    kinds = {"LTTng-UST, name and thread": "named", "LTTng-UST, a bare number": "numbered"}
    return {row: None if figures["discarded"] else figures[kind] for row, kind in kinds.items()}


def tracy_cost(prefix: Path, scratch: str) -> float:
    program = Path(scratch, "spans_tracy")
    run(["c++", "-O2", "-DTRACY_ENABLE", f"-I{ROOT}", f"-I{prefix}/include/tracy",
         ROOT / "bench" / "spans_cxx.cpp", "-o", program, f"-L{prefix}/lib",
         f"-Wl,-rpath,{prefix}/lib", "-lTracyClient"])
    return untraced([*ISOLATED, program])["cost"]


def peer_costs(build: Build, scratch: str) -> dict[str, Optional[float]]:
    costs: dict[str, Optional[float]] = {}
    if subprocess.run([*ISOLATED, "true"], check=False).returncode:
        print("no peers: they need namespaces of their own", file=sys.stderr)
        return costs
    if build.program("spans_lttng").exists() and shutil.which("lttng-sessiond"):
        costs.update(lttng_costs(build, scratch))
    else:
        print("no LTTng-UST: it needs liblttng-ust-dev and lttng-tools", file=sys.stderr)
    if prefix := os.environ.get("TRACY_PREFIX"):
        costs["Tracy, no viewer"] = tracy_cost(Path(prefix), scratch)
    return costs


def compare_costs(build: Build, scratch: str) -> bool:
    """Prints the costs, and returns whether a span's is within twice that of its clock reads."""
    spans, env = build.program("spans"), build.preloaded(scratch)
    clocks = untraced([spans, "clocks"])
    clock_ns = clocks.get("tsc", clocks["monotonic"])
    span_ns = cost(build, [spans, "scope"], env)
    costs = {
        **({"two rdtsc": clock_ns} if "tsc" in clocks else {}),
        "two clock_gettime": clocks["monotonic"],
        "evtap, C": span_ns,
        "evtap, C++": cost(build, [build.program("spans_cxx")], env),
        "evtap_trace": cost(build, [spans, "text"], env),
        "evtap, portable ring": cost(build, [spans, "scope"],
                                     {**env, "GLIBC_TUNABLES": "glibc.pthread.rseq=0"}),
        "evtap, library absent": untraced([spans, "scope"])["cost"],
        **peer_costs(build, scratch),
    }
    print_table(["One span", "ns", "x its clock reads", "x evtap"], [
        [name, f"{ns:.2f}", f"{ns / clock_ns:.2f}", f"{ns / span_ns:.2f}" if span_ns else ""]
        if ns else [name, "lost events", "", ""] for name, ns in costs.items()])
    return span_ns is not None and span_ns <= 2 * clock_ns


def opentelemetry_cost(scratch: str) -> Optional[float]:
    program = Path(scratch, "spans_otel")
    run(["c++", "-O2", "-std=c++17", f"-I{ROOT}", ROOT / "bench" / "spans_otel.cpp", "-o", program,
         *(f"-lopentelemetry_{part}" for part in ("trace", "resources", "common"))])
    figures = untraced([program])
    return None if figures["discarded"] else figures["cost"]


def compare_attributes(build: Build, scratch: str) -> None:
    spans, env = build.program("spans"), build.preloaded(scratch)
    three = traced(build, [spans, "three"], env)
    three_ns = three["cost"] if three else None
    rows = [("EVTAP_NUMBER", cost(build, [spans, "number"], env), "5"),
            ("EVTAP_TEXT, 40 bytes", cost(build, [spans, "words"], env), "10"),
            ("a span with three", three_ns, ""),
            ("the collector, for that span", three["cpu_ns"] / three["spans"] if three else None,
             "")]
    if not OPENTELEMETRY.exists():
        print("no OpenTelemetry: it needs opentelemetry-cpp-dev", file=sys.stderr)
    else:
        rows.append(("that span in opentelemetry-cpp, batched", opentelemetry_cost(scratch),
                     f"over {10 * three_ns:.0f}" if three_ns else ""))
    print_table(["Attributes", "ns", "target"],
                [[name, f"{ns:.1f}" if ns else "lost events", target] for name, ns, target in rows])


def measure_collector(build: Build, scratch: str) -> None:
    spans, env = build.program("spans"), build.preloaded(scratch)
    bare_mb = untraced([spans, "idle"])["peak_mb"]
    with finished([spans, "idle"], env) as (pid, _):
        time.sleep(IDLE_SECONDS)
        before_ns = collector_cpu_ns(pid)
        time.sleep(IDLE_SECONDS)
        share = (collector_cpu_ns(pid) - before_ns) / (IDLE_SECONDS * 1e9)
        print(f"Idle, the collector takes {share:.2%} of a core, "
              f"and {traced_mb(pid) - bare_mb:.1f} MB.\n")

    rows = []
    recording = Path(scratch) / "spans.eventlog"
    for load, millions, title in LOADS:
        for settings in (dict[str, str](), {"EVTAP_RECORD": str(recording)}):
            row = [title + ", recorded" * bool(settings)]
            figures = traced(build, [spans, load, millions], {**env, **settings})
            if not figures or (settings and not build.totals(recording)["complete"]):
                rows.append([*row, "lost events", "", "", ""])
                continue
            size = f"{recording.stat().st_size / figures['spans']:.1f}" if settings else ""
            rows.append([*row, f"{figures['cost']:.1f}",
                         f"{figures['cpu_ns'] / figures['spans']:.1f}", size,
                         f"{figures['peak_mb'] - bare_mb:.1f}"])
            recording.unlink(missing_ok=True)
    print_table(["Flat out, none lost", "ns a span", "collector's ns", "bytes", "added MB"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Build, metavar="BUILD_DIR")
    parser.add_argument("--check", action="store_true",
                        help="fail if a span costs over twice its two clock reads")
    parser.add_argument("--only", choices=["costs", "attributes", "collector"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cheap = arguments.only not in (None, "costs") or compare_costs(arguments.build, scratch)
        if arguments.only in (None, "attributes"):
            compare_attributes(arguments.build, scratch)
        if arguments.only in (None, "collector"):
            measure_collector(arguments.build, scratch)
    if arguments.check and not cheap:
        print("a span costs over twice its clock reads, or events were lost", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
