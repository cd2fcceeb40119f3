#!/usr/bin/python3
"""Fails if a test was skipped, unless a line of LIST matches "TEST: REASON" as a shell pattern.

Usage: check-skips.py LIST MESON_JSON_LOG PYTEST_JUNIT_XML
"""
import fnmatch
import json
import re
import sys
from pathlib import Path
from typing import Iterator
from xml.etree import ElementTree

# cmocka exits with 0 after a skip, so only its output shows one. Its summary repeats the name.
UNIT_SKIP = re.compile(r"^\[  SKIPPED \] (\w+)$|^(skipping .*)", re.M)


def unit_skips(log: Path) -> Iterator[str]:
    for test in map(json.loads, log.read_text().splitlines()):
        if test["result"] == "SKIP":
            yield f"{test['name']}: the whole program"
        for found in UNIT_SKIP.finditer(f"{test['stdout']}\n{test.get('stderr', '')}"):
            yield f"{test['name']}: {found[1] or found[2]}"


def pytest_skips(report: Path) -> Iterator[str]:
    for test in ElementTree.parse(report).iter("testcase"):
        for skip in test.iter("skipped"):
            yield f"{test.get('name')}: {skip.get('message')}"


def main(allowed: Path, meson_log: Path, pytest_report: Path) -> bool:
    patterns = [line for line in allowed.read_text().splitlines() if not line.startswith("#")]
    unexpected = sorted(skip for skip in {*unit_skips(meson_log), *pytest_skips(pytest_report)}
                        if not any(fnmatch.fnmatchcase(skip, pattern) for pattern in patterns))
    for skip in unexpected:
        print(f"skipped, and not listed in {allowed}: {skip}")
    return bool(unexpected)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])) if len(sys.argv) == 4 else __doc__)
