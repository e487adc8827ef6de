"""The MLP's losses, gradients and update rules, against NumPy and scikit-learn."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import neural_network

import ncfast
from reference import mlp as twin

rng = np.random.default_rng(0)
X = rng.normal(size=(37, 5))
WEIGHTS = rng.uniform(0.5, 2, size=37)
LABELS = np.arange(37) % 3
TARGETS = {
    "classes": (LABELS, np.eye(3)[LABELS]),
    "binary": (LABELS % 2, (LABELS % 2)[:, None]),
    "labels": (bits := rng.integers(2, size=(37, 4)), bits),
    "real": (real := 2 * rng.normal(size=(37, 2)), real),
    "single": (real[:, 0], real[:, :1]),
    "counts": (counts := rng.poisson(2, size=(37, 2)), counts),
}


@pytest.mark.parametrize("batch_size", [37, 1000])
@pytest.mark.parametrize(
    ("targets", "hidden", "output", "loss"),
    [
        ("classes", "relu", "softmax", "log_loss"),
        ("classes", "gaussian", "softmax", "squared_error"),
        ("classes", "tanh", "logistic", "squared_error"),
        ("binary", "logistic", "logistic", "log_loss"),
        ("labels", "tanh", "logistic", "log_loss"),
        ("real", "identity", "identity", "squared_error"),
        ("real", "gaussian", "identity", "huber"),
        ("real", "relu", "tanh", "squared_error"),
        ("single", "tanh", "identity", "squared_error"),
        ("counts", "logistic", "exp", "poisson"),
    ],
)
def test_one_step_follows_central_differences(targets, hidden, output, loss, batch_size):
    # 16 copies of the rows make a batch too large for the fused step, with the same mean loss.
    copies = 1 if batch_size == 37 else 16
    y, t = TARGETS[targets]
    regresses = targets in ("real", "single", "counts")
    model = (ncfast.MLPRegressor if regresses else ncfast.MLPClassifier)(
        (19, 9), hidden, output_activation=output, loss=loss, solver="sgd", momentum=0, alpha=0.3,
        learning_rate_init=1e-3, batch_size=batch_size, max_iter=1, warm_start=True,
        standardize=False, random_state=0, dtype="float64",
    )  # fmt: skip
    data = [np.concatenate([part] * copies) for part in (X, y, WEIGHTS)]
    model.fit(*data)
    before = [part.copy() for part in model.coefs_ + model.intercepts_]
    model.fit(*data)

    def mean_loss():
        out = twin.forward(before[:3], before[3:], hidden, output, X)[-1]
        decay = 0.3 / 2 * sum((part**2).sum() for part in before[:3]) / copies
        return (WEIGHTS @ twin.row_losses(loss, output, out, t) + decay) / WEIGHTS.sum()

    assert model.loss_curve_[-1] == pytest.approx(mean_loss(), rel=1e-12)
    for old, new in zip(before, model.coefs_ + model.intercepts_, strict=True):
        for place in list(np.ndindex(old.shape))[::5]:
            value, sides = old[place], []
            for step in (1e-6, -1e-6):
                old[place] = value + step
                sides.append(mean_loss())
            old[place] = value
            slope = (sides[0] - sides[1]) / 2e-6
            assert (value - new[place]) / 1e-3 == pytest.approx(slope, abs=1e-7)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "adam", "batch_size": 8},
        {"solver": "sgd", "batch_size": 1, "nesterovs_momentum": False},
        {"solver": "sgd", "batch_size": 8, "learning_rate_init": 0.01},
        {"solver": "sgd", "batch_size": 37, "learning_rate": "invscaling", "power_t": 0.25},
    ],
)
def test_follows_scikit_learn_from_equal_weights(name, settings):
    y = LABELS if name == "MLPClassifier" else real[:, 0]
    shared = {"hidden_layer_sizes": (20, 17), "shuffle": False, "random_state": 0} | settings
    start = getattr(neural_network, name)(**shared | {"learning_rate_init": 1e-300}, max_iter=1)
    peer = getattr(neural_network, name)(**shared, max_iter=15, tol=0).fit(X, y)
    ours = ncfast.from_sklearn(start.fit(X, y))
    ours.set_params(learning_rate_init=peer.learning_rate_init, max_iter=15, tol=0, warm_start=True)
    ours.set_params(dtype="float64").fit(X, y)
    assert_allclose(ours.loss_curve_, peer.loss_curve_, rtol=1e-5)
    for mine, theirs in zip(ours.coefs_, peer.coefs_, strict=True):
        assert_allclose(mine, theirs, atol=1e-9)


@pytest.mark.parametrize("targets", ["classes", "binary", "real", "counts"])
def test_jacobian_matches_central_differences(targets):
    raw = 100 + X * [1, 10, 0.1, 5, 2]
    if targets in ("classes", "binary"):
        model = ncfast.MLPClassifier((9, 7), "gaussian", max_iter=5, random_state=0)
    else:
        loss = "poisson" if targets == "counts" else "auto"
        model = ncfast.MLPRegressor((9, 7), "tanh", loss=loss, max_iter=5, random_state=0)
    model.fit(raw, TARGETS[targets][0])
    slopes = [
        (model.activations(raw + step)[-1] - model.activations(raw - step)[-1]) / 2e-6
        for step in 1e-6 * np.eye(5)
    ]
    assert_allclose(model.jacobian(raw), np.stack(slopes, axis=-1), atol=1e-6)


def test_layer_learning_rates_scale_each_layers_step():
    model = ncfast.MLPRegressor(
        6, solver="sgd", momentum=0, batch_size=37, max_iter=1, dtype="float64"
    )
    start = model.set_params(warm_start=True, standardize=False).fit(X, real).coefs_
    plain = copy.deepcopy(model).fit(X, real).coefs_
    scaled = model.set_params(layer_learning_rates=[0, 3]).fit(X, real).coefs_
    assert_allclose(scaled[0], start[0])
    assert_allclose(scaled[1] - start[1], 3 * (plain[1] - start[1]), atol=1e-14)


FORMULAS = {"relu": lambda z: np.maximum(z, 0), "tanh": np.tanh, "identity": lambda z: z}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (ncfast.MLPRegressor, ["relu", "tanh"]),
        (ncfast.Autoencoder, ["relu", "tanh", "identity", "tanh", "relu"]),
    ],
)
def test_each_hidden_layer_may_have_its_own_activation(kind, expected, tmp_path):
    model = kind(hidden_layer_sizes=(6, 4), activation=["relu", "tanh"], max_iter=3, random_state=0)
    model.fit(X, real).save(tmp_path / "model")
    for fitted in (model, ncfast.load(tmp_path / "model")):
        assert list(fitted.activation) == ["relu", "tanh"]
        assert fitted.activation_ == expected
        values = X
        for name, weights, biases in zip(
            [*expected, "identity"], fitted.coefs_, fitted.intercepts_, strict=True
        ):
            values = FORMULAS[name](values @ weights + biases)
        assert_allclose(fitted.activations(X)[-1], values, atol=1e-10)


@pytest.mark.parametrize(
    ("activation", "message"),
    [
        (["relu"], "one for each of the 2 layers"),
        (["relu", "softmax"], "activation must be one of"),
    ],
)
def test_a_wrong_list_of_activations_is_refused(activation, message):
    with pytest.raises(ValueError, match=message):
        ncfast.MLPRegressor((6, 4), activation).fit(X, real)
