"""What recurrent and time-delay networks learn, and sequences as people hold them."""

import copy
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score

from ncfast import RNNClassifier, RNNRegressor, TDNNClassifier, TDNNRegressor

regressors = pytest.mark.parametrize("kind", [RNNRegressor, TDNNRegressor])
classifiers = pytest.mark.parametrize("kind", [RNNClassifier, TDNNClassifier])


def small(kind, **settings):
    size = {"hidden_size": 12} if "RNN" in kind.__name__ else {"hidden_layer_sizes": (16,)}
    return kind(**size | {"random_state": 0, "n_threads": 1} | settings)


def echoes(lengths, seed=0):
    """Return raw sequences of two features, and the first feature two steps earlier."""
    rng = np.random.default_rng(seed)
    X = [rng.normal([100, 0], [10, 1e-3], size=(length, 2)) for length in lengths]
    return X, [np.append([100, 100], x[:, 0])[:-2] for x in X]


RAGGED = list(range(3, 23)) * 3


@regressors
def test_defaults_learn_a_delay_from_raw_ragged_sequences(kind):
    model = small(kind).fit(*echoes(RAGGED))
    assert model.score(*echoes(RAGGED, seed=1)) > 0.97
    assert [len(rows) for rows in model.predict(echoes(RAGGED)[0])] == RAGGED


@pytest.mark.parametrize("solver", ["sgd", "rprop", "steepest", "cg", "scg", "lbfgs"])
@regressors
def test_every_solver_learns(kind, solver):
    rate = {"learning_rate_init": 0.1} if solver == "sgd" else {}
    model = small(kind, solver=solver, max_iter=150, **rate).fit(*echoes(RAGGED))
    assert model.score(*echoes(RAGGED, seed=1)) > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "lbfgs", "truncation": 5}, "exact gradient"),
        ({"solver": "lm"}, "Jacobian"),
        ({"alpha": "evidence"}, "Jacobian"),
        ({"cell": "rnn"}, "cell"),
        ({"targets": "each"}, "targets"),
        ({"pooling": "median"}, "pooling"),
        ({"pooling": ["max", "auto"]}, "pooling"),
        ({"pooling": []}, "pooling"),
        ({"solver": "ridge", "cell": "lstm"}, "'gru' or 'elman'"),
        ({"solver": "ridge", "input_noise": 0.1}, "no truncation, input_noise"),
        ({"truncation": 0}, "truncation"),
        ({"hidden_size": 10**6}, "fewer or smaller"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        RNNRegressor(**settings).fit(*echoes(RAGGED))


def test_delays_must_match_the_layers():
    with pytest.raises(ValueError, match="each of 2 layers; got 3"):
        TDNNRegressor((4, 4), delays=(1, 2, 3)).fit(*echoes(RAGGED))


def test_the_lstm_solves_the_adding_problem_at_length_100():
    rng = np.random.default_rng(0)
    values, marks = rng.uniform(size=(3500, 100)), np.zeros((3500, 100))
    for half in (0, 50):
        marks[np.arange(3500), half + rng.integers(50, size=3500)] = 1
    X, y = np.stack([values, marks], axis=2, dtype=np.float32), np.sum(values * marks, axis=1)
    model = RNNRegressor(16, random_state=0, n_threads=1).fit(X[:3000], y[:3000])
    assert np.mean(np.abs(model.predict(X[3000:]) - y[3000:]) < 0.04) > 0.95


@pytest.mark.parametrize(
    "model",
    [small(RNNRegressor, truncation=10, max_iter=15), small(TDNNRegressor, max_iter=100)],
    ids=["rnn", "tdnn"],
)
def test_one_long_sequence_is_learnt_and_validated_on_its_end(model):
    (x,), (y,) = echoes([3000])
    model.set_params(early_stopping=True).fit([x], [y])
    assert model.score(*echoes([500], seed=1)) > 0.95
    errors = (model.predict([x])[0] - y)[2700:]
    assert min(model.validation_loss_curve_) == pytest.approx(np.mean(errors**2) / y.var() / 2)


_LONG_FIT = """
import resource, numpy as np, ncfast
x = np.random.default_rng(0).normal(size=(1, 300_000, 1)).astype("float32")
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
ncfast.RNNRegressor(32, max_iter=1, n_threads=1).fit(x, x).predict(x)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
"""


def test_full_unfolding_of_a_very_long_sequence_takes_bounded_memory():
    """Its whole trace would take 350 MB."""
    run = subprocess.run([sys.executable, "-c", _LONG_FIT], capture_output=True, check=True)
    assert int(run.stdout) * (1 if sys.platform == "darwin" else 1024) < 50e6


@regressors
def test_no_state_or_delay_crosses_recordings(kind):
    series = [(-1) ** i * 5 * 0.9 ** np.arange(21)[:, None] for i in range(30)]
    X, y = [s[:-1] for s in series], [s[1:] for s in series]
    model = small(kind).fit(X, y)
    together = model.predict(X)
    assert_equal(together[:3], [model.predict([x])[0] for x in X[:3]])
    assert_allclose(np.array(together)[:, :10] / np.array(X)[:, :10, 0], 0.9, atol=0.02)


@regressors
def test_no_prediction_depends_on_a_later_step_or_a_longer_neighbour(kind):
    X, y = echoes([1, 3, 17])
    model = small(kind, max_iter=3).fit(X, y)
    changed = X[2].copy()
    changed[9:] += 50
    before, after = model.predict(X), model.predict([X[0], X[1], changed, X[2][:9]])
    assert_equal([*after[:2], after[2][:9], after[3]], [*before[:2], before[2][:9], before[2][:9]])
    assert after[2][9] != before[2][9]


@regressors
def test_generate_reproduces_a_learnt_curve_from_its_start(kind):
    angle = np.arange(41) * np.pi / 10
    curve = np.column_stack([50 + 10 * np.sin(angle), np.sin(2 * angle)])
    model = small(kind, solver="lbfgs", max_iter=500, alpha=1e-6).fit([curve[:-1]], [curve[1:]])
    for known in (1, 7):
        errors = model.generate(curve[:known], 41 - known) - curve[known:]
        assert np.max(np.abs(errors) / [10, 1]) < 0.1
    assert model.generate(curve[0], 0).shape == (0, 2)


@classifiers
def test_generate_spells_a_learnt_word_from_its_first_letter(kind):
    word = np.array(list("mississippim"))
    coded = word[:, None] == np.unique(word)
    model = small(kind).fit([coded[:-1]], [word[1:]])
    assert "".join(model.generate(coded[:1], 11)) == "ississippim"


def test_generate_names_what_is_wrong():
    X, y = echoes(RAGGED)
    with pytest.raises(ValueError, match="1 targets for 2 features"):
        small(RNNRegressor, max_iter=1).fit(X, y).generate(X[0], 3)
    model = small(TDNNRegressor, activation="identity", max_iter=1).fit(X, X)
    with pytest.raises(ValueError, match="prefix contains NaN at row 1, column 0"):
        model.generate([[1, 2], [np.nan, 2]], 3)
    with pytest.raises(ValueError, match="steps"):
        model.generate(X[0], -1)
    model.set_weights({"weight_out": 1e3 * model.get_weights()["weight_out"]})
    with pytest.raises(ValueError, match="without bound"):
        model.generate(X[0], 1000)


def test_streams_are_independent_and_survive_a_refit_and_a_bad_step():
    X, y = echoes(RAGGED)
    labels = [np.where(t > 100, "high", "low") for t in y]
    model = small(RNNClassifier, max_iter=20).fit(X, labels)
    expected, first, second = model.predict(X)[19], model.stream(), model.stream()
    model.fit(X[:2], ["a", "b"])
    for row, label in zip(X[19], expected, strict=True):
        second.step(-row)
        with pytest.raises(ValueError, match="NaN"):
            first.step([np.nan, 0])
        with pytest.raises(ValueError, match="2 features"):
            first.step([1, 2, 3])
        assert first.step(row) == label
    with pytest.raises(NotFittedError):
        RNNClassifier().stream()


_X = np.random.default_rng(0).normal(size=(6, 4, 2))


@pytest.mark.parametrize(
    ("shape", "targets", "resolved", "predicted"),
    [
        ((6,), "auto", "sequence", (6,)),
        ((6, 3), "auto", "sequence", (6, 3)),
        ((6, 4), "sequence", "sequence", (6, 4)),
        ((6, 4), "step", "step", (6, 4)),
        ((6, 4, 1), "auto", "step", (6, 4)),
        ((6, 4, 3), "auto", "step", (6, 4, 3)),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, list, np.ndarray.tolist])
def test_targets_are_told_apart_by_their_shape(shape, targets, resolved, predicted, form):
    y = np.random.default_rng(1).normal(size=shape)
    model = small(RNNRegressor, targets=targets, max_iter=1).fit(_X, form(y))
    assert (model.targets_, model.predict(_X).shape) == (resolved, predicted)
    assert model.score(_X, model.predict(_X)) == 1


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (_X, np.ones((6, 4)), "ambiguous"),
        (_X, np.ones(5), "5 targets.*6 sequences"),
        (_X, np.ones((6, 5, 1)), "5 targets for sequence 0, which has 4 steps"),
        (_X, [np.ones(4)] * 5 + [np.ones(3)], "3 targets for sequence 5"),
        (
            _X,
            np.where(_X[2, 3, 1] == _X, np.inf, _X),
            "y contains infinity in sequence 2, at step 3",
        ),
        (_X, _X * [1, np.nan], "column 1 of y is NaN at every step"),
        (_X, [1, 2, np.nan, 4, 5, 6], "y contains NaN"),
        (_X, None, "requires y"),
        (_X[0], np.ones(4), r"X\[None\]"),
        ([_X[0], _X[1, :0]], [1, 2], r"sequence 1 has shape \(0, 2\)"),
        ([_X[0], _X[1, :, :1]], [1, 2], "sequence 1 of X has the features 1"),
        ([], [], "no sequences"),
    ],
)
def test_data_of_the_wrong_shape_is_refused(X, y, message):
    with pytest.raises(ValueError, match=message):
        RNNRegressor().fit(X, y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_lists_of_frames_keep_their_column_names(frame):
    X, y = echoes(RAGGED)
    frames = [frame({"a": x[:, 0], "b": x[:, 1]}) for x in X]
    model = small(TDNNRegressor, max_iter=2).fit(frames, [pd.Series(t) for t in y])
    assert list(model.feature_names_in_) == ["a", "b"]
    assert_equal(model.predict(frames), clone(model).fit(X, y).predict(X))
    with pytest.raises(ValueError, match="feature names"):
        model.predict([frames[0][["b", "a"]]])
    with pytest.raises(ValueError, match="sequence 1"):
        model.predict([frames[0], frames[1][["b", "a"]]])
    with pytest.raises(ValueError, match="feature names"):
        model.stream().step(pd.Series({"b": 1.0, "a": 2.0}))


@classifiers
def test_model_selection_works_on_ragged_lists(kind):
    X, _ = echoes(RAGGED)
    y = ["up", "down"] * 30
    X = [np.add(x, [20 * (label == "up"), 0]) for x, label in zip(X, y, strict=True)]
    search = GridSearchCV(small(kind, max_iter=15), {"learning_rate_init": [1e-9, 1e-2]}, cv=3)
    assert search.fit(X, y).best_params_ == {"learning_rate_init": 1e-2}
    assert cross_val_score(search.best_estimator_, X, y, cv=3, scoring="roc_auc").min() > 0.9


@regressors
def test_model_selection_works_with_a_target_for_each_step(kind):
    for X, y in (echoes(RAGGED), map(np.array, echoes([12] * 60))):
        model = small(kind, targets="step", max_iter=60)
        assert cross_val_score(model, X, y, cv=2).min() > 0.8
        assert GridSearchCV(model, {"max_iter": [1, 30]}, cv=2).fit(X, y).best_index_ == 1


@classifiers
def test_early_stopping_restores_the_best_weights(kind):
    (X, _), (X_val, _) = echoes(RAGGED), echoes(RAGGED, seed=1)
    y = np.arange(60) % 2
    model = small(kind).fit(X, y, X_val=X_val, y_val=y)
    loss = -np.log(model.predict_proba(X_val)[np.arange(60), y]).mean()
    assert model.stop_reason_ == "early_stopping"
    assert loss == pytest.approx(min(model.validation_loss_curve_))
    assert small(kind, early_stopping=True).fit(X, y).stop_reason_ == "early_stopping"


@regressors
def test_partial_fit_learns_raw_units_from_one_sequence_at_a_time(kind):
    model = small(kind)
    for x, y in zip(*echoes(RAGGED * 12), strict=True):
        model.partial_fit([x], [y])
    assert model.score(*echoes(RAGGED, seed=1)) > 0.9


@classifiers
def test_partial_fit_needs_the_classes_once(kind):
    X, y = echoes(RAGGED * 5)
    labels = [np.where(t > 105, "high", "low") for t in y]
    model = small(kind, learning_rate_init=0.01)
    with pytest.raises(ValueError, match="classes"):
        model.partial_fit(X, labels)
    model.partial_fit(X[:1], labels[:1], classes=["low", "high"])
    for _ in range(15):
        model.partial_fit(X, labels)
    assert model.score(X, labels) > 0.93


@pytest.mark.parametrize("solver", ["sgd", "adam"])
@pytest.mark.parametrize("seed", range(4))
def test_clipping_does_not_hide_a_reckless_rate(solver, seed):
    reckless = {"solver": solver, "learning_rate_init": 1000, "max_iter": 30, "random_state": seed}
    model = small(TDNNRegressor, activation="tanh", **reckless).fit(*echoes(RAGGED))
    assert model.score(*echoes(RAGGED, seed=1)) > 0.9


def test_a_warm_start_refuses_another_network():
    model = small(RNNRegressor, max_iter=1, warm_start=True).fit(*echoes(RAGGED))
    with pytest.raises(ValueError, match="same layers"):
        model.set_params(cell="gru").fit(*echoes(RAGGED))


@regressors
def test_weights_carry_over_between_models_with_other_scalings(kind):
    X, y = echoes(RAGGED)
    source = small(kind, max_iter=2).fit(X, y)
    target = small(kind, max_iter=1, standardize=False).fit(X, y).set_weights(source.get_weights())
    # A time-delay network's first steps also see the inputs' mean.
    assert_allclose(target.predict(X)[19][4:], source.predict(X)[19][4:], 1e-9)
    for weights, message in [({"w": 1}, "no weights 'w'"), ({"bias_out": [np.nan]}, "finite")]:
        with pytest.raises(ValueError, match=message):
            target.set_weights(weights)


def test_truncated_training_has_the_same_bits_at_any_thread_count():
    X, y = echoes(RAGGED * 2)
    settings = {"truncation": 6, "batch_size": 60, "max_iter": 2, "input_noise": 0.1}
    one, two = (RNNRegressor(**settings, random_state=0, n_threads=n).fit(X, y) for n in (1, 2))
    assert_equal(one.get_weights(), two.get_weights())
    assert clone(one).set_params(input_noise=0).fit(X, y).loss_ != one.loss_


@regressors
def test_a_stream_follows_a_feature_that_wakes_late(kind):
    X, y = echoes(RAGGED * 24)
    asleep = len(X) // 2
    assert sum(map(len, X[:asleep])) > 1000
    model = small(kind)
    for i, (x, target) in enumerate(zip(X, y, strict=True)):
        model.partial_fit([x if i < asleep else x * [1, 1e6]], [target])
    X, y = echoes(RAGGED, seed=1)
    assert model.score([x * [1, 1e6] for x in X], y) > 0.9


@classifiers
@pytest.mark.parametrize("solver", ["ridge", "adam"])
def test_a_stream_branches_by_copy_or_pickle_and_takes_blocks(kind, solver):
    X, y = echoes(RAGGED)
    labels = [t[-1] > 100 for t in y]
    model = small(kind, solver=solver, max_iter=2, pooling=["mean", "max"]).fit(X, labels)
    x, stream = X[19], model.stream()
    expected = model.predict_proba([x[:end] for end in range(1, len(x) + 1)])
    assert_equal(stream.step_proba(x[:7]), expected[:7])
    with pytest.raises(ValueError, match="NaN at row 2"):
        stream.step(np.vstack([x[:2], [np.nan, 0]]))
    for branch in copy.copy(stream), copy.deepcopy(stream), pickle.loads(pickle.dumps(stream)):
        assert_equal(branch.step_proba(x[7:]), expected[7:])
    assert_equal(stream.step(x[7:]), expected[7:, 1] > 0.5)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        (np.zeros(12), "12 values, but this network's state has 24"),
        (np.zeros((2, 24)), "2 rows|one row"),
        (np.full(24, np.nan), "finite"),
        (np.zeros((1, 2, 12)), "shape"),
    ],
)
def test_a_wrong_initial_state_is_refused(state, message):
    X, y = echoes([4, 5, 6])
    model = small(RNNRegressor, max_iter=1).fit(X, y)
    for call in partial(model.predict, X), partial(model.fit, X, y), model.stream:
        with pytest.raises(ValueError, match=message):
            call(initial_state=state)


@pytest.mark.parametrize("solver", ["ridge", "adam"])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_steps_may_lack_their_label(gap, solver):
    X, _ = echoes(RAGGED)
    labels = [np.where(x[:, 0] > 100, "high", "low").tolist() for x in X]
    some = [[gap if t % 3 else label for t, label in enumerate(row)] for row in labels]
    model = small(RNNClassifier, solver=solver, max_iter=60).fit(X, some)
    assert list(model.classes_) == ["high", "low"]
    assert model.score(X, labels) > 0.9
    right = [found[::3] == row[::3] for found, row in zip(model.predict(X), labels, strict=True)]
    assert model.score(X, some) == np.concatenate(right).mean()


@pytest.mark.parametrize("solver", ["ridge", "adam"])
def test_steps_may_lack_their_target(solver):
    X, y = echoes(RAGGED)
    some = [np.where(np.arange(len(t)) % 2, np.nan, t) for t in y]
    model = TDNNRegressor(solver=solver, random_state=0).fit(X, some)
    assert model.score(X, y) > 0.9
    truth, found = (np.concatenate([t[::2] for t in it]) for it in (y, model.predict(X)))
    assert model.score(X, some) == pytest.approx(r2_score(truth, found))


def test_steps_that_are_taken_for_features_are_pointed_out():
    X = np.random.default_rng(0).normal(size=(6, 1, 150))
    with pytest.warns(UserWarning, match="1 step of 150 features") as caught:
        RNNClassifier().fit(X, [0, 1] * 3)
    assert caught[0].filename == __file__


def test_default_dilations_reach_a_distant_step():
    x = np.random.default_rng(0).normal(size=(20, 160, 1)).astype("float32")
    y = np.pad(x, [(0, 0), (30, 0), (0, 0)])[:, :160]
    model = TDNNRegressor(tol=0, max_iter=25, random_state=0).fit(x[:16], y[:16])
    assert model.score(x[16:], y[16:]) > 0.6
    assert TDNNRegressor(delays=4, tol=0, max_iter=1).fit(x, y).dilations_ == (1, 1)
