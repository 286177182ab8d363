from collections import Counter

import pytest

from morava.optimize import Problem, solve
from rigs import objectives
from rigs.fleet import OBJECTIVES, Fleet

PROBE = ("--objective", f"{OBJECTIVES}:probe")


class Probe:
    """Problems for the objective `probe`, and what it saw."""

    def __init__(self, folder):
        self.file, self.gate, self.helpers = (folder / name for name in ("calls", "gate", "helpers"))
        self.file.touch()

    def problem(self, held=(), faults=None, data=None, **fields):
        """`held` and `faults` name evaluations by number."""
        fields = {"objective": "probe", "bounds": [(-5, 5)] * 3, "algorithm": "ga", "evaluations": 60} | fields
        seed_of = Problem(**fields).seed_of
        own = {"calls": str(self.file), "gate": str(self.gate), "helpers": str(self.helpers)}
        own["held"] = [seed_of(number) for number in held]
        own["faults"] = {str(seed_of(number)): fault for number, fault in (faults or {}).items()}
        return Problem(**fields, data=own | (data or {}))

    def calls(self, problem):
        """(number, worker's pid, objective's pid) of each call so far."""
        numbers = {problem.seed_of(number): number for number in range(problem.evaluations)}
        rows = (map(int, line.split()) for line in self.file.read_text().split("\n")[:-1])
        return [(numbers[seed], worker, own) for seed, worker, own in rows if seed in numbers]

    def repeats(self, problem):
        return {number for number, count in Counter(call[0] for call in self.calls(problem)).items() if count > 1}

    def holder(self, problem, number):
        return next((worker for called, worker, _ in self.calls(problem) if called == number), None)

    def expected(self, problem):
        """The history in this process, where every fault is a plain failure."""
        plain = {"faults": dict.fromkeys(problem.data["faults"], "nan")}
        fields = problem.model_dump(exclude_unset=True) | {"data": plain, "timeout_seconds": None}
        return solve(objectives.probe, Problem(**fields)).history


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path)


@pytest.fixture(scope="module")
def shared_fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet"), {"MORAVA_ACK_SECONDS": "4"}) as fleet:
        yield fleet


@pytest.fixture
def fleet(shared_fleet):
    """With no worker and no run under way. `hire` starts workers that have the probe."""
    fleet = shared_fleet
    fleet.hire = lambda count=1, *options, **more: fleet.workers(count, *PROBE, *options, **more)
    yield fleet
    for run in fleet.client.runs():
        fleet.client.cancel(run.id)
    fleet.stop(*(each for each in fleet.processes if each is not fleet.optimizer and each.poll() is None))
    fleet.wait_until_empty()
