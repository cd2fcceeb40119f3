"""The GC, heap and spark summary, against the runtime's own account of the same run."""
import re
import struct
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness import evtap, haskell, run, totals
from simulation import Simulation
from synthetic import COUNTER, GLOBAL, MARK, SPAN_BEGIN, SPAN_END, Log

LOG = "collect.eventlog"


def collect(way, *flags):
    """Leaves LOG, and returns the figures of +RTS -s at their full precision."""
    program = haskell("tests/programs/collect.hs", *way.split(), "-eventlog", "-rtsopts")
    run([program, 6, "+RTS", "-l", f"-ol{LOG}", "-tstats", "--machine-readable", *flags])
    return {key: float(value)
            for key, value in re.findall(r'\("(\w+) ?", "([\d.]+)"\)', Path("stats").read_text())}


def seconds(ns):
    return pytest.approx(ns / 1e9, abs=1.1e-6)


@pytest.mark.parametrize("way, flags", [
    ("", ""), ("", "-G1"), ("", "-c"), ("-threaded", "-N1"), ("-threaded", "-N2"),
    ("-threaded", "-N4 -A4m"), ("-threaded", "-N2 -G3"), ("-threaded", "-N2 -qg"),
    ("-threaded", "-N4 -qn2 -e8"), ("-threaded", "-N2 --nonmoving-gc"), ("", "--nonmoving-gc"),
])
def test_the_summary_equals_the_runtimes(way, flags):
    stats = collect(way, *flags.split())
    figures = totals(LOG)
    gc, heap, sparks = figures["gc"], figures["heap"], figures["sparks"]
    for ours, theirs in (("allocated_bytes",) * 2, ("copied_bytes",) * 2, ("max_live_bytes",) * 2,
                         ("max_slop_bytes",) * 2, ("live_samples", "num_byte_usage_samples")):
        assert heap[ours] == stats[theirs], ours
    assert 0 < heap["max_size_bytes"] <= stats["max_mem_in_use_bytes"]
    assert (gc["count"], seconds(gc["total_ns"])) == (stats["num_GCs"], stats["GC_wall_seconds"])
    for row in gc["generations"]:
        name = f"gen_{row['generation']}"
        assert row["count"] == stats[f"{name}_collections"]
        assert row["parallel_count"] == stats[f"{name}_par_collections"]
        assert seconds(row["total_ns"]) == stats[f"{name}_wall_seconds"]
        assert seconds(row["max_ns"]) == stats[f"{name}_max_pause_seconds"]
    assert gc["mutator_ns"] == figures["end_ns"] - figures["start_ns"] - gc["total_ns"]
    assert gc["mutator_ns"] / 1e9 >= stats["mut_wall_seconds"]
    text = evtap("totals", "--all", LOG).stdout
    for title, key in (("allocated", "allocated_bytes"), ("copied during GC", "copied_bytes"),
                       ("maximum residency", "max_live_bytes"), ("maximum slop", "max_slop_bytes")):
        assert re.search(f"^{title} +{int(stats[key]):,} ", text, re.M)
    if way:
        assert heap["parallel_copied_bytes"] == stats["par_copied_bytes"]
        assert heap["balanced_bytes"] == stats["cumulative_par_balanced_copied_bytes"]
        counts = [int(stats[f"sparks_{key}"])
                  for key in ("count", "converted", "overflowed", "dud", "gcd", "fizzled")]
        assert counts[0] > 0
        assert ("Sparks: {:,} ({:,} converted, {:,} overflowed, {:,} dud, {:,} GC'd, {:,} fizzled)"
                .format(*counts)) in text
        assert sparks["created"] + sparks["dud"] + sparks["overflowed"] == counts[0]
    assert (gc["nonmoving_syncs"]["count"] > 0) == bool(way and "nonmoving" in flags)


def test_the_non_moving_collectors_syncs_are_pauses_and_its_cycles_are_not():
    log = Log({kind: 0 for kind in range(200, 206)}).gc(10, 20)
    log.event(21, 53, struct.pack(">IH", 0, 1))
    for time, kind in ((30, 200), (90, 201), (100, 202), (110, 200), (120, 201), (140, 203),
                       (150, 204), (230, 205)):
        log.event(time, kind, cap=GLOBAL)
    gc = totals(log.save())["gc"]
    assert gc["nonmoving_syncs"] == {"count": 1, "total_ns": 40, "max_ns": 40}
    assert gc["nonmoving_cycles"] == {"count": 1, "total_ns": 200, "max_ns": 200}
    assert (gc["count"], gc["total_ns"], gc["stopped_ns"], gc["pauses"]) == (1, 10, 50, 2)


def test_allocation_is_rated_by_running_time_and_the_wait_is_apart_from_gc():
    log = Log().run(100, 1).run(100, 2, cap=1).stop(400, 1).stop(300, 2, cap=1).event(400, 12)
    log.gc(450, 600).event(600, 53).event(600, 49, struct.pack(">IQ", 0, 1000))
    figures = totals(log.save())
    assert figures["heap"]["allocation_rate"] == 2 * 10**9
    assert [figures["gc"][key] for key in ("sync_ns", "total_ns", "mutator_ns")] == [50, 150, 350]
    text = evtap("totals", "--all", "made.eventlog").stdout
    assert "350ns of 500ns, a productivity of 70%" in text


SUMS = {"count", "total_ns", "self_ns", "active_ns", "run_ns", "runnable_ns", "gc_ns", "blocked_ns",
        "events", "stopped_ns", "sync_ns", "pauses", "parallel_count", "allocated_bytes", "updates",
        "copied_bytes", "live_samples", "balanced_bytes", "created", "converted", "collected",
        "fizzled", "unmatched_stops", "span_ns", "foreign_ns"}


def flatten(value, path=()):
    if isinstance(value, list):
        value = {next(row[key] for key in ("name", "id", "number", "generation") if key in row): row
                 for row in value}
    if not isinstance(value, dict):
        return {path: value}
    return {key: leaf for name, inner in value.items()
            if name not in ("slowest", "oldest_open", "waits", "findings", "trends", "stalls",
                            "thread_groups")
            for key, leaf in flatten(inner, (*path, name)).items()}


def real_log():
    collect("-threaded", "-N2")
    return LOG


def native_log():
    log = Log().site(1, 0, "work").site(1, 1, "tick")
    for time in range(10, 5000, 100):
        log.native(time, SPAN_BEGIN, 5, 0).native(time + 5, MARK, 5, 1)
        log.native(time + 6, COUNTER, 5, 1, bytes(8)).native(time + 90, SPAN_END, 5, 0)
    return log.save()


@pytest.mark.parametrize("make", [real_log, native_log, lambda: Simulation(1).log.save()])
def test_the_parts_of_every_table_add_up_to_the_whole(make):
    log = make()
    whole = totals(log)
    length = whole["end_ns"] - whole["start_ns"]
    first, second = (whole["start_ns"] + length * n // 7 for n in (2, 4))
    parts = [totals(log, "--to", f"{first}ns"),
             totals(log, "--from", f"{first}ns", "--to", f"{second}ns"),
             totals(log, "--from", f"{second}ns")]
    assert [(part["start_ns"], part["end_ns"]) for part in parts] == [
        (whole["start_ns"], first), (first, second), (second, whole["end_ns"])]
    assert totals(log, "--last", f"{whole['end_ns'] - second}ns") == parts[2]
    assert totals(log, "--last", f"{second - first}ns", "--to", f"{second}ns") == parts[1]
    assert totals(log, "--last", "1h") == totals(log, "--to", "1h") == whole
    parts = [flatten(part) for part in parts]
    for path, value in flatten(whole).items():
        pieces = [part.get(path) or 0 for part in parts]
        if path[-1] in SUMS:
            assert sum(pieces) == (value or 0), path
        elif path[-1].startswith("max_"):
            assert max(pieces) == (value or 0), path


def test_a_stretch_by_the_wall_clock():
    midnight = int(datetime(2026, 3, 1, tzinfo=timezone.utc).timestamp())
    log = Log().event(0, 43, struct.pack(">IQI", 0, midnight - 2, 0), GLOBAL)
    log = log.span(1, 10**10, "job").save()
    for start in ("23:59:59.5", "2026-02-28T23:59:59.5Z"):
        figures = totals(log, "--from", start, "--to", "00:00:03")
        assert (figures["start_ns"], figures["spans"][0]["total_ns"]) == (15 * 10**8, 35 * 10**8)


@pytest.mark.parametrize("arguments, status, cause", [
    ("--from soon", 2, "--from takes a time"), ("--to -1s", 2, "--to takes a time"),
    ("--from 2us --to 2us", 2, "must come before"), ("--from 1us --last 1us", 2, "give only one"),
    ("--last 0", 2, "above 0"), ("--from 1s", 1, "runs from 1.00us to 5.00us"),
    ("--to 0", 1, "is outside"), ("--from 14:03", 1, "has no wall-clock time"),
])
def test_a_wrong_stretch_is_explained(arguments, status, cause):
    log = Log().span(1000, 5000, "job").save()
    result = evtap("totals", log, *arguments.split(), status=status)
    assert cause in result.stderr and not result.stdout


def test_a_first_collection_that_has_not_ended_has_no_time_yet():
    log = Log().site(1, 0, "start").gc(1000, 5000).save()
    assert [totals(log, "--to", end)["gc"]["total_ns"] for end in ("3us", "1h")] == [0, 4000]
