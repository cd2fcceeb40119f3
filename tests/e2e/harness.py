"""Finds what was built, and runs it."""
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("EVTAP_BUILD", ROOT / "build")).resolve()
EVTAP = BUILD / "cli" / "evtap"
LIBRARY = BUILD / "preload" / "libevtap.so"
PIPES = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
STATIC = ["-optl-static", "-optl-pthread"]
PORT_HOLDERS = []


def sanitizer_runtime():
    """The path of ASan's or TSan's runtime, if the library was built with one."""
    needed = subprocess.run(["ldd", LIBRARY], capture_output=True, text=True).stdout
    found = re.search(r"=> (\S*/lib(?:clang_rt\.)?[at]san\S*)", needed)
    return found and found[1]


SANITIZED = sanitizer_runtime()


def not_sanitized(reason):
    """Marks a test that cannot run under AddressSanitizer."""
    return pytest.mark.skipif(bool(SANITIZED), reason=f"under AddressSanitizer: {reason}")


def program(name):
    """A C program of tests/programs."""
    return BUILD / "tests" / "programs" / name


def haskell(source, *flags):
    """A Haskell program, built on first use. `source` is relative to the project's root."""
    built = subprocess.run([ROOT / "tools" / "ghc-build", ROOT / source, *flags],
                           stdout=subprocess.PIPE, text=True, check=True)
    return Path(built.stdout.strip())


def scenes(*flags, way="-threaded"):
    return haskell("tests/programs/scenes.hs", way, "-eventlog", "-rtsopts", *flags)


def need(tool):
    """Its path. The test is skipped without it."""
    found = shutil.which(tool, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"{tool} is not installed")


def preloaded(**settings):
    """An environment with the library, and with EVTAP_NAME for each name=value."""
    named = {f"EVTAP_{name.upper()}": str(value) for name, value in settings.items()}
    environment = {**os.environ, "LD_PRELOAD": str(LIBRARY), **named}
    if SANITIZED:  # What the host leaks is not ours to report.
        environment["LD_PRELOAD"] += f":{SANITIZED}"
        environment["ASAN_OPTIONS"] += ":detect_leaks=0"
    return environment


def run(command, status=0, **options):
    options = {"text": True, "timeout": 120, "capture_output": True, **options}
    result = subprocess.run([str(word) for word in command], **options)
    assert status is None or result.returncode == status, (result.returncode, result.stderr)
    return result


def complaints(stderr):
    """What was said, apart from the one line that names the snapshot at exit."""
    return re.sub(r"(?m)^evtap: .* has exited: see .*\.timed\.svg\n", "", stderr, count=1)


def evtap(*arguments, **options):
    return run([EVTAP, *arguments], **options)


def totals(*arguments, **options):
    return json.loads(evtap("totals", "--json", *arguments, **options).stdout)


def is_ready(pid):
    """Whether evtap can watch it yet."""
    return evtap("totals", pid, status=None).returncode == 0


def spans(figures):
    return {row["name"]: row for row in figures["spans"]}


def pick(row, *keys):
    return tuple(row[key] for key in keys)


def wait_for(condition, seconds=60):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def free_port():
    """A loopback port that stays reserved: the kernel gives it to no other test or connection.

    A server can still listen there, if it sets SO_REUSEADDR.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    PORT_HOLDERS.append(holder)
    return holder.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def children(pid):
    """Those of its main thread. Nothing, once it has gone."""
    try:
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []


def state(task):
    """The kernel's letter for a process or a thread, or None once it has gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{task}/stat").read_text().rpartition(")")[2].split()[0]


def thread_named(pid, name):
    """Its id, or None."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if (task / "comm").read_text() == name + "\n":
                return int(task.name)


def collector_of(pid):
    """The pid of the process that listens for this one: itself, or the collector beside it."""
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(address_of(pid))
        return struct.unpack("3i", client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def address_of(pid):
    """The name of its socket."""
    return "\0" + re.search(rf"@(evtap\.\d+\.{pid}\.\w+)", Path("/proc/net/unix").read_text())[1]


def halt(pid):
    """Stops a process. Its threads run on until one of them has taken the signal."""
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: state(pid) == "T")
