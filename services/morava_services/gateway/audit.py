"""The audit log: who did what, and to which study. It holds no patient's detail, and so outlives an erasure."""

from morava_api.v1 import accounts_pb2 as api
from morava_services.gateway.store import Store

_SAME_LOOK = "-5 minutes"


def record_look(store: Store, action: str, subject: str, actor: str) -> None:
    """A page that refreshes itself, or fetches a study's images, is one look for five minutes."""
    recent = """SELECT 1 FROM audit WHERE time > strftime('%Y-%m-%dT%H:%M:%SZ', 'now', ?)
        AND actor = ? AND action = ? AND subject = ?"""
    with store.lock:
        if not store.value(recent, _SAME_LOOK, actor, action, subject):
            with store.transaction():
                store.audit(action, subject, actor)


def record_event(store: Store, request: api.RecordEventRequest) -> api.RecordEventResponse:
    with store.transaction():
        store.audit(request.action[:64], request.subject[:128], request.actor[:64])
    return api.RecordEventResponse()


def list_events(store: Store, request: api.ListEventsRequest) -> api.ListEventsResponse:
    events = store.rows(
        """SELECT * FROM audit WHERE number < ?1 AND 1 IN (instr(actor, ?2), instr(action, ?2), instr(subject, ?2))
        ORDER BY number DESC LIMIT ?3""",
        *(request.before or 2**32, request.search.strip().lower(), min(request.limit or 100, 10_000)),
    )
    return api.ListEventsResponse(events=[api.Event(**dict(event)) for event in events])
