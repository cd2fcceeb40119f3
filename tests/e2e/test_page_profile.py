"""The HTML report's flame graphs, and what samples of any kind can tell."""
import random
import re
import struct
from collections import Counter
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys

from harness import run, totals
from profiles import TREE, json_profile
from stack_logs import TICK, Samples, service
from synthetic import GLOBAL, MS, VARIABLE, S
from test_heap import Profile
from test_page_heap import MARKUP, column, exported, profiled, rows

PROFILE = "tab=profile"


def samples(browser):
    return +Counter({row["Function"]: int(row["Samples"].replace(",", ""))
                     for row in rows(browser)})


def point(browser, share, depth):
    """Returns the tooltip's text."""
    graph = browser.chart("the flame graph")
    actions = ActionChains(browser.driver, duration=0)
    actions.move_to_element_with_offset(graph, (share - 0.5) * graph.size["width"],
                                        19 * depth + 9 - graph.size["height"] // 2).perform()
    return browser.text("#tooltip")


def ticks_by_ghc_events(log):
    """The samples of each cost centre, without those that a .prof file leaves out."""
    text = run(["ghc-events", "show", log]).stdout
    names = {number: name for number, name in re.findall(r"cost centre (\d+) (\S+) in", text)}
    ticks = Counter(names[top] if top else "MAIN"
                    for top in re.findall(r"cost centre stack (\d*)", text))
    for overhead in ("GC", "IDLE", "SYSTEM", "OVERHEAD_of", "DONT_CARE"):
        del ticks[overhead]
    return ticks


def test_the_flame_graph_agrees_with_ghc_events_and_the_prof_file(browser):
    browser.report(profiled("-P"), address=f"{PROFILE}&runtime=hidden")
    shown = Counter(re.sub(r"^([A-Z]\w*\.)+", "", name) for name in samples(browser).elements())
    del shown["DONT_CARE"]
    assert shown == ticks_by_ghc_events("Profiled.eventlog")
    # At a tick, the runtime reads the running stack once for the .prof file and once for the log.
    # On another CPU the program goes on in between, so only the totals of the two are close.
    total = int(re.search(r"\((\d+) ticks @", Path("Profiled.prof").read_text())[1])
    assert abs(shown.total() - total) <= 2 + total / 20
    assert {"audit", "checksum"} <= set(shown)

    marked, = [one["time_ns"] for one in exported("Profiled.eventlog", "-i", "audit")["markers"]]
    browser.open("page.html", f"{PROFILE}&selection={marked + 2 * 10**6}-{1000 * S}")
    assert {"Main.audit", "Main.checksum"} & set(column(browser, "Function")) == {"Main.audit"}


def ticks(stacks):
    """A stack is of cost centres' numbers, the outermost first."""
    log = Profile()
    log.sizes.update({167: VARIABLE, 168: 8})
    log.event(0, 168, struct.pack(">Q", 10**6), GLOBAL)
    for centre in sorted({centre for stack in stacks for centre in stack}):
        log.event(0, 161, struct.pack(">I", centre) + b"f%d\0M\0M.hs:1\0\0" % centre, GLOBAL)
    for tick, stack in enumerate(stacks):
        log.event(tick * 10**6, 167,
                  struct.pack(f">IQB{len(stack)}I", 0, tick, len(stack), *stack[::-1]), GLOBAL)
    return log.save()


def test_the_flame_graph_zooms_and_searches(browser):
    browser.report(ticks([(1, 2, 1)] * 60 + [(1, 3)] * 30 + [(4, 3)] * 10), address=PROFILE)
    assert [(row["Function"], row["Self"], row["Total"]) for row in rows(browser)][:2] == [
        ("M.f1", "≈60%", "≈90%"), ("M.f3", "≈40%", "≈40%")]
    assert point(browser, 0.95, 1).startswith("M.f4\nM, M.hs:1\n≈10.0ms (10%), from 10 samples")
    ActionChains(browser.driver, duration=0).click().perform()
    assert point(browser.settle(), 0.1, 2).startswith("M.f3\nM, M.hs:1\n≈10.0ms")
    browser.press("Zoom out").find("#profile .tools input").send_keys("F3")
    assert "Found in ≈40.0ms (40%)" in browser.settle().text()
    browser.find("#profile .tools input").send_keys("|f2$")
    assert "Found in ≈0 (0%)" in browser.settle().text()
    assert "Found in ≈100ms (100%): 2 names" in browser.press(".*").text()
    assert point(browser, 0.1, 2).startswith("M.f2")
    assert point(browser.press("Callers"), 0.9, 1).startswith("M.f3\nM, M.hs:1\n≈40.0ms")


def test_a_function_shows_its_own_callers_and_the_address_keeps_it(browser):
    browser.report(service().save(), address=PROFILE).find("#profile tbody tr").click()
    for _ in range(2):
        assert "1.28s (64%), from 128 samples" in browser.settle().text(".tools")
        assert point(browser, 0.1, 1).startswith("M.login\nM, M.hs:7\n≈280ms (14%)")
        browser.driver.refresh()
    browser.driver.back()
    assert "2.00s (100%)" in browser.settle().text(".tools")


def test_a_finding_a_span_and_an_instance_lead_to_their_samples(browser):
    browser.report(service().save())
    assert browser.text("#chosen .basis").startswith("128 samples, ≈1.28s of CPU time, in every")
    for link, basis, callers, note in [
            ("#findings button + button", "100 samples, ≈1.00s of CPU time, in one instance",
             {"M.report"}, "Found in ≈1.00s (100%)"),
            ("#span-flames .link", "128 samples, ≈1.28s", {"M.report", "M.login"}, "to zoom."),
            ("#instances tr:nth-child(2) .link", "2 samples, ≈20.0ms", {"M.login"}, "to zoom.")]:
        found = browser.driver.find_element("css selector", link)
        browser.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        browser.settle()
        found.click()
        assert browser.settle().text("#basis").startswith(basis)
        assert set(column(browser, "Function")) == {"M.main", "M.parse", *callers}
        assert browser.text("#profile .tools").endswith(note)
        browser.driver.back()
        assert browser.settle().address() == {}


def test_the_keyboard_chooses_a_span_and_reads_and_zooms_its_flame_graph(browser):
    browser.report(service().save()).find_all("#spans tbody tr")[1].send_keys(Keys.ENTER)
    assert browser.settle().text("#chosen .basis").startswith("38 samples")
    browser.driver.back()
    browser.settle().find("#span-flames .filter button").send_keys(Keys.TAB)
    browser.type(Keys.DOWN * 2 + Keys.LEFT)
    assert browser.text("#tooltip").startswith("M.login\nM, M.hs:7\n≈280ms (22%)")
    assert "M.login: ≈280ms (22%)" in browser.type(Keys.ENTER).text("#span-flames .tools")


def test_a_search_says_when_it_adds_up_several_names(browser):
    browser.report(service().save(), address=f"{PROFILE}&frame-search=M.parse")
    assert "(83%): 2 names together" in browser.text("#profile .tools")
    browser.call("state.js", """m.set("frame-search", '"M.parse"')""")
    assert browser.settle().text("#profile .tools").endswith("(64%)")


@pytest.mark.parametrize("marks_samples", [True, False])
def test_ticky_samples_have_their_own_edges(browser, marks_samples):
    """Logging a sample takes a while, and a collection tells the program's allocation."""
    log = Profile()
    log.sizes.update({211: 32, 212: 0})
    for n in range(1, 6):
        if marks_samples:
            log.event(100 * n * MS, 212, cap=GLOBAL)
        for counter in range(4):
            log.event(100 * n * MS + counter * 300_000, 211,
                      struct.pack(">4Q", counter, 1, 256 * n, 0), GLOBAL)
        end = (100 * n + 10) * MS
        log.event(end - MS, 9).event(end, 53).event(end, 49, struct.pack(">IQ", 0, 6144 * n))
        log.event(end, 10)
    browser.report(log.save(), "--from", "290ms", "--to", "420ms", address="tab=ticky")
    assert "7.00KiB from 200.000ms to 400.000ms" in browser.text() and "of the program" not in (
        browser.text())
    browser.report("made.eventlog", address="tab=ticky")
    assert "15.0KiB: 50% of the program's 30.0KiB" in browser.text()
    browser.call("state.js", f"m.select([{299 * MS}, {300 * MS + 400_000}])")
    assert "3.00KiB from 200.000ms to 300.000ms" in browser.settle().text()
    assert column(browser, "Allocates") == ["≈768B"] * 4


def test_a_json_profile_has_no_timeline(browser):
    Path("shop.prof").write_text(json_profile(TREE))
    browser.report("shop.prof", address="tab=timeline")
    assert browser.text("nav").split() == ["Overview", "Time", "profile"]
    assert "100 samples" in browser.text() and "EVTAP_SCOPE" not in browser.text()


def test_rare_stacks_are_shortened_and_keep_their_own_time(browser):
    log, chance = Samples().take(3000, MARKUP), random.Random(1)
    for i in range(20000):
        log.take(1, *(f"M.f{chance.randrange(300)}" for _ in range(24)), f"M.leaf{i % 4}")
    browser.report(log.save(), address=PROFILE)
    assert Path("page.html").stat().st_size < 2e6
    assert "23,000 samples" in browser.text() and "have lost frames" in browser.text()
    assert samples(browser) == {MARKUP: 3000, **{f"M.leaf{i}": 5000 for i in range(4)}}
    assert totals("made.eventlog")["sampled_ns"] == 23000 * TICK
