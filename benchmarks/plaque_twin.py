"""The twin experiment: a whole calibration on two workers, against a follow-up whose coefficients are hidden.

`python benchmarks/plaque_twin.py [SEED [WORKERS]]`. The seed draws the hidden coefficients from the usual ranges.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from morava.optimize.variables import Space
from morava.plaque.artery import Artery
from morava.plaque.coefficients import RANGES, Coefficients
from morava.plaque.reading import read_case
from morava.plaque.resolution import RESOLUTIONS
from rigs.fleet import Fleet
from rigs.places import DATA
from rigs.processes import MORAVA, json_lines

YEARS, START_MM, END_MM = 3, 45, 75
GROWTH_PCT = 22, 35

VESSEL = """
[vessel]
surface = {surface}
from_opening = 1
to_opening = 4
start_mm = {start}
end_mm = {end}

[blood]
mean_velocity_mm_s = 100
ldl_mg_dl = 150
"""


def hidden_coefficients(artery, seed):
    """The first draw that grows enough to count, and not so much that it cannot go on for another year."""
    space, random = Space(RANGES), np.random.default_rng(seed)
    while True:
        drawn = Coefficients(**dict(zip(RANGES, space.decode(random.random(len(space))), strict=True)))
        grown = artery.sections_pct(artery.grow(drawn, YEARS, GROWTH_PCT[1] + 10).walls[-1]).max()
        if GROWTH_PCT[0] < grown < GROWTH_PCT[1] and not artery.grow(drawn, YEARS + 1).stopped:
            return drawn


def truth(path, seed):
    """The stenosis at the follow-up and a year later, at the fine resolution."""
    case = read_case(path)
    fine = Artery(case, RESOLUTIONS["fine"])
    growth = fine.grow(hidden_coefficients(Artery(case), seed), YEARS + 1)
    assert not growth.stopped, growth.stopped
    then = int(np.abs(np.subtract(growth.years, YEARS)).argmin())
    return fine.sections_pct(growth.walls[then]), fine.sections_pct(growth.walls[-1])


def cpu_seconds():
    """Of every process below this one, ended or not."""
    living = (sum(each.cpu_times()[:4]) for each in psutil.Process().children(recursive=True))
    return sum(living) + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def main(seed=0, workers=2):
    with tempfile.TemporaryDirectory() as scratch:
        path, result_path = Path(scratch, "case.toml"), Path(scratch, "result.json")
        surface = json.dumps(str(DATA / "vessels" / "coronary_dfemtoolz" / "m1_fluid.stl"))
        path.write_text(vessel := VESSEL.format(surface=surface, start=START_MM, end=END_MM))
        measured, later = truth(path, seed)
        assert measured.max() >= 20
        rows = "".join(f"0,{each},{YEARS * 365.25}\n" for each in measured)
        Path(scratch, "sections.csv").write_text(f"stenosis_t0_pct,stenosis_t1_pct,followup_days\n{rows}")
        path.write_text(f'sections = "sections.csv"\n{vessel}')
        print(f"follow-up: {measured.round(1)}\na year later: {later.round(1)}", flush=True)

        with Fleet(Path(scratch, "fleet")) as fleet:
            fleet.workers(workers)
            started, spent = time.perf_counter(), cpu_seconds()
            command = MORAVA, "plaque", "calibrate", path, "--server", fleet.server, "--out", result_path, "--json"
            result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            elapsed, spent = time.perf_counter() - started, cpu_seconds() - spent
        (ahead,) = json_lines("plaque", "simulate", path, "--calibration", result_path, "--years", YEARS + 1)

    print(f"calibration: {result['evaluations']} simulations, {result['failed']} failed")
    print(f"time: {elapsed / 60:.1f} min (target 15), {spent / 60:.1f} CPU min")
    print(f"error at the follow-up: {result['rms_error_pct']:.2f} points RMS (target 1)")
    errors = ahead["sections"]["simulated_pct"] - later
    print(f"a year later: {rms(errors):.2f} RMS, {np.abs(errors).max():.2f} at most (target 3)")
    still, straight = rms(later - measured), rms(later - measured * (YEARS + 1) / YEARS)
    print(f"no further growth would err by {still:.2f}, and a straight line by {straight:.2f}")
    print(f"undetermined: {len(result['undetermined'])} of 16")
    print(f"combinations determined: {result['determined_combinations']}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
