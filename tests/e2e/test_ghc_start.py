"""How the library turns a GHC runtime's log on, and when it leaves it alone."""
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from ghc_figures import last_snapshot, of_log, of_snapshot
from harness import (ROOT, complaints, evtap, haskell, not_sanitized, preloaded, program, run,
                     scenes, spans, totals)

JEMALLOC = next(Path("/usr/lib").glob("*/libjemalloc.so.2"), None)


def greeter(*flags):
    return haskell("tests/programs/greeter.hs", "-dynamic", *flags)


def logs():
    return [name for name in os.listdir() if not re.search(r"\.\d+\.\d+\.[a-z.]+$", name)]


def greeted():
    return of_snapshot(last_snapshot()).spans == {"greet": 1}


@pytest.mark.parametrize("flags", [[], ["-rtsopts=ignore"]])
def test_the_log_is_turned_on_unseen(flags):
    result = run([greeter("-eventlog", *flags)], env=preloaded())
    assert (result.stdout, complaints(result.stderr), logs()) == ("Nothing\n", "", [])
    assert greeted()


@pytest.mark.parametrize("flags, arguments, options, log", [
    ([], ["+RTS", "-l"], None, "greeter.eventlog"),
    ([], ["x", "+RTS", "-olmine", "-lu", "-RTS", "y"], None, "mine"),
    ([], [], " -olmine\t-l", "mine"),
    (["-with-rtsopts=-A2m -l", "-rtsopts=ignoreAll"], [], None, "greeter.eventlog"),
    ([], ["+RTS", "-olmine"], None, None),
    ([], ["-l", "+RTS", "-RTS", "-l", "--", "+RTS", "-l"], None, None),
    (["-rtsopts=ignore"], ["+RTS", "-l"], None, None),
])
def test_a_file_is_written_just_when_it_would_be_without_us(flags, arguments, options, log):
    environment = {**preloaded(), **({"GHCRTS": options} if options else {})}
    assert complaints(run([greeter("-eventlog", *flags), *arguments], env=environment).stderr) == ""
    assert greeted()
    assert logs() == ([log] if log else [])
    assert not log or of_log(log) == of_snapshot(last_snapshot())


@pytest.mark.parametrize("option, written",
                         [({}, []), ({"RTS_OPTION": "-l"}, ["made-up.eventlog"])])
def test_a_runtime_started_from_c_goes_by_the_arguments_it_is_given(option, written):
    embedder = greeter("-eventlog", "-no-hs-main", ROOT / "tests/programs/embedder.c")
    assert complaints(run([embedder], env={**preloaded(), **option}).stderr) == ""
    assert greeted()
    assert logs() == written


def test_the_users_options_are_kept_and_children_inherit_nothing_more():
    result = run([scenes(), "env", "shell", "echo $GHCRTS", "work", 1],
                 env={**preloaded(), "GHCRTS": "-N3 -qg"})
    assert result.stdout == 'Just "-N3 -qg"\n-N3 -qg\n'
    assert of_snapshot(last_snapshot()).spans["work"] == 3


def test_a_child_that_cannot_log_survives():
    result = run([scenes(), "shell", greeter()], env=preloaded())
    assert result.stdout == "Nothing\n"


@pytest.mark.parametrize("flags, words", [
    ([], "without eventlog support; link it with ghc -eventlog"),
    (["-eventlog", "-rtsopts=none"], "-rtsopts=none; link it with -rtsopts=some"),
    (["-eventlog", "-rtsopts=ignoreAll"], "-rtsopts=ignoreAll; link it with -rtsopts=ignore"),
])
def test_a_program_that_cannot_log_runs_and_hears_why(flags, words):
    version = [int(part) for part in run(["ghc", "--numeric-version"]).stdout.split(".")]
    if not flags and version >= [9, 4]:
        pytest.skip("from GHC 9.4 on, every program can log")
    result = run([greeter(*flags)], env=preloaded())
    assert (result.stdout, os.listdir()) == ("Nothing\n", [])
    assert re.fullmatch(f"evtap: greeter's Haskell code is not traced: .*{words}.*\n",
                        result.stderr)


def test_a_build_tool_is_traced_if_it_is_the_command_of_evtap_run():
    """As with the real ghc, the command is a script that execs the compiler."""
    shutil.copy(greeter("-eventlog"), "ghc-9.4.8")
    Path("ghc").write_text('#!/bin/sh\nexec ./ghc-9.4.8 "$@"\n')
    Path("ghc").chmod(0o755)
    evtap("run", "--record", "built.eventlog", "--", "sh", "-c", "./ghc && true")
    assert not Path("built.eventlog").exists()
    evtap("run", "--record", "built.eventlog", "--", "./ghc")
    assert spans(totals("built.eventlog"))["greet"]["count"] == 1


def test_a_runtime_that_is_told_to_discard_its_events_hears_why():
    """Before GHC 9.4 the runtime goes on to refuse the option."""
    command = [greeter("-eventlog", "-rtsopts"), "+RTS", "--null-eventlog-writer"]
    said = re.findall("^evtap: .*", run(command, status=None, env=preloaded()).stderr, re.M)
    assert said == ["evtap: greeter's Haskell code is not traced: +RTS --null-eventlog-writer "
                    "throws its events away; leave that option out"]


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck")
def test_a_stripped_program_runs_as_usual():
    command = ["shellcheck", "--version"]
    result = run(command, env=preloaded())
    assert result.stdout == run(command).stdout
    assert len(complaints(result.stderr).splitlines()) <= 1
    assert logs() == []


@pytest.mark.parametrize("options", [{}, {"GHCRTS": "-s"}])
def test_a_program_that_only_looks_like_haskell_is_left_alone(options):
    plain = run([program("lookalike")], env={**os.environ, **options}).stdout
    Path("lookalike.eventlog").unlink()
    result = run([program("lookalike")], env={**preloaded(), **options})
    assert (result.stdout, result.stderr) == (plain, "")
    assert "errno kept 1" in plain and "threads 1" in plain
    assert os.listdir() == ["lookalike.eventlog"]
    assert "Send binary" in Path("lookalike.eventlog").read_text()


@not_sanitized("it has an allocator of its own")
@pytest.mark.skipif(not JEMALLOC, reason="needs jemalloc")
@pytest.mark.parametrize("order", ["{0}:{1}", "{1}:{0}"])
def test_jemalloc_may_come_before_or_after_us(order):
    environment = preloaded()
    environment["LD_PRELOAD"] = order.format(environment["LD_PRELOAD"], JEMALLOC)
    result = run([scenes(), "caps", 3, "fork", "work", 1, "join", "work", 100], env=environment)
    assert complaints(result.stderr) == ""
    assert of_snapshot(last_snapshot()).spans["work"] == 300


@not_sanitized("its runtime comes between")
def test_a_later_preload_still_answers_getenv_and_getrlimit():
    environment = preloaded()
    environment["LD_PRELOAD"] += f":{program('liblater_preload.so')}"
    assert run([scenes(), "env", "work", 1], env=environment).stdout == 'Just "-N3"\n'
    assert of_snapshot(last_snapshot()).spans["work"] == 3
    script = ("from ctypes import *; limit = (c_long * 2)()\n"
              "for name in 'getrlimit', 'getrlimit64':\n"
              "    CDLL(None)[name](12, limit); print(limit[0])")
    assert run([sys.executable, "-c", script], env=environment).stdout == "32\n64\n"


def test_a_log_that_cannot_be_opened_fails_as_it_would_without_us():
    command = [greeter("-eventlog"), "+RTS", "-l", "-olmissing/log"]
    assert run(command, status=1, env=preloaded()).stderr == run(command, status=1).stderr


def test_a_full_disk_under_the_users_log_costs_us_nothing():
    result = run([greeter("-eventlog"), "+RTS", "-l", "-ol/dev/full"], env=preloaded())
    assert complaints(result.stderr) == (
        "evtap: cannot write the program's own eventlog: "
        "No space left on device\n")
    assert greeted()
