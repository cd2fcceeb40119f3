"""Figures that belong to one process stay its own when several are merged."""
import re
from pathlib import Path

from harness import EVTAP, evtap
from synthetic import MS, Log


def half_busy(name, length):
    log = Log().create(0, 1).run(0, 1).stop(length // 2, 1).gc(length * 9 // 10, length)
    return log.save(name)


def logs():
    return half_busy("long.eventlog", 1000 * MS), half_busy("short.eventlog", 100 * MS)


def test_a_capability_is_not_idle_while_its_process_does_not_run():
    rows = re.findall(r"(\S+) +(\d+)% +(\S+) +(\d+)% +(\S+) +(\d+)%",
                      evtap("totals", *logs()).stdout)
    assert rows == [("500ms", "50", "100ms", "10", "400ms", "40"),
                    ("50.0ms", "50", "10.0ms", "10", "40.0ms", "40")]


def test_nor_is_it_in_the_picture():
    evtap("snapshot", *logs())
    picture, = Path().glob("*.svg")
    rows = re.findall(r">cap 0<.*?>([\d.]+%)<", picture.read_text(), re.S)
    assert rows == ["50%", "50%"]


def test_nor_in_top(terminal):
    screen = terminal.start(EVTAP, "top", *logs(), size=(120, 24), until=r"GC\[")
    assert re.findall(r"Cap0\[\|* +(\S+)\]", screen) == ["50%", "50%"]
    screen = terminal.press("3", until="IDLE")
    assert re.search(r" 50 +50.0ms +10.0ms +40.0ms ", screen)
