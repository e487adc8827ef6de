"""A map's scaling, its clusters and outlier scores, and supervised maps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.metrics import adjusted_rand_score, f1_score

from ncfast import SOM, Autoencoder, SOMClassifier, SOMRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def spectra():
    bands = np.exp(-(((np.arange(200) - np.array([[40], [120]])) / 15) ** 2)) + 1e-3
    return np.random.default_rng(0).random((80, 2)) @ bands


@pytest.mark.parametrize(
    ("load", "mixed"),
    [
        (lambda: load_wine().data, True),
        (lambda: load_breast_cancer().data, True),
        (lambda: load_iris().data, False),
        (lambda: load_digits().data, False),
        (spectra, False),
        (lambda: load_iris().data * [1, 0.1, 1, 1], False),
    ],
)
def test_only_columns_in_different_units_are_standardised(load, mixed):
    X = load()
    scale = SOM((2, 3)).fit(X).input_scale_
    if mixed:
        assert_allclose(np.log(scale / X.std(axis=0)), 0, atol=0.8)
    else:
        assert_array_equal(scale, 1)
    assert_array_equal(SOM((2, 3), standardize=False).fit(X).input_scale_, 1)


def test_a_wild_cell_does_not_erase_its_column_and_a_stream_finds_its_units(rng):
    X = rng.normal(size=(500, 3)) * [1, 100, 1]
    stream = SOM((2, 3))
    for rows in np.split(X, [1, 2, 50]):
        stream.partial_fit(rows)
    X[9, 0] = -9999
    for som in (SOM((2, 3)).fit(X), stream):
        assert_allclose(som.input_scale_, [1, 100, 1], 0.15)


@pytest.mark.parametrize("layers", [None, [1, 3]])
def test_weights_are_factors_on_squared_differences(rng, layers):
    X = rng.normal(size=(200, 4)) * [1, 2, 3, 4]
    weights = np.array([3, 0.5] if layers else [3, 0.5, 0, 1])
    factors = weights
    if layers:
        variances = np.add.reduceat(X.var(axis=0), [0, 1])
        factors = np.repeat(weights * variances.mean() / variances, layers)
    som = SOM((3, 4), feature_weights=weights, layers=layers).fit(X)
    plain = SOM((3, 4), standardize=False).fit(X * np.sqrt(factors))
    assert_array_equal(som.predict(X), plain.predict(X * np.sqrt(factors)))
    assert_allclose(som.codebook_ * np.sqrt(factors), plain.codebook_, atol=1e-8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": [1, 2]}, "sum to 3, but X has 4"),
        ({"feature_weights": [1, 2]}, "2 values, but there are 4 features"),
        ({"feature_weights": [1], "layers": [2, 2]}, "there are 2 layers"),
        ({"feature_weights": [0, 0, 0, 0]}, "all be zero"),
        ({"target_weight": 1}, "target_weight"),
    ],
)
def test_bad_weights_are_refused(rng, settings, message):
    with pytest.raises(ValueError, match=message):
        SOMRegressor(**settings).fit(rng.normal(size=(20, 4)), np.arange(20))


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_clusters_are_populations_and_not_outliers(rng, algorithm):
    y = np.arange(900) % 3
    X = rng.standard_t(3, size=(900, 4)) + 7 * np.eye(4)[y]
    som = SOM(algorithm=algorithm, random_state=0).fit(X)
    for n_clusters in (3, range(1, 9)):
        assert adjusted_rand_score(y, som.map_units(X, som.cluster_units(n_clusters))) > 0.85


def test_one_gaussian_is_one_cluster(rng):
    assert SOM().fit(rng.normal(size=(1000, 5))).cluster_units(range(1, 6)).max() == 0


def test_a_rare_population_gets_its_own_cluster(rng):
    y = np.repeat(range(4), [6000, 4000, 2000, 30])
    X = 0.5 * rng.normal(size=(len(y), 8)) + 4 * np.eye(8)[y]
    som = SOM((8, 8)).fit(X)
    found = som.map_units(X, som.cluster_units(4))
    assert f1_score(y == 3, found == found[-1]) > 0.9


def test_ward_linkage_counts_each_row_at_its_unit(rng):
    X = rng.normal(size=(300, 3))
    som = SOM((3, 4), tol=0, max_iter=60, decay_passes=5).fit(X)
    expected = cut_tree(linkage(som.codebook_[som.predict(X)], "ward"), 4).ravel()
    assert adjusted_rand_score(expected, som.map_units(X, som.cluster_units(4, "ward"))) == 1
    with pytest.raises(ValueError, match="method"):
        som.cluster_units(2, "single")


def test_a_row_with_no_data_is_mapped_to_a_missing_value(rng):
    X = rng.normal(size=(30, 2))
    som = SOM(3).fit(X)
    rows = np.r_[som.codebook_[[2, 0]], [[np.nan, np.nan]]]
    assert_array_equal(som.map_units(rows, [5, 6, 7]), [7, 5, np.nan])
    assert som.map_units(rows, ["a", "b", "c"]).tolist() == ["c", "a", None]
    with pytest.raises(ValueError, match="3 units"):
        som.map_units(X, [1, 2])


def test_outlier_scores_are_minus_the_errors(rng):
    X = rng.normal(size=(100, 3)) * [1, 2, 3]
    som = SOM((3, 4)).fit(X)
    assert_allclose(som.score_samples(X), -cdist(X, som.codebook_).min(axis=1))
    assert np.isnan(som.score_samples(X[:1] * np.nan)).all()
    coder = Autoencoder(1, hidden_layer_sizes=(), solver="lbfgs", alpha=0, random_state=0).fit(X)
    errors = (X - coder.reconstruct(X)) / coder.input_scale_
    assert_allclose(coder.score_samples(X), -np.mean(errors**2, axis=1))


def test_a_large_table_does_not_settle_for_long(rng):
    som = SOM(dtype="float32").fit(rng.normal(size=(200_000, 3)))
    assert som.converged_
    assert som.n_iter_ * len(som.codebook_) < 30_000


@pytest.mark.parametrize("make", [SOMClassifier, SOMRegressor])
def test_a_supervised_map_is_a_map_of_the_stacked_columns(rng, make):
    X = rng.normal(size=(150, 3)) * [1, 2, 3]
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    targets = np.eye(3)[y] if make is SOMClassifier else y[:, None]
    factor = np.sqrt(0.3 / 0.7 * X.var(axis=0).sum() / targets.var(axis=0).sum())
    stacked = SOM((4, 5), standardize=False).fit(np.c_[X, factor * targets]).codebook_
    model = make((4, 5), target_weight=0.3).fit(X, y)
    assert_allclose(model.som_.codebook_, stacked[:, :3], atol=1e-8)
    assert_allclose(model.unit_values_, stacked[:, 3:] / factor, atol=1e-8)

    rows = np.r_[X + 0.1, np.full((1, 3), np.nan)]
    weights = cdist(rows[:-1], stacked[:, :3]) ** -8
    expected = weights @ model.unit_values_ / weights.sum(axis=1, keepdims=True)
    answer = model.predict_proba(rows) if make is SOMClassifier else model.predict(rows)[:, None]
    assert_allclose(answer, np.r_[expected, [targets.mean(axis=0)]], atol=1e-8)


def test_the_default_classifier_takes_raw_columns():
    X, y = load_wine(return_X_y=True, as_frame=True)
    model = SOMClassifier().fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.92
    assert list(model.som_.feature_names_in_) == list(X.columns)
