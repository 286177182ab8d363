"""The solver's and the surrogates' speed, in CPU seconds on one thread, with FEniCSx on the same meshes as the peer.

MORAVA_FENICS names the prefix that FEniCSx is installed in. An argument sets how many cases it is compared on.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from morava.flow.conditions import Conditions
from morava.flow.fem.equations import Equations
from morava.flow.mesh import Mesh, Topology
from morava.flow.shapes.catalogue import SHAPES
from morava.flow.solver import solve
from morava.flow.studies import FIELDS, TOLERANCE, Design, solve_case
from morava.flow.surrogates.model import shipped
from morava.flow.surrogates.prediction import predict

SEED = 2024
CAROTID = SHAPES["carotid"]


def timed(work, *arguments):
    began = time.process_time()
    result = work(*arguments)
    return time.process_time() - began, result


def sweep(shape, study, cases):
    design = Design.of_study(shape, study, SEED)
    solve_case(shape, design.centre, design.centre, 1)
    return [timed(solve_case, shape, design.parameters(case), design.centre, 1) for case in range(cases)]


def cold():
    """On a new topology, so that ordering the unknowns counts too."""
    mesh = CAROTID.mesh()
    known = mesh.topology
    return solve(
        Mesh(mesh.points_mm, Topology(known.tets, known.behind, known.backing, known.labels)), Conditions(46.9)
    )


def fenics(prefix, cases):
    """`cases` are (parameters, velocities). The peer gets them without dimensions, as our equations have them."""
    meshes = [CAROTID.mesh(parameters) for parameters, _ in cases]
    equations = [Equations(mesh, Conditions.among(case[0])) for mesh, case in zip(meshes, cases, strict=True)]
    imposed = np.ones((len(meshes[0].points_mm), 4), bool)
    imposed.flat[equations[0].space.slots] = False
    with tempfile.TemporaryDirectory() as folder:
        np.savez(
            file := Path(folder) / "cases.npz",
            tets=meshes[0].topology.tets,
            imposed=imposed[:, :3],
            points=[mesh.points_mm / own.diameter_mm for mesh, own in zip(meshes, equations, strict=True)],
            velocities=[case[1] / own.speed_mm_s for case, own in zip(cases, equations, strict=True)],
            reynolds=[own.reynolds for own in equations],
            tolerance=TOLERANCE,
        )
        command = [prefix / "bin" / "python", Path(__file__).with_name("flow_fenics.py"), file]
        environment = os.environ | {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
        return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def command(*arguments):
    """Wall and CPU seconds, and peak memory in MB, of the CLI."""
    began = time.perf_counter()
    child = subprocess.Popen([Path(sys.executable).with_name("morava"), "flow", *arguments], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    assert status == 0
    wall, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
    print(f"morava flow {' '.join(arguments)}: {wall:.2f} s wall, {cpu:.2f} s CPU, {used.ru_maxrss / 1000:.0f} MB")


def main(compared):
    # These come first, since a child's peak memory starts at its parent's.
    command("solve", "carotid")
    command("predict", "carotid")
    flow = cold()
    cold_seconds = np.median([timed(cold)[0] for _ in range(3)])
    print(f"cold solve of {len(flow.pressure_pa):,} nodes: {cold_seconds:.2f} s")
    first = sweep("carotid", 1, max(60, compared))
    if prefix := os.environ.get("MORAVA_FENICS"):
        cases = [(case.summary["parameters"], case.fields["velocity_mm_s"]) for _, case in first[:compared]]
        peer = fenics(Path(prefix).resolve(), [(CAROTID.defaults, flow.velocity_mm_s), *cases])
        ours = np.mean([seconds for seconds, _ in first[:compared]])
        print(f"FEniCSx, cold: {peer['cold'][0]:.2f} s, {peer['cold'][0] / cold_seconds:.1f} times ours")
        for method in ("newton", "lagged", "accelerated"):
            theirs = np.mean(peer[method])
            print(
                f"FEniCSx, {method}, {compared} cases: {theirs:.2f} s each, {theirs / ours:.1f} times our {ours:.3f} s"
            )
        print(f"largest gap in velocity: {peer['gaps'][0]:.1e} cold, {max(peer['gaps']):.1e} in the sweep")
    else:
        print("Set MORAVA_FENICS to compare with FEniCSx.")
    studies = {"carotid 1": first, "carotid 2": sweep("carotid", 2, 30), "aneurysm 2": sweep("aneurysm", 2, 30)}
    for study, cases in studies.items():
        seconds = [own for own, _ in cases]
        print(f"study {study}: {np.mean(seconds):.3f} s a case, {max(seconds):.2f} s at most, of {len(seconds)}")
    for shape in ("carotid", "aneurysm"):
        surrogate, design = shipped(shape), Design.of_study(shape, 2, SEED)
        cases = [design.parameters(case) for case in range(200)]
        for name in FIELDS:
            seconds = [timed(lambda s, n, c: s.field(n, s.table(c)), surrogate, name, case)[0] for case in cases]
            print(f"{shape}, predicting {name}: {1000 * np.median(seconds):.2f} ms")
        seconds = [timed(predict, surrogate, case)[0] for case in cases[:20]]
        print(f"{shape}, all fields with mesh, intervals and explanation: {1000 * np.median(seconds):.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 12)
