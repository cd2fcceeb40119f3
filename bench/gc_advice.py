"""Does the GC advice help? Usage: gc_advice.py BUILD [CASE...]

Each case runs once under evtap, for the flag in its finding. Then it is timed without evtap, as it
was and with that flag, in turns; the figures are medians.
It fails if there is no advice, or if the figure does not get better.
"""
import contextlib
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

from common import ROOT, Build, haskell, print_table, run


class Case(NamedTuple):
    command: list[str]
    flags: list[str]
    figure: str = "elapsed"
    limit: Optional[str] = None  # "mask" of two CPUs, or "quota" of one
    rounds: int = 3


def make_cases(folder: Path) -> dict[str, Case]:
    own = haskell("bench/gc_advice.hs", "-rtsopts")
    manual = folder / "manual.md"
    manual.write_text("\n".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md"))) * 2)
    (folder / "made.txt").write_text("@package made\n@version 1\nmodule Made\n" + "".join(
        f"convert{n} :: Item{n % 500} -> [a] -> Maybe a\n" for n in range(40000)))
    return {
        "pandoc": Case(["pandoc", str(manual), "-o", str(folder / "manual.html")], [],
                       rounds=12),
        "hoogle": Case(["hoogle", "generate", "--quiet", f"--local={folder}",
                        f"--database={folder}/made.hoo"], ["-N2"], limit="quota", rounds=1),
        "nursery": Case([own, "large-batches"], ["-A1m"]),
        "parallel": Case([own, "small-batches"], ["-N2", "-A1m"], rounds=1),
        "affinity": Case([own, "workers"], ["-N8", "-A1m"], limit="mask"),
        "quota": Case([own, "workers"], ["-N4", "-A1m"], limit="quota", rounds=1),
        "set-quota": Case([own, "own-workers"], ["-A1m"], limit="quota", rounds=1),
        "pauses": Case([own, "cache"], [], "slowest request", rounds=1),
        "idle": Case([own, "sleeper"], [], "CPU time", rounds=1),
    }


@contextlib.contextmanager
def limited(limit: Optional[str]) -> Iterator[list[str]]:
    """Gives the words that start a command under the limit."""
    if limit != "quota":
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
        yield ["taskset", "-c", cpus] if limit else []
        return
    old = Path("/sys/fs/cgroup/cpu")
    group = (old if old.is_dir() else old.parent) / f"evtap-bench-{os.getpid()}"
    group.mkdir()
    try:
        (group / ("cpu.cfs_quota_us" if old.is_dir() else "cpu.max")).write_text("100000")
        yield ["sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "sh"]
    finally:
        group.rmdir()


def measure(command: list[str]) -> float:
    """The figure that the program prints, or else its elapsed time."""
    started = time.perf_counter()
    printed = run(command).strip()
    return float(printed) if re.fullmatch(r"[\d.e-]+", printed) else time.perf_counter() - started


def try_advice(build: Build, name: str, case: Case, folder: Path) -> list[str]:
    log = folder / f"{name}.eventlog"
    command = [*case.command, "+RTS", *case.flags]
    with limited(case.limit) as start:
        run([*start, "env", f"LD_PRELOAD={build.library}", f"EVTAP_RECORD={log}",
             f"EVTAP_OUT={folder}", *command])
        found = [one for one in build.totals(log)["findings"] if one["kind"] == "gc"]
        if not found:
            return [name, "none", case.figure, "", "", "FAILED"]
        print(f"{name}: {found[0]['text']}", flush=True)
        flag = found[0]["flag"]
        pairs = [(measure([*start, *command]), measure([*start, *command, flag]))
                 for _ in range(case.rounds)]
    before, after = (statistics.median(side) for side in zip(*pairs))
    return [name, flag, case.figure, f"{before:.3f} s", f"{after:.3f} s",
            f"{after / before - 1:+.0%}" if after < before else "FAILED"]


def main() -> None:
    build = Build(sys.argv[1])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        cases = make_cases(Path(folder))
        for name in sys.argv[2:] or cases:
            if not shutil.which(cases[name].command[0]):
                print(f"{name}: skipped, as it is not installed")
            elif cases[name].limit == "quota" and os.geteuid():
                print(f"{name}: skipped, as only root can make a cgroup")
            else:
                rows.append(try_advice(build, name, cases[name], Path(folder)))
    print_table(["Case", "Advice", "Figure", "Before", "After", "Change"], rows)
    sys.exit(any("FAILED" in row for row in rows))


if __name__ == "__main__":
    main()
