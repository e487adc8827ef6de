"""Gaussian mixtures. Missing values are integrated out."""

import numpy as np
from scipy.linalg import solve_triangular

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Answers, Record, contrast, exports, log_shares
from ncfast._onnx.distances import Rows, squared_distances
from ncfast._onnx.graph import Value, concatenate

_LOG_TWO_PI = float(np.log(2 * np.pi))

# A deviance is -2 log N(x | mean, covariance), for each row and component.


def _diagonal_deviances(rows: Rows, means: Array, variances: Array) -> Value:
    squared = squared_distances(rows, means, detail=1, weights=1 / variances)
    return squared + rows.total(np.log(variances) + _LOG_TWO_PI)


def _dense_deviances(rows: Rows, means: Array, covariances: Array) -> Value:
    count, features = means.shape
    factors = np.linalg.cholesky(covariances)
    whiteners = np.stack([solve_triangular(it, np.eye(features), lower=True) for it in factors])
    shifts = np.einsum("kij,kj->ki", whiteners, means)
    white = rows.values.affine(whiteners.reshape(-1, features).T, -shifts.ravel())
    log_volumes = (2 * np.log(np.diagonal(factors, axis1=1, axis2=2)) + _LOG_TWO_PI).sum(axis=1)
    whole = white.reshape(-1, count, features).reduce("SumSquare", keep=False) + log_volumes
    return rows.mend(whole, lambda x, present: _by_conditioning(x, present, means, covariances))


def _by_conditioning(x: Value, present: Value, means: Array, covariances: Array) -> Value:
    """The deviances of rows with gaps, by the chain rule over the features that are present."""
    x, present = x.op("Unsqueeze", [1]), present.op("Unsqueeze", [1])

    def observe(j: Value, total: Value, errors: Value, spread: Value) -> list[Value]:
        link = spread.take(j, axis=2)
        error, counts, variance = (it.take(j.reshape(1), axis=2) for it in (errors, present, link))
        gain = link / variance * counts
        return [
            total + (error * error / variance + variance.op("Log") + _LOG_TWO_PI) * counts,
            errors - gain * error,
            spread - gain.op("Unsqueeze", [3]) * link.op("Unsqueeze", [2]),
        ]

    zeros = present.take([0], axis=2) * np.zeros((len(means), 1))
    start = [zeros, x - means, zeros.op("Unsqueeze", [3]) + covariances]
    return x.graph.loop(means.shape[1], start, observe)[0].op("Squeeze", [2])


def _log_joint(mixture: Record, rows: Rows) -> Value:
    """log p(x, component) in scaled units, (rows, components)."""
    covariances = mixture["covariances"]
    deviances = _dense_deviances if covariances.ndim == 3 else _diagonal_deviances
    log_weights: Array = np.log(np.maximum(mixture["weights"], 1e-300))
    return deviances(rows, mixture["means"], covariances) * -0.5 + log_weights


@exports("GaussianMixture")
def density(record: Record, x: Value) -> Answers:
    rows = Rows.with_gaps(record, x)
    joint = _log_joint(record, rows)
    log_density = joint.reduce("LogSumExp") - rows.total(np.log(record["input_scale"])[None])
    return Answers(winners=joint.argmax(), probabilities=joint.op("Softmax"), values=log_density)


@exports("GaussianMixtureClassifier")
def classifier(record: Record, x: Value) -> Answers:
    rows, priors = Rows.with_gaps(record, x), record["priors"]
    densities = [_log_joint(mixture, rows).reduce("LogSumExp") for mixture in record["mixtures"]]
    joint = concatenate(densities) + log_shares(priors, x)
    scores = contrast(joint.op("LogSoftmax"), len(priors))
    return Answers(winners=joint.argmax(), probabilities=joint.op("Softmax"), scores=scores)
