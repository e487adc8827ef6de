"""Learning vector quantisation as the books give it, a row at a time. NaN is left out."""

import numpy as np


def kohonen(rule, X, y, prototypes, labels, rate, passes, window=0.3, epsilon=0.1):
    """Return the prototypes after passes in row order, at a rate that falls linearly to zero."""
    w, own_rates = prototypes.copy(), np.full(len(prototypes), rate)
    steps = passes * len(X)
    for step in range(steps):
        differences = np.nan_to_num(X[step % len(X)] - w)
        distances = np.linalg.norm(differences, axis=1)
        i, j = np.argsort(distances, kind="stable")[:2]
        sign = np.where(labels == y[step % len(X)], 1, -1)
        alpha = rate * (1 - step / steps)
        if rule == "lvq1":
            w[i] += sign[i] * alpha * differences[i]
        elif rule == "olvq1":
            w[i] += sign[i] * own_rates[i] * differences[i]
            own_rates[i] = min(rate, own_rates[i] / (1 + sign[i] * own_rates[i]))
        elif sign[i] != sign[j] and distances[i] / distances[j] > (1 - window) / (1 + window):
            w[[i, j]] += sign[[i, j], None] * alpha * differences[[i, j]]
        elif rule == "lvq3" and sign[i] == sign[j] == 1:
            w[[i, j]] += epsilon * alpha * differences[[i, j]]
    return w


def glvq_cost(X, y, weights, prototypes, labels, omega, steepness):
    """Return the weighted mean of logistic(steepness (d+ - d-) / (d+ + d-))."""
    distances = np.square(np.nan_to_num(X[:, None] - prototypes) @ omega).sum(axis=2)
    own = labels == y[:, None]
    right, wrong = (np.where(side, distances, np.inf).min(axis=1) for side in (own, ~own))
    mu = (right - wrong) / (right + wrong)
    return np.average(1 / (1 + np.exp(-steepness * mu)), weights=weights)


def spread_of_relevances(omega):
    """Return the sum of their square roots, less 1."""
    relevances = np.diag(omega @ omega.T)
    return np.sqrt(relevances / relevances.sum()).sum() - 1


def slopes(cost, values, step=1e-6):
    """Return the central differences of `cost(values)`."""
    nudges = step * np.eye(values.size).reshape(-1, *values.shape)
    changes = [cost(values + nudge) - cost(values - nudge) for nudge in nudges]
    return np.reshape(changes, values.shape) / (2 * step)
