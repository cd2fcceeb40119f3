"""What stack samples cost and how right they are, beside perf and a -prof build.

Usage: samples.py BUILD [PROGRAM.hs]     The program takes no arguments and a few seconds.
"""
import bisect
import os
import re
import resource
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Mapping

from common import ROOT, Build, Command, print_table, run

FAST_RATE = 10000
ROUNDS = 3
HASKELL_NAME = r"[A-Z]\w*\.|stg_"


def compiled(source: Path, *flags: str) -> str:
    return run([ROOT / "tools" / "ghc-build", source, "-w", "-eventlog", "-rtsopts",
                *flags]).strip()


def cpu_s(command: Command, env: Mapping[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, env)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def with_shim(build: Build, **variables: str) -> dict[str, str]:
    shim = build.program("libsamples_shim.so")
    return {**build.preloaded("."), "LD_PRELOAD": f"{build.library}:{shim}", **variables}


def handler_row(build: Build, title: str, command: Command) -> list[str]:
    times = sorted(int(ns) / 1000 for ns in re.findall(r"handler (\d+)",
                                                       run(command, with_shim(build))))
    return [title, str(len(times)), *(f"{times[int(share * (len(times) - 1))]:.1f} us"
                                      for share in (.5, .99, 1))]


def slowdown(build: Build, program: str) -> float:
    """At the usual rate, from the CPU time that a hundred times as many samples add."""
    ratios = [cpu_s([program], with_shim(build, SHIM_RATE=str(FAST_RATE)))
              / cpu_s([program], with_shim(build, EVTAP_SAMPLE="off")) for _ in range(ROUNDS)]
    return (1 - 1 / statistics.median(ratios)) * 100 / FAST_RATE


def deep_slowdown(build: Build, program: str) -> float:
    def rounds(**variables: str) -> int:
        return int(run([program, "deep", 1000], with_shim(build, **variables)).split()[0])

    ratios = [rounds(SHIM_RATE=str(FAST_RATE)) / rounds(EVTAP_SAMPLE="off") for _ in range(ROUNDS)]
    return (1 - statistics.median(ratios)) * 100 / FAST_RATE


def symbol_at(symbols: list[tuple[int, str]], address: int) -> str:
    return symbols[bisect.bisect(symbols, (address + 1, "")) - 1][1]


def compare_with_perf(build: Build, program: str) -> list[list[str]]:
    """Both sample one run. Time in the kernel goes to the function that entered it.

    A function's names differ, so those are matched by its address.
    """
    run(["perf", "record", "-q", "-e", "cpu-clock", "-F", 997, "-o", "perf.data", "-g",
         "--user-callchains", "env",
         f"LD_PRELOAD={build.library}", "EVTAP_RECORD=log", "EVTAP_SAMPLE=1000", program])
    symbols = sorted((int(at, 16), name) for at, name in
                     re.findall(r"(?m)^(\w+) \w+ \w (\S+)$", run(["nm", "-S", program])))
    theirs = Counter(line.split()[-1] for line in run(
        ["perf", "script", "-i", "perf.data", "--comms", Path(program).name, "-F", "ip,sym",
         "--max-stack", 1]).splitlines() if line.strip())
    addresses: dict[str, set[int]] = {}
    for name, address in re.findall(r'function \d+ is "(.+)" at 0x(\w+)',
                                    run([build.evtap, "dump", "log"])):
        addresses.setdefault(name, set()).add(int(address, 16))
    figures = build.totals(Path("log"))
    gaps = [abs(row["self_ns"] / figures["sampled_ns"] - sum(
        theirs[name] for name in {symbol_at(symbols, at) for at in addresses[row["name"]]}
    ) / sum(theirs.values())) for row in figures["functions"]
        if row["name"] in addresses and re.match(HASKELL_NAME, row["name"])]
    stacks = [line.rpartition(" ") for line in
              run([build.evtap, "profile", "--folded", "log"]).splitlines()]
    in_haskell = [(stack, int(weight)) for stack, _, weight in stacks
                  if re.match(HASKELL_NAME + "|local code", stack.rpartition(";")[2])]
    whole = sum(weight for stack, weight in in_haskell if "(unknown callers)" not in stack)
    return [[f"largest gap to perf's self share, of {len(gaps)} functions",
             f"{100 * max(gaps):.1f} points", "3"],
            ["samples in Haskell code with a whole or capped stack",
             f"{whole / sum(weight for _, weight in in_haskell):.1%}", "95%"]]


def main() -> None:
    build = Build(sys.argv[1])
    source = Path(sys.argv[2]).resolve() if sys.argv[2:] else ROOT / "bench" / "samples.hs"
    program, profiled = compiled(source), compiled(source, "-prof", "-fprof-auto")
    deep = compiled(ROOT / "tests" / "programs" / "sampled.hs")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print_table(["In the handler", "samples", "median (3 us)", "p99", "most (20 us)"],
                    [handler_row(build, source.name, [program]),
                     handler_row(build, "100,000 frames", [deep, "deep", 3000])])
        plain_s = cpu_s([program], os.environ)
        print_table([source.name, "Measured", "Target"], [
            ["slowdown from sampling at 100 Hz", f"{slowdown(build, program):.2%}", "0.3%"],
            ["the same with 100,000 frames", f"{deep_slowdown(build, deep):.2%}", "0.3%"],
            ["slowdown of a -prof build with +RTS -p",
             f"{cpu_s([profiled, '+RTS', '-p'], os.environ) / plain_s - 1:.0%}", ""],
            *compare_with_perf(build, program)])


if __name__ == "__main__":
    main()
