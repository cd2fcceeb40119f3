"""`evtap threads` shows where the threads of each group wait."""
import json
import re

import pytest

from harness import PIPES, evtap, haskell, pick, preloaded, wait_for

LEFT = ("Main.awaitBox", "Main.viaLeft")
RIGHT = ("Main.awaitBox", "Main.viaRight")
CROWD = ("Main.awaitBox", "Main.inCrowd")
TOKEN = ("Main.awaitToken",)
DEEP = ("Main.awaitBox", "Main.descend", "(more frames)", "Main.descend", "Main.fromTheTop")
PARKED = {("waiter", "MVar"): {LEFT: 3, RIGHT: 2}, ("token", "STM"): {TOKEN: 1},
          ("deep", "MVar"): {DEEP: 1}, ("twin", "MVar"): {LEFT: 1}}


def start(spawn, arguments, way="-threaded", env=None):
    process = spawn([haskell("tests/programs/parked.hs", way, "-eventlog", "-rtsopts"),
                     *arguments.split()], env=env, **PIPES)
    assert process.stdout.readline() == "ready\n"
    return process


def named(stack):
    """Without the code that was forked, which the compiler may put in any function."""
    return tuple(frame["name"] for frame in stack["frames"]
                 if not frame["name"].startswith(("local code in ", "Main.churn")))


def dump(*targets):
    """The counts by stack, for each label and what it is blocked on."""
    found: dict = {}
    for group in json.loads(evtap("threads", "--json", *targets).stdout)["thread_groups"]:
        if "stacks" not in group:
            continue
        assert group["state"] in ("blocked", "foreign")
        assert sum(s["count"] for s in group["stacks"]) + group["without_stack"] == group["count"]
        counts = found.setdefault((group["label"], group["blocked_on"]), {})
        for stack in group["stacks"]:
            counts[named(stack)] = counts.get(named(stack), 0) + stack["count"]
    return found


def await_dump(expected, *targets):
    """The threads may still be on their way to where they wait."""
    wait_for(lambda: expected.items() <= dump(*targets).items())


@pytest.mark.parametrize("way, options, settings", [
    ("-threaded", "-N2", {}), ("-threaded", "-G3", {"collector": "beside"}),
    ("-threaded", "-l", None), ("-dynamic", "-G1", {})],
    ids=["inside", "beside", "attached", "dynamic and not threaded"])
def test_a_group_is_split_by_stack(spawn, way, options, settings):
    process = start(spawn, f"0 +RTS {options}", way,
                    None if settings is None else preloaded(**settings))
    in_call = {("napper", None): {("Main.napInC",): 1}} if way == "-threaded" else {}
    await_dump({**PARKED, **in_call}, process.pid)
    result = evtap("threads", process.pid)
    assert re.search(r"^waiter: 5 blocked on MVar\n +3  Main.awaitBox\n +Main.viaLeft\n"
                     r"( +local.*\n)* +2  Main.awaitBox\n +Main.viaRight\n", result.stdout, re.M)
    assert "stg_" not in result.stdout and result.stderr == ""
    process.communicate("")
    assert process.returncode == 0


def test_the_stacks_of_several_processes_add_up(spawn):
    pids = [start(spawn, crowd, env=preloaded()).pid for crowd in ("0", "7")]
    await_dump({("waiter", "MVar"): {LEFT: 6, RIGHT: 4}, ("crowd", "MVar"): {CROWD: 7}}, *pids)


def test_threads_that_are_only_counted_have_stacks_too(spawn):
    process = start(spawn, "45000", env=preloaded())

    def all_wait():
        figures = json.loads(evtap("threads", "--json", process.pid).stdout)
        return pick(figures["thread_groups"][0], "state", "count") == ("blocked", 45000) and figures
    figures = wait_for(all_wait)
    crowd = figures["thread_groups"][0]
    assert {named(stack) for stack in crowd["stacks"]} == {CROWD}
    # A slow machine runs out of time, and must then say so.
    assert crowd["without_stack"] == 0 or "left out" in "".join(figures["notices"])


@pytest.mark.parametrize("collector", ["--copying-gc", "-c", "--nonmoving-gc"])
def test_no_stack_is_false_beside_heavy_collection(spawn, collector):
    process = start(spawn, f"50 churn +RTS -N2 -qg {collector}", env=preloaded())
    possible = {**PARKED, ("crowd", "MVar"): [CROWD], ("mover", "MVar"): [("Main.takeTurn",)],
                ("mover", "STM"): [TOKEN]}
    seen = []

    def has_seen_enough():
        found = dump(process.pid)
        for group, stacks in possible.items():
            assert set(found.get(group, ())) <= set(stacks)
        seen.append({group for group in possible if found.get(group)})
        return len(seen) >= 4 and set().union(*seen) == set(possible)
    wait_for(has_seen_enough)


def test_a_saved_log_has_no_stacks(spawn):
    process = start(spawn, "0", env=preloaded())
    await_dump(PARKED, process.pid)
    evtap("record", process.pid, "--for", "10ms", "-o", "saved.eventlog")
    result = evtap("threads", "saved.eventlog")
    assert re.search(r"^waiter +5 +blocked on MVar", result.stdout, re.M)
    assert "stack" not in result.stdout + result.stderr and dump("saved.eventlog") == {}
