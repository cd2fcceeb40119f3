"""The library as a guest: its host must behave as if it were not there."""
import fnmatch
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import (LIBRARY, PIPES, ROOT, SANITIZED, children, complaints, evtap, is_ready,
                     preloaded, run, wait_for)
from hosting import (HOST, files, finish, needs_root, plain_build, resume, run_host, snapshots,
                     start_host, status_field, work_count)


def test_exports_are_those_of_the_version_script():
    script = (ROOT / "preload" / "libevtap.map").read_text()
    patterns = re.findall(r"([\w*]+);", script[script.index("global:"):script.index("local:")])
    exported = run(["nm", "-D", "--defined-only", "-j", LIBRARY]).stdout.split()
    assert {name for pattern in patterns for name in fnmatch.filter(exported, pattern)} \
        == set(exported)
    assert all(fnmatch.filter(exported, pattern) for pattern in patterns)
    assert {name for name in exported if name.startswith("evtap")} \
        == {"evtap_table_v1", "evtap_table_v2", "evtap_trace"}


@plain_build
def test_it_links_libc_alone_and_cannot_be_unloaded():
    dynamic = run(["readelf", "-d", LIBRARY]).stdout
    assert set(re.findall(r"NEEDED.*\[(lib\w+)", dynamic)) <= {"libc", "libm"}
    assert "NOW" in dynamic and "NODELETE" in dynamic


@plain_build
def test_a_program_that_traces_nothing_is_left_alone():
    def observe(env):
        status = run(["cat", "/proc/self/status"], env=env)
        return (re.findall(r"^(?:Threads|SigCgt|SigBlk|SigIgn):.*", status.stdout, re.M),
                status.stderr, run(["ls", "/proc/self/fd"], env=env).stdout,
                run(["cat", "/proc/self/limits"], env=env).stdout,
                run(["unshare", "--user", "true"], env=env, status=None).returncode)

    assert observe(preloaded(out="new", history="nonsense")) == observe(os.environ)
    assert files() == []


@plain_build
def test_start_up_leaves_errno_alone():
    assert run_host("errno", keep="99999999999999999999", out="/dev/null/out").stdout == ""


def test_a_native_host_gets_no_thread_child_or_descriptor(spawn):
    host = start_host(spawn, "spans", 1, "rest")
    assert work_count(host.pid) == 1
    assert files(f"/proc/{host.pid}/task") == [str(host.pid)]
    assert children(host.pid) == []
    assert files(f"/proc/{host.pid}/fd") == ["0", "1", "2"]


def test_a_host_that_takes_every_descriptor_gets_none_of_our_bytes(spawn):
    host = start_host(spawn, "spans", 3, "take-descriptors", 1, "mine", "spans", 4, "rest",
                      "raise", 1, "rest", "limit-file-size")
    assert work_count(host.pid) == 7
    assert host.stderr.read() == ""  # the collector closes it too
    resume(host)
    wait_for(lambda: files() == snapshots(host.pid, 0) + ["mine"])
    assert finish(host) == ""  # the last snapshot fails, and there is nowhere to say so
    assert Path("mine").read_bytes() == b""


def test_a_host_may_start_with_no_descriptors():
    run(["sh", "-c", f'LD_PRELOAD={LIBRARY} EVTAP_OUT=/dev/null/no exec "$@" <&- >&- 2>&-', "sh",
         HOST, "take-descriptors", -1, "mine", "spans", 1, "raise", 1])
    assert Path("mine").read_bytes() == b""


def serve_after(spawn, preparation):
    """The collector starts only when the host listens. Its last snapshot then fails."""
    script = f"""import os, socket, sys; {preparation}
with socket.create_server(("127.0.0.1", 0)):
    print(flush=True)
    sys.stdin.read()"""
    host = spawn([sys.executable, "-c", script], env=preloaded(out="/dev/null/no"), **PIPES)
    host.stdout.readline()
    time.sleep(0.5)  # for the collector to look at its stderr a few times
    assert is_ready(host.pid)
    return host.communicate()[1]


@plain_build
def test_a_host_may_set_close_on_exec_on_its_stderr(spawn):
    """As Node.js does."""
    assert "/dev/null/no" in serve_after(spawn, "os.set_inheritable(2, False)")


@plain_build
def test_a_file_that_took_the_place_of_stderr_gets_none_of_our_bytes(spawn):
    serve_after(spawn, "os.dup2(os.open('mine', os.O_WRONLY | os.O_CREAT), 2)")
    assert Path("mine").read_bytes() == b""


def test_we_hold_none_of_the_hosts_pipes_open(spawn):
    host = start_host(spawn, "close", 2, "rest")
    assert host.stderr.read() == ""
    assert host.poll() is None


@pytest.mark.parametrize("state", ["full", "broken"])
def test_a_bad_stderr_neither_blocks_nor_kills(state):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    os.write(writer, bytes(1 << 20))
    os.set_blocking(writer, True)
    if state == "broken":
        os.close(reader)
    run([HOST, "spans", 1], env=preloaded(keep="many"), capture_output=False, stderr=writer)
    assert len(files()) == 2


@pytest.mark.parametrize("way", ["catch", "sigwait"])
def test_a_host_that_wants_the_signal_gets_every_one(spawn, way):
    host = start_host(spawn, "spans", 2, way, 500, "rest")
    assert work_count(host.pid) == 2
    assert files() == []
    evtap("snapshot", host.pid)
    assert files() == snapshots(host.pid, 0)


def test_an_ignored_signal_stays_ignored(spawn):
    host = start_host(spawn, "raise", 1, "rest", before=["env", "--ignore-signal=USR2"])
    assert not int(status_field(host.pid, "SigCgt"), 16) >> signal.SIGUSR2 - 1 & 1
    finish(host)
    assert files() == snapshots(host.pid, last=0)


@plain_build
def test_a_thousand_forks_while_eight_threads_emit():
    assert complaints(run_host("emitters", 8, "forks", 1000).stderr) == ""
    assert len(files()) == 2


@plain_build
def test_a_forked_child_has_totals_of_its_own(spawn):
    host = start_host(spawn, "spans", 5, "fork", "spans", 2, "rest")
    wait_for(lambda: is_ready(host.resting))
    assert (work_count(host.pid), work_count(host.resting)) == (5, 2)
    finish(host)
    assert files() == snapshots(host.pid, last=0)


@plain_build
def test_a_daemon_is_traced_and_writes_where_it_started(spawn):
    host = start_host(spawn, "daemon", "spans", 3, "raise", 1, "rest")
    try:
        wait_for(lambda: files() == snapshots(host.resting, 0))
        assert work_count(host.resting) == 3
    finally:
        finish(host)


@plain_build
def test_nothing_of_ours_survives_exec():
    assert run_host("spans", 1, "exec", "ls", "/proc/self/fd").stdout \
        == run(["ls", "/proc/self/fd"]).stdout


def test_the_process_ends_with_the_hosts_last_thread(spawn):
    host = start_host(spawn, "spans", 3, "pthread_exit")
    assert work_count(host.pid) == 3
    out, err = host.communicate("\n", timeout=30)
    assert (host.returncode, out, complaints(err)) == (0, "flushed by exit\n", "")
    assert files() == snapshots(host.pid, last=0)


@plain_build
@pytest.mark.parametrize("order", ["{jemalloc} {evtap}", "{evtap} {jemalloc}"])
def test_jemalloc_may_come_before_or_after_us(order):
    libraries = order.format(jemalloc="libjemalloc.so.2", evtap=LIBRARY)
    if run(["true"], env={**os.environ, "LD_PRELOAD": "libjemalloc.so.2"}).stderr:
        pytest.skip("jemalloc is not installed")
    result = run([HOST, "emitters", 2, "forks", 60], env={**os.environ, "LD_PRELOAD": libraries})
    assert (complaints(result.stderr), len(files())) == ("", 2)


def test_main_returns_while_other_threads_emit():
    rounds = 20 if SANITIZED else 1000
    for _ in range(rounds // 4):
        hosts = [subprocess.Popen([HOST, "emitters", "4", "exit", "7"],
                                  env=preloaded(out=".", keep=rounds))
                 for _ in range(4)]
        assert [host.wait() for host in hosts] == [7] * 4
    assert len(files()) == 3 * rounds


@needs_root
@plain_build
def test_a_setuid_program_runs_untraced_and_says_why(tmp_path):
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("the scratch folder is mounted nosuid")
    run(["cc", "-D_GNU_SOURCE", "-pthread", f"-I{ROOT}/include", ROOT / "tests/programs/host.c",
         "-Wl,--no-as-needed", LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}", "-o", "privileged"])
    shutil.chown("privileged", group=12345)
    os.chmod("privileged", 0o2710)
    result = run(["./privileged", "spans", 1, "exit", 5], status=5, env=preloaded(out="out"))
    assert re.fullmatch(r"evtap: privileged is not traced, as it gains .*\n", result.stderr)
    assert files() == ["privileged"]
