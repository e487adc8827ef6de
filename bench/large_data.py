"""Fits to a large file: the time with Dask over that in memory, and a memmap's private memory."""

import argparse
import tempfile
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import psutil
from distributed import Client, LocalCluster, wait
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning

import ncfast as nc
from ncfast import _core
from ncfast.bench import problems

FEATURES, CLASSES, CHUNK_ROWS = 32, 10, 2**20
FILES = ["X.npy", "labels.npy", "targets.npy", "weights.npy"]


def models():
    """Those that fit Dask arrays, and then the others, with no early stop."""

    def brief(cls, passes, **settings):
        return cls(max_iter=passes, tol=0, random_state=0, **settings)

    member = nc.FisherDiscriminant()
    network = brief(nc.MLPClassifier, 1, hidden_layer_sizes=(16,), solver="adam")
    return {
        "kmeans": brief(nc.KMeans, 10, n_clusters=64),
        "som": brief(nc.SOM, 10, shape=(10, 10)),
        "mixture": brief(nc.GaussianMixture, 5, n_components=10, covariance_type="diag"),
        "fisher": nc.FisherDiscriminant(),
        "rbf": nc.RBFRegressor(n_centers=64, width=6, alpha=1, random_state=0),
        "mlp-lbfgs": brief(nc.MLPClassifier, 4, hidden_layer_sizes=(16,), solver="lbfgs"),
    }, {
        "mlp-adam": network,
        "perceptron": brief(nc.Perceptron, 1),
        "delta-rule": brief(nc.SingleLayerRegressor, 1),
        "hebbian": brief(nc.HebbianNetwork, 1, n_components=2),
        "kernel-fisher": nc.KernelFisherDiscriminant(n_landmarks=32, random_state=0),
        "som-online": brief(nc.SOM, 1, shape=(4, 4), algorithm="online"),
        "lvq": brief(nc.LVQClassifier, 1, prototypes_per_class=1, rule="lvq1"),
        "mixture-classes": brief(nc.GaussianMixtureClassifier, 1, covariance_type="diag"),
        "experts": brief(nc.MixtureOfExpertsRegressor, 1, n_experts=2, solver="lbfgs", n_init=1),
        "committee": nc.CommitteeClassifier(member, n_estimators=2, bootstrap=True, random_state=0),
        "boosting": nc.BoostingClassifier(member, n_estimators=2, random_state=0),
        "committee-mlp": nc.CommitteeClassifier(
            network, n_estimators=2, bootstrap=True, random_state=0
        ),
        "boosting-mlp": nc.BoostingClassifier(network, n_estimators=2, random_state=0),
        "mlp-held-out": clone(network).set_params(early_stopping=True, class_weight="balanced"),
    }


def write_files(folder, chunks):
    """Blobs, their labels and a smooth target. Each chunk is the first, moved a little."""
    blobs = problems.blobs(CHUNK_ROWS, FEATURES, CLASSES)
    first, rng = blobs["X"].astype(np.float32), np.random.default_rng(1)
    shape = (chunks * CHUNK_ROWS, FEATURES)
    X = np.lib.format.open_memmap(folder / FILES[0], "w+", np.float32, shape)
    for chunk in np.split(X, chunks):
        np.add(first, rng.normal(scale=0.05, size=FEATURES).astype(np.float32), out=chunk)
    np.save(folder / FILES[1], np.tile(blobs["y"], chunks))
    np.save(folder / FILES[2], np.sin(X[:, 0]) + X[:, 1])
    np.save(folder / FILES[3], rng.integers(10, size=len(X)) / 4)


def seconds_to_fit(model, X, labels, targets, weights=None):
    y = labels if is_classifier(model) else targets if is_regressor(model) else None
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        clone(model).fit(X, y, sample_weight=weights)
    return time.perf_counter() - start


def read_rows(path, first):
    return np.array(np.load(path, mmap_mode="r")[first : first + CHUNK_ROWS])


def spread(client, path):
    """The file as a Dask array, dealt out evenly to the workers."""
    whole, workers = np.load(path, mmap_mode="r"), sorted(client.nthreads())
    chunks = [
        client.submit(read_rows, path, first, workers=workers[i % len(workers)])
        for i, first in enumerate(range(0, len(whole), CHUNK_ROWS))
    ]
    wait(chunks)
    shape = (CHUNK_ROWS, *whole.shape[1:])
    lazy = [da.from_delayed(dask.delayed(chunk), shape, whole.dtype) for chunk in chunks]
    return da.concatenate(lazy).persist()


def compare_times(folder, chosen):
    """One worker process for each thread of the fit in memory; the data is loaded beforehand."""
    cores = _core.config()["max_threads"]
    cluster = LocalCluster(
        n_workers=cores,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        lazy = [spread(client, folder / name) for name in FILES[:3]]
        arrays = [np.load(folder / name) for name in FILES[:3]]
        seconds_to_fit(nc.FisherDiscriminant(), *lazy)  # The workers import the package.
        print(f"{'':16}{'in memory':>10}{'Dask':>10}{'ratio':>8}   on {cores} cores")
        for name, model in models()[0].items():
            if chosen(name):
                turns = [
                    [seconds_to_fit(model, *data) for data in (arrays, lazy)] for _ in range(3)
                ]
                local, remote = np.median(turns, axis=0)
                print(f"{name:16}{local:8.2f} s{remote:8.2f} s{remote / local:8.2f}", flush=True)


def private_bytes_to_fit(model, folder, files):
    """The peak growth of this process's private memory, sampled every millisecond."""
    arrays = [np.load(folder / name, mmap_mode="r") for name in files]
    process, done = psutil.Process(), threading.Event()

    def private():
        memory = process.memory_info()
        return memory.rss - memory.shared

    def watch():
        while not done.wait(1e-3):
            samples.append(private())

    samples = [private()]
    threading.Thread(target=watch, daemon=True).start()
    seconds_to_fit(model, *arrays)
    done.set()
    return max(samples) - samples[0]


def measure_memory(folder, chosen):
    size = (folder / FILES[0]).stat().st_size
    print(f"{'':16}{'no weights':>12}{'weights':>12}   private memory, over the file's size")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        for group in models():
            for name in filter(chosen, group):
                fit = partial(private_bytes_to_fit, group[name], folder)
                plain, weighted = fresh.map(fit, [FILES[:3], FILES])
                print(f"{name:16}{plain / size:12.1%}{weighted / size:12.1%}", flush=True)


def main():
    """Run one measurement or both."""
    measures = {"time": compare_times, "memory": measure_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="by default, all")
    parser.add_argument("--only", choices=measures)
    parser.add_argument("--chunks", type=int, default=16, help="of 134 MB each")
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.folder or Path(temporary)
        if not (folder / FILES[-1]).exists():
            write_files(folder, options.chunks)
        for name in [options.only] if options.only else measures:
            measures[name](folder, lambda model: not options.models or model in options.models)


if __name__ == "__main__":
    main()
