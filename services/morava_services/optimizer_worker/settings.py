"""A worker's own settings, beside those of every service."""

import json

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from morava.errors import Refused
from morava_services.fleet.toolbox import Toolbox


class _WorkerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MORAVA_", env_ignore_empty=True, frozen=True)

    objectives: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    fingerprint: str | None = Field(None, max_length=100)
    slots: int = Field(1, ge=1, le=1024)


def read_worker_settings() -> tuple[Toolbox, int]:
    try:
        settings = _WorkerSettings()
    except ValidationError, SettingsError:
        raise Refused(
            "MORAVA_OBJECTIVES and MORAVA_COMMANDS must be JSON lists of texts, MORAVA_SLOTS from 1 to 1024,"
            " and MORAVA_FINGERPRINT at most 100 characters"
        ) from None
    return Toolbox(settings.objectives, settings.commands, settings.fingerprint), settings.slots


def worker_environment(toolbox: Toolbox, slots: int | None = None) -> dict[str, str]:
    """The variables for those of these that are given."""
    lists = {"MORAVA_OBJECTIVES": toolbox.functions, "MORAVA_COMMANDS": toolbox.commands}
    others = {"MORAVA_FINGERPRINT": toolbox.fingerprint, "MORAVA_SLOTS": slots}
    return {name: json.dumps(specs) for name, specs in lists.items() if specs} | {
        name: str(value) for name, value in others.items() if value
    }
