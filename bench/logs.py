"""Times each command on real logs, on every CPU and on one, beside `ghc-events inc`.

Usage: logs.py BUILD [NAME...]      The logs are made on first use, and kept in BUILD/logs.
The name `zstd` stands for the usual log, compressed.
"""
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, Sequence

from common import Build, Command, haskell, print_table, run


class Log(NamedTuple):
    name: str
    command: str  # a program of this folder, and its arguments
    capabilities: int
    commands: Sequence[str]


EVERYTHING = ("totals", "report --totals", "report", "dump", "check", "snapshot",
              "record -o /dev/null")
TABLES = ("totals", "report --totals")
LOGS = (
    Log("pool", "pool 270000", 2, EVERYTHING),
    Log("usual", "workload 730000 8 plain", 2, TABLES),
    Log("tiny", "workload 100 8 plain", 2, EVERYTHING),
    Log("tenfold", "workload 7300000 8 plain", 2, ("totals", "report")),
    Log("subscripts", "workload 1000000 8 subscripts", 2, TABLES),
    Log("labels", "workload 730000 100000 plain", 2, TABLES),
    Log("capabilities", "workload 730000 8 plain", 64, TABLES),
)


def make_log(build: Build, log: Log) -> Path:
    path = build.folder / "logs" / f"{log.name}.eventlog"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        name, *arguments = log.command.split()
        run([haskell(f"bench/{name}.hs", "-rtsopts"), *arguments, "+RTS", "-l", f"-ol{path}.new",
             "-qg", f"-N{log.capabilities}"])
        path.with_suffix(".eventlog.new").rename(path)
    return path


def measure(command: Command, runs: int) -> tuple[float, float]:
    """The best time in seconds, and the peak resident memory in MB."""
    words = [str(word) for word in command]
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder) / "peak"
        times = []
        for prefix in [["/usr/bin/time", "-f%M", f"-o{peak}"]] + [[]] * (runs - 1):
            started = time.perf_counter()
            subprocess.run(prefix + words, cwd=folder, stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - started)
        return min(times), int(peak.read_text()) / 1024


def time_compressed(build: Build, plain: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder) / "log.zst"
        run(["zstd", "-q", plain, "-o", packed])
        peers = [measure(["zstd", "-qt", packed], 7)[0],
                 measure([build.evtap, "totals", plain], 7)[0]]
        seconds, peak_mb = measure([build.evtap, "totals", packed], 7)
    print_table(["Log", "`zstd -t`", "`totals`, plain", "`totals`, .zst", "Peak memory"],
                [[plain.stem, *(f"{took * 1e3:.0f} ms" for took in peers),
                  f"{seconds * 1e3:.0f} ms, {seconds / max(peers):.2f}x", f"{peak_mb:.0f} MB"]])


def main() -> None:
    build = Build(sys.argv[1])
    one_cpu = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    rows = []
    for log in LOGS:
        if log.name not in (sys.argv[2:] or [log.name]):
            continue
        path = make_log(build, log)
        size_mb = path.stat().st_size / 1e6
        peer, _ = measure(["ghc-events", "inc", path], 7 if size_mb < 1 else 1)
        for command in log.commands:
            seconds, peak_mb = measure([build.evtap, *command.split(), path], 7)
            alone, _ = measure([*one_cpu, build.evtap, *command.split(), path], 7)
            rows.append([f"{log.name}, {size_mb:.4g} MB", f"`{command}`", f"{peer * 1e3:.0f} ms",
                         *(f"{took * 1e3:.1f} ms, {peer / took:.0f}x" for took in (seconds, alone)),
                         f"{peak_mb:.0f} MB"])
    print_table(["Log", "Command", "`ghc-events inc`", "evtap", "On one CPU", "Peak memory"], rows)
    if "zstd" in (sys.argv[2:] or ["zstd"]):
        time_compressed(build, make_log(build, LOGS[1]))


if __name__ == "__main__":
    main()
