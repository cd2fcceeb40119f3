"""evtap.h and the rings, in real programs."""
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import (BUILD, LIBRARY, ROOT, complaints, free_port, is_ready, need, not_sanitized,
                     preloaded, program, run, spans, totals, wait_for)
from hosting import collector_stopped, plain_build

HEADER_USER = ROOT / "tests" / "programs" / "header_user.c"
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wundef", "-Werror",
          f"-I{ROOT / 'include'}"]
C = ["-std=c11", "-Wstrict-prototypes"]
CXX = ["-x", "c++", "-std=c++11", "-Wold-style-cast", "-Wzero-as-null-pointer-constant"]
PORTABLE = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}

either_ring = pytest.mark.parametrize("ring", [{}, PORTABLE], ids=["per-cpu", "portable"])


def until_done(process):
    word, pid = process.stdout.readline().split()
    assert word == "done"
    return int(pid)


def go_on(process):
    print(file=process.stdin, flush=True)


@pytest.fixture
def start(spawn):
    """Runs a program, traced unless `env` says otherwise, and talks to it through pipes."""
    return lambda *command, env=None: spawn(command, env=env or preloaded(),
                                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def totals_of(pid, events):
    """The totals, once this many events have been read or counted as lost."""
    def arrived():
        figures = totals(pid)
        return figures["events"] + figures["lost_events"] >= events and figures

    figures = wait_for(arrived)
    assert figures["events"] + figures["lost_events"] == events
    return figures


def counts(figures):
    return {name: row["count"] for name, row in spans(figures).items()}


def check_everything(pid, times):
    figures = totals_of(pid, 9000 * times)
    assert counts(figures) == {name: 1000 * times for name in ("outer", "inner", "text")}
    outer = spans(figures)["outer"]
    assert (outer["category"], outer["cache_hits"]) == ("frontend", 1000 * times)
    assert 0 < outer["self_ns"] < outer["total_ns"]
    assert figures["lost_events"] == 0


@pytest.mark.parametrize("compiler, flags, shared", [
    ("gcc", [*C, "-O0", "-fno-pie", "-no-pie"], False),
    ("gcc", [*C, "-O2", "-flto"], True),
    ("clang", [*C, "-O2", "-fpie"], False),
    ("g++", [*CXX, "-O2", "-fno-pie", "-no-pie"], True),
    ("g++", [*CXX, "-O0"], False),
    ("clang++", [*CXX, "-std=c++20", "-O1"], True),
])
def test_the_header_needs_no_flag_and_no_library(start, compiler, flags, shared):
    build = [need(compiler), *STRICT, *flags]
    half = Path("half.so" if shared else "half.o").resolve()
    run([*build, "-DLIBRARY", *(["-fPIC", "-shared"] if shared else ["-c"]), HEADER_USER,
         "-o", half])
    run([*build, HEADER_USER, "-x", "none", half, "-o", "user"])
    assert run(["./user"], input="").stdout == "done 2\n"

    user = start("./user")
    assert until_done(user) == 2
    assert counts(totals_of(user.pid, 28)) == {
        "early": 1, "first": 1, "second": 1, "left": 2, "pair": 1, "shared": 2, "inside": 1,
        "text": 1}


@pytest.mark.parametrize("use", ["EVTAP_SCOPE(NAME)", 'EVTAP_SCOPE_IN(NAME, "a")',
                                 "EVTAP_END(NAME)", "EVTAP_COUNTER(NAME, 1)"])
def test_a_name_must_be_a_literal(use):
    Path("use.c").write_text(f"#include <evtap.h>\nchar name[9]; void f(void) {{ {use}; }}\n")
    check = ["cc", f"-I{ROOT / 'include'}", "-fsyntax-only", "use.c"]
    run([*check, '-DNAME="name"'])
    run([*check, "-DNAME=name"], status=1)


def test_without_the_library_the_program_sees_no_error():
    assert complaints(run([program("native"), "four-threads"], input="").stderr) == ""


@either_ring
def test_every_event_is_counted(start, ring):
    check_everything(until_done(start(program("native"), "four-threads",
                                      env={**preloaded(), **ring})), 4)


@not_sanitized("valgrind cannot run it")
def test_valgrind_gives_the_same_totals(start):
    process = start(need("valgrind"), "-q", "--error-exitcode=9", program("native"),
                    "four-threads")
    check_everything(until_done(process), 4)
    go_on(process)
    assert process.wait() == 0


@not_sanitized("its checks make system calls")
@either_ring
def test_a_new_thread_makes_no_system_call(start, ring):
    source = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")
    if source.read_text().strip() not in ("tsc", "kvm-clock", "arch_sys_counter"):
        pytest.skip("reading this machine's clock may be a system call")
    check_everything(until_done(start(program("native"), "confined",
                                      env={**preloaded(), **ring})), 1)


def test_a_thread_that_emits_once_and_sleeps_shows(start):
    figures = totals_of(until_done(start(program("native"), "sleeper")), 1)
    assert spans(figures)["asleep"]["open"] == 1
    assert "sleeper" in [thread["label"] for thread in figures["threads"]]


def test_spans_that_threads_leave_open_do_not_stay_open(start):
    pid = until_done(start(program("native"), "short-threads"))
    row = spans(totals_of(pid, 2000))["left open"]
    assert (row["count"], row["open"] + row["abandoned"]) == (0, 2000)
    wait_for(lambda: spans(totals(pid))["left open"]["abandoned"] == 2000)


@either_ring
def test_a_dropped_end_makes_no_false_span(start, ring):
    process = start(program("native"), "flood", env={**preloaded(), **ring})
    pid = until_done(process)
    os.sched_setaffinity(pid, [min(os.sched_getaffinity(0))])
    with collector_stopped(pid):
        go_on(process)
        until_done(process)
    assert totals_of(pid, 41002)["lost_events"] > 20000
    wait_for(lambda: spans(totals(pid))["cut"]["abandoned"] == 1)

    go_on(process)
    row = spans(totals_of(pid, 41004))["cut"]
    assert [row[key] for key in ("count", "open", "abandoned", "unmatched_stops")] == [1, 0, 1, 0]


@either_ring
def test_main_may_return_while_others_emit(ring):
    for _ in range(25):
        result = run([program("native"), "leave-early"], env={**preloaded(), **ring})
        assert complaints(result.stderr) == ""


@plain_build
@either_ring
def test_a_forked_child_has_its_own_totals(start, ring):
    parent = start(program("native"), "forked", env={**preloaded(), **ring})
    child = until_done(parent)
    wait_for(lambda: is_ready(child))
    check_everything(child, 1)
    assert [thread["id"] for thread in totals(child)["threads"]] == [child]
    assert counts(totals_of(parent.pid, 9002))["parent"] == 1


def test_sites_outlive_their_library(start):
    run(["cc", *STRICT, "-DLIBRARY", "-fPIC", "-shared", HEADER_USER, "-o", "plugin.so"])
    figures = totals_of(until_done(start(program("native"), "plug-in", "./plugin.so")), 600)
    assert counts(figures) == {"inside": 100, "left": 100, "shared": 100}


@not_sanitized("its runtime cannot be loaded late")
def test_another_language_calls_the_library(start):
    script = f"""
import ctypes, os
trace = ctypes.CDLL({str(LIBRARY)!r}).evtap_trace
assert len(os.listdir("/proc/self/task")) == 1
for number in range(100):
    trace(b"START %d from python" % number)
    trace(b"STOP %d from python" % number)
print("done", os.getpid(), flush=True)
input()
"""
    pid = until_done(start(sys.executable, "-c", script, env=dict(os.environ)))
    assert counts(totals_of(pid, 200)) == {"from python": 100}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_the_example_server_is_traced_and_stops_in_order(start, stop):
    port = free_port()
    server = start(BUILD / "examples" / "server", port)
    with socket.socket() as client:
        wait_for(lambda: client.connect_ex(("127.0.0.1", port)) == 0)
        client.sendall(b"GET / HTTP/1.1\r\nHost: test\r\n\r\n" * 300)
        replies = client.makefile("rb")
        assert sum(replies.readline() == b"HTTP/1.1 200 OK\r\n" for _ in range(4 * 300)) == 300
        wait_for(lambda: counts(totals(server.pid)).get("request") == 300)
        rows = spans(totals(server.pid))
        assert (rows["count primes"]["count"], rows["count primes"]["cache_hits"]) == (256, 44)
        assert rows["hand over"]["count"] == 1
        server.send_signal(stop)
        assert server.communicate(timeout=30)[0] == "300 requests\n"
    assert server.returncode == 0
