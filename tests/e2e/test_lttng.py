"""EVTAP_LTTNG, against a session daemon of the test's own and babeltrace2."""
import json
import os
import re
import shutil
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from harness import (BUILD, EVTAP, LIBRARY, complaints, haskell, preloaded, program, run, spans,
                     totals)
from hosting import HOST, plain_build

MODULE = BUILD / "lttng" / "evtap-lttng"
# Nothing in here meets a daemon of the machine's, and whatever starts here ends with it.
ISOLATED = ("unshare", "--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child",
            "--mount-proc", "sh", "-ec")
PRIVATE = "mount -t tmpfs none /run; mount -t tmpfs none /dev/shm; export LTTNG_HOME=$PWD\n"
START = """{
    lttng-sessiond --daemonize --no-kernel --group=root
    lttng create test --output="$PWD/trace"
    lttng enable-channel --userspace --subbuf-size=4M --num-subbuf=8 all
    lttng enable-event --userspace --channel=all 'evtap:*'
    lttng start
} >/dev/null
"""
RECORD = START + '"$@"; lttng destroy >/dev/null'


@pytest.fixture
def isolated():
    """Runs a script, whose "$@" is the traced command."""
    if not (MODULE.exists() and shutil.which("lttng-sessiond") and shutil.which("babeltrace2")):
        pytest.skip("needs the lttng feature, lttng-tools and babeltrace2")
    if run([*ISOLATED, PRIVATE], status=None).returncode:
        pytest.skip("needs namespaces")

    def start(script, *command, **options):
        return run([*ISOLATED, PRIVATE + script, "-", *command], input="\n" * 9, **options)
    return start


def traced(*command, **settings):
    environment = preloaded(lttng=1, **settings)
    return ["env", *(f"{name}={value}" for name, value in environment.items()
                     if os.environ.get(name) != value), *command]


def read_trace():
    """Each event's fields, with `event` and LTTng's own `stamp`."""
    read = run(["babeltrace2", "--clock-cycles", "--no-delta", "trace"])
    assert read.stderr == ""  # where it tells of discarded events
    events = []
    for stamp, event, fields in re.findall(r"^\[(\d+)\].* evtap:(\w+): .*?}, (.*)", read.stdout,
                                           re.M):
        pairs = re.findall(r'(\w+) = (?:\( )?("[^"]*"|-?\d+)', fields)
        events.append({"event": event, "stamp": int(stamp),
                       **{key: json.loads(value) for key, value in pairs}})
    return events


def only(events, event, **fields):
    return [one for one in events if one["event"] == event and fields.items() <= one.items()]


def assert_equal_to_totals(events, figures, began_ns):
    assert figures["spans"] and figures["complete"] and not only(events, "lost")
    for row in figures["spans"]:
        ends = only(events, "span_end", name=row["name"], category=row["category"] or "-")
        assert len(ends) == len(only(events, "span_begin", name=row["name"]))
        assert len(only(ends, "span_end", ending="stopped")) == row["count"]
        assert sum(end["duration_ns"] for end in ends) == row["total_ns"]
    pauses = only(events, "gc_pause")
    assert len(pauses) == (figures["gc"]["pauses"] or 0)
    lengths, gc = [pause["duration_ns"] for pause in pauses], figures["gc"]
    assert max(lengths, default=0) == (gc["max_pause_ns"] or 0)
    assert 0 <= sum(lengths) - (gc["stopped_ns"] or 0) <= (gc["sync_ns"] or 0)
    assert Counter(mark["name"] for mark in only(events, "mark")) == {
        row["name"]: row["count"] for row in figures["marks"]}
    assert {one["pid"] for one in events} == {figures["pid"]}
    for one in events:  # Its own time is on LTTng's clock.
        time_ns = one.get("time_ns") or one["start_ns"] + one.get("duration_ns", 0)
        assert began_ns < time_ns <= one["stamp"]


@pytest.mark.parametrize("linking", [[], ["-optl-static", "-optl-pthread"]],
                         ids=["preloaded", "static"])
def test_a_haskell_program_shows_with_evtaps_own_figures(isolated, linking):
    scenes = haskell("tests/programs/scenes.hs", "-threaded", "-eventlog", "-rtsopts", *linking)
    script = [scenes, *"work 2000 requests 50 nap wait +RTS -N2".split()]
    command = ([EVTAP, "run", "--lttng", "--record", "run.eventlog", *script] if linking
               else traced(*script, record="run.eventlog"))
    began_ns = time.monotonic_ns()
    assert complaints(isolated(RECORD, *command).stderr) == ""
    events, figures = read_trace(), totals("run.eventlog")
    assert spans(figures)["work"]["count"] == 4000 and figures["gc"]["pauses"] and figures["marks"]
    assert_equal_to_totals(events, figures, began_ns)
    assert [end["subscript"] for end in only(events, "span_end", name="request")] == [*range(1, 51)]


def test_a_c_program_shows_with_its_categories_and_threads(isolated):
    began_ns = time.monotonic_ns()
    command = traced(program("native"), "four-threads", record="run.eventlog")
    assert complaints(isolated(RECORD, *command).stderr) == ""
    events = read_trace()
    assert_equal_to_totals(events, totals("run.eventlog"), began_ns)
    outer = only(events, "span_end", name="outer", category="frontend", native=1)
    assert list(Counter(end["thread"] for end in outer).values()) == [1000] * 4


@plain_build
def test_a_forked_child_shows_under_its_own_pid(isolated):
    assert complaints(isolated(RECORD, *traced(program("native"), "forked")).stderr) == ""
    outer = only(read_trace(), "span_end", name="outer")
    assert list(Counter(end["pid"] for end in outer).values()) == [1000] * 2


def test_the_host_has_no_new_thread_descriptor_child_or_library(isolated):
    script = """mkfifo in out; "$@" <in >out & exec 3>in; read -r pid <out; cd /proc/$pid
        ls task | wc -l; cat task/*/children; ls fd; grep -c liblttng maps || :
        pgrep -P 1 -xc evtap-lttng || :; echo >&3; wait $!; rm "$OLDPWD/in" "$OLDPWD/out"
    """
    with_it = isolated(START + script, *traced(HOST, "spans", 10, "rest")).stdout.split()
    command = [word for word in traced(HOST, "spans", 10, "rest") if word != "EVTAP_LTTNG=1"]
    without = isolated(script, *command).stdout.split()
    assert (with_it[:-1], with_it[-1], without[-1]) == (without[:-1], "1", "0")


@pytest.mark.parametrize("daemon", [
    "", START + 'kill -STOP "$(cat /run/lttng/lttng-sessiond.pid)"\n'], ids=["absent", "stuck"])
def test_the_host_runs_as_usual_without_a_working_daemon(isolated, daemon):
    command = traced(HOST, "spans", 100, "pthread_exit", record="run.eventlog")
    # LTTng is told to wait for its daemon for ever.
    result = isolated(daemon + 'LTTNG_UST_REGISTER_TIMEOUT=-1 "$@"', *command, timeout=30)
    assert complaints(result.stderr) == ""
    assert spans(totals("run.eventlog"))["work"]["count"] == 100


def test_what_a_stalled_module_misses_is_counted(isolated):
    script = START + f"""mkfifo in out; "$@" <in >out & exec 3>in 4<out; read -r pid <&4
        module=$(pgrep -P 1 -x evtap-lttng); kill -STOP "$module"; echo >&3; read -r pid <&4
        "{EVTAP}" totals "$pid" >/dev/null; kill -CONT "$module"
        while [ "$(awk '/^rchar/ {{ print $2 }}' "/proc/$module/io")" -lt {16 << 20} ]; do
            sleep 0.05; done
        echo >&3; wait $!; lttng destroy >/dev/null
    """
    result = isolated(script, *traced(HOST, "spans", 1, "rest", "spans", 299999, "rest"))
    assert complaints(result.stderr).count("\n") == 1 and "not keeping up" in result.stderr
    counted = run(["babeltrace2", "trace", "-c", "sink.utils.counter", "-p", "step=+0"]).stdout
    lost = run(["sh", "-c", "babeltrace2 trace | sed -n 's/.*evtap:lost.*count = //p' | tr -d }"])
    lost = lost.stdout.split()
    emitted = int(re.search(r"(\d+) Event messages", counted)[1]) - len(lost)
    assert lost and emitted + sum(map(int, lost)) == 2 * 300000


def test_a_missing_module_is_one_line():
    environment = preloaded(lttng=1)
    environment["LD_PRELOAD"] = environment["LD_PRELOAD"].replace(str(LIBRARY), install_library())
    said = complaints(run([HOST, "spans", 10], env=environment).stderr)
    assert re.fullmatch(r"evtap: nothing goes to LTTng: .*/lib/evtap/evtap-lttng: No such .*\n",
                        said)
    assert list(Path().glob("host.*.totals.txt"))


def install_library():
    Path("lib/evtap").mkdir(parents=True)
    return os.path.abspath(shutil.copy(LIBRARY, "lib"))


def test_an_installed_library_finds_its_module(isolated):
    moved = install_library()
    shutil.copy(MODULE, "lib/evtap")
    command = [str(word).replace(str(LIBRARY), moved) for word in traced(HOST, "spans", 10)]
    assert complaints(isolated(RECORD, *command).stderr) == ""
    assert len(only(read_trace(), "span_end", name="work")) == 10


def test_the_host_outlives_its_module(isolated):
    script = """mkfifo in out; "$@" <in >out & exec 3>in; read -r pid <out
        module=$(pgrep -P 1 -x evtap-lttng); kill -KILL "$module"
        while [ -e "/proc/$module" ]; do sleep 0.02; done; echo >&3; wait $!
    """
    result = isolated(START + script, *traced(HOST, "spans", 1, "rest", "spans", 9, record="log"))
    assert complaints(result.stderr) == "evtap: nothing more goes to LTTng: evtap-lttng has ended\n"
    assert spans(totals("log"))["work"]["count"] == 10


def test_a_module_that_ends_without_the_last_events_is_told_of():
    environment = preloaded(lttng=1)
    environment["LD_PRELOAD"] = environment["LD_PRELOAD"].replace(str(LIBRARY), install_library())
    # It closes its input on the first byte of the host's last name, and so before any write fails.
    module = Path("lib/evtap/evtap-lttng")
    module.write_text(f"""#!{sys.executable}
import os
open("{os.getcwd()}/ready", "w").close()
seen = b""
while b"name0" not in seen:
    seen += os.read(0, 1) or exit()
os.close(0)
""")
    module.chmod(0o755)
    wait = "until [ -e ready ]; do sleep 0.02; done"
    said = complaints(run([HOST, "spans", 1, "system", wait, "names", 1], env=environment).stderr)
    assert said == "evtap: nothing more goes to LTTng: evtap-lttng has ended\n"
