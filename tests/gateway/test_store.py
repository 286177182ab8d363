import random

import pytest

from morava_api.v1.gateway_pb2 import ErasePatientRequest
from morava_services.gateway.retention import erase
from morava_services.gateway.store import Store

PATIENTS = 1500


@pytest.fixture
def store(tmp_path):
    """Rows of many sizes that grow in a random order, so that pages split and rows move."""
    store, chance = Store(tmp_path), random.Random(0)
    blank = dict.fromkeys(("issuer", "accession", "uid", "date", "sender", "model", "operating_point"), "")
    plain = dict.fromkeys(("pixels", "content", "label", "for_processing", "is_conflict", "reason"), 0)
    with store.transaction():
        for number in range(PATIENTS):
            names = dict.fromkeys(("patient_id", "patient_name", "search"), f"<{number}>")
            store.insert("studies", id=number, is_prior=0, at=chance.random(), **names, **blank)
            store.insert("images", study=number, uid=f"<{number}>", source=f"<{number}>", **plain)
        for number in chance.choices(range(PATIENTS), k=3 * PATIENTS):
            more = "x" * chance.randrange(200)
            store.run(
                "UPDATE studies SET search = search || ?, top_score = ? WHERE id = ?", more, chance.random(), number
            )
            store.run("UPDATE images SET source = source || ? WHERE study = ?", more, number)
    return store


def traces(store, numbers):
    held = b"".join(file.read_bytes() for file in store.folder.glob("gateway.sqlite*"))
    return [number for number in numbers if b"<%d>" % number in held]


def test_scrubbing_clears_the_copies_that_moved_rows_leave_even_after_a_crash(store, monkeypatch):
    erased = range(0, PATIENTS, 5)
    with monkeypatch.context() as crash:
        crash.setattr(Store, "scrub", lambda store: None)
        for number in erased:
            erase(store, ErasePatientRequest(patient_id=f"<{number}>"))
    store.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    assert traces(store, erased), "deleting alone left nothing, so this test shows nothing"
    Store(store.folder).scrub()
    assert traces(store, range(PATIENTS)) == [number for number in range(PATIENTS) if number not in erased]


def test_scrubbing_keeps_the_schema_the_rows_and_the_counters(store):
    def held():
        queries = (
            "SELECT name, tbl_name, sql FROM sqlite_master",
            "SELECT * FROM sqlite_sequence WHERE name = 'images'",
        )
        queries += ("SELECT * FROM pseudonyms", f"SELECT * FROM study_images WHERE id < {PATIENTS}")
        return [{tuple(row) for row in store.rows(query)} for query in queries]

    before = held()
    erase(store, ErasePatientRequest(study_id=str(PATIENTS - 1)))
    assert held() == before and store.value("PRAGMA integrity_check") == "ok"
    erase(store, ErasePatientRequest(patient_id="<0>"))
    assert store.value("SELECT count(*) FROM images") == PATIENTS - 2
