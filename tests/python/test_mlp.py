"""The MLP's interface: weights in the user's units, streams, lesions and the autoencoder."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neural_network
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

import ncfast
from ncfast import Autoencoder, MLPClassifier, MLPRegressor
from reference import mlp as twin

rng = np.random.default_rng(0)
X = rng.uniform(100, 200, size=(600, 4))
Y = 1e4 + 300 * np.sin(X[:, 0] / 25) + 5 * X[:, 1]
LABELS = np.digitize(Y, np.quantile(Y, [0.3, 0.7]))
BRIEF = {"hidden_layer_sizes": (20, 10), "max_iter": 5, "random_state": 0}


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (MLPClassifier(**BRIEF), LABELS),
        (MLPRegressor(**BRIEF), Y),
        (MLPRegressor((), max_iter=5), Y),
        (MLPRegressor((77, 23, 41), "gaussian", max_iter=2), Y),
        (MLPRegressor(**BRIEF, loss="poisson"), Y),
    ],
)
def test_a_forward_pass_from_coefs_equals_predict(model, y):
    model.fit(X, y)
    levels = twin.forward(
        model.coefs_, model.intercepts_, model.activation_, model.out_activation_, X
    )
    answer = getattr(model, "predict_proba", model.predict)(X)
    assert_allclose(answer, levels[-1].squeeze(), rtol=1e-9)
    assert_allclose(getattr(model, "predict_proba", model.predict)(X[:1]), answer[:1], rtol=1e-12)
    for ours, expected in zip(model.activations(X), levels, strict=True):
        assert_allclose(ours, expected, rtol=1e-9, atol=1e-11)


def test_weights_are_assigned_as_a_whole():
    model = MLPRegressor(**BRIEF).fit(X, Y)
    before = model.predict(X)
    model.intercepts_ = [*model.intercepts_[:-1], model.intercepts_[-1] + 7]
    assert_allclose(model.predict(X), before + 7)
    with pytest.raises(ValueError, match="read-only"):
        model.coefs_[0][0, 0] = 1
    with pytest.raises(ValueError, match=r"shape \(4, 20\)"):
        model.coefs_ = [weights.T for weights in model.coefs_]


@pytest.mark.parametrize("first", [1, 2, 200])
def test_a_stream_of_raw_rows_learns_from_any_start(first):
    regressor = MLPRegressor(random_state=0).partial_fit(X[:first], Y[:first])
    classifier = MLPClassifier(random_state=0).partial_fit(X[:first], LABELS[:first], [0, 1, 2])
    for row in [*range(600)] * 2:
        regressor.partial_fit(X[row : row + 1], Y[row : row + 1])
        classifier.partial_fit(X[row : row + 1], LABELS[row : row + 1])
    assert regressor.score(X, Y) > 0.9
    assert classifier.score(X, LABELS) > 0.8
    assert_allclose(regressor.input_scale_, X.std(axis=0), rtol=0.05)


def test_sparse_rows_give_the_dense_model():
    dense = np.where(X > 170, X, 0)
    model = MLPClassifier(**BRIEF)
    expected = model.fit(dense, LABELS).predict_proba(dense)
    for kind in (sparse.csr_array, sparse.coo_matrix):
        assert_array_equal(model.fit(kind(dense), LABELS).predict_proba(kind(dense)), expected)


def test_class_weights_are_row_weights(tmp_path):
    names = np.array(["a", "b", "c"])[LABELS]
    sizes = np.bincount(LABELS)
    for class_weight, factors in [({"a": 3.0}, [3, 1, 1]), ("balanced", 200 / sizes)]:
        settings = BRIEF | {"standardize": False, "solver": "lbfgs", "alpha": 1}
        model = MLPClassifier(**settings, class_weight=class_weight).fit(X / 200, names)
        expected = MLPClassifier(**settings).fit(X / 200, names, np.take(factors, LABELS))
        assert_allclose(model.coefs_[0], expected.coefs_[0], atol=1e-9)
        model.save(tmp_path / "model")
        assert ncfast.load(tmp_path / "model").get_params() == model.get_params()


def test_huber_loss_resists_outliers():
    spoilt = np.where(np.arange(600) % 20 == 0, 3e4, Y)
    scores = {
        loss: MLPRegressor(4, solver="lbfgs", loss=loss, huber_delta=0.01, random_state=0)
        .fit(X, spoilt)
        .score(X, Y)
        for loss in ("huber", "squared_error")
    }
    assert scores["huber"] > 0.9 > 0 > scores["squared_error"]


def test_target_offset_keeps_sigmoid_outputs_off_their_flat_ends():
    model = MLPClassifier(
        3, output_activation="logistic", loss="squared_error", target_offset=0.1, solver="lm"
    )
    model.set_params(alpha=0, random_state=0).fit([[0], [1]], [0, 1])
    outputs = twin.forward(model.coefs_, model.intercepts_, "tanh", "logistic", [[0], [1]])[-1]
    assert_allclose(outputs.ravel(), [0.1, 0.9], atol=1e-6)
    assert_allclose(model.predict_proba([[0], [1]]), np.eye(2), atol=1e-5)


def test_input_noise_on_a_linear_model_is_a_ridge():
    x = rng.normal(size=(4000, 1))
    model = MLPRegressor((), solver="adam", alpha=0, input_noise=0.5, random_state=0).fit(x, 2 * x)
    assert model.coefs_[0].item() == pytest.approx(2 / (1 + 0.5**2), rel=0.02)


def test_dropout_spreads_the_work_over_the_units():
    def damaged_score(dropout):
        model = MLPRegressor(64, solver="adam", dropout=dropout, random_state=0).fit(X, Y)
        assert model.score(X, Y) > 0.9
        return np.mean([model.lesion(0.25, random_state=seed).score(X, Y) for seed in range(20)])

    assert damaged_score(0.3) > damaged_score(0) + 0.03


def test_lesions_damage_a_copy_by_the_stated_share():
    model = MLPRegressor(**BRIEF).fit(X, Y)
    before = model.predict(X)
    assert_array_equal(model.lesion().predict(X), before)
    assert [np.mean(w == 0) for w in model.lesion(weights=0.3).coefs_] == [0.3] * 3
    removed = model.lesion(units=0.25, layer=0, noise=0.1).coefs_
    assert [int((w == 0).all(axis=1).sum()) for w in removed] == [0, 5, 0]
    assert_array_equal(model.predict(X), before)
    with pytest.raises(ValueError, match="shares"):
        model.lesion(units=2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "y", [Y / 1e4, np.array(["b", "a", "c"])[LABELS], LABELS > 0, np.eye(3, dtype=int)[LABELS]]
)
def test_from_sklearn_predicts_the_same(y):
    frame = pd.DataFrame(X / 100 - 1.5, columns=list("pqrs"))
    kind = neural_network.MLPRegressor if y.dtype == float else neural_network.MLPClassifier
    peer = kind(hidden_layer_sizes=(7, 5), activation="tanh", max_iter=20).fit(frame, y)
    ours = ncfast.from_sklearn(peer)
    if y.dtype == float:
        assert_allclose(ours.predict(frame), peer.predict(frame))
    else:
        assert_allclose(ours.predict_proba(frame), peer.predict_proba(frame))
        assert_array_equal(ours.predict(frame), peer.predict(frame))
    assert list(ours.feature_names_in_) == list("pqrs")


def test_from_sklearn_names_what_it_takes():
    with pytest.raises(TypeError, match="MLPClassifier"):
        ncfast.from_sklearn(LinearRegression().fit(X, Y))


def test_a_linear_autoencoder_finds_the_principal_subspace():
    table = rng.normal(size=(300, 6)) * [5, 3, 1, 1, 0.5, 0.5] @ rng.normal(size=(6, 6))
    model = Autoencoder(2, hidden_layer_sizes=(), solver="lm", alpha=0, standardize=False, tol=0)
    codes = model.set_params(random_state=0).fit_transform(table)
    pca = PCA(2).fit(table)
    assert_allclose(
        model.inverse_transform(codes), pca.inverse_transform(pca.transform(table)), atol=1e-4
    )
    assert_allclose(model.reconstruct(table), model.inverse_transform(codes))


def test_the_default_autoencoder_follows_a_curve_that_pca_cannot():
    t = rng.uniform(0, 4, size=500)
    arc = np.column_stack([np.cos(t), np.sin(t), t / 4]) * 50 + 1000
    model = Autoencoder(1, random_state=0).fit(arc)
    error = model.reconstruct(arc) - arc
    assert model.score(arc) == pytest.approx(1 - np.mean(error**2 / arc.var(axis=0)))
    assert error.std() < 0.05 * arc.std(axis=0).mean()


def test_bias_and_variance_match_the_theory_of_least_squares():
    def draw(generator):
        return X[:50], X[:50, 0] + 2 * generator.normal(size=50)

    linear = MLPRegressor((), solver="lm", alpha=0)
    split = ncfast.bias_variance(
        linear, draw, X_test=X[:50], y_test=X[:50, 0] + 1, n_rounds=300, random_state=0
    )
    assert split.variance == pytest.approx(2**2 * 5 / 50, rel=0.1)
    assert split.bias2 == pytest.approx(1, rel=0.1)
    assert split.bias2 + split.variance == pytest.approx(split.error)


def test_a_classifiers_error_is_its_brier_score():
    chances = GaussianNB().fit(X, LABELS).predict_proba(X)
    split = ncfast.bias_variance(GaussianNB(), lambda _: (X, LABELS), None, X, LABELS, n_rounds=2)
    assert split.error == pytest.approx(((chances - np.eye(3)[LABELS]) ** 2).sum(axis=1).mean())
    assert ncfast.bias_variance(GaussianNB(), X, LABELS, X, LABELS, random_state=0).variance > 1e-4


def test_a_classifier_without_probabilities_is_judged_by_its_labels():
    model = ncfast.Perceptron(shuffle=False)
    split = ncfast.bias_variance(model, lambda _: (X, LABELS), None, X, LABELS, n_rounds=2)
    assert split.error == pytest.approx(2 * (1 - model.fit(X, LABELS).score(X, LABELS)))


def test_progress_reaches_the_bar_and_the_callback(capsys):
    seen = []
    model = MLPRegressor(**BRIEF, verbose=True)
    model.set_params(callback=lambda now: seen.append(now.loss) or now.iteration == 3).fit(X, Y)
    assert (seen, model.stop_reason_) == (model.loss_curve_, "callback")
    assert "3/5" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": -1}, "alpha must be a finite number >= 0.*got -1"),
        ({"solver": "newton"}, "solver must be one of 'sgd'.*got 'newton'"),
        ({"hidden_layer_sizes": (10, 0)}, r"hidden_layer_sizes.*got \(10, 0\)"),
        ({"hidden_layer_sizes": (10**7, 10**7)}, "GB of memory"),
        ({"solver": "lbfgs", "dropout": 0.5}, "need solver 'sgd' or 'adam'"),
        ({"solver": "adam", "alpha": "evidence"}, "full-batch solver"),
        ({"loss": "log_loss"}, r"y must lie in \[0, 1\]"),
        ({"dtype": "int8"}, "dtype must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        MLPRegressor(**settings).fit(X, Y)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize(
    ("make", "y"),
    [
        (MLPClassifier, LABELS),
        (MLPClassifier, LABELS > 0),
        (MLPClassifier, X[:, :2] > 150),
        (MLPRegressor, np.column_stack([Y, X[:, 2]])),
    ],
)
def test_validation_scores_are_those_of_each_pass(make, y, solver, tmp_path):
    training, held_out = (X[:400], y[:400]), (X[400:], y[400:])
    named = BRIEF | {"solver": solver, "alpha": 1e-4, "dtype": "float64"}
    model = make(**named).fit(*training, X_val=held_out[0], y_val=held_out[1])
    model.save(tmp_path / "model")
    assert ncfast.load(tmp_path / "model").validation_scores_ == model.validation_scores_
    assert model.best_validation_score_ == pytest.approx(model.score(*held_out))
    for passes, score in enumerate(model.validation_scores_, 1):
        plain = make(**named | {"max_iter": passes}).fit(*training)
        assert score == pytest.approx(plain.score(*held_out))
    assert (plain.validation_scores_, plain.best_validation_score_) == (None, None)


def test_one_layer_may_be_assigned():
    model = MLPRegressor(**BRIEF).fit(X, Y)
    stale = model.coefs_
    model.coefs_[-1] = np.zeros((10, 1))
    model.intercepts_[-1] = [7.0]
    stale[-1] = np.ones((10, 1))
    assert_allclose(model.predict(X), 7)


def test_a_warm_start_does_not_ignore_a_new_code_size():
    model = Autoencoder(2, max_iter=1, warm_start=True).fit(X)
    with pytest.raises(ValueError, match="same n_components"):
        model.set_params(n_components=1).fit(X)
