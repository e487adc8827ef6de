"""Time every public method of every model on many inputs, and list the worst gaps.

A gap is a call slower than its scikit-learn peer, or one whose time grows faster than its rows.
Calls with no peer are shown with the rate at which they read their input.
"""

import argparse
import pickle
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cache, partial
from itertools import count, product
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn import (
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    kernel_approximation,
    linear_model,
    mixture,
    neural_network,
)
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

import ncfast
from ncfast.bench import problems

METHODS = ["predict", "predict_proba", "decision_function", "transform", "score_samples"]
STEPS = 10
FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame}


@dataclass(frozen=True)
class Entry:
    """A model at fixed settings, its peer doing the same work, and its peer with no settings."""

    name: str
    settings: dict = field(default_factory=dict)
    peer: object = None
    default_peer: object = None


def entries():
    """Return what is timed."""
    passes = {"max_iter": 2, "tol": 0}
    adam = {"solver": "adam", "batch_size": 100, "learning_rate_init": 0.01}
    mlp = passes | adam | {"hidden_layer_sizes": (70,)}
    kmeans = passes | {"n_clusters": 23, "n_init": 1}
    gaussians = passes | {"n_components": 5}
    fixed_rbf = {"n_centers": 90, "centers": "random", "width": 3.0, "alpha": 1e-3}
    features = kernel_approximation.Nystroem(n_components=90)
    lda = discriminant_analysis.LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.01)
    sgd = linear_model.SGDRegressor
    found = [
        Entry("Autoencoder", mlp),
        Entry("KMeans", kmeans, cluster.KMeans(**kmeans), cluster.KMeans()),
        Entry("SOM", passes | {"shape": (7, 9)}),
        Entry("LVQClassifier", passes | {"prototypes_per_class": 7}),
        Entry("GaussianMixture", gaussians, mixture.GaussianMixture(**gaussians)),
        Entry("GaussianMixtureClassifier", passes | {"n_components": 2}),
        Entry("Perceptron", passes, linear_model.Perceptron(**passes), linear_model.Perceptron()),
        Entry("SingleLayerRegressor", passes, sgd(**passes), sgd()),
        Entry("HebbianNetwork", passes | {"n_components": 3}, decomposition.IncrementalPCA(3)),
        Entry("FisherDiscriminant", {}, lda),
        Entry("KernelFisherDiscriminant", {"n_landmarks": 90}, make_pipeline(features, lda)),
        Entry("RBFRegressor", fixed_rbf, make_pipeline(features, linear_model.Ridge())),
        Entry("RBFClassifier", fixed_rbf, make_pipeline(features, linear_model.RidgeClassifier())),
        Entry(
            "NARX",
            passes | {"lags": 3, "exog_lags": 1, "hidden_layer_sizes": (9,), "solver": "adam"},
        ),
    ]
    for task in ("Classifier", "Regressor"):
        network = getattr(neural_network, "MLP" + task)
        members = {"estimator": getattr(ncfast, "MLP" + task)(**mlp), "n_estimators": 3}
        bagging, boosting = (getattr(ensemble, kind + task) for kind in ("Bagging", "AdaBoost"))
        found += [
            Entry("MLP" + task, mlp, network(**mlp), network()),
            Entry("RNN" + task, passes | {"hidden_size": 21}),
            Entry("TDNN" + task, passes | {"hidden_layer_sizes": (21,)}),
            Entry("Committee" + task, members, bagging(network(**mlp), 3)),
            # Its row weights sum to 1, so on large tables any decay would leave the peer at chance.
            Entry("Boosting" + task, members, boosting(network(**mlp, alpha=0), n_estimators=3)),
            Entry("MixtureOfExperts" + task, passes | {"n_experts": 3, "n_init": 1}),
        ]
    return sorted(found, key=lambda entry: entry.name)


@cache
def make_problem(rows, columns, classes):
    """Return inputs and labels or, with no classes, real targets."""
    data = problems.blobs(rows, columns, classes) if classes else problems.sines(rows, columns)
    return data["X"], data["y"]


def make_data(name, rows, columns, classes, dtype, container):
    """Return the arguments of `fit` and of `predict`."""
    X, y = make_problem(rows, columns, 0 if "Regressor" in name or name == "NARX" else classes)
    X = X.astype(dtype, copy=False)
    if name[:3] in ("RNN", "TDN"):
        X, y = X.reshape(-1, STEPS, columns), y[::STEPS]
    elif container in FRAMES:
        X = FRAMES[container]({f"x{j}": X[:, j] for j in range(columns)})
    return ((y, X), (y, X)) if name == "NARX" else ((X, y), (X,))


def seconds(call):
    """Return the least time of up to ten calls: at least two, unless one is slow."""
    times = []
    while len(times) < 10 and sum(times) < (0.02 if len(times) > 1 else 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def time_files(model):
    """Return the seconds to save and to load `model`, by pickle if it has no way of its own."""
    save, load = (
        (model.save, ncfast.load)
        if hasattr(model, "save")
        else (
            lambda path: path.write_bytes(pickle.dumps(model)),
            lambda path: pickle.loads(path.read_bytes()),
        )
    )
    with tempfile.TemporaryDirectory() as folder:
        # Replacing a file would time the disk, which the system then writes to at once.
        paths = (Path(folder, str(number)) for number in count())
        return {
            "save": seconds(lambda: save(next(paths))),
            "load": seconds(partial(load, Path(folder, "0"))),
        }


def seeded(model):
    """Return an unfitted copy of `model` with every seed fixed."""
    seeds = {name: 0 for name in model.get_params() if name.endswith("random_state")}
    return clone(model).set_params(**seeds)


def time_methods(model, default, fit_arguments, arguments):
    """Return the seconds of each method that `model` has."""
    model = seeded(model)
    times = {"fit": seconds(partial(model.fit, *fit_arguments))}
    if default is not None:
        times["default fit"] = seconds(partial(seeded(default).fit, *fit_arguments))
    for name in filter(partial(hasattr, model), METHODS):
        times[name] = seconds(partial(getattr(model, name), *arguments))
    if hasattr(model, "predict") and len(arguments) == 1:
        times["predict one row"] = seconds(partial(model.predict, arguments[0][:1]))
    if hasattr(model, "score"):
        times["score"] = seconds(partial(model.score, *fit_arguments))
    times |= time_files(model)
    if hasattr(model, "partial_fit"):
        classes = {"classes": model.classes_} if is_classifier(model) else {}
        times["partial_fit"] = seconds(partial(model.partial_fit, *fit_arguments, **classes))
        first = [argument[:1] for argument in fit_arguments]
        times["partial_fit one row"] = seconds(partial(model.partial_fit, *first))
    return times


def measure(name, model, default, options, most_rows=np.inf):
    """Yield one result for each method and shape."""
    for columns, dtype, container, rows in product(
        options.columns, options.dtypes, options.containers, options.rows
    ):
        if rows > most_rows:
            continue
        data = make_data(name, rows, columns, options.classes, dtype, container)
        times = time_methods(model, default if rows <= options.default_rows else None, *data)
        for method, spent in times.items():
            yield {
                "call": f"{name}.{method}",
                "input": f"{columns} {dtype} {container}",
                "rows": rows,
                "seconds": spent,
                "GB/s": rows * columns * np.dtype(dtype).itemsize / spent / 1e9,
            }


def sweep(options):
    """Return a table of all results."""
    chosen = [e for e in entries() if any(fnmatch(e.name, pattern) for pattern in options.models)]
    ours, theirs = [], []
    for entry in chosen:
        kind = getattr(ncfast, entry.name)
        ours += measure(entry.name, kind(**entry.settings), kind(), options)
    # Peers come last, as their thread pools go on spinning after a call.
    for entry in filter(lambda entry: entry.peer is not None, chosen):
        theirs += measure(entry.name, entry.peer, entry.default_peer, options, options.peer_rows)
    key = itemgetter("call", "input", "rows")
    peer_seconds = {key(row): row["seconds"] for row in theirs}
    return pd.DataFrame(
        row | {"speed-up": peer_seconds.get(key(row), np.nan) / row["seconds"]} for row in ours
    )


def main():
    """Run the sweep, and print its worst results."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=["*"], help="names or patterns")
    add("--rows", nargs="+", type=int, default=[100, 10_000, 1_000_000])
    add("--columns", nargs="+", type=int, default=[5, 67])
    add("--dtypes", nargs="+", default=["float32", "float64"])
    add("--containers", nargs="+", choices=["array", *FRAMES], default=["array", *FRAMES])
    add("--classes", type=int, default=5)
    add("--default-rows", type=int, default=10_000, help="the most rows for a fit with defaults")
    add("--peer-rows", type=int, default=10**6, help="the most rows for a peer")
    add("--worst", type=int, default=15, help="how many results to list")
    add("--json", type=Path, help="write every result here")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", "Got `batch_size`")
    table = sweep(options)
    if options.json:
        table.to_json(options.json, orient="records", double_precision=12)

    earlier = table.groupby(["call", "input"])[["seconds", "rows"]].shift()
    decades = np.log10(table["rows"] / earlier["rows"])
    table["per 10x rows"] = (table["seconds"] / earlier["seconds"]) ** (1 / decades)
    fixed = table[~table["call"].str.contains("default")]
    bulk = fixed[
        (fixed["rows"] == max(options.rows)) & ~fixed["call"].str.contains("save|load|one row")
    ]
    slower, compared = (table["speed-up"] < 1).sum(), table["speed-up"].count()
    for title, worst in {
        f"Slower than the peer: {slower} of {compared}": table.nsmallest(options.worst, "speed-up"),
        "Steepest growth": fixed.nlargest(options.worst, "per 10x rows"),
        "Slowest reading of input": bulk.nsmallest(options.worst, "GB/s"),
    }.items():
        print(f"\n{title}\n{worst.to_string(index=False, float_format='{:.3g}'.format)}")


if __name__ == "__main__":
    main()
