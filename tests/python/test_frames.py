"""Frames of pandas, polars and Arrow give the result of an array, or an error that names why."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal, assert_index_equal
from scipy import sparse

import ncfast
from ncfast import NARX, SOM, GaussianMixture, KMeans, MLPRegressor, RNNRegressor, plot
from ncfast._input.arrays import as_numbers

X = np.random.default_rng(0).normal(size=(40, 3))
FRAME = pd.DataFrame(X, columns=list("uvw"))
NESTED = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])
DAYS = pd.date_range("2020-01-01", periods=len(X) + 2)


def linear_narx():
    return NARX(1, 1, hidden_layer_sizes=())


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("when", [date(2020, 1, 1), datetime(2020, 1, 1), timedelta(1), time(1)])
def test_a_column_of_times_is_refused_by_name(hold, when):
    with pytest.raises(ValueError, match=r"dates or durations.*, in column 'when'$"):
        KMeans(1).fit(hold({"size": [1.5, 2.5], "when": [when, when]}))


@pytest.mark.parametrize(
    "rows", [[[1.5, np.datetime64("2020")]], np.ma.masked_array([[1, 2]], dtype="M8[D]")]
)
def test_numpys_dates_are_refused_wherever_they_lie(rows):
    with pytest.raises(ValueError, match="dates or durations"):
        KMeans(1).fit(rows)


@pytest.mark.parametrize("thing", [None, {"u": [1.0]}, iter(X), pl.LazyFrame({"u": [1.0]})])
def test_what_is_no_table_is_named(thing):
    with pytest.raises(TypeError, match=f"a data frame, not a {type(thing).__name__}$"):
        KMeans(1).fit(thing)


@pytest.mark.parametrize("rows", [6, 6000])
def test_booleans_and_gaps_beside_floats(rows):
    plain = np.column_stack([np.arange(rows) / 3, np.arange(rows) % 2, np.arange(rows)])
    plain[2, 2] = np.nan
    frame = pd.DataFrame(plain).astype({1: bool, 2: "Int64"})
    mixture = GaussianMixture().fit(plain)
    assert_array_equal(mixture.impute(frame), mixture.impute(plain))


_NAMED = {
    "pandas": lambda order: FRAME.iloc[:, order],
    "nested": lambda order: FRAME.set_axis(NESTED, axis=1).iloc[:, order],
    "polars": lambda order: pl.DataFrame(FRAME.iloc[:, order].to_dict("list")),
    "arrow": lambda order: pa.table(FRAME.iloc[:, order]),
}
_MLP, _RNN = MLPRegressor(max_iter=1), RNNRegressor(2, max_iter=1)
_PAIRINGS = {
    "X_val": lambda a, b: _MLP.fit(a, X, X_val=b, y_val=X),
    "y_val": lambda a, b: _MLP.fit(X, a, X_val=X, y_val=b),
    "init": lambda a, b: KMeans(len(X), init=b).fit(a),
    "sequences": lambda a, b: _RNN.fit([a, b], [0, 1]),
    "steps": lambda a, b: RNNRegressor(2, max_iter=1, targets="step").fit([X, X], [a, b]),
    "stream": lambda a, b: _RNN.fit([a, a], [0, 1]).stream().step(b[:1]),
    "series": lambda a, b: linear_narx().fit(a).predict(b),
    "exog": lambda a, b: linear_narx().fit(X[:, 0], a).predict(X[:, 0], b),
}


@pytest.mark.parametrize("pair", _PAIRINGS.values(), ids=_PAIRINGS)
@pytest.mark.parametrize("table", _NAMED.values(), ids=_NAMED)
def test_reordered_columns_are_refused_wherever_two_tables_meet(table, pair):
    pair(table([0, 1, 2]), table([0, 1, 2]))
    with pytest.raises(ValueError, match="has the feature"):
        pair(table([0, 1, 2]), table([2, 1, 0]))


@pytest.mark.parametrize("hold", [list, pd.Categorical, pl.Series, pa.array])
def test_labels_of_steps_may_be_any_column(hold):
    labels = hold(["up" if value > 0 else "down" for value in X[:, 0]])
    model = ncfast.RNNClassifier(2, max_iter=1).fit([X, X], [labels, labels])
    assert model.classes_.tolist() == ["down", "up"]


def test_targets_of_steps_need_one_shape():
    with pytest.raises(ValueError, match=r"several shapes: \[\(\), \(3,\)\]"):
        _RNN.fit([X, X], [X, X[:, 0]])


def test_a_network_wired_from_frames_can_be_saved(tmp_path):
    ncfast.ThresholdNetwork([pd.DataFrame([1, 1])], [pd.Series([1.5])]).save(tmp_path / "and")
    assert ncfast.load(tmp_path / "and").predict([[0, 1], [1, 1]]).tolist() == [0, 1]


def test_a_conditions_values_must_follow_its_columns():
    mixture, row = GaussianMixture().fit(FRAME), FRAME.iloc[0]
    expected = mixture.condition([0, -2], X[0, :2]).means_
    assert_array_equal(mixture.condition(["u", "v"], row[["u", "v"]]).means_, expected)
    with pytest.raises(ValueError, match="values has the feature names"):
        mixture.condition(["u", "v"], row[["v", "u"]])


@pytest.mark.parametrize("start", [FRAME[:3].convert_dtypes(), sparse.csr_array(X[:3])])
def test_a_start_may_be_held_as_the_data_is(start):
    expected = KMeans(3, init=X[:3]).fit(X).cluster_centers_
    assert_array_equal(KMeans(3, init=start).fit(FRAME).cluster_centers_, expected)


@pytest.mark.parametrize(
    "y",
    [
        FRAME.u.rename(("a", ("b", 1))).rename_axis([("x", "y")]),
        FRAME.u.rename(np.int64(3)),
        FRAME.set_axis(NESTED, axis=1),
    ],
)
def test_a_saved_forecaster_keeps_labels_that_are_not_text(y, tmp_path):
    model = linear_narx().fit(y)
    model.save(tmp_path / "model")
    future = pd.DataFrame(ncfast.load(tmp_path / "model").forecast(2))
    assert_frame_equal(future, pd.DataFrame(model.forecast(2)))
    assert_index_equal(future.columns, pd.DataFrame(y).columns)
    assert future.index.name == y.index.name


def test_dates_left_as_text_must_run_forwards_too():
    y = FRAME.u.set_axis(DAYS[:-2].astype(str))
    assert_array_equal(linear_narx().fit(y).forecast(2), linear_narx().fit(X[:, 0]).forecast(2))
    with pytest.raises(ValueError, match="oldest"):
        linear_narx().fit(y[::-1])


@pytest.mark.parametrize("days", [DAYS.date, DAYS.astype("timestamp[us][pyarrow]")])
def test_an_index_of_pythons_or_arrows_dates_is_one_of_times(days):
    y = FRAME.u.set_axis(days[:-2])
    assert list(linear_narx().fit(y).forecast(2).index) == list(DAYS[-2:])
    with pytest.raises(ValueError, match="oldest"):
        linear_narx().fit(y[::-1])
    with pytest.raises(ValueError, match="same index"):
        linear_narx().fit(y, FRAME.v.set_axis(days[2:]))


@pytest.mark.parametrize("rows", [X, sparse.coo_array(X)])
@pytest.mark.parametrize(
    ("draw", "model"),
    [(plot.lattice, SOM((2, 2))), (plot.voronoi, KMeans(2)), (plot.mixture, GaussianMixture())],
)
def test_plots_choose_features_alike(draw, model, rows):
    ax = draw(model.fit(X), rows, features=(-1, 0), ax=Figure().subplots())
    assert any(np.array_equal(dots.get_offsets(), X[:, [2, 0]]) for dots in ax.collections)
    with pytest.raises(ValueError, match="from 0 to 2; got 3"):
        draw(model, features=(0, 3))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("table", _NAMED.values(), ids=_NAMED)
def test_decision_regions_keep_the_names_of_any_frame(table):
    rows = table([0, 1])
    model = ncfast.FisherDiscriminant().fit(rows, X[:, 0] > 0)
    ax = plot.decision_regions(model, rows, ax=Figure().subplots(), resolution=9)
    assert ax.get_xlabel() == model.feature_names_in_[0]


_GAPPY = [7, None, 9]


@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize(
    "hold",
    [
        lambda a, b: pd.DataFrame({"a": pd.Categorical(a), "b": b}),
        lambda a, b: pd.DataFrame({"a": pd.Series(a, dtype=object), "b": b}),
        lambda a, b: pd.DataFrame({"a": pd.array(a), "b": b}).to_numpy(),
        lambda a, b: pd.DataFrame({"a": [it and str(it) for it in a], "b": b}),
        lambda a, b: pa.table({"a": pa.array(a).dictionary_encode(), "b": b}),
        lambda a, b: pa.record_batch({"a": pa.array(a).dictionary_encode(), "b": b}),
        lambda a, b: pa.table({"a": pa.array(a).dictionary_encode(), "b": b}).to_pandas(
            types_mapper=pd.ArrowDtype
        ),
        lambda a, b: pa.table({"a": [it and Decimal(it) for it in a], "b": b}),
        lambda a, b: pl.DataFrame({"a": [it and Decimal(it) for it in a], "b": b}),
        lambda a, b: pl.DataFrame({"a": [it and str(it) for it in a], "b": b}),
        lambda a, b: [[it and str(it), other] for it, other in zip(a, b, strict=True)],
    ],
)
def test_each_column_is_read_by_its_own_type(hold, repeats):
    a, b = _GAPPY * repeats, [0.5, 1.5, 2.5] * repeats
    assert_array_equal(as_numbers(hold(a, b), "X"), np.array([a, b], dtype=float).T)


def test_a_timestamp_beside_a_decimal_is_still_a_time():
    table = pa.table({"price": [Decimal(1)], "when": pa.array([1], pa.timestamp("ns"))})
    with pytest.raises(ValueError, match=r"dates or durations.*, in column 'when'$"):
        KMeans(1).fit(table)


@pytest.mark.parametrize("text", ["2020_01", "\N{ARABIC-INDIC DIGIT THREE}", "1,5", ""])
def test_text_that_only_python_reads_as_a_number_is_none(text):
    with pytest.raises(ValueError, match=f"'{text}' at row 1 is no number, in column 0"):
        as_numbers([["1"], [text]], "X")


def test_an_object_that_is_neither_number_nor_text_is_a_type_error():
    with pytest.raises(TypeError, match=r"not 'dict', in column 'odd'"):
        KMeans(1).fit(pd.DataFrame({"odd": ["word", {}]}))


@pytest.mark.parametrize("model", [ncfast.FisherDiscriminant(), ncfast.SingleLayerRegressor()])
@pytest.mark.parametrize(
    "hold",
    [
        pd.Categorical,
        lambda y: pd.Series(pd.Categorical(y)),
        lambda y: pd.DataFrame({"y": pd.Categorical(y)}),
        lambda y: pa.array(y).dictionary_encode(),
        lambda y: pa.chunked_array([y]).dictionary_encode(),
        lambda y: pa.table({"y": pa.array(y).dictionary_encode()}),
        lambda y: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(y).dictionary_encode())),
        pl.Series,
    ],
)
@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_a_missing_target_is_refused(model, hold):
    with pytest.raises(ValueError, match=r"(?i)y .*(nan|none).* at row 39"):
        model.fit(X, hold([1, 2] * 19 + [1, None]))


def test_a_frame_of_numbers_is_not_copied():
    assert np.shares_memory(as_numbers(FRAME, "X"), FRAME.to_numpy())
