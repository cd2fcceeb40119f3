"""Stack samples of Haskell programs: whose they are, what they hold, and that they do no harm."""
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

from harness import PIPES, evtap, haskell, is_ready, preloaded, run, spans, totals, wait_for


def sampled(*flags):
    return haskell("tests/programs/sampled.hs", *flags, "-eventlog", "-rtsopts")


def record(program, *arguments, **settings):
    run([program, *arguments], env=preloaded(record="log", **{"sample": 250, **settings}))
    return totals("log")


def shares(row, key="self_ns"):
    return {function["name"]: function[key] / row["sampled_ns"] for function in row["functions"]}


def stacks(*options):
    """Lists of frames, each as often as it was sampled."""
    counted = Counter()
    for line in evtap("profile", "--folded", "log", *options).stdout.splitlines():
        frames, _, weight = line.rpartition(" ")
        counted[tuple(frames.split(";"))] += int(weight)
    return counted


def share_of(counted, condition):
    return sum(n for stack, n in counted.items() if condition(stack)) / sum(counted.values())


@pytest.mark.parametrize("flags, settings", [
    (["-threaded"], {}), ([], {}), (["-threaded", "-dynamic"], {}),
    (["-threaded"], {"collector": "beside"})], ids=["threaded", "plain", "dynamic", "beside"])
def test_three_functions_under_three_spans(flags, settings):
    figures = record(sampled(*flags), "shares", 500, **settings)
    whole = shares(figures)
    for span, name, share in [("a", "Main.sixty", .6), ("b", "Main.thirty", .3),
                              ("c", "Main.ten", .1)]:
        row = spans(figures)[span]
        assert row["functions"][0]["name"] == name and shares(row)[name] > .75
        assert whole[name] == pytest.approx(share, abs=.15)
        assert not {"Main.sixty", "Main.thirty", "Main.ten"} - {name} & set(shares(row))
    assert figures["sampled_ns"] == pytest.approx(figures["cpu_ns"] or 5e8, rel=.25)
    assert share_of(stacks(), lambda stack: "(unknown callers)" in stack) < .05


def test_a_finding_names_the_function_that_ran():
    figures = record(sampled("-threaded"), "report", 300, sample="auto", trigger="report>250ms")
    finding, = [row for row in figures["findings"] if row["kind"] == "slow"]
    assert re.match(r"`report` took .*: .*% running(.* of CPU time)?, >?\d+% of that in "
                    r"Main\.render, mostly in Data\.List\.", finding["text"])
    assert shares(finding["instance"], "total_ns")["Main.render"] > .8
    assert any(re.search(r"It used .* of CPU time .* in Main\.render", path.read_text(), re.S)
               for path in Path().glob("*.totals.txt"))


def test_a_stack_of_100000_frames_keeps_both_ends():
    record(sampled("-threaded"), "deep", 200)
    assert share_of(stacks("--span", "deep"), lambda stack: (
        stack[-1] == "Main.ten" and "(more frames)" in stack and "Main.descend" in stack
        and any("TopHandler" in frame or "Main" in frame
                for frame in stack[:stack.index("(more frames)")]))) > .8


@pytest.mark.parametrize("flags", [["-threaded"], []], ids=["threaded", "plain"])
def test_c_code_has_the_haskell_code_that_called_it(flags):
    record(sampled(*flags), "foreign", 500)
    safe, unsafe = stacks("--span", "safe"), stacks("--span", "unsafe")
    assert share_of(safe, lambda stack: "Main.callSafe" in stack[:-1]) > .7
    assert not any("Main.callUnsafe" in stack for stack in safe)
    assert not any("Main.callSafe" in stack for stack in unsafe)
    assert share_of(unsafe, lambda stack: "Main" in stack[-1]) < .3
    assert share_of(unsafe, lambda stack: "(unknown callers)" in stack) < .4


@pytest.mark.parametrize("flags, options", [
    (["-threaded"], "-N2 -A64k -kc2k -kb256"), (["-threaded"], "-N2 --nonmoving-gc"),
    ([], "-c -A256k")])
def test_ten_times_the_rate_beside_heavy_gc(flags, options):
    figures = record(sampled(*flags), "gc", 400, "+RTS", *options.split(), sample=1000)
    assert figures["complete"] and shares(figures)["(garbage collection)"] > .05
    for stack in stacks():
        assert "(garbage collection)" not in stack or len(stack) == 1
        assert len({"Main.callSafe", "Main.callUnsafe", "Main.churn"} & set(stack)) <= 1


def start_asked(spawn, **settings):
    host = spawn([sampled("-threaded"), "asked", 150], env=preloaded(**settings), **PIPES)
    wait_for(lambda: is_ready(host.pid))
    return host


def new_samples(host):
    before = totals(host.pid)
    print(file=host.stdin, flush=True)
    assert host.stdout.readline() == "done\n"
    after = totals(host.pid)
    return after["stack_samples"] - before["stack_samples"]


@pytest.mark.parametrize("first", ["auto", "off"])
def test_set_changes_the_rate(spawn, first):
    host = start_asked(spawn, sample=first)
    assert bool(new_samples(host)) == (first == "auto")
    evtap("set", host.pid, "sample=off")
    assert new_samples(host) == 0
    evtap("set", host.pid, "sample=10")
    assert new_samples(host) <= 5
    evtap("set", host.pid, "sample=200")
    assert new_samples(host) > 8
    assert "expected a number" in evtap("set", host.pid, "sample=20000", status=2).stderr


def test_an_idle_program_takes_no_samples(spawn):
    host = start_asked(spawn)
    assert totals(host.pid, "--for", "500ms")["stack_samples"] <= 1


def test_a_snapshots_eventlog_carries_its_names(spawn):
    host = start_asked(spawn)
    new_samples(host)
    wait_for(lambda: "Main.sixty" in shares(totals(host.pid)))
    host.send_signal(signal.SIGUSR2)
    log = wait_for(lambda: next(Path().glob("*.eventlog"), None))
    assert "Main.sixty" in shares(totals(log))


def test_a_profiled_build_has_other_layouts():
    record(sampled("-prof", "-threaded"), "report", 200)
    assert share_of(stacks("--span", "report"), lambda stack: "Main.render" in stack[:-1]) > .7
