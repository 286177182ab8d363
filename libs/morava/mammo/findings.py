"""What an analysis says about one image."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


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


@dataclass(frozen=True)
class Analysis:
    """Findings, best first. `threshold` is the model's operating point."""

    findings: tuple[Finding, ...]
    model: str
    model_digest: str
    threshold: float
    spacing_known: bool
    tissue: str = ""
    warnings: tuple[str, ...] = ()

    def above(self, min_score: float | None = None) -> "Analysis":
        """Only the findings that reach `min_score`, which defaults to the operating point."""
        least = self.threshold if min_score is None else min_score
        return replace(self, findings=tuple(finding for finding in self.findings if finding.score >= least))
