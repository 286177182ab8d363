"""Handing objects to a destination, by C-STORE or STOW-RS, and reading its answer."""

import contextlib
import socket
import ssl
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydicom import dcmread, uid
from pynetdicom import AE, build_context, evt
from pynetdicom.association import Association
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from morava.reports.dicom.instances import IMPLEMENTATION_UID, IMPLEMENTATION_VERSION
from morava_services.gateway.site import Destination, Tls

if TYPE_CHECKING:
    import httpx

_SECONDS = 30
_LENIENT = {0x0000, 0x0001, 0x0107, 0x0111, 0x0116}
"""Success, the general warnings, and "duplicate SOP instance"."""
_PASSING = {0x0110, 0x0210, 0x0213}
"""Processing failure, duplicate invocation and resource limitation."""


@dataclass(frozen=True)
class Answer:
    """`state` is what the delivery becomes: delivered, pending (to be retried) or parked."""

    state: str
    reason: str = ""


class NoService(Exception):
    """The destination takes nothing at all, for now or for good."""

    def __init__(self, state: str, reason: str) -> None:
        super().__init__(reason)
        self.answer = Answer(state, reason)


Send = Callable[[Path, str], Answer]
"""Takes a file and its SOP class UID."""


def judge_status(status: int) -> Answer:
    """PS3.4 B.2.3, whose codes STOW-RS uses too."""
    if status in _LENIENT or status >> 12 == 0xB:
        return Answer("delivered", f"warning {status:04X}" if status else "")
    return Answer("pending" if status in _PASSING or status >> 8 == 0xA7 else "parked", f"status {status:04X}")


def open_courier(
    destination: Destination, ae_title: str, classes: Iterable[str]
) -> contextlib.AbstractContextManager[Send]:
    """This, and each sending, may raise NoService."""
    return _by_stow(destination) if destination.is_web else _by_store(destination, ae_title, classes)


def echo(destination: Destination, ae_title: str) -> None:
    """Raises NoService unless the destination answers and lets us in."""
    if destination.is_web:
        with _web_client(destination) as client:
            status = client.get(
                destination.to, params={"limit": 1}, headers={"Accept": "application/dicom+json"}
            ).status_code
        if status in (401, 403, 404) or status >= 500:
            raise NoService("parked", f"HTTP status {status}")
        return
    with _association(destination, ae_title, [Verification]) as association:
        if association.send_c_echo().get("Status") != 0:
            raise NoService("pending", "C-ECHO got no success")


def application_entity(title: str) -> AE:
    entity = AE(title)
    entity.implementation_class_uid, entity.implementation_version_name = (
        IMPLEMENTATION_UID,
        IMPLEMENTATION_VERSION,
    )
    entity.connection_timeout = 5
    entity.acse_timeout = entity.dimse_timeout = _SECONDS
    return entity


def client_tls(tls: Tls | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=tls.ca if tls else None)
    if tls and tls.cert:
        context.load_cert_chain(tls.cert, tls.key)
    return context


def without_delay(event: evt.Event) -> None:
    """Nagle's algorithm would hold each short message for the peer's delayed acknowledgement: 40 ms an object."""
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]


@contextlib.contextmanager
def _association(destination: Destination, ae_title: str, classes: Iterable[str]) -> Iterator[Association]:
    title, host, port = destination.node
    try:
        association = application_entity(ae_title).associate(
            host,
            port,
            [build_context(name, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]) for name in classes],
            title,
            tls_args=(client_tls(destination.tls), host) if destination.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, without_delay)],
        )
    except OSError as error:
        raise NoService("pending", f"no connection: {error}") from None
    if association.is_rejected:
        rejection = association.acceptor.primitive
        assert rejection is not None
        raise NoService(
            "parked" if rejection.result == 1 else "pending", f"association rejected: {rejection.reason_str}"
        )
    if not association.is_established:
        if association.rejected_contexts:
            raise NoService("parked", "the destination does not accept this SOP class")
        raise NoService("pending", "no connection, or the association was aborted")
    try:
        yield association
    finally:
        association.release()


@contextlib.contextmanager
def _by_store(destination: Destination, ae_title: str, classes: Iterable[str]) -> Iterator[Send]:
    with _association(destination, ae_title, classes) as association:
        accepted = {context.abstract_syntax: context.transfer_syntax[0] for context in association.accepted_contexts}

        def send(file: Path, class_uid: str) -> Answer:
            if class_uid not in accepted:
                return Answer("parked", "the destination does not accept this SOP class")
            if not association.is_established:
                raise NoService("pending", "the association was lost")
            # The file goes as it is, unless the destination takes only the implicit syntax.
            as_stored = accepted[uid.UID(class_uid)] == uid.ExplicitVRLittleEndian
            status = association.send_c_store(file if as_stored else dcmread(file)).get("Status")
            return Answer("pending", "no answer to C-STORE") if status is None else judge_status(status)

        yield send


@contextlib.contextmanager
def _web_client(destination: Destination) -> Iterator[httpx.Client]:
    import httpx

    headers = {"Authorization": destination.authorization.get_secret_value()} if destination.authorization else {}
    try:
        with httpx.Client(
            verify=client_tls(destination.tls), timeout=_SECONDS, headers=headers, trust_env=False
        ) as client:
            yield client
    except httpx.HTTPError as error:
        raise NoService("pending", f"no connection: {type(error).__name__}") from None


@contextlib.contextmanager
def _by_stow(destination: Destination) -> Iterator[Send]:
    with _web_client(destination) as client:

        def send(file: Path, class_uid: str) -> Answer:
            boundary = uuid.uuid4().hex
            head, tail = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n", f"\r\n--{boundary}--\r\n"
            content_type = f'multipart/related; type="application/dicom"; boundary={boundary}'
            response = client.post(
                destination.to,
                content=head.encode() + file.read_bytes() + tail.encode(),
                headers={"Content-Type": content_type, "Accept": "application/dicom+json"},
            )
            # PS3.18 10.5.3: the Failure Reason in the Failed SOP Sequence outranks the HTTP status.
            with contextlib.suppress(ValueError, LookupError, TypeError):
                return judge_status(int(response.json()["00081198"]["Value"][0]["00081197"]["Value"][0]))
            if response.is_success:
                return Answer("delivered")
            passing = response.is_server_error or response.status_code in (408, 429)
            return Answer("pending" if passing else "parked", f"HTTP status {response.status_code}")

        yield send
