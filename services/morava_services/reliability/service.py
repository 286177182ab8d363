from morava_api.v1.reliability_pb2 import DESCRIPTOR
from morava_services.runtime.worker import worker

build = worker(DESCRIPTOR, "morava_services.reliability.handlers")
