"""Eventlogs that arrive on sockets, in pipes and in growing files."""
import itertools
import json
import os
import signal
import socket
import struct
import threading
from pathlib import Path

import pytest

from ghc_figures import last_snapshot
from harness import EVTAP, PIPES, evtap, free_port, preloaded, run, scenes, spans, totals
from hosting import finish
from synthetic import END, S, Log


def pieces(data):
    sizes, at = itertools.cycle([1, 7, 23, 1, 4099, 2, 65537]), 0
    while at < len(data):
        yield data[at:(at := at + next(sizes))]


def serve(*connections, host=None, port=0):
    """Gives each client in turn some bytes, or what an iterator yields. Returns the TARGET."""
    if host:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            server = socket.create_server((host.strip("[]"), port), family=family)
        except OSError:
            pytest.skip(f"cannot listen on {host}")
    else:
        server = socket.create_server("s.sock", family=socket.AF_UNIX)

    def send():
        with server:
            for data in connections:
                with server.accept()[0] as client:
                    for piece in pieces(data) if isinstance(data, bytes) else data:
                        client.sendall(piece)

    target = f"tcp:{host}:{server.getsockname()[1]}" if host else "unix:s.sock"
    threading.Thread(target=send, daemon=True).start()
    return target


def over_a_period(command, *connections):
    """Runs with --for, and longer each time, until it has come back for more within the period."""
    def signal_of(event):
        event.set()
        yield b""

    for seconds in (1, 4, 16, 64):
        came_back = threading.Event()
        target = serve(*connections, signal_of(came_back), host="127.0.0.1")
        result = evtap(*command, target, f"--for={seconds}s", status=None)
        if came_back.is_set():
            break
    assert result.returncode == 0, result.stderr
    return result.stdout


def jobs(start, count, name="job"):
    log = Log().run(start, 1)
    for i in range(count):
        log.span(start + 100 * i + 10, start + 100 * i + 60, name)
    return log


def allocated(log, time, total):
    return log.event(time, 53).event(time, 49, struct.pack(">IQ", 0, total))


def unfinished(log):
    return log.bytes()[:-len(END)]


@pytest.mark.parametrize("host", [None, "127.0.0.1", "[::1]"])
def test_a_relayed_log_gives_the_totals_of_its_file(host):
    run([scenes(), *"work 20000 nap requests 50 +RTS -N2 -l -olreal.eventlog".split()])
    relayed = totals(serve(Path("real.eventlog").read_bytes(), host=host))
    saved = totals("real.eventlog")
    assert spans(saved)["work"]["count"] == 40000
    for key in ("spans", "gc", "heap", "events", "late_events", "start_ns", "end_ns"):
        assert relayed[key] == saved[key], key


@pytest.mark.parametrize("host", [None, "127.0.0.1"])
def test_the_setting_lines_a_running_program_up_with_its_c_spans(spawn, host):
    port = free_port()
    address = f"tcp:{host}:{port}" if host else "unix:s.sock"
    os.mkfifo("log")
    process = spawn([scenes(), *"work 20000 mixed nap +RTS -N2 -l -ollog".split()],
                    env=preloaded(eventlog=address, record="r.eventlog"), **PIPES)
    with open("log", "rb", buffering=0) as log:
        serve(iter(lambda: log.read(4099), b""), host=host, port=port)
        assert finish(process) == ""
    found = spans(totals("r.eventlog"))
    assert found["work"]["count"] == 40000
    assert found["from C"]["count"] == found["from Haskell"]["count"] == 200


def test_a_gap_makes_no_span_and_no_burst():
    before = allocated(allocated(jobs(9 * S, 3), 9 * S + 500, 10**9), 9 * S + 600, 10**9 + 5)
    before.say(9 * S + 700, "START torn")
    after = allocated(allocated(jobs(10 * S, 4), 10 * S + 500, 2 * 10**9), 10 * S + 600,
                      2 * 10**9 + 7).say(10 * S + 700, "STOP torn")
    figures = json.loads(over_a_period(["totals", "--json"], unfinished(before), after.bytes()))
    assert spans(figures)["job"]["count"] == 7
    assert spans(figures)["torn"]["count"] == 0
    assert figures["heap"]["allocated_bytes"] == 12
    assert "was interrupted" in str(figures["notices"])
    assert S <= figures["end_ns"] - figures["start_ns"] < 2 * S


def test_a_restart_adds_its_run_and_a_repeat_adds_nothing():
    first = allocated(jobs(1000, 3), 5 * S, 900).bytes()
    second = allocated(jobs(2000, 4), 9000, 50).bytes()
    figures = json.loads(over_a_period(["totals", "--json"], first, first, second))
    assert (spans(figures)["job"]["count"], spans(figures)["job"]["total_ns"]) == (7, 350)
    assert figures["heap"]["allocated_bytes"] == 950
    assert figures["late_events"] == 0


def test_reading_resumes_after_garbage():
    garbage = b"hdr\0\x12\xff\xff" * 1000
    data = unfinished(jobs(1000, 3)) + garbage + jobs(9000, 4).blocks()[0] + END
    result = evtap("totals", "--json", serve(data), status=None)
    assert result.returncode and f"leaves out {len(garbage)} bytes" in result.stderr
    assert spans(json.loads(result.stdout))["job"]["count"] == 7


def test_an_interrupt_gives_the_figures_so_far(spawn):
    done = threading.Event()
    target = serve(itertools.chain([unfinished(jobs(1000, 3))], iter(done.wait, True)))
    process = spawn([EVTAP, "totals", "--json", target], **PIPES)
    assert "Ctrl-C" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert spans(json.load(process.stdout))["job"]["count"] == 3
    done.set()


def two_capabilities(go):
    """A log, and its pieces. The second capability's block is of the past, and waits for `go`."""
    log = jobs(1000, 3).cap_create(1).cap_create(1, 1).say(2000, "the end")
    quiet = Log().run(1000, 2, cap=1).span(1005, 1105, "behind", cap=1)
    parts = [unfinished(log), quiet.blocks()[0] + END]

    def held_back():
        yield parts[0]
        go.wait()
        yield parts[1]

    return b"".join(parts), held_back()


def test_totals_wait_for_a_block_that_comes_late(spawn):
    go = threading.Event()
    whole, parts = two_capabilities(go)
    process = spawn([EVTAP, "totals", "--json", serve(parts)], **PIPES)
    assert "Ctrl-C" in process.stderr.readline()
    go.set()
    figures = json.load(process.stdout)
    assert figures["spans"] == totals("-", input=whole, text=False)["spans"]
    assert (spans(figures)["behind"]["total_ns"], figures["late_events"]) == (100, 0)


def test_top_goes_on_without_a_quiet_capability_and_counts_its_block_as_late(terminal):
    go = threading.Event()
    terminal.start(EVTAP, "top", serve(two_capabilities(go)[1]), "-d", "50ms", size=(160, 24),
                   until=r"^ job +\S+ +3 ")
    go.set()
    terminal.wait(r"^ behind +\S+ +1 ")
    terminal.press("s", until="Wrote")
    assert "3 events arrived late" in last_snapshot()


def test_a_recording_of_a_socket_starts_at_its_first_event():
    over_a_period(["record", "-o", "r.eventlog"], jobs(1000, 3).bytes())
    assert spans(totals("r.eventlog"))["job"]["count"] == 3


def test_dump_reads_a_socket():
    assert evtap("dump", serve(jobs(1000, 3).bytes())).stdout.count("START job") == 3


def test_each_failure_names_its_cause():
    for target, cause in [("unix:none", "no such socket"), ("tcp:4242", "expected tcp:HOST:PORT"),
                          (f"tcp:127.0.0.1:{free_port()}", "nothing is listening"),
                          (serve(b"", host="127.0.0.1"), "without sending"),
                          (serve([b"220 mail is ready\r\n"]), "eventlog: it seems to be text")]:
        result = evtap("totals", target, status=None)
        assert result.returncode and cause in result.stderr


def test_top_follows_a_file_that_grows_and_is_written_anew(terminal):
    with open("g.eventlog", "wb", buffering=0) as file:
        file.write(unfinished(jobs(1000, 3, "early")))
        terminal.start(EVTAP, "top", "g.eventlog", until="early")
        file.write(jobs(9000, 3, "later").blocks()[0])
        terminal.wait("later")
    jobs(2000, 50, "rewritten").save("g.eventlog")
    terminal.wait("rewritten")
    jobs(3000, 3, "replaced").save().rename("g.eventlog")
    terminal.wait("replaced")


def test_top_follows_a_recording_in_a_pipe(terminal, spawn):
    process = spawn([scenes(), *"wait nap wait".split()], env=preloaded(), **PIPES)
    process.stdout.readline()
    terminal.start("sh", "-c", f"{EVTAP} record {process.pid} -o - | {EVTAP} top -", until="F1")
    process.stdin.write("\n")
    process.stdin.flush()
    terminal.wait("nap")
    process.communicate("\n")
    terminal.wait("EXITED")
