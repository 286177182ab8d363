"""Images keep arriving while each process is killed in turn."""

import time

import pytest

from rigs.faults import push_through_faults
from rigs.processes import Platform, json_lines

VICTIMS = ("preprocessing", "segmentation", "features", "classifier", "reliability", "nats", "gateway", "destination")


@pytest.mark.parametrize("images", [40, pytest.param(200, marks=pytest.mark.soak)])
def test_every_acknowledged_image_ends_in_exactly_one_result(tmp_path, archive, images):
    options = ("--model", "thesis", "--send-to", archive.address, "--quiet-seconds", "999")
    with Platform(tmp_path / "data", *options, env={"MORAVA_ACK_SECONDS": "2"}) as platform:

        def harm(turn):
            if (victim := VICTIMS[turn % len(VICTIMS)]) == "destination":
                archive.stop()
                time.sleep(3)
                archive.start()
            else:
                platform.kill(victim)

        def studies():
            return json_lines("studies", "list", "--limit", 1000, "--server", platform.gateway)

        push_through_faults(platform.endpoints["dicom"], images, harm, studies, archive)
