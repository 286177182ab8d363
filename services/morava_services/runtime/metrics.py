"""Prometheus metrics that every service has, and their HTTP port."""

import json
import socket
import threading
from http import HTTPStatus
from http.server import ThreadingHTTPServer

from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from morava_services.runtime.access import bears, is_authorised
from morava_services.runtime.settings import Settings

CALLS = Counter("morava_calls", "Handler calls", ["service", "method", "via", "outcome"])
CALL_SECONDS = Histogram(
    "morava_call_seconds",
    "Time in a handler",
    ["service", "method"],
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300, 1800),
)
FAILED_JOBS = Counter("morava_failed_jobs", "Jobs given up after their last attempt", ["service"])
BACKLOG = Gauge("morava_queue_backlog", "Work that waits in a queue or is in hand", ["queue"])
BROKER_CONNECTED = Gauge("morava_broker_connected", "1 while the broker is reachable")


def serve_metrics(settings: Settings) -> ThreadingHTTPServer:
    class Handler(MetricsHandler):
        timeout = 10

        def do_GET(self) -> None:
            header = self.headers.get("Authorization", "")
            if not (is_authorised(header, settings) or bears(header, settings.metrics_token)):
                self.send_error(HTTPStatus.UNAUTHORIZED)
            elif self.path == "/backlog":
                self._send_backlogs()
            else:
                super().do_GET()

        def _send_backlogs(self) -> None:
            """As JSON, which every version of KEDA's metrics-api scaler reads."""
            (family,) = BACKLOG.collect()
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({sample.labels["queue"]: sample.value for sample in family.samples}).encode())

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET

    server = Server((settings.host, settings.metrics_port), Handler)
    threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
    return server
