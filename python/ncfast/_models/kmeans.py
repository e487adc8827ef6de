"""k-means clustering."""

from typing import Any, Self, TypeAlias

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Iterative
from ncfast._base.sklearn import ClusterMixin
from ncfast._base.tabular import WINNERS, Transformer, Unsupervised
from ncfast._input.arrays import Array, Data, is_lazy

Core: TypeAlias = "_core.KMeans"


def _labels(core: Core) -> Array:
    labels: Array = core.cluster_labels().ravel()
    if labels.size == 0:
        raise AttributeError("a fit on a Dask array keeps no labels_; predict(X) gives them lazily")
    return labels


class KMeans(ClusterMixin, Transformer[Core], Unsupervised[Core], Iterative[Core], kind="KMeans"):
    """k-means clustering by Lloyd's algorithm, with scikit-learn's parameters.

    `transform` gives the distance to each centre, (rows, n_clusters).

    Parameters
    ----------
    n_clusters : int
    init : {"k-means++", "random"} or array of shape (n_clusters, features)
    n_init : int or "auto"
        Runs from different starts. "auto" is 10 for `init="random"`, and else 1.
    max_iter : int or "auto"
        "auto" is 300.
    tol : float or "auto"
        Stop once the centres' squared moves sum to at most `tol` times the mean variance of a
        feature. "auto" is 1e-4.
    standardize : bool
        Measure distances in standard deviations of each feature. Off by default.
    algorithm, copy_x
        Accepted for scikit-learn's sake. Distance bounds are used where they pay, and `X` is
        neither copied nor changed.
    n_iter_no_change, max_time, warm_start, callback, random_state, n_threads, dtype, verbose
        As for every iterative fit.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, features)
        In the user's units, as float64.
    labels_ : ndarray of shape (rows,)
        The cluster of each row of the last fit, unless that was on a Dask array.
    inertia_ : float
        The weighted sum of squared distances from those rows to their centres.
    n_iter_, loss_curve_, converged_, stop_reason_
        The loss is the mean squared distance after each pass.
    """

    n_clusters: int = option(kw_only=False)
    init: str | Data = option()
    algorithm: str = option(default="lloyd")
    copy_x: bool = option(default=True)

    cluster_centers_ = fitted[Core, Array](lambda core: core.centers())
    labels_ = fitted[Core, Array](_labels)
    inertia_ = fitted[Core, float](lambda core: core.inertia())

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Cluster the rows of `X` (rows, features). `y` is ignored."""
        return self._fit_inputs(X, sample_weight)

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Move each centre to the mean of all the rows that it has won, these included."""
        return self._fit_inputs(X, sample_weight, partial=True)

    def predict(self, X: Data) -> Array:
        """The nearest centre of each row of `X` (rows, features)."""
        return self._respond(WINNERS, X)

    def fit_predict(self, X: Data, y: Data = None, sample_weight: Data = None) -> Array:
        """Fit, and return the cluster of each row."""
        self.fit(X, sample_weight=sample_weight)
        return self.predict(X) if is_lazy(X) else self.labels_.copy()

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the weighted sum of squared distances from the rows of `X` to their centres."""
        return -self._core_for(X).inertia_of(*self._weighted_table(X, sample_weight))

    def _settings(self, dtype: str) -> dict[str, Any]:
        if self.algorithm not in ("lloyd", "elkan"):
            raise ValueError(f"algorithm must be 'lloyd' or 'elkan'; got {self.algorithm!r}")
        return super()._settings(dtype)

    @classmethod
    def _adopt(cls, source: Any) -> Any:
        shared = cls._parameters_shared_with(source)
        if callable(source.init):
            del shared["init"]
        model = cls(**shared)
        core = model._configured(model._new_core(source.cluster_centers_.dtype.name))
        core.adopt(source.cluster_centers_, source.labels_, source.inertia_)
        model._model = core
        return model
