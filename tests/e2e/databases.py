"""Starts PostgreSQL and Redis on loopback. PostgreSQL refuses root, so it runs as its own user."""
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import LIBRARY, free_port, is_listening, need, run, wait_for

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
SECRET = "hunter2"


@pytest.fixture(scope="session")
def cluster():
    """PostgreSQL's files. The user `postgres` needs no password on the Unix socket."""
    if not POSTGRES:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as top:
        shutil.chown(top, "postgres")
        shutil.copy(LIBRARY, top)
        Path(top, "password").write_text(SECRET)
        run([POSTGRES / "initdb", "--no-sync", "--no-locale", "-EUTF8", "--pwfile=password",
             "--auth-local=trust", "--auth-host=password", "data"], user="postgres", cwd=top)
        run([need("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test",
             "-keyout", "data/server.key", "-out", "data/server.crt"], user="postgres", cwd=top)
        yield Path(top)


class Postgres:
    def __init__(self, spawn, cluster, env=None):
        self.cluster, self.port = cluster, free_port()
        if env:  # Its user may not be able to reach the build.
            copy = str(cluster / LIBRARY.name)
            env = {**env, "LD_PRELOAD": env["LD_PRELOAD"].replace(str(LIBRARY), copy)}
        self.process = spawn(
            [POSTGRES / "postgres", "-Ddata", "-h127.0.0.1", "-p", self.port, "-k", cluster,
             "--fsync=off", "--ssl=on", "--autovacuum=off", "--log_min_messages=panic",
             "--shared_buffers=8MB", "--shared_preload_libraries=pg_stat_statements",
             "--pg_stat_statements.save=off"], user="postgres", cwd=cluster, env=env)
        wait_for(self.is_ready)

    def is_ready(self):
        assert self.process.poll() is None
        try:
            return "ready" in (self.cluster / "data" / "postmaster.pid").read_text()
        except FileNotFoundError:
            return False

    def address(self, way="unix"):
        """As libpq takes it. `way` is "unix", "tcp" or "ssl"."""
        return (f"host={self.cluster if way == 'unix' else '127.0.0.1'} port={self.port} "
                f"user=postgres password={SECRET} gssencmode=disable "
                f"sslmode={'require' if way == 'ssl' else 'disable'}")

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait() == 0


@pytest.fixture
def postgres(spawn, cluster):
    """Starts a server. It is stopped in order, since the next test has the same files."""
    started = []

    def start(env=None):
        started.append(Postgres(spawn, cluster, env))
        return started[-1]

    yield start
    for server in started:
        server.stop()


def start_redis(spawn, *options, env=None):
    """The server and its port."""
    port = free_port()
    server = spawn([need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "",
                    "--logfile", "/dev/null", *options], env=env)
    wait_for(lambda: is_listening(port))
    return server, port
