"""Which tabs evtap top shows, and where Enter leads."""
import re
import time

from harness import EVTAP, spans, totals
from parrot import say, say_span, start_parrot
from stack_logs import Samples
from synthetic import MS, RESIDENT, Log
from test_one_screen import ALIKE, is_short_for, log_of
from test_stalls import world_stop
from test_top import open_log, rows

MVAR = 7
QUERY = "SELECT total FROM orders WHERE id = ?"


def tabs(terminal):
    line = re.search(r"(?m)^ [!\df] [A-Z].*", terminal.screen())[0]
    return re.findall(r" [!\df] ([A-Z]\w+)", line)


def shop():
    """A request runs `M.render` for 500ms, and then waits 400ms in a query until `pool` acts."""
    log = Samples()
    for _ in range(20):
        log.take(1, "M.main", span="GET /report")
    log.create(log.now, 2).label(log.now, 2, "pool").say(log.now, "START GET /report")
    log.take(50, "M.main", "M.render")
    start, end = log.now, log.now + 400 * MS
    log.say(start, f"START {QUERY}").stop(start, 1, MVAR)
    log.run(end, 2).wake(end, 1).stop(end, 2).run(end, 1)
    return log.say(end, f"STOP {QUERY}").say(end + 1, "STOP GET /report")


def test_a_route_leads_to_a_slow_request_and_its_queries_waits_and_functions(terminal):
    open_log(terminal, shop())
    terminal.press("Enter", until=r"(?s)^ Spans >$.*1 Slowest")
    terminal.press("Enter", until=rf"^ {re.escape(QUERY)} +1 +400ms +44$")
    assert tabs(terminal) == ["Spans", "Waits", "Functions", "Details"]
    terminal.press("Enter", until=rf"^ {re.escape(QUERY)}, from 0\.700s, took 400ms")
    terminal.press("Escape", "2", until=r"its longest wait +MVar +400ms\n.*released by +pool")
    terminal.press("Down", "Enter", until=r"(?s)^ pool \(2\)$.*Waits that it ended.*MVar")
    terminal.press("Escape", "3", until=r"^ M\.render +100 +100 +500ms +50")
    terminal.press("Enter", until=r"(?s)M\.render, in the whole process.*^ M\.main +100 ")
    terminal.press("Enter", until=r"M\.main, in the whole process")
    terminal.press(*["Escape"] * 4, until=r"(?s)Events.*^ GET /report ")


def test_a_finding_leads_to_its_evidence(terminal):
    open_log(terminal, shop())
    terminal.click("took 900ms", until=r"the slow one +GET /report, from 0\.200s, took 900ms")
    terminal.press("Enter", until="1 Spans inside")
    terminal.press("Escape", "Down", "Enter", until=r"count 21 ")
    terminal.press("Escape", "Escape", until=r"KIND +FINDING")


def test_the_evidence_of_a_stall_that_lasts_is_its_open_span(terminal):
    log, end = world_stop(5000)
    open_log(terminal, log.site(end, 0, "the end"))
    terminal.press("!", "Enter", until=r"digest, from \S+ open for 5\.01s.*\n.* hasher \(2\)")


def test_enter_opens_a_row_of_every_view_and_escape_returns(terminal):
    log = shop().say(1200 * MS, "#depth=3").event(1201 * MS, 58, b"ready").gc(1202 * MS, 1203 * MS)
    open_log(terminal, log.cap_create(0), size=(140, 24))
    for keys, title, inside in [
            ("2", "Threads", r"(?s)^ thread 1$.*GET /report"), ("t", "Thread groups", "Same label"),
            ("3", "Capabilities", "^ cap 0$"), ("4", "GC & heap", r"^ total +1\.00ms "),
            ("5", "Counters", "^ value +3 "), ("6", "Marks", "^ count +1 "),
            ("7", "Waits", r"(?s)Waits in GET /report > SELECT.*took 900ms"),
            ("f", "Functions", "1 Callers"), ("c", "Categories", r"^ GET /report ")]:
        terminal.press(keys, "Enter", until=f"^ {title} >$")
        terminal.wait(inside)
        terminal.press("Escape", until="Events")


def test_resident_memory_is_a_size(terminal):
    log = Log({RESIDENT: 8}).span(1, 2, "job").say(3, "#depth=-1200")
    open_log(terminal, log.event(MS, RESIDENT, (3 << 19).to_bytes(8, "big")))
    terminal.press("5", until=r"resident memory +1\.50MiB +1\.50MiB +1\.50MiB ")
    terminal.wait("depth +-1,200 +-1,200 +-1,200 ")


def test_the_view_opens_on_a_tab_that_has_rows(terminal):
    screen = open_log(terminal, Log().create(0, 1).label(0, 1, "idler").run(0, 1).stop(MS, 1))
    assert rows(terminal)[0][:2] == ["1", "idler"] and "1 Spans" not in screen


def test_a_c_program_has_only_its_own_tabs_and_a_new_one_moves_nobody(terminal, spawn):
    parrot = start_parrot(spawn)
    terminal.start(EVTAP, "top", parrot.pid, "-d", "50ms",
                   until=r"(?s)6 Marks.*No requests or spans so far")
    terminal.press("6", until="^ MARK ")
    assert not {"Spans", "GC", "Capabilities", "Caps", "Bands", "Functions"} & set(tabs(terminal))
    say_span(parrot, "job")
    assert "\n MARK " in terminal.wait("1 Spans")
    assert "GC" not in terminal.press("1", "Enter", until="1 Slowest")


def test_an_instance_stays_on_show_after_slower_ones_have_taken_its_place(terminal, spawn):
    parrot = start_parrot(spawn, history="100ms", bucket="10ms")
    say_span(parrot, "7 job")
    terminal.start(EVTAP, "top", parrot.pid, "-d", "50ms", until=r"^ job ")
    terminal.press("Enter", "Enter", until=r"(?s)Spans > job >.*job 7, from")
    for number in range(100, 110):
        say(parrot, f"START {number} job")
    time.sleep(0.01 + 2 * spans(totals(parrot.pid))["job"]["max_ns"] / 1e9)
    for number in range(100, 110):
        say(parrot, f"STOP {number} job")
    assert "job 7, from" in terminal.wait("NOT UPDATED")
    assert "job 7," not in terminal.press("Escape", until="1 Slowest")


def test_names_can_be_told_apart_at_80_columns_and_details_has_the_whole(terminal):
    names = [name for kind in ("routes", "queries", "templates") for name in ALIKE[kind]]
    names.append("/" + "x" * 300)
    shown = re.findall(r"(?m)^ (\S.*?) +\d+ +[\d.]+us ", open_log(terminal, log_of(names)))
    assert len(set(shown)) == len(names) and all(map(is_short_for, shown, names))
    screen = terminal.press("End", "Enter", "Left", until="^ span ")
    assert names[-1] in "".join(screen.split("Details")[1].split())
