"""The parameters and results of every estimator that learns by following a gradient."""

from typing import Any, TypeAlias, TypeVar

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Iterative

AnyCore: TypeAlias = "_core._Choosing"
Core = TypeVar("Core", bound=AnyCore)


def can_stream(estimator: Any) -> bool:
    """For `available_if`: only the minibatch solvers have `partial_fit`."""
    if estimator.solver not in ("auto", "sgd", "adam"):
        raise AttributeError(f"partial_fit needs solver 'sgd' or 'adam'; got {estimator.solver!r}")
    return True


def _effective_parameters(core: AnyCore) -> float | None:
    return core.choices()["effective_parameters"] or None


class GradientEstimator(Iterative[Core]):
    solver: str = option()
    alpha: float | str = option()
    batch_size: int | str = option()
    learning_rate: str = option()
    learning_rate_init: float | str = option()
    power_t: float = option()
    shuffle: bool = option()
    momentum: float = option()
    nesterovs_momentum: bool = option()
    early_stopping: bool | str = option()
    validation_fraction: float = option()
    beta_1: float = option()
    beta_2: float = option()
    epsilon: float = option()
    max_fun: int | None = option()

    solver_ = fitted[AnyCore, str](lambda core: core.choices()["solver"])
    alpha_ = fitted[AnyCore, float](lambda core: core.choices()["alpha"])
    batch_size_ = fitted[AnyCore, int](lambda core: core.choices()["batch_size"])
    learning_rate_init_ = fitted[AnyCore, float](lambda core: core.choices()["learning_rate_init"])
    effective_parameters_ = fitted[AnyCore, float | None](_effective_parameters)
    validation_loss_curve_ = fitted[AnyCore, list[float] | None](
        lambda core: core.validation_loss_curve() or None
    )
    best_loss_ = fitted[AnyCore, float | None](lambda core: min(core.loss_curve(), default=None))
