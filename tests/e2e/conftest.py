"""Fixtures that every end-to-end test can use. EVTAP_BUILD names the build folder."""
import ctypes
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from browser import Browser
from databases import cluster, postgres  # noqa: F401
from differential import Stage
from drivers import Chromium, Firefox
from harness import SANITIZED, children
from terminal import Terminal

PR_SET_CHILD_SUBREAPER = 36


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports(tmp_path_factory):
    """The folder in which sanitizers leave their reports, whichever process they come from."""
    folder = tmp_path_factory.mktemp("sanitizers")
    if SANITIZED:  # Signals are the host's to handle, and the library is loaded before the runtime.
        os.environ["ASAN_OPTIONS"] = (f"log_path={folder}/report:verify_asan_link_order=0:"
                                      "handle_segv=0:handle_sigbus=0:handle_sigfpe=0")
        os.environ["UBSAN_OPTIONS"] = f"log_path={folder}/report:print_stacktrace=1"
        # The library's first thread is never joined: exit() may be called on that very thread.
        os.environ["TSAN_OPTIONS"] = (f"log_path={folder}/report:report_thread_leaks=0:"
                                      f"suppressions={Path(__file__).parent}/tsan-suppressions.txt")
    return folder


@pytest.fixture(scope="session", autouse=True)
def signals_reach_children():
    """A run in the background or under nohup ignores these. Unlike that, a handler ends at exec."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    yield
    reports = ""
    for path in sanitizer_reports.iterdir():
        reports += path.read_text(errors="replace")
        path.unlink()
    if any(sign in reports for sign in ("ERROR: ", "runtime error: ", "ThreadSanitizer: ")):
        pytest.fail(reports, pytrace=False)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test runs in an empty folder, with none of the caller's evtap settings."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.startswith("EVTAP_") and name not in ("EVTAP_BUILD", "EVTAP_TEST_DATA"):
            monkeypatch.delenv(name)
    for name in ("GHCRTS", "LOGS_DIRECTORY", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)


def adopt_orphans(wanted):
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(wanted)) == 0


def end_orphans(sessions):
    """Only our own children are signalled: until we reap one, no other process can have its pid."""
    while orphans := [pid for pid in children(os.getpid()) if os.getsid(pid) in sessions]:
        for pid in orphans:
            os.kill(pid, signal.SIGKILL)
        for pid in orphans:
            os.waitpid(pid, 0)  # which leaves its children to us


@pytest.fixture
def spawn():
    """Popen, for processes that must not outlive the test. Nor must the rest of their sessions."""
    started = []

    def start(command, **options):
        options.setdefault("text", True)
        started.append(subprocess.Popen([str(word) for word in command],
                                        start_new_session=True, **options))
        return started[-1]

    adopt_orphans(True)
    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    end_orphans({process.pid for process in started})
    adopt_orphans(False)


@pytest.fixture
def stage(spawn):
    """For running a host with and without the library."""
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        made = Stage(Path(top), spawn)
        yield made
        made.end_collectors()
        os.chdir("/")


@pytest.fixture
def test_data():
    """The folder that holds the public logs, which are not part of the project."""
    if not os.environ.get("EVTAP_TEST_DATA"):
        pytest.skip("EVTAP_TEST_DATA is not set")
    return Path(os.environ["EVTAP_TEST_DATA"])


@pytest.fixture
def terminal(scratch):
    """A terminal in tmux. Its closing hangs up on whatever still runs there."""
    opened = Terminal()
    yield opened
    opened.tmux("kill-server", status=None)


@pytest.fixture(scope="session")
def chromium():
    driver = Chromium()
    yield driver
    driver.quit()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    driver = Firefox(tmp_path_factory.mktemp("firefox"))
    yield driver
    driver.quit()


@pytest.fixture
def browser(request):
    """Opens pages, in Chromium unless the test names another. An error in a page fails the test."""
    opened = Browser(request.getfixturevalue(getattr(request, "param", "chromium")))
    yield opened
    assert opened.errors() == []


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
