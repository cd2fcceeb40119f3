"""What the collector takes from a GHC program that it runs in, and what it does in a sandbox."""
import ctypes
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from ghc_figures import last_snapshot, of_log, of_snapshot
from harness import PIPES, evtap, preloaded, run, scenes, spans, totals, wait_for
from hosting import finish, needs_root, plain_build, resume, status_field
from systemd_filter import hardened

pytestmark = plain_build
MB = 1 << 20
NOBODY = 65534
CLONE_NEWNS, MS_REC, MS_PRIVATE = 0x20000, 0x4000, 0x40000


def start(spawn, script, *, way="-threaded", env=None, **options):
    process = spawn([scenes(way=way), *script.split()], env=env or preloaded(),
                    **PIPES, **options)
    process.resting = int(process.stdout.readline())
    return process


def threads(pid):
    """Our threads, and the host's, each as a name for every id."""
    names = {int(task.name): (task / "comm").read_text().strip()
             for task in Path(f"/proc/{pid}/task").iterdir()}
    ours = {tid: name for tid, name in names.items() if name.startswith("evtap-")}
    return ours, {tid: name for tid, name in names.items() if tid not in ours}


def mappings(pid):
    """Each one's start, end and permissions."""
    found = re.findall(r"^(\w+)-(\w+) (\S+)", Path(f"/proc/{pid}/maps").read_text(), re.M)
    return [(int(start, 16), int(end, 16), mode) for start, end, mode in found]


def use_everything(pid):
    """Has every thread do its heaviest work."""
    os.kill(pid, signal.SIGUSR2)
    wait_for(lambda: list(Path().glob(f"*.{pid}.0.totals.txt")))
    evtap("snapshot", pid, "-o", "asked")


@pytest.mark.parametrize("script", [
    "work 300000 wait", "nap nap nap fork work 300000 wait join", "mixed work 300000 wait"])
def test_all_that_we_map_fits_in_48_mb(spawn, script):
    """Without -threaded the runtime's own threads and arenas are the same in both runs.

    GHC 9.6's ticker makes an arena as it starts. A child that is forked in the middle of that
    inherits 64 MB or more that it never uses, traced or not. So the parent naps first.
    """
    plain = start(spawn, script.replace("mixed", ""), way="-dynamic", env=os.environ)
    traced = start(spawn, script, way="-dynamic")
    use_everything(traced.resting)
    added_kb = (int(status_field(traced.resting, "VmSize"))
                - int(status_field(plain.resting, "VmSize")))
    assert 12 * MB < added_kb << 10 <= 48 * MB


def test_the_hosts_threads_still_get_arenas_of_their_own(spawn):
    def arenas(pid):
        """An arena's heap is at a multiple of 64 MB, and what it has not used yet is closed."""
        found = mappings(pid)
        return sum(start % (64 * MB) == 0 and (mode, after[2]) == ("rw-p", "---p")
                   and after[1] == start + 64 * MB
                   for (start, _, mode), after in zip(found, found[1:]))

    traced = start(spawn, "linger linger wait")
    assert 3 <= arenas(traced.pid) < len(threads(traced.pid)[1])


def test_our_stacks_have_the_stated_size_and_half_of_it_is_spare(spawn):
    environment = preloaded(html="on", record="all.eventlog", trigger="nap>1ms", every="200ms")
    process = start(spawn, "mixed work 100000 nap wait", env=environment)
    use_everything(process.pid)
    ours = threads(process.pid)[0]
    assert {"evtap-collect", "evtap-write", "evtap-socket", "evtap-record"} <= set(ours.values())
    for tid in ours:
        words = wait_for(lambda: Path(f"/proc/{tid}/syscall").read_text().split()[1:])
        low, = [start for start, end, _ in mappings(process.pid)
                if start <= int(words[-2], 16) < end]
        # What has never been used is zeros.
        with open(f"/proc/{process.pid}/mem", "rb", 0) as memory:
            memory.seek(low)
            assert not any(memory.read(MB // 4))
        assert MB // 4 < int(words[-2], 16) - low < MB * 5 // 8


def priority(tid):
    return os.sched_getscheduler(tid), os.getpriority(os.PRIO_PROCESS, tid)


def raise_priority(then):
    os.nice(-5 - os.nice(0))
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(10))
    then()


@needs_root
@pytest.mark.parametrize("script", ["wait", "fork wait join"])
@pytest.mark.parametrize("sandbox", [False, True])
def test_our_threads_have_ordinary_priority_and_the_hosts_keep_theirs(spawn, script, sandbox):
    confine = hardened("sched_setscheduler", "setpriority") if sandbox else lambda: None
    process = start(spawn, script, preexec_fn=lambda: raise_priority(confine))
    use_everything(process.resting)
    ours, hosts = threads(process.resting)
    assert len(ours) >= 4 and set(map(priority, ours)) == {(os.SCHED_OTHER, 0)}
    assert set(map(priority, hosts)) == {(os.SCHED_FIFO, -5)}
    assert finish(process) == ""


@needs_root
def test_a_filter_that_kills_for_a_change_of_priority_spares_the_host(spawn):
    confine = hardened()
    process = start(spawn, "work 70 wait", preexec_fn=lambda: raise_priority(confine))
    assert spans(totals(process.pid))["work"]["count"] == 70
    assert re.fullmatch("evtap: evtap's threads keep .*ResetOnFork=yes\n", finish(process))
    assert not list(Path().glob("core*"))


def test_the_filter_kills_for_a_forbidden_call():
    script = "import ctypes; ctypes.CDLL(None).process_vm_readv(0, 0, 0, 0, 0, 0)"
    run([sys.executable, "-c", "pass"], preexec_fn=hardened())
    run([sys.executable, "-c", script], status=-signal.SIGSYS, preexec_fn=hardened())


@pytest.mark.parametrize("way", ["-threaded", "-static"])
def test_a_hardened_service_is_traced_in_full(spawn, way):
    environment = preloaded(html="on", record="all.eventlog", trigger="nap>1ms", heap="1s")
    process = start(spawn, "work 70 nap wait fork work 5 wait join", way=way, env=environment,
                    preexec_fn=hardened())
    assert spans(totals(process.pid))["work"]["count"] == 70
    use_everything(process.pid)
    resume(process)
    assert spans(totals(process.resting))["work"]["count"] == 5
    assert re.fullmatch("(evtap: nap (took|is still open) .*\n)+", finish(process))
    assert spans(totals("all.eventlog"))["work"]["count"] == 70


@needs_root
@pytest.mark.parametrize("script, sandbox", [
    (f"setuid {NOBODY} work 70 wait", True),
    (f"fork setuid {NOBODY} work 70 wait join", True),
    (f"setuid {NOBODY} fork work 70 wait join", False),
])
def test_a_program_that_drops_root_is_still_read_as_it_runs(spawn, script, sandbox):
    process = start(spawn, script, preexec_fn=hardened("setuid") if sandbox else None)
    assert wait_for(lambda: evtap("set", process.resting, status=None).returncode == 0)
    assert spans(totals(process.resting))["work"]["count"] == 70


def hide_proc(then):
    """In a mount namespace of the caller's own."""
    libc = ctypes.CDLL(None)
    assert not libc.unshare(CLONE_NEWNS)
    assert not libc.mount(None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None)
    assert not libc.mount(b"none", b"/proc", b"tmpfs", ctypes.c_ulong(0), None)
    then()


@needs_root
def test_where_memory_cannot_be_read_flushed_blocks_serve(spawn):
    """The process has no /proc, and a filter that kills for process_vm_readv()."""
    confine = hardened("get_mempolicy")  # libnuma then calls that, in a runtime that has it
    process = start(spawn, "work 30000 wait +RTS -l", preexec_fn=lambda: hide_proc(confine))
    assert 0 < wait_for(lambda: spans(totals(process.pid)).get("work"))["count"] < 30000
    said = finish(process)
    assert re.fullmatch("evtap: cannot read .* No such file or directory; .* flushes .*\n", said)
    assert "cannot read the GHC runtime's buffers" in last_snapshot()
    assert of_snapshot(last_snapshot()) == of_log("scenes.eventlog")
