"""A real terminal: a tmux server of the test's own."""
import contextlib
import os
import re
from pathlib import Path

import pytest

from harness import children, run, state, wait_for

# Outlives the command, to tell how it ended and how it left the terminal.
WRAPPER = """export TERM=screen; trap : INT; echo $$ >shell.pid; stty -g >modes.before
"$@"; status=$?
stty -g >modes.after; echo "ended with $status"; exec sleep 600"""


def is_drawing(pid):
    """Whether an evtap's main thread runs under this process. A frame can take several writes."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if Path(f"/proc/{pid}/comm").read_text() == "evtap\n" and state(pid) in ("R", "D"):
            return True
    return any(map(is_drawing, children(pid)))


class Terminal:
    def __init__(self):
        self.folder = Path.cwd()  # which the test may leave

    def tmux(self, *words, **options):
        return run(["tmux", "-u", "-f", os.devnull, "-S", "tmux.socket", *words],
                   encoding="utf-8", cwd=self.folder, **options).stdout

    def start(self, *command, size=(80, 24), env=None, until=None):
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", WRAPPER, "sh",
                  *command, env={**(env or os.environ), "LC_ALL": "C.UTF-8"})
        wait_for(self.shell_pid)
        return until and self.wait(until)

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def wait(self, condition, *flags):
        """For a pattern on the screen, or for a function of this terminal.

        Returns the screen, once the frame that met the condition has been drawn to its end.
        """
        def is_met():
            if callable(condition):
                return condition(self)
            return re.search(condition, self.screen(*flags), re.M)

        try:
            met = wait_for(is_met)
        except AssertionError:
            pytest.fail(f"no {condition!r} in:\n{self.screen()}")
        wait_for(lambda: not is_drawing(self.shell_pid()))
        screen = self.screen(*flags)
        return screen if callable(condition) or re.search(condition, screen, re.M) else met.string

    def press(self, *keys, until=None):
        self.tmux("send-keys", *keys)
        return until and self.wait(until)

    def click(self, text, until=None):
        """On the first place that shows the text."""
        y, line = next(pair for pair in enumerate(self.screen().split("\n")) if text in pair[1])
        place = bytes([33 + line.index(text), 33 + y])
        report = b"\x1b[M " + place + b"\x1b[M#" + place  # press and release, under TERM=screen
        return self.press("-H", *report.hex(" ").split(), until=until)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def shell_pid(self):
        path = self.folder / "shell.pid"
        return path.exists() and int(path.read_text() or 0)

    def command_pid(self):
        pid, = children(self.shell_pid())
        return pid

    def status(self):
        """Waits for the command's end, and checks that it put the terminal back."""
        status = int(re.search(r"ended with (\d+)", self.wait(r"ended with \d+"))[1])
        before, after = (self.folder / f"modes.{when}" for when in ("before", "after"))
        assert after.read_text() == before.read_text()
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{mouse_any_flag} "
                         "#{keypad_cursor_flag}").split() == ["0", "1", "0", "0"]
        return status
