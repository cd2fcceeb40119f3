"""Heap profiles: turning them on, their bands, and the bounds on both."""
import json
import os
import re
import struct
from pathlib import Path

import pytest

from harness import (EVTAP, STATIC, evtap, haskell, is_ready, not_sanitized, preloaded, run, totals,
                     wait_for)
from synthetic import GLOBAL, MIB, S, VARIABLE, Log

SIZES = {160: VARIABLE, 161: VARIABLE, 162: 8, 163: VARIABLE, 164: VARIABLE, 165: 8, 166: 16}


def hoard(*flags):
    return haskell("tests/programs/hoard.hs", "-eventlog", *flags)


def bands(figures):
    return {row["name"]: row for row in figures["heap_profile"]["bands"]}


class Profile(Log):
    def __init__(self, breakdown=7):
        super().__init__(SIZES)
        self.event(0, 160, struct.pack(">BQI", 0, S, breakdown) + bytes(7), GLOBAL)

    def sample(self, time, values, taken=None, ends=True):
        """A band is a label, or a tuple of cost centres."""
        self.event(time, 162 if taken is None else 166, struct.pack(">QQ", 0, taken or 0), GLOBAL)
        for band, size in values.items():
            kind, key = ((164, band.encode() + b"\0") if isinstance(band, str)
                         else (163, struct.pack(f">B{len(band)}I", len(band), *band)))
            self.event(time, kind, struct.pack(">BQ", 0, size) + key, GLOBAL)
        return self.event(time, 165, cap=GLOBAL) if ends else self

    def info_table(self, address, name, place="src/Some/Module.hs:12:3-40"):
        text = f"{name}_info\x0015\0Int\0{name}\0Data.Some.Module\0{place}\0"
        return self.event(0, 169, struct.pack(">Q", address) + text.encode(), GLOBAL)


def test_bands_equal_the_users_own_hp_file():
    result = evtap("run", "--heap", "--record", "r.eventlog", "--", hoard("-rtsopts"), 60,
                   "+RTS", "-hT", "-i0.02")
    assert "not profiled" not in result.stderr
    samples = [{name: int(size) for name, size in re.findall(r"(.*)\t(\d+)", text)}
               for text in Path("hoard.hp").read_text().split("BEGIN_SAMPLE")[1:]]
    samples = [sample for sample in samples if sample]
    figures = totals("r.eventlog")
    assert figures["heap_profile"]["samples"] == len(samples) > 2
    assert len(bands(figures)) > 10
    for name, row in bands(figures).items():
        sizes = [sample.get(name, 0) for sample in samples]
        assert (row["first"], row["latest"], row["peak"]) == (sizes[0], sizes[-1], max(sizes))


@pytest.mark.parametrize("flags", [[], STATIC])
def test_heap_finds_the_leak_and_leaves_no_file(flags):
    result = evtap("run", "--heap=20ms", "--record", "r.eventlog", "--",
                   hoard("-rtsopts", *flags), 60)
    assert result.stdout.startswith('("hoard",Nothing,')
    assert not [name for name in os.listdir() if name.endswith(".hp")]
    assert next(iter(bands(totals("r.eventlog")))) == "main:Main.Hoard"
    text = evtap("totals", "--all", "r.eventlog").stdout
    assert re.search(r"Bands by growth.*\nmain:Main.Hoard ", text)
    assert re.search(r"Largest bands.*\nmain:Main.Ballast ", text)


def test_a_read_only_folder_and_a_late_recording(spawn):
    process = spawn([hoard("-rtsopts"), 10000], cwd="/proc",
                    env=preloaded(heap="20ms", out=Path.cwd()))
    wait_for(lambda: is_ready(process.pid))
    wait_for(lambda: totals(process.pid)["heap_profile"])
    recorder = spawn([EVTAP, "record", process.pid, "-o", "late.eventlog"])
    wait_for(Path("late.eventlog").exists)
    earlier = totals(process.pid)["heap_profile"]["samples"]
    wait_for(lambda: totals(process.pid)["heap_profile"]["samples"] > earlier + 1)
    recorder.terminate()
    assert recorder.wait(30) == 0
    figures = totals("late.eventlog")
    assert figures["heap_profile"]["breakdown"] == "closure type"
    assert bands(figures)["main:Main.Ballast"]["latest"] == 40000 * 24


@pytest.mark.parametrize("flags, options, cause", [
    ([], [], "-rtsopts"), (STATIC, [], "-rtsopts"),
    (["-rtsopts"], ["+RTS", "--nonmoving-gc"], "non-moving"),
    (["-rtsopts"], ["+RTS", "-V0"], "-V0"),
])
def test_where_it_cannot_be_had_tracing_goes_on(flags, options, cause):
    result = evtap("run", "--heap", "--record", "r.eventlog", "--", hoard(*flags), 2, *options)
    assert len(re.findall(f"heap is not profiled: .*{cause}", result.stderr)) == 1
    figures = totals("r.eventlog")
    assert figures["gc"]["count"] and not figures["heap_profile"]


def test_a_static_program_keeps_an_earlier_hp_file():
    Path("hoard.hp").write_text("precious")
    assert "File exists" in evtap("run", "--heap", "--", hoard("-rtsopts", *STATIC), 2).stderr
    assert Path("hoard.hp").read_text() == "precious"


def test_a_leak_outranks_a_cache_that_has_filled(terminal):
    log = Profile()
    for i in range(200):
        log.sample(i * 36 * S, {"cache": min(i, 70) * MIB, "<leak>": i * MIB // 100})
    path = log.sample(7200 * S, {"cache": 1}, ends=False).save()
    leak, cache = bands(totals(path)).values()
    assert (leak["name"], leak["verdict"], cache["verdict"]) == ("<leak>", "rising", "steady")
    assert leak["per_hour"] == pytest.approx(MIB, rel=0.001) and cache["latest"] == 70 * MIB
    terminal.start(EVTAP, "top", path, until="F10Quit")
    terminal.press("9", until=r"1 +<leak> .*\+1.00MiB +rising")


def test_stacks_with_one_leaf_are_apart_and_definitions_may_come_late():
    log = Profile(1).sample(1, {(1, 2): 10, (1, 3): 20, (): 30, (9,): 40})
    for number, name in enumerate(["leaf", "f", "CAF"], 1):
        log.event(2, 161, struct.pack(">I", number) + f"{name}\0M\0M.hs:{number}\0\0".encode(),
                  GLOBAL)
    found = {name: (row["peak"], row["place"]) for name, row in bands(totals(log.save())).items()}
    assert found == {"leaf/f": (10, "M.hs:1"), "leaf/M.CAF": (20, "M.hs:1"), "MAIN": (30, ""),
                     "(9)": (40, "")}


def test_biographical_samples_count_when_they_were_taken():
    log = Profile(6)
    for i in range(1, 4):
        log.sample(9 * S, {"DRAG": i}, taken=i * S)
    row = bands(totals(log.save()))["DRAG"]
    assert (row["start_ns"], row["end_ns"]) == (S, 3 * S)


@pytest.mark.parametrize("name", ["sleep.h", "sleep.hm", "sleep.hd", "sleep.hy"])
def test_public_profiles_agree_with_ghc_events(test_data, name):
    path = test_data / "corpus" / "eventlog" / f"{name}.eventlog"
    sizes = re.findall(r"residency (\d+)", Path(f"{path}.reference").read_text())
    assert max(row["peak"] for row in bands(totals(path)).values()) == max(map(int, sizes))


@not_sanitized("it measures memory")
def test_sparse_bands_and_many_info_tables_fit_in_48_mb():
    log = Profile(8)
    for i in range(500_000):
        log.info_table(0x400000 + 8 * i, f"binding{i}")
    for i in range(200):
        log.sample(i * S, {hex(0x400000 + 40 * (500 * i + j)): 1000 * i + j for j in range(500)})
    result = run(["/usr/bin/time", "-f", "%M", EVTAP, "totals", "--json", log.save()])
    profile = json.loads(result.stdout)["heap_profile"]
    largest = max(profile["bands"], key=lambda row: row["peak"])
    assert profile["band_count"] == 100_000 and int(result.stderr) * 1024 < 48e6
    assert (largest["name"], largest["module"]) == ("binding499995_info", "Data.Some.Module")


def test_diff_compares_the_largest_bands_also_from_saved_totals():
    old = Profile().sample(1, {"a": MIB, "b": 2 * MIB, "gone": 5}).save("old.eventlog")
    new = Profile().sample(1, {"a": 4 * MIB, "b": 2 * MIB}).save("new.eventlog")
    Path("old.json").write_text(json.dumps(totals(old)))
    for before in (old, "old.json"):
        rows = json.loads(evtap("diff", "--json", before, new).stdout)["bands"]
        assert [(row["name"], row["old"], row["new"]) for row in rows] == [
            ("a", MIB, 4 * MIB), ("gone", 5, None), ("b", 2 * MIB, 2 * MIB)]
    assert re.search(r"\na +1.00MiB +4.00MiB +\+3.00MiB +\+300%", evtap("diff", old, new).stdout)
