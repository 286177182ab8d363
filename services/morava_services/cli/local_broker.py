"""The nats-server that `morava up` runs."""

import json
import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path

from morava.errors import Refused

_HOW_TO_INSTALL = (
    "install version 2.9 or newer: `sudo apt-get install nats-server` on Debian or Ubuntu,"
    " `brew install nats-server` on macOS, or `make setup` in Morava's checkout"
)


class LocalBroker:
    """Listens on loopback, behind a password that is new at every start of `up`."""

    def __init__(self, data: Path) -> None:
        # Debian installs it outside an ordinary user's PATH.
        program = shutil.which(
            os.environ.get("MORAVA_NATS_SERVER") or "nats-server",
            path=f"{os.environ.get('PATH', '')}:/usr/sbin",
        )
        if program is None:
            raise Refused(f"nats-server was not found; {_HOW_TO_INSTALL}")
        stated = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
        self._version = tuple(int(number) for number in re.findall(r"\d+", stated)[:2])
        if self._version < (2, 9):
            raise Refused(f"{program} is too old ({stated.strip()}); {_HOW_TO_INSTALL}")
        self._program, self._data, self._password = program, data, secrets.token_hex(24)

    def command(self, port: int) -> list[str]:
        """Port 0 takes any."""
        folder = self._data / "broker"
        folder.mkdir(exist_ok=True)
        for stale in folder.glob("*.ports"):
            stale.unlink()
        # Streams have their own limits; by default each would have to find all of its room free at once.
        jetstream: dict[str, object] = {"store_dir": str(folder), "max_file_store": 2**50}
        if self._version >= (2, 10):
            jetstream["sync_interval"] = "always"
        settings = {
            "host": "127.0.0.1",
            "port": port or -1,
            "ports_file_dir": str(folder),
            "log_file": str(self._data / "logs" / "nats.log"),
            "log_size_limit": 20 * 2**20,
            "authorization": {"user": "morava", "password": self._password},
            "jetstream": jetstream,
        }
        (folder / "nats.conf").write_text(json.dumps(settings, indent=1, ensure_ascii=False))
        return [self._program, "--config", str(folder / "nats.conf")]

    def port(self) -> int | None:
        """The port that it listens on, once it does."""
        for file in (self._data / "broker").glob("*.ports"):
            if found := re.search(r':(\d+)"', file.read_text()):
                return int(found[1])
        return None

    def environment(self, port: int) -> dict[str, str]:
        return {
            "MORAVA_NATS_URL": f"nats://127.0.0.1:{port}",
            "MORAVA_NATS_USER": "morava",
            "MORAVA_NATS_PASSWORD": self._password,
            "MORAVA_NATS_TOKEN": "",
        }
