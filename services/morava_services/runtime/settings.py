"""A service's settings. Each is the environment variable MORAVA_<NAME>."""

import ipaddress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from morava.errors import Refused, complaint


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MORAVA_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    grpc_port: int = Field(0, ge=0, le=65535)
    metrics_port: int = Field(0, ge=0, le=65535)
    probe_port: int | None = Field(None, ge=1, le=65535)
    token: SecretStr | None = None
    metrics_token: SecretStr | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None

    nats_url: str = "nats://127.0.0.1:4222"
    nats_user: str | None = None
    nats_password: SecretStr | None = None
    nats_token: SecretStr | None = None
    nats_ca: Path | None = None
    nats_replicas: int = Field(1, ge=1, le=5)

    queue_limit: int = Field(10_000, ge=1)
    blob_limit_mib: int = Field(2048, ge=16)
    ack_seconds: float = Field(10, gt=0)
    work_seconds: float = Field(60, gt=0)
    work_memory_mib: int = Field(2048, ge=64)
    work_slots: int = Field(1, ge=1, le=256)
    drain_seconds: float = Field(20, ge=0)

    data: Path = Path("morava-data")
    site: Path | None = None
    log_file: Path | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @property
    def nats_urls(self) -> list[str]:
        return [url if "://" in url else f"nats://{url}" for url in map(str.strip, self.nats_url.split(","))]

    @model_validator(mode="after")
    def _is_safe(self) -> Self:
        if not is_loopback(self.host) and not self.token:
            raise ValueError(f"listening on {self.host}, beyond loopback, needs a token: set MORAVA_TOKEN")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("MORAVA_TLS_CERT and MORAVA_TLS_KEY go together")
        for url in map(urlsplit, self.nats_urls):
            if not (url.username or self.nats_token or (self.nats_user and self.nats_password)):
                raise ValueError(
                    "the broker needs credentials: set MORAVA_NATS_USER and MORAVA_NATS_PASSWORD, or"
                    " MORAVA_NATS_TOKEN (`morava up` keeps its own in broker.env, in its data folder)"
                )
            if url.scheme != "tls" and not is_loopback(url.hostname or ""):
                raise ValueError(f"the broker at {url.hostname} is beyond loopback, so its address must be tls://")
        return self


def read_settings(**overrides: object) -> Settings:
    return from_environment(Settings, **overrides)


def from_environment[S: BaseSettings](kind: type[S], **overrides: Any) -> S:
    """The environment's settings, with those overrides that are not None."""
    try:
        return kind(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problems = (
            complaint(each, place="".join(f"MORAVA_{name}".upper() for name in each["loc"][:1]))
            for each in error.errors()
        )
        raise Refused("; ".join(problems)) from None


def read_local_settings(**overrides: object) -> Settings:
    """For commands that use no broker of the environment's, and so need no credentials for one."""
    return read_settings(nats_url="127.0.0.1", nats_token="unused", **overrides)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
