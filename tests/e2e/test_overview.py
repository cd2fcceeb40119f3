"""The page's overview, spark graphs and non-moving view, against `evtap totals` and ghc-events."""
import json
import random
import re
import shlex
import struct
from pathlib import Path

import pytest

from harness import evtap, spans, totals, wait_for
from synthetic import COUNTER, GLOBAL, MIB, MS, MVAR, RESIDENT, Log


SUMS = """Object.fromEntries(["run", "spans", "threads", "capabilities", "generations", "waits"]
    .map((kind) => [kind, m.sums(kind, m.period()).map((row) => ({...row.sum, key: row.key,
        name: row.name, p50: m.percentile(row, 500), p99: m.percentile(row, 990)}))]))"""


def cells(browser, selector):
    return browser.driver.execute_script(
        "return [...document.querySelectorAll(arguments[0] + ' tbody tr')]"
        ".map((row) => [...row.cells].map((cell) => cell.textContent))", selector)


def busy_log():
    """A second of jobs of all lengths, which wait and meet collections."""
    chance = random.Random(1)
    log = Log().cap_create(0).create(1, 1).create(1, 2).label(1, 2, "helper").run(2, 1)
    time = 10
    while time < 1000 * MS:
        name, step = chance.choice(["read", "write"]), int(chance.lognormvariate(10, 1)) + 10
        log.say(time, f"START {name}").stop(time + step, 1, MVAR).run(time + step + 1, 2)
        log.wake(time + 2 * step, 1).stop(time + 2 * step + 1, 2).gc(time + 3 * step,
                                                                     time + 4 * step)
        log.run(time + 4 * step + 1, 1).say(time + 5 * step, f"STOP {name}")
        time += 6 * step
    return log.save()


def assert_selection_equals_totals(browser, log):
    browser.report(log)
    start, bucket, count = browser.call("overview/sums.js", """[m.period().from, m.tables.bucket,
                                                                m.tables.buckets]""")
    start, end = start + count // 4 * bucket, start + count * 2 // 3 * bucket
    page = browser.open("page.html", f"selection={start}-{end}").call("overview/sums.js", SUMS)
    exact = totals(log, "--from", f"{start}ns", "--to", f"{end}ns")
    assert "more than" not in browser.text("#covered")
    [run], gc = page["run"], exact["gc"]
    assert gc["pauses"] > 0
    assert [run[key] for key in ("events", "count", "stopped", "max", "p50", "p99")] == [
        exact["events"], gc["pauses"], gc["stopped_ns"], gc["max_pause_ns"], gc["p50_pause_ns"],
        gc["p99_pause_ns"]]
    assert run["allocated"] == (exact["heap"]["allocated_bytes"] or 0)
    assert [row["total"] for row in page["generations"]] == [
        row["total_ns"] for row in gc["generations"]]
    figures = ("total", "self", "runnable", "gc", "blocked", "p50", "p99")
    assert {row["name"]: [row["count"], *(row[key] for key in figures)]
            for row in page["spans"]} == {
        name: [row["count"], *(row[f"{key}_ns"] for key in figures)]
        for name, row in spans(exact).items()}
    assert {row["key"]: row["running"] for row in page["threads"] if row["running"]} == {
        row["id"]: row["run_ns"] for row in exact["threads"] if row["run_ns"]}
    assert [(row["running"], row["gc"]) for row in page["capabilities"]] == [
        (row["run_ns"], row["gc_ns"]) for row in exact["capabilities"]]
    assert sorted((row["count"], row["total"]) for row in page["waits"]) == sorted(
        (row["count"], row["total_ns"]) for row in exact["waits"] if not row["ongoing"])
    return exact


def test_a_selection_on_bucket_edges_equals_totals(browser):
    exact = assert_selection_equals_totals(browser, busy_log())
    assert {row[0]: row[1] for row in cells(browser, "#spans")} == {
        name: f"{row['count']:,}" for name, row in spans(exact).items()}


MIRRORED = """import("evtap/format.js").then((format) => {
    const pairs = (all) => all.flatMap((first, i) => (i %% 2 ? [] : [[first, all[i + 1]]]));
    const run = {...format, middle: m.binMiddle,
        percentile(thousandths, max, ...rest) {
            const row = {sum: {count: 0, max}, bins: new Float64Array(4096)};
            for (const [bin, count] of pairs(rest)) row.sum.count += row.bins[bin] = count;
            return m.percentile(row, thousandths);
        },
        add(...all) {
            const numbers = pairs(all).flatMap((figures, bucket) => [bucket, ...figures, 0]);
            m.tables.spans = {figures: ["total", "max"], rows: [{numbers}]};
            const [{sum}] = m.sums("spans", {first: 0, toEnd: true});
            return `${sum.total} ${sum.max}`;
        }};
    return %s.map(([what, ...numbers]) => String(run[what](...numbers.map(Number))));
})"""


def test_the_script_passes_the_cases_that_the_c_code_does(browser):
    lines = (Path(__file__).parents[1] / "mirrored_cases.txt").read_text().splitlines()
    cases = dict(line.split(" = ") for line in lines if line and not line.startswith("#"))
    browser.report(Log().say(1, "START job").say(2, "STOP job").save())
    found = browser.call("overview/sums.js", MIRRORED % json.dumps([one.split() for one in cases]))
    assert cases and dict(zip(cases, found)) == cases


def test_a_selection_of_a_real_log_equals_totals(browser, test_data):
    assert_selection_equals_totals(browser, next((test_data / "cases/pargc").glob("*.eventlog")))


def test_a_finer_selection_is_said_to_be_so_with_the_command_for_it(browser):
    log = busy_log().rename("it's here.eventlog")
    browser.report(log, address=f"selection={500 * MS + 1}-{501 * MS}")
    assert "more than the selection" in browser.text("#covered")
    evtap(*shlex.split(browser.text("#covered code"))[1:], "-o", "fine.html")
    assert browser.open("fine.html").call("state.js", "m.view()") == [500 * MS + 1, 501 * MS]


def test_a_click_shows_an_instance_or_a_pause_on_the_timeline(browser):
    log = Log().cap_create(0).create(1, 7).run(2, 7).span(10, 400 * MS, "long")
    log.span(410 * MS, 420 * MS, "short").stop(430 * MS, 7).gc(500 * MS, 520 * MS)
    browser.report(log.run(1000 * MS, 7).save())
    browser.click(browser.chart("GC pauses"), 0.51)
    assert browser.call("state.js", '[m.selection(), m.setting("tab")]') == [
        [500 * MS, 520 * MS], "timeline"]
    browser.open("page.html").find_all("#spans tbody tr")[1].click()
    browser.settle().find("#instances tbody tr").click()
    assert browser.call("state.js", '[m.selection(), m.setting("tab"), m.setting("thread")]') == [
        [410 * MS, 420 * MS], "timeline", "7"]
    browser.driver.back()
    wait_for(lambda: browser.settle().find_all("#spans"))


def test_a_calm_stretch_has_slow_instances_of_its_own(browser):
    log = Log().cap_create(0).create(1, 1).run(2, 1)
    for i in range(1, 2000):
        log.span(i * MS, i * MS + (900_000 if i < 100 else 50_000 if i == 1500 else 1000),
                 f"{i} job")
    browser.report(log.save(), address=f"selection={1000 * MS}-{1800 * MS}")
    slowest = cells(browser, "#instances")[0]
    assert slowest[:2] == ["50.0us", "1500"]


def test_counters_and_loss_follow_the_selection(browser):
    log = Log().site(0, 1, "depth")
    for i, value in enumerate([-9, 5, -3, 2, 40]):
        log.native(i * 100 * MS, COUNTER, 1, 1, struct.pack(">q", value))
    log.lost(390 * MS, 0, events=12, cap=GLOBAL)
    browser.report(log.save(), status=None, address=f"selection={50 * MS}-{350 * MS}")
    assert cells(browser, "#counters") == [["depth", "2", "-3", "5", "3"]]
    assert "Lost" not in browser.text() and "EVTAP_SCOPE" in browser.text("#no-spans")
    assert "Lost events 12" in browser.press("Clear").text("#summary")


def test_resident_memory_is_a_size_and_tells_nothing_of_how_busy_a_program_is(browser):
    log = Log({RESIDENT: 8})
    for i, size in enumerate([MIB, 80 * MIB, 93 * MIB // 2]):
        log.event(i * 100 * MS, RESIDENT, struct.pack(">Q", size), GLOBAL)
    row = ["resident memory", "46.5MiB", "1.00MiB", "80.0MiB", "3"]
    assert cells(browser.report(log.save()), "#counters") == [row]
    assert re.search(" +".join(row), evtap("totals", "--all", "made.eventlog").stdout)
    assert browser.hover(browser.chart("the whole run"), 0.5).split("\n")[1:] == [
        "Drag to zoom; click to go here"]


def test_labels_past_the_limit_are_one_row(browser):
    log = Log().cap_create(0).create(1, 1).run(2, 1)
    for i in range(1, 20_001):
        log.span(i * 1000, i * 1000 + 100, f"label{i}")
    browser.report(log.save())
    rows = browser.call("overview/sums.js", SUMS)["spans"]
    assert (len(rows), sum(row["count"] for row in rows)) == (201, 20_000)
    browser.find("#spans input").send_keys("others")
    assert cells(browser, "#spans")[0][:2] == ["(7,993 others)", "7,993"]
    assert "the last 11,808 names" in browser.text("#spans")


def test_long_names_leave_the_totals_small():
    log = Log().cap_create(0).create(1, 1).run(2, 1)
    for i in range(1, 11):
        log.say(10 * i, "START outer").span(10 * i + 1, 10 * i + 2, "x" * 60_000)
        log.say(10 * i + 3, "STOP outer")
    page = evtap("report", "--html", log.save(), "-o", "-").stdout
    assert len(re.search('id="totals-data">(.*?)</script>', page, re.S)[1]) < 60_000


SPARK_TIPS = """import("evtap/time_chart.js").then(({Scale}) => Object.fromEntries(m.sparkTracks()
    .map(({id, painter}) => [id, painter.describe(%d, 0, new Scale([0, 1e9], 1192, 80))
        ?.slice(1).map((line) => line.textContent ?? line)]))).then(arguments[0])"""


def test_sparks_by_kind_and_the_quartiles_of_the_pool(browser):
    log = Log().cap_create(0).cap_create(0, 1).event(1, 34).event(1000 * MS, 34, cap=1)
    for i in range(1, 9):
        log.event(505 * MS + i, 34, struct.pack(">7Q", *(i * n for n in range(1, 7)), 10 * i))
    browser.report(log.save())
    tips = browser.driver.execute_async_script(
        f'import("evtap/sparks.js").then((m) => {SPARK_TIPS % 400})')
    mean = "GHC counts sparks at each collection, so a rate is the mean since the one before"
    assert tips["spark-creation"] == ["8 created", "16 dud", "24 overflowed", mean]
    assert tips["spark-conversion-0"] == ["32 converted", "48 fizzled", "40 GC'd", mean]
    assert tips["spark-pool-0"] == ["median 40", "quartiles 20 and 60", "min 10, max 80"]
    assert tips["spark-creation-1"] == ["0 created", "0 dud", "0 overflowed", mean]


@pytest.mark.parametrize("name", ["nonmoving-gc-census", "nonmoving-gc-census-T23340"])
def test_phases_and_census_equal_those_of_ghc_events(browser, test_data, name):
    log = test_data / "corpus/eventlog" / f"{name}.eventlog"
    reference = log.with_suffix(".eventlog.reference").read_text()
    browser.report(log, status=None, address="tab=nonmoving")
    rows = cells(browser, "#nonmoving")
    assert [row[1] for row in rows[:3]] == [
        str("".join(re.findall(f"{phase} (began|ended)", reference)).count("beganended"))
        for phase in ("mark", "synchronization", "sweep")]
    census = {size: counts for size, *counts in re.findall(
        r"heap census (\d+): (\d+) active segments, (\d+) filled segments, (\d+) live", reference)}
    shown = {row[1][:-1]: [cell.replace(",", "") for cell in row[2:5]] for row in rows[3:]}
    assert shown and shown == {size: census[size] for size in shown}


def test_with_no_data_the_flag_is_named(browser):
    browser.report(Log().cap_create(0).create(9, 1).save(), address="tab=nonmoving")
    assert "--nonmoving-gc -ln" in browser.press("Help").text("header")
    assert browser.call("sparks.js", "m.sparkTracks()") == []
