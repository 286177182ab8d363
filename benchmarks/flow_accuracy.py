"""The solver against theory, two published benchmarks and its own finer meshes. Arguments pick among these."""

import sys

import numpy as np
import pandas as pd

from morava.flow.simulation import Options, simulate_shape
from morava.flow.studies import Design, solve_case
from rigs.channels import SCHAEFER_TUREK, fda_nozzle, schaefer_turek
from rigs.places import DATA

SEED = 2024


def pipe():
    errors = simulate_shape("pipe").on_wall["wss_pa"] / (8 * 0.00367 * 46.9 / 6.2) - 1
    print(f"pipe against Poiseuille: {errors.min():+.2%} to {errors.max():+.2%}")


def cylinder():
    flow, figures = schaefer_turek(40, 8)
    for name, value in figures.items():
        error = value / SCHAEFER_TUREK[name] - 1
        print(f"Schaefer-Turek, {len(flow.pressure_pa):,} nodes, {name}: {value:.5g}, {error:+.2%}")


def nozzle():
    flow, z_mm, speeds_mm_s = fda_nozzle(2)
    table = pd.read_csv(DATA / "vessels" / "fda_nozzle_re500.csv").query("quantity == 'axial-velocity'")
    measured = table.groupby(table.z_m.round(3)).value_SI.mean()
    errors = np.interp(1000 * measured.index, z_mm, speeds_mm_s) / (1000 * measured) - 1
    print(
        f"FDA nozzle, {len(flow.pressure_pa):,} nodes, against the laboratories' mean at {len(errors)} stations: "
        f"{errors.min():+.1%} to {errors.max():+.1%}, {errors.abs().mean():.1%} on average"
    )


def refinement():
    for speed, levels in ((46.9, range(4)), (233, (1, 2))):
        for level in levels:
            summary = simulate_shape("carotid", Options({"mean_velocity_mm_s": speed}, level)).summary
            figures = ", ".join(f"{name} {summary[name]:.4g}" for name in ("wss_max_pa", "wss_p99_pa", "wss_mean_pa"))
            print(f"carotid at {speed} mm/s, level {level}, {summary['velocity_nodes']:,} nodes: {figures}", flush=True)


def random_shapes():
    for shape, study, count in (("carotid", 1, 12), ("carotid", 2, 8), ("aneurysm", 2, 8)):
        design = Design.of_study(shape, study, SEED)
        usual, finer = (
            np.array(
                [
                    solve_case(shape, design.parameters(k), design.centre, level).summary["wss_max_pa"]
                    for k in range(count)
                ]
            )
            for level in (1, 2)
        )
        errors = usual / finer - 1
        print(
            f"{shape}, study {study}, {count} peaks at level 1 against 2: {errors.min():+.1%} to {errors.max():+.1%}",
            flush=True,
        )


if __name__ == "__main__":
    for part in (pipe, cylinder, nozzle, refinement, random_shapes):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
