"""The services that the console calls, with their errors as HTTP's."""

import contextlib
from collections.abc import Callable, Iterator
from http import HTTPStatus
from types import ModuleType
from typing import Annotated, Any

import grpc
from fastapi import Depends, HTTPException, Request

from morava.errors import Refused
from morava_api.v1 import accounts_pb2, flow_pb2, gateway_pb2, optimizer_pb2, plaque_pb2, reading_pb2, tables_pb2
from morava_api.v1.accounts_pb2_grpc import AccountServiceStub
from morava_api.v1.flow_pb2_grpc import FlowServiceStub
from morava_api.v1.gateway_pb2_grpc import GatewayServiceStub
from morava_api.v1.optimizer_pb2_grpc import OptimizerServiceStub
from morava_api.v1.plaque_pb2_grpc import PlaqueServiceStub
from morava_api.v1.reading_pb2_grpc import ReadingServiceStub
from morava_api.v1.tables_pb2_grpc import TablesServiceStub
from morava_services.console.settings import ConsoleSettings
from morava_services.runtime.callers import WORK_SECONDS, Remote
from morava_services.runtime.client import CALL_SECONDS, Connection, explain

_STATUSES = {
    grpc.StatusCode.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    grpc.StatusCode.NOT_FOUND: HTTPStatus.NOT_FOUND,
    grpc.StatusCode.RESOURCE_EXHAUSTED: HTTPStatus.SERVICE_UNAVAILABLE,
}


class Peer:
    """One gRPC service. Its methods block, and raise HTTPException."""

    def __init__(self, name: str, connection: Connection, messages: ModuleType, stub: Callable[[Any], Any]) -> None:
        self._name, self._connection, self._messages = name, connection, messages
        self._stub = stub(connection.channel)

    def request(self, method: str, **fields: Any) -> Any:
        try:
            return getattr(self._messages, f"{method}Request")(**fields)
        except (TypeError, ValueError) as error:
            raise HTTPException(HTTPStatus.BAD_REQUEST, f"a field is unknown or cannot be sent: {error}") from None

    def ask(self, method: str, seconds: float = CALL_SECONDS, /, **fields: Any) -> Any:
        return self.send(method, self.request(method, **fields), seconds)

    def send(self, method: str, request: Any, seconds: float) -> Any:
        """`request` may be an iterator, for a method that takes a stream."""
        with self.explained():
            return getattr(self._stub, method)(request, **self._connection.options(seconds))

    def follow(self, method: str, /, **fields: Any) -> Iterator[Any]:
        """The responses of a method that gives a stream."""
        responses = self.ask(method, WORK_SECONDS, **fields)
        try:
            with self.explained():
                yield from responses
        finally:
            responses.cancel()

    @contextlib.contextmanager
    def remote(self) -> Iterator[Remote]:
        """For blobs and progress. Its calls, and their work, end with it."""
        with contextlib.closing(Remote(self._connection.server, self._messages.DESCRIPTOR)) as remote, self.explained():
            yield remote

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (grpc.RpcError, Refused) as raised:
            error = raised if isinstance(raised, grpc.RpcError) else raised.__cause__
            if not isinstance(error, grpc.RpcError):
                raise HTTPException(HTTPStatus.BAD_REQUEST, str(raised)) from None
            if error.code() in _STATUSES:
                raise HTTPException(_STATUSES[error.code()], explain(error)) from None
            if error.code() is grpc.StatusCode.UNAVAILABLE:
                raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, f"the {self._name} cannot be reached") from None
            raise HTTPException(HTTPStatus.BAD_GATEWAY, f"the {self._name} failed: {explain(error)}") from None


class Peers:
    def __init__(self, settings: ConsoleSettings) -> None:
        gateway, simulation = Connection(settings.gateway), Connection(settings.simulation)
        self.gateway = Peer("gateway", gateway, gateway_pb2, GatewayServiceStub)
        self.reading = Peer("gateway", gateway, reading_pb2, ReadingServiceStub)
        self.accounts = Peer("gateway", gateway, accounts_pb2, AccountServiceStub)
        self.optimizer = Peer("optimizer", Connection(settings.optimizer), optimizer_pb2, OptimizerServiceStub)
        self.flow = Peer("simulation service", simulation, flow_pb2, FlowServiceStub)
        self.plaque = Peer("simulation service", simulation, plaque_pb2, PlaqueServiceStub)
        self.tables = Peer("tables service", Connection(settings.tables), tables_pb2, TablesServiceStub)


async def _peers(request: Request) -> Peers:
    return request.app.state.peers


Services = Annotated[Peers, Depends(_peers)]
