"""--on-trigger runs the user's program for each snapshot of a trigger."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from exporting import Exporter
from harness import EVTAP, evtap, is_ready, preloaded, run, wait_for
from parrot import PARROT, say_span, start_parrot

LABEL = "<!-- evtap deletes this when it is old: trigger -->\n"


def make_poster(rest=""):
    """It notes its arguments and the files beside the picture, one line a run."""
    Path("post it").write_text('#!/bin/bash\necho "$#|$1|$(cd "${1%/*}"; name=${1##*/}; '
                               f'echo "${{name%timed.svg}}"*)" >> posted\n{rest}\n')
    Path("post it").chmod(0o755)
    Path("posted").touch()
    return "./post it"


def posted():
    return [line.split("|") for line in Path("posted").read_text().splitlines()]


def notify(spawn, *arguments):
    with open("said", "w") as said:
        process = spawn([EVTAP, "notify", *arguments], stderr=said)
    wait_for(lambda: "from now on" in Path("said").read_text())
    return process


def write_snapshot(pid, number, folder="out"):
    base = f"{folder}/parrot.{pid}.{number}"
    Path(f"{base}.totals.txt").write_text("totals")
    Path("draft").write_text("<svg/>" * 20 + LABEL)
    Path("draft").rename(f"{base}.timed.svg")


def test_run_posts_the_last_snapshots_of_short_processes():
    folder = Path("-a $(b); c").absolute()
    job = f'printf "START job\\nSTOP job\\n" | "{PARROT}"'
    result = evtap("run", "--trigger", "job>1ns", "--html", f"--out={folder.name}", "--on-trigger",
                   make_poster("echo noise; exit 3"), "--", "sh", "-c", f"{job}; {job}; exit 7",
                   status=7)
    assert len(posted()) == len({path for _, path, _ in posted()}) == 2
    for count, path, files in posted():
        assert count == "1" and Path(path).parent == folder and "job took" in Path(path).read_text()
        assert [name.split(".")[-1] for name in files.split()] == ["eventlog", "html", "svg", "txt"]
    assert "noise" not in result.stdout and result.stderr.count("failed with status 3") == 2


def test_metrics_follows_restarts(spawn):
    name = f"again{os.getpid()}"
    exporter = Exporter(spawn, f"name:{name}", "--on-trigger", make_poster())
    stranger = start_parrot(spawn, trigger="job>1ns", out="out0")
    say_span(stranger, "job")
    for life in range(2):
        parrot = start_parrot(spawn, name, trigger="job>1ns,last>1ns", out=f"out{life}")
        parrot.send_signal(signal.SIGUSR2)
        say_span(parrot, "job")
        wait_for(lambda: len(posted()) > 2 * life)
        say_span(parrot, "last")
        parrot.stdin.close()
        parrot.wait()
    exporter.process.terminate()
    assert exporter.process.wait() == 0
    wanted = [str(path.absolute()) for path in Path().glob(f"out?/{name}.*.svg")
              if "old: trigger" in path.read_text()]
    assert len(wanted) == 4 and sorted(path for _, path, _ in posted()) == sorted(wanted)


def test_a_slow_program_makes_a_bounded_queue(spawn):
    Path("out").mkdir(0o700)
    parrot = start_parrot(spawn, out="out")
    hang = f"exec tail --pid={os.getpid()} -f /dev/null"
    watcher = notify(spawn, parrot.pid, "--on-trigger", make_poster(f"echo $$ >> pids; {hang}"))
    for number in range(70):
        write_snapshot(parrot.pid, number)
    wait_for(lambda: Path("said").read_text().count("too many snapshots are waiting") == 2)
    wait_for(lambda: Path("pids").exists() and len(Path("pids").read_text().split()) == 4)
    Path("post it").unlink()
    for pid in Path("pids").read_text().split():
        os.kill(int(pid), signal.SIGKILL)
    watcher.terminate()
    assert watcher.wait() == 0
    said = Path("said").read_text()
    assert said.count("ended by signal 9") == 4 and said.count("was not run") == 66


def test_only_a_snapshots_own_files_are_copied_from_a_shared_folder(spawn):
    Path("out").mkdir()
    Path("out").chmod(0o777)
    Path("other").write_text("x" * 100 + LABEL)
    parrot = start_parrot(spawn, out="out")
    watcher = notify(spawn, parrot.pid, "--on-trigger", make_poster())
    base = f"out/parrot.{parrot.pid}"
    Path(f"{base}.0.timed.svg").symlink_to("../other")
    Path(f"{base}.1.timed.svg").write_text("no label" * 20)
    Path(f"{base}.2.totals.txt").symlink_to("../other")
    os.link("other", f"{base}.3.totals.txt")
    for number in (2, 3, 4):
        write_snapshot(parrot.pid, number)
    wait_for(posted)
    watcher.terminate()
    assert watcher.wait() == 0
    (_, path, files), = posted()
    assert files == f"parrot.{parrot.pid}.4.timed.svg parrot.{parrot.pid}.4.totals.txt"
    assert Path(path).parent.name != "out" and not Path(path).parent.exists()
    assert Path("said").read_text().count("files were not written by evtap") == 2


def test_a_folder_that_only_the_process_can_see(spawn):
    isolated = ["unshare", "--map-root-user", "--mount"]
    if run([*isolated, "true"], status=None).returncode:
        pytest.skip("a private folder needs a mount namespace")
    Path("out").mkdir()
    settings = map("=".join, preloaded(trigger="job>1ns", out="out").items())
    parrot = spawn([*isolated, "sh", "-c", 'mount -t tmpfs none out && exec env "$@"', "sh",
                    *settings, PARROT], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    wait_for(lambda: is_ready(parrot.pid))
    watcher = notify(spawn, parrot.pid, "--on-trigger", make_poster('grep -c "job took" "$1"'))
    say_span(parrot, "job")
    parrot.stdin.close()
    parrot.wait()
    watcher.terminate()
    assert watcher.wait() == 0
    assert len(posted()) == 1 and len(posted()[0][2].split()) == 3 and not os.listdir("out")
    assert "failed" not in Path("said").read_text()


def test_what_cannot_work_is_refused():
    assert "no such program" in evtap("run", "--on-trigger", "a b", "--", "true", status=1).stderr
    assert "needs --on-trigger" in evtap("notify", "name:a", status=2).stderr
    assert "no triggers" in evtap("notify", "a.eventlog", "--on-trigger", "true", status=1).stderr
