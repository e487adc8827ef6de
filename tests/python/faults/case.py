"""Describes one estimator to the fault suite, and hides how its kind of data is passed."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import is_classifier, is_regressor

_STEPS = 5


@dataclass(frozen=True)
class Case:
    """An estimator and its traits. Every dict of settings is laid over `quick`.

    Tests of a trait run only for the cases that have it. Select a case with ``-k NAME``.
    """

    #: The class, or any function from keyword parameters to an estimator.
    make: Callable
    #: Settings that learn 120 rows x 4 features in a few milliseconds.
    quick: dict = field(default_factory=dict)
    #: Tells several cases of one class apart.
    variant: str = ""
    #: "table": fit(X, y); "sequences": X is 3-d, one target each; "series": fit(y, exog=X).
    data: str = "table"
    #: Leading rows of a series that have no prediction.
    warm_up: int = 0
    masks_nan: bool = False
    depends_on_origin: bool = False
    takes_weights: bool = True
    #: Quality from (model, X, y), 1 at best. Classifiers and regressors default to their `score`.
    score: Callable | None = None
    #: The least score of a good model.
    good_score: float = 0.7
    #: Settings under which a brief fit on 1,501 x 37 is large enough to use several threads.
    threaded: dict = field(default_factory=dict)
    #: Settings for scikit-learn's checks, some of which want a good score.
    checks: dict = field(default_factory=dict)
    #: Whether the fit under `checks` draws rows at random, so that weights differ from repeats.
    randomized: bool = False
    #: Settings under which no row is drawn at random, so that weights equal repeats.
    full_batch: dict | None = None
    #: Settings with a constant rate and no stop, for `warm_start`; one dict for each optimiser.
    resumable: tuple[dict, ...] = ()
    #: For models with `n_init`: a function from (model, X, y) to the final loss as the model
    #: reports it and as recomputed from its predictions, under the settings `restarts`.
    restart_losses: Callable | None = None
    restarts: dict = field(default_factory=dict)
    #: For gradient-trained models, settings with a learning rate of 1000; one for each optimiser.
    reckless: tuple[dict, ...] = ()
    #: Settings under which one epoch or factorisation on `slow_shape` takes over a second.
    slow: dict | None = None
    slow_shape: tuple[int, int] = (20_000, 32)

    @property
    def name(self):
        return "-".join(filter(None, [type(self.model()).__name__, self.variant]))

    @property
    def classifies(self):
        return is_classifier(self.model())

    @property
    def regresses(self):
        return self.data == "series" or is_regressor(self.model())

    @property
    def supervised(self):
        return self.classifies or self.regresses

    @property
    def takes_nan(self):
        """Whether it has its own treatment of NaN, which is `masks_nan`, or fills it in."""
        return self.data == "table" and self.model()._new_core("float64").takes_missing()

    @property
    def takes_categories(self):
        return self.data == "table" and self.model()._new_core("float64").takes_categories()

    def model(self, **settings):
        return self.make(**{"random_state": 0, **self.quick, **settings})

    def sample(self, rows=120, features=4, seed=0):
        """Return an easy problem: three separate blobs, with their labels or a smooth target."""
        rng = np.random.default_rng(seed)
        labels = rng.permutation(rows) % 3
        X = rng.normal(scale=0.5, size=(rows, features))
        X += 3 * (np.arange(features) % 3 == labels[:, None]) - 1
        y = X[:, 0] - 0.5 * X[:, 1] + 0.3 * np.sin(X[:, 2])
        if self.data == "sequences":
            X = X[:, None] + rng.normal(scale=0.1, size=(rows, _STEPS, features))
        if self.data == "series":
            y = np.roll(y, 1)
        return X, y if self.regresses else labels

    def arguments(self, X, y):
        """Return the data as `fit` and `score` take it."""
        if self.data == "series":
            return y, X
        return (X, y) if self.supervised else (X,)

    def fit(self, X, y, sample_weight=None, **settings):
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.model(**settings).fit(*self.arguments(X, y), **weights)

    def answers(self, model, X, y):
        """Return what each of the model's predicting methods says of X, by name."""
        if self.data == "series":
            return {"predict": np.asarray(model.predict(y, X))[self.warm_up :]}
        methods = ["predict", "predict_proba", "decision_function", "transform", "score_samples"]
        return {
            name: np.asarray(getattr(model, name)(X)) for name in methods if hasattr(model, name)
        }

    def quality(self, model, X, y):
        return self.score(model, X, y) if self.score else model.score(*self.arguments(X, y))
