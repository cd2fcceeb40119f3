"""Keeps every hand-off between evtap's threads busy. CI also runs this under ThreadSanitizer."""
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from exporting import Exporter
from harness import EVTAP, PIPES, evtap, preloaded, program, run, scenes, spans, totals, wait_for
from hosting import finish
from parrot import say, say_span, start_parrot
from synthetic import Log


def count(target, name="job", **options):
    return spans(totals(target, **options)).get(name, {}).get("count", 0)


def test_clients_signals_triggers_and_recordings_at_once(spawn):
    with open("stderr", "w") as stderr:
        parrot = start_parrot(spawn, stderr=stderr, record="recording", every="50ms", keep=3,
                              trigger="job>1ns", html="on", out="first")
    pid = parrot.pid
    commands = [("totals", pid), ("totals", pid, "--for", "30ms"), ("set", pid, "out=second"),
                ("snapshot", pid, "-o", "asked"), ("record", pid, "--for", "50ms", "-o", "part"),
                ("set", pid, "flight=1MB"), ("set", pid, "out=first")]
    with ThreadPoolExecutor(len(commands)) as pool:
        for _ in range(4):
            # These two are killed while the session works for them.
            leaving = [spawn([EVTAP, "record", pid, "-o", os.devnull]),
                       spawn([EVTAP, "totals", pid, "--for", "1h"])]
            clients = [pool.submit(evtap, *command) for command in commands]
            say_span(parrot, "job", 5000)
            parrot.send_signal(signal.SIGUSR2)
            for client in clients:
                client.result()
            for client in leaving:
                client.kill()
    wait_for(lambda: count(pid) == 20000)
    parrot.communicate(timeout=60)
    assert parrot.returncode == 0
    assert count("recording") == 20000
    assert ".timed.svg" in Path("stderr").read_text()  # a trigger's line


def test_spans_of_several_threads_reach_a_client_that_waits_for_the_exit(spawn):
    host = spawn([program("native"), "four-threads"], env=preloaded(), **PIPES)
    assert host.stdout.readline().startswith("done")
    live = {name: row["count"] for name, row in spans(totals(host.pid)).items()}
    recorder = spawn([EVTAP, "record", host.pid, "-o", "recording"])
    wait_for(lambda: Path("recording").exists() and Path("recording").stat().st_size)
    assert finish(host) == ""
    assert recorder.wait(timeout=60) == 0
    assert live and totals("recording")["complete"]


def test_blocks_that_a_ghc_runtime_flushes(spawn):
    """Each capability fills its buffer once, which is too little to fill the queue.

    With idle GC, ThreadSanitizer would report a race in GHC's runtime, whose atomics it can't see.
    """
    process = spawn([scenes(), *"flood 60000 mixed wait +RTS -N2 -qg -A16m -I0".split()],
                    env=preloaded(), **PIPES)
    process.stdout.readline()
    wait_for(lambda: count(process.pid, "flood") == 120000)
    assert finish(process) == ""


def test_a_large_log_is_read_ahead_from_a_file_and_from_a_pipe():
    log = Log().cap_create(0).create(0, 7).run(0, 7)
    for start in range(10, 1500010, 10):
        log.span(start, start + 5, "job")
    path = log.save("large.eventlog")
    assert os.path.getsize(path) > 4 << 20
    assert count(path) == 150000
    run(["sh", "-c", 'cat "$1" | "$0" record - -o copy', EVTAP, path])
    assert count("copy") == 150000


def test_top_shows_two_processes_and_writes_a_snapshot(spawn, terminal):
    parrots = [start_parrot(spawn) for _ in range(2)]
    terminal.start(EVTAP, "top", *(parrot.pid for parrot in parrots))
    for parrot, name in zip(parrots, ("first", "second")):
        say(parrot, f"START {name}")
        terminal.wait(rf"^ {name} ")
    terminal.press("s", until="Wrote ")
    terminal.press("q")
    assert terminal.status() == 0


def test_metrics_are_scraped_by_several_clients_while_a_process_ends(spawn):
    parrots = [start_parrot(spawn) for _ in range(3)]
    exporter = Exporter(spawn, *(parrot.pid for parrot in parrots))
    with ThreadPoolExecutor(4) as pool:
        pages = [pool.submit(exporter.page) for _ in range(40)]
        for parrot in parrots:
            say_span(parrot, "job", 100)
        parrots[0].communicate(timeout=60)
        assert all(page.result() for page in pages)
    wait_for(lambda: [value for labels, value
                      in exporter.samples("evtap_span_duration_seconds_count")
                      if labels["span"] == "job"] == [100] * 3)
    exporter.process.terminate()
    assert exporter.process.wait(timeout=60) == 0
