import os

import pytest
from hypothesis import settings

from morava_services.runtime.processes import ONE_THREAD

# gRPC's fork handlers can abort a child between fork and exec.
os.environ.update(ONE_THREAD, GRPC_ENABLE_FORK_SUPPORT="0")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

pytest.register_assert_rewrite("rigs")


@pytest.fixture(scope="session")
def data():
    from rigs.places import DATA

    if not DATA.is_dir():
        pytest.skip(f"no test data at {DATA}; set MORAVA_TEST_DATA")
    return DATA


@pytest.fixture(scope="session")
def mias(data):
    return data / "mammograms" / "mini-mias"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unskipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unskipped((yield))


def _unskipped(report):
    if report.skipped and os.environ.get("MORAVA_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"nothing may skip here: {report.longrepr}"
    return report
