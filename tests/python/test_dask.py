"""Fits and predictions on Dask collections, against the same calls in memory."""

import os
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from faults.cases import for_cases
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import ncfast as nc
from ncfast._dask import fitting

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CHUNKS = (0, 700, 1, 0, 1203, 96, 0)
_rng = np.random.default_rng(0)
CODES = np.sort(_rng.integers(3, size=sum(CHUNKS)))  # Sorted, so that chunks lack classes.
_UNIT = _rng.normal(size=(len(CODES), 4)) + 2.5 * np.eye(3, 4)[CODES]
X = 1e4 + _UNIT * [1, 2, 0.5, 3]
NAMES = np.array(["ash", "beech", "cedar"])[CODES]
TARGETS = np.c_[np.sin(_UNIT[:, 0]) + _UNIT[:, 1], _UNIT[:, 2] ** 2]
GAPPY = np.where(_rng.random(X.shape) < 0.1, np.nan, X)
GAPPY[700] = np.nan
WEIGHTS = _rng.integers(4, size=len(X)).astype(float)
WEIGHTS[700] = 0  # A whole chunk.


def lazy(array, chunks=CHUNKS):
    return None if array is None else da.from_array(array, (chunks, *array.shape[1:]))


def brief(cls, **settings):
    return cls(**{"random_state": 0, "max_iter": 4, "tol": 0, **settings})


def network(cls, solver, **settings):
    return brief(cls, hidden_layer_sizes=(5,), solver=solver, **settings)


def answers(model, inputs):
    verbs = ["predict_proba", "transform", "predict"]
    return getattr(model, next(verb for verb in verbs if hasattr(model, verb)))(inputs)


def assert_same_fit(model, expected, inputs=X, tolerance=1e-7):
    assert_allclose(model.input_mean_, expected.input_mean_, rtol=1e-13)
    assert_allclose(answers(model, inputs), answers(expected, inputs), tolerance, tolerance)
    assert_allclose(
        getattr(model, "loss_curve_", []), getattr(expected, "loss_curve_", []), tolerance
    )
    assert_array_equal(getattr(model, "classes_", []), getattr(expected, "classes_", []))


@pytest.fixture(scope="module")
def two_workers():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(two_workers):
    with two_workers.as_current(), dask.config.set(scheduler=two_workers):
        yield two_workers


FITS = {
    "kmeans": (brief(nc.KMeans, n_clusters=3, init=X[[0, 900, 1900]]), X, None),
    "kmeans-bounds": (brief(nc.KMeans, n_clusters=200, n_init=2), X, None),
    "kmeans-empty-cluster": (brief(nc.KMeans, n_clusters=3, init=X[:3] * [[1], [1], [2]]), X, None),
    "som": (brief(nc.SOM, shape=(4, 5)), X, None),
    "som-gaps": (brief(nc.SOM, shape=(3, 3), metric="manhattan", init="random"), GAPPY, None),
    "mixture": (brief(nc.GaussianMixture, n_components=3, means_init=X[[0, 900, 1900]]), X, None),
    "mixture-gaps": (
        brief(nc.GaussianMixture, n_components=2, covariance_type="diag"),
        GAPPY,
        None,
    ),
    "fisher": (nc.FisherDiscriminant(), X, NAMES),
    "rbf-given": (nc.RBFRegressor(centers=X[::100], width=1.5, alpha=0.1, degree=2), X, TARGETS),
    "rbf-classes": (nc.RBFClassifier(n_centers=12, width=2, random_state=0), X, CODES * 7 - 3),
    "lbfgs": (network(nc.MLPClassifier, "lbfgs"), X, NAMES),
    "lm": (network(nc.MLPRegressor, "lm", alpha="evidence"), X, TARGETS),
    "cg": (network(nc.MLPRegressor, "cg", output_activation="tanh"), X, TARGETS[:, 0]),
    "scg": (network(nc.MLPClassifier, "scg"), X, CODES == 1),
    "rprop": (network(nc.MLPRegressor, "rprop", loss="huber", huber_delta=0.3), X, TARGETS),
    "steepest": (network(nc.Autoencoder, "steepest", output_activation="logistic"), X, None),
}


@pytest.mark.parametrize("name", FITS)
def test_fit_on_a_cluster_equals_the_fit_in_memory(client, name):
    model, inputs, y = FITS[name]
    assert_same_fit(clone(model).fit(lazy(inputs), lazy(y)), clone(model).fit(inputs, y))


@pytest.mark.parametrize("name", FITS)
def test_weighted_fit_with_no_cluster_equals_the_fit_in_memory(name):
    model, inputs, y = FITS[name]
    inputs = np.where(WEIGHTS[:, None] > 0, inputs, 1e30)
    fitted = clone(model).fit(lazy(inputs), y, sample_weight=lazy(WEIGHTS, 333))
    assert_same_fit(fitted, clone(model).fit(inputs, y, sample_weight=WEIGHTS))


@pytest.mark.parametrize("name", ["kmeans-bounds", "mixture", "fisher", "lbfgs"])
def test_float32_chunks_give_a_float32_model(name):
    model, _, y = FITS[name]
    model = clone(model).set_params(**({"means_init": None} if name == "mixture" else {}))
    inputs = _UNIT.astype(np.float32)
    fitted, expected = clone(model).fit(lazy(inputs), y), model.fit(inputs, y)
    assert answers(fitted, inputs).dtype == np.float32
    assert_allclose(answers(fitted, inputs), answers(expected, inputs), atol=1e-3)


def test_the_same_chunks_give_the_same_bits_wherever_they_run(client):
    model, many = FITS["mixture"][0], lazy(X, 50)
    on_cluster = clone(model).fit(many)
    with dask.config.set(scheduler="synchronous"):
        assert_array_equal(clone(model).fit(many).covariances_, on_cluster.covariances_)
    assert_same_fit(on_cluster, clone(model).fit(X))


@pytest.fixture
def traffic(monkeypatch):
    """The bytes of each request, and of its combined result."""
    passes, ask = [], fitting._ask

    def counted(parts, request, add):
        result = ask(parts, request, add)
        passes.append((len(request), result.nbytes))
        return result

    monkeypatch.setattr(fitting, "_ask", counted)
    return passes


@pytest.mark.parametrize(
    "model",
    [
        brief(nc.KMeans),
        brief(nc.SOM, shape=(3, 4)),
        brief(nc.GaussianMixture, n_components=2),
        nc.RBFRegressor(n_centers=8, width=1, alpha=0.1, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_start_fetches_a_bounded_sample_and_the_same_one_as_in_memory(model, traffic):
    inputs = np.random.default_rng(1).normal(size=(200_000, 2))
    y = np.sin(inputs[:, 0])
    fitted = clone(model).fit(lazy(inputs, 70_001), y)
    assert sum(received for _, received in traffic) < inputs.nbytes / 3
    assert_same_fit(fitted, clone(model).fit(inputs, y), inputs[:99])


K, D = 16, 32
_WIDE = np.random.default_rng(2).normal(size=(400, D))
_MLP_WEIGHTS = (D + 1) * K + (K + 1) * 8
_NET = {"hidden_layer_sizes": (K,), "max_iter": 1, "alpha": 0.1}


@pytest.mark.parametrize(
    ("model", "sent", "received"),
    [
        (brief(nc.KMeans, n_clusters=K), K * D, K * (D + 1)),
        (brief(nc.SOM, shape=(4, 4)), K * D, K * (D + 1)),
        (brief(nc.GaussianMixture, n_components=2), 2 * (D * D + D + 1), 2 * (D * D + D + 1)),
        (brief(nc.GaussianMixture, n_components=K, covariance_type="diag"), *[K * (2 * D + 1)] * 2),
        (nc.FisherDiscriminant(encoding="linear"), 2 * D, D * (D + 2)),
        (nc.RBFRegressor(centers=_WIDE[:K], width=9, alpha=1, degree=-1), K * D, (K + 8) ** 2),
        (nc.MLPRegressor(solver="rprop", **_NET), _MLP_WEIGHTS, _MLP_WEIGHTS),
        (nc.MLPRegressor(solver="lm", **_NET), _MLP_WEIGHTS, _MLP_WEIGHTS**2),
    ],
)
def test_a_pass_exchanges_the_documented_bytes(model, sent, received, traffic):
    y = _WIDE[:, 0] > 0 if isinstance(model, nc.FisherDiscriminant) else _WIDE[:, :8]
    model.fit(lazy(_WIDE, 400), y)
    most_sent, most_received = np.max(traffic[-3:] if hasattr(model, "tol") else traffic[-1:], 0)
    assert 8 * sent < most_sent < 8 * (sent + 9 * D) + 2048
    assert 8 * received <= most_received < 8 * received * 1.05


@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
def test_frames_filters_and_column_chunks(client):
    frame = pd.DataFrame(X, columns=list("abcd")).assign(tree=NAMES)
    kept = frame[frame.a > 1e4]
    lazy_frame = dd.from_pandas(frame, npartitions=3)
    lazy_kept = lazy_frame[lazy_frame.a > 1e4]
    inputs = lazy_kept[list("abcd")]
    model = nc.FisherDiscriminant().fit(inputs, lazy_kept.tree)
    expected = nc.FisherDiscriminant().fit(kept[list("abcd")], kept.tree)
    assert_same_fit(model, expected, kept[list("abcd")])
    assert_array_equal(model.predict(inputs).compute(), expected.predict(kept[list("abcd")]))
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(inputs[list("badc")])

    tiles = nc.FisherDiscriminant().fit(da.from_array(X, (900, 3)), lazy(CODES, 777))
    assert_same_fit(tiles, nc.FisherDiscriminant().fit(X, CODES))


@pytest.mark.parametrize("labels", [CODES.astype(object), CODES * 2**40, CODES.astype("M8[D]")])
def test_labels_keep_their_type(labels):
    model = nc.FisherDiscriminant().fit(lazy(X), lazy(labels))
    expected = nc.FisherDiscriminant().fit(X, labels).predict(X)
    assert_array_equal(model.predict(lazy(X)).compute(), expected, strict=True)


def test_automatic_solver_and_warm_start():
    model = brief(nc.MLPClassifier, warm_start=True)
    expected = clone(model).set_params(solver="lbfgs")
    for rows in (len(X), 700):  # The second fit lacks a class.
        model.fit(lazy(X)[:rows], NAMES[:rows])
        expected.fit(X[:rows], NAMES[:rows])
    assert model.solver_ == "lbfgs"
    assert_same_fit(model, expected)


def test_kmeans_gives_its_labels_lazily():
    model, expected = clone(FITS["kmeans"][0]), clone(FITS["kmeans"][0]).fit(X)
    assert_array_equal(model.fit_predict(lazy(X)).compute(), expected.labels_)
    assert model.inertia_ == pytest.approx(expected.inertia_)
    with pytest.raises(AttributeError, match="predict"):
        _ = model.labels_


def _never_computed(*shape):
    def fail(chunk):
        raise AssertionError("the array was computed")

    return da.zeros(shape).map_blocks(fail, meta=np.empty((0,) * len(shape)))


@for_cases(lambda case: type(case.model()).__name__ not in fitting.KINDS)
def test_other_models_refuse_to_fit(case):
    inputs, y = case.sample()
    with pytest.raises(TypeError, match=r"Dask collection.*compute\(\).*memmap"):
        case.fit(_never_computed(*inputs.shape), y)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (nc.MLPClassifier(solver="adam"), {}, "solver='adam'.*lbfgs"),
        (nc.MLPRegressor(early_stopping=True), {}, "early_stopping.*turn it off"),
        (nc.MLPRegressor(), {"X_val": X, "y_val": CODES}, "no X_val"),
        (nc.MLPClassifier(class_weight="balanced"), {}, "class_weight.*sample_weight"),
        (nc.SOM(algorithm="online"), {}, "online.*batch"),
        (nc.RBFRegressor(fine_tune=True), {}, "fine_tune.*turn it off"),
        (nc.RBFClassifier(centers="all"), {}, "centers='all'.*kmeans"),
    ],
)
def test_unsuitable_settings_are_refused_by_name(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(lazy(X), CODES, **arguments)


def test_calls_that_need_the_rows_do_not_gather_them():
    fitted, inputs = brief(nc.KMeans).fit(X), _never_computed(*X.shape)
    for call in (fitted.partial_fit, fitted.score):
        with pytest.raises(TypeError, match="X is a Dask collection"):
            call(inputs)
    for model in (nc.FisherDiscriminant(), nc.MLPRegressor()):
        with pytest.raises(TypeError, match="y is a Dask collection"):
            model.fit(X, _never_computed(len(X)))


def _with(array, place, value):
    changed = array.astype(float)
    changed[place] = value
    return lazy(changed)


@pytest.mark.parametrize(
    ("inputs", "y", "weights", "message"),
    [
        (_with(X, (1500, 2), np.inf), CODES, None, "X contains infinity at row 1500, column 2"),
        (lazy(X), CODES, _with(WEIGHTS, 1950, -1), "got -1 at row 1950"),
        (lazy(X), CODES, np.zeros(len(X)), "weight is not zero"),
        (lazy(X), lazy(CODES)[1:], None, "inconsistent numbers of samples: y"),
        (lazy(X), _with(CODES, 800, 0.5), None, "Unknown label type: y contains 0.5"),
        (lazy(X), _with(CODES, 800, np.nan), None, "y contains nan"),
        (lazy(X), lazy(CODES * 0), None, "at least 2 classes"),
        (lazy(X), lazy(TARGETS), None, "one label a row"),
        (lazy(X), None, None, "requires y"),
        (lazy(X)[:0], CODES[:0], None, "0 rows"),
        (lazy(CODES), CODES, None, r"shape \(rows, features\)"),
    ],
)
def test_bad_data_is_named_and_leaves_the_model_as_it_was(client, inputs, y, weights, message):
    model = nc.FisherDiscriminant().fit(X, CODES)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.fit(inputs, y, weights)
    assert_array_equal(model.predict_proba(X), before)


ROW_METHODS = [
    *("predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples"),
    *("transform", "reconstruct", "impute", "jacobian"),
    *("gate", "expert_predictions", "member_predictions"),
]


@for_cases(lambda case: case.data == "table")
def test_answers_are_lazy_and_equal_those_in_memory(case):
    inputs, y = case.sample()
    model = case.fit(inputs, y)
    for method in (getattr(model, name) for name in ROW_METHODS if hasattr(model, name)):
        method(_never_computed(*inputs.shape))
        answer, expected = method(da.from_array(inputs, ((50, 0, 70), 3))), method(inputs)
        assert isinstance(answer, da.Array)
        assert (answer.shape, answer.dtype) == (expected.shape, expected.dtype)
        assert_allclose(answer.compute(scheduler="synchronous"), expected, 1e-9, 1e-12)


def test_a_lazy_answer_is_that_of_the_model_when_it_was_asked(client):
    model = network(nc.MLPClassifier, "lbfgs").fit(X, NAMES)
    answer, expected = model.predict(lazy(X)), model.predict(X)
    model.fit(X, NAMES[::-1])
    assert_array_equal(answer.compute(), expected)


def test_lazy_decoding_and_thresholds():
    coder = network(nc.Autoencoder, "lbfgs", n_components=2).fit(X)
    assert_allclose(
        coder.inverse_transform(coder.transform(lazy(X))).compute(), coder.reconstruct(X)
    )
    bits = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    xor = nc.ThresholdNetwork.from_truth_table(bits, [0, 1, 1, 0])
    assert xor.predict(lazy(bits, 3)).compute().tolist() == [0, 1, 1, 0]


def test_a_lazy_answer_fails_at_once_if_it_must_fail():
    with pytest.raises(NotFittedError):
        nc.KMeans().predict(lazy(X))
    with pytest.raises(ValueError, match="X has 3 features"):
        brief(nc.KMeans).fit(X).predict(_never_computed(9, 3))


def test_a_fit_survives_the_loss_of_a_worker(client):
    model, lost = FITS["kmeans-bounds"][0], []

    def kill_the_busiest_worker(progress):
        if progress.iteration == 2 and not lost:
            holdings = client.has_what()
            lost.append(max(holdings, key=lambda worker: len(holdings[worker])))
            assert any(str(key).startswith("Part") for key in holdings[lost[0]])
            os.kill(client.run(os.getpid, workers=lost)[lost[0]], signal.SIGKILL)

    survivor = clone(model).set_params(callback=kill_the_busiest_worker).fit(lazy(X))
    assert lost[0] not in client.has_what()
    assert_array_equal(survivor.cluster_centers_, clone(model).fit(lazy(X)).cluster_centers_)
    assert_same_fit(survivor, clone(model).fit(X))
