"""C-ECHO and C-STORE in."""

import ssl
import tempfile
from functools import partial
from pathlib import Path

from pydicom import Dataset, uid
from pynetdicom import _config, build_context, evt
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.sop_class import Verification, uid_to_service_class  # type: ignore[attr-defined]

from morava.errors import Refused
from morava_services.gateway.couriers import application_entity, without_delay
from morava_services.gateway.dicom_link import IDLE_SECONDS, LARGEST_PDU, Link, drop_half_received
from morava_services.gateway.intake import Intake
from morava_services.gateway.site import Site, Tls
from morava_services.runtime.settings import address

_LOSSLESS = (
    *uid.UncompressedTransferSyntaxes,
    *(uid.RLELossless, uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless),
    *(uid.JPEG2000Lossless, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL),
)


class DicomServer:
    """Takes every storage class, so that a PACS's broad routing rule meets no error."""

    def __init__(self, site: Site, intake: Intake, drafts: Path) -> None:
        self._intake = intake
        # pynetdicom has only global settings for streaming to and from disk, and for its logging of headers.
        _config.STORE_RECV_CHUNKED_DATASET = _config.STORE_SEND_CHUNKED_DATASET = True
        _config.LOG_HANDLER_LEVEL = "none"
        tempfile.tempdir = str(drafts)

        self._entity = entity = application_entity(site.ae_title)
        entity.require_called_aet, entity.require_calling_aet = True, list(site.senders)
        entity.maximum_pdu_size, entity.network_timeout = LARGEST_PDU, IDLE_SECONDS
        entity.maximum_associations = site.limits.associations
        entity.add_supported_context(Verification)
        handlers = [
            (evt.EVT_CONN_OPEN, without_delay),
            (evt.EVT_CONN_OPEN, lambda event: Link(event.assoc, site.limits.object_mib * 2**20)),
            (evt.EVT_REQUESTED, _offer_what_was_asked),
            (evt.EVT_C_STORE, self._store),
            (evt.EVT_CONN_CLOSE, lambda event: drop_half_received(event.assoc)),
        ]
        try:
            server = entity.start_server(
                (site.dicom_host, site.dicom_port),
                block=False,
                evt_handlers=handlers,  # type: ignore[arg-type]
                ssl_context=server_tls(site.tls) if site.tls else None,
            )
        except OSError as error:
            raise Refused(f"cannot serve DICOM on {address(site.dicom_host, site.dicom_port)}: {error}") from None
        assert server is not None
        self.address = address(site.dicom_host, server.server_address[1])

    def stop(self) -> None:
        """An object that is cut off was not acknowledged, so its sender still has it."""
        self._entity.shutdown()

    def _store(self, event: evt.Event) -> Dataset:
        answer = Dataset()
        answer.Status, comment = self._intake.receive(event.dataset_path, event.assoc.requestor.ae_title or "?")
        if comment:
            answer.ErrorComment = comment[:64]
        return answer


def server_tls(tls: Tls) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.ca)
    context.load_cert_chain(str(tls.cert), tls.key)
    if tls.ca:
        context.verify_mode = ssl.CERT_REQUIRED
    # pynetdicom would shake hands in its accepting thread, where one silent caller would shut out all others.
    context.wrap_socket = partial(context.wrap_socket, do_handshake_on_connect=False)  # type: ignore[method-assign]
    return context


def _offer_what_was_asked(event: evt.Event) -> None:
    """Follow the sender's order of syntaxes, which spares it a conversion, but never invite a lossy one."""
    asked: dict[uid.UID, list[uid.UID]] = {}
    for context in event.assoc.requestor.requested_contexts:
        name = context.abstract_syntax
        if name and (name == Verification or uid_to_service_class(name) is StorageServiceClass):
            asked.setdefault(name, []).extend(s for s in context.transfer_syntax if s in uid.AllTransferSyntaxes)
    event.assoc.acceptor.supported_contexts = [
        build_context(name, sorted(dict.fromkeys(syntaxes), key=lambda syntax: syntax not in _LOSSLESS))
        for name, syntaxes in asked.items()
        if syntaxes
    ]
