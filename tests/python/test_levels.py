"""Which columns are categorical, and how their cells are matched to levels."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import ncfast
from ncfast import _core, plot

_rng = np.random.default_rng(0)
STORE = _rng.choice([30, -4, 2**60 + 1, 2**60], 1200)
FRAME = pd.DataFrame(
    {"store": STORE, "size": _rng.normal(size=1200), "city": _rng.choice(["Oslo", "Lima"], 1200)}
)
Y = (STORE == 30) | (STORE == 2**60)
LEVELS = [[-4, 30, 2**60, 2**60 + 1], None, ["Lima", "Oslo"]]


def linear(**settings):
    return ncfast.MLPClassifier((), solver="lbfgs", alpha=0.01, random_state=0, **settings)


def fitted(X=FRAME, **settings):
    return linear(**settings).fit(X, Y)


@pytest.mark.parametrize(
    "listed", [["store"], [0], [-3, 2], [True, False, True], np.array([0]), pd.Index(["store"])]
)
def test_columns_are_listed_by_name_position_or_mask(listed, tmp_path):
    model = fitted(categorical_features=listed)
    assert_equal(model.categories_, LEVELS)
    assert model.score(FRAME, Y) == 1
    model.save(tmp_path / "model")
    assert_equal(clone(ncfast.load(tmp_path / "model")).fit(FRAME, Y).categories_, LEVELS)


@pytest.mark.parametrize("listed", ["store", ["shop"], [3], [True], [0.5], 1])
def test_a_wrong_list_is_named(listed):
    with pytest.raises(ValueError, match=r"^categorical_features"):
        fitted(categorical_features=listed)


def test_none_makes_no_column_categorical():
    with pytest.raises(ValueError, match="no number, in column 'city'"):
        fitted(categorical_features=None)


@pytest.mark.parametrize("rows", [50, 1200])
def test_integer_levels_are_matched_by_value(rows):
    model = fitted(FRAME.astype({"store": "category"}))
    assert_equal(model.categories_, LEVELS)
    plain = FRAME[:rows]
    backwards = plain.astype({"store": pd.CategoricalDtype(LEVELS[0][::-1])})
    dictionary = pa.table(plain).set_column(0, "store", pa.array(plain.store).dictionary_encode())
    for X in (plain, backwards, dictionary, pl.from_pandas(plain)):
        assert_array_equal(model.encode(X)[:, :4], np.equal.outer(STORE[:rows], LEVELS[0]))


@pytest.mark.parametrize("hold", [pd.DataFrame.to_numpy, lambda X: X.to_numpy().tolist()])
def test_objects_and_lists_are_read_as_frames_are(hold):
    model = fitted(hold(FRAME), categorical_features=[0])
    expected = fitted(categorical_features=[0]).predict_proba(FRAME)
    assert_array_equal(model.predict_proba(hold(FRAME)), expected)


def test_one_row_of_an_array_is_matched_by_value_too():
    X = np.c_[Y * 5.5 + 1, FRAME["size"]]
    model = fitted(X, categorical_features=[0])
    assert model.categories_[0].tolist() == [1, 6.5]
    assert [model.predict(row[None])[0] for row in X[:9]] == Y[:9].tolist()


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        (pd.cut(Y * 1.0, [-1, 0, 1]), ["(-1, 0]", "(0, 1]"]),
        (pd.Categorical(Y), [False, True]),
        (pd.Categorical(np.where(Y, "01", "1")), ["01", "1"]),
        (np.where(Y, "2020_01", "2020_02"), ["2020_01", "2020_02"]),
        (np.where(Y, "nan\0 $x$", "\N{SNOWMAN}"), ["nan\0 $x$", "\N{SNOWMAN}"]),
        (np.where(Y, "1.5", "2"), None),
        (pd.Series(Y * 1.5, dtype=object), None),
    ],
)
def test_levels_keep_their_values(column, levels):
    X = FRAME.assign(store=column)
    model = fitted(X)
    assert_equal(model.categories_[0], levels)
    assert model.score(X, Y) == 1


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])
def test_text_that_is_mostly_numbers_is_refused_unless_listed(hold):
    X = hold({"income": ["1", "2"] * 599 + ["2", "?"]})
    with pytest.raises(ValueError, match=r"column 'income' of X is mostly numbers.*'\?'"):
        fitted(X)
    assert fitted(X, categorical_features=["income"]).categories_[0].tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"city": 1.5}, "column 'city' of X holds numbers, but its levels are text"),
        ({"store": "30"}, "column 'store' of X holds text, but its levels are numbers"),
        ({"size": "large"}, "'large' at row 0 is no number, in column 'size'"),
        ({"store": np.inf}, "infinity in column 'store'"),
        ({"size": np.inf}, "infinity .*column 'size'"),
    ],
)
def test_a_column_that_changes_kind_is_refused_by_name(change, message):
    model = fitted(categorical_features=["store"])
    with pytest.raises(ValueError, match=message):
        model.predict(FRAME.assign(**change))
    with pytest.raises(ValueError, match=message):
        model.set_params(warm_start=True).fit(FRAME.assign(**change), Y)


@pytest.mark.parametrize("hold", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_that_is_all_missing_has_no_kind(hold):
    model = fitted(categorical_features=["store"])
    nothing, nan = ({name: [cell] for name in FRAME} for cell in (None, np.nan))
    expected = model.predict_proba(pd.DataFrame(nan, dtype="str"))
    assert_array_equal(model.predict_proba(hold(nothing)), expected)
    assert_array_equal(model.predict_proba(hold(nan)), expected)


def test_a_model_from_cpp_has_numbers_for_levels(tmp_path):
    X = np.c_[Y * 5 + 2, FRAME["size"]]
    core = _core.make("MLPRegressor", "float64")
    core.configure({"categorical_features": [0], "max_iter": 1, "random_state": 0})
    core.fit(X, Y, None, None, None, None)
    core.save(bytes(tmp_path / "model"))
    model = ncfast.load(tmp_path / "model")
    for each in (model, clone(model).fit(X, Y)):
        assert_equal(each.categories_, [[2, 7], None])
        assert_array_equal(each.encode(X)[:, :2], np.c_[~Y, Y])


def test_rows_that_come_back_hold_the_levels_themselves():
    X = np.c_[Y * 15 - 5, Y + 0.1 * FRAME["size"]]
    coder = ncfast.Autoencoder(1, hidden_layer_sizes=(), categorical_features=[0], random_state=0)
    assert_array_equal(coder.fit(X).reconstruct(X)[:, 0], X[:, 0])
    assert_array_equal(coder.inverse_transform(coder.transform(X))[:, 0], X[:, 0])


def test_a_map_imputes_a_level_and_leaves_the_others():
    X = np.c_[Y * 15 - 5, Y + 0.01 * FRAME["size"]]
    som = ncfast.SOM((1, 4), categorical_features=[0], random_state=0).fit(X)
    assert som.impute([[np.nan, 1], [np.nan, 0], [77, 0], [10, 0]])[:, 0].tolist() == [
        10,
        -5,
        77,
        10,
    ]


def test_cpp_reads_the_whole_numbers_that_python_was_fitted_on():
    X = np.c_[_rng.choice([20, 0, 2**29], len(Y)), FRAME["size"]]
    model = ncfast.MLPRegressor(2, categorical_features=[0]).partial_fit(X, Y)
    model.partial_fit(X.clip(max=7), Y)
    assert model.categories_[0].tolist() == [0, 20, 2**29, 7]
    X[:9, 0] = 7
    assert_array_equal(model.encode(X)[:, :4], np.equal.outer(X[:, 0], [0, 20, 2**29, 7]))
    assert_array_equal(model._fitted_core().encode(X), model.encode(X))


def test_the_order_of_rows_does_not_number_the_levels():
    backwards = linear().fit(FRAME[::-1], Y[::-1])
    assert_equal(backwards.categories_, fitted().categories_)


def test_validation_rows_have_the_training_levels():
    X = FRAME.astype({"store": "category"})
    held_out = pl.from_pandas(FRAME[Y].assign(city="Quito"))
    net = ncfast.MLPClassifier(4, solver="lbfgs", max_iter=20, random_state=0)
    net.fit(X, Y, X_val=held_out, y_val=Y[Y])
    assert net.best_validation_score_ == net.score(held_out, Y[Y]) == 1


def test_an_ensemble_takes_its_members_list():
    committee = ncfast.CommitteeClassifier(linear(categorical_features=["store"]))
    assert_equal(committee.fit(FRAME, Y).categories_, LEVELS)
    assert committee.estimators_[0].score(FRAME, Y) == 1


def test_a_map_of_words_can_start_lvq():
    X = FRAME[["city", "size"]]
    som = ncfast.SOM((2, 2), random_state=0).fit(X)
    lvq = ncfast.LVQClassifier(init=som, random_state=0).fit(X, X.city)
    assert lvq.score(X, X.city) == 1


def test_pipelines_and_bias_variance_take_words():
    X = FRAME.astype({"store": "category"})
    assert make_pipeline("passthrough", linear()).fit(X, Y).score(X, Y) == 1
    assert ncfast.bias_variance(linear(), X, Y, X, Y, n_rounds=2).error < 1e-3


def test_plots_name_encoded_columns():
    X = FRAME[["city", "size"]]
    model = fitted(X)
    labels = plot.weights(model, ax=Figure().subplots()).get_yticklabels()
    assert [it.get_text() for it in labels] == model.encoded_names_.tolist()
    som = ncfast.SOM((2, 2)).fit(X)
    ax = plot.lattice(som, X, features=("size", 1), ax=Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("size", som.encoded_names_[1])
    assert_array_equal(ax.collections[0].get_offsets(), np.c_[X["size"], X.city == "Oslo"])


@pytest.mark.parametrize("weights", [None, (STORE != -4) * 2.0])
def test_dask_partitions_agree_on_their_levels(weights):
    order = np.argsort(STORE)  # So that each partition lacks some.
    X = FRAME.iloc[order].reset_index(drop=True)
    y, weights = (
        (Y ^ (FRAME["size"] > 1))[order].to_numpy(),
        None if weights is None else weights[order],
    )
    lazy = dd.from_pandas(X, npartitions=5)
    model = linear(categorical_features=["store"])
    expected = clone(model).fit(X, y, weights)
    model.fit(lazy, y, weights)
    assert_equal(model.categories_, expected.categories_)
    answer = model.predict_proba(lazy)
    assert isinstance(answer, da.Array)
    assert_allclose(answer.compute(), expected.predict_proba(X), atol=1e-6)


def test_a_dask_array_may_list_columns():
    X = np.c_[Y * 7 - 2, FRAME["size"]]
    lazy = da.from_array(X, (500, 2))
    model = fitted(lazy, categorical_features=[0])
    assert model.categories_[0].tolist() == [-2, 5]
    assert_array_equal(model.predict(lazy).compute(), Y)
