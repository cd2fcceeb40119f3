"""The alert rules, and the findings, triggers and exemplars that Prometheus gets."""
import json
import re
import urllib.request
from pathlib import Path

from exporting import Exporter
from harness import ROOT, run, totals, wait_for
from parrot import say, say_span, start_parrot

RULES = ROOT / "report/prometheus/alerts.yml"
OPENMETRICS = "application/openmetrics-text"
TIME = {"process_seconds_total{}": "0+60x30"}

# For each alert: the first series' values that fire it, those that do not, and the other series.
CASES = {
    "EvtapTargetDown": ("up{}", "0x30", "1x17 0x12", {}),
    "EvtapProcessSilent": ('processes{state="silent"}', "1x30", "0x30", {}),
    "EvtapEventsLost": ("lost_bytes_total{}", "0+1x30", "7x30", {"lost_events_total{}": "9x30"}),
    "EvtapSpanErrors": ('span_errors_total{span="job"}', "0+6x30", "0+4x30",
                        {'span_duration_seconds_count{span="job"}': "0+100x30"}),
    "EvtapStalls": ("stalled_seconds_total{}", "0+0.7x30", "0+0.5x30", TIME),
    "EvtapGcTime": ("gc_pause_seconds_sum{}", "0+16x30", "0+14x30", TIME),
    "EvtapRunQueue": ('threads{state="runnable"}', "41x30", "39x30", {"capabilities{}": "4x30"}),
    "EvtapLockWaits": ('wait_seconds_total{on="MVar"}', "0+40x30", "0+20x30",
                       {'wait_seconds_total{on="STM"}': "0+30x30",
                        'wait_seconds_total{on="timer"}': "0+600x30"}),
    "EvtapDeadlock": ('findings{kind="deadlock"}', "1x30", "1x18 0x11", {}),
    "EvtapFinding": ('findings{kind="leak"}', "1x30", "0x15 1x14",
                     {'findings{kind="slow"}': "1x30"}),
    "EvtapTriggerFired": ("triggers_fired_total{}", "0x18 1x11", "0x5 1x24", {}),
    "EvtapTriggerStorm": ("triggers_skipped_total{}", "0+30x30", "0+10x30", {}),
}


def test_each_rule_fires_when_it_should_and_only_then():
    assert re.findall(r"alert: (\w+)", RULES.read_text()) == list(CASES)
    run(["promtool", "check", "rules", "--lint-fatal", RULES])
    tests = []
    for alert, (series, firing, calm, others) in CASES.items():
        for values, expected in ((firing, [{"labels": "{}", "value": 1}]), (calm, [])):
            tests.append({
                "name": f"{alert} with {values}", "interval": "1m",
                "input_series": [{"series": f"evtap_{name}", "values": each}
                                 for name, each in {series: values, **others}.items()],
                "promql_expr_test": [{
                    "expr": f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})',
                    "eval_time": "20m", "exp_samples": expected}]})
    Path("cases.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    run(["promtool", "test", "rules", "cases.yml"])


def test_the_rules_name_only_what_is_written(spawn):
    page = Exporter(spawn, start_parrot(spawn).pid).page()
    written = set()
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", page, re.M):
        written |= {name + "_count", name + "_sum"} if kind == "histogram" else {name}
    assert set(re.findall(r"evtap_\w+", RULES.read_text())) <= written
    selected = re.findall(r'(evtap_\w+){(\w+)=~?"(.*?)"}', RULES.read_text())
    assert len(selected) == 5
    for name, label, values in selected:
        for value in values.split("|"):
            assert re.search(rf'^{name}{{.*{label}="{value}"', page, re.M), (name, value)


def scrape(exporter, accept):
    request = urllib.request.Request(f"http://127.0.0.1:{exporter.port}/metrics",
                                     headers={"Accept": accept})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return response.headers["Content-Type"], response.read().decode()


def test_a_finding_clears_and_triggers_are_counted(spawn):
    parrot = start_parrot(spawn, history="500ms", trigger="job>1us")
    exporter = Exporter(spawn, parrot.pid)
    failure = ["START job", '@error=a"} \\' + "é" * 100, "STOP job"]

    def fails():
        say(parrot, *failure * 20)
        return exporter.by("kind", "evtap_findings")["errors"] == 1

    wait_for(fails)
    wait_for(lambda: not any(exporter.by("kind", "evtap_findings").values()))
    assert "errors" in [finding["kind"] for finding in totals(parrot.pid)["findings"]]

    def agrees():
        fired, skipped = (exporter.by("target", f"evtap_triggers_{name}_total")[str(parrot.pid)]
                          for name in ("fired", "skipped"))
        return (fired == len(list(Path().glob("*.timed.svg"))) > 0
                and skipped == totals(parrot.pid)["offenders_skipped"] > 0)

    wait_for(agrees)
    say_span(parrot, "job")
    exporter.check()
    for accept in ("*/*", "text/plain", f"{OPENMETRICS};q=0", f"{OPENMETRICS};q=0.2,text/plain"):
        kind, page = scrape(exporter, accept)
        assert "version=0.0.4" in kind and " # " not in page and "# EOF" not in page
    kind, page = scrape(exporter, f"text/plain;q=0.5,{OPENMETRICS};version=1.0.0")
    assert kind.startswith(OPENMETRICS) and page.endswith("\n# EOF\n")
    assert "# TYPE evtap_span_errors counter" in page
    assert re.search(rf'^evtap_span_errors_total.* # {{pid="{parrot.pid}".*}} 1 \d', page, re.M)
    buckets = re.findall(r'^(evtap_span_dur.*)le="(.*?)"} (\d+)(?: # {.*} (\S+))?', page, re.M)
    pairs = [(low, high) for low, high in zip(buckets, buckets[1:]) if high[3]]
    assert pairs
    for low, high in pairs:
        assert float(low[1]) < float(high[3]) <= float(high[1]) and int(high[2]) > int(low[2])
