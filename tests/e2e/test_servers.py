"""Real servers, started as root, do the same when traced. A small library gives them spans."""
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest

from differential import recorded
from harness import children, free_port, need, run, wait_for
from hosting import needs_root, plain_build

pytestmark = [plain_build, needs_root]


def compare(stage, scenario, connections):
    """`scenario` gets a function that starts the server. It returns the server and its answers."""
    outcomes = []
    for traced in (False, True):
        folder = stage.enter_new_folder()
        variables = stage.tracing(out=folder, record=folder / "recording") if traced else {}
        if traced:
            variables["LD_PRELOAD"] += ":" + stage.copy("libcall_spans.so")
        port = free_port()

        def start(command, before=()):
            server = stage.start(command, variables, before)
            wait_for(lambda: listens(port) or server.poll() is not None)
            assert server.poll() is None, stage.finish(server)
            return server

        server, answers = scenario(start, port)
        outcomes.append((stage.finish(server)[0], answers))
        stage.expect_nothing_left()
    assert outcomes[1] == outcomes[0]
    assert recorded("accepted") == connections
    return outcomes[0]


def listens(port):
    """Found without a connection, so that the server's count of them is known."""
    return f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


def ask(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=20) as client:
        client.sendall(request)
        return client.makefile().read()


def test_nginx(stage):
    def scenario(start, port):
        folders = "".join(f"{kind}_temp_path temp;"
                          for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path("start/conf").write_text(f"""daemon off; pid pid; worker_processes 2; events {{}}
            http {{ {folders} access_log off;
                    server {{ listen 127.0.0.1:{port}; return 200 hello; }} }}""")
        server = start([need("nginx"), "-p.", "-cconf", "-estderr"])
        answers = [ask(port, b"GET /\r\n") for _ in range(10)]
        wait_for(lambda: len(children(server.pid)) == 2)
        workers = set(children(server.pid))
        server.send_signal(signal.SIGHUP)
        wait_for(lambda: (now := children(server.pid)) and workers.isdisjoint(now))
        answers += [ask(port, b"GET /\r\n") for _ in range(10)]
        server.send_signal(signal.SIGQUIT)
        return server, answers

    assert compare(stage, scenario, 20) == ((0, "", []), ["hello"] * 20)


def test_redis(stage):
    def scenario(start, port):
        server = start([need("redis-server"), "--bind", "127.0.0.1", "--port", port,
                        "--logfile", "log"])
        answers = ask(port, b"SET key 41\r\nINCR key\r\nBGSAVE\r\nQUIT\r\n")
        wait_for(lambda: "saving terminated with success" in Path("start/log").read_text())
        server.terminate()
        return server, answers

    assert compare(stage, scenario, 1) \
        == ((0, "", []), "+OK\n:42\n+Background saving started\n+OK\n")


def test_postgresql(stage):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    data = stage.top / "data"
    data.mkdir()
    shutil.chown(data, "postgres")
    run([programs / "initdb", "--no-sync", data], user="postgres", cwd=data)

    def scenario(start, port):
        server = start(["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups",
                        programs / "postgres", "-D", data, "-h127.0.0.1", "-p", port, "-k", data,
                        "--fsync=off", "--log_min_messages=panic"])
        wait_for(lambda: "ready" in (data / "postmaster.pid").read_text())
        answers = [run([programs / "psql", "-Atq", "-h127.0.0.1", "-p", port, "-Upostgres",
                        "-ccreate temp table t as select 42", "-ctable t"]).stdout
                   for _ in range(3)]
        server.send_signal(signal.SIGINT)
        return server, answers

    assert compare(stage, scenario, 3) == ((0, "", []), ["42\n"] * 3)


def test_sshd(stage):
    """For each client it execs itself, and forks a child that enters a jail and a filter."""
    key, passwd = stage.top / "key", stage.top / "passwd"
    run([need("ssh-keygen"), "-qted25519", "-N", "", "-f", key])
    passwd.write_text("root:*:0:0::/:/bin/sh\nsshd:*:65533:65533::/:/bin/false\n"
                      "visitor:*:65534:65534::/:/bin/sh\n")
    own_files = ["unshare", "--mount", "sh", "-ec", f"""mount -t tmpfs none /run; mkdir /run/sshd
                 mount --bind {passwd} /etc/passwd; exec "$@" """, "-"]

    def scenario(start, port):
        Path("start/conf").write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\n"
            "AllowUsers visitor\nAuthenticationMethods publickey\nStrictModes no\nPidFile none\n"
            "LogLevel ERROR\n")
        Path("known").write_text(f"[127.0.0.1]:{port} " + key.with_suffix(".pub").read_text())
        server = start([need("sshd"), "-De", "-f", Path("start/conf").resolve()], own_files)
        answers = [run([need("ssh"), "-F", os.devnull, "-i", key, "-p", port, "-oBatchMode=yes",
                        "-oIdentityAgent=none", "-oKexAlgorithms=curve25519-sha256",
                        "-oUserKnownHostsFile=known", "visitor@127.0.0.1", "id -u; exit 5"],
                       status=5).stdout for _ in range(2)]
        wait_for(lambda: not children(server.pid))
        server.terminate()
        return server, answers

    assert compare(stage, scenario, 2) == ((0, "", []), ["65534\n"] * 2)
