"""Real programs that know nothing of evtap do with the library just what they do without it."""
import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from harness import LIBRARY, ROOT, children, evtap, need, run, state, wait_for
from hosting import files, needs_root, plain_build

pytestmark = plain_build

SETTINGS = dict(out="out", signal="USR2", history="5s", bucket="10ms", every="10ms", window="work",
                keep=2, flight="1MB", html=1, trigger="work>1ns,GC>1ns", tracing="on",
                record="run.eventlog", eventlog="unix:events.socket", heap="10ms",
                lttng=1, functions="*", skip="x", depth=9, reveal=1, collector="beside",
                slow="1ms", requests="on", sample="auto", start="BEGIN ", stop="END ")


def holdings(pid):
    """Its threads, the kinds of its descriptors, and how it takes signals, once it is at rest."""
    def look():
        process = Path(f"/proc/{pid}")
        with contextlib.suppress(FileNotFoundError):
            return (sorted((task / "comm").read_text() for task in (process / "task").iterdir()),
                    sorted(os.readlink(fd).split(":")[0].split("/")[-1]
                           for fd in (process / "fd").iterdir()),
                    re.findall(r"^Sig(?:Cgt|Ign):.*", (process / "status").read_text(), re.M))

    return wait_for(lambda: state(pid) == "S" and look())


def assert_alike(scenario, user=None, **settings):
    """`scenario` takes an environment and runs in an empty folder. Returns what it gives."""
    outcomes = []
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        library, folder = shutil.copy(LIBRARY, top), Path(top, "work")
        named = {f"EVTAP_{name.upper()}": str(value) for name, value
                 in {**SETTINGS, **settings}.items()}
        for extra in ({}, {"LD_PRELOAD": library, **named}):
            folder.mkdir()
            if user:
                shutil.chown(folder, user)
            os.chdir(folder)
            env = {"PATH": os.environ["PATH"], "HOME": str(folder), **extra}
            outcomes.append((scenario(env), files()))
            os.chdir(top)
            shutil.rmtree(folder)
    assert outcomes[1] == outcomes[0]
    return outcomes[0][0]


def outcome(command, env, **options):
    result = run(command, env=env, status=None, **options)
    return result.returncode, result.stdout, result.stderr


def is_loaded(pid):
    return "libevtap" in Path(f"/proc/{pid}/maps").read_text()


def test_every_setting_is_tried():
    options = evtap("run", "--help").stdout.split("Examples:")[0]
    assert set(re.findall(r"^ +--([\w-]+)", options, re.M)) - {"top", "on-trigger"} \
        == set(SETTINGS)


def test_bash():
    script = """
        ls /proc/$$/task | wc -l; ls /proc/self/fd
        trap 'echo caught' USR2; kill -USR2 $$; trap - USR2
        (sleep 9 & kill $!; wait $!; echo $?) 2>/dev/null
        yes | head -1; echo "${PIPESTATUS[@]}"; cat <(echo substituted) >made
        exec 3<made; read -u 3; echo $REPLY; kill -USR2 $$; sleep 9"""
    status, out, _ = assert_alike(lambda env: outcome(["bash", "-c", script], env))
    assert status == -signal.SIGUSR2 and out.endswith("caught\n143\ny\n141 0\nsubstituted\n")


def test_python():
    script = """if True:
        import ctypes, multiprocessing, os, resource, signal, subprocess, sys
        print(len(os.listdir("/proc/self/task")), os.listdir("/proc/self/fd"))
        print(signal.getsignal(signal.SIGUSR2), [resource.getrlimit(n) for n in range(16)])
        libc = ctypes.CDLL(None, use_errno=True)
        print(libc.fopen(b"no/such.eventlog", b"wb"), ctypes.get_errno())
        with multiprocessing.Pool(2) as pool:
            print(pool.map(abs, [-1, -2]))
        sys.exit(subprocess.call(["sh", "-c", "exit 7"]))"""
    status, out, _ = assert_alike(lambda env: outcome([sys.executable, "-c", script], env))
    assert status == 7 and out.startswith("1 ")


def test_git():
    script = f"""git init -qb main . && cp {ROOT}/LICENSE . && git add . &&
        git -c user.name=a -c user.email=a@localhost commit -qm first && git gc -q &&
        git clone -q --no-local . copy && git -C copy ls-tree HEAD && git status -s; git nonsense"""
    need("git")
    status, out, _ = assert_alike(lambda env: outcome(["sh", "-c", script], env))
    assert status == 1 and out.endswith("LICENSE\n?? copy/\n")


def test_ghc():
    def scenario(env):
        Path("Main.hs").write_text("main :: IO ()\nmain = print (sum [1 .. 10 :: Int])\n")
        Path("Bad.hs").write_text("module Bad where\nx = y\n")
        threads = 'System.Directory.listDirectory "/proc/self/task" >>= ' \
                  'mapM (\\t -> readFile ("/proc/self/task/" ++ t ++ "/comm")) >>= ' \
                  'print . filter ((== "evtap") . take 5)'
        return [outcome([need("ghc"), *words], env)
                for words in (["-c", "Main.hs", "Bad.hs"], ["-e", threads])]

    compiled, asked = assert_alike(scenario)
    assert (compiled[0], asked) == (1, (0, "[]\n", ""))


def test_nginx(spawn):
    def scenario(env):
        folders = "".join(f"{kind}_temp_path temp;"
                          for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path("conf").write_text(f"""daemon off; pid pid; worker_processes 1; events {{}}
            http {{ {folders} access_log log;
                    server {{ listen unix:{os.getcwd()}/socket; return 200 hello; }} }}""")
        server = spawn([need("nginx"), "-p.", "-cconf", "-estderr"], env=env,
                       stderr=subprocess.PIPE)
        first, = wait_for(lambda: children(server.pid))
        server.send_signal(signal.SIGHUP)
        wait_for(lambda: (now := children(server.pid)) and first not in now)
        with socket.socket(socket.AF_UNIX) as client:
            client.connect("socket")
            client.sendall(b"GET /\r\n")
            answer = client.makefile().read()
        assert is_loaded(server.pid) == ("LD_PRELOAD" in env)
        held = [holdings(pid) for pid in (server.pid, *children(server.pid))]
        server.send_signal(signal.SIGQUIT)
        return answer, server.communicate(timeout=30)[1], server.returncode, held

    assert assert_alike(scenario, requests="off")[:3] == ("hello", "", 0)


def test_redis(spawn):
    def ask(*words):
        return run([need("redis-cli"), "-s", "socket", *words], status=None).stdout

    def scenario(env):
        server = spawn([need("redis-server"), "--port", 0, "--unixsocket", "socket"], env=env,
                       stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        wait_for(lambda: ask("ping") == "PONG\n")
        answers = [ask("set", "key", 41), ask("incr", "key"), ask("bgsave")]
        wait_for(lambda: "rdb_bgsave_in_progress:0" in ask("info") and Path("dump.rdb").exists())
        assert is_loaded(server.pid) == ("LD_PRELOAD" in env)
        held = holdings(server.pid)
        server.terminate()
        return answers[1], server.communicate(timeout=30)[1], server.returncode, held

    assert assert_alike(scenario, requests="off")[:3] == ("42\n", "", 0)


@needs_root
def test_postgresql(spawn):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        pytest.skip("PostgreSQL is not installed")

    def scenario(env):
        how = dict(user="postgres", env={**env, "PGHOST": os.getcwd()})
        made = outcome([programs / "initdb", "--no-sync", "data"], **how)
        server = spawn([programs / "postgres", "-Ddata", "-k", os.getcwd(), "--listen_addresses=",
                        "--fsync=off", "--log_min_messages=panic"], stderr=subprocess.PIPE, **how)
        wait_for(lambda: not outcome([programs / "pg_isready"], **how)[0])
        answer = outcome([programs / "psql", "-Atq", "-ccreate table t as select 42", "-ctable t"],
                         **how)
        assert is_loaded(server.pid) == ("LD_PRELOAD" in env)
        held = holdings(server.pid)
        server.send_signal(signal.SIGINT)
        server.communicate(timeout=30)
        return answer, server.returncode, made, held

    assert assert_alike(scenario, "postgres", requests="off")[:2] == ((0, "42\n", ""), 0)
