"""Each alert, by promtool: silent on healthy series, and firing on those of its fault."""

import json

import yaml

from rigs.containers import run, tool
from rigs.places import ROOT

FILE = ROOT / "deploy" / "helm" / "morava" / "files" / "alerts.yml"
RULES = {rule["alert"]: rule for group in yaml.safe_load(FILE.read_text())["groups"] for rule in group["rules"]}


def drift(name, before, after):
    """Twenty a sample for half a day, and then for a day at another mean."""
    total = f"0+{before * 20:g}x144 {before * 20 * 145:g}+{after * 20:g}x320"
    return {f"morava_{name}_count": "0+20x480", f"morava_{name}_sum": total}


def up(component, values):
    return {f'up{{job="morava", component="{component}"}}': values}


PENDING = 'morava_oldest_undelivered_seconds{destination="PACS", state="pending"}'
PARKED = 'morava_undelivered_objects{destination="PACS", state="parked"}'
HEARD = 'morava_sender_last_image_timestamp_seconds{sender="PACS"}'
NO_ROOM = 'morava_objects_received_total{result="no_room"}'
BACKLOG = {'morava_queue_backlog{queue="simulation"}': "3x40"}
DONE = 'morava_calls_total{service="simulation", via="queue"}'

# The time to look, healthy series, faulty series, and the alert's own labels. Samples are five minutes apart.
CASES = {
    "GatewayDown": ("20m", up("gateway", "1x4"), up("gateway", "1 1 0 0 0"), {}),
    "ServiceDown": (
        "30m",
        up("features", "1x6") | up("optimizer-worker", "1 stale"),
        up("features", "1 1 stale"),
        {"component": "features"},
    ),
    "BrokerUnreachable": (
        "15m",
        {'morava_broker_connected{component="tables"}': "1 0 1 1"},
        {'morava_broker_connected{component="tables"}': "1 0 0 0"},
        {"component": "tables"},
    ),
    "DiskLow": ("10m", {"morava_free_disk_bytes": "9e9x2"}, {"morava_free_disk_bytes": "4e9x2"}, {}),
    "IntakeRefusing": ("15m", {NO_ROOM: "0 4 4 4"}, {NO_ROOM: "0 0 0 1"}, {}),
    "AnalysisBehind": ("20m", *({"morava_oldest_pending_seconds": v} for v in ("30x4", "0+300x4")), {}),
    "ImagesFailed": ("10m", *({'morava_jobs{status="failed"}': v} for v in ("1 0 0", "1x2")), {"status": "failed"}),
    "ReportsFailing": ("10m", *({"morava_report_errors_total": v} for v in ("0 0 1", "0+60x2")), {}),
    "ResultsUndelivered": ("20m", {PENDING: "60x4"}, {PENDING: "0+300x4"}, {"destination": "PACS", "state": "pending"}),
    "ResultsParked": ("5m", {PARKED: "1 stale"}, {PARKED: "1 1"}, {"destination": "PACS", "state": "parked"}),
    "SenderSilent": ("73h", {HEARD: "0+100x900"}, {HEARD: "0x900"}, {"sender": "PACS"}),
    "ScoresDrifting": ("37h", drift("top_score", 0.4, 0.45), drift("top_score", 0.4, 0.25), {}),
    "ReliabilityFalling": ("37h", drift("mark_reliability", 0.6, 0.8), drift("mark_reliability", 0.6, 0.45), {}),
    "RunWithoutWorkers": ("20m", *({'morava_fleet_runs{state="waiting"}': v} for v in ("1 0 0 1 1", "1x4")), {}),
    "QueueStalled": ("100m", BACKLOG | {DONE: "0+1x40"}, BACKLOG | {DONE: "7x40"}, {"queue": "simulation"}),
}


def test_every_alert_fires_on_its_fault_alone_and_says_what_to_do(tmp_path):
    assert {f"Morava{name}" for name in CASES} == RULES.keys()
    groups = []
    for name, (when, healthy, faulty, labels) in CASES.items():
        rule = RULES[f"Morava{name}"]
        words = rule["annotations"]
        assert words.keys() == {"summary", "action"}
        for label, value in labels.items():
            words = {key: text.replace(f"{{{{ $labels.{label} }}}}", value) for key, text in words.items()}
        for series, alerts in (
            (healthy, []),
            (faulty, [{"exp_labels": rule["labels"] | labels, "exp_annotations": words}]),
        ):
            groups.append(
                {
                    "interval": "5m",
                    "input_series": [{"series": key, "values": values} for key, values in series.items()],
                    "alert_rule_test": [{"eval_time": when, "alertname": rule["alert"], "exp_alerts": alerts}],
                }
            )
    (tmp_path / "tests.yml").write_text(
        json.dumps({"rule_files": [str(FILE)], "evaluation_interval": "5m", "tests": groups})
    )
    assert "SUCCESS" in run(tool("promtool"), "test", "rules", tmp_path / "tests.yml").stdout
