"""NARX: its arithmetic against a twin, what it learns, and series as people hold them."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_equal
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score

import ncfast
from ncfast import NARX, plot
from reference import narx as twin

MATRICES = ("weights_0", "biases_0", "weights_1", "biases_1", "linear_weights")


def plant(steps, seed=0, noise=0.01):
    """A nonlinear system that an outside input drives."""
    rng = np.random.default_rng(seed)
    u, y = rng.uniform(-2, 2, steps), np.zeros(steps)
    for t in range(2, steps):
        y[t] = 0.6 * y[t - 1] - 0.2 * y[t - 2] + np.sin(2 * u[t - 1]) + noise * rng.normal()
    return y, u


def mackey_glass(steps):
    """The delay equation with tau = 17, by Euler steps of 0.1, sampled every 6 units of time."""
    x = [1.2] * 171
    for _ in range(60 * (steps + 50)):
        x.append(x[-1] + 0.1 * (0.2 * x[-171] / (1 + x[-171] ** 10) - 0.1 * x[-1]))
    return np.array(x[::60][-steps:])


def rmse(predicted, actual):
    return np.sqrt(np.mean((predicted - actual) ** 2))


def weights_of(model):
    record = model._fitted_core().record()
    return {name: record[name] for name in (*MATRICES, "change_scale")}


@pytest.fixture(params=[(0, "shared"), (2, "shared"), (0, "each"), (1, "each")], ids=str)
def ragged(request):
    """Recordings of two series and one input, some shorter than the lags or the horizon."""
    rng = np.random.default_rng(0)
    recordings = [(rng.normal(size=(n, 2)), rng.normal(size=(n, 1))) for n in (1, 3, 17, 5, 12)]
    model = NARX([1, 3], [0, 2], hidden_layer_sizes=3, standardize=False, alpha=0, random_state=0)
    model.set_params(solver="sgd", momentum=0, max_iter=1, learning_rate_init=0.1, warm_start=True)
    differences, scaling = request.param
    return recordings, model.set_params(differences=differences, series_scaling=scaling)


def form_of(model):
    return model.differences, model.series_scaling == "each"


def twin_jacobian(model, recordings, horizon):
    """Return the twin's errors, and their central differences by every weight."""
    weights = weights_of(model)

    def errors():
        return twin.errors(weights, [1, 3], [0, 2], recordings, horizon, *form_of(model))

    columns = []
    for matrix in map(weights.get, MATRICES):
        for place in np.ndindex(matrix.shape):
            sides, middle = [], matrix[place]
            for matrix[place] in (middle + 1e-6, middle - 1e-6):
                sides.append(errors())
            matrix[place] = middle
            columns.append((sides[0] - sides[1]) / 2e-6)
    return errors(), np.transpose(columns)


def step_taken(model, recordings):
    before = weights_of(model)
    after = weights_of(model.fit(*zip(*recordings, strict=True)))
    return np.concatenate([(after[name] - before[name]).ravel() for name in MATRICES])


@pytest.mark.parametrize("horizon", [1, 2, 6])
def test_the_closed_loop_gradient_matches_central_differences(ragged, horizon):
    recordings, model = ragged
    model.set_params(horizon=horizon, batch_size=100).fit(*zip(*recordings, strict=True))
    errors, jacobian = twin_jacobian(model, recordings, horizon)
    gradient = errors @ jacobian
    if horizon > 1:  # A closed-loop gradient is clipped to length 1.
        gradient /= max(np.linalg.norm(gradient), 1)
    assert_allclose(step_taken(model, recordings), -0.1 * gradient, atol=1e-8)
    assert model.loss_curve_[-1] == pytest.approx(errors @ errors / 2)


@pytest.mark.parametrize("horizon", [1, 6])
def test_levenberg_marquardt_steps_by_the_closed_loop_jacobian(ragged, horizon):
    recordings, model = ragged
    model.set_params(horizon=horizon).fit(*zip(*recordings, strict=True))
    errors, jacobian = twin_jacobian(model, recordings, horizon)
    step = step_taken(model.set_params(solver="lm"), recordings)
    # (J'J + damping I) step = -J'e, for some damping.
    damped = -(errors + jacobian @ step) @ jacobian
    assert_allclose(damped, step * (damped @ step) / (step @ step), atol=1e-7)
    assert damped @ step > 0


def test_predict_and_forecast_match_the_twin(ragged):
    recordings, model = ragged
    model.fit(*zip(*recordings, strict=True))
    y, exog = recordings[2]

    def run(start, steps):
        return twin.run(weights_of(model), [1, 3], [0, 2], y, exog, start, steps, *form_of(model))[
            0
        ]

    predicted, reach = model.predict(y, exog), 3 + model.differences
    assert np.isnan(predicted[:reach]).all()
    assert_allclose(predicted[reach:], [run(t, 1)[0] for t in range(reach, 17)])
    assert_allclose(model.forecast(12, exog[5:], y[:5], exog[:5]), run(5, 12))
    assert_equal(model.forecast(4, exog[:4]), model.forecast(4, exog[:4], *recordings[-1]))


def test_a_stream_forecasts_or_follows_measurements_and_can_branch(ragged):
    recordings, model = ragged
    model.fit(*zip(*recordings, strict=True))
    y, exog = recordings[2]
    free, ahead = model.forecast(12, exog[5:], y[:5], exog[:5]), model.predict(y, exog)[5:]
    stream = model.stream(y[:5], exog[:5])
    model.set_params(warm_start=False).fit(y, exog)
    assert_allclose([stream.step(u) for u in exog[5:9]], free[:4])
    with pytest.raises(ValueError, match="exog contains NaN"):
        stream.step(np.nan)
    for branch in (copy.copy(stream), pickle.loads(pickle.dumps(stream)), stream):
        assert_allclose([branch.step(u) for u in exog[9:]], free[4:])
        branch.reset()
        assert_allclose([branch.step(*step) for step in zip(exog[5:], y[5:], strict=True)], ahead)


@pytest.mark.parametrize("differences", [0, 1])
def test_weights_and_jacobian_are_in_the_users_units(differences):
    y, u = plant(80)
    y, u = 50 * y + 300, u / 10 - 7
    model = NARX(2, 1, differences=differences, hidden_layer_sizes=3, alpha=0.1, random_state=0)
    w, changes = model.fit(y, u).get_weights(), np.diff(y, differences)[-72:]

    def output(z):
        hidden = np.tanh(z @ w["weights_0"] + w["biases_0"])
        return (hidden @ w["weights_1"] + z @ model.linear_coef_ + model.intercept_)[:, 0]

    z = np.column_stack([changes[1:-1], changes[:-2], u[9:-1]])
    assert_allclose(model.predict(y, u)[10:], output(z) + differences * y[9:-1])
    slopes = np.transpose(
        [(output(z + step) - output(z - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    )
    assert_allclose(model.jacobian(y, u)[10:, 0], slopes, atol=1e-5)
    assert np.isnan(model.jacobian(y, u)[: model.max_lag_]).all()

    before = model.predict(y, u)
    assert_allclose(model.set_weights({"biases_1": w["biases_1"] + 5}).predict(y, u), before + 5)
    with pytest.raises(ValueError, match="no record of its errors"):
        model.forecast_interval(1, u[:1])


@pytest.mark.parametrize("settings", [{}, {"horizon": 4}, {"early_stopping": True}])
def test_no_lag_crosses_recordings(settings):
    recordings = [5 * (-1) ** r * 0.9 ** np.arange(20) for r in range(30)]
    model = NARX(lags=1, random_state=0, **settings).fit(recordings)
    assert model.linear_coef_.item() == pytest.approx(0.9, abs=1e-4)
    assert_allclose(model.forecast(5, y_past=[4.0]), 4 * 0.9 ** np.arange(1, 6), atol=1e-4)
    assert all(np.isnan(each[0]) for each in model.predict(recordings))
    assert model.score(recordings) == pytest.approx(1)


def test_a_prediction_does_not_see_its_own_step():
    y, u = plant(100)
    model = NARX(2, [0, 1], random_state=0).fit(y, u)
    changed = y + 9 * (np.arange(100) == 50)
    assert_equal(model.predict(changed, u)[:51], model.predict(y, u)[:51])
    assert model.predict(changed, u)[51] != model.predict(y, u)[51]


def test_without_hidden_units_it_is_least_squares():
    y, u = plant(200)
    model = NARX(2, 1, hidden_layer_sizes=(), alpha=0).fit(100 * y, u)
    inputs = np.column_stack([100 * y[1:-1], 100 * y[:-2], u[1:-1], np.ones(198)])
    assert_allclose(model.linear_coef_[:, 0], np.linalg.lstsq(inputs, 100 * y[2:])[0][:3], 1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dtype": "float32"},
        {"solver": "lbfgs", "loss": "huber"},
        {"alpha": "evidence"},
        {"horizon": 3},
        {"input_noise": 0.01, "dropout": 0.001, "learning_rate_init": 0.03, "horizon": 2},
    ],
    ids=str,
)
def test_a_driven_system_is_forecast(settings):
    y, u = plant(500)
    model = NARX(2, 1, random_state=0, **settings).fit(y[:400], u[:400])
    assert rmse(model.forecast(100, u[400:]), y[400:]) < 0.15 * y.std()


def test_mackey_glass_is_forecast_in_closed_loop_with_no_arguments():
    x = mackey_glass(900)
    model = NARX(random_state=0).fit(x[:600])
    errors = [rmse(model.forecast(14, y_past=x[:t]), x[t : t + 14]) for t in range(600, 880, 20)]
    assert np.mean(errors) < 0.03 * x.std()


def test_closed_loop_training_sees_through_measurement_noise():
    def error(seed, horizon):
        clean, u = plant(900, seed, noise=0)
        y = clean + np.random.default_rng(100 + seed).normal(scale=0.5, size=900)
        model = NARX(2, 1, horizon=horizon, random_state=seed).fit(y[:700], u[:700])
        return rmse(model.forecast(200, u[700:]), clean[700:])

    # Now and then a single fit gains nothing.
    assert np.median([error(seed, 10) / error(seed, 1) for seed in range(5)]) < 0.7


@pytest.mark.parametrize("seed", range(5))
def test_a_drifting_walk_is_forecast_as_well_as_by_a_linear_model(seed):
    y = np.random.default_rng(seed).normal(0.2, 1, 260).cumsum()
    errors = [
        rmse(NARX(hidden_layer_sizes=sizes, random_state=0).fit(y[:200]).forecast(60), y[200:])
        for sizes in ("auto", ())
    ]
    assert errors[0] < 1.1 * errors[1]


def test_forecasts_of_short_chaotic_series_do_not_run_away():
    x = [0.0, 0.1]
    for _ in range(2500):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])  # Henon's map, which stays within 1.3.
    for seed, y in enumerate(np.reshape(x[-2400:], (40, 60))):
        model = NARX(random_state=seed).fit(y)
        assert np.abs(model.forecast(30)).max() < 1000


@pytest.mark.parametrize("seed", range(5))
def test_five_years_of_months_show_their_season(seed):
    rng = np.random.default_rng(seed)
    y = np.resize(rng.normal(size=12), 72) + rng.normal(scale=0.05, size=72)
    model = NARX(random_state=0).fit(y[:60])
    assert model.max_lag_ >= 11  # A season's months have a fixed sum, so eleven give the twelfth.
    assert rmse(model.forecast(12), y[60:]) < 0.2 * y.std()


@pytest.mark.parametrize("lag", [3, 500])
def test_long_recordings_are_predicted_and_scored_in_windows(lag):
    rng = np.random.default_rng(0)
    y, u = rng.normal(size=(2, 9000))
    model = NARX([1, lag], [0], hidden_layer_sizes=(), standardize=False).fit(y, u)
    inputs = np.column_stack([y[lag - 1 : -1], y[:-lag], u[lag:]])
    expected = inputs @ model.linear_coef_[:, 0] + model._fitted_core().record()["biases_0"].item()
    assert_allclose(model.predict(y, u), np.r_[[np.nan] * lag, expected], atol=1e-12)
    ends = (lag + 700, 2, 9000)
    truth = np.concatenate([y[lag:end] for end in ends])
    predicted = np.concatenate([expected[: max(end - lag, 0)] for end in ends])
    score = model.score([y[:end] for end in ends], [u[:end] for end in ends])
    assert score == pytest.approx(r2_score(truth, predicted))
    u[8000] = np.inf
    with pytest.raises(ValueError, match="exog contains infinity at row 8000"):
        model.predict(y, u)


def test_automatic_lags_reach_a_season_and_the_present_input():
    rng = np.random.default_rng(0)
    u, y = rng.normal(size=(2, 600))
    for t in range(7, 600):
        y[t] += 0.8 * y[t - 7] + 3 * u[t]
    model = NARX(random_state=0).fit(y, u)
    assert 7 in model.lags_
    assert model.linear_coef_[len(model.lags_), 0] == pytest.approx(3, abs=0.2)


def test_early_stopping_watches_the_final_block_or_given_recordings():
    y, u = plant(202, noise=0.3)
    model = NARX(2, 1, early_stopping=True, validation_fraction=0.25, alpha=0, random_state=0)
    for held_out, arguments in [(152, {}), (102, {"y_val": y[100:], "exog_val": u[100:]})]:
        model.fit(y, u, **arguments)
        loss = np.mean((model.predict(y, u) - y)[held_out:] ** 2) / y.var() / 2
        assert min(model.validation_loss_curve_) == pytest.approx(loss)


def test_model_selection_on_time_splits():
    y, u = plant(300)
    grid = {"exog_lags": [[2], [1], [3]]}
    search = GridSearchCV(NARX(2, random_state=0), grid, cv=TimeSeriesSplit(2)).fit(y, u)
    assert search.best_params_ == {"exog_lags": [1]}
    wave = pd.Series(np.sin(np.arange(120) / 3))
    assert cross_val_score(NARX(2, random_state=0), wave, cv=TimeSeriesSplit(2)).min() > 0.999


INDEXES = {
    "months": pd.date_range("2020-01-31", periods=65, freq="ME", name="when"),
    "inferred": pd.DatetimeIndex(pd.date_range("2020-01-01", periods=65, freq="B").to_numpy()),
    "summer-time": pd.date_range("2021-01-26", periods=65, freq="D", tz="Europe/Berlin"),
    "periods": pd.period_range("2000Q1", periods=65, freq="Q"),
    "durations": pd.timedelta_range(0, periods=65, freq="250ms"),
    "positions": pd.RangeIndex(65),
    "years": pd.Index(np.arange(1700, 1830, 2)),
    "seconds": pd.Index(np.arange(65) / 4),
}


@pytest.mark.parametrize("kind", INDEXES)
def test_pandas_in_gives_pandas_out_with_the_index_continued(kind, tmp_path):
    values, u = plant(65)
    y, exog = pd.Series(values, INDEXES[kind], name="level"), pd.DataFrame({"u": u}, INDEXES[kind])
    model = NARX(2, 1, random_state=0).fit(y.iloc[:60], exog.iloc[:60])
    plain = NARX(2, 1, random_state=0).fit(values[:60], u[:60])
    expected = pd.Series(plain.forecast(5, u[60:]), y.index[60:], name="level")
    model.save(tmp_path / "model")
    for again in (model, pickle.loads(pickle.dumps(model)), ncfast.load(tmp_path / "model")):
        pd.testing.assert_series_equal(
            again.forecast(5, exog.iloc[60:]), expected, check_freq=False
        )
    assert model.forecast(5, u[30:35], y.iloc[:30], u[:30]).index.equals(y.index[30:35])
    assert model.predict(y, exog).index.equals(y.index)
    assert list(model.feature_names_in_) == ["level", "u"]


def test_frames_keep_their_columns_and_an_uneven_index_gives_positions():
    frame = pd.DataFrame(np.column_stack(plant(50)), np.arange(50) ** 2, ["y", "u"])
    model = NARX(2, random_state=0).fit(frame)
    future = model.forecast(3)
    assert list(future) == ["y", "u"]
    assert list(future.index) == [50, 51, 52]
    for held in (pl.DataFrame(frame.to_dict("list")), frame.to_numpy().tolist()):
        assert_equal(NARX(2, random_state=0).fit(held).forecast(3), future.to_numpy())
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["u", "y"]])


def test_lists_of_lists_are_recordings_when_they_are_ragged():
    y, _ = plant(50)
    expected = NARX(2, random_state=0).fit([y[:20], y[20:]]).forecast(3)
    assert_equal(NARX(2, random_state=0).fit([[*y[:20]], [*y[20:]]]).forecast(3), expected)


Y, U = plant(40)
DAYS = pd.date_range("2020-01-01", periods=40)
MISTAKES = {
    "exog is needed": lambda m: m.forecast(3),
    "exog has 40 steps.* 3 steps": lambda m: m.forecast(3, U),
    "exog_past is needed": lambda m: m.forecast(3, U[:3], Y),
    "y_past is needed": lambda m: m.forecast(3, U[:3], exog_past=U),
    "y_past has 1 steps.*longest lag is 2": lambda m: m.forecast(3, U[:3], Y[:1], U),
    "y_past contains infinity at row 1": lambda m: m.forecast(3, U[:3], [0, np.inf], U),
    "y_past has no known value": lambda m: m.forecast(3, U[:3], [np.nan] * 3, U),
    "exog contains NaN at row 1": lambda m: m.forecast(2, [0, np.nan]),
    "every step of y is missing": lambda m: m.fit(np.where(np.arange(40) % 2, Y, np.nan)),
    "more than once; pass several series as a list": lambda m: m.fit(
        pd.Series(Y, DAYS[:20].append(DAYS[:20]))
    ),
    "coverage must be above 0 and below 1": lambda m: m.forecast_interval(3, U[:3], coverage=90),
    "no weights 'bias'": lambda m: m.set_weights({"bias": [1]}),
    "biases_1 is 1 x 2": lambda m: m.set_weights({"biases_1": [1, 2]}),
    "weights must be finite": lambda m: m.set_weights({"biases_1": [np.nan]}),
    "exog must be a dense vector of 1": lambda m: m.stream().step(),
    "steps must be at least 1": lambda m: m.forecast(0, U),
    "steps must be an integer": lambda m: m.forecast(2.5, U),
    "fewer steps": lambda m: m.fit(Y).forecast(10**15),
    "overflows": lambda m: m.fit(1.5 ** np.arange(40)).forecast(10**4),
    "exog has 39 steps, but y has 40": lambda m: m.fit(Y, U[1:]),
    "list of 2": lambda m: m.fit([Y, Y], U),
    r"y\[1\] contains infinity at row 2": lambda m: m.fit([Y, np.array([0, 0, np.inf])]),
    "more than the longest lag, 2": lambda m: m.fit(Y[:2]),
    "more steps than the longest lag": lambda m: m.score(Y[:2], U[:2]),
    "lags must be a list of integers >= 1": lambda m: m.set_params(lags=[0, 1]).fit(Y),
    "lags must not be empty": lambda m: m.set_params(lags=0).fit(Y),
    "oldest step": lambda m: m.fit(pd.Series(Y, DAYS[::-1])),
    "same index": lambda m: m.fit(pd.Series(Y, DAYS), pd.Series(U, DAYS.shift(1))),
    "and activation": lambda m: m.set_params(activation="relu", warm_start=True).fit(Y, U),
    "same lags": lambda m: m.set_params(lags=3, warm_start=True).fit(Y, U),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    model = NARX(2, 1, random_state=0).fit(Y, U)
    with pytest.raises(ValueError, match=message):
        MISTAKES[message](model)


@pytest.mark.parametrize("index", [DAYS, DAYS.to_period(), pd.RangeIndex(40)], ids=type)
def test_the_plot_shows_the_forecast_after_its_past(index):
    y = pd.Series(Y, index, name="$a_$")
    model = NARX(2, random_state=0).fit(y)
    ax = plot.forecast(model, 10, y_past=y.iloc[:30], actual=Y[30:], ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    past, actual, future = (line.get_xydata() for line in ax.lines)
    assert_equal(future[:, 1], model.forecast(10, y_past=Y[:30]))
    assert_equal(actual, np.column_stack([past[-1, 0] + np.arange(1, 11), Y[30:]]))
    assert_equal(future[:, 0], actual[:, 0])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert set(band) == set(model.forecast_interval(10, y_past=Y[:30]).ravel())
