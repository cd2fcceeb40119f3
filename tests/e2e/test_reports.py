"""The text, the JSON and the SVG, read back by real parsers, for logs whose content is known."""
import os
import re
import struct
import unicodedata
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import evtap, run, spans, totals

SVG = "{http://www.w3.org/2000/svg}"
MS = 10**6
CREATE, RUN, STOP, BLOCK, MESSAGE, ARGUMENTS, WALL_CLOCK, LABEL, MARK = (
    0, 1, 2, 18, 19, 30, 43, 44, 58)
SIZES = {CREATE: 4, RUN: 4, STOP: 10, BLOCK: 14, WALL_CLOCK: 16,
         MESSAGE: -1, ARGUMENTS: -1, LABEL: -1, MARK: -1}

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


def write_log(events):
    """`events` are (time, type, payload), all on capability 0."""
    header = b"".join(b"etb\0" + struct.pack(">HhII", kind, size, 0, 0) + b"ete\0"
                      for kind, size in SIZES.items())
    body = b"".join(struct.pack(">HQ", kind, time)
                    + (struct.pack(">H", len(payload)) if SIZES[kind] < 0 else b"") + payload
                    for time, kind, payload in events)
    block = struct.pack(">HQIQH", BLOCK, events[0][0], 24 + len(body), events[-1][0], 0)
    Path("made.eventlog").write_bytes(
        b"hdrbhetb" + header + b"hetehdredatb" + block + body + b"\xff\xff")
    return "made.eventlog"


def in_turn(names, each_ns=MS):
    """For each name, a thread with that label, which spends its whole life in that span."""
    events = []
    for index, name in enumerate(names):
        thread, start, end = struct.pack(">I", index + 1), index * each_ns, (index + 1) * each_ns
        events += [(start, CREATE, thread), (start, LABEL, thread + name), (start, RUN, thread),
                   (start, MESSAGE, b"START " + name), (end, MESSAGE, b"STOP " + name),
                   (end, STOP, thread + struct.pack(">HI", 5, 0))]
    return events


def picture(log, **options):
    written = evtap("snapshot", log, **options).stdout.splitlines()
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
    return write_log([(0, ARGUMENTS, bytes(4) + everything + b"\0"), (0, MARK, everything),
                      *in_turn(HOSTILE)])


def test_json_gives_valid_names_back_unchanged(hostile_log):
    expected = {name.decode(errors="backslashreplace") for name in HOSTILE}
    figures = totals(hostile_log)
    assert set(spans(figures)) == expected
    assert {thread["label"] for thread in figures["threads"]} == expected


def test_text_shows_names_harmlessly_and_in_line(hostile_log):
    lines = evtap("totals", hostile_log).stdout.split("\n")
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
    log = write_log([(0, MESSAGE, b"START job"), (3 * MS, MESSAGE, b"STOP job")])
    figures = totals(log)
    assert (figures["schema"], figures["complete"]) == (1, True)
    assert (spans(figures)["job"]["total_ns"], spans(figures)["job"]["run_ns"]) == (3 * MS, None)
    assert figures["gc"]["count"] is None and figures["heap"]["allocated_bytes"] is None
    text = evtap("totals", log).stdout
    assert re.search(r"^job +1 +3\.00ms ", text, re.M)
    assert not re.search("runnable|GC|Heap", text)


def test_unpaired_spans_are_named():
    log = write_log([(0, MESSAGE, b"START stuck"), (MS, MESSAGE, b"STOP stray")])
    section = evtap("totals", log).stdout.split("Unpaired span")[1].split("\n\n")[0]
    assert section.split() == "still open unmatched stops stuck 1 stray 1".split()


def test_a_cut_log_says_so_in_each_format():
    log = Path(write_log(in_turn([b"one", b"two"])))
    log.write_bytes(log.read_bytes()[:-9])
    assert totals(log, status=3)["complete"] is False
    assert "INCOMPLETE" in evtap("totals", log, status=3).stdout.split("Span")[0]
    assert "INCOMPLETE" in texts(ElementTree.parse(picture(log, status=3)), "warning")[0]


def test_many_long_names_fit_the_screen_and_none_is_forgotten():
    log = write_log(in_turn([b"job%d" % number + b"x" * (number % 200) for number in range(900)]))
    assert max(map(columns, evtap("totals", log).stdout.splitlines())) <= 100
    path = picture(log)
    root = ElementTree.parse(path).getroot()
    assert int(root.get("width")) <= 1400 and int(root.get("height")) <= 900
    assert path.stat().st_size < 100_000
    names = texts(root, "name")
    folded = [int(name.split()[0]) for name in names if name.endswith(" others")]
    assert len(folded) == 2
    assert sum(folded) + sum(name.startswith("job") for name in names) == 2 * 900


def test_cells_and_lifetimes_line_up_with_the_axis():
    path = picture(write_log(in_turn([b"first", b"second", b"third"], each_ns=1000 * MS)))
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
    noon = (0, WALL_CLOCK, struct.pack(">IQI", 0, 1709208000, 0))
    log = write_log([noon, *in_turn(["é".encode()], each_ns=40_000 * MS)])
    path = picture(log, env={**os.environ, "TZ": "JST-9", "LC_ALL": "POSIX"})
    assert "12:00:30" in texts(ElementTree.parse(path), "tick")
    assert "2024-02-29 12:00:00.000 UTC" in path.read_text()
    assert "é" in rows(path)
