"""The channel to a service. gRPC is imported only once one is opened, which work in process never does."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morava.errors import Refused

if TYPE_CHECKING:
    import grpc

CALL_SECONDS = 30.0
_REASONS = {
    "UNAVAILABLE": "the server cannot be reached; check that it runs, and that --server names its gRPC port",
    "UNIMPLEMENTED": "that port belongs to another service; endpoints.json lists each service's gRPC address",
    "DEADLINE_EXCEEDED": "the server gave no answer in time",
}


class Connection:
    """A channel that sends MORAVA_TOKEN, over TLS if MORAVA_TLS_CA names the authority's certificate."""

    def __init__(self, server: str) -> None:
        import grpc

        host, _, port = server.rpartition(":")
        if not host or not port.isdecimal():
            raise Refused(f"the server {server!r} is not HOST:PORT")
        # A web proxy in the environment must not see patients' images.
        options = [
            ("grpc.enable_http_proxy", 0),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.max_receive_message_length", 64 * 2**20),
        ]
        if authority := os.environ.get("MORAVA_TLS_CA"):
            self.channel = grpc.secure_channel(
                server, grpc.ssl_channel_credentials(Path(authority).read_bytes()), options
            )
        else:
            self.channel = grpc.insecure_channel(server, options)
        self.server = server
        token = os.environ.get("MORAVA_TOKEN")
        self._metadata = (("authorization", f"Bearer {token}"),) if token else ()

    def options(self, seconds: float = CALL_SECONDS, ticket: str = "") -> dict[str, Any]:
        """Keyword arguments for a stub's method: the deadline, the token, and a name for the call's progress."""
        return {"timeout": seconds, "metadata": self._metadata + ((("morava-ticket", ticket),) if ticket else ())}


def explain(error: grpc.RpcError) -> str:
    return _REASONS.get(error.code().name) or error.details() or error.code().name
