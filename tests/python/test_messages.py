"""Common slips get a message that says where they are."""

import pandas as pd
import polars as pl
import pytest

import ncfast

COLUMNS = {"age": [31, 45], "city": ["Oslo", "Lima"]}


@pytest.mark.parametrize(
    ("X", "place"),
    [(pd.DataFrame(COLUMNS), "'city'"), (pl.DataFrame(COLUMNS), "'city'"), ([[3, "Oslo"]] * 2, 1)],
)
def test_a_column_of_text_is_named(X, place):
    with pytest.raises(ValueError, match=f"KMeans takes only numbers, but column {place} "):
        ncfast.KMeans(1).fit(X)


def test_a_wrong_argument_names_the_estimator():
    with pytest.raises(TypeError, match=r"SOM\(\): .*'input_len'"):
        ncfast.SOM(input_len=4)


ROWS = [[0.0], [1.0], [2.0], [4.0]]


@pytest.mark.parametrize(
    ("init", "form"), [(lambda X, k, seed: X[:k], "function"), ({0: 1}, "dict")]
)
def test_a_parameter_of_the_wrong_form_is_named(init, form):
    with pytest.raises(ValueError, match=f"init cannot be a {form}; pass the values"):
        ncfast.KMeans(1, init=init).fit(ROWS)


@pytest.mark.parametrize(
    "ask",
    [
        lambda count: ncfast.GaussianMixture().fit(ROWS).sample(count),
        lambda count: ncfast.SOM((2, 2)).fit(ROWS).cluster_units(count),
        lambda count: ncfast.MixtureOfExpertsRegressor(1).fit(ROWS, ROWS).sample(ROWS, count),
    ],
)
@pytest.mark.parametrize("count", [2.0, 2**70])
def test_a_count_that_is_none_is_named(ask, count):
    with pytest.raises(ValueError, match=r"^n_\w+ must be an integer"):
        ask(count)


@pytest.mark.parametrize("draw", ["u_matrix", "lattice", "component_planes", "mixture"])
def test_a_plot_names_the_model_that_it_needs(draw):
    with pytest.raises(TypeError, match=r"needs ncfast's \w+.*; got KMeans"):
        getattr(ncfast.plot, draw)(ncfast.KMeans(1).fit(ROWS))


@pytest.mark.parametrize(
    ("model", "y_test", "message"),
    [
        (ncfast.Perceptron(), list("aabb"), "y_test holds text"),
        (ncfast.Perceptron(), [0, 1], "y_test has 2 labels, but needs 4"),
        (ncfast.SingleLayerRegressor(), [[0, 1], [1, 0]], r"y_test has shape \(2, 2\)"),
    ],
)
def test_test_targets_that_do_not_fit_are_named(model, y_test, message):
    with pytest.raises(ValueError, match=message):
        ncfast.bias_variance(model, ROWS, [0, 0, 1, 1], ROWS, y_test, n_rounds=2)
