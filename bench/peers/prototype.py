"""Peers of k-means, the self-organising map and LVQ."""

import sys
from contextlib import redirect_stdout

import numpy as np
from sklearn.cluster import KMeans

from frameworks import RSession
from ncfast.bench.workload import Job
from peers import MissingPeerError, Row


def _sklearn_kmeans(work, data):
    model = KMeans(**work.parameters(data))
    return Job(lambda: model.fit(data["X"]).cluster_centers_)


def _faiss_kmeans(work, data):
    import faiss

    if work.dtype != "float32":
        raise MissingPeerError("faiss computes only in float32")

    def run():
        # By default faiss would train on a sample of the rows.
        model = faiss.Kmeans(
            work.features, work.centers, niter=work.iterations, max_points_per_centroid=work.rows
        )
        model.train(data["X"], init_centroids=data["start"])
        return model.centroids

    return Job(run)


def _superkmeans(work, data):
    """Starts from rows of its own choice, as it takes no others, and prunes approximately."""
    from superkmeans import SuperKMeans

    if work.dtype != "float32":
        raise MissingPeerError("SuperKMeans computes only in float32")
    same_work = {"iters": work.iterations, "sampling_fraction": 1.0, "early_termination": False}
    return Job(
        lambda: SuperKMeans(work.centers, work.features, hierarchical=False, **same_work).train(
            data["X"]
        )
    )


def _xpysom(work, data):
    with redirect_stdout(sys.stderr):  # Its warning would spoil the JSON output.
        from xpysom import XPySom

    def run():
        som = XPySom(
            *work.shape,
            work.features,
            sigma=work.sigma[0],
            sigmaN=work.sigma[1],
            std_coeff=1,
            decay_function="linear",
            topology=work.topology,
            xp=np,
        )
        som._weights = data["start"].reshape(*work.shape, -1).copy()
        som.train(data["X"], work.epochs)
        return som.get_weights().reshape(-1, work.features)

    return Job(run)


def _minisom(work, data):
    from minisom import MiniSom

    def run():
        som = MiniSom(
            *work.shape,
            work.features,
            sigma=work.sigma[0],
            learning_rate=work.learning_rate[0],
            sigma_decay_function="linear_decay_to_one",
            topology=work.topology,
            random_seed=0,
        )
        som.get_weights()[:] = data["start"].reshape(*work.shape, -1)
        som.train(data["X"], work.epochs, random_order=True, use_epochs=True)
        return som.get_weights().reshape(-1, work.features)

    return Job(run)


def _kohonen(work, data):
    r = RSession("kohonen", data)
    mode = "pbatch" if work.algorithm == "batch" else "online"
    fit = (
        f"map <- som(X, somgrid({work.shape[1]}, {work.shape[0]}, '{work.topology}', 'gaussian'), "
        f"rlen = {work.epochs}, alpha = c{work.learning_rate}, radius = c{work.sigma}, "
        f"init = start, mode = '{mode}', keep.data = FALSE)"
    )
    return Job(
        lambda: r.run(fit), lambda _: r.numbers("t(getCodes(map))").reshape(-1, work.features)
    )


def _class_lvq(work, data):
    y = data["y"]
    rows = np.concatenate(
        [np.flatnonzero(y == c)[: work.prototypes_per_class] for c in range(work.classes)]
    )
    r = RSession("class", {**data, "start": data["X"][rows], "labels": y[rows]})
    r.run("y <- factor(y); start <- list(x = start, cl = factor(labels))")
    fit = f"codebook <- lvq1(X, y, start, niter = {work.epochs * work.rows})"
    return Job(lambda: r.run(fit), lambda _: r.numbers("lvqtest(codebook, X)") - 1)


ROWS = [
    Row("kmeans", 2.5, {"faiss": _faiss_kmeans, "scikit-learn": _sklearn_kmeans}),
    Row("images-kmeans", 1.5, {"SuperKMeans": _superkmeans, "faiss": _faiss_kmeans}),
    Row("sparse-kmeans", 2, {"scikit-learn": _sklearn_kmeans}),
    Row("som-batch", 16, {"XPySom": _xpysom, "R kohonen": _kohonen}),
    Row("som-online", 25, {"R kohonen": _kohonen, "MiniSom": _minisom}),
    Row("lvq", 9, {"R class": _class_lvq}),
]
