"""What `morava doctor` checks."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from cryptography import x509

from morava.errors import Refused
from morava.mammo.models import load_model
from morava_services.gateway.couriers import NoService, client_tls, echo
from morava_services.gateway.site import Destination, Site, Tls

_WARNING_DAYS = 30


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


def checks(site: Site, data: Path, service_tls: Tls | None) -> Iterator[Check]:
    planned: list[tuple[str, Callable[[], str]]] = [
        ("model", partial(_model, site)),
        ("disk", partial(_disk, site, data)),
    ]
    for tls in filter(None, [site.tls, service_tls, *(destination.tls for destination in site.destinations)]):
        planned += [(f"certificate {file}", partial(_certificate, file, tls)) for file in (tls.cert, tls.ca) if file]
    planned += [(f"destination {to.to}", partial(_destination, to, site)) for to in site.destinations]
    for name, check in planned:
        try:
            yield Check(name, True, check())
        except (NoService, OSError, ValueError) as problem:
            yield Check(name, False, str(problem))


def _model(site: Site) -> str:
    stored = load_model(site.model).stored
    return f"{stored.name} {stored.digest[:12]}"


def _disk(site: Site, data: Path) -> str:
    existing = next(folder for folder in (data.resolve(), *data.resolve().parents) if folder.exists())
    free_mib = shutil.disk_usage(existing).free >> 20
    if not os.access(existing, os.W_OK):
        raise Refused(f"{existing} is not writable")
    if free_mib < site.limits.free_disk_mib:
        raise Refused(f"{free_mib} MiB are free, and intake stops below {site.limits.free_disk_mib}")
    return f"{free_mib} MiB free; intake stops below {site.limits.free_disk_mib}"


def _certificate(file: Path, tls: Tls) -> str:
    client_tls(tls)  # Fails unless the key fits.
    certificate = x509.load_pem_x509_certificates(file.read_bytes())[0]
    now, ends = datetime.now(UTC), certificate.not_valid_after_utc
    if now < certificate.not_valid_before_utc:
        raise Refused(f"not valid before {certificate.not_valid_before_utc:%Y-%m-%d}")
    if (ends - now).days < _WARNING_DAYS:
        raise Refused(f"{'expired' if ends < now else 'expires'} on {ends:%Y-%m-%d}; renew it")
    return f"valid until {ends:%Y-%m-%d}"


def _destination(destination: Destination, site: Site) -> str:
    started = time.monotonic()
    echo(destination, site.ae_title)
    return f"answered in {(time.monotonic() - started) * 1000:.0f} ms"
