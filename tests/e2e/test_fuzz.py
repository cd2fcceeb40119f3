"""Each fuzz target, on its seeds and on every input that once showed a fault."""
import os
from pathlib import Path

import pytest

import seeds
from harness import BUILD, ROOT, run

FUZZ = BUILD / "tests" / "fuzz" / "fuzz"
FINDINGS = ROOT / "tests" / "fuzz" / "findings"


def test_every_target_has_seeds_and_every_finding_a_target():
    assert set(run([FUZZ]).stdout.split()) == set(seeds.SEEDS)
    assert {path.name for path in FINDINGS.iterdir()} <= set(seeds.SEEDS)


@pytest.mark.parametrize("target", seeds.SEEDS)
def test_seeds_and_past_findings(target):
    seeds.write(target, Path("seeds"))
    inputs = [*Path("seeds").resolve().iterdir(), *FINDINGS.glob(f"{target}/*")]
    result = run([FUZZ, *inputs], status=None, errors="replace",
                 env={**os.environ, "FUZZ_TARGET": target, "TMPDIR": os.getcwd()})
    assert result.returncode == 0, result.stderr[result.stderr.rfind("Running: "):]
    assert result.stderr.count("Running: ") == len(inputs) > 0
