"""Times the start-up of evtap, and each command on each live source.

Usage: commands.py BUILD
"""
import contextlib
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Iterator

from common import Build, print_table, run, start_ms
from logs import LOGS, make_log, measure
from warp import example, serving

STARTS = 400
LIVE_COMMANDS = ("totals", "totals --json", "snapshot", "dump", "check", "report --totals",
                 "report --html", "report --chrome")


def time_start_up(build: Build) -> None:
    true, plain = [shutil.which("true") or "true"], dict(os.environ)
    cases = {"`true`": (true, plain),
             "`evtap --version`": ([str(build.evtap), "--version"], plain)}
    rounds = [[start_ms(*case) for case in cases.values()] for _ in range(STARTS)]
    medians = [statistics.median(times) for times in zip(*rounds)]
    print_table(["Start-up", "Median", "Over `true`"],
                [[name, f"{ms:.2f} ms", f"{ms - medians[0]:.2f} ms"]
                 for name, ms in zip(cases, medians)])


@contextlib.contextmanager
def relaying(log: Path, path: str) -> Iterator[str]:
    """Sends the whole log to each client of a Unix socket."""
    def serve(listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as client, log.open("rb") as source:
                    client.sendfile(source)

    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        yield f"unix:{path}"


def time_live(build: Build, folder: str) -> None:
    program = example()
    log = make_log(build, LOGS[0])
    with serving(program, folder, env=build.preloaded(folder)) as preloaded, \
            serving(program, folder, ["+RTS", "-l"]) as logging, \
            relaying(log, f"{folder}/socket") as address:
        for service in (preloaded, logging):
            run(["wrk", "-t1", "-c8", "-d1s", f"http://127.0.0.1:{service.port}/basket"])

        def cell(*words: str) -> str:
            try:
                return f"{measure(words, 3)[0] * 1e3:.0f} ms"
            except subprocess.CalledProcessError as error:
                return f"status {error.returncode}"

        evtap = str(build.evtap)
        rows = [[f"`{command}`",
                 *(cell(evtap, *command.split(), str(target))
                   for target in (preloaded.pid, logging.pid, address)),
                 cell("sh", "-c", f'cat "$1" | "$0" {command} -', evtap, str(log)),
                 cell(evtap, *command.split(), str(log))]
                for command in LIVE_COMMANDS]
    print_table(["Command", "Preloaded, after 1 s of load", "Attached, likewise", "Socket, 100 MB",
                 "Pipe, 100 MB", "File, 100 MB"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_start_up(Build(sys.argv[1]))
        time_live(Build(sys.argv[1]), scratch)
