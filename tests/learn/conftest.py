import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.preprocessing import scale


@pytest.fixture(scope="session")
def cancer():
    rows, benign = load_breast_cancer(return_X_y=True)
    return rows, 1 - benign


@pytest.fixture(scope="session")
def problems(cancer):
    """Standardised rows and targets, by their number of classes; 0 is a number."""
    sets = {2: cancer, 3: load_wine(return_X_y=True), 0: load_diabetes(return_X_y=True)}
    return {classes: (scale(rows), targets if classes else scale(targets)) for classes, (rows, targets) in sets.items()}


@pytest.fixture
def random():
    return np.random.default_rng(0)
