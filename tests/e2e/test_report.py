"""`evtap report`: its figures, scripts, picture and files."""
import os
import random
import re
import resource
import shlex
import shutil
import signal
from decimal import ROUND_HALF_EVEN, Decimal
from pathlib import Path

import pytest

from harness import evtap
from reporting import (SVG, drawn_rows, figures, lasting, of_class, picture, report, timed_of,
                       timed_rows, total_of, total_rows)
from synthetic import FINISHED, MS, SPAN_BEGIN, SPAN_END

# The rows that ghc-events-analyze gets wrong in each public case.
WRONG_ROWS = {
    "nonthreaded": (), "threads": (), "pargc": ("chunk", "TOTAL", "all spans"),
    "spans": ("never stopped", "page", "404page", "größe", "TOTAL"),
    "prefixes": (), "windows": (),
}
WRONG_IN_WINDOWS = ("enters", "leaves", "WINDOW", "main:4", "4 ", "TOTAL")


@pytest.mark.parametrize("case", WRONG_ROWS)
def test_text_reports_equal_those_of_ghc_events_analyze(case, test_data):
    expected = test_data / "cases" / case
    for path in [*expected.glob("*.eventlog"), *expected.glob("*.script")]:
        shutil.copy(path, ".")
    for line in (expected / "commands.txt").read_text().splitlines():
        if line.startswith("#"):
            continue
        folder, command = line.split(": ghc-events-analyze")
        Path(folder).mkdir()
        printed = evtap("report", *shlex.split(command), cwd=folder).stdout
        assert printed == (expected / folder / "stdout.txt").read_text()
        wrong = WRONG_IN_WINDOWS if "--window" in command else WRONG_ROWS[case]
        for theirs in (expected / folder).glob(f"{case}.*.txt"):
            if folder == "script" and theirs.name.endswith("timed.txt"):
                continue  # Its values have slid between rows.
            ours = Path(folder, theirs.name.replace(".unscrambled", ""))
            kept = [[row for row in path.read_text().split("\n") if not row.startswith(wrong)]
                    for path in (ours, theirs)]
            if folder == "inside":  # The rows that it loses are wider than the rest.
                kept = [[row.split() for row in rows] for rows in kept]
            assert kept[0] == kept[1], theirs


@pytest.mark.parametrize("seed", range(6))
def test_figures_equal_a_count_of_each_nanosecond(seed):
    rng, log, instants = random.Random(seed), lasting(2000), {}

    def intervals(count):
        times = sorted(rng.sample(range(2000), 2 * count))
        return zip(times[::2], times[1::2])

    for cap in 0, 1:
        for start, end in intervals(8):
            end = min(end, start + 60)
            log.gc(start, end, cap=cap)
            instants.setdefault("GC", set()).update(range(start, end))
    for cap, name in enumerate("aabc", 2):
        for start, end in intervals(rng.randint(1, 6)):
            log.span(start, end, name, cap=cap)
            instants.setdefault(name, set()).update(set(range(start, end)) - instants["GC"])
    instants["(no span)"] = set(range(2000)).difference(*instants.values())
    for start, end in intervals(9):
        log.run(start, 5, cap=6).stop(end, 5, cap=6)
        instants.setdefault("5", set()).update(range(start, end))

    first, last = (0, 2000) if seed % 2 else (400, 1200)
    size = (last - first) // 20
    report(log, "-b20", "--uncovered", *([] if seed % 2 else ["--from=400ns", "--to=1200ns"]))
    for name, times in instants.items():
        counts = [len(times & set(range(at, at + size))) for at in range(first, last, size)]
        shares = [str((Decimal(count) / size).quantize(Decimal("0.01"), ROUND_HALF_EVEN))
                  for count in counts]
        assert total_of().get(name, 0) == sum(counts), name
        assert (timed_of().get(name, "").split() + ["0.00"] * 20)[:20] == shares, name


def test_rows_that_spill_to_disk_are_joined_and_sorted():
    rng, count, expected = random.Random(1), 45_000, {}
    log, time = lasting(200 * count).say(0, "START whole"), 0
    for subscript in 2 * rng.sample(range(-5, count - 5), count):
        length = rng.randrange(100)
        log.span(time, time + length, f"{subscript} r{subscript % 3}")
        expected[subscript] = expected.get(subscript, 0) + length
        time += 100
    report(log, "-b2")
    rows = sorted(((f"r{key % 3}", ns) for key, ns in expected.items()),
                  key=lambda row: (-row[1], row[0]))
    assert total_rows()[1:-2] == [("whole", 200 * count)] + rows
    assert len(timed_rows()) == count + 1 and timed_of()["whole"] == "1.00 1.00"
    assert list(drawn_rows()) == ["GC", "r0", "r1", "r2", "whole"]
    before = Path("made.totals.txt").read_bytes()
    assert "TMPDIR" in report(log, status=1, env={**os.environ, "TMPDIR": "absent"}).stderr
    assert Path("made.totals.txt").read_bytes() == before


def test_halves_round_to_even_and_wide_sums_widen_their_column():
    log = lasting(3000).span(0, 5, "a").span(1000, 1015, "a").span(2000, 2025, "a")
    for subscript in range(1, 11):
        log.span(1000, 2000, f"{subscript} r", cap=subscript + 10)
    report(log, "-b3", script='"a" sum label "r" as "r"')
    assert Path("made.timed.txt").read_text() == "a 0.00  0.02 0.02\nr 0.00 10.00 0.00\n"


def test_by_label_takes_the_union_of_subscripts():
    report(lasting().span(100, 400, "1 r").span(200, 600, "2 r", cap=1), "--by-label")
    assert total_rows()[1:3] == [("r", 500), ("TOTAL", 500)]


def test_native_spans_lose_nothing_to_gc():
    log = lasting().site(0, 1, "c").native(100, SPAN_BEGIN, 9, 1).native(500, SPAN_END, 9, 1)
    report(log.gc(200, 300), "-b5")
    assert (total_of()["c"], timed_of()["c"]) == (400, "0.50 1.00 0.50")


def runtime_log():
    log = lasting().event(0, 9).create(1, 6).event(2, 10)
    labels = ["IOManager on cap 0", "TimerManager", "weak finalizer thread", "worker", None, None]
    for thread, label in enumerate(labels, 1):
        if label:
            log.label(3, thread, label, cap=1)
        log.run(10 * thread, thread).stop(10 * thread + 5, thread)
    return log.span(5, 900, "W", cap=2)


@pytest.mark.parametrize("window", [False, True])
def test_the_runtime_s_threads_can_be_left_out(window):
    flags, stem = (["--window", "W"], "made.0") if window else ([], "made")
    report(runtime_log(), "--no-runtime", *flags)
    assert total_rows(stem)[-3:] == [("worker:4", 5), ("5", 5), ("TOTAL", 10)]
    report(runtime_log(), *flags, script="all thread except [runtime, 5] sum runtime")
    assert total_rows(stem) == [("worker:4", 5), ("TOTAL", 20)]


def test_a_thread_keeps_every_label():
    log = lasting().run(0, 10)
    for time, label in enumerate(["idle", "busy", "busy", "idle"]):
        log.label(time, 10, label)
    log.stop(50, 10, FINISHED).label(60, 10, "late").run(70, 11).stop(80, 11)
    report(log, script='all thread "^busy$" all thread "-busy"')
    assert total_rows() == [("late:idle:busy:idle:10", 50), ("11", 10)]


def test_a_span_s_parts_in_windows_add_up():
    log = lasting().span(0, 900, "long", cap=1)
    for start in 0, 300, 600:
        log.span(start, start + 300, "1 W")
    report(log, "--window", "1 W")
    assert [total_of(f"made.{number}")["long"] for number in range(3)] == [300] * 3
    assert report(log, "--window", "1 W", "--totals", "--last", "300ns").stdout.count("\n") == 1
    assert total_of("made.0")["long"] == 200


SCRIPT = '-- é\nsection "é\\x62\\97\\&1\\\n \\"\n{- a {- b -} -}\n"a" as "\\"q\\SOH"\n0x10\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_scripts_work_as_they_are_saved(encoding, newline):
    report(lasting().span(0, 5, "a"), script=SCRIPT.replace("\n", newline).encode(encoding))
    assert Path("made.totals.txt").read_text() == ('\néba1\n"q\\x01   5ns   0.000s\n'
                                                   "16       0ns   0.000s\n")


@pytest.mark.parametrize("script, message", [
    ("", "1:1: expected section"),
    ("GC\r\n  all users", "2:7: expected a filter"),
    ('\ufeff"é" by', "1:5: expected section"),
    ('sum [GC "a"]', "1:9: expected ',' or ']'"),
    ("all user by size", "1:13: expected name, total or start"),
    ('GC\n"a\n"', "2:1: this string is never closed"),
    ('"\\d"', "1:2: unknown escape"),
    ("GC {- {- -}", "1:4: this comment is never closed"),
    ('all thread "("', "1:12: in this pattern"),
    ("sum " + "[" * 100_000, "1:100005: expected a filter"),
], ids=range(10))
def test_script_errors_say_where(script, message):
    assert f"rows.script:{message}" in report(lasting(), script=script, status=1).stderr
    assert not list(Path().glob("made.t*"))


def test_a_script_in_a_legacy_encoding_is_refused():
    assert "not UTF-8" in report(lasting(), script='"größe"'.encode("cp1252"), status=1).stderr


def test_layout_flags_are_obeyed():
    log = lasting(100_000_000)
    for i in range(100):
        log.span(1000 * i, 1000 * i + i, f"s{i:02}")
    report(log, "-b100", "--bucket-width=20.5", "--bucket-height=30", "--tick-every=25", "--ms",
           "--border-width=0.5", "--rows=4")
    rows = drawn_rows()
    assert list(rows) == ["GC", "s98", "s99", "98 others"]
    assert figures(rows["98 others"])[0] == "4.75us"
    assert of_class(rows["GC"], "back")[0].get("height") == "30"
    ticks = of_class(picture(), "tick")
    assert [tick.text for tick in ticks] == ["0ms", "25ms", "50ms", "75ms", "100ms"]
    assert int(ticks[-1].get("x")) - int(ticks[0].get("x")) == 2050
    assert "50e-2" in [path.get("stroke-width") for path in picture().iter(SVG + "path")]


def test_files_are_named_after_the_log():
    Path("d").mkdir()
    log = lasting().span(0, 5, "a")
    assert report(log.save("d/a.b.eventlog"), "--timed-txt", "--totals").stdout == (
        "Generated a.b.totals.txt using default script\n"
        "Generated a.b.timed.txt using default script\n")
    evtap("report", "-", input=log.bytes(), text=False)
    assert total_of("stdin") == total_of("a.b") and timed_of("stdin") == timed_of("a.b")


@pytest.mark.parametrize("action, status", [(signal.SIG_IGN, 1), (signal.SIG_DFL, -signal.SIGXFSZ)])
def test_a_failed_write_leaves_the_old_file(action, status):
    def limit():
        signal.signal(signal.SIGXFSZ, action)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    Path("made.timed.txt").write_text("old")
    report(lasting().span(0, 1000, "a"), "--timed-txt", status=status, preexec_fn=limit)
    assert sorted(os.listdir()) == ["made.eventlog", "made.timed.txt"]
    assert Path("made.timed.txt").read_text() == "old"


def test_the_legend_gives_each_shade_its_share():
    def tints(colours):
        """How far each is from white, where the last is 1."""
        depths = [255 - min(bytes.fromhex(colour[1:])) for colour in colours]
        return [depth / depths[-1] for depth in depths]

    floors = [0, 1, 3, 10, 20, 30, 45, 60, 75, 90]
    log = lasting(10 * MS).run(0, 1)
    for bucket, percent in enumerate(floors):
        log.span(bucket * MS, bucket * MS + percent * MS // 100 + 1000, "job")
    report(log, "--buckets", 10, "--timed")
    parts = list(picture())
    labels = of_class(picture(), "legend faint")
    assert [label.text for label in labels] == [">0", *map(str, floors[1:]), "100%"]
    swatches = [box for box, label in zip(parts, parts[1:])
                if box.tag == SVG + "rect" and label.get("class") == "legend faint"]
    assert [box.get("x") for box in swatches] == [label.get("x") for label in labels[:-1]]
    assert "share of each 1.00ms" in picture().itertext()

    cells = sorted(drawn_rows()["job"].iter(SVG + "path"),
                   key=lambda cell: int(re.match(r"M(\d+)", cell.get("d"))[1]))
    assert [cell[0].text for cell in cells] == [
        f"job: {low}-{high}% of the time" for low, high in zip(floors, [*floors[1:], 100])]
    shown = tints([box.get("fill") for box in swatches])
    assert shown == sorted(set(shown))
    assert shown == pytest.approx(tints([cell.get("stroke") for cell in cells]), abs=0.01)
