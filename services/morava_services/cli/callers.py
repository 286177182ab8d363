"""Where a command's handler runs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from morava_services.cli.terminal import progress, wrong_call

if TYPE_CHECKING:
    from google.protobuf.descriptor import FileDescriptor

    from morava_services.runtime.callers import Local, Remote
    from morava_services.runtime.files import Handler


def caller(server: str | None, contract: FileDescriptor, handlers: Mapping[str, Handler]) -> Local | Remote:
    from morava_services.runtime.callers import Local, Remote

    with wrong_call("--server"):
        return Remote(server, contract) if server else Local(handlers, progress)
