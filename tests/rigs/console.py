"""The console as its users reach it: by its API, and in Debian's Chromium."""

import contextlib
import json
import shutil
from urllib.parse import quote

import httpx
from playwright.sync_api import sync_playwright

from morava_api.v1 import accounts_pb2
from morava_services.runtime.callers import Remote
from rigs.processes import wait_for

MARKUP = "<img src=x onerror=alert(1)>"

_PATIENCE_SECONDS = 300
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Console:
    def __init__(self, endpoints):
        self.url = f"http://{endpoints['http']}"
        self._gateway = Remote(endpoints["services"]["gateway"]["grpc"], accounts_pb2.DESCRIPTOR)

    def token(self, name="admin", *roles):
        if roles:
            self._gateway.ask("SaveAccount", _PATIENCE_SECONDS, name=name, roles=roles)
        return self._gateway.ask("CreateLink", _PATIENCE_SECONDS, name=name).token

    def link(self, *account):
        return f"{self.url}/#/enter/{self.token(*account)}"

    def stranger(self):
        # The server closes an idle connection after as long as httpx would keep it, so the two could cross.
        limits = httpx.Limits(max_keepalive_connections=0)
        return Api(base_url=f"{self.url}/api/", trust_env=False, timeout=_PATIENCE_SECONDS, limits=limits)

    def signed_in(self, *account):
        api = self.stranger()
        api.ask("POST", "session", link=self.token(*account))
        return api


class Api(httpx.Client):
    def ask(self, method, path, **body):
        response = self.request(method, path, json=None if method == "GET" else body)
        assert response.is_success, response.text
        return response.json()

    def lines(self, path, **body):
        return [json.loads(line) for line in self.post(path, json=body).raise_for_status().text.splitlines()]

    def upload(self, data, name="", **spacing):
        return self.post("uploads", content=data, headers={"File-Name": quote(name)}, params=spacing)

    def found(self, search, **more):
        return self.ask("POST", "worklist", search=search, **more)["studies"]

    def reported(self, search, count=1):
        """The studies that match, once there are so many and none is open."""

        def closed():
            studies = self.found(search)
            return len(studies) == count and all(study["state"] != "open" for study in studies) and studies

        return wait_for(closed, _PATIENCE_SECONDS)

    def opened(self, search):
        return self.ask("GET", f"studies/{self.reported(search)[0]['id']}")


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()
