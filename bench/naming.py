"""What it costs to name the samples of a large program, and which thread does the reading.

Usage: naming.py BUILD
"""
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import ROOT, Build, collector_beside, print_table, run, status_mb

ROUNDS = 5
CODE_BYTES = 200_000_000
# GHC's output has a symbol for each 600 bytes, or for each 200 with -fexpose-internal-symbols.
SYMBOL_COUNTS = [1, 330_000, 1_000_000]


def build_program(folder: Path, count: int) -> Path:
    size = min(CODE_BYTES // count, 600)
    with open(folder / "many.s", "w") as out:
        print('.section .note.GNU-stack,""\n.text', file=out)
        for i in range(count):
            name = f"shopzm1zi0zminplace_ShopziPart{i // 300}_zdwfunction{i}_info"
            print(f".globl {name}\n{name}: .skip {size}\n.size {name}, {size - 24}", file=out)
    run(["cc", "-O", "-o", folder / "large", ROOT / "tests/programs/moving_code.c",
         folder / "many.s"])
    return folder / "large"


def measure(build: Build, program: Path) -> list[float]:
    environment = {**build.preloaded(program.parent), "EVTAP_SAMPLE": "1000"}
    with subprocess.Popen([program, "program", "hold"], env=environment, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as host:
        assert host.stdout
        host.stdout.readline()
        while "in_program" not in str(build.totals(host.pid).get("functions")):
            time.sleep(0.05)
        collector = collector_beside(host.pid)
        assert collector
        main = Path(f"/proc/{collector}/task/{collector}")
        naming, = [task for task in main.parent.iterdir()
                   if (task / "comm").read_text() == "evtap-names\n"]
        return [int((naming / "schedstat").read_text().split()[0]) / 1e6,
                status_mb(collector, "VmHWM"),
                *[int((task / "io").read_text().split()[1]) / 1e6 for task in (naming, main)]]


def main() -> None:
    build = Build(Path(sys.argv[1]).resolve())
    rows = []
    for count in SYMBOL_COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            program = build_program(Path(folder), count)
            rounds = [measure(build, program) for _ in range(ROUNDS)]
            rows.append([f"{count:,}", f"{program.stat().st_size / 1e6:.0f}",
                         *[f"{statistics.median(column):.1f}" for column in zip(*rounds)]])
    print_table(["Symbols", "file, MB", "naming, ms of CPU", "collector's peak, MB",
                 "MB read by evtap-names", "by the collector's thread"], rows)


if __name__ == "__main__":
    main()
