"""`score` gives what scikit-learn's metrics give, errors included."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import accuracy_score, r2_score

from ncfast import Autoencoder, FisherDiscriminant, SingleLayerRegressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 3))
CODES = (X + RNG.normal(size=X.shape)).argmax(axis=1)
NAMES = np.array(["a", "b", "c", "unseen"])
WEIGHTS = {"unweighted": None, "weighted": RNG.integers(3, size=len(X))}
LABELS = {
    "integers": lambda codes: codes,
    "floats": lambda codes: codes * 2.0,
    "text": NAMES.take,
    "list": lambda codes: NAMES[codes].tolist(),
    "series": lambda codes: pd.Series(NAMES[codes]),
}


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
@pytest.mark.parametrize("form", LABELS.values(), ids=LABELS)
def test_accuracy_counts_an_unseen_label_as_wrong(form, weights):
    model = FisherDiscriminant().fit(X, form(CODES))
    y = form(np.where(np.arange(len(X)) % 7, CODES, 3))
    assert model.score(X, y, weights) == accuracy_score(y, model.predict(X), sample_weight=weights)


@pytest.mark.parametrize(
    "y", [CODES + 0.5, np.where(CODES, CODES, np.nan), NAMES[CODES], CODES[:1]]
)
def test_accuracy_refuses_labels_that_cannot_be_compared(y):
    with pytest.raises((ValueError, TypeError), match=r"continuous|NaN|[Mm]ix|inconsistent"):
        FisherDiscriminant().fit(X, CODES).score(X, y)


@pytest.mark.parametrize("weights", WEIGHTS.values(), ids=WEIGHTS)
@pytest.mark.parametrize("y", [X[:, 0] ** 3 + 1e6, X**3, X[:, :1] ** 3, CODES])
def test_determination(y, weights):
    model = SingleLayerRegressor(random_state=0, max_iter=2).fit(X, y)
    expected = r2_score(y, model.predict(X), sample_weight=weights)
    assert model.score(X, y, weights) == pytest.approx(expected, abs=1e-9)


def test_determination_of_a_constant_of_one_row_and_of_bad_targets():
    model = SingleLayerRegressor(random_state=0, max_iter=2).fit(X, CODES)
    assert model.score(X, np.full(len(X), 0.1)) == 0
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(model.score(X[:1], CODES[:1]))
    with pytest.raises(ValueError, match="y contains NaN at row 0"):
        model.score(X, np.full(len(X), np.nan))
    with pytest.raises(ValueError, match=r"y has shape \(600, 3\), but needs \(600, 1\)"):
        model.score(X, X)


@pytest.mark.parametrize("weight", [-1, np.nan, 0])
def test_accuracy_refuses_bad_weights(weight):
    with pytest.raises(ValueError, match="sample_weight"):
        FisherDiscriminant().fit(X, CODES).score(X, CODES, np.full(len(X), weight))


def _reconstructed(rows):
    table = RNG.normal(size=(rows, 20)) + 1e6
    table[:, 3] = 0.1
    return Autoencoder(2, max_iter=2, random_state=0).fit(table[:300]), table


@pytest.mark.parametrize("hold", [np.asarray, np.float32, sparse.coo_array])
@pytest.mark.parametrize("weighted", [False, True])
def test_an_autoencoder_scores_its_reconstruction(hold, weighted):
    model, table = _reconstructed(9000)
    weights = np.arange(len(table)) % 3 if weighted else None
    table[:, 3] = 0.5
    held = hold(table)
    truth = sparse.coo_array(held).toarray().astype(float)
    expected = r2_score(truth, model.reconstruct(held), sample_weight=weights)
    assert model.score(held, sample_weight=weights) == pytest.approx(expected, abs=1e-9)


def test_an_autoencoder_scores_in_little_memory_and_names_a_late_infinity():
    model, table = _reconstructed(100_000)
    tracemalloc.start()
    model.score(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < table.nbytes / 4
    table[70_000, 5] = np.inf
    with pytest.raises(ValueError, match="infinity at row 70000, column 5"):
        model.score(table)
