"""One saved model of each kind, with inputs and its answers. Every later version must load them.

`pickles` holds a pickle of each kind, and of each stream after three calls, from the first release.
Never write these files again. To add a kind: ``PYTHONPATH=tests:tests/python python -m golden``.
"""

import pickle
from pathlib import Path

import numpy as np

import ncfast

FOLDER = Path(__file__).parent
KINDS = sorted(path.stem for path in FOLDER.glob("*.safetensors"))
PICKLES = sorted(path.stem for path in FOLDER.glob("pickles/*.pickle"))


def _with_answers(model, path):
    arrays = dict(np.load(path.with_suffix(".npz")))
    return model, arrays.pop("X"), arrays.pop("y"), arrays


def read(kind):
    """Return the model, X, y, and the stored answers by method."""
    path = FOLDER / f"{kind}.safetensors"
    return _with_answers(ncfast.load(path), path)


def unpickle(name):
    """The same for a pickle."""
    path = FOLDER / "pickles" / f"{name}.pickle"
    return _with_answers(pickle.loads(path.read_bytes()), path)


def _arguments(model, X, y):
    return (y, X) if isinstance(model, ncfast.NARX) else (X, y)


def fit(model, X, y):
    return model.fit(*_arguments(model, X, y))


def answer(model, method, X, y):
    inputs = (y, X) if isinstance(model, ncfast.NARX) else (X,)
    return np.asarray(getattr(model, method)(*inputs))
