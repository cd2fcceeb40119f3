""".hp files, as every command that takes one reads them."""
import json
from pathlib import Path

import pytest

from harness import evtap, totals

HEAD = ('JOB "shop 5 +RTS -hy -i0.5"\nDATE "Fri Jan  1 07:28 2027"\n'
        'SAMPLE_UNIT "seconds"\nVALUE_UNIT "bytes"\n')
CENSUSES = [(0, {}), (0.5, {"Map": 100, "(# , #)": 7}), (1.25, {"Map": 300, "MARK": 16, "λ": 8}),
            (2, {"Map": 500}), (2.5, {})]
TEXT = HEAD + "".join(
    f"BEGIN_SAMPLE {time:f}\n" + "".join(f"{name}\t{size}\n" for name, size in values.items())
    + f"END_SAMPLE {time:f}\n" for time, values in CENSUSES)
WHOLE = CENSUSES[1:-1]


def read(text, status=0):
    Path("a.hp").write_bytes(text.encode())
    data = json.loads(evtap("report", "-p", "-j", "a.hp", "-o", "-", status=status).stdout)
    names = {band["number"]: band["name"] for band in data["bands"]}
    return [(sample["time_ns"] / 1e9, {names[band]: size for band, size in sample["bytes"]})
            for sample in data["samples"]]


@pytest.mark.parametrize("text", [
    TEXT, TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, TEXT.rstrip(), TEXT.replace("\n", " \n\n"),
    TEXT.replace("\t", "    "), TEXT.replace(".", ","), TEXT[:TEXT.rindex("BEGIN")],
], ids="clean crlf bom no-last-newline blanks spaces commas killed".split())
def test_it_reads_the_same_however_it_was_saved(text):
    assert read(text) == WHOLE


@pytest.mark.parametrize("time", ["0.250000", "-3.000485"])
def test_a_census_whose_time_steps_back_is_kept(time):
    assert read(TEXT.replace("1.250000", time)) == [WHOLE[0], (0.5, WHOLE[1][1]), WHOLE[2]]


@pytest.mark.parametrize("cut_after, censuses", [
    ("VALUE_UN", 0), ("Map\t10", 0), ("Map\t100\n", 0), ("MARK\t16\n", 1), ("BEGIN_SAMPLE 2.0", 2),
    ("Map\t500\nEND_SA", 2)])
def test_a_cut_file_gives_its_whole_censuses(cut_after, censuses):
    assert read(TEXT[:TEXT.index(cut_after) + len(cut_after)], status=3) == WHOLE[:censuses]


@pytest.mark.parametrize("line", ["Map\t3x0", "Map", "M\0p\t300", "M" * 70000 + "\t3"],
                         ids="number no-number nul long".split())
def test_a_damaged_census_is_left_out_and_its_line_named(line):
    assert read(TEXT.replace("Map\t300", line), status=3) == [WHOLE[0], WHOLE[2]]
    assert "line 12 " in evtap("totals", "a.hp", status=3).stderr


def test_totals_diff_and_dump_take_one():
    Path("old.hp").write_text(TEXT)
    Path("new.hp").write_text(TEXT.replace("\t500", "\t5000000"))
    assert totals("-", input=TEXT)["heap_profile"]["bands"][0]["name"] == "Map"
    assert "Heap profile by type" in evtap("totals", "--all", "old.hp").stdout
    assert "4.77MiB" in evtap("diff", "old.hp", "new.hp").stdout
    assert evtap("dump", "old.hp", "--text", "Map", "--from", "1s", "--to", "2s").stdout == (
        "1250000000: heap prof sample 0, residency 300, label Map\n")
    assert "heap profile (.hp)" in evtap("check", "old.hp", status=1).stderr


@pytest.mark.parametrize("old, new, name", [
    ("(299)go/main", "(305)go/main", "go/main"),
    (f"shop-1.0-{'a' * 64}:Cart.Item", f"shop-1.0-{'b' * 64}:Cart.Item", "shop-1.0:Cart.Item")])
def test_diff_pairs_the_bands_of_two_builds(old, new, name):
    Path("old.hp").write_text(TEXT.replace("Map", old))
    Path("new.hp").write_text(TEXT.replace("Map", new).replace("\t500", "\t900"))
    band = json.loads(evtap("diff", "--json", "old.hp", "new.hp").stdout)["bands"][0]
    assert (band["name"], band["old"], band["new"]) == (name, 500, 900)
