"""What an analysis says about one image."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any


@dataclass(frozen=True)
class Finding:
    """A marked mass, in the input's own pixels with the origin at the top left; `x`, `y` is its centre.

    `score`, `malignancy` and `reliability` run from 0 to 1. `estimates` are the named measures behind
    the reliability. `size_mm` is the longest diameter, where the pixel spacing is known.
    """

    x: float
    y: float
    width: float
    height: float
    score: float
    malignancy: float | None
    reliability: float
    size_mm: float | None = None
    estimates: Mapping[str, float] = field(default_factory=dict)
    outline: tuple[tuple[float, float], ...] = ()

    @property
    def caption(self) -> str:
        malignancy = "" if self.malignancy is None else f", malignancy {self.malignancy:.2f}"
        size = "" if self.size_mm is None else f", {self.size_mm:.0f} mm"
        return f"score {self.score:.2f}, reliability {self.reliability:.2f}{malignancy}{size}"


@dataclass(frozen=True)
class Analysis:
    """Findings, best first. `threshold` is the operating point in force."""

    findings: tuple[Finding, ...]
    model: str
    model_digest: str
    threshold: float
    spacing_known: bool
    tissue: str = ""
    warnings: tuple[str, ...] = ()
    operating_points: Mapping[str, float] = field(default_factory=dict)

    @property
    def top_score(self) -> float:
        return max((finding.score for finding in self.findings), default=0)

    def at(self, operating_point: str) -> Analysis:
        """The same findings, with another of the model's operating points as the threshold."""
        return replace(self, threshold=self.operating_points[operating_point])

    def above(self, min_score: float | None = None) -> Analysis:
        """Only the findings that reach `min_score`, which defaults to the operating point."""
        least = self.threshold if min_score is None else min_score
        return replace(self, findings=tuple(finding for finding in self.findings if finding.score >= least))


def masses_marked(count: int) -> str:
    return f"{count or 'no'} mass{'' if count == 1 else 'es'} marked"


class Status(StrEnum):
    OK = "ok"
    REFUSED = "refused"
    FAILED = "failed"


@dataclass(frozen=True)
class Result:
    """What became of one file. There is an analysis if the status is OK, and a reason if not."""

    file: str
    status: Status
    reason: str | None = None
    analysis: Analysis | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.analysis.findings if self.analysis else ()

    def to_json(self) -> dict[str, Any]:
        details = vars(self.analysis) if self.analysis else {}
        findings = [vars(finding) for finding in self.findings]
        return {
            "file": self.file,
            "status": self.status,
            "reason": self.reason,
            **details,
            "findings": findings,
        }
