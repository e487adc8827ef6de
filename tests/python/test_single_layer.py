"""The perceptron, the supervised rules and the Hebbian rules."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import subspace_angles
from scipy.special import expit
from sklearn import linear_model

import ncfast
from ncfast import HebbianNetwork, Perceptron, SingleLayerRegressor
from reference import linear as twin

SCHEMES = ["ovr", "ovo", "argmax"]
PLAIN = {"standardize": False, "shuffle": False, "tol": 0}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def blobs(rng, rows, features, classes, spread=1.0):
    y = rng.permutation(rows) % classes
    return spread * rng.normal(size=(classes, features))[y] + rng.normal(size=(rows, features)), y


def spaced_blobs(rng, rows, features, distance):
    """Three classes whose overlap, unlike that of `blobs`, does not depend on the seed."""
    y = rng.permutation(rows) % 3
    axes = np.linalg.qr(rng.normal(size=(features, 3)))[0].T
    return distance / np.sqrt(2) * axes[y] + rng.normal(size=(rows, features)), y


def weights_of(model):
    return np.column_stack([model.coef_, model.intercept_])


@pytest.mark.parametrize("multiclass", SCHEMES)
@pytest.mark.parametrize("features", [3, 8, 19])
def test_perceptron_matches_its_twin(rng, multiclass, features):
    X, y = blobs(rng, 75, features, 6, 0.5)
    weights = rng.uniform(0.5, 2, len(y))
    history = twin.perceptron(X, y, multiclass, 3, weights)
    for keep, expected in [("last", history[-1]), ("average", history.mean(axis=0))]:
        model = Perceptron(multiclass=multiclass, keep=keep, max_iter=3, **PLAIN)
        assert_allclose(weights_of(model.fit(X, y, weights)), expected, atol=1e-11)
    stream = Perceptron(multiclass=multiclass, keep="last", **PLAIN)
    for row in range(25):
        stream.partial_fit(X[[row]], y[[row]], range(6), weights[[row]])
        assert_allclose(weights_of(stream), history[row], atol=1e-12)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("settings", [{}, {"fit_intercept": False}, {"penalty": "l2", "eta0": 0.5}])
def test_perceptron_matches_scikit_learn(rng, classes, settings):
    X, y = blobs(rng, 90, 5, classes, 0.5)
    peer = linear_model.Perceptron(max_iter=4, tol=None, shuffle=False, **settings).fit(X, y)
    model = Perceptron(multiclass="ovr", keep="last", max_iter=4, **PLAIN, **settings).fit(X, y)
    assert_allclose(
        weights_of(model), weights_of(peer), atol=2e-3 if "penalty" in settings else 1e-12
    )
    assert model.t_ == peer.t_


@pytest.mark.parametrize("seed", range(5))
def test_a_narrow_margin_is_separated(seed):
    X = np.random.default_rng(seed).uniform(0, 10, (2000, 2))
    distance = X @ [0.6, -0.8] + 2
    X, y = X[abs(distance) > 0.05], distance[abs(distance) > 0.05] > 0
    model = Perceptron(random_state=seed).fit(X, y)
    assert (model.score(X, y), model.converged_, model.stop_reason_) == (1, True, "separated")


@pytest.mark.parametrize("multiclass", ["ovo", "argmax"])
def test_classes_in_a_line_are_separated(rng, multiclass):
    y = np.arange(200) % 4
    X = 1000 + y[:, None] + rng.uniform(0, 0.7, (200, 2))
    assert Perceptron(multiclass=multiclass, random_state=0).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("multiclass", SCHEMES)
def test_overlapping_classes_end_the_fit_early_and_lose_little(rng, multiclass):
    X, y = spaced_blobs(rng, 6000, 5, 3)
    train, test = (X[:1000], y[:1000]), (X[1000:], y[1000:])
    model = Perceptron(multiclass=multiclass, random_state=0).fit(*train)
    patient = Perceptron(multiclass=multiclass, random_state=0, max_iter=2000).fit(*train)
    assert (model.stop_reason_, patient.stop_reason_) == ("inseparable", "max_iter")
    assert model.n_iter_ < 100
    assert model.score(*test) > patient.score(*test) - 0.015


@pytest.mark.parametrize("seed", range(5))
def test_a_narrow_margin_is_not_taken_for_overlap(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 2))
    side = np.sign(X[:, 0])
    X[:20, 0] = 0.005 * side[:20]
    turned = X @ np.array([[0.6, 0.8], [-0.8, 0.6]])
    assert Perceptron(random_state=seed).fit(turned, side).stop_reason_ == "separated"


@pytest.mark.parametrize(
    ("tol", "reason"), [("auto", "inseparable"), (0, "max_iter"), (1e-3, "tol")]
)
def test_xor_does_not_converge(tol, reason):
    model = Perceptron(tol=tol, random_state=0).fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert (model.converged_, model.stop_reason_) == (False, reason)


@pytest.mark.parametrize("multiclass", SCHEMES)
def test_best_weights_beat_those_of_every_pass(rng, multiclass):
    X, y = blobs(rng, 300, 4, 3, 0.7)

    def score(keep, passes):
        model = Perceptron(multiclass=multiclass, keep=keep, max_iter=passes, random_state=0)
        return model.fit(X, y).score(X, y)

    others = [score(keep, passes) for keep in ("last", "average") for passes in range(1, 7)]
    assert score("best", 6) == max(others)


def test_pairs_vote(rng):
    X, y = blobs(rng, 200, 3, 4)
    model = Perceptron(multiclass="ovo", max_iter=5, random_state=0).fit(50 + X, y)
    low, high = np.triu_indices(4, 1)
    chosen = np.where((50 + X) @ model.coef_.T + model.intercept_ > 0, high, low)
    votes = (chosen[..., None] == np.arange(4)).sum(axis=1)
    assert_array_equal(model.decision_function(50 + X).round(), votes)


def test_perceptron_options_take_effect(rng):
    X, y = blobs(rng, 600, 10, 2, 0.3)
    stopped = Perceptron(early_stopping=True, random_state=0).fit(X, y)
    assert stopped.stop_reason_ == "early_stopping"
    sparse = Perceptron(penalty="l1", alpha=10, keep="last", max_iter=2, random_state=0).fit(X, y)
    assert not sparse.coef_.any()
    rare = (y == 0) | (np.arange(600) < 40)
    plain, balanced = (
        Perceptron(class_weight=it, max_iter=20, random_state=0).fit(X[rare], y[rare]).predict(X)
        for it in (None, "balanced")
    )
    assert balanced.mean() > plain.mean() + 0.1


@pytest.mark.parametrize("rule", ["widrow_hoff", "logistic", "tanh", "correlation", "outstar"])
@pytest.mark.parametrize("features", [3, 16])
def test_supervised_rules_match_their_twins(rng, rule, features):
    X, weights = rng.uniform(size=(40, features)), rng.uniform(0.5, 2, 40)
    targets = expit(X @ rng.normal(size=(features, 5)))
    named = (
        {"rule": "delta", "activation": rule} if rule in ("logistic", "tanh") else {"rule": rule}
    )
    settings = named | PLAIN | {"learning_rate": 0.05, "fit_intercept": True, "max_iter": 1}
    stream, start = SingleLayerRegressor(**settings), np.zeros((5, features + 1))
    for row, W in enumerate(twin.steps(rule, start, twin.with_bias(X), targets, 0.05 * weights)):
        stream.partial_fit(X[[row]], targets[[row]], weights[[row]])
        assert_allclose(weights_of(stream), W, atol=1e-12)
    at_once = SingleLayerRegressor(**settings).fit(X, targets, weights)
    assert_array_equal(weights_of(at_once), weights_of(stream))


@pytest.mark.parametrize("rule", ["hebb", "oja", "sanger", "wta"])
@pytest.mark.parametrize("features", [5, 19])
def test_hebbian_rules_match_their_twins(rng, rule, features):
    X, start = rng.normal(size=(40, features)), rng.normal(scale=0.2, size=(5, features))
    settings = PLAIN | {"rule": rule, "init": start, "learning_rate": 0.01, "center": False}
    stream = HebbianNetwork(**settings)
    for row, W in enumerate(twin.steps(rule, start, X, X, np.full(40, 0.01))):
        assert_allclose(stream.partial_fit(X[[row]]).components_, W, atol=1e-12)
    assert_array_equal(
        HebbianNetwork(max_iter=1, **settings).fit(X).components_, stream.components_
    )


@pytest.mark.parametrize("rows", [30, 3000])
def test_widrow_hoff_reaches_least_squares_on_raw_data(rng, rows):
    heavy_tailed = rng.standard_t(3, size=(rows, 4)).clip(-60, 60)  # Short of wild cells.
    X = heavy_tailed @ (np.eye(4) + 0.5) * [1e-3, 1, 50, 1e4] + 100
    y = X @ [1e3, -2, 0.1, 1e-4] + rng.normal(size=rows)
    model = SingleLayerRegressor(random_state=0).fit(X, y)
    assert model.converged_
    assert model.score(X, y) > linear_model.LinearRegression(tol=0).fit(X, y).score(X, y) - 2e-3
    assert_allclose(X @ model.coef_ + model.intercept_, model.predict(X))


def test_the_delta_rule_learns_a_squashed_target(rng):
    X = rng.normal(size=(500, 3))
    y = 20 + 5 * expit(X @ [3, -2, 1])
    model = SingleLayerRegressor("delta", random_state=0).fit(X, y)
    assert_allclose(model.coef_, [3, -2, 1], rtol=0.02)
    outputs = expit(X @ model.coef_ + model.intercept_)
    assert_allclose(model.target_mean_ + model.target_scale_ * outputs, model.predict(X))


@pytest.mark.parametrize("max_iter", ["auto", 3])
@pytest.mark.parametrize("count", [4, 6])
def test_correlation_recalls_orthogonal_patterns(rng, max_iter, count):
    keys, values = 7 * np.linalg.qr(rng.normal(size=(6, 6)))[0][:count], rng.normal(size=(count, 2))
    stream = SingleLayerRegressor("correlation")
    for key, value in zip(keys, values, strict=True):
        stream.partial_fit([key], [value])
    assert_allclose(stream.predict(keys), values)
    model = SingleLayerRegressor("correlation", max_iter=max_iter).fit(keys, values)
    assert_allclose(model.predict(keys), values)


def test_outstar_learns_the_mean_pattern_of_each_input(rng):
    cue = rng.integers(4, size=2000)
    patterns = rng.normal(size=(4, 3))[cue] + rng.normal(scale=0.3, size=(2000, 3))
    model = SingleLayerRegressor("outstar", random_state=0).fit(np.eye(4)[cue], patterns)
    assert_allclose(model.coef_.T, [patterns[cue == k].mean(axis=0) for k in range(4)], atol=0.01)
    with pytest.raises(ValueError, match="negative one at row 0, column 0"):
        model.fit(-np.eye(4), np.ones(4))


@pytest.mark.parametrize("rows", [60, 5000])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_oja_and_sanger_find_the_principal_components(rng, rows, dtype):
    rotation = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    X = (rng.normal(size=(rows, 6)) * [100, 50, 25, 10, 5, 1] @ rotation + 1000).astype(dtype)
    axes = np.linalg.eigh(np.cov(X.T))[1].T[::-1]

    def components(rule, count):
        return HebbianNetwork(count, rule=rule, random_state=0).fit(X).components_

    assert_allclose(abs(components("sanger", 3) @ axes[:3].T), np.eye(3), atol=0.02)
    assert subspace_angles(components("oja", 3).T, axes[:3].T).max() < 0.02
    for rule in ("oja", "hebb"):
        assert_allclose(abs(components(rule, 1) @ axes[0]), 1, atol=1e-3)


def test_winner_take_all_finds_cluster_means(rng):
    y = np.arange(300) % 3
    X = 10 * np.eye(3)[y] + rng.normal(size=(300, 3)) + 500
    model = HebbianNetwork(3, rule="wta", n_init=5, random_state=0).fit(X)
    units = model.predict(X)
    assert_array_equal(units, units[:3][y])
    means = [X[y == k].mean(axis=0) for k in range(3)]
    assert_allclose(model.components_[units[:3]] + model.input_mean_, means, atol=0.05)


def test_streams_that_start_with_one_row_learn_raw_units(rng):
    Z, labels = spaced_blobs(rng, 1500, 4, 7)
    X, y = Z * [1e-3, 1, 100, 1e4] + 1e4, Z @ [1, 2, 3, 4] * 1e3 + 1e6
    perceptron, regressor = Perceptron(random_state=0), SingleLayerRegressor(random_state=0)
    hebbian = HebbianNetwork(1, random_state=0)
    for rows in np.split(np.arange(1500), [*range(1, 20), *range(20, 1500, 20)]):
        perceptron.partial_fit(X[rows], labels[rows], range(3))
        regressor.partial_fit(X[rows], y[rows])
        hebbian.partial_fit(X[rows])
    assert perceptron.score(X, labels) > 0.95
    assert regressor.score(X, y) > 0.999
    assert abs(hebbian.components_[0, 3]) > 0.99


@pytest.mark.parametrize(
    "model",
    [
        Perceptron(multiclass="ovo", penalty="elasticnet", class_weight={0: 2.0}),
        SingleLayerRegressor("delta", activation="tanh", standardize=True),
        SingleLayerRegressor("correlation"),
        HebbianNetwork(5, rule="wta"),
    ],
)
def test_every_variant_is_saved_whole(rng, model, tmp_path):
    X, y = blobs(rng, 60, 3, 4)
    model.set_params(max_iter=3, random_state=0).fit(X, y).save(tmp_path / "model")
    loaded = ncfast.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.partial_fit(X, y).predict(X), model.partial_fit(X, y).predict(X))


def test_impossible_layers_are_refused(rng):
    X, y = blobs(rng, 60, 3, 4)
    with pytest.raises(ValueError, match="n_components is 4, but X has only 3"):
        HebbianNetwork(4).fit(X)
    with pytest.raises(ValueError, match=r"init has shape \(2, 2\), but needs \(2, 3\)"):
        HebbianNetwork(init=np.eye(2)).fit(X)
    with pytest.raises(ValueError, match="same rule"):
        Perceptron(max_iter=1).fit(X, y).set_params(multiclass="ovo").partial_fit(X, y)
    with pytest.raises(ValueError, match="fewer units"):
        Perceptron(multiclass="ovo").fit(np.zeros((200_000, 1)), np.arange(200_000))


@pytest.mark.parametrize("rule", ["widrow_hoff", "delta"])
def test_a_warm_start_follows_new_targets(rng, rule):
    X = rng.normal(size=(200, 3))
    y = np.tanh(X @ [0.3, 0.2, 0.1]) + rng.normal(scale=0.02, size=200)
    model = SingleLayerRegressor(rule, warm_start=True, random_state=0).fit(X, y)
    assert model.set_params(max_iter=200).fit(-X, y).score(-X, y) > 0.9


def test_a_large_frame_gives_the_model_of_its_rows():
    X = np.random.default_rng(0).random((17_001, 997), dtype=np.float32)
    frame = pd.DataFrame(np.asfortranarray(X), copy=False)
    models = [
        SingleLayerRegressor(max_iter=1, random_state=0).fit(rows, X[:, 0]) for rows in (frame, X)
    ]
    np.testing.assert_array_equal(models[0].coef_, models[1].coef_)
