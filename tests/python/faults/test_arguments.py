"""Any method answers a wrong argument with an error of its own, and never with the bindings'."""

import copy
import inspect
from collections.abc import Iterator

import numpy as np
import pytest

import ncfast

from .cases import for_cases

_WRONG = ["word", [1, 2], [[[1.5]]], {"a": 1}, object(), 2**70, 1.5, 1j, None]
_TRAINING = ("fit", "partial_fit", "save", "from_truth_table")


def _methods(model):
    for name in dir(model):
        own = str(getattr(getattr(type(model), name, 0), "__module__", "")).startswith("ncfast")
        public = not name.startswith(("_", *_TRAINING)) and not name.endswith("_")
        if own and public and callable(getattr(model, name, None)):
            yield name


def _right_arguments(model, case, X, y):
    weights = {"coefs": getattr(model, "coefs_", 0), "intercepts": getattr(model, "intercepts_", 0)}
    counts = {"steps": 2, "n_clusters": 2, "columns": 0, "values": 0.5, "q": 0.5, "noise": 0.1}
    series = {"exog": X} if case.data == "series" else {}
    return {"X": X, "y": y, "prefix": X[0], "weights": {}} | weights | counts | series


@for_cases()
def test_no_method_lets_the_bindings_refuse(case):
    X, y = case.sample()
    model = case.fit(X, y)
    right = _right_arguments(model, case, X, y)
    for name in set(_methods(model)) - {"set_params"}:
        parameters = inspect.signature(getattr(model, name)).parameters
        needed = {key: right[key] for key, it in parameters.items() if it.default is it.empty}
        for key in parameters:
            for wrong in _WRONG:
                try:
                    result = getattr(copy.copy(model), name)(**needed | {key: wrong})
                    list(result if isinstance(result, Iterator) else ())
                except (TypeError, ValueError) as error:
                    assert "incompatible" not in str(error), (name, key, wrong)


_ROWS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
_AND = ncfast.ThresholdNetwork([1, 1], 1.5)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("units", lambda net: net.lesion(units=[1, 2])),
        ("weights", lambda net: net.lesion(weights="all")),
        ("noise", lambda net: net.lesion(noise=None)),
        ("layer", lambda net: net.lesion(layer=0.5)),
        ("random_state", lambda net: net.lesion(random_state="seed")),
        ("coefs", lambda net: net.set_weights(3, net.intercepts_)),
        (r"intercepts\[1\]", lambda net: net.set_weights(net.coefs_, [[0, 0], ["zero"]])),
        ("n_threads", lambda net: net.set_params(n_threads="many").predict(_ROWS.tolist())),
        ("noise", lambda _: _AND.sample(_ROWS, [0.1])),
        ("noise", lambda _: _AND.firing_rate(_ROWS, "loud")),
        ("weights", lambda _: ncfast.ThresholdNetwork(1, [1.5]).predict(_ROWS)),
        ("solver", lambda _: ncfast.FisherDiscriminant(solver="qr").fit(_ROWS, [0, 0, 1, 1])),
    ],
)
def test_the_error_names_the_argument(name, call):
    with pytest.raises(ValueError, match=f"^{name} "):
        call(ncfast.MLPRegressor(2, max_iter=1).fit(_ROWS, _ROWS[:, 0]))
