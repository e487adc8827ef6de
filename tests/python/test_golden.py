"""Files that an earlier version saved load whole, and give the answers they gave then."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import golden
import ncfast


def test_every_kind_has_a_file():
    kinds = [name for name, member in vars(ncfast).items() if hasattr(member, "save")]
    assert sorted(kinds) == golden.KINDS


@pytest.mark.parametrize("kind", golden.KINDS)
def test_old_files_give_their_answers(kind):
    model, X, y, answers = golden.read(kind)
    assert type(model).__name__ == kind
    for method, expected in answers.items():
        assert_allclose(golden.answer(model, method, X, y), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("name", golden.PICKLES)
def test_old_pickles_give_their_answers(name):
    model, X, y, answers = golden.unpickle(name)
    assert type(model).__name__ == name.removesuffix("-stream")
    assert clone(model).get_params().keys() == model.get_params().keys()
    for method, expected in answers.items():
        found = golden.answer(model, method, X, y)
        if expected.dtype.kind == "U":
            assert_array_equal(found, expected)
        else:
            assert_allclose(found, expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("name", [it for it in golden.PICKLES if it.endswith("-stream")])
def test_old_streams_go_on(name):
    model, X, y, _ = golden.unpickle(name)
    passes = getattr(model, "n_iter_", None)
    model.partial_fit(X, y)
    assert passes is None or model.n_iter_ == passes + 1
    assert model.n_features_in_ == X.shape[-1]
