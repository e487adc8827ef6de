"""onnxruntime against the estimators' own methods, within the tolerances that the docs state."""

import json
import subprocess
import sys
from functools import partial

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, RuntimeException
from sklearn import neural_network
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

import ncfast
from ncfast._base.estimator import KINDS
from ncfast._onnx import answers as exporters
from ncfast._onnx import onnx_writer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

METHODS = (
    "predict",
    "predict_proba",
    "decision_function",
    "transform",
    "reconstruct",
    "score_samples",
)
# (the model's type, the graph's, the data's distance from the origin)
PRECISIONS = [
    ("float32", "float32", 1e4),
    ("float64", "float32", 0),
    ("float64", "float32", 1e4),
    ("float64", "float64", 1e9),
]


def case(kind, targets=None, **settings):
    """`targets` counts classes or target columns."""
    words = [value for value in settings.values() if isinstance(value, str)]
    name = "-".join([kind, str(targets or ""), *words])
    return pytest.param(
        partial(getattr(ncfast, kind), random_state=0, **settings), targets, id=name
    )


mlp = partial(case, hidden_layer_sizes=(7, 5), max_iter=20, solver="lbfgs", alpha=0.01)
experts = partial(case, n_experts=3, max_iter=10, n_init=1)
SMALL = {"hidden_layer_sizes": (3,), "max_iter": 8, "solver": "lbfgs", "alpha": 0.01}


def ensemble(kind, targets, member, **settings):
    return case(kind, targets, estimator=member, n_estimators=4, **settings)


TABLE_MODELS = [
    mlp("MLPClassifier", 3, activation="relu"),
    mlp("MLPClassifier", 2, activation="logistic"),
    mlp("MLPClassifier", 3, output_activation="logistic", target_offset=0.1),
    mlp("MLPClassifier", 3, output_activation="tanh", loss="squared_error"),
    mlp("MLPClassifier", 2, output_activation="identity", loss="squared_error"),
    mlp("MLPRegressor", 1, activation="tanh"),
    mlp("MLPRegressor", 2, activation="gaussian", output_activation="logistic"),
    mlp("MLPRegressor", 1, activation="identity", hidden_layer_sizes=()),
    mlp("Autoencoder", n_components=2),
    mlp("Autoencoder", n_components=1, hidden_layer_sizes=()),
    case("Perceptron", 2, max_iter=5),
    case("Perceptron", 3, max_iter=5, multiclass="argmax"),
    case("Perceptron", 4, max_iter=5, multiclass="ovo"),
    case("Perceptron", 2, max_iter=5, multiclass="ovo"),
    case("SingleLayerRegressor", 1, max_iter=5),
    case("SingleLayerRegressor", 2, max_iter=5, rule="delta"),
    case("HebbianNetwork", n_components=2, max_iter=5, rule="sanger"),
    case("HebbianNetwork", n_components=3, max_iter=5, rule="wta"),
    case("FisherDiscriminant", 2),
    case("FisherDiscriminant", 4),
    case("KMeans", n_clusters=5),
    case("SOM", shape=(3, 4), max_iter=5),
    case("SOM", shape=(3, 4), max_iter=5, metric="manhattan", standardize=True),
    case("SOMClassifier", 3, shape=(3, 4), max_iter=5),
    case("SOMRegressor", 2, shape=(3, 4), max_iter=5, standardize=True),
    case("GaussianMixture", n_components=2, covariance_type="VVE", max_iter=5),
    case("KMeans", n_clusters=1, standardize=True),
    case("KernelFisherDiscriminant", 3),
    case("KernelFisherDiscriminant", 2, kernel="inverse_multiquadric", n_landmarks=20),
    case("RBFRegressor", 1),
    case("RBFRegressor", 2, n_centers=15, kernel="thin_plate", degree=2),
    case("RBFRegressor", 1, centers="all", kernel="multiquadric", alpha=0),
    case(
        "RBFRegressor",
        1,
        n_centers=9,
        width_mode="per_center",
        degree=3,
        fine_tune=True,
        max_iter=5,
    ),
    case("RBFClassifier", 2, n_centers=15, kernel="inverse_multiquadric"),
    case("RBFClassifier", 3, n_centers=15, width_mode="per_input", degree=-1),
    case("LVQClassifier", 3, rule="lvq1", prototypes_per_class=3, max_iter=5),
    case("LVQClassifier", 2, rule="glvq", standardize=False, max_iter=5),
    case("LVQClassifier", 3, rule="gmlvq", prototypes_per_class=2, max_iter=5),
    ensemble("CommitteeClassifier", 3, ncfast.LVQClassifier(max_iter=3)),
    case("GaussianMixture", n_components=3, covariance_type="full"),
    case("GaussianMixture", n_components=1, covariance_type="tied"),
    case("GaussianMixture", n_components=3, covariance_type="diag"),
    case("GaussianMixture", n_components=2, covariance_type="spherical"),
    case("GaussianMixtureClassifier", 3, n_components=2, covariance_type="tied"),
    case("GaussianMixtureClassifier", 2, n_components=2, covariance_type="diag"),
    case("GaussianMixtureClassifier", 3, covariance_type="full", priors=[0.4, 0, 0.6]),
    ensemble("CommitteeClassifier", 3, ncfast.MLPClassifier(**SMALL), weights="optimal"),
    ensemble("CommitteeRegressor", 2, ncfast.MLPRegressor(**SMALL), weights="optimal"),
    ensemble("CommitteeClassifier", 3, ncfast.Perceptron(max_iter=2), weights="optimal"),
    ensemble("BoostingClassifier", 2, ncfast.MLPClassifier(**SMALL)),
    ensemble(
        "BoostingClassifier",
        3,
        ncfast.CommitteeClassifier(ncfast.MLPClassifier(**SMALL), n_estimators=2),
    ),
    ensemble("BoostingRegressor", 1, ncfast.MLPRegressor(**SMALL)),
    ensemble("BoostingRegressor", 2, ncfast.MLPRegressor(**SMALL)),
    experts("MixtureOfExpertsClassifier", 2),
    experts("MixtureOfExpertsClassifier", 3, expert_hidden_sizes=(4,), gate_hidden_sizes=(3, 2)),
    experts("MixtureOfExpertsRegressor", 2, expert_hidden_sizes=(4,)),
]
SEQUENCE_MODELS = [
    case("RNNClassifier", 3, solver="ridge", hidden_size=4, n_layers=3, alpha=30),
    case("RNNRegressor", 1, cell="lstm", hidden_size=3, pooling=["mean", "max"]),
    case("TDNNClassifier", 2, solver="ridge", hidden_layer_sizes=(5, 6), delays=2, alpha=1),
    case("TDNNRegressor", 1, hidden_layer_sizes=(4, 3), dilations=(2, 3), pooling="max"),
    case("RNNClassifier", 3, cell="lstm", hidden_size=6, n_layers=2),
    case("RNNClassifier", 2, cell="elman", hidden_size=5),
    case("RNNRegressor", 1, cell="gru", hidden_size=6, n_layers=2),
    case("RNNRegressor", 2, cell="lstm", hidden_size=1),
    case("TDNNClassifier", 3, hidden_layer_sizes=(6, 5), delays=(2, 9), pooling="mean"),
    case(
        "TDNNRegressor",
        2,
        hidden_layer_sizes=(6, 3),
        delays=(3, 0),
        pooling="last",
        activation="logistic",
    ),
]


def blobs(rows, classes=3, seed=0):
    """Overlapping classes in columns of unlike spread. The first is the largest: no priors tie."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % (classes + 1) % classes
    X = rng.normal(size=(rows, 4)) + 2 * (np.arange(4) == labels[:, None])
    return X * [1, 3, 0.5, 20], labels


def smooth(X, targets):
    y = np.stack([X[..., 0] + np.sin(X[..., 1]), 5 * X[..., 2] ** 2], axis=-1)
    return y[..., 0] if targets == 1 else y


def fitted(model, targets, dtype="float64", offset=0):
    X, y = blobs(120, targets if is_classifier(model) else 3)
    if is_regressor(model):
        y = (smooth(X, targets) - offset).astype(dtype)
    return model.fit((X + offset).astype(dtype), y)


def session(exported):
    onnx.checker.check_model(exported, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(exported.SerializeToString(), options)


def run(model, dtype, **inputs):
    runtime = session(ncfast.to_onnx(model, dtype=dtype))
    answers = runtime.run(None, inputs)
    for output, answer in zip(runtime.get_outputs(), answers, strict=True):
        assert len(output.shape) == answer.ndim
        for declared, length in zip(output.shape, answer.shape, strict=True):
            assert isinstance(declared, str) or declared == length
    named = {output.name: it for output, it in zip(runtime.get_outputs(), answers, strict=True)}
    assert named.pop("valid").all()
    return named


def assert_close(name, got, wanted, tolerance):
    assert got.shape == wanted.shape, name
    if wanted.dtype.kind != "f":
        assert got.tolist() == wanted.tolist(), name
        return
    # An impossible class has a score near the lowest number of each type.
    got, wanted = (np.where(it < -1e37, -np.inf, it) for it in (got, wanted))
    known = wanted[np.isfinite(wanted)]
    spread = 1 if name == "predict_proba" else np.ptp(known) if known.size else 0
    rounding = 2 * max(np.finfo(got.dtype).eps, np.finfo(wanted.dtype).eps)
    np.testing.assert_allclose(got, wanted, rtol=rounding, atol=tolerance * spread, err_msg=name)


def assert_agrees(model, X, tolerance=None):
    """The graph of X's type has an output for each method, and each gives the method's result."""
    answers = run(model, X.dtype, X=X)
    assert list(answers) == [name for name in METHODS if hasattr(model, name)]
    exact = X.dtype == model._fitted_core().dtype == "float64"
    for name, got in answers.items():
        assert_close(name, got, getattr(model, name)(X), tolerance or (1e-7 if exact else 1e-5))


def test_every_kind_is_tested():
    listed = {it.values[0].func.__name__ for it in TABLE_MODELS + SEQUENCE_MODELS}
    assert listed | {"NARX", "ThresholdNetwork"} == set(KINDS)


@pytest.mark.filterwarnings("error:float32 is too coarse")
@pytest.mark.parametrize(("model_type", "graph_type", "offset"), PRECISIONS)
@pytest.mark.parametrize(("make", "targets"), TABLE_MODELS)
def test_graph_agrees_with_the_model(make, targets, model_type, graph_type, offset):
    model = fitted(make(), targets, model_type, offset)
    X = (blobs(200, seed=1)[0] + offset).astype(graph_type)
    assert_agrees(model, X)
    if get_tags(model).input_tags.allow_nan:
        X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
        X[7] = np.nan
        assert_agrees(model, X)


@pytest.mark.parametrize(("make", "targets"), TABLE_MODELS)
def test_one_graph_takes_any_number_of_rows_and_marks_those_that_predict_refuses(make, targets):
    model = fitted(make(), targets)
    runtime = session(ncfast.to_onnx(model))
    X = blobs(9, seed=1)[0].astype(np.float32)
    for whole, one in zip(*(runtime.run(None, {"X": it}) for it in (X, X[:1])), strict=True):
        np.testing.assert_allclose(one, whole[:1], rtol=1e-4, atol=1e-4)
    before = runtime.run(None, {"X": X})
    X[4, 2], X[6, 0] = np.inf, -np.inf if get_tags(model).input_tags.allow_nan else np.nan
    *after, valid = runtime.run(None, {"X": X})
    assert np.flatnonzero(~valid).tolist() == [4, 6]
    for got, wanted in zip(after, before[:-1], strict=True):
        wanted[~valid] = np.nan if wanted.dtype.kind == "f" else -1
        np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([-7, 3, 100]),
        np.array([-(2**62), 0, 2**62 + 1]),
        np.array([0, 5, 2**64 - 1], dtype=np.uint64),
        np.array([1, 2, 200], dtype=np.uint8),
        np.array([-1, 2, 300], dtype=">i2"),
        np.array([-1.0, 2.0, 1e12]),
        np.array([False, True]),
        np.array(["", " a,b\n", "Größe 猫"]),
        np.array(["1", "01", "$x_1$"], dtype=object),
        np.array([b"no", b"yes"]),
    ],
    ids=lambda labels: labels.dtype.str,
)
def test_labels_come_back(labels):
    X, codes = blobs(60, len(labels))
    model = ncfast.MLPClassifier((), solver="lbfgs", alpha=0.01).fit(X, labels[codes])
    got, wanted = run(model, "float64", X=X)["predict"], model.predict(X)
    if labels.dtype.kind == "S":
        wanted = wanted.astype(str)
    assert len(set(got.tolist())) == len(labels)
    assert got.tolist() == wanted.tolist()
    assert got.dtype == (object if labels.dtype.kind in "OSU" else labels.dtype.newbyteorder("="))
    (none,) = session(ncfast.to_onnx(model, dtype="float64")).run(
        ["predict"], {"X": X[:1] + np.inf}
    )
    wanted = {"i": -1, "u": 256**got.itemsize - 1, "f": np.nan, "b": False, "O": ""}[got.dtype.kind]
    np.testing.assert_equal(none[0], wanted)


def test_several_labels_a_row():
    X = blobs(80)[0]
    model = ncfast.MLPClassifier((6,), max_iter=20, random_state=0).fit(X, X[:, :3] > 0.5)
    assert_agrees(model, X.astype(np.float32))


def messy(rows, offset=0, seed=0):
    """Skewed, plain and constant numbers, a flag and two columns of levels, with missing cells."""
    rng = np.random.default_rng(seed)
    X, y = blobs(rows, seed=seed)
    levels = np.where(rng.random(rows) < 0.6, y, rng.integers(3, size=rows))
    numbers = np.c_[np.exp(X[:, 0]), X[:, 1], np.full(rows, 0.1)] + offset
    X = np.c_[numbers[:, 0], 10 * levels, numbers[:, 1:], X[:, 2] > 0.5, rng.integers(2, size=rows)]
    X[:, :3][rng.random((rows, 3)) < 0.1] = np.nan
    return X, y


ENCODED_MODELS = [
    mlp("MLPClassifier", 3),
    mlp("MLPRegressor", 1),
    mlp("Autoencoder", n_components=2),
    case("Perceptron", 3, max_iter=5),
    case("FisherDiscriminant", 3),
    case("RBFRegressor", 1, n_centers=15),
    case("LVQClassifier", 3, max_iter=5),
    case("GaussianMixtureClassifier", 3, covariance_type="diag"),
    case("SOM", shape=(3, 4), max_iter=5),
    experts("MixtureOfExpertsClassifier", 3),
    ensemble("CommitteeClassifier", 3, ncfast.MLPClassifier(**SMALL)),
]


@pytest.mark.parametrize(("model_type", "graph_type", "offset"), PRECISIONS)
@pytest.mark.parametrize("encoding", ["linear", "robust", "binned"])
@pytest.mark.parametrize(("make", "targets"), ENCODED_MODELS)
def test_graph_encodes_as_the_model_does(make, targets, encoding, model_type, graph_type, offset):
    model = make(encoding=encoding, categorical_features=[1, 5], dtype=model_type)
    model.fit(*messy(300, offset))
    X = messy(200, offset, seed=1)[0]
    X[0, 1], X[1, 1], X[2, 5], X[3] = 7, -1, 0.5, np.nan  # Unknown levels, and nothing known.
    X[4, 0] += 300
    X[5, 2] -= 100
    assert_agrees(model, X.astype(graph_type))


def test_an_ensemble_encodes_once():
    member = ncfast.MLPClassifier(**SMALL)
    committee = ncfast.CommitteeClassifier(member, n_estimators=3, categorical_features=[1, 5])
    nodes = ncfast.to_onnx(committee.fit(*messy(100))).graph.node
    assert [node.op_type for node in nodes].count("Equal") == 1


def test_slots_for_levels_that_a_stream_has_yet_to_show():
    model = ncfast.MLPRegressor((4,), categorical_features=[1, 5], random_state=0)
    X, y = messy(100)
    assert_agrees(model.partial_fit(X[X[:, 1] > 0], y[X[:, 1] > 0]), X)


def test_level_numbers_too_large_for_float32_are_refused():
    X, y = messy(100)
    X[:, 5] += 2**24
    model = ncfast.MLPClassifier(**SMALL, categorical_features=[5]).fit(X, y)
    with pytest.raises(ValueError, match="float32 cannot tell the levels of column 5 apart"):
        ncfast.to_onnx(model)
    assert_agrees(model, X)


def test_metadata_numbers_the_words_of_a_frame():
    X, y = messy(300)
    frame = pd.DataFrame(X[:, :3], columns=["income", "home", "age"])
    frame["home"] = frame["home"].map({0: "rent", 10: 'own "é"', 20: "parents"})
    model = ncfast.MLPClassifier(**SMALL, encoding="binned").fit(frame, y)
    runtime = session(ncfast.to_onnx(model, dtype="float64"))
    income, home, age = json.loads(runtime.get_modelmeta().custom_metadata_map["levels"])
    assert (income, set(home), age) == (None, {"rent", 'own "é"', "parents"}, None)
    frame.loc[0, "home"] = "houseboat"
    numbered = frame.assign(home=frame["home"].map(home | {"houseboat": -1})).to_numpy(float)
    (got,) = runtime.run(["predict_proba"], {"X": numbered})
    assert_close("predict_proba", got, model.predict_proba(frame), 1e-7)


def test_counts():
    X = blobs(80)[0]
    model = ncfast.MLPRegressor((6,), loss="poisson", max_iter=20, random_state=0)
    assert_agrees(model.fit(X, np.round(np.exp(X[:, 0]))), X.astype(np.float32))


def test_one_feature_keeps_its_digits_in_float64():
    X = blobs(80)[0][:, :1] / 7
    assert_agrees(ncfast.MLPRegressor((3,), max_iter=9).fit(X, np.sin(X[:, 0])), X, 1e-12)


@pytest.mark.parametrize(("dtype", "gap"), [("float32", 3e4), ("float64", 1e9)])
def test_tight_clusters_far_apart(dtype, gap):
    X = np.random.default_rng(0).normal(scale=0.1, size=(300, 3))
    X[::2] += gap
    X = X.astype(dtype)
    model = ncfast.KMeans(8, init=X[:8]).fit(X)
    answers = run(model, dtype, X=X)
    np.testing.assert_array_equal(answers["predict"], model.predict(X))
    np.testing.assert_allclose(answers["transform"], model.transform(X), rtol=1e-6)


@pytest.mark.parametrize("covariance_type", ["diag", "full"])
def test_narrow_gaussians_far_apart(covariance_type):
    X = np.random.default_rng(0).normal(scale=0.1, size=(300, 3))
    X[::2] += 1e6
    model = ncfast.GaussianMixture(2, covariance_type=covariance_type, random_state=0).fit(X)
    X[::5, 1] = np.nan
    assert_agrees(model, X)


@pytest.mark.parametrize("rule", ["lvq1", "gmlvq"])
def test_a_class_that_a_stream_has_yet_to_show(rule):
    X, y = blobs(60)
    model = ncfast.LVQClassifier(rule=rule, random_state=0).partial_fit(X, 2 * y, classes=range(5))
    X[::4, 0] = X[3] = np.nan
    assert_agrees(model, X.astype(np.float32))


def test_loaded_and_adopted_models(tmp_path):
    X, y = blobs(60)
    source = neural_network.MLPClassifier((5,), max_iter=20, random_state=0).fit(X, y)
    model = ncfast.from_sklearn(source)
    assert_close(
        "predict_proba", run(model, "float64", X=X)["predict_proba"], source.predict_proba(X), 1e-9
    )
    model.save(tmp_path / "model")
    assert ncfast.to_onnx(ncfast.load(tmp_path / "model")) == ncfast.to_onnx(model)


def test_export_describes_the_fit_and_not_later_parameters():
    model = fitted(ncfast.MLPRegressor((5,), activation="tanh", max_iter=5), 1)
    assert_agrees(model.set_params(activation="relu", standardize=False), blobs(20)[0])


def test_metadata_names_columns_and_classes():
    X, y = blobs(60)
    frame = pd.DataFrame(X, columns=["a", 'say "b"', "é", "d,e"])
    model = ncfast.MLPClassifier((4,), max_iter=5).fit(frame, np.array(["x", "y", "z"])[y])
    notes = session(ncfast.to_onnx(model)).get_modelmeta().custom_metadata_map
    assert json.loads(notes["feature_names"]) == list(frame.columns)
    assert json.loads(notes["classes"]) == ["x", "y", "z"]


def test_a_float32_network_needs_no_float64():
    exported = ncfast.to_onnx(fitted(ncfast.MLPClassifier((4,), max_iter=5), 3))
    inferred = onnx.shape_inference.infer_shapes(exported).graph
    types = {value.type.tensor_type.elem_type for value in inferred.value_info}
    assert onnx.TensorProto.FLOAT in types and onnx.TensorProto.DOUBLE not in types


def test_chosen_outputs_leave_the_rest_out():
    model = fitted(ncfast.Autoencoder(2, max_iter=5), None)
    encoder = ncfast.to_onnx(model, outputs=["transform"])
    assert [output.name for output in session(encoder).get_outputs()] == ["transform"]
    assert len(encoder.graph.initializer) < len(ncfast.to_onnx(model).graph.initializer)
    for outputs in (["predict"], []):
        with pytest.raises(
            ValueError, match=r"some of \['transform', 'reconstruct', 'score_samples'"
        ):
            ncfast.to_onnx(model, outputs=outputs)


@pytest.mark.parametrize(("model_type", "graph_type", "offset"), PRECISIONS)
@pytest.mark.parametrize(
    ("series", "settings"),
    [
        (1, {"lags": 3, "hidden_layer_sizes": (5,)}),
        (2, {"lags": [1, 4], "exog_lags": [0, 6], "hidden_layer_sizes": (5, 3)}),
        (1, {"lags": 2, "exog_lags": 1, "hidden_layer_sizes": ()}),
        (1, {"lags": 2, "exog_lags": 1, "hidden_layer_sizes": (3,), "differences": 2}),
        (2, {"lags": 5, "hidden_layer_sizes": (3,), "series_scaling": "each"}),
        (1, {"lags": 4, "hidden_layer_sizes": (), "series_scaling": "each", "differences": 1}),
    ],
)
def test_narx_predicts_one_step_ahead(series, settings, model_type, graph_type, offset):
    X = blobs(100)[0]
    data = {"y": smooth(X, 2)[:, :series]} | ({"exog": X[:, :3]} if "exog_lags" in settings else {})
    data = {name: (table + offset).astype(graph_type) for name, table in data.items()}
    model = ncfast.NARX(alpha=1e-3, max_iter=10, dtype=model_type, random_state=0, **settings)
    flat = {"y": data["y"][:, 0]} if series == 1 else {}
    wanted = model.fit(**data | flat).predict(**data | flat)
    assert_close("predict", run(model, graph_type, **data)["predict"], wanted, 1e-5)
    data["y"][50, 0] = np.nan
    holed = model.predict(**data | flat)
    assert_close("predict", run(model, graph_type, **data)["predict"], holed, 1e-5)
    start = {name: table[:1] for name, table in data.items()}
    assert np.isnan(run(model, graph_type, **start)["predict"]).all()


@pytest.mark.parametrize("metric", ["dot", "cosine"])
def test_maps_that_depend_on_the_origin(metric):
    X = blobs(100)[0].astype(np.float32)
    model = ncfast.SOM((3, 4), metric=metric, max_iter=5, random_state=0).fit(X)
    X[::3, 1] = X[5] = np.nan
    assert_agrees(model, X)


def test_threshold_networks():
    bits = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(np.float32)
    outputs = np.stack([bits.sum(axis=1) % 2, bits.all(axis=1)], axis=1)
    assert_agrees(ncfast.ThresholdNetwork.from_truth_table(bits, outputs), bits)
    at_least_two = ncfast.ThresholdNetwork(weights=[1, 1, 1], thresholds=2)
    assert run(at_least_two, "float32", X=bits)["predict"].tolist() == [0, 0, 0, 1, 0, 1, 1, 1]


@pytest.mark.parametrize(("model_type", "graph_type", "offset"), PRECISIONS)
@pytest.mark.parametrize("per", ["sequence", "step"])
@pytest.mark.parametrize(("make", "targets"), SEQUENCE_MODELS)
def test_sequences_of_any_length(make, targets, per, model_type, graph_type, offset):
    model = make(max_iter=10, solver="lbfgs", targets=per)
    X, y = blobs(24 * 7, targets)
    X = X.reshape(24, 7, 4)
    y = (
        smooth(X, targets) - offset
        if is_regressor(model)
        else np.array(["a", "b", "c"])[y.reshape(24, 7)]
    )
    model.set_params(dtype=model_type).fit(X + offset, y if per == "step" else y[:, -1])
    for steps in (1, 30):
        fresh = blobs(600, seed=1)[0].reshape(-1, steps, 4)
        assert_agrees(model, (fresh + offset).astype(graph_type), 1e-5)


@pytest.mark.parametrize("shape", [(0, 5, 4), (2, 0, 4)])
@pytest.mark.parametrize("cell", ["gru", "lstm"])
def test_empty_input_is_an_error(cell, shape):
    X = blobs(20)[0].reshape(4, 5, 4)
    model = ncfast.RNNRegressor(cell=cell, hidden_size=2, max_iter=1).fit(X, X[:, 0, 0])
    with pytest.raises((Fail, RuntimeException), match="X must not be empty"):
        run(model, "float32", X=np.zeros(shape, np.float32))


@pytest.mark.parametrize(("dtype", "name"), [("float32", "float"), ("float64", "double")])
def test_the_graph_is_float32_unless_told_to_follow_the_model(dtype, name):
    model = fitted(ncfast.KMeans(2), None, dtype)
    assert session(ncfast.to_onnx(model)).get_inputs()[0].type == "tensor(float)"
    assert session(ncfast.to_onnx(model, dtype="auto")).get_inputs()[0].type == f"tensor({name})"


def test_warns_when_float32_is_too_coarse():
    X, y = blobs(60)
    network = ncfast.MLPRegressor((4,), max_iter=5)
    with pytest.warns(UserWarning, match=r"input column 2.*dtype='float64'") as caught:
        ncfast.to_onnx(network.fit(X + np.array([0, 0, 1e9, 0]), y))
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="target column 0"):
        ncfast.to_onnx(network.fit(X, y + 1e9))
    with pytest.warns(UserWarning, match="input column 0"):
        ncfast.to_onnx(ncfast.KMeans(2).fit(X + 1e9))


@pytest.mark.filterwarnings("error:float32 is too coarse")
def test_large_and_constant_columns_are_no_cause_for_warning():
    X = (blobs(60)[0] * [1e7, 1e7, 0, 1e7] + 1e8).astype(np.float32)
    assert_agrees(ncfast.KMeans(2, dtype="float64", random_state=0).fit(X), X)
    assert_agrees(
        ncfast.MLPRegressor((4,), max_iter=5, dtype="float64").fit(X, np.full(60, 3.0)), X
    )


def test_what_cannot_be_exported_is_refused_by_name(monkeypatch):
    X, y = blobs(60)
    model = ncfast.MLPClassifier((4,), max_iter=5)
    with pytest.raises(NotFittedError, match="MLPClassifier"):
        ncfast.to_onnx(model)
    with pytest.raises(TypeError, match="sklearn's Pipeline"):
        ncfast.to_onnx(make_pipeline(model).fit(X, y))
    with pytest.raises(TypeError, match="the class KMeans"):
        ncfast.to_onnx(ncfast.KMeans)
    with pytest.raises(ValueError, match=r"dtype must be .* got 'float16'"):
        ncfast.to_onnx(model, dtype="float16")
    with pytest.raises(ValueError, match=r"MLPClassifier cannot .* labels of datetime64\[D\]"):
        ncfast.to_onnx(model.fit(X, y.astype("datetime64[D]")))
    with pytest.raises(ValueError, match=r"MLPClassifier cannot .* labels of \|S1"):
        ncfast.to_onnx(model.fit(X, np.array([b"a", b"b", b"\xff"])[y]))
    for factor in (1e60, 1e-60):
        with pytest.raises(ValueError, match=r"MLPClassifier cannot .* float32's range"):
            ncfast.to_onnx(model.fit(X * factor, y))
        assert_agrees(model, X * factor)
    with monkeypatch.context() as patch:
        patch.delitem(exporters.EXPORTERS, "Perceptron")
        committee = ncfast.CommitteeClassifier(ncfast.Perceptron(max_iter=1), n_estimators=2)
        with pytest.raises(ValueError, match="CommitteeClassifier cannot be exported: Perceptron"):
            ncfast.to_onnx(committee.fit(X, y))
    monkeypatch.setattr(onnx_writer, "_MOST_BYTES", 100)
    with pytest.raises(ValueError, match=r"MLPClassifier cannot .* weights take \d+ bytes"):
        ncfast.to_onnx(model.fit(X, y))


def test_importing_ncfast_leaves_onnx_alone():
    script = "import sys, ncfast; ncfast.to_onnx; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
