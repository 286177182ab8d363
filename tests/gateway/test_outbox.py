from collections import Counter

import pytest

from morava_services.gateway.couriers import judge_status
from rigs.peers import Archive
from rigs.phantoms import mammogram
from rigs.processes import json_lines, morava, wait_for


@pytest.mark.parametrize(
    ("state", "statuses"),
    [
        ("delivered", [0, 0xB000, 0xB007, 0x0107]),
        ("pending", [0xA700, 0xA7FF, 0x0110]),
        ("parked", [0xA900, 0xC000, 0x0122]),
    ],
)
def test_each_status_has_its_meaning(state, statuses):
    assert {judge_status(status).state for status in statuses} == {state}


def test_a_result_is_retried_byte_for_byte_across_a_restart_and_the_spool_waits_for_it(gateway, archive):
    archive.answer = lambda dataset: 0xA700
    image = mammogram()
    gateway.start(archive.address).push(image)
    (stuck,) = wait_for(lambda: len(archive.offers) >= 2 and gateway.studies(stuck=True))
    assert (stuck.deliveries[0].state, stuck.deliveries[0].reason) == ("pending", "status A700")
    assert gateway.metric("morava_undelivered_objects", state="pending") == 2
    assert gateway.spooled(image)

    gateway.stop()
    archive.answer = lambda dataset: 0xB000
    gateway.start(archive.address).settled()
    assert len(archive.stored) == 2
    assert [count >= 2 for count in Counter(archive.offers).values()] == [True, True]
    assert not gateway.spooled(image)


def test_a_permanent_refusal_is_parked_and_blocks_nothing(gateway, archive):
    archive.answer = lambda dataset: 0xC000 if (dataset.PatientID, dataset.Modality) == ("A", "OT") else 0
    gateway.start(archive.address).push(mammogram(patient="A"), mammogram(patient="B"))
    gateway.settled()
    assert (len(archive.offers), len(archive.stored)) == (4, 3)
    server = ("--server", gateway.addresses["grpc"])
    assert "1 parked after 1 attempts: status C000" in morava("studies", "list", "--stuck", *server).stdout

    archive.answer = lambda dataset: 0
    assert json_lines("studies", "resend", "--parked", *server) == [{"objects": 1}]
    gateway.settled()
    assert len(archive.stored) == 4 and not gateway.studies(stuck=True)


def test_each_destination_has_its_own_formats_senders_and_pace(gateway, archive):
    down = Archive()
    down.stop()
    wanted = {"to": archive.address, "formats": ["cad-sr", "gsps"], "senders": ["WARD"]}
    gateway.start(down.address, wanted).push(mammogram(patient="A"), title="OTHER")
    image = mammogram(patient="B")
    gateway.push(image, title="WARD")
    wait_for(lambda: len(archive.stored) == 2)
    assert sorted((dataset.PatientID, dataset.Modality) for dataset in archive.stored) == [("B", "PR"), ("B", "SR")]
    assert gateway.spooled(image)

    gateway.start(wanted)
    reasons = {delivery.reason for found in gateway.settled() for delivery in found.deliveries}
    assert reasons == {"", "the destination is no longer in the site file"}


def test_shadow_mode_analyses_and_sends_nothing(gateway, archive):
    gateway.start(archive.address, shadow=True).push(mammogram())
    (found,) = gateway.settled()
    assert found.not_sent == "shadow mode" and found.images[0].analysis.findings
    assert (
        "shadow mode" in morava("studies", "resend", found.id, "--server", gateway.addresses["grpc"], expect=1).stderr
    )
    assert not archive.offers
