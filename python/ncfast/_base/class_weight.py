"""The `class_weight` parameter."""

from numbers import Real
from typing import Any

import numpy as np

from ncfast._base.declare import option
from ncfast._base.supervised import Classifier, ClassifierCore
from ncfast._input.arrays import Array
from ncfast._input.labels import LabelCoder, as_labels, as_texts, from_texts


def _blocks(rows: int) -> list[slice]:
    """Sorting all the labels at once would take several times their size."""
    return [slice(first, first + 2**16) for first in range(0, rows, 2**16)]


def _classes_among(labels: Array) -> set[Any]:
    return {label for block in _blocks(len(labels)) for label in np.unique(labels[block])}


class ClassWeighted(Classifier[ClassifierCore]):
    """Its core has the option `balance_classes`."""

    class_weight: dict[Any, float] | str | None = option(default=None)

    def _settings(self, dtype: str) -> dict[str, Any]:
        balanced = isinstance(self.class_weight, str) and self.class_weight == "balanced"
        if not (balanced or self.class_weight is None or isinstance(self.class_weight, dict)):
            raise ValueError(
                f"class_weight must be a dict, 'balanced' or None; got {self.class_weight!r}"
            )
        return super()._settings(dtype) | {"balance_classes": balanced}

    def _factors(self) -> dict[Any, float]:
        """A dict of weights, with its keys in the form that labels have; else empty."""
        given = self.class_weight if isinstance(self.class_weight, dict) else {}
        for label, factor in given.items():
            if not (isinstance(factor, Real) and 0 <= float(factor) < np.inf):
                raise ValueError(f"class_weight[{label!r}] must be a number >= 0; got {factor!r}")
        return dict(zip(as_labels(list(given), "class_weight"), given.values(), strict=True))

    def _coder(self, labels: Array, weights: Array | None, partial: bool) -> LabelCoder:
        """A key may name a class that this fold lacks, but not if it could be a misspelt one."""
        if labels.ndim == 1 and isinstance(self.class_weight, dict):
            named = set(self._factors())
            classes = set(self.classes_) if self._resumes(partial) else _classes_among(labels)
            if named - classes and classes - named:
                strangers, unnamed = (
                    np.array(sorted(it)) for it in (named - classes, classes - named)
                )
                raise ValueError(
                    f"class_weight names {strangers}, which y lacks, but not {unnamed}"
                )
        return super()._coder(labels, weights, partial)

    def _weigh(self, labels: Array, weights: Array | None) -> Array | None:
        if not isinstance(self.class_weight, dict):
            return weights
        if labels.ndim != 1:
            raise ValueError("class_weight needs one class label a row")
        factor_of, factors = self._factors(), np.empty(len(labels))
        for block in _blocks(len(labels)):
            classes, codes = np.unique(labels[block], return_inverse=True)
            factors[block] = np.array([factor_of.get(label, 1.0) for label in classes])[codes]
        return factors if weights is None else np.multiply(factors, weights, out=factors)

    def _encode_own(self, parameters: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(self.class_weight, dict):
            return parameters
        keys = as_labels(list(self.class_weight), "class_weight")  # JSON's keys are only text.
        stored = [as_texts(keys), keys.dtype.str, list(self.class_weight.values())]
        return parameters | {"class_weight": stored}

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        weight = "balanced" if settings["balance_classes"] else own.get("class_weight")
        if isinstance(weight, list):
            texts, dtype, factors = weight
            keys = from_texts(texts, np.dtype(dtype))
            weight = dict(
                zip(keys if keys.dtype.kind in "mM" else keys.tolist(), factors, strict=True)
            )
        return super()._parameters_from(settings, own | {"class_weight": weight})
