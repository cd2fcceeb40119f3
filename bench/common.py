"""What the benchmarks share: where things are, running them, and printing a table."""
import contextlib
import json
import os
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parents[1]

Command = Sequence[Union[str, int, Path]]


class Build:
    """A meson build folder."""

    def __init__(self, folder: Union[str, Path]) -> None:
        self.folder = Path(folder).resolve()
        self.evtap = self.folder / "cli" / "evtap"
        self.library = self.folder / "preload" / "libevtap.so"

    def program(self, name: str) -> Path:
        """A program that bench/meson.build builds."""
        return self.folder / "bench" / name

    def preloaded(self, out: Union[str, Path]) -> dict[str, str]:
        """An environment with the library, which writes its snapshots to `out`."""
        return {**os.environ, "LD_PRELOAD": str(self.library), "EVTAP_OUT": str(out)}

    def totals(self, target: Union[int, Path]) -> Any:
        return json.loads(run([self.evtap, "totals", "--json", target]))


def run(command: Command, env: Optional[Mapping[str, str]] = None) -> str:
    """Runs a command, which must succeed, and returns its output."""
    return subprocess.run([str(word) for word in command], env=env, stdout=subprocess.PIPE,
                          text=True, check=True, timeout=120).stdout


def haskell(source: str, *flags: str) -> str:
    """A threaded Haskell program that can log, built on first use."""
    return run([ROOT / "tools" / "ghc-build", ROOT / source, "-threaded", "-eventlog",
                *flags]).strip()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def children(pid: int) -> list[int]:
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def status_mb(pid: int, field: str = "VmRSS") -> float:
    """A memory figure of /proc/PID/status."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def private_mb(pid: int) -> float:
    """The memory that no other process shares, with the page tables."""
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    private_kb = sum(int(line.split()[1]) for line in lines if line.startswith("Private_"))
    return private_kb / 1024 + status_mb(pid, "VmPTE")


def shared_files(process: Path) -> set[str]:
    """The inode of each memfd that it has mapped."""
    return {line.split()[4] for line in (process / "maps").read_text().splitlines()
            if "/memfd:" in line}


def collector_beside(pid: int) -> Optional[int]:
    """The process that reads a host's rings. None if the host has its collector inside it."""
    rings = shared_files(Path(f"/proc/{pid}"))
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text() == "evtap-collector\n" and \
                    rings & shared_files(process):
                return int(process.name)
    return None


def collector_tasks(pid: int) -> list[Path]:
    """evtap's live threads, inside a host or beside it."""
    collector = collector_beside(pid)
    return [task for task in Path(f"/proc/{collector or pid}/task").iterdir()
            if collector or (task / "comm").read_text().startswith("evtap-")]


def collector_cpu_ns(pid: int) -> int:
    return sum(int((task / "schedstat").read_text().split()[0]) for task in collector_tasks(pid))


def traced_mb(pid: int, field: str = "VmRSS") -> float:
    """The memory of a host and of any collector beside it. The rings are counted once."""
    collector = collector_beside(pid)
    return status_mb(pid, field) + (
        status_mb(collector, field) - status_mb(pid, "RssShmem") if collector else 0)


def start_ms(words: Sequence[str], env: Mapping[str, str]) -> float:
    """How long a command takes, with as little as possible round it."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    variables = dict(env)
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(words[0], list(words), variables, file_actions=quiet), 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
    return (time.perf_counter() - started) * 1e3


def print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table that also lines up in a terminal."""
    widths = [max(len(cell) for cell in column) for column in zip(head, *rows)]
    for row in (head, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")
    print(flush=True)
