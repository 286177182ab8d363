import base64
import io
import re
import zipfile

import cv2
import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect
from pydicom import uid

from rigs.console import MARKUP
from rigs.phantoms import MASS_AT, VIEWS, as_bytes, mammogram, phantom
from rigs.processes import MORAVA, Served, wait_for

DROP = """files => {
    const dropped = new DataTransfer();
    const bytes = data => Uint8Array.from(atob(data), letter => letter.charCodeAt());
    for (const [name, data] of files) dropped.items.add(new File([bytes(data)], name));
    return dropped;
}"""


def greys(pane):
    """What the pane's canvas shows, once the next frame is drawn."""
    picture = pane.locator("canvas").evaluate(
        "canvas => new Promise(done => requestAnimationFrame(() => setTimeout(() => done(canvas.toDataURL()))))"
    )
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1]))).convert("L"))


def mass_in(pane):
    """Where the phantom's mass is on the canvas: the brightest place, but for the label at the top."""
    shown = cv2.GaussianBlur(greys(pane), (0, 0), 12)
    shown[: len(shown) // 3] = 0
    return np.array(cv2.minMaxLoc(shown)[3])


def open_study(page, search):
    """As a barcode scanner would, whose Enter does not wait for the answer."""
    page.keyboard.press("/")
    page.keyboard.insert_text(search)
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr:has(a:focus)")).to_contain_text(search)
    page.keyboard.press("Enter")
    page.locator(".pane").first.wait_for()
    expect(page.locator(".pane[aria-busy]")).to_have_count(0)


def test_views_hang_back_to_back_however_their_files_lie_and_marks_lie_on_the_masses(page, api, pacs):
    tags = {"patient": "hanging", "study": uid.generate_uid()}
    pacs(
        mammogram(phantom(3)[::-1].T.copy(), "L MLO", PatientOrientation=["H", "A"], **tags),
        mammogram(phantom(1)[:, ::-1], "L CC", **tags),
        mammogram(phantom(2)[::-1, ::-1], "R MLO", PatientOrientation=["P", "H"], **tags),
        mammogram(phantom(0), "R CC", **tags),
    )
    api.reported("hanging")
    open_study(page, "hanging")
    expect(page.locator(".pane .label")).to_have_text(list(VIEWS))
    places = []
    for view in VIEWS:
        pane = page.get_by_role("img", name=view, exact=True)
        mass, frame, shown = mass_in(pane), pane.bounding_box(), greys(pane)
        wall, air = (-2, 2) if view[0] == "R" else (2, -2)
        assert shown[len(shown) // 2, wall] > 50 > shown[len(shown) // 2, air]
        boxes = [polygon.bounding_box() for polygon in pane.locator("polygon").all()]
        centres = [
            (box["x"] + box["width"] / 2 - frame["x"], box["y"] + box["height"] / 2 - frame["y"]) for box in boxes
        ]
        assert np.linalg.norm(centres - mass, axis=1).min() < 10
        places.append((frame["width"] - mass[0] if view[0] == "R" else mass[0], mass[1] - frame["height"] / 2))
    assert np.ptp(places, axis=0).max() < 10 and places[0][1] > 20


def test_a_repeated_view_parts_no_pair(page):
    script = """async views => (await import("./js/studies/hanging.js"))
        .hang(views.map(view => ({view}))).map(slot => slot.view)"""
    came = ["Unnamed view", "L XCCL", "R XCCL", "L CC", *VIEWS]
    assert page.evaluate(script, came) == [*VIEWS, "R XCCL", "L XCCL", "L CC", "Unnamed view"]


def test_a_reader_drops_files_reads_by_keyboard_and_exports(page, api):
    tags = {"patient": "dropped", "study": uid.generate_uid(), "PatientName": MARKUP}
    files = [(f"{view}.dcm", as_bytes(mammogram(phantom(30 + n), view, **tags))) for n, view in enumerate(VIEWS)]
    encoded = [(name, base64.b64encode(data).decode()) for name, data in [*files, (MARKUP, b"no image")]]
    page.locator(".page").dispatch_event("drop", {"dataTransfer": page.evaluate_handle(DROP, encoded)})
    expect(page.get_by_label("Uploads")).to_contain_text("4 files uploaded, 1 refused")
    expect(page.get_by_label("Uploads")).to_contain_text(f"{MARKUP}Not an image")
    row = page.locator("tbody tr", has_text="dropped")
    expect(row).to_contain_text("Uploaded, not sent")  # The worklist came to say so by itself.
    expect(row).to_contain_text(MARKUP)
    api.reported("dropped")
    open_study(page, "dropped")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)

    cards, shapes, pane = page.locator(".mark-card"), page.locator(".mark"), page.get_by_role("img", name="L CC")
    count = cards.count()
    expect(cards.first).to_contain_text(re.compile(r"Score0\.\d\dMalignancy.+Reliability\d\.\d\dSize\d+ mm"))
    for action, left in (
        (lambda: page.keyboard.press("m"), 0),
        (page.get_by_role("button", name="Marks").click, count),
    ):
        action()
        expect(shapes).to_have_count(left)
    page.get_by_role("button", name="Show Mass 2", exact=True).click()
    expect(shapes).to_have_count(count - 1)

    before = greys(pane)
    for key in ",,,,":
        page.keyboard.press(key)
    tissue = (before > 40) & (before < 150)
    assert np.median(greys(pane)[tissue] - before[tissue]) == pytest.approx(32, abs=1)
    page.keyboard.press("0")
    frame, (x, y) = pane.bounding_box(), mass_in(pane).tolist()
    page.mouse.move(frame["x"] + x, frame["y"] + y)
    page.mouse.wheel(0, -100)
    expect(page.locator(".readout")).to_contain_text("1.2")
    assert (greys(pane) > 160).sum() > 1.2 * (before > 160).sum() and np.abs(mass_in(pane) - (x, y)).max() < 8

    for key in "cjr":
        page.keyboard.press(key)
    expect(cards.nth(0)).to_contain_text("Confirmed by admin")
    expect(cards.nth(1)).to_contain_text("Rejected by admin")
    cards.nth(0).get_by_role("button", name="Benign").click()
    expect(cards.nth(0).get_by_role("button", name="Benign")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("m")  # For "marks" still, not for "malignant".
    expect(shapes).to_have_count(0)
    page.keyboard.press("a")
    page.mouse.move(frame["x"] + x - 20, frame["y"] + y - 20)
    page.mouse.down()
    page.mouse.move(frame["x"] + x + 20, frame["y"] + y + 20)
    page.mouse.up()
    expect(cards.last).to_contain_text("Added 1L CC")
    (added,) = [mark for image in api.opened("dropped")["images"] for mark in image["marks"] if mark["finding"] is None]
    assert (added["x"], added["y"]) == pytest.approx(MASS_AT, abs=8)

    page.keyboard.press("f")
    expect(row).to_contain_text("admin2 confirmed, 1 rejected")
    open_study(page, "dropped")
    page.keyboard.press("f")
    expect(row).to_contain_text("admin2 confirmed")  # Finishing it again does not make it unread.
    with page.expect_download() as saving:
        page.get_by_role("button", name="Export training set").click()
    assert zipfile.ZipFile(saving.value.path()).read("truth.csv").count(b",mass,") >= 2


def test_a_failure_and_a_refused_delivery_show_their_reasons_and_are_mended_by_a_button(
    page, api, platform, pacs, archive
):
    broker = dict(line.split("=", 1) for line in (platform.data / "broker.env").read_text().splitlines())
    healthy = psutil.Process(platform.pids("features")[0])
    broken = Served([MORAVA, "serve", "features", "--any-ports"], broker | {"MORAVA_WORK_SECONDS": "0.000001"})
    healthy.suspend()
    archive.answer = lambda dataset: 0xC000 if dataset.PatientID == "troubled" else 0
    try:
        # Results are kept by content, so these pixels must be no other test's.
        pacs(mammogram(phantom(9000), patient="troubled", study=uid.generate_uid()))
        (found,) = api.reported("troubled")
    finally:
        broken.kill()
        healthy.resume()
    page.get_by_role("button", name="Needs attention").click()
    row = page.locator("tbody tr", has_text="troubled")
    expect(row).to_contain_text("L CC failed: features gave up after 3 attempts")
    expect(row.locator(".badge")).to_have_text(["Failed"])

    row.get_by_role("button", name="Replay").click()
    expect(row.locator(".badge").last).to_have_text("Partly analysed")
    expect(row).to_contain_text(f"Refused by {archive.address}: status C000")
    wait_for(lambda: [each["objects"] for each in api.found("troubled")[0]["stuck"]] == [2])
    archive.answer = lambda dataset: 0
    row.get_by_role("button", name="Resend").click()
    expect(page.get_by_text("Nothing needs attention")).to_be_visible()
    wait_for(lambda: [report for report in archive.reports() if report.PatientID == "troubled"])
    events = api.ask("GET", f"audit?search={found['id']}")["events"]
    assert [event["actor"] for event in events if event["action"] == "replay"] == ["admin"]

    page.goto(f"{page.url}/{found['id']}")
    expect(page.get_by_label("Findings")).to_contain_text("R CC, R MLO, L MLO not received")
    page.get_by_role("button", name="Erase patient").click()
    page.get_by_role("button", name="Erase", exact=True).click()
    expect(page.get_by_role("heading", name="Studies", exact=True)).to_be_visible()
    assert api.found("troubled") == []


def test_only_a_study_that_was_wholly_analysed_without_a_warning_looks_clean(page):
    def said(state, status="ok", warning="", marks=0):
        study = {"state": state, "marks": marks, "views": [{"status": status, "warning": warning}]}
        script = """async study => (await import("./js/studies/verdict.js")).verdicts(study)
            .filter(Boolean).map(badge => [badge.textContent, badge.matches(".good")])"""
        return page.evaluate(script, study)

    assert said("no masses marked") == [["No masses marked", True]]
    assert said("no masses marked", warning="unfamiliar") == [["Result not trusted", False]]
    assert said("partial", marks=2) == [["2 masses marked", False], ["Partly analysed", False]]
    assert said("open", "pending") + said("open") == [["Analysing", False], ["Awaiting views", False]]
    assert said("failed") + said("not analysed") == [["Failed", False], ["Not analysed", False]]


def test_an_operator_invites_a_researcher_who_sets_a_password_and_sees_no_study(page):
    page.keyboard.press("A")
    page.get_by_role("button", name="New account").click()
    page.get_by_label("Name").fill("Mira")
    page.get_by_role("checkbox", name="Reader").uncheck()
    page.get_by_role("checkbox", name="Researcher").check()
    page.get_by_role("button", name="Create").click()
    link = page.get_by_label("One-time link").input_value()
    page.goto(link)
    expect(page.locator("nav a")).to_have_text(["Optimisation", "Vessels", "Tables"])
    assert "enter" not in page.url
    page.goto(link.split("#")[0] + "#/studies")
    expect(page.get_by_text("Studies needs the reader or operator role")).to_be_visible()

    page.get_by_role("button", name="mira").click()
    page.get_by_label("New password").fill("a long enough password")
    page.get_by_role("button", name="Set password").click()
    expect(page.locator("dialog")).to_have_count(0)
    page.get_by_role("button", name="mira").click()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("heading", name="Sign in to Morava").wait_for()
    page.goto(link)
    expect(page.get_by_text("This link has been used")).to_be_visible()
    page.get_by_label("Name").fill("mira")
    page.get_by_label("Password").fill("a long enough password")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Optimisation")).to_be_visible()


def test_a_page_says_when_it_is_out_of_date_and_the_session_outlives_the_gateway(page, platform):
    page.locator(".tabs").wait_for()
    psutil.Process(platform.process.pid).suspend()
    try:
        psutil.Process(platform.pids("gateway")[0]).kill()
        expect(page.get_by_role("alert")).to_contain_text(
            "The gateway cannot be reached. What you see may be out of date."
        )
    finally:
        psutil.Process(platform.process.pid).resume()
    expect(page.locator("#outage")).to_be_hidden()
    expect(page.get_by_role("button", name="admin")).to_be_visible()
