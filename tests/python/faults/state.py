"""All that a user can see of a fitted model, in a form that can be compared."""

import copy

import numpy as np
from sklearn.base import BaseEstimator


def attributes(value):
    """Return a copy of a model's public fitted attributes, with those of its members in place."""
    if isinstance(value, BaseEstimator):
        names = [name for name in dir(value) if name.endswith("_") and not name.startswith("_")]
        return {name: attributes(getattr(value, name)) for name in names if hasattr(value, name)}
    if isinstance(value, list | tuple):
        return [attributes(item) for item in value]
    if isinstance(value, dict):  # Settled parameters, which also repeat the count of threads.
        return {name: attributes(item) for name, item in value.items() if name != "n_threads"}
    return copy.deepcopy(value)


def state(case, model, X, y):
    """Return the model's attributes and its answers for X, for `np.testing.assert_equal`."""
    return attributes(model) | case.answers(model, X, y)


def assert_close(actual, expected, tolerance):
    """Assert that two models' `Case.answers` agree."""
    for method in expected:
        np.testing.assert_allclose(
            actual[method], expected[method], tolerance, tolerance, err_msg=method
        )


def assert_finite(answers):
    """Assert that a model's `Case.answers` hold no NaN or infinity."""
    for method, values in answers.items():
        assert np.isfinite(values).all(), method
