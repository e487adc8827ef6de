"""Kohonen's self-organising map."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from ncfast import _core
from ncfast._base.declare import as_parameter, fitted, option
from ncfast._base.estimator import Iterative
from ncfast._base.tabular import WINNERS, Transformer, Unsupervised, lazy_for_dask
from ncfast._input.arguments import as_count
from ncfast._input.arrays import Array, Data, read_table
from ncfast._input.labels import as_labels, require_whole

Core: TypeAlias = "_core.SOM"


def _structure(name: str) -> fitted[Core, Any]:
    return fitted[Core, Any](lambda core: as_parameter(core.structure()[name]))


class SOM(Transformer[Core], Unsupervised[Core], Iterative[Core], kind="SOM"):
    """A self-organising map: prototypes on a lattice, with similar ones side by side.

    NaN is a missing value. Unit `r * columns + c` lies in row `r` and column `c`, and `transform`
    gives the position of each row's unit, (rows, 2).

    Parameters
    ----------
    shape : (rows, columns), int or "auto"
        An integer gives a chain. "auto" gives about 5 sqrt(rows of X) units, at most 2,500.
    topology : {"hexagonal", "rectangular"} or array of shape (units, units)
        An array is the adjacency matrix of a graph, on which distance is the number of links.
    toroidal : bool
        Join opposite edges. A hexagonal torus needs an even number of rows.
    algorithm : {"batch", "online"}
        The rule of `fit`. `partial_fit` always uses the online rule.
    neighborhood : {"gaussian", "bubble"}
        At lattice distance d: exp(-d² / 2 sigma²), or 1 for d <= sigma.
    metric : {"euclidean", "dot", "cosine", "manhattan"}
        How the winner is chosen.
    init : {"pca", "random"} or array of shape (units, features)
        The plane of the two principal axes, random rows, or a codebook in the user's units.
    sigma, learning_rate : (start, end), float or "auto"
        The radius, and the online rule's rate in (0, 1].
    decay : {"exponential", "linear", "inverse"}
        How both go from start to end.
    decay_passes : int or "auto"
        The passes, or calls of `partial_fit`, that this takes. "auto" is `max_iter` if that is
        given, and else chosen from the data.
    shuffle : bool
        Whether the online rule takes the rows in a new random order in each pass.
    tol : float or "auto"
        After the schedule, stop once a pass moves the units by at most `tol` times the spread of
        the data. "auto" is 1e-3.
    standardize : bool
        Measure distances in standard deviations of each feature. Off by default: turn it on when
        the columns have different units.
    max_iter, n_iter_no_change, max_time, n_init, warm_start, callback
        Limits, restarts and reporting, as for every iterative fit.
    random_state, n_threads, dtype, verbose
        As for every estimator.

    Attributes
    ----------
    codebook_ : ndarray of shape (units, features)
        In the user's units.
    positions_ : ndarray of shape (units, 2)
        x and y, with neighbours 1 apart.
    edges_ : ndarray of shape (links, 2)
        Each pair of neighbouring units, once.
    shape_, topology_, sigma_, learning_rate_
        What was used. A graph has the shape (1, units) and the topology "graph".
    n_iter_, loss_curve_, converged_, stop_reason_
        The loss is the mean distance to the winner during each pass, squared if Euclidean.
    """

    shape: Sequence[int] | int | str = option(kw_only=False)
    topology: str | Data = option()
    toroidal: bool = option()
    algorithm: str = option()
    neighborhood: str = option()
    metric: str = option()
    init: str | Data = option()
    sigma: Sequence[float] | float | str = option()
    learning_rate: Sequence[float] | float | str = option()
    decay: str = option()
    decay_passes: int | str = option()
    shuffle: bool = option()

    codebook_ = fitted[Core, Array](lambda core: core.codebook())
    positions_ = fitted[Core, Array](lambda core: core.positions())
    edges_ = fitted[Core, Array](lambda core: core.edges())
    shape_ = _structure("shape")
    topology_ = _structure("topology")
    sigma_ = _structure("sigma")
    learning_rate_ = _structure("learning_rate")

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Organise the map on `X` (rows, features). `y` is ignored."""
        return self._fit_inputs(X, sample_weight)

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Make one online pass over these rows, going on along the schedule."""
        return self._fit_inputs(X, sample_weight, partial=True)

    def predict(self, X: Data) -> Array:
        """The nearest unit of each row of `X` (rows, features); -1 for a row that is all NaN."""
        return self._respond(WINNERS, X)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the quantization error."""
        return -self.quantization_error(X, sample_weight)

    def quantization_error(self, X: Data, sample_weight: Data = None) -> float:
        """The mean distance from a row of `X` to its nearest unit."""
        return self._core_for(X).quantization_error(*self._weighted_table(X, sample_weight))

    def topographic_error(self, X: Data, sample_weight: Data = None) -> float:
        """The share of the rows of `X` whose two nearest units are not neighbours."""
        return self._core_for(X).topographic_error(*self._weighted_table(X, sample_weight))

    def u_matrix(self) -> Array:
        """Each unit's mean Euclidean distance to its neighbours, in the map's shape."""
        return self._fitted_core().u_matrix()

    def hits(self, X: Data) -> Array:
        """How many rows of `X` each unit wins, in the map's shape."""
        return self._core_for(X).hits(self._table(X))

    def label_units(self, X: Data, y: Data, sample_weight: Data = None) -> Array:
        """The commonest of the labels `y` (rows,) among each unit's rows, (units,).

        A unit that wins no row takes the label of the nearest unit that does, so
        `som.label_units(X, y)[som.predict(X_new)]` classifies.
        """
        core, (table, weights) = self._core_for(X), self._weighted_table(X, sample_weight)
        classes, codes = np.unique(require_whole(as_labels(y), "y"), return_inverse=True)
        labels: Array = classes[core.label_units(table, codes, weights).ravel()]
        return labels

    def cluster_units(self, n_clusters: int) -> Array:
        """Group similar units by average linkage, (units,).

        `som.cluster_units(k)[som.predict(X)]` then clusters the rows.
        """
        return self._fitted_core().cluster_units(as_count(n_clusters, "n_clusters")).ravel()

    @lazy_for_dask
    def impute(self, X: Data) -> Array:
        """`X` as float64, with each NaN taken from its row's unit, or the mean if it has none."""
        core, cells = self._core_for(X), read_table(X)
        return self._levels.decode(core.impute(self._levels.encode(cells)), cells)
