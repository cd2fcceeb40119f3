"""A GHC program that was started with plain +RTS -l, as a target."""
import json
import os
import re
import shutil
import signal
import tempfile
import zlib
from pathlib import Path

import pytest

from exporting import Exporter
from ghc_figures import number, of_log, of_snapshot, of_totals
from harness import (EVTAP, PIPES, children, evtap, not_sanitized, pick, program, run, scenes,
                     spans, state, thread_named, totals, wait_for)
from hosting import finish, needs_root, resume, status_field
from reporting import total_of
from synthetic import Log


def start(spawn, script, *options):
    process = spawn([scenes(), *script.split(), "+RTS", "-l", "-I0", "-qg", *options], **PIPES)
    process.resting = int(process.stdout.readline())
    return process


def listed():
    return {int(pid) for pid in re.findall(r"^ *(\d+) ", evtap("list", status=None).stdout, re.M)}


def follow(spawn, pid):
    """Records until the process ends. Returns once the recording has begun."""
    recorder = spawn([EVTAP, "record", pid, "-o", "copy.eventlog"], **PIPES)
    wait_for(lambda: Path("copy.eventlog").exists() and os.path.getsize("copy.eventlog"))
    return recorder


@pytest.mark.parametrize("script, options", [
    ("work 5", []),
    ("work 30000 caps 3 work 10 nap caps 2 requests 20000", ["-N2"]),
])
def test_history_and_present_add_up_to_the_final_file(spawn, script, options):
    process = start(spawn, script + " wait", *options)
    live = totals(process.pid)
    assert finish(process) == ""
    logged, figures = of_log("scenes.eventlog", until="marker: waiting"), of_totals(live)
    assert (figures.spans, figures.collections, figures.allocated) \
        == (logged.spans, logged.collections, logged.allocated)
    assert (live["lost_events"], live["complete"]) == (0, True)
    final = spans(totals("scenes.eventlog"))
    for name, row in spans(live).items():
        for key in ("total_ns", "self_ns", "max_ns", "run_ns", "gc_ns"):
            assert row[key] == final[name][key], (name, key)


@not_sanitized("its allocator keeps freed memory")
def test_a_long_history_beside_a_quiet_capability_takes_little_memory(spawn):
    process = start(spawn, "work 1 caps 1 flood 3000000 wait", "-N2")
    assert os.path.getsize("scenes.eventlog") > 120 << 20
    result = run(["time", "-f", "%M", EVTAP, "totals", "--json", process.pid])
    assert spans(json.loads(result.stdout))["flood"]["count"] == 3000000
    assert int(result.stderr) < 32 << 10


def test_a_period_leaves_out_a_long_history(spawn):
    process = start(spawn, "flood 500000 wait")
    assert "flood" not in spans(totals(process.pid, "--for", "1ms"))
    assert spans(totals(process.pid))["flood"]["count"] == 500000


def test_a_deleted_log_is_read_and_only_its_writer_is_listed(spawn):
    process = spawn([scenes(), "work", 30000, "shell", "echo $$; read line", "+RTS", "-l"], **PIPES)
    child = int(process.stdout.readline())
    os.unlink("scenes.eventlog")
    assert listed() & {process.pid, child} == {process.pid}
    assert spans(totals(process.pid))["work"]["count"] == 30000


@pytest.fixture
def pid(spawn):
    """Of a program with 30,007 spans named work: most in its file, and the last in its buffers."""
    process = start(spawn, "work 30007 wait")
    assert 0 < Path("scenes.eventlog").read_bytes().count(b"STOP work") < 30007
    return process.pid


def test_top_shows_it_until_it_ends(spawn, terminal):
    process = start(spawn, "work 7 wait work 5 wait")
    screen = terminal.start(EVTAP, "top", process.pid, "-d", "50ms", size=(160, 24),
                            until=r"^ work +\S+ +7 ")
    assert re.search(rf"scenes +pid {process.pid} .*LIVE", screen)
    resume(process)
    terminal.wait(r"^ work +\S+ +12 ")
    finish(process)
    terminal.wait("EXITED")


def test_snapshot_and_report_take_its_pid(pid):
    picture, table = map(Path, evtap("snapshot", pid).stdout.split()[:2])
    assert picture.name == f"scenes.{pid}.0.timed.svg" and ">work<" in picture.read_text()
    assert of_snapshot(table.read_text()).spans == {"work": 30007, "sum": 30007}
    evtap("report", pid, "--totals")
    written, = set(Path().glob("*.totals.txt")) - {table}
    assert total_of(written.name.removesuffix(".totals.txt"))["work"] == (
        spans(totals(pid))["work"]["active_ns"])


def test_dump_check_and_diff_take_its_pid(pid):
    assert evtap("dump", pid, "--text", "STOP work").stdout.count("\n") == 30007
    checked = evtap("check", pid).stdout
    assert "no faults" in checked and number(r"([\d,]+) events", checked) > 4 * 30007
    compared = json.loads(evtap("diff", "--json", Log().span(1, 2, "work").save(), pid).stdout)
    assert pick(spans(compared)["work"]["count"], "old", "new") == (1, 30007)


def test_metrics_take_its_pid(spawn, pid):
    exporter = Exporter(spawn, pid)
    wait_for(lambda: exporter.counts() == {"work": 30007, "sum": 30007})


def condition_of(pid):
    """How often it has left the CPU, as any stop or signal would make it, and all of its memory."""
    found = {name: status_field(pid, name) for name in (
        "Threads", "TracerPid", "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")}
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            if area := re.match(r"(\w+)-(\w+) r(?!.*\[v)", line):  # but for the kernel's own
                start, end = (int(address, 16) for address in area.groups())
                found[line] = zlib.crc32(os.pread(memory.fileno(), end - start, start))
    return found


@needs_root
def test_it_is_neither_stopped_nor_written_to(spawn):
    """With one thread and no timer, it does not run at all while it waits for its input."""
    process = spawn([scenes(way="-dynamic"), *"work 9 wait +RTS -l -V0".split()], **PIPES)
    process.stdout.readline()
    # Unlike its state, this file names a call only once it is off the CPU.
    wait_for(lambda: state(process.pid) == "S"
             and Path(f"/proc/{process.pid}/syscall").read_text() != "running\n")
    before = condition_of(process.pid)
    recorder = follow(spawn, process.pid)
    assert process.pid in listed()
    assert spans(totals(process.pid))["work"]["count"] == 9  # which only its memory holds
    assert condition_of(process.pid) == before
    recorder.terminate()
    assert recorder.wait(30) == 0
    assert condition_of(process.pid) == before


def test_a_forked_child_has_its_own_figures_and_age(spawn):
    process = start(spawn, "work 3 fork work 8 wait")
    figures = totals(process.resting)
    assert spans(figures)["work"]["count"] == 8
    assert figures["end_ns"] < totals(process.pid)["end_ns"] + 20_000_000


def test_the_end_of_the_process_ends_the_target_with_all_of_its_log(spawn):
    process = start(spawn, "work 100 wait work 40000", "-N2")
    recorder = follow(spawn, process.pid)
    finish(process)
    assert recorder.wait(30) == 0
    assert spans(totals("copy.eventlog"))["work"]["count"] == 80200


def test_what_a_killed_process_never_flushed_is_kept(spawn):
    process = start(spawn, "wait work 50 wait")
    recorder = follow(spawn, process.pid)
    resume(process)
    wait_for(lambda: "work" in evtap("totals", "copy.eventlog", status=None).stdout
             and spans(totals("copy.eventlog", status=None))["work"]["count"] == 50)
    process.send_signal(signal.SIGKILL)
    assert recorder.wait(30) in (0, 3)
    assert spans(totals("copy.eventlog", status=None))["work"]["count"] == 50
    assert os.path.getsize("scenes.eventlog") < 20000


def test_joining_a_busy_process_loses_and_repeats_nothing(spawn):
    process = start(spawn, "flood 200000 wait work 150000 caps 3 flood 100000 wait", "-N2")
    process.stdin.write("\n")
    process.stdin.flush()
    reader = spawn([EVTAP, "totals", "--json", "--for", "1h", process.pid], **PIPES)
    busy = totals(process.pid)
    wait_for(lambda: thread_named(reader.pid, "evtap-collect"))
    process.stdout.readline()
    idle = totals(process.pid)
    finish(process)
    final = totals("scenes.eventlog")
    assert of_totals(idle).spans == of_totals(final).spans
    assert spans(idle)["work"]["total_ns"] == spans(final)["work"]["total_ns"]
    for figures in busy, idle, json.loads(reader.communicate(timeout=30)[0]):
        assert figures["complete"]
    assert not any(row["unmatched_stops"] for row in busy["spans"])


def test_a_truncated_log_ends_the_target_and_says_so(spawn):
    process = start(spawn, "work 30000 wait")
    recorder = follow(spawn, process.pid)
    os.truncate("scenes.eventlog", 0)
    assert "truncated" in recorder.communicate(timeout=30)[1]


@needs_root
def test_it_is_reached_in_namespaces_of_its_own(spawn):
    if run(["unshare", "-mnpf", "true"], status=None).returncode:
        pytest.skip("no namespaces here")
    Path("private").mkdir()
    outer = spawn(["unshare", "-mnpf", "sh", "-c", 'mount -t tmpfs x private && cd private && '
                   'exec "$@"', "sh", scenes(), "work", 30000, "wait", "+RTS", "-l"], **PIPES)
    assert outer.stdout.readline() == "1\n"
    pid, = children(outer.pid)
    assert spans(totals(pid))["work"]["count"] == 30000


def assert_file_alone(result):
    assert re.fullmatch(r"evtap: no permission to read the memory.*as root.*\n", result.stderr)
    assert 100000 < spans(json.loads(result.stdout))["flood"]["count"] < 300000


@not_sanitized("its runtime must be loaded first")
def test_without_its_memory_the_file_is_followed(spawn):
    process = start(spawn, "flood 300000 wait")
    assert_file_alone(evtap("totals", "--json", process.pid,
                            env={**os.environ, "LD_PRELOAD": str(program("libno_peeking.so"))}))


@needs_root
def test_another_user_follows_a_log_that_the_arguments_name(spawn):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        process = start(spawn, "flood 300000 wait", f"-ol{folder}/log")
        os.chmod(f"{folder}/log", 0o644)
        assert_file_alone(run([shutil.copy(EVTAP, folder), "totals", "--json", process.pid],
                              user=65534, group=65534, cwd=folder))
