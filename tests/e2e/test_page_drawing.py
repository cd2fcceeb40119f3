"""What the HTML report puts on the screen: its figures as shown, and its charts pixel by pixel."""
import itertools
import math
import struct

import pytest
from selenium.webdriver import ActionChains

from synthetic import BACKLOG, GLOBAL, Log
from test_heap import MIB, S, Profile
from test_overview import cells
from test_page_heap import HEAP, column, drawn
from test_page_timeline import MS, place, two_caps

TIMELINE = "tab=timeline"
SPARKS, ALLOCATED, HEAP_SIZE, LIVE, GC_STATS, BLOCKS_SIZE = 34, 49, 50, 51, 53, 91


def size(count):
    return struct.pack(">IQ", 0, count)


def collections():
    """One second, with nine pauses of 2 ms and an old one of 32 ms."""
    log = Log().cap_create(0).create(0, 1)
    for i, length in enumerate([2 * MS] * 9 + [32 * MS]):
        end = (i + 1) * 100 * MS
        log.run(i * 100 * MS, 1).stop(end - 50 * MS, 1).event(end - length, 9)
        log.event(end, GC_STATS, struct.pack(">IHQQQI", 0, i // 9, MIB, 2048, 0, 1))
        log.event(end, ALLOCATED, size((i + 1) * 10 * MIB)).event(end, HEAP_SIZE, size(i * MIB))
        if i == 9:
            log.event(end, LIVE, size(3 * MIB))
        log.event(end, 10)
    return log.save()


def test_the_summary(browser):
    assert cells(browser.report(collections()), "#summary") == [
        ["Period", "1.00s", "73 events"],
        ["Mutator", "950ms", "a productivity of 95%"],
        ["Collecting", "50.0ms", "5.0%"],
        ["Stopped for GC", "50.0ms", "5.0%, in 10 pauses"],
        ["Longest pause", "32.0ms", "p50 2.01ms, p99 32.0ms"],
        ["Allocated", "100MiB", "200MiB/s of running"],
        ["Copied during GC", "10.0MiB", ""],
        ["Maximum residency", "3.00MiB", "1 sample"],
        ["Maximum slop", "2.00KiB", ""],
        ["Maximum size", "9.00MiB", ""],
        ["generation 0", "9", "18.0ms", "2.00ms", "2.00ms"],
        ["generation 1", "1", "32.0ms", "32.0ms", "32.0ms"]]
    browser.drag(browser.chart("the time axis"), 0.05, 0.35)
    assert ["Copied during GC", "3.00MiB", ""] in cells(browser, "#summary")


def test_the_distribution_of_pauses(browser):
    browser.report(collections())
    assert browser.text("#pauses .edges").split() == ["1ms", "10ms"]
    bars = browser.driver.execute_script("""
        return [...document.querySelectorAll("#pauses .bars i")].map((bar, i, all) =>
            [bar, i / all.length, parseFloat(bar.style.getPropertyValue("--height"))])""")
    bars, places, heights = zip(*(bar for bar in bars if bar[2]))
    assert places == pytest.approx([math.log(2, 100), math.log(32, 100)], abs=0.026)
    assert heights == pytest.approx([100, 100 * math.log(1 + 1, 9 + 1)])
    ActionChains(browser.driver, duration=0).move_to_element(bars[0]).perform()
    assert browser.text("#tooltip").endswith("9 of 10\n10% are longer")


def test_a_drag_pans_and_stops_at_the_end(browser):
    browser.report(two_caps(), address=f"{TIMELINE}&view={20 * MS}-{60 * MS}")
    chart = browser.chart("the tracks")
    assert browser.drag(chart, 0.75, 0.25).call("state.js", "m.view()") == pytest.approx(
        [40 * MS, 80 * MS], abs=MS / 10)
    assert browser.drag(chart, 0.95, 0.05).call("state.js", "[m.view(), m.selection()]") == [
        [60 * MS, 100 * MS], None]


def test_the_key_has_the_colours_of_the_tracks_and_only_what_the_log_has(browser):
    def key():
        return dict(browser.driver.execute_script("""
            return [...document.querySelectorAll("#timeline .key i")].map((square) =>
                [square.parentNode.textContent, square.style.background.slice(6, -1)])"""))

    browser.report(two_caps(), address=TIMELINE)
    colours = key()
    assert "lost" not in colours.values()
    for track, share, meaning in [
            ("cap0", 0.3, "running"), ("cap0", 0.59, "GC"), ("cap1", 0.555, "waiting for GC"),
            ("thread4", 0.69, "runnable"), ("thread8", 0.24, "blocked"), ("cap1", 0.85, "idle")]:
        chart, y = place(browser, track, 17)
        assert y in browser.painted(chart, share, colours[meaning]), meaning
    browser.report(Log().gc(0, MS).lost(MS, BACKLOG, events=1).save(), address=TIMELINE)
    assert list(key()) == ["GC", "waiting for GC", "events lost"]


def test_the_activity_is_the_mean_of_the_capabilities(browser):
    log = Log().cap_create(0).cap_create(0, 1).create(0, 2, 1).run(0, 2, 1).create(0, 1)
    for turn in range(150_000):
        log.run(turn * 8000, 1).stop(turn * 8000 + 4000, 1)
    browser.report(log.stop(600 * MS, 2, cap=1).save(per_block=50_000), address=TIMELINE)
    assert "left out" in browser.text("#left-out")
    chart, top = place(browser, "activity", 3)
    assert [sum(top <= y < top + 52 for y in browser.painted(chart, share, "running"))
            for share in (0.25, 0.75)] == [52 * 3 / 4, 52 / 4]


def test_the_axis_and_the_key_stay_put_while_the_tracks_scroll(browser):
    log = Log().cap_create(0)
    for thread in range(1, 81):
        log.create(0, thread).label(0, thread, "worker").run(thread * MS, thread)
        log.stop((thread + 1) * MS, thread)
    browser.report(log.save(), address=TIMELINE)

    def tops():
        return browser.driver.execute_script(
            "return [...arguments].map((one) => one.getBoundingClientRect().top)",
            browser.find('[data-track="thread200"]'), browser.chart("the time axis"),
            browser.chart("the tracks"), browser.find("#timeline .key"))

    before = tops()
    browser.driver.execute_script("scrollTo(0, 800)")
    browser.settle().settle()
    name, axis, tracks, key = tops()
    assert [name + 800, axis, tracks, key] == pytest.approx(before, abs=0.5)
    assert round(name - tracks) + 17 in browser.painted(
        browser.chart("the tracks"), 50.5 / 81, "running")


def test_arrows_lead_from_one_capability_to_the_other(browser):
    def pixels(times):
        """Between the two capabilities' tracks, which is where the arrows cross."""
        chart, y = place(browser, "cap1", 0)
        return [any(abs(row - y) <= 1 for row in browser.painted(chart, time / 100, "ink"))
                for time in times]

    browser.report(two_caps(), address=TIMELINE)
    solid, dashed = [26.5, 26.6], [56.5 + i / 12 for i in range(8)]
    assert all(pixels(solid)) and set(pixels(dashed)) == {True, False}
    browser.press("Tracks").find("#timeline .checks input").click()
    browser.settle()
    assert not any(pixels(solid + dashed))


def test_spark_tracks_are_drawn_in_proportion(browser):
    def heights(track, share, *colours):
        chart, top = place(browser, track, 0)
        return [sum(top <= y < top + 84 for y in browser.painted(chart, share, colour))
                for colour in colours]

    log = Log().cap_create(0).event(0, SPARKS)
    log.event(S, SPARKS, struct.pack(">7Q", 200, 100, 100, 40, 20, 20, 10))
    log.event(2 * S, SPARKS, struct.pack(">7Q", 400, 100, 100, 40, 20, 100, 5))
    browser.report(log.save(), address=TIMELINE)
    kinds, full = ("running", "blocked", "gc"), 68
    for track, share, expected in [
            ("sparkcreation", 0.27, [1 / 2, 1 / 4, 1 / 4]), ("sparkcreation", 0.77, [1 / 2, 0, 0]),
            ("sparkconversion", 0.27, [1 / 2, 1 / 4, 1 / 4]), ("sparkconversion", 0.77, [0, 1, 0])]:
        assert heights(track, share, *kinds) == pytest.approx([full * e for e in expected], abs=2)
    chart, zero = place(browser, "sparkpool", 76)
    assert [zero - browser.painted(chart, share, "ink")[-1] for share in (0.27, 0.77)] == (
        pytest.approx([full, full / 2], abs=2))


def test_the_memory_chart_has_each_curve_at_its_height(browser):
    log = Log({BLOCKS_SIZE: 12})
    for time, unit in ((0, MIB), (S, 3 * MIB)):
        for kind, count in ((HEAP_SIZE, 4), (BLOCKS_SIZE, 3), (LIVE, 1)):
            log.event(time, kind, size(count * unit))
    chart = browser.report(log.save(), address=HEAP).chart("the heap's size")
    for share in (0.25, 0.75):
        zero, = browser.painted(chart, share, "line")
        per_mib = (zero - 8) / (1.05 * 12)
        assert [(zero - browser.painted(chart, share, f"series-{i}")[0]) / per_mib
                for i in range(3)] == pytest.approx(
                    [count * (1 + 2 * share) for count in (4, 3, 1)], abs=0.1)
    assert "Blocks, in use: at most 9.00MiB" in browser.text("#heap .key")


def three_bands(breakdown=7, names=("small", "steady", "rising")):
    log = Profile(breakdown)
    for second in range(5):
        log.sample(second * S, dict(zip(names, (MIB + second, 6 * MIB, 2 * second * MIB))))
    return log.save()


@pytest.mark.parametrize("shape, top, expected", [
    ("Stacked", 15 * 1.03, [(0, 6), (6, 9), (9, 10)]),
    ("Normalised", 100, [(0, 60), (60, 90), (90, 100)]),
    ("Stream", 15 * 1.03, [(2.72, 8.72), (8.72, 11.72), (11.72, 12.72)]),
    ("Lines", 8 * 1.03, [(6, 6), (3, 3), (1, 1)])])
def test_each_shape_of_the_heap_profile(browser, shape, top, expected):
    """Where steady, rising and small lie just after 1.5 s, on an axis that goes up to `top`."""
    chart = browser.report(three_bands(), address=HEAP).press(shape).chart("the heap profile")
    for i, extent in enumerate(expected):
        rows = browser.painted(chart, 1.51 / 4, f"series-{i}")
        assert [(312 - y) / 304 * top for y in (rows[-1] + 1, rows[0])] == pytest.approx(
            extent, abs=top / 80)


@pytest.mark.parametrize("order, expected", [
    ("stddev", ["rising", "small", "steady"]), ("number", ["small", "steady", "rising"])])
def test_more_orders_of_bands(browser, order, expected):
    browser.report(three_bands(), "--sort", order)
    assert drawn(browser) == column(browser, "Band") == expected


def test_a_profile_by_era(browser):
    browser.report(three_bands(9, ("1", "2", "10")), "--sort", "name")
    assert "Heap profile by era (-he), 5 censuses" in browser.text()
    assert drawn(browser) == column(browser, "Band") == ["1", "2", "10"]
    assert column(browser, "Peak") == ["1.00MiB", "6.00MiB", "8.00MiB"]


def test_sparklines_have_the_shape_of_their_bands_in_the_selection(browser):
    def heights():
        """Each one's, in sixteenths, near its left end and near its right."""
        return browser.driver.execute_script("""
            return [...document.querySelectorAll(".sparkline")].map((line) => {
                line.scrollIntoView({block: "center"});
                const {left, right, top} = line.getBoundingClientRect();
                return [left + 1, right - 2].map((x) => [...Array(16).keys()].filter((y) =>
                    document.elementFromPoint(x, top + y + 0.5) === line).length);
            })""")

    browser.report(three_bands(), address=HEAP)
    steady, rising, _ = heights()
    assert steady + rising == pytest.approx([16, 16, 0, 16], abs=1)
    browser.open("page.html", f"{HEAP}&selection={2 * S - 1}-{4 * S}")
    assert heights()[column(browser, "Band").index("rising")] == pytest.approx([8, 16], abs=1)


def test_the_cost_centre_tree_adds_up_each_stack(browser):
    log = Profile(breakdown=1)
    for number, name in enumerate((b"serve", b"parse", b"audit"), 1):
        log.event(0, 161, struct.pack(">I", number) + name + b"\0M\0M.hs:%d\0\0" % number, GLOBAL)
    for second in range(5):
        log.sample(second * S, {(1,): 2 * MIB, (2, 1): 4 * MIB, (3,): second * MIB})
    graph = browser.report(log.save(), address=HEAP).chart("the cost-centre tree")

    def frame(share, depth):
        browser.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", graph)
        ActionChains(browser.settle().driver, duration=0).move_to_element_with_offset(
            graph, (share - 0.5) * graph.size["width"],
            19 * depth + 9 - graph.size["height"] // 2).perform()
        return browser.text("#tooltip").splitlines()

    assert frame(0.3, 1) == [
        "serve", "M, M.hs:1", "6.00MiB (75%) with what it calls", "2.00MiB (25%) by itself"]
    assert frame(0.3, 2)[::2] == ["parse", "4.00MiB (50%) with what it calls"]
    assert frame(0.2, 1)[::2] == ["audit", "2.00MiB (25%) with what it calls"]
    browser.drag(browser.chart("the time axis"), 0.6, 0.9)
    assert frame(0.3, 1)[::2] == ["audit", "3.00MiB (33%) with what it calls"]


# What is seen with a kind of cone missing, in linear RGB: Machado, Oliveira and Fernandes, 2009.
VISIONS = {
    "usual": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "protanopia": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deuteranopia": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    "tritanopia": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)]}
TO_XYZ = [(0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873)]  # white is 1, 1, 1
PALETTES = [["running", "runnable", "gc", "gc-wait", "blocked", "foreign", "lost", "shade"],
            [*(f"series-{i}" for i in range(10)), "paper"]]
PLAINLY_APART = 12  # in CIELAB, where about 2 can just be told apart


def seen(channels, vision):
    """A colour's place in CIELAB."""
    light = [part / 3294.6 if part < 11 else ((part / 255 + 0.055) / 1.055) ** 2.4
             for part in channels]
    for matrix in (vision, TO_XYZ):
        light = [min(1, max(0, sum(a * b for a, b in zip(row, light)))) for row in matrix]
    x, y, z = (part ** (1 / 3) if part > 0.008856 else 7.787 * part + 16 / 116 for part in light)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_colours_stay_apart_with_each_kind_of_colour_blindness(browser, theme):
    browser.report(Log().span(1, 2, "job").save(), address=f"theme={theme}")
    alike = []
    for names in PALETTES:
        colours = zip(names, browser.call("theme.js", f"{names}.map(m.colour).map(m.channels)"))
        for ((one, a), (other, b)), kind in itertools.product(
                itertools.combinations(colours, 2), VISIONS):
            distance = math.dist(seen(a, VISIONS[kind]), seen(b, VISIONS[kind]))
            if distance < PLAINLY_APART:
                alike.append(f"{one} and {other} with {kind}: {distance:.1f}")
    assert not alike, alike
