"""Telling the columns that only name a row or a patient, from which a model must not learn."""

import re
from collections.abc import Sequence

import numpy as np

from morava.arrays import Array

_PERSON = r"(patient|pat|pt|subject|subj|participant|person|case|pacijent|pacient)"
_SUFFIX = r"(id|no|nr|num|number|code|name|key|#)"
_PATIENT = re.compile(
    rf"{_PERSON} ?{_SUFFIX}|id (of )?{_PERSON}|patient|subject|subj|participant|pid|mrn|u?subjid|ssn"
    r"|(nhs|hospital|chart|medical record) (no|nr|number|#)"
)
_ID = re.compile(
    rf"(.+ )?(id|uid|uuid|identifier)|id .+|(sample|record|row|study|serial|accession|encounter) ?{_SUFFIX}( number)?"
    r"|(first |last |full |sur)?name|row|index|#|unnamed: 0"
)
_CODE = re.compile(r"(\D+)(\d{1,12})")


def names_a_patient(name: str) -> bool:
    return bool(_PATIENT.fullmatch(_words(name)))


def names_an_id(name: str) -> bool:
    return names_a_patient(name) or bool(_ID.fullmatch(_words(name)))


def counts_rows(values: Array, unnamed_first: bool) -> bool:
    """Whole numbers that count the rows; or, in an unnamed first column, that are long and mostly distinct."""
    if len(values) < 10 or not (values == values.round()).all():
        return False
    if np.ptp(values) > 1.1 * len(values) and not (unnamed_first and values.min() >= 1000):
        return False
    distinct = len(np.unique(values))
    if unnamed_first and values.min() >= 1000:
        return distinct >= len(values) / 4
    return distinct == len(values) and (len(values) >= 30 or bool((np.diff(values) == 1).all()))


def counts_codes(labels: Sequence[str], rows: int) -> bool:
    """Such as P001, P002 and on: too many for wards or sites, and with too few gaps for diagnoses."""
    if len(labels) <= max(20, rows / 20) or not (first := _CODE.fullmatch(labels[0])):
        return False
    numbers = [int(found[2]) for found in map(_CODE.fullmatch, labels) if found and found[1] == first[1]]
    return len(numbers) == len(labels) and max(numbers) - min(numbers) < 2 * len(numbers)


def _words(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]", " ", name).casefold().split())
