"""Probes that read arguments: as names, as attributes, and to pair a start with its end. Globs."""
import collections
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

import test_probes
from harness import children, evtap, need, program, spans, totals, wait_for
from test_probes import counts, finish, on_both_kernels

pytestmark = test_probes.pytestmark
kernel, postgres, probed, watch = (test_probes.kernel, test_probes.postgres, test_probes.probed,
                                   test_probes.watch)

JOBS = "--uprobe job_open --until job_close"
JOB = "job_open..job_close"


class Valued:
    def __init__(self, spawn, path=program("valued")):
        self.process = spawn([path], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid
        self.do("nothing 0")

    def do(self, *lines):
        for line in lines:
            print(line, file=self.process.stdin, flush=True)
            assert self.process.stdout.readline() == "done\n"


@pytest.fixture
def valued(spawn):
    return Valued(spawn)


@pytest.fixture
def measure(watch, valued):
    def figures(options, *lines):
        command = watch("totals", "--json", valued.pid, *options.split())
        valued.do(*lines)
        return json.loads(finish(command))
    return figures


def ended(figures):
    return {row["name"]: row["count"] for row in figures["spans"]}


def attributes(row):
    assert not any(instance["messages"] for instance in row["slowest"])
    return [instance["attributes"] for instance in row["slowest"]]


def test_each_form_of_a_usdt_argument(measure):
    expected = {"registers": [-2, 2**32 - 2, -2, 0x12, 0x34, -7, 249, -56],
                "constants": [-5, 16, 2**32 - 1, 5_000_000_000],
                "memory": [10, -20, 40, 236, 10, 30, 40, 10]}
    options = [f"--usdt shop:{probe},end --name-by arg{at}"
               for probe, values in expected.items() for at in range(len(values))]
    assert ended(measure(" ".join(options), "forms 0")) == collections.Counter(
        f"{probe},end {value}" for probe, values in expected.items() for value in values)


@on_both_kernels
def test_a_function_s_arguments_and_their_fields(measure):
    figures = measure("--uprobe take_eight --name-by arg7:int --attribute d=arg3 "
                      "--attribute e=arg4 --attribute f=arg5 --attribute g=arg6:hex "
                      "--uprobe handle --name-by arg1:text:arg0 --attribute id=arg2.0 "
                      "--attribute up=arg2.16.0:uint --attribute all=arg2.0x10.8:text "
                      "--attribute none=arg2.16.16.0",
                      "eight 0", "handle 3 abcdef", "handle 2")
    assert {name: attributes(row) for name, row in spans(figures).items()} == {
        "take_eight -8": [dict(d=4, e=5, f=6, g="0x7")],
        "handle abc": [dict(id=3, up=2**32 - 3, all="abcdef", none="(unreadable)")],
        "handle (unreadable)": [dict(id=2, up=2**32 - 2, all="", none="(unreadable)")]}


@pytest.mark.parametrize("kind, text, name", [
    ("sql", "START x 'hunter2' /* hunter2 */", "START x ?"),
    ("path", "/users/12345?key=hunter2", "handle /users/{id}")])
@pytest.mark.parametrize("reveal", [[], ["--reveal"]])
def test_only_reveal_lets_a_secret_into_a_recording(watch, valued, kind, text, name, reveal):
    command = watch("record", valued.pid, "-o", "log", "--uprobe", "handle", "--name-by",
                    f"arg1:{kind}", "--attribute", f"it=arg1:{kind}", *reveal)
    wait_for(Path("log").exists)
    valued.do(f"handle 0 {text}")
    finish(command)
    assert (b"hunter2" in Path("log").read_bytes()) == bool(reveal)
    assert attributes(spans(totals("log"))[name]) == [
        {kind: text, "it": text} if reveal else {"it": name.removeprefix("handle ")}]


def test_dump_does_not_reveal(watch, valued):
    command = watch("dump", valued.pid, "--uprobe", "handle", "--name-by", "arg1:sql")
    valued.do("handle 0 select 'hunter2'")
    output = finish(command)
    assert "START select ?" in output and "hunter2" not in output


def test_statements_of_any_length(measure):
    sizes = [127, 128, 1023, 1024, 3999, 4001, 9000]
    lines = ["handle 0 " + f"select '{'x' * (size - 11)}' a" for size in sizes]
    assert ended(measure("--uprobe handle --name-by arg1:sql", *lines)) == {
        "select ? a": 5, "select ?...": 2}


def test_names_are_bounded(measure):
    figures = measure("--uprobe handle --name-by arg0:int", "many 1500", "handle 7")
    assert ended(figures) == {**{f"handle {n}": 1 for n in range(1000)},
                              "handle 7": 2, "handle (other values)": 500}
    assert {row["category"] for row in figures["spans"]} == {"handle"}


@pytest.mark.parametrize("options, name", [
    (f"{JOBS} --pair-by arg0,arg1 --name-by arg0", JOB + " {}"),
    (f"{JOBS} --pair-by retval,arg0 --name-by retval", JOB + " 10{}"),
    ("--usdt shop:job__start,job__done --pair-by arg0,arg1 --name-by arg2", "job -{}")])
def test_an_end_closes_the_span_with_its_value(measure, options, name):
    figures = measure(options, "close 9", "open 1", "open 2", "open 3", "open 3", "open 4",
                      "close 1", "close 3", "close 2", "close 2")
    assert counts(figures) == {name.format(1): (1, 0, 0, 0), name.format(2): (1, 0, 0, 0),
                               name.format(3): (1, 1, 0, 0), name.format(4): (0, 0, 1, 0)}
    assert all(row["self_ns"] == row["total_ns"] for row in figures["spans"])


def test_a_paired_span_is_aborted(measure):
    figures = measure("--usdt shop:job__start,job__done --pair-by arg0,arg1 "
                      "--attribute what=arg1:text", "open 1 a", "open 2 b", "abort 1", "close 2")
    assert counts(figures) == {"job": (1, 1, 0, 0)}
    assert attributes(spans(figures)["job"]) == [{"what": "b"}]


def test_a_paired_span_ends_on_any_thread_of_its_own_process(watch, spawn):
    name = f"v{os.getpid()}"
    shutil.copy(program("valued"), name)
    first, second = Valued(spawn, f"./{name}"), Valued(spawn, f"./{name}")
    command = watch("totals", "--json", f"name:{name}", *JOBS.split(), "--pair-by", "arg0,arg1",
                    "--name-by", "arg0")
    first.do("open 1", "open 2", "thread 1")
    second.do("close 2", "open 3", "open 4")
    second.process.communicate("")
    assert counts(json.loads(finish(command))) == {
        f"{JOB} 1": (1, 0, 0, 0), f"{JOB} 2": (0, 0, 1, 0),
        f"{JOB} 3": (0, 1, 0, 0), f"{JOB} 4": (0, 1, 0, 0)}


def test_open_pairs_are_bounded(measure):
    figures = measure("--usdt shop:job__start,job__done --pair-by arg0,arg1",
                      "flood 32770", "close 1", "close 2")
    assert counts(figures) == {"job": (1, 2, 32767, 0)}


def test_until_alone_pairs_by_thread(measure):
    figures = measure(JOBS, "open 1", "close 2", "open 3", "thread 3")
    assert counts(figures) == {JOB: (1, 0, 1, 0)}


def test_each_function_of_a_glob_is_a_span(watch, probed):
    command = watch("totals", "--json", probed.pid, "--uprobe", "*lea[fv]*", "--uprobe", "shop::*",
                    "--uprobe", "spli?*", "--uprobe", "leaf", "--uprobe", "libc:getpp*")
    for job, count in ("call_leaves", 2), ("throw", 1), ("split", 4), ("libc", 3):
        probed.do(job, count)
    assert ended(json.loads(finish(command))) == {
        "call_leaves": 2, "leaf": 200, "shop::check": 1, "split": 4, "getppid": 3}


@pytest.mark.parametrize("options, status, message", [
    ("--uprobe libc:*", 1, "functions, but a command can probe at most 256"),
    ("--uprobe nowhere*", 1, "no function nowhere*"),
    ("--uprobe job_* --until handle", 2, "not a glob"),
    ("--uprobe handle --until handle", 2, "cannot start and end at the same"),
    ("--uprobe handle --until nowhere", 1, "no function nowhere"),
    ("--usdt shop:odd,end --until handle", 2, "works only with --uprobe"),
    ("--name-by arg0 --uprobe handle", 2, "must come after the --usdt or --uprobe"),
    ("--uprobe handle --name-by arg0 --name-by arg1", 2, "at most 1 --name-by"),
    ("--uprobe handle --name-by arg12", 2, "from arg0 to arg11"),
    ("--uprobe handle --name-by arg0:float", 2, "the type must be"),
    ("--uprobe handle --name-by arg0:sqlite", 2, "unexpected 'ite'"),
    ("--uprobe handle --name-by arg0:int:arg1", 2, "have a length"),
    ("--uprobe handle --name-by arg0.id", 2, "offset in bytes"),
    ("--uprobe handle --name-by arg0.0.0.0.0", 2, "three pointers"),
    ("--uprobe handle --name-by retval", 2, "there is no retval"),
    ("--uprobe handle --attribute arg0", 2, "expected KEY=VALUE"),
    ("--uprobe handle --pair-by arg0", 2, "needs --until"),
    (f"{JOBS} --pair-by arg0:text", 2, "not by a string"),
    (f"{JOBS} --pair-by retval", 2, "the end needs an argument"),
    (f"{JOBS} --pair-by retval,arg0 --name-by arg0", 2, "only retval can be read"),
    ("--usdt shop:odd,end --pair-by arg3", 1, "arg3 of end does not exist"),
    ("--usdt shop:odd,end --name-by arg0", 1, "floating-point"),
    ("--usdt shop:odd,end --name-by arg1", 1, "a symbol that is missing from the file"),
    ("--usdt shop:odd,end --name-by arg2", 1, "in a form that evtap cannot read"),
    ("--usdt shop:odd,end --name-by arg3:text", 1, "too small to be a pointer"),
])
def test_mistakes_are_explained(valued, options, status, message):
    assert message in evtap("totals", valued.pid, *options.split(), status=status).stderr


def test_a_tail_call_has_no_retval(probed):
    assert "its retval cannot be read" in evtap(
        "totals", probed.pid, "--uprobe", "forward", "--until", "leaf", "--pair-by", "retval,arg0",
        status=1).stderr


def test_postgresql_counts_the_same_queries(postgres, watch):
    def ask(query):
        return postgres.call("psql", "-Atc", query).stdout

    ask("create extension pg_stat_statements")
    client = postgres.start("psql", "-Atq", "template1", stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE)
    print("select 1;", file=client.stdin, flush=True)
    client.stdout.readline()
    ask("select pg_stat_statements_reset()")
    command = watch("totals", "--json", postgres.server.pid, "--children", "--usdt",
                    "postgresql:query__start,query__done", "--name-by", "arg0:sql")
    client.communicate("".join(
        f"SELECT abalance FROM pgbench_accounts WHERE aid = {n};\n"
        + f"UPDATE pgbench_tellers SET filler = 'hunter{n}' WHERE tid = {n};\n" * (n % 3)
        + "SELECT nonsense;\n" * (n % 100 == 0) for n in range(300)))
    output = finish(command)
    rows = [row.split("|") for row in ask(
        r"select regexp_replace(query, '\$\d+', '?', 'g'), calls from pg_stat_statements "
        "where dbid = (select oid from pg_database where datname = 'template1')").splitlines()]
    assert len(rows) == 2 and "hunter" not in output
    assert counts(json.loads(output)) == {
        "SELECT nonsense": (0, 3, 0, 0), **{query: (int(calls), 0, 0, 0) for query, calls in rows}}


NGINX = """
daemon off; pid pid; error_log errors; worker_processes 2; user root;
events {}
http {
    access_log access;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server { listen unix:socket; location / { return 200; } }
}
"""


def test_nginx_logs_the_same_requests(spawn, watch):
    """Forty requests are open at once, and end in another order. Each fourth is malformed."""
    def begin(_):
        client = socket.socket(socket.AF_UNIX)
        client.connect("socket")
        client.sendall(b"GET / HTTP/1.0\r\n")
        return client

    def has_workers():
        titles = [Path(f"/proc/{pid}/cmdline").read_text() for pid in children(server.pid)]
        return sum("worker" in title for title in titles) == 2

    Path("conf").write_text(NGINX)
    server = spawn([need("nginx"), "-p", os.getcwd(), "-e", "errors", "-c", "conf"])
    wait_for(has_workers)
    command = watch("totals", "--json", server.pid, "--children",
                    "--uprobe", "ngx_http_create_request", "--until", "ngx_http_free_request",
                    "--pair-by", "retval,arg0")
    clients = list(map(begin, range(40)))
    for at in range(40):
        with clients[at * 7 % 40] as client:
            client.sendall(b"\r\n" if at % 4 else b"Content-Length: x\r\n\r\n")
            assert client.makefile("rb").read().split()[1] == (b"200" if at % 4 else b"400")
    figures = json.loads(finish(command))
    server.terminate()
    server.wait()
    (row,) = figures["spans"]
    assert row["count"] == len(Path("access").read_text().splitlines()) == 40
    assert row["abandoned"] == row["open"] == 0 and row["self_ns"] == row["total_ns"]
