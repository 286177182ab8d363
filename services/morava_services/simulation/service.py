from morava_api.v1 import flow_pb2, plaque_pb2
from morava_services.runtime.worker import worker

build = worker(
    [flow_pb2.DESCRIPTOR, plaque_pb2.DESCRIPTOR],
    "morava_services.simulation.handlers",
    at_once={"ListShapes", "PredictFlow"},
    work_seconds=3600,
    work_memory_mib=8192,
)
