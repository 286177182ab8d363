"""The peer in flow_speed.py. It runs in FEniCSx's own Python, on the meshes and inflows of an npz file.

Compiling forms and building the mesh are not timed, and each sweep method gets the centre's flow and factor free.
"""

import json
import sys
import time

import basix.ufl
import numpy as np
import ufl
from dolfinx import fem, mesh
from dolfinx.fem import petsc
from mpi4py import MPI
from petsc4py import PETSc

given = dict(np.load(sys.argv[1]))
vector = basix.ufl.element("Lagrange", "tetrahedron", 2, shape=(3,))
cells = given["tets"][:, [0, 1, 2, 3, 9, 8, 5, 7, 6, 4]]
domain = mesh.create_mesh(MPI.COMM_SELF, cells=cells, x=given["points"][0], e=ufl.Mesh(vector))
space = fem.functionspace(domain, basix.ufl.mixed_element([vector, basix.ufl.element("Lagrange", "tetrahedron", 1)]))
nodes = np.asarray(domain.geometry.input_global_indices)
unknowns = np.empty((len(nodes), 3), np.int32)
for axis in range(3):
    unknowns[nodes[domain.geometry.dofmaps[0]], axis] = space.sub(0).sub(axis).dofmap.list
fixed = unknowns[given["imposed"]]
held = [fem.dirichletbc(fem.Function(space), np.sort(fixed))]

state, reynolds = fem.Function(space), fem.Constant(domain, 1.0)
(u, p), (v, q) = ufl.split(state), ufl.TestFunctions(space)
weak = ufl.inner(ufl.grad(u), ufl.grad(v)) + reynolds * ufl.dot(ufl.grad(u) * u, v) - p * ufl.div(v) - ufl.div(u) * q
weak *= ufl.dx(degree=5)
fast = {"cffi_extra_compile_args": ["-O3", "-march=native", "-ffast-math"], "timeout": 300}
form, derivative = (fem.form(f, jit_options=fast) for f in (weak, ufl.derivative(weak, state)))
matrix = petsc.assemble_matrix(derivative, bcs=held)
matrix.assemble()
right, step, x = *matrix.createVecs(), state.x.array


def residual():
    right.set(0)
    petsc.assemble_vector(right, form)
    right.array[fixed] = 0
    return right


def assemble():
    matrix.zeroEntries()
    petsc.assemble_matrix(matrix, derivative, bcs=held)
    matrix.assemble()


def mumps():
    solver = PETSc.KSP().create(MPI.COMM_SELF)
    solver.setOperators(matrix)
    solver.setType("preonly")
    solver.getPC().setType("lu")
    solver.getPC().setFactorSolverType("mumps")
    return solver


def load(case, start):
    domain.geometry.x[:] = given["points"][case][nodes]
    reynolds.value = given["reynolds"][case]
    x[:] = start
    x[fixed] = given["velocities"][case][given["imposed"]]


def size(correction):
    return np.linalg.norm(correction[unknowns]) / np.sqrt(len(nodes))


def newton(solver, tolerance):
    """The last factor also checks convergence, so none is made in vain."""
    for _ in range(20):
        assemble()
        solver.solve(residual(), step)
        x[:] -= step.array
        solver.solve(residual(), step)
        if size(step.array) < tolerance:
            return
    raise RuntimeError("Newton's method did not converge")


def lagged(tolerance):
    """Newton's method by GMRES, preconditioned with the centre's factor."""
    kept.setType("gmres")
    kept.setTolerances(rtol=0.03, max_it=60)
    for _ in range(20):
        assemble()
        kept.solve(residual(), step)
        x[:] -= step.array
        if size(step.array) < 10 * tolerance:
            return
    raise RuntimeError("the lagged method did not converge")


def accelerated(tolerance):
    """Morava's own algorithm: residuals, the centre's factor and Anderson's acceleration."""
    kept.setType("preonly")
    corrections, states = [], []
    for _ in range(60):
        kept.solve(residual(), step)
        x[:] -= step.array
        if size(step.array) < tolerance:
            return
        corrections, states = [*corrections[-20:], step.array[unknowns.ravel()]], [*states[-20:], x.copy()]
        if len(states) > 1:
            changes = np.diff(corrections, axis=0)
            x[:] -= np.linalg.solve(changes @ changes.T, changes @ corrections[-1]) @ np.diff(states, axis=0)
    newton(mumps(), tolerance)


def timed(method, start, cases):
    seconds = []
    for case in cases:
        began = time.process_time()
        load(case, start)
        method()
        seconds.append(time.process_time() - began)
        gaps.append(np.abs(x[unknowns] - given["velocities"][case]).max() / np.abs(x[unknowns]).max())
    return seconds


gaps, sweep, tolerance = [], range(1, len(given["points"])), float(given["tolerance"])
results = {"cold": timed(lambda: newton(mumps(), tolerance / 10), 0, [0])}
centre, kept = x.copy(), mumps()
assemble()
kept.setUp()
kept.getPC().setReusePreconditioner(True)
results["accelerated"] = timed(lambda: accelerated(tolerance), centre, sweep)
results["lagged"] = timed(lambda: lagged(tolerance), centre, sweep)
results["newton"] = timed(lambda: newton(mumps(), tolerance), 0, sweep)
print(json.dumps(results | {"gaps": gaps}))
