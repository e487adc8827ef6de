"""Graphs on other runtimes, with state, and inside scikit-learn's pipelines."""

import numpy as np
import pytest
import skl2onnx
from onnx.reference import ReferenceEvaluator
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from test_onnx import (
    ENCODED_MODELS,
    SEQUENCE_MODELS,
    SMALL,
    TABLE_MODELS,
    assert_close,
    blobs,
    fitted,
    messy,
    session,
    smooth,
)

import ncfast

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def on_onnxruntime(exported):
    runtime = session(exported)
    return lambda inputs: runtime.run(None, inputs)


def on_reference(exported):
    evaluator = ReferenceEvaluator(exported)
    return np.errstate(all="ignore")(lambda inputs: evaluator.run(None, inputs))


def on_openvino(exported):
    openvino = pytest.importorskip("openvino")
    core, settings = (
        openvino.Core(),
        {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1},
    )
    compiled = core.compile_model(core.read_model(exported.SerializeToString()), "CPU", settings)
    return lambda inputs: compiled(inputs).to_tuple()


def start(runtime, exported):
    run, names = runtime(exported), [output.name for output in exported.graph.output]
    return lambda **inputs: dict(zip(names, run(inputs), strict=True))


# OpenVINO computes float64 as float32.
TOLERANCES = {on_onnxruntime: 1e-5, on_reference: 1e-5, on_openvino: 1e-3}
other_runtimes = pytest.mark.parametrize("runtime", [on_reference, on_openvino])
every_runtime = pytest.mark.parametrize("runtime", TOLERANCES)


def assert_agrees(runtime, model, *tables):
    exported = ncfast.to_onnx(model)
    assert not {"Loop", "If", "Scan"} & {node.op_type for node in exported.graph.node}
    run = start(runtime, exported)
    for X in tables:
        answers = run(X=np.concatenate([X[:1] + np.inf, X]).astype(np.float32))
        assert answers.pop("valid").tolist() == [False] + [True] * len(X)
        for name, got in answers.items():
            np.testing.assert_array_equal(got[0], np.nan if got.dtype.kind == "f" else -1)
            wanted = getattr(model, name)(X.astype(np.float32))
            assert_close(name, got[1:], wanted, TOLERANCES[runtime])


@other_runtimes
@pytest.mark.parametrize(("make", "targets"), TABLE_MODELS)
def test_models_of_tables(runtime, make, targets):
    model, X = fitted(make(), targets), blobs(60, seed=1)[0]
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
    gappy[0], gappy[7] = X[0], np.nan
    assert_agrees(runtime, model, X, *[gappy] * get_tags(model).input_tags.allow_nan)


@other_runtimes
@pytest.mark.parametrize(("make", "targets"), ENCODED_MODELS[:3])
def test_the_encoder(runtime, make, targets):
    model = make(encoding="binned", categorical_features=[1, 5]).fit(*messy(300))
    assert_agrees(runtime, model, messy(100, seed=1)[0])


@other_runtimes
def test_threshold_networks(runtime):
    bits = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(np.float32)
    assert_agrees(runtime, ncfast.ThresholdNetwork.from_truth_table(bits, bits.sum(1) % 2), bits)


@pytest.mark.parametrize(("runtime", "tolerance"), [(on_onnxruntime, 1e-6), (on_openvino, 4e-3)])
def test_wide_gaussians_whose_weights_cancel(runtime, tolerance):
    rng = np.random.default_rng(0)
    X, fresh = rng.uniform(-1, 1, (2, 200, 2)).astype(np.float32)
    model = ncfast.RBFRegressor(centers="all", width=2, alpha=1e-10).fit(
        X, np.sin(3 * X[:, 0]) * X[:, 1]
    )
    assert np.abs(model.coef_).max() > 1e4
    fresh[:3] = [[4, 0], [9, 9], [1e6, 0]]
    got = start(runtime, ncfast.to_onnx(model))(X=fresh)["predict"]
    np.testing.assert_allclose(got, model.predict(fresh), rtol=tolerance, atol=tolerance)


def test_weights_that_float32_cannot_cancel_are_refused():
    X = np.random.default_rng(0).uniform(-1, 1, (150, 2))
    model = ncfast.RBFRegressor(centers="all", kernel="multiquadric", width=2, alpha=1e-12).fit(
        X, np.sin(3 * X[:, 0])
    )
    with pytest.raises(ValueError, match=r"large and cancel.*dtype='float64'"):
        ncfast.to_onnx(model)
    got = start(on_onnxruntime, ncfast.to_onnx(model, dtype="float64"))(X=X)["predict"]
    assert_close("predict", got, model.predict(X), 1e-5)


def first_state(exported, sequences):
    state = exported.graph.input[-1]
    assert (state.name, exported.graph.output[-1].name) == ("state", "next_state")
    return np.zeros((sequences, state.type.tensor_type.shape.dim[1].dim_value), np.float32)


@every_runtime
@pytest.mark.parametrize("per", ["sequence", "step"])
@pytest.mark.parametrize(("make", "targets"), SEQUENCE_MODELS)
def test_sequences_whole_and_in_pieces(runtime, make, targets, per):
    X, y = blobs(12 * 13, targets)
    model, X = make(max_iter=10, solver="lbfgs", targets=per), X.astype("f4").reshape(12, 13, 4)
    y = y.reshape(12, 13) if is_classifier(model) else smooth(X, targets)
    model.fit(X, y if per == "step" else y[:, -1])
    assert_agrees(runtime, model, X)

    method = "predict_proba" if is_classifier(model) else "predict"
    exported = ncfast.to_onnx(model, stateful=True, outputs=[method])
    run, state = start(runtime, exported), first_state(exported, len(X))
    for first, end in [(0, 1), (1, 4), (4, 5), (5, 13)]:
        np.testing.assert_array_equal(run(X=X + np.inf, state=state)["next_state"], state)
        got, state = run(X=X[:, first:end], state=state).values()
        wanted = getattr(model, method)(X[:, :end])
        assert_close(method, got, wanted[:, first:] if per == "step" else wanted, 1e-4)


@every_runtime
@pytest.mark.parametrize("series", [1, 2])
def test_narx_whole_and_in_pieces(runtime, series):
    exog = blobs(60)[0].astype(np.float32)
    y = smooth(exog, 2)[:, :series]
    model = ncfast.NARX(lags=[1, 4], exog_lags=[0, 6], hidden_layer_sizes=(4,), alpha=1e-3)
    wanted = model.set_params(max_iter=5).fit(y.squeeze(), exog).predict(y.squeeze(), exog)
    whole = start(runtime, ncfast.to_onnx(model))
    assert_close("predict", whole(y=y, exog=exog)["predict"], wanted, 1e-5)
    refused = whole(y=y, exog=np.where(exog == exog.max(), np.inf, exog))
    assert np.isnan(refused["predict"]).all() and not refused["valid"]

    exported = ncfast.to_onnx(model, stateful=True)
    run, state, pieces = start(runtime, exported), first_state(exported, 1), []
    for steps in np.split(np.arange(60), [1, 4, 9, 10]):
        piece, _, state = run(y=y[steps], exog=exog[steps], state=state).values()
        pieces.append(piece)
    assert_close("predict", np.concatenate(pieces), wanted, 1e-5)


def test_a_model_of_tables_has_no_state():
    with pytest.raises(ValueError, match=r"KMeans cannot be exported: it has no state"):
        ncfast.to_onnx(ncfast.KMeans(1).fit([[0.0]]), stateful=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("steps", "methods"),
    [
        ([ncfast.MLPClassifier(**SMALL)], {"label": "predict", "probabilities": "predict_proba"}),
        (
            [ncfast.Perceptron(max_iter=3)],
            {"label": "predict", "probabilities": "decision_function"},
        ),
        ([ncfast.KMeans(3)], {"label": "predict", "scores": "transform"}),
        ([ncfast.GaussianMixture(2)], {"label": "predict", "probabilities": "predict_proba"}),
        (
            [ncfast.Autoencoder(2, max_iter=3), ncfast.MLPRegressor(**SMALL)],
            {"variable": "predict"},
        ),
    ],
)
def test_skl2onnx_converts_a_pipeline(steps, methods, dtype):
    X, y = blobs(60)
    X, y = X.astype(dtype), np.array(["a", "b", "c"])[y] if is_classifier(steps[-1]) else y
    pipeline = make_pipeline(StandardScaler(), *steps)
    pipeline[-1].set_params(random_state=0)
    answers = start(on_onnxruntime, skl2onnx.to_onnx(pipeline.fit(X, y), X[:1]))(X=X)
    assert list(answers) == list(methods)
    for got, method in zip(answers.values(), methods.values(), strict=True):
        assert_close(method, got.squeeze(), getattr(pipeline, method)(X), 1e-5)
    with pytest.raises((ValueError, RuntimeError), match="target_opset=18"):
        skl2onnx.to_onnx(pipeline, X[:1], target_opset=15)
