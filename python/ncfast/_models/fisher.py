"""Fisher's discriminants."""

from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.per_class import PerClass
from ncfast._base.supervised import ProbabilisticClassifier
from ncfast._base.tabular import SCORES, Transformer
from ncfast._input.arrays import Array, Data

AnyCore: TypeAlias = "_core._Discriminant"
FisherCore: TypeAlias = "_core.FisherDiscriminant"
KernelCore: TypeAlias = "_core.KernelFisherDiscriminant"
Core = TypeVar("Core", bound=AnyCore)


class _Discriminant(PerClass[Core], ProbabilisticClassifier[Core], Transformer[Core]):
    n_components: int | None = option(kw_only=False)
    priors: Data = option()

    intercept_ = fitted[AnyCore, Array](lambda core: core.weights().intercept.ravel())
    priors_ = fitted[AnyCore, Array](lambda core: np.array(core.priors()))
    shrinkage_ = fitted[AnyCore, float](lambda core: core.shrinkage())
    explained_variance_ratio_ = fitted[AnyCore, Array](
        lambda core: np.array(core.explained_variance_ratio())
    )

    def decision_function(self, X: Data) -> Array:
        """Log-probabilities up to a constant, (rows, classes); for two classes the log-odds."""
        return self._respond(SCORES, X)


class FisherDiscriminant(_Discriminant[FisherCore], kind="FisherDiscriminant"):
    """Fisher's linear discriminant, as a classifier and as a projection.

    `transform` projects onto the directions that part the class means most, measured against the
    spread within classes, which it makes 1. A fit reads the data once.

    Parameters
    ----------
    n_components : int, optional
        Columns of `transform`: at most, and by default, min(classes - 1, features).
    shrinkage : float, "auto" or None
        How far, from 0 to 1, the covariance within classes moves to its diagonal or, without
        `standardize`, to a sphere. "auto" is 0 given ten rows a feature, and else an estimate.
    priors : array of shape (classes,), dict or Series, optional
        In the order of `classes_`, or by label. By default the classes' shares of the data.
    solver : {"svd", "lsqr", "eigen"}
        Accepted for scikit-learn's sake; all give the same model.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator. The fit draws no random numbers.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (classes,)
    coef_, intercept_ : ndarray of shape (classes, features) and (classes,)
        They give `decision_function` in the user's units. Two classes have one row.
    scalings_, xbar_ : ndarray of shape (features, n_components) and (features,)
        `transform(X)` is `(X - xbar_) @ scalings_`.
    means_ : ndarray of shape (classes, features)
    covariance_ : ndarray of shape (features, features)
        Pooled within the classes, before shrinkage.
    explained_variance_ratio_ : ndarray of shape (n_components,)
    shrinkage_ : float
    """

    shrinkage: float | str | None = option()
    solver: str = option(default="svd")

    coef_ = fitted[FisherCore, Array](lambda core: core.weights().coef)
    scalings_ = fitted[FisherCore, Array](lambda core: core.projection().coef.T)
    means_ = fitted[FisherCore, Array](lambda core: core.means())
    xbar_ = fitted[FisherCore, Array](lambda core: core.priors() @ core.means())
    covariance_ = fitted[FisherCore, Array](lambda core: core.covariance())

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Add these rows: the result is the fit to all rows so far.

        The first call must list all the `classes` to come.
        """
        return self._partial_fit(X, y, classes, sample_weight)

    def _settings(self, dtype: str) -> dict[str, Any]:
        if not isinstance(self.solver, str) or self.solver not in ("svd", "lsqr", "eigen"):
            raise ValueError(f"solver must be 'svd', 'lsqr' or 'eigen'; got {self.solver!r}")
        return super()._settings(dtype)


class KernelFisherDiscriminant(_Discriminant[KernelCore], kind="KernelFisherDiscriminant"):
    """Fisher's discriminant in the space of a kernel, for classes with curved boundaries.

    The discriminants are spanned by some points, the landmarks, and fitted to all rows. Options
    left at "auto" are chosen on held-out rows, which also calibrate the probabilities.

    Parameters
    ----------
    n_components : int, optional
        Columns of `transform`: at most, and by default, classes - 1.
    kernel : {"gaussian", "inverse_multiquadric"}
        `exp(-r² / 2)` or `1 / sqrt(1 + r²)`, at a distance of r widths.
    width : float or "auto"
        In scaled units.
    shrinkage : float or "auto"
        How far, from 0 to 1, the covariance within classes moves to the identity of the kernel's
        space. More gives smoother boundaries.
    n_landmarks : int or "auto"
        Lowered to the number of distinct rows. "auto" is at most 2,000.
    landmarks : {"kmeans", "random"}
        Averages of rows, none of which is a row; or rows drawn at random. With every row a
        landmark, the fit is exact.
    priors : array of shape (classes,), dict or Series, optional
        In the order of `classes_`, or by label. By default the classes' shares of the data.
    random_state, n_threads, standardize, dtype, verbose
        As for every estimator.

    Attributes
    ----------
    classes_, priors_ : ndarray of shape (classes,)
    landmarks_ : ndarray of shape (landmarks, features)
        In the user's units.
    dual_coef_, intercept_ : ndarray of shape (classes, landmarks) and (classes,)
        They give `decision_function` from the kernel's values. Two classes have one row.
    explained_variance_ratio_ : ndarray of shape (n_components,)
    width_, shrinkage_, n_landmarks_
        What was used, also where the parameter was "auto".
    validation_loss_, feature_importances_, settled_params_
        As for `MLPClassifier`.
    """

    kernel: str = option()
    width: float | str = option()
    shrinkage: float | str = option()
    n_landmarks: int | str = option()
    landmarks: str = option()

    landmarks_ = fitted[KernelCore, Array](lambda core: core.landmarks())
    n_landmarks_ = fitted[KernelCore, int](lambda core: len(core.landmarks()))
    dual_coef_ = fitted[KernelCore, Array](lambda core: core.weights().coef)
    width_ = fitted[KernelCore, float](lambda core: core.width())
