"""Gaussian mixtures, and the classifier that has one for each class."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias, TypeVar, cast

import numpy as np
from scipy import sparse

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Iterative, draw_seed
from ncfast._base.per_class import PerClass
from ncfast._base.sklearn import DensityMixin
from ncfast._base.supervised import ProbabilisticClassifier
from ncfast._base.tabular import (
    PROBABILITIES,
    SCORES,
    VALUES,
    WINNERS,
    Tabular,
    Unsupervised,
    lazy_for_dask,
)
from ncfast._input.arguments import as_count, as_threads
from ncfast._input.arrays import Array, Data, as_numbers
from ncfast._input.columns import as_names, places_of, require_names
from ncfast._input.frames import is_pandas

MixtureCore: TypeAlias = "_core.GaussianMixture"
ClassifierCore: TypeAlias = "_core.GaussianMixtureClassifier"
Core = TypeVar("Core", bound="_core.RowModel")


def _shaped(values: Array, covariance_type: str) -> Array:
    """Covariances or precisions, from the core's matrix to scikit-learn's shape."""
    if covariance_type not in ("tied", "diag", "spherical"):
        features = round(values.shape[1] ** 0.5)
        return values.reshape(-1, features, features) if features**2 == values.shape[1] else values
    return values.ravel() if covariance_type == "spherical" else values


def _covariances(parameters: dict[str, Any]) -> Array:
    return _shaped(parameters["covariances"], parameters["covariance_type"])


def _like_covariances(core: MixtureCore, values: Array) -> Array:
    return _shaped(values, core.parameters()["covariance_type"])


def _dense(X: Data) -> Data:
    """scikit-learn's contract lets only a classifier have both sparse input and `predict_proba`."""
    return as_numbers(X, "X") if sparse.issparse(X) else X  # That refuses it.


class _Mixture(Tabular[Core], Iterative[Core]):
    n_components: int | Sequence[int] = option(kw_only=False)
    covariance_type: str | None = option()
    init_params: str = option()


class GaussianMixture(
    DensityMixin,
    _Mixture[MixtureCore],
    Unsupervised[MixtureCore],
    kind="GaussianMixture",
):
    """A mixture of Gaussians trained by EM, with sample weights and missing values.

    NaN marks a missing value, which every method integrates out. The parameters of scikit-learn's
    `GaussianMixture` all work.

    Parameters
    ----------
    n_components : int or sequence of int
        Given several sizes, such as `range(1, 9)`, the one with the lowest BIC is kept;
        under "auto" a larger size must be clearly better.
    covariance_type : {"full", "tied", "diag", "spherical", "auto"}, three letters or None
        Letters such as "VVE" are mclust's constraints on volume, shape and orientation, and "auto"
        chooses among all 14 by BIC. Both give full matrices. None is "auto" for several sizes, and
        "full" for one.
    reg_covar : float
        Added to each variance, as a share of the feature's variance within the starting clusters.
        With `standardize=False` it is in the data's units.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}
        "kmeans" clusters the scaled, the raw and the whitened rows, and keeps the likeliest start.
    weights_init, means_init, precisions_init : array, optional
        Parts of the start, shaped like `weights_`, `means_` and `precisions_`.
    max_iter, tol, n_iter_no_change, max_time, n_init, warm_start, callback
        As for every iterative fit. By default it stops when ten passes together gain less than
        1e-7 of the loss, or after 1,000 passes, and it extrapolates when EM creeps. A given `tol`
        means plain EM.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator. Spherical components use one scale for all the features.
    verbose_interval : int
        Has no effect: `verbose` shows a progress bar.

    Attributes
    ----------
    n_components_ : int
    covariance_type_ : str
        What was used: under "auto", the letters that were chosen.
    weights_ : ndarray of shape (components,)
    means_ : ndarray of shape (components, features)
    covariances_, precisions_, precisions_cholesky_ : ndarray
        (components, features, features) if full, (features, features) if tied,
        (components, features) if diagonal, and (components,) if spherical.
    lower_bounds_ : list of float
        The mean log-density of the training rows before each pass; `lower_bound_` is the last.
    bic_path_ : dict
        The BIC of each size that was tried.
    n_iter_, loss_, loss_curve_, converged_, stop_reason_
    """

    reg_covar: float = option()
    weights_init: Data = option()
    means_init: Data = option()
    precisions_init: Data = option()
    verbose_interval: int = option(default=10)

    n_components_ = fitted[MixtureCore, int](lambda core: core.output_size(PROBABILITIES))
    covariance_type_ = fitted[MixtureCore, str](lambda core: core.parameters()["constraints"])
    weights_ = fitted[MixtureCore, Array](lambda core: core.parameters()["weights"])
    means_ = fitted[MixtureCore, Array](lambda core: core.parameters()["means"])
    covariances_ = fitted[MixtureCore, Array](lambda core: _covariances(core.parameters()))
    precisions_ = fitted[MixtureCore, Array](
        lambda core: _like_covariances(core, core.precisions())
    )
    precisions_cholesky_ = fitted[MixtureCore, Array](
        lambda core: _like_covariances(core, core.precisions_cholesky())
    )
    lower_bounds_ = fitted[MixtureCore, list[float]](lambda core: core.lower_bounds())
    lower_bound_ = fitted[MixtureCore, float](lambda core: (core.lower_bounds() or [-np.inf])[-1])
    bic_path_ = fitted[MixtureCore, dict[int, float]](
        lambda core: {int(size): bic for size, bic in core.bic_path().tolist()}
    )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags

    def fit(self, X: Data, y: None = None, sample_weight: Data = None) -> Self:
        """Learn the density of `X` (rows, features). A row that is all NaN is skipped."""
        return self._fit_inputs(_dense(X), sample_weight)

    def partial_fit(self, X: Data, y: None = None, sample_weight: Data = None) -> Self:
        """Take in one batch of a stream, by stepwise EM.

        The model keeps no rows, only the moments of small groups of them. It refits itself to those
        when clusters come late, and during the first 1,000 rows, so components may change places.
        """
        return self._fit_inputs(_dense(X), sample_weight, partial=True)

    def fit_predict(self, X: Data, y: None = None, sample_weight: Data = None) -> Array:
        """Fit, and return the likeliest component of each row."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Data) -> Array:
        """The likeliest component of each row of `X` (rows, features)."""
        return self._respond(WINNERS, X)

    def predict_proba(self, X: Data) -> Array:
        """The components' responsibilities, (rows, components)."""
        return self._respond(PROBABILITIES, X)

    def score_samples(self, X: Data) -> Array:
        """The log-density of each row's observed values, (rows,)."""
        return self._respond(VALUES, X)

    def score(self, X: Data, y: None = None, sample_weight: Data = None) -> float:
        """The mean log-density of the rows that have an observed value."""
        return self._likelihood(X, sample_weight).mean()

    def bic(self, X: Data, sample_weight: Data = None) -> float:
        """The Bayesian information criterion on `X`; lower is better. Weights count as repeats."""
        return self._likelihood(X, sample_weight).bic()

    def aic(self, X: Data, sample_weight: Data = None) -> float:
        """Akaike's information criterion on `X`; lower is better. Weights count as repeats."""
        return self._likelihood(X, sample_weight).aic()

    def sample(self, n_samples: int = 1) -> tuple[Array, Array]:
        """Draw rows (n_samples, features), and return them with their components, in that order."""
        core = self._fitted_core()
        core.set_threads(as_threads(self.n_threads))
        X, components = core.sample(as_count(n_samples, "n_samples"), draw_seed(self.random_state))
        return X, components.ravel()

    @lazy_for_dask
    def impute(self, X: Data) -> Array:
        """A float64 copy of `X`, with each NaN replaced by its expectation given its row."""
        return self._core_for(X).impute(self._table(X))

    def condition(self, columns: Data, values: Data) -> "GaussianMixture":
        """The fitted mixture over the other columns, given the values of some.

        Parameters
        ----------
        columns : int, str or sequence of them
            Column numbers or, after a fit on a frame, names.
        values : float or array of shape (columns,)
        """
        core = self._fitted_core()
        numbers = places_of(columns, core.feature_names, core.n_features)
        if is_pandas(values) and core.feature_names:
            chosen = [core.feature_names[number] for number in numbers]
            require_names(as_names(values.index), chosen, "values")
        given = np.atleast_1d(as_numbers(values, "values"))
        if given.ndim != 1:
            raise ValueError(f"values must have one number for each column; got {given.shape}")
        result = cast(GaussianMixture, self._from_core(core.condition(numbers, given.tolist())))
        return result.set_params(random_state=self.random_state, dtype=self.dtype)

    def _likelihood(self, X: Data, sample_weight: Data) -> _core.Likelihood:
        return self._core_for(X).likelihood(*self._weighted_table(X, sample_weight))

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        parameters = super()._parameters_from(settings, own)
        if (precisions := settings["precisions_init"]) is not None:
            parameters["precisions_init"] = _shaped(precisions, settings["covariance_type"])
        return parameters

    @classmethod
    def _adopt(cls, source: Any) -> Any:
        shared = cls._parameters_shared_with(source)
        mixture = cls(**shared, standardize=False)  # So `reg_covar` keeps its meaning.
        core = mixture._configured(mixture._new_core(source.means_.dtype.name))
        covariances = source.covariances_
        core.set_parameters(
            source.weights_.tolist(),
            source.means_,
            covariances.reshape(len(covariances), -1),
            [-float(bound) for bound in getattr(source, "lower_bounds_", ())],
            bool(getattr(source, "converged_", False)),
        )
        mixture._model = core
        return mixture


class GaussianMixtureClassifier(
    PerClass[ClassifierCore],
    ProbabilisticClassifier[ClassifierCore],
    _Mixture[ClassifierCore],
    kind="GaussianMixtureClassifier",
):
    """Bayes' rule on a Gaussian mixture for each class. NaN marks a missing value.

    With one component it is regularised quadratic discriminant analysis or, with diagonal
    covariances, naive Bayes.

    Parameters
    ----------
    n_components : int or sequence of int
        Components in each class. Given several sizes, each class chooses its own by BIC.
    covariance_type : str or None
        As for `GaussianMixture`. A tied covariance is shared within a class.
    priors : array of shape (classes,), dict or Series, optional
        In the order of `classes_`, or by label. By default, the classes' shares of the weight.
    reg_covar : float or "auto"
        Added to each variance, as a share of the feature's variance within the classes. "auto"
        falls as a class has more rows. With `standardize=False` a number is in the data's units.

    Attributes
    ----------
    classes_, priors_, n_components_ : ndarray of shape (classes,)
    weights_, means_, covariances_ : list of ndarray
        For each class, as in `GaussianMixture`.
    n_iter_, loss_, loss_curve_, converged_, stop_reason_
        Of all the classes together.

    Notes
    -----
    The other parameters are those of `GaussianMixture`, which it applies to each class in turn.
    """

    reg_covar: float | str = option()
    priors: Data = option()

    priors_ = fitted[ClassifierCore, Array](lambda core: np.array(core.priors()))
    n_components_ = fitted[ClassifierCore, Array](
        lambda core: np.array([len(each["weights"]) for each in core.mixtures()])
    )
    weights_ = fitted[ClassifierCore, list[Array]](
        lambda core: [each["weights"] for each in core.mixtures()]
    )
    means_ = fitted[ClassifierCore, list[Array]](
        lambda core: [each["means"] for each in core.mixtures()]
    )
    covariances_ = fitted[ClassifierCore, list[Array]](
        lambda core: list(map(_covariances, core.mixtures()))
    )

    def decision_function(self, X: Data) -> Array:
        """The classes' log-probabilities (rows, classes) or, for two, the log-odds (rows,)."""
        return self._respond(SCORES, X)
