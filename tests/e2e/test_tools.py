"""The scripts behind ./dev."""
import os
import re
import sys
from pathlib import Path

import pytest

from harness import BUILD, ROOT, not_sanitized, run

LAYERS = "base include runtime eventlog collector snapshot analyzer report live".split()
LAST_LAYER = ["preload", "cli", "lttng"]


@not_sanitized("the script preloads the library by itself")
def test_the_demo_without_a_terminal_prints_totals_draws_and_cleans_up():
    # On a busy machine, parallel GC would take up the slow request's time, and GC is not blamed.
    shown = run([ROOT / "tools" / "demo", BUILD], timeout=300,
                env={**os.environ, "GHCRTS": "-qg"}).stdout
    pid = re.match(r"faulty-service \(pid (\d+)\)", shown)[1]
    assert re.search(r"(?ms)^Findings$.*^GET /checkout +[1-9].*^Heap: ", shown)
    whole = " ".join(Path(f"faulty-service.{pid}.0.totals.txt").read_text().split())
    assert "`GET /search` (?q=*) took" in whole and "until `cache-refresh` released" in whole
    assert re.search(r"Live data grows .* led by `\S*Session`", whole)
    assert ">http: GET /search<" in Path(f"faulty-service.{pid}.0.timed.svg").read_text()
    assert not Path("/proc", pid).exists()


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def check_layers(files):
    write(files)
    result = run([ROOT / "tools" / "check-layers", *files], status=None)
    assert (result.returncode, result.stderr) == (bool(result.stdout), "")
    return result.stdout.splitlines()


def test_a_folder_includes_only_from_itself_and_earlier_layers():
    folders = LAYERS + LAST_LAYER
    includes = "".join(f'#include "{other}/analyzer.h"\n' for other in folders)
    assert check_layers({f"{own}/sub/a.c": includes for own in folders}) == [
        f"{own}/sub/a.c:{line}: {own}/ may not include from {other}/"
        for own in folders for line, other in enumerate(folders, 1)
        if other != own and (other in LAST_LAYER or folders.index(other) > folders.index(own))]


def test_other_spellings_of_an_include_are_followed():
    text = '#include <evtap.h>\n# include "../cli/a.h"\n#include <lttng/tracepoint.h>\n'
    assert check_layers({"base/a.c": text}) == ["base/a.c:1: base/ may not include from include/",
                                                "base/a.c:2: base/ may not include from cli/"]


def test_only_the_analyzer_and_tests_include_its_private_headers():
    text = "".join(f'#include "analyzer/{name}.h"\n'
                   for name in ("analyzer", "observer", "trigger_rules", "spans/analyzer"))
    folders = ("analyzer", "tests", "report", "cli", "bench")
    assert check_layers({f"{folder}/a.c": text for folder in folders}) == [
        f"{folder}/a.c:4: analyzer/spans/analyzer.h is private to analyzer/"
        for folder in folders[2:]]


def test_a_tag_is_defined_once():
    assert check_layers({
        "base/a.h": "struct a {\n};\nenum b { B };\nstruct c;\nstruct {\n} d;\n",
        "cli/a.c": "struct a x = {0};\n/* struct a { */\nstruct c {\n\tunion b {\n\t} y;\n};\n",
        "tests/a.c": "static const struct a {\n} z;\nstruct {\n} d;\n",
    }) == ["cli/a.c:4: the tag b is already defined at base/a.h:3",
           "tests/a.c:1: the tag a is already defined at base/a.h:1"]


UNIT_TEST = """
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>

static void first(void **state) { %s; }
int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(first)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
"""


@pytest.mark.parametrize("unit, python, reported", [
    ("", "", None),
    ("", "def test_b(): pytest.skip('EVTAP_TEST_DATA is not set')", None),
    ("", "def test_b(): pytest.skip('needs wrk')", "test_b: needs wrk"),
    ("", "pytestmark = pytest.mark.skip('needs root')", "test_a: needs root"),
    ("", "pytest.importorskip('no_such_module')", "test_more: collection skipped"),
    ("skip()", "", "unit: first"),
    ('print_message("skipping the rings\\n")', "", "unit: skipping the rings"),
    ("__builtin_exit(77)", "", "unit: the whole program"),
])
def test_ci_fails_on_a_skip_that_is_not_listed(unit, python, reported):
    write({"meson.build": "project('a', 'c')\n"
                          "test('unit', executable('a', 'a.c', link_args: '-lcmocka'))\n",
           "a.c": UNIT_TEST % unit,
           "test_first.py": "def test_first(): pass\n",
           "test_more.py": f"import pytest\n{python}\ndef test_a(): pass\n"})
    run(["meson", "setup", "build"])
    run(["meson", "test", "-C", "build"])
    run([sys.executable, "-m", "pytest", "--junitxml=pytest.xml"])
    allowed = ROOT / ".ci" / "skips.txt"
    result = run([ROOT / "tools" / "check-skips.py", allowed, "build/meson-logs/testlog.json",
                  "pytest.xml"], status=bool(reported))
    assert result.stdout == (f"skipped, and not listed in {allowed}: {reported}\n"
                             if reported else "")
