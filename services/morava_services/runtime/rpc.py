"""The gRPC server: methods bound from their descriptors, with health, reflection and the token check."""

import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextvars import ContextVar
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from morava.errors import Refused
from morava_services.runtime.access import is_authorised
from morava_services.runtime.blobs import MissingBlob
from morava_services.runtime.logs import describe
from morava_services.runtime.sandbox import Fault
from morava_services.runtime.settings import Settings, address

log = logging.getLogger(__name__)

ALIVE = "alive"
"""The health service's name for the process itself. Every other name also needs the broker."""

ticket: ContextVar[str] = ContextVar("ticket", default="")
"""Names the progress of the call in hand."""

Method = Callable[[Any], Any]
"""Takes the request, or an async iterator of them. A coroutine, or an async generator for a stream."""


class Busy(Exception):
    """There is no room for more work now."""


class Unknown(Refused):
    """What was named does not exist."""


_CODES: dict[type[Exception], grpc.StatusCode] = {
    Unknown: grpc.StatusCode.NOT_FOUND,
    MissingBlob: grpc.StatusCode.NOT_FOUND,
    Refused: grpc.StatusCode.INVALID_ARGUMENT,
    Busy: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Fault: grpc.StatusCode.INTERNAL,
}


class RpcServer:
    """A call whose deadline passes is cancelled, and its work with it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._server = grpc.aio.server(options=[("grpc.so_reuseport", 0)], maximum_concurrent_rpcs=512)
        self._health = health.aio.HealthServicer()
        self._names: list[str] = []
        self._probes: grpc.aio.Server | None = None

    def add(self, service: ServiceDescriptor, methods: Mapping[str, Method]) -> None:
        handlers = {method.name: self._bind(method, methods[method.name]) for method in service.methods}
        self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
        self._names.append(service.full_name)

    async def start(self) -> str:
        """Gives the address. Health and reflection need no token, as probes carry none."""
        settings = self._settings
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection([*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server)
        wanted = address(settings.host, settings.grpc_port)
        try:
            if settings.tls_key and settings.tls_cert:
                pair = settings.tls_key.read_bytes(), settings.tls_cert.read_bytes()
                port = self._server.add_secure_port(wanted, grpc.ssl_server_credentials([pair]))
            else:
                port = self._server.add_insecure_port(wanted)
        except RuntimeError:
            raise Refused(f"cannot serve gRPC on {wanted}: the port is in use, or the certificate is bad") from None
        await self.set_serving(False)
        await self._health.set(ALIVE, health_pb2.HealthCheckResponse.SERVING)
        await self._server.start()
        if settings.probe_port:
            await self._serve_probes(address(settings.host, settings.probe_port))
        return address(settings.host, port)

    async def set_serving(self, serving: bool) -> None:
        status = health_pb2.HealthCheckResponse.SERVING if serving else health_pb2.HealthCheckResponse.NOT_SERVING
        for name in ("", *self._names):
            await self._health.set(name, status)

    async def stop(self, grace_seconds: float) -> None:
        await self._health.enter_graceful_shutdown()
        await self._server.stop(grace_seconds)
        if self._probes is not None:
            await self._probes.stop(0)

    async def _serve_probes(self, wanted: str) -> None:
        """Health alone, without TLS, which Kubernetes' gRPC probes cannot speak."""
        self._probes = grpc.aio.server(options=[("grpc.so_reuseport", 0)], maximum_concurrent_rpcs=64)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._probes)
        try:
            self._probes.add_insecure_port(wanted)
        except RuntimeError:
            raise Refused(f"cannot serve probes on {wanted}: the port is in use") from None
        await self._probes.start()

    def _bind(self, descriptor: MethodDescriptor, method: Method) -> Any:
        async def answer(request: Any, context: Any) -> Any:
            async with self._guarded(context):
                return await method(request)

        async def stream(request: Any, context: Any) -> AsyncIterator[Any]:
            async with self._guarded(context):
                async for response in method(request):
                    yield response

        sides = ("stream" if on else "unary" for on in (descriptor.client_streaming, descriptor.server_streaming))
        return getattr(grpc, f"{'_'.join(sides)}_rpc_method_handler")(
            stream if descriptor.server_streaming else answer,
            request_deserializer=GetMessageClass(descriptor.input_type).FromString,
            response_serializer=GetMessageClass(descriptor.output_type).SerializeToString,
        )

    @contextlib.asynccontextmanager
    async def _guarded(self, context: Any) -> AsyncIterator[None]:
        metadata = dict(context.invocation_metadata())
        ticket.set(metadata.get("morava-ticket", ""))
        if not is_authorised(metadata.get("authorization", ""), self._settings):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is missing or wrong; set MORAVA_TOKEN")
        try:
            yield
        except tuple(_CODES) as error:
            await context.abort(next(code for kind, code in _CODES.items() if isinstance(error, kind)), str(error))
        except Exception as error:
            log.exception("a call went wrong")
            await context.abort(grpc.StatusCode.INTERNAL, describe(error))
