"""Kohonen's self-organising map."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias, TypeVar, cast

import numpy as np

from ncfast import _core
from ncfast._base.declare import as_parameter, fitted, option
from ncfast._base.estimator import Estimator, Iterative
from ncfast._base.supervised import ProbabilisticClassifier, Regressor
from ncfast._base.tabular import VALUES, WINNERS, Tabular, Transformer, Unsupervised, lazy_for_dask
from ncfast._input.arguments import as_count
from ncfast._input.arrays import Array, Data, read_table
from ncfast._input.labels import as_labels, require_whole

Core: TypeAlias = "_core.SOM"
AnyCore = TypeVar("AnyCore", bound="_core.RowModel")
SupervisedCore = TypeVar("SupervisedCore", "_core.SOMClassifier", "_core.SOMRegressor")


def _structure(name: str) -> fitted[Core, Any]:
    return fitted[Core, Any](lambda core: as_parameter(core.structure()[name]))


class _Map(Tabular[AnyCore], Iterative[AnyCore]):
    shape: Sequence[int] | int | str = option(kw_only=False)
    topology: str | Data = option()
    toroidal: bool = option()
    algorithm: str = option()
    neighborhood: str = option()
    init: str | Data = option()
    sigma: Sequence[float] | float | str = option()
    learning_rate: Sequence[float] | float | str = option()
    decay: str = option()
    decay_passes: int | str = option()
    shuffle: bool = option()
    standardize: bool | str = option()  # type: ignore[assignment]
    feature_weights: Data = option()
    layers: Sequence[int] | Array | None = option()


class SOM(Transformer[Core], Unsupervised[Core], _Map[Core], kind="SOM"):
    """A self-organising map: prototypes on a lattice, with similar ones side by side.

    NaN is a missing value. Unit `r * columns + c` lies in row `r` and column `c`, and `transform`
    gives the position of each row's unit, (rows, 2).

    Parameters
    ----------
    shape : (rows, columns), int or "auto"
        An integer gives a chain. "auto" gives about 5 sqrt(rows of X) units, at most 1,024.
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
    standardize : bool or "auto"
        Measure distances in standard deviations of each feature. "auto" does so if the columns are
        plainly in different units, and not for pixels or spectra.
    layers : sequence of int, optional
        The sizes of groups of consecutive columns. Each group counts alike, whatever its width.
    feature_weights : array, optional
        Factors on the squared differences: one for each feature or, with `layers`, for each layer.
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

    metric: str = option()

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

    def score_samples(self, X: Data) -> Array:
        """Minus each row's distance to its unit, so low for an outlier; NaN if it is all NaN."""
        return self._respond(VALUES, X)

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

    def cluster_units(self, n_clusters: int | Sequence[int], method: str = "populations") -> Array:
        """Group similar units, (units,). `som.map_units(X, clusters)` then clusters the rows.

        Parameters
        ----------
        n_clusters : int or sequence of int
            Of several, such as `range(2, 10)`, the one with the widest silhouette is taken.
        method : {"populations", "average", "ward"}
            The linkage. "populations" is average linkage in which units that won few rows join
            their neighbours early. "ward" prefers clusters with like numbers of rows.
        """
        given: Any = n_clusters if np.ndim(n_clusters) else [n_clusters]
        counts = [as_count(count, "n_clusters") for count in given]
        return self._fitted_core().cluster_units(counts, {"method": method}).ravel()

    @lazy_for_dask
    def map_units(self, X: Data, values: Data) -> Array:
        """Give each row of `X` the one of `values` (units, ...) that belongs to its unit.

        A row that is all NaN gets NaN, which makes whole numbers floats, or None among texts.
        """
        units, values = self.predict(X), np.asarray(values)
        if values.shape[:1] != self.positions_.shape[:1]:
            raise ValueError(
                f"values has shape {values.shape}, but the map has {len(self.positions_)} units"
            )
        mapped: Array = values[units]
        if (units < 0).any():
            numeric = values.dtype.kind in "biuf"
            mapped = mapped.astype(float if numeric else object)
            mapped[units < 0] = np.nan if numeric else None
        return mapped

    @lazy_for_dask
    def impute(self, X: Data) -> Array:
        """`X` as float64, with each NaN taken from the unit nearest to its row's known cells.

        A row with no known cell gets the mean.
        """
        core, cells = self._core_for(X), read_table(X)
        return self._levels.decode(core.impute(self._levels.encode(cells)), cells)


class _SupervisedMap(_Map[SupervisedCore]):
    target_weight: float = option()

    som_ = fitted[SupervisedCore, SOM](lambda core: cast(SOM, Estimator._from_core(core.som())))
    unit_values_ = fitted[SupervisedCore, Array](lambda core: core.unit_values())


class SOMClassifier(
    ProbabilisticClassifier["_core.SOMClassifier"],
    _SupervisedMap["_core.SOMClassifier"],
    kind="SOMClassifier",
):
    """A map that is organised by the inputs and the classes together. NaN is a missing value.

    A row's probabilities are the classes' shares in the units nearest to its inputs.

    Parameters
    ----------
    target_weight : float in [0, 1)
        The classes' share of the variance by which the map is organised. At 0 it is a plain map
        with labelled units.

    Attributes
    ----------
    som_ : SOM
        The map of the inputs, for its codebook, hits and clusters.
    unit_values_ : ndarray of shape (units, classes)
        Each class's share in each unit.
    classes_, n_iter_, loss_curve_, converged_, stop_reason_

    Notes
    -----
    The other parameters are those of `SOM`. The metric is Euclidean, and `init` is not an array.
    """


class SOMRegressor(
    Regressor["_core.SOMRegressor"], _SupervisedMap["_core.SOMRegressor"], kind="SOMRegressor"
):
    """A map that is organised by the inputs and the targets together. NaN is a missing value.

    A row's prediction is a mean of the targets in the units nearest to its inputs. The parameters
    and attributes are those of `SOMClassifier`, with `unit_values_` (units, targets) in raw units.
    """
