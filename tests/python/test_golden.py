"""Files that an earlier version saved load whole, and give the answers they gave then."""

import pickle
import pickletools
import subprocess
import sys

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
    assert vars(model).keys() >= model.get_params(deep=False).keys()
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


def test_an_old_pickle_loads_before_ncfast_is_imported():
    path = golden.FOLDER / "pickles" / "NARX.pickle"
    program = "import pickle, sys; print(type(pickle.load(open(sys.argv[1], 'rb'))))"
    printed = subprocess.check_output([sys.executable, "-c", program, path], text=True)
    assert printed.strip() == "<class 'ncfast.NARX'>"


def test_a_new_pickle_names_the_public_class():
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(ncfast.SOM()))]
    assert [text for text in texts if str(text).startswith("ncfast")] == ["ncfast"]


def test_a_pickle_gains_the_defaults_of_later_parameters():
    model = ncfast.KMeans(2, tol=0.5)
    del model.n_init, model.copy_x
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.get_params() == ncfast.KMeans(2, tol=0.5).get_params()
    assert loaded.fit([[0], [1], [9]]).inertia_ == pytest.approx(0.5)


@pytest.mark.parametrize("name", golden.PICKLES)
def test_old_pickles_fit_again(name):
    model, X, y, _ = golden.unpickle(name)
    assert golden.fit(model, X, y).n_features_in_ >= X.shape[-1]
