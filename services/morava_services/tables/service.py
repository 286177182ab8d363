from morava_api.v1.tables_pb2 import DESCRIPTOR
from morava_services.runtime.worker import worker

# Nested validation of a large table takes far longer, and more memory, than one image.
build = worker(
    DESCRIPTOR,
    "morava_services.tables.handlers",
    at_once={"DescribeTable", "PredictTable"},
    work_seconds=3600,
    work_memory_mib=6144,
)
