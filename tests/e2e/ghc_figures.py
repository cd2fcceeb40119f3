"""One set of figures, from a log as ghc-events reads it, from live totals, and from a snapshot."""
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness import run


@dataclass
class Figures:
    spans: dict
    collections: int
    allocated: int
    events: int


def of_log(path, until=None):
    """`until` is the text of the event to stop before."""
    text = run(["ghc-events", "show", path]).stdout.split("\nEvents:\n")[1]
    text = text.split(until)[0] if until else text
    allocated = dict(re.findall(r"cap (\d+): allocated on heap capset \d+: (\d+)", text))
    return Figures(spans=dict(Counter(re.findall(r": STOP (?:\d+ )?(.*)", text))),
                   collections=text.count("GC stats for heap"),
                   allocated=sum(map(int, allocated.values())),
                   events=len(re.findall(r"^\d+: ", text, re.M)))


def of_totals(totals):
    return Figures(spans={row["name"]: row["count"] for row in totals["spans"]},
                   collections=totals["gc"]["count"],
                   allocated=totals["heap"]["allocated_bytes"], events=totals["events"])


def number(pattern, text):
    return int(re.search(pattern, text, re.M)[1].replace(",", ""))


def last_snapshot():
    """The text of the snapshot that was written last in this folder."""
    return max(Path().glob("*.totals.txt"), key=lambda path: path.stat().st_mtime_ns).read_text()


def of_snapshot(text):
    table = re.search(r"^Span .*?\n(.*?)\n\n", text, re.M | re.S)
    counts = re.findall(r"^(\S.*?)  +([\d,]+) ", table[1] if table else "", re.M)
    return Figures(spans={name: int(count.replace(",", "")) for name, count in counts},
                   collections=number(r"^(?:all|generation \d) +([\d,]+) .*\n\n", text),
                   allocated=number(r"^allocated +([\d,]+)", text),
                   events=number(r"([\d,]+) events", text))
