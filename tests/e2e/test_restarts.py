"""What a program leaves on disk when it exits, and over many runs."""
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from harness import (EVTAP, PIPES, STATIC, children, complaints, evtap, is_ready, preloaded, scenes,
                     spans, totals, wait_for)
from hosting import HOST, files, finish, needs_root, plain_build, run_host, snapshots, start_host
from synthetic import Log


def pid_of_run(spawn, *steps, **settings):
    host = start_host(spawn, *steps, "rest", **settings)
    finish(host)
    return host.pid


def exit_files(pids):
    return sorted(name for pid in pids for name in snapshots(pid, last=0))


def test_the_snapshot_at_exit_is_named_in_one_line_and_has_no_eventlog(spawn, tmp_path):
    host = start_host(spawn, "spans", 3, "rest")
    _, said = host.communicate("\n", timeout=30)
    assert said == f"evtap: host has exited: see {tmp_path}/host.{host.pid}.0.timed.svg\n"
    assert files() == snapshots(host.pid, last=0)


def test_it_has_an_eventlog_once_the_user_has_chosen_a_folder(spawn):
    pid = pid_of_run(spawn, "spans", 3, out="out")
    assert spans(totals(f"out/host.{pid}.0.eventlog"))["work"]["count"] == 3
    host = start_host(spawn, "rest")
    evtap("set", host.pid, "out=later")
    finish(host)
    assert files("later") == snapshots(host.pid, 0)


def test_a_crash_has_an_eventlog_that_says_so_and_exits_do_not_push_it_out(spawn, tmp_path):
    runner = spawn([EVTAP, "run", "--", scenes(*STATIC), "work", 5, "wait"], **PIPES)
    runner.stdout.readline()
    pid = next(pid for pid in children(runner.pid)
               if Path(f"/proc/{pid}/comm").read_text() == "scenes\n")
    wait_for(lambda: is_ready(pid))
    os.kill(pid, signal.SIGKILL)
    ending, stem = "was killed by signal 9 (Killed)", f"scenes.{pid}.0"
    assert runner.stderr.read() == f"evtap: scenes {ending}: see {tmp_path}/{stem}.timed.svg\n"
    for _ in range(2):
        evtap("run", "--keep=1", "--", scenes(*STATIC), "work", 1)
    assert len(files()) == 3 + 2
    assert ending in Path(f"{stem}.totals.txt").read_text()
    assert f"the program {ending}" in totals(f"{stem}.eventlog", status=3)["notices"]


def test_only_the_newest_runs_keep_their_snapshots(spawn):
    pids = [pid_of_run(spawn, keep=3, out="out", html=1) for _ in range(6)]
    assert files("out") == sorted(name for pid in pids[3:]
                                  for name in (*snapshots(pid, 0), f"host.{pid}.0.html"))


@plain_build
def test_processes_that_exit_together_leave_just_as_many():
    for _ in range(3):
        hosts = [subprocess.Popen([HOST, "spans", "1"], env=preloaded(keep=2)) for _ in range(8)]
        assert [host.wait() for host in hosts] == [0] * 8
        pids = {name.split(".")[1] for name in files()}
        assert len(pids) == 2 and files() == exit_files(pids)


def test_what_the_user_asked_for_or_put_there_is_never_deleted(spawn):
    host = start_host(spawn, "raise", 1, "rest")
    wait_for(lambda: files() == snapshots(host.pid, 0))
    evtap("snapshot", host.pid)
    finish(host)
    last = f"host.{host.pid}.2"
    copies = ["other.1.0.timed.svg", "host.1.1.0.timed.svg", "host.01.0.timed.svg"]
    for name in copies:
        shutil.copy(f"{last}.timed.svg", name)
    os.symlink(copies[0], "host.2.0.timed.svg")
    os.mkfifo("host.3.0.timed.svg")
    for name in (f"{last}.eventlog", f"{last}.html", "host.4.0.timed.svg", "host.4.0.totals.txt"):
        Path(name).write_text("mine" * 100)
    before = set(files())
    pid = pid_of_run(spawn, keep=1)
    assert set(files()) == before - {*snapshots(host.pid, last=2)} | {*snapshots(pid, last=0)}


@needs_root
def test_another_users_snapshots_are_left_alone(spawn):
    theirs = pid_of_run(spawn)
    for name in files():
        os.chown(name, 54321, 54321)
    ours = pid_of_run(spawn, keep=1)
    assert files() == exit_files([theirs, ours])


def test_old_eventlogs_are_deleted_when_they_take_too_much_room(spawn):
    pids = [pid_of_run(spawn, out=".") for _ in range(3)]
    for pid in pids:
        os.truncate(f"host.{pid}.0.eventlog", 100 << 20)
    last = pid_of_run(spawn, out=".")
    assert files() == sorted(snapshots(pids[0], last=0)
                             + [name for pid in (*pids[1:], last) for name in snapshots(pid, 0)])


def test_a_clock_that_was_set_back_does_not_cost_the_new_snapshot(spawn):
    pid_of_run(spawn)
    for name in files():
        os.utime(name, (0, os.stat(name).st_mtime + 86400))
    pid = pid_of_run(spawn, keep=1)
    assert files() == exit_files([pid])


def test_windows_of_killed_runs_count_but_not_those_of_a_running_process(spawn):
    def start():
        host = start_host(spawn, "spans", 2, "rest", window="work", keep=3)
        wait_for(lambda: Path(f"host.{host.pid}.1.timed.svg").exists())
        return host

    def windows():
        return {name for name in files() if name.split(".")[2] in "01"}

    running, killed = start(), []
    for _ in range(3):
        killed.append(start())
        if len(killed) < 3:
            killed[-1].send_signal(signal.SIGKILL)
            killed[-1].wait()
    wait_for(lambda: windows() == {*snapshots(running.pid, 0, 1), *snapshots(killed[1].pid, 1),
                                   *snapshots(killed[2].pid, 0, 1)})


def test_a_run_deletes_only_snapshots_of_the_causes_that_it_writes(spawn):
    first = pid_of_run(spawn, "spans", 3, window="work")
    second = pid_of_run(spawn, keep=1)
    assert files() == sorted(snapshots(first, 0, 1, 2) + snapshots(second, last=0))


def test_triggers_of_earlier_runs_count(spawn):
    pids = [pid_of_run(spawn, "spans", 1, trigger="work>1ns", keep=2) for _ in range(4)]
    assert files() == sorted(name for pid in pids[2:] for name in snapshots(pid, 0, last=1))


def count_in(recording):
    return spans(totals(recording))["work"]["count"]


def test_the_recording_of_the_run_before_is_kept_and_the_user_is_told(tmp_path):
    Path("r").touch()  # as mktemp leaves it
    said = [complaints(run_host("spans", n, record="r", out="out").stderr) for n in (1, 2, 3)]
    moved = f"evtap: {tmp_path}/r already existed, and was renamed to {tmp_path}/r.old"
    assert said == ["", f"{moved}\n", f"{moved}; the earlier file of that name was deleted\n"]
    assert (files(), count_in("r"), count_in("r.old")) == (["out", "r", "r.old"], 3, 2)


@plain_build
def test_the_recordings_of_descendants_stay_for_two_runs_too(spawn):
    def child_of_run():
        time.sleep(0.02)  # files are dated by the kernel's tick
        host = start_host(spawn, "spans", 1, "system", f"{HOST} spans 2", "rest", record="r",
                          out="out")
        said = finish(host)
        child, = {name.split(".")[1] for name in files() if name.count(".") == 1} - {"old", "7"}
        return child, said

    first, _ = child_of_run()
    for name in ("r.7", "r.old.7"):  # as a user might name copies
        shutil.copy("r", name)
    second, _ = child_of_run()
    assert count_in(f"r.old.{first}") == 2
    third, said = child_of_run()
    assert "1 recording renamed to r.old.PID, 1 older one deleted" in said
    assert set(files()) == {"out", "r", f"r.{third}", "r.old", f"r.old.{second}", "r.7", "r.old.7"}


def test_the_record_command_keeps_the_file_that_was_there():
    log = Log().span(1, 2, "work").save()
    Path("r").write_text("mine")
    assert evtap("record", log, "-o", "r").stderr \
        == "evtap: r already existed, and was renamed to r.old\n"
    assert (count_in("r"), Path("r.old").read_text()) == (1, "mine")
    os.replace(log, "r.old")
    assert "being read" in evtap("record", "r.old", "-o", "r", status=1).stderr


def test_a_file_that_cannot_be_moved_away_is_not_replaced():
    Path("r").write_text("mine")
    os.mkdir("r.old")
    assert "cannot record to" in run_host("spans", 1, record="r").stderr
    assert Path("r").read_text() == "mine"
