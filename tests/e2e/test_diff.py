"""evtap diff, and what its gate lets through."""
import json
import struct
from pathlib import Path

import pytest

from harness import evtap, spans, totals
from synthetic import BACKLOG, MIB, MS, SPAN_BEGIN, SPAN_END, US, Log

GATE = ("--fail-over", "10%")


def log_of(work, gc=10 * MS, allocated=100 * MIB, live=10 * MIB):
    """`work` gives each span's count and length. With no `gc`, the log has no GC events."""
    log, now = Log().create(1, 1).run(2, 1), 10
    for name, (count, length) in work.items():
        for _ in range(count):
            log.span(now, now + length, name)
            now += length + 1
    if gc:
        log.gc(now, now + gc).event(now + gc + 1, 53, struct.pack(">IHQ", 0, 1, 5000))
        log.event(now + gc + 2, 49, struct.pack(">IQ", 0, allocated))
        log.event(now + gc + 3, 51, struct.pack(">IQ", 0, live))
    return log


BASE = {"request": (10, 10 * MS), "tiny": (2, 100 * US)}


def pair(new_work=(), **figures):
    return log_of(BASE).save("old"), log_of({**BASE, **dict(new_work)}, **figures).save("new")


def saved(log):
    Path(f"{log}.json").write_text(evtap("totals", "--json", f"./{log}", status=None).stdout)
    return Path(f"{log}.json")


def diff(*arguments, **options):
    return json.loads(evtap("diff", "--json", *arguments, **options).stdout)


def changes(*arguments, **options):
    result = diff(*arguments, **options)
    return result["spans"], result["run"]


def failures(result):
    return ({(row["name"], key) for row in result["spans"] for key, change in row.items()
             if isinstance(change, dict) and change["over"]}
            | {row["figure"] for row in result["run"] if row["over"]})


def test_the_largest_change_comes_first_whichever_way_it_goes():
    old = log_of({"up": (1, MS), "down": (1, 90 * MS), "gone": (1, 20 * MS), "same": (1, 99 * MS)})
    new = log_of({"up": (1, 9 * MS), "down": (1, 45 * MS), "added": (1, 30 * MS),
                  "same": (1, 99 * MS)}, gc=11 * MS, allocated=50 * MIB)
    result = diff(old.save("old"), new.save("new"))
    rows = result["spans"]
    assert [(row["name"], row["presence"], row["total_ns"]["percent"]) for row in rows] == [
        ("down", "both", -50), ("added", "new", None), ("gone", "gone", None), ("up", "both", 800),
        ("same", "both", 0)]
    assert result["run"][0] == {"figure": "heap.allocated_bytes", "old": 100 * MIB, "new": 50 * MIB,
                                "percent": -50, "over": False}
    lines = [line.split() for line in evtap("diff", "old", "new").stdout.splitlines()]
    assert lines[4][:5] == ["down", "90.0ms", "45.0ms", "-45.0ms", "-50.0%"]
    assert (lines[5][-1], lines[6][-1]) == ("new", "gone")


@pytest.mark.parametrize("work, figures, failed", [
    ({}, {}, set()),
    ({"request": (10, 11 * MS)}, {}, set()),
    ({"request": (10, 12 * MS)}, {}, {("request", "total_ns"), ("request", "p50_ns")}),
    ({"request": (20, 10 * MS)}, {}, {("request", "total_ns"), "elapsed_ns"}),
    ({"request": (5, 15 * MS)}, {}, {("request", "p50_ns")}),
    ({"request": (10, MS)}, {"gc": MS, "allocated": MIB, "live": MIB}, set()),
    ({"tiny": (2, 500 * US)}, {}, set()),
    ({"tiny": (2, 700 * US)}, {}, {("tiny", "total_ns"), ("tiny", "p50_ns")}),
    ({"tiny": (0, 0), "added": (1, 5 * MS)}, {}, set()),
    ({"added": (5, 50 * MS)}, {}, {"elapsed_ns"}),
    ({}, {"gc": 12 * MS}, {"gc.total_ns"}),
    ({}, {"allocated": 110 * MIB + 1}, {"heap.allocated_bytes"}),
    ({}, {"live": 12 * MIB}, {"heap.max_live_bytes"}),
    ({}, {"gc": None}, set()),
])
def test_the_gate(work, figures, failed):
    old, new = pair(work, **figures)
    assert failures(diff(old, new, *GATE, status=4 if failed else 0)) == failed
    result = evtap("diff", saved(old), new, *GATE, status=4 if failed else 0)
    assert result.stderr.count(" rose from ") == len(failed)
    assert ("FAILED" if failed else "Passed") in result.stdout
    assert not failures(diff(old, new))


def test_the_floor_can_be_moved():
    assert diff(*pair({"tiny": (2, 150 * US)}), *GATE, "--floor", "50us", status=4)["over"] == 2
    assert diff(*pair({"request": (10, 12 * MS)}), *GATE, "--floor", "1s")["over"] == 0


def test_runs_of_different_length_compare_for_each_unit_of_work():
    longer = {"request": (30, 10 * MS), "tiny": (6, 100 * US)}
    runs = pair(longer, gc=30 * MS, allocated=300 * MIB)
    assert diff(*runs, *GATE, status=4)["over"] == 4
    result = diff(*runs, *GATE, "--per", "request")
    assert result["per"] == {"name": "request", "old": 10, "new": 30}
    runs = pair(longer, gc=30 * MS, allocated=400 * MIB)
    assert failures(diff(*runs, *GATE, "--per", "request", status=4)) == {"heap.allocated_bytes"}
    said = evtap("diff", *runs, "--per", "nope", status=1).stderr
    assert "no span named 'nope' ends in old" in said


def test_a_gate_with_nothing_to_judge_does_not_pass():
    runs = log_of({"a": (1, MS)}, gc=None).save("old"), log_of({"b": (1, MS)}).save("new")
    assert "nothing to check" in evtap("diff", *runs, *GATE, status=1).stderr
    assert "not in both" in evtap("diff", *runs).stdout


@pytest.mark.parametrize("form", [Path, saved])
def test_a_partial_run_does_not_pass_and_hides_no_failure(form):
    old, new = pair({"request": (10, 20 * MS)})
    Path("cut").write_bytes(new.read_bytes()[:-5])
    log_of(BASE).lost(10**9, BACKLOG, events=7).save("lossy")
    assert "cut short" in evtap("diff", form("cut"), old, *GATE, status=3).stderr
    assert "cut short" in evtap("diff", old, form("cut"), *GATE, status=4).stderr
    result = evtap("diff", old, form("lossy"), *GATE, status=3)
    assert "lost 7 events" in result.stderr and "INCOMPLETE" in result.stdout
    assert "Passed" not in result.stdout


def test_logs_and_saved_totals_mix_whatever_the_names():
    names = [b"caf\xc3\xa9 \xf0\x9f\x99\x82", b"\xff\xfe", b"a\nb", b"a\\nb",
             b'"\x1b[2J', b"\0", b""]
    old = log_of({name: (2, (n + 1) * MS) for n, name in enumerate(names)}).save("old")
    new = log_of({name: (2, (n + 1) * 3 * MS) for n, name in enumerate(names)}).save("new")
    expected = changes(old, new)
    assert [row["total_ns"]["percent"] for row in expected[0]] == [200] * len(names)
    assert changes(saved(old), new) == changes(old, saved(new)) == expected
    assert changes("-", saved(new), input=saved(old).read_text()) == expected
    assert "\x1b" not in "".join(vars(evtap("diff", old, new, *GATE, status=4))[stream]
                                 for stream in ("stdout", "stderr"))


def test_one_name_in_two_categories_is_two_spans():
    for name, lengths in (("old", (MS, 5 * MS)), ("new", (9 * MS, 5 * MS))):
        log = Log().site(1, 0, "parse", "front").site(1, 1, "parse", "back")
        for site, length in enumerate(lengths):
            start = site * 10**8 + 5
            log.native(start, SPAN_BEGIN, 5, site).native(start + length, SPAN_END, 5, site)
        log.save(name)
    assert [(row["category"], row["total_ns"]["percent"])
            for row in diff(saved("old"), "new")["spans"]] == [("front", 800), ("back", 0)]


def with_strangers(figures):
    stranger = {"spans": [{"name": 1}], "count": "x", "k" * 500: [[{"gc": None}]]}
    return {"meta": stranger, "gc.count": 77, "spans[]": 1, **figures,
            "spans": [{"slowest": [stranger], **row} for row in figures["spans"]]}


@pytest.mark.parametrize("rewrite", [
    lambda figures: json.dumps(figures, indent=2, sort_keys=True),
    lambda figures: "\ufeff" + json.dumps(figures, indent="\t").replace("\n", "\r\n"),
    lambda figures: "\n" * 20 + json.dumps(figures, separators=",:") + " " * 70000,
    lambda figures: json.dumps(json.loads(json.dumps(figures), parse_int=float)),
    lambda figures: json.dumps(with_strangers(figures)),
])
def test_saved_totals_as_people_keep_them(rewrite):
    old, new = pair({"request": (10, 12 * MS)})
    Path("kept.json").write_bytes(rewrite(totals("./old")).encode())
    assert changes("kept.json", new) == changes(old, new)


def test_a_figure_that_saved_totals_lack_is_not_zero():
    figures = totals(f"./{pair()[0]}")
    del figures["heap"], spans(figures)["request"]["total_ns"]
    Path("old.json").write_text(json.dumps(figures))
    assert spans(diff("old.json", "new", *GATE))["request"]["total_ns"]["old"] is None


HEAD = '{"schema": 1, "end_ns": 5, "spans": '


@pytest.mark.parametrize("text, cause", [
    ('{"name": "left-pad"}', 'it has no "schema"'),
    ("[{}]", "should be an object"),
    ('{"schema": 2, "spans": {}}', "has schema 2"),
    (HEAD + '[{"name": "a"', "not valid JSON, at byte 49"),
    (HEAD + "[]} {}", "trailing garbage"),
    (HEAD + '[{"count": 1}]}', 'a span has no "name"'),
    (HEAD + '[{"name": "a", "total_ns": "1ms"}]}', ".spans[].total_ns should be a number"),
    (HEAD + '[{"name": "a", "count": -1}]}', "cannot be -1"),
    ('{"a": ' + "[" * 1000, "nested more than"),
    ('{"traceEvents": 7}', "not a Chrome trace"),
    ("hello", "or the output of 'evtap totals --json': it seems to be text"),
], ids=lambda text: text[:20])
def test_other_files_are_explained(text, cause):
    Path("other").write_text(text)
    result = evtap("diff", "other", pair()[0], status=1)
    assert cause in result.stderr and not result.stdout


@pytest.mark.parametrize("arguments, cause", [
    (["a"], "needs two files"), (["-", "-"], "only one"), (["a", "b", "c"], "... vs NEW"),
    (["a", "b", "vs"], "... vs NEW"), (["a"] * 101 + ["vs", "b"], "at most 100 old runs"),
    *((["a", "b", "--fail-over", text], "expected a percentage")
      for text in ("0.1", "-5%", "%", "nan%", "10%%")),
])
def test_wrong_usage(arguments, cause):
    assert cause in evtap("diff", *arguments, status=2).stderr
