"""Test error with no arguments on raw tables, beside scikit-learn's models on scaled ones.

The error is the share of wrong labels, or the RMSE over the spread of the test targets. On the
borehole function it is the plain RMSE against the true values at fresh points. `--messy` runs the
business tables beside boosted trees instead.
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from statistics import geometric_mean

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import messy
import real_data
from ncfast.bench.options import positive
from ncfast.bench.problems import error_rate
from ncfast.bench.workload import estimator

CLASSIFICATION = ["letter", "vowel", "sonar", "lvq_pak"]
TABLES = [*CLASSIFICATION, "concrete", "airfoil", "kin8nm", "california_housing"]

MESSY_FAMILIES = ["MLP", "RBF", "Committee", "Boosting", "MixtureOfExperts", "KernelFisher"]
MESSY_GOALS = [1.02, 0.99, 1.1, 0.125]


@dataclass(frozen=True)
class Family:
    """A family's peers, its goals as ratios to them, and its borehole problem and goal."""

    classifier: type
    regressor: type
    worst_ratio: float
    time_ratio: float
    borehole_rows: int
    borehole_noise: float
    borehole_rmse: float
    mean_ratio: float


FAMILIES = {
    "MLP": Family(
        MLPClassifier,
        MLPRegressor,
        worst_ratio=1.15,
        time_ratio=0.5,
        borehole_rows=500,
        borehole_noise=0,
        borehole_rmse=0.15,
        mean_ratio=0.77,
    ),
    "RBF": Family(
        SVC,
        SVR,
        worst_ratio=1.25,
        time_ratio=2,
        borehole_rows=200,
        borehole_noise=1,
        borehole_rmse=1.7,
        mean_ratio=0.84,
    ),
}


def make_model(side, family, classifies, seed, threads):
    """Return ncfast's estimator, or its peer with scaled inputs and targets."""
    if side == "ncfast":
        kind = "Classifier" if classifies else "Regressor"
        return estimator(family + kind, threads, random_state=seed)
    peer = FAMILIES[family].classifier() if classifies else FAMILIES[family].regressor()
    if "random_state" in peer.get_params():
        peer.set_params(random_state=seed)
    peer = make_pipeline(StandardScaler(), peer)
    return peer if classifies else TransformedTargetRegressor(peer, transformer=StandardScaler())


def make_split(table, family, folder, seed):
    """Return the rows of a table, or a fresh sample of the borehole function."""
    if table != "borehole":
        return real_data.split(real_data.load(folder, table), seed)
    rng, problem = np.random.default_rng(seed), FAMILIES[family]
    X, y = real_data.borehole(problem.borehole_rows, rng)
    X_test, y_test = real_data.borehole(5000, rng)
    return real_data.Split(X, X_test, rng.normal(y, problem.borehole_noise), y_test)


def evaluate(side, family, table, options):
    """Return the mean test error and the mean seconds of a fit."""
    classifies, runs = table in CLASSIFICATION, []
    for seed in range(options.seeds or (5 if table == "borehole" else 3)):
        rows = make_split(table, family, options.folder, seed)
        model = make_model(side, family, classifies, seed, options.threads)
        start = time.perf_counter()
        model.fit(rows.X_train, rows.y_train)
        seconds = time.perf_counter() - start
        metric = error_rate if classifies else root_mean_squared_error
        unit = 1 if classifies or table == "borehole" else rows.y_test.std()
        runs.append((metric(rows.y_test, model.predict(rows.X_test)) / unit, seconds))
    return np.mean(runs, axis=0)


def show_goal(name, value, limit):
    """Print a figure beside its upper limit."""
    print(f"  {name} {value:.3g}, goal at most {limit}: {'met' if value <= limit else 'NOT MET'}")


def report(family, options):
    """Print a family's errors and times, then how they stand against its goals."""
    sides = [options.only] if options.only else ["ncfast", "peers"]
    print(f"{family:<20}" + "".join(f"{side:>10} seconds" for side in sides))
    figures, goals = {}, FAMILIES[family]
    for table in options.tables:
        figures[table] = [evaluate(side, family, table, options) for side in sides]
        cells = "".join(f"{error:10.4f}{seconds:8.2f}" for error, seconds in figures[table])
        print(f"{table:<20}{cells}", flush=True)
    borehole = figures.pop("borehole", None)
    if borehole and "ncfast" in sides:
        show_goal("borehole RMSE", borehole[0][0], goals.borehole_rmse)
    if figures and not options.only:
        (errors, seconds), (peer_errors, peer_seconds) = np.moveaxis([*figures.values()], 0, -1)
        show_goal("mean error ratio", geometric_mean(errors / peer_errors), goals.mean_ratio)
        show_goal("worst error ratio", max(errors / peer_errors), goals.worst_ratio)
        show_goal("time ratio", seconds.sum() / peer_seconds.sum(), goals.time_ratio)


def report_messy(options):
    """Print a family's losses on the business tables, or its intervals' coverage."""
    family, tables = options.family or "MLP", options.tables or messy.TABLES
    if options.intervals:
        return messy.report_coverage(family, tables, options.folder, options.seeds or 10)
    with_peers = options.only != "ncfast"
    found = messy.report_losses(family, tables, options.folder, options.seeds or 1, with_peers)
    for (name, value), limit in zip(found.items(), MESSY_GOALS, strict=False):
        show_goal(name, value, limit)


def main():
    """Run the chosen families on the chosen tables."""
    parser, tables = argparse.ArgumentParser(description=__doc__), [*TABLES, "borehole"]
    parser.add_argument("folder", help="the folder of .npz data sets")
    parser.add_argument("--family", choices=MESSY_FAMILIES, help="on clean tables, MLP or RBF")
    parser.add_argument("--messy", action="store_true", help="the tables in FOLDER/tables")
    parser.add_argument("--intervals", action="store_true", help="with --messy: 90%% coverage")
    parser.add_argument("--tables", nargs="+", choices=[*tables, *messy.TABLES])
    parser.add_argument("--only", choices=["ncfast", "peers"], help="run one side alone")
    parser.add_argument("--seeds", type=positive, help="default: 3, and 5 for borehole")
    parser.add_argument("--threads", type=positive, help="ncfast's threads (default: all)")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn")
    if options.messy:
        return report_messy(options)
    options.tables = options.tables or tables
    for family in [options.family] if options.family else FAMILIES:
        report(family, options)


if __name__ == "__main__":
    main()
