"""Drives tests/programs/host.c."""
import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import (PIPES, collector_of, complaints, evtap, halt, not_sanitized, preloaded,
                     program, run, spans, totals)

HOST = program("host")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
plain_build = not_sanitized("its runtime has hooks and limits, and locks that a fork leaves held")


def run_host(*steps, status=0, **settings):
    return run([HOST, *steps], status=status, env=preloaded(**settings))


def start_host(spawn, *steps, before=(), **settings):
    """Returns once the host has reached its first `rest`; `resting` is the pid that has."""
    host = spawn([*before, HOST, *steps], env=preloaded(**settings), **PIPES)
    host.resting = int(host.stdout.readline())
    return host


def resume(host):
    """Lets it go on to its next `rest`."""
    host.stdin.write("\n")
    host.stdin.flush()
    host.resting = int(host.stdout.readline())


def finish(host):
    """Lets it run to its end, and returns its complaints."""
    out, err = host.communicate("\n", timeout=30)
    assert (host.returncode, out) == (0, ""), err
    return err and complaints(err)


@contextmanager
def collector_stopped(pid):
    collector = collector_of(pid)
    halt(collector)
    try:
        yield
    finally:
        os.kill(collector, signal.SIGCONT)


def work_count(pid, **options):
    return spans(totals(pid, **options))["work"]["count"]


def has_socket(pid):
    """Whether it is traced by the library or by `evtap run`, as opposed to only keeping a log."""
    return evtap("set", pid, status=None).returncode == 0


def files(folder="."):
    return sorted(os.listdir(folder))


def snapshots(pid, *numbers, last=None):
    """The names of their files. `last` is the one at exit, which by default has no eventlog."""
    names = [f"{number}.{kind}" for number in numbers
             for kind in ("timed.svg", "totals.txt", "eventlog")]
    if last is not None:
        names += [f"{last}.timed.svg", f"{last}.totals.txt"]
    return sorted(f"host.{pid}.{name}" for name in names)


def status_field(task, name):
    return re.search(rf"^{name}:\s*(\S+)", Path(f"/proc/{task}/status").read_text(), re.M)[1]
