"""Each equation against an analytic or manufactured solution, and what must hold whatever the coefficients."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad, solve_ivp
from scipy.optimize import brentq
from scipy.special import iv, ivp, jv, jvp, kv, kvp, yv, yvp

from morava.optimize.variables import Space
from morava.plaque.coefficients import RANGES, Coefficients
from morava.plaque.filtration import MOBILITY_MM2_PA_S, filtrate
from morava.plaque.inflammation import DAY_S, Inflammation
from morava.plaque.layer import DEPTH_MM, DIFFUSIVITY_MM2_S, Layer, wall_layer
from morava.plaque.ldl import transport
from morava.plaque.volumes import Fluxes
from morava.plaque.wall import Wall

INNER, OUTER, LENGTH = 1.5, 2.0, 3.0
WAVE = np.pi / LENGTH
USUAL = Coefficients()


def pipe(along, around, across, length=LENGTH):
    """The wall, and the position and angle of its columns."""
    places, angles = np.meshgrid(*((np.arange(count) + 0.5) / count for count in (along, around)), indexing="ij")
    wall = Wall.between(INNER, OUTER, np.full((along, around), length / along), across)
    return wall, places * length, angles * 2 * np.pi


def pattern(places, angles):
    return (np.cos(WAVE * places) * np.cos(angles))[..., None]


def assert_order(error_of, sizes, order):
    errors = [error_of(size) for size in sizes]
    assert np.log2(errors[-2] / errors[-1]) == pytest.approx(order, abs=0.2), errors


def test_darcy_flow_is_of_second_order():
    conductivity = USUAL.hydraulic_conductivity_mm_s_pa

    def error(count):
        wall, places, angles = pipe(count, count, count)
        slope = MOBILITY_MM2_PA_S * WAVE / conductivity
        membrane = [
            iv(1, WAVE * INNER) - slope * ivp(1, WAVE * INNER),
            kv(1, WAVE * INNER) - slope * kvp(1, WAVE * INNER),
        ]
        first, second = np.linalg.solve([membrane, [iv(1, WAVE * OUTER), kv(1, WAVE * OUTER)]], [1, 0])
        exact = (first * iv(1, WAVE * wall.centres_mm) + second * kv(1, WAVE * wall.centres_mm)) * pattern(
            places, angles
        )
        return np.abs(filtrate(wall, pattern(places, angles)[..., 0], conductivity).pressure_pa - exact).max()

    assert_order(error, (16, 32), 2)


def test_ldl_in_the_wall_and_its_kedem_katchalsky_flux_are_of_second_order():
    permeability, pressure, of = 1e-6, 13_332.0, USUAL
    resistance = 1 / of.hydraulic_conductivity_mm_s_pa + INNER * np.log(OUTER / INNER) / MOBILITY_MM2_PA_S
    speed, diffusivity = pressure / resistance, of.wall_diffusivity_mm2_s
    order, decay = of.solute_lag * speed * INNER / diffusivity / 2, np.sqrt(of.ldl_consumption_per_s / diffusivity)
    mix = iv(order - 1, decay * OUTER) / kv(order - 1, decay * OUTER)

    def shape(radius):
        return radius**order * (iv(order, decay * radius) + mix * kv(order, decay * radius))

    slope = decay * INNER**order * (iv(order - 1, decay * INNER) - mix * kv(order - 1, decay * INNER)) / shape(INNER)
    inside = brentq(
        lambda c: (
            permeability * (1 - c)
            + (1 - of.reflection) * speed * (1 - c) / -np.log(c)
            - c * (of.solute_lag * speed - diffusivity * slope)
        ),
        1e-6,
        0.9,
    )

    def error(count):
        wall, places, _ = pipe(3, 3, count)
        stirred = Layer(Fluxes.diffusive(np.zeros((3, 3, 3, 1))), *np.full((2, 3, 3, 1), 1e3))
        filtration = filtrate(wall, np.full_like(places, pressure), of.hydraulic_conductivity_mm_s_pa)
        found = transport(wall, stirred, filtration, np.full_like(places, permeability), of)
        return np.abs(found.wall - inside * shape(wall.centres_mm) / shape(INNER)).max()

    assert_order(error, (12, 24), 2)


def at_a_sealed_wall(wall, shear_rate, speed, cells):
    """The excess of LDL at the endothelium."""
    layer = wall_layer(wall, np.array(shear_rate), speed * wall.areas_mm2[..., 0], cells)
    return layer.fluxes.solve(layer.to_core, layer.from_core, np.ones_like(layer.to_core), 1e-12)[..., -1] - 1


def test_ldl_along_the_lumen_is_of_first_order():
    """Against Leveque's solution for a wall of constant flux, at the last column."""

    def error(count):
        wall, places, _ = pipe(count, 3, 1, length=20)
        excess = at_a_sealed_wall(wall, [np.full_like(places, 300), 0 * places], 1e-8, 300)
        return abs(excess[-1, 0] / (1.53611e-8 * np.cbrt(places[-1, 0] / 300 / DIFFUSIVITY_MM2_S**2)) - 1)

    assert_order(error, (16, 32), 1)


@pytest.mark.parametrize("direction", ["along", "round"])
def test_ldl_across_the_layer_is_of_second_order(direction):
    """Where the flow parts from a line on the wall, the layer has the same thickness everywhere."""
    speed, parting = 2e-5, 20.0
    depth = quad(lambda y: np.exp(-(speed * y + parting * y**3 / 6) / DIFFUSIVITY_MM2_S), 0, DEPTH_MM)[0]
    exact = 1 / (1 - speed * depth / DIFFUSIVITY_MM2_S) - 1

    def error(count):
        wall, places, angles = pipe(8, 3, 1) if direction == "along" else pipe(3, 4 * count, 1)
        shear = [parting * (places - LENGTH / 2), 0 * places]
        if direction == "round":
            shear = [0 * places, parting * INNER * np.sin(angles)]
        return abs(at_a_sealed_wall(wall, shear, speed, count)[2, 0] - exact)

    assert_order(error, (24, 48), 2)


def test_oxidised_ldl_is_of_second_order_in_space():
    of, quarter = Coefficients(ingestion_per_day=0), np.pi / 2 / (OUTER - INNER)

    def error(count):
        wall, places, angles = pipe(count, count, count)
        radii, wave = wall.centres_mm, pattern(places, angles) / 2
        profile, slope = np.cos(quarter * (radii - INNER)), -quarter * np.sin(quarter * (radii - INNER))
        laplacian = (slope / radii - quarter**2 * profile) * (1 + wave) - (WAVE**2 + radii**-2) * profile * wave
        steady = Inflammation(wall, -of.wall_diffusivity_mm2_s * DAY_S * laplacian, of, days=1e9)
        amounts, _ = steady.step(np.zeros((3, *radii.shape)))
        return np.abs(amounts[0] / wall.volumes_mm3 - profile * (1 + wave)).max()

    assert_order(error, (16, 32), 2)


@pytest.mark.parametrize("species", [1, 2], ids=["macrophages", "cytokines"])
def test_the_diffusion_of_cells_and_signals_is_of_second_order_in_space(species):
    """A mode of the sealed annulus, over one step, whose own damping is known."""
    root = brentq(lambda k: jvp(1, k * INNER) * yvp(1, k * OUTER) - jvp(1, k * OUTER) * yvp(1, k * INNER), 5, 8)
    of, days = Coefficients(macrophage_diffusivity_mm2_s=1e-8, cytokine_diffusivity_mm2_s=2e-8), 30
    spread = 1 + days * DAY_S * 1e-8 * species * (root**2 + WAVE**2)
    decay = 1 + days * of.cytokine_decay_per_day * (species == 2)

    def error(count):
        wall, places, angles = pipe(count, count, count)
        radial = jv(1, root * wall.centres_mm) * yvp(1, root * INNER) - yv(1, root * wall.centres_mm) * jvp(
            1, root * INNER
        )
        mode, amounts = 10 * radial * pattern(places, angles), np.zeros((3, count, count, count))
        amounts[species] = (1 + mode) * wall.volumes_mm3
        later, _ = Inflammation(wall, np.zeros_like(mode), of, days).step(amounts)
        return np.abs(later[species] / wall.volumes_mm3 * decay - (1 + mode / spread)).mean()

    assert_order(error, (16, 32), 2)


def test_the_three_reactions_are_of_first_order_in_time():
    of, supply, days = USUAL.model_copy(update={"wall_diffusivity_mm2_s": 0}), 0.3, 4

    def rates(_, state):
        oxidised, macrophages, cytokines, _ = state
        eaten = of.ingestion_per_day * oxidised * macrophages
        alarm = of.detection_per_day * max(oxidised - of.oxidised_threshold, 0)
        signal = eaten + alarm - of.cytokine_decay_per_day * cytokines
        return supply - eaten, cytokines / (1 + cytokines) - eaten, signal, eaten

    exact = solve_ivp(rates, (0, days), [0, 0, 0, 0], "LSODA", rtol=1e-10, atol=1e-12).y[:, -1]

    def error(steps):
        wall = pipe(3, 3, 2)[0]
        model, amounts, eaten = (
            Inflammation(wall, np.full((3, 3, 2), supply), of, days / steps),
            np.zeros((3, 3, 3, 2)),
            0,
        )
        for _ in range(steps):
            amounts, ingested = model.step(amounts)
            eaten += ingested
        return np.abs(np.array([*amounts, eaten]) / wall.volumes_mm3 - exact[:, None, None, None]).max()

    assert_order(error, (40, 80), 1)


def test_tissue_swells_into_the_lumen_by_its_gain():
    wall = pipe(4, 6, 3)[0]
    gain = np.random.default_rng(0).random((4, 6, 3)) * wall.volumes_mm3
    later = wall.swollen(gain)
    assert later.volumes_mm3 == pytest.approx(wall.volumes_mm3 + gain)
    assert later.radii_mm[..., -1] == pytest.approx(OUTER)
    assert (wall.lumen_area_mm2 - later.lumen_area_mm2) * LENGTH / 4 == pytest.approx(gain.sum(axis=(1, 2)))


@settings(max_examples=25)
@given(st.lists(st.floats(0, 1), min_size=16, max_size=16), st.integers(0, 2**16))
def test_ldl_is_conserved_and_nothing_is_negative_in_any_flow(genes, seed):
    space, random = Space(RANGES), np.random.default_rng(seed)
    of = Coefficients(**dict(zip(RANGES, space.decode(np.array(genes)), strict=True)))
    wall = pipe(6, 6, 5, length=8)[0]
    wall = wall.swollen(random.random((6, 6, 1)) * wall.volumes_mm3 / 2)
    filtration = filtrate(wall, random.uniform(1e4, 1.5e4, (6, 6)), of.hydraulic_conductivity_mm_s_pa)
    layer = wall_layer(wall, random.normal(30, 100, (2, 6, 6)), filtration.entering, 10)
    permeability = random.uniform(0, 1e-5, (6, 6))
    ldl = transport(wall, layer, filtration, permeability, of)

    assert filtration.leaving.sum() == pytest.approx(filtration.entering.sum(), rel=1e-5)
    left_the_blood = np.sum(layer.from_core - layer.to_core * ldl.layer)
    consumed = np.sum(of.ldl_consumption_per_s * wall.volumes_mm3 * ldl.wall)
    kept = consumed + np.sum(of.solute_lag * filtration.leaving * ldl.wall[..., -1])
    assert (left_the_blood, kept) == pytest.approx((ldl.uptake_mm3_s.sum(),) * 2, rel=1e-3)
    outside, inside = ldl.layer[..., -1], ldl.inside
    dragged = (1 - of.reflection) * filtration.entering * (outside - inside) / np.log(outside / inside)
    assert ldl.uptake_mm3_s == pytest.approx(
        permeability * wall.areas_mm2[..., 0] * (outside - inside) + dragged, rel=1e-3
    )

    model, amounts = Inflammation(wall, of.ldl_consumption_per_s * DAY_S * ldl.wall, of, 200), np.zeros((3, 6, 6, 5))
    for _ in range(3):
        amounts, ingested = model.step(amounts)
        assert min(each.min() for each in (ldl.layer, ldl.wall, amounts, ingested)) >= 0


@pytest.mark.parametrize("detection", [50, 1e3, 1e4])
def test_oxidised_ldl_is_conserved_however_sharp_its_threshold(detection):
    wall, of = pipe(6, 6, 6, length=8)[0], Coefficients(detection_per_day=detection)
    supply = np.random.default_rng(0).uniform(0, 1, (6, 6, 6))
    model, amounts = Inflammation(wall, supply, of, 60), np.zeros((3, 6, 6, 6))
    for _ in range(3):
        held, (amounts, ingested) = amounts[0].sum(), model.step(amounts)
        outermost = (amounts[0] / wall.volumes_mm3)[..., -1]
        leaked = 60 * DAY_S * of.wall_diffusivity_mm2_s * np.sum(wall.outer_conductance_mm * outermost)
        assert ingested.sum() > leaked / 10
        assert amounts[0].sum() - held + ingested.sum() + leaked == pytest.approx(
            60 * np.sum(supply * wall.volumes_mm3), rel=2e-3
        )


def test_without_filtration_no_flow_changes_ldl():
    wall = pipe(6, 6, 1)[0]
    shear = np.random.default_rng(0).normal(0, 200, (2, 6, 6))
    assert np.abs(at_a_sealed_wall(wall, shear, 0, 10)).max() < 1e-10
