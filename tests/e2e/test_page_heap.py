"""The HTML report's heap and ticky views."""
import json
import re
import statistics
import struct
from collections import Counter
from pathlib import Path

import pytest

from harness import EVTAP, evtap, haskell, not_sanitized, run
from synthetic import GLOBAL, VARIABLE, Log
from test_heap import MIB, S, Profile
from test_static import PANDOC, needs_pandoc

HEAP = "tab=heap"
MARKUP = "</script><img src=x onerror=alert(1)>"


def exported(log, *options):
    return json.loads(evtap("report", "--json", log, "-o", "-", *options).stdout)


def censuses(data):
    names = {band["number"]: band["name"] for band in data["bands"]}
    return [[(names[band], size) for band, size in sample["bytes"]] for sample in data["samples"]]


def hp_censuses(path):
    found = [[(name, int(size)) for name, size in re.findall(r"(.*)\t(\d+)", text)]
             for text in Path(path).read_text().split("BEGIN_SAMPLE")]
    return [census for census in found if census]


def added_up(census):
    """By the innermost cost centre, which is all that a .hp file is sure to give whole."""
    sums = Counter()
    for name, size in census:
        sums[re.sub(r"^\(\d+\)|/.*", "", name)] += size
    return +sums


def page_censuses(browser):
    columns = browser.call("heap/bands.js", "m.bands.map((b) => [b.text.name, [...b.values]])")
    return [[(name, values[i]) for name, values in columns] for i in range(len(columns[0][1]))]


def rows(browser):
    """The table that shows, as a dictionary for each row."""
    head, *body = browser.driver.execute_script(
        "return [...arguments[0].rows].map((r) => [...r.cells].map((c) => c.textContent))",
        browser.find("main table"))
    return [dict(zip(head, row)) for row in body]


def column(browser, title):
    return [row[title] for row in rows(browser)]


def drawn(browser):
    return browser.call("heap/chosen.js", "m.layers().map((layer) => layer.label)")


def luminance(colour):
    """As the Web Content Accessibility Guidelines define it."""
    parts = [byte / 255 for byte in bytes.fromhex(colour[1:])]
    return sum(weight * (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4)
               for weight, part in zip((0.2126, 0.7152, 0.0722), parts))


def profiled(*flags):
    """Without -threaded, the runtime writes its ticks into the middle of other events."""
    program = haskell("tests/programs/Profiled.hs", "-prof", "-fprof-auto", "-eventlog",
                      "-threaded", "-rtsopts")
    # With -hb, GHC 9.0's runtime crashes by itself in about one run of fifty.
    assert any(run([program, 1000, "+RTS", "-l", *flags], status=None).returncode == 0
               for _ in range(4))
    return "Profiled.eventlog"


@pytest.mark.parametrize("flag", ["-hc", "-hm", "-hd", "-hy", "-hr", "-hb"])
def test_bands_equal_the_hp_file(browser, flag):
    browser.report(profiled(flag, "-i0.01"), address=HEAP)
    expected = hp_censuses("Profiled.hp")
    assert len(expected) > 1 and f"({flag}), {len(expected)} censuses" in browser.text()
    assert list(map(added_up, page_censuses(browser))) == list(map(added_up, expected))
    assert censuses(exported("Profiled.hp")) == expected
    assert exported("Profiled.hp")["breakdown"] == flag
    assert ("Cost-centre tree" in browser.text()) == (flag == "-hc")


@needs_pandoc
def test_pandocs_bands_equal_its_hp_file(browser):
    Path("book.md").write_text("# Title\n\nSome *text*, [a link](x).\n\n- one\n- two\n\n" * 1000)
    run([PANDOC, "book.md", "+RTS", "-l", "-hT", "-i0.02"])
    expected = hp_censuses("pandoc.hp")
    assert len(expected) > 1 and censuses(exported("pandoc.eventlog")) == expected
    browser.report("pandoc.hp")
    assert list(map(added_up, page_censuses(browser))) == list(map(added_up, expected))
    browser.find("#heap input").send_keys("Internal.Text")
    assert rows(browser.settle())[0]["Band"] == "Data.Text.Internal.Text"
    assert re.fullmatch(r"text-[\d.]+", rows(browser)[0]["Package"])


def test_every_profile_of_the_corpus_draws_in_every_way(browser, test_data):
    logs = [log for pattern in ("*.h*.eventlog", "*heapprof*.eventlog", "bio*.eventlog")
            for log in (test_data / "corpus" / "eventlog").glob(pattern)]
    assert len(logs) > 5
    for log in logs:
        evtap("report", "--html", log, "-o", "page.html", status=None)
        browser.open("page.html", HEAP)
        for shape in ("Normalised", "Stream", "Lines"):
            browser.press(shape)
        assert rows(browser) and "ensus" in browser.hover(browser.chart("the heap profile"), 0.5)


def leaky():
    """Censuses come unevenly, so that a plain sum and an area differ."""
    log = Profile()
    for second in (0, 1, 2, 3, 4, 5, 6, 10):
        log.sample(second * S, {"leak": second * MIB, "steady": 6 * MIB, MARKUP: 8,
                                "ramp": min(second, 4) * 1024,
                                **({"burst": 20 * MIB} if second == 2 else {})})
    return log


def test_figures_are_weighted_by_time():
    bands = {band["name"]: band for band in exported(leaky().save())["bands"]}
    areas = [bands[name]["byte_seconds"] / MIB for name in ("steady", "leak", "burst")]
    assert areas == [60, 50, 20]
    assert (bands["leak"]["bytes_per_s"], bands["leak"]["fit"]) == (MIB, 1)
    assert (bands["steady"]["deviation_bytes"], bands["steady"]["fit"]) == (0, None)
    times = [0, *[1, 2, 3, 4, 5] * 2, *[6] * 5, *[10] * 4]  # one for each half second
    sizes = [min(time, 4) * 1024 for time in times]
    assert bands["ramp"]["deviation_bytes"] == round(statistics.pstdev(sizes))
    assert bands["ramp"]["bytes_per_s"] == round(statistics.linear_regression(times, sizes).slope)
    assert bands["ramp"]["fit"] == round(statistics.correlation(times, sizes) ** 2, 3)


def test_the_table_follows_the_selection_and_shows_a_band(browser):
    browser.report(leaky().save(), address=HEAP)
    assert column(browser, "Band") == ["steady", "leak", "burst", "ramp", MARKUP]
    assert browser.text(".suspects").endswith("+1.00MiB/s leak")
    chart = browser.chart("the heap profile")
    assert "steady\n6.00MiB (6,291,456 bytes), 55% of the heap" in browser.hover(chart, 0.5, 300)

    browser.drag(browser.chart("the time axis"), 0.35, 0.65)
    leak, = [row for row in rows(browser) if row["Band"] == "leak"]
    assert [leak[key] for key in ("Integrated", "Peak", "Slope", "Fit")] == [
        "24.0MiB·s", "6.00MiB", "+1.00MiB/s", "1.00"]
    assert "burst" not in column(browser, "Band")

    assert column(browser.press("Slope"), "Band")[0] == "leak"
    browser.find("#heap tbody tr").click()
    assert drawn(browser.settle()) == ["leak"]
    assert len(drawn(browser.press("Show all bands"))) == 5
    assert drawn(browser.click(chart, 0.5, 300)) == ["steady"]
    assert drawn(browser.press("Growing")) == ["leak"]

    for stretch in ("3.1s to 3.2s", "2.9s to 4.1s"):
        assert "too few censuses" in browser.select(stretch).text(".suspects")
    assert "Slope" not in rows(browser)[0]


def test_flags_choose_and_order_the_bands(browser):
    log = leaky().save()
    evtap("report", log, "--bands", 3, "--sort", "name", "--reverse", "--limit-detailed", 2,
          "--colour-scheme", "category10", "--y-axis", "64M")
    browser.open(f"{log}.html")
    assert drawn(browser) == ["steady", "leak", "burst", "2 other bands"]
    assert browser.call("heap/chosen.js", "m.layers()[3].values[7]") == 4096 + 8
    assert browser.call("heap/chosen.js", "m.bandColour(m.layers()[0].band)") == "#1f77b4"
    assert column(browser, "Band") == ["steady", "leak"]
    assert "burst" not in browser.hover(browser.chart("the heap profile"), 0.2, 120)
    assert drawn(browser.report(log, "--sort", "gradient"))[0] == "leak"
    for flag in ("--bands", "--sort", "--limit-detailed", "--y-axis", "--colour-scheme"):
        assert "expected" in evtap("report", log, flag, "odd", status=2).stderr


@pytest.mark.parametrize("flags, shown", [
    ("", "ab ac bc"), ("--no-traces", ""), ("--include-trace-events", "ab ac bc said"),
    ("-i ab -i bc", "ab bc"), ("-x ab -x bc", "ac"), ("-x a -i ab", "ab bc")])
def test_markers_are_filtered(flags, shown):
    log = Profile().event(1, 58, b"ab").event(2, 58, b"ac").event(3, 58, b"bc").say(4, "said")
    assert [one["text"] for one in exported(log.save(), *flags.split())["markers"]] == shown.split()


def test_an_info_table_shows_its_source_or_why_it_has_none(browser):
    log = Profile(breakdown=8).info_table(0x40a0, "cache").sample(S, {"0x40a0": 64, "0x1": 48})
    browser.report(log.save(), address=HEAP)
    known, unknown = rows(browser)
    assert [known[key] for key in ("Band", "Source", "Type", "Closure", "Info table")] == [
        "cache", "Module.hs:12:3-40", "Int", "THUNK", "cache_info"]
    assert (unknown["Band"], unknown["Source"]) == ("0x1", "not in the log")
    assert "Integrated" not in known  # one census has no area
    assert re.search("One band is only an address.*-finfo-table-map", browser.text())
    chart = browser.chart("the heap profile")
    assert "-finfo-table-map" in browser.hover(chart, 0.998, 60)


def test_bands_that_each_grow_a_little_are_named_and_told_apart(browser):
    log = Profile()
    for i in range(3):
        log.sample(i * S, {f"text-{k}:Data.Text.Text": 1000 + (20 - k) * i for k in range(9)})
    assert browser.report(log.save(), address=HEAP).text(".suspects").endswith(
        "+18B/s Data.Text.Text, text-2")


def test_long_names_are_found_in_full_and_cut_where_they_agree(browser):
    alike = [f"Some.{'Long.' * 9}{word}.{'Name.' * 9}Con" for word in ("Left", "Right")]
    names = ["ghc-prim:GHC.Types.:", *alike, *(f"band {i}" for i in range(12))]
    log = Profile().sample(S, {name: 99 - i for i, name in enumerate(names)})
    browser.report(log.save(), address=f"{HEAP}&theme=dark")
    for place in (".key button", "tbody tr"):
        left, right = [browser.unclipped(one) for one in browser.find_all(f"#heap {place}")[1:3]]
        assert "Left" in left and "Right" in right and alike[0] not in left
    browser.find("#heap input").send_keys(names[0])
    assert column(browser.settle(), "Band") == ["GHC.Types.:"]

    colours = browser.call("heap/chosen.js", "m.layers().map(({band}) => m.bandColour(band))")
    paper = luminance(browser.call("theme.js", "m.colour('paper')"))
    assert len(set(colours)) == 15
    assert min((luminance(one) + 0.05) / (paper + 0.05) for one in colours) >= 3


def test_a_selection_keeps_a_spike_among_folded_censuses(browser):
    log = Profile()
    for i in range(6000):
        log.sample(i * S, {"cache": 500 * MIB if i == 3001 else MIB, "leak": i})
    browser.report(log.save(), address=f"{HEAP}&band=0")
    chart = browser.chart("the heap profile")
    assert "At most 500MiB" in browser.hover(chart, 3002.5 / 5999, 300)
    assert re.match(r"[\d.]+GiB", rows(browser)[0]["Integrated"])
    for stretch, peak in (("2900s to 3100s", "500MiB"), ("3000.5s to 3001.5s", "≤500MiB"),
                          ("3002s to 3100s", "≤500MiB"), ("3006s to 3100s", "1.00MiB")):
        cache = rows(browser.select(stretch))[0]
        assert (cache["Peak"], cache["Integrated"][0]) == (peak, "≈"), stretch
    assert "every 6 censuses" in browser.text(".reason")


def test_a_stretch_has_the_biographies_that_were_logged_after_it():
    log = Profile(breakdown=6)
    for second in range(1, 6):
        log.sample(9 * S, {"LAG": second}, taken=second * S)
    stretch = exported(log.save(), "--from", "2s", "--to", "4s")
    assert censuses(stretch) == [[("LAG", 2)], [("LAG", 3)]]


def test_thinned_readings_keep_their_peak():
    log = Profile()
    for i in range(9000):
        log.event(i * 1000, 50, struct.pack(">IQ", 0, 99 * MIB if i == 4321 else MIB + i % 7))
    size = exported(log.save())["heap_size"]
    assert size["count"] == 9000 and len(size["bytes"]) <= 3000
    assert size["time_ns"] == sorted(size["time_ns"])
    assert max(zip(size["bytes"], size["time_ns"])) == (99 * MIB, 4321000)


def test_many_bands_and_censuses_are_folded_and_still_add_up(browser):
    log = Profile()
    for i in range(5000):
        log.sample(i * S, {"leak": 1000 * i, **{f"brief {i}.{k}": 64 + k for k in range(20)},
                           **({"spike": 9 * MIB} if i == 777 else {})})
    browser.report(log.save(), address=f"{HEAP}&selection={1000 * S - 1}-{2000 * S - 1}")
    assert Path("page.html").stat().st_size < 2.5e6
    assert "2,000 of the 100,002 bands" in browser.text() and "mean of 5 censuses" in browser.text()
    assert browser.call("heap/bands.js", "m.bands.slice(0, 2).map((b) => b.whole.peak_bytes)") == [
        4999000, 9 * MIB]
    leak = browser.call("heap/bands.js", "m.bands[0].now")
    assert leak["byte_seconds"] == sum(1000 * i for i in range(1000, 2000))
    assert leak["bytes_per_s"] == pytest.approx(1000)


@not_sanitized("measures memory")
def test_memory_does_not_follow_the_number_of_censuses():
    census = "".join(f"band {i}\t{2**40 + i}\n" for i in range(500))
    peaks = []
    for count in (1000, 4000):
        Path("a.hp").write_text('JOB "a"\n' + "".join(
            f"BEGIN_SAMPLE {i}\n{census}END_SAMPLE {i}\n" for i in range(count)))
        peaks.append(int(run(["time", "-f", "%M", EVTAP, "report", "--html", "a.hp"]).stderr))
    assert peaks[1] < peaks[0] + 2048
    assert "TMPDIR" in evtap("report", "--html", "a.hp", env={"TMPDIR": "none"}, status=1).stderr


@pytest.mark.parametrize("place, shown", [("src/M.hs:12:3-40", ["src/M.hs:12:3-40"]), (":", [])])
def test_ticky_counters_follow_the_selection_and_keep_their_names(browser, place, shown):
    log = Profile().info_table(0x40a0, "go", place)
    log.sizes.update({210: VARIABLE, 211: 32})
    for second in range(1, 5):
        log.event(second * S, 211, struct.pack(">4Q", 7, 100, 1024 * second, 320), GLOBAL)
    shape = b'{"type":"entCntr","subTy":"fun","fvs_c":3,"fvs":"++i","args":"M"}'
    log.event(5 * S, 210, struct.pack(">QH", 7, 1) + b"M\0" + MARKUP.encode() + b"\0"
              + struct.pack(">Q", 0x40a0) + shape + b"\0", GLOBAL)
    browser.report(log.save(), "--to", "4s", address="tab=ticky")
    assert list(rows(browser)[0].values()) == [
        MARKUP, "≈6.00KiB", "100%", "≈300", "20.48", "≈960B", "≈30", "≈10", "M", "++i",
        *shown, "Int"]
    browser.drag(browser.chart("the time axis"), 0.4, 0.6)
    assert column(browser, "Allocates") == ["≈2.00KiB"]


def test_ticky_entries_equal_those_that_ghc_events_shows(browser, test_data):
    log = test_data / "corpus" / "eventlog" / "ticky-new.eventlog"
    counts = re.findall(r"sample 8790096: entry count: (\d+)", Path(f"{log}.reference").read_text())
    first = rows(browser.report(log, address="tab=ticky"))[0]
    assert (first["Entries"], first["Free variables"]) == (f"{sum(map(int, counts)):,}", "+++")


def test_an_empty_view_is_left_out_and_help_names_the_flags_that_fill_it(browser):
    browser.report(Log().span(1, 2, "job").save(), address=HEAP).press("Help")
    assert browser.text("nav").split() == ["Overview", "Timeline"] and "job" in browser.text()
    for tab, flags in (("Heap", "+RTS -l -hT"), ("Time profile", "+RTS -l -p"), ("Ticky", "-lT")):
        assert re.search(f"{tab} needs .*{re.escape(flags)}", browser.text(".menu[open]"))
