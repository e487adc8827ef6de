"""Models that answer from the nearest prototype."""

import numpy as np

from ncfast._input.arrays import Array
from ncfast._onnx.answers import Answers, Record, contrast, exports, log_shares, lowest_score
from ncfast._onnx.distances import Rows, separation, squared_distances, sum_over_features
from ncfast._onnx.graph import Value, concatenate


@exports("KMeans")
def kmeans(record: Record, x: Value) -> Answers:
    centers = record["centers"]
    squared = squared_distances(Rows.complete(record, x), centers, separation(centers))
    return Answers(winners=(-squared).argmax(), transform=squared.op("Sqrt"))


def _closeness(rows: Rows, codebook: Array, metric: str) -> Value:
    """(rows, units), largest for the winner."""
    if metric == "euclidean":
        return -squared_distances(rows, codebook, separation(codebook))
    if metric == "manhattan":
        return -sum_over_features(rows, codebook, lambda difference, _: difference.op("Abs"))
    products = rows.values @ codebook.T
    if metric == "dot":
        return products
    return products / products.like(rows.total(codebook**2)).op("Sqrt").at_least(1e-37)


@exports("SOM")
def som(record: Record, x: Value) -> Answers:
    rows = Rows.with_gaps(record, x)
    closeness, known = _closeness(rows, record["codebook"], record["metric"]), rows.any_present()
    winners = closeness.argmax().where(known.reshape(-1), -1)
    places = np.vstack([record["positions"], [np.nan, np.nan]])
    scores = _map_scores(rows, closeness, record["codebook"], record["metric"])
    return Answers(
        winners=winners, transform=winners.lookup(places), values=scores.where(known, np.nan)
    )


def _map_scores(rows: Rows, closeness: Value, codebook: Array, metric: str) -> Value:
    """(rows, 1): minus the distance to the winner. Sums are scaled up to all the features."""
    assert rows.present is not None
    whole: Value = codebook.shape[1] / rows.present.reduce("Sum").at_least(1)
    if metric == "euclidean":  # From differences, as a row may lie on its unit.
        errors = (rows.values - closeness.argmax().lookup(codebook, np.float64)) * rows.present
        return -(errors.reduce("SumSquare") * whole).op("Sqrt")
    if metric != "cosine":
        return closeness.reduce("Max") * whole
    return closeness.reduce("Max") / rows.values.reduce("SumSquare").op("Sqrt").at_least(1e-37) - 1


def _blend(record: Record, x: Value) -> Value:
    """The mean of the units' values, weighted by (least distance / own distance)^8."""
    rows, codebook = Rows.with_gaps(record, x), record["codebook"]
    squared = squared_distances(rows, codebook, separation(codebook)) + 1e-30
    ratios = squared.reduce("Min") / squared
    weights = (ratios * ratios) * (ratios * ratios)
    blended: Value = (weights @ record["unit_values"]) / weights.reduce("Sum")
    return blended.where(rows.any_present(), record["mean_values"])


@exports("SOMRegressor")
def som_regressor(record: Record, x: Value) -> Answers:
    return Answers(values=_blend(record, x))


@exports("SOMClassifier")
def som_classifier(record: Record, x: Value) -> Answers:
    shares = _blend(record, x).at_least(1e-30)
    return Answers(winners=shares.argmax(), probabilities=shares / shares.reduce("Sum"))


def _lvq_distances(rows: Rows, prototypes: Array, omega: Array | None) -> Value:
    if omega is None:
        return squared_distances(rows, prototypes, separation(prototypes))

    def over_present(x: Value, present: Value) -> Value:
        differences = (x.op("Unsqueeze", [1]) - prototypes) * present.op("Unsqueeze", [1])
        return differences.op("MatMul", omega).reduce("SumSquare", keep=False)

    images = prototypes @ omega
    whole = squared_distances(Rows(rows.values @ omega), images, separation(images))
    return rows.mend(whole, over_present)


@exports("LVQClassifier")
def lvq(record: Record, x: Value) -> Answers:
    unit, counts, sizes = record["unit"], record["prototype_counts"], record["class_sizes"]
    rows = Rows.with_gaps(record | {"input_scale": record["input_scale"] * unit}, x)
    prototypes, known = record["prototypes"].astype(np.float64), rows.any_present()
    squared = _lvq_distances(rows, prototypes, record.get("omega"))

    # A class that a stream has yet to show has no prototype.
    unseen = squared.take([0], axis=1) + np.inf
    members = np.split(np.arange(len(prototypes)), np.cumsum(counts)[:-1])
    by_class = concatenate(
        [squared.take(it, 1).reduce("Min") if len(it) else unseen for it in members]
    )
    remoteness = (1 + by_class / record["spread"]).op("Log")
    scores = (remoteness.reduce("Min") - remoteness) * np.exp(record["log_sharpness"])
    scores = scores.at_least(lowest_score(x)).where(known, log_shares(sizes, x))

    filling = (-squared).argmax().lookup(prototypes).where(known, 0)
    filled = filling.where(x.is_nan(), rows.values)
    return Answers(
        winners=(-by_class).where(known, sizes).argmax(),
        probabilities=scores.op("Softmax"),
        scores=contrast(scores, len(counts)),
        transform=filled @ record["axes"] if "axes" in record else filled * unit,
    )
