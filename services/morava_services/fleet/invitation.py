"""The join file: what a worker on another machine needs to reach the evaluation queue."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from morava.errors import check_format, damage_means

FORMAT = 1


@dataclass(frozen=True)
class Invitation:
    """`authority` is the PEM certificate to trust the broker by; without one, the system's are used."""

    url: str
    user: str
    password: str
    authority: str = ""

    @classmethod
    def read(cls, path: Path) -> Self:
        with damage_means(f"{path} is no join file, such as `morava workers invite` writes"):
            fields = json.loads(path.read_bytes())
            check_format(path, fields.pop("format"), FORMAT)
            return cls(**{name: str(value) for name, value in fields.items()})

    def write(self, path: Path) -> None:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            os.fchmod(file.fileno(), 0o600)
            file.write(json.dumps({"format": FORMAT} | asdict(self), indent=1) + "\n")

    def environment(self, folder: Path) -> dict[str, str]:
        """A service's settings for the broker. The authority is written into `folder`."""
        if self.authority:
            (folder / "authority.pem").write_text(self.authority)
        return {
            "MORAVA_NATS_URL": self.url,
            "MORAVA_NATS_USER": self.user,
            "MORAVA_NATS_PASSWORD": self.password,
            "MORAVA_NATS_TOKEN": "",
            "MORAVA_NATS_CA": str(folder / "authority.pem") if self.authority else "",
        }
