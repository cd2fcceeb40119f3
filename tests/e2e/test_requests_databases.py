"""Queries and commands, at both ends of a connection, against the servers' own counts."""
import os
import re
import shutil
import socket
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from databases import POSTGRES, SECRET, start_redis
from harness import need, not_sanitized, preloaded, program, run, totals
from hosting import needs_root

traces_postgres = not_sanitized("PostgreSQL hangs as it starts if that runtime is preloaded")


@pytest.fixture
def served():
    """A folder for the files of a server that is not root."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "postgres")
        yield Path(folder)


def recording_in(folder, **settings):
    return preloaded(out=folder, record=Path(folder, "recording"), **settings)


def run_client(*command, env=None, **options):
    """A program that only makes requests gets a collector from a span, which a library adds."""
    os.makedirs("made", exist_ok=True)
    env = env or recording_in("made")
    env["EVTAP_RECORD"] += str(len(os.listdir("made")))
    env["LD_PRELOAD"] += f":{program('hosts')}/libcall_spans.so"
    return run(command, env=env, **options)


def rows(folder, category):
    found = totals(*Path(folder).glob("recording*"))["spans"]
    assert all((row["blocked_ns"] or 0) <= row["total_ns"] for row in found)
    return {row["name"]: row for row in found if row["category"] == category}


def outcomes(folder, category):
    return {name: (row["count"], row["errors"])
            for name, row in rows(folder, category).items() if row["count"]}


def files_with_secret(folder):
    files = list(Path(folder).iterdir())
    assert any(path.suffix == ".eventlog" for path in files)
    return [path.name for path in files if SECRET.encode() in path.read_bytes().lower()]


def psql(address, *commands):
    return [POSTGRES / "psql", "-XAtq", address, *(f"-c{command}" for command in commands)]


def pgbench(address, mode, script, times=1):
    Path("script").write_text(script)
    return [POSTGRES / "pgbench", "-n", "-c2", f"-t{times}", "-M", mode, "-fscript", address]


@needs_root
@traces_postgres
@pytest.mark.parametrize("way", ["unix", "tcp", "ssl"])
def test_queries_equal_the_calls_of_pg_stat_statements(postgres, served, way):
    server = postgres(recording_in(served))
    script = f"""\\set n random(1, 1000)
        SELECT :n + 1 AS one;
        SELECT repeat('{SECRET}', 5000) AS long_answer;
        SELECT length('{SECRET * 300}') AS long_query;
        SELECT generate_series(1, 300) AS many_rows;
    """
    for mode in "simple", "extended", "prepared":
        run_client(*pgbench(server.address(way), mode, script, 10))
        if mode != "simple":
            run_client(*pgbench(server.address(way), mode,
                                f"\\startpipeline\n{script * 20}\\endpipeline\n", 2))
    asked = "SELECT calls, query FROM pg_stat_statements WHERE query ~ '^SELECT'"
    table = run(psql(server.address(), "CREATE EXTENSION IF NOT EXISTS pg_stat_statements",
                     asked)).stdout
    server.stop()
    calls = Counter()
    for line in table.splitlines():
        count, query = line.split("|")
        calls[re.sub(r"\$\d+", "?", query)] += int(count)
    assert list(calls.values()) == [220] * 4
    expected = {name: (count, 0) for name, count in calls.items()}
    assert outcomes("made", "postgresql client") == expected
    assert outcomes(served, "postgresql") == {
        **expected, "CREATE EXTENSION IF NOT EXISTS pg_stat_statements": (1, 0),
        "SELECT calls, query FROM pg_stat_statements WHERE query ~ ?": (1, 0)}
    assert files_with_secret(served) == files_with_secret("made") == []


@needs_root
@traces_postgres
def test_errors_copies_and_several_statements(postgres, served):
    server = postgres(recording_in(served))
    address = server.address("tcp")
    table = "CREATE TEMP TABLE t (a text UNIQUE DEFERRABLE INITIALLY DEFERRED)"
    Path("lines").write_text("".join(f"{SECRET}{n}\n" for n in range(5000)))
    run_client(*psql(address, table, "\\copy t from lines", "\\copy t from lines",
                     "COPY t TO STDOUT", f"SELECT '{SECRET}'::int", "SELECT 1; SELECT 2;",
                     f"DO $$BEGIN RAISE NOTICE '{SECRET}'; END$$", "LISTEN a; NOTIFY a",
                     f"SELECT '{SECRET * 1000}', 1", "SELECT pg_sleep(0.05)",
                     "SELECT pg_terminate_backend(pg_backend_pid())"), status=2)
    run_client(*psql(address.replace(SECRET, SECRET + "x"), "SELECT 1"), status=2)
    for mode, script in (
            ("prepared", "SELECT 1 FROM missing;"),
            ("extended", f"{table};\nINSERT INTO t VALUES ('a'), ('a');"),
            ("extended", "\\startpipeline\nSELECT 1 AS a;\nSELECT 1 / 0;\nSELECT 1 AS skipped;\n"
                         "\\endpipeline")):
        run_client(*pgbench(address, mode, script), status=2)
    server.stop()
    for folder, category in (served, "postgresql"), ("made", "postgresql client"):
        assert outcomes(folder, category) == {
            table: (3, 0), "COPY t FROM STDIN": (2, 1), "COPY t TO STDOUT": (1, 0),
            "SELECT ?::int": (1, 1), "SELECT ?; SELECT ?": (1, 0), "DO ?": (1, 0),
            "LISTEN a; NOTIFY a": (1, 0), "SELECT ?...": (1, 0), "SELECT pg_sleep(?)": (1, 0),
            "SELECT pg_terminate_backend(pg_backend_pid())": (1, 1),
            "SELECT ? FROM missing": (4, 4),  # each client's Parse, and then its Execute
            "INSERT INTO t VALUES (?)": (2, 2), "SELECT ? AS a": (2, 0), "SELECT ? / ?": (2, 2)}
        assert files_with_secret(folder) == []
    assert rows(served, "postgresql")["SELECT pg_sleep(?)"]["max_ns"] >= 49e6


@needs_root
@traces_postgres
def test_reveal_keeps_literals_and_no_password(postgres, served):
    server = postgres(recording_in(served, reveal="on"))
    for mode in "simple", "extended":
        run(pgbench(server.address("tcp"), mode, f"SELECT 'shown' AS {mode}_one"))
    server.stop()
    found = rows(served, "postgresql")
    for mode in "simple", "extended":
        assert [one["messages"] for one in found[f"SELECT ? AS {mode}_one"]["slowest"]] \
            == [[f"SELECT 'shown' AS {mode}_one"]] * 2
    assert files_with_secret(served) == []


def redis_cli(port, *words):
    return [need("redis-cli"), "-p", port, *words]


def test_commands_equal_redis_commandstats(spawn):
    os.mkdir("served")
    server, port = start_redis(spawn, "--requirepass", SECRET, env=recording_in("served"))
    for pipeline, size in (1, 3), (16, 3), (4, 20000):
        run_client(need("redis-benchmark"), "-p", port, "-a", SECRET, "-c", 3, "-n", 160, "-q",
                   "-P", pipeline, "-d", size,
                   "-t", "ping_inline,ping_mbulk,set,get,incr,lpush,spop,mset")
    stats = run(redis_cli(port, "-a", SECRET, "INFO", "commandstats")).stdout
    server.terminate()
    server.wait()
    calls = {name.upper(): (int(count), 0)
             for name, count in re.findall(r"cmdstat_([a-z]+)\S*:calls=(\d+)", stats)}
    assert calls["PING"][0] >= 960 and calls["MSET"][0] >= 480
    assert outcomes("served", "redis") == {**calls, "INFO": (1, 0)}
    assert outcomes("made", "redis client") == {**calls, "AUTH": (calls["AUTH"][0] - 1, 0)}
    assert files_with_secret("served") == files_with_secret("made") == []


@pytest.mark.parametrize("version", [2, 3])
def test_redis_transactions_errors_and_subscriptions(spawn, version):
    os.mkdir("served")
    server, port = start_redis(spawn, "--enable-debug-command", "yes", env=recording_in("served"))
    run_client(*redis_cli(port), input="\n".join([
        f"HELLO {version}", f"AUTH {SECRET}", f"{SECRET} a", "CLIENT TRACKING on",
        f"SET {SECRET} {SECRET * 30000}", f"GET {SECRET}", f"INCR {SECRET}", f"DEL {SECRET}",
        "MULTI", "HSET h a 1", "HGETALL h", "EXEC", "BLPOP list 0.05", "PING"]))
    kinds = "string integer double bignum null array set map attrib verbatim true".split()
    inline = [f"ECHO {SECRET}", *(f"debug protocol {kind}" for kind in kinds), "SUBSCRIBE a last"]
    with socket.create_connection(("127.0.0.1", port), timeout=60) as listener:
        hello = ["*2", "$5", "HELLO", "$1", str(version)]
        listener.sendall("\r\n".join([*hello, *inline, ""]).encode())
        lines = listener.makefile("rb")
        assert b"last\r\n" in lines
        run(redis_cli(port, "PUBLISH", "a", SECRET + "!"))
        assert f"{SECRET}!\r\n".encode() in lines
    server.terminate()
    server.wait()
    once = dict.fromkeys("HELLO CLIENT SET GET DEL MULTI HSET HGETALL EXEC BLPOP PING".split(),
                         (1, 0))
    expected = {**once, "AUTH": (1, 1), "(unknown command)": (1, 1), "INCR": (1, 1)}
    made, found = outcomes("made", "redis client"), outcomes("served", "redis")
    assert made.pop("COMMAND", None) == found.pop("COMMAND", None)  # redis-cli's own
    assert made == expected
    assert found == {**expected, "HELLO": (2, 0), "ECHO": (1, 0), "SUBSCRIBE": (1, 0),
                     "PUBLISH": (1, 0), "DEBUG": (len(kinds), 0)}
    assert rows("served", "redis")["BLPOP"]["max_ns"] >= 49e6
    assert files_with_secret("served") == files_with_secret("made") == []


def test_a_word_that_redis_does_not_know_is_no_name(spawn):
    server, port = start_redis(spawn, env=recording_in("."))
    run(redis_cli(port, "swordfish"))
    server.terminate()
    server.wait()
    row, = rows(".", "redis").values()
    assert row["errors"] == 1
    assert row["name"] == "(unknown command)" or row["max_ns"] >= 50e6  # a name waits so long
