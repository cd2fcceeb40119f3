"""The scripts behind ./dev."""
import os
import re
from pathlib import Path

from harness import BUILD, ROOT, not_sanitized, run


@not_sanitized("the script preloads the library by itself")
def test_the_demo_without_a_terminal_prints_totals_draws_and_cleans_up():
    # On a busy machine, parallel GC would take up the slow request's time, and GC is not blamed.
    shown = run([ROOT / "tools" / "demo", BUILD], timeout=300,
                env={**os.environ, "GHCRTS": "-qg"}).stdout
    pid = re.match(r"faulty-service \(pid (\d+)\)", shown)[1]
    assert re.search(r"^request +[1-9]", shown, re.M)
    assert "(GET /search?q=*) took" in shown and "released by `cache-refresh`" in shown
    assert re.search(r"Live data grows .* led by `\S*Session`", shown)
    assert ">request<" in Path(f"faulty-service.{pid}.0.timed.svg").read_text()
    assert not Path("/proc", pid).exists()


def test_an_include_from_a_later_folder_is_found():
    Path("collector").mkdir()
    Path("collector/a.c").write_text('#include "base/a.h"\n#include "analyzer/a.h"\n')
    found = run([ROOT / "tools" / "check-layers", "collector/a.c"], status=1).stdout
    assert found == "collector/a.c:2: collector/ may not include from analyzer/\n"
