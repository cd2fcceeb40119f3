#!/usr/bin/python3
"""Usage: picture-of-top.py BUILD TARGET ROUTE

Remakes top.png and slowest.png in docs/images, from `evtap top TARGET` in tmux.
The second shows the slowest requests of ROUTE.
Needs tmux, rsvg-convert and the DejaVu Sans Mono font.
"""
import html
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
COLUMNS, LINES = 124, 26
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 10
PAPER, INK = "#16181d", "#d4d7dd"
PALETTE = ["#16181d", "#f2555a", "#5fc873", "#e5c05c", "#5a9cf8", "#d081e8", "#4cc3d4", "#ffffff"]
BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Look:
    ink: str = INK
    paper: str = PAPER
    bold: bool = False
    faint: bool = False


def apply_code(look: Look, code: int) -> Look:
    if code in (1, 2):
        return replace(look, bold=look.bold or code == 1, faint=look.faint or code == 2)
    if code // 10 == 3:
        return replace(look, ink=PALETTE[code % 10] if code < 38 else INK)
    if code // 10 == 4:
        return replace(look, paper=PALETTE[code % 10] if code < 48 else PAPER)
    return Look() if code == 0 else look


def box(x: float, y: float, height: float, colour: str) -> str:
    return (f'<rect x="{x}" y="{y}" width="{CELL_WIDTH}" height="{height}" fill="{colour}" '
            'shape-rendering="crispEdges"/>')


def draw_cell(x: int, y: int, character: str, look: Look) -> str:
    paper = box(x, y, CELL_HEIGHT, look.paper)
    if character in BARS:
        height = CELL_HEIGHT * (BARS.index(character) + 1) / len(BARS)
        return paper + box(x, y + CELL_HEIGHT - height, height, look.ink)
    return paper + (f'<text x="{x}" y="{y + 14}" fill="{look.ink}" '
                    f'opacity="{0.55 if look.faint else 1}" '
                    f'font-weight="{700 if look.bold else 400}">{html.escape(character)}</text>')


def draw_screen(screen: str, columns: int, picture: Path) -> None:
    """`screen` is from tmux's capture-pane -e -N."""
    lines, cells, look = screen.splitlines(), [], Look()
    for row, line in enumerate(lines):
        x = MARGIN
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                cells.append(draw_cell(x, MARGIN + row * CELL_HEIGHT, character, look))
                x += CELL_WIDTH
            else:
                for code in codes.split(";"):
                    look = apply_code(look, int(code or 0))
    svg = (f'<svg xmlns="http://www.w3.org/2000/svg" width="{columns * CELL_WIDTH + 2 * MARGIN}" '
           f'height="{len(lines) * CELL_HEIGHT + 2 * MARGIN}" font-family="DejaVu Sans Mono" '
           f'font-size="15">{"".join(cells)}</svg>')
    subprocess.run(["rsvg-convert", "--zoom=2", "--background-color", PAPER, "--output", picture],
                   input=svg.encode(), check=True)


def capture(build: str, target: str, route: str, socket: Path) -> dict[str, str]:
    def tmux(*words: str) -> str:
        return subprocess.run(["tmux", "-u", "-f", os.devnull, "-S", socket, *words], check=True,
                              stdout=subprocess.PIPE, encoding="utf-8").stdout

    tmux("new-session", "-d", "-x", str(COLUMNS), "-y", str(LINES), "env", "-u", "NO_COLOR",
         "LC_ALL=C.UTF-8", f"{build}/cli/evtap", "top", target)
    try:
        time.sleep(8)  # for the strips of recent time to fill
        top = tmux("capture-pane", "-p", "-e", "-N")
        tmux("send-keys", "/", route, "Enter", "Enter")
        time.sleep(2)
        return {"top": top, "slowest": tmux("capture-pane", "-p", "-e", "-N")}
    finally:
        tmux("kill-server")


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    build, target, route = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        for name, screen in capture(build, target, route, Path(folder) / "tmux").items():
            picture = ROOT / "docs" / "images" / f"{name}.png"
            draw_screen(screen, COLUMNS, picture)
            print(picture)


if __name__ == "__main__":
    main()
