"""Sparse arithmetic, against the same table stored densely and against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import ncfast

rng = np.random.default_rng(0)
ROWS = 160
LABELS = np.arange(ROWS) % 3
REAL = rng.normal(size=ROWS) + LABELS
WEIGHTS = rng.uniform(0.5, 2, ROWS) * (np.arange(ROWS) != 5)
EXACT = {"dtype": "float64", "random_state": 0, "max_iter": 3, "tol": 0}
NETWORK = EXACT | {"hidden_layer_sizes": (21, 5), "solver": "adam", "alpha": 0.1, "batch_size": 40}


def words(columns):
    table = np.zeros((ROWS, columns))
    for row, label in zip(table, LABELS, strict=True):
        row[rng.choice(columns // 3, 7, replace=False) * 3 + label] = rng.uniform(1, 3, 7)
    table[7] = 0
    return table


def with_other_columns(table):
    """A distant number, one with missing cells, and one that is often zero."""
    gappy = np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS))
    return np.column_stack([rng.integers(0, 3, ROWS), table, rng.normal(1e3, 1, ROWS), gappy])


NARROW, WIDE = words(420), words(3000)
MIXED = with_other_columns(NARROW)


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (ncfast.MLPClassifier(**NETWORK), NARROW),
        (ncfast.MLPClassifier(**NETWORK, dropout=0.2), WIDE),
        (ncfast.MLPClassifier(**NETWORK), WIDE > 0),
        (ncfast.MLPRegressor(**NETWORK, activation="gaussian", encoding="binned"), MIXED),
        (ncfast.MLPRegressor(**NETWORK | {"solver": "sgd"}), WIDE),
        (ncfast.MLPRegressor(**NETWORK | {"solver": "lbfgs"}), WIDE),
        *[(ncfast.Perceptron(**EXACT, multiclass=m), WIDE) for m in ("ovr", "ovo", "argmax")],
        (ncfast.Perceptron(**EXACT, keep="average"), MIXED),
        (ncfast.Perceptron(**EXACT, penalty="l1", fit_intercept=False), NARROW),
        *[
            (ncfast.SingleLayerRegressor(**EXACT, rule=rule), NARROW)
            for rule in ("widrow_hoff", "delta", "correlation")
        ],
    ],
)
def test_storage_does_not_change_a_supervised_model(model, table):
    classifies = not type(model).__name__.endswith("Regressor")
    y = LABELS if classifies else REAL

    def answers(fitted_on, asked):
        model.fit(fitted_on, y, sample_weight=WEIGHTS)
        methods = ("decision_function", "predict_proba", "predict")
        return next(getattr(model, name) for name in methods if hasattr(model, name))(asked)

    stored = sparse.csr_array(table)
    expected = answers(table, table)
    assert_allclose(answers(stored, table), expected, rtol=1e-7, atol=1e-8)
    assert_allclose(answers(table, stored), expected, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("origin", [0, 1e9])
def test_storage_does_not_change_k_means(standardize, origin):
    table = np.column_stack([np.round(WIDE), origin + rng.integers(0, 2, ROWS)])  # Many ties.
    stored = sparse.csr_array(table)
    dense, thin = (
        ncfast.KMeans(11, init=table[:11], standardize=standardize, **EXACT).fit(
            rows, sample_weight=WEIGHTS
        )
        for rows in (table, stored)
    )
    assert_array_equal(thin.labels_, dense.labels_)
    assert_array_equal(dense.predict(stored), dense.predict(table))
    assert_allclose(thin.cluster_centers_, dense.cluster_centers_, rtol=1e-12, atol=1e-12)
    assert thin.inertia_ == pytest.approx(dense.inertia_, rel=1e-6 if origin else 1e-12)


def test_storage_does_not_change_a_map_with_missing_cells():
    table = MIXED[:, np.r_[1:421, 422]]
    stored = sparse.csr_array(table)
    dense, thin = (ncfast.SOM((3, 3), init="random", **EXACT).fit(rows) for rows in (table, stored))
    assert_allclose(thin.transform(table), dense.transform(table), atol=1e-9)
    assert_array_equal(dense.predict(stored), dense.predict(table))


def test_lazy_steps_follow_their_definition():
    size, rate, alpha = 40, 0.01, 0.5
    model = ncfast.MLPRegressor(
        (), solver="sgd", momentum=0.5, nesterovs_momentum=False, alpha=alpha, batch_size=size,
        learning_rate_init=rate, shuffle=False, standardize=False, warm_start=True,
        **EXACT | {"max_iter": 1},
    ).fit(sparse.csr_array(WIDE), REAL)  # fmt: skip
    w, b = rng.normal(size=3000), 0.0
    model.set_weights([w[:, None]], [np.zeros(1)])
    model.fit(sparse.csr_array(WIDE), REAL)

    share, velocity, drift = (WIDE != 0).mean(axis=0), np.zeros(3000), 0.0
    for x, y in zip(np.split(WIDE, 4), np.split(REAL, 4), strict=True):
        error, on = x @ w + b - y, x.any(axis=0)
        decay = alpha * (1 + (1 - share[on]) / (share[on] * size))
        velocity[on] = 0.5 * velocity[on] - rate * (error @ x[:, on] + decay * w[on]) / size
        drift = 0.5 * drift - rate * error.mean()
        w[on] += velocity[on]
        b += drift
    assert_allclose(model.coefs_[0].ravel(), w, atol=1e-12)


@pytest.mark.parametrize("columns", [600, 6000])
def test_threads_change_no_bit(columns):
    table = sparse.csr_array(rng.random((1024, columns), np.float32) < 0.03)
    settings = NETWORK | {"hidden_layer_sizes": (128,), "batch_size": 256, "dtype": "auto"}
    y = np.arange(1024) % 3
    one, three = (ncfast.MLPClassifier(**settings, n_threads=n).fit(table, y) for n in (1, 3))
    assert_array_equal(one.coefs_[0], three.coefs_[0])
    one, three = (
        ncfast.KMeans(5, init="random", n_init=1, n_threads=n, **EXACT).fit(table) for n in (1, 3)
    )
    assert_array_equal(one.cluster_centers_, three.cluster_centers_)


@pytest.mark.parametrize(
    "model",
    [ncfast.MLPClassifier(**NETWORK), ncfast.Perceptron(**EXACT), ncfast.KMeans(2, **EXACT)],
)
def test_a_bad_cell_is_named(model):
    bad = NARROW.copy()
    bad[3, 17] = np.inf
    with pytest.raises(ValueError, match="infinity at row 3, column 17"):
        model.fit(sparse.csr_array(bad), LABELS)
    with pytest.raises(ValueError, match="infinity at row 3, column 17"):
        model.fit(NARROW, LABELS).predict(sparse.csr_array(bad))


@pytest.mark.parametrize(
    "model", [ncfast.MLPRegressor(**NETWORK), ncfast.SingleLayerRegressor(**EXACT)]
)
def test_many_levels_give_what_their_indicators_give(model):
    levels = rng.permutation(np.arange(2000) % 100)
    table = np.column_stack([levels, rng.normal(50, 1, 2000)])
    y = np.sin(levels) + table[:, 1]
    model.set_params(categorical_features=[0]).fit(table, y)
    indicators = np.column_stack([np.eye(100)[levels], table[:, 1]])
    scaled = (indicators - model.input_mean_) / model.input_scale_
    targets = (y - y.mean()) / y.std()
    twin = clone(model).set_params(
        categorical_features="from_dtype", standardize=False, encoding="linear"
    )
    expected = twin.fit(scaled, targets).predict(scaled) * y.std() + y.mean()
    assert_allclose(model.predict(table), expected, rtol=1e-9)
