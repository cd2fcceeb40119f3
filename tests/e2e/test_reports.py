"""The text, the JSON and the SVG, read back by real parsers, for logs whose content is known."""
import os
import re
import struct
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import evtap, run, spans, totals
from reporting import SVG
from synthetic import FINISHED, GLOBAL, MS, RING_FULL, Log

ARGUMENTS, WALL_CLOCK, USER_MARKER = 30, 43, 58

# Each name, and how it must show.
HOSTILE = {
    b"</title><script>x()</script>": "</title><script>x()</script>",
    b"a&b\"c'd]]>\\": "a&b\"c'd]]>\\",
    b"\x1b[2J\x1b]0;x\x07": "\\x1b[2J\\x1b]0;x\\x07",
    b"two\nlines\r.": "two\\nlines\\r.",
    b"bad\xff\xed\xa0\x80": "bad\\xff\\xed\\xa0\\x80",
    "a\u202eb\u009bc\uffff".encode(): "a\\u202eb\\u009bc\\uffff",
    b"%s%n": "%s%n",
    "日本語é😀".encode(): "日本語é😀",
}


def in_turn(names, each_ns=MS):
    """For each name, a thread with that label, which spends its whole life in that span."""
    log = Log()
    for thread, name in enumerate(names, 1):
        start, end = (thread - 1) * each_ns, thread * each_ns
        log.create(start, thread).label(start, thread, name).run(start, thread)
        log.span(start, end, name).stop(end, thread, FINISHED)
    return log


def picture(log, **options):
    written = evtap("snapshot", log, errors="surrogateescape", **options).stdout.splitlines()
    return next(Path(name) for name in written if name.endswith(".svg"))


def texts(element, kind):
    return [text.text for text in element.iter(SVG + "text") if text.get("class") == kind]


def rows(path):
    return {texts(group, "name")[0]: group for group in ElementTree.parse(path).iter(SVG + "g")
            if group.get("class") == "row"}


def columns(line):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in line)


@pytest.fixture
def hostile_log():
    everything = b"".join(HOSTILE).replace(b"/", b"")
    log = in_turn(HOSTILE).event(0, ARGUMENTS, bytes(4) + everything + b"\0", GLOBAL)
    return log.event(0, USER_MARKER, everything, GLOBAL).save()


def test_json_gives_valid_names_back_unchanged(hostile_log):
    expected = {name.decode(errors="backslashreplace") for name in HOSTILE}
    figures = totals(hostile_log)
    assert set(spans(figures)) == expected
    assert {thread["label"] for thread in figures["threads"]} == expected


def test_text_shows_names_harmlessly_and_in_line(hostile_log):
    lines = evtap("totals", "--all", hostile_log).stdout.split("\n")
    assert all(line.isprintable() for line in lines)
    table = [line for shown in HOSTILE.values() for line in lines if line.startswith(shown + "  ")]
    assert len(table) == len(HOSTILE)
    assert len({columns(line) for line in table}) == 1


def test_svg_shows_names_as_text(hostile_log):
    path = picture(hostile_log)
    assert set(HOSTILE.values()) <= set(rows(path))
    assert not list(ElementTree.parse(path).iter(SVG + "script"))
    run(["rsvg-convert", path, "-o", "picture.png"])


def test_figures_that_the_source_cannot_give_are_null_or_left_out():
    log = Log().span(0, 3 * MS, "job").save()
    figures = totals(log)
    assert (figures["schema"], figures["complete"]) == (1, True)
    assert (spans(figures)["job"]["total_ns"], spans(figures)["job"]["run_ns"]) == (3 * MS, None)
    assert figures["gc"]["count"] is None and figures["heap"]["allocated_bytes"] is None
    text = evtap("totals", "--all", log).stdout
    assert re.search(r"^job +1 +3\.00ms ", text, re.M)
    assert not re.search("runnable|GC|Heap", text)


def test_a_log_with_collections_but_no_heap_events_shows_no_allocation():
    log = in_turn(["job"]).gc(2 * MS, 3 * MS).save()
    assert totals(log)["capabilities"][0]["allocated_bytes"] is None
    assert not re.search("allocated|parallel", evtap("totals", "--all", log).stdout)
    assert {"GC pauses", "allocation"} & set(rows(picture(log))) == {"GC pauses"}


def test_unpaired_spans_are_named():
    log = Log().say(0, "START stuck").say(MS, "STOP stray").save()
    section = evtap("totals", "--all", log).stdout.split("Unpaired span")[1].split("\n\n")[0]
    assert section.split() == "still open unmatched stops stuck 1 - stray - 1".split()


def test_a_cut_log_says_so_in_each_format():
    log = in_turn(["one", "two"]).save()
    log.write_bytes(log.read_bytes()[:-9])
    assert totals(log, status=3)["complete"] is False
    assert "INCOMPLETE" in evtap("totals", log, status=3).stdout.split("Span")[0]
    assert "INCOMPLETE" in texts(ElementTree.parse(picture(log, status=3)), "warning")[0]


def test_lost_events_are_counted_at_the_top_and_marked_in_the_picture():
    log = in_turn(["one", "two"]).lost(MS, RING_FULL, events=1234, cap=GLOBAL).save()
    assert "1,234 events lost" in evtap("totals", log, status=None).stdout.split("Span")[0]
    drawn = ElementTree.parse(picture(log, status=None))
    assert "1,234 events lost" in texts(drawn, "warning")[0]
    assert drawn.find(SVG + "path[@class='lost']") is not None


def test_many_long_names_fit_the_screen_and_none_is_forgotten():
    log = in_turn([f"job{number}" + "x" * (number % 200) for number in range(900)]).save()
    assert max(map(columns, evtap("totals", "--all", log).stdout.splitlines())) <= 100
    path = picture(log)
    root = ElementTree.parse(path).getroot()
    assert int(root.get("width")) <= 1400 and int(root.get("height")) <= 900
    assert path.stat().st_size < 100_000
    names = texts(root, "name")
    folded = [int(name.split()[0]) for name in names if name.endswith(" others")]
    assert len(folded) == 2
    assert sum(folded) + sum(name.startswith("job") for name in names) == 2 * 900


def test_cells_and_lifetimes_line_up_with_the_axis():
    path = picture(in_turn(["first", "second", "third"], each_ns=1000 * MS).save())
    ticks = {text.text: int(text.get("x")) for text in ElementTree.parse(path).iter(SVG + "text")
             if text.get("class") == "tick"}
    expected = pytest.approx([ticks["1.0s"], ticks["2.0s"] - ticks["1.0s"]], abs=12)
    darkest = rows(path)["second"].findall(SVG + "path")[-1]
    assert darkest.find(SVG + "title").text == "second: 90-100% of the time"
    assert [*map(int, re.fullmatch(r"M(\d+) [\d.]+h(\d+)", darkest.get("d")).groups())] == expected
    life = rows(path)["second (2)"].find(SVG + "rect[@class='life']")
    assert [int(life.get("x")), int(life.get("width"))] == expected
    assert texts(rows(path)["second"], "figure")[:3] == ["33%", "1.00s", "1"]


def test_times_are_utc_in_any_zone_and_locale():
    noon = struct.pack(">IQI", 0, 1709208000, 0)
    log = in_turn(["é"], each_ns=40_000 * MS).event(0, WALL_CLOCK, noon, GLOBAL).save()
    path = picture(log, env={**os.environ, "TZ": "JST-9", "LC_ALL": "POSIX"})
    assert "12:00:30" in texts(ElementTree.parse(path), "tick")
    assert "2024-02-29 12:00:00.000 UTC" in path.read_text()
    assert "é" in rows(path)
