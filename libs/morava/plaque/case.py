"""A case: a vessel's segment, its blood, the model's coefficients and what was measured. It is kept as a TOML file."""

import contextlib
import json
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from morava.errors import Refused, check_format, complaint, damage_means
from morava.optimize.variables import Variable
from morava.plaque.coefficients import RANGES, Coefficients
from morava.tables.table import table_bytes

FORMAT = RESULT_FORMAT = 1
MAX_CASE_BYTES = 2**20

ResolutionName = Literal["calibration", "medium", "fine"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


class VesselPart(Part):
    """Either a `centreline`, as a table's file or as rows of x, y, z and radius in mm, or a `surface` file."""

    centreline: str | tuple[tuple[float, float, float, float], ...] | None = None
    surface: str | None = None
    unit: str | None = None
    from_opening: int = 1
    to_opening: int = 2
    start_mm: float = Field(0, ge=0)
    end_mm: float | None = Field(None, gt=0)
    wall_mm: float = Field(0.3, ge=0.02, le=5)


class Blood(Part):
    """The velocity is the mean at the segment's inlet, and the pressure the mean across its wall."""

    mean_velocity_mm_s: float = Field(120, ge=1, le=2000)
    density_kg_m3: float = Field(1050, ge=500, le=2000)
    viscosity_pa_s: float = Field(0.00367, ge=5e-4, le=0.1)
    pressure_mmhg: float = Field(100, ge=20, le=300)
    ldl_mg_dl: float = Field(130, ge=0, le=2000)


class CalibrationPart(Part):
    """`noise_pct` is the standard error of a measured stenosis, in percentage points."""

    fixed: tuple[str, ...] = ()
    ranges: dict[str, tuple[float, float]] = {}
    noise_pct: float = Field(1.0, ge=0.01, le=100)

    @field_validator("fixed", "ranges")
    @classmethod
    def _are_coefficients(cls, names: Any) -> Any:
        if unknown := [name for name in names if name not in RANGES]:
            raise ValueError(f"there is no coefficient {unknown[0]!r}; there are {', '.join(RANGES)}")
        for name, (low, high) in names.items() if isinstance(names, dict) else ():
            if not low < high:
                raise ValueError(f"the range of {name} must be a low and a greater high, not {low:g} and {high:g}")
            for end in low, high:
                checked(Coefficients, {name: end})
        return names

    @property
    def variables(self) -> dict[str, Variable]:
        own = {
            name: Variable(low=low, high=high, log=RANGES[name].log and low > 0)
            for name, (low, high) in self.ranges.items()
        }
        return {name: each for name, each in (RANGES | own).items() if name not in self.fixed}


class CaseFile(Part):
    """`sections` is a table's file, or its rows."""

    format: int = Field(FORMAT, ge=1)
    name: str = Field("case", max_length=200)
    synthetic: bool = False
    years: float | None = Field(None, gt=0, le=50)
    resolution: ResolutionName = "calibration"
    sections: str | tuple[dict[str, Any], ...] | None = None
    vessel: VesselPart
    blood: Blood = Blood()
    coefficients: Coefficients = Coefficients()
    calibration: CalibrationPart = CalibrationPart()

    @classmethod
    def parse(cls, text: str) -> Self:
        if len(text.encode()) > MAX_CASE_BYTES:
            raise Refused(f"the case is past the limit of {MAX_CASE_BYTES >> 20} MiB; put its centreline in a table")
        try:
            fields = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise Refused(f"the case is not TOML: {error}") from None
        if isinstance(stated := fields.get("format"), int):
            check_format("the case", stated, FORMAT)
        return checked(cls, fields)

    @property
    def files(self) -> list[str]:
        """The names of those that it draws on."""
        return [name for name in (self.vessel.centreline, self.vessel.surface, self.sections) if isinstance(name, str)]

    def changed(self, coefficients: Mapping[str, float] | None = None, **fields: Any) -> Self:
        """Fields that are None stay as they were."""
        given = {name: value for name, value in fields.items() if value is not None}
        given["coefficients"] = self.coefficients.model_dump() | dict(coefficients or {})
        return checked(type(self), dict(self) | given)


def load_case_file(path: Path) -> tuple[str, CaseFile, dict[str, bytes]]:
    """Its text, what that says, and the files that it names, which are relative to it."""
    with naming(str(path)):
        with path.open("rb") as file:
            data = file.read(MAX_CASE_BYTES + 1)
        try:
            text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Refused("the case is not UTF-8 text; save it as that") from None
        settings = CaseFile.parse(text)
        if missing := [name for name in settings.files if not (path.parent / name).is_file()]:
            raise Refused(f"there is no file {path.parent / missing[0]}")
    return text, settings, {name: table_bytes(path.parent / name) for name in settings.files}


def calibrated_coefficients(path: Path) -> dict[str, float]:
    """Those of a calibration's result."""
    with naming(str(path)), damage_means("this is no result of `morava plaque calibrate`"):
        result = json.loads(table_bytes(path))
        check_format("the result", result["format"], RESULT_FORMAT)
        return checked(Coefficients, dict(result["coefficients"])).model_dump()


@contextlib.contextmanager
def naming(source: str) -> Iterator[None]:
    """Refusals in here say where they are from."""
    try:
        yield
    except Refused as refusal:
        raise Refused(f"{source}: {refusal}") from None


def checked(model: Any, fields: Mapping[str, Any]) -> Any:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        # Of a union's complaints, the deepest is about the form that was meant.
        worst = max(error.errors(), key=lambda each: len(each["loc"]))
    names = [part for part in worst["loc"] if isinstance(part, str) and "[" not in part and part != "str"]
    if (rows := [part + 1 for part in worst["loc"] if isinstance(part, int)]) and names[-1] == "centreline":
        raise Refused(f"`vessel.centreline`, row {rows[0]}: give four numbers, which are x, y, z and the radius in mm")
    raise Refused(complaint(worst, model, place=".".join(names), quote=True))
