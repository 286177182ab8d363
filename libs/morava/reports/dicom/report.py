"""What is said about a study, in the words and numbering that every format shares."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from uuid import UUID

from morava.mammo.findings import Analysis, Finding, Status, masses_marked
from morava.reports.dicom.source import Source

WRITER_VERSION = 1
"""Part of every UID. Raise it whenever the same report would be written differently."""

SCOPE = "Calcifications were not assessed."
_SIDES = {"L": "left breast", "R": "right breast", "": "side not stated"}


class Outcome(StrEnum):
    MARKED = "masses marked"
    CLEAN = "no masses marked"
    PARTIAL = "partial"
    NOT_ANALYSED = "not analysed"
    FAILED = "failed"


@dataclass(frozen=True)
class ReportedImage:
    """`content` is a hash of the image. Where the status is OK, `analysis` holds only the marks,
    and `view_png` is the viewing copy of an input of `shape` rows and columns."""

    source: Source
    content: str
    status: Status
    reason: str = ""
    analysis: Analysis | None = None
    view_png: bytes = b""
    shape: tuple[int, int] = (0, 0)

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.analysis.findings if self.analysis else ()

    @property
    def statement(self) -> str:
        if self.analysis is None:
            return f"{self.source.label}: {self.status}: {self.reason}"
        notes = [masses_marked(len(self.findings)), *self.analysis.warnings]
        notes += [] if self.analysis.spacing_known else ["pixel spacing estimated"]
        return f"{self.source.label}: analysed, {'; '.join(notes)}"


@dataclass(frozen=True)
class Mark:
    number: int
    image: ReportedImage
    finding: Finding

    @property
    def name(self) -> str:
        return f"Mass {self.number}"

    @property
    def statement(self) -> str:
        finding, source = self.finding, self.image.source
        size = "size unknown" if finding.size_mm is None else f"{finding.size_mm:.0f} mm"
        grade = "high" if finding.reliability >= 0.75 else "moderate" if finding.reliability >= 0.5 else "low"
        malignancy = "" if finding.malignancy is None else f", malignancy {finding.malignancy:.2f}"
        return (
            f"{self.name}: {_SIDES[source.side]}, {source.view or 'unnamed'} view, {size}, score {finding.score:.2f}"
            f"{malignancy}, {grade} reliability ({finding.reliability:.2f})"
        )


@dataclass(frozen=True)
class Report:
    """`identity` is that of a Source, and `missing` the labels of expected views that never came.

    `replaces` names earlier versions' structured reports, each by series, class and instance UID.
    """

    identity: dict[str, str]
    images: tuple[ReportedImage, ...]
    missing: tuple[str, ...]
    model_digest: str
    version: int = 1
    replaces: tuple[tuple[str, str, str], ...] = ()
    written: datetime = datetime.min

    @property
    def outcome(self) -> Outcome:
        statuses = {image.status for image in self.images}
        if Status.OK not in statuses:
            return Outcome.FAILED if Status.FAILED in statuses else Outcome.NOT_ANALYSED
        if self.missing or len(statuses) > 1:
            return Outcome.PARTIAL
        return Outcome.MARKED if self.marks else Outcome.CLEAN

    @cached_property
    def marks(self) -> list[Mark]:
        pairs = ((image, finding) for image in self.images for finding in image.findings)
        return [Mark(number, *pair) for number, pair in enumerate(pairs, 1)]

    @property
    def model(self) -> str:
        """Its name and the start of its digest."""
        names = (image.analysis.model for image in self.images if image.analysis)
        return f"{next(names, 'model')} {self.model_digest[:12]}".encode("ascii", "replace").decode()

    @property
    def summary(self) -> str:
        marked = masses_marked(len(self.marks)).capitalize()
        lacking = ", ".join([*self.missing, *(image.source.label for image in self.images if not image.analysis)])
        headline = {
            Outcome.PARTIAL: f"Partial: {lacking} not analysed. {marked} in the other views.",
            Outcome.NOT_ANALYSED: "Not analysed: no view could be judged.",
            Outcome.FAILED: "Failed: a fault stopped the analysis, and no view was judged.",
        }.get(self.outcome, f"{marked}.")
        replaces = f" Version {self.version} replaces version {self.version - 1}." if self.version > 1 else ""
        return f"{headline} {SCOPE}{replaces}"

    def view_statements(self) -> Iterator[str]:
        yield from (image.statement for image in self.images)
        yield from (f"{label}: missing" for label in self.missing)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for reports that say the same, whichever version they are."""
        images = [
            (
                image.content,
                image.source.to_json(),
                image.statement,
                image.analysis and image.analysis.threshold,
            )
            for image in self.images
        ]
        said = sorted(self.identity.items()), images, self.missing, self.model_digest, str(self.outcome)
        return hashlib.sha256(repr((WRITER_VERSION, said)).encode()).hexdigest()

    def uid(self, *part: object) -> str:
        """The UID of one part of this version, under the root for UUIDs (PS3.5 B.2)."""
        digest = hashlib.sha256(repr((self.fingerprint, self.version, self.replaces, part)).encode()).digest()
        return f"2.25.{UUID(bytes=digest[:16], version=5).int}"
