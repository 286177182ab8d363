"""Commands that ask a running gateway."""

from typing import Annotated, Any

import typer

from morava_services.cli.catalogue import SERVICES
from morava_services.cli.terminal import wrong_call

DEFAULT_GATEWAY = f"127.0.0.1:{SERVICES['gateway'].grpc_port}"
Gateway = Annotated[str, typer.Option("--server", metavar="HOST:PORT", help="The gateway's gRPC port.")]


def call_gateway(server: str, method: str, **fields: Any) -> Any:
    from morava_api.v1.gateway_pb2 import DESCRIPTOR
    from morava_services.runtime.callers import Remote

    with wrong_call("--server"):
        gateway = Remote(server, DESCRIPTOR)
    return gateway.ask(method, 300, **fields)
