"""Gaussian mixtures, against scikit-learn, a NumPy twin and known distributions."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose, assert_equal
from scipy.stats import multivariate_normal, norm
from sklearn.metrics import adjusted_rand_score
from sklearn.naive_bayes import GaussianNB

import ncfast
from ncfast import GaussianMixture, GaussianMixtureClassifier, plot
from reference import mixture as twin

each_type = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])
peer_may_not_converge = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
ATTRIBUTES = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]


def blobs(rows=300, features=5, count=3, apart=2.0, seed=0):
    """Correlated clusters, in columns of unequal scale."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % count
    mixing = np.eye(features) + rng.normal(size=(count, features, features)) / (2 * features**0.5)
    X = np.einsum("ni,nij->nj", rng.normal(size=(rows, features)), mixing[y])
    X += apart * rng.normal(size=(count, features))[y]
    return X * np.linspace(1, 3, features) + 10, y


def with_missing(X, share=0.25):
    missing = np.random.default_rng(1).uniform(size=X.shape) < share
    missing[missing.all(axis=1), 0] = False
    return np.where(missing, np.nan, X)


def start(X, kind, count=3):
    eye = np.eye(X.shape[1]) / 9
    precisions = {
        "full": np.array([eye] * count),
        "tied": eye,
        "diag": np.full((count, len(eye)), 1 / 9),
        "spherical": np.full(count, 1 / 9),
    }
    return {
        "n_components": count,
        "covariance_type": kind,
        "weights_init": np.full(count, 1 / count),
        "means_init": X[:count],
        "precisions_init": precisions[kind],
        "tol": 0,
    }


def assert_same_model(model, peer, X, tolerance):
    for name in [*ATTRIBUTES, "lower_bound_", "lower_bounds_", "n_iter_"]:
        assert np.shape(getattr(model, name)) == np.shape(getattr(peer, name)), name
        assert_allclose(getattr(model, name), getattr(peer, name), tolerance, tolerance, True, name)
    for name in ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]:
        actual, expected = getattr(model, name)(X), getattr(peer, name)(X)
        assert_allclose(actual, expected, tolerance, tolerance, err_msg=name)


@peer_may_not_converge
@each_type
@pytest.mark.parametrize("features", [1, 7, 37])
@pytest.mark.parametrize("floor", [{"reg_covar": 0}, {"reg_covar": 0.01, "standardize": False}])
def test_em_matches_scikit_learn_iteration_for_iteration(kind, features, floor):
    X, _ = blobs(1003, features, apart=0.5)
    for passes in (1, 6):
        settings = start(X, kind) | {"max_iter": passes, "init_params": "random_from_data"}
        peer = sklearn.mixture.GaussianMixture(**settings, reg_covar=floor["reg_covar"]).fit(X)
        assert_same_model(GaussianMixture(**settings, **floor).fit(X), peer, X, 1e-8)


@each_type
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-4), ("float64", 1e-9)])
def test_em_with_missing_values_and_weights_matches_the_twin(kind, dtype, tolerance):
    complete, _ = blobs(90)
    X, weights = with_missing(complete), np.random.default_rng(2).uniform(0.2, 3, 90)
    settings = start(complete, kind) | {"max_iter": 3, "reg_covar": 0, "dtype": dtype}
    model = GaussianMixture(**settings).fit(X, sample_weight=weights)
    mixture = settings["weights_init"], complete[:3], [9 * np.eye(5)] * 3
    for _ in range(3):
        mixture = twin.step(mixture, X, weights, kind)
    for actual, expected in zip(twin.of_model(model), mixture, strict=True):
        assert_allclose(actual, expected, tolerance, tolerance)

    log_density, shares, filled, _ = twin.expectations(mixture, X)
    assert_allclose(model.score_samples(X), log_density, tolerance, tolerance)
    assert_allclose(model.predict_proba(X), shares, atol=tolerance)
    assert_allclose(
        model.score(X, None, weights), np.average(log_density, None, weights), tolerance
    )
    assert_allclose(model.impute(X), np.einsum("nk,nki->ni", shares, filled), tolerance)
    assert_equal(model.impute(X)[~np.isnan(X)], X[~np.isnan(X)])


@each_type
@pytest.mark.parametrize("share", [0, 0.3])
@pytest.mark.parametrize("init", ["kmeans", "k-means++", "random", "random_from_data"])
def test_the_likelihood_never_falls(kind, share, init):
    X = with_missing(blobs(600, apart=1)[0], share)
    settings = {"covariance_type": kind, "init_params": init, "tol": 0, "max_iter": 60}
    model = GaussianMixture(4, random_state=0, **settings).fit(X)
    curve = [*model.lower_bounds_, model.score(X)]
    assert np.diff(curve).min() > -1e-9
    assert curve[-1] > curve[0] + 1e-3


@each_type
@pytest.mark.parametrize("share", [0, 0.2])
def test_extrapolation_never_lowers_the_likelihood(kind, share):
    X = with_missing(blobs(1500, 3, apart=0.7)[0], share)
    model = GaussianMixture(4, covariance_type=kind, reg_covar=0, random_state=0).fit(X)
    assert model.converged_
    assert model.n_iter_ > 30
    assert np.diff([*model.lower_bounds_, model.score(X)]).min() > -1e-12


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
def test_missing_values_do_not_multiply_the_floor(kind):
    X = with_missing(np.c_[blobs()[0][:, :2], np.ones(300)], 0.6)
    model = GaussianMixture(covariance_type=kind, standardize=False, tol=0, max_iter=30).fit(X)
    assert twin.of_model(model)[2][0, 2, 2] == pytest.approx(1e-6)
    assert np.diff(model.lower_bounds_).min() > -1e-9


@each_type
def test_rows_that_are_all_nan_change_nothing(kind):
    X = with_missing(blobs()[0])
    padded = np.vstack([np.full((50, 5), np.nan), X])
    a, b = (GaussianMixture(3, covariance_type=kind, random_state=0).fit(x) for x in (X, padded))
    assert_allclose(b.means_, a.means_, 1e-6)
    assert b.bic(padded) == pytest.approx(a.bic(X))
    assert_allclose(b.predict_proba(padded[:1])[0], b.weights_)
    assert_allclose(b.score_samples(padded[:1]), 0, atol=1e-10)
    assert_allclose(b.impute(padded[:1])[0], b.weights_ @ b.means_)


@each_type
def test_condition_matches_the_twin(kind):
    X = pd.DataFrame(blobs(apart=0.7)[0], columns=list("abcde"))
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    given = pickle.loads(pickle.dumps(model.condition(["d", 0], [11.0, 9.5])))
    row, rest = np.array([9.5, np.nan, np.nan, 11, np.nan]), [1, 2, 4]
    densities, means, covariances = twin.conditional(twin.of_model(model), row)
    expected = densities / densities.sum(), means[:, rest], covariances[:, rest][:, :, rest]
    for actual, wanted in zip(twin.of_model(given), expected, strict=True):
        assert_allclose(actual, wanted, 1e-9, 1e-12)
    assert list(given.feature_names_in_) == ["b", "c", "e"]
    assert_equal(model.condition(-1, 3).means_, model.condition(["e"], [3]).means_)


@pytest.mark.parametrize(
    ("columns", "values", "message"),
    [
        ([0, 0], [1, 2], "twice"),
        ([5], [1], "from 0 to 4"),
        ([0], [np.nan], "finite"),
        ([0, 1], [1], "2 columns but 1"),
        (range(5), range(5), "at least one column"),
        ("z", 1, "no column named"),
    ],
)
def test_a_bad_condition_is_refused(columns, values, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture().fit(blobs()[0]).condition(columns, values)


@each_type
def test_samples_follow_the_mixture(kind):
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs()[0])
    X, components = model.sample(60_000)
    for k, (weight, mean, covariance) in enumerate(zip(*twin.of_model(model), strict=True)):
        white = (X[components == k] - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
        assert len(white) / len(X) == pytest.approx(weight, abs=0.01)
        assert_allclose(white.mean(axis=0), 0, atol=0.04)
        assert_allclose(np.cov(white.T), np.eye(5), atol=0.05)
    assert_equal(model.set_params(n_threads=1).sample(60_000), (X, components))


@each_type
def test_from_sklearn_gives_the_same_model(kind, tmp_path):
    X, _ = blobs()
    peer = sklearn.mixture.GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    ncfast.from_sklearn(peer).save(tmp_path / "mixture")
    model = ncfast.load(tmp_path / "mixture")
    assert_same_model(model, peer, X, 1e-9)
    assert model.converged_
    assert model.set_params(warm_start=True).fit(X).score(X) >= peer.score(X) - 1e-9


@each_type
def test_a_given_start_survives_a_file(kind, tmp_path):
    X, _ = blobs()
    model = GaussianMixture(**start(X, kind), max_iter=2).fit(X)
    model.save(tmp_path / "mixture")
    assert_equal(ncfast.load(tmp_path / "mixture").precisions_init, model.precisions_init)


@pytest.mark.parametrize("total_weight", [None, 1])
def test_bic_chooses_the_true_size(total_weight):
    X, _ = blobs(900, apart=4)
    weights = total_weight and np.full(900, total_weight / 900)
    model = GaussianMixture(range(1, 7), random_state=0).fit(X, sample_weight=weights)
    assert model.n_components_ == 3
    assert list(model.bic_path_) == [1, 2, 3, 4, 5, 6]
    assert min(model.bic_path_.values()) == pytest.approx(model.bic(X))


@each_type
def test_a_component_without_rows_is_reseeded(kind):
    y = np.arange(600) % 3
    X = np.random.default_rng(0).normal(size=(600, 2)) + np.array([[0, 0], [9, 0], [40, 40]])[y]
    settings = {"covariance_type": kind, "means_init": [[4, 0], [40, 40], [-1e3, 1e3]]}
    model = GaussianMixture(3, random_state=0, **settings).fit(X)
    # Which component is split is left to chance, but each must end with rows for its covariance.
    assert 600 * model.weights_.min() > {"full": 2.5, "tied": 0.5}.get(kind, 1.5)
    assert np.diff(model.lower_bounds_).min() > -1e-9


def test_a_lone_outlier_keeps_its_component():
    X, y = blobs(count=2, apart=5)
    X[0], y[0] = 1e4, 2
    for sizes in (3, range(1, 4)):
        assert adjusted_rand_score(y, GaussianMixture(sizes, random_state=0).fit_predict(X)) == 1


def test_a_component_on_one_ordinary_row_is_reseeded():
    X, _ = blobs(count=2, apart=5)
    precisions = [np.eye(5), np.eye(5), 1e8 * np.eye(5)]
    settings = {"n_components": 3, "means_init": X[[0, 1, 2]], "precisions_init": precisions}
    assert GaussianMixture(**settings, tol=0, max_iter=50).fit(X).weights_.min() < 1.5 / 300
    assert GaussianMixture(**settings, random_state=0).fit(X).weights_.min() > 5 / 300


@each_type
@each_dtype
def test_more_components_than_distinct_rows(kind, dtype):
    X = np.tile([[0.0, 1], [5, 2], [3, 7]], (10, 1)).astype(dtype)
    for reg_covar in (0, 1e-6):
        model = GaussianMixture(7, covariance_type=kind, reg_covar=reg_covar, random_state=0)
        assert adjusted_rand_score(np.arange(30) % 3, model.fit_predict(X)) == 1
        assert np.isfinite(model.score_samples(X + 1)).all()


@each_type
@each_dtype
def test_collinear_columns_give_one_partition_at_any_scale(kind, dtype):
    y = np.arange(300) % 3
    column = np.random.default_rng(0).integers(5, size=300) + 20 * y
    for scale in (1e-6, 1, 1e6):
        X = (np.outer(column, [1, 2, -3]) * scale).astype(dtype)
        model = GaussianMixture(3, covariance_type=kind, random_state=0)
        assert adjusted_rand_score(y, model.fit_predict(X)) == 1


@each_type
@pytest.mark.parametrize(("dtype", "distance"), [("float32", 3e4), ("float64", 1e9)])
def test_tight_clusters_far_apart_keep_their_variances(kind, dtype, distance):
    X = np.random.default_rng(0).normal(scale=0.1, size=(4000, 3))
    X[::2] += distance
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X.astype(dtype))
    assert_allclose(twin.of_model(model)[2], [0.01 * np.eye(3)] * 2, atol=0.001)


@each_dtype
def test_the_default_tolerance_crosses_a_plateau(dtype):
    rng = np.random.default_rng(0)
    X = np.append(rng.normal(size=16_000), rng.normal(2, size=4000))[:, None]
    model = GaussianMixture(2, random_state=0, dtype=dtype).fit(X)
    tight = GaussianMixture(2, random_state=0, tol=1e-10, max_iter=5000).fit(X)
    assert model.converged_
    shortfall = len(X) * (tight.score(X) - model.score(X))
    if dtype == "float32":  # Its rounding is as large as the tolerance.
        assert shortfall < 0.5  # Within one standard error of the maximum, in any direction.
    else:
        assert shortfall < 0.1
        assert_allclose(np.sort(model.weights_), np.sort(tight.weights_), atol=0.02)


@each_type
@pytest.mark.parametrize("batch", [1, 64, 1500])
def test_a_stream_learns_as_well_as_one_fit(kind, batch):
    X = with_missing(blobs(1400 if batch == 1 else 6000, apart=3)[0] * 1e3 + 1e6, 0.05)
    model = GaussianMixture(3, covariance_type=kind, random_state=0)
    for first in range(0, len(X), batch):
        model.partial_fit(X[first : first + batch])
    whole = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    assert model.score(X) > whole.score(X) - 0.02


def holds_cells(contents, X):
    """Whether any cell appears, apart from the columns' extremes, by which a scale is followed."""
    inner = (np.nanmin(X, axis=0) < X) & (np.nanmax(X, axis=0) > X)
    return any(cell.tobytes() in contents for cell in X[inner])


def test_a_stream_resumes_through_pickle_and_holds_no_rows():
    X = with_missing(blobs(1500)[0])
    plain, pickled = GaussianMixture(3, random_state=0), GaussianMixture(3, random_state=0)
    for batch in np.split(X, 15):
        plain.partial_fit(batch)
        pickled = pickle.loads(pickle.dumps(pickled.partial_fit(batch)))
    assert_allclose(pickled.covariances_, plain.covariances_, 1e-12)
    size = len(pickle.dumps(plain))
    for batch in np.split(X, 5):
        plain.partial_fit(batch)
    assert len(pickle.dumps(plain)) < 1.2 * size < X.nbytes / 2


@pytest.mark.parametrize("batch", [1, 7, 60])
def test_a_young_stream_holds_no_rows(batch):
    X = blobs(60)[0]
    model = GaussianMixture(3, random_state=0)
    for first in range(0, 60, batch):
        model.partial_fit(X[first : first + batch])
    stored = pickle.dumps(model)
    assert not any(row.tobytes() in stored for row in X)
    assert not np.isin(model._fitted_core().record()["sketch"][0]["groups"], X).any()


@pytest.mark.parametrize(
    ("settings", "batch"),
    [({}, 100), ({}, 2), ({"covariance_type": "diag"}, 700), ({"n_components": range(1, 6)}, 250)],
)
def test_a_sorted_stream_gives_late_clusters_their_components(settings, batch):
    sizes = [1500, 1200, 900, 200]
    y = np.repeat(range(4), sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + 14 * np.eye(4, 3)[y]
    model = GaussianMixture(**{"n_components": 4} | settings, random_state=0)
    for first in range(0, len(X), batch):
        model.partial_fit(X[first : first + batch])
    assert adjusted_rand_score(y, model.predict(X)) > 0.999
    assert_allclose(np.sort(model.weights_), np.sort(sizes) / len(y), atol=0.01)
    assert model.score(X) > GaussianMixture(4, random_state=0).fit(X).score(X) - 0.1


def test_a_file_saved_early_in_a_stream_holds_no_rows_and_resumes(tmp_path):
    X = blobs(1500)[0]
    plain = GaussianMixture(3, random_state=0).partial_fit(X[:100])
    plain.save(tmp_path / "model")
    contents = (tmp_path / "model").read_bytes()
    assert not holds_cells(pickle.dumps(plain), X[:100])
    assert not holds_cells(contents, X[:100])
    loaded = ncfast.load(tmp_path / "model")
    for batch in np.split(X[100:], 14):
        plain.partial_fit(batch)
        loaded.partial_fit(batch)
    assert loaded.score(X) == pytest.approx(plain.score(X), abs=0.02)


def test_a_restored_stream_keeps_distant_columns_and_invents_no_unseen_one(tmp_path):
    X = np.random.default_rng(0).normal([1e9, 100], size=(600, 2))
    model = GaussianMixture(1, dtype="float32").partial_fit(X[:300] * [1, np.nan])
    for _ in range(2):
        model.save(tmp_path / "model")
        model = ncfast.load(tmp_path / "model")
    model.partial_fit(X[300:])
    assert_allclose(model.means_[0], [1e9, 100], rtol=0, atol=0.3)
    assert_allclose(model.covariances_[0], np.eye(2), atol=0.3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_components": 301}, "only 300 samples"),
        ({"n_components": []}, "empty"),
        ({"n_components": [0, 2]}, "n_components"),
        ({"n_components": 2.5}, "n_components"),
        ({"covariance_type": "round"}, "covariance_type"),
        ({"weights_init": [0.5, 0.6]}, "weights_init must sum to 1"),
        ({"weights_init": [1.0]}, "weights_init has 1 values"),
        ({"means_init": np.zeros((2, 4))}, r"means_init has shape \(2, 4\)"),
        ({"means_init": np.full((2, 5), 1e200)}, "too far"),
        ({"precisions_init": np.eye(5)}, "precisions_init has 5 x 5"),
        ({"precisions_init": np.ones((2, 5, 5))}, "positive definite"),
        ({"precisions_init": [np.tri(5)] * 2}, "symmetric"),
        ({"precisions_init": [1, 0], "covariance_type": "spherical"}, "positive"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**{"n_components": 2} | settings).fit(blobs()[0])


def test_impossible_fits_are_refused():
    X, _ = blobs()
    with pytest.raises(ValueError, match="same n_components"):
        GaussianMixture(2, warm_start=True).fit(X).set_params(n_components=3).fit(X)
    with pytest.raises(ValueError, match="column 2 of X is NaN in every row"):
        GaussianMixture().fit(X * [1, 1, np.nan, 1, 1])
    with pytest.raises((ValueError, MemoryError), match="'diag'"):
        GaussianMixture().fit(np.eye(2, 300_000))


@pytest.mark.parametrize("tol", [1e-5, "auto"])
def test_single_warm_passes_converge_as_one_fit_does(tol):
    X, _ = blobs(apart=1)
    settings = start(X, "diag") | {"tol": tol}
    whole = GaussianMixture(**settings).fit(X)
    steps = GaussianMixture(**settings, max_iter=1, warm_start=True)
    assert any(steps.fit(X).converged_ for _ in range(1000))
    assert steps.score(X) == pytest.approx(whole.score(X), abs=1e-4)
    assert tol == "auto" or steps.n_iter_ == whole.n_iter_


def test_single_warm_passes_converge_in_every_class_and_through_pickles():
    X, y = blobs(600)
    settings = {"n_components": 2, "covariance_type": "diag", "tol": 1e-3, "random_state": 0}
    whole = GaussianMixtureClassifier(**settings).fit(X, y)
    steps = GaussianMixtureClassifier(**settings, max_iter=1, warm_start=True)
    for _ in range(whole.n_iter_):
        steps = pickle.loads(pickle.dumps(steps.fit(X, y)))
    assert steps.converged_


def test_a_callback_ends_the_search_over_sizes():
    model = GaussianMixture(range(1, 9), callback=lambda progress: True).fit(blobs()[0])
    assert (model.stop_reason_, model.n_iter_, list(model.bic_path_)) == ("callback", 1, [1])


def test_one_gaussian_a_class_is_discriminant_analysis_or_naive_bayes():
    X, y = blobs(301, apart=0.5)
    priors = [0.2, 0.3, 0.5]
    model = GaussianMixtureClassifier(reg_covar=0, priors=priors).fit(X, y)
    normals = [
        multivariate_normal(X[y == c].mean(0), np.cov(X[y == c].T, ddof=0)) for c in range(3)
    ]
    joint = np.transpose([normal.pdf(X) for normal in normals]) * priors
    assert_allclose(model.predict_proba(X), joint / joint.sum(axis=1, keepdims=True), atol=1e-10)
    assert_allclose(np.exp(model.decision_function(X)), model.predict_proba(X), atol=1e-10)

    naive = GaussianMixtureClassifier(covariance_type="diag", reg_covar=0).fit(X, y)
    expected = GaussianNB(var_smoothing=0).fit(X, y).predict_proba(X)
    assert_allclose(naive.predict_proba(X), expected, atol=1e-10)
    assert_allclose(naive.predict_proba([[np.nan] * 5])[0], np.bincount(y) / 301)


def test_each_class_chooses_its_size_and_missing_values_cost_little():
    X, cluster = blobs(1600, 8, count=4, apart=3)
    y = np.where(cluster == 0, "one", "three")
    model = GaussianMixtureClassifier(range(1, 5), random_state=0).fit(with_missing(X, 0.1), y)
    assert_equal(model.n_components_, [1, 3])
    complete = GaussianMixtureClassifier(range(1, 5), random_state=0).fit(X, y)
    assert model.score(with_missing(X, 0.2), y) > complete.score(with_missing(X, 0.2), y) - 0.005


def test_the_classifier_copes_with_more_features_than_rows():
    y = np.arange(1040) % 2
    X = np.random.default_rng(0).normal(size=(1040, 50)) + y[:, None]
    model = GaussianMixtureClassifier().fit(X[:40], y[:40])
    assert model.score(X[40:], y[40:]) > 0.95


def test_a_class_that_lacks_a_feature_is_still_recognised():
    X, y = blobs(apart=3)
    lacking = np.where((y == 1)[:, None] & (np.arange(5) == 2), np.nan, X)
    without = np.delete(X, 2, axis=1)
    bar = GaussianMixtureClassifier().fit(without, y).score(without, y) - 0.02
    assert GaussianMixtureClassifier().fit(lacking, y).score(X, y) > bar


def test_a_density_refuses_categories_and_bins():
    frame = pd.DataFrame({"size": np.arange(20.0), "colour": ["red", "blue"] * 10})
    with pytest.raises(ValueError, match="colour"):
        GaussianMixture().fit(frame)
    with pytest.raises(ValueError, match="binned"):
        GaussianMixture(encoding="binned").fit(frame[["size"]])


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_levels_count_but_one_that_a_class_lacks_does_not_rule_it_out(kind):
    y = np.arange(1000) % 2
    x = np.random.default_rng(0).normal(size=1000) + 8 * y
    level = np.where(np.arange(1000) < 20, 2 * (1 - y), y)  # Only the first class has level 2.
    model = GaussianMixtureClassifier(covariance_type=kind, categorical_features=[1])
    model.fit(np.c_[x, level], y)
    assert_equal(model.predict([[np.nan, 0], [np.nan, 1], [8, 2]]), [0, 1, 1])
    flagged = GaussianMixtureClassifier(covariance_type=kind).fit(np.c_[x, level == 2], y)
    assert_equal(flagged.predict([[8, 1]]), [1])


@each_type
def test_a_streams_mixture_keeps_its_place_when_the_scaling_moves(kind):
    X = np.random.default_rng(0).normal(size=(4000, 2))
    model = GaussianMixture(2, covariance_type=kind, means_init=[[0, 0], [30, 30]])
    model.partial_fit(X[:2000] + 30 * (np.arange(2000) % 2)[:, None])
    scale, (_, means, covariances) = model.input_scale_, twin.of_model(model)
    model.partial_fit(X[2000:])  # Only the first component wins rows.
    assert (model.input_scale_ < 0.9 * scale).all()
    assert_allclose(model.means_[1], means[1])
    assert_allclose(twin.of_model(model)[2][1], covariances[1], atol=0.1 * (kind == "tied") + 1e-5)


def test_a_constant_column_favours_no_class():
    X, y = blobs(apart=0.5)
    y = y == 0
    model = GaussianMixtureClassifier(covariance_type="diag")
    expected = model.fit(X, y).predict_proba(X)
    model.fit(np.c_[X, np.full((300, 20), 7.0)], y)
    assert_allclose(model.predict_proba(np.c_[X, np.full((300, 20), 9.0)]), expected, atol=1e-9)


def test_a_class_with_a_prior_of_zero_is_never_predicted():
    X, y = blobs(apart=20)
    assert set(GaussianMixtureClassifier(priors=[0.5, 0, 0.5]).fit(X, y).predict(X)) == {0, 2}


@each_type
def test_plotted_ellipses_lie_at_one_and_two_deviations(kind):
    X = with_missing(blobs()[0])
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    ax = plot.mixture(model, X, features=[3, 1])
    _, means, covariances = twin.of_model(model)
    assert len(ax.patches) == 6
    for index, ellipse in enumerate(ax.patches):
        k, deviations = index // 2, 1 + index % 2
        rim = ellipse.get_patch_transform().transform([[1, 0], [0, 1], [0.6, 0.8]])
        offsets, precision = (
            rim - means[k, [3, 1]],
            np.linalg.inv(covariances[k][[3, 1]][:, [3, 1]]),
        )
        assert_allclose(np.einsum("ni,ij,nj->n", offsets, precision, offsets), deviations**2)
    plt.close(ax.figure)


def test_plotted_curves_are_the_class_densities_and_text_stays_text():
    X, y = blobs(count=2)
    X = pd.DataFrame(X, columns=["a", "$b^$", "c", "d", "e"])
    model = GaussianMixtureClassifier().fit(X, np.array(["$x^$", "_y"])[y])
    ax = plot.mixture(model, X, features=["$b^$"])
    grid, density = ax.lines[1].get_data()
    normal = norm(model.means_[1][0, 1], model.covariances_[1][0, 1, 1] ** 0.5)
    assert_allclose(density, 0.5 * normal.pdf(grid))
    ax.figure.canvas.draw()
    assert ax.get_legend().get_texts()[1].get_text() == "_y"
    with pytest.raises(ValueError, match="one or two"):
        plot.mixture(model, features=[0, 1, 2])
    plt.close(ax.figure)
