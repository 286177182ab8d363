"""The services that the CLI can launch, with their usual ports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Listed:
    name: str
    grpc_port: int
    metrics_port: int

    @property
    def module(self) -> str:
        """Has `build(host)`."""
        return f"morava_services.{self.name.replace('-', '_')}.service"


WORKER, CONSOLE = "optimizer-worker", "console"
CONSOLE_CALLS = ("gateway", "optimizer", "simulation", "tables")

# Below 32768, so that no outgoing connection can be given one of them.
SERVICES = {
    service.name: service
    for service in (
        Listed("gateway", 7600, 7700),
        Listed("preprocessing", 7601, 7701),
        Listed("segmentation", 7602, 7702),
        Listed("features", 7603, 7703),
        Listed("classifier", 7604, 7704),
        Listed("reliability", 7605, 7705),
        Listed("optimizer", 7606, 7706),
        Listed(WORKER, 0, 0),  # Any ports, so that a machine can run as many as it likes.
        Listed("simulation", 7608, 7708),
        Listed("tables", 7610, 7710),
        Listed(CONSOLE, 7611, 7711),
    )
}
BROKER_PORT = 7622
INVITATION = "join.json"
"""In the data folder of `up`."""
