"""evtap profile: its formats, and the samples of other profilers."""
import json
import os
import pty
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import (EVTAP, PIPES, evtap, haskell, is_ready, need, not_sanitized, pick, preloaded,
                     run, spans, totals, wait_for)
from profiles import (CENTRES, GC, IDLE, MAIN, PARSE, RENDER, SYSTEM, TOP, TREE, ProfilerLog,
                      TickLog, json_profile, ticked)
from synthetic import GLOBAL, MS, MVAR, Log

TICKED = {"[a];Main.main;Json.parse": 40, "Main.main;Report.render": 30,
          "[a];[b];Main.main;Report.render;Json.parse": 20, "(garbage collection)": 10}
real_sampler = not_sanitized("the sampler's signal handler is not known to the sanitizer")


def folded(*arguments, **options):
    lines = evtap("profile", "--folded", *arguments, **options).stdout.splitlines()
    return {stack: int(count) for stack, _, count in (line.rpartition(" ") for line in lines)}


def profile(*arguments):
    return json.loads(evtap("profile", "--json", *arguments).stdout)


def functions(figures, *keys):
    return {row["name"]: pick(row, *keys) for row in figures["functions"]}


def pprof(*arguments):
    return run([need("go"), "tool", "pprof", *arguments],
               env={**os.environ, "HOME": os.getcwd()}).stdout


def save_text(text, name="shop.prof"):
    Path(name).write_text(text)
    return Path(name)


def test_the_text_ranks_functions_and_keeps_the_runtime_apart():
    lines = evtap("profile", ticked().save()).stdout.splitlines()
    assert "100ms of CPU time, from 100 stack samples." in lines
    assert [line.split() for line in lines[-6:] if line and "  share" not in line] == [
        ["Json.parse", "60%", "60%", "60.0ms", "60.0ms", "60", "src/Json.hs:12"],
        ["Report.render", "30%", "50%", "30.0ms", "50.0ms", "30", "C:\\Report.hs:7"],
        ["Main.main", "0%", "90%", "0", "90.0ms", "0", "Main.hs:3"],
        ["(garbage", "collection)", "10%", "10.0ms", "10"]]


def test_the_text_fits_one_screen_unless_all_is_asked_for():
    log = TickLog(centres={**CENTRES, **{n: (f"f{n}", "M", "") for n in range(10, 50)}})
    for number in range(10, 50):
        log.ticks([number], [number])
    log.ticks([50], [GC]).ticks([51], [SYSTEM]).save("log")
    text = evtap("profile", "log").stdout
    assert len(text.splitlines()) < 24 and "and 28 more, which --all lists" in text
    assert "so few samples" in text
    assert evtap("profile", "log", "--all").stdout.count("M.f") == 40


def test_spans_ranges_and_several_targets():
    ticked().save("log")
    ticked().save("other")
    assert folded("log") == TICKED
    assert folded("log", "--span", "a") == {s: n for s, n in TICKED.items() if "[a]" in s}
    assert pick(profile("log", "--span", "b"), "span", "stack_samples") == ("b", 20)
    assert folded("log", "--from", "55ms", "--to", "70ms") == {
        "[a];[b];Main.main;Report.render;Json.parse": 5, "Main.main;Report.render": 10}
    assert folded("log", "other") == {stack: 2 * count for stack, count in TICKED.items()}
    assert spans(totals("log"))["a"]["stack_samples"] == 60
    assert profile("log")["functions"] == totals("log")["functions"]


def test_what_cannot_be_done_is_explained():
    ticked().save("log")
    wrong = evtap("profile", "log", "--span", "c", "-o", "out", status=1)
    assert "named 'c'" in wrong.stderr and "'a' has 60 samples" in wrong.stderr
    assert "'b' has 20 samples" in wrong.stderr and not Path("out").exists()
    none = evtap("profile", Log().span(1, 2, "a").save(), status=1)
    assert "has no stack samples" in none.stderr and "--record" in none.stderr and not none.stdout
    assert "cannot be used with" in evtap("profile", "log", "--json", "--pprof", status=2).stderr
    assert "being read" in evtap("profile", "made.eventlog", "log", "-o", "log", status=1).stderr
    assert folded("log") == TICKED


def test_pprof_never_goes_to_a_terminal():
    ticked().save("log")
    master, terminal = pty.openpty()
    for options in ([], ["-o", "-"], ["-o", os.ttyname(terminal)]):
        refused = run([EVTAP, "profile", "log", "--pprof", *options], status=2, stdout=terminal,
                      stderr=subprocess.PIPE, capture_output=False)
        assert "give -o FILE" in refused.stderr
    os.close(master)
    os.close(terminal)


def test_go_reads_the_pprof():
    evtap("profile", ticked().save(), "--pprof", "-o", "cpu.pb")
    top = pprof("-top", "-lines", "cpu.pb")
    assert re.findall(r"(\d+)(?:ms)? .*% +(\d+)ms +\S+%  (.+)", top) == [
        ("60", "60", "Json.parse src/Json.hs:12"), ("30", "50", "Report.render C:\\Report.hs:7"),
        ("10", "10", "(garbage collection)"), ("0", "90", "Main.main Main.hs:3")]
    inside = pprof("-traces", "-sample_index=samples", "-tagfocus=span=b", "cpu.pb")
    assert re.findall(r"(?s)span: +(.*?)-+\+", inside)[0].split() == [
        "a", "b", "20", "Json.parse", "Report.render", "Main.main"]
    assert inside.count("span:") == 1


def speedscope_stacks(*arguments):
    file = json.loads(evtap("profile", "--speedscope", *arguments).stdout)
    frames, [sampled] = file["shared"]["frames"], file["profiles"]
    assert file["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    assert pick(sampled, "type", "unit", "startValue", "endValue") == (
        "sampled", "nanoseconds", 0, sum(sampled["weights"]))
    return {";".join(frames[index]["name"] for index in stack): weight / MS
            for stack, weight in zip(sampled["samples"], sampled["weights"], strict=True)}


def test_speedscope():
    assert speedscope_stacks(ticked().save()) == TICKED


def test_names_stay_text():
    log = TickLog(centres={9: (b'a;b\nc 1\x1b"\xff', "M", "x\x1b.hs:1:1")})
    log.run(0, 1).say(0, "START s;\nt").ticks([0], [9]).save("log")
    assert folded("log") == {'[s\\x3b\\nt];M.a\\x3bb\\nc 1\\x1b"\\xff': 1}
    assert "\x1b" not in evtap("profile", "log").stdout
    assert list(speedscope_stacks("log"))[0].startswith('[s;\nt];M.a;b\nc 1\x1b"')
    written = evtap("profile", "log", "--pprof", text=False).stdout
    assert b'M.a;b\\nc 1\\x1b"\\xff' in written and b"x\\x1b.hs" in written


def test_ticks_of_a_sleeping_capability_are_no_cpu_time():
    log = TickLog().run(0, 1).stop(10 * MS, 1).gc(10 * MS, 20 * MS)
    log.run(0, 2, cap=1).stop(0, 2, cap=1)
    for tick in range(20):
        log.ticks([tick], [GC] if tick >= 10 else [SYSTEM] if tick >= 7 else [])
        log.ticks([tick], [GC] if tick >= 10 else [SYSTEM] if tick >= 5 else [IDLE], cap=1)
    assert folded(log.save()) == {"(garbage collection)": 10, "MAIN": 7, "(GHC runtime)": 3}


def test_a_log_that_lacks_the_interval_or_a_definition():
    TickLog(tick_ns=0).ticks(range(100, 111), [TOP, 99], interval=5 * MS).save("log")
    assert functions(profile("log"), "self_ns")["(cost centre 99)"] == (50 * MS,)


def own_sample(log, time):
    log.event(time, 961, struct.pack(">IHBIQ", 1, 0, 0, 0, 0) + b"own\0\0", GLOBAL)
    return log.event(time, 962, struct.pack(">IIQBI", 5, 1, 10 * MS, 0, 1), GLOBAL)


def test_no_time_counts_twice():
    assert folded(own_sample(TickLog(), 1).ticks([1, 2], [TOP]).save()) == {"Main.main": 2}
    log = ProfilerLog().run(0, 1)
    item = log.table("main")
    own_sample(log, MS).sample(2 * MS, 1, [item]).sample(3 * MS, 1, [item])
    assert folded(log.save()) == {"own": 1}


@real_sampler
def test_ticks_agree_with_the_runtimes_own_report():
    program = haskell("tests/programs/Profiled.hs", "-prof", "-fprof-auto", "-eventlog",
                      "-threaded", "-rtsopts")
    run([program, 1000, "+RTS", "-l", "-pj", "-oljson.eventlog", "-pojson"])
    report = json.loads(Path("json.prof").read_text())
    names = {row["id"]: f"{row['module']}.{row['label']}" for row in report["cost_centres"]}

    def count(node, name):
        return (names[node["id"]] == name) * node["ticks"] + sum(
            count(child, name) for child in node["children"])

    def own_ticks(path):
        found = functions(profile(path), "self_samples")
        return [found[name][0] for name in ("Main.checksum", "Main.audit")]

    expected = [count(report["profile"], name) for name in ("Main.checksum", "Main.audit")]
    assert own_ticks("json.prof") == expected
    # The runtime reads a capability's stack once for its count, and again for the log.
    assert own_ticks("json.eventlog") == pytest.approx(expected, rel=0.25, abs=10)

    run([program, 1000, "+RTS", "-p"], env=preloaded(record="log"))
    files = functions(profile("log"), "file")
    assert files["Main.audit"][0].endswith("Profiled.hs")
    assert totals("log")["stack_samples"] <= evtap("dump", "log").stdout.count("prof sample")


def test_a_json_profile():
    path = save_text(json_profile(TREE, tick_us=2000))
    assert folded(path) == {
        "Main.main;Json.parse": 40, "Main.main;Report.render;Json.parse": 30,
        "(garbage collection)": 20, "Main.main": 5, "(GHC runtime)": 4, "MAIN": 1}
    figures = totals("-", input="\ufeff" + path.read_text())
    assert pick(figures, "program", "stack_samples", "sampled_ns") == ("shop", 100, 200 * MS)
    assert functions(figures, "total_ns", "file", "line")["Json.parse"] == (
        140 * MS, "src/Json.hs", 12)
    assert "secret" not in json.dumps(figures)


def test_a_very_deep_json_profile():
    depth = 100_000
    opened = "".join(f'{{"id": {MAIN if not level else (PARSE, RENDER)[level % 2]}, '
                     f'"ticks": {int(level % 100 == 1)}, "children": [' for level in range(depth))
    found = functions(profile(save_text(json_profile(opened + "]}" * depth))), "self_samples")
    assert found == {"Report.render": (depth // 100,), "Json.parse": (0,)}


@pytest.mark.parametrize("old, new, cause", [
    ('"ticks": 40', '"ticks": -4', '"ticks" should be a whole number'),
    ('"ticks": 40', '"ticks": "40"', '"ticks" should be a whole number'),
    ('"ticks": 40', '"ticks": [4]', '"ticks" should be a whole number'),
    ('{"id": 5, "entries"', '{"entries"', '"id" should come before "children"'),
    ('{"id": 2, "label"', '{"label"', 'a cost centre has no "id"'),
    ('"tick_interval": 1000', '"tick_interval": 0', '"tick_interval", above 0'),
    ('"profile"', '"other"', 'it has no "profile"'),
    ('"secret"', '"a"b"', "at byte 48"),
])
def test_a_bad_json_profile(old, new, cause):
    refused = evtap("profile", save_text(json_profile(TREE).replace(old, new)), status=1)
    assert "shop.prof is not a valid -pj profile" in refused.stderr and cause in refused.stderr


def test_a_json_profile_that_is_cut_short():
    text = json_profile(TREE)
    cut = evtap("profile", "--folded", save_text(text[:text.rindex('{"id": 7')]), status=3)
    assert "cut short" in cut.stderr and "Main.main;Json.parse 40\n" in cut.stdout


@pytest.mark.parametrize("old", [False, True], ids=["0.3", "0.1"])
def test_stack_profiler(old):
    """Thread 1 runs for 60ms, in a span; thread 2 is blocked until it runs for the next 20."""
    log = ProfilerLog(old).run(0, 2).stop(0, 2, MVAR).run(0, 1).say(0, "START a")
    log.stop(60 * MS + 1, 1, MVAR).wake(60 * MS + 1, 2).run(60 * MS + 1, 2)
    main, local, wait = log.table("main"), log.table("", "Json"), log.table("wait")
    busy = [main, log.note("größe"), log.note("render", "Report.hs", 7), local]
    for time in range(0, 81 * MS, 10 * MS):
        log.sample(time, 1, busy if time <= 60 * MS else [main, wait], per_part=3)
        log.sample(time, 2, [main, wait] if time <= 60 * MS else [main])
    assert folded(log.save("log")) == {
        "[a];Main.main;größe;render;local code in Json": 6, "Main.main": 2}
    figures = totals("log")
    assert figures["sampled_ns"] == 80 * MS - 1 and figures["notices"] == []
    places = functions(figures, "file", "line")
    assert (places["render"], places["Main.main"]) == (("Report.hs", 7), ("Main.hs", 5))


@pytest.mark.parametrize("old", [False, True], ids=["0.3", "0.1"])
def test_stack_profiler_with_no_sign_of_its_version_or_of_states(old):
    log = ProfilerLog(old)
    main, leaves = log.table("main"), [log.table("f"), log.table("g")]
    for number in range(9):
        log.sample(number * MS, 1, [main, leaves[number % 2]])
    log.sample(10 * MS, 1, [main, b"\7" + bytes(8)])
    log.event(11 * MS, 181, b"not its message", GLOBAL)
    assert folded(log.save("log")) == {"Main.main;Main.f": 4, "Main.main;Main.g": 4}
    said = evtap("profile", "log", "--folded").stderr
    for notice in ("which end of a stack", "no scheduler events", "could not be decoded"):
        assert notice in said


def start_busy(spawn, **settings):
    program = haskell("tests/programs/sampled.hs", "-threaded", "-eventlog", "-rtsopts")
    process = spawn([program, "shares", 600_000], env=preloaded(**settings))
    wait_for(lambda: is_ready(process.pid) and totals(process.pid)["spans"])
    return process.pid


@real_sampler
def test_a_process_that_samples_gives_its_totals(spawn):
    pid = start_busy(spawn)
    before = wait_for(lambda: spans(totals(pid))["a"]["stack_samples"])
    result = evtap("profile", pid, "--json", "--span", "a", "-o", "out")
    assert "sampling" not in result.stderr and Path("out").stat().st_mode & 0o077 == 0
    assert json.loads(Path("out").read_text())["stack_samples"] >= before


@real_sampler
def test_a_process_that_does_not_sample_is_asked_each_time(spawn):
    pid = start_busy(spawn, sample="off")

    def ask():
        result = evtap("profile", pid, "--for", "150ms", "--folded", status=None)
        assert f"evtap: sampling process {pid} for 150ms\n" in result.stderr
        return "Main.sixty" in result.stdout

    wait_for(ask)
    waiting = spawn([EVTAP, "profile", pid], **PIPES)
    assert waiting.stderr.readline() == f"evtap: sampling process {pid} for 10.0s\n"
    waiting.send_signal(signal.SIGINT)
    assert waiting.wait() == -signal.SIGINT
    wait_for(lambda: (figures := totals(pid, "--for", "100ms"))["spans"]
             and not figures["stack_samples"])
