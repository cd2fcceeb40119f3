"""Hosts that confine, copy or end themselves do with the library just what they do without it."""
import contextlib
import os
import platform
import resource
import signal
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

import pytest

from differential import PATIENCE_S, recorded
from harness import BUILD, EVTAP, ROOT, halt, need, run, spans, state, totals, wait_for
from hosting import needs_root, plain_build, status_field

pytestmark = plain_build

SOURCES = ROOT / "tests" / "programs" / "hosts"
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
PORTABLE = "env GLIBC_TUNABLES=glibc.pthread.rseq=0"
PID_1 = "unshare --pid --fork --mount-proc"
NAMESPACES = ("cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts")
MB = 1 << 20

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 has a TSC")


@dataclass
class Host:
    """`steps` are for tests/programs/hosts/steps.c. In `before`, STEPS stands for that program."""
    steps: str
    before: str = ""
    status: int = 0
    traced: Optional[int] = None  # how many of its `work` steps can be traced, if not all
    why: str = ""  # why the others cannot
    requests: int = 0  # how many of its `ask` steps are traced, at both ends
    sample: str = "auto"
    has_samples: bool = False


def host(steps, *, marks=(), **more):
    row = Host(steps, **more)
    assert (row.traced is None) != bool(row.why)
    return pytest.param(row, id=f"{row.before} | {steps}".strip("| "), marks=marks)


def as_root(steps, **more):
    return host(steps, marks=needs_root, **more)


def sampled(steps, *, marks=(), has_samples=True, **more):
    """At ten times the usual rate."""
    marks = [on_x86, *(marks if isinstance(marks, (list, tuple)) else [marks])]
    return host(steps, marks=marks, sample="1000", has_samples=has_samples, **more)


def under_filter(steps):
    """A `before` that runs those steps, and then becomes the rest of its command."""
    return f"STEPS {steps} become"


# The lowest value of each limit under which the host still runs.
LIMITS = dict(cpu=1, fsize=0, data=MB, stack=64 << 10, core=0, rss=0, nproc=0, nofile=4, memlock=0,
              locks=0, sigpending=0, msgqueue=0, nice=0, rtprio=0, rttime=0, **{"as": 8 * MB})
RLIMIT_LOCKS = 10
UNTRACEABLE_LIMITS = {"fsize": "no file can be written", "nproc": "no collector can start",
                      "nofile": "the collector has too few descriptors",
                      "as": "the rings do not fit", "data": "the collector has too little memory"}

SECCOMP = [
    *(host(f"work punish:{action} seccomp:bare:{way} work nap:30")
      for action in ("kill", "eperm") for way in ("prctl", "syscall", "tsync", "raw")),
    *(host(f"work punish:{action} seccomp:bare:prctl work") for action in ("kill-thread", "trap")),
    *(host(f"work seccomp:forking:{way} child child:fork:exit child:_Fork work")
      for way in ("prctl", "raw")),
    *(host(f"work in-child seccomp:bare:{way} work") for way in ("prctl", "raw")),
    *(host(f"work strict:{way} work end:exit_thread", status=7, traced=1, marks=on_x86,
           why="strict mode forbids reading any clock") for way in ("prctl", "syscall")),
    host("work strict:raw end:exit_thread", status=7),
    host("work forbid-tsc work", traced=1, why="no clock can be read", marks=on_x86),
    host("work seccomp:no-privileged:prctl exec work child"),
    host("work child", before=under_filter("seccomp:no-privileged:prctl")),
    host("work", before=under_filter("punish:eperm seccomp:no-network:prctl")),
    *(host("work", before=under_filter(f"punish:{action} seccomp:{calls}:prctl"), traced=0,
           why="the filter forbids a call that the collector needs")
      for action, calls in (("kill", "starting"), ("eperm", "starting"), ("kill", "no-ipc"),
                            ("eperm", "no-ipc"), ("kill", "no-network"), ("eperm", "no-clone"))),
    host("work seccomp:starting:prctl exec work"),
]

SANDBOXES = [
    host("work landlock work child"),
    as_root("work chroot work"),
    as_root("work chroot drop-root seccomp:bare:prctl work"),
    *(as_root(f"work unshare:{kind} work in-child work") for kind in NAMESPACES),
    *(as_root(f"work setns:{kind}:OTHER work in-child work") for kind in NAMESPACES),
    *(as_root(f"work unshare:{kind} in-child exec work") for kind in ("net", "pid", "user")),
    as_root("work unshare:user work", before=NOBODY),
    as_root("work child", before="unshare --time --monotonic=100000 --fork"),
    as_root("work unmount work", before="unshare --mount MOUNT_START"),
    as_root("work child", before="unshare --mount HIDE_PROC", traced=0,
            why="the collector needs /proc"),
    as_root("work drop-root work child show"),
    as_root("work drop-root exec work"),
    as_root("work drop-user-first work"),
    as_root("work drop-capabilities work child"),
    host("work undumpable work child show"),
]

RESOURCES = [
    *(as_root(f"work limit:{getattr(resource, f'RLIMIT_{name.upper()}', RLIMIT_LOCKS)}:{value} "
              "work", before=NOBODY) for name, value in {**LIMITS, "fsize": MB}.items()),
    *(as_root("work", before=f"{NOBODY} prlimit --{name}={value}",
              **({"traced": 0, "why": why} if (why := UNTRACEABLE_LIMITS.get(name)) else {}))
      for name, value in LIMITS.items()),
    host("work allocate-kb:200000 work", before=f"prlimit --as={256 * MB}"),
    host("work child", before=f"prlimit --fsize={MB}:unlimited"),
    host("work child", before=f"prlimit --fsize={MB}", traced=0,
         why="the shared memory counts as a file"),
    host("work child", before="prlimit --nofile=64"),
    as_root("work mlockall allocate-kb:1024 work child",
            before=f"prlimit --memlock={8 * MB} {NOBODY}"),
    as_root("work mlockall work child"),
    as_root("work real-time work child show"),
    as_root("work child show", before="chrt --fifo 10 taskset --cpu-list FIRST_CPU"),
    host("work close-from:3 work child show"),
    host("work show", before="CLOSE_STDIN_AND_STDERR"),
]

PROCESSES = [
    host("show work show"),
    host("work show child", before="env --ignore-signal=HUP,PIPE --block-signal=CHLD,USR2"),
    host("work show", before="env --ignore-signal=CHLD"),
    *(host(f"work end:{way}", status=7) for way in
      ("exit", "_exit", "quick_exit", "exit_group", "exit_thread", "exit_in_handler")),
    host("work end:pthread_exit"),
    host("work end:abort", status=-signal.SIGABRT),
    host("work end:segv", status=-signal.SIGSEGV),
    host("work end:kill", status=-signal.SIGKILL),
    host("work reap show"),
    host("work reap:clones"),
    host("work subreaper reap work"),
    host("work reap show", before=under_filter("subreaper")),
    as_root("work reap show", before=PID_1),
    as_root("work exec work", before=PID_1),
    *(host(f"work child:{way}:{end} work", before=before) for way in ("fork", "_Fork")
      for end, before in (("exit", ""), ("_exit", ""), ("_exit", PORTABLE))),
    *(host(f"work child:raw:{end} work", traced=2, why="libc has not learnt the child's id")
      for end in ("exit", "_exit")),
    host("work vfork work"),
    host("work vfork:exec work"),
    host("work clone-vm work"),
    host("work thread child thread system"),
    host("work daemon close-from:3 work child"),
    host("work exec work exec work show"),
    host("work exec:clean work show", traced=1, why="the new program is not preloaded"),
    host("work fork-in-handlers:50 work"),
    host("work fork-at-crash end:segv", status=70),
    host("work signal-group nap:30 work"),
    *(host(f"work {step} work", before=before) for step in ("jump-out:200", "kill-children:10")
      for before in ("", PORTABLE)),
]

SOCKETS = [
    host("listen connect ask ask:vectors ask:messages ask:peeking ask:fortified ask:unseen "
         "move-ends ask misuse ask work show", requests=8),
    host("work listen connect overflow", status=-signal.SIGABRT),
    host("listen connect cancel:read cancel:recv cancel:accept ask work", requests=1),
    host("listen connect share:thread connect share:handler connect ask work", requests=1),
    host("listen connect programs ask in-child ask work", requests=2),
    *(host(f"listen connect seccomp:bare:{way} ask work", requests=1) for way in ("prctl", "raw")),
    host("listen connect ask work strict:prctl ask end:exit_thread", status=7, requests=1,
         marks=on_x86),
    host("work listen connect forbid-tsc ask", marks=on_x86),
]


SAMPLED = [
    sampled("show burn:40 work show"),
    sampled("wait-briefly:100 work"),
    sampled("profile-itself:60 work"),
    sampled("small-stack:60 work"),
    sampled("many-threads:100 work"),
    sampled("change-user:60 work"),
    sampled("burn:20 exec burn:20 child work in-child burn:20 work exec:clean burn:20 show"),
    sampled("burn:20 vfork:exec clone-vm system fork-in-handlers:20 burn:20 work"),
    sampled("burn:20 jump-out:200 burn:20 work", before=PORTABLE),
    sampled("burn:40 work seccomp:bare:tsync spin:40 work"),
    sampled("burn:40 work in-child seccomp:bare:prctl spin:40 work"),
    sampled("burn:40 work strict:prctl spin:40 end:exit_thread", status=7),
    sampled("burn:20 work drop-root burn:20 work", marks=needs_root),
    sampled("burn:20 work", before="prlimit --sigpending=0", has_samples=False),
]


def compare(stage, command, status=0, before=(), traced=None, **settings):
    """Runs it untraced, traced, and recorded. Returns what evtap said when it was recorded."""
    outcomes = []
    for way in ("untraced", "traced", "recorded"):
        folder = stage.enter_new_folder()
        variables = {"untraced": {}, "traced": stage.tracing(out=folder, **settings),
                     "recorded": stage.tracing(out=folder, record=folder / "recording",
                                               **settings)}[way]
        outcome, said = stage.finish(stage.start(command, variables, before))
        outcomes.append(outcome)
        assert outcome[0] == status and outcome == outcomes[0], (way, outcome, said)
        stage.expect_nothing_left()
    worked = outcomes[0][1].count("worked\n")
    assert worked and recorded() == 100 * (worked if traced is None else traced), said
    return said


def in_shell(line):
    return ["sh", "-ec", f'{line}; exec "$@"', "-"]


def other_namespaces(stage):
    """The pid of a process that has a namespace of every kind to itself."""
    parent = stage.spawn(["unshare", "--map-root-user", "--cgroup", "--ipc", "--mount", "--net",
                          "--pid", "--time", "--uts", "--fork", "--kill-child", "sleep", "600"])
    stage.strangers.add(parent.pid)
    return wait_for(Path(f"/proc/{parent.pid}/task/{parent.pid}/children").read_text).strip()


@pytest.mark.parametrize("row", SECCOMP + SANDBOXES + RESOURCES + PROCESSES + SOCKETS + SAMPLED)
def test_a_host_does_the_same(stage, row):
    words = {"STEPS": [stage.steps], "FIRST_CPU": [min(os.sched_getaffinity(0))],
             "MOUNT_START": in_shell('mount -t tmpfs none "$PWD"; cd "$PWD"'),
             "HIDE_PROC": in_shell("mount -t tmpfs none /proc"),
             "CLOSE_STDIN_AND_STDERR": in_shell("exec <&- 2>&-")}
    before = [part for word in row.before.split() for part in words.get(word, [word])]
    steps = row.steps
    if "OTHER" in steps:
        steps = steps.replace("OTHER", other_namespaces(stage))
    said = compare(stage, [stage.steps, *steps.split()], row.status, before, row.traced,
                   **({"sample": row.sample} if row.sample != "auto" else {}))
    if row.sample != "auto":
        assert any(totals(path)["stack_samples"] for path in Path().glob("recording*")) \
            == row.has_samples
    assert said or row.traced != 0, "the user is not told that nothing was traced"
    if "ask" in steps:
        assert recorded("GET /a") == recorded("GET self/a") == row.requests
        assert recorded("sh") == 6 * steps.count("programs")


def test_a_later_preload_still_gets_the_socket_calls(stage):
    stage.enter_new_folder()
    variables = stage.tracing(record="../recording")
    variables["LD_PRELOAD"] += ":" + stage.copy("liblater_sockets.so")
    outcome, _ = stage.finish(stage.start([stage.steps, "listen", "connect", "ask"], variables))
    stage.expect_nothing_left()
    assert (outcome[2], recorded("GET /a")) == (["later write", "later read"], 1)


def test_a_host_that_may_write_no_file_gets_no_signal_from_us(stage):
    outcome, said = stage.finish(start_resting(stage, f"work limit:{resource.RLIMIT_FSIZE}:0 rest"))
    assert outcome == (0, "", []) and "File too large" in said[0]


def test_we_never_call_the_hosts_allocator(stage):
    compare(stage, [stage.copy("own_allocator")])
    compare(stage, [stage.copy("own_allocator")], sample=1000)


def build_checked(stage, *flags):
    path = stage.top / "checked"
    run([need("gcc"), "-pthread", f"-I{ROOT}/include", *flags, SOURCES / "checked.c", "-o", path])
    return path


@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined", "leak"])
def test_a_sanitized_host(stage, sanitizer):
    checked = build_checked(stage, f"-fsanitize={sanitizer}")
    compare(stage, [checked])
    compare(stage, [checked], sample=1000)


def test_address_sanitizer_still_finds_faults_under_evtap_run(stage):
    command = [EVTAP, "run", "--", build_checked(stage, "-fsanitize=address")]
    assert run(command).stdout == "worked\n" * 3
    assert "heap-buffer-overflow" in run([*command, "overflow"], status=1).stderr


def test_a_host_under_valgrind(stage):
    compare(stage, [need("valgrind"), "-q", "--error-exitcode=9", build_checked(stage)])


def test_a_python_host(stage):
    compare(stage, [sys.executable, SOURCES / "host.py"], status=7)


def test_a_go_host_leaves_a_snapshot(stage):
    path = stage.top / "go-host"
    run([need("go"), "build", "-o", path, SOURCES / "host.go"],
        env={**os.environ, "CGO_CFLAGS": f"-I{ROOT}/include", "GOCACHE": str(BUILD / "go-cache"),
             "GOPROXY": "off"})
    compare(stage, [path], sample=1000)
    compare(stage, [path])
    snapshot, = Path().glob("go-host.*.eventlog")
    assert spans(totals(snapshot))["work"]["count"] == 400


def start_resting(stage, steps, before=""):
    """Returns once the host has reached its step `rest`."""
    folder = stage.enter_new_folder()
    started = stage.start([stage.steps, *steps.split()], stage.tracing(out=folder), before.split())
    while (line := started.stdout.readline()) != "resting\n":
        assert line == "worked\n"
    return started


@pytest.mark.parametrize("way", ["segv", "abort", "kill"])
def test_a_host_that_crashes_leaves_a_snapshot(stage, way):
    stage.finish(start_resting(stage, f"work open-span rest end:{way}"))
    stage.expect_nothing_left()
    snapshot, = Path().glob("steps.*.eventlog")
    assert spans(totals(snapshot))["work"]["count"] == 100
    assert "unfinished" in next(Path().glob("steps.*.totals.txt")).read_text()


def test_the_files_are_complete_when_the_host_has_exited(stage):
    assert start_resting(stage, "work rest work").communicate("")[0] == "worked\n"
    names = os.listdir()
    assert {name.split(".", 3)[-1] for name in names} \
        == {"start", "eventlog", "totals.txt", "timed.svg"}


@pytest.mark.parametrize("fate", ["killed", "stopped"])
def test_a_host_runs_on_without_its_collector(stage, fate):
    started = start_resting(stage, "work rest flood child work")
    collector = stage.collector()
    if fate == "killed":
        os.kill(collector, signal.SIGKILL)
        wait_for(lambda: state(collector) == "Z")
    else:
        halt(collector)
    print(file=started.stdin, flush=True)
    started.wait(PATIENCE_S)
    os.kill(collector, signal.SIGCONT)  # A stopped collector cannot close its copy of stderr.
    outcome, said = stage.finish(started)
    assert outcome == (0, "worked\nchild's status 0\nworked\n", [])
    assert any("collector has ended or is stopped" in line for line in said)
    stage.expect_nothing_left()


def test_the_collector_holds_no_pipe_of_the_hosts_open(stage):
    started = start_resting(stage, "work rest close-from:1 nap:60000")
    stage.collector()
    started.stdin.close()
    assert (started.stdout.read(), started.stderr.read(), started.poll()) == ("", "", None)


@needs_root
def test_the_collector_of_a_real_time_host_has_ordinary_priority(stage):
    started = start_resting(stage, "work rest", before="chrt --fifo 10")
    assert status_field(started.pid, "Threads") == "1"
    policies = set()
    for task in os.listdir(f"/proc/{stage.collector()}/task"):
        with contextlib.suppress(ProcessLookupError):  # a thread that had one job to do
            policies.add(os.sched_getscheduler(int(task)))
    assert policies == {os.SCHED_OTHER}


@needs_root
@pytest.mark.parametrize("step", ["drop-root", "drop-user-first", "drop-capabilities"])
def test_the_collector_keeps_no_privilege_that_the_host_gave_up(stage, step):
    started = start_resting(stage, f"work {step} work rest")
    collector = stage.collector()
    users, capabilities = (status_field(started.pid, name) for name in ("Uid", "CapPrm"))

    def has_no_more(task):
        return status_field(task, "Uid") == users and \
            not int(status_field(task, "CapPrm"), 16) & ~int(capabilities, 16)

    wait_for(lambda: all(map(has_no_more, os.listdir(f"/proc/{collector}/task"))), PATIENCE_S)


@needs_root
def test_the_collector_follows_its_host_into_a_jail(stage):
    started = start_resting(stage, "work chroot work rest")
    wait_for(lambda: os.path.samefile(f"/proc/{stage.collector()}/root", "start/jail"), PATIENCE_S)
    assert spans(totals(started.pid))["work"]["count"] == 200
    assert stage.finish(started)[0] == (0, "", [])
    assert os.listdir() == ["start"]
