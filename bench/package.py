"""The cost of the Haskell package's span, beside bracket_ with traceEventIO.

Usage: package.py BUILD
"""
import tempfile

from common import ROOT, print_table, run


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/package"
        run(["ghc", "-v0", "-O", "-threaded", "-eventlog", "-rtsopts", f"-i{ROOT}/haskell/src",
             "-outputdir", folder, "-o", program, ROOT / "bench" / "package.hs"])
        for title, flags in (("+RTS -l", "+RTS -l -ol/dev/null"), ("no log", "")):
            figures = run([program, *flags.split()]).split()
            ours, our_bytes, theirs, their_bytes = map(float, figures)
            rows.append([title, f"{ours:.1f} ns, {our_bytes:.0f} B",
                         f"{theirs:.1f} ns, {their_bytes:.0f} B", f"{theirs / ours:.1f}x"])
    print_table(["A span", "withSpan", "bracket_ with traceEventIO", "cheaper (3x)"], rows)


if __name__ == "__main__":
    main()
