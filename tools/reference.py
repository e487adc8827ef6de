"""A Griffe extension for the manual: it adds what estimators gain only when they are imported."""

import inspect
from itertools import groupby

import griffe

from ncfast._base.estimator import KINDS

FROM_SKLEARN = {
    "fit_transform": "Fit, and return `transform(X)`.",
    "get_feature_names_out": "The names of the columns that `transform` gives.",
}


def parameters(function):
    return griffe.Parameters(
        *(
            griffe.Parameter(
                it.name,
                kind=griffe.ParameterKind[it.kind.name.lower()],
                default=None if it.default is it.empty else repr(it.default),
            )
            for it in inspect.signature(function).parameters.values()
        )
    )


def join_shared_entries(docstring):
    """Griffe repeats the text of an entry such as `max_iter, tol` for each of its names."""
    docstring.parsed = docstring.parse("numpy", warnings=False)
    for section in docstring.parsed:
        if section.kind is griffe.DocstringSectionKind.parameters:
            runs = groupby(section.value, lambda it: it.description or it.name)
            section.value = []
            for _, (first, *others) in runs:
                if others:
                    first.name = ", ".join(it.name for it in (first, *others))
                    first.value = None
                section.value.append(first)


class Estimators(griffe.Extension):
    def on_class_members(self, *, cls, **_):
        if cls.name not in KINDS or cls.module.name == "_core":
            return
        live = KINDS[cls.name]
        cls["__init__"] = griffe.Function("__init__", parameters=parameters(live.__init__))
        join_shared_entries(cls.docstring)
        for name, summary in FROM_SKLEARN.items():
            method = getattr(live, name, None)
            if method and method.__module__.startswith("sklearn."):
                cls[name] = griffe.Function(
                    name, parameters=parameters(method), docstring=griffe.Docstring(summary)
                )
