"""The dashboard, the alerts, the console and the docs name only what the daemon serves, and Prometheus accepts them."""

import json
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from prometheus_client import Counter, Gauge, Histogram
from prometheus_client.parser import text_string_to_metric_families

from hived import metrics
from tests.tools import need

ROOT = Path(__file__).parents[2]
ALERTS = ROOT / "deploy/alerts.yaml"
DASHBOARD = ROOT / "deploy/dashboard.json"
DOCS = ROOT / "docs/monitoring.md"
SERIES = re.compile(r"\bhived_[a-z_]+")
TARGET_LABELS = {"job", "instance"}
OWN = [value for value in vars(metrics).values() if isinstance(value, Counter | Gauge | Histogram)]


def panel_queries():
    panels = json.loads(DASHBOARD.read_text())["panels"]
    return [target["expr"] for panel in panels for target in panel.get("targets", [])]


def rules():
    return yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]


def promtool(*arguments):
    result = subprocess.run([need("promtool"), *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def families(daemon):
    """What /metrics serves after a write, a recall and a refusal."""
    org = daemon.new_org()
    org.client.remember("The cache is on port 6379")
    org.client.recall("Where is the cache?")
    org.http("GET", "/v1/status", headers={"authorization": "Bearer wrong"})
    return list(text_string_to_metric_families(org.http("GET", "/metrics").text))


@pytest.fixture(scope="module")
def served(families):
    """The labels of each series. One that has no sample yet, such as a failure's, is served by name alone."""
    declared = {metric._name: set(metric._labelnames) for metric in OWN}
    suffixes = {"counter": ["_total"], "histogram": ["_bucket", "_sum", "_count"]}
    return {
        family.name + suffix: declared[family.name] | ({"le"} if suffix == "_bucket" else set())
        for family in families
        if family.name in declared
        for suffix in suffixes.get(family.type, [""])
    }


def test_queries_name_only_served_series_and_their_labels(served):
    for query in [*panel_queries(), *(rule["expr"] for rule in rules())]:
        names = set(SERIES.findall(query))
        assert names <= served.keys(), query
        grouped = re.findall(r"\w+", " ".join(re.findall(r"\b(?:by|on) \((.*?)\)", query)))
        matched = re.findall(r'(\w+)=~?"', query)
        assert {*grouped, *matched} <= TARGET_LABELS.union(*(served[name] for name in names)), query


def test_no_label_is_one_that_prometheus_would_rename(served):
    assert {name for name, labels in served.items() if labels & TARGET_LABELS} == set()


def test_the_label_values_that_queries_rely_on_are_served(families):
    labels = {pair for family in families for sample in family.samples for pair in sample.labels.items()}
    assert labels >= {("method", "Recall"), ("code", "UNAUTHENTICATED"), ("result", "hit")}


@pytest.mark.skipif(not Path("/proc").exists(), reason="the process series exist only on Linux")
def test_the_process_series_are_served(families):
    named = set(re.findall(r"process_\w+", ALERTS.read_text() + DASHBOARD.read_text()))
    assert named and named <= {sample.name for family in families for sample in family.samples}


def test_the_console_reads_only_served_series(served):
    named = set(SERIES.findall((ROOT / "hived/server/console/assets/views/traffic.js").read_text()))
    assert named and all(name in served or f"{name}_bucket" in served for name in named)


def test_the_docs_list_every_series_and_alert(served):
    docs = DOCS.read_text()
    assert set(SERIES.findall(docs)) == {re.sub("_(bucket|sum|count)$", "", name) for name in served}
    assert set(re.findall(r"`(Hived\w+)`", docs)) == {rule["alert"] for rule in rules()}


def test_each_alert_fires_on_its_fault():
    cases = Path(__file__).with_name("alert_cases.yaml")
    assert all(f'"{rule["alert"]}"' in cases.read_text() for rule in rules())
    promtool("check", "rules", "--lint-fatal", ALERTS)
    promtool("test", "rules", cases)


def test_the_dashboard_is_valid_promql(tmp_path):
    queries = [query.replace("$__rate_interval", "1m") for query in panel_queries()]
    group = {"name": "panels", "rules": [{"record": f"panel{n}", "expr": query} for n, query in enumerate(queries)]}
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [group]}))
    promtool("check", "rules", tmp_path / "rules.yaml")
