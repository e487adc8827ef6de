"""Default sequence classifiers on recordings: test accuracy, and CPU seconds to fit and predict.

    python bench/recordings.py FOLDER [NAME ...] [--seeds N] [--minirocket]

FOLDER holds one NAME.npz for each set, with `X_train` and `X_test` of shape (sequences, steps,
features), `y_train` and `y_test`. The manual's figures are for eight sets of the UCR archive, with
its own splits. `--minirocket` adds that peer, and needs aeon.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import ncfast


class MiniRocket:
    """aeon puts the features before the steps."""

    def __init__(self, random_state, n_threads):
        from aeon.classification.convolution_based import MiniRocketClassifier

        self.model = MiniRocketClassifier(random_state=random_state, n_jobs=n_threads)

    def fit(self, X, y):
        self.model.fit(X.swapaxes(1, 2), y)
        return self

    def predict(self, X):
        return self.model.predict(X.swapaxes(1, 2))


def measure(kind, data, seed):
    start = time.process_time()
    model = kind(random_state=seed, n_threads=1).fit(data["X_train"], data["y_train"])
    accuracy = np.mean(model.predict(data["X_test"]) == data["y_test"])
    return accuracy, time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="by default, every set in the folder")
    parser.add_argument("--seeds", type=int, default=1, help="report the mean of so many fits")
    parser.add_argument("--minirocket", action="store_true")
    arguments = parser.parse_args()
    names = arguments.names or sorted(path.stem for path in arguments.folder.glob("*.npz"))
    if not names:
        parser.error(f"there is no .npz file in {arguments.folder}")
    sets = [dict(np.load(arguments.folder / f"{name}.npz")) for name in names]

    kinds = [ncfast.TDNNClassifier, ncfast.RNNClassifier]
    if arguments.minirocket:
        measure(MiniRocket, sets[0], 0)  # Its first call compiles it.
        kinds.append(MiniRocket)
    print(f"| | {' | '.join(names)} | Mean | CPU s |\n{'|---' * (len(names) + 3)}|")
    for kind in kinds:
        runs = [[measure(kind, data, seed) for data in sets] for seed in range(arguments.seeds)]
        accuracies, seconds = np.mean(runs, axis=0).T
        cells = [f"{accuracy:.3f}" for accuracy in (*accuracies, accuracies.mean())]
        print(f"| {kind.__name__} | {' | '.join(cells)} | {seconds.sum():.1f} |", flush=True)


if __name__ == "__main__":
    main()
