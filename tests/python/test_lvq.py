"""LVQ: each rule against its twin, its starts, missing values, streams, outputs and picture."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_equal
from scipy.special import rel_entr
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import ncfast
from ncfast import SOM, KMeans, LVQClassifier, plot
from reference import lvq as twin

KOHONEN = ["lvq1", "olvq1", "lvq2.1", "lvq3"]
RULES = [*KOHONEN, "glvq", "gmlvq"]


def blobs(rows, features=5, classes=3, gap=2.5, seed=0):
    """Unit Gaussians, each `gap` along its own axis."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    return rng.normal(size=(rows, features)) + gap * np.eye(classes, features)[y], y


def with_missing(X, share=0.1):
    """No row loses all its cells, as a fit would skip it."""
    missing = np.random.default_rng(1).random(X.shape) < share
    missing[missing.all(axis=1), 0] = False
    return np.where(missing, np.nan, X)


def start_for(X, y, each):
    return np.vstack([X[y == c][:each] for c in range(3)]) + 0.1, np.repeat(range(3), each)


@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("rule", KOHONEN)
def test_kohonens_rules_match_their_twins(rule, share):
    X, y = blobs(150, 7)
    start, labels = start_for(X, y, 6)
    X = with_missing(X, share)
    settings = {"standardize": False, "shuffle": False, "learning_rate_init": 0.1, "max_iter": 3}
    model = LVQClassifier(rule, init=start, **settings).fit(X, y)
    assert_allclose(model.prototypes_, twin.kohonen(rule, X, y, start, labels, 0.1, 3), atol=1e-10)
    assert_equal(model.prototype_labels_, labels)
    assert np.abs(model.prototypes_ - start).max() > 0.1


@pytest.mark.parametrize("share", [0, 0.2])
@pytest.mark.parametrize(("rule", "rank"), [("glvq", 5), ("gmlvq", 5), ("gmlvq", 2)])
def test_gradient_rules_descend_their_twins_cost(rule, rank, share):
    X, y = blobs(60)
    start, labels = start_for(X, y, 2)
    X, weights = with_missing(X, share), np.random.default_rng(2).uniform(0.5, 2, 60)
    model = LVQClassifier(rule, init=start, n_components=rank, solver="sgd", momentum=0)
    model.set_params(learning_rate_init=0.5, batch_size=60, max_iter=1, warm_start=True)
    model.set_params(sparsity=0.05)
    model.fit(X, y, weights)
    rows = (X - model.input_mean_) / model.input_scale_

    def parameters():
        omega = model._fitted_core().record().get("omega", np.eye(5))
        return (model.prototypes_ - model.input_mean_) / model.input_scale_, omega

    def cost(w, omega):
        penalty = 0.05 * twin.spread_of_relevances(omega) * (rule == "gmlvq")
        return twin.glvq_cost(rows, y, weights, w, labels, omega, model.steepness) + penalty

    w, omega = parameters()
    for _ in range(3):
        expected_cost = cost(w, omega)
        by_w = twin.slopes(lambda values, omega=omega: cost(values, omega), w)
        by_omega = twin.slopes(lambda values, w=w: cost(w, values), omega)
        w, omega = w - 0.5 * by_w, omega - 0.5 * by_omega * (rule == "gmlvq")
        model.fit(X, y, weights)
        assert model.loss_curve_[-1] == pytest.approx(expected_cost)
        for actual, expected in zip(parameters(), (w, omega), strict=True):
            assert_allclose(actual, expected, atol=1e-8)


@pytest.mark.parametrize("rule", ["lvq1", "gmlvq"])
def test_the_attributes_reproduce_the_predictions(rule):
    X, y = blobs(400)
    X = X * [1, 10, 100, 0.1, 1] + 50
    model = LVQClassifier(rule, prototypes_per_class=(30, 3, 20), random_state=0).fit(X, y)
    rows = with_missing(X, 0.15)
    v = np.nan_to_num(rows[:, None] - model.prototypes_) / model.input_scale_
    distances = np.einsum("nki,ij,nkj->nk", v, model.relevance_matrix_, v)
    assert_equal(np.bincount(model.prototype_labels_), [30, 3, 20])
    assert_equal(model.predict(rows), model.prototype_labels_[distances.argmin(axis=1)])
    assert_equal(model.predict(rows), model.predict_proba(rows).argmax(axis=1))
    whole = ~np.isnan(rows).any(axis=1)
    images = model.transform(rows[whole])[:, None] - model.transform(model.prototypes_)
    # A prototype may lie on a row, at a distance that is all rounding.
    assert_allclose(np.square(images).sum(axis=2), 5 * distances[whole], atol=1e-24)
    assert_allclose(model.relevances_, np.diag(model.relevance_matrix_))
    assert model.relevances_.sum() == pytest.approx(1)


def test_gmlvq_finds_the_features_that_matter():
    X, y = blobs(600, 12, classes=2, gap=3)
    model = LVQClassifier("gmlvq", prototypes_per_class=1, random_state=0).fit(X, y)
    assert model.relevances_[:2].sum() > 0.8
    assert abs(np.corrcoef(model.transform(X)[:, 0], X[:, 0] - X[:, 1])[0, 1]) > 0.95


@pytest.mark.parametrize("rule", RULES)
def test_a_tenth_of_the_cells_missing_costs_little(rule):
    (X, y), test = blobs(600), blobs(2000, seed=1)
    whole, holed = (LVQClassifier(rule, random_state=0).fit(it, y) for it in (X, with_missing(X)))
    assert np.isfinite(holed.prototypes_).all()
    assert holed.score(*test) > whole.score(*test) - 0.02
    best_possible = np.mean(test[0][:, :3].argmax(axis=1) == test[1])
    assert whole.score(*test) > best_possible - 0.045


@pytest.mark.parametrize("rule", RULES)
def test_identical_rows_in_two_classes_and_fewer_rows_than_prototypes(rule):
    X, y = np.array([[1.0, 2], [1, 2], [1, 2], [1, 2], [5, 0]]), np.array([0, 1, 0, 1, 2])
    model = LVQClassifier(rule, prototypes_per_class=10, random_state=0).fit(X, y)
    assert_equal(model.prototype_labels_, [0, 0, 1, 1, 2])
    assert np.isfinite(model.prototypes_).all()
    assert_allclose(model.predict_proba(X[[0, 4]]), [[0.5, 0.5, 0], [0, 0, 1]], atol=0.05)


@pytest.mark.parametrize("rule", KOHONEN)
def test_random_labels_do_not_drive_the_prototypes_away(rule):
    X, y = blobs(2000, classes=5, gap=0)
    model = LVQClassifier(rule, prototypes_per_class=1, learning_rate_init=0.3, random_state=0)
    assert np.abs(model.fit(X, y).prototypes_).max() < 25


def test_a_row_of_nan_is_skipped_and_answered_from_the_priors():
    X, y = blobs(90)
    X, y = np.vstack([X, X[y == 2]]), np.append(y, y[y == 2])
    blank = np.full((1, 5), np.nan)
    model = LVQClassifier(random_state=0).fit(np.vstack([X, blank]), np.append(y, 0))
    assert_allclose(model.prototypes_, LVQClassifier(random_state=0).fit(X, y).prototypes_)
    assert_allclose(model.predict_proba(blank), [[0.25, 0.25, 0.5]])
    assert model.predict(blank) == 2


@pytest.mark.parametrize("rule", ["lvq1", "glvq", "gmlvq"])
def test_probabilities_are_close_to_the_true_ones(rule):
    X, y = blobs(3000, gap=1.5)
    model = LVQClassifier(rule, prototypes_per_class=1, random_state=0).fit(X, y)
    for rows in (X, with_missing(X)):
        odds = np.exp(1.5 * np.nan_to_num(rows[:, :3], nan=0.75))
        true = odds / odds.sum(axis=1, keepdims=True)
        lost, information = (rel_entr(true, it).sum() for it in (model.predict_proba(rows), 1 / 3))
        assert lost < 0.1 * information


@pytest.mark.parametrize("rule", RULES)
def test_a_stream_that_starts_with_one_row_learns_in_raw_units(rule):
    def raw(X, y):
        return X * [1e4, 1e-3, 1, 1, 1] + 100, y

    X, y = raw(*blobs(1500))
    X[0, 0] = np.nan
    model = LVQClassifier(rule, random_state=0)
    for rows in np.split(np.arange(1500), [1, 2, 3, *range(10, 1500, 10)]):
        model.partial_fit(X[rows], y[rows], classes=[0, 1, 2, 3])
    assert model.score(*raw(*blobs(1000, seed=1))) > 0.88
    assert model.predict_proba(X)[:, 3].max() < 1e-30
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.05)


def test_a_streamed_column_that_starts_missing_takes_its_first_value():
    model = LVQClassifier("lvq1").partial_fit([[np.nan, 0]], [0], classes=[0, 1])
    model.partial_fit([[5e4, 1]], [1])
    assert_allclose(model.prototypes_[:, 0], 5e4)


def test_a_warm_start_may_change_the_rule():
    X, y = blobs(200)
    model = LVQClassifier("olvq1", standardize=False, shuffle=False, random_state=0).fit(X, y)
    start, labels = model.prototypes_, model.prototype_labels_
    model.set_params(rule="lvq3", warm_start=True, max_iter=1, learning_rate="constant").fit(X, y)
    given = clone(model).set_params(init=start, prototypes_per_class=np.bincount(labels))
    assert_allclose(model.prototypes_, given.fit(X, y).prototypes_)


@pytest.mark.parametrize("rule", ["lvq2.1", "glvq"])
def test_early_stopping_goes_back_to_the_best_pass(rule):
    (X, y), (X_val, y_val) = blobs(200, gap=1), blobs(200, gap=1, seed=1)
    model = LVQClassifier(rule, max_iter=30, random_state=0).fit(X, y, X_val=X_val, y_val=y_val)
    images = model.transform(X_val), y_val, None, model.transform(model.prototypes_)
    cost = twin.glvq_cost(*images, model.prototype_labels_, np.eye(5), model.steepness)
    best = cost if rule == "glvq" else 1 - model.score(X_val, y_val)
    assert min(model.validation_loss_curve_) == pytest.approx(best)


def test_a_fitted_map_gives_its_labelled_units_and_its_scaling(tmp_path):
    X, y = blobs(300)
    som = SOM(shape=(4, 5), random_state=0).fit(X[:100] * 1.1)
    unmoved = {"rule": "lvq1", "learning_rate_init": 1e-14}
    for model in LVQClassifier(init=som), clone(LVQClassifier(init=FrozenEstimator(som))):
        model.set_params(**unmoved).fit(X, y).save(tmp_path / "model")
        refitted = ncfast.load(tmp_path / "model").fit(X, y)
        assert type(refitted.init) is type(model.init)
        for each in (model, refitted):
            assert_equal(each.input_scale_, som.input_scale_)
            assert_equal(each.predict(X), som.label_units(X, y)[som.predict(X)])


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_an_unfitted_map_is_fitted_first_and_then_improved(scale):
    X, y = blobs(900, 8, gap=2)
    X *= scale
    som = SOM(shape=(3, 4), random_state=0)
    model = LVQClassifier(init=som, random_state=0).fit(X, y)
    assert not hasattr(som, "codebook_")
    assert model.score(X, y) > np.mean(som.fit(X).label_units(X, y)[som.predict(X)] == y) + 0.02


MISTAKES = {
    "rule must be one of": {"rule": "lvq4"},
    "2 counts, but there are 3 classes": {"prototypes_per_class": [1, 2]},
    r"init has shape \(4, 5\)": {"init": np.zeros((4, 5))},
    "or a SOM; got a KMeans": {"init": KMeans()},
    "metric": {"init": SOM(shape=(2, 2), metric="cosine")},
    "at most 1 for Kohonen": {"rule": "lvq1", "learning_rate_init": 2},
    "one row at a time": {"rule": "lvq1", "solver": "lbfgs"},
    "n_components must be at most the 5": {"rule": "gmlvq", "n_components": 6},
    "does not apply": {"solver": "lm"},
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(ValueError, match=message):
        LVQClassifier(**MISTAKES[message]).fit(*blobs(30))


@pytest.mark.parametrize(
    "model", [LVQClassifier("gmlvq"), LVQClassifier(), KMeans(5), SOM(shape=(2, 3))], ids=repr
)
def test_each_drawn_cell_holds_the_rows_that_its_prototype_wins(model):
    X, y = blobs(200, 2, classes=2)
    frame = pd.DataFrame(X * [100, 1], columns=["$a_$", "b"])
    labels = np.array(["_p", "$q_$"])[y]
    model.set_params(random_state=0).fit(frame, labels)
    ax = plot.voronoi(model, frame, labels, features=("b", 0), ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    inside = [
        cell.contains_points(frame.to_numpy()[:, ::-1]) for cell in ax.collections[0].get_paths()
    ]
    assert_equal(np.sum(inside, axis=0), 1)
    assert all(len(set(model.predict(frame[rows]))) == 1 for rows in inside if rows.any())
    assert "_p" in [text.get_text() for text in ax.get_legend().get_texts()]


def two_of_twenty(rows):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, 20)), np.arange(rows) % 3
    X[:, -2:] += 3 * np.eye(3, 2)[y]
    return X, y


def test_useless_features_lose_their_relevance_at_no_cost_in_accuracy():
    X, y = two_of_twenty(3500)
    sparse, plain = (
        LVQClassifier("gmlvq", sparsity=sparsity, random_state=0).fit(X[:500], y[:500])
        for sparsity in ("auto", 0)
    )
    assert sparse.relevances_[-2:].sum() > 0.85 > plain.relevances_[-2:].sum()
    assert sparse.score(X[500:], y[500:]) >= plain.score(X[500:], y[500:])
    ax = plot.relevances(sparse, most=5, ax=Figure().subplots())
    assert {label.get_text() for label in ax.get_yticklabels()[:2]} == {"x18", "x19"}
    assert_allclose([bar.get_width() for bar in ax.patches], np.sort(sparse.relevances_)[:-6:-1])


@pytest.mark.parametrize("rank", [1, 2])
def test_gmlvq_is_drawn_in_its_own_plane(rank):
    X, y = two_of_twenty(300)
    model = LVQClassifier("gmlvq", n_components=rank, standardize=False, random_state=0).fit(X, y)
    cells, points, _ = plot.voronoi(model, X, y, ax=Figure().subplots()).collections
    inside = [cell.contains_points(points.get_offsets()) for cell in cells.get_paths()]
    assert_equal(np.sum(inside, axis=0), 1)
    assert all(len(set(model.predict(X[rows]))) == 1 for rows in inside if rows.any())


def penguins():
    """A generated frame with the columns, sizes and gaps of the Palmer penguins."""
    rng = np.random.default_rng(0)
    kinds = np.repeat([0, 1, 2], [152, 68, 124])
    means = np.array([[39, 18.3, 190, 3700], [49, 18.4, 196, 3730], [47.5, 15, 217, 5080]])
    values = means[kinds] + rng.normal(size=(344, 4)) * [3, 1.1, 6.5, 450]
    values[[3, 271]] = values[rng.integers(344, size=8), rng.integers(4, size=8)] = np.nan
    frame = pd.DataFrame(values, columns=["bill_length", "bill_depth", "flipper_length", "mass"])
    return frame.assign(species=np.array(["Adelie", "Chinstrap", "Gentoo"])[kinds])


def test_a_frame_with_missing_goes_to_a_map_four_pictures_and_a_classifier_in_ten_lines():
    frame = penguins()

    X, y = frame.drop(columns="species"), frame["species"]
    som = SOM(standardize=True, random_state=0).fit(X)
    plot.u_matrix(som)
    plot.component_planes(som)
    plot.hit_map(som, X)
    plot.label_map(som, X, y)
    model = LVQClassifier(init=som, random_state=0).fit(X, y)

    figures = [plt.figure(number) for number in plt.get_fignums()[-4:]]
    plt.close("all")
    assert len(figures) == 4
    assert model.score(X, y) > 0.96
    with pytest.raises(ValueError, match="feature names"):
        model.fit(X.iloc[:, ::-1], y)


def test_wide_data_gets_few_prototypes_by_default():
    test, gains = blobs(2000, 400, gap=5, seed=8), []
    for seed in range(8):  # The gain is about one point, and so is its spread between samples.
        training = blobs(300, 400, gap=5, seed=seed)
        model, crowded = (
            LVQClassifier(prototypes_per_class=count, random_state=0).fit(*training)
            for count in ("auto", 5)
        )
        assert len(model.prototypes_) == 3
        gains.append(model.score(*test) - crowded.score(*test))
    assert np.mean(gains) > 0


def test_a_warm_start_follows_a_new_number_of_prototypes():
    X, y = blobs(150)
    model = LVQClassifier(prototypes_per_class=2, warm_start=True, max_iter=3).fit(X, y)
    assert len(model.set_params(prototypes_per_class=4).fit(X, y).prototypes_) == 12
    with pytest.raises(ValueError, match="cannot fall from 4 to 1"):
        model.set_params(prototypes_per_class=1).fit(X, y)
