"""Times writing and reading Chrome traces, beside Python's json.load().

Usage: chrome.py BUILD
"""
import os
import sys
import tempfile
from pathlib import Path

from common import Build, Command, print_table, run
from logs import Log, make_log, measure

LOG = Log("chrome", "workload 150000 8 plain", 2, ())
SOURCE = "#include <regex>\nbool f(const char *s) { return std::regex_match(s, std::regex(s)); }\n"
LOAD = "import json, sys\nfor name in sys.argv[1:]: json.load(open(name))"


def make_folder(folder: Path, trace: Path, copies: int) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{i}.json" for i in range(copies)]
    for path in paths:
        os.link(trace, path)
    return paths


def row(what: str, command: Command, paths: list[Path], with_peer: bool = False) -> list[str]:
    seconds, peak_mb = measure(command, 2)
    size_mb = sum(path.stat().st_size for path in paths) / 1e6
    peer = measure([sys.executable, "-c", LOAD, *paths], 1)[0] if with_peer else None
    return [what, f"{size_mb:.0f}", f"{size_mb / seconds:.0f}", f"{peak_mb:.0f}",
            f"{peer / seconds:.1f}x" if peer else "-"]


def main() -> None:
    build = Build(sys.argv[1])
    log = make_log(build, LOG)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        out, trace = folder / "out.json", folder / "regex.json"
        (folder / "regex.cpp").write_text(SOURCE)
        run(["clang++", "-c", "-ftime-trace", "-ftime-trace-granularity=20", folder / "regex.cpp",
             "-o", folder / "regex.o"])
        copies = 20_000_000 // trace.stat().st_size
        small = make_folder(folder / "small", trace, copies)
        large = make_folder(folder / "large", trace, 8 * copies)
        totals: Command = [build.evtap, "totals"]
        print_table(["Chrome JSON", "MB", "MB/s", "peak MB", "faster than json.load"], [
            row("write, from an eventlog", [build.evtap, "report", "--chrome", log, "-o", out],
                [out]),
            row("read that one file", [*totals, out], [out]),
            row("read a clang build", [*totals, folder / "small"], small, with_peer=True),
            row("read one 8 times larger", [*totals, folder / "large"], large),
            row("the same, by detail", [*totals, folder / "large", "--by", "detail"], large),
            row("write, from that build",
                [build.evtap, "report", "--chrome", folder / "large", "-o", out], [out]),
        ])


if __name__ == "__main__":
    main()
