"""Columns as people hold them: words, categories, missing cells, wild cells and identifiers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.utils import get_tags

import ncfast

from .cases import for_cases
from .state import assert_close, assert_finite, state

_JOBS = np.array(["clerk", "Ärztin", "cook"])


def _takes_words(case):
    return case.takes_categories


def _learns_from_words(case):
    return case.takes_categories and case.supervised


def _streams_words(case):
    return _learns_from_words(case) and hasattr(case.model(), "partial_fit")


def _worded(case, rows=120, seed=0):
    """Return a frame whose words alone tell y, beside noise with missing cells."""
    rng = np.random.default_rng(seed)
    job = rng.permutation(rows) % 3
    noise = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows))
    X = pd.DataFrame({"job": _JOBS[job], "noise": noise, "shop": rng.choice(["a", "b"], rows)})
    X.loc[rng.random(rows) < 0.1, "shop"] = None
    return X, np.array([2.0, -1.0, 0.5])[job] if case.regresses else job


def _stream(case, batches):
    model = case.model()
    for X, y in batches:
        model.partial_fit(X, y, **{"classes": [0, 1, 2]} if case.classifies else {})
    return model


@for_cases(lambda case: case.data == "table")
def test_the_tags_tell_who_takes_missing_values(case):
    model = case.model()
    if case.supervised or isinstance(model, ncfast.SOM | ncfast.Autoencoder):
        assert case.takes_categories and case.takes_nan
    assert get_tags(model).input_tags.allow_nan == case.takes_nan


@for_cases(lambda case: case.data == "table" and not case.takes_categories)
def test_a_model_of_numbers_refuses_words_by_name(case):
    with pytest.raises(ValueError, match="takes only numbers, but column 'job'"):
        case.fit(*_worded(case))


@for_cases(_learns_from_words)
def test_words_are_learnt(case):
    model = case.fit(*_worded(case))
    assert case.quality(model, *_worded(case, seed=1)) >= case.good_score
    assert_equal(model.categories_, [sorted(_JOBS), None, ["a", "b"]])
    assert model.n_features_in_ == 3


@for_cases(_takes_words)
def test_every_method_of_rows_reads_words(case):
    X, y = _worded(case)
    model = case.fit(X, y)
    X.loc[0, "job"], X.loc[1, "job"] = "pilot", None
    assert_finite(case.answers(model, X, y))
    assert model.encode(X).shape == (len(X), len(model.encoded_names_))
    for name in ("gate", "expert_predictions", "member_predictions", "reconstruct", "impute"):
        assert not hasattr(model, name) or len(getattr(model, name)(X)) == len(X)
    if hasattr(model, "jacobian"):
        slopes = model.jacobian(X)
        assert slopes.shape[::2] == X.shape and not slopes[..., 0].any()
    for member in getattr(model, "estimators_", []):
        assert_equal(member.categories_, model.categories_)
        assert_finite(case.answers(member, X, y))
    assert np.isfinite(model.score(*case.arguments(X, y)))


def _as_enum(X):
    return pl.from_pandas(X).cast(
        {"job": pl.Enum([*_JOBS[::-1], "unused"]), "shop": pl.Categorical}
    )


def _as_dictionary(X):
    return pa.table(
        {
            name: pa.array(it).dictionary_encode() if it.dtype.kind == "O" else pa.array(it)
            for name, it in X.items()
        }
    )


_HOLDERS = [
    lambda X: X.astype({"job": pd.CategoricalDtype(["unused", *_JOBS]), "shop": object}),
    lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    pl.from_pandas,
    _as_enum,
    pa.table,
    _as_dictionary,
]


@for_cases(_takes_words)
def test_every_library_gives_the_same_model_and_answers(case):
    X, y = _worded(case)
    model = case.fit(X, y)
    expected = state(case, model, X, y)
    for hold in _HOLDERS:
        assert_equal(state(case, model, hold(X), y), expected)
        assert_equal(state(case, case.fit(hold(X), y), X, y), expected)


@for_cases(_takes_words)
def test_files_and_pickles_keep_levels_and_no_identifier(case, tmp_path):
    X, y = _worded(case)
    X["mail"] = [f"user{row}@example.org" for row in range(len(X))]
    model = case.fit(X, y)
    expected = state(case, model, X, y)
    model.save(tmp_path / "model")
    pickled = pickle.dumps(model)
    assert b"example.org" not in pickled + (tmp_path / "model").read_bytes()
    for loaded in (ncfast.load(tmp_path / "model"), pickle.loads(pickled)):
        assert_equal(state(case, loaded, X, y), expected)
    assert_equal(state(case, model, X.assign(mail="other"), y), expected)


@for_cases(lambda case: _takes_words(case) and case.full_batch is not None)
def test_weights_equal_repeats_of_words(case):
    X, y = _worded(case)
    counts = np.random.default_rng(1).integers(4, size=len(X))
    weighted = case.fit(X, y, counts, **case.full_batch)
    rows = np.arange(len(X)).repeat(counts)
    repeated = case.fit(X.iloc[rows], y[rows], **case.full_batch)
    answers = case.answers(weighted, X, y), case.answers(repeated, X, y)
    for each in answers:
        if "transform" in each:  # Levels give repeated eigenvalues, whose axes may turn freely.
            each["transform"] = each["transform"] @ each["transform"].T
    assert_close(*answers, 1e-6)


@for_cases(_takes_words)
def test_rows_of_weight_zero_make_no_level_and_no_flag(case):
    X, y = _worded(case)
    weights = np.arange(len(X)) >= 30
    odd = X.assign(job=X.job.where(weights, "astronaut").mask(X.index < 15))
    models = case.fit(odd, y, weights), case.fit(X, y, weights)
    assert_array_equal(*(model.encoded_names_ for model in models))
    assert_close(*(case.answers(model, X, y) for model in models), 1e-9)


def _fills(case):
    return case.data == "table" and case.supervised and not case.masks_nan


@for_cases(_fills)
def test_being_missing_can_be_learnt(case):
    X, _ = case.sample(240)
    missing = np.arange(len(X)) % 2
    X[missing == 1, 3] = np.nan
    assert case.quality(case.fit(X, missing), X, missing) >= case.good_score


@for_cases(lambda case: case.data == "table" and case.supervised)
@pytest.mark.parametrize("sentinel", [-9999, 1e20, -3.4e38])
def test_a_sentinel_does_not_erase_its_column(case, sentinel):
    X = np.random.default_rng(0).normal(size=(600, 3))
    y = X[:, 0].copy() if case.regresses else (X[:, 0] > 0).astype(int)
    X[7, 0] = sentinel
    assert case.quality(case.fit(X[:400], y[:400]), X[400:], y[400:]) >= case.good_score


@for_cases(lambda case: case.data == "table" and case.supervised)
def test_a_column_that_never_varied_counts_for_nothing(case):
    X, y = case.sample()
    X[:, 3] = 101_325
    model = case.fit(X, y)
    assert_close(case.answers(model, X - [0, 0, 0, 125], y), case.answers(model, X, y), 1e-9)


@for_cases(_streams_words)
def test_a_stream_admits_a_late_level(case):
    batches = [_worded(case, seed=seed) for seed in range(40)]
    batches[:3] = [(X[X.job != "clerk"], y[X.job != "clerk"]) for X, y in batches[:3]]
    model = _stream(case, batches)
    assert model.categories_[0].tolist() == ["cook", "Ärztin", "clerk"]
    assert case.quality(model, *_worded(case, seed=99)) >= case.good_score


@for_cases(_streams_words)
def test_a_stream_starts_with_the_levels_that_a_type_lists(case):
    X, y = _worded(case)
    X = X.astype({"job": pd.CategoricalDtype([*_JOBS, "pilot"])})
    assert _stream(case, [(X, y)]).categories_[0].tolist() == sorted([*_JOBS, "pilot"])


@for_cases(_streams_words)
def test_a_stream_follows_a_late_change_of_scale(case):
    X = np.random.default_rng(0).normal(size=(12_000, 3))
    X[:1500, 0] *= 1e-3
    y = X[:, 0] + X[:, 1]
    y = y if case.regresses else np.digitize(y, [-0.7, 0.7])
    model = _stream(case, zip(np.split(X[:-400], 116), np.split(y[:-400], 116), strict=True))
    assert case.quality(model, X[-400:], y[-400:]) >= case.good_score
