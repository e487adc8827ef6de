"""Tables large enough to be shuffled in windows, and the limits on rows and one-byte labels."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import ncfast as nc

ONE_PASS = {"max_iter": 1, "random_state": 0}


@pytest.fixture(scope="module")
def sorted_table():
    """Too large for a copy by rows, and sorted by class."""
    rng = np.random.default_rng(0)
    y = np.arange(130_003) // 26_001
    return 0.3 * rng.normal(size=(5, 67))[y] + rng.normal(size=(len(y), 67)), y


@pytest.mark.parametrize(
    "model",
    [
        nc.Perceptron(**ONE_PASS),
        nc.MLPClassifier((8,), solver="adam", learning_rate_init=0.003, **ONE_PASS),
        nc.LVQClassifier(prototypes_per_class=1, rule="lvq1", **ONE_PASS),
    ],
    ids=lambda model: type(model).__name__,
)
def test_one_pass_learns_sorted_rows_in_either_layout(model, sorted_table):
    X, y = sorted_table
    by_rows, by_columns = clone(model).fit(X, y), clone(model).fit(np.asfortranarray(X), y)
    assert by_rows.loss_curve_ == by_columns.loss_curve_
    assert_array_equal(by_rows.predict(X), by_columns.predict(X))
    best = LinearDiscriminantAnalysis(solver="lsqr").fit(X[::5], y[::5]).score(X, y)
    assert by_rows.score(X, y) > best - 0.02


@pytest.mark.parametrize("classes", [256, 257])
def test_every_class_keeps_its_own_code(classes):
    y = np.arange(4 * classes) % classes
    X = np.column_stack([y // 17, y % 17]) + np.random.default_rng(0).normal(0, 0.01, (len(y), 2))
    member = nc.FisherDiscriminant()
    for model in (member, nc.LVQClassifier(), nc.CommitteeClassifier(member, n_estimators=2)):
        assert_array_equal(model.fit(X, y).predict(X), y)


@pytest.mark.parametrize("model", [nc.KMeans(), nc.MLPRegressor(), nc.Autoencoder()], ids=repr)
def test_more_rows_than_can_be_listed_are_refused(model):
    X = np.broadcast_to([1.0, 2.0], (2**32, 2))
    with pytest.raises(ValueError, match="at most 4294967295 rows"):
        model.fit(X, X[:, 0])
