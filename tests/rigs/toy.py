"""A service that misbehaves on request: the scope of the case's image names how."""

import ctypes
import os
import time
from pathlib import Path

from morava.errors import Refused
from morava_api.v1.segmentation_pb2 import DESCRIPTOR, SegmentRequest, SegmentResponse


def segment(request: SegmentRequest, files):
    case = request.case
    order = case.image.scope
    with Path(os.environ["TOY_CALLS"]).open("a") as calls:
        print(order, file=calls)
    if order == "crash":
        ctypes.string_at(0)
    elif order.startswith("sleep"):
        time.sleep(float(order.removeprefix("sleep")))
    elif order == "hog":
        bytearray(2**30)
    elif order == "refuse":
        raise Refused("no good")
    elif order == "raise" or (order == "flaky" and Path(os.environ["TOY_CALLS"]).read_text().count("flaky") < 2):
        raise KeyError("Secretname")
    elif order == "steps":
        for _ in files.progress(range(3), "Steps"):
            time.sleep(0.3)
    elif order == "large":
        case.features.values.extend(range(300_000))
    if case.HasField("breast"):
        case.regions.CopyFrom(files.put(files.get(case.breast)[::-1]))
    return SegmentResponse(case=case)


HANDLERS = {"Segment": segment}

if __name__ == "__main__":
    from morava_services.runtime.host import run_service
    from morava_services.runtime.settings import read_settings
    from morava_services.runtime.worker import worker

    run_service("toy", worker(DESCRIPTOR, "rigs.toy", () if os.environ.get("TOY_QUEUES") else None), read_settings())
