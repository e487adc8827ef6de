"""Test loss with no arguments on business tables as pandas reads them, beside boosted trees.

The loss is the log loss or the RMSE on a quarter of the rows, stratified for classes. Every model
runs on one thread, and times are CPU seconds of the fit.
"""

import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

from ncfast.bench.workload import estimator

CLASSIFICATION = ["credit", "cells", "caravan", "hpc", "lending_club", "chile", "crashes"]
TABLES = [*CLASSIFICATION, "sacramento", "loans", "hotel", "ames", "check_times", "movies"]
#: The MLP's rules were shaped on these, and not on the others.
SHAPING = ["credit", "cells", "caravan", "hpc", "sacramento", "loans", "hotel"]
PEERS = ["LightGBM", "CatBoost"]


def make_model(name, classifies, seed, words):
    """Return a peer at its defaults, a constant, or ncfast's family of that name."""
    kind = "Classifier" if classifies else "Regressor"
    if name == "constant":
        return DummyClassifier() if classifies else DummyRegressor()
    if name == "CatBoost":
        import catboost

        quiet = {"verbose": 0, "allow_writing_files": False}
        return getattr(catboost, name + kind)(thread_count=1, cat_features=words, **quiet)
    if name == "LightGBM":
        import lightgbm

        return getattr(lightgbm, "LGBM" + kind)(n_jobs=1, verbose=-1)
    if name == "KernelFisher":
        return estimator("KernelFisherDiscriminant", 1, random_state=seed)
    return estimator(name + kind, 1, random_state=seed)


def fit_split(name, table, folder, seed):
    """Return the fitted model, its CPU seconds, and the test rows."""
    frame = pd.read_csv(Path(folder, "tables", f"{table}.csv.gz"))
    X, y, classifies = frame.iloc[:, :-1], frame.iloc[:, -1], table in CLASSIFICATION
    words = list(X.select_dtypes(exclude=["number", "bool"]))
    if name in PEERS:  # Neither takes text with missing cells.
        X = X.assign(**{it: X[it].fillna("missing").astype("category") for it in words})
    X, X_test, y, y_test = train_test_split(
        X, y, test_size=0.25, random_state=seed, stratify=y if classifies else None
    )
    model = make_model(name, classifies, seed, words)
    start = time.process_time()
    model.fit(X, y)
    return model, time.process_time() - start, X_test, y_test


def evaluate(name, table, folder, seeds):
    """Return the mean test loss and the mean seconds of a fit."""
    runs = []
    for seed in range(seeds):
        model, seconds, X, y = fit_split(name, table, folder, seed)
        if table in CLASSIFICATION:
            chances = model.predict_proba(X).astype(float)
            loss = log_loss(y, chances / chances.sum(axis=1, keepdims=True))
        else:
            loss = root_mean_squared_error(y, model.predict(X))
        runs.append((loss, seconds))
    return np.mean(runs, axis=0)


def report_losses(family, tables, folder, seeds, with_peers):
    """Print the losses and times, and return the family's ratios to CatBoost's, if it ran."""
    names = [family, "constant", *(PEERS if with_peers else [])]
    print(f"{'':<14}" + "".join(f"{name:>12} seconds" for name in names))
    figures = {}
    for table in tables:
        if family == "KernelFisher" and table not in CLASSIFICATION:
            continue
        figures[table] = np.array([evaluate(name, table, folder, seeds) for name in names])
        cells = "".join(f"{loss:12.5g}{seconds:8.2f}" for loss, seconds in figures[table])
        print(f"{table:<14}{cells}", flush=True)
    losses, seconds = np.moveaxis([*figures.values()], 2, 0)
    found = {"worst loss over a constant's": max(losses[:, 0] / losses[:, 1])}
    if not with_peers:
        return found
    ratios = dict(zip(figures, losses[:, 0] / losses[:, -1], strict=True))
    if blind := [ratio for table, ratio in ratios.items() if table not in SHAPING]:
        print(f"  on the {len(blind)} tables that shaped no rule: {geometric_mean(blind):.3f}")
    return found | {
        "mean loss over CatBoost's": geometric_mean(ratios.values()),
        "worst loss over CatBoost's": max(ratios.values()),
        "time over CatBoost's": seconds[:, 0].sum() / seconds[:, -1].sum(),
    }


def report_coverage(family, tables, folder, seeds):
    """Print the share of test targets in their 90% intervals: of all, and by thirds of width."""
    for table in (it for it in tables if it not in CLASSIFICATION):
        shares = []
        for seed in range(seeds):
            model, _, X, y = fit_split(family, table, folder, seed)
            low, high = model.predict_interval(X).T
            inside = (low <= y.to_numpy()) & (y.to_numpy() <= high)
            thirds = np.array_split(np.argsort(high - low, kind="stable"), 3)
            shares.append([inside.mean(), *(inside[rows].mean() for rows in thirds)])
        print(f"{table:<14}" + "".join(f"{it:8.3f}" for it in np.mean(shares, axis=0)), flush=True)
