"""Images keep arriving while each process is killed in turn."""

import threading
import time
from collections import Counter

import pytest

from morava_api.v1.gateway_pb2 import ListStudiesRequest
from morava_api.v1.jobs_pb2 import STATUS_OK
from morava_services.gateway.client import GatewayClient
from rigs.peers import push
from rigs.phantoms import study
from rigs.processes import Platform, wait_for

VICTIMS = ("preprocessing", "segmentation", "features", "classifier", "reliability", "nats", "gateway", "destination")


@pytest.mark.parametrize("images", [40, pytest.param(200, marks=pytest.mark.soak)])
def test_every_acknowledged_image_ends_in_exactly_one_result(tmp_path, archive, images):
    views = [view for number in range(images // 4) for view in study(number, patient=f"P{number}")]
    options = ("--model", "thesis", "--send-to", archive.address, "--quiet-seconds", "999")
    with Platform(tmp_path / "data", *options, env={"MORAVA_ACK_SECONDS": "2"}) as platform:
        address, allowed, acknowledged = platform.endpoints["dicom"], threading.Semaphore(0), []

        def send():
            for view in views:
                allowed.acquire()
                wait_for(lambda view=view: push(address, view) == [0])
                acknowledged.append(view.SOPInstanceUID)

        sender = threading.Thread(target=send, daemon=True)
        sender.start()
        for turn in range(images // 5):
            allowed.release(5)
            wait_for(lambda turn=turn: len(acknowledged) >= 5 * turn + 2)
            if (victim := VICTIMS[turn % len(VICTIMS)]) == "destination":
                archive.stop()
                time.sleep(3)
                archive.start()
            else:
                platform.kill(victim)
        sender.join(120)

        def finished():
            found = GatewayClient(platform.gateway).call("ListStudies", ListStudiesRequest(limit=1000)).studies
            return all(s.deliveries and {d.state for d in s.deliveries} == {"delivered"} for s in found) and found

        studies = wait_for(finished, 300)

    assert len(acknowledged) == images
    assert [image.status for found in studies for image in found.images] == [STATUS_OK] * images
    # A confirmation that was lost with the gateway brings the same bytes again, which an archive files once.
    filed = {dataset.SOPInstanceUID: dataset for dataset in archive.stored}
    assert len(set(archive.offers)) == len(filed) == images + images // 4
    captures = [dataset for dataset in filed.values() if dataset.Modality == "OT"]
    assert Counter(c.SourceImageSequence[0].ReferencedSOPInstanceUID for c in captures) == Counter(acknowledged)
