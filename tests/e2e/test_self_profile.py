"""The table by category, and counters and marks over time."""
import re
import struct
import sys
import xml.etree.ElementTree as tree

import pytest

from harness import EVTAP, evtap, not_sanitized, preloaded, run, totals
from hosting import finish, start_host
from reporting import SVG
from synthetic import CACHE_HIT, COUNTER, GLOBAL, MARK, MS, SPAN_BEGIN, SPAN_END, Log

SITES = [("compile", ""), ("parse", "front"), ("lex", "front"), ("emit", "back"),
         ("depth", ""), ("<flushed>", "")]


def compiler(name="made.eventlog"):
    """100 ms, of which the first and the last ten are in no span."""
    log = Log()
    numbers = {site: number for number, (site, _) in enumerate(SITES, 1)}
    for site, category in SITES:
        log.site(0, numbers[site], site, category)
    for ms, kind, thread, site, *value in [
            (10, SPAN_BEGIN, 1, "compile"), (20, SPAN_BEGIN, 1, "parse"),
            (20, COUNTER, 1, "depth", 4), (21, SPAN_BEGIN, 1, "lex"), (21.5, SPAN_END, 1, "lex"),
            (25, MARK, 1, "<flushed>"), (40, SPAN_END, 1, "parse"), (40, SPAN_BEGIN, 1, "emit"),
            (50, SPAN_BEGIN, 2, "emit"), (50, COUNTER, 1, "depth", 8), (60, SPAN_END, 2, "emit"),
            *[(61, CACHE_HIT, 1, "emit")] * 6, *[(75, MARK, 1, "<flushed>")] * 2,
            (80, SPAN_END, 1, "emit"), (80, COUNTER, 1, "depth", 2), (90, SPAN_END, 1, "compile")]:
        log.native(int(ms * MS), kind, thread, numbers[site],
                   struct.pack(f">{len(value)}q", *value))
    return log.event(100 * MS, 12, cap=GLOBAL).save(name)


def table(text):
    return [re.split(r"(?<=\S)  +", line) for line in text.split("\n\n")[-1].splitlines()]


def test_categories_come_slowest_first_and_add_up():
    figures = totals(compiler(), "--by", "category")
    assert [tuple(group.values()) for group in figures["groups"]] == [
        ("back", 50 * MS, 0.454545, 2, 6, 0.75), ("", 20 * MS, 0.181818, 1, 0, 0),
        ("front", 20 * MS, 0.181818, 2, 0, 0)]
    assert (figures["self_ns"], figures["outside_spans_ns"]) == (90 * MS, 20 * MS)


def test_verbose_adds_the_spans_of_a_millisecond_or_more():
    assert table(evtap("totals", compiler(), "--by", "category", "--verbose").stdout) == [
        ["Category", "self", "share", "of spans", "count", "cache hits", "hit rate"],
        ["back", "50.0ms", "45%", "56%", "2", "6", "75%"],
        ["  emit", "50.0ms", "45%", "56%", "2", "6", "75%"],
        ["(no category)", "20.0ms", "18%", "22%", "1", "-", "-"],
        ["  compile", "20.0ms", "18%", "22%", "1", "-", "-"],
        ["front", "20.0ms", "18%", "22%", "2", "-", "-"],
        ["  parse", "19.5ms", "18%", "22%", "1", "-", "-"],
        ["(outside any span)", "20.0ms", "18%", "-", "-", "-", "-"],
        ["(all)", "110ms", "5", "6"]]
    front = totals(compiler(), "--by", "category", "--verbose", "--all")["groups"][2]
    assert [span["name"] for span in front["spans"]] == ["parse", "lex"]


def test_time_outside_spans_is_clipped_to_a_range_and_adds_up_over_logs():
    assert totals(compiler(), "--from", "5ms", "--to", "50ms")["outside_spans_ns"] == 5 * MS
    assert totals(compiler(), "--from", "30ms", "--to", "93ms")["outside_spans_ns"] == 3 * MS
    both = totals(compiler("a.eventlog"), compiler("b.eventlog"), "--by", "category")
    assert (both["outside_spans_ns"], both["groups"][0]["share"]) == (40 * MS, 0.454545)


def test_self_time_is_not_made_up_for_a_log_without_the_scheduler():
    log = Log().span(0, 5 * MS, "work").save()
    group, = totals(log, "--by", "category")["groups"]
    assert (group["self_ns"], group["share"], group["count"]) == (None, None, 1)


@pytest.mark.parametrize("words", ["--by colour", "--verbose", "--by category --slowest emit"])
def test_a_wrong_use_is_refused(words):
    assert evtap("totals", compiler(), *words.split(), status=2).stdout == ""


def test_live_processes_have_resident_memory_and_say_whose_each_thread_is(spawn):
    hosts = [start_host(spawn, "spans", 10, "rest") for _ in range(2)]
    pids = [host.resting for host in hosts]
    assert totals(*pids, "--by", "category")["groups"][0]["count"] == 20
    figures = totals(*pids)
    assert sorted(thread["pid"] for thread in figures["threads"]) == sorted(pids)
    assert [row["name"] for row in figures["counters"] if row["last"] > 1 << 20] == [
        "resident memory"]
    text = evtap("totals", "--all", *pids).stdout
    assert all(f"\npid {pid}: host (tid {pid})" in text for pid in pids)
    for host in hosts:
        finish(host)


@not_sanitized("Python is not built for it")
def test_a_short_run_has_the_resident_memory_of_its_end():
    script = ("import ctypes; c = ctypes.CDLL(None); c.evtap_trace(b'hello'); "
              "kept = b'x' * (64 << 20); c.exit(0)")
    run([sys.executable, "-c", script], env=preloaded(record="run.eventlog"))
    resident, = totals("run.eventlog")["counters"]
    assert resident["last"] > 64 << 20


@pytest.mark.parametrize("copies", [1, 2])
def test_the_picture_has_counters_over_time_and_marks_on_its_axis(copies):
    made = evtap("snapshot", *(compiler(f"{copy}.eventlog") for copy in range(copies))).stdout
    paths = list(tree.parse(made.split()[0]).iter(SVG + "path"))
    left, right = next(map(int, found.groups()) for path in paths
                       if (found := re.fullmatch(r"M(\d+) \d+H(\d+)", path.get("d"))))

    def ms(x):
        return pytest.approx((int(x) - left) * 100 / (right - left), abs=1)

    marks = [(ms(re.match(r"M(\d+)", path.get("d"))[1]), path[0].text)
             for path in paths if path.get("class") == "mark"]
    assert marks == [(25, "<flushed>" + " (2 times)" * (copies - 1)),
                     (75, f"<flushed> ({2 * copies} times)")]
    level, = (path.get("d") for path in paths if path.get("class") == "level")
    steps = re.findall(r"[MH](\d+)(?: \d+)?V(\d+)", level)
    heights = [int(steps[-1][1]) - int(y) for _, y in steps]
    assert [ms(x) for x, _ in steps] == [20, 50, 80, 100]
    assert [8 * height / max(heights) for height in heights] == [4, 8, 2, 0]


def test_top_groups_by_category_and_has_strips_of_counters_and_marks(terminal):
    terminal.start(EVTAP, "top", compiler(), size=(100, 30), until="compile")
    screen = terminal.press("c", until="outside any span")
    assert re.search(r"^ back +50.0ms +45 +56 +20.0 +2 +0 +6 +75", screen, re.M)
    terminal.press("c", until="compile")
    terminal.press("5", until=r"^ depth .* ▄+.?▇+.?▂+$")
    terminal.press("6", until=r"^ <flushed> .* [▁-▆]+ +▇")
    terminal.press("q")
    assert terminal.status() == 0
