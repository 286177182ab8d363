import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats
from skimage.feature import graycomatrix, local_binary_pattern

from morava.mammo.features import FEATURE_NAMES, cooccurrence, intensity, patterns, region_features, runs
from morava.mammo.regions import Region, regions_from_bytes, regions_to_bytes
from rigs.phantoms import phantom

IBSI = """glcm_autocorrelation cm_autocorrelation, glcm_contrast cm_contrast, glcm_correlation cm_correlation,
    glcm_cluster_prominence cm_cluster_prominence, glcm_cluster_shade cm_cluster_shade,
    glcm_dissimilarity cm_dissimilarity, glcm_energy cm_uniformity, glcm_entropy cm_joint_entropy,
    glcm_homogeneity cm_inverse_difference_moment, glcm_maximum_probability cm_joint_maximum,
    glcm_variance cm_joint_variance, glcm_sum_average cm_sum_average, glcm_sum_variance cm_sum_variance,
    glcm_sum_entropy cm_sum_entropy, glcm_difference_variance cm_difference_variance,
    glcm_difference_entropy cm_difference_entropy, glcm_information_correlation_1 cm_information_corr_1,
    glcm_information_correlation_2 cm_information_corr_2,
    glcm_inverse_difference_normalised cm_inverse_difference_normalised,
    glcm_inverse_difference_moment_normalised cm_inverse_difference_moment_normalised,
    gldm_contrast cm_contrast, gldm_entropy cm_difference_entropy, gldm_mean cm_difference_average,
    gldm_homogeneity cm_inverse_difference_moment,
    glrlm_sre rlm_short_runs_emphasis, glrlm_lre rlm_long_runs_emphasis, glrlm_gln rlm_grey_level_non_uniformity,
    glrlm_rln rlm_run_length_non_uniformity, glrlm_rp rlm_run_percentage, glrlm_lgre rlm_low_grey_level_run_emphasis,
    glrlm_hgre rlm_high_grey_level_run_emphasis, glrlm_srlge rlm_short_run_low_grey_level_emphasis,
    glrlm_srhge rlm_short_run_high_grey_level_emphasis, glrlm_lrlge rlm_long_run_low_grey_level_emphasis,
    glrlm_lrhge rlm_long_run_high_grey_level_emphasis"""


def boxes(low, high, least=1):
    return arrays(
        np.uint8, array_shapes(min_dims=2, max_dims=2, min_side=least, max_side=12), elements=st.integers(low, high)
    )


def test_there_are_106_names_in_the_thesis_order():
    assert len(set(FEATURE_NAMES)) == 106
    firsts = [FEATURE_NAMES[number - 1] for number in (1, 11, 12, 32, 37, 48)]
    assert firsts == ["min", "size", "glcm_autocorrelation", "gldm_contrast", "glrlm_sre", "lbp_00"]


def test_textures_reproduce_the_ibsi_reference_values(data):
    voxels = np.loadtxt(data / "tables/ibsi/phantom_voxels.csv", int, delimiter=",", skiprows=1)
    volume = np.zeros(voxels[:, :3].max(axis=0) + 1, np.uint8)
    volume[tuple(voxels[:, :3].T)] = voxels[:, 3] * voxels[:, 4]
    slices = [np.hstack([cooccurrence.measures(cooccurrence.matrices(s, 6)), runs.measures(s, 6)]) for s in volume]
    ours = dict(zip(cooccurrence.NAMES + runs.NAMES, np.mean(slices, axis=(0, 1)), strict=True))
    with (data / "tables/ibsi/reference_values.csv").open() as file:
        reference = {row["tag"]: row["value"] for row in csv.DictReader(file) if row["aggregation"] == "2D, averaged"}
    for name, tag in map(str.split, IBSI.split(",")):
        assert float(f"{ours[name]:.3g}") == float(reference[tag]), name


@given(boxes(1, 8))
def test_pair_counts_agree_with_scikit_image(levels):
    theirs = graycomatrix(levels - 1, [1], np.pi / 4 * np.array([0, 3, 2, 1]), 8, symmetric=True)[:, :, 0]
    np.testing.assert_array_equal(cooccurrence.matrices(levels, 8), theirs.transpose(2, 0, 1))


@given(boxes(0, 3))
def test_runs_cover_each_pixel_once_in_every_direction(levels):
    counts = runs.matrices(levels, 3)
    covered = counts @ np.arange(1, counts.shape[2] + 1)
    np.testing.assert_array_equal(covered, [np.bincount(levels.ravel(), minlength=4)[1:]] * 4)
    np.testing.assert_array_equal(runs.matrices(levels[::-1], 3), counts[[0, 3, 2, 1]])


@given(boxes(98, 102, least=3) | st.just(phantom()))
def test_patterns_agree_with_scikit_image(pixels):
    theirs = local_binary_pattern(pixels, 8, 1, "nri_uniform")[1:-1, 1:-1]
    np.testing.assert_array_equal(patterns.BIN_OF_CODE[patterns.codes(pixels)], theirs)


@given(boxes(0, 255).filter(np.ptp))
def test_statistics_agree_with_scipy(pixels):
    values = np.sort(pixels.ravel()).astype(float)
    expected = [values.min(), values.max(), values.mean(), values.std(), np.median(values), np.ptp(values)]
    expected += [stats.mode(values).mode, values[len(values) // 2 :].mean(), stats.skew(values), stats.kurtosis(values)]
    ours = intensity.statistics(pixels, np.ones(pixels.shape, bool))
    assert ours == pytest.approx([*expected, values.size], abs=1e-9)


@given(boxes(0, 255))
def test_any_region_has_finite_features_and_survives_the_wire(pixels):
    (region,) = regions_from_bytes(regions_to_bytes([Region(0, 0, pixels >= np.median(pixels))]))
    np.testing.assert_array_equal(region.mask, pixels >= np.median(pixels))
    assert np.isfinite(region_features(pixels, [region])).all()
