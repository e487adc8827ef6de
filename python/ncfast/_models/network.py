"""What the three kinds of multilayer perceptron share: parameters, weights and inspection."""

import copy
from collections.abc import Sequence
from typing import Any, Self, TypeAlias, TypeVar, overload

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.estimator import Seed, draw_seed
from ncfast._base.gradient import GradientEstimator
from ncfast._base.tabular import Tabular, lazy_for_dask
from ncfast._input.arguments import as_count, as_layers, as_real
from ncfast._input.arrays import Array, Data

AnyCore: TypeAlias = "_core._Network"
Core = TypeVar("Core", bound=AnyCore)


class _Layers(list[Array]):
    """Passes `network.coefs_[0] = weights` on to the network, as long as that has these weights."""

    def __init__(self, layers: list[Array], network: "Network[Any]", name: str) -> None:
        super().__init__(layers)
        self._network, self._core, self._name = network, network._model, name

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._network._model is self._core:
            changed = list(self)
            changed[index] = value
            setattr(self._network, self._name, changed)
            self._core = self._network._model
        super().__setitem__(index, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class _Weights(fitted[AnyCore, list[Array]]):
    """`coefs_` and `intercepts_`, which may be assigned as a whole or a layer at a time."""

    @overload
    def __get__(self, estimator: None, owner: type) -> Self: ...
    @overload
    def __get__(self, estimator: object, owner: type | None = None) -> list[Array]: ...
    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        return _Layers(super().__get__(estimator, owner), estimator, self._name)

    def __set__(self, estimator: object, value: list[Array]) -> None:
        assert isinstance(estimator, Network)
        layers = {"coefs_": estimator.coefs_, "intercepts_": estimator.intercepts_}
        estimator.set_weights(*(layers | {self._name: value}).values())


def _best_validation_score(core: AnyCore) -> float | None:
    passes = zip(core.validation_loss_curve(), core.validation_scores(), strict=True)
    score: float | None = min(passes, default=(None, None))[1]
    return score


class Network(GradientEstimator[Core], Tabular[Core]):
    hidden_layer_sizes: Sequence[int] | int | str = option(kw_only=False)
    activation: str | Sequence[str] = option(kw_only=False)
    output_activation: str = option()
    loss: str = option()
    huber_delta: float = option()
    target_offset: float = option()
    init_range: float | str = option()
    layer_learning_rates: Sequence[float] | None = option()
    input_noise: float | str = option()
    dropout: float | str = option()

    coefs_ = _Weights(lambda core: core.coefs())
    intercepts_ = _Weights(lambda core: [biases.ravel() for biases in core.intercepts()])
    hidden_layer_sizes_ = fitted[AnyCore, tuple[int, ...]](
        lambda core: tuple(core.structure()["layer_sizes"][1:-1].tolist())
    )
    activation_ = fitted[AnyCore, str | list[str]](lambda core: core.structure()["activation"])
    out_activation_ = fitted[AnyCore, str](lambda core: core.structure()["output_activation"])
    input_noise_ = fitted[AnyCore, float](lambda core: core.structure()["input_noise"])
    dropout_ = fitted[AnyCore, float](lambda core: core.structure()["dropout"])
    n_layers_ = fitted[AnyCore, int](lambda core: len(core.structure()["layer_sizes"]))
    n_outputs_ = fitted[AnyCore, int](lambda core: int(core.structure()["layer_sizes"][-1]))
    t_ = fitted[AnyCore, int](lambda core: int(core.samples_seen()))
    validation_scores_ = fitted[AnyCore, list[float] | None](
        lambda core: core.validation_scores() or None
    )
    best_validation_score_ = fitted[AnyCore, float | None](_best_validation_score)

    def set_weights(self, coefs: Sequence[Data], intercepts: Sequence[Data]) -> Self:
        """Replace a fitted network's weights by ones shaped as `coefs_` and `intercepts_` are.

        The training history starts afresh.
        """
        core = self._fitted_core().clone()
        core.set_weights(as_layers(coefs, "coefs"), as_layers(intercepts, "intercepts"))
        self._model = core
        return self

    def activations(self, X: Data) -> list[Array]:
        """The outputs of every layer for `X`, each (rows, units); the last in the user's units."""
        return self._core_for(X).activations(self._table(X))

    @lazy_for_dask
    def jacobian(self, X: Data) -> Array:
        """The derivative of each output by each raw input, as (rows, outputs, features).

        A classifier's outputs are probabilities; for two classes, that of the second.
        """
        flat: Array = self._core_for(X).jacobian(self._table(X))
        return flat.reshape(len(flat), self.n_outputs_, self.n_features_in_)

    def lesion(
        self,
        units: float = 0.0,
        weights: float = 0.0,
        noise: float = 0.0,
        *,
        layer: int | None = None,
        random_state: Seed = None,
    ) -> Self:
        """A damaged copy of this network.

        Parameters
        ----------
        units : float
            The share of each hidden layer's units that is removed.
        weights : float
            The share of each layer's weights that is cut.
        noise : float
            The spread of noise on each weight, relative to its layer's root mean square weight.
        layer : int, optional
            Damage only `coefs_[layer]` and the units that it feeds.
        random_state : int, optional
        """
        shares = as_real(units, "units"), as_real(weights, "weights"), as_real(noise, "noise")
        layer = None if layer is None else as_count(layer, "layer", least=0)
        core = self._fitted_core().clone()
        core.damage(*shares, layer, draw_seed(random_state))
        damaged = copy.copy(self)
        damaged._model = core
        return damaged
