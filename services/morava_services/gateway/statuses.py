"""A job's status on the wire, and in the store and the CLI."""

from morava_api.v1.jobs_pb2 import STATUS_FAILED, STATUS_OK, STATUS_PENDING, STATUS_REFUSED

STATUS_NAMES = {
    STATUS_PENDING: "pending",
    STATUS_OK: "ok",
    STATUS_REFUSED: "refused",
    STATUS_FAILED: "failed",
}
STATUS_CODES = {name: code for code, name in STATUS_NAMES.items()}
