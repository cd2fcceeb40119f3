"""A recording gives the figures that were seen live, and other tools can read it."""
import json
import os
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from ghc_figures import of_log, of_totals
from harness import (EVTAP, PIPES, ROOT, evtap, halt, preloaded, program, run, scenes, spans,
                     totals, wait_for)
from hosting import finish, plain_build, resume
from simulation import Simulation
from synthetic import Log


def start_scenes(spawn, script, **settings):
    """With no idle GC, so that it logs nothing while it waits."""
    process = spawn([scenes(), "+RTS", "-I0", "-RTS", *script.split()], env=preloaded(**settings),
                    **PIPES)
    process.stdout.readline()
    return process


def start_recording(spawn, pid, *options):
    recorder = spawn([EVTAP, "record", pid, "-o", "r.eventlog", *options], stderr=subprocess.PIPE)
    wait_for(Path("r.eventlog").exists)
    return recorder


def replay(live, path="r.eventlog", status=0):
    """The recording's figures for the period that `live` covers."""
    return totals(path, f"--from={live['start_ns']}ns", f"--to={live['end_ns']}ns", status=status)


def figures_of(figures):
    rows = [{key: value for key, value in row.items() if key not in ("slowest", "oldest_open")}
            for row in figures["spans"]]
    return rows, [figures[key] for key in ("gc", "heap", "counters", "marks", "lost_events")]


def test_the_setting_records_haskell_and_c_spans_as_they_were_seen_live(spawn):
    process = start_scenes(spawn, "work 3000 mixed nap wait +RTS -N2", record="r.eventlog")
    live = totals(process.pid)
    assert finish(process) == ""
    assert spans(live)["from C"]["count"] == 200
    assert figures_of(replay(live)) == figures_of(live)
    assert replay(live)["events"] == live["events"]
    assert stat.S_IMODE(os.stat("r.eventlog").st_mode) == 0o600
    assert of_log("r.eventlog").allocated == of_totals(totals("r.eventlog")).allocated
    evtap("check", "r.eventlog")


def test_native_spans_keep_their_categories_places_and_threads(spawn):
    process = spawn([program("native"), "four-threads"], env=preloaded(record="r.eventlog"),
                    **PIPES)
    process.stdout.readline()
    live = totals(process.pid)
    process.communicate("\n")
    assert spans(live)["outer"]["cache_hits"] == 4000
    outer = spans(live)["outer"]
    source = (ROOT / "tests/programs/native.c").read_text().splitlines()
    assert outer["file"].endswith("native.c")
    assert 'EVTAP_SCOPE_IN("frontend", "outer")' in source[outer["line"] - 1]
    assert figures_of(replay(live)) == figures_of(live)
    assert replay(live)["threads"] == live["threads"]


@plain_build
def test_a_descendant_records_to_a_file_of_its_own(spawn):
    process = start_scenes(spawn, "work 5 fork work 7 join wait", record="r.eventlog")
    finish(process)
    child, = Path().glob("r.eventlog.*")
    assert spans(totals("r.eventlog"))["work"]["count"] == 5
    assert spans(totals(child))["work"]["count"] == 7


def test_a_late_recording_has_the_names_and_only_its_own_period(spawn):
    process = start_scenes(spawn, "work 5000 wait work 300 mixed wait +RTS -N2")
    before = totals(process.pid)
    recorder = start_recording(spawn, process.pid)
    resume(process)
    after = totals(process.pid)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(30) == 0
    late = totals("r.eventlog")
    assert (late["program"], late["complete"]) == ("scenes", True)
    assert spans(late)["work"]["count"] == 600
    assert late["heap"]["allocated_bytes"] == (
        after["heap"]["allocated_bytes"] - before["heap"]["allocated_bytes"])
    assert '"TimerManager"' in run(["ghc-events", "show", "r.eventlog"]).stdout


def test_a_recording_ends_in_order_with_its_process_and_feeds_other_tools(spawn):
    process = start_scenes(spawn, "wait work 40")
    recorder = spawn([EVTAP, "record", process.pid, "-o", "-"], stdout=subprocess.PIPE, text=False)
    header = os.read(recorder.stdout.fileno(), 4)
    finish(process)
    shown = run(["ghc-events", "inc", "/dev/stdin"], input=header + recorder.stdout.read(),
                text=False)
    assert (recorder.wait(), shown.stdout.count(b"STOP work")) == (0, 40)


def test_a_period_is_recorded_to_the_nanosecond_and_other_commands_take_one(spawn):
    process = start_scenes(spawn, "wait")
    evtap("record", process.pid, "-o", "r.eventlog", "--for", "150ms")
    figures = totals("r.eventlog")
    assert figures["end_ns"] - figures["start_ns"] == 150_000_000
    assert "TimerManager" in evtap("dump", process.pid, "--for", "20ms").stdout
    evtap("check", process.pid, "--for", "20ms")


def test_a_killed_program_leaves_its_last_events_where_its_own_log_has_none(spawn):
    process = start_scenes(spawn, "wait work 100 wait +RTS -l")
    recorder = start_recording(spawn, process.pid)
    resume(process)
    wait_for(lambda: b"waiting" in Path("r.eventlog").read_bytes().partition(b"STOP work")[2])
    process.kill()
    assert recorder.wait(30) == 3
    assert spans(totals("r.eventlog", status=3))["work"]["count"] == 100
    # Newer runtimes flush the events of their start-up at once, and nothing after those.
    assert not spans(totals("scenes.eventlog", status=3))


def test_a_stopped_recorder_stalls_nobody_and_counts_what_it_missed(spawn):
    process = start_scenes(spawn, "wait" + " flood 40000 nap" * 12 + " wait")
    recorder = start_recording(spawn, process.pid)
    halt(recorder.pid)
    before = totals(process.pid)
    resume(process)
    after = totals(process.pid)
    recorder.send_signal(signal.SIGCONT)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(30) == 0
    recorded = totals("r.eventlog")
    assert recorded["lost_events"] > after["lost_events"]
    assert recorded["events"] + recorded["lost_events"] == pytest.approx(
        after["events"] + after["lost_events"] - before["events"], abs=50)
    assert spans(recorded)["flood"]["open"] == 0


@pytest.mark.parametrize("path, cause", [("missing/r", "No such file"), ("/dev/full", "No space")])
def test_a_file_that_cannot_be_written_is_said_and_tracing_goes_on(spawn, path, cause):
    process = start_scenes(spawn, "work 9 wait", record=path)
    assert spans(totals(process.pid))["work"]["count"] == 9
    assert cause in evtap("record", process.pid, "-o", path, status=1).stderr
    said = finish(process)
    assert cause in said and said.count("\n") == 1


def test_a_planted_link_is_replaced_and_the_input_is_never_overwritten():
    Path("victim").write_text("safe")
    os.symlink("victim", "r.eventlog")
    log = Log().span(1, 2, "job").save()
    evtap("record", log, "-o", "r.eventlog")
    assert Path("victim").read_text() == "safe"
    assert "being read" in evtap("record", log, "-o", log, status=1).stderr


@pytest.mark.parametrize("seed", range(3))
def test_recording_a_log_or_a_stretch_of_it_changes_nothing(seed):
    log = Simulation(seed).log.save(per_block=50)
    evtap("record", log, "-o", "r.eventlog")
    assert totals("r.eventlog") == totals(log)
    stretch = ["--from=9000ns", "--to=21000ns"]
    evtap("record", log, "-o", "r.eventlog", *stretch)
    cut_out, whole = totals("r.eventlog"), totals(log, *stretch)
    assert figures_of(cut_out)[0] == figures_of(whole)[0]
    assert cut_out["gc"]["stopped_ns"] == whole["gc"]["stopped_ns"]


def test_a_recording_keeps_unknown_events_and_no_environment():
    log = Log({700: 3}).event(1, 700, b"abc").event(2, 31, b"\0\0\0\0TOKEN=secret\0").save()
    evtap("record", log, "-o", "r.eventlog")
    assert totals("r.eventlog")["events"] == 2
    assert b"secret" not in Path("r.eventlog").read_bytes()


def test_a_later_version_is_not_misread():
    log = Log({900: 4}).event(1, 900, b"\0\0\0\3").span(2, 3, "job").save()
    assert "version 3" in evtap("totals", log, status=1).stderr


def assert_holds(actual, expected):
    """Later versions may add keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(actual[key], value)
    elif isinstance(expected, list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected):
            assert_holds(*pair)
    else:
        assert actual == expected


@pytest.mark.parametrize("name", ["version-1-haskell", "version-1-c", "version-2-c"])
def test_a_stored_recording_opens_whole(name):
    stored = ROOT / "tests" / "recordings" / name
    figures = totals(f"{stored}.eventlog", "--reveal")
    expected = json.loads(Path(f"{stored}.json").read_text())
    if name == "version-1-haskell":
        # The release counted foreign calls as running, and its one pause without the wait for it.
        for row in figures["spans"]:
            row["run_ns"] = row["run_ns"] and row["run_ns"] + row["foreign_ns"]
        for key in "max", "p50", "p99", "p999":
            figures["gc"][f"{key}_pause_ns"] -= figures["gc"]["max_sync_ns"]
    assert_holds(figures, expected)


def test_a_stretch_may_start_and_end_inside_a_run():
    stored = ROOT / "tests" / "recordings" / "version-2-c.eventlog"
    lines = [line for line in evtap("dump", stored).stdout.splitlines() if ": ST" in line]
    first, end = (int(lines[at].split(":")[0]) for at in (9, -9))
    stretch = ["--from", f"{first}ns", "--to", f"{end}ns"]
    evtap("record", stored, *stretch, "-o", "r.eventlog")
    kept = [line for line in evtap("dump", "r.eventlog").stdout.splitlines() if ": ST" in line]
    assert kept == lines[9:-9]
