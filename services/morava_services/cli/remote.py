"""Commands that ask a running gateway."""

from typing import Annotated, Any

import typer

from morava_services.cli.catalogue import SERVICES
from morava_services.cli.terminal import wrong_call

DEFAULT_GATEWAY = f"127.0.0.1:{SERVICES['gateway'].grpc_port}"
Gateway = Annotated[str, typer.Option("--server", metavar="HOST:PORT", help="The gateway's gRPC port.")]


def call_gateway(server: str, method: str, **fields: Any) -> Any:
    from morava_api.v1 import gateway_pb2
    from morava_services.gateway.client import GatewayClient

    with wrong_call("--server"):
        client = GatewayClient(server)
    return client.call(method, getattr(gateway_pb2, f"{method}Request")(**fields), seconds=300)
