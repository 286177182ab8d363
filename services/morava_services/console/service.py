"""The console's parts, wired together."""

from http import HTTPStatus
from importlib.util import find_spec
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from morava import NOTICE, __version__
from morava.errors import complaint
from morava_services.console import accounts, files, runs, sessions, studies, tables, vessels
from morava_services.console.guard import Guard
from morava_services.console.peers import Peers
from morava_services.console.settings import ConsoleSettings
from morava_services.runtime.host import Host
from morava_services.runtime.settings import from_environment
from morava_services.runtime.web import serve_http

_CONNECTIONS = 512


async def build(host: Host) -> None:
    settings = from_environment(ConsoleSettings)
    app = application()
    app.state.peers = Peers(settings)
    host.addresses["http"] = serve_http(host, Guard(app, settings.hosts), settings.http_port, _CONNECTIONS)


def application() -> FastAPI:
    # FastAPI's own pages for the API would load scripts from the internet.
    app = FastAPI(
        title="Morava's console",
        summary=NOTICE,
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={RequestValidationError: _misshapen},
    )
    for area in (sessions, accounts, studies, runs, vessels, tables, files):
        app.include_router(area.router, prefix="/api")
    plotly = find_spec("plotly")
    assert plotly and plotly.origin
    app.mount("/plotly", StaticFiles(directory=Path(plotly.origin).with_name("package_data"), follow_symlink=True))
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return app


async def _misshapen(request: Request, error: RequestValidationError) -> Response:
    """One sentence, like every other error, and without the value, which may be a password."""
    problems = (complaint(each, place=".".join(map(str, each["loc"][1:])) or "body") for each in error.errors()[:5])
    return JSONResponse({"detail": "; ".join(problems)}, HTTPStatus.BAD_REQUEST)
