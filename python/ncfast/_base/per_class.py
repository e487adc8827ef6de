"""Parameters with a value for each class, such as `priors`."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from ncfast._base.supervised import Classifier, ClassifierCore
from ncfast._input.arrays import Array
from ncfast._input.frames import is_pandas
from ncfast._input.labels import LabelCoder, as_labels, carrying_weight


def _by_label(value: Any) -> dict[Any, Any] | None:
    """A dict, or a series such as `y.value_counts()`; None for values that stand by position."""
    labelled = is_pandas(value) and value.ndim == 1 and list(value.index) != list(range(len(value)))
    return dict(value.items()) if labelled or isinstance(value, Mapping) else None


class PerClass(Classifier[ClassifierCore]):
    """Its parameter `_per_class` is in the order of `classes_`, or is keyed by their labels."""

    _per_class: ClassVar[str] = "priors"

    def _setting(self, name: str, value: Any) -> Any:
        if name == self._per_class and (keyed := _by_label(value)) is not None:
            return [keyed[label] for label in sorted(keyed)]
        return super()._setting(name, value)

    def _coder(self, labels: Array, weights: Array | None, partial: bool) -> LabelCoder:
        if (keyed := _by_label(getattr(self, self._per_class))) is not None:
            counted = carrying_weight(labels, weights)
            classes = self.classes_ if self._resumes(partial) else np.unique(counted)
            named = np.sort(as_labels(list(keyed), self._per_class))
            if not np.array_equal(named, classes):
                raise ValueError(f"{self._per_class} names {named}, but the classes are {classes}")
        return super()._coder(labels, weights, partial)
