"""Every kind of model crosses between Python and a C++ program. Run by the script `check`."""

import os
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import is_classifier, is_regressor

import golden
import ncfast


def main_method(model):
    if is_classifier(model) or is_regressor(model) or isinstance(model, ncfast.NARX):
        return "predict"
    return "transform" if hasattr(model, "transform") else "predict_proba"


def write_table(path, values):
    table = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
    np.savetxt(path, table, header="{} {}".format(*table.shape), comments="")
    return path


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", golden.KINDS)
def test_files_cross_both_ways(kind, dtype, tmp_path):
    model, X, y, _ = golden.read(kind)
    if kind != "ThresholdNetwork":
        golden.fit(model.set_params(dtype=dtype), X, y)
    model.save(tmp_path / "python")
    tables = [write_table(tmp_path / "X", X), write_table(tmp_path / "y", y)]
    command = [os.environ["NCFAST_EXCHANGE"], tmp_path / "python", *tables, tmp_path / "cpp"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    tolerance = 1e-4 if dtype == "float32" else 1e-9  # The two builds may round differently.
    for source, line in zip(
        [model, ncfast.load(tmp_path / "cpp")], lines.splitlines(), strict=True
    ):
        expected = np.ravel(golden.answer(source, main_method(source), X, y))
        assert_allclose(np.array(line.split(), float), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("encoding", ["linear", "robust", "binned"])
@pytest.mark.parametrize(
    ("kind", "method"),
    [
        ("MLPClassifier", "predict_proba"),
        ("RBFRegressor", "predict"),
        ("Perceptron", "decision_function"),
        ("LVQClassifier", "predict_proba"),
        ("CommitteeRegressor", "predict"),
    ],
)
def test_words_and_missing_cells_give_the_same_answers(kind, method, encoding, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(size=300),
            "home": rng.choice(["rent", "owner", "parents"], 300),
            "age": rng.normal(40, 10, 300),
        }
    )
    y = (X["income"] + (X["home"] == "owner") > 1.5).astype(int)
    X = X.mask(rng.random(X.shape) < 0.1)
    model = getattr(ncfast, kind)(encoding=encoding, dtype="float64", random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    X.loc[0] = [1e6, "houseboat", -9999]
    cells = X.to_csv(sep=" ", na_rep="nan", header=False, index=False)
    (tmp_path / "X").write_text("{} {}\n".format(*X.shape) + cells)
    command = [os.environ["NCFAST_EXCHANGE"], tmp_path / "model", tmp_path / "X"]
    line = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    expected = np.ravel(getattr(model, method)(X))
    assert_allclose(np.array(line.split(), float), expected, rtol=1e-9, atol=1e-9)
