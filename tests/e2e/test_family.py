"""The collector beside a native host: one for the family, which it outlives and never outranks."""
import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from harness import (EVTAP, children, collector_of, evtap, halt, is_ready, run, spans, state,
                     totals, wait_for)
from hosting import (HOST, files, finish, needs_root, resume, run_host, snapshots, start_host,
                     status_field, work_count)

NOBODY = 65534


def has_gone(pid):
    return state(pid) in (None, "Z")


@pytest.mark.parametrize("step", [["fork"], ["system", f"exec {HOST} spans 2 rest"]])
def test_a_family_has_one_collector_which_ends_with_it(spawn, step):
    host = start_host(spawn, "spans", 5, *step, *["spans", 2, "rest"] * (step == ["fork"]))
    wait_for(lambda: is_ready(host.resting))
    collector = collector_of(host.pid)
    assert collector_of(host.resting) == collector not in (host.pid, host.resting)
    assert (work_count(host.pid), work_count(host.resting)) == (5, 2)
    assert finish(host) == ""
    wait_for(lambda: has_gone(collector))


def test_a_child_with_other_settings_gets_its_own(spawn):
    host = start_host(spawn, "system", f"EVTAP_HISTORY=7s exec {HOST} rest")
    assert collector_of(host.resting) != collector_of(host.pid)
    assert "history=7s" in evtap("set", host.resting).stdout


def test_it_stays_for_a_daemon_and_through_sigterm(spawn):
    host = start_host(spawn, "daemon", "rest", "spans", 3, "rest")
    assert host.wait(30) == 0
    wait_for(lambda: is_ready(host.resting))
    collector = collector_of(host.resting)
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        os.kill(collector, number)
    resume(host)
    assert work_count(host.resting) == 3
    os.kill(host.resting, signal.SIGTERM)
    wait_for(lambda: has_gone(collector))


def test_a_fork_that_becomes_an_untraced_program_is_not_listed(spawn):
    host = start_host(spawn, "fork", "rest", "exec", "sh", "-c", "echo $$; read line")
    wait_for(lambda: is_ready(host.resting))
    resume(host)
    wait_for(lambda: not is_ready(host.resting))
    assert finish(host) == ""


def test_a_recording_goes_on_across_an_exec():
    run_host("spans", 100, "exec", HOST, "spans", 1, record="r.eventlog")
    figures = totals("r.eventlog")
    assert (spans(figures)["work"]["count"], figures["complete"]) == (101, True)


def test_one_worker_pauses_alone(spawn):
    host = start_host(spawn, "emitters", 1, "fork", "rest", "spans", 4, "rest")
    wait_for(lambda: is_ready(host.resting))
    evtap("set", host.pid, "pause")
    before = spans(totals(host.pid))["busy"]["count"]
    resume(host)
    assert work_count(host.resting) == 4
    assert spans(totals(host.pid))["busy"]["count"] == before


def test_the_trace_ends_when_the_program_does(spawn):
    host = start_host(spawn, "spans", 1, "rest", "spans", 1, record="r.eventlog")
    collector = collector_of(host.pid)
    halt(collector)
    host.stdin.write("\n")
    host.stdin.flush()
    run(["sleep", 0.5])
    os.kill(collector, signal.SIGCONT)
    assert host.wait(30) == 0
    figures = totals("r.eventlog")
    last_ns = max(row["start_ns"] for row in spans(figures)["work"]["slowest"])
    assert figures["end_ns"] - last_ns < 400_000_000


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGABRT, signal.SIGKILL, signal.SIGTERM])
def test_a_crash_leaves_a_snapshot_with_its_cause_and_open_spans(spawn, number):
    host = start_host(spawn, "spans", 7, "rest", "die", int(number), before=["prlimit", "--core=0"])
    host.stdin.write("\n")
    host.stdin.flush()
    host.stderr.read()  # it is not reaped before then, so that any kernel can tell how it ended
    assert host.wait() == -number
    assert files() == snapshots(host.pid, 0)
    figures = totals(f"host.{host.pid}.0.eventlog")
    assert f"was killed by signal {int(number)} " in figures["notices"][0]
    assert (spans(figures)["work"]["count"], spans(figures)["doomed"]["open"]) == (7, 1)
    assert re.search(r"killed by signal.*doomed", Path(f"host.{host.pid}.0.totals.txt").read_text(),
                     re.S)


def test_a_raw_exit_leaves_a_snapshot_too(spawn):
    host = start_host(spawn, "rest", "spans", 7, "die", 0)
    host.stdin.write("\n")
    host.stdin.flush()
    host.stderr.read()
    assert files() == snapshots(host.pid, last=0)


@pytest.mark.parametrize("number, leaves_one", [(signal.SIGSEGV, True), (signal.SIGTERM, False)])
def test_a_worker_leaves_a_snapshot_only_if_it_crashes(spawn, number, leaves_one):
    host = start_host(spawn, "fork", "spans", 2, "rest", before=["prlimit", "--core=0"])
    wait_for(lambda: is_ready(host.resting))
    halt(host.pid)
    os.kill(host.resting, number)
    wait_for(lambda: not re.search(rf"@evtap\.\d+\.{host.resting}\.",
                                   Path("/proc/net/unix").read_text()))
    os.kill(host.pid, signal.SIGCONT)
    host.stderr.read()
    assert [name for name in files() if f".{host.resting}." in name] \
        == snapshots(host.resting, *[0] * leaves_one)


@needs_root
def test_a_child_in_a_new_pid_namespace_has_its_own_totals(spawn):
    host = start_host(spawn, "spans", 5, "fork-into-namespace", "spans", 2, "rest")
    (child,) = children(host.pid)
    wait_for(lambda: is_ready(child))
    assert (host.resting, work_count(host.pid), work_count(child)) == (1, 5, 2)


def thread_fields(pid, name):
    """None if a thread ends while they are read."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return {status_field(task.name, name) for task in Path(f"/proc/{pid}/task").iterdir()}


@needs_root
@pytest.mark.parametrize("step, field, wanted", [
    (["setuid", NOBODY], "Uid", str(NOBODY)), (["setuid", NOBODY], "CapPrm", "0" * 16),
    (["drop-capabilities"], "CapPrm", "0" * 16)])
def test_every_thread_of_it_gives_up_what_the_host_does(spawn, step, field, wanted):
    host = start_host(spawn, *step, "spans", 3, "rest", record="r.eventlog")
    collector = collector_of(host.pid)
    wait_for(lambda: thread_fields(collector, field) == {wanted})
    assert len(os.listdir(f"/proc/{collector}/task")) > 1
    assert work_count(host.pid) == 3


@needs_root
def test_it_follows_the_host_into_its_jail(spawn, tmp_path):
    inside = Path("jail", *tmp_path.parts[1:])
    inside.mkdir(parents=True)
    host = start_host(spawn, "chroot", "jail", "spans", 3, "rest")
    collector = collector_of(host.pid)
    wait_for(lambda: os.path.samefile(f"/proc/{collector}/root", "jail"))
    assert work_count(host.pid) == 3
    assert finish(host) == ""
    assert (files(), files(inside)) == (["jail"], snapshots(host.pid, last=0))


@needs_root
def test_a_workers_user_may_watch_but_not_make_root_write_elsewhere(spawn):
    host = start_host(spawn, "fork", "setuid", 54321, "spans", 3, "rest")
    wait_for(lambda: is_ready(host.resting))
    assert status_field(collector_of(host.resting), "Uid") == "0"

    def as_worker(*words):
        with open(EVTAP, "rb") as command:  # its folder may be closed to that user
            return run([f"/proc/self/fd/{command.fileno()}", *words], status=None, user=54321,
                       pass_fds=[command.fileno()], cwd="/")

    assert "history=5s" in as_worker("set", host.resting, "history=5s").stdout
    assert "only root" in as_worker("set", host.resting, "out=/etc").stderr
    assert as_worker("set", host.pid).returncode == 1


@pytest.mark.parametrize("seed", [1, 2])
def test_nothing_that_a_host_writes_into_the_memory_breaks_it(spawn, seed):
    host = start_host(spawn, "rest", "scribble", seed, "rest", "die", 0)
    collector = collector_of(host.pid)
    resume(host)
    assert not has_gone(collector)
    host.communicate("\n", timeout=30)
    wait_for(lambda: has_gone(collector))
    assert host.returncode == 0
    assert files() and all(name.startswith(f"host.{host.pid}.") for name in files())
