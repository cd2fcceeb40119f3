"""The manual's limits, under a cap on memory; other users; and a disk that fills."""
import json
import os
import stat
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import EVTAP, LIBRARY, ROOT, complaints, evtap, preloaded, run, spans, totals, wait_for
from hosting import (HOST, files, finish, needs_root, plain_build, resume, run_host, start_host,
                     status_field, work_count)
from synthetic import END, GLOBAL, SPAN_BEGIN, SPAN_END, Log

STRANGER = 54321


def capped(megabytes, *words, **options):
    return run(["prlimit", f"--data={megabytes << 20}", EVTAP, *words], **options)


def capped_totals(megabytes, log):
    return json.loads(capped(megabytes, "totals", "--json", log).stdout)


@plain_build
def test_a_log_that_passes_four_gigabytes_is_read_in_little_memory():
    """Most of it is holes. Zeros read as events of type 0, which this header makes very long."""
    blocks, each, size = 70, 1000, 65000
    with open(os.memfd_create("log"), "wb") as file:
        file.write(Log({0: size - 10}).header())
        for _ in range(blocks):
            file.write(struct.pack(">HQIQH", 18, 0, 24 + each * size, 0, 0))
            file.seek(each * size, os.SEEK_CUR)
        assert file.tell() > 1 << 32
        file.write(Log().span(1, 6, "job").blocks()[0] + END)
        file.flush()
        figures = capped_totals(32, f"/proc/{os.getpid()}/fd/{file.fileno()}")
    assert (spans(figures)["job"]["total_ns"], figures["events"]) == (5, blocks * each + 2)


@plain_build
def test_high_site_numbers_fold_into_one_name():
    log = Log().site(1, 7, "low").site(2, (1 << 22) - 1, "high")
    for n, site in enumerate((7, (1 << 22) - 1, (1 << 22) + 7, (1 << 32) - 1)):
        log.native(10 * n + 3, SPAN_BEGIN, 1, site).native(10 * n + 4, SPAN_END, 1, site)
    found = spans(capped_totals(16, log.save()))
    assert {name: row["count"] for name, row in found.items()} == {"low": 1, "(other sites)": 3}


@plain_build
def test_the_longest_sites_fold_before_they_fill_memory():
    log = Log()
    for n in range(1, 1900):
        log.event(n, 901, struct.pack(">II", n, 1) + b"job\0\0" + b"f" * 65000 + b"\0", GLOBAL)
    log.native(2000, SPAN_BEGIN, 1, 1899).native(2001, SPAN_END, 1, 1899)
    assert list(spans(capped_totals(112, log.save(per_block=16)))) == ["(other sites)"]


@plain_build
def test_spans_nested_past_the_limit_lose_only_the_outermost():
    depth, log = 70000, Log().site(1, 1, "deep")
    for n in range(2 * depth):
        log.native(n + 2, SPAN_BEGIN if n < depth else SPAN_END, 1, 1)
    assert spans(capped_totals(32, log.save()))["deep"]["count"] == 65536


@plain_build
def test_the_longest_names_fold_before_they_fill_memory():
    log = Log().run(1, 1)
    for n in range(700):
        log.span(10 * n + 2, 10 * n + 5, f"n{n:060000}")
    found = spans(capped_totals(160, log.save(per_block=16)))
    assert sum(row["count"] for row in found.values()) == 700
    assert found["(other names)"]["count"] > 100


def counts_after(statements):
    """Of the spans of a C program in "f.c"."""
    run(["cc", f"-I{ROOT / 'include'}", "-xc", "-", "-o", "long"],
        input=f'#include <evtap.h>\n#line 1 "f.c"\nint main(void) {{ {statements} }}')
    run(["./long"], env=preloaded(record="run.eventlog"))
    return {name: row["count"] for name, row in spans(totals("run.eventlog")).items()}


def test_a_text_is_cut_after_1024_bytes():
    """A start's label has 1,018 of them, and a stop's one more."""
    fits, cut = "a" * 1018, "b" * 1018
    texts = [f"START {fits}", f"STOP {fits}", f"START {cut}{'c' * 9000}", f"STOP {cut}"]
    assert counts_after("".join(f'evtap_trace("{text}");' for text in texts)) == {fits: 1, cut: 1}


def test_a_site_keeps_its_name_up_to_8192_bytes():
    name = "n" * (8192 - len("\0io\0f.c\0"))
    assert counts_after("".join(f'{{ EVTAP_SCOPE_IN("io", "{each}"); }}'
                                for each in (name, name + "x", name + "y"))) == {
        name: 1, "(other sites)": 2}


@plain_build
def test_an_endless_script_is_refused():
    log = Log().span(1, 2, "job").save()
    assert "larger than 1 MiB" in capped(32, "report", log, "--script-totals", "/dev/zero",
                                         status=1).stderr


@plain_build
def test_one_cpu_and_a_light_load_touch_little_of_the_rings(spawn):
    last = max(os.sched_getaffinity(0))
    host = start_host(spawn, "spans", 1000, "rest", before=["taskset", "-c", last])
    assert work_count(host.pid) == 1000
    assert int(status_field(host.pid, "RssAnon")) < 3000  # kB; the rings have 16 MiB
    assert finish(host) == ""


@plain_build
def test_a_fork_waits_while_we_load_a_locale(spawn):
    slow = HOST.with_name("libslow_locale.so")
    os.symlink(HOST, "h\u00f6st")
    host = spawn(["./h\u00f6st", "raise", 1, "rest", "fork", "rest"], stdin=subprocess.PIPE,
                 stdout=subprocess.PIPE, env={**preloaded(), "LD_PRELOAD": f"{slow} {LIBRARY}"})
    host.stdout.readline()
    wait_for(lambda: Path("loading").exists() or list(Path().glob("*.svg")))
    resume(host)
    assert not Path("loading").exists()


def test_every_file_of_a_process_is_private_and_free_of_its_environment(spawn, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    host = start_host(spawn, "spans", 2, "rest", before=["sh", "-c", 'umask 0; exec "$@"', "-"],
                      html=1, out="own", record="own.eventlog")
    evtap("snapshot", host.pid, "--html", "-o", "asked", umask=0)
    evtap("record", host.pid, "--for=10ms", "-o", "asked.eventlog", umask=0)
    assert finish(host) == ""
    made = list(Path().rglob("*"))
    assert len(made) == 2 * (1 + 4 + 1)
    assert not any(path.stat().st_mode & 0o77 for path in made)
    assert not any(b"hunter2" in path.read_bytes() for path in made if path.is_file())


def plant(target, name):
    os.chmod(".", 0o1777)
    os.symlink(target, name)
    os.lchown(name, STRANGER, STRANGER)


@needs_root
def test_a_planted_link_does_not_move_the_snapshots():
    os.mkdir("theirs")
    plant("theirs", "out")
    assert "Permission denied" in run_host("spans", 1, out="out").stderr
    evtap("snapshot", Log().span(1, 2, "job").save(), "-o", "out/", status=1)
    assert files("theirs") == []
    os.lchown("out", 0, 0)
    assert complaints(run_host("spans", 1, out="out").stderr) == "" and files("theirs")


@needs_root
@pytest.mark.parametrize("command", [["record"], ["report", "--html"], ["report", "--chrome"]])
def test_a_planted_link_to_a_terminal_is_replaced(command):
    theirs, terminal = os.openpty()
    plant(os.ttyname(terminal), "result")
    evtap(*command, Log().span(1, 2, "job").save(), "-o", "result", timeout=10)
    os.close(theirs)
    os.close(terminal)
    assert stat.S_ISREG(os.lstat("result").st_mode)


@needs_root
def test_a_planted_fifo_gets_nothing_and_holds_nobody_up():
    log = Log().span(1, 2, "job").save()
    for name in ("theirs", f"{log}.html"):
        os.mkfifo(name)
        os.chown(name, STRANGER, STRANGER)
    assert "not permitted" in evtap("record", log, "-o", "theirs", status=1, timeout=10).stderr
    assert "not permitted" in run_host("spans", 1, record="theirs").stderr
    evtap("report", "--html", log, timeout=10)
    assert Path(f"{log}.html").is_file()


@pytest.mark.parametrize("command", [
    "report", "report --html -o page", "report --chrome -o trace", "snapshot --html"])
def test_a_disk_that_fills_leaves_only_whole_reports(command):
    log = Log().run(1, 1)
    for n in range(300):
        log.span(100 * n + 2, 100 * n + 50, f"job{n % 30}")
    log = log.save().resolve()
    isolated = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    if run([*isolated, "mount -t tmpfs none ."], status=None).returncode:
        pytest.skip("cannot mount a small file system")

    def written(size, status):
        with tempfile.TemporaryDirectory(dir=".") as kept:
            result = run([*isolated, f"mkdir -p small; mount -t tmpfs -o size={size} none small; "
                          f"cd small; {EVTAP} {command} {log} || s=$?; cp -r . ../{Path(kept).name}"
                          "; exit $s"], status=status)
            assert not status or "No space left" in result.stderr
            return {path.name: path.read_bytes() for path in Path(kept).iterdir()}

    whole = written("8m", 0)
    pages = sum((len(content) + 4095) // 4096 for content in whole.values())
    for size in {1, pages // 2, pages - 1}:
        assert written(size * 4096, 1).items() < whole.items()
