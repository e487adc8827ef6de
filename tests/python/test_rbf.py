"""RBF networks against their equations, SciPy, and the faults that are known in the field."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import RBFInterpolator
from scipy.special import softmax
from sklearn.metrics import log_loss, root_mean_squared_error

import ncfast
from ncfast import RBFClassifier, RBFRegressor
from reference import rbf as twin

METHODS = ["kmeans", "random", "ols", "em"]


def waves(rows, features=3, noise=0.0, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, features))
    return X, np.sin(3 * X[:, 0]) + X[:, 1] * X[:, -1] + rng.normal(scale=noise, size=rows)


def scaled(model, X):
    return (X - model.input_mean_) / model.input_scale_


@pytest.mark.parametrize(
    ("kernel", "degree"),
    [
        ("gaussian", -1),
        ("gaussian", 0),
        ("multiquadric", 0),
        ("multiquadric", 3),
        ("inverse_multiquadric", 1),
        ("thin_plate", 1),
        ("thin_plate", 2),
    ],
)
@pytest.mark.parametrize("alpha", [0.0, 0.1])
def test_interpolation_matches_scipy(kernel, degree, alpha):
    (X, y), (new, _) = waves(151, noise=0.1), waves(40, seed=1)
    y = np.column_stack([y, 100 + X[:, 0]])
    settings = {"kernel": kernel, "degree": degree}
    model = RBFRegressor(centers="all", width=0.5, alpha=alpha, **settings).fit(X, y)
    settings["kernel"] = kernel.replace("plate", "plate_spline")
    epsilon = np.sqrt(2) if kernel == "gaussian" else 2
    peer = RBFInterpolator(scaled(model, X), y, epsilon=epsilon, smoothing=alpha, **settings)
    assert_allclose(model.predict(new), peer(scaled(model, new)), atol=1e-7)


@pytest.mark.parametrize("kernel", twin.KERNELS)
def test_interpolation_with_an_automatic_width_meets_noisy_targets(kernel):
    X, y = waves(100, noise=0.3)
    model = RBFRegressor(centers="all", alpha=0, kernel=kernel).fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-5)


def test_thin_plates_interpolate_points_on_a_line():
    t = np.linspace(0, 1, 30)
    X = np.column_stack([t, 2 * t + 1, np.full(30, 7)])
    model = RBFRegressor(centers="all", kernel="thin_plate", alpha=0).fit(X, np.sin(6 * t))
    assert_allclose(model.predict(X), np.sin(6 * t), atol=1e-9)


@pytest.mark.parametrize("penalty", ["kernel", "weights"])
@pytest.mark.parametrize("count", [23, 701])
def test_least_squares_match_the_normal_equations(penalty, count):
    X, y = waves(1003, noise=0.1)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(X))
    model = RBFRegressor(centers=X[:count], width=[0.2, 0.3, 0.4], alpha=0.5, penalty=penalty)
    model.fit(X, y, weights)
    design = twin.responses(scaled(model, X), scaled(model, X[:count]), [0.2, 0.3, 0.4])
    norm = design[:count] if penalty == "kernel" else np.eye(count)
    assert_allclose(model.predict(X), twin.smoother(design, 0.5 * norm, weights) @ y, atol=1e-6)


def test_the_score_of_few_centres_is_generalised_cross_validation():
    X, y = waves(200, noise=0.2)
    model = RBFRegressor(centers=X[:40], width=1.0).fit(X, y)
    design = model.transform(X)

    def score(alpha):
        hat = twin.smoother(design, alpha * design[:40], 1)
        return np.mean((y - hat @ y) ** 2) / (1 - np.trace(hat) / 200) ** 2 / y.var()

    assert model.cv_error_ == pytest.approx(score(model.alpha_), rel=1e-6)
    assert model.cv_error_ < 1.01 * min(map(score, np.logspace(-6, 2, 30)))


@pytest.mark.parametrize("kernel", twin.KERNELS)
def test_the_score_of_all_centres_is_that_of_refitting_without_each_row(kernel):
    X, y = waves(40, noise=0.2)
    X[30:] = X[:10]
    weights = np.random.default_rng(1).uniform(0.5, 2, 40)
    settings = {"centers": "all", "width": 1.0, "kernel": kernel, "standardize": False}
    model = RBFRegressor(**settings).fit(X, y, weights)
    refit = RBFRegressor(alpha=model.alpha_, **settings)
    held_out = [refit.fit(X, y, weights * (np.arange(40) != i)).predict(X)[i] for i in range(40)]
    assert model.cv_error_ == pytest.approx(np.average((y - held_out) ** 2, weights=weights))


def test_the_score_under_a_plain_ridge_sees_isolated_rows():
    X, y = waves(200, noise=0.2)
    X[:10] *= 3
    model = RBFRegressor(centers=X[:40], width=1.0, penalty="weights").fit(X, y)
    hat = twin.smoother(model.transform(X), model.alpha_ * np.eye(40), 1)
    held_out = (y - hat @ y) / (1 - np.diag(hat))
    assert model.cv_error_ == pytest.approx(np.mean(held_out**2) / y.var(), rel=1e-6)


def test_orthogonal_least_squares_is_greedy_selection():
    X, y = waves(60, noise=0.1)
    model = RBFRegressor(8, centers="ols", width=1.0, alpha=0).fit(X, y)
    design = twin.responses(scaled(model, X), scaled(model, X), 1.0)
    assert_allclose(model.centers_, X[twin.forward_selection(design, y, 8)])


def test_selection_stops_as_soon_as_the_error_goal_is_met():
    X, y = waves(200)
    settings = {"centers": "ols", "width": 1.0}
    model = RBFRegressor(error_goal=0.01, **settings).fit(X, y)
    fewer = RBFRegressor(model.n_centers_ - 1, alpha=0, **settings).fit(X, y)
    assert fewer.score(X, y) < 0.99 <= model.score(X, y)


@pytest.mark.parametrize("centers", [*METHODS, "all"])
@pytest.mark.parametrize("width_mode", ["shared", "per_center", "per_input"])
def test_every_method_tunes_itself(centers, width_mode):
    model = RBFRegressor(centers=centers, width_mode=width_mode, random_state=0)
    assert model.fit(*waves(250, noise=0.1)).score(*waves(500, seed=1)) > 0.95
    same = np.ptp(model.widths_, axis=0).max() == 0, np.ptp(model.widths_, axis=1).max() == 0
    assert same == (width_mode != "per_center", width_mode != "per_input")


def test_a_large_table_gets_few_centres_and_all_its_rows_count():
    X, y = waves(40_000, 2, noise=0.5)
    model = RBFRegressor(centers="random", random_state=0).fit(X, y)
    assert model.n_centers_ <= 250
    assert model.score(*waves(500, 2, seed=1)) > 0.998
    assert model.predict(X).mean() == pytest.approx(y.mean(), abs=1e-6)


def test_inputs_that_do_not_matter_get_wide_widths():
    model = RBFRegressor(random_state=0).fit(*waves(200, 8, noise=0.05))
    assert model.width_mode_ == "per_input"
    assert model.widths_[0, 2:7].min() > 5 * model.widths_[0, [0, 1, 7]].max()
    assert model.score(*waves(500, 8, seed=1)) > 0.995


@pytest.mark.parametrize("kernel", twin.KERNELS)
def test_attributes_reproduce_predictions(kernel):
    X, y = waves(90)
    X, y = 100 + 5 * X, 7 + 3 * y
    model = RBFRegressor(9, kernel=kernel, degree=2, width_mode="per_center").fit(X, y)
    Z = scaled(model, X)
    units = twin.responses(Z, scaled(model, model.centers_), model.widths_, kernel)
    tail = np.prod(Z[:, None] ** model.tail_powers_, axis=2) @ model.tail_coef_
    assert_allclose(model.transform(X), units, rtol=1e-9, atol=1e-12)
    assert_allclose(model.predict(X), units @ model.coef_ + model.intercept_ + tail, atol=1e-6)


@pytest.mark.parametrize("kernel", twin.KERNELS)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_jacobian_matches_differences(kernel, classes):
    X, y = waves(90)
    X = X * [1, 10, 100]
    settings = {"kernel": kernel, "degree": 2, "width": [1, 2, 3], "alpha": 0.1, "random_state": 0}
    if classes:
        model = RBFClassifier(9, **settings).fit(X, y.argsort().argsort() * classes // 90)
    else:
        model = RBFRegressor(9, **settings).fit(X, np.column_stack([y, 5 * y**2]))
    respond = model.predict_proba if classes else model.predict
    slopes = [(respond(X + step) - respond(X - step)) / 2e-5 for step in 1e-5 * np.eye(3)]
    assert_allclose(model.jacobian(X), np.stack(slopes, 2)[:, int(classes == 2) :], atol=1e-6)


@pytest.mark.parametrize("width_mode", ["shared", "per_center", "per_input"])
def test_a_step_of_fine_tuning_follows_the_gradient(width_mode):
    X, y = waves(50)
    settings = {"centers": X[:4], "width": 0.8, "width_mode": width_mode, "standardize": False}
    start = RBFRegressor(alpha=0, **settings).fit(X, y)
    descent = {"solver": "sgd", "batch_size": 50, "learning_rate_init": 1e-4, "max_iter": 1}
    moved = RBFRegressor(alpha=0, fine_tune=True, **descent, **settings).fit(X, y)

    def loss(change):
        centers, widths = X[:4] + change[:12].reshape(4, 3), np.exp(change[12:]).reshape(shape)
        units = twin.responses(X, centers, start.widths_ * widths)
        return np.mean((units @ start.coef_ + start.intercept_ - y) ** 2) / 2

    shape = {"shared": (1, 1), "per_center": (4, 1), "per_input": (1, 3)}[width_mode]
    factors = (moved.widths_ / start.widths_)[: shape[0], : shape[1]]
    step = np.append(moved.centers_ - X[:4], np.log(factors))
    gradient = np.array([loss(h) - loss(-h) for h in 1e-6 * np.eye(len(step))]) / 2e-6
    assert_allclose(step / np.linalg.norm(step), -gradient / np.linalg.norm(gradient), atol=1e-6)


@pytest.mark.parametrize("solver", ["auto", "lm", "scg", "rprop", "adam"])
def test_fine_tuning_finds_bumps_that_kmeans_misses(solver):
    X, _ = waves(300, 2)
    y = twin.responses(X, np.array([[0.3, 0.4], [-0.5, -0.1]]), 0.3) @ [1, -1]
    settings = {"centers": [[0, 0.7], [-0.2, -0.4]], "width": 0.8, "alpha": 0, "random_state": 0}
    assert RBFRegressor(**settings).fit(X, y).score(X, y) < 0.7
    assert RBFRegressor(fine_tune=True, solver=solver, **settings).fit(X, y).score(X, y) > 0.99


def test_fine_tuning_resumes_and_stops_early():
    X, y = waves(200, noise=0.3)
    model = RBFRegressor(8, fine_tune=True, max_iter=3, warm_start=True, random_state=0)
    first = model.fit(X, y).loss_
    assert pickle.loads(pickle.dumps(model)).fit(X, y).loss_ < first
    stopped = RBFRegressor(30, fine_tune=True, early_stopping=True, random_state=0).fit(X, y)
    assert stopped.stop_reason_ == "early_stopping"


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("settings", [{}, {"n_centers": 40}, {"n_centers": 6, "fine_tune": True}])
def test_decisions_are_nearly_bayes_and_probabilities_are_calibrated(classes, settings):
    rng = np.random.default_rng(0)
    means, y = 1.2 * rng.normal(size=(classes, 2)), rng.integers(classes, size=4500)
    X = means[y] + rng.normal(size=(4500, 2))
    true = softmax(-((X[500:, None] - means) ** 2).sum(axis=2) / 2, axis=1)
    model = RBFClassifier(random_state=0, **settings).fit(X[:500], y[:500])
    chances = model.predict_proba(X[500:])
    logits = model.transform(X[500:]) @ model.coef_.T + model.intercept_
    logits = np.hstack([0 * logits, logits]) if classes == 2 else logits
    assert_allclose(chances, softmax(logits, axis=1), atol=1e-6)
    assert model.score(X[500:], y[500:]) > np.mean(true.argmax(axis=1) == y[500:]) - 0.03
    # Least squares fits probabilities, not their logarithms, so it is only their scale that can be
    # right. Fine-tuning minimises the log loss itself.
    rescaled = [softmax(factor * logits, axis=1) for factor in np.geomspace(0.25, 4, 17)]
    best = min(log_loss(y[500:], it) for it in ([true] if model.fine_tune else rescaled))
    assert log_loss(y[500:], chances) < best + (0.05 if model.fine_tune else 0.02)


@pytest.mark.parametrize("seed", range(6))
def test_random_labels_are_not_memorised(seed):
    X, _ = waves(300, seed=seed)
    y = np.random.default_rng(100 + seed).integers(2, size=300)
    assert np.abs(RBFClassifier(random_state=0).fit(X, y).predict_proba(X) - 0.5).mean() < 0.1


@pytest.mark.parametrize(
    "settings",
    [{}, {"centers": "all"}, {"centers": "all", "alpha": 0}]
    + [{"n_centers": 20, "centers": method} for method in METHODS],
)
def test_repeated_points_give_their_group_means(settings):
    points, levels = waves(10)
    y = levels[:, None] + np.random.default_rng(1).normal(scale=0.1, size=(10, 5))
    model = RBFRegressor(random_state=0, **settings).fit(points.repeat(5, axis=0), y.ravel())
    assert model.n_centers_ <= 10
    assert_allclose(model.predict(points), y.mean(axis=1), atol=0.08)


def test_copies_of_rows_do_not_fool_cross_validation():
    X, y = waves(100, noise=0.3)
    copies = [(X.repeat(n, axis=0), y.repeat(n)) for n in (1, 3)]
    once, thrice = (RBFRegressor(random_state=0).fit(*rows) for rows in copies)
    assert thrice.cv_error_ == pytest.approx(once.cv_error_, rel=0.05)


@pytest.mark.parametrize("span", [1, 8])
@pytest.mark.parametrize("standardize", [True, False])
def test_a_noisy_sine_gets_the_same_smooth_fit_in_any_units(span, standardize):
    rng = np.random.default_rng(0)
    x, grid = rng.uniform(0, span, (200, 1)), np.linspace(0, span, 300)[:, None]
    y = np.sin(6 * x[:, 0]) + rng.normal(scale=0.1, size=200)
    model = RBFRegressor(standardize=standardize, random_state=0)
    small, large = (model.fit(x * unit, y).predict(grid * unit) for unit in (1, 1000))
    assert_allclose(large, small, atol=1e-5)
    assert root_mean_squared_error(np.sin(6 * grid[:, 0]), small) < 0.06


@pytest.mark.parametrize("centers", ["all", "random"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_singular_design_without_a_ridge_still_fits(centers, dtype):
    X, y = waves(300, 2)
    model = RBFRegressor(100, centers=centers, width=2.5, alpha=0, dtype=dtype, random_state=0)
    assert model.fit(X, y).score(*waves(300, 2, seed=1)) > 0.999


def test_exact_mode_on_too_many_rows_is_refused():
    with pytest.raises(ValueError, match=r"200000.*n_centers"):
        RBFRegressor(centers="all").fit(*waves(200_000))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"centers": "grid"}, "centers must be one of"),
        ({"centers": np.ones((4, 2))}, "centers has 2 columns"),
        ({"centers": np.full((4, 3), np.nan)}, "centers must be .* finite"),
        ({"width": 0}, "width must be"),
        ({"width": [1, 2], "n_centers": 5}, "width has 2 values"),
        ({"width": [1, 2, 3], "n_centers": 3}, "set width_mode"),
        ({"width": [1, 2], "width_mode": "per_input"}, "takes one, or 3"),
        ({"kernel": "thin_plate", "centers": "all", "degree": 0}, "degree >= 1"),
        ({"kernel": "thin_plate", "n_centers": 5, "penalty": "kernel"}, "penalty='kernel'"),
        ({"error_goal": 0.1}, "needs centers='ols'"),
        ({"alpha": "evidence"}, "needs fine_tune"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        RBFRegressor(**settings).fit(*waves(30))


def test_given_centres_and_widths_survive_a_file(tmp_path):
    X, y = waves(30)
    model = RBFRegressor(centers=X[:2], width=[0.5, 2.0]).fit(X, y)
    model.save(tmp_path / "model")
    loaded = ncfast.load(tmp_path / "model")
    assert_array_equal(loaded.widths_, [[0.5] * 3, [2.0] * 3])
    assert_array_equal(loaded.fit(X, y).predict(X), model.predict(X))


@pytest.mark.parametrize(
    "change", [{"kernel": "thin_plate"}, {"degree": 2}, {"width_mode": "per_center"}], ids=str
)
def test_a_warm_start_refuses_other_functions(change):
    X = np.random.default_rng(0).normal(size=(50, 2))
    model = RBFRegressor(5, fine_tune=True, warm_start=True, max_iter=2).fit(X, X[:, 0] ** 2)
    with pytest.raises(ValueError, match=f"needs the same .*{next(iter(change))}"):
        model.set_params(**change).fit(X, X[:, 0] ** 2)


def mixed_table(rows, seed=0):
    """Columns: levels, numbers with missing values, and skewed numbers."""
    rng = np.random.default_rng(seed)
    level, x, z = rng.integers(4, size=rows), *rng.normal(size=(2, rows))
    x[rng.random(rows) < 0.2] = np.nan
    y = np.array([0, 3, -2, 1])[level] + np.where(np.isnan(x), 2, np.sin(x)) + z / 2
    return np.c_[level, x, np.exp(2 * z)], y


@pytest.mark.parametrize("settings", [{}, {"n_centers": 60}])
def test_levels_missing_values_and_skew_are_learnt(settings):
    model = RBFRegressor(categorical_features=[0], random_state=0, **settings)
    # Without the flag for missing values, even the true function would explain under 0.88.
    assert model.fit(*mixed_table(400)).score(*mixed_table(400, seed=1)) > 0.9


def test_fine_tuned_centres_refer_to_encoded_columns():
    X, y = mixed_table(100)
    model = RBFRegressor(9, fine_tune=True, max_iter=5, categorical_features=[0], random_state=0)
    model.fit(X, y)
    assert model.centers_.shape[1] == 4 + 2 + 1
    Z, centers = scaled(model, model.encode(X)), scaled(model, model.centers_)
    units = twin.responses(Z, centers, model.widths_)
    assert_allclose(model.predict(X), units @ model.coef_ + model.intercept_, atol=1e-4)


def test_the_jacobian_is_by_raw_columns():
    X, y = mixed_table(200)
    model = RBFRegressor(15, alpha=0.1, categorical_features=[0], random_state=0).fit(X, y)
    slopes = [(model.predict(X + h) - model.predict(X - h)) / 2e-6 for h in 1e-6 * np.eye(3)[1:]]
    assert_allclose(model.jacobian(X)[:, 0], np.transpose([0 * y, *slopes]), rtol=1e-3, atol=1e-4)


def test_a_warm_start_without_fine_tuning_is_a_fresh_fit():
    X, y = waves(60)
    model = RBFRegressor(warm_start=True, random_state=0).fit(X, y).fit(1e3 * X[:, :2] + 5, y)
    fresh = RBFRegressor(warm_start=True, random_state=0).fit(1e3 * X[:, :2] + 5, y)
    assert_array_equal(model.coef_, fresh.coef_)
