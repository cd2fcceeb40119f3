"""What the benchmarks share: where things are, running them, and printing a table."""
import json
import os
import subprocess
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


def status_mb(pid: int, field: str = "VmRSS") -> float:
    """A memory figure of /proc/PID/status."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field + ":")) / 1024


def other_threads_cpu_ns(pid: int) -> int:
    """The CPU time of the live threads of a process, its main thread aside."""
    tasks = (task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid))
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)


def print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table that also lines up in a terminal."""
    widths = [max(len(cell) for cell in column) for column in zip(head, *rows)]
    for row in (head, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")
    print(flush=True)
