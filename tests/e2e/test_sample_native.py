"""Stack samples of C and C++ with no frame pointers, and of processes with no evtap in them."""
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import (EVTAP, PIPES, children, collector_of, evtap, haskell, is_ready, not_sanitized,
                     preloaded, program, run, wait_for)
from test_probes import is_measuring

GAP = "(more frames)"
SCENES = ["plain", "thread", "signal", "vdso", "large", "deep", "untabled", "plugin"]

traced = not_sanitized("the sampler's signal handler is not known to the sanitizer")
privileged = pytest.mark.skipif(os.geteuid() != 0 or not program("probed").exists(),
                                reason="probes need root, and a build with the feature bpf")


def unwound(*scenes):
    return [program("unwound"), 120, program("libunwound_plugin.so"), *scenes]


def parse(folded):
    counted = Counter()
    for line in folded.splitlines():
        frames, _, weight = line.rpartition(" ")
        counted[tuple(frames.split(";"))] += int(weight)
    return counted


def callers(counted, function, leaf="spin"):
    """What lies outside `leaf`, in the stacks that have both."""
    return {stack[:stack.index(leaf)] for stack in counted if function in stack and leaf in stack}


def only(stacks):
    stack, = stacks
    return stack


def check_scenes(counted):
    in_thread = only(callers(counted, "in_thread"))
    assert in_thread[-2:] == ("in_thread", "with_alloca") and GAP not in in_thread
    start = only(callers(counted, "in_plugin"))[:-1]
    assert (start[0], start[-1]) == ("_start", "main")
    assert callers(counted, "with_alloca") == {in_thread, (*start, "with_alloca")}
    assert only(callers(counted, "on_signal"))[:len(start)] == start
    assert callers(counted, "read_clock", "code in [vdso]") >= {
        (*start, "read_clock", "clock_gettime")}
    # Where the gap falls depends on how many frames lie inside `spin`.
    assert {(deep[:len(start) + 2], GAP in deep, deep[-1])
            for deep in callers(counted, "ping")} == {((*start, "ping", "pong"), True, "ping")}
    assert callers(counted, "with_large_frame") == {(GAP, "with_large_frame")}
    # Its frame pointer would lead on, but nothing says that it is one.
    assert callers(counted, "without_tables") == {(GAP, "without_tables")}


@traced
def test_stacks_are_unwound_and_end_where_they_are_in_doubt():
    run(unwound(*SCENES), env=preloaded(record="log", sample=250))
    check_scenes(parse(evtap("profile", "--folded", "log").stdout))


@traced
def test_a_fork_and_an_exec_are_unwound():
    run(unwound("plain", "fork", "exec", "plugin"), env=preloaded(record="log", sample=250))
    counted = parse(evtap("profile", "--folded", *Path().glob("log*")).stdout)
    for function in "with_alloca", "in_child", "in_plugin":
        stack = only(callers(counted, function))
        assert (stack[0], *stack[-2:]) == ("_start", "main", function)


@traced
def test_without_libdw_there_are_leaves_and_one_notice():
    Path("lib").mkdir()
    Path("lib/libdw.so.1").write_text("not a library")
    run(unwound("plain"), env={**preloaded(record="log", sample=250),
                               "LD_LIBRARY_PATH": str(Path("lib").resolve())})
    assert evtap("dump", "log").stdout.count("that needs libdw") == 1
    counted = parse(evtap("profile", "--folded", "log").stdout)
    assert callers(counted, "spin") == {("(unknown callers)",)}


@traced
@privileged
def test_a_process_that_has_given_up_root_keeps_its_mappings(spawn):
    process = spawn(unwound("wait", "nobody", "wait", "plain"), **PIPES,
                    env=preloaded(record="log", sample=100))
    assert process.stdout.readline() == "waiting\n"
    wait_for(lambda: is_ready(process.pid))
    status = Path(f"/proc/{collector_of(process.pid)}/status")
    print(file=process.stdin, flush=True)
    wait_for(lambda: "Uid:\t65534" in status.read_text())
    process.communicate("\n")
    leaves = {stack[-1] for stack in parse(evtap("profile", "--folded", "log").stdout)}
    assert leaves and "(unknown code)" not in leaves


def profile_to_its_end(spawn, process, pid):
    """The process waits for a line, works, and ends. So does the profile."""
    command = spawn([EVTAP, "profile", pid, "--folded", "--for", "100s"], **PIPES)
    wait_for(lambda: is_measuring(command.pid) or command.poll() is not None)
    process.communicate("\n")
    folded, said = command.communicate()
    assert (process.returncode, command.returncode) == (0, 0), said
    return parse(folded)


@privileged
def test_a_process_in_a_pid_namespace_is_sampled_from_outside(spawn):
    scenes = unwound("wait", "vdso", "exec", *SCENES)
    process = spawn(["unshare", "--pid", "--fork", *scenes], **PIPES)
    assert process.stdout.readline() == "waiting\n"
    check_scenes(profile_to_its_end(spawn, process, only(children(process.pid))))


@privileged
def test_haskell_is_sampled_from_outside_with_its_spans(spawn):
    built = haskell("tests/programs/sampled.hs", "-threaded", "-eventlog", "-rtsopts")
    process = spawn([built, "asked", 500, "+RTS", "-l", "-ollog"], **PIPES)
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "done\n"
    counted = profile_to_its_end(spawn, process, process.pid)
    for span, function in ("a", "Main.sixty"), ("b", "Main.thirty"):
        stacks = [stack for stack in counted if stack[-1] == function]
        assert stacks and all(len(stack) > 2 and GAP not in stack for stack in stacks)
        assert {stack[0] for stack in stacks} == {f"[{span}]"}


@privileged
@pytest.mark.parametrize("scene, pattern", [
    ("deep", r"Main\.descend;\(more frames\);Main\.descend;.*Main\.ten"),
    ("foreign", r"Main[\w.]*;.*GHC\.IO.*Main[\w.]*;\w*(strtod|memset|libc\.so)")],
    ids=["deep", "foreign"])
def test_haskell_with_no_eventlog_is_walked(spawn, scene, pattern):
    built = haskell("tests/programs/sampled.hs", "-eventlog", "-rtsopts")
    process = spawn([built, scene, 200000], **PIPES)
    wait_for(lambda: re.search(pattern, evtap("profile", process.pid, "--folded", "--for", "200ms",
                                              status=None).stdout))


@privileged
def test_a_lack_of_privilege_is_one_message(spawn):
    process = spawn(unwound("wait"), **PIPES)
    result = run(["setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin", EVTAP, "profile",
                  process.pid], status=1)
    assert len(result.stderr.splitlines()) == 1 and "CAP_BPF" in result.stderr
