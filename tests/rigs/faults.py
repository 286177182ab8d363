"""The fault test: images keep arriving while things break."""

import threading
import time
from collections import Counter

from rigs.peers import push
from rigs.phantoms import study
from rigs.processes import wait_for


def push_through_faults(address, images, harm, studies, archive):
    """`harm(turn)` is called in the midst of every five images. `studies()` gives `morava studies list`'s lines."""
    views = [view for number in range(images // 4) for view in study(number, patient=f"P{number}")]
    allowed, acknowledged = threading.Semaphore(0), []

    def send():
        for view in views:
            allowed.acquire()
            wait_for(lambda view=view: push(address, view) == [0])
            acknowledged.append(view.SOPInstanceUID)

    def finished():
        time.sleep(1)
        found = studies()
        return all({delivery["state"] for delivery in each["deliveries"]} == {"delivered"} for each in found) and found

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    for turn in range(images // 5):
        allowed.release(5)
        wait_for(lambda turn=turn: len(acknowledged) >= 5 * turn + 2)
        harm(turn)
    sender.join(120)
    wait_for(lambda: len(archive.reports()) >= images // 4, 300)

    assert len(acknowledged) == images
    assert [image["status"] for found in wait_for(finished) for image in found["images"]] == ["ok"] * images
    # A confirmation that was lost with the gateway brings the same bytes again, which an archive files once.
    filed = {dataset.SOPInstanceUID: dataset for dataset in archive.stored}
    assert len(set(archive.offers)) == len(filed) == images + images // 4
    captures = [dataset for dataset in filed.values() if dataset.Modality == "OT"]
    assert Counter(c.SourceImageSequence[0].ReferencedSOPInstanceUID for c in captures) == Counter(acknowledged)
