"""Wrappers, units, restarts, workers and several targets at once."""
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness import (EVTAP, ROOT, evtap, halt, is_ready, preloaded, program, run, scenes, spans,
                     state, thread_named, totals, wait_for)
from hosting import HOST, files, finish, needs_root, plain_build, snapshots, start_host, work_count
from parrot import known_log, say_span, start_parrot


def start_server(spawn):
    server = spawn([program("prefork")], env=preloaded(), stdin=-1, stdout=-1)
    server.stdout.readline()
    return server


def tell(server, *words):
    print(*words, file=server.stdin, flush=True)
    return int(server.stdout.readline())


def add_worker(server, requests):
    pid = tell(server, "fork", requests)
    wait_for(lambda: is_ready(pid))
    return pid


def requests(figures):
    return spans(figures).get("request", {"count": 0})["count"]


def row(span, count):
    """As top shows it."""
    return rf"^ {span} +\S+ +{count} "


def script(text):
    Path("wrapper.sh").write_text(f"#!/bin/sh\n{text}\n")
    os.chmod("wrapper.sh", 0o755)
    return "./wrapper.sh"


def start_wrapped(spawn, *command):
    wrapper = spawn([EVTAP, "run", "--", *command], stdin=-1, stdout=-1, stderr=-1)
    wrapper.resting = int(wrapper.stdout.readline())
    return wrapper


@plain_build
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_wrapper_stands_for_its_service(spawn, shell):
    wrapper = start_wrapped(spawn, shell, script(f"(timeout 60 {HOST} spans 5 rest; :); exit 0"))
    result = evtap("totals", "--json", wrapper.pid)
    assert spans(json.loads(result.stdout))["work"]["count"] == 5
    assert f"using process {wrapper.resting}" in result.stderr
    wrapper.send_signal(signal.SIGUSR2)
    wait_for(lambda: files() == [*snapshots(wrapper.resting, 0), "wrapper.sh"])
    assert finish(wrapper) == ""
    assert files() == [*snapshots(wrapper.resting, 0, last=1), "wrapper.sh"]


@plain_build
@pytest.mark.parametrize("line, status", [
    ("echo $$; read -r _", -signal.SIGUSR2),
    (f"EVTAP_SIGNAL=USR1 {HOST} rest; :", -signal.SIGUSR2),
    ("trap 'exit 9' USR2; echo $$; while :; do sleep 0.05; done", 9)])
def test_a_signal_that_no_service_wants_is_the_wrappers_own(spawn, line, status):
    wrapper = start_wrapped(spawn, script(line))
    wrapper.send_signal(signal.SIGUSR2)
    assert wrapper.wait(30) == status
    if wrapper.resting != wrapper.pid:
        assert is_ready(wrapper.resting)
    wrapper.communicate("\n")


@plain_build
def test_a_wrapper_of_several_services_is_no_guess(spawn):
    line = f"exec 3<&0; {HOST} spans 2 rest <&3 & {HOST} spans 3 rest; wait"
    wrapper = start_wrapped(spawn, script(line))
    other = int(wrapper.stdout.readline())
    error = evtap("totals", wrapper.pid, status=1).stderr
    assert str(other) in error and str(wrapper.resting) in error and "--children" in error
    assert spans(totals(wrapper.pid, "--children"))["work"]["count"] == 5


@plain_build
def test_run_top_goes_on_from_a_helper_to_the_service(terminal):
    os.mkfifo("go")
    wrapper = script(f"{HOST} spans 2 system 'cat go'; {HOST} spans 31 rest")
    terminal.start(EVTAP, "run", "--top", "--", wrapper, until=row("work", 2))
    Path("go").write_text("")
    terminal.wait(row("work", 2 + 31))


@plain_build
@pytest.mark.skipif(not shutil.which("cabal"), reason="needs cabal-install")
def test_cabal_run(spawn, tmp_path, monkeypatch):
    monkeypatch.setenv("CABAL_DIR", str(tmp_path / "cabal"))
    os.mkdir("cabal")
    Path("cabal/config").touch()  # with no repository
    Path("shop.cabal").write_text(
        "cabal-version: 2.0\nname: shop\nversion: 1\nbuild-type: Simple\nexecutable shop\n"
        "  main-is: Main.hs\n  build-depends: base\n  default-language: Haskell2010\n"
        "  ghc-options: -eventlog -rtsopts\n")
    Path("Main.hs").write_text(
        'import Debug.Trace\nimport System.IO\nmain = mapM_ traceEventIO ["START work", '
        '"STOP work"] >> print 0 >> hFlush stdout >> getLine\n')
    cabal = start_wrapped(spawn, "cabal", "run", "-v0", "--offline", "-O0", "shop")
    assert work_count(cabal.pid) == 1
    service = totals(cabal.pid)["pid"]
    cabal.send_signal(signal.SIGUSR2)
    wait_for(lambda: Path(f"shop.{service}.0.timed.svg").exists())
    assert finish(cabal) == ""
    assert sorted(path.name for path in Path().glob("**/*.svg")) == [
        f"shop.{service}.{number}.timed.svg" for number in (0, 1)]


@plain_build
def test_a_build_tool_that_could_log_is_traced_only_on_request():
    os.symlink(scenes(), "ghc-9.8.2")
    build = ["run", "--", "sh", "-c", '"$@" && true', "-", "./ghc-9.8.2", "work", 1]
    assert evtap(*build).stderr == "" and files() == ["ghc-9.8.2"]
    evtap(*build, "+RTS", "-l")
    assert list(Path().glob("*.timed.svg"))


def test_top_follows_a_name_through_a_restart(spawn, terminal):
    name = f"phoenix-{os.getpid()}"
    first = start_parrot(spawn, name)
    say_span(first, "before")
    terminal.start(EVTAP, "top", f"name:{name}", "-d", "50ms", until="before")
    first.kill()
    assert "before" in terminal.wait("EXITED")
    second = start_parrot(spawn, name)
    say_span(second, "after")
    screen = terminal.wait("after")
    assert f"pid {second.pid}" in screen and "LIVE" in screen and "before" not in screen


def test_a_period_covers_both_sides_of_a_restart(spawn):
    for seconds in (2, 8, 32, 128):  # until the restart falls well within the period
        name = f"relay-{os.getpid()}-{seconds}"
        first = start_parrot(spawn, name)
        began = time.monotonic()
        command = spawn([EVTAP, "totals", "--json", f"name:{name}", f"--for={seconds}s"], stdout=-1)
        wait_for(lambda: command.poll() is not None
                 or state(thread_named(command.pid, "evtap-period")) == "S")
        totals(first.pid)  # by now the question has been heard
        say_span(first, "request", 2)
        first.communicate()
        second = start_parrot(spawn, name)
        say_span(second, "request", 3)
        wait_for(lambda: requests(totals(second.pid)) == 3)
        if time.monotonic() - began < seconds / 2:
            break
    assert requests(json.loads(command.communicate()[0])) == 5


@pytest.fixture(params=["v1", "v2"])
def unit(request):
    """The folder of a new unit's cgroup, under our own."""
    mounted, listed = {"v1": (r"cgroup \S*name=systemd", "name=systemd"),
                       "v2": ("cgroup2 ", "")}[request.param]
    mount = re.search(rf"^\S+ (\S+) {mounted}", Path("/proc/mounts").read_text(), re.M)
    own = re.search(rf"^\d+:{listed}:(.*)", Path("/proc/self/cgroup").read_text(), re.M)
    if not mount or not own or not os.access(mount[1] + own[1], os.W_OK):
        pytest.skip("no such hierarchy can be written")
    folder = Path(mount[1] + own[1]) / f"evtap-test.{os.getpid()}.service"
    (folder / "inner").mkdir(parents=True)
    yield folder
    for path in (folder / "inner", folder):
        wait_for(lambda: not (path / "cgroup.procs").read_text())
        path.rmdir()


@needs_root
@plain_build
def test_a_unit_is_its_cgroup_through_restarts(unit, spawn, terminal):
    def start(folder, count):
        enter = ["sh", "-c", f'echo $$ >{folder}/cgroup.procs && exec "$@"', "sh"]
        return start_host(spawn, "spans", count, "rest", before=enter)

    start_host(spawn, "spans", 100, "rest")
    assert "in the unit" in evtap("totals", f"unit:{unit.stem}", status=1).stderr
    hosts = [start(unit, 2), start(unit / "inner", 3)]
    assert work_count(f"unit:{unit.stem}") == work_count(f"unit:{unit.name}") == 5
    evtap("totals", f"unit:{unit.stem[:-1]}", status=1)
    terminal.start(EVTAP, "top", f"unit:{unit.stem}", "-d", "50ms", until=row("work", 5))
    for host in hosts:
        finish(host)
    terminal.wait("EXITED")
    again = start(unit, 11)
    assert f"pid {again.pid}" in terminal.wait(row("work", 11))


@plain_build
def test_children_are_merged_and_listed(spawn):
    server = start_server(spawn)
    workers = {add_worker(server, count): count for count in (3, 40)}
    assert requests(totals(server.pid)) == 0
    figures = totals(server.pid, "--children", *workers)  # none counts twice
    assert requests(figures) == 43
    assert {part["pid"]: requests(part) for part in figures["workers"]} == {
        server.pid: 0, **workers}
    text = evtap("totals", "--all", server.pid, "--children").stdout
    for pid, count in workers.items():
        assert re.search(rf"^ *{pid} +running +\S+ +{count} .* prefork$", text, re.M)
    saved = evtap("snapshot", server.pid, "--children").stdout.split()[1]
    assert re.search(r"^request +43 ", Path(saved).read_text(), re.M)


@plain_build
def test_a_worker_that_does_not_answer_is_said_to_be_missing(spawn):
    server = start_server(spawn)
    add_worker(server, 3)
    stopped = add_worker(server, 40)
    halt(stopped)
    result = evtap("totals", "--json", server.pid, "--children", status=3)
    assert requests(json.loads(result.stdout)) == 3
    assert f"process {stopped} (prefork) is stopped" in result.stderr


@plain_build
def test_top_has_a_view_of_each_worker(spawn, terminal):
    server = start_server(spawn)
    first = add_worker(server, 3)
    terminal.start(EVTAP, "top", server.pid, "--children", "-d", "50ms", until=row("request", 3))
    late = add_worker(server, 40)
    assert "workers 3" in terminal.wait(row("request", 43))
    tell(server, "end", first)
    terminal.wait(row("request", 44))
    terminal.press("0", until=rf"^ *{first} +prefork +exited +\S+ +4 ")
    assert f"pid {late}" in terminal.press("Enter", until=row("request", 40))
    terminal.press("s", until=rf"Wrote prefork\.{late}\.")
    assert "EXITED" in terminal.press("0", "Down", "Enter", until=row("request", 4))
    terminal.press("s", until=rf"Wrote prefork\.{first}\.")
    terminal.press("a", until=row("request", 44))
    terminal.press("q")
    assert terminal.status() == 0


@plain_build
def test_workers_that_ended_long_ago_still_count(spawn, terminal):
    server = start_server(spawn)
    workers = [tell(server, "fork", 1) for _ in range(70)]
    terminal.start(EVTAP, "top", server.pid, "--children", "-d", "20ms", until=row("request", 70))
    for pid in workers:
        tell(server, "end", pid)
    terminal.wait(row("request", 140))
    add_worker(server, 5)
    assert "workers 72" in terminal.wait(row("request", 145))


def test_files_and_processes_together(spawn):
    for name in ("a.log", "b.log"):
        known_log().save(name)
    assert spans(totals("a.log", "b.log"))["quick"]["count"] == 20
    assert spans(totals("a.log", "b.log", "--to", "605ms"))["mid"]["count"] == 4
    assert re.search(r" log .* a\.log\n.* b\.log\n$",
                     evtap("totals", "--all", "a.log", "b.log").stdout)
    for logs in (["a.log"], ["a.log", "b.log"]):
        assert "a productivity of 90%" in evtap("totals", "--all", *logs).stdout
    Path("merged.json").write_text(evtap("totals", "--json", "a.log", "b.log").stdout)
    assert re.search(r"^quick .*\b20\b", evtap("diff", "merged.json", "a.log").stdout, re.M)

    host = start_host(spawn, "spans", 4, "rest")
    both = spans(totals("a.log", host.pid))
    assert (both["quick"]["count"], both["work"]["count"]) == (10, 4)
    assert "a.log is a saved" in evtap("totals", host.pid, "a.log", "--for=1s", status=2).stderr
    Path("cut.log").write_bytes(known_log().bytes()[:-30])
    assert "cut.log is cut short" in evtap("totals", "a.log", "cut.log", status=3).stderr
    assert not evtap("totals", "a.log", "absent.log", status=1).stdout


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_documented_drop_in():
    manual = (ROOT / "docs" / "deploying.md").read_text()
    os.mkdir("web.service.d")
    Path("web.service.d/evtap.conf").write_text(re.search(r"```ini\n(.*?)```", manual, re.S)[1])
    Path("web.service").write_text("[Service]\nExecStart=/bin/true\nDynamicUser=yes\n")

    def verify():
        return run(["systemd-analyze", "verify", "./web.service"]).stderr

    assert "evtap.conf" not in verify()
    with open("web.service.d/evtap.conf", "a") as drop_in:
        drop_in.write("Misspelt=yes\n")
    assert "evtap.conf" in verify()
