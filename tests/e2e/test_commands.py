"""Help, usage errors, targets, and list, totals and snapshot."""
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (EVTAP, PIPES, evtap, halt, not_sanitized, preloaded, run, spans, state, totals,
                     wait_for)
from hosting import needs_root
from parrot import known_log, say, say_span, start_parrot
from synthetic import MS


def test_help_covers_every_command_and_fits_the_screen():
    overview = evtap("--help").stdout
    names = re.findall(r"^  (\w+)  ", overview, re.M)
    assert {"run", "top", "list", "totals", "snapshot"} <= set(names)
    for name in names:
        text = evtap(name, "--help").stdout
        assert re.match(rf"[A-Z].*\.\n\nUsage: evtap {name}", text)
        assert f"evtap {name}" in text.split("Examples:")[1]
        assert evtap("help", name).stdout == text
        assert max(map(len, (overview + text).splitlines())) <= 80
    assert re.fullmatch(r"evtap \d+\.\d+\.\d+\n", evtap("--version").stdout)


@pytest.mark.parametrize("arguments, cause", [
    ([], "Usage: evtap"),
    (["frob\x1b[2J"], r"unknown command 'frob\x1b[2J'"),
    (["totlas"], "unknown command 'totlas'; did you mean 'totals'?"),
    (["stop"], "did you mean 'top'?"),
    (["frobnicate"], "unknown command 'frobnicate'\n"),
    (["./service"], "use 'evtap run -- ./service'"),
    (["--json", "totals"], "the command comes first"),
    (["totals"], "totals needs a TARGET, as in: evtap totals name:"),
    (["report"], "report needs a TARGET, as in: evtap report "),
    (["check", "a", "b"], "unexpected argument 'b'"),
    (["totals", "--jsn", "a"], "unknown option '--jsn'; did you mean '--json'?"),
    (["run", "--tigger=a>1s", "true"], "did you mean '--trigger'?"),
    (["totals", "--" + "n" * 99], "nnn'\n"),
    (["totals", "-xy", "a"], "unknown option '-x'"),
    (["totals", "a", "--for"], "--for needs a value"),
    (["totals", "a", "--json=1"], "--json takes no value"),
    (["totals", "a", "--for", "soon"], "--for 'soon': expected a time"),
    (["totals", "a", "--for=0"], "expected a time above 0"),
    (["totals", "log", "--for=1s"], "needs a running process"),
    (["run", "--top"], "needs a CMD"),
    (["run", "--heap", "1s", "--", "true"], "write --heap=1s"),
    (["run", "--record", "--", "true"], "--record needs a value"),
    (["run", "--bucket", "1ns", "true"], "--bucket '1ns': expected a time"),
])
def test_wrong_usage(arguments, cause):
    known_log().save("log")
    result = evtap(*arguments, status=2)
    assert cause in result.stderr and "--help" in result.stderr and not result.stdout


def test_a_log_by_name_and_from_a_pipe():
    log = known_log().save("123")
    figures = totals("./123")
    assert (spans(figures)["mid"]["count"], spans(figures)["mid"]["total_ns"]) == (2, 200 * MS)
    assert totals("-", input=log.read_bytes(), text=False) == figures
    assert re.search(r"^quick +10 ", evtap("totals", "./123").stdout, re.M)


@pytest.mark.parametrize("command", ["totals", "snapshot"])
def test_a_cut_log_gives_a_result_and_status_3(command):
    Path("cut").write_bytes(known_log().bytes()[:-30])
    result = evtap(command, "cut", status=3)
    assert result.stdout and "cut is cut short" in result.stderr


@pytest.mark.parametrize("target, cause", [
    ("absent.eventlog", "No such file"),
    ("service", "write name:service"),
    ("empty", "is empty"),
    ("text", "cannot read text as an eventlog"),
    ("/bin/sh", "seems to be a program; to trace it, use 'evtap run"),
    ("http://localhost/", "is a URL"),
    (".", "is a folder"),
    ("99999999999999999999", "not a pid"),
    ("name:no such program", "is named 'no such program'"),
])
def test_a_bad_target_is_explained(target, cause):
    Path("empty").touch()
    Path("text").write_text("These are not the events that you are looking for.\n")
    result = evtap("totals", target, status=1)
    assert cause in result.stderr and not result.stdout


@pytest.mark.parametrize("arguments", ["--help", "totals log", "totals --json log", "snapshot log"])
@pytest.mark.parametrize("redirect", [">/dev/full", ">&-"])
def test_a_failed_write_is_a_failure(arguments, redirect):
    known_log().save("log")
    result = run(["sh", "-c", f'"$0" {arguments} {redirect}', EVTAP], status=1)
    assert re.fullmatch(r"evtap: cannot write to stdout: (No space|Bad file).*\n", result.stderr)


def test_snapshot_names_its_files_and_overwrites_nothing(spawn):
    parrot = start_parrot(spawn)
    say_span(parrot, "sing")
    wait_for(lambda: spans(totals(parrot.pid)).get("sing", {}).get("count"))
    for number, folder in enumerate(["out", "out/"]):
        names = evtap("snapshot", parrot.pid, "-o", folder).stdout.split()
        assert names == [f"out/parrot.{parrot.pid}.{number}.{kind}"
                         for kind in ("timed.svg", "totals.txt", "eventlog")]
        assert all(b"sing" in Path(name).read_bytes() for name in names)
    assert "in no/such: No such" in evtap("snapshot", parrot.pid, "-ono/such", status=1).stderr


def test_totals_for_a_period_leave_out_the_past(spawn):
    parrot = start_parrot(spawn)
    say_span(parrot, "past")
    say(parrot, "START stuck")
    wait_for(lambda: "stuck" in spans(totals(parrot.pid)))
    figures = totals(parrot.pid, "--for", "200ms")
    length = figures["end_ns"] - figures["start_ns"]
    assert length >= 200 * MS and spans(figures)["stuck"]["total_ns"] == length
    assert not spans(figures).get("past", {}).get("count")


def test_list_and_names(spawn):
    name = f"a-name-longer-than-the-kernel-keeps\x1b[31m-{os.getpid()}"
    first = start_parrot(spawn, f"/opt/{name}")
    line = re.search(rf"^ *{first.pid} .*", evtap("list").stdout, re.M)[0]
    shown = name.replace("\x1b", r"\x1b")
    assert line.split()[2:3] + line.split()[4:] == ["running", shown, f"/opt/{shown}"]
    assert totals(f"name:{name}")["pid"] == first.pid

    second = start_parrot(spawn, name)
    error = evtap("totals", f"name:{name}", status=1).stderr
    assert str(first.pid) in error and str(second.pid) in error


@pytest.mark.parametrize("title", ["parrot: master /bin/parrot -p /tmp/folder", "parrot *:80"])
def test_a_title_in_place_of_the_arguments_is_not_the_programs_name(spawn, title):
    pid = start_parrot(spawn, title).pid
    line = re.search(rf"^ *{pid} .*", evtap("list").stdout, re.M)[0]
    assert line.split(None, 5)[4:] == ["parrot", title]


def test_a_preloaded_process_with_no_spans_is_not_told_to_preload(spawn):
    quiet = spawn(["sh", "-c", "echo; read line"], env=preloaded(), **PIPES)
    quiet.stdout.readline()
    error = evtap("totals", quiet.pid, status=1).stderr
    assert "has had nothing to trace" in error and "evtap run" not in error


def test_a_process_that_is_untraced_stopped_or_gone(spawn):
    untraced = spawn(["sleep", "60"])
    assert re.search("is not traced.*evtap run", evtap("totals", untraced.pid, status=1).stderr)

    parrot = start_parrot(spawn)
    halt(parrot.pid)
    assert f"kill -CONT {parrot.pid}" in evtap("totals", parrot.pid, status=1).stderr
    assert re.search(rf"^ *{parrot.pid} .* stopped ", evtap("list").stdout, re.M)

    parrot.kill()
    wait_for(lambda: state(parrot.pid) == "Z")
    wait_for(lambda: "has exited" in evtap("totals", parrot.pid, status=1).stderr)


@needs_root
@not_sanitized("the leak checker cannot work after a change of user")
def test_another_users_process(spawn):
    parrot = start_parrot(spawn)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        command = shutil.copy(EVTAP, folder)
        options = {"user": 54321, "cwd": folder, "stdin": subprocess.DEVNULL}
        assert "belongs to root" in run([command, "totals", parrot.pid], 1, **options).stderr
        assert str(parrot.pid) not in run([command, "list"], **options).stdout
