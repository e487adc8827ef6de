"""k-means, against scikit-learn and brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from ncfast import KMeans, from_sklearn


def blobs(rows=1500, features=5, centers=8, spread=2.0):
    return make_blobs(rows, features, centers=centers, cluster_std=spread, random_state=0)


@pytest.mark.parametrize(("features", "k"), [(1, 3), (5, 8), (37, 61)])  # The last uses bounds.
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("max_iter", [2, 300])
def test_matches_scikit_learn_from_a_given_start(features, k, weighted, max_iter):
    X, _ = blobs(features=features)
    weights = np.random.default_rng(0).integers(3, size=len(X)) if weighted else None
    start = X[:k] if weights is None else X[weights > 0][:k]
    settings = {"n_clusters": k, "init": start, "n_init": 1, "max_iter": max_iter}
    ours, theirs = (
        kind(**settings).fit(X, sample_weight=weights) for kind in (KMeans, cluster.KMeans)
    )
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(X[:99]) == pytest.approx(theirs.score(X[:99]))
    assert_allclose(ours.transform(X), cdist(X, ours.cluster_centers_), atol=1e-10)


def test_an_empty_cluster_moves_as_in_scikit_learn():
    X, _ = blobs()
    start = np.vstack([X[:4], np.full(5, 1e3)])
    ours, theirs = (kind(5, init=start, n_init=1).fit(X) for kind in (KMeans, cluster.KMeans))
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_starts_are_as_good_as_scikit_learns(init):
    X, _ = blobs(centers=25, spread=0.7)
    ours, theirs = (
        np.mean([kind(25, init=init, random_state=seed).fit(X).inertia_ for seed in range(8)])
        for kind in (KMeans, cluster.KMeans)
    )
    assert ours < 1.15 * theirs


@pytest.mark.parametrize(("dtype", "apart"), [("float32", 3e4), ("float64", 1e9)])
def test_winners_are_exact_in_tight_clusters_far_apart(dtype, apart):
    rng = np.random.default_rng(0)
    X = (rng.normal(scale=0.1, size=(3000, 7)) + apart * rng.integers(2, size=(3000, 1))).astype(
        dtype
    )
    model = KMeans(150, max_iter=8, random_state=0).fit(X)
    distances = cdist(X.astype(float), model.cluster_centers_)
    # Only the centres' own rounding, on the way back to the user's units, is allowed for.
    assert_allclose(
        distances[np.arange(len(X)), model.labels_], distances.min(1), atol=apart * 1e-15
    )
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_more_clusters_than_distinct_rows(dtype):
    X = np.repeat(np.random.default_rng(0).normal(size=(4, 3)), 25, axis=0).astype(dtype)
    model = KMeans(9, random_state=0).fit(X)
    assert model.converged_
    assert len(set(model.labels_)) == 4
    assert_allclose(model.cluster_centers_[model.labels_], X, atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_collinear_integers_give_one_partition_at_any_scale(seed):
    X = np.outer(np.arange(60) % 20, [1, 2, 3])
    small, plain, large = (KMeans(6, random_state=seed).fit_predict(X * s) for s in (1e-6, 1, 1e6))
    assert_array_equal(small, plain)
    assert_array_equal(large, plain)


def test_partial_fit_keeps_running_means():
    X, y = blobs(centers=3, spread=0.3)
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    model = KMeans(3, init=means + 0.5)
    for chunk in np.split(X + 0.0, 15):
        model.partial_fit(chunk)
    assert_allclose(model.cluster_centers_, means, atol=1e-10)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_stream_may_start_with_one_row(standardize):
    X, y = blobs(300, centers=3, spread=0.3)
    X = 1e3 * X + 1e6
    model = KMeans(3, standardize=standardize, random_state=0)
    for row in [*(X[y == k][0] for k in range(3)), *X]:
        model.partial_fit(row[None])
    assert adjusted_rand_score(y, model.predict(X)) == 1


def test_from_sklearn():
    X, _ = blobs()
    source = cluster.KMeans(6, random_state=0).fit(X)
    model = from_sklearn(source)
    assert_array_equal(model.predict(X), source.predict(X))
    assert_array_equal(model.labels_, source.labels_)
    assert_allclose(model.cluster_centers_, source.cluster_centers_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 21}, "n_samples=20 should be >= n_clusters=21"),
        ({"n_clusters": 0}, "n_clusters must be"),
        ({"init": np.zeros((3, 5))}, r"init has shape \(3, 5\), but needs shape \(8, 5\)"),
        ({"init": "best"}, "init must be one of 'k-means"),
        ({"algorithm": "quick"}, "algorithm must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**settings).fit(blobs(20)[0])


def test_starting_centres_in_another_column_order_are_refused():
    frame = pd.DataFrame({"a": [0.0, 1, 5, 6], "b": [9.0, 8, 1, 2]})
    assert list(KMeans(2, init=frame[::2]).fit_predict(frame)) == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="init has the feature names"):
        KMeans(2, init=frame[::2][["b", "a"]]).fit(frame)


@pytest.mark.parametrize("patience", [1, 3])
def test_single_warm_passes_converge_as_one_fit_does(patience):
    X, _ = blobs()
    settings = {"init": X[:8], "n_iter_no_change": patience}
    whole = KMeans(**settings).fit(X)
    steps = KMeans(**settings, max_iter=1, warm_start=True)
    assert any(steps.fit(X).converged_ for _ in range(300))
    assert steps.n_iter_ == whole.n_iter_
    assert_array_equal(steps.cluster_centers_, whole.cluster_centers_)


def test_a_categorical_column_is_refused_by_name():
    frame = pd.DataFrame({"size": np.arange(20.0), "colour": ["red", "blue"] * 10})
    with pytest.raises(ValueError, match="colour"):
        KMeans(2).fit(frame)


def test_centres_stay_the_means_of_their_rows_while_a_streams_scale_moves():
    X = np.random.default_rng(0).normal(size=(4000, 2))
    X[::2, 0] += 100
    X[:1500, 1] *= 1e-3
    model = KMeans(2, init=X[:2], standardize=True)
    for batch in np.split(X, 40):
        model.partial_fit(batch)
    assert 0.5 < model.input_scale_[1] < 1.1
    assert_allclose(model.cluster_centers_.mean(axis=0), X.mean(axis=0), atol=0.02)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_start_sees_rows_that_a_sample_would_miss(dtype):
    X = np.random.default_rng(0).normal(size=(200_000, 2)).astype(dtype)
    X[::2, 0] += 3000
    weights = np.ones(len(X))
    X[1], X[3], X[5], weights[5] = (1500, 2500), (1500, -2500), (0, 30), 1e4
    for seed in range(3):
        model = KMeans(5, random_state=seed).fit(X, sample_weight=weights)
        assert len(set(model.labels_[[0, 1, 3, 5, 7]])) == 5
    assert_array_equal(model.labels_, model.set_params(n_threads=1).fit(X, None, weights).labels_)
