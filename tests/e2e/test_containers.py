"""Processes in namespaces of their own and under other users, seen from the host."""
import json
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import EVTAP, LIBRARY, STATIC, children, evtap, run, scenes, spans, totals, wait_for
from hosting import HOST, finish, has_socket, needs_root, plain_build

pytestmark = [needs_root, plain_build]

OWNER, STRANGER, RANGE = 54331, 54332, 700000
ISOLATE = ["unshare", "--pid", "--fork", "--mount-proc", "--mount", "--net"]
READ_ONLY = ["sh", "-c", 'mount --bind -o ro . . && cd "$PWD" && exec "$@"', "sh"]


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


# How each is started, and who besides root may watch it.
CASES = {
    "container": ([*ISOLATE, *READ_ONLY], None),
    "dynamic user": ([*ISOLATE, *READ_ONLY, *as_user(OWNER)], None),
    "rootless": ([*as_user(OWNER), *ISOLATE, "--map-root-user", *READ_ONLY], OWNER),
    "rootless, host network": ([*as_user(OWNER), "unshare", "--map-root-user", "--mount",
                                *READ_ONLY], OWNER),
    "rootless, no root": ([*as_user(OWNER), *ISOLATE, "--map-root-user", *READ_ONLY,
                           "unshare", "--map-user=1000"], OWNER),
}


@pytest.fixture
def public(monkeypatch):
    """A folder that every user can reach and write in, with the programs."""
    if run([*as_user(OWNER), *ISOLATE, "--map-root-user", "true"], status=None).returncode:
        pytest.skip("users cannot make namespaces")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o777)
        for path in (EVTAP, LIBRARY, HOST):
            shutil.copy(path, name)
        monkeypatch.chdir(name)
        yield Path(name)


def start(spawn, public, before, *steps):
    """Returns what was started, once the service rests; `service` is its pid on the host."""
    name = f"box{public.name}"
    os.symlink("host", name)
    box = spawn([*before, "env", f"LD_PRELOAD={public}/libevtap.so", f"./{name}", *steps, "rest"],
                stdin=-1, stdout=-1, stderr=-1)
    box.name = name
    return box


def await_service(box):
    assert box.stdout.readline(), box.stderr.read()
    return int(run(["pgrep", "-x", box.name]).stdout)


def evtap_as(uid, *arguments, **options):
    return run([*as_user(uid), "./evtap", *arguments], **options)


def is_listed(uid, pid):
    return bool(re.search(rf"^ *{pid} ", evtap_as(uid, "list").stdout, re.M))


def check_watchable(uid, pid, name):
    assert is_listed(uid, pid)
    for target in (pid, f"name:{name}"):
        figures = json.loads(evtap_as(uid, "totals", "--json", target).stdout)
        assert spans(figures)["work"]["count"] == 7
    for path in evtap_as(uid, "snapshot", pid, "-o", f"of-{uid}").stdout.split():
        assert b"work" in Path(path).read_bytes() and Path(path).stat().st_uid == uid


def check_closed(uid, pid):
    assert not is_listed(uid, pid)
    assert "belongs to" in evtap_as(uid, "totals", pid, status=1).stderr


@pytest.mark.parametrize("case", CASES)
def test_the_host_lists_and_snapshots_it(spawn, public, case):
    before, owner = CASES[case]
    box = start(spawn, public, before, "spans", 7)
    pid = await_service(box)
    assert re.match("evtap: cannot write snapshots in .*: Read-only", box.stderr.readline())
    for uid in {0, owner or 0}:
        check_watchable(uid, pid, box.name)
    check_closed(STRANGER, pid)


@pytest.mark.parametrize("inner_uid", [0, 33, 65534])
def test_a_container_with_a_range_of_users(spawn, public, inner_uid):
    """As a rootless runtime makes them: the owner is root there, and the rest lie elsewhere."""
    await_maps = ["sh", "-c", 'echo; read -r _; exec "$@"', "sh"]
    box = start(spawn, public, [*as_user(OWNER), "unshare", "--user", "--net", *await_maps],
                "setuid", inner_uid, "spans", 7)
    box.stdout.readline()
    Path(f"/proc/{box.pid}/uid_map").write_text(f"0 {OWNER} 1\n1 {RANGE} 65536\n")
    box.stdin.write("\n")
    box.stdin.flush()
    pid = await_service(box)
    for uid in (0, OWNER):
        check_watchable(uid, pid, box.name)
    check_closed(STRANGER, pid)


def test_a_network_that_only_root_may_enter_is_explained(spawn, public):
    pid = await_service(start(spawn, public, CASES["dynamic user"][0], "spans", 7))
    assert "only root may enter" in evtap_as(OWNER, "totals", pid, status=1).stderr


def test_containers_with_the_same_inner_pid_are_told_apart(spawn, public):
    pids = {}
    for count in (3, 4):
        box = spawn([*ISOLATE, "env", f"LD_PRELOAD={LIBRARY}", HOST, "spans", count, "rest"],
                    stdin=-1, stdout=-1)
        assert box.stdout.readline() == "1\n"
        pids[count], = children(box.pid)
    listing = evtap("totals", "--all", *pids.values()).stdout
    for count, pid in pids.items():
        assert re.search(rf"^ *{pid} +running +\S+ +{count} ", listing, re.M), listing


def test_a_static_program_under_evtap_run_in_a_container(spawn, public):
    name = f"box{public.name}"
    shutil.copy(scenes(*STATIC), name)
    box = spawn([*ISOLATE, EVTAP, "run", f"./{name}", "work", 7, "wait"], stdin=-1, stdout=-1)
    box.name = name
    pid = await_service(box)
    wait_for(lambda: has_socket(pid) and spans(totals(pid)).get("work", {}).get("count") == 7)
    assert is_listed(0, pid)
    for target in (pid, box.pid, f"name:{name}"):
        figures = totals(target)
        assert figures["pid"] == pid and spans(figures)["work"]["count"] == 7
    assert finish(box) is None


def test_top_watches_it_until_it_ends(spawn, public, terminal):
    box = start(spawn, public, CASES["rootless"][0], "spans", 7)
    pid = await_service(box)
    terminal.start(EVTAP, "top", pid, "-d", "50ms", until=r"^ work +\S+ +7 ")
    assert f"pid {pid}" in terminal.screen()
    os.kill(pid, signal.SIGKILL)
    terminal.wait("EXITED")
    terminal.press("q")
    assert terminal.status() == 0
