"""The names of sampled code: from symbols, from debugging data, and afterwards."""
import json
import re
import shutil
import struct
from pathlib import Path

import pytest

from elf_files import BUILD_ID, TEXT, elf, in_a_row
from harness import (PIPES, evtap, haskell, need, not_sanitized, preloaded, program, run, totals,
                     wait_for)
from synthetic import VARIABLE, Log

CODE_OBJECT, FUNCTION, STACK_SAMPLE = 960, 961, 962
UNNAMED, RETURN = 16, 32
SPARE = [f"base_Spare_f{letter}_info" for letter in "abc"]  # so that a file counts as Haskell

sampling = not_sanitized("the sampler's signal handler is not known to the sanitizer")


def stripped_log(addresses, build_id=BUILD_ID, flags=0):
    """A recording in which the first address has one sample, the next two, the next four, ..."""
    log = Log(dict.fromkeys([CODE_OBJECT, FUNCTION, STACK_SAMPLE], VARIABLE))
    log.event(0, CODE_OBJECT, struct.pack(">H", 1) + f"shop\0{build_id}\0".encode())
    for number, address in enumerate(addresses, 1):
        log.event(number, FUNCTION, struct.pack(">IHBIQ", number, 1, UNNAMED | flags, 0, address))
        log.event(number, STACK_SAMPLE, sample(number, 1 << number - 1))
    return log.save()


def sample(function, weight):
    return struct.pack(">IIQBI", 1, 0, weight, 0, function)


def rows_at(file, addresses, **options):
    """The function's row for each address. The weights say which addresses a row has."""
    found = []
    for start in range(0, len(addresses), 30):
        some = addresses[start:start + 30]
        rows = json.loads(evtap("profile", "--json", "--symbols", file,
                                stripped_log(some, **options)).stdout)["functions"]
        found += [row for i in range(len(some)) for row in rows if row["self_ns"] >> i & 1]
    return found


def names_at(contents, addresses, **options):
    Path("shop.debug").write_bytes(contents)
    return [row["name"] for row in rows_at("shop.debug", addresses, **options)]


def test_symbols_read_as_the_source_does():
    expected = {
        "containerszm0zi6zi4zi1_DataziMapziInternal_insert_info": "Data.Map.Internal.insert",
        "containerszm0zi6zi4zi1_DataziMapziInternal_insertzuzdsgo4_info":
            "Data.Map.Internal.insert",
        "Main_zdwzdsrender_slow": "Main.render",
        "Main_render3_info": "Main.render",
        "Main_render_info": "Main.render",
        "Main_part1_info": "Main.part1",  # there is no `part`
        "Main_zdwgo1_info": "local code in Main",
        "Main_lvl12_info": "local code in Main",
        "Main_snakezucasezq_info": "Main.snake_case'",
        "Main_z3bbUz0e9U_info": "Main.λé",
        "Main_zdfShowOrderzuzdcshowsPrec_info": "Main.showsPrec (instance ShowOrder)",
        "Main_zdfEqZMZNzuzdczeze_info": "Main.(==) (instance Eq[])",
        "Main_zdfShowOrder2_info": "Main (instance ShowOrder)",
        "Main_zdfBitsWord8_info": "Main (instance BitsWord8)",
        "base_GHCziBase_zpzp_info": "GHC.Base.(++)",
        "base_GHCziBase_zd_info": "GHC.Base.($)",
        "base_GHCziList_foldr1_info": "GHC.List.foldr1",
        "base_GHCziList_foldr_info": "GHC.List.foldr",
        "ghczmprim_GHCziTuple_Z3T_con_info": "GHC.Tuple.(,,)",
        "_Data.Cart_zdwmyzusum_r2cP_entry": "Data.Cart.my_sum",
        "_Data.Cart_sat_s2fL_entry": "local code in Data.Cart",
        "stg_upd_frame_info": "stg_upd_frame_info",
        "get_system_info": "get_system_info",
        "evacuate.part.0": "evacuate",
        "_ZN4shop4Cart3addEi": "shop::Cart::add",
    }
    symbols = in_a_row(expected)
    names = names_at(elf(symbols), [address + 8 for _, address, _ in symbols])
    assert dict(zip(expected, names)) == expected


def test_local_code_is_never_its_neighbour():
    symbols = in_a_row(["frame_dummy", "A_f_info", "A_g_info", "B_f_info", "B_T_con_info",
                        "C_f_info", "D_f_info", *SPARE])
    gaps = [address + 40 for _, address, _ in symbols]
    # D.f jumps into the second half of the gap before it.
    jump = bytes(64 * 6) + b"\xe9" + struct.pack("<i", -16 - 5)
    assert names_at(elf(symbols, jump), [*gaps[:6], gaps[5] + 8]) == [
        "local code in " + module for module in ["A", "A", "A or B", "B", "C", "C or D", "D"]]


def test_a_closure_is_of_the_function_that_makes_it():
    symbols = in_a_row(["_A_sat_s1_entry", "_A_sat_s2_entry", "_A_zdwtotal_r3_entry", *SPARE])
    code = bytes(64 * 2 + 16) + b"\xb8" + struct.pack("<I", TEXT + 64 + 16)
    assert names_at(elf(symbols, code), [TEXT + 20, TEXT + 84]) == ["local code in A", "A.total"]


def test_a_return_address_is_after_a_call_in_c_and_before_the_code_in_haskell():
    symbols = [("dies", TEXT, 32), ("next", TEXT + 32, 32), ("A_f_info", TEXT + 96, 32),
               *[(name, TEXT + 128 + 32 * i, 32) for i, name in enumerate(SPARE)]]
    assert names_at(elf(symbols), [TEXT + 32, TEXT + 96], flags=RETURN) == ["dies", "A.f"]
    assert names_at(elf(symbols), [TEXT + 32]) == ["next"]


def test_a_name_stays_text():
    Path("shop.debug").write_bytes(elf(in_a_row(["<b>\x1b[2J\udcff"])))
    text = evtap("profile", "--symbols", "shop.debug", stripped_log([TEXT])).stdout
    assert "<b>\\x1b[2J\\xff" in text


def test_the_page_and_totals_have_late_names():
    Path("shop.debug").write_bytes(elf(in_a_row(["checkout"])))
    log = stripped_log([TEXT, TEXT + 1])
    assert {row["name"] for row in totals(log)["functions"]} == {"shop+0x1000", "shop+0x1001"}
    assert [row["name"] for row in totals(log, "--symbols", "shop.debug")["functions"]] == [
        "checkout"]
    evtap("report", "--html", "--symbols", "shop.debug", log)


@pytest.mark.parametrize("contents, build_id, cause", [
    (elf(in_a_row(["f"])), "cd" * 20, f"is from another build: its build id is {BUILD_ID}, but "
                                      f"that of shop is {'cd' * 20}"),
    (elf(in_a_row(["f"]), stripped=True), BUILD_ID, "is stripped too"),
    (b"#!/bin/sh\n" * 20, BUILD_ID, "is not a program"),
], ids=["another build", "stripped", "a script"])
def test_a_wrong_file_is_refused(contents, build_id, cause):
    Path("given").write_bytes(contents)
    result = evtap("profile", "--symbols", "given", stripped_log([TEXT], build_id), status=1)
    assert cause in result.stderr and not result.stdout


def build_id_of(file):
    return re.search(r"Build ID: (\w+)", run([need("readelf"), "-n", file]).stdout)[1]


def test_debugging_data_names_local_functions():
    has_map = run(["ghc", "--numeric-version"]).stdout.startswith("9.6")
    built = haskell("tests/programs/local_code.hs", "-g", *["-finfo-table-map"] * has_map)
    # The truth is binutils' reading of the line table.
    lines = run([need("readelf"), "--debug-dump=decodedline", built]).stdout
    addresses = [int(re.search(rf"local_code.hs +{line} +(0x\w+)", lines)[1], 16)
                 for line in (6, 10)]
    copies = {"dwarf": ["-R", ".init_array"], "plain": ["--strip-debug", "-R", ".init_array"],
              **({"map": ["--strip-debug"]} if has_map else {})}
    for copy, options in copies.items():
        run([need("objcopy"), *options, built, copy])
        mix, spread = rows_at(copy, addresses, build_id=build_id_of(built))
        if copy == "plain":
            assert mix["name"] == spread["name"] == "local code in Main"
            continue
        assert (mix["name"], spread["name"]) == ("Main.mix", "Main.spread")
        assert mix["file"].endswith("local_code.hs") and mix["line"] in (5, 6)
        assert spread["line"] == 10


def named(target, *options):
    result = evtap("totals", "--json", "--all", target, *options, status=None)
    return {row["name"] for row in json.loads(result.stdout or "{}").get("functions", [])}


class Held:
    """A sampled program that waits after each group of steps."""

    def __init__(self, spawn, *command):
        self.process = spawn(command, env=preloaded(sample=1000), **PIPES)
        self.pid = self.process.pid
        assert self.process.stdout.readline() == "held\n"

    def go_on(self):
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "held\n"

    def shows(self, *names):
        wait_for(lambda: set(names) <= named(self.pid), 20)


@sampling
def test_code_that_comes_and_goes(spawn):
    shutil.copy(program("moving_code"), "shop")
    held = Held(spawn, "./shop", "delete", "program", "c++", "anonymous", "clock", "hold",
                program("libin_first.so"), "in_first", "hold",
                *[program("libin_second.so"), "in_second", "hold"] * 100)
    held.shows("in_program", "shop::Cart::add", "code in anonymous memory",
               "code in [vdso]")
    held.go_on()
    held.shows("in_first")
    wait_for(lambda: held.go_on() or "in_second" in named(held.pid), 20)


@sampling
def test_a_stripped_program_is_named_while_it_runs(spawn):
    run([need("strip"), "-o", "shop", program("moving_code")])
    held = Held(spawn, "./shop", "program", "hold")
    wait_for(lambda: any(name.startswith("shop+0x") for name in named(held.pid)), 20)
    notice, = totals(held.pid)["notices"]
    assert notice.startswith("shop is stripped") and "--symbols FILE" in notice
    wait_for(lambda: "(not yet named)" not in named(held.pid), 20)
    before, after = totals(held.pid), totals(held.pid, "--symbols", program("moving_code"))
    assert "in_program" in {row["name"] for row in after["functions"]} and not after["notices"]
    assert after["stack_samples"] == before["stack_samples"]
    assert "another build" in evtap("profile", held.pid, "--symbols", program("host"),
                                    status=1).stderr


@sampling
def test_a_debug_link_is_followed(spawn):
    run([need("objcopy"), "--only-keep-debug", program("moving_code"), "shop.debug"])
    run([need("objcopy"), "-S", "--add-gnu-debuglink=shop.debug", program("moving_code"), "shop"])
    Held(spawn, "./shop", "program", "hold").shows("in_program")


@sampling
def test_the_next_program_has_its_own_names(spawn):
    run([need("objcopy"), "--redefine-sym=in_program=in_next", program("moving_code"), "next"])
    held = Held(spawn, program("moving_code"), "program", "hold",
                "exec", "./next", "program", "hold")
    held.shows("in_program")
    held.go_on()
    held.shows("in_next")


@sampling
def test_a_short_program_ends_with_its_names():
    run([haskell("tests/programs/sampled.hs", "-eventlog", "-rtsopts"), "shares", 30],
        env=preloaded(sample=1000, record="log"))
    assert "Main.sixty" in named("log") and "(not yet named)" not in named("log")
