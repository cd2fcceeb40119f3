"""evtap run, with and without the view."""
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from harness import BUILD, EVTAP, LIBRARY, evtap, not_sanitized, run, wait_for
from parrot import PARROT

pytestmark = not_sanitized("the library needs that runtime preloaded too")
SONG = "START sing\nSTOP sing\n"


def test_it_traces_with_the_settings_and_exits_as_the_program_does():
    Path("elsewhere").mkdir()
    result = evtap("run", "--out", "out", "sh", "-c", 'cd elsewhere; exec "$0" 7', PARROT,
                   input=SONG, status=7)
    assert result.stdout == "ready\nheard START sing\nheard STOP sing\n"
    assert re.search(r"^sing +1 ", next(Path("out").glob("*.totals.txt")).read_text(), re.M)
    evtap("run", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)


def test_a_recording_that_was_never_written_is_explained():
    Path("old").write_text("an earlier run")
    # cat closes its stderr before it exits, and the shell calls _exit().
    for path, command, status in (("new", ["cat", "/dev/null"], 0),
                                  ("old", ["sh", "-c", "exit 7"], 7),
                                  ("new", ["sh", "-c", "kill -KILL $$"], -signal.SIGKILL)):
        said = evtap("run", "--record", path, "--", *command, status=status).stderr
        assert re.fullmatch(rf"evtap: {command[0]} has exited with nothing to trace, so it did not "
                            rf"write /.*/{path}\. .*--sample.*\n", said)
    assert "No such file" in evtap("run", "--record", "no/such", "true").stderr
    assert os.listdir() == ["old"]

    assert "did not write" not in evtap("run", "--sample", "--record", "new", "true").stderr
    assert Path("new").stat().st_size


def test_a_recording_stays_in_place_and_its_check_is_not_the_programs_child():
    Path("elsewhere").mkdir()
    script = 'cd elsewhere; read -r list </proc/$$/task/$$/children; echo "[$list]"; exec "$0"'
    result = evtap("run", "--record", "r", "sh", "-c", script, PARROT, input=SONG)
    assert result.stdout.startswith("[]\n") and "did not write" not in result.stderr
    assert "sing" in evtap("totals", "r").stdout


def test_a_program_that_cannot_start():
    Path("data").touch()
    assert "command not found" in evtap("run", "no-such-program", status=127).stderr
    assert "Permission denied" in evtap("run", "./data", status=126).stderr
    Path("data").chmod(0o700)
    assert "write ./data" in evtap("run", "data", status=127).stderr


def test_an_earlier_preload_stays_and_ours_is_added_once():
    result = evtap("run", EVTAP, "run", "printenv", "LD_PRELOAD",
                   env={**os.environ, "LD_PRELOAD": "libm.so.6"})
    assert (result.stdout, result.stderr) == (f"libm.so.6:{LIBRARY}\n", "")


def test_a_static_program_runs_with_one_line_on_why_it_is_untraced():
    run(["cc", "-static", "-xc", "-", "-o", "fixed"], input="int main(void) { return 5; }")
    result = evtap("run", "fixed", status=5, env={**os.environ, "PATH": f"/absent:{Path.cwd()}"})
    assert re.fullmatch(r"evtap: fixed is statically linked.*\n", result.stderr)


@pytest.mark.parametrize("prefix", ["moved", "with space"])
def test_an_installed_command_finds_its_library(prefix):
    places = json.loads((BUILD / "meson-info" / "intro-installed.json").read_text())
    command, library = (Path(prefix + places[str(built)]) for built in (EVTAP, LIBRARY))
    command.parent.mkdir(parents=True)
    shutil.copy(EVTAP, command)
    Path("link").symlink_to(command)
    assert "cannot find" in run(["./link", "run", PARROT], status=1).stderr

    library.parent.mkdir(parents=True)
    shutil.copy(LIBRARY, library)
    assert str(library.resolve()) in run(["./link", "run", "cat", "/proc/self/maps"]).stdout


def test_the_view_needs_a_terminal_before_anything_starts():
    result = evtap("run", "--top", "touch", "started", status=1, start_new_session=True)
    assert "needs a terminal" in result.stderr and not Path("started").exists()


def test_quitting_the_view_leaves_the_program_its_terminal(terminal):
    terminal.start(EVTAP, "run", "--top", PARROT, 9, until="LIVE")
    terminal.press("q", until="parrot is still running")
    terminal.press("hello", "Enter", until="^heard hello")
    terminal.press("C-d")
    assert terminal.status() == 9
    assert terminal.screen().startswith("ready\n")


def start_script(terminal, script, before=()):
    """The script runs beside a traced child, once the view is open."""
    os.mkfifo("go")
    terminal.start(*before, EVTAP, "run", "--top", "sh", "-c",
                   f'sleep 600 | "$0" >/dev/null & read _ <go; {script}', PARROT, until="LIVE")
    Path("go").write_text("\n")


def test_output_is_held_and_then_printed_in_order(terminal):
    start_script(terminal, r"seq 1000; printf '\033[31mlast\033[0m words\n' >&2; exit 3")
    screen = terminal.wait(r"(?s)exited with status 3.*Output \(.*\): last words$")
    assert screen.startswith(" parrot") and not re.search(r"\b998\s+999\b", screen)
    terminal.press("q")
    assert terminal.status() == 3
    assert terminal.screen("-S", "-").split()[:1002] == [*map(str, range(1, 1001)), "last", "words"]


def test_output_that_cannot_be_held_closes_the_view_and_is_not_lost(terminal):
    start_script(terminal, "seq -f %070g 1500", before=["prlimit", "--fsize=50000:unlimited"])
    assert terminal.status() == 0
    screen = re.sub(r"evtap: .*\n", "", terminal.screen("-J", "-S", "-"))
    assert [int(line) for line in re.findall(r"^\d{70}$", screen, re.M)] == [*range(1, 1501)]


def test_a_program_left_in_the_background_can_still_print(terminal):
    os.mkfifo("later")
    start_script(terminal, "(read _ <later; echo still here) &")
    terminal.wait("exited with status 0")
    terminal.press("q")
    assert terminal.status() == 0
    Path("later").write_text("\n")
    terminal.wait("^still here")


def test_job_control_with_the_view_open_and_closed(terminal):
    terminal.start("bash", "--norc", "+o", "history", until="bash")
    terminal.press(f"{EVTAP} run --top {PARROT}", "Enter", until="LIVE")
    terminal.press("C-z", until="Stopped")
    terminal.press("clear; fg", "Enter", until="LIVE")
    terminal.press("q", until="is still running")
    terminal.press("C-z", until="Stopped")
    terminal.press("bg; sleep 0.3; clear; jobs; kill %1; wait %1; echo status $?", "Enter",
                   until=r"(?s)Running.*status 143")


def test_ctrl_c_reaches_the_program(terminal):
    terminal.start(EVTAP, "run", "--top", PARROT, until="LIVE")
    terminal.press("C-c")
    assert terminal.status() == 128 + signal.SIGINT


def test_signals_are_passed_on_and_death_by_one_is_copied(terminal):
    terminal.start(EVTAP, "run", "--top", PARROT, until="LIVE")
    os.kill(terminal.command_pid(), signal.SIGUSR2)
    wait_for(lambda: list(Path().glob("parrot.*.timed.svg")))
    os.kill(terminal.command_pid(), signal.SIGTERM)
    assert terminal.status() == 128 + signal.SIGTERM
    assert "Terminated" in terminal.screen()


def test_a_signal_arrives_once_whether_sent_to_evtap_or_to_its_group(terminal):
    """Real-time signals queue, and the lowest comes first."""
    Path("count.py").write_text("""if True:
        import os, signal
        wanted, count = [signal.SIGRTMIN, signal.SIGRTMIN + 1], 0
        signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
        print("under", os.getppid(), "now")
        while signal.sigwait(wanted) == wanted[0]:
            count += 1
        print("got", count)""")
    screen = terminal.start("bash", "-mc", '"$@"; exit', "-", EVTAP, "run", "--top", sys.executable,
                            "count.py", until="now")
    pid = int(re.search(r"under (\d+)", screen)[1])
    os.killpg(pid, signal.SIGRTMIN)
    os.kill(pid, signal.SIGRTMIN)
    os.kill(pid, signal.SIGRTMIN + 1)
    assert terminal.status() == 0
    assert "got 2" in terminal.screen()


def test_a_program_with_nothing_to_trace_runs_as_usual(terminal):
    terminal.start(EVTAP, "run", "--top", "sh", "-c", "test -t 1 && echo on a terminal; exit 4")
    assert terminal.status() == 4
    assert terminal.screen().startswith("on a terminal\n")
