"""Compressed inputs and outputs. The other side of each is gzip, zstd or xz itself."""
import gzip
import json
import os
import random
from pathlib import Path

import pytest

from harness import evtap, need, preloaded, program, run, spans, totals
from synthetic import Log
from test_chrome_in import save, whole
from test_hp_files import TEXT as HEAP_PROFILE

TOOLS = {"gz": "gzip", "zst": "zstd", "xz": "xz"}
each_format = pytest.mark.parametrize("suffix", TOOLS)


def pack(data, suffix):
    return run([need(TOOLS[suffix]), "-c", "-1"], input=data, text=False).stdout


def write(name, data):
    Path(name).write_bytes(data)
    return name


def make_log(count):
    """The second capability's blocks lie behind the first's, so the reader must seek."""
    log, chance = Log(), random.Random(1)
    for cap in (0, 1):
        log.create(1, cap + 1, cap).run(2, cap + 1, cap)
        for start in range(1000, 1000 * (count + 1), 1000):
            log.span(start, start + chance.randrange(1, 999), "job", cap)
    return log.bytes()


SMALL, LARGE = make_log(20), make_log(12000)


def output(*arguments, **options):
    return evtap(*arguments, text=False, **options).stdout


@each_format
def test_a_log_in_several_members_reads_as_the_plain_one(suffix):
    parts = (LARGE[:5], b"", LARGE[5:70001], LARGE[70001:])
    packed = b"".join(pack(part, suffix) for part in parts)
    plain = output("totals", "--json", write("plain.eventlog", LARGE))
    assert spans(json.loads(plain))["job"]["count"] == 24000
    assert output("totals", "--json", write("no.suffix", packed)) == plain
    assert output("totals", "--json", "-", input=packed) == plain


def test_a_skippable_frame_may_come_first():
    packed = b"\x50\x2a\x4d\x18\4\0\0\0abcd" + pack(SMALL, "zst")
    assert spans(totals(write("a.zst", packed)))["job"]["count"] == 40


def test_a_stream_is_decompressed_as_it_comes():
    figures = json.loads(output("totals", "--json", "--for", "60s", "-", input=pack(SMALL, "zst")))
    assert spans(figures)["job"]["count"] == 40


@pytest.mark.parametrize("command", [
    "dump", "check", "report --chrome -o -", "record -o -", "totals --last 5us"])
def test_each_command_gives_the_same(command):
    assert (output(*command.split(), "-", input=gzip.compress(SMALL))
            == output(*command.split(), "-", input=SMALL) != b"")


def test_other_kinds_of_file():
    profile = {"program": "p", "arguments": [], "tick_interval": 1000, "total_ticks": 3,
               "cost_centres": [{"id": 1, "label": "MAIN", "module": "MAIN", "src_loc": ""}],
               "profile": {"id": 1, "entries": 0, "alloc": 0, "ticks": 3, "children": []}}
    trace = Path(save([whole("a", 0, 5)])).read_bytes()
    for data in (HEAP_PROFILE.encode(), json.dumps(profile).encode(), trace):
        assert (totals(write("a.file.gz", gzip.compress(data))) == totals(write("a.file", data)))
    saved = output("totals", "--json", write("a.eventlog", SMALL))
    assert "job" in evtap("diff", write("saved.gz", gzip.compress(saved)), "a.eventlog").stdout


def test_a_folder_counts_each_trace_once():
    for name in "abc":
        save([whole(name, 0, 5)], f"build/{name}.json")
    plain = totals("build")
    run([need("zstd"), "-q", "build/a.json"])
    run(["gzip", "build/b.json"])
    assert totals("build") == plain
    write("build/b.json.gz", Path("build/b.json.gz").read_bytes()[:30])
    result = evtap("totals", "--json", "build", status=3)
    assert set(spans(json.loads(result.stdout))) == {"a", "c"} and "b.json.gz" in result.stderr


@each_format
def test_a_cut_file_gives_what_came_before(suffix):
    packed = pack(LARGE, suffix)
    result = evtap("totals", "--json", write("a.cut", packed[:len(packed) * 3 // 4]), status=3)
    assert 12000 < spans(json.loads(result.stdout))["job"]["count"] < 24000
    assert "the compressed data is cut short" in result.stderr
    assert "no part of a.cut" in evtap("totals", write("a.cut", packed[:40]), status=1).stderr


@pytest.mark.parametrize("suffix, at", [("gz", -6), ("zst", -2), ("xz", -10)])
def test_a_wrong_checksum_shows(suffix, at):
    first = bytearray(pack(LARGE[:-100], suffix))
    first[at] ^= 1
    result = evtap("totals", write("a.bad", first + pack(LARGE[-100:], suffix)), status=3)
    assert "the compressed data is damaged" in result.stderr and "job" in result.stdout


def test_a_file_that_expands_without_end_is_refused():
    endless = pack(SMALL, "zst") + pack(bytes(8 << 20), "zst") * 10000
    assert "more than 1000 times" in evtap("totals", write("a.zst", endless), status=1).stderr


def test_the_copy_goes_to_tmpdir():
    result = evtap("totals", write("a.gz", gzip.compress(SMALL)), status=1,
                   env={**os.environ, "TMPDIR": "missing"})
    assert "No such file or directory; set TMPDIR" in result.stderr


def test_names_of_outputs_leave_the_ending_out():
    write("x.eventlog.zst", pack(SMALL, "zst"))
    assert evtap("report", "--chrome", "x.eventlog.zst").stdout == "x.eventlog.trace.json\n"
    assert "Generated x.totals.txt" in evtap("report", "--totals", "x.eventlog.zst").stdout


@each_format
@pytest.mark.parametrize("command", ["record", "report --chrome"])
def test_an_output_is_compressed_by_its_name(command, suffix):
    words = [*command.split(), write("a.eventlog", SMALL), "-o"]
    evtap(*words, f"out.{suffix}")
    unpacked = run([need(TOOLS[suffix]), "-dc", f"out.{suffix}"], text=False)
    assert (unpacked.stdout, unpacked.stderr) == (output(*words, "-"), b"")


@pytest.mark.parametrize("command", ["record", "report --chrome"])
def test_a_full_disk_is_reported(command):
    Path("full.zst").symlink_to("/dev/full")
    result = evtap(*command.split(), write("a.eventlog", SMALL), "-o", "full.zst", status=1)
    assert "No space left" in result.stderr


def test_the_library_says_that_it_does_not_compress():
    result = run([program("native"), "four-threads"], env=preloaded(record="x.zst"), input="")
    assert "x.zst will not be compressed" in result.stderr
    assert Path("x.zst").read_bytes().startswith(b"hdrb") and spans(totals("x.zst"))
