import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.morphology import disk

from morava.mammo.breast import TISSUE, Breast, isolate_breast
from morava.mammo.labelled import read_labelled
from morava.mammo.thesis.segmentation import Settings, candidates, denoised, equalised, opened
from morava.mammo.thesis.survey import MEDIANS, RADII, survey
from morava.mammo.thesis.training import Recipe, find_candidates, fit_segmenter, survey_set
from morava.mammo.thesis.truth import HitRule, Truth


def clouds(seed, size=70):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size, size + 9)), 2)
    return (128 + values / values.std() * 40).clip(0, 255).astype(np.uint8)


@given(st.integers(0, 999), st.integers(1, 9))
def test_opening_agrees_with_scipy(seed, radius):
    expected = ndimage.grey_opening(clouds(seed), footprint=disk(radius), mode="constant")
    np.testing.assert_array_equal(opened(clouds(seed), radius), expected)


@given(st.integers(0, 999), st.integers(1, 3))
def test_candidates_are_the_components_of_the_opened_threshold(seed, radius):
    greys = clouds(seed)
    labels, count = ndimage.label(ndimage.binary_opening(greys > greys.mean(), disk(radius)), np.ones((3, 3)))
    regions = candidates(Breast(greys, np.full_like(greys, TISSUE), np.eye(3), True), Settings(1, 0, 0, 0, radius, 3))
    assert len(regions) == count
    for region in regions:
        (label,) = set(labels[region.box][region.mask])
        assert label and region.mask.sum() == (labels == label).sum()


@pytest.mark.parametrize("rule", HitRule)
def test_a_survey_foretells_what_segmentation_gives(mias, rule):
    image = next(image for image in read_labelled(mias) if len(image.masses) == 2)
    breast = isolate_breast(image.read())
    truth = Truth(image, breast, rule)
    table = survey(breast, truth)
    for median, radius, level in [(0, 0, 190), (1, 3, 170), (2, 2, 200), (0, 5, 160)]:
        settings = Settings(0, 0, 0, level - 1, RADII[radius], MEDIANS[median])
        hits = truth.hits(candidates(denoised(equalised(breast), settings.median), settings))
        assert table.false_regions[median, radius, level] == (~hits.any(axis=1)).sum()
        assert hits.any(axis=0).sum() <= table.merit[median, radius, level] <= 2 * hits.any(axis=0).sum()


@pytest.mark.soak
def test_tuning_reaches_the_thesis_figures_under_its_protocol(mias):
    images, recipe = read_labelled(mias), Recipe(HitRule.OVERLAP, tissue_given=True)
    found = find_candidates(images, fit_segmenter(survey_set(images, recipe), recipe), recipe).summary()
    assert found["masses"] == 92 and found["found"] >= 84 and found["false_regions"] <= 4.14
