"""What every estimator shares: parameters, the core model, and its file."""

import inspect
import json
import os
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from itertools import takewhile
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar, cast, dataclass_transform

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from ncfast import _core
from ncfast._base.declare import (
    Option,
    as_parameter,
    collect_options,
    defaults_of,
    fitted,
    make_init,
    option,
)
from ncfast._base.progress import watching
from ncfast._base.sklearn import BaseEstimator
from ncfast._input.arguments import as_threads
from ncfast._input.arrays import Array, Data, as_numbers, compute_dtype, dense
from ncfast._input.columns import column_names, require_names
from ncfast._input.frames import is_pandas

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None

Core = TypeVar("Core", bound=_core.Model)
"""The class of an estimator's C++ model."""

KINDS: dict[str, type["Estimator[Any]"]] = {}

# Parameters of these types pass to and from the core as they are.
_PLAIN = {type(None), bool, int, float, str, tuple}


def draw_seed(random_state: Seed) -> int:
    """An integer seed stands as it is; a generator, or NumPy's global one for None, gives one."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    if not (isinstance(random_state, int | np.integer) and -(2**63) <= int(random_state) < 2**63):
        raise ValueError(
            f"random_state must be an integer of 64 bits, a generator or None; got {random_state!r}"
        )
    return int(random_state)


def _for_json(value: Any) -> Any:
    """NumPy's numbers and types, and anything like an array, as JSON's."""
    return (
        np.dtype(value).name if isinstance(value, type | np.dtype) else np.asarray(value).tolist()
    )


_to_json = json.JSONEncoder(default=_for_json).encode


def _feature_names(core: _core.Model) -> Array:
    if not core.feature_names:
        raise AttributeError("feature_names_in_ is set only by a fit on columns with names")
    return np.array(core.feature_names, dtype=object)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=())
class _Declared(BaseEstimator):
    """Tells type checkers that the annotated attributes of subclasses are parameters."""

    _kind: ClassVar[str]
    _options: ClassVar[dict[str, Option]]
    _defaults: ClassVar[dict[str, Any]]
    _core_options: ClassVar[list[str]]
    _own_options: ClassVar[list[str]]
    """Those that belong to Python alone, and that a file can keep."""
    _model: Any = None
    """The fitted core, which `_fitted_core` gives with its type."""


class Estimator(_Declared, Generic[Core]):
    """The base of all estimators. `class SOM(Estimator, kind="SOM")` ties one to its C++ model."""

    random_state: Seed = option()
    n_threads: int | None = option()
    standardize: bool = option()
    dtype: DTypeLike = option(default="auto")
    verbose: bool = option(default=False)

    n_features_in_ = fitted[_core.Model, int](lambda core: core.n_features)
    feature_names_in_ = fitted[_core.Model, Array](_feature_names)
    input_mean_ = fitted[_core.Model, Array](lambda core: core.input_mean().ravel())
    input_scale_ = fitted[_core.Model, Array](lambda core: core.input_scale().ravel())

    def __init_subclass__(cls, kind: str | None = None, **kwargs: Any) -> None:
        if kind is not None:
            cls._kind, cls._options = kind, collect_options(cls)
            cls._core_options = [name for name, it in cls._options.items() if it.in_core]
            cls._own_options = sorted(cls._options.keys() - {*cls._core_options, "callback"})
            cls._defaults = defaults_of(kind, cls._options)
            cls.__init__ = make_init(cls._options, cls._defaults)  # type: ignore[method-assign]
            cls.__module__ = "ncfast"  # So pickles hold the public name, which never moves.
            KINDS[kind] = cls
        super().__init_subclass__(**kwargs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle gains the defaults of the parameters that were added after it was made."""
        super().__setstate__(self._defaults | state)

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    # skl2onnx looks for these three on a model that it does not know.
    def onnx_parser(self) -> Any:
        return import_module("ncfast._onnx.pipelines").register(self)

    def onnx_shape_calculator(self) -> Any:
        return import_module("ncfast._onnx.pipelines").keep_shapes

    def onnx_converter(self) -> Any:
        return import_module("ncfast._onnx.pipelines").convert

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `ncfast.load` and the C++ library can read.

        If writing fails, an earlier file at `path` is left whole.
        """
        self._annotated(self._fitted_core().clone()).save(os.fsencode(path))

    def _settings(self, dtype: str) -> dict[str, Any]:
        """The core's options, for a model of the given scalar type."""
        return {
            name: value
            if type(value := getattr(self, name)) in _PLAIN
            else self._setting(name, value)
            for name in self._core_options
        } | {"mixed_precision": isinstance(self.dtype, str) and self.dtype == "auto"}

    def _setting(self, name: str, value: Any) -> Any:
        """A parameter that may be data, such as centres, in a form that the core reads."""
        if isinstance(value, Mapping) or inspect.isroutine(value):
            form = "a dict" if isinstance(value, Mapping) else "a function"
            raise ValueError(f"{name} cannot be {form}; pass the values themselves, as an array")
        if sparse.issparse(value):
            return dense(value)
        return as_numbers(value, name) if is_pandas(value) or column_names(value) else value

    def _new_core(self, dtype: str) -> Core:
        return cast(Core, _core.make(self._kind, dtype))

    def _configured(self, core: Core) -> Core:
        core.configure(self._settings(core.dtype) | {"random_state": draw_seed(self.random_state)})
        return core

    def _annotated(self, core: Core) -> Core:
        """Give `core` the parameters as they stand, so that `_from_core` can restore them all."""
        settings = self._settings(core.dtype)
        if not isinstance(self.random_state, int | np.integer):
            settings["random_state"] = None
        core.configure(settings)
        own = {name: getattr(self, name) for name in self._own_options}
        core.notes = {"python": _to_json(self._encode_own(own))}
        return core

    def _encode_own(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Python's own parameters, in a form that JSON keeps."""
        return parameters

    @classmethod
    def _parameters_from(cls, settings: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        """The inverse of `_settings` and `_encode_own`."""
        shared = {
            name: value if type(value := settings[name]) in _PLAIN else as_parameter(value)
            for name in cls._core_options
        }
        return shared | {name: own[name] for name in cls._own_options if name in own}

    @classmethod
    def _parameters_shared_with(cls, other: Any) -> dict[str, Any]:
        """Those of another library's estimator that this class also has."""
        return {name: value for name, value in other.get_params().items() if name in cls._options}

    @staticmethod
    def _from_settings(
        kind: str, settings: dict[str, Any], notes: dict[str, Any]
    ) -> "Estimator[Any]":
        """The unfitted estimator that `_annotated` described."""
        cls = KINDS[kind]
        return cls(**cls._parameters_from(settings, json.loads(notes.get("python", "{}"))))

    @staticmethod
    def _from_core(core: _core.Model) -> "Estimator[Any]":
        """The estimator for a core of any kind, fitted or not."""
        estimator = Estimator._from_settings(core.kind, core.settings(), core.notes)
        if core.n_features > 0:
            estimator._model = core
        return estimator

    def _fitted_core(self) -> Core:
        if self._model is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first")
        core: Core = self._model
        return core

    def _core_for(self, X: Data) -> Core:
        """The fitted core, once the column names of `X` are checked."""
        core = self._fitted_core()
        names = column_names(X)
        if names != core.feature_names:
            # scikit-learn has the familiar warnings and errors, but only for names that are text.
            if not names or all(isinstance(label, str) for label in X.columns):
                validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
            require_names(names, core.feature_names, "X")
        core.set_threads(as_threads(self.n_threads))
        return core

    def _resumes(self, partial: bool) -> bool:
        return self._model is not None and (partial or bool(getattr(self, "warm_start", False)))

    @contextmanager
    def _fitting(self, X: Data, data_dtype: np.dtype[Any], partial: bool = False) -> Iterator[Core]:
        """Give a core to fit, which replaces the present one only if the block ends well.

        `X` is the user's object, for its column names.
        """
        if self._resumes(partial):
            core = self._core_for(X).clone()
            if compute_dtype(self.dtype, np.dtype(core.dtype)) != core.dtype:
                raise ValueError(
                    f"a fit that goes on from an earlier one needs the same dtype, {core.dtype}"
                )
        else:
            core = self._new_core(compute_dtype(self.dtype, data_dtype))
            core.feature_names = column_names(X)
        if names := core.feature_names:
            for name in self._options:  # Such as a frame of centres.
                require_names(column_names(getattr(self, name)), names, name)
        callback = getattr(self, "callback", None)
        with watching(self._configured(core), callback, bool(self.verbose) and not partial):
            yield core
        self._model = core
        if not partial:
            self._warn_if_cut_short(core.stop_reason())

    def _warn_if_cut_short(self, reason: str) -> None:
        """With the convergence test turned off, `max_iter` is the length that was asked for."""
        fixed_length = reason == "max_iter" and not getattr(self, "tol", "auto")
        if reason not in ("max_iter", "max_fun", "max_time") or fixed_length:
            return
        # It should point at the caller's line, however deep inside the package the fit was.
        frames = traceback.walk_stack(inspect.currentframe())
        modules = (frame.f_globals.get("__name__", "") for frame, _ in frames)
        own = takewhile(lambda name: name.startswith(("ncfast.", "contextlib")), modules)
        warnings.warn(
            f"{self._kind} reached {reason} before it had converged; raise it for a closer fit",
            ConvergenceWarning,
            stacklevel=1 + len(list(own)),
        )


class Iterative(Estimator[Core]):
    """The parameters and results of a fit that makes passes over the data."""

    max_iter: int | str = option()
    tol: float | str | None = option()
    n_iter_no_change: int | str = option()
    max_time: float | None = option()
    n_init: int | str = option()
    warm_start: bool = option()
    callback: Callable[[_core.Progress], bool | None] | None = option(default=None)

    n_iter_ = fitted[_core.Model, int](lambda core: core.n_iter())
    loss_ = fitted[_core.Model, float](lambda core: core.loss())
    loss_curve_ = fitted[_core.Model, list[float]](lambda core: core.loss_curve())
    converged_ = fitted[_core.Model, bool](lambda core: core.converged())
    stop_reason_ = fitted[_core.Model, str](lambda core: core.stop_reason())
