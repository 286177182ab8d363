"""The nats-server that `morava up` runs."""

import json
import os
import re
import secrets
import shutil
import subprocess
from pathlib import Path

from morava.errors import Refused
from morava_services.cli.certificate import self_signed
from morava_services.fleet.invitation import Invitation
from morava_services.fleet.subjects import WORKER_SUBJECTS
from morava_services.runtime.settings import address, is_loopback

_HOW_TO_INSTALL = (
    "install version 2.9 or newer: `sudo apt-get install nats-server` on Debian or Ubuntu,"
    " `brew install nats-server` on macOS, or `make setup` in Morava's checkout"
)


class LocalBroker:
    """Listens on loopback, behind a password that is new at every start of `up`.

    Optimizer workers have an account of their own, whose password lasts. With a `fleet_host`, the
    name by which their machines know this one, it listens on every interface and only with TLS.
    """

    def __init__(self, data: Path, fleet_host: str | None = None) -> None:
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
        self._fleet_host = fleet_host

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
        settings: dict[str, object] = {
            "host": "127.0.0.1",
            "port": port or -1,
            "ports_file_dir": str(folder),
            "log_file": str(self._data / "logs" / "nats.log"),
            "log_size_limit": 20 * 2**20,
            "accounts": self._accounts(),
            "jetstream": jetstream,
        }
        if self._fleet_host:
            certificate, key = self_signed(self._fleet_host, folder)
            settings["tls"] = {"cert_file": str(certificate), "key_file": str(key), "timeout": 10}
            if not is_loopback(self._fleet_host):
                settings["host"] = "0.0.0.0"
        (folder / "nats.conf").write_text(json.dumps(settings, indent=1, ensure_ascii=False))
        return [self._program, "--config", str(folder / "nats.conf")]

    def port(self) -> int | None:
        """The port that it listens on, once it does."""
        for file in (self._data / "broker").glob("*.ports"):
            if found := re.search(r':(\d+)"', file.read_text()):
                return int(found[1])
        return None

    def environment(self, port: int) -> dict[str, str]:
        return self._access("127.0.0.1", port, "morava", self._password).environment(self._data / "broker")

    def worker_environment(self, port: int) -> dict[str, str]:
        return self._access("127.0.0.1", port, "worker", self._worker_password()).environment(self._data / "broker")

    def invitation(self, port: int) -> Invitation:
        return self._access(self._fleet_host or "127.0.0.1", port, "worker", self._worker_password())

    def _access(self, host: str, port: int, user: str, password: str) -> Invitation:
        if not self._fleet_host:
            return Invitation(f"nats://{address(host, port)}", user, password)
        certificate, _ = self_signed(self._fleet_host, self._data / "broker")
        return Invitation(f"tls://{address(host, port)}", user, password, certificate.read_text())

    def _worker_password(self) -> str:
        file = self._data / "broker" / "worker.password"
        if not file.exists() or not file.stat().st_size:
            file.touch(0o600)
            file.write_text(secrets.token_hex(24))
        return file.read_text().strip()

    def _accounts(self) -> dict[str, object]:
        """Within one account, permissions would not stop a worker from naming any subject as its reply address."""
        permissions = {"publish": WORKER_SUBJECTS, "subscribe": ["_INBOX.>"]}
        return {
            "MORAVA": {
                "jetstream": "enabled",
                "users": [{"user": "morava", "password": self._password}],
                "exports": [{"service": subject, "accounts": ["FLEET"]} for subject in WORKER_SUBJECTS],
            },
            "FLEET": {
                "users": [{"user": "worker", "password": self._worker_password(), "permissions": permissions}],
                "imports": [{"service": {"account": "MORAVA", "subject": subject}} for subject in WORKER_SUBJECTS],
            },
        }
