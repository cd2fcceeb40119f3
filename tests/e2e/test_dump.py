"""evtap dump, against ghc-events and on logs made to order."""
import re
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import EVTAP, evtap, haskell, run
from synthetic import (COUNTER, END, FINISHED, GLOBAL, MARK, MVAR, RING_FULL, SPAN_BEGIN, SPAN_END,
                       VARIABLE, Log)

needs_ghc_events = pytest.mark.skipif(not shutil.which("ghc-events"), reason="needs ghc-events")


def dump(*arguments, **options):
    return evtap("dump", *arguments, **options).stdout.split("\n")[:-1]


def texts(*arguments, **options):
    return [re.sub(r"^\d+: (cap \d+: )?", "", line) for line in dump(*arguments, **options)]


def comparable(lines):
    """Older versions of ghc-events leave out the size of a stack."""
    return [re.sub(r"(stack overflow), size \d+", r"\1", line)
            for line in lines if line and "event block: " not in line]


def shown_by_ghc_events(log):
    return comparable(run(["ghc-events", "show", log]).stdout.split("\n"))


def test_agrees_with_every_reference(test_data):
    references = sorted((test_data / "corpus" / "eventlog").glob("*.reference"))
    assert len(references) > 20
    for reference in references:
        expected = [line for line in reference.read_text().split("\n")
                    if line and "event block: " not in line]
        assert [line for line in dump("--header", reference.with_suffix("")) if line] == expected


@needs_ghc_events
def test_agrees_with_ghc_events_on_a_fresh_log():
    program = haskell("tests/programs/rough.hs", "-threaded", "-eventlog", "-rtsopts")
    run([program, "caps", 'a "b" \\', "+RTS", "-lf", "-N3", "-hT", "-i0.01", "-olreal.eventlog"])
    expected = [line.replace("waiting for data to be globalised", "blocked in throwTo")
                for line in shown_by_ghc_events("real.eventlog")]
    assert len(expected) > 3000
    assert comparable(dump("--header", "real.eventlog")) == expected


@needs_ghc_events
def test_agrees_with_ghc_events_on_rare_events():
    numbers = bytes(range(1, 60))
    fixed = {3: 4, 15: 4, 17: 2, 34: 56, 36: 0, 37: 0, 39: 2, 40: 0, 41: 0, 47: 2, 48: 2, 52: 38,
             53: 58, 56: 12, 90: 16, 91: 12, 166: 16, 201: 4, 206: 2, 211: 32, 300: 7}
    variable = {42: b"name\0\0\0\7", 58: "né".encode(), 161: b"\0\0\0\1f\0M\0M.hs\0\1",
                160: b"\0" + numbers[:8] + b"\0\0\0\2M\0\0T\0\0\0\0\0",
                163: b"\0" + numbers[:8] + b"\2" + numbers[:8]}
    log = Log({**fixed, **dict.fromkeys(variable, VARIABLE)})
    for kind in [*fixed, *variable]:
        log.event(1000 + kind, kind, variable.get(kind, numbers), cap=12)
    for power in range(19):
        log.run(max(2000, 10 ** power - 1), min(10 ** power, 2 ** 32 - 1))
    assert comparable(dump("--header", log.save())) == shown_by_ghc_events("made.eventlog")


def test_sizes_come_from_the_header():
    log = Log({1: 9, 2: 6, 4: 4, 53: 50, 400: 3})
    log.run(1, 7).stop(2, 7, 8).event(3, 4, b"\0\0\0\7").event(4, 400).event(5, 53)
    lines = texts(log.save())
    assert lines[:4] == ["running thread 7", "stopping thread 7 (blocked on a black hole)",
                         "migrating thread 7 to cap ?", "?"]
    assert lines[4].endswith("0 bytes total par copied")


def test_every_type_can_be_too_short_or_full_of_garbage():
    kinds = [kind for kind in [*range(220), *range(900, 920)] if kind not in (18, 904)]
    log = Log(dict.fromkeys(kinds, VARIABLE))
    payloads = [byte * size for byte in (b"\0", b"\xff", b'"') for size in (0, 3, 11, 14, 300)]
    for kind in kinds:
        for payload in payloads + [b"\xff" * 65535] * (kind in (19, 30, 901)):
            log.event(1, kind, payload)
    assert len(dump(log.save())) == len(kinds) * len(payloads) + 3


def test_stop_codes_of_ghc_7_8_2():
    log = Log()
    del log.sizes[59]
    for status in (7, 8, 9, 13):
        log.stop(status, 1, status, detail=4)
    assert [line.split("(")[1] for line in texts(log.save())] == [
        "blocked on an MVar)", "blocked reading an MVar)",
        "blocked on black hole owned by thread 4)", "blocked in STM retry)"]


def test_info_table_that_declares_a_byte_too_many():
    payload = struct.pack(">Q", 0xabc) + b"f_info\x0021\0T\0f\0M\0M.hs:1:1\0"
    log = Log().raw(1, struct.pack(">HQH", 169, 1, len(payload) + 1) + payload).say(2, "next")
    assert texts(log.save()) == ["Info Table: abc:21:f_info - M.hs:1:1", "next"]


def test_back_dated_gc_end_and_restart():
    first = Log().event(10, 9).event(30, 54).event(20, 10)
    Path("two").write_bytes(first.bytes() + Log().say(50, "again").bytes())
    lines = texts("two")
    assert lines[:3] == ["starting GC", "finished GC", "all caps stopped for GC"]
    assert lines[3].startswith("evtap: gap (logging starts here)") and lines[4:] == ["again"]


def test_text_is_harmless_and_the_environment_hidden():
    log = Log().say(1, b"a\x1b[2J\nb\0c\xff\xe2\x80\xae \xc3\xa9").say(2, b"12345678\x7f")
    log.event(3, 31, b"\0\0\0\0TOKEN=secret\0", GLOBAL).save()
    assert texts("made.eventlog") == [r"a\x1b[2J\nb\x00c\xff\u202e é", r"12345678\x7f",
                                      "capset 0: env: (blanked)"]
    assert dump("made.eventlog", "--text", "secret") == []


def test_our_own_events_name_their_sites():
    log = Log().site(1, 1, "parse", "front").site(1, 2, "depth")
    log.native(10, SPAN_BEGIN, 77, 1).native(11, COUNTER, 77, 2, struct.pack(">q", -5))
    log.native(12, SPAN_END, 77, 1).native(13, MARK, 78, 9)
    log.lost(14, RING_FULL, 3, 77, GLOBAL).save()
    expected = ["native thread 77: START parse [front]", "native thread 77: counter depth = -5",
                "native thread 77: STOP parse [front]", "native thread 78: marker: (site 9)",
                "evtap: gap (a ring was full): lost 3 events, 0 bytes, native thread 77"]
    assert texts("made.eventlog", "--from", "5ns") == expected
    assert texts("made.eventlog", "--thread", "77") == expected[:3]


@pytest.mark.parametrize("options, times", [
    ("--cap 1", [15, 25, 35, 60, 70, 80]),
    ("--cap none,0", [1, 10, 20, 30, 40]),
    ("--thread 5", [10, 20, 30, 60, 70, 80]),
    ("--thread 5,6 --from 20ns --to 35ns", [20, 25, 30]),
    ("--thread 5 --text hello", [20, 70]),
    ("--last 15ns", [70, 80]),
    ("--text cap", [1]),
])
def test_filters(options, times):
    log = Log().cap_create(1).run(10, 5).say(20, "hello").stop(30, 5, MVAR).say(40, "nobody")
    log.run(15, 6, 1).say(25, "hello", 1).stop(35, 6, cap=1)
    log.run(60, 5, 1).say(70, "hello again", 1).stop(80, 5, FINISHED, 1)
    assert [int(line.split(":")[0]) for line in dump(log.save(), *options.split())] == times


@pytest.mark.parametrize("option", ["--cap=", "--cap=1,", "--cap=70000", "--thread=none"])
def test_wrong_filters(option):
    assert "expected numbers" in evtap("dump", Log().save(), option, status=2).stderr


def test_damage_is_told_whatever_the_filter():
    log = Log().say(1, "before").raw(2, b"\x77" * 40).say(3, "after")
    offset = log.save(per_block=2).read_bytes().index(b"\x77" * 40)
    result = evtap("dump", "made.eventlog", "--text", "r", status=3)
    assert result.stdout == "1: cap 0: before\n3: cap 0: after\n"
    assert f"skipped 40 damaged bytes at offset {offset}\n" in result.stderr


def test_cut_log_on_stdin():
    cut = Log().say(1, "whole").say(2, "half of it").bytes()[:-len(END) - 4]
    result = evtap("dump", "-", input=cut, text=False, status=3)
    assert result.stdout == b"1: cap 0: whole\n" and b"cut short" in result.stderr


@pytest.mark.parametrize("action", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_reader_that_leaves_ends_it_quietly(spawn, action):
    log = Log()
    for time in range(1, 20000):
        log.say(time, "x" * 50)
    process = spawn([EVTAP, "dump", log.save()], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(signal.SIGPIPE, action))
    assert process.stdout.readline().startswith("1: ")
    process.stdout.close()
    assert process.stderr.read() == "" and process.wait() in (0, -signal.SIGPIPE)


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        result = evtap("dump", Log().say(1, "a").save(), status=1, capture_output=False,
                       stdout=full, stderr=subprocess.PIPE)
    assert "No space left" in result.stderr
