"""Drives tests/programs/parrot.c, and makes a log whose figures are known."""
import subprocess

from harness import is_ready, preloaded, program, wait_for
from synthetic import MS, Log

PARROT = program("parrot")


def start_parrot(spawn, name="parrot", stderr=None, **settings):
    """Returns once it can be watched. `name` is its argv[0]."""
    parrot = spawn([name], executable=PARROT, env=preloaded(**settings), stdin=subprocess.PIPE,
                   stdout=subprocess.DEVNULL, stderr=stderr, errors="surrogateescape")
    wait_for(lambda: is_ready(parrot.pid))
    return parrot


def say(parrot, *lines):
    parrot.stdin.write("".join(line + "\n" for line in lines))
    parrot.stdin.flush()


def say_span(parrot, name, times=1):
    say(parrot, *[f"START {name}", f"STOP {name}"] * times)


def known_log():
    """One second. By total: slow, mid, quick. By count: the other way."""
    log = Log().cap_create(0).create(0, 7).label(0, 7, "worker").run(0, 7)
    log.span(0, 400 * MS, "slow")
    for start in (400, 500):
        log.span(start * MS, (start + 100) * MS, "mid")
    for start in range(600, 610):
        log.span(start * MS, (start + 1) * MS, "quick")
    return log.stop(800 * MS, 7).gc(900 * MS, 1000 * MS)
