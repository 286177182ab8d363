import numpy as np
import pytest

from morava.optimize import Problem, minimize
from morava.optimize.breeding import Breeder, Population
from morava.optimize.cellular import neighbours
from morava.optimize.crossover import CROSSOVERS
from morava.optimize.genetic import next_generation
from morava.optimize.islands import migrate
from morava.optimize.mutation import MUTATIONS
from morava.optimize.options import Options
from morava.optimize.selection import cost_weights, rank_weights, select
from morava.optimize.strategy import Search

COSTS = np.array([0.35, 0.62, 0.75, 0.92, 0.99, 1.3, 1.4, 2.0])


def search(**options):
    return Search(Problem(bounds=[(0, 1)] * 6).space, Options(**options), np.random.default_rng(0), 1000)


def crossed(name, pairs=500):
    fitter, weaker = np.full((pairs, 6), 0.5), np.full((pairs, 6), 0.25)
    return CROSSOVERS[name](fitter, weaker, np.array([fitter[0], weaker[0]]), np.random.default_rng(0))


def test_roulette_weights_are_those_of_the_thesis():
    assert cost_weights(COSTS[:4], 0.99) == pytest.approx([0.485, 0.280, 0.182, 0.053], abs=5e-4)
    assert rank_weights(4) == pytest.approx([0.4, 0.3, 0.2, 0.1])


@pytest.mark.parametrize(
    ("selection", "shares"),
    [
        ("top-down", [0.25] * 4),
        ("random", [0.25] * 4),
        ("roulette-cost", [0.485, 0.280, 0.182, 0.053]),
        ("roulette-rank", [0.4, 0.3, 0.2, 0.1]),
        ("tournament", [7 / 16, 5 / 16, 3 / 16, 1 / 16]),
    ],
)
def test_each_selection_picks_mates_as_often_as_theory_says(selection, shares):
    mates = select(COSTS, 4, 20_000, search(selection=selection))
    assert np.bincount(mates.ravel()) / mates.size == pytest.approx(shares, abs=0.01)
    if selection == "top-down":
        assert mates[:, :2].T.tolist() == [[0, 1], [2, 3]]


@pytest.mark.parametrize(("name", "changes"), [("one-point", {1}), ("two-point", {1, 2}), ("uniform", set(range(6)))])
def test_swapping_crossovers_deal_out_the_parents_genes(name, changes):
    first, second = crossed(name)
    assert (first + second == 0.75).all() and set(first.ravel()) == {0.25, 0.5}
    assert set(np.count_nonzero(np.diff(first), axis=1)) == changes


def test_blending_crossovers_follow_their_formulas():
    between = crossed("arithmetic")
    assert between.sum(axis=0) == pytest.approx(0.75) and between.min() >= 0.25 and between.max() <= 0.5
    assert crossed("linear")[:, 0, 0].tolist() == [0.375, 0.625, 0.125]
    beyond = crossed("heuristic")
    assert 0.5 <= beyond.min() < 0.51 and 0.74 < beyond.max() <= 0.75 and not np.ptp(beyond, axis=2).any()
    first = crossed("differential")[0]
    taken = np.abs(first[first != 0.5] - 0.25) / 0.25
    assert (first != 0.5).any(axis=1).all() and ((taken == 0) | ((taken >= 0.3) & (taken <= 0.9))).all()


def test_of_wrights_three_children_the_best_two_live():
    breeder = Breeder(search(crossover="linear", mutation_rate=0))
    pool = Population(np.array([[0.5] * 6, [0.25] * 6]), np.array([1.0, 2.0]))
    breeding = breeder.children(pool, np.array([[0], [1]]), 2)
    tried = next(breeding)
    with pytest.raises(StopIteration) as end:
        breeding.send(tried[:, 0])
    assert len(tried) == 3 and end.value.value.costs.tolist() == [0.125, 0.375]


def test_mutations_follow_their_formulas():
    genes = np.full(20_000, 0.3)

    def mutated(name, progress=0):
        return MUTATIONS[name](genes, progress, search(mutation_scale=0.05))

    assert set(mutated("boundary")) == {0, 1}
    assert np.quantile(mutated("uniform"), [0.1, 0.9]) == pytest.approx([0.1, 0.9], abs=0.01)
    assert (mutated("gaussian").mean(), mutated("gaussian").std()) == pytest.approx((0.3, 0.05), abs=0.002)
    spreads = [mutated("non-uniform", progress).std() for progress in (0, 0.5, 1)]
    assert spreads[0] > 4 * spreads[1] > spreads[2] == pytest.approx(0, abs=1e-12)
    assert MUTATIONS["bit-flip"](np.array([True, False]), 0, None).tolist() == [False, True]


def test_gray_coded_bits_stand_for_the_middles_of_equal_steps():
    breeder = Breeder(search(bits=2))
    genomes = breeder.genomes(np.array([[0, 0.3, 0.6, 0.9, 1, 0.5]]))
    assert genomes.astype(int).reshape(6, 2).tolist() == [[0, 0], [0, 1], [1, 1], [1, 0], [1, 0], [1, 1]]
    assert breeder.genes(genomes).tolist() == [[0.125, 0.375, 0.625, 0.875, 0.875, 0.625]]


@pytest.mark.parametrize(
    ("options", "parents", "survivors"),
    [({}, 4, 4), ({"keep": 0.25}, 2, 2), ({"threshold": 0.8}, 3, 3), ({"elite": 1}, 4, 1), ({"elite": 0}, 4, 0)],
)
def test_only_the_kept_mate_and_only_the_elite_survives(options, parents, survivors):
    breeder = Breeder(search(selection="top-down", crossover="uniform", mutation_rate=0, **options))
    breeding = next_generation(Population(np.tile(COSTS[:, None], 6) / 2, COSTS)[::-1], breeder)
    children = next(breeding)
    with pytest.raises(StopIteration) as end:
        breeding.send(np.full(len(children), 9.0))
    assert set(children.ravel()) == set(COSTS[:parents] / 2)
    assert end.value.value.costs.tolist() == [*COSTS[:survivors], *[9] * (8 - survivors)]


def islands_after(turn=1, **options):
    """Each member's cost is ten times its island plus its rank."""
    populations = [Population(np.zeros((6, 6)), 10.0 * island + np.arange(6)) for island in range(4)]
    return [population.costs for population in migrate(populations, turn, search(**options))]


def test_clones_of_the_best_replace_the_worst_of_the_next_island():
    assert islands_after()[1].tolist() == [10, 11, 12, 13, 0, 1]


@pytest.mark.parametrize("emigrants", ["best", "random"])
@pytest.mark.parametrize(("topology", "routes"), [("ring", 4), ("star", 6), ("complete", 12), ("random", 12)])
def test_migrants_that_move_are_neither_lost_nor_doubled_and_follow_the_topology(topology, routes, emigrants):
    moving, used = search(topology=topology, migration="move", emigrants=emigrants), set()
    populations = [Population(np.zeros((6, 6)), 10.0 * island + np.arange(6)) for island in range(4)]
    for turn in range(30):
        after = [population.costs for population in migrate(populations, turn, moving)]
        assert sorted(np.concatenate(after)) == sorted(np.concatenate([each.costs for each in populations]))
        used |= {(cost // 10, island) for island, costs in enumerate(after) for cost in costs if cost // 10 != island}
    assert len(used) == routes


def test_cells_have_four_or_eight_mutual_neighbours():
    assert sorted(neighbours(25, "von-neumann")[12]) == [7, 11, 13, 17]
    around = neighbours(23, "moore")
    assert all(len(set(row)) == 8 and all(cell in around[other] for other in row) for cell, row in enumerate(around))


@pytest.mark.parametrize("algorithm", ["ga", "async-ga", "island-ga", "cellular-ga", "memetic"])
@pytest.mark.parametrize(
    "options",
    [{"crossover": name} for name in CROSSOVERS]
    + [{"mutation": name} for name in MUTATIONS if name != "bit-flip"]
    + [{"bits": 10, "crossover": name} for name in ("one-point", "two-point")],
    ids=str,
)
def test_every_operator_works_in_every_model(algorithm, options):
    fields = {"bounds": [(-5, 5)] * 3, "algorithm": algorithm, "options": options, "evaluations": 400}
    best = minimize(lambda x: float(x @ x), **fields)
    assert best.best_value < 1.5 and not best.failed
