"""Median best values in 10 dimensions after 20,000 evaluations, and CPU time, against pymoo's GA.

Usage: optimizer_quality.py [--seeds FIRST COUNT] [--evaluations N] [ALGORITHM...]
"""

import argparse
import time

import numpy as np
from scipy.stats import special_ortho_group

from morava.optimize import functions, minimize

DIMENSIONS = 10
NAMES = ("rastrigin", "ackley", "rosenbrock", "griewank")


def moved(name, seed, turned):
    """The map from the search's points to the function's: a seed's own shift of the optimum, and its own rotation."""
    if not turned:
        return lambda x: x
    rng = np.random.default_rng([seed, NAMES.index(name)])
    rotation, shift = special_ortho_group.rvs(DIMENSIONS, random_state=rng), rng.uniform(-0.6, 0.6, DIMENSIONS)
    optimum, shift = float(name == "rosenbrock"), shift * functions.BOUNDS[name][1]
    return lambda x: (x - shift) @ rotation + optimum


def with_morava(algorithm, name, move, seed, evaluations):
    function, bounds = getattr(functions, name), [functions.BOUNDS[name]] * DIMENSIONS
    return minimize(
        lambda x: function(move(x)), bounds=bounds, algorithm=algorithm, seed=seed, evaluations=evaluations
    ).best_value


def with_pymoo(name, move, seed, evaluations):
    """With its own vectorised functions, which is its fastest way."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.optimize import minimize
    from pymoo.problems import get_problem

    plain = get_problem(name, n_var=DIMENSIONS)

    class Moved(Problem):
        def _evaluate(self, x, out, *args, **kwargs):
            plain._evaluate(move(x), out)

    return minimize(Moved(DIMENSIONS, xl=plain.xl, xu=plain.xu), GA(), ("n_eval", evaluations), seed=seed).F[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", default=["auto", "pymoo"])
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 10], metavar=("FIRST", "COUNT"))
    parser.add_argument("--evaluations", type=int, default=20_000)
    options = parser.parse_args()
    print(f"{'':12}", *(f"{name:>10}" for name in NAMES), "| shifted and rotated, in the same order      | CPU a run")
    for algorithm in options.algorithms:

        def best(*arguments, algorithm=algorithm):
            return with_pymoo(*arguments) if algorithm == "pymoo" else with_morava(algorithm, *arguments)

        best("ackley", moved("ackley", 0, False), 0, 300)
        seeds, started = range(options.seeds[0], sum(options.seeds)), time.process_time()
        found = [
            np.median([best(name, moved(name, seed, turned), seed, options.evaluations) for seed in seeds])
            for turned in (False, True)
            for name in NAMES
        ]
        seconds = (time.process_time() - started) / len(found) / len(seeds)
        cells = [f"{value:10.2g}" for value in found]
        print(f"{algorithm:12}", *cells[:4], "|", *cells[4:], f"| {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
