"""Runs a host with and without the library, in folders that any user can use."""
import os
import shutil
import signal
import tempfile
from pathlib import Path

from harness import LIBRARY, PIPES, children, program, spans, state, totals, wait_for

COLLECTOR = "evtap-collector"
PATIENCE_S = 20


class Stage:
    """Holds copies of the library and the hosts, and gives each run an empty folder."""

    def __init__(self, top, spawn):
        self.top, self.spawn = top, spawn
        self.library = shutil.copy(LIBRARY, top)
        self.steps = self.copy("steps")
        self.strangers = set(children(os.getpid()))

    def copy(self, name):
        return shutil.copy(program("hosts") / name, self.top)

    def enter_new_folder(self):
        folder = Path(tempfile.mkdtemp(dir=self.top))
        (folder / "start").mkdir()
        for path in (folder, folder / "start"):
            path.chmod(0o777)
        os.chdir(folder)
        return folder

    def tracing(self, **settings):
        """The variables that turn tracing on."""
        named = {f"EVTAP_{name.upper()}": value for name, value in settings.items()}
        return {"LD_PRELOAD": self.library, **named}

    def start(self, command, variables, before=()):
        """`before` is a command that prepares the host's surroundings, and is not traced."""
        words = [f"{name}={value}" for name, value in variables.items()]
        return self.spawn([*before, shutil.which("env"), *words, *command], cwd="start",
                          env={"PATH": os.environ["PATH"]}, **PIPES)

    def finish(self, host):
        """Its status, stdout and stderr, once both pipes have ended; and then our own lines."""
        out, err = host.communicate("", timeout=PATIENCE_S)
        lines = err.splitlines()
        ours = [line for line in lines if line.startswith("evtap: ")]
        return (host.returncode, out, [line for line in lines if line not in ours]), ours

    def running(self):
        """The names of the processes that we started or adopted, by pid."""
        return {pid: Path(f"/proc/{pid}/comm").read_text().strip()
                for pid in set(children(os.getpid())) - self.strangers if state(pid) != "Z"}

    def collector(self):
        """The pid of the one collector. It is an orphan, so it is our child."""
        pid, = wait_for(lambda: [pid for pid, name in self.running().items() if name == COLLECTOR],
                        PATIENCE_S)
        return pid

    def expect_nothing_left(self):
        wait_for(lambda: not self.running(), PATIENCE_S)

    def end_collectors(self):
        """They have sessions of their own, so `spawn` does not end them."""
        for pid, name in self.running().items():
            if name == COLLECTOR:
                os.kill(pid, signal.SIGKILL)


def recorded(name="work"):
    """How many such spans there are in all the recordings of the current folder."""
    return sum(spans(totals(path)).get(name, {"count": 0})["count"]
               for path in Path().glob("recording*"))
