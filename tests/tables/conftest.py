import pytest

from morava.tables.reading import read_table
from morava.tables.study import Question, Study
from rigs.clinic import clinic


@pytest.fixture(scope="session")
def clinic_file(tmp_path_factory):
    clinic().to_csv(path := tmp_path_factory.mktemp("clinic") / "clinic.csv", index=False)
    return path


@pytest.fixture(scope="session")
def study(clinic_file):
    return Study.of(read_table(clinic_file), Question("outcome", exclude=["stay"]))


@pytest.fixture(scope="session")
def stay(clinic_file):
    return Study.of(read_table(clinic_file), Question("stay", exclude=["outcome"]))
