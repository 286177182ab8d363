"""What can be set in the algorithms. docs/optimisation.md explains each option."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_POPULATION = 16_384
BINARY_CROSSOVERS = ("one-point", "two-point", "uniform")


class Options(BaseModel):
    """None leaves the choice to the algorithm."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    population: int | None = Field(None, ge=4, le=MAX_POPULATION)
    generations: int | None = Field(None, ge=1)
    stall: int | None = Field(None, ge=1)

    bits: int | None = Field(None, ge=1, le=52)
    crossover: (
        Literal["one-point", "two-point", "uniform", "arithmetic", "linear", "heuristic", "differential"] | None
    ) = None
    mutation: Literal["bit-flip", "boundary", "uniform", "non-uniform", "gaussian"] | None = None
    mutation_rate: float | None = Field(None, ge=0, le=1)
    mutation_scale: float = Field(0.1, gt=0, le=1)
    tournament: int = Field(2, ge=1, le=64)

    selection: Literal["top-down", "random", "roulette-cost", "roulette-rank", "tournament"] = "roulette-rank"
    keep: float = Field(0.5, gt=0, le=1)
    threshold: float | None = None
    elite: int | None = Field(None, ge=0)

    islands: int = Field(4, ge=2, le=256)
    topology: Literal["ring", "complete", "star", "random"] = "ring"
    interval: int = Field(10, ge=1)
    migrants: int = Field(2, ge=1)
    emigrants: Literal["best", "random"] = "best"
    migration: Literal["clone", "move"] = "clone"

    neighbourhood: Literal["von-neumann", "moore"] = "von-neumann"

    simplex: Literal["axis", "scaled"] = "axis"
    step: float = Field(0.05, gt=0, le=0.5)
    polished: int | None = Field(None, ge=1, le=1024)
    polish_steps: int | None = Field(None, ge=1)

    @model_validator(mode="after")
    def _suits_the_genes(self) -> Self:
        if self.bits and self.crossover not in (None, *BINARY_CROSSOVERS):
            raise ValueError(f"bits cannot take {self.crossover} crossover; choose {', '.join(BINARY_CROSSOVERS)}")
        if self.mutation and (self.mutation == "bit-flip") != bool(self.bits):
            raise ValueError("bit-flip mutation goes with `bits` or binary-ga, and the others without")
        return self
