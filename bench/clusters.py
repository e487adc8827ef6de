"""Maps and mixtures against known labels, with no arguments but those shown.

The data folder holds wines, crabs, banknote, yeast, nir and flow_cytometry; iris is scikit-learn's.
With --mclust, R's mclust is fitted and timed on the same rows.
"""

import argparse
import subprocess
import tempfile
import time

import numpy as np
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.model_selection import StratifiedKFold, cross_val_score

import ncfast
import real_data

MCLUST = """
suppressMessages(library(mclust))
x <- read.table(commandArgs(TRUE)[1])
seconds <- system.time(fit <- Mclust(x, verbose = FALSE))[1]
cat(seconds, fit$classification)
"""


def labelled(folder, name):
    """Return the rows and labels of a set."""
    if name == "iris":
        return load_iris(return_X_y=True)
    arrays = real_data.load(folder, name)
    return arrays["X"], arrays["y"]


def mclust(X):
    """Return mclust's CPU seconds and its clusters."""
    with tempfile.NamedTemporaryFile() as file:
        np.savetxt(file.name, X)
        words = subprocess.check_output(["Rscript", "-e", MCLUST, file.name], text=True).split()
    return float(words[0]), words[1:]


def mixtures(folder, seeds, with_mclust):
    """Print the adjusted Rand index of `GaussianMixture(range(1, 10))`, and its time."""
    ours, theirs = [], []
    for name in ("wines", "crabs", "banknote", "iris"):
        X, y = labelled(folder, name)
        began = time.process_time()
        models = [
            ncfast.GaussianMixture(range(1, 10), random_state=seed, n_threads=1).fit(X)
            for seed in range(seeds)
        ]
        seconds = (time.process_time() - began) / seeds
        scores = [adjusted_rand_score(y, model.predict(X)) for model in models]
        ours.append((np.mean(scores), seconds))
        chosen = " ".join(f"{it.covariance_type_},{it.n_components_}" for it in models)
        print(f"mixture of {name}: {np.mean(scores):.3f} in {seconds:.3f} s ({chosen})")
        if with_mclust:
            seconds, clusters = mclust(X)
            theirs.append((adjusted_rand_score(y, clusters), seconds))
            print(f"  mclust: {theirs[-1][0]:.3f} in {seconds:.3f} s")
    for who, results in (("ncfast", ours), ("mclust", theirs)):
        if results:
            scores, times = np.transpose(results)
            print(f"mixtures, {who}: mean {scores.mean():.3f} in {times.sum():.3f} s")


def five_fold(model, X, y, seeds):
    """Return the accuracy, averaged over several shuffles."""
    folds = (StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(seeds))
    return np.mean([cross_val_score(model, X, y, cv=it) for it in folds])


def supervised_maps(folder, seeds):
    """Print the accuracy of `SOMClassifier`, and the error of `SOMRegressor`."""
    accuracy = five_fold(ncfast.SOMClassifier(), *labelled(folder, "wines"), seeds)
    print(f"SOMClassifier on wines: {accuracy:.1%}")
    yeast = real_data.load(folder, "yeast")
    model = ncfast.SOMClassifier(layers=yeast["layer_sizes"])
    print(f"SOMClassifier on yeast: {five_fold(model, yeast['X'], yeast['y'], seeds):.1%}")
    nir = real_data.load(folder, "nir")
    found = ncfast.SOMRegressor().fit(nir["X_train"], nir["y_train"]).predict(nir["X_test"])
    print(f"SOMRegressor on nir: RMSE {np.sqrt(np.mean((found - nir['y_test']) ** 2)):.4f}")


def unit_clusters(folder):
    """Print how well the clusters of a map's units match the labels."""
    X, y = labelled(folder, "wines")
    som = ncfast.SOM().fit(X)
    score = adjusted_rand_score(y, som.map_units(X, som.cluster_units(3)))
    print(f"3 clusters of units on wines: {score:.3f}")

    X, y = labelled(folder, "flow_cytometry")
    markers = np.arcsinh(X[:, 7:18] / 150)
    som = ncfast.SOM((10, 10), random_state=0).fit(markers)
    counts = contingency_matrix(y, som.map_units(markers, som.cluster_units(10)))
    sizes = counts.sum(axis=1)
    best = (2 * counts / (sizes[:, None] + counts.sum(axis=0))).max(axis=1)
    print(f"10 clusters of units on flow_cytometry: mean F1 {best.mean():.3f}")
    for gate, size, score in zip(np.unique(y), sizes, best, strict=True):
        print(f"  {gate}: {score:.2f} for {size} cells")


def main():
    """Run all the tasks."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="the folder of .npz data sets")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--mclust", action="store_true", help="also run R's mclust")
    arguments = parser.parse_args()
    mixtures(arguments.folder, arguments.seeds, arguments.mclust)
    supervised_maps(arguments.folder, arguments.seeds)
    unit_clusters(arguments.folder)


if __name__ == "__main__":
    main()
