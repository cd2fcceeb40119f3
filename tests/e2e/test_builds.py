"""Templates, the files that pay for them, and ninja's log."""
import json
from pathlib import Path

import pytest

from harness import evtap, need, run, spans, totals
from test_chrome_in import figures, save, whole

MS = 10**6
NOON_MS = 1_800_000_000_001


def rows(*arguments):
    return {row["name"]: (row["count"], row["total_ns"] // 1000, row["self_ns"] // 1000)
            for row in totals(*arguments)["groups"]}


def instance(name, start, length):
    return whole("InstantiateClass", start, length, detail=name)


def test_arguments_are_folded_and_operators_are_not():
    names = {
        "std::vector<int, std::allocator<int>>::push_back": "std::vector<...>::push_back",
        "a<b<c<int> > >::d<1>": "a<...>::d<...>",
        "operator<<char>": "operator<<...>",
        "a::operator<<<char>": "a::operator<<<...>",
        "b::operator<<>": "b::operator<<...>",
        "a<int>::operator<": "a<...>::operator<",
        "a<int>::operator<<": "a<...>::operator<<",
        "a<int>::operator->": "a<...>::operator->",
        "a<int>::operator->*<b>": "a<...>::operator->*<...>",
        "operator<=><int>": "operator<=><...>",
        "operator>><int>": "operator>><...>",
        "operator><int>": "operator><...>",
        "operator<=<int>": "operator<=<...>",
        "my_operator<int>": "my_operator<...>",
        "b<&c::operator<, int>::d": "b<...>::d",
        "c<auto (int) -> void>::d": "c<...>::d",
        "d<(1 > 2), 1 < 2, '>'>::e": "d<...>::e",
        "sort<(lambda at /a>b.cc:3:4)>::e": "sort<...>::e",
        "f(a<int>)::(anonymous class)::operator()<int>":
            "f(a<...>)::(anonymous class)::operator()<...>",
        "long<" + "x" * 2000 + ">": "long<...>",
    }
    trace = save([instance(name, 100 * i, i + 1)
                  for i, name in enumerate(names)])
    assert rows(trace, "--by", "template") == {
        name: (1, i + 1, i + 1) for i, name in enumerate(names.values())}


def test_a_template_inside_itself_counts_once():
    save([instance("a<1>", 0, 100), instance("b<1>", 10, 50), instance("a<2>", 20, 30),
          whole("Frontend", 0, 500), instance("a<3>::f", 200, 7)], "build/one.cc.json")
    save([whole("Source", 0, 90, detail="/x/vector"), whole("Source", 5, 20, detail="/x/bvector"),
          instance("a<4>", 30, 40), instance("ab<4>", 100, 1)], "build/two.cc.json")
    assert rows("build", "--by", "template") == {
        "a<...>": (3, 140, 120), "b<...>": (1, 50, 20), "a<...>::f": (1, 7, 7),
        "ab<...>": (1, 1, 1)}
    for name in ("a", "a<...>", "a<int>"):
        assert rows("build", "--payers", name) == {"one.cc": (3, 107, 107), "two.cc": (1, 40, 40)}
    assert rows("build", "--payers", "vector") == {"two.cc": (1, 90, 90)}
    assert "no trace of build has" in evtap("totals", "build", "--payers", "c", status=1).stderr


def line(began_ms, start, end, output, command=1):
    return f"{start}\t{end}\t{(began_ms + end) * MS - 1}\t{output}\t{command:x}\n"


def ninja_log(*lines, version=5, **options):
    Path(".ninja_log").write_text(f"# ninja log v{version}\n" + "".join(lines))
    return {name: ns // MS for name, (ns,) in
            figures(".ninja_log", keys=("self_ns",), **options).items()}


@pytest.mark.parametrize("version", [5, 6, 7])
def test_steps_run_on_lanes_and_a_command_counts_once(version):
    assert ninja_log(line(NOON_MS, 0, 30, "a.h"), line(NOON_MS, 0, 30, "a.c"),
                     line(NOON_MS, 0, 30, 'b "1".o', 2), line(NOON_MS, 30, 90, "a.o", 3),
                     version=version) == {"a.h (and 1 more)": 30, 'b "1".o': 30, "a.o": 60}
    events = json.loads(evtap("report", "--chrome", ".ninja_log", "-o", "-").stdout)["traceEvents"]
    assert len({event["tid"] for event in events if event.get("cat") in (".o", ".h")}) == 2


def test_only_the_last_build_is_read():
    old = [line(NOON_MS, 0, 100, "a"), line(NOON_MS, 100, 200, "b")]
    short, long = line(NOON_MS + 900, 0, 50, "c"), line(NOON_MS + 900, 0, 700, "d", 2)
    untouched = line(NOON_MS - 5000, 60, 80, "e")
    assert ninja_log(*old, short, untouched, long) == {"c": 50, "e": 20, "d": 700}
    assert ninja_log(*old, long) == {"d": 700}
    assert ninja_log(long, old[1], short, old[0]) == {"c": 50, "d": 700}
    assert "skipping 2 earlier lines" in evtap("totals", ".ninja_log").stderr
    assert ninja_log("0\t9\t0\ta\t1\n", "0\t5\t0\tb\t1\n") == {"b": 5}


def test_a_bad_ninja_log():
    good = line(NOON_MS, 0, 100, "a")
    assert ninja_log(good, "100\t2", status=3) == {"a": 100}
    assert ninja_log("nonsense\n", good, status=3) == {"a": 100}
    for version, cause in ((4, "version 4"), (8, "version 8"), (5, "no finished step")):
        Path("log").write_text(f"# ninja log v{version}\n")
        assert cause in evtap("totals", "log", status=1).stderr


def test_a_real_build():
    Path("deep.h").write_text("template <int N> struct Deep : Deep<N - 1> {};\n"
                              "template <> struct Deep<0> {};\n")
    Path("a.cc").write_text('#include "deep.h"\nDeep<40> a;\n')
    Path("b.cc").write_text('#include "deep.h"\nDeep<10> b;\n')
    Path("build.ninja").write_text(
        f"rule cc\n command = {need('clang++')} -ftime-trace -ftime-trace-granularity=0 -c $in\n"
        "build a.o: cc a.cc\nbuild b.o: cc b.cc\n")
    run([need("ninja"), "-j2"])
    logged = [text.split("\t") for text in Path(".ninja_log").read_text().splitlines()[1:]]
    assert {name: row["total_ns"] for name, row in spans(totals(".ninja_log")).items()} == {
        output: (int(end) - int(start)) * MS for start, end, _, output, _ in logged}
    clangs = {name: event["dur"] for name in "ab"
              for event in json.loads(Path(f"{name}.json").read_text())["traceEvents"]
              if event["name"] == "Total InstantiateClass"}
    payers = rows(".", "--payers", "Deep")
    assert {name: row[0] for name, row in payers.items()} == {"a": 40, "b": 10}
    assert {name: row[1] for name, row in payers.items()} == pytest.approx(clangs, abs=50)
    assert rows(".", "--by", "template")["Deep<...>"][:2] == (
        50, pytest.approx(sum(clangs.values()), abs=100))
    assert set(rows(".", "--payers", "deep.h")) == {"a", "b"}
