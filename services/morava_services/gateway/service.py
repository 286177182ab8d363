"""The gateway's parts, wired together."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from prometheus_client import REGISTRY

from morava.mammo.models import find_model
from morava_api.v1 import accounts_pb2, gateway_pb2, reading_pb2
from morava_services.gateway.accounts import Accounts
from morava_services.gateway.calls import Calls, threaded
from morava_services.gateway.dicom_server import DicomServer
from morava_services.gateway.dispatcher import ROUTE, Dispatcher
from morava_services.gateway.intake import Intake
from morava_services.gateway.metrics import StoreMetrics
from morava_services.gateway.models import Models
from morava_services.gateway.outbox import Outbox, park_unrouted
from morava_services.gateway.reading_calls import reading_methods
from morava_services.gateway.reporter import Reporter
from morava_services.gateway.retention import purge
from morava_services.gateway.site import read_site
from morava_services.gateway.store import Store
from morava_services.gateway.web_server import WebServer
from morava_services.runtime.access import claim_folder
from morava_services.runtime.backlogs import watch_backlogs
from morava_services.runtime.host import Host

_TIDY_SECONDS = 30

log = logging.getLogger(__name__)


async def build(host: Host) -> None:
    site, loop = read_site(host.settings.site), asyncio.get_running_loop()
    host.cleanup.enter_context(claim_folder(host.settings.data, "gateway"))
    (host.settings.data / "gateway").mkdir(exist_ok=True)
    store = Store(host.settings.data / "gateway")
    models = Models(store, find_model(site.model))
    REGISTRY.register(StoreMetrics(store))
    # Each outbox may wait long for its destination, and must not use up the threads that calls need.
    loop.set_default_executor(ThreadPoolExecutor(len(site.destinations) + 12))

    def waker(*events: asyncio.Event) -> Callable[[], None]:
        def wake() -> None:
            for event in events:
                loop.call_soon_threadsafe(event.set)

        return wake

    to_report, to_send = asyncio.Event(), [asyncio.Event() for _ in site.destinations]
    dispatcher = Dispatcher(host, store, site, models, settled=waker(to_report))
    intake = Intake(store, site, models.own, changed=waker(dispatcher.wake, to_report))
    reporter = Reporter(store, site, routed=waker(*to_send))
    calls = Calls(store, models, intake, dispatcher, reporter, changed=waker(dispatcher.wake, to_report, *to_send))
    host.rpc.add(gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"], calls.methods())
    host.rpc.add(reading_pb2.DESCRIPTOR.services_by_name["ReadingService"], reading_methods(store, site, intake))
    host.rpc.add(accounts_pb2.DESCRIPTOR.services_by_name["AccountService"], threaded(Accounts(store).methods()))

    def tidy() -> float:
        park_unrouted(store, site.destinations)
        models.prune()
        store.scrub()
        return 0 if purge(store, site.retention) else _TIDY_SECONDS

    watch_backlogs(host, [host.name, *(step.service for step in ROUTE)])
    host.duties += [dispatcher.submit_pending, dispatcher.take_outcomes]
    host.duties += [partial(_repeat, host, reporter.report_next, to_report), partial(_repeat, host, tidy)]
    for destination, wake in zip(site.destinations, to_send, strict=True) if not site.shadow else ():
        send = partial(Outbox(store, destination, site.ae_title).send_due, host.stopping.is_set)
        host.duties.append(partial(_repeat, host, send, wake))

    dicom = DicomServer(site, intake, store.drafts)
    host.cleanup.callback(dicom.stop)
    web = WebServer(host, site, store, intake)
    host.addresses |= {"dicom": dicom.address, "dicomweb": web.address}


async def _repeat(host: Host, step: Callable[[], float], wake: asyncio.Event | None = None) -> None:
    """Run a blocking step over and over; it gives the seconds to wait before the next."""
    while not host.stopping.is_set():
        try:
            seconds = await asyncio.to_thread(step)
        except Exception:
            log.exception("a duty went wrong, and will be tried again")
            seconds = 5
        await host.pause(seconds, wake)
