"""Logs on which ghc-events-analyze 0.2.9 is wrong, fails or hangs."""
import os
import struct
import subprocess
from pathlib import Path

import pytest

from harness import EVTAP, evtap, not_sanitized
from reporting import (drawn_rows, lasting, of_class, picture, report, timed_of, total_of,
                       total_rows)
from synthetic import FINISHED, Log


def test_values_stay_in_their_rows():
    report(lasting().span(0, 50, "a").span(200, 290, "b"), "-b10", script="all user")
    assert Path("made.timed.txt").read_text() == "a 0.50\nb 0.00 0.00 0.90\n"


def test_a_span_that_stops_during_gc_counts_once():
    report(lasting().span(100, 350, "a").span(360, 390, "inside").gc(300, 400, cap=1), "-b10")
    assert (total_of()["a"], total_of()["inside"]) == (200, 0)
    assert timed_of()["a"] == "0.00 1.00 1.00 0.00"


def test_what_crosses_a_window_is_clipped():
    log = lasting().span(100, 500, "W", cap=1).span(50, 900, "long", cap=2)
    log.gc(80, 120, cap=3).gc(480, 520, cap=3)
    for start, end in (0, 200), (250, 300), (400, 600):
        log.run(start, 1).stop(end, 1)
    report(log, "--window", "W")
    assert [total_of("made.0")[name] for name in ("1", "GC", "long")] == [250, 40, 360]


def test_what_is_open_at_the_end_counts_to_the_end():
    assert "'a' (1)" in report(lasting().say(50, "START a").run(900, 1)).stderr
    assert (total_of()["a"], total_of()["1"]) == (950, 100)
    report(lasting().say(50, "START a").gc(600, 700))
    assert total_of()["a"] == 850
    assert "during a GC" in report(lasting().event(900, 9)).stderr
    assert total_of()["GC"] == 100


def test_a_missing_gc_end_hides_no_later_gc():
    report(lasting().event(100, 9).run(200, 1).stop(300, 1).gc(400, 450).span(500, 600, "a"))
    assert (total_of()["GC"], total_of()["a"]) == (150, 100)


def test_an_unfinished_thread_lives_to_the_end():
    log = lasting().create(0, 1).create(0, 2).run(10, 1).stop(20, 1)
    report(log.run(30, 2).stop(500, 2, FINISHED), "-b10", "--bucket-width", "10")
    widths = [of_class(drawn_rows()[name], "life")[0].get("width") for name in "12"]
    assert widths == ["100", "50"]


def test_reading_goes_on_past_bad_text():
    report(lasting().span(100, 200, b"\xff").span(300, 350, "later"))
    assert (total_of()["\\xff"], total_of()["later"]) == (100, 50)


@pytest.mark.parametrize("kind", [5, 2000])
def test_an_undeclared_event_gives_a_partial_report(kind):
    log = lasting().span(100, 200, "a").raw(250, struct.pack(">HQ", kind, 250))
    assert "damaged" in report(log.span(300, 350, "later", cap=1), status=3).stderr
    assert (total_of()["a"], total_of()["later"]) == (100, 50)
    assert "Incomplete" in of_class(picture(), "warning")[0].text


def test_overlaps_count_once_unless_asked():
    log = lasting().run(0, 1).run(0, 2, cap=1).span(100, 400, "a").span(200, 600, "a", cap=1)
    assert "stopped with no start: 'b' (1)" in report(log.say(700, "STOP b")).stderr
    assert total_of()["a"] == 500
    report(log, "--add-overlaps", "-b5")
    assert (total_of()["a"], timed_of()["a"]) == (700, "0.50 2.00 1.00 0.00")


def test_leading_digits_stay_in_the_label():
    names = ["404page", "1.5 s", "12", "99999999999999999999 big"]
    log = lasting().span(0, 10, "+007   r")
    for name in names:
        log.span(10, 20, name)
    report(log, script="all user")
    assert sorted(total_of()) == sorted(names + ["r"])


def test_the_longer_prefix_wins():
    report(lasting().say(100, "Xa").say(300, "XEa"), "--start", "X", "--stop", "XE")
    assert total_of()["a"] == 200


def test_windows_nest_and_strays_are_ignored():
    log = lasting().run(0, 1, cap=1)
    for time, word in ((50, "STOP"), (100, "START"), (200, "START"), (300, "STOP"),
                       (400, "STOP"), (800, "START")):
        log.say(time, f"{word} W")
    warnings = report(log, "--totals", "--window", "W").stderr
    assert "no start: 'W'" in warnings and "never stopped" in warnings
    assert [total_of(path.name[:6])["1"] for path in sorted(Path().glob("*.txt"))] == [300, 200]
    result = report(log, "--window", "absent")
    assert not result.stdout and "no span 'absent'" in result.stderr


def test_there_are_no_more_buckets_than_asked_for():
    report(lasting(19).span(0, 19, "a"), "-b10")
    assert timed_of()["a"] == " ".join(["1.00"] * 10)


def test_what_starts_before_the_run_is_clipped_in_the_timed_reports():
    report(lasting(1100, start=100).span(10, 20, "before").span(50, 150, "across"), "-b10")
    assert (total_of()["before"], total_of()["across"]) == (10, 100)
    assert timed_of() == {"across": "0.50"}


def test_a_nested_window_start_loses_nothing():
    log = lasting().say(100, "START W").span(100, 150, "a").span(300, 400, "W").say(500, "STOP W")
    report(log, "--window", "W", "-b4")
    assert timed_of("made.0") == {"a": "0.50"}


def test_rows_come_as_listed_and_ties_by_name():
    log = lasting().span(0, 10, "b").span(10, 20, "7 b").span(20, 30, "a").span(30, 35, "-2 b")
    for thread in 1, 2, 10:
        log.run(100 + 10 * thread, thread).stop(105 + 10 * thread, thread)
    report(log, script='all [10,2,1] all user by total "b" #-2 as "minus two"')
    assert total_rows() == [("10", 5), ("2", 5), ("1", 5), ("a", 10), ("b", 10), ("b", 10),
                            ("b", 5), ("minus two", 5)]


def test_a_killed_program_gets_its_reports():
    Path("made.eventlog").write_bytes(Log().span(100, 200, "a").say(300, "x").bytes()[:-2])
    assert "cut short" in report(Path("made.eventlog"), "-b2", status=3).stderr
    assert timed_of()["a"] == "1.00 0.00" and "a" in drawn_rows()


def test_a_log_with_no_events_gets_empty_reports():
    assert "no events" in report(Log()).stderr
    assert total_of() == {"GC": 0, "TOTAL": 0} and list(drawn_rows()) == ["GC"]


def test_a_very_short_log_gets_fewer_buckets():
    report(lasting(3).span(0, 3, "a"))
    assert timed_of()["a"] == "1.00 1.00 1.00"


@pytest.mark.parametrize("flags", ["-b 0", "-b -1", "--tick-every 0", "--bucket-width nan",
                                   "--border-width -1"])
def test_impossible_numbers_are_wrong_usage(flags):
    assert "expected" in report(lasting(), *flags.split(), status=2).stderr


def test_a_thread_begins_at_its_first_mention():
    report(lasting().run(100, 7).stop(200, 7), script='all thread "7" 99')
    assert total_rows() == [("7", 100), ("99", 0)] and list(drawn_rows()) == ["7", "99"]


def test_a_sum_of_nothing_is_an_empty_row():
    report(lasting(), script="sum user")
    assert total_rows() == [("TOTAL", 0)] and list(drawn_rows()) == ["TOTAL"]


def test_reports_are_utf8_in_any_locale():
    report(lasting().span(0, 10, "größe"), env={**os.environ, "LC_ALL": "C"})
    assert total_of()["größe"] == 10


def test_names_are_harmless_and_padded_by_width():
    report(lasting().span(0, 1, "a\n<\0").span(1, 2, "日本"), script="all user")
    assert Path("made.totals.txt").read_text() == ("a\\n<\\x00   1ns   0.000s\n"
                                                   "日本       1ns   0.000s\n")
    assert list(drawn_rows()) == ["a\\n<\\x00", "日本"]


def test_the_picture_fits_a_screen_and_its_ticks_differ():
    log = lasting(50_000)
    for i in range(500):
        log.span(100 * i, 100 * i + (90 if i == 321 else 10), f"span {i}")
    report(log)
    ticks = [tick.text for tick in of_class(picture(), "tick")]
    assert int(picture().get("width")) <= 1400 and int(picture().get("height")) <= 900
    assert len(set(ticks)) == len(ticks) > 3
    names = list(drawn_rows())
    assert "span 321" in names and names[-1] == f"{500 - (len(names) - 2)} others"


def test_the_help_is_right():
    assert "all three" in evtap("report", "--help").stdout
    example = evtap("report", "--help-script").stdout.split("Example:")[1]
    report(lasting().span(0, 5, "a"), script=example + 'sum any [GC, "a"] as "x" sum [GC, ["a"]]')
    assert (total_of()["x"], total_of()["TOTAL"]) == (5, 5)


@not_sanitized("memory is not ours alone")
def test_memory_does_not_grow_with_the_rows():
    def peak_kb(count):
        log = lasting(10 * count)
        for i in range(1, count + 1):
            log.run(10 * i - 9, i).span(10 * i - 8, 10 * i - 7, f"{i} r")
            log.stop(10 * i - 1, i, FINISHED)
        timed = subprocess.run(["/usr/bin/time", "-f%M", EVTAP, "report", "-b2", log.save()],
                               capture_output=True, text=True, check=True)
        assert Path("made.totals.txt").read_bytes().count(b"\n") == 2 * count + 7
        return int(timed.stderr)

    assert peak_kb(300_000) < peak_kb(75_000) + 3000
