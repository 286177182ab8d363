"""The plaque models' errors and speeds. `python benchmarks/plaque.py`; times are one thread's CPU seconds."""

import resource
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from morava.plaque import EXAMPLE, SHIPPED
from morava.plaque.artery import Artery
from morava.plaque.cohort import MODELS, family
from morava.plaque.fitting import fit
from morava.plaque.reading import read_case
from morava.plaque.resolution import RESOLUTIONS
from morava_api.v1 import plaque_pb2
from morava_services.runtime.callers import Remote
from rigs.arteries import RADIUS_MM, case, centreline, polarisation
from rigs.processes import MORAVA, Nats, Served, morava
from rigs.timing import median_of, say, seconds


def timed(work, *arguments):
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def tables():
    for name in MODELS:
        for ridge in (False,) if name == "ode" else (False, True):
            model = family(name, ridge)
            summary = fit(model, model.read(SHIPPED / ("patients.csv" if name == "ode" else "rabbits.csv")))[1]
            errors = ", ".join(f"{key} {value:.4g}" for key, value in summary.items() if key.endswith("_error"))
            print(f"{name}{', ridge' * ridge}: {errors}")

    model, patients, held = family("ode"), pd.read_csv(SHIPPED / "patients.csv"), 0

    def read(frame):
        return model.read(frame.to_csv(index=False).encode())

    for patient, own in patients.groupby("patient"):
        bands = fit(model, read(patients[patients.patient != patient]))[0].forecast(read(own))
        held += sum(b["low_pct"] <= truth <= b["high_pct"] for b, truth in zip(bands, own.stenosis_t1_pct, strict=True))
    print(f"the band of a model that never saw the patient holds {held} of {len(patients)} plaques")
    for count in 17, 2000:
        drawn = patients.sample(count, replace=True, random_state=0).assign(patient=np.arange(count) // 2)
        say(f"ODE fit and validation, {count} plaques", timed(fit, model, read(drawn))[1])


def simulations():
    along, shares = polarisation()
    errors = 100 * np.abs(shares - 1).max(axis=1)
    print(f"wall LDL in a pipe errs by {errors[along > 2 * RADIUS_MM].max():.1f}% at most past the first diameter,")
    print(f"by {errors[-1]:.1f}% at the outlet, and by {errors[:2].round(1)}% in the first two columns")

    long = case(centreline(100, bend_radius=40, narrowing=0.5), velocity=90)
    for name, subject, resolutions in ("example", read_case(EXAMPLE), RESOLUTIONS), ("100 mm", long, ["calibration"]):
        grown = {}
        for resolution in resolutions:
            artery, coefficients = Artery(subject, RESOLUTIONS[resolution]), subject.settings.coefficients
            growth, first = timed(artery.grow, coefficients, 3)
            repeats = 5 if resolution == "calibration" else 1
            again = statistics.median(timed(artery.grow, coefficients, 3)[1] for _ in range(repeats))
            grown[resolution], nodes = (
                artery.sections_pct(growth.walls[-1]),
                len(growth.supply.stream.flow.mesh.points_mm),
            )
            print(f"{name}, {resolution}, {nodes} nodes: {first:.2f} s with the baseline's flow, then {again:.2f} s")
        for resolution in list(grown)[:-1]:
            apart = np.sqrt(np.mean((grown[resolution] - grown["fine"]) ** 2))
            print(f"  {resolution} differs from fine by {apart:.2f} points RMS")


def interfaces():
    with tempfile.TemporaryDirectory() as scratch:
        for arguments in ("fit", "patients"), ("simulate", "example"), ("simulate", "example", "--out", scratch):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            morava("plaque", *arguments)
            say(
                f"morava plaque {' '.join(arguments[:3])}",
                sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before,
            )
        nats = Nats(Path(scratch, "broker"))
        served = Served([MORAVA, "serve", "simulation", "--any-ports"], nats.env | {"MORAVA_LOG_LEVEL": "ERROR"})
        remote, request = Remote(served.addresses["grpc"], plaque_pb2.DESCRIPTOR), plaque_pb2.SimulatePlaqueRequest()
        say(
            "SimulatePlaque over gRPC, wall-clock",
            median_of(5, lambda: seconds(remote.call, "SimulatePlaque", request)),
        )
        served.kill()
        nats.kill()


if __name__ == "__main__":
    tables()
    simulations()
    interfaces()
