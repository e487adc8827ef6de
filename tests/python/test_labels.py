"""Labels as people hold them, and the weights of their classes."""

from datetime import UTC, date, datetime
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import ncfast
from ncfast import FisherDiscriminant, MLPClassifier, Perceptron

CODES = np.arange(60) % 3
X = np.random.default_rng(0).normal(size=(60, 3)) + 20 * np.eye(3)[CODES]
Colour = Enum("Colour", {"RED": "r", "GREEN": "g", "BLUE": "b"}, type=str)

_CLASSES = {
    "integers": [-1, 5, 2**40],
    "unsigned": [3, 2**63, 2**63 + 1],
    "whole-floats": [1.0, 2.0, 3.0],
    "decimals": [Decimal(1), Decimal("2.0"), Decimal(3)],
    "booleans": [True, False, True],
    "dates": [date(2020, 1, day) for day in (1, 2, 3)],
    "times": [datetime(2020, 1, 1, hour) for hour in (1, 2, 3)],
    "bytes": [b"f", b"\xff", b"d"],
    "nul": ["a", "a\0", "a\0b"],
    "enumeration": list(Colour),
}


def _objects(labels):
    return np.array(labels, dtype=object)


def _reloaded(model, folder):
    model.save(folder / "model")
    return ncfast.load(folder / "model")


@pytest.mark.parametrize("hold", [list, _objects])
@pytest.mark.parametrize("kind", _CLASSES)
def test_python_objects_come_back_equal_and_can_be_weighted(kind, hold, tmp_path):
    labels = [_CLASSES[kind][code] for code in CODES]
    model = Perceptron(class_weight={labels[1]: 2.0}, random_state=0).fit(X, hold(labels))
    model = _reloaded(model, tmp_path)
    assert model.predict(X).tolist() == labels
    shifted = [*labels[:45], *labels[46:], labels[45]]
    agree = np.array([a == b for a, b in zip(labels, shifted, strict=True)])
    assert model.score(X, hold(shifted)) == agree.mean()
    assert model.score(X, hold(shifted), CODES) == np.average(agree, weights=CODES)
    by_rows = Perceptron(random_state=0).fit(X, hold(labels), 1 + (CODES == 1))
    assert_array_equal(model.fit(X, hold(labels)).coef_, by_rows.coef_)


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ([1, 2, "3"], "'3' at row 2"),
        (["a", "b", np.nan], "nan at row 2"),
        (_objects([1, 2, None]), "None at row 2"),
        (_objects([1, 2, 2.5]), "2.5 at row 2"),
        ([-3, 2**63, 2**63 + 1], "64 bits"),
        ([datetime(2020, 1, day, tzinfo=UTC) for day in (1, 2, 3)], "time zone"),
        (np.array(["2020", "2021", "NaT"], dtype="M8[D]"), "NaT at row 2"),
        ([date(2020, 1, 1), date(2020, 1, 2), pd.NaT], "NaT at row 2"),
        (["a", "b", "caf\udce9"], "Unicode"),
    ],
)
def test_what_cannot_be_a_label_is_named(classes, message):
    with pytest.raises(ValueError, match=message):
        FisherDiscriminant().fit(X[:3], classes)


def test_half_precision_labels_and_a_set_of_classes():
    model = FisherDiscriminant().partial_fit(X, CODES.astype(np.float16), classes={2, 0, 1})
    assert_array_equal(model.predict(X), CODES)
    assert_array_equal(model.fit(X, CODES.astype(np.float16)).predict(X), CODES)


def test_a_weighted_class_may_be_absent_from_a_batch_or_the_validation_set():
    common = X[CODES < 2], CODES[CODES < 2]
    model = MLPClassifier(class_weight={2: 10}, max_iter=2)
    assert_array_equal(model.partial_fit(*common, classes=[0, 1, 2]).classes_, [0, 1, 2])
    model = MLPClassifier(class_weight={2: 10}, max_iter=2)
    assert len(model.fit(X, CODES, X_val=common[0], y_val=common[1]).validation_loss_curve_) == 2


@pytest.mark.parametrize(
    ("weights", "message"),
    [({"a": 2, "B": 9}, "names .'B'.*'b' 'c'"), ({"a": -1}, r"class_weight\['a'\]")],
)
def test_a_mistaken_class_weight_is_named(weights, message):
    with pytest.raises(ValueError, match=message):
        Perceptron(class_weight=weights).fit(X, np.array(["a", "b", "c"])[CODES])


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 2 brought this type")
def test_numpys_text_of_any_length_can_be_scored():
    labels = CODES.astype(str).astype("T")
    assert FisherDiscriminant().fit(X, labels).score(X, labels) == 1


@pytest.mark.parametrize("hold", [dict, pd.Series])
@pytest.mark.parametrize("kind", [FisherDiscriminant, ncfast.GaussianMixtureClassifier])
def test_priors_by_label_reach_their_classes(kind, hold, tmp_path):
    y = np.array(["a", "b", "c"])[CODES]
    model = kind(priors=hold({"c": 0.5, "a": 0.375, "b": 0.125})).fit(X, y)
    assert_array_equal(model.priors_, [0.375, 0.125, 0.5])
    assert_array_equal(_reloaded(model, tmp_path).fit(X, y).priors_, model.priors_)
    with pytest.raises(ValueError, match=r"priors names .*'B'.*classes are \['a' 'b' 'c'\]"):
        kind(priors=hold({"c": 0.5, "a": 0.375, "B": 0.125})).fit(X, y)


def test_priors_by_date_leave_out_a_class_of_no_weight():
    y = pd.Series(pd.date_range("2020", periods=3, unit="ns")[CODES])
    model = FisherDiscriminant(priors={y[1]: 0.25, y[0]: 0.75}).fit(X, y, CODES < 2)
    assert_array_equal(model.priors_, [0.75, 0.25])


def test_prototypes_by_label_reach_their_classes():
    model = ncfast.LVQClassifier(prototypes_per_class={2: 1, 0: 3, 1: 2}).fit(X, CODES)
    assert_array_equal(model.prototype_labels_, [0, 0, 0, 1, 1, 2])


@pytest.mark.parametrize("y", [CODES + 0.5, np.where(CODES, CODES, np.nan)])
def test_a_maps_units_take_only_labels(y):
    with pytest.raises(ValueError, match="continuous or missing"):
        ncfast.SOM((2, 2)).fit(X).label_units(X, y)
