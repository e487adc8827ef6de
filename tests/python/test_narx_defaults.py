"""NARX with no arguments: what it finds in series, in their dates, and around their gaps."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy.signal import lfilter

import ncfast
from ncfast import NARX
from ncfast._models.narx_form import Form


def fit(*data, **settings):
    return NARX(random_state=0, **settings).fit(*data)


def rmse(predicted, actual):
    return np.sqrt(np.mean((np.asarray(predicted) - np.asarray(actual)) ** 2))


@pytest.mark.parametrize(("season", "cycles", "frequency"), [(12, 3, "MS"), (45, 8, None)])
def test_a_season_is_found_in_the_dates_or_the_data(season, cycles, frequency):
    rng, steps = np.random.default_rng(0), season * (cycles + 1)
    clean = np.resize(rng.normal(size=season), steps) + 0.03 * np.arange(steps)
    y = clean + 0.1 * rng.normal(size=steps)
    if frequency:
        y = pd.Series(y, pd.date_range("2001", periods=steps, freq=frequency))
    model = fit(y[:-season])
    assert model.seasons_ == (season,)
    assert rmse(model.forecast(season), clean[-season:]) < 0.2
    assert fit(y, seasons=()).seasons_ == ()
    assert fit(y, lags=1, seasons=season).lags_ == (1, season - 1, season, season + 1)


def test_a_dead_time_needs_no_lags_before_it():
    rng = np.random.default_rng(0)
    u = rng.normal(size=700)
    y = lfilter(np.r_[np.zeros(55), 1], [1, -0.7], u) + 0.02 * rng.normal(size=700)
    model = fit(y[:600], u[:600], hidden_layer_sizes=())
    assert 55 in model.exog_lags_ and len(model.exog_lags_) < 40
    assert rmse(model.forecast(100, u[600:]), y[600:]) < 0.04


def test_an_integrator_is_differenced_and_never_clamped():
    u = np.r_[np.random.default_rng(0).normal(size=150), np.ones(300)]
    y = lfilter([0, 0.5], [1, -1.5, 0.5], u)
    model = fit(y[:150], u[:150])
    assert model.differences_ == 1
    assert_allclose(model.forecast(300, u[150:])[-1], y[-1], rtol=0.01)


def test_a_committee_is_one_network_at_any_thread_count(tmp_path):
    rng = np.random.default_rng(0)
    u = rng.uniform(-2, 2, 260)
    clean = lfilter([0, 1], [1, -0.6], np.sin(2 * u))
    y = clean + 0.1 * rng.normal(size=260)
    one, two = (fit(y[:200], u[:200], n_threads=threads) for threads in (1, 2))
    assert one.hidden_layer_sizes_[0] > 4  # A member has at most four units.
    assert rmse(one.forecast(60, u[200:]), clean[200:]) < 0.2
    two.save(tmp_path / "model")
    loaded = ncfast.load(tmp_path / "model")
    assert_equal(loaded.forecast_interval(60, u[200:]), one.forecast_interval(60, u[200:]))


def test_a_short_chaotic_series_gets_a_network():
    x = [0.0, 0.1]
    for _ in range(300):
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    assert fit(x[50:150]).score(x[150:]) > 0.99


def test_a_callback_can_stop_the_search():
    u = np.random.default_rng(0).uniform(-2, 2, 80)
    model = fit(np.sin(2 * u), u, callback=lambda _: True)
    assert (model.stop_reason_, model.n_iter_) == ("callback", 1)


def test_series_of_any_size_share_a_model():
    rng = np.random.default_rng(0)
    shapes = lfilter([1], [1, -1.6, 0.9], rng.normal(size=(40, 45))) + 20
    series = shapes * 10.0 ** rng.uniform(-4, 4, (40, 1))
    model = fit(list(series[:, :40]))
    assert model.series_scaling_ == "each"
    ahead = np.array([model.forecast(1, y_past=past)[0] for past in series[:, :40]])
    assert rmse(ahead * shapes[:, 0] / series[:, 0], shapes[:, 40]) < 1.4
    assert_allclose(
        model.forecast(5, y_past=1e9 * shapes[0]), 1e9 * model.forecast(5, y_past=shapes[0])
    )
    assert_allclose(model.forecast(2, y_past=np.full(40, 3.0)), 3)


def test_intervals_cover_what_they_say():
    covered = []
    for y in np.random.default_rng(0).normal(0.1, 1, (150, 70)).cumsum(axis=1):
        low, high = fit(y[:60]).forecast_interval(10, coverage=0.8).T
        covered.append((low < y[60:]) & (y[60:] < high))
    assert np.mean(covered, axis=0) == pytest.approx(0.8, abs=0.1)


def test_intervals_are_held_as_the_series_is():
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(300, 2)) * [1, 50], columns=["a", "b"]
    )
    ends = fit(frame, lags=1, hidden_layer_sizes=()).forecast_interval(3)
    assert list(ends.index) == [300, 301, 302]
    for name, deviation in (("a", 1), ("b", 50)):
        assert_allclose(ends[name, "high"] - ends[name, "low"], 3.29 * deviation, rtol=0.25)
    plain = fit(frame.to_numpy(), lags=1, hidden_layer_sizes=()).forecast_interval(3)
    assert_equal(plain[:, 1], ends["b"].to_numpy())


def test_a_missing_value_costs_only_the_windows_that_hold_it():
    y, u = np.random.default_rng(0).normal(size=(2, 60))
    y[20] = u[40] = np.nan
    model = NARX([1, 5], [0], hidden_layer_sizes=(), alpha=0).fit(y, u)
    lost = [*range(5), 21, 25, 40]
    assert np.flatnonzero(np.isnan(model.predict(y, u))).tolist() == lost
    t = np.setdiff1d(np.arange(60), [*lost, 20])
    solution, squares, *_ = np.linalg.lstsq(np.c_[y[t - 1], y[t - 5], u[t], np.ones(len(t))], y[t])
    assert_allclose(np.r_[model.linear_coef_[:, 0], model.intercept_], solution, rtol=1e-4)
    assert model.score(y, u) == pytest.approx(1 - squares[0] / len(t) / y[t].var())
    assert_allclose(
        model.forecast(3, u[21:24], y[:21], u[:21]), model.forecast(4, u[20:24], y[:20], u[:20])[1:]
    )


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2021-02-01", periods=90, freq="D", tz="Europe/Berlin"),
        pd.date_range("2021-03-26", periods=90, freq="h", tz="Europe/Berlin"),
        pd.date_range("2021-01-03", periods=90, freq="W"),
        pd.date_range("2001", periods=90, freq="ME"),
        pd.date_range("2001", periods=90, freq="QS"),
        pd.date_range("2001-01-15", periods=90, freq=pd.DateOffset(months=1)),
        pd.period_range("2001", periods=90, freq="M"),
        pd.timedelta_range(0, periods=90, freq="250ms"),
    ],
    ids=lambda index: index.freqstr,
)
def test_absent_dates_are_missing_steps(index, tmp_path):
    y = pd.Series(np.sin(np.arange(90) / 2), index)
    past = y[:80].drop(index[[7, 30, 31, 78]])
    fit(past).save(tmp_path / "model")
    model = ncfast.load(tmp_path / "model")
    pd.testing.assert_series_equal(model.forecast(10), y[80:], check_freq=False, atol=1e-3)
    pd.testing.assert_series_equal(
        model.predict(past), model.predict(past.reindex(index[:80]))[past.index]
    )


def test_holidays_are_not_missing_from_business_days():
    days = pd.bdate_range("2021-01-04", periods=64).delete([10, 33, 61])
    y, u = pd.Series(np.sin(np.arange(61) / 2), days), pd.Series(np.arange(61) % 3, days)
    model = NARX(2, 1, hidden_layer_sizes=()).fit(y[:55], u[:55])
    assert model.predict(y, u).isna().sum() == 2
    pd.testing.assert_series_equal(model.forecast(6, u[55:]), y[55:], atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        ("Timestamp", "M", "ME"),
        ("Timestamp", "3H", "3h"),
        ("Period", "A-DEC", "Y-DEC"),
        ("Period", "M", "M"),
    ],
)
def test_frequencies_that_older_pandas_named_are_read(kind, old, new):
    make = pd.period_range if kind == "Period" else pd.date_range
    index = make("2001", periods=9, freq=new)
    stored = json.loads(Form.of(pd.Series(0.0, index[:6])).to_json())
    assert new not in stored["step"]
    assert Form.from_json(json.dumps(stored | {"step": old})).next_index(3, None).equals(index[6:])
