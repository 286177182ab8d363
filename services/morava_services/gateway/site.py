"""The site file: who may send, where results go, and the limits. MORAVA_<NAME> overrides a top-level key."""

import json
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from morava.errors import Refused, complaint, damage_means
from morava.images.sheets import read_text
from morava.mammo.models import DEFAULT_MODEL, find_model
from morava_services.runtime.settings import is_loopback

_AE_TITLE = r"[!-\[\]-~]([ -\[\]-~]{0,14}[!-\[\]-~])?"
AeTitle = Annotated[str, Field(pattern=f"^{_AE_TITLE}$")]
Port = Annotated[int, Field(ge=0, le=65535)]
Form = Annotated[Literal["sc", "sr", "cad-sr", "gsps"], BeforeValidator(lambda text: str(text).lower())]
View = Annotated[str, Field(pattern=r"^[LR] [A-Z]+$"), BeforeValidator(lambda text: str(text).upper())]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Tls(_Section):
    """For listening, `cert` and `key` are ours, and `ca` makes callers show a certificate that it signed.

    For a destination, `ca` checks its certificate, in place of the system's authorities.
    """

    cert: FilePath | None = None
    key: FilePath | None = None
    ca: FilePath | None = None


class Destination(_Section):
    """`to` is `AET@HOST:PORT` for C-STORE, or the URL to post to for STOW-RS.

    With `senders`, it gets only the studies that those calling AE titles sent.
    """

    to: str
    formats: list[Form] = Field(["sc", "sr"], min_length=1)
    senders: list[str] = []
    tls: Tls | None = None
    authorization: SecretStr | None = None

    @property
    def is_web(self) -> bool:
        return self.to.startswith(("http://", "https://"))

    @property
    def node(self) -> tuple[str, str, int]:
        """AE title, host and port."""
        found = re.fullmatch(rf"(?P<title>{_AE_TITLE})@\[?(?P<host>[^@\s]+?)\]?:(?P<port>\d{{1,5}})", self.to)
        if not found or not 0 < int(found["port"]) < 65536:
            raise ValueError(f"{self.to!r} is neither AET@HOST:PORT nor an http(s) URL")
        return found["title"], found["host"], int(found["port"])

    @model_validator(mode="after")
    def _is_an_address(self) -> Self:
        if not self.is_web:
            _ = self.node
        elif not urlsplit(self.to).hostname or urlsplit(self.to).username:
            raise ValueError("the URL needs a host, and its credentials belong in `authorization`")
        return self


class Limits(_Section):
    backlog_images: int = Field(20_000, ge=1)
    free_disk_mib: int = Field(1024, ge=0)
    object_mib: int = Field(4096, ge=1)
    associations: int = Field(32, ge=1)
    jobs_in_flight: int = Field(64, ge=1)


class Retention(_Section):
    days: float = Field(90, gt=0)
    size_gib: float = Field(50, gt=0)


class Site(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MORAVA_", env_ignore_empty=True, extra="forbid", frozen=True)

    ae_title: AeTitle = "MORAVA"
    dicom_host: str = "127.0.0.1"
    dicom_port: Port = 11112
    dicomweb_port: Port = 7680
    senders: list[AeTitle] = []
    tls: Tls | None = None

    model: str = DEFAULT_MODEL
    operating_point: Literal["specific", "sensitive"] = "specific"
    expected_views: list[View] = ["R CC", "L CC", "R MLO", "L MLO"]
    quiet_seconds: float = Field(30, ge=0)
    prior_days: int = Field(30, ge=0)
    back_fill: bool = False
    shadow: bool = False

    destinations: list[Destination] = []
    limits: Limits = Limits()
    retention: Retention = Retention()

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not is_loopback(self.dicom_host) and not self.senders:
            raise ValueError(f"listening on {self.dicom_host}, beyond loopback, needs `senders`: the calling AE titles")
        if self.tls and not (self.tls.cert and self.tls.key):
            raise ValueError("[tls] needs `cert` and `key`")
        if len({destination.to for destination in self.destinations}) < len(self.destinations):
            raise ValueError("a destination is listed twice")
        return self

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], **sources: PydanticBaseSettingsSource
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return sources["env_settings"], sources["init_settings"]


def read_site(file: Path | None, **overrides: Any) -> Site:
    with damage_means(f"{file} is not valid TOML"):
        fields = tomllib.loads(read_text(file)) if file else {}
    try:
        return Site(**fields | overrides)
    except ValidationError as error:
        problems = (complaint(each, Site) for each in error.errors())
        raise Refused(f"{file or 'the gateway settings'}: {'; '.join(problems)}") from None


def site_environment(
    file: Path | None, model: str | None, send_to: list[str] | None, quiet_seconds: float | None
) -> dict[str, str]:
    """The variables that give a gateway this file and these options, once they are known to be valid.

    `send_to` takes the place of the file's destinations.
    """
    destinations = [{"to": address} for address in send_to] if send_to else None
    options = {"model": model, "destinations": destinations, "quiet_seconds": quiet_seconds}
    given = {name: value for name, value in options.items() if value is not None}
    find_model(read_site(file, **given).model)
    variables = {f"MORAVA_{name.upper()}": v if isinstance(v, str) else json.dumps(v) for name, v in given.items()}
    return variables | ({"MORAVA_SITE": str(file)} if file else {})
