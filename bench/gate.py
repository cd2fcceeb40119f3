"""Counts how often `evtap diff --fail-over 10%` is right, beside two busy loops.

Usage: gate.py BUILD [RUNS [FOLDER]]

Each job runs RUNS times as it is, and RUNS times with each regression. Runs that FOLDER already
has are used again.
"""
import contextlib
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator, NamedTuple

from common import Build, Command, haskell, print_table, run


class Job(NamedTuple):
    name: str
    language: str
    is_recorded: bool  # by evtap, which adds CPU time; or else it is GHC's own log
    rounds: int
    steps: int


JOBS = [
    Job("C, short spans, recorded", "c", True, 2000, 100_000),
    Job("C, long spans, recorded", "c", True, 10, 20_000_000),
    Job("C, no spans, recorded", "c", True, 0, 200_000_000),
    Job("Haskell, short spans, recorded", "haskell", True, 3600, 2000),
    Job("Haskell, short spans, +RTS -l", "haskell", False, 3600, 2000),
]
SEVERAL = 5
MOST_TRIALS = 200


@contextlib.contextmanager
def busy_loops() -> Iterator[None]:
    """Everything shares two CPUs with them."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    loops = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def run_once(build: Build, job: Job, totals: Path, more_work: float = 1, sleep_ms: int = 0) -> None:
    log = totals.with_suffix(".eventlog")
    program = Path(haskell("bench/gate.hs", "-rtsopts")) if job.language == "haskell" \
        else build.program("gate")
    command: Command = [program, job.rounds, int(job.steps * more_work), sleep_ms]
    if job.is_recorded:
        command = [build.evtap, "run", "--out", totals.parent / "out", "--record", log, "--",
                   *command]
    else:
        command = [*command, "+RTS", "-l", f"-ol{log}"]
    subprocess.run([str(word) for word in command], stderr=subprocess.DEVNULL, check=True)
    totals.write_text(run([build.evtap, "totals", "--json", log]))
    log.unlink()


def make_runs(build: Build, job: Job, folder: Path, count: int) -> dict[str, list[Path]]:
    runs = {kind: [folder / f"{kind}-{i}.json" for i in range(count)]
            for kind in ("same", "work", "sleep")}
    if not folder.exists():
        folder.mkdir(parents=True)
        with busy_loops():
            for same, work, sleep in zip(*runs.values()):
                run_once(build, job, same)
                run_once(build, job, work, more_work=1.2)
                run_once(build, job, sleep, sleep_ms=int(0.46 * length_ms(same)))
    return runs


def length_ms(totals: Path) -> float:
    figures = json.loads(totals.read_text())
    return float(figures["end_ns"] - figures["start_ns"]) / 1e6


def count_failures(build: Build, olds: list[Path], news: list[Path], size: int, *more: str) -> str:
    """Of all pairs of runs, or of random groups of them. No run is on both sides."""
    trials = [([old], [new]) for old, new in itertools.product(olds, news) if old != new]
    if size > 1:
        picks = (random.Random(seed).sample(range(len(olds)), 2 * size)
                 for seed in range(MOST_TRIALS))
        trials = [([olds[i] for i in pick[:size]], [news[i] for i in pick[size:]])
                  for pick in picks]
    statuses = [subprocess.run([build.evtap, "diff", *old, "vs", *new, "--fail-over", "10%", *more],
                               capture_output=True).returncode for old, new in trials]
    assert set(statuses) <= {0, 4}, statuses
    return f"{100 * statuses.count(4) / len(statuses):.0f}%"


def main() -> None:
    build = Build(sys.argv[1])
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 2 * SEVERAL
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[3] if len(sys.argv) > 3 else scratch)
        for number, job in enumerate(JOBS):
            runs = make_runs(build, job, folder / str(number), count)
            same = runs["same"]
            for size in (1, min(SEVERAL, count // 2)):
                rows.append([job.name, str(size),
                             count_failures(build, same, same, size, "--strict"),
                             *(count_failures(build, same, news, size) for news in runs.values())])
    print_table(["Gates that fail", "runs a side", "the same, --strict", "the same",
                 "20% more work", "46% longer, asleep"], rows)


if __name__ == "__main__":
    main()
