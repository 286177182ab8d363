"""A trained surrogate, and its model folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from morava.arrays import Array, pack_arrays, unpack_arrays
from morava.errors import Refused, check_format, damage_means
from morava.flow.conditions import Conditions
from morava.flow.shapes.catalogue import MESH_REVISION, Shape, shape_named
from morava.flow.studies import FIELDS
from morava.flow.surrogates import groups
from morava.flow.surrogates.modes import FieldModel
from morava.learn.reliability import Neighbourhood
from morava.modelstore import StoredModel

KIND, FORMAT = "flow-surrogate", 1
SHIPPED = Path(__file__).with_name("shipped")
_STRATA = 8


@dataclass(frozen=True, eq=False)
class Inputs:
    """The training cases' parameters, and the standardised groups that the learners see in their place."""

    shape: Shape
    table: Array

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        own = groups.groups(self.shape, self.table)
        return own.mean(axis=0), np.where(np.ptp(own, axis=0) > 1e-9, own.std(axis=0), 1)

    @cached_property
    def background(self) -> Array:
        """A few cases that stand for all in an explanation. Each column holds the means of its parameter's strata,
        shuffled so that the parameters are as unrelated as so few rows allow."""
        random = np.random.default_rng(0)
        strata = np.array([part.mean(axis=0) for part in np.array_split(np.sort(self.table, axis=0), _STRATA)])
        ranks = np.broadcast_to(np.arange(_STRATA)[:, None], (500, *strata.shape))
        tried = random.permuted(ranks, axis=1)
        centred = tried - (_STRATA - 1) / 2
        best = ((centred.swapaxes(1, 2) @ centred) ** 4).sum(axis=(1, 2)).argmin()
        return np.take_along_axis(strata, tried[best], axis=0)

    def rows(self, table: Array) -> Array:
        return (groups.groups(self.shape, table) - self._moments[0]) / self._moments[1]


@dataclass(frozen=True, eq=False)
class Surrogate:
    """Tables of parameters are cases x the shape's defaults, in their order.

    `peaks` holds the peaks and their held-out errors, without dimensions. The peak's interval is a factor of
    exp(`peak_margin` x doubt) either way, and its position's a ball of `position_margin` inlet diameters.
    """

    inputs: Inputs
    learner: str
    level: int
    ranges: Mapping[str, tuple[float, float]]
    models: Mapping[str, FieldModel]
    peaks: Neighbourhood
    peak_margin: float
    position_margin: float

    @property
    def shape(self) -> Shape:
        return self.inputs.shape

    def table(self, parameters: Mapping[str, float]) -> Array:
        """Of one case, with the defaults for what is not given."""
        values = self.shape.completed(parameters)
        if "flow_ml_min" in values:
            area_mm2 = np.pi / 4 * values[self.shape.inlet] ** 2
            values["mean_velocity_mm_s"] = Conditions.among(values).inflow_mm_s(area_mm2)
        return np.array([[values[name] for name in self.shape.defaults]])

    def field(self, name: str, table: Array) -> Array:
        """Cases x nodes, in the name's unit. A velocity's three components follow each other."""
        values = self.models[name].predict(self.inputs.rows(table))
        values *= groups.unit(self.shape, table, name)[:, None].astype(np.float32)
        return np.maximum(values, 0) if name == "wss_pa" else values

    def margins(self, name: str, table: Array) -> Array:
        """Half of each value's interval."""
        return self.models[name].margins(self.inputs.rows(table)) * groups.unit(self.shape, table, name)[:, None]

    def peak_factors(self, table: Array) -> Array:
        return np.exp(self.peak_margin * self.models["wss_pa"].weights.doubt(self.inputs.rows(table)))

    def stored(self) -> StoredModel:
        settings = {
            "format": FORMAT,
            "mesh_revision": MESH_REVISION,
            "shape": self.shape.name,
            **{name: getattr(self, name) for name in ("learner", "level", "ranges", "peak_margin", "position_margin")},
        }
        files = {f"{name}.npz": pack_arrays(model.arrays(name)) for name, model in self.models.items()}
        files |= {"cases.npz": pack_arrays({"table": self.inputs.table}), "peaks.npz": self.peaks.to_bytes()}
        return StoredModel(KIND, f"{self.shape.name}-{self.learner}", settings, files)

    @classmethod
    def of(cls, stored: StoredModel) -> Self:
        if stored.kind != KIND:
            raise Refused(f"the model is of the kind {stored.kind!r}; name a folder from `morava flow train`")
        with damage_means("the surrogate is damaged"):
            held, files = stored.settings, stored.files
            check_format("the surrogate", held["format"], FORMAT)
            check_format("the surrogate's mesh", held["mesh_revision"], MESH_REVISION)
            inputs = Inputs(shape_named(held["shape"]), unpack_arrays(files["cases.npz"])["table"])
            rows = inputs.rows(inputs.table)
            return cls(
                inputs,
                held["learner"],
                held["level"],
                {
                    name: (float(held["ranges"][name][0]), float(held["ranges"][name][1]))
                    for name in inputs.shape.defaults
                },
                {name: FieldModel.of(held["learner"], rows, unpack_arrays(files[f"{name}.npz"])) for name in FIELDS},
                Neighbourhood.from_bytes(files["peaks.npz"]),
                float(held["peak_margin"]),
                float(held["position_margin"]),
            )


@cache
def shipped(shape: str) -> Surrogate:
    if not (SHIPPED / shape_named(shape).name).is_dir():
        raise Refused(f"no surrogate ships for the {shape}; `morava flow solve {shape}` takes about a second")
    return Surrogate.of(StoredModel.load(SHIPPED / shape))


@lru_cache(maxsize=2)
def unpacked(packed: bytes) -> Surrogate:
    return Surrogate.of(StoredModel.unpack(packed))
