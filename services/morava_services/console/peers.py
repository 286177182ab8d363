"""The services that the console calls, with their errors as HTTP's."""

from http import HTTPStatus
from typing import Annotated, Any

import grpc
from fastapi import Depends, HTTPException, Request
from google.protobuf.descriptor import FileDescriptor

from morava_api.v1 import accounts_pb2, flow_pb2, gateway_pb2, optimizer_pb2, plaque_pb2, reading_pb2, tables_pb2
from morava_services.console.settings import ConsoleSettings
from morava_services.runtime.callers import Remote
from morava_services.runtime.client import explain

_STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    grpc.StatusCode.NOT_FOUND: HTTPStatus.NOT_FOUND,
    grpc.StatusCode.RESOURCE_EXHAUSTED: HTTPStatus.SERVICE_UNAVAILABLE,
}


class Peer(Remote):
    """Its methods block, and raise HTTPException."""

    def __init__(self, name: str, server: str, contract: FileDescriptor) -> None:
        super().__init__(server, contract)
        self._name, self._contract = name, contract

    def apart(self) -> Peer:
        """The same service on a channel of its own, whose closing ends no other caller's work."""
        return Peer(self._name, self._connection.server, self._contract)

    def request(self, method: str, /, **fields: Any) -> Any:
        try:
            return super().request(method, **fields)
        except (TypeError, ValueError) as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"a field is unknown or cannot be sent: {error}") from None

    def _failure(self, error: grpc.RpcError) -> Exception:
        if error.code() in _STATUSES:
            return HTTPException(_STATUSES[error.code()], explain(error))
        if error.code() is grpc.StatusCode.UNAVAILABLE:
            return HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, f"the {self._name} cannot be reached")
        return HTTPException(HTTPStatus.BAD_GATEWAY, f"the {self._name} failed: {explain(error)}")


class Peers:
    def __init__(self, settings: ConsoleSettings) -> None:
        self.gateway = Peer("gateway", settings.gateway, gateway_pb2.DESCRIPTOR)
        self.reading = Peer("gateway", settings.gateway, reading_pb2.DESCRIPTOR)
        self.accounts = Peer("gateway", settings.gateway, accounts_pb2.DESCRIPTOR)
        self.optimizer = Peer("optimizer", settings.optimizer, optimizer_pb2.DESCRIPTOR)
        self.flow = Peer("simulation service", settings.simulation, flow_pb2.DESCRIPTOR)
        self.plaque = Peer("simulation service", settings.simulation, plaque_pb2.DESCRIPTOR)
        self.tables = Peer("tables service", settings.tables, tables_pb2.DESCRIPTOR)


async def _peers(request: Request) -> Peers:
    return request.app.state.peers


Services = Annotated[Peers, Depends(_peers)]
