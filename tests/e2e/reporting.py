"""Runs `evtap report`, and reads back what it wrote."""
import re
from pathlib import Path
from xml.etree import ElementTree

from harness import evtap
from synthetic import Log

SVG = "{http://www.w3.org/2000/svg}"


def lasting(end=1000, start=0):
    """A log of a run from `start` to `end`."""
    return Log().cap_create(start).event(end, 49, cap=7)


def report(log, *flags, script=None, **options):
    if script is not None:
        Path("rows.script").write_bytes(script if isinstance(script, bytes) else script.encode())
        flags += ("--script-totals", "rows.script", "--script-timed", "rows.script")
    return evtap("report", log if isinstance(log, Path) else log.save(), *flags, **options)


def total_rows(stem="made"):
    found = re.findall(r"^(.*?) +(\d+)ns +[\d.]+s$", Path(f"{stem}.totals.txt").read_text(), re.M)
    return [(name, int(ns)) for name, ns in found]


def total_of(stem="made"):
    return dict(total_rows(stem))


def timed_rows(stem="made"):
    found = re.findall(r"^(.*?)((?: +\d+\.\d\d)+)$", Path(f"{stem}.timed.txt").read_text(), re.M)
    return [(name.rstrip(), " ".join(values.split())) for name, values in found]


def timed_of(stem="made"):
    return dict(timed_rows(stem))


def picture(stem="made"):
    return ElementTree.parse(f"{stem}.timed.svg").getroot()


def of_class(element, name):
    return [child for child in element.iter() if child.get("class") == name]


def drawn_rows(stem="made"):
    return {of_class(row, "name")[0].text: row for row in of_class(picture(stem), "row")}


def figures(row):
    return [figure.text for figure in of_class(row, "figure")]
