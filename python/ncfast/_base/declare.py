"""How an estimator class declares its parameters and its fitted attributes."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

import numpy as np

from ncfast import _core

Core = TypeVar("Core", bound=_core.Model)
T = TypeVar("T")
_FROM_CORE: Any = object()


@dataclass(frozen=True)
class Option:
    default: Any
    kw_only: bool

    @property
    def in_core(self) -> bool:
        return self.default is _FROM_CORE


def option(*, default: Any = _FROM_CORE, kw_only: bool = True) -> Any:
    """Declare a parameter. Its default and bounds are those of the C++ option of the same name.

    With a `default`, the parameter belongs to Python alone and is not passed to the core.
    """
    return Option(default, kw_only)


def collect_options(cls: type) -> dict[str, Option]:
    """The declared parameters of a class and its bases; a class's own come first."""
    options: dict[str, Option] = {}
    for base in cls.__mro__:
        for name, value in vars(base).items():
            if isinstance(value, Option):
                options.setdefault(name, value)
    return dict(sorted(options.items(), key=lambda item: item[1].kw_only))


def as_parameter(value: Any) -> Any:
    """A core option's value as a user would write it."""
    return tuple(value.tolist()) if isinstance(value, np.ndarray) and value.ndim == 1 else value


def defaults_of(kind: str, options: dict[str, Option]) -> dict[str, Any]:
    in_core = _core.make(kind, "float64").settings()
    return {
        name: as_parameter(in_core[name]) if declared.in_core else declared.default
        for name, declared in options.items()
    }


def make_init(options: dict[str, Option], defaults: dict[str, Any]) -> Callable[..., None]:
    """An `__init__` that only stores its arguments, as scikit-learn asks."""
    Parameter = inspect.Parameter
    parameters = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY if declared.kw_only else Parameter.POSITIONAL_OR_KEYWORD,
            default=defaults[name],
        )
        for name, declared in options.items()
    ]
    signature = inspect.Signature([Parameter("self", Parameter.POSITIONAL_OR_KEYWORD), *parameters])

    def __init__(self: object, *args: Any, **kwargs: Any) -> None:
        plain = not args and kwargs.keys() <= defaults.keys()  # Spares the slow general binding.
        try:
            given = kwargs if plain else signature.bind(self, *args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{type(self).__name__}(): {error}") from None
        for name, default in defaults.items():
            setattr(self, name, given.get(name, default))

    vars(__init__)["__signature__"] = signature
    return __init__


def _frozen(value: Any) -> Any:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, np.ndarray):
            item.flags.writeable = False
    return value


class fitted(Generic[Core, T]):
    """A read-only attribute, of type `T`, derived from the fitted `Core` on first use.

    `read` may raise AttributeError for a model that lacks the attribute. Arrays are read-only, as
    writing to one could not change the model.
    """

    def __init__(self, read: Callable[[Core], T]) -> None:
        self._read = read

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, estimator: None, owner: type) -> "fitted[Core, T]": ...
    @overload
    def __get__(self, estimator: object, owner: type | None = None) -> T: ...
    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        if estimator is None:
            return self
        core = estimator._fitted_core()
        cache = core.__dict__
        if self._name not in cache:
            cache[self._name] = _frozen(self._read(core))
        value = cache[self._name]
        return value.copy() if isinstance(value, list) else value

    def __set__(self, estimator: object, value: T) -> None:
        raise AttributeError(f"{self._name} is set by fit, and is read-only")
