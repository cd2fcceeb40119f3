"""The functions that evtap diff says have grown."""
import json
import random
from pathlib import Path

import pytest

from harness import evtap, totals
from stack_logs import TICK, Samples
from test_diff import diff, saved

BASE = {"M.big": 600, "M.mid": 300, "M.small": 100}


def log_of(name, counts, build_id="aa", tick=TICK):
    log = Samples(build_id)
    for function, count in counts.items():
        log.take(count, "M.main", function, span="work", tick=tick)
    return log.save(name)


def grown(*arguments):
    return [row["name"] for row in diff(*arguments)["functions"]]


@pytest.mark.parametrize("new, names, others_grew", [
    ({**BASE, "M.big": 1200}, ["M.big"], False),
    ({**BASE, "M.small": 130}, [], False),
    ({**BASE, "M.new": 5}, [], False),
    ({**BASE, "M.big": 6000, "M.new": 50}, ["M.big", "M.new"], False),
    ({**BASE, "M.big": 60}, [], False),
    ({"M.big": 900, "M.mid": 450, "M.small": 150}, [], True),
    ({"M.mid": 600, "M.small": 200}, [], True),
    ({"M.big": 900, "M.mid": 450, "M.small": 500}, ["M.small"], True)])
def test_only_growth_beyond_noise_and_a_general_slowdown_is_named(new, names, others_grew):
    result = diff(log_of("old", BASE), log_of("new", new))
    assert [row["name"] for row in result["functions"]] == names
    assert result["other_functions"]["grew"] == others_grew


def test_saved_totals_give_the_same_and_old_ones_have_no_functions():
    old, new = log_of("old", BASE), log_of("new", {**BASE, "M.mid": 900})
    assert diff(saved(old), new)["functions"] == diff(old, new)["functions"] == [
        {"name": "M.mid", "old": 300 * TICK, "new": 900 * TICK, "percent": 200, "over": False,
         "old_samples": 300, "new_samples": 900}]
    assert "M.mid 3.00s 9.00s +6.00s +200% 300 to 900" in " ".join(
        evtap("diff", old, new).stdout.split())
    figures = totals(old)
    del figures["functions"], figures["stack_samples"], figures["sampled_ns"]
    Path("bare.json").write_text(json.dumps(figures))
    assert "functions" not in diff("bare.json", new)


def test_another_rate_or_amount_of_work_is_no_growth():
    old = log_of("old", BASE)
    faster = log_of("new", {name: 10 * count for name, count in BASE.items()}, tick=TICK // 10)
    assert "No function grew" in evtap("diff", old, faster).stdout
    log = Samples()
    for name, count in [*BASE.items()] * 2:
        log.take(count, name, span="work")
    assert "many rose together" in evtap("diff", old, log.save()).stdout
    assert "No function grew" in evtap("diff", old, log.save(), "--per", "work").stdout


def test_addresses_are_compared_only_within_a_build():
    old = saved(log_of("old", {**BASE, 0x10: 200}))
    assert grown(old, log_of("same", {**BASE, 0x10: 900})) == ["program+0x10"]
    assert grown(old, log_of("other", {**BASE, 0x10: 900}, "bb")) == []
    assert grown(old, log_of("named", {**BASE, "M.hidden": 200}, "bb")) == []


def test_runs_that_differ_only_by_sampling_name_nothing():
    chance, figures = random.Random(1), totals(log_of("old", BASE))
    for run in range(21):
        picks = chance.choices(range(200), [1 / (rank + 1) for rank in range(200)], k=1000)
        figures["functions"] = [{"name": f"f{i}", "self_samples": picks.count(i),
                                 "self_ns": picks.count(i) * TICK} for i in set(picks)]
        Path(f"{run}.json").write_text(json.dumps(figures))
    assert not any(grown(f"{run}.json", f"{run + 1}.json") for run in range(20))
