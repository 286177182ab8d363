"""The durable outbox: each object goes to each destination until that confirms it, or refuses it for good."""

import json
import logging
from collections.abc import Callable
from sqlite3 import Row

from prometheus_client import Counter
from pydicom.errors import InvalidDicomError

from morava_services.gateway.couriers import Answer, NoService, Send, open_courier
from morava_services.gateway.site import Destination
from morava_services.gateway.store import Store

SENDINGS = Counter("morava_delivery_attempts", "Attempts to deliver an object", ["destination", "state"])

_BATCH = 50
_LONGEST_BACKOFF_SECONDS = 60

log = logging.getLogger(__name__)


class Outbox:
    """One destination's part. Each has its own thread, so that one that is down holds up no other."""

    def __init__(self, store: Store, destination: Destination, ae_title: str) -> None:
        self._store, self._destination, self._ae_title = store, destination, ae_title
        self._outages = 0
        self._closed_until = 0.0

    def send_due(self, stopping: Callable[[], bool]) -> float:
        """Send one batch. Gives the seconds until another may be due."""
        store = self._store
        due = store.rows(
            """SELECT * FROM study_deliveries WHERE destination = ? AND state != 'delivered' AND state = 'pending'
            AND retry_at <= ? ORDER BY id LIMIT ?""",
            *(self._destination.to, store.now(), _BATCH),
        )
        if not due or store.now() < self._closed_until:
            return 0.5
        try:
            with open_courier(self._destination, self._ae_title, {row["class_uid"] for row in due}) as send:
                self._outages = 0
                while due and not stopping():
                    # It may have been replaced, cancelled or erased since the batch was read.
                    if store.value("SELECT 1 FROM deliveries WHERE id = ?", due[0]["id"]):
                        self._record(due[:1], self._send(send, due[0]))
                    del due[0]
        except NoService as outage:
            self._record(due, outage.answer)
            if outage.answer.state == "pending":
                self._closed_until = store.now() + _backoff_seconds(self._outages)
                self._outages += 1
        return 0

    def _send(self, send: Send, delivery: Row) -> Answer:
        try:
            return send(self._store.files / delivery["file"], delivery["class_uid"])
        except FileNotFoundError, InvalidDicomError:
            return Answer("parked", "the stored object is unreadable")

    def _record(self, deliveries: list[Row], answer: Answer) -> None:
        store = self._store
        with store.transaction():
            for row in deliveries:
                store.run(
                    "UPDATE deliveries SET state = ?, reason = ?, attempts = attempts + 1, retry_at = ? WHERE id = ?",
                    *(
                        answer.state,
                        answer.reason,
                        store.now() + _backoff_seconds(row["attempts"]),
                        row["id"],
                    ),
                )
                release_spool(store, row["study"])
        SENDINGS.labels(self._destination.to, answer.state).inc(len(deliveries))
        if answer.state != "delivered":
            log.warning("not delivered", extra={"destination": self._destination.to, **vars(answer)})


def release_spool(store: Store, study: str) -> None:
    """Within a transaction: free a study's received images, if every destination has confirmed its result.

    Failed images stay, for a replay, and conflicts, for an administrator to look at.
    """
    store.run(
        """UPDATE images SET file = NULL WHERE study = ?1 AND file NOT NULL AND NOT is_conflict
        AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = job AND status IN ('pending', 'failed'))
        AND NOT EXISTS (SELECT 1 FROM studies WHERE id = ?1 AND is_open)
        AND NOT EXISTS (SELECT 1 FROM study_deliveries WHERE study = ?1 AND state != 'delivered')""",
        study,
    )


def park_unrouted(store: Store, destinations: list[Destination]) -> None:
    """Make visible what waits for a destination that the site no longer has."""
    with store.transaction():
        store.run(
            """UPDATE deliveries SET state = 'parked', reason = 'the destination is no longer in the site file'
            WHERE state != 'delivered' AND destination NOT IN (SELECT value FROM json_each(?))""",
            json.dumps([destination.to for destination in destinations]),
        )


def _backoff_seconds(attempts: int) -> float:
    return min(0.5 * 2.0 ** min(attempts, 10), _LONGEST_BACKOFF_SECONDS)
