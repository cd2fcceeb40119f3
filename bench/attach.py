"""Tapping from outside: the time to first figures, the delay, and the cost to the program."""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from common import Build, Command, haskell, print_table


def static(source: str) -> str:
    return haskell(source, "-rtsopts", "-optl-static", "-optl-pthread")


@contextmanager
def started(command: Command) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def ask(process: "subprocess.Popen[str]", line: str) -> str:
    assert process.stdin and process.stdout
    print(line, file=process.stdin, flush=True)
    return process.stdout.readline()


def best_ms(command: Command) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run([str(word) for word in command], stdout=subprocess.DEVNULL,
                       stderr=subprocess.DEVNULL)
        return 1000 * (time.perf_counter() - start)
    return min(once() for _ in range(3))


def first_figures(build: Build, program: str) -> None:
    rows = []
    for name, requests, heap_mb in [("young", 100, 0), ("young, 2 GB heap", 100, 2000),
                                    ("old", 1000000, 0), ("old, 2 GB heap", 1000000, 2000)]:
        with started([program, "+RTS", "-l", "-N2", "-qg", "-ollog"]) as process:
            ask(process, f"hold {heap_mb}")
            ask(process, f"serve {requests}")
            assert build.totals(process.pid)["spans"][0]["count"] == 2 * requests
            attach = best_ms([build.evtap, "totals", process.pid])
            file = best_ms([build.evtap, "totals", "log"])
            rows.append([name, f"{os.path.getsize('log') / 1e6:.0f} MB", f"{attach:.0f} ms",
                         f"{file:.0f} ms"])
    print_table(["Process", "Log", "Attach to first figures", "Reading its file"], rows)


def delay(build: Build, program: str) -> None:
    """From asking for a span until a command has shown it, the command's start-up included."""
    delays = []
    with started([build.evtap, "run", program]) as process:
        pid = int(ask(process, "pid"))
        time.sleep(0.2)
        for count in range(1, 31):
            start = time.perf_counter()
            ask(process, "serve 1")
            while sum(row["count"] for row in build.totals(pid)["spans"]) < count:
                pass
            delays.append(1000 * (time.perf_counter() - start))
    print_table(["Delay", "Median", "Worst"],
                [["evtap run", f"{statistics.median(delays):.0f} ms", f"{max(delays):.0f} ms"]])


def throughput(build: Build, program: str) -> None:
    """They take turns, each far longer than a poll. The second plain one shows the noise."""
    def seconds(process: "subprocess.Popen[str]") -> float:
        return float(json.loads(ask(process, "work 100000")))

    with started([program, "+RTS", "-l", "-olplain"]) as plain, \
            started([program, "+RTS", "-l", "-olagain"]) as again, \
            started([program, "+RTS", "-l", "-olwatched"]) as watched, \
            started([build.evtap, "run", program]) as under_run:
        ask(watched, "pid")
        with started([build.evtap, "totals", "--for", "1h", watched.pid]):
            rounds = [[seconds(each) for each in (plain, again, watched, under_run)]
                      for _ in range(9)]
    names = ["plain +RTS -l", "plain again", "attached", "evtap run"]
    print_table(["Program", "Requests a second", "Of plain +RTS -l"],
                [[name, f"{100000 / statistics.median(times[i] for times in rounds):,.0f}",
                  f"{statistics.median(times[0] / times[i] for times in rounds):.1%}"]
                 for i, name in enumerate(names)])


def main() -> None:
    build, program = Build(sys.argv[1]), static("bench/attach.hs")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(Path(folder))
        first_figures(build, program)
        delay(build, program)
        throughput(build, program)


if __name__ == "__main__":
    main()
