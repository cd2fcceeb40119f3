"""A password in the arguments reaches no output, and a private log gives private files."""
import base64
import os
import re
import struct
import urllib.request
from pathlib import Path

import pytest

from harness import (EVTAP, PIPES, STATIC, evtap, free_port, haskell, is_listening, is_ready,
                     preloaded, run, scenes, spans, totals, wait_for)
from hosting import files, needs_root, plain_build
from synthetic import GLOBAL, Log

PASSWORD = "hunter2hunter2"
ARGUMENT = f"--db=postgres://app:{PASSWORD}@host"

FILE_COMMANDS = ["report", "report --html -o page.html", "report --chrome -o trace.json",
                 "snapshot --html -o saved", "record -o copy.eventlog"]


def holds_password(content):
    """Also looks inside base64, in which a page packs some of its data."""
    packed = re.findall(rb'"([A-Za-z0-9+/]{16,}={0,2})"', content)
    return any(PASSWORD.encode() in data for data in
               [content, *(base64.b64decode(text) for text in packed if len(text) % 4 == 0)])


def leaks():
    return {str(path) for path in Path().rglob("*")
            if path.is_file() and holds_password(path.read_bytes())}


def make_outputs(target, *options):
    for command in [*FILE_COMMANDS, "totals", "totals --json"]:
        period = ["--for=50ms"] if command.startswith("record") and isinstance(target, int) else []
        result = evtap(*command.split(), target, *period, *options)
        Path(f"{command}.out").write_text(result.stdout + result.stderr)


def log_with(*arguments):
    payload = struct.pack(">I", 0) + b"".join(word.encode() + b"\0" for word in arguments)
    return Log().event(1, 30, payload, GLOBAL).run(1, 1).span(2, 3, "job")


def greeter(*flags):
    return haskell("tests/programs/greeter.hs", "-eventlog", "-rtsopts", *flags)


def start_waiting(spawn, *before, after=(), **options):
    """The program takes scenes as arguments, and is ended before it reaches the password."""
    process = spawn([*before, scenes(), "work", 10, "wait", ARGUMENT, *after], **PIPES,
                    **options)
    process.stdout.readline()
    wait_for(lambda: is_ready(process.pid))
    return process


@pytest.mark.parametrize("given, kept", [
    ("./shop -p secret", "./shop"),
    ("shop a +RTS -N2 -A8m -RTS b +RTS -l", "shop +RTS -N2 -A8m -RTS +RTS -l"),
    ("shop +RTS -l --RTS +RTS -secret", "shop +RTS -l --RTS"),
    ("shop +RTS -l -- -secret +RTS -secret", "shop +RTS -l"),
    ("shop -- +RTS -secret", "shop"),
    ("shop +RTS -ol/home/ann/a.log -S/tmp/b -sstderr -po../c",
     "shop +RTS -ola.log -Sb -sstderr -poc"),
    (f"shop +RTS secret {ARGUMENT} -N", "shop +RTS -N"),
    ("+RTS -secret", "+RTS"),
])
def test_only_the_name_and_the_rts_flags_are_kept(given, kept):
    log = log_with(*given.split()).save()
    assert totals(log)["command"] == kept
    assert spans(totals(log))["job"]["count"] == 1
    assert totals(log, "--reveal")["command"] == given
    assert totals(log, env={**os.environ, "EVTAP_REVEAL": "1"})["command"] == given


def test_every_event_that_has_arguments_loses_them():
    log = log_with("shop", ARGUMENT)
    log.sizes[24] = log.sizes[30]
    log.event(4, 30, b"\0\0\0\0shop\0" + ARGUMENT.encode(), GLOBAL)
    log.event(5, 24, f"shop {ARGUMENT}".encode(), GLOBAL)
    evtap("record", log.save(), "-o", "copy.eventlog")
    assert leaks() == {"made.eventlog"}


def test_nothing_made_from_ghcs_own_log_has_the_password_but_a_dump():
    run([greeter(), ARGUMENT, "+RTS", "-l", "-hT", "-RTS"])
    make_outputs("greeter.eventlog")
    evtap("report", "--html", "greeter.hp", status=None)
    piped = evtap("record", "-", "-o", "-", input=Path("greeter.eventlog").read_bytes(), text=False)
    Path("piped.eventlog").write_bytes(piped.stdout)
    assert leaks() == {"greeter.eventlog"}
    assert totals("copy.eventlog", "--reveal")["command"] == f"{greeter()} +RTS -l -hT -RTS"
    assert ARGUMENT in evtap("dump", "greeter.eventlog").stdout
    make_outputs("greeter.eventlog", "--reveal")
    assert {"page.html", "copy.eventlog", "totals --json.out"} <= leaks()


def test_the_job_line_of_a_heap_profile_loses_its_arguments():
    Path("shop.hp").write_text(
        f'JOB "shop {ARGUMENT} +RTS -hc"\nDATE "today"\nSAMPLE_UNIT "seconds"\n'
        'VALUE_UNIT "bytes"\nBEGIN_SAMPLE 0.1\nmain\t100\nEND_SAMPLE 0.1\n')
    assert totals("shop.hp")["command"] == "shop +RTS -hc"
    assert ARGUMENT in totals("shop.hp", "--reveal")["command"]


@plain_build
def test_a_traced_process_keeps_no_password(spawn):
    process = start_waiting(spawn, env=preloaded(record="run.eventlog", out="out", html=1,
                                                 every="100ms"))
    make_outputs(process.pid, "--reveal")
    Path("dump.out").write_text(evtap("dump", process.pid).stdout)
    port = free_port()
    spawn([EVTAP, "metrics", process.pid, "--listen", f"127.0.0.1:{port}"], **PIPES)
    wait_for(lambda: is_listening(port))
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as answer:
        Path("metrics.out").write_bytes(answer.read())
    wait_for(lambda: list(Path("out").glob("*.html")))
    process.kill()
    process.wait()
    assert totals("run.eventlog", "--reveal", status=3)["command"] == str(scenes())
    assert leaks() == set()
    assert {os.stat(path).st_mode & 0o777 for path in Path().rglob("*")
            if path.is_file() and path.suffix != ".out"} == {0o600}


@plain_build
def test_a_process_that_evtap_attaches_to_shows_no_password(spawn):
    process = start_waiting(spawn, after=["+RTS", "-l"])
    make_outputs(process.pid)
    assert leaks() <= {"scenes.eventlog"}
    assert ARGUMENT in totals(process.pid, "--reveal")["command"]


@plain_build
@pytest.mark.parametrize("flags", [[], STATIC])
def test_the_setting_keeps_the_arguments(flags):
    evtap("run", "--out=hidden", "--record=hidden.eventlog", "--", greeter(*flags), ARGUMENT)
    assert len(files("hidden")) == 3 and leaks() == set()
    evtap("run", "--reveal", "--record=shown.eventlog", "--", greeter(*flags), ARGUMENT)
    assert ARGUMENT in totals("shown.eventlog", "--reveal")["command"]


def modes_of_outputs(target, **options):
    before = set(Path().rglob("*"))
    for command in FILE_COMMANDS[:3]:
        evtap(*command.split(), target, **{"umask": 0o002, **options})
    made = set(Path().rglob("*")) - before
    assert len(made) == 5
    return {path.stat().st_mode & 0o777 for path in made}


@pytest.mark.parametrize("mode, made", [(0o600, 0o600), (0o400, 0o600), (0o640, 0o640),
                                        (0o644, 0o644), (0o777, 0o664)])
def test_an_output_is_as_private_as_its_log(mode, made):
    log = log_with("shop").save()
    log.chmod(mode)
    assert modes_of_outputs(log) == {made}


@needs_root
@pytest.mark.parametrize("mode, made", [(0o640, 0o600), (0o664, 0o644), (0o604, 0o600)])
def test_what_the_logs_group_may_do_is_not_given_to_another_group(mode, made):
    log = log_with("shop").save()
    log.chmod(mode)
    os.chown(log, -1, 54321)
    assert modes_of_outputs(log) == {made}


def test_what_comes_through_a_pipe_is_private():
    assert modes_of_outputs("-", input=log_with("shop").save().read_bytes(), text=False) == {0o600}


def test_a_folder_of_traces_is_as_private_as_its_most_private_one():
    os.mkdir("traces", 0o755)
    for name, mode in (("a", 0o644), ("b", 0o600), ("c", 0o644)):
        path = Path(f"traces/{name}.json")
        path.write_text('[{"name": "job", "ph": "X", "ts": 1, "dur": 2, "pid": 1, "tid": 1}]')
        path.chmod(mode)
    assert modes_of_outputs("traces") == {0o600}
