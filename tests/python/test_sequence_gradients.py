"""The arithmetic of recurrent and time-delay networks, against textbook twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.special import log_softmax, softmax

from ncfast import RNNClassifier, RNNRegressor, TDNNClassifier, TDNNRegressor
from reference import sequence as twin

CELLS = ["elman", "gru", "lstm"]
NETWORKS = {
    **{cell: {"cell": cell, "hidden_size": 11, "n_layers": 2} for cell in CELLS},
    "tdnn-mean": {"hidden_layer_sizes": (11, 5, 3), "delays": (2, 4, 0), "activation": "tanh"},
    "tdnn-last": {"hidden_layer_sizes": (4, 9), "delays": 3, "pooling": "last"},
    "tdnn-dilated": {
        "hidden_layer_sizes": (5, 18, 4),
        "delays": 2,
        "dilations": (2, 3, 7),
        "activation": "tanh",
        "pooling": ["mean", "last", "max"],
    },
    "gru-pooled": {"cell": "gru", "hidden_size": 17, "pooling": ["mean", "max", "positive"]},
    # These start as a ridge fit leaves them.
    "gru-ridge": {"cell": "gru", "hidden_size": 3, "n_layers": 3, "pooling": ["last", "max"]},
    "tdnn-ridge": {
        "hidden_layer_sizes": (3, 5),
        "delays": 2,
        "activation": "tanh",
        "pooling": "mean",
    },
}
RATE = 1e-4
DESCENT = {
    "solver": "sgd",
    "momentum": 0.0,
    "learning_rate_init": RATE,
    "alpha": 0.0,
    "clip_norm": None,
    "batch_size": 1000,
    "max_iter": 1,
    "warm_start": True,
    "random_state": 0,
}
every_network = pytest.mark.parametrize("network", NETWORKS)
both_targets = pytest.mark.parametrize("targets", ["sequence", "step"])
both_tasks = pytest.mark.parametrize("classifies", [False, True])


def fitted(network, targets, classifies=False, lengths=(3, 17, 1, 8, 3), **settings):
    """Return a model that one more `fit` moves by plain descent, and its raw data."""
    rng = np.random.default_rng(0)
    X = [5 + 3 * rng.normal(size=(length, 3)) for length in lengths]
    rows = len(X) if targets == "sequence" else sum(lengths)
    y = rng.permutation(rows) % 3 if classifies else 7 + 2 * rng.normal(size=(rows, 2))
    y = y if targets == "sequence" else np.split(y, np.cumsum(lengths)[:-1])
    recurrent, options = "cell" in NETWORKS[network], NETWORKS[network] | DESCENT | settings
    kinds = (RNNRegressor, RNNClassifier) if recurrent else (TDNNRegressor, TDNNClassifier)
    start = {"solver": "ridge", "alpha": 10.0} if network.endswith("ridge") else {}
    return kinds[classifies](**options | start).fit(X, y).set_params(**options), X, y


def twin_loss(model, weights, X, y, sample_weight):
    """Return the weighted mean loss of all targets, in scaled units."""
    net = [np.atleast_2d(twin.net_outputs(model, weights, x)) for x in X]
    shares = np.repeat(sample_weight, [len(rows) for rows in net])
    net, truth = np.vstack(net), np.concatenate(y) if model.targets_ == "step" else y
    if hasattr(model, "classes_"):
        return np.average(-log_softmax(net, axis=1)[np.arange(len(net)), truth], weights=shares)
    return np.average(((net - truth) ** 2).sum(axis=1) / 2, weights=shares)


def followed_gradient(model, X, y, sample_weight=None, **more):
    before = model.get_weights()
    after = model.fit(X, y, sample_weight, **more).get_weights()
    return before, {name: (before[name] - after[name]) / RATE for name in before}


def assert_gradient(loss, weights, gradient):
    """Compare with central differences, along a random direction in each matrix."""
    rng, step = np.random.default_rng(1), 1e-6
    for name, values in weights.items():
        direction = rng.normal(size=values.shape)
        up, down = (loss(weights | {name: values + s * direction}) for s in (step, -step))
        expected = (up - down) / (2 * step)
        assert np.sum(gradient[name] * direction) == pytest.approx(expected, 1e-5, 1e-7), name


@every_network
@both_targets
@both_tasks
def test_raw_weights_reproduce_predictions_and_so_does_the_stream(network, targets, classifies):
    model, X, _ = fitted(network, targets, classifies)
    stream = model.stream()
    answers = model.predict_proba(X) if classifies else model.predict(X)
    for x, answer in zip(X, answers, strict=True):
        net = twin.net_outputs(model, model.get_weights(), x)
        assert_allclose(answer, softmax(net, axis=-1) if classifies else net, 1e-10)
        stepped = [stream.step_proba(row) if classifies else stream.step(row) for row in x]
        assert_equal(np.array(stepped if targets == "step" else stepped[-1]), answer)
        stream.reset()


@every_network
@both_targets
@both_tasks
def test_gradients_match_central_differences(network, targets, classifies):
    model, X, y = fitted(network, targets, classifies, standardize=False)
    shares = np.array([1, 0.5, 2, 3, 1])
    weights, gradient = followed_gradient(model, X, y, shares)
    assert_gradient(lambda w: twin_loss(model, w, X, y, shares), weights, gradient)


@pytest.mark.parametrize("cell", CELLS)
@both_targets
def test_a_truncation_beyond_all_lengths_changes_nothing(cell, targets):
    model, X, y = fitted(cell, targets, lengths=(1, 3, 17), truncation=50, standardize=False)
    weights, gradient = followed_gradient(model, X, y)
    assert_gradient(lambda w: twin_loss(model, w, X, y, np.ones(3)), weights, gradient)


@every_network
@both_targets
def test_gradients_stay_exact_across_checkpoints_and_pieces(network, targets):
    """The longest sequence is several windows long. Its twin would be slow, so the loss is ours."""
    one_batch = {"standardize": False, "batch_size": 10_000}
    if "tdnn" in network:  # Among so many steps, a difference would straddle a rectifier's kink.
        one_batch["activation"] = "logistic"
    if network == "gru-pooled":  # And some of them would change sign.
        one_batch["pooling"] = ["mean", "max"]
    model, X, y = fitted(network, targets, lengths=(40_000, 9_000, 5), **one_batch)
    weights, gradient = followed_gradient(model, X, y)

    def loss(changed):
        errors = np.vstack(list(model.set_weights(changed).predict(X))) - np.vstack(list(y))
        return np.mean(np.sum(errors**2, axis=1)) / 2

    first = next(name for name in weights if name.startswith("weight") and name.endswith("l0"))
    assert_gradient(lambda w: loss(weights | w), {first: weights[first]}, gradient)


@pytest.mark.parametrize("network", ["tdnn-mean", "tdnn-dilated", "tdnn-ridge"])
def test_a_long_sequence_is_predicted_as_if_it_were_not_cut(network):
    model, X, _ = fitted(network, "step", lengths=(500, 2))
    assert_allclose(model.predict(X)[0], twin.net_outputs(model, model.get_weights(), X[0]), 1e-10)


def _window_loss(cell, weights, x, y, state):
    outputs, _ = twin.recurrent_layer(cell, weights, 0, x, state)
    return np.sum((twin.read_out(weights, outputs)[-len(y) :] - y) ** 2) / 2


@pytest.mark.parametrize("cell", CELLS)
def test_truncation_follows_the_last_steps_of_each_sequence(cell):
    model, X, y = fitted(cell, "sequence", n_layers=1, truncation=4, standardize=False)
    weights, gradient = followed_gradient(model, X, y)
    states = [twin.recurrent_layer(cell, weights, 0, x[:-4])[1] for x in X]

    def loss(w):
        cases = zip(X, y, states, strict=True)
        return np.mean([_window_loss(cell, w, x[-4:], t[None], state) for x, t, state in cases])

    assert_gradient(loss, weights, gradient)


@pytest.mark.parametrize("cell", CELLS)
def test_truncation_moves_after_each_window_and_carries_the_state(cell):
    settings = {"n_layers": 1, "truncation": 4, "standardize": False}
    model, (x,), (y,) = fitted(cell, "step", lengths=(8,), **settings)
    start = model.get_weights()
    middle = model.fit([x[:4]], [y[:4]]).get_weights()
    end = model.set_weights(start).fit([x], [y]).get_weights()
    _, state = twin.recurrent_layer(cell, start, 0, x[:4])
    second = {name: (middle[name] - end[name]) / RATE for name in end}
    assert_gradient(lambda w: _window_loss(cell, w, x[4:], y[4:], state) / 4, middle, second)


def test_clipping_bounds_the_length_of_a_step():
    model, X, y = fitted("elman", "step", standardize=False, clip_norm=0.25)
    gradient = followed_gradient(model, X, y)[1]
    assert np.sqrt(sum(np.sum(g**2) for g in gradient.values())) == pytest.approx(0.25)


@pytest.mark.parametrize("cell", CELLS)
def test_recurrent_weights_start_orthogonal(cell):
    model, _, _ = fitted(cell, "sequence", hidden_size=37, learning_rate_init=1e-14)
    for gate in model.get_weights()["weight_hh_l1"].reshape(-1, 37, 37):
        assert_allclose(gate @ gate.T, np.eye(37), atol=1e-10)


@pytest.mark.parametrize("gain", [0.5, 1.5])
@both_targets
def test_gradient_norms_vanish_or_explode_with_the_recurrent_gain(gain, targets):
    """At rest tanh is linear, so each step back multiplies the error by the gain."""
    model, X, y = fitted("elman", targets, n_layers=1, standardize=False)
    weights = {name: 0 * values for name, values in model.get_weights().items()}
    model.set_weights(weights | {"weight_hh_l0": gain * np.eye(11), "weight_out": np.eye(2, 11)})
    for norms, target in zip(model.gradient_norms(X, y), y, strict=True):
        last = np.linalg.norm(np.atleast_2d(target)[-1])
        assert_allclose(norms[::-1, 0], last * gain ** np.arange(len(norms)), 1e-10)


def test_gradient_norms_of_a_time_delay_network_end_with_its_reach():
    model, X, y = fitted("tdnn-mean", "step")
    assert_equal(np.count_nonzero(model.gradient_norms(X, y)[1], axis=0), [5, 1, 1])


@every_network
def test_hidden_states_match_the_twin(network):
    model, X, _ = fitted(network, "step")
    weights = model.get_weights()
    for x, read, lowest in zip(X, model.hidden_states(X), model.hidden_states(X, 0), strict=True):
        assert_allclose(read, twin.features(model, weights, x), atol=1e-12)
        assert_allclose(lowest, twin.hidden_outputs(model, weights, x)[0], atol=1e-12)
    with pytest.raises(ValueError, match="layer must be"):
        model.hidden_states(X, 3)


@every_network
def test_a_sequence_goes_on_from_the_state_in_which_its_start_left_a_stream(network):
    model, X, _ = fitted(network, "step", lengths=(300, 17))
    streams = [model.stream() for _ in X]
    for stream, x in zip(streams, X, strict=True):
        stream.step(x[:5])
    states, rests = [stream.state for stream in streams], [x[5:] for x in X]
    for i, answer in enumerate(model.predict(rests, initial_state=states)):
        assert_allclose(answer, model.predict(X)[i][5:], 1e-10)
        assert_allclose(model.stream(states[i]).step(rests[i]), answer, 1e-10)


@pytest.mark.parametrize("truncation", [None, 50])
def test_training_starts_from_the_initial_state(truncation):
    settings = {"n_layers": 1, "truncation": truncation, "standardize": False}
    model, (x,), (y,) = fitted("lstm", "step", lengths=(8,), **settings)
    state = np.random.default_rng(2).normal(size=(2, 11))
    weights, gradient = followed_gradient(model, [x], [y], initial_state=state.ravel())
    assert_gradient(lambda w: _window_loss("lstm", w, x, y, tuple(state)) / 8, weights, gradient)


@pytest.mark.parametrize("network", ["lstm", "tdnn-dilated"])
@both_tasks
def test_missing_targets_add_nothing_to_the_gradient(network, classifies):
    model, X, y = fitted(network, "step", classifies, standardize=False)
    rng = np.random.default_rng(3)
    y = [np.where(rng.random(rows.shape) < 0.4, np.nan, rows) for rows in y]
    truth = np.concatenate(y)
    there = ~np.isnan(truth)

    def loss(weights):
        net = np.vstack([twin.net_outputs(model, weights, x) for x in X])
        if classifies:
            return -log_softmax(net, axis=1)[there, truth[there].astype(int)].mean()
        return np.mean((net - truth)[there] ** 2)  # Half the squares of two columns.

    assert_gradient(loss, *followed_gradient(model, X, y))
