"""A capability is idle only while it is there to be used."""
import re
import struct
from pathlib import Path

from exporting import Exporter
from harness import EVTAP, PIPES, evtap, pick, preloaded, run, scenes, totals, wait_for
from synthetic import GLOBAL, MS, Log

CAP_DISABLE, CAP_ENABLE = 47, 48
PAUSED, RESUMED = 7, 8


def half_busy(name, length):
    log = Log().create(0, 1).run(0, 1).stop(length // 2, 1).gc(length * 9 // 10, length)
    return log.save(name)


def logs():
    return half_busy("long.eventlog", 1000 * MS), half_busy("short.eventlog", 100 * MS)


def test_a_capability_is_not_idle_while_its_process_does_not_run():
    rows = re.findall(r"(\S+) +(\d+)% +(\S+) +(\d+)% +(\S+) +(\d+)%",
                      evtap("totals", "--all", *logs()).stdout)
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


def resized():
    """Capability 1 is there from 200 to 500 ms and from 700 to 800, and always half busy."""
    log = Log({CAP_DISABLE: 2, CAP_ENABLE: 2}).cap_create(0).create(0, 1).run(0, 1)
    log.cap_create(200 * MS, 1).create(250 * MS, 2, cap=1)
    for time, kind in (500, CAP_DISABLE), (700, CAP_ENABLE), (800, CAP_DISABLE):
        log.event(time * MS, kind, struct.pack(">H", 1), GLOBAL)
    for start, end in (250, 400), (700, 750):
        log.run(start * MS, 2, cap=1).stop(end * MS, 2, cap=1)
    return log.stop(1000 * MS, 1).gc(1000 * MS, 1000 * MS).save()


def test_only_the_time_while_it_is_enabled_counts():
    def figures(*options):
        return [pick(cap, "enabled_ns", "run_ns")
                for cap in totals(resized(), *options)["capabilities"]]

    assert figures() == [(1000 * MS, 1000 * MS), (400 * MS, 200 * MS)]
    assert figures("--from", "600ms") == [(400 * MS, 400 * MS), (100 * MS, 50 * MS)]
    assert figures("--from", "900ms") == [(100 * MS, 100 * MS), (0, 0)]


def paused():
    log = Log().cap_create(0).create(0, 1).run(0, 1).stop(50 * MS, 1).gc(50 * MS, 75 * MS)
    log.lost(80 * MS, PAUSED, cap=GLOBAL).lost(980 * MS, RESUMED, cap=GLOBAL)
    return log.say(1000 * MS, "end")


def test_a_pause_in_tracing_is_neither_idle_nor_mutator_time():
    log = paused()
    for targets in [log.save()], [log.save(), log.save("twin.eventlog")]:
        text = evtap("totals", "--all", *targets).stdout
        assert re.search(r"50.0ms +50% +25.0ms +25% +25.0ms +25%", text)
        assert re.search(r"Stopped for GC .*, 25% of", text)
    gc = totals(log.save())["gc"]
    assert gc["mutator_ns"] + gc["total_ns"] == 100 * MS


def test_the_page_agrees(browser):
    assert re.search(r"^1 50% 0% 50%$", browser.report(resized()).text("#capabilities"), re.M)
    text = browser.report(paused().save()).text()
    assert re.search(r"^0 50% 25% 25%$", text, re.M) and "25%, in 1 pause" in text


def test_a_disabled_capability_has_no_meter(terminal):
    screen = terminal.start(EVTAP, "top", resized(), size=(120, 24), until=r"Cap0\[")
    assert "Cap1[" not in screen


def test_a_real_program_that_changes_their_number():
    run([scenes(), *"nap caps 2 work 10 caps 1 nap +RTS -l".split()])
    shown = run(["ghc-events", "show", "scenes.eventlog"]).stdout
    created, disabled = (int(re.search(rf"(\d+): {what} cap 1", shown)[1])
                         for what in ("created", "disabled"))
    added = totals("scenes.eventlog")["capabilities"][1]
    assert added["enabled_ns"] == max(disabled - created, added["run_ns"] + added["gc_ns"])


def test_metrics_and_recordings_know_of_disabled_ones(spawn):
    process = spawn([scenes(), *"caps 1 nap wait +RTS -N4".split()], env=preloaded(), **PIPES)
    process.stdout.readline()
    exporter = Exporter(spawn, process.pid)
    wait_for(lambda: list(exporter.by("target", "evtap_capabilities").values()) == [1])
    evtap("record", process.pid, "--for", "50ms", "-o", "late.eventlog")
    enabled = [cap["enabled_ns"] for cap in totals("late.eventlog")["capabilities"]]
    assert enabled[0] and enabled[1:] == [0, 0, 0]
