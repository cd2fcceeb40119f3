"""Times the HTML report: making it, beside `ghc-events inc`, and using it in Chromium.

Usage: page.py BUILD [NAME...]      NAME is a log of logs.py.
"""
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import ROOT, Build, print_table
from logs import LOGS, make_log, measure

sys.path.append(str(ROOT / "tests" / "e2e"))
Chromium = __import__("drivers").Chromium

NAMES = ("usual", "tenfold", "labels", "capabilities")
PEER_LIMIT_MB = 500

OPEN = """
const painted = () => new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
(async () => {
    do await painted(); while (!document.querySelector("main > [aria-busy=false]"));
    return performance.now();
})().then(arguments[0]);
"""

# The slowest of some zooms, pans and selections, with the layout that each one causes.
REDRAW = """
import("evtap/state.js").then(async ({view, zoom, select, setView}) => {
    const [from, to] = view(), at = (share) => from + share * (to - from);
    let slowest = 0;
    for (const step of [() => select([at(0.1), at(0.9)]), () => select([at(0.4), at(0.5)]),
                        () => zoom(0.5), () => setView(at(0.3), at(0.8)), () => zoom(0.01),
                        () => zoom(0.01), () => select(null), () => setView(from, to)]) {
        step();
        await new Promise(requestAnimationFrame);
        const [{startTime}] = performance.getEntriesByName("redraw");
        document.body.offsetHeight;
        slowest = Math.max(slowest, performance.now() - startTime);
    }
    return slowest;
}).then(arguments[0]);
"""

TABS = """import("evtap/views.js").then(({VIEWS}) => arguments[0](VIEWS.map(({id}) => id)))"""


def slowest_views(driver: Any, page: Path) -> list[str]:
    """The longest time that a view takes to open, and to redraw."""
    opens, redraws = {}, {}
    driver.get(page.as_uri())
    for tab in driver.execute_async_script(TABS):
        driver.get("about:blank")
        driver.get(f"{page.as_uri()}#tab={tab}")
        opens[tab] = driver.execute_async_script(OPEN)
        redraws[tab] = driver.execute_async_script(REDRAW)
    return [f"{max(times.values()):.0f} ms ({max(times, key=times.__getitem__)})"
            for times in (opens, redraws)]


def main() -> None:
    build = Build(sys.argv[1])
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        pages = []
        for log in (log for log in LOGS if log.name in (sys.argv[2:] or NAMES)):
            path, page = make_log(build, log), Path(folder) / f"{log.name}.html"
            size_mb = path.stat().st_size / 1e6
            is_huge = size_mb > PEER_LIMIT_MB
            seconds, peak_mb = measure([build.evtap, "report", "--html", path, "-o", page],
                                       1 if is_huge else 3)
            peer = None if is_huge else measure(["ghc-events", "inc", path], 1)[0]
            pages.append(page)
            rows.append([f"{log.name}, {size_mb:.4g} MB", f"{seconds * 1e3:.0f} ms",
                         f"{peer / seconds:.1f}x" if peer else "-", f"{peak_mb:.0f} MB",
                         f"{page.stat().st_size / 1e6:.1f} MB"])
        with Chromium() as driver:
            for row, page in zip(rows, pages):
                row += slowest_views(driver, page)
    print_table(["Log", "Making it", "Beside `ghc-events inc`", "Peak memory", "Page",
                 "Slowest to open", "Slowest redraw"], rows)


if __name__ == "__main__":
    main()
