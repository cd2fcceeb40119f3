"""The findings as a classifier: each planted fault is named, and nothing else is blamed.

All scenes start with the first test. Those that mostly sleep run side by side.
"""
import contextlib
import re
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import (ROOT, free_port, haskell, is_listening, preloaded, program, run,
                     totals, wait_for)

ON_DEBIAN_13 = "VERSION_CODENAME=trixie" in Path("/etc/os-release").read_text()


class Fault(NamedTuple):
    """A finding of `kind` must match `culprit` and `cause`. Every finding must match `culprit`."""
    kind: str
    culprit: str
    cause: str = ""


# A scene is a language, the scene's name in planted.hs or planted.c, and any RTS flags.
FAULTS = {
    "hs unsafe-call -N2": Fault("stall", "`hasher`", "`hash`"),
    "hs tight-loop -N2": Fault("stall", "`solver`", "`solve`"),
    "hs background-call -N2": Fault("stall", "`indexer`"),
    "hs child": Fault("slow", "`request` 40", "`db`.*child thread"),
    "hs pool": Fault("slow", "`db`", "`request` 40.*worker-"),
    "hs safe-call": Fault("slow", "`resolve`", "foreign call"),
    "hs hot-code": Fault("slow", "`render`", "running"),
    "hs hand-over": Fault("slow", "`delivery` 40"),
    "hs convoy": Fault("convoy", "`reloader`", "MVar"),
    "hs lost-reply": Fault("stuck", "`request` 40"),
    "hs heap-leak": Fault("leak", "Live data"),
    "hs thread-leak": Fault("leak", "`poller-", "STM"),
    "hs grandchild": Fault("slow", "`request` 40", "`db`.*child thread"),
    "hs mvar-deadlock": Fault("deadlock", "`debit`.*`credit`|`credit`.*`debit`", "MVar"),
    "hs stm-deadlock": Fault("deadlock", "`debit`.*`credit`|`credit`.*`debit`", "STM"),
    "hs shared-thunk": Fault("contention", "`pricer`|`reprice`"),
    "hs large-batches -T -A1m": Fault("gc", r"\+RTS -A16m"),
    "hs large-cache -T": Fault("gc", r"\+RTS --nonmoving-gc"),
    "hs mostly-idle": Fault("gc", r"\+RTS -Iw60"),
    "c hot-code": Fault("slow", "`compress`", "running"),
    "c sleep": Fault("slow", "`back_off`", "nanosleep"),
    "c backend": Fault("slow", "`fetch`", r"\bread\b"),
    "c lock": Fault("slow", "`look_up`", "futex"),
    "c no-cpu": Fault("slow", "`request`", "runnable|for a CPU"),
    "c hand-over": Fault("slow", "`delivery` 40"),
    "c leak": Fault("leak", "Resident memory"),
}

HEALTHY = [
    "hs warm-up", "hs filling-cache", "hs step-in-load", "hs children", "hs idle-pool",
    "hs mixed-requests", "hs steady-hand-over", "hs small-batches",
    "c warm-up", "c idle-worker", "c steady", "debian pandoc", "debian hoogle",
]

# These keep a CPU busy, so they take turns.
BUSY = {"tight-loop", "hot-code", "shared-thunk", "large-batches",
        "large-cache", "small-batches", "no-cpu", "pandoc"}


class Outcome(NamedTuple):
    figures: dict
    was_starved: bool  # the machine kept it from a CPU for long enough to make it truly slow


@contextlib.contextmanager
def started(command, folder, environment):
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, cwd=folder,
                          stdout=subprocess.PIPE, env=environment, start_new_session=True) as host:
        try:
            yield host
        finally:
            host.terminate()


def is_starved(pid):
    """Whether its threads have waited for a CPU as long as a stall takes, as the kernel counts."""
    waited_ns = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            waited_ns += int((task / "schedstat").read_text().split()[1])
    return waited_ns > 100_000_000


def planted(command, folder, environment):
    def at_end():
        figures = totals(host.pid)
        return any(mark["name"] == "done" for mark in figures["marks"]) and figures

    with started(command, folder, environment) as host:
        assert host.stdout.readline() == b"done\n"
        outcome = Outcome(wait_for(at_end), is_starved(host.pid))
        host.communicate()
        return outcome


def pandoc(folder, environment):
    pages = [ROOT / "docs" / name for name in ("development.md", "figures.md", "commands.md")]
    run(["pandoc", *pages, "-o", "manual.html"], cwd=folder,
        env={**environment, "EVTAP_RECORD": "pandoc.eventlog"})
    return Outcome(totals(folder / "pandoc.eventlog"), False)


def hoogle(folder, environment):
    """Its server, which is asked for long enough to have trends."""
    (folder / "made.txt").write_text("@package made\n@version 1\nmodule Made\n" + "".join(
        f"-- | Converts.\nconvert{n} :: Item{n % 50} -> [a] -> Maybe a\n" for n in range(2000)))
    run(["hoogle", "generate", "--local=.", "--database=made.hoo"], cwd=folder)
    port = free_port()
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with started(["hoogle", "server", "--local", f"--port={port}", "--database=made.hoo",
                  "--quiet"], folder, environment) as host:
        wait_for(lambda: is_listening(port))
        end, number = time.monotonic() + 21, 0
        while time.monotonic() < end:
            number += 1
            with browser.open(f"http://127.0.0.1:{port}/?hoogle=convert{number}") as page:
                assert b"Made" in page.read()
            time.sleep(0.1)
        return Outcome(totals(host.pid), is_starved(host.pid))


def play(scene, folder):
    language, name, *flags = scene.split()
    environment = {name: value for name, value in preloaded().items()
                   if name != "GHCRTS" and not name.startswith("EVTAP_")}
    if language == "debian":
        return {"pandoc": pandoc, "hoogle": hoogle}[name](folder, environment)
    if language == "c":
        return planted([program("planted"), name], folder, environment)
    built = haskell("tests/programs/planted.hs", "-threaded", "-eventlog", "-rtsopts")
    return planted([built, name, "+RTS", *flags], folder, environment)


@pytest.fixture(scope="module")
def first_runs(request, tmp_path_factory):
    """The outcome to come of each scene that a test will ask for."""
    wanted = [item.callspec.params["scene"] for item in request.session.items
              if item.module is request.module]
    with ThreadPoolExecutor(len(wanted)) as together, ThreadPoolExecutor(1) as in_turn:
        yield {scene: (in_turn if scene.split()[1] in BUSY else together).submit(
                   play, scene, tmp_path_factory.mktemp("scene"))
               for scene in sorted(wanted) if ON_DEBIAN_13 or not scene.startswith("debian")}


def judge(scene, first_runs, is_right):
    """A starved scene has a fault that we did not plant. So it gets up to two more runs, alone."""
    outcome = first_runs[scene].result()
    for _ in range(2):
        if outcome.was_starved and not is_right(outcome.figures["findings"]):
            wait(first_runs.values())
            outcome = play(scene, Path.cwd())
    findings = outcome.figures["findings"]
    assert outcome.figures["events"] > 100 and not outcome.figures["lost_events"]
    assert is_right(findings), [f"{one['kind']}: {one['text']}" for one in findings]


@pytest.mark.parametrize("scene", FAULTS)
def test_a_planted_fault_is_named_and_no_victim_is(scene, first_runs):
    fault = FAULTS[scene]

    def names_it(one):
        return one["kind"] == fault.kind and re.search(fault.cause, one["text"])

    def blames_another(one):
        return not re.search(fault.culprit, one["text"]) or (
            one["kind"] in ("slow", "stuck") and one["span"] == "bystander")

    judge(scene, first_runs,
          lambda findings: any(map(names_it, findings)) and not any(map(blames_another, findings)))


@pytest.mark.parametrize("scene", HEALTHY)
def test_a_healthy_program_has_no_finding(scene, first_runs):
    if scene not in first_runs:
        pytest.skip("this is not Debian 13")
    judge(scene, first_runs, lambda findings: not findings)
