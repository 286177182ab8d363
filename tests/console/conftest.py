import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rigs.console import Console, chromium
from rigs.fleet import OBJECTIVES
from rigs.peers import Archive, push
from rigs.processes import Platform

SITE = 'model = "thesis"\noperating_point = "sensitive"\nquiet_seconds = 0.5\n'


@pytest.fixture(scope="package")
def archive():
    archive = Archive()
    yield archive
    archive.stop()


@pytest.fixture(scope="package")
def platform(tmp_path_factory, archive):
    folder = tmp_path_factory.mktemp("console")
    (folder / "site.toml").write_text(SITE)
    options = ("--site", folder / "site.toml", "--send-to", archive.address, "--objective", f"{OBJECTIVES}:sleeping")
    env = {"MORAVA_CONSOLE_HOSTS": "Console.example.org, other.example.org:8443"}
    with Platform(folder / "data", *options, env=env) as platform:
        yield platform


@pytest.fixture(scope="package")
def console(platform):
    return Console(platform.endpoints)


@pytest.fixture(scope="package")
def api(console):
    return console.signed_in("admin")


@pytest.fixture(scope="package")
def pacs(platform):
    def send(*datasets):
        assert push(platform.endpoints["dicom"], *datasets) == [0] * len(datasets)

    return send


@pytest.fixture(scope="package")
def holders(platform):
    """The files of the data folder in which a text stands, in any letter case."""

    def holds(file, text):
        try:
            return text.lower().encode() in file.read_bytes().lower()
        except FileNotFoundError:
            return False

    def files():
        """Unlike rglob, this bears with a folder that the broker removes meanwhile."""
        return [Path(folder, name) for folder, _, names in os.walk(platform.data) for name in names]

    return lambda text: [file for file in files() if holds(file, text)]


# Playwright keeps an event loop running, which other modules' tests could not live with.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=120_000)
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, console):
    """Signed in. No script may fail, break the page's policy or call another host."""
    context = browser.new_context(viewport={"width": 1440, "height": 860})
    context.set_default_timeout(120_000)
    faults = []
    context.on("weberror", lambda error: faults.append(error.error.stack))
    context.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    context.on(
        "request", lambda asked: asked.url.startswith((console.url, "data:", "blob:")) or faults.append(asked.url)
    )
    context.on("dialog", lambda dialog: faults.append(f"a script ran: {dialog.message}"))
    page = context.new_page()
    page.goto(console.link())
    page.get_by_role("heading", name="Studies", exact=True).wait_for()
    yield page
    context.close()
    assert faults == []
