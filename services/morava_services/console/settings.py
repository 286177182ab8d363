"""The console's own settings. Each is the environment variable MORAVA_<NAME>."""

from urllib.parse import urlsplit

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class ConsoleSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MORAVA_", env_ignore_empty=True, frozen=True)

    http_port: int = Field(7688, ge=0, le=65535)
    console_hosts: str = ""
    gateway: str = "127.0.0.1:7600"
    optimizer: str = "127.0.0.1:7606"
    simulation: str = "127.0.0.1:7608"
    tables: str = "127.0.0.1:7610"

    @property
    def hosts(self) -> set[str]:
        """The names by which browsers may reach the console, besides loopback."""
        return {host_name(host.strip().rpartition("://")[2]) for host in self.console_hosts.split(",")} - {""}


def host_name(authority: str) -> str:
    """Without its port, in lower case; empty if it is malformed."""
    try:
        return "" if "@" in authority else urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""
