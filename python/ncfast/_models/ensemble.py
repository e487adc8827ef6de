"""What committees and boosting share: members that are other ncfast estimators."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Estimator
from ncfast._base.tabular import Tabular, by_output, lazy_for_dask
from ncfast._input.arrays import Array, Data
from ncfast._input.levels import is_from_dtype

AnyCore: TypeAlias = "_core._Ensemble"
Core = TypeVar("Core", bound=AnyCore)


def _unfitted_core(estimator: object, dtype: str) -> _core.Model:
    if not isinstance(estimator, Estimator):
        raise ValueError(f"estimator must be an ncfast estimator; got {estimator!r}")
    if isinstance(getattr(estimator, "class_weight", None), dict):
        raise ValueError(
            "a member's class_weight cannot be a dict; use 'balanced', or pass sample_weight to fit"
        )
    core: _core.Model = estimator._annotated(_core.make(estimator._kind, dtype))
    return core


def _from_record(record: dict[str, Any]) -> Estimator[Any]:
    return Estimator._from_settings(record["kind"], record["options"][0], record["notes"][0])


def _members(core: AnyCore) -> list[Any]:
    members = []
    for index in range(len(core.member_weights())):
        member: Any = core.member(index)
        member.feature_names = core.feature_names
        if hasattr(core, "labels"):
            member.name_classes(core.labels().names, core.labels().dtype)
        members.append(Estimator._from_core(member))
    return members


class Ensemble(Tabular[Core]):
    estimator: Estimator[Any] | Sequence[Estimator[Any]] | None = option(kw_only=False)
    n_estimators: int | str = option()
    max_time: float | None = option()
    callback: Callable[[_core.Progress], bool | None] | None = option(default=None)

    estimators_ = fitted[AnyCore, list[Any]](_members)
    estimator_weights_ = fitted[AnyCore, Array](lambda core: np.array(core.member_weights()))
    estimator_errors_ = fitted[AnyCore, Array](lambda core: np.array(core.member_errors()))
    n_iter_ = fitted[AnyCore, int](lambda core: core.n_iter())
    converged_ = fitted[AnyCore, bool](lambda core: core.converged())
    stop_reason_ = fitted[AnyCore, str](lambda core: core.stop_reason())

    @lazy_for_dask
    def member_predictions(self, X: Data) -> Array:
        """What each member contributes for `X` (rows, features), before it is weighted.

        A regressor gives (rows, members), or (rows, members, targets) for several targets. A
        classifier gives (rows, members, classes): probabilities, or a one for the class voted for.
        """
        core = self._core_for(X)
        return by_output(core.member_predictions(self._table(X)), len(self.estimator_weights_))

    def _prototypes(self) -> list[Any]:
        if isinstance(self.estimator, list | tuple):
            return list(self.estimator)
        return [] if self.estimator is None else [self.estimator]

    def _categorical_choice(self) -> Any:
        """The members share one encoder, so the first that lists columns speaks for all."""
        tables = [it for it in self._prototypes() if isinstance(it, Tabular)]
        choices = [self.categorical_features, *(it._categorical_choice() for it in tables)]
        return next((it for it in choices if not is_from_dtype(it)), "from_dtype")

    def _settings(self, dtype: str) -> dict[str, Any]:
        cores = [_unfitted_core(member, dtype) for member in self._prototypes()]
        if not cores and self.estimator is not None:
            raise ValueError("estimator is an empty list; give at least one model, or None")
        return super()._settings(dtype) | {"estimator": cores or None}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        members = [_from_record(record) for record in settings["estimator"] or []]
        estimator = members[0] if len(members) == 1 else members or None
        return super()._parameters_from(settings, own) | {"estimator": estimator}
