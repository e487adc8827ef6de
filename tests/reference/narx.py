"""NARX with one tanh hidden layer, a step at a time, in scaled units."""

import numpy as np


def run(weights, lags, exog_lags, y, exog, start, steps, differences=0, each=False):
    """Return `steps` closed-loop predictions of `y` from step `start`, and their unit.

    Differences have the unit `weights["change_scale"]`, unless `each` measures the window.
    """
    y = y.astype(float)
    centre, size = 0, weights.get("change_scale", 1)
    if each:
        window = y[start - max(lags) - differences : start]
        centre = 0 if differences else window.mean(axis=0)
        size = np.abs(np.diff(window, axis=0)).mean(axis=0)
    for t in range(start, start + steps):
        y[t] = 0
        changes = np.diff(y[: t + 1], differences, axis=0)
        own = [(changes[-1 - lag] - centre) / size for lag in lags]
        z = np.concatenate(own + [exog[t - lag] for lag in exog_lags])
        hidden = np.tanh(z @ weights["weights_0"] + weights["biases_0"][0])
        out = hidden @ weights["weights_1"] + weights["biases_1"][0] + z @ weights["linear_weights"]
        y[t] = centre + size * out - changes[-1]
    return y[start : start + steps], size


def errors(weights, lags, exog_lags, recordings, horizon, differences=0, each=False):
    """Return the errors of runs from every step. Half their squared length is the mean loss."""
    runs = []
    for y, exog in recordings:
        for t in range(max(max(lags) + differences, *exog_lags), len(y)):
            steps = min(horizon, len(y) - t)
            made, unit = run(weights, lags, exog_lags, y, exog, t, steps, differences, each)
            runs.append((made - y[t : t + horizon]) / unit)
    return np.concatenate(runs).ravel() / np.sqrt(horizon * len(runs))
