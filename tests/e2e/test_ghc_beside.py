"""A GHC runtime whose collector is beside it: on request, or because a C program starts it."""
import os
import re
import resource
import signal
from pathlib import Path

import pytest

from ghc_figures import last_snapshot, of_log, of_snapshot, of_totals
from harness import (PIPES, ROOT, complaints, halt, haskell, need, preloaded, program, run, scenes,
                     spans, totals, wait_for)
from hosting import finish, needs_root, plain_build, resume

PLAIN = "-dynamic"
CUT_SHORT = 3  # the status of a command: the very last events of a runtime could not be read


def beside(**settings):
    return preloaded(collector="beside", **settings)


def start(spawn, script, way="-threaded", env=None, **options):
    process = spawn([scenes(way=way), *script.split()], env=env or beside(), **PIPES, **options)
    process.resting = int(process.stdout.readline())
    return process


def counts(target, **options):
    return {name: row["count"] for name, row in spans(totals(target, **options)).items()}


def our_threads(pid):
    names = [(task / "comm").read_text() for task in Path(f"/proc/{pid}/task").iterdir()]
    return [name for name in names if name.startswith("evtap")]


def collector_of(pid):
    """Its pid is in the process's limit on file locks."""
    return resource.prlimit(pid, 10)[0] >> 22 & (1 << 22) - 1


@pytest.mark.parametrize("way, script", [
    ("-threaded", "work 10000 caps 3 work 100 +RTS -N2 -qg"),
    ("-threaded", "flood 120000 +RTS -N2 -qg -A16m"),
    (PLAIN, "work 30000 +RTS"),
])
def test_figures_at_exit_are_those_of_the_log(way, script):
    result = run([scenes(way=way), *script.split(), "-l"], env=beside())
    assert complaints(result.stderr) == ""
    assert of_snapshot(last_snapshot()) == of_log("scenes.eventlog")


def test_what_is_not_flushed_shows_and_the_host_has_no_thread_of_ours(spawn):
    process = start(spawn, "work 500 mixed wait +RTS -l")
    figures = totals(process.pid)
    assert os.path.getsize("scenes.eventlog") < 20000
    assert (spans(figures)["work"]["count"], figures["complete"]) == (500, True)
    # Each of these starts in one language and stops in the other, a microsecond later.
    assert min(spans(figures)[name]["count"] for name in ("from C", "from Haskell")) >= 190
    assert our_threads(process.pid) == []
    assert finish(process) == ""


def test_a_program_that_exits_without_flushing_loses_nothing():
    result = run([scenes(), "work", 3000, "vanish", "+RTS", "-N2", "-qg"], env=beside())
    assert complaints(result.stderr) == ""
    assert of_snapshot(last_snapshot()).spans == {"work": 6000, "sum": 6000}


@plain_build
@pytest.mark.parametrize("way", ["-threaded", PLAIN])
def test_a_forked_child_has_its_own_totals_and_clock(spawn, way):
    process = start(spawn, "work 5 fork work 70 nap wait join work 1 wait", way)
    child = totals(process.resting)
    assert of_totals(child).spans == {"work": 70, "sum": 70, "nap": 1}
    assert 30e6 <= spans(child)["nap"]["total_ns"] <= child["end_ns"] - child["start_ns"]
    assert our_threads(process.resting) == []
    resume(process)
    assert counts(process.pid) == {"work": 6, "sum": 6}
    assert finish(process) == ""


def test_a_program_that_execs_itself_goes_on_in_its_session(spawn):
    process = start(spawn, "work 5 wait exec work 70 wait")
    assert counts(process.pid)["work"] == 5
    resume(process)
    assert counts(process.pid, status=CUT_SHORT)["work"] == 75
    maps = Path(f"/proc/{collector_of(process.pid)}/maps").read_text()
    assert maps.count("memfd:evtap-ghc") == 1
    assert finish(process) == ""


@needs_root
def test_a_program_that_drops_root_is_still_read(spawn):
    process = start(spawn, "setuid 65534 nap nap nap nap nap work 70 wait")
    assert counts(process.pid)["work"] == 70


@pytest.mark.parametrize("ending", [signal.SIGSEGV, signal.SIGKILL])
def test_a_killed_program_leaves_a_snapshot_with_what_it_had_not_flushed(spawn, ending):
    process = start(spawn, "work 70 within fatal wait")
    assert counts(process.pid)["work"] == 70
    process.send_signal(ending)
    wait_for(lambda: list(Path().glob("*.timed.svg")))
    assert of_snapshot(last_snapshot()).spans["work"] == 70
    assert f"was killed by signal {ending.value}" in last_snapshot()
    log, = Path().glob("*.eventlog")
    assert spans(totals(log, status=CUT_SHORT))["fatal"]["open"] == 1


@plain_build
@pytest.mark.parametrize("trouble", [halt, lambda pid: os.kill(pid, signal.SIGKILL)])
def test_a_host_runs_on_without_its_collector(spawn, trouble):
    """It logs more than the queue holds."""
    process = start(spawn, "wait flood 500000 fork work 1 join wait", PLAIN)
    collector = collector_of(process.pid)
    trouble(collector)
    try:
        resume(process)
        print(file=process.stdin, flush=True)
        assert process.wait(30) == 0
    finally:
        if trouble is halt:
            os.kill(collector, signal.SIGKILL)
    assert re.fullmatch("evtap: scenes's Haskell code is not traced, .* timed out\n"
                        "evtap: the collector has ended or is stopped, .*\n", process.stderr.read())


def test_what_a_stopped_collector_misses_is_counted(spawn):
    process = start(spawn, "wait flood 500000 wait +RTS -A64m", PLAIN)
    halt(collector_of(process.pid))
    resume(process)
    os.kill(collector_of(process.pid), signal.SIGCONT)
    figures = totals(process.pid)
    assert figures["lost_events"] > 0
    assert 999990 <= 2 * spans(figures)["flood"]["count"] + figures["lost_events"] < 1001000


@plain_build
def test_the_host_makes_no_system_call_for_us_as_it_logs():
    def calls(environment):
        """The names of those between the two lines that it prints, and how many ask for its pid."""
        variables = [f"-E{name}={environment[name]}" for name in environment.keys() - os.environ]
        run([need("strace"), "-o", "calls", *variables, scenes(way=PLAIN),
             *"wait flood 300000 wait +RTS -l".split()], input="\n\n")
        between = re.split(r"^write\(1, .*", Path("calls").read_text(), flags=re.M)[1]
        names = re.findall(r"^(\w+)\(", between, re.M)
        return set(names), names.count("getpid")

    plain = calls(os.environ)
    assert "read" in plain[0] and calls(beside(sample="off")) == plain
    assert of_snapshot(last_snapshot()).spans["flood"] > 0


def test_a_small_limit_on_file_size_costs_the_host_nothing():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, resource.RLIM_INFINITY))

    result = run([scenes(), "work", 1], env=beside(), preexec_fn=limit)
    assert re.fullmatch("evtap: scenes's Haskell .* File too large\n", complaints(result.stderr))


def test_a_program_in_c_that_is_linked_with_a_runtime_gets_no_thread():
    embedder = haskell("tests/programs/greeter.hs", "-dynamic", "-eventlog", "-no-hs-main",
                       ROOT / "tests/programs/embedder.c")
    env = preloaded()
    library = env.pop("LD_PRELOAD")
    run([need("strace"), "-f", "-o", "calls", "-e", "prctl", f"-ELD_PRELOAD={library}", embedder],
        env=env)
    assert of_snapshot(last_snapshot()).spans == {"greet": 1}
    assert "evtap-keep" not in Path("calls").read_text()
    assert re.findall(r"PR_SET_PTRACER, (0|[1-9])", Path("calls").read_text())[1:] == ["0"]


def test_a_runtime_that_is_loaded_later_joins_the_session(spawn):
    library = haskell("tests/programs/greeter.hs", "-dynamic", "-eventlog", "-shared", "-fPIC",
                      "-flink-rts", "-no-hs-main")
    host = spawn([program("late_runtime"), library], env=preloaded(), **PIPES)
    assert int(host.stdout.readline()) == host.pid
    host.stdin.write("\n")
    host.stdin.flush()
    assert [host.stdout.readline(), host.stdout.readline()] == ["Nothing\n", f"{host.pid}\n"]
    assert counts(host.pid) == {"loading": 1, "greet": 1, "after": 1}
    assert our_threads(host.pid) == []
    assert finish(host) == ""
