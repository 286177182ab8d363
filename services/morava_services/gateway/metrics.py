"""The gateway's metrics: what its store holds, and what the model makes of the PACS's images."""

from collections.abc import Iterator

from prometheus_client import Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from morava.mammo.findings import Analysis
from morava_services.gateway.store import Store

_TENTHS = [tenth / 10 for tenth in range(1, 10)]

IMAGES = Counter("morava_images", "Studies' images, by how their analysis ended", ["status"])
IMAGE_SECONDS = Histogram(
    "morava_image_seconds",
    "From an image's arrival to the end of its analysis",
    buckets=(0.25, 0.5, 1, 2, 5, 10, 30, 60, 300, 1800),
)
TOP_SCORE = Histogram("morava_top_score", "The best candidate's score in each analysed image", buckets=_TENTHS)
MARK_RELIABILITY = Histogram("morava_mark_reliability", "The reliability of each mark", buckets=_TENTHS)
UNFAMILIAR = Counter("morava_images_with_warnings", "Analysed images that the model warned about")

for _status in ("ok", "refused", "failed"):
    IMAGES.labels(_status)  # Prometheus sees no increase in a series that is born at 1.


def measure_image(status: str, analysis: Analysis, seconds: float) -> None:
    IMAGES.labels(status).inc()
    IMAGE_SECONDS.observe(seconds)
    if status == "ok":
        TOP_SCORE.observe(analysis.top_score)
        UNFAMILIAR.inc(bool(analysis.warnings))
        for finding in analysis.above().findings:
            MARK_RELIABILITY.observe(finding.reliability)


class StoreMetrics(Collector):
    """Read from the store at each scrape, so that they are right after a restart too."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        store = self._store
        jobs = GaugeMetricFamily("morava_jobs", "Unfinished jobs", labels=["status"])
        for status in ("pending", "failed"):
            jobs.add_metric([status], store.value("SELECT count(*) FROM jobs WHERE status = ?", status))
        waiting = GaugeMetricFamily(
            "morava_undelivered_objects", "Objects in the outbox", labels=["destination", "state"]
        )
        oldest = GaugeMetricFamily(
            "morava_oldest_undelivered_seconds", "Age of the oldest", labels=["destination", "state"]
        )
        query = "SELECT destination, state, count(*), min(at) FROM deliveries WHERE state != 'delivered' GROUP BY 1, 2"
        for destination, state, count, at in store.rows(query):
            waiting.add_metric([destination, state], count)
            oldest.add_metric([destination, state], store.now() - at)
        yield from (jobs, waiting, oldest)
        since = store.value("SELECT min(at) FROM jobs WHERE status = 'pending' AND NOT is_prior")
        yield GaugeMetricFamily(
            "morava_oldest_pending_seconds",
            "How long the oldest image has awaited analysis, priors aside",
            0 if since is None else store.now() - since,
        )
        yield GaugeMetricFamily(
            "morava_open_studies",
            "Studies awaiting a report",
            store.value("SELECT count(*) FROM studies WHERE is_open"),
        )
        yield GaugeMetricFamily("morava_free_disk_bytes", "Free space in the data folder", store.free_mib() * 2**20)
