"""Self-organising maps, against their NumPy twin and their known faults."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import cdist
from scipy.stats import special_ortho_group
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

import ncfast
from ncfast import SOM
from reference import som as twin

RING = np.roll(np.eye(11), 1, axis=1)
TREE_AND_ISLAND = np.arange(12)[:, None] == np.where(np.arange(12) < 11, np.arange(12) // 2, 11)

LATTICES = {
    f"{topology[:3]}-{rows}x{cols}{'-torus' * toroidal}": {
        "shape": (rows, cols),
        "topology": topology,
        "toroidal": toroidal,
    }
    for topology in ("hexagonal", "rectangular")
    for rows, cols in [(4, 9), (9, 4), (8, 8), (1, 7), (2, 2), (6, 1)]
    for toroidal in (False, True)
    if not (toroidal and topology == "hexagonal" and rows == 9)
} | {
    "ring": {"shape": (1, 11), "topology": RING},
    "tree": {"shape": (1, 12), "topology": TREE_AND_ISLAND},
}


def table(rows=150, features=5, missing=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features)) + 0.5
    X[:, 2:][rng.random((rows, features - 2)) < missing] = np.nan
    return X


def assert_matches_twin(algorithm, lattice, X, weights=None, dtype="float64", **changes):
    rule = {"max_iter": 3, "sigma": (3.0, 1.0), "decay": "linear"}
    rule |= {"neighborhood": "gaussian", "metric": "euclidean"} | changes
    if algorithm == "online":
        rule["learning_rate"] = (0.5, 0.05)
    start = np.random.default_rng(1).normal(size=(np.prod(lattice["shape"]), X.shape[1]))
    som = SOM(algorithm=algorithm, init=start, shuffle=False, tol=0, dtype=dtype, **lattice, **rule)
    som.fit(X, sample_weight=weights)
    weights = np.ones(len(X)) if weights is None else weights
    expected = getattr(twin, algorithm)(
        X, weights, start, twin.lattice_distances(**lattice), **rule
    )
    assert_allclose(som.codebook_, expected, atol=1e-9 if dtype == "float64" else 1e-4)
    return som


@pytest.mark.parametrize("lattice", LATTICES)
@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
def test_rules_match_the_twin_on_every_lattice(lattice, algorithm, neighborhood):
    # A wide bubble makes units equal, and rounding then decides between them: so it comes last.
    sigma = (1.0, 3.0) if neighborhood == "bubble" else (3.0, 1.0)
    assert_matches_twin(
        algorithm, LATTICES[lattice], table(), neighborhood=neighborhood, sigma=sigma, max_iter=2
    )


@pytest.mark.parametrize("metric", ["euclidean", "dot", "cosine", "manhattan"])
@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rules_match_the_twin_with_missing_values_and_weights(metric, algorithm, missing, dtype):
    X, weights = table(features=19, missing=missing), np.random.default_rng(2).uniform(0.1, 3, 150)
    lattice = LATTICES["hex-4x9"]
    som = assert_matches_twin(
        algorithm, lattice, X, weights, dtype, metric=metric, sigma=(1.5, 0.5)
    )
    distances = np.array([twin.distances(x, som.codebook_, metric) for x in X])
    assert_array_equal(som.predict(X), distances.argmin(axis=1))
    expected = np.average(distances.min(axis=1), weights=weights)
    assert som.quantization_error(X, weights) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("decay", ["exponential", "inverse"])
@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_schedules_match_the_twin(decay, algorithm):
    assert_matches_twin(algorithm, LATTICES["rec-4x9"], table(), decay=decay)


@pytest.mark.parametrize("lattice", LATTICES)
def test_all_measures_share_one_geometry(lattice, tmp_path):
    X = table(missing=0.1)
    SOM(**LATTICES[lattice], init="random", sigma=0.6, random_state=0).fit(X).save(tmp_path / "map")
    som = ncfast.load(tmp_path / "map")
    apart = twin.lattice_distances(**LATTICES[lattice])
    linked = np.isclose(apart, 1)
    assert_array_equal(som.edges_, np.argwhere(np.triu(linked)))
    if som.topology_ != "graph" and not som.toroidal:
        assert_allclose(cdist(som.positions_, som.positions_), apart, atol=1e-12)
    heights = (cdist(som.codebook_, som.codebook_) * linked).sum(1) / np.maximum(linked.sum(1), 1)
    assert_allclose(som.u_matrix(), heights.reshape(som.shape_))
    first, second = np.array([twin.distances(x, som.codebook_).argsort()[:2] for x in X]).T
    assert som.topographic_error(X) == pytest.approx(1 - linked[first, second].mean())
    assert_array_equal(som.hits(X).ravel(), np.bincount(first, minlength=len(apart)))
    assert_array_equal(som.transform(X), som.positions_[first])


def test_a_ring_is_laid_out_as_a_circle():
    positions = SOM(topology=sparse.csr_array(RING)).fit(table()).positions_
    assert_allclose(np.linalg.norm(positions - np.roll(positions, 1, axis=0), axis=1), 1, atol=1e-3)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_defaults_unfold_on_a_rectangle(algorithm):
    X = np.random.default_rng(0).uniform(size=(1600, 2)) * [2000, 1000] + 1e6
    som = SOM(algorithm=algorithm, init="random", random_state=0).fit(X)
    assert som.shape_ == (10, 20)
    assert som.converged_
    assert som.topographic_error(X) < 0.05
    assert som.quantization_error(X) < 45  # Even cells would give 38.


def test_the_fit_stops_when_the_map_is_still():
    X = table()
    som = SOM((3, 4), decay_passes=5, max_iter=500, tol=1e-9).fit(X)
    assert som.stop_reason_ == "tol"
    assert 5 <= som.n_iter_ < 100
    before = som.codebook_
    assert_allclose(som.set_params(warm_start=True).fit(X).codebook_, before)


@pytest.mark.parametrize("algorithm", ["batch", "online"])
def test_sorted_clusters_are_both_covered(algorithm):
    X = table(1000) + np.repeat([0, 50], 500)[:, None]
    som = SOM((6, 6), algorithm=algorithm, max_iter=2, random_state=0).fit(X)
    assert max(som.quantization_error(half) for half in np.split(X, 2)) < 2.5


@pytest.mark.parametrize(
    ("rows", "spreads"),
    [(500, [100, 30, 1, 0.1, 0.01]), (500, [7]), (12, [100, 30] + [1] * 200)],
    ids=["rotated", "one-feature", "wide"],
)
@pytest.mark.parametrize("shape", [(5, 8), (8, 5)])
def test_the_pca_start_spans_the_two_largest_axes(rows, spreads, shape):
    X = np.random.default_rng(0).normal(size=(rows, len(spreads))) * spreads
    X = 1000 + (X @ special_ortho_group.rvs(len(spreads), random_state=0) if spreads[1:] else X)
    start = SOM(shape, algorithm="online", learning_rate=1e-300, max_iter=1).fit(X).codebook_
    _, sizes, axes = np.linalg.svd((X - X.mean(axis=0)) / np.sqrt(rows), full_matrices=False)
    assert_allclose(start.mean(axis=0), X.mean(axis=0))
    spread = (start @ axes.T).std(axis=0)
    assert_allclose(spread[:2], sizes[:2], rtol=1e-6)
    assert np.all(spread[2:] < 1e-4)
    first = (start @ axes[0]).reshape(shape)
    assert np.ptp(first, axis=np.argmax(shape)).min() > 2 * sizes[0]


@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("neighborhood", ["gaussian", "bubble"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_five_rows_and_a_tiny_radius_keep_a_large_map_in_range(algorithm, neighborhood, dtype):
    settings = {"algorithm": algorithm, "neighborhood": neighborhood, "dtype": dtype}
    for sigma in (1e-9, 0.3):
        som = SOM((30, 30), sigma=sigma, max_iter=1, random_state=0, **settings).fit(table(5))
        assert abs(som.codebook_).max() < 10


def test_partial_fit_continues_the_schedule():
    X = table()
    settings = {"shape": (4, 5), "algorithm": "online", "max_iter": 6, "random_state": 0}
    stream = SOM(**settings)
    for _ in range(6):
        stream.partial_fit(X)
    assert_allclose(stream.codebook_, SOM(**settings).fit(X).codebook_, atol=1e-9)


def test_a_stream_of_single_rows_learns_in_raw_units():
    X = np.random.default_rng(0).uniform(size=(1700, 2)) * [1e4, 1e-2] + 1e5
    X[5] = np.nan
    stream = SOM((4, 4), standardize=True, random_state=0)
    for row in X:
        stream.partial_fit(row[None])
    assert stream.quantization_error(X) < 1.15 * SOM((4, 4), standardize=True).fit(
        X
    ).quantization_error(X)


def test_a_frame_with_missing_values_is_labelled_clustered_and_imputed():
    full, y = make_blobs(400, 6, centers=4, random_state=0)
    names = np.array(["a", "b", "c", "d"])[y]
    holes = np.random.default_rng(0).random(full.shape) < 0.1
    holes[7] = True
    frame = pd.DataFrame(full, columns=list("uvwxyz")).mask(holes)
    som = SOM().fit(frame)
    units = som.predict(frame)
    known = units >= 0
    assert_array_equal(np.flatnonzero(~known), [7])
    assert np.isnan(som.transform(frame)[7]).all()
    assert som.hits(frame).sum() == 399

    labels, won = som.label_units(frame, names), som.hits(frame).ravel() > 0
    assert np.mean(labels[units[known]] == names[known]) > 0.99
    nearest = cdist(som.codebook_[~won], som.codebook_[won]).argmin(axis=1)
    assert_array_equal(labels[~won], labels[won][nearest])
    assert adjusted_rand_score(y[known], som.cluster_units(4)[units[known]]) > 0.98

    expected = np.where(holes, som.codebook_[units], full)
    expected[7] = frame.mean()
    assert_allclose(som.impute(frame), expected)


@pytest.mark.parametrize("k", [1, 2, 7, 42])
def test_clusters_of_units_are_those_of_average_linkage(k):
    som = SOM((6, 7)).fit(table())
    expected = cut_tree(linkage(som.codebook_, "average"), k).ravel()
    assert_array_equal(som.cluster_units(k, "average"), expected)


def test_a_large_map_is_clustered():
    start, y = make_blobs(2700, 3, centers=3, cluster_std=0.2, random_state=0)
    som = SOM((45, 60), init=start, sigma=0.01, max_iter=1).fit(start)
    assert adjusted_rand_score(y, som.cluster_units(3)) == 1


_MEMORY = """
import resource, numpy as np, ncfast
X = np.random.default_rng(0).random((1_000_000, 2), dtype=np.float32)
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
before = peak()
ncfast.SOM((200, 200), max_iter=2).fit(X[:500])
som = ncfast.SOM((60, 60), max_iter=5).fit(X[:10_000])
units, error = som.predict(X), som.quantization_error(X)
growth = peak() - before
print(growth, error, np.linalg.norm(X - som.codebook_[units], axis=1).mean())
"""


def test_memory_grows_with_neither_rows_nor_units_times_units():
    output = subprocess.run([sys.executable, "-c", _MEMORY], capture_output=True, check=True).stdout
    growth, error, expected = map(float, output.split())
    assert growth * (1 if sys.platform == "darwin" else 1024) < 100e6
    assert error == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shape": (9, 4), "toroidal": True}, "even number of rows"),
        ({"shape": (2, 3, 4)}, r"shape must be \(rows, columns\)"),
        ({"shape": (10**6, 10**6)}, "more than 16777216 units"),
        ({"topology": np.ones((3, 4))}, "square"),
        ({"topology": RING, "shape": (3, 4)}, "the graph sets the number of units"),
        ({"topology": RING, "toroidal": True}, "does not apply to a graph"),
        ({"shape": (2, 3), "init": np.zeros((5, 5))}, r"needs shape \(6, 5\)"),
        ({"init": np.zeros((5, 5))}, "needs a shape"),
        ({"sigma": (3, 2, 1)}, "sigma must be"),
        ({"learning_rate": 1000}, "learning_rate must be"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SOM(**settings).fit(table())


def test_impossible_requests_are_named():
    X = table()
    som = SOM((2, 3)).fit(X)
    for call in (SOM().fit, som.quantization_error, som.topographic_error):
        with pytest.raises(ValueError, match="every row of X is all NaN"):
            call(X * np.nan)
    with pytest.raises(ValueError, match="from 1 to the 6 units"):
        som.cluster_units(7)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        som.label_units(X, [0, 1])
    with pytest.raises(ValueError, match="cannot change"):
        som.set_params(shape=(3, 3)).partial_fit(X)


@pytest.mark.parametrize("patience", [1, 3])
def test_single_warm_passes_converge_as_one_fit_does(patience):
    X = table()
    settings = {"shape": (3, 4), "decay_passes": 10, "n_iter_no_change": patience}
    whole = SOM(**settings).fit(X)
    steps = SOM(**settings, max_iter=1, warm_start=True)
    assert any(steps.fit(X).converged_ for _ in range(100))
    assert steps.n_iter_ == whole.n_iter_
    assert_array_equal(steps.codebook_, whole.codebook_)


def test_units_hold_the_shares_of_levels_and_impute_returns_raw_columns():
    rng = np.random.default_rng(0)
    level = np.arange(300) % 3
    X = np.c_[10 * level + rng.normal(size=300), level]
    som = SOM(3, sigma=(1, 0.05), standardize=False, categorical_features=[1]).fit(X)
    assert_allclose(som.codebook_[som.predict(X), 1:], np.eye(3)[level], atol=1e-9)
    assert_array_equal(som.hits(X), [[100, 100, 100]])
    assert som.quantization_error(X) == pytest.approx(np.sqrt(2 / np.pi), abs=0.1)
    filled = som.impute([[np.nan, 2], [10, np.nan]])
    assert_allclose(filled, [[X[level == 2, 0].mean(), 2], [10, 1]])
