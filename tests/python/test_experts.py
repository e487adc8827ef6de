"""Mixtures of experts."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import kstest, norm

from ncfast import MixtureOfExpertsClassifier, MixtureOfExpertsRegressor, plot
from reference.ensemble import classification_em_step, regression_em_step


def piecewise(rows=600):
    """Three lines, each with its own noise, that change at x = 110 and 120."""
    rng = np.random.default_rng(0)
    x = rng.uniform(100, 130, rows)
    regime = (x // 10 - 10).astype(int)
    y = np.choose(regime, [2 * (x - 100), 50 - 3 * (x - 100), 0.5 * (x - 120)])
    return x[:, None], y + np.choose(regime, [0.5, 1, 2]) * rng.normal(size=rows)


def xor(rows=300):
    X = np.random.default_rng(0).uniform(-1, 1, (rows, 2))
    return X, np.where(X[:, 0] * X[:, 1] > 0, "$same$", "_other")


def with_bias(coefs, intercepts):
    return np.concatenate([coefs, intercepts[..., None]], axis=-1)


def parts(model):
    gate = with_bias(model.gate_coef_, model.gate_intercept_)
    return with_bias(model.coef_, model.intercept_), gate


@pytest.mark.parametrize("features", [2, 11])
def test_regression_em_equals_its_twin_step_for_step(features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(203, features))
    y = np.abs(X[:, 0]) + 0.3 * rng.normal(size=203)
    settings = {"alpha": 2.0, "standardize": False, "warm_start": True, "max_iter": 3, "n_init": 1}
    model = MixtureOfExpertsRegressor(3, random_state=0, **settings).fit(X, y)
    model.set_params(max_iter=10).fit(X, y).set_params(max_iter=1)
    inputs, decay = with_bias(X, np.ones(203)), np.append(np.full(features, 2.0), 0)
    for _ in range(3):
        experts, gate = parts(model)
        expected = regression_em_step(inputs, y, experts, model.noise_, gate, decay, 0.1)
        experts, gate = parts(model.fit(X, y))
        for actual, wanted in zip((experts, model.noise_, gate), expected, strict=True):
            assert_allclose(actual, wanted, atol=1e-5)


def test_classification_em_equals_its_twin_step_for_step():
    X, _ = xor(150)
    y = (X[:, 0] * X[:, 1] > 0) + (X[:, 0] > 0.5).astype(int)
    settings = {"alpha": 0.1, "standardize": False, "warm_start": True, "max_iter": 15, "n_init": 1}
    model = MixtureOfExpertsClassifier(2, random_state=0, **settings).fit(X, y)
    inputs, decay = with_bias(X, np.ones(150)), np.array([0.1, 0.1, 0])
    for _ in range(3):
        expected = classification_em_step(inputs, np.eye(3)[y], *parts(model), decay)
        actual = parts(model.set_params(max_iter=1).fit(X, y))
        for found, wanted in zip(actual, expected, strict=True):
            # The bias of a class that an expert never sees is only loosely determined.
            assert_allclose(
                softmax(found @ inputs.T, -2), softmax(wanted @ inputs.T, -2), atol=1e-5
            )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("solver", ["auto", "lbfgs"])
def test_the_regimes_of_a_piecewise_linear_function_are_recovered(solver, dtype):
    model = MixtureOfExpertsRegressor(3, solver=solver, dtype=dtype, random_state=0)
    gate = model.fit(*piecewise()).gate([[101], [109], [111], [119], [121], [129]])
    order = gate.argmax(axis=1)[::2]
    assert gate[np.arange(6), order.repeat(2)].min() > 0.8
    assert_allclose(model.coef_[order, 0], [2, -3, 0.5], atol=0.15)
    assert_allclose(model.noise_[order], [0.5, 1, 2], rtol=0.15)


@pytest.mark.parametrize("solver", ["em", "lbfgs"])
def test_both_branches_of_an_inverse_mapping_are_recovered(solver):
    rng = np.random.default_rng(0)
    root = rng.uniform(0.4, 2, 400) * rng.choice([-1, 1], 400)
    model = MixtureOfExpertsRegressor(2, expert_hidden_sizes=3, solver=solver, random_state=0)
    model.set_params(n_init=2).fit(root[:, None] ** 2, root + 0.03 * rng.normal(size=400))
    X = np.array([[0.36], [1], [2.25], [3.61]])
    assert_allclose(np.sort(model.expert_predictions(X)), np.sqrt(X) * [-1, 1], atol=0.04)
    assert_allclose(model.gate(X), 0.5, atol=0.12)
    assert_allclose(model.noise_, 0.03, rtol=0.25)


@pytest.mark.parametrize("solver", ["em", "lbfgs", "adam"])
@pytest.mark.parametrize("hidden", [(), (4,)])
def test_two_linear_experts_solve_xor(solver, hidden):
    X, y = xor()
    model = MixtureOfExpertsClassifier(2, gate_hidden_sizes=hidden, solver=solver, random_state=0)
    assert model.set_params(n_init=3).fit(X, y).score(X, y) > 0.95
    assert model.solver_ == solver
    assert hasattr(model, "gate_coef_") == (not hidden)
    mixed = np.einsum("ik,ikc->ic", model.gate(X), model.expert_predictions(X))
    assert_allclose(model.predict_proba(X), mixed)
    if solver == "em":
        assert np.all(np.diff(model.loss_curve_) <= 0)


def test_density_quantiles_and_samples_describe_one_distribution():
    X, y = piecewise()
    Y = np.column_stack([y, 1000 * np.sin(X[:, 0] / 5)])
    model = MixtureOfExpertsRegressor(3, alpha=20.0, n_init=1, random_state=0).fit(X, Y)
    gate = softmax(X @ model.gate_coef_.T + model.gate_intercept_, axis=1)
    means = np.einsum("if,ktf->ikt", X, model.coef_) + model.intercept_
    assert_allclose(model.gate(X), gate, atol=1e-10)
    assert_allclose(model.expert_predictions(X), means, atol=1e-8)
    assert_allclose(model.predict(X), np.einsum("ik,ikt->it", gate, means), atol=1e-8)
    density = (gate * norm.pdf(Y[:, None], means, model.noise_).prod(axis=2)).sum(axis=1)
    assert_allclose(model.log_density(X, Y), np.log(density))

    def cdf(values):
        return np.einsum("ik,ikt->it", gate, norm.cdf(values[:, None], means, model.noise_))

    levels = [1e-12, 0.05, 0.5, 0.999]
    quantiles = model.predict_quantiles(X, levels)
    for index, level in enumerate(levels):
        assert_allclose(cdf(quantiles[:, index]), level, rtol=1e-6)
    assert_array_equal(model.predict_quantiles(X, 0.5), quantiles[:, 2])
    draws = model.sample(X, 5, random_state=1)
    assert kstest(np.ravel([cdf(draws[:, i]) for i in range(5)]), "uniform").pvalue > 0.01
    assert_array_equal(model.sample(X, random_state=1), draws[:, 0])


def test_no_expert_collapses_onto_a_few_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 1)), rng.normal(size=12)
    model = MixtureOfExpertsRegressor(16, random_state=0).fit(X, y)
    assert model.noise_.min() >= 0.1 * y.std() / np.sqrt(13)


def test_early_stopping_by_em_restores_the_best_pass():
    X, y = xor(80)
    y[::5] = y[0]
    model = MixtureOfExpertsClassifier(8, n_init=1, random_state=0)
    model.fit(X[:40], y[:40], X_val=X[40:], y_val=y[40:])
    chances = model.predict_proba(X[40:])[y[40:, None] == model.classes_]
    assert model.stop_reason_ == "early_stopping"
    assert -np.log(chances).mean() == pytest.approx(min(model.validation_loss_curve_))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X, y: model.predict_quantiles(X, [0.5, 1]), "q must be .* got 1"),
        (lambda model, X, y: model.predict_quantiles(X, np.nan), "q must be"),
        (lambda model, X, y: model.sample(X, 0), "n_samples"),
        (lambda model, X, y: model.sample(X, 10**9), "fewer rows"),
        (lambda model, X, y: model.log_density(X, y[1:]), "599 rows"),
        (lambda model, X, y: model.log_density(X, y * np.nan), "y contains NaN"),
        (lambda model, X, y: model.set_params(solver="lm").fit(X, y), "'em'"),
        (lambda model, X, y: model.set_params(n_experts=10**6).fit(X, y), "n_experts"),
        (lambda model, X, y: model.set_params(expert_hidden_sizes=10**5).fit(X, y), "lbfgs"),
        (lambda model, X, y: model.set_params(warm_start=True, n_experts=2).fit(X, y), "same"),
        (lambda model, X, y: plot.experts(model.fit(np.tile(X, 3), y), np.tile(X, 3)), "two"),
    ],
)
def test_bad_requests_are_explained(call, message):
    X, y = piecewise()
    model = MixtureOfExpertsRegressor(solver="em", n_init=1, max_iter=1).fit(X, y)
    with pytest.raises(ValueError, match=message):
        call(model, X, y)


@pytest.mark.filterwarnings("error")
def test_plots_show_the_model_and_keep_text():
    X, y = piecewise()
    frame = pd.DataFrame(X, columns=["$^$"])
    model = MixtureOfExpertsRegressor(3, n_init=1, random_state=0).fit(frame, y)
    ax = plot.experts(model, frame, y)
    ax.figure.canvas.draw()
    grid, mean = ax.lines[0].get_data()
    assert_allclose(mean, model.predict(pd.DataFrame(grid, columns=frame.columns)))

    X, y = xor()
    ax = plot.experts(MixtureOfExpertsClassifier(2, n_init=1, random_state=0).fit(X, y), X, y)
    texts = [text.get_text() for text in ax.get_legend().get_texts()]
    assert texts == ["expert 0", "expert 1", r"\$same\$", "_other"]
    plt.close("all")


def _two_lines(rows, noise):
    rng = np.random.default_rng(0)
    X, upper = rng.uniform(-1, 1, (rows, 1)), rng.random(rows) < 0.5
    return X, np.where(upper, 2 + X[:, 0], -X[:, 0] - 2) + rng.normal(0, noise, rows), upper


def test_the_noise_of_quiet_experts_is_found():
    X, y, _ = _two_lines(300, 0.001)
    model = MixtureOfExpertsRegressor(2, random_state=0).fit(X, y)
    assert_allclose(model.noise_, 0.001, rtol=0.3)


def test_bic_chooses_the_number_and_responsibilities_name_the_expert():
    X, y, upper = _two_lines(400, 0.1)
    model = MixtureOfExpertsRegressor(range(1, 5), random_state=0).fit(X, y)
    assert model.n_experts_ == 2
    free = 2 * (2 + 1) + 2  # Two lines with their noise, and one for the gate.
    assert model.bic(X, y) == pytest.approx(-2 * model.log_density(X, y).sum() + free * np.log(400))
    joint = model.gate(X) * norm.pdf(y[:, None], model.expert_predictions(X), model.noise_)
    assert_allclose(model.responsibilities(X, y), joint / joint.sum(axis=1)[:, None], atol=1e-9)
    assert np.mean(model.responsibilities(X, y).argmax(axis=1) == upper) in (0, 1)


def test_spare_experts_do_not_narrow_the_quantiles():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(2400, 30))
    y = X[:, 0] - X[:, 1] + rng.normal(size=2400)
    model = MixtureOfExpertsRegressor(4, random_state=0).fit(X[:400], y[:400])
    low, high = model.predict_quantiles(X[400:], [0.1, 0.9]).T
    assert np.mean((low < y[400:]) & (y[400:] < high)) == pytest.approx(0.8, abs=0.08)
