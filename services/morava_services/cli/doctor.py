"""`morava doctor`."""

import json

import typer

from morava_services.cli.platform import Data, SiteFile
from morava_services.cli.terminal import AsJson, plain, wrong_call


def doctor(site: SiteFile = None, data: Data = None, as_json: AsJson = False) -> None:
    """Check a site: its file, model, disk and certificates, and that each destination answers."""
    from morava_services.gateway.checkup import checks
    from morava_services.gateway.site import Tls, read_site
    from morava_services.runtime.settings import read_local_settings

    with wrong_call():
        settings = read_local_settings(data=data, site=site)
    service_tls = Tls.model_construct(cert=settings.tls_cert, key=settings.tls_key) if settings.tls_cert else None
    healthy = True
    for check in checks(read_site(settings.site), settings.data, service_tls):
        healthy &= check.ok
        print(
            json.dumps(vars(check))
            if as_json
            else plain(f"{'ok  ' if check.ok else 'FAIL'} {check.name}: {check.detail}")
        )
    if not healthy:
        raise typer.Exit(1)
