"""USDT probes, uprobes and scheduler events of processes that have no evtap in them."""
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

import pytest

from harness import (EVTAP, PIPES, children, evtap, free_port, halt, program, run, scenes, spans,
                     thread_named, totals, wait_for)
from synthetic import MS
from test_native_states import Scenes

PROBED = program("probed")
ORDER = ("--usdt", "shop:order__start,order__done")

pytestmark = pytest.mark.skipif(os.geteuid() != 0 or not PROBED.exists(),
                                reason="probes need root, and a build with the feature bpf")


class Probed:
    def __init__(self, spawn, command=(PROBED,)):
        self.process = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pid = self.process.pid
        self.is_probed()

    def do(self, what, count=1):
        print(what, count, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline().split()[0])

    def is_probed(self):
        return self.do("nothing", 0) > 0


@pytest.fixture
def probed(spawn):
    return Probed(spawn)


@pytest.fixture
def kernel():
    """The release of Linux whose lack of uprobe_multi the command is made to see, if any."""
    return None


on_both_kernels = pytest.mark.parametrize("kernel", [None, "5.15"])


def is_measuring(pid):
    """Figures start once the collector has the main thread's request. Then all threads sleep."""
    try:
        return thread_named(pid, "evtap-collect") and all(
            "State:\tS" in (task / "status").read_text()
            for task in Path(f"/proc/{pid}/task").iterdir())
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.fixture
def watch(spawn, kernel):
    """Starts a command, and waits until its probes are set."""
    old = {"LD_PRELOAD": str(program("libold_kernel.so")), "OLD_KERNEL": kernel} if kernel else {}

    def start(*arguments):
        command = spawn([EVTAP, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                        env={**os.environ, **old})
        wait_for(lambda: command.poll() is not None or is_measuring(command.pid))
        assert command.poll() is None, command.stderr.read()
        return command
    return start


def finish(command):
    command.terminate()
    output, errors = command.communicate(timeout=30)
    assert command.returncode == 0, errors
    return output


@pytest.fixture
def measure(watch, probed):
    def figures(options, **jobs):
        command = watch("totals", "--json", probed.pid, *options)
        for what, count in jobs.items():
            probed.do(what, count)
        return json.loads(finish(command))
    return figures


def uprobes(*names):
    return [word for name in names for word in ("--uprobe", name)]


def counts(figures):
    return {row["name"]: (row["count"], row["abandoned"], row["open"], row["unmatched_stops"])
            for row in figures["spans"]}


def noticed(figures, words):
    """The spans that a notice with these words names."""
    return {notice.split(": ")[0] for notice in figures["notices"] if words in notice}


def patches(pid):
    """For each file, the addresses at which the process's code differs from the file's."""
    found, bases = {}, {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            extent, mode, offset, *_, path = line.split()
            start, end = (int(address, 16) for address in extent.split("-"))
            base = bases.setdefault(path, start)
            if "x" not in mode or not path.startswith("/"):
                continue
            with open(path, "rb") as file:
                original = os.pread(file.fileno(), end - start, int(offset, 16))
            code = os.pread(memory.fileno(), len(original), start)
            if code != original:
                found[Path(path)] = {start - base + at for at, byte in enumerate(code)
                                     if byte != original[at]}
    return found


def addresses_of(path, *names, table=()):
    """All the addresses in these functions, as nm has them."""
    rows = [line.split() for line in run(["nm", "-S", *table, path]).stdout.splitlines()]
    return {int(row[0], 16) + at for row in rows if len(row) == 4 and row[3] in names
            for at in range(int(row[1], 16))}


@on_both_kernels
def test_each_call_is_a_span(measure):
    figures = measure(uprobes("leaf", "descend", "choose", "libc:getppid", "hand_over"),
                      leaf=5000, descend=7, choose=60, libc=11, hand_over=2)
    assert counts(figures) == {"leaf": (5000, 0, 0, 0), "descend": (70, 0, 0, 0),
                               "choose": (60, 0, 0, 0), "getppid": (11, 0, 0, 0),
                               "hand_over": (2, 0, 0, 0)}


@on_both_kernels
def test_a_span_that_stops_at_a_tail_call_says_so(measure):
    figures = measure(uprobes("forward", "nap"), forward=3)
    assert counts(figures) == {"forward": (3, 0, 0, 0), "nap": (3, 0, 0, 0)}
    assert spans(figures)["forward"]["self_ns"] == spans(figures)["forward"]["total_ns"]
    assert noticed(figures, "tail calls") == {"forward"}


def test_a_conditional_tail_call_ends_a_span_only_if_it_is_taken(measure):
    """An end that is missed abandons a span. One that is early leaves getpid() outside it."""
    names = [f"branch_{code}" for code in range(16)]
    figures = measure(uprobes(*names, "libc:getpid"), branch=32)
    assert counts(figures) == {"getpid": (256, 0, 0, 0), **{name: (32, 0, 0, 0) for name in names}}
    rows = spans(figures)
    inner_ns = sum(rows[name]["total_ns"] - rows[name]["self_ns"] for name in names)
    assert inner_ns == rows["getpid"]["total_ns"]
    assert sum("tail calls" in notice for notice in figures["notices"]) == 4


@pytest.mark.parametrize("strip", [[], ["--wildcard", "--strip-symbol=*.cold"]])
def test_only_a_function_and_its_cold_part_are_patched(watch, spawn, strip):
    run(["objcopy", *strip, PROBED, "copy"])
    copy = Probed(spawn, ["./copy"])
    command = watch("totals", "--json", copy.pid,
                    *uprobes("split", "forward", "branch_4", "shop::check"))
    (path, patched), = patches(copy.pid).items()
    assert path.name == "copy" and patched & addresses_of(PROBED, "split.cold")
    assert patched <= addresses_of(PROBED, "split", "split.cold", "forward", "branch_4",
                                   "_ZN4shop5checkEl", "_ZN4shop5checkEl.cold")
    copy.do("split", 8)
    figures = json.loads(finish(command))
    assert counts(figures) == {"split": (8, 0, 0, 0)} and not noticed(figures, "tail calls")


def test_redis_is_patched_only_in_the_function_that_was_asked_for(watch, spawn):
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")

    def ask(*words):
        return run(["redis-cli", "-s", "socket", *words], status=None).stdout

    server = spawn(["redis-server", "--port", 0, "--unixsocket", "socket",
                    "--enable-debug-command", "yes"], stdout=subprocess.DEVNULL)
    wait_for(lambda: ask("ping") == "PONG\n")
    command = watch("totals", "--json", server.pid, *uprobes("debugCommand"))
    (path, patched), = patches(server.pid).items()
    own = addresses_of(path, "debugCommand", table=["-D"])
    assert min(own) in patched and patched <= own
    for words in "populate 100", "sleep 0.05", "object key:1", "help", "nonsense", "jmap":
        assert ask("debug", *words.split())
    calls = int(re.search(r"cmdstat_debug:calls=(\d+)", ask("info", "commandstats"))[1])
    figures = json.loads(finish(command))
    assert counts(figures) == {"debugCommand": (calls, 0, 0, 0)} and calls == 6
    assert spans(figures)["debugCommand"]["max_ns"] >= 50 * MS
    assert noticed(figures, "tail calls") == {"debugCommand"}


@on_both_kernels
def test_a_notice_names_the_spans_that_are_mostly_the_probes_cost(measure):
    figures = measure([*ORDER, *uprobes("leaf", "call_leaves", "spin")],
                      order=500, call_leaves=30, spin=12)
    assert noticed(figures, "own cost") == {"order", "leaf", "call_leaves"}


@pytest.mark.parametrize("kernel", ["5.15", "6.6"])
def test_perf_events_probe_every_thread_where_uprobe_multi_cannot(watch, probed):
    command = watch("totals", "--json", probed.pid, *uprobes("leaf"))
    held = "".join(path.read_text() for path in Path(f"/proc/{command.pid}/fdinfo").iterdir())
    assert set(re.findall(r"link_type:\s*(\w+)", held)) == {"raw_tracepoint", "perf"}
    probed.do("leaf", 3)
    probed.do("thread", 4)
    assert counts(json.loads(finish(command))) == {"leaf": (7, 0, 0, 0)}


def test_jumps_to_a_first_instruction(measure):
    figures = measure(uprobes("leaf", "pass_on", "relay", "count_down"),
                      pass_on=3, relay=4, count_down=5)
    assert counts(figures) == {"leaf": (7, 0, 0, 0), "pass_on": (3, 0, 0, 0),
                               "relay": (4, 0, 0, 0), "count_down": (5, 0, 0, 0)}


def test_a_library_that_is_loaded_later(measure):
    path = run(["gcc", "-print-file-name=libz.so.1"]).stdout.strip()
    assert counts(measure(uprobes(f"{path}:compressBound"), compress=9)) == {
        "compressBound": (9, 0, 0, 0)}


@on_both_kernels
def test_a_program_that_unwinds_or_switches_stacks_is_unharmed(measure, probed):
    figures = measure(uprobes("shop::check", "jump_if", "pause_inside", "leaf"),
                      switch=3, jump=9, throw=10)
    assert counts(figures)["shop::check"] == (5, 5, 0, 0)
    assert counts(figures)["jump_if"] == (5, 4, 0, 0)
    assert sum(counts(figures)["pause_inside"][:2]) == 3
    assert probed.process.poll() is None


@pytest.mark.parametrize("job, name", [("throw", "shop::check"), ("jump", "jump_if")])
def test_a_call_that_was_left_does_not_run_on_while_its_thread_sleeps(measure, job, name):
    figures = measure(uprobes(name), **{job: 2}, nap=3)
    assert counts(figures) == {name: (1, 1, 0, 0)}
    assert spans(figures)[name]["blocked_ns"] < 60 * MS  # less than the naps
    assert noticed(figures, "exception or longjmp") == {name}


# The kernel's own accounts can switch threads at a wake-up, some time before the switch is traced.
ACCOUNTS_SLACK = 20 * MS


def test_a_span_is_split_by_what_its_thread_did(watch, probed, spawn):
    cpu = {min(os.sched_getaffinity(0))}
    os.sched_setaffinity(probed.pid, cpu)
    command = watch("totals", "--json", probed.pid, *uprobes("nap", "spin", "await_byte"))
    probed.do("nap", 5)
    probed.do("woken", 2)
    rival = spawn(["sh", "-c", "while :; do :; done"])
    os.sched_setaffinity(rival.pid, cpu)
    before = Path(f"/proc/{probed.pid}/schedstat").read_text().split()
    probed.do("spin", 10)
    after = Path(f"/proc/{probed.pid}/schedstat").read_text().split()
    rival.kill()
    figures = json.loads(finish(command))
    nap, spin = spans(figures)["nap"], spans(figures)["spin"]
    for row in figures["spans"]:
        assert row["run_ns"] + row["runnable_ns"] + row["blocked_ns"] == row["total_ns"]
    assert nap["blocked_ns"] > 80 * MS > nap["run_ns"]
    assert spin["blocked_ns"] < 10 * MS and spin["run_ns"] > 200 * MS - ACCOUNTS_SLACK
    assert 50 * MS < spin["runnable_ns"] < int(after[1]) - int(before[1]) + ACCOUNTS_SLACK
    waits = {(row["span"], row["reason"], row["woken_by"]) for row in figures["waits"]}
    assert {("nap", "timer", None), ("await_byte", "read", "courier")} <= waits


def test_the_scheduler_splits_a_traced_process_s_own_spans(spawn, watch):
    scenes = Scenes(spawn)
    command = watch("totals", "--json", "--scheduler", scenes.pid)
    scenes.play("nap")
    own = {name: (length_ns, cpu_ns)
           for name, length_ns, cpu_ns in scenes.play("contend") + scenes.play("starve")}
    figures = json.loads(finish(command))
    assert counts(figures) == {"nap": (2, 0, 0, 0), "lock": (1, 0, 0, 0), "starve": (1, 0, 0, 0)}
    (lock,), (starve,) = spans(figures)["lock"]["slowest"], spans(figures)["starve"]["slowest"]
    assert (lock["wait_reason"], lock["woken_by"]) == ("futex", "states")
    assert starve["unknown_ns"] == figures["late_events"] == 0
    assert starve["run_ns"] > own["starve"][1] - ACCOUNTS_SLACK and starve["runnable_ns"] > 10 * MS


def test_the_scheduler_needs_a_traced_process(probed):
    assert "is not traced" in evtap("totals", "--scheduler", probed.pid, status=1).stderr
    assert "needs a single pid" in evtap("totals", "--scheduler", "name:probed", status=2).stderr


def test_only_a_start_and_its_own_end_make_a_span(measure):
    figures = measure(ORDER, done=3, start=2, order=100, abort=4)
    assert counts(figures) == {"order": (100, 6, 0, 0)}


def test_a_full_ring_is_counted_and_makes_no_false_span(watch, probed):
    command = watch("totals", "--json", probed.pid, *ORDER)
    halt(command.pid)
    began_ns = time.monotonic_ns()
    probed.do("order", 200_000)
    ordering_ns = time.monotonic_ns() - began_ns
    probed.do("start")
    probed.do("nap", 25)
    command.send_signal(signal.SIGCONT)
    probed.do("nap", 5)
    probed.do("done")
    figures = json.loads(finish(command))
    order = spans(figures)["order"]
    assert 100_000 < order["count"] < 200_000 and order["open"] == 0
    assert 2 * order["count"] + figures["lost_events"] >= 400_000
    assert order["max_ns"] < max(500 * MS, ordering_ns)  # a false one would hold the naps


@on_both_kernels
@pytest.mark.parametrize("options", [[], ["--children"]])
def test_only_the_target_is_probed(watch, probed, spawn, options, kernel):
    bystander = Probed(spawn)
    command = watch("totals", "--json", probed.pid, *ORDER, *options)
    assert not bystander.do("order", 1000)
    probed.do("order", 5)
    links = len(os.listdir(f"/proc/{command.pid}/fd"))
    probed.do("fork")
    if options:  # the child's pidfd, and one link for all its probes or for each of them
        added = 1 + (len(patches(probed.pid)[PROBED.resolve()]) if kernel else 1)
        wait_for(lambda: len(os.listdir(f"/proc/{command.pid}/fd")) >= links + added)
    probed.do("order", 70)
    probed.do("exit")
    assert counts(json.loads(finish(command))) == {"order": (75 if options else 5, 0, 0, 0)}


@on_both_kernels
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_nothing_stays_attached(watch, probed, ending):
    command = watch("totals", probed.pid, *ORDER, *uprobes("nap", "leaf"))
    assert probed.is_probed() and patches(probed.pid)
    command.send_signal(ending)
    command.wait()
    wait_for(lambda: not probed.is_probed() and not patches(probed.pid))


@on_both_kernels
def test_a_process_in_a_container_whose_file_has_gone(watch, spawn):
    os.mkdir("hidden")
    inside = f"mount -t tmpfs none hidden && cp {PROBED} hidden/app && exec hidden/app"
    contained = Probed(spawn, ["unshare", "--mount", "--pid", "--fork", "sh", "-c", inside])
    pid, = children(contained.pid)
    os.unlink(f"/proc/{pid}/cwd/hidden/app")
    command = watch("totals", "--json", pid, *ORDER, *uprobes("app:leaf"))
    contained.do("order", 3)
    contained.do("leaf", 4)
    contained.process.stdin.close()
    figures = json.loads(command.communicate(timeout=30)[0])
    assert counts(figures) == {"order": (3, 0, 0, 0), "leaf": (4, 0, 0, 0)}
    assert [(row["id"], row["label"]) for row in figures["threads"]] == [(pid, "app")]


def test_a_recording_and_a_trigger(watch, probed):
    command = watch("record", probed.pid, "-o", "naps.eventlog", *ORDER, *uprobes("nap"),
                    "--trigger", "nap>10ms")
    wait_for(Path("naps.eventlog").exists)
    probed.do("nap", 3)
    probed.do("abort", 2)
    finish(command)
    figures = totals("naps.eventlog")
    assert counts(figures) == {"nap": (3, 0, 0, 0), "order": (0, 2, 0, 0)}
    assert spans(figures)["nap"]["blocked_ns"] > 30 * MS
    assert any("nap" in path.read_text() for path in Path().glob("probed.*.totals.txt"))
    evtap("report", "naps.eventlog", "--html")
    assert "abandons order" in evtap("dump", "naps.eventlog").stdout


@pytest.mark.parametrize("name", ["snapshot", "report"])
def test_pictures(watch, probed, name):
    command = watch(name, probed.pid, *uprobes("nap"))
    probed.do("nap", 3)
    finish(command)
    assert "nap<" in next(Path().glob("*.timed.svg")).read_text()


def test_top(terminal, probed):
    terminal.start(EVTAP, "top", probed.pid, "-d", "50ms", *ORDER, *uprobes("leaf"),
                   size=(160, 24), until="LIVE")
    probed.do("order", 12)
    probed.do("leaf", 34)
    terminal.wait(r"^ order .* 12 ")
    assert re.search(r" COUNT .* RUN% ", terminal.wait(r"^ leaf .* 34 "))
    terminal.wait(r" 46 in all")
    terminal.press("q")
    assert terminal.status() == 0
    assert not probed.is_probed()


def test_metrics(watch, probed):
    address = f"127.0.0.1:{free_port()}"
    command = watch("metrics", probed.pid, "--listen", address, *ORDER)
    assert "serving" in command.stderr.readline()
    probed.do("order", 4321)
    wait_for(lambda: b"} 4321\n" in urllib.request.urlopen(f"http://{address}/metrics").read())
    finish(command)


def test_listing(probed):
    lines = evtap("list", "--probes", probed.pid).stdout.splitlines()
    assert {"--usdt   shop:order__start", "--uprobe probed:shop::check(long)",
            "--uprobe libc.so.6:getppid"} <= set(lines)
    evtap("totals", probed.pid, "--for", "10ms", *uprobes("probed:shop::check(long)"))


def test_listing_leaves_out_haskell_code(spawn):
    waiting = spawn([scenes(), "wait"], **PIPES)
    waiting.stdout.readline()
    names = re.findall(r"scenes:(.*)", evtap("list", "--probes", waiting.pid).stdout)
    assert "scheduleWaitThread" in names
    assert [name for name in names if re.search(r"^stg_|zi.*_(info|slow)$", name)] == []


@pytest.mark.parametrize("options, status, message", [
    (["--usdt", "shop:order__start"], 2, "two of its probes"),
    (["--usdt", "shop:order__start,nowhere"], 1, "no probe shop:nowhere"),
    (["--uprobe", "nowhere"], 1, "no function nowhere"),
    (["--uprobe", "libnone:leaf"], 1, "not loaded a file named libnone"),
    (["--uprobe", "/etc/passwd:leaf"], 1, "cannot read /etc/passwd"),
    (["--uprobe", "libc:strlen"], 1, "only picks the code"),
    (["--trigger", "nap>1s"], 2, "works only with --usdt or --uprobe"),
])
def test_mistakes_are_explained(probed, options, status, message):
    assert message in evtap("totals", probed.pid, *options, status=status).stderr


def test_go_is_refused(spawn):
    run(["objcopy", "--add-section", ".go.buildinfo=/etc/passwd", PROBED, "gopher"])
    gopher = Probed(spawn, ["./gopher"])
    assert "Go program" in evtap("totals", gopher.pid, *uprobes("leaf"), status=1).stderr


def test_a_lack_of_privilege_is_one_message(probed):
    result = run(["setpriv", "--bounding-set=-bpf,-perfmon,-sys_admin", EVTAP, "totals",
                  probed.pid, *ORDER], status=1)
    assert len(result.stderr.splitlines()) == 1 and "CAP_BPF" in result.stderr


class Postgres:
    """A cluster of our own. The load goes to template1, so that asking about it changes nothing."""

    def __init__(self, spawn, programs, folder):
        self.spawn, self.programs, self.folder = spawn, programs, Path(folder)
        self.how = {"user": "postgres", "cwd": folder, "env": {"PGHOST": folder}}
        self.call("initdb", "--no-sync", "data")
        self.server = self.start("postgres", "-D", "data", "-k", folder, "--listen_addresses=",
                                 "--fsync=off", "--autovacuum=off",
                                 "--shared_preload_libraries=pg_stat_statements")
        wait_for(lambda: self.call("pg_isready", status=None).returncode == 0)
        self.call("pgbench", "-i", "template1")

    def call(self, name, *words, **more):
        return run([self.programs / name, *words], **self.how, **more)

    def start(self, name, *words, **more):
        return self.spawn([self.programs / name, *words], **self.how, **more)

    def backends(self):
        titles = run(["ps", "-o", "args=", "--ppid", self.server.pid]).stdout.splitlines()
        return [title.split()[-1] for title in titles if "template1" in title]

    def counts(self):
        """Commits and rollbacks, once every backend has left and so has told of its own."""
        wait_for(lambda: not self.backends())
        row = self.call("psql", "-Atc", "select xact_commit, xact_rollback from pg_stat_database "
                        "where datname = 'template1'").stdout
        return [int(count) for count in row.split("|")]


@pytest.fixture
def postgres(spawn):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "postgres")
        cluster = Postgres(spawn, programs, folder)
        yield cluster
        cluster.server.send_signal(signal.SIGQUIT)
        cluster.server.wait()


# Each client waits at a gate, once it has logged in.
PGBENCH_SCRIPT = r"""
\if :is_first
\shell /bin/sh gate.sh
\set is_first 0
\endif
\if :works
\set account random(1, 100000)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :account;
END;
\endif
"""


def test_postgresql_counts_the_same_transactions(postgres, watch):
    (postgres.folder / "script").write_text(PGBENCH_SCRIPT)
    (postgres.folder / "gate.sh").write_text(
        ": >waiting; until [ -e open ]; do /bin/sleep .05; done")
    gate, waiting = postgres.folder / "open", postgres.folder / "waiting"

    def load(works):
        """Gives the server's own counts, and ours. The probes are set after the logins."""
        before = postgres.counts()
        pgbench = postgres.start("pgbench", "-nc4", "-t500", "-fscript", "-Dis_first=1",
                                 f"-Dworks={works}", "template1")
        psql = postgres.start("psql", "template1", stdin=subprocess.PIPE)
        wait_for(lambda: waiting.exists() and postgres.backends() == ["idle"] * 5)
        command = watch("totals", "--json", postgres.server.pid, "--children", "--usdt",
                        "postgresql:transaction__start,transaction__commit")
        gate.touch()
        psql.communicate("select 1/0; \n begin; \n rollback; \n select 1; \n" * 10 * works)
        assert pgbench.wait() == 0
        wait_for(lambda: not postgres.backends())
        figures = json.loads(finish(command))
        gate.unlink()
        waiting.unlink()
        return [now - then for now, then in zip(postgres.counts(), before)], figures

    (logins, _), _ = load(works=0)
    (commits, rollbacks), figures = load(works=1)
    row = spans(figures)["transaction"]
    assert row["count"] == commits - logins == 2010
    assert row["abandoned"] == rollbacks == 20
    assert row["open"] == figures["lost_events"] == 0
    assert row["run_ns"] + row["runnable_ns"] + row["blocked_ns"] == row["total_ns"]


def test_postgresql_s_waiters_name_the_holder_of_their_lock(postgres, watch):
    """Each waiter's deadlock check wakes it first, and each but the first waits for another."""
    def ask(client, query):
        print(query, file=client.stdin, flush=True)

    holder, *waiters = (postgres.start("psql", "-Atq", "template1", stdin=subprocess.PIPE,
                                       stdout=subprocess.PIPE) for _ in range(4))
    update = "update pgbench_branches set bbalance = 1 where bid = 1;"
    ask(holder, f"begin; {update} select pg_backend_pid();")
    pid = int(holder.stdout.readline())
    wait_for(lambda: len(postgres.backends()) == 4)
    command = watch("totals", "--json", postgres.server.pid, "--children", "--usdt",
                    "postgresql:lock__wait__start,lock__wait__done")
    for waiter in waiters:
        ask(waiter, f"set deadlock_timeout = 400; {update}")
    wait_for(lambda: postgres.backends().count("waiting") == 3)
    holder.communicate("select pg_sleep(0.6); commit;")
    for waiter in waiters:
        waiter.communicate("")
    figures = json.loads(finish(command))
    slowest = spans(figures)["lock__wait"]["slowest"][:3]
    assert [one["woken_by"] for one in slowest] == [f"postgres (pid {pid})"] * 3
    assert all(one["longest_wait_ns"] > 500 * MS for one in slowest)
    assert any(f"pid {pid}" in finding["text"] for finding in figures["findings"])
