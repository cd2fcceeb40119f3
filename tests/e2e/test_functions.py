"""Programs built with -finstrument-functions."""
import re
import subprocess
from pathlib import Path

import pytest

from harness import (ROOT, evtap, is_ready, need, not_sanitized, preloaded, run, spans, totals,
                     wait_for)
from hosting import collector_stopped, plain_build
from synthetic import MS

NEST = {"main": 1, "nest": 1, "middle": 1000, "scope": 1000, "inlined": 2000, "leaf": 2000}
BUILDS = {"gcc": ["gcc", "-O2"], "clang": ["clang", "-O2"],
          "unoptimised": ["gcc", "-O0", "-fno-pie", "-no-pie"]}
LIBRARY = ["-shared", "-fPIC"]

THROWER = """
#include <unistd.h>
namespace shop {
struct Till { int ring(int, long) const; int ring(char) const; };
__attribute__((noinline)) int Till::ring(int n, long) const { if (n) throw n; return 0; }
__attribute__((noinline)) int Till::ring(char) const { return ring(1, 2) + 1; }
template <class T> __attribute__((noinline)) T twice(T value) { return value + value; }
}
__attribute__((noinline)) static void nap() { volatile char big[999]; usleep(200000 + (*big = 0)); }
__attribute__((always_inline)) static inline void toss() { throw 1; }
extern "C" void entry()
{
    for (int i = 0; i < 100; i++)
        try { shop::Till().ring('x'); } catch (int) {}
    try { toss(); } catch (int) {}
    nap();
    shop::twice(1);
}
int main() { entry(); }
"""

ALLOCATOR = """
#include <pthread.h>
#include <stddef.h>
void *__libc_malloc(size_t);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *carve(size_t size) { return __libc_malloc(size); }
__attribute__((no_instrument_function)) void *malloc(size_t size)
{
    pthread_mutex_lock(&lock);
    void *bytes = carve(size);
    pthread_mutex_unlock(&lock);
    return bytes;
}
__attribute__((constructor)) static void early(void) { malloc(1); }
"""


def build(output, compiler, source, *flags):
    run([need(compiler), "-finstrument-functions", f"-I{ROOT / 'include'}", "-pthread",
         "-o", output, "-x", "c++" if "++" in compiler else "c", "-", *flags], input=source)
    return Path(output).resolve()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    source = (ROOT / "tests" / "programs" / "calls.c").read_text()

    def get(name):
        compiler, *flags = BUILDS[name]
        path = folder / name
        return path if path.exists() else build(path, compiler, source, *flags, "-ldl")
    return get


@pytest.fixture(params=BUILDS)
def each_build(request, built):
    return built(request.param)


@pytest.fixture
def calls(built):
    return built("gcc")


def trace(*command, env=None, **settings):
    """The rows of a whole run, in which all was matched and nothing lost; and its output."""
    result = run(command, env={**preloaded(record="run.eventlog", **settings), **(env or {})})
    figures = totals("run.eventlog")
    assert figures["lost_events"] == 0
    assert not any(row["unmatched_stops"] for row in figures["spans"])
    return spans(figures), result.stdout


def counts(rows):
    return {name: row["count"] for name, row in rows.items()}


def ended(row):
    """A skipped call is abandoned if a busy machine held its thread up just then."""
    return row["count"] + row["abandoned"]


def is_apart_from_nap(rows, name, caller, nap="nap"):
    """Whether no span of that name was left open into the nap that their caller takes."""
    assert rows[nap]["max_ns"] >= 200 * MS
    return (rows[name]["max_ns"] or 0) + rows[nap]["max_ns"] <= rows[caller]["max_ns"]


def test_each_function_is_a_span(each_build):
    rows, _ = trace(each_build, "nest")
    assert counts(rows) == NEST
    assert rows["leaf"]["category"] == each_build.name
    assert rows["main"]["total_ns"] >= rows["nest"]["total_ns"] >= rows["middle"]["total_ns"]


def test_portable_rings(calls):
    rows, _ = trace(calls, "nest", env={"GLIBC_TUNABLES": "glibc.pthread.rseq=0"})
    assert counts(rows) == NEST


def test_a_stripped_program_goes_by_offsets(calls):
    address = re.search(r"^0*(\w+) t leaf$", run(["nm", calls]).stdout, re.M)[1]
    run(["strip", "-o", "bare", calls])
    assert trace("./bare", "nest")[0][f"bare+0x{address}"]["count"] == 2000


@pytest.mark.parametrize("settings, kept", [
    ({"functions": "m*, leaf"}, "main middle leaf"),
    ({"skip": "inl?ned,nest"}, "main middle leaf"),
    ({"functions": "m*", "skip": "main"}, "middle"),
    ({"depth": 1}, "main"),
    ({"depth": 3}, "main nest middle"),
    ({"depth": 4, "skip": "nest"}, "main middle inlined"),
])
def test_filters(each_build, settings, kept):
    rows, _ = trace(each_build, "nest", **settings)
    assert counts(rows) == {name: NEST[name] for name in ["scope", *kept.split()]}


@pytest.mark.parametrize("settings", [{"skip": "nap"}, {"depth": 2}])
def test_a_filtered_call_gives_its_time_to_its_caller(calls, settings):
    assert trace(calls, "naps", **settings)[0]["naps"]["self_ns"] >= 200e6


def test_longjmp(each_build):
    rows, _ = trace(each_build, "jumps")
    assert (ended(rows["dive"]), ended(rows["jump"]), rows["jumps"]["count"]) == (500, 100, 1)
    assert rows["dive"]["count"] > 250
    assert (rows["cut short"]["abandoned"], rows["cut short"]["open"]) == (100, 0)
    assert is_apart_from_nap(rows, "dive", "jumps")


def test_a_jump_that_is_noticed_late_makes_no_long_span(each_build):
    rows, _ = trace(each_build, "jump_unseen")
    assert (rows["dive"]["count"], rows["dive"]["abandoned"]) == (0, 5)
    assert rows["jump_unseen"]["count"] == 1


def test_exit_from_deep_inside(each_build):
    rows, _ = trace(each_build, "exits")
    assert counts(rows) == {"main": 1, "exits": 1, "dive": 50, "quit": 1}


@pytest.mark.parametrize("depth, traced", [(10000, 10000), (50000, 15998)])
def test_deep_recursion(each_build, depth, traced):
    rows, _ = trace(each_build, "deep", depth)
    assert [rows[name]["count"] for name in ("main", "dive", "middle")] == [1, traced, 1000]
    assert ("too deep" in evtap("totals", "--json", "run.eventlog").stdout) == (traced < depth)


def test_threads(calls):
    rows, _ = trace(calls, "threads")
    assert [ended(rows[name]) for name in ("worker", "dive", "leaf")] == [1200, 1200 * 203, 1200]


def test_a_signal_handler_on_its_own_stack(each_build):
    rows, output = trace(each_build, "alarms")
    calls, signals = map(int, output.split())
    assert counts(rows) == {"main": 1, "alarms": 1, "interrupted": 1, "dive": 3 * calls,
                            "on_alarm": signals, "inlined": signals, "leaf": calls + signals}
    assert rows["interrupted"]["total_ns"] >= rows["leaf"]["total_ns"] - rows["inlined"]["total_ns"]


def test_swapcontext(each_build):
    rows, _ = trace(each_build, "coroutines")
    assert (ended(rows["dive"]), ended(rows["resume"]), rows["leaf"]["count"]) == (600, 202, 202)
    assert is_apart_from_nap(rows, "dive", "main")


def test_another_library_at_the_same_address(calls):
    for name in "ab":
        build(f"{name}.so", "gcc", f"static void in_{name}(void) {{}}\n"
              f"void entry(void) {{ in_{name}(); }}", *LIBRARY)
    rows, output = trace(calls, "plugins", *["./a.so", "./b.so"] * 3, "./b.so")
    addresses = output.split()
    assert any(one == other for one, other in zip(addresses[:5], addresses[1:]))
    assert [(rows[name]["count"], rows[name]["category"]) for name in ("in_a", "in_b")] == [
        (3, "a.so"), (4, "b.so")]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_exceptions_and_cxx_names(compiler):
    program = build("thrower", compiler, THROWER, "-O2")
    rows, _ = trace(program)
    assert {name: ended(row) for name, row in rows.items()} == {
        "main": 1, "entry": 1, "nap()": 1, "toss()": 1, "int shop::twice<int>(int)": 1,
        "shop::Till::ring(char) const": 100, "shop::Till::ring(int, long) const": 100}
    assert {name for name in rows if not is_apart_from_nap(rows, name, "entry", "nap()")} == {
        "main", "entry", "nap()"}
    rows, _ = trace(program, functions="shop::*,nap", skip="*::ring(int, long) const")
    assert set(rows) == {"nap()", "int shop::twice<int>(int)", "shop::Till::ring(char) const"}


@not_sanitized("it finds no __cxa_throw in a C host")
def test_a_cxx_plugin_in_a_c_host(calls):
    build("plugin.so", "g++", THROWER, *LIBRARY)
    assert trace(calls, "plugins", "./plugin.so")[0]["shop::Till::ring(char) const"]["count"] == 100


@not_sanitized("it has its own malloc")
def test_an_instrumented_allocator_and_an_early_constructor():
    library = build("liballoc.so", "gcc", ALLOCATOR, *LIBRARY)
    program = build("user", "gcc", "#include <stdlib.h>\n"
                    "int main(void) { for (int i = 0; i < 9; i++) free(malloc(1)); }",
                    "-fno-builtin", "-x", "none", library)
    assert counts(trace(program)[0]) == {"early": 1, "carve": 10, "main": 1}


def start(spawn, *command, **settings):
    process = spawn(command, env=preloaded(**settings), stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE)
    return process, int(process.stdout.readline().split()[1])


def go_on(process):
    print(file=process.stdin, flush=True)
    process.stdout.readline()


def live_rows(pid, name, count):
    def arrived():
        rows = spans(totals(pid)) if is_ready(pid) else {}
        return name in rows and rows[name]["count"] >= count and rows
    return wait_for(arrived)


@plain_build
def test_a_forked_child_goes_on_in_its_callers(spawn, calls):
    _, child = start(spawn, calls, "forks")
    assert live_rows(child, "nest", 1)["leaf"]["count"] == 2000
    assert spans(totals(child))["main"]["open"] == 1


def test_open_calls_come_back_after_a_pause(spawn, calls):
    process, pid = start(spawn, calls, "serve", 10)
    evtap("set", pid, "pause")
    evtap("set", pid, "resume")
    go_on(process)
    assert live_rows(pid, "leaf", 10)["serve"]["abandoned"] == 1
    assert spans(totals(pid))["serve"]["open"] == 1


def test_open_calls_come_back_after_a_loss(spawn, calls):
    process, pid = start(spawn, calls, "serve", 1500000)
    with collector_stopped(pid):
        go_on(process)
    wait_for(lambda: spans(totals(pid))["serve"]["abandoned"])
    wait_for(lambda: go_on(process) or spans(totals(pid))["serve"]["open"])
    assert spans(totals(pid))["leaf"]["unmatched_stops"] == 0


def test_hot_functions_keep_their_names_among_many(spawn):
    source = "".join(f"void cold{i}(void) {{}}\n" for i in range(6000))
    source += "#include <stdio.h>\n#include <unistd.h>\nvoid hot(void) {}\nint main(void) {"
    source += "".join(f"cold{i}();" for i in range(6000))
    source += """for (int i = 0; i < 50000; i++) hot();
                 printf("done %d\\n", getpid()); fflush(stdout); getchar(); }"""
    _, pid = start(spawn, build("many", "gcc", source))
    rows = live_rows(pid, "hot", 49000)
    assert len(rows) <= 4097
    wait_for(lambda: sum(counts(spans(totals(pid))).values()) == 56000)


def test_a_trigger_on_a_function(calls):
    said = run([calls, "jumps"], env=preloaded(trigger="nap>100ms")).stderr
    clip = re.search(r"evtap: nap .*: see (.*)\.timed\.svg", said)[1] + ".eventlog"
    assert ended(spans(totals(clip))["jump"]) == 100
