"""Fits the named cases in a new interpreter, beside other OpenMP libraries and across a fork.

Run as ``python -m faults.fresh_process before|after NAME...``, for the other libraries to be
loaded before or after ncfast. Prints a line for each stage that a case gets through.
"""

import os
import signal
import sys
from importlib.util import find_spec

import numpy as np

_SECONDS_UNTIL_HUNG = 60


def _use_other_libraries():
    from sklearn.cluster import KMeans

    KMeans(3, n_init=1).fit(np.random.default_rng(0).normal(size=(2000, 4)))
    if find_spec("torch"):  # Too large to require for one test.
        import torch

        torch.ones(300, 300).exp().sum()


def _keeps_denormals():
    return np.float64(1e-310) * 0.5 > 0


def _fit_all(cases, stage):
    for case in cases:
        signal.alarm(_SECONDS_UNTIL_HUNG)
        X, y = case.sample(1501, 37)
        case.answers(case.fit(X, y, n_threads=2, **case.threaded), X, y)
        print(
            case.name, stage, "keeps" if _keeps_denormals() else "flushes", "denormals", flush=True
        )


def main(order, *names):
    if order == "before":
        _use_other_libraries()
    from .cases import ALL

    assert _keeps_denormals(), "importing ncfast flushes denormals"
    if order == "after":
        _use_other_libraries()
    cases = [case for case in ALL if case.name in names]
    _fit_all(cases, "parent")
    signal.alarm(0)
    if os.fork():
        print("the child ends with", os.wait()[1], flush=True)
    else:
        _fit_all(cases, "child")


if __name__ == "__main__":
    main(*sys.argv[1:])
