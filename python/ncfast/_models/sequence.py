"""The verbs of estimators that read sequences."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from ncfast import _core
from ncfast._base.declare import fitted, option
from ncfast._base.gradient import GradientEstimator, can_stream
from ncfast._base.scores import accuracy, determination
from ncfast._base.sklearn import ClassifierMixin, RegressorMixin, available_if
from ncfast._input.arguments import as_count
from ncfast._input.arrays import Array, Data, as_numbers, as_targets, as_weights, regression_dtype
from ncfast._input.columns import require_same_columns
from ncfast._input.labels import LabelCoder, as_labels, classes_of, whole_numbers
from ncfast._input.sequences import Stacked, as_sequences, drop_missing, stack_targets
from ncfast._models.stream import Stream

AnyCore: TypeAlias = "_core._SequenceLearner"
RegressorCore: TypeAlias = "_core.SequenceRegressor"
ClassifierCore: TypeAlias = "_core.SequenceClassifier"
Core = TypeVar("Core", bound=AnyCore)


def by_layer(name: str) -> fitted[AnyCore, tuple[int, ...]]:
    return fitted(lambda core: tuple(core.structure()[name].tolist()))


def _pooling(core: AnyCore) -> tuple[str, ...]:
    structure = core.structure()
    return (
        tuple(np.atleast_1d(structure["pooling"]).tolist())
        if structure["targets"] == "sequence"
        else ()
    )


class SequenceEstimator(GradientEstimator[Core], ABC):
    pooling: str | Sequence[str] = option()
    targets: str = option()
    clip_norm: float | None = option()
    input_noise: float = option()

    targets_ = fitted[AnyCore, str](lambda core: core.structure()["targets"])
    pooling_ = fitted[AnyCore, tuple[str, ...]](_pooling)
    hidden_layer_sizes_ = by_layer("hidden_sizes")
    n_outputs_ = fitted[AnyCore, int](lambda core: core.structure()["n_outputs"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags

    def stream(self, initial_state: Data = None) -> Stream:
        """An object whose `step(x)` runs the network a step or a block of steps at a time."""
        stream = Stream(self._fitted_core(), getattr(self, "classes_", None))
        stream.reset(initial_state)
        return stream

    def hidden_states(
        self, X: Data, layer: int | None = None, *, initial_state: Data = None
    ) -> Any:
        """The outputs of a hidden `layer` at every step; by default, of all that feed the read-out.

        Returns
        -------
        ndarray of shape (sequences, steps, units), or a list of (steps, units)
        """
        x = as_sequences(X, initial_state=initial_state)
        if layer is not None:
            layer = as_count(layer, "layer", least=-len(self.hidden_layer_sizes_))
        return x.unstack(self._core_for(x.first).hidden_states(x.core, layer))

    def gradient_norms(self, X: Data, y: Data) -> Any:
        """How much of the error at the end of each sequence reaches each of its steps.

        Returns
        -------
        ndarray of shape (sequences, steps, layers), or a list of (steps, layers)
            The norm of that error's derivative by a layer's net inputs, with no truncation. Values
            that shrink or grow towards step 0 show errors vanishing or exploding.
        """
        x = as_sequences(X)
        core = self._core_for(x.first)
        return x.unstack(core.gradient_norms(x.core, self._encoded(x, y)))

    def get_weights(self) -> dict[str, Array]:
        """All weights in the user's units, named and shaped as in PyTorch's `state_dict`."""
        weights: dict[str, Array] = self._fitted_core().weights()
        return {
            name: matrix.ravel() if name.startswith("bias") else self._outward(name, matrix)
            for name, matrix in weights.items()
        }

    def set_weights(self, weights: Mapping[str, Data]) -> Self:
        """Replace some or all of a fitted network's weights, given as `get_weights` gives them."""
        if not isinstance(weights, Mapping):
            raise ValueError(f"weights must be a dict of arrays by name; got {weights!r}")
        present, matrices = self.get_weights(), {}
        for name, values in weights.items():
            if name not in present:
                raise ValueError(f"this network has no weights {name!r}; it has {list(present)}")
            array = as_numbers(values, name)
            if array.shape != present[name].shape:
                raise ValueError(f"{name} has shape {array.shape}, but needs {present[name].shape}")
            matrices[name] = array[None] if array.ndim == 1 else array.T.reshape(-1, len(array))
        core = self._fitted_core().clone()
        core.set_weights(matrices)
        self._model = core
        return self

    def _outward(self, name: str, matrix: Array) -> Array:
        """The core's (inputs, units) as PyTorch shapes them."""
        return matrix.T

    @abstractmethod
    def _encoded(self, x: Stacked, y: Data) -> Array:
        """`y` as the fitted core takes it."""

    def _asked_targets(self, partial: bool) -> str:
        if not (isinstance(self.targets, str) and self.targets in ("auto", "sequence", "step")):
            raise ValueError(f"targets must be 'auto', 'sequence' or 'step'; got {self.targets!r}")
        return self.targets_ if self.targets == "auto" and self._resumes(partial) else self.targets

    def _answer(self, X: Data, initial_state: Data = None) -> tuple[Stacked, Array]:
        self._fitted_core()
        x = as_sequences(X, initial_state=initial_state)
        return x, self._core_for(x.first).answer(x.core)

    def _shaped(self, x: Stacked, rows: Array) -> Any:
        return x.unstack(rows) if self.targets_ == "step" else rows

    def _score_weights(self, x: Stacked, sample_weight: Data) -> Array | None:
        return x.spread(as_weights(sample_weight, len(x.lengths)), self.targets_)

    def _generate(self, prefix: Data, steps: int) -> Array:
        core, start = self._core_for(prefix), as_numbers(prefix, "prefix")
        if start.ndim == 1:
            start = start[:, None] if self.n_features_in_ == 1 else start[None]
        if start.ndim != 2:
            raise ValueError(f"prefix must have shape (steps, features); got {start.shape}")
        return core.generate(start, as_count(steps, "steps", least=0))


def _validation_sequences(x: Stacked, X_val: Data) -> Stacked:
    held_out = as_sequences(X_val, "X_val")
    require_same_columns(held_out.first, x.first, "X_val")
    return held_out


def _real_targets(x: Stacked, y: Data, targets: str, name: str = "y") -> tuple[Array, str]:
    rows, targets = stack_targets(y, x, targets, True, name)
    return as_targets(rows, name), targets


@dataclass(frozen=True)
class _Labels:
    """The labels that are there. `present` has their places, if some steps lack one."""

    values: Array
    targets: str
    present: Array | None

    @classmethod
    def of(cls, x: Stacked, y: Data, targets: str, name: str = "y") -> "_Labels":
        rows, targets = stack_targets(y, x, targets, False, name)
        rows, present = drop_missing(rows) if targets == "step" else (rows, None)
        return cls(as_labels(rows, name), targets, present)

    def select(self, rows: Any) -> Any:
        """Of something with a row for each target, the rows that have a label."""
        return rows if self.present is None or rows is None else rows[self.present]

    def encoded(self, coder: LabelCoder, name: str = "y", weights: Array | None = None) -> Array:
        codes = coder.encode(self.values, name, weights)
        if self.present is None:
            return codes
        padded = np.full(len(self.present), np.nan)
        padded[self.present] = codes
        return padded


class SequenceRegressor(RegressorMixin, SequenceEstimator[RegressorCore]):
    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
        initial_state: Data = None,
    ) -> Self:
        """Learn real targets from sequences, both in raw units.

        Parameters
        ----------
        X : array of shape (sequences, steps, features), or list of (steps, features)
        y : array or list
            For each sequence: (sequences,) or (sequences, targets). For each step: (sequences,
            steps, targets), or a list of (steps,) or (steps, targets). The shape (sequences, steps)
            could be either, so it needs the parameter `targets`. A step's target may be NaN, and
            then adds nothing to the loss.
        sample_weight : array of shape (sequences,), optional
        X_val, y_val : optional
            Your own validation set, for early stopping.
        initial_state : array of shape (values,) or (sequences, values), optional
            Where the sequences of `X` start, in the form of `stream().state`.
        """
        return self._fit(as_sequences(X, "X", initial_state), y, sample_weight, X_val, y_val)

    @available_if(can_stream)
    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Make one pass over these sequences, going on from the weights of earlier calls."""
        return self._fit(as_sequences(X), y, sample_weight, partial=True)

    def predict(self, X: Data, *, initial_state: Data = None) -> Any:
        """The targets of each sequence, or of each step: then as a list if `X` is a list.

        A last axis counts the targets, unless there is only one.
        """
        x, values = self._answer(X, initial_state)
        return self._shaped(x, values[:, 0] if self.n_outputs_ == 1 else values)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The coefficient of determination, over all sequences or all steps that lack no target."""
        x, values = self._answer(X)
        truth, weights = self._encoded(x, y), self._score_weights(x, sample_weight)
        complete = ~np.isnan(truth).reshape(len(truth), -1).any(axis=1)
        if self.targets_ == "step" and complete.any() and not complete.all():
            weights = np.where(complete, 1.0 if weights is None else weights, 0)
        return determination(truth, values, weights)

    def generate(self, prefix: Data, steps: int) -> Array:
        """The (steps, features) that follow `prefix` (any steps, features).

        Each output becomes the next input, so the model must have learnt to predict the next step.
        """
        return self._generate(prefix, steps)

    def _encoded(self, x: Stacked, y: Data) -> Array:
        return _real_targets(x, y, self.targets_)[0]

    def _fit(
        self,
        x: Stacked,
        y: Data,
        sample_weight: Data,
        X_val: Data = None,
        y_val: Data = None,
        partial: bool = False,
    ) -> Self:
        x.warn_if_transposed()
        values, targets = _real_targets(x, y, self._asked_targets(partial))
        weights = as_weights(sample_weight, len(x.lengths))
        if X_val is not None or y_val is not None:
            held_out = _validation_sequences(x, X_val)
            X_val, y_val = held_out.core, _real_targets(held_out, y_val, targets, "y_val")[0]
        with self._fitting(x.first, regression_dtype(x.steps.dtype, values), partial) as core:
            core.configure({"targets": targets})
            if partial:
                core.partial_fit(x.core, values, weights)
            else:
                core.fit(x.core, values, weights, X_val, y_val)
        return self


class SequenceClassifier(ClassifierMixin, SequenceEstimator[ClassifierCore]):
    classes_ = fitted[ClassifierCore, Array](classes_of)

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
        initial_state: Data = None,
    ) -> Self:
        """Learn labels of any type from sequences in raw units.

        Parameters
        ----------
        X : array of shape (sequences, steps, features), or list of (steps, features)
        y : array of shape (sequences,) or (sequences, steps), or list of (steps,)
            One label for each sequence, or for each step. A step's label may be None or NaN.
        sample_weight : array of shape (sequences,), optional
        X_val, y_val : optional
            Your own validation set, for early stopping.
        initial_state : array of shape (values,) or (sequences, values), optional
            Where the sequences of `X` start, in the form of `stream().state`.
        """
        return self._fit(as_sequences(X, "X", initial_state), y, sample_weight, X_val, y_val)

    @available_if(can_stream)
    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Make one pass over these sequences. The first call must list all `classes` to come."""
        if classes is None and self._model is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        listed = as_labels(self.classes_ if classes is None else classes, "classes")
        return self._fit(as_sequences(X), y, sample_weight, classes=listed)

    def predict(self, X: Data, *, initial_state: Data = None) -> Any:
        """The label of each sequence, or of each step: then as a list if `X` is a list."""
        x, chances = self._answer(X, initial_state)
        return self._shaped(x, self.classes_.take(chances.argmax(axis=1)))

    def predict_proba(self, X: Data, *, initial_state: Data = None) -> Any:
        """As `predict`, with a last axis for the probability of each of `classes_`."""
        return self._shaped(*self._answer(X, initial_state))

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of sequences, or of steps, that are labelled rightly."""
        x, chances = self._answer(X)
        truth, predicted = _Labels.of(x, y, self.targets_), self.classes_[chances.argmax(axis=1)]
        weights = self._score_weights(x, sample_weight)
        return accuracy(truth.values, truth.select(predicted), truth.select(weights))

    def generate(self, prefix: Data, steps: int) -> Array:
        """The labels (steps,) that follow `prefix` (any steps, classes).

        Each becomes the next input as a one in its column, so the model must have learnt to predict
        the next symbol from symbols coded in that way, in the order of `classes_`.
        """
        labels = self._generate(prefix, steps).ravel()
        return self.classes_.take(np.searchsorted(self._fitted_core().labels().values, labels))

    def _encoded(self, x: Stacked, y: Data) -> Array:
        return _Labels.of(x, y, self.targets_).encoded(LabelCoder.of_model(self._fitted_core()))

    def _fit(
        self,
        x: Stacked,
        y: Data,
        sample_weight: Data,
        X_val: Data = None,
        y_val: Data = None,
        classes: Array | None = None,
    ) -> Self:
        x.warn_if_transposed()
        partial = classes is not None
        labels = _Labels.of(x, y, self._asked_targets(partial))
        targets, weights = labels.targets, as_weights(sample_weight, len(x.lengths))
        label_weights = labels.select(x.spread(weights, targets))
        if self._resumes(partial):
            coder = LabelCoder.of_model(self._fitted_core())
        else:
            coder = (
                LabelCoder.of(labels.values, label_weights)
                if classes is None
                else LabelCoder.of(classes)
            )
        codes = labels.encoded(coder, "y", label_weights)
        if X_val is not None or y_val is not None:
            held_out = _validation_sequences(x, X_val)
            labels_val = _Labels.of(held_out, y_val, targets, "y_val")
            X_val, y_val = held_out.core, labels_val.encoded(coder, "y_val")
        with self._fitting(x.first, x.steps.dtype, partial) as core:
            core.configure({"targets": targets})
            if classes is None:
                core.fit(x.core, codes, weights, X_val, y_val)
            else:
                known = whole_numbers(coder.encode(classes, "classes"))
                core.partial_fit(x.core, codes, known, weights)
            coder.store(core)
        return self
