"""Snapshot files, by each of their causes, and on disks that misbehave."""
import ctypes
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import LIBRARY, collector_of, complaints, preloaded, run, thread_named, wait_for
from hosting import (HOST, files, finish, needs_root, plain_build, resume, run_host, snapshots,
                     start_host, work_count)

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT, WAIT_ALL = 17, 0x4206, 0x4207, 0x40000000


def numbers():
    return sorted(int(name.split(".")[2]) for name in files() if name.endswith(".svg"))


def test_the_signal_and_the_exit_each_write_a_private_pair(spawn):
    host = start_host(spawn, "spans", 123, "rest")
    host.send_signal(signal.SIGUSR2)
    wait_for(lambda: files() == snapshots(host.pid, 0))
    assert re.search(r"work .*\b123\b", Path(f"host.{host.pid}.0.totals.txt").read_text())
    assert ElementTree.parse(f"host.{host.pid}.0.timed.svg").getroot().tag.endswith("svg")
    assert finish(host) == ""
    assert files() == snapshots(host.pid, 0, last=1)
    assert {os.stat(name).st_mode & 0o777 for name in files()} == {0o600}


def test_no_signal_is_lost_during_a_write_or_just_before_exit():
    assert complaints(run_host("spans", 1, "raise", 20).stderr) == ""
    assert numbers() == list(range(21))


def test_a_storm_of_signals_is_written_or_counted():
    said = run_host("raise", 5000).stderr
    assert len(numbers()) + int(re.findall(r"(\d+) skipped", said)[-1]) == 5001


def test_another_signal_can_be_chosen(spawn):
    host = start_host(spawn, "rest", signal="RTMIN+2")
    host.send_signal(signal.SIGRTMIN + 2)
    wait_for(lambda: files() == snapshots(host.pid, 0))
    host.send_signal(signal.SIGUSR2)
    assert host.wait() == -signal.SIGUSR2


def test_nothing_is_overwritten_or_written_through_a_link(spawn):
    host = start_host(spawn, "rest")
    Path(f"host.{host.pid}.0.timed.svg").write_text("older")
    os.symlink("victim", f"host.{host.pid}.4.totals.txt")
    before = files()
    finish(host)
    assert files() == before + snapshots(host.pid, last=5)
    assert Path(before[0]).read_text() == "older"


def test_periods_are_written_and_only_the_newest_kept(spawn):
    host = start_host(spawn, "raise", 1, "rest", every="200ms", keep=2)
    wait_for(lambda: max(numbers(), default=0) >= 4)
    finish(host)
    *_, last = kept = numbers()
    assert len(kept) == 4 and kept[1:] == [last - 2, last - 1, last]


def test_each_occurrence_of_the_window_is_written():
    assert complaints(run_host("spans", 30, window="work").stderr) == ""
    assert numbers() == list(range(31))


def test_windows_that_come_too_fast_are_counted():
    said = run_host("spans", 3000, window="work", keep=5).stderr
    assert numbers()[-1] + int(re.findall(r"(\d+) skipped", said)[-1]) == 3000
    assert len(numbers()) == 6


@plain_build
def test_only_the_first_traced_process_writes_at_exit(spawn):
    orphan = f"(sleep 0.2; env -i LD_PRELOAD={LIBRARY} {HOST} spans 1) &"
    host = start_host(spawn, "system", f"{HOST} spans 1", "system", orphan, "rest",
                      before=["sh", "-c", '"$@"; exit $?', "sh"])
    assert finish(host) == ""
    assert files() == snapshots(host.resting, last=0)


def test_the_first_process_stays_first_across_exec(spawn):
    host = start_host(spawn, "exec", HOST, "rest")
    finish(host)
    assert files() == snapshots(host.pid, last=0)


def test_the_folder_is_made_and_fixed_at_start_up():
    os.mkdir("elsewhere")
    run_host("chdir", "elsewhere", out="new")
    assert (len(files("new")), files("elsewhere")) == (3, [])


def test_systemds_folder_is_the_default(tmp_path):
    run([HOST], env={**preloaded(), "LOGS_DIRECTORY": f"{tmp_path}/logs:{tmp_path}/other"})
    assert (files(), len(files("logs"))) == (["logs"], 2)


def test_a_folder_that_is_removed_is_made_again(spawn):
    host = start_host(spawn, "raise", 1, "rest", out="out")
    wait_for(lambda: files() and files("out") == snapshots(host.pid, 0))
    shutil.rmtree("out")
    assert finish(host) == ""
    assert files("out") == snapshots(host.pid, 1)


def test_a_folder_that_cannot_be_written_is_said_once_at_start_up(spawn):
    host = start_host(spawn, "spans", 1, "rest", out="/dev/null/out")
    assert host.stderr.readline().startswith(
        "evtap: cannot write snapshots in /dev/null/out: Not a directory;")
    assert work_count(host.pid) == 1
    assert finish(host) == ""


@plain_build
def test_a_bad_setting_gets_one_line_and_the_default():
    said = complaints(run_host("raise", 1, "fork", signal="KILL\n\x1b[2J").stderr)
    assert re.fullmatch(r"evtap: EVTAP_SIGNAL=KILL\?\?\[2J: expected a signal .*; using USR2\n",
                        said)
    assert numbers() == [0, 1]


def test_a_limit_on_file_size_leaves_no_file_and_kills_nobody():
    assert "File too large" in run_host("spans", 1, "limit-file-size").stderr
    assert files() == []


def test_a_full_disk_leaves_no_half_written_file():
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=4k none out"  # room for the totals, but not the picture
    os.mkdir("out")
    if run([*isolated, mount], status=None).returncode:
        pytest.skip("cannot mount a small file system")
    result = run([*isolated, f"{mount}; LD_PRELOAD={LIBRARY} EVTAP_OUT=out {HOST}; ls -A out"])
    assert "No space left on device" in result.stderr
    assert result.stdout == ""


def test_a_stuck_disk_holds_up_neither_answers_nor_exit(spawn):
    """A thread that is stopped stands for one that waits for the disk."""
    host = start_host(spawn, "raise", 1, "rest", "raise", 1, "spans", 4, "rest")
    wait_for(lambda: files() == snapshots(host.pid, 0))
    writer = thread_named(collector_of(host.pid), "evtap-write")
    ptrace = ctypes.CDLL(None).ptrace
    if ptrace(PTRACE_SEIZE, writer, None, None):
        pytest.skip("ptrace is not allowed")
    try:
        assert ptrace(PTRACE_INTERRUPT, writer, None, None) == 0
        os.waitpid(writer, WAIT_ALL)
        resume(host)
        assert work_count(host.pid) == 4
        host.stdin.write("\n")
        host.stdin.flush()
        assert host.wait(30) == 0
        assert "gave up waiting" in host.stderr.readline()
        assert files() == snapshots(host.pid, 0)
    finally:
        ptrace(PTRACE_DETACH, writer, None, None)


def test_the_folder_is_not_held_open_between_snapshots(spawn):
    def holders():
        links = run(["find", *Path("/proc").glob("[0-9]*/task"), "-path", "*/fd/*", "-lname",
                     os.path.abspath("out")], status=None)
        return links.stdout

    host = start_host(spawn, "raise", 1, "rest", out="out")
    wait_for(lambda: files() and files("out") == snapshots(host.pid, 0))
    wait_for(lambda: not holders())


@needs_root
@plain_build
def test_a_host_that_drops_root_writes_in_a_folder_that_it_cannot_list(spawn):
    with tempfile.TemporaryDirectory() as out:
        os.chmod(out, 0o733)
        host = start_host(spawn, "raise", 1, "rest", "setuid", 54321, "rest", out=out)
        wait_for(lambda: files(out) == snapshots(host.pid, 0))
        resume(host)
        Path(f"{out}/host.{host.pid}.1.timed.svg").touch()
        assert finish(host) == ""
        assert set(files(out)) == {*snapshots(host.pid, 0, 2), f"host.{host.pid}.1.timed.svg"}


@needs_root
@plain_build
def test_a_host_in_a_jail_writes_nothing_outside_it(spawn):
    os.mkdir("jail")
    host = start_host(spawn, "chroot", "jail", "rest")
    assert "cannot write snapshots" in finish(host)
    assert files() == ["jail"]
