"""Networks of McCulloch-Pitts units."""

from typing import Any, Self, TypeAlias

import numpy as np

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Seed, draw_seed
from ncfast._base.supervised import Regressor
from ncfast._base.tabular import lazy_for_dask
from ncfast._input.arguments import as_real
from ncfast._input.arrays import Array, Data, as_numbers, compute_dtype

Core: TypeAlias = "_core.ThresholdNetwork"


def _per_row(outputs: Array) -> Array:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


def _layer(weights: Data, thresholds: Data) -> _core.ThresholdLayer:
    matrix, vector = as_numbers(weights, "weights"), as_numbers(thresholds, "thresholds")
    if matrix.ndim not in (1, 2) or vector.ndim > 1:
        raise ValueError(
            "each layer needs weights of shape (inputs, units) and thresholds of shape (units,); "
            f"got {matrix.shape} and {vector.shape}"
        )
    return _core.ThresholdLayer(matrix, vector.ravel())


class ThresholdNetwork(Regressor[Core], kind="ThresholdNetwork"):
    """Layers of McCulloch-Pitts units, which give 1 when their net input reaches their threshold.

    Give the layers, and the network is ready: `ThresholdNetwork([1, 1], 1.5)` is AND. Or build one
    with `from_truth_table`, or with `fit`, which is the same.

    Parameters
    ----------
    weights : list of arrays of shape (inputs, units), optional
        One for each layer. A vector stands for a single unit.
    thresholds : list of arrays of shape (units,), optional
        One for each layer. With a plain number, `weights` is the vector of a single unit.
    random_state, n_threads, dtype, verbose
        As for every estimator. Inputs are never scaled, whatever `standardize` is.

    Attributes
    ----------
    weights_, thresholds_ : list of ndarray
    n_layers_ : int
    """

    weights: Data = option(default=None, kw_only=False)
    thresholds: Data = option(default=None, kw_only=False)

    weights_ = fitted[Core, list[Array]](lambda core: [layer.weights for layer in core.layers()])
    thresholds_ = fitted[Core, list[Array]](
        lambda core: [layer.thresholds.ravel() for layer in core.layers()]
    )
    n_layers_ = fitted[Core, int](lambda core: len(core.layers()))

    @classmethod
    def from_truth_table(cls, inputs: Data, outputs: Data) -> Self:
        """A network that gives `outputs` (rows,) or (rows, outputs) for `inputs` (rows, inputs).

        Both hold zeros and ones; rows that are left out may give anything. The network has one
        layer exactly when every output is linearly separable, and otherwise two.
        """
        return cls().fit(inputs, outputs)

    def predict(self, X: Data) -> Array:
        """The outputs, 0 or 1, for `X` (rows, inputs): (rows,) for one, else (rows, outputs)."""
        return super().predict(X).astype(int)

    def sample(self, X: Data, noise: float, random_state: Seed = None) -> Array:
        """As `predict`, with normal noise of standard deviation `noise` on every threshold.

        The noise is drawn anew for each row, from `random_state` or else the estimator's own.
        """
        seed = draw_seed(self.random_state if random_state is None else random_state)
        outputs = self._core_for(X).sample(self._table(X), as_real(noise, "noise"), seed)
        return _per_row(outputs).astype(int)

    @lazy_for_dask
    def firing_rate(self, X: Data, noise: float) -> Array:
        """The outputs' rates under that noise: a sigmoid, the normal distribution function.

        For one layer this is the mean of `sample`. Later layers take rates as their inputs.
        """
        return _per_row(self._core_for(X).firing_rate(self._table(X), as_real(noise, "noise")))

    def set_params(self, **params: Any) -> Self:
        """Set parameters. New weights or thresholds replace a fitted or loaded network."""
        if any(params.get(name) is not None for name in ("weights", "thresholds")):
            self._model = None
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None or self.weights is not None

    def _fitted_core(self) -> Core:
        if self._model is not None or (self.weights is None and self.thresholds is None):
            return super()._fitted_core()
        if self.weights is None or self.thresholds is None:
            raise ValueError("weights and thresholds must be given together")
        single = not np.iterable(self.thresholds)
        weights, thresholds = ([it] if single else it for it in (self.weights, self.thresholds))
        if not hasattr(weights, "__len__"):
            raise ValueError(f"weights must be a list of arrays, one a layer; got {weights!r}")
        if len(weights) != len(thresholds):
            raise ValueError(
                f"weights has {len(weights)} layers, but thresholds has {len(thresholds)}"
            )
        core = self._new_core(compute_dtype(self.dtype, np.dtype(float)))
        core.set_layers(list(map(_layer, weights, thresholds)))
        return core
