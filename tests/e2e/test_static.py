"""evtap run on statically linked GHC programs, which it taps from outside."""
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from ghc_figures import last_snapshot, number, of_log, of_snapshot
from harness import (EVTAP, PIPES, ROOT, STATIC, children, complaints, evtap, halt, haskell, run,
                     scenes, spans, totals, wait_for)
from hosting import finish, has_socket, needs_root, resume

PANDOC = ROOT / "build-conda" / "pandoc" / "bin" / "pandoc"
needs_pandoc = pytest.mark.skipif(not PANDOC.exists(),
                                  reason="no static pandoc: ./dev test gets it with micromamba")


@pytest.fixture(autouse=True)
def nothing_left_behind(scratch, monkeypatch):
    folder = Path("tmp").resolve()
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield
    wait_for(lambda: not list(folder.glob("evtap.*")))


def greeter(*flags):
    return haskell("tests/programs/greeter.hs", *flags, *STATIC)


def start(spawn, script, **env):
    process = spawn([EVTAP, "run", scenes(*STATIC), *script.split()], env={**os.environ, **env},
                    **PIPES)
    process.resting = int(process.stdout.readline())
    return process


def counted(pid, name):
    """Waits for the socket, which comes a moment after the program has started."""
    wait_for(lambda: has_socket(pid))
    return spans(totals(pid)).get(name, {}).get("count")


def log_status(pid):
    return next(fd.stat() for fd in Path(f"/proc/{pid}/fd").iterdir()
                if "/evtap." in os.readlink(fd))


def assert_as_the_runtime_says(stderr):
    figures = of_snapshot(last_snapshot())
    assert "evtap" not in complaints(stderr)
    assert figures.allocated == number(r"([\d,]+) bytes allocated", stderr)
    assert figures.collections == sum(map(int, re.findall(r"(\d+) colls", stderr)))
    return figures


def test_figures_are_the_runtimes_and_no_log_is_left():
    result = evtap("run", scenes(*STATIC), "work", 20000, "caps", 3, "work", 100,
                   "+RTS", "-N2", "-s")
    assert assert_as_the_runtime_says(result.stderr).spans == {"work": 40300, "sum": 40300}
    assert not Path("scenes.eventlog").exists()


@pytest.mark.parametrize("arguments, options", [(["+RTS", "-l"], ""), ([], "-l")])
def test_the_users_own_log_is_kept_whole(spawn, arguments, options):
    process = start(spawn, " ".join(["work 30000 wait", *arguments]), GHCRTS=options)
    wait_for(lambda: counted(process.resting, "work") == 30000)
    assert finish(process) == ""
    assert of_snapshot(last_snapshot()) == of_log("scenes.eventlog")


def test_it_is_live_and_takes_the_signal_and_passes_others_on(spawn):
    process = start(spawn, "work 5 wait")
    wait_for(lambda: counted(process.resting, "work") == 5)
    process.send_signal(signal.SIGUSR2)
    wait_for(Path(f"scenes.{process.resting}.0.totals.txt").exists)
    process.terminate()
    assert process.wait(30) == -signal.SIGTERM
    assert re.search(r"^work +5 ", last_snapshot(), re.M)


def test_the_snapshot_signal_harms_it_neither_alone_nor_in_its_group(spawn):
    process = start(spawn, "work 5 wait")
    wait_for(lambda: counted(process.resting, "work") == 5)
    os.kill(process.resting, signal.SIGUSR2)
    os.killpg(process.pid, signal.SIGUSR2)
    wait_for(Path(f"scenes.{process.resting}.0.totals.txt").exists)
    assert finish(process) == ""


def test_it_can_be_paused_and_has_a_flight_recorder(spawn):
    process = start(spawn, "work 5 wait work 900 wait work 7 wait")
    wait_for(lambda: counted(process.resting, "work") == 5)
    evtap("set", process.resting, "pause")
    resume(process)
    assert counted(process.resting, "work") == 5
    evtap("set", process.resting, "resume")
    resume(process)
    assert counted(process.resting, "work") == 12
    assert evtap("dump", process.resting).stdout.count("STOP work") == 12
    assert finish(process) == ""


def test_the_view_opens(terminal):
    terminal.start(EVTAP, "run", "--top", scenes(*STATIC), "work", 7, "wait", until=r"^ *work .*\d")
    terminal.press("q", until="is still running")
    terminal.press("Enter")
    assert terminal.status() == 0


def test_programs_that_it_starts_are_unharmed_and_stay_out_of_its_log():
    result = evtap("run", scenes(*STATIC), "work", 30000, "shell", greeter(), "fork", "work", 30000,
                   "join", "work", 10, "env")
    assert (result.stdout, complaints(result.stderr)) == ("Nothing\nNothing\n", "")
    assert of_snapshot(last_snapshot()).spans["work"] == 30010


def test_the_arguments_and_the_exit_status_are_its_own():
    assert "no such scene: a b --RTS\n" in evtap(
        "run", scenes(*STATIC), "a b", "--RTS", "--RTS", status=1).stderr.replace(")", "")


@pytest.mark.parametrize("blow", [None, signal.SIGSTOP, signal.SIGKILL])
def test_the_disk_does_not_fill_whatever_becomes_of_evtap(spawn, blow):
    rounds = 4000000 if blow == signal.SIGSTOP else 1000000
    process = start(spawn, f"work 3 wait flood {rounds} wait work 4 wait")
    wait_for(lambda: counted(process.resting, "work") == 3)
    if blow == signal.SIGSTOP:
        halt(process.pid)
    elif blow:
        process.send_signal(blow)
        process.wait()
    try:
        resume(process)
        assert log_status(process.resting).st_size > rounds * 40
        limit = 129 << 20 if blow == signal.SIGSTOP else 1 << 20
        wait_for(lambda: log_status(process.resting).st_blocks * 512 < limit)
        process.send_signal(signal.SIGCONT)
        resume(process)
        if blow != signal.SIGKILL:
            wait_for(lambda: counted(process.resting, "work") == 7)
            figures = totals(process.resting)
            assert figures["complete"] == (spans(figures)["flood"]["count"] == rounds) == (not blow)
    finally:
        process.send_signal(signal.SIGCONT)
        out, err = process.communicate("\n", timeout=30)
        assert (out, complaints(err)) == ("", "")


@pytest.mark.parametrize("flags, cause", [
    ([], "without eventlog support"),
    (["-eventlog", "-rtsopts=ignoreAll"], r"does not accept \+RTS"),
])
def test_one_that_cannot_log_runs_once_as_usual_with_a_line_on_why(flags, cause):
    if not flags and "Send binary eventlog" in greeter().read_text("latin-1"):
        pytest.skip("this GHC links eventlog support into every program")
    result = evtap("run", greeter(*flags))
    assert result.stdout == "Nothing\n"
    assert re.fullmatch(rf"evtap: greeter is statically linked.*{cause}.*\n", result.stderr)


def test_a_limit_on_file_sizes_does_not_kill_it():
    result = run(["sh", "-c", 'ulimit -f 100; exec "$@"', "sh", EVTAP, "run", scenes(*STATIC),
                  "flood", 100000])
    assert "ulimit -f" in result.stderr


@needs_pandoc
def test_pandoc_converts_a_large_document():
    Path("book.md").write_text("# Title\n\nSome *text*, [a link](x).\n\n- one\n- two\n\n" * 2000)
    result = evtap("run", PANDOC, "book.md", "+RTS", "-s")
    assert result.stdout.count("<h1") == 2000
    assert assert_as_the_runtime_says(result.stderr).collections > 100


CLIENT = """
import urllib.request
from concurrent.futures import ThreadPoolExecutor
def convert(n):
    request = urllib.request.Request("http://127.0.0.1:3030", b'{"text": "*%d*"}' % n,
                                     {"Content-Type": "application/json", "Accept": "text/plain"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"<em>%d</em>" % n in opener.open(request).read()
list(ThreadPoolExecutor(8).map(convert, range(300)))
"""


@needs_pandoc
@needs_root
def test_pandoc_serves_under_load(spawn):
    if not shutil.which("ip") or run(["unshare", "-n", "true"], status=None).returncode:
        pytest.skip("the server listens on every address, and needs a network namespace")
    server = spawn(["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
                    EVTAP, "run", PANDOC, "server", "--timeout", 60, "+RTS", "-s"], **PIPES)
    wait_for(lambda: ":0BD6 " in Path(f"/proc/{server.pid}/net/tcp").read_text()
             and os.readlink(f"/proc/{server.pid}/ns/net") != os.readlink("/proc/self/ns/net"))
    run(["nsenter", "-n", "-t", server.pid, sys.executable, "-c", CLIENT])
    pid = children(server.pid)[0]
    live = totals(pid)
    assert (live["complete"], live["lost_events"]) == (True, 0)
    assert live["events"] > 3000 and live["gc"]["count"] > 0
    server.send_signal(signal.SIGINT)
    figures = assert_as_the_runtime_says(server.communicate(timeout=30)[1])
    assert figures.events > live["events"]
