"""Generated C, compiled strictly, against the estimators' own methods."""

import ctypes
import re
import subprocess
import sys
from itertools import count

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from test_onnx import (
    ENCODED_MODELS,
    METHODS,
    SEQUENCE_MODELS,
    SMALL,
    TABLE_MODELS,
    assert_close,
    blobs,
    fitted,
    messy,
    smooth,
)

import ncfast

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

STRICT = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror"]


@pytest.fixture
def compiled(tmp_path):
    numbers = count()

    def build(source):
        library = tmp_path / f"{next(numbers)}.so"
        command = [*STRICT, "-shared", "-fPIC", "-o", library, "-xc", "-", "-lm"]
        subprocess.run(command, input=source.encode("ascii"), check=True)
        return ctypes.CDLL(str(library))

    return build


@pytest.fixture
def answers(compiled):
    """The winners and outputs for each row of X. A sequence model starts afresh every `steps`."""

    def run(model, X, output=None, steps=None):
        real = "float" if X.dtype == "float32" else "double"
        call = "net_step(&state, " if steps else "net_predict("
        library = compiled(f"""{ncfast.to_c(model, "net", dtype=X.dtype, output=output)}
            int width(void) {{ return net_n_outputs; }}
            void run(int rows, const {real} *x, {real} *out, int *winners) {{
              {"net_state state = {{7}};" if steps else ""}
              for (int i = 0; i < rows; ++i) {{
                {f"if (i % {steps} == 0) net_reset(&state);" if steps else ""}
                winners[i] = {call}x + i * net_n_features, out + i * net_n_outputs);
              }}
            }}""")
        X = np.ascontiguousarray(X)
        out, winners = np.empty((len(X), library.width()), X.dtype), np.empty(len(X), np.intc)
        library.run(len(X), X.ctypes, out.ctypes, winners.ctypes)
        return winners, out

    return run


def assert_agrees(answers, model, X, output):
    X[1, 0] = np.inf
    winners, out = answers(model, X, output)
    assert winners[1] == -1 and np.isnan(out[1]).all()
    X, winners, out = (np.delete(it, 1, axis=0) for it in (X, winners, out))
    wanted = getattr(model, output)(X)
    exact = X.dtype == model._fitted_core().dtype == "float64"
    assert_close(output, out.reshape(wanted.shape), wanted, 1e-7 if exact else 1e-5)
    labels = model.predict(X) if hasattr(model, "predict") else np.zeros(len(X))
    if is_classifier(model):
        np.testing.assert_array_equal(model.classes_[winners], labels)
    else:
        np.testing.assert_array_equal(winners, labels if labels.dtype.kind == "i" else 0)


def with_gaps(model, X):
    if get_tags(model).input_tags.allow_nan:
        X[np.random.default_rng(0).random(X.shape) < 0.2] = X[7] = np.nan
    return X


@pytest.mark.parametrize(("make", "targets"), TABLE_MODELS)
def test_every_method_of_a_model_of_tables(answers, make, targets):
    model = fitted(make(), targets, "float32", 1e4)
    X = with_gaps(model, (blobs(100, seed=1)[0] + 1e4).astype(np.float32))
    methods = [name for name in METHODS if hasattr(model, name)]
    for output in methods[1:] if methods[0] == "predict" and len(methods) > 1 else methods:
        assert_agrees(answers, model, X, output)


@pytest.mark.parametrize(("dtype", "offset"), [("float32", 1e4), ("float64", 1e9)])
@pytest.mark.parametrize(("make", "targets"), ENCODED_MODELS)
def test_the_encoder_is_included(answers, make, targets, dtype, offset):
    model = make(encoding="binned", categorical_features=[1, 5], dtype=dtype)
    model.fit(*messy(300, offset))
    X = messy(100, offset, seed=1)[0]
    X[0, 1], X[2, 5], X[3] = 7, 0.5, np.nan
    X[4, 0] += 300
    output = [name for name in METHODS[:-1] if hasattr(model, name)][-1]
    assert_agrees(answers, model, X.astype(dtype), output)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (ncfast.FisherDiscriminant(), "predict_proba"),
        (ncfast.Perceptron(max_iter=2), "decision_function"),
        (ncfast.RBFRegressor(n_centers=5), "predict"),
        (ncfast.Autoencoder(2, max_iter=2), "reconstruct"),
        (ncfast.KMeans(2), "transform"),
    ],
)
def test_the_default_output(model, method):
    assert ncfast.to_c(fitted(model, 3)) == ncfast.to_c(model, output=method)


def test_threshold_networks(answers):
    bits = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(np.float32)
    truth = np.stack([bits.sum(axis=1) % 2, bits.all(axis=1)], axis=1)
    network = ncfast.ThresholdNetwork.from_truth_table(bits, truth)
    np.testing.assert_array_equal(answers(network, bits)[1], truth)


@pytest.mark.parametrize("per", ["sequence", "step"])
@pytest.mark.parametrize(("make", "targets"), SEQUENCE_MODELS)
def test_sequences_step_by_step(answers, make, targets, per):
    X, y = blobs(24 * 11, targets)
    model, X = make(max_iter=10, solver="lbfgs", targets=per), X.astype("f4").reshape(24, 11, 4)
    y = y.reshape(24, 11) if is_classifier(model) else smooth(X, targets)
    model.fit(X, y if per == "step" else y[:, -1])
    method = "predict_proba" if is_classifier(model) else "predict"
    predict = getattr(model, method)
    wanted = predict(X) if per == "step" else np.stack([predict(X[:, :n]) for n in range(1, 12)], 1)

    # A refused step in the middle leaves the state as it was.
    winners, out = answers(model, np.insert(X, 5, np.inf, axis=1).reshape(-1, 4), steps=12)
    assert (winners[5::12] == -1).all()
    winners, out = (np.delete(it, np.s_[5::12], axis=0) for it in (winners, out))
    assert_close(method, out.reshape(wanted.shape), wanted, 1e-5)
    np.testing.assert_array_equal(winners, out.argmax(axis=1) if is_classifier(model) else 0)


@pytest.mark.parametrize(
    ("series", "settings"),
    [
        (1, {"lags": 3, "hidden_layer_sizes": (5,)}),
        (2, {"lags": [1, 4], "exog_lags": [0, 6], "hidden_layer_sizes": (5, 3)}),
        (1, {"lags": 1, "exog_lags": 1, "hidden_layer_sizes": ()}),
        (1, {"lags": 2, "exog_lags": 1, "hidden_layer_sizes": (3,), "differences": 2}),
        (2, {"lags": 5, "hidden_layer_sizes": (3,), "series_scaling": "each"}),
        (1, {"lags": 4, "hidden_layer_sizes": (), "series_scaling": "each", "differences": 1}),
    ],
)
def test_narx_step_by_step(answers, series, settings):
    X = blobs(100)[0].astype(np.float32)
    data = {"y": smooth(X, 2)[:, :series]} | ({"exog": X[:, :3]} if "exog_lags" in settings else {})
    steps = np.hstack([*data.values()])
    data["y"] = data["y"].squeeze()
    model = ncfast.NARX(alpha=1e-3, max_iter=10, random_state=0, **settings).fit(**data)
    wanted = model.predict(**data)
    assert_close("predict", answers(model, steps, steps=100)[1].squeeze(), wanted, 1e-5)


AWKWARD = ['a"b\\', "*/ x /*", "??/", "line\nbreak", "größe 猫1", "%s", "NAME"]


def test_labels_names_and_levels_stay_text(compiled):
    y = np.arange(280) % len(AWKWARD)
    frame = pd.DataFrame(np.eye(len(AWKWARD))[y], columns=AWKWARD)
    frame["%s"] = np.array(AWKWARD)[y]
    model = ncfast.MLPClassifier(**SMALL).fit(frame, np.array(AWKWARD)[y])
    library = compiled(f"""{ncfast.to_c(model, "SIZE")}
        const char *label(int i) {{ return SIZE_class_name(i); }}
        const char *column(int i) {{ return SIZE_feature_name(i); }}
        float level(int j, const char *word) {{ return SIZE_level(j, word); }}""")
    library.label.restype = library.column.restype = ctypes.c_char_p
    library.level.restype = ctypes.c_float
    places = range(len(AWKWARD))
    assert [library.label(i).decode() for i in places] == list(model.classes_)
    assert [library.column(i).decode() for i in places] == AWKWARD
    assert library.label(-1) is library.label(len(AWKWARD)) is None
    assert [library.level(5, word.encode()) for word in sorted(AWKWARD)] == list(places)
    assert all(library.level(*it) < -1e38 for it in [(5, b"%"), (5, b"%ss"), (4, b"%s")])


def test_headers_share_a_program_and_need_only_math_h(compiled):
    X = blobs(40)[0]
    network = ncfast.RNNRegressor(hidden_size=2, max_iter=1).fit(X.reshape(8, 5, 4), X[:8, 0])
    source = "".join(ncfast.to_c(network, name) for name in ("a", "A", "a"))
    assert set(re.findall("#include (.*)", source)) == {"<math.h>"}
    assert compiled(source + "int n(void) { return a_n_features + A_n_features; }").n() == 8
    fast = subprocess.run(
        [*STRICT, "-ffast-math", "-fsyntax-only", "-xc", "-"],
        input=source,
        text=True,
        capture_output=True,
    )
    assert "add -fno-finite-math-only" in fast.stderr


@pytest.mark.parametrize("name", ["", "2x", "my model", "a-b", "é", "a\n", "_a", "int", None, 3])
def test_a_bad_name_is_refused(name):
    with pytest.raises(ValueError, match="name must be a C identifier"):
        ncfast.to_c(ncfast.KMeans(1).fit([[0.0]]), name)


def test_what_cannot_be_exported_is_refused_by_name():
    with pytest.raises(NotFittedError, match="KMeans"):
        ncfast.to_c(ncfast.KMeans())
    with pytest.raises(TypeError, match="to_c takes a fitted ncfast estimator"):
        ncfast.to_c("model")
    with pytest.raises(ValueError, match=r"output must be one of \['predict', 'transform'\]"):
        ncfast.to_c(ncfast.KMeans(1).fit([[0.0]]), output="predict_proba")


def test_onnx_is_not_needed():
    script = "import sys, ncfast as n; n.to_c(n.KMeans(1).fit([[0.]])); exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
