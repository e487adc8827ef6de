"""Taking over models that scikit-learn has fitted."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from ncfast._base.estimator import KINDS


def from_sklearn(fitted: Any) -> Any:
    """The ncfast estimator that predicts as a fitted scikit-learn one does.

    Parameters
    ----------
    fitted : MLPClassifier, MLPRegressor, KMeans or GaussianMixture
    """
    adopters: dict[str, Any] = {kind: cls for kind, cls in KINDS.items() if hasattr(cls, "_adopt")}
    for base in type(fitted).__mro__:
        if base.__name__ in adopters and base.__module__.startswith("sklearn."):
            check_is_fitted(fitted)
            estimator = adopters[base.__name__]._adopt(fitted)
            estimator._fitted_core().feature_names = list(getattr(fitted, "feature_names_in_", ()))
            return estimator
    raise TypeError(
        f"from_sklearn takes scikit-learn's {', '.join(sorted(adopters))}; got {type(fitted)}"
    )
