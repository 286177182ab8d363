"""`morava warm`."""

from morava_services.cli.terminal import progress


def warm() -> None:
    """Compile the hot loops now, so that no first use waits for that. It takes about a minute, once."""
    for step in progress([_learners, _flow, _surfaces, _plaque], "Parts to compile"):
        step()


def _learners() -> None:
    import numpy as np

    from morava.learn.c45 import C45Tree
    from morava.learn.extreme import InformationExtreme

    rows = np.random.default_rng(0).normal(size=(40, 3))
    labels = (rows[:, 0] > 0).astype(int)
    InformationExtreme().fit(rows, labels)
    C45Tree().fit(rows, labels).predict(rows)


def _flow() -> None:
    from morava.flow.warming import compile_loops

    compile_loops()


def _surfaces() -> None:
    from morava.flow.surfaces.remeshing import compile_loops

    compile_loops()


def _plaque() -> None:
    from morava.plaque.warming import compile_loops

    compile_loops()
