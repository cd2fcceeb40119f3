"""evtap top, in a real terminal."""
import os
import re
import signal
import struct
from pathlib import Path
from subprocess import PIPE

import pytest

from harness import EVTAP, evtap, is_ready, preloaded, run, scenes, spans, totals, wait_for
from hosting import resume, start_host
from parrot import PARROT, known_log, say, say_span, start_parrot
from stack_logs import service
from synthetic import BACKLOG, HEAP_LIVE, HEAP_SIZE, MIB, MS, RING_FULL, Log

ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]


def rows(terminal):
    """The words of each line between the columns' titles and the keys."""
    lines = terminal.screen().splitlines()[:-1]
    titles = [number for number, line in enumerate(lines) if re.search("[▼▲]", line)]
    return [line.split() for line in lines[titles[0] + 1:] if line] if titles else []


def order_is(*names):
    return lambda terminal: tuple(row[0] for row in rows(terminal)) == names


def selected(name):
    """A pattern for the screen with its colours: a row on cyan."""
    return rf"\x1b\[46m {name} "


def open_log(terminal, log=None, before=(), **options):
    return terminal.start(*before, EVTAP, "top", (log or known_log()).save(), until="F10Quit",
                          **options)


def test_the_figures_of_a_log_at_80_by_24(terminal):
    screen = open_log(terminal)
    assert re.search(r"SPAN +RATE +▼TOTAL +SELF +P50 +P99 +RUN% +RDY% +GC% +BLK% +OPEN ALL", screen)
    assert re.search(r"Cap0\[\|+ +80%\]", screen) and re.search(r"GC\[\|+ +10%\]", screen)
    assert rows(terminal)[1][:11] == "mid 2.00 200ms 200ms 100ms 100ms 100 0 0 0 0".split()

    terminal.press("2", until=r" 7 +worker +Haskell +runnable +80 +800ms")
    terminal.press("Tab", until=r" 0 +80 +800ms +100ms +100ms")
    terminal.click("4 GC", until=r"all pauses +1 +100ms +10 ")
    assert "Func" not in terminal.press("f", until="No stack samples")
    assert not re.search("Counters|Marks|Bands|Workers", terminal.screen())
    terminal.press("q")
    assert terminal.status() == 0


def test_functions_lead_to_their_callers_and_spans(terminal):
    long = "Some.Very.Long.Module.Name.That.Goes.On.And.On.Internal.Strict."
    assert " f Func" in open_log(terminal, service().take(1, long + "one").take(1, long + "two"))
    screen = terminal.press("f", until=r"M\.parse +63 +63 +1\.28s +128")
    assert "Strict.one" in screen and "Strict.two" in screen
    terminal.press("Enter", until=r"M\.report +78 +1\.00s +100\n M\.login +22 ")
    terminal.press("2", until=r"request +100 +1\.28s +128")
    terminal.press("Escape", "/", "header", "Enter")
    terminal.wait(order_is("M.parseHeader"))
    terminal.press("1", "Enter", until=r"100 samples +M\.parse 100%")
    terminal.press("2", until=r"M\.report +0 +78 ")


def test_the_heap_meter_has_the_latest_live_data_out_of_the_heaps_size(terminal):
    log = known_log()
    for time, live, size in (1001 * MS, 90, 100), (1002 * MS, 10, 40):
        log.event(time, HEAP_LIVE, struct.pack(">IQ", 0, live * MIB))
        log.event(time, HEAP_SIZE, struct.pack(">IQ", 0, size * MIB))
    bar = re.search(r"Heap\[(\|+ +10\.0MiB/40\.0MiB)\]", open_log(terminal, log, size=(160, 24)))
    assert bar and bar[1].count("|") == pytest.approx(len(bar[1]) / 4, abs=1)


def test_strips_show_when_each_span_ran(terminal):
    screen = open_log(terminal, size=(160, 24))
    start = re.search(r"^.*?(?=ALL 1s)", screen, re.M)[0]
    for name, begins, ends in [("slow", 0, 0.4), ("mid", 0.4, 0.6)]:
        strip = re.search(rf"^ {name} .*", screen, re.M)[0][len(start):]
        bars = re.search("▇+", strip)
        cells = 160 - len(start)
        assert bars.span() == pytest.approx((begins * cells, ends * cells), abs=1.5)


def test_sorting_by_keys_menu_and_mouse(terminal):
    open_log(terminal)
    terminal.wait(order_is("slow", "mid", "quick"))
    terminal.press("<", until=order_is("quick", "mid", "slow"))
    terminal.press("I", until="▲RATE")
    terminal.wait(order_is("slow", "mid", "quick"))
    terminal.click("SPAN", until=order_is("mid", "quick", "slow"))
    terminal.click("SPAN", until=order_is("slow", "quick", "mid"))
    terminal.click("SortBy", until="how many have ended")
    terminal.press("Down", "Down", "Enter", until="▼COUNT")  # which had no room before
    terminal.wait(order_is("quick", "mid", "slow"))


def test_filter_and_help(terminal):
    open_log(terminal)
    terminal.press("/", "I", until=order_is("mid", "quick"))
    terminal.press("é", until="No row matches")
    terminal.press("BSpace", "c", "Enter", until=order_is("quick"))
    terminal.press("/", "C-u", "^(SL|m)", "Enter", until=order_is("slow", "mid"))
    terminal.press("Escape", until=order_is("slow", "mid", "quick"))
    terminal.press("F1", until="change the view")
    terminal.press("End", until="events were lost at that time")
    terminal.press("q", until=order_is("slow", "mid", "quick"))


def test_every_view_at_every_size(terminal):
    log = known_log()
    for number in range(1, 100):
        log.cap_create(0, number).span(0, number, f"span{number:02}", cap=number)
    open_log(terminal, log)
    for size in [(1, 1), (5, 2), (20, 5), (40, 13), (72, 14), (500, 150)]:
        terminal.resize(*size)
        for key in ["2", "3", "4", "5", "6", "F1", "q", "F6", "Enter", "/", "Enter", "1"]:
            terminal.press(key)
    terminal.wait(r"(?s) 99\[.*P999.*span01")
    terminal.resize(30, 8)
    terminal.wait(r"^ SPAN +RATE ▼TOTAL +P99$")
    terminal.press("End", until="span01")
    terminal.press("F10")
    assert terminal.status() == 0


def test_hostile_names_stay_text(terminal):
    log = Log().span(0, 9 * MS, b"\x1b[2J\n\xff%n")
    log.span(10 * MS, 18 * MS, "漢字" * 200 + "7")
    screen = open_log(terminal, log.span(20 * MS, 27 * MS, "a\u202eb"))
    assert [row[0] for row in rows(terminal)][::2] == [r"\x1b[2J\n\xff%n", r"a\u202eb"]
    assert re.search(r"^ [漢字]+… ?[漢字]+7 .* 8\.00ms", screen, re.M)


def test_the_size_is_the_terminals_whatever_the_environment_says(terminal):
    screen = open_log(terminal, before=["env", "LINES=24", "COLUMNS=80"], size=(140, 40))
    assert "F10Quit" in screen.splitlines()[39] and max(map(len, screen.splitlines())) > 130


def test_an_ascii_locale_and_no_colour(terminal):
    log = known_log().span(1000 * MS, 1001 * MS, "né漢")
    screen = open_log(terminal, log, before=["env", "LC_ALL=C", "NO_COLOR=1"])
    assert screen.isascii() and "vTOTAL" in screen and " n??? " in screen and "###" in screen
    with_looks = terminal.screen("-e")
    assert not re.search(r"\x1b\[[34][0-8]", with_looks)
    assert re.search(r"[\[;]7m(\x1b\[\d+m)* slow", with_looks)


def test_loss_and_a_cut_are_loud(terminal):
    Path("cut").write_bytes(known_log().lost(1000 * MS, RING_FULL, events=1234).bytes()[:-2])
    screen = terminal.start("sh", "-c", 'cat cut | "$0" top -', EVTAP, until="CUT SHORT")
    assert "LOST 1,234 EVENTS" in screen and "CUT SHORT" in screen
    assert rows(terminal)[0][-1].endswith("!")
    terminal.resize(30, 4)
    terminal.wait(r"\A.*LOSS.*\n.*SPAN")
    terminal.resize(80, 24)
    terminal.press("q")
    assert terminal.status() == 3


def watch_parrot(terminal, spawn):
    parrot = start_parrot(spawn, out="own")
    terminal.start(EVTAP, "top", parrot.pid, "-d", "50ms", "-o", "out", size=(120, 24),
                   until="LIVE")
    return parrot


def test_the_selection_follows_its_row_and_pause_holds_the_figures(terminal, spawn):
    parrot = watch_parrot(terminal, spawn)
    say_span(parrot, "one")
    say_span(parrot, "two", 2)
    terminal.wait(r"^ two +\S+ +2 ")
    assert "RUN%" not in terminal.screen()  # nothing is known of a native thread's scheduling
    terminal.click("COUNT", until=order_is("two", "one"))
    terminal.click("one")
    terminal.wait(selected("one"), "-e")
    say_span(parrot, "one", 2)
    terminal.wait(order_is("one", "two"))
    assert re.search(selected("one"), terminal.screen("-e"))

    paused = terminal.press("p", until="PAUSED")
    say_span(parrot, "new")
    wait_for(lambda: "new" in spans(totals(parrot.pid)))
    totals(parrot.pid, "--for", "200ms")
    assert terminal.screen() == paused
    terminal.press("F3", until="^ new ")
    terminal.press("5", until=r"depth +-1,234")
    terminal.press("6", until=r"ready +1 ")


def test_the_recent_slowest_are_those_within_the_history(terminal, spawn):
    def subscripts():
        return sorted(row[1] for row in rows(terminal) if re.match(r"\d\d:\d\d:", row[0]))

    parrot = start_parrot(spawn, history="100ms", bucket="10ms")
    say_span(parrot, "41 job")
    terminal.start(EVTAP, "top", parrot.pid, "-d", "50ms", until=r"^ job +\S+ +1 ")
    terminal.press("Enter", until="1 Slowest +2 Details")
    evtap("set", parrot.pid, "history=1h")
    say_span(parrot, "42 job")
    terminal.wait("2 Slowest recently")
    terminal.press("2", until=lambda _: subscripts() == ["42"])
    terminal.press("1", until=lambda _: subscripts() == ["41", "42"])


def test_a_target_that_stops_goes_on_and_exits(terminal, spawn):
    parrot = watch_parrot(terminal, spawn)
    say(parrot, "START stuck")
    terminal.wait("^ stuck")
    terminal.press("s", until=f"Wrote out/parrot.{parrot.pid}.0.timed.svg")
    parrot.send_signal(signal.SIGSTOP)
    terminal.wait("STOPPED|WAITING")
    terminal.press("2", until="THREAD")
    parrot.send_signal(signal.SIGCONT)
    terminal.wait("LIVE")
    parrot.kill()
    terminal.wait("(?s)EXITED.*has exited")
    terminal.press("1", "F2", until=r"(?s)^ stuck.*\.1\.timed\.svg")
    assert [(b"stuck" in path.read_bytes()) for path in Path("out").iterdir()] == [True] * 5
    terminal.press("q")
    assert terminal.status() == 0


def test_the_last_figures_take_in_the_last_events(terminal, spawn):
    parrot = start_parrot(spawn)
    terminal.start(EVTAP, "top", parrot.pid, until="LIVE")
    say_span(parrot, "farewell")
    parrot.communicate()
    assert "farewell" in terminal.wait("EXITED")


def test_the_view_outlives_a_host_that_closes_our_socket(terminal, spawn):
    host = start_host(spawn, "spans", 1, "rest", "take-descriptors", 2, "mine", "spans", 41,
                      "rest")
    terminal.start(EVTAP, "top", host.pid, "-d", "50ms", until="^ work")
    resume(host)
    terminal.wait(r"(?s)LIVE.* 42 in all")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGABRT"])
def test_the_terminal_is_restored_after_a_signal(terminal, name):
    open_log(terminal, before=["prlimit", "--core=0"])
    os.kill(terminal.command_pid(), signal.Signals[name])
    assert terminal.status() == 128 + signal.Signals[name]


def test_no_terminal():
    assert "needs a terminal" in evtap("top", known_log().save(), status=1).stderr


@pytest.mark.parametrize("kind, cause", [("dumb", "cannot show"), ("unheard-of", "does not know")])
def test_an_unfit_terminal(terminal, kind, cause):
    terminal.start("env", f"TERM={kind}", EVTAP, "top", known_log().save(), until=cause)
    assert terminal.status() == 1


def start_among(terminal, *names):
    """Runs top with no target, where only so many parrots can be seen."""
    if run([*ISOLATED, "true"], status=None).returncode:
        pytest.skip("needs user namespaces")
    script = """for name; do
        sleep 600 | LD_PRELOAD=$PRELOAD "./$name" >/dev/null &
        until "$0" list 2>&1 | grep -q "$name"; do sleep 0.02; done
    done; "$0" top"""
    for name in names:
        Path(name).symlink_to(PARROT)
    env = preloaded()
    env["PRELOAD"] = env.pop("LD_PRELOAD")
    terminal.start(*ISOLATED, "sh", "-c", script, EVTAP, *names, env=env)


def test_no_target_and_nothing_traced(terminal):
    start_among(terminal)
    assert terminal.status() == 1 and "no process is being traced" in terminal.screen()


def test_no_target_takes_the_only_process(terminal):
    start_among(terminal, "polly")
    terminal.wait(r"\A (polly|parrot) +pid .*LIVE")


def test_no_target_offers_a_choice(terminal):
    start_among(terminal, "polly", "flint")
    pid = re.search(r"(\d+) .* flint", terminal.wait(r"(?s)Which process.*polly.*flint"))[1]
    terminal.press("Down", "Enter", until=rf"pid {pid} .*LIVE")
    terminal.press("q")
    assert terminal.status() == 0


def test_a_gap_is_explained(terminal):
    log = known_log().lost(1000 * MS, BACKLOG).save()
    terminal.start(EVTAP, "top", log, until="GAPS: events were missed")


def test_the_share_of_gc_is_out_of_all_merged_processes(terminal):
    stats = struct.pack(">IH", 0, 0)
    log = Log().create(0, 1).event(0, 9).event(30 * MS, 53, stats).event(30 * MS, 10)
    log.run(30 * MS, 1).stop(100 * MS, 1)
    screen = terminal.start(EVTAP, "top", log.save("a"), log.save("b"), size=(120, 24),
                            until=r"GC\[")
    assert re.search(r"GC\[\|* +30%\]", screen)
    terminal.press("4")
    terminal.wait(r"TIME%(.|\n)* 30 ")
    assert " 60 " not in terminal.screen()


def test_the_rate_of_allocation_is_unknown_between_collections(spawn, terminal):
    host = spawn([scenes(), "wait", "+RTS", "-I0"], env=preloaded(), stdin=PIPE, stdout=PIPE)
    host.stdout.readline()
    wait_for(lambda: is_ready(host.pid))
    terminal.start(EVTAP, "top", host.pid, size=(120, 24), until=r"Alloc +-\S*, \d\S+B in all")
