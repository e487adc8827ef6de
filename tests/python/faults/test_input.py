"""Data as people hold it gives the result of a clean array, or an error that names the cause."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal

from ncfast import KMeans

from .cases import ALL, for_cases
from .state import assert_close, assert_finite, state


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def _unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


_ARRAYS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=-1)[::-1].copy()[::-1, ..., ::2],
    "uint8": lambda X: (X * 20 + 128).astype(np.uint8),
    "int64": lambda X: (X * 20).astype(np.int64),
    "float16": lambda X: X.astype(np.float16),
    "bool": lambda X: X > 0,
    "big-endian": lambda X: X.astype(">f8"),
    "read-only": _read_only,
    "unaligned": _unaligned,
}
_TABLES = {
    "list": np.ndarray.tolist,
    "nullable": lambda X: pd.DataFrame(X).round({0: 0}).astype("Float64").astype({0: "Int64"}),
}
_FORMS = _ARRAYS | _TABLES


def _is_table(case):
    return case.data == "table"


@pytest.mark.parametrize(
    ("case", "form"),
    [
        pytest.param(case, form, id=f"{case.name}-{form}")
        for case in ALL
        for form in (_FORMS if _is_table(case) else _ARRAYS)
    ],
)
def test_any_form_gives_the_result_of_a_plain_copy(case, form):
    X, y = case.sample()
    held = _FORMS[form](X)
    plain = np.array(held, dtype=float, order="C")
    untouched = copy.deepcopy((plain, y))
    models = [case.fit(rows, y, dtype="float64") for rows in (held, plain)]
    assert_equal(state(case, models[0], held, y), state(case, models[1], plain, y))
    assert_equal((np.array(held, dtype=float), y), untouched)
    assert_equal(plain, untouched[0])


@for_cases(_is_table)
def test_columns_long_enough_to_be_copied_give_the_result_of_rows(case):
    X, y = (np.concatenate([part] * (1100 // len(part) + 1)) for part in case.sample())
    models = [case.fit(rows, y) for rows in (np.asfortranarray(X), X)]
    assert_equal(*(state(case, model, X, y) for model in models))


def _spoil(X, value, whole_row=False):
    """Return a copy of X with `value` in row 3, and a pattern for the place."""
    X = X.copy()
    X[3, ..., slice(None) if whole_row else 1] = value
    column = 0 if whole_row else 1
    return X, f"row 3, column {column}" if X.ndim == 2 else rf"\b3\b.*\b{column}\b"


def _assert_refused(case, value, word, whole_row=False):
    X, y = case.sample()
    spoilt, place = _spoil(X, value, whole_row)
    model = case.fit(X, y)
    before = state(case, model, X, y)
    with pytest.raises(ValueError, match=f"{word}.*{place}"):
        case.answers(model, spoilt, y)
    with pytest.raises(ValueError, match=f"{word}.*{place}"):
        model.fit(*case.arguments(spoilt[..., :3], y))
    assert_equal(state(case, model, X, y), before)


@for_cases()
@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_refused_by_place(case, value):
    _assert_refused(case, value, "infinity")


@for_cases(lambda case: not case.takes_nan and case.data != "series")
@pytest.mark.parametrize("whole_row", [False, True])
def test_nan_is_refused_by_place(case, whole_row):
    _assert_refused(case, np.nan, "NaN", whole_row)


@for_cases(_is_table)
def test_a_gap_in_a_nullable_frame_is_nan(case):
    X, y = case.sample()
    spoilt, place = _spoil(X, np.nan)
    frame = pd.DataFrame(spoilt).astype("Float64")
    if case.takes_nan:
        assert_equal(state(case, case.fit(frame, y), X, y), state(case, case.fit(spoilt, y), X, y))
    else:
        with pytest.raises(ValueError, match=f"NaN.*{place}"):
            case.fit(frame, y)


@for_cases(lambda case: case.takes_nan)
def test_one_nan_is_taken(case):
    X, y = case.sample()
    spoilt, _ = _spoil(X, np.nan)
    for training in (X, spoilt):
        assert_finite(case.answers(case.fit(training, y), spoilt, y))


@for_cases(lambda case: case.masks_nan)
def test_a_row_of_nan_is_skipped_and_gets_no_silent_unit(case):
    X, y = case.sample()
    spoilt, _ = _spoil(X, np.nan, whole_row=True)
    model = case.fit(spoilt, y)
    assert_finite(case.answers(model, X, y))
    answers = case.answers(model, spoilt, y)
    if "predict_proba" in answers:
        priors = answers["predict_proba"][3]
        assert priors.sum() == pytest.approx(1)
        assert priors.max() < 0.9
    elif case.regresses:
        assert answers["predict"][3] == pytest.approx(np.delete(y, 3).mean())
    else:
        assert answers["predict"][3] == -1


@for_cases(lambda case: case.regresses)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_target_that_is_not_finite_is_refused(case, value, word):
    X, y = case.sample()
    y[3] = value
    if case.data == "series" and word == "NaN":  # A missing step.
        return assert_finite(case.fit(X, y).get_weights())
    with pytest.raises(ValueError, match=word):
        case.fit(X, y)


@for_cases(_is_table)
def test_reordered_columns_are_refused(case):
    X, y = case.sample()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = case.fit(frame, y)
    with pytest.raises(ValueError, match="feature names"):
        case.answers(model, frame[list("bacd")], y)


@for_cases()
def test_one_column_in_place_of_four_is_refused(case):
    X, y = case.sample()
    model = case.fit(X, y)
    with pytest.raises(ValueError, match=r"\b1\b.*\b4\b"):
        case.answers(model, X[..., :1].copy(), y)


_DEGENERATE = {
    "constant-column": lambda X, y: (X * [1, 1, 1, 0] + 0.1, y),
    "nearly-constant-column": lambda X, y: (X * [1, 1, 1, 1e-16] + 0.1, y),
    "constant-columns": lambda X, y: (np.full_like(X, 0.1), y),
    "constant-target-or-one-class": lambda X, y: (X, np.ones_like(y)),
    "class-of-one-row": lambda X, y: (X, np.append(y[:-1], 7)),
    "one-row": lambda X, y: (X[:1], y[:1]),
}


@for_cases()
@pytest.mark.parametrize("kind", _DEGENERATE)
def test_degenerate_data_gives_a_finite_model_or_a_clear_error(case, kind):
    X, y = _DEGENERATE[kind](*case.sample())
    try:
        model = case.fit(X, y)
    except ValueError as error:
        message = str(error)
    else:
        assert_finite(case.answers(model, X, y))
        assert_finite(case.answers(model, *case.sample()))
        return
    assert any(word in message for word in ("constant", "class", "row", "sample", "step")), message


@for_cases()
def test_no_rows_are_refused(case):
    X, y = case.sample()
    with pytest.raises(ValueError, match=r"\b0\b|\bno\b|empty"):
        case.fit(X[:0], y[:0])


@for_cases(lambda case: case.takes_weights)
def test_a_row_of_weight_zero_affects_nothing(case):
    X, y = case.sample()
    weights = np.ones(len(X))
    weights[0] = 0
    wild_X, wild_y = X.copy(), y.copy()
    wild_X[0] = 1e6
    if case.regresses:
        wild_y[0] = 1e6
    models = case.fit(wild_X, wild_y, weights), case.fit(X, y, weights)
    assert_close(*(case.answers(model, X, y) for model in models), 1e-9)


@for_cases(lambda case: case.takes_weights and case.full_batch is not None)
def test_integer_weights_equal_repeated_rows(case):
    X, y = case.sample()
    counts = np.random.default_rng(1).integers(4, size=len(X))
    weighted = case.fit(X, y, counts, **case.full_batch)
    repeated = case.fit(X.repeat(counts, axis=0), y.repeat(counts), **case.full_batch)
    assert_close(case.answers(weighted, X, y), case.answers(repeated, X, y), 1e-6)


@for_cases(lambda case: case.takes_weights)
@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_bad_weight_is_refused(case, weight):
    X, y = case.sample()
    with pytest.raises(ValueError, match="weight"):
        case.fit(X, y, np.append(np.ones(len(X) - 1), weight))


@pytest.mark.parametrize("names", [["a", 0, 1], [("a", 1), ("a", 2), ("b", 1)]])
def test_mixed_and_nested_column_names_are_checked_too(names):
    frame = pd.DataFrame(np.eye(3), columns=pd.Index(names))
    model = KMeans(3).fit(frame)
    assert_equal(model.predict(frame), model.labels_)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.iloc[:, ::-1])
