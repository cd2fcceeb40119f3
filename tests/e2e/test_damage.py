"""Logs that are cut, damaged, oddly laid out or changing, and files that are no logs."""
import bz2
import gzip
import json
import os
import random
import re
import signal
import struct
import subprocess
from pathlib import Path

import pytest

from harness import EVTAP, evtap, haskell, not_sanitized, run, spans, state, totals, wait_for
from simulation import Simulation
from synthetic import END, FINISHED, GLOBAL, VARIABLE, Log

MARKER = 24


def jobs(count, caps=1, sizes=None):
    """On each capability, so many spans of 5 ns."""
    log = Log(sizes)
    for cap in range(caps):
        log.run(1, cap + 1, cap)
        for n in range(1, count + 1):
            log.span(10 * n, 10 * n + 5, "job", cap)
    return log


def totals_of(data, **options):
    Path("given.eventlog").write_bytes(data)
    return totals("given.eventlog", **options)


def job_count(figures):
    return spans(figures).get("job", {"count": 0})["count"]


def without_events(figures):
    return {key: value for key, value in figures.items() if key != "events"}


def test_a_log_cut_at_any_byte_gives_every_whole_event():
    log = jobs(3, caps=2)
    log.sizes = {kind: log.sizes[kind] for kind in (1, 18, 19)}
    data = log.bytes(per_block=4)
    ends, at = [], len(log.header())
    while data[at:] != END:
        kind, _, size = struct.unpack_from(">HQH", data, at)
        at += {1: 14, 18: MARKER, 19: 12 + size}[kind]
        ends += [at] * (kind != 18)
    for size in range(1, len(data)):
        figures = totals_of(data[:size], status=3)
        assert (figures["events"], figures["cut"], figures["lost_bytes"]) == (
            sum(end <= size for end in ends), True, 0), size
        assert job_count(figures) == data[:size].count(b"STOP job"), size


def test_a_killed_program_leaves_a_partial_report(spawn):
    program = haskell("tests/programs/collect.hs", "-eventlog", "-rtsopts")
    process = spawn([program, 10**9, "+RTS", "-l", "-A64k", "-olkilled.eventlog"])
    log = Path("killed.eventlog")
    wait_for(lambda: log.exists() and log.stat().st_size > 1 << 20)
    process.kill()
    process.wait()
    figures = totals("killed.eventlog", status=3)
    assert spans(figures)["fib"]["count"] == log.read_bytes().count(b"STOP fib")
    assert figures["cut"] and figures["gc"]["count"] > 0
    assert "cut short" in evtap("snapshot", "killed.eventlog", status=3).stderr


@pytest.mark.parametrize("garbage", [b"\x03\x00", b"\xff\xff", bytes(20), b"\0\x13" + b"\x7f" * 8])
def test_garbage_in_a_block_costs_the_rest_of_that_block(garbage):
    log = jobs(30)
    blocks = log.blocks(per_block=20)
    at = MARKER + 20 + 21 + 20
    offset, skipped = len(log.header() + blocks[0]) + at, len(blocks[1]) - at
    blocks[1] = blocks[1][:at] + garbage + blocks[1][at + len(garbage):]
    figures = totals_of(log.header() + b"".join(blocks) + END, status=3)
    assert (figures["events"], figures["lost_bytes"], figures["cut"]) == (61 - 17, skipped, False)
    assert (job_count(figures), spans(figures)["job"]["max_ns"]) == (21, 5)
    for command in ("totals", "snapshot"):
        assert f"skipped {skipped} damaged bytes at offset {offset}" in evtap(
            command, "given.eventlog", status=3).stderr


@pytest.mark.parametrize("missing", [3, 100])
def test_bytes_missing_from_a_block_do_not_cost_the_next(missing):
    log = jobs(50, caps=2)
    blocks = log.blocks(per_block=20)
    at = MARKER + 20
    blocks[2] = blocks[2][:at] + blocks[2][at + missing:]
    figures = totals_of(log.header() + b"".join(blocks) + END, status=3)
    assert (figures["events"], figures["lost_bytes"]) == (202 - 19, len(blocks[2]) - at)


@pytest.mark.parametrize("at, garbage", [
    (0, b"\x03\x00"), (0, b"\xff\xff"), (0, bytes(MARKER)), (0, b"\xa5" * MARKER),
    (10, bytes(4)), (10, b"\x7f\xff\xff\xff"), (10, struct.pack(">I", 100)),
    (10, struct.pack(">I", 600)), (2, b"\x7f"), (14, b"\x7f"), (14, bytes(8)),
])
def test_a_damaged_marker_costs_no_more_than_its_block(at, garbage):
    log = jobs(50, caps=2)
    blocks = log.blocks(per_block=20)
    blocks[2] = blocks[2][:at] + garbage + blocks[2][at + len(garbage):]
    figures = totals_of(log.header() + b"".join(blocks) + END, status=None)
    assert figures["events"] >= 202 - 20 and not figures["cut"]
    assert figures["complete"] == (figures["events"] == 202) == (not figures["notices"])
    assert figures["lost_bytes"] <= len(blocks[2])
    assert (figures["end_ns"], spans(figures)["job"]["max_ns"]) == (505, 5)
    assert figures["late_events"] == 0


def test_a_marker_that_closes_at_the_end_of_time_does_not_date_later_damage():
    log = jobs(50)
    blocks = log.blocks(per_block=20)
    blocks[0] = blocks[0][:14] + b"\xff" * 7 + b"\0" + blocks[0][22:]
    blocks[2] = END + blocks[2][len(END):]
    assert totals_of(log.header() + b"".join(blocks) + END, status=3)["end_ns"] == 505
    evtap("report", "given.eventlog", "--html", status=3)


def test_sizes_come_from_the_header():
    def log_of(sizes):
        log = jobs(2, sizes=sizes).stop(30, 1).gc(40, 50)
        return log.event(51, 53, struct.pack(">IHQ", 0, 1, 700))

    usual = totals(log_of({}).save())
    assert (usual["heap"]["copied_bytes"], usual["threads"][0]["run_ns"]) == (700, 29)
    assert totals(log_of({1: 12, 2: 30, 9: 3, 10: 1, 53: 90}).save()) == usual
    assert totals(log_of({2: 6, 53: 50}).save()) == usual
    strange = log_of({777: 5, 778: VARIABLE}).event(51, 777)
    strange.event(51, 778, b"\0\x12\xff\xff" * 9000)
    assert without_events(totals(strange.save())) == {
        **without_events(usual),
        "notices": ["skipped 2 events of a type that this version of evtap does not know"]}


@pytest.mark.parametrize("extra", [0, 1])
def test_info_tables_whose_length_is_one_too_many(extra):
    log, payload = Log(), bytes(8) + b"name\x0015\0type\0label\0Main\0Main.hs:1\0"
    for n in range(1, 3001):
        log.raw(n, struct.pack(">HQH", 169, n, len(payload) + extra) + payload, GLOBAL)
    assert totals(log.span(4000, 4005, "job").save(per_block=2000))["events"] == 3002


def test_a_capability_whose_only_block_comes_last():
    log = Simulation(2).log
    expected = totals(log.save(per_block=10))
    late = Log()
    late.buffers = {0: log.buffers.pop(0)}
    data = log.header() + b"".join(log.blocks(10) + late.blocks(10**9)) + END
    assert totals_of(data) == expected


@pytest.mark.parametrize("ending, status", [(END, 0), (b"", 3)])
def test_a_restart_with_a_second_header(ending, status):
    first = jobs(2).say(100, "START long").bytes()[:-2] + ending
    second = Log({1: 8}).run(200, 1).span(210, 215, "job").say(300, "STOP long").bytes()
    figures = totals_of(first + second, status=status)
    assert (job_count(figures), figures["events"], figures["end_ns"]) == (3, 10, 300)
    assert spans(figures)["long"]["count"] == 0  # it may have ended while nothing was logged
    assert totals("given.eventlog", "--last", "95ns", status=None)["events"] == 3


def test_very_many_tiny_blocks_on_64_capabilities():
    log = jobs(900, caps=64)
    expected = totals(log.save())
    assert (job_count(expected), spans(expected)["job"]["active_ns"]) == (64 * 900, 5 * 900)
    assert len(expected["capabilities"]) == 64
    assert totals(log.save(per_block=1)) == expected


def test_capabilities_with_gaps_between_their_numbers_are_all_counted():
    log = Log()
    for thread, cap in enumerate([30_000, 2, 65_000, 0, 7], 1):
        log.create(thread * 100, thread, cap).run(thread * 100, thread, cap)
        log.stop(thread * 101, thread, cap=cap)
    assert [(row["number"], row["run_ns"]) for row in totals(log.save())["capabilities"]] == [
        (0, 4), (2, 2), (7, 5), (30_000, 1), (65_000, 3)]


@not_sanitized("its shadow memory counts as data")
def test_memory_and_reports_stay_small_with_very_many_threads_and_info_tables():
    count, table = 500_000, bytes(8) + b"name\x0015\0type\0label\0Main\0Main.hs:1\0"
    with open("many.eventlog", "wb") as file:
        file.write(Log().header())
        for first in range(1, count, 1000):
            log = Log()
            for n in range(first, first + 1000):
                log.event(10 * n, 169, table, GLOBAL).run(10 * n, n)
                log.span(10 * n + 1, 10 * n + 6, f"{n} job").stop(10 * n + 7, n, FINISHED)
            file.writelines(log.blocks(per_block=4000))
        file.write(END)
    limited = ["sh", "-c", 'ulimit -d 49152 && exec "$0" "$@" many.eventlog', EVTAP]
    figures = json.loads(run([*limited, "totals", "--json"]).stdout)
    assert job_count(figures) == sum(row["folded"] or 1 for row in figures["threads"]) == count
    for name in run([*limited, "snapshot"]).stdout.split():
        assert os.path.getsize(name) < 1 << 20
    run(["prlimit", f"--data={192 << 20}", EVTAP, "report", "--html", "many.eventlog", "-opage"])
    assert os.path.getsize("page") < 6 << 20


def test_no_output_shows_the_environment():
    log = jobs(1).event(2, 30, b"\0\0\0\0prog\0", GLOBAL)
    log = log.event(3, 31, b"\0\0\0\0TOKEN=hunter2\0", GLOBAL).save()
    outputs = [evtap(*words).stdout for words in (
        ("totals", log), ("totals", log, "--json"), ("diff", log, log),
        ("diff", log, log, "--json"), ("dump", log), ("check", log))]
    for words in (("snapshot", "--html"), ("report",), ("report", "--html"),
                  ("report", "--chrome"), ("record", "-o", "copy.eventlog")):
        evtap(*words, log)
    written = [path for path in Path().iterdir() if path != log]
    assert {path.suffix for path in written} == {".svg", ".txt", ".html", ".json", ".eventlog"}
    outputs += [path.read_text(errors="replace") for path in written]
    assert "prog" in outputs[0] and not any("hunter2" in output for output in outputs)


SMALL = jobs(3).bytes()


@pytest.mark.parametrize("data, cause", [
    (b"", "it is empty"), (gzip.compress(b""), "it is empty"), (bz2.compress(SMALL), "bzcat"),
    (b"\x7fELF\2\1", "a program"),
    (b"Event Types:\n", "ghc-events"), (b"[INFO] up\n", "be text"), (bytes(99), "zeros"),
    (b'{"schema": 1}', "JSON"), (b"<?xml?><svg", "SVG"),
    (b"starting\n" + SMALL, "other bytes before it"), (jobs(3).blocks()[0], "without their header"),
    (SMALL.decode("latin-1").encode("utf-16"), "as UTF-16"), (b"hdrbhetbnonsense" * 9, "header"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_file_that_is_no_eventlog_is_named(data, cause):
    Path("a.file").write_bytes(data)
    for result in (evtap("totals", "a.file", status=1, text=False),
                   evtap("snapshot", "-", status=1, text=False, input=data)):
        assert cause in result.stderr.decode() and not result.stdout


def test_pipes_and_fifos_give_what_the_file_does(spawn):
    log = jobs(5000, caps=2).save()
    expected = totals(log, "--last", "1us")
    os.mkfifo("a.fifo")
    spawn(["cp", log, "a.fifo"])
    assert totals("a.fifo", "--last", "1us") == expected
    for script in ('cat $1 | "$0" $2 -', '"$0" $2 - <$1', '"$0" $2 <(cat $1)',
                   'cat $1 | "$0" $2 /dev/stdin'):
        result = run(["bash", "-c", script, EVTAP, log, "totals --json --last 1us"])
        assert (json.loads(result.stdout), result.stderr) == (expected, "")


def test_progress_shows_on_a_terminal_and_is_then_wiped(terminal):
    data = jobs(100000).bytes()
    os.mkfifo("slow.fifo")
    terminal.start(EVTAP, "totals", "slow.fifo", size=(100, 40))
    with open("slow.fifo", "wb", buffering=0) as fifo:
        pieces = (data[at:at + 16384] for at in range(0, len(data), 16384))
        terminal.wait(lambda _: fifo.write(next(pieces)) and "reading slow" in terminal.screen())
        fifo.writelines(pieces)
    assert terminal.status() == 0
    assert "100,000" in terminal.screen() and "reading" not in terminal.screen()


def stop_early(process, size):
    """Whether it could be stopped after its first reads, and with a fifth of `size` to go."""
    def bytes_read():
        try:
            return int(re.search(r"rchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1])
        except PermissionError:  # it has ended
            return size

    while bytes_read() < 1 << 20 and state(process.pid) != "Z":
        continue
    os.kill(process.pid, signal.SIGSTOP)  # send_signal() would reap it, if it has ended
    change = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    return change.si_code == os.CLD_STOPPED and bytes_read() < size * 0.8


@pytest.mark.parametrize("change", ["shrink", "grow"])
def test_a_file_that_changes_while_it_is_read(spawn, change):
    log, copies = Log().span(5, 5, "job"), 2_000_000
    body = b"".join(data for _, data in log.buffers[0]) * (copies // 100)
    block = struct.pack(">HQIQH", 18, 5, MARKER + len(body), 5, 0) + body
    data = log.header() + block * 100
    Path("a.eventlog").write_bytes(data)

    def stopped_reader():
        reader = spawn([EVTAP, "totals", "--json", "a.eventlog"], stdout=subprocess.PIPE)
        return reader if stop_early(reader, len(data)) else reader.kill()

    process = wait_for(stopped_reader)
    with open("a.eventlog", "ab") as file:
        if change == "grow":
            file.write(block + END)
        else:
            file.truncate(len(log.header()) + 90 * len(block))
    process.send_signal(signal.SIGCONT)
    figures = json.loads(process.communicate()[0])
    assert (process.returncode, figures["cut"]) == (3, True)
    assert job_count(figures) == (copies if change == "grow" else copies * 9 // 10)


def test_random_damage_gives_a_result_or_an_error():
    log, chance = Simulation(3).log, random.Random(3)
    for _ in range(60):
        data = bytearray(log.bytes(per_block=50))
        for _ in range(chance.choice((1, 5, 50))):
            at = chance.randrange(len(log.header()), len(data))
            data[at:at + chance.randrange(9)] = chance.randbytes(chance.randrange(9))
        Path("a.eventlog").write_bytes(data)
        for command in ("totals", "snapshot"):
            assert evtap(command, "a.eventlog", status=None).returncode in (0, 3)
