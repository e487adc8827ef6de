"""Seeded, standardised data for the workloads, and the losses that judge all contenders alike."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import pairwise_distances_argmin_min

from ncfast.bench.workload import Array


def standardized(values: Array) -> Array:
    """Return `values` with zero mean and unit variance along the first axis."""
    return np.asarray((values - values.mean(axis=0)) / values.std(axis=0))


def blobs(rows: int, features: int, classes: int) -> dict[str, Array]:
    """Return overlapping unit Gaussian blobs ``X``, about 4 apart, and their labels ``y``."""
    rng = np.random.default_rng(0)
    centers = rng.normal(scale=4 / np.sqrt(2 * features), size=(classes, features))
    y = rng.integers(classes, size=rows)
    return {"X": standardized(centers[y] + rng.normal(size=(rows, features))), "y": y}


def blobs_with_start(rows: int, features: int, classes: int, units: int) -> dict[str, Array]:
    """Return `blobs` with the first `units` rows as ``start``."""
    data = blobs(rows, features, classes)
    return data | {"start": data["X"][:units]}


def sines(rows: int, features: int) -> dict[str, Array]:
    """Return white noise ``X`` and ``y``, a sum of sines of four random projections of it."""
    rng = np.random.default_rng(0)
    projections = rng.normal(scale=1 / np.sqrt(features), size=(features, 4))
    X = standardized(rng.normal(size=(rows, features)))
    return {"X": X, "y": standardized(np.sin(X @ projections).sum(axis=1))}


def images(rows: int, pixels: int, classes: int) -> Array:
    """Return rows like small photographs, with 90% of their variance on a tenth of the axes.

    Each class varies along 30 axes of its own, and all share noise. Both fade by a power law.
    """
    rng = np.random.default_rng(0)
    spread = np.arange(1, pixels + 1) ** -0.6
    X = np.arange(1, pixels + 1) ** -0.4 / 3 * rng.standard_normal((rows, pixels), np.float32)
    y = rng.integers(classes, size=rows)
    for label in range(classes):
        center, *axes = spread * rng.normal(size=(31, pixels))
        X[y == label] += center + rng.normal(size=((y == label).sum(), 30)) * spread[:30] @ axes / 2
    return np.asarray(X @ np.linalg.qr(rng.normal(size=(pixels, pixels)))[0])


def documents(rows: int, words: int, length: int, topics: int) -> dict[str, Any]:
    """Return sparse counts ``X`` of `length` words a row, and the rows' topics ``y``.

    Words follow Zipf's law. A quarter of them are drawn in an order that is the topic's own.
    """
    rng = np.random.default_rng(0)
    frequencies = 1 / (np.arange(words) + 50)
    y = rng.integers(topics, size=rows)
    drawn = rng.choice(words, size=(rows, length), p=frequencies / frequencies.sum())
    orders = np.array([rng.permutation(words) for _ in range(topics)])
    drawn[:, ::4] = orders[y[:, None], drawn[:, ::4]]
    places = (np.arange(rows, dtype=np.int32).repeat(length), drawn.ravel().astype(np.int32))
    return {"X": csr_array((np.ones(drawn.size), places), shape=(rows, words)), "y": y}


def moving_sums(sequences: int, steps: int, features: int) -> dict[str, Array]:
    """Return white noise ``X`` and, per step, the sum ``y`` of all its last three steps."""
    X = np.random.default_rng(0).normal(size=(sequences, steps, features))
    totals = np.pad(X.sum(axis=2, keepdims=True), ((0, 0), (2, 0), (0, 0)))
    return {"X": X, "y": (totals[:, 2:] + totals[:, 1:-1] + totals[:, :-2]) / np.sqrt(3 * features)}


def cross_entropy(labels: Array, probabilities: Array) -> float:
    """Return the mean negative log-probability of the true labels."""
    return float(-np.log(np.asarray(probabilities, float)[np.arange(len(labels)), labels]).mean())


def half_squared_error(targets: Array, predictions: Array) -> float:
    """Return half the mean squared error."""
    return float(np.mean((np.ravel(predictions).astype(float) - targets.ravel()) ** 2) / 2)


def error_rate(labels: Array, predictions: Array) -> float:
    """Return the share of wrong labels."""
    return float(np.mean(labels != predictions))


def quantization_error(X: Array, codebook: Array) -> float:
    """Return the mean distance from a row to its nearest unit."""
    return float(pairwise_distances_argmin_min(X, np.asarray(codebook, X.dtype))[1].mean())
