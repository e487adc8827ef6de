"""Saved models come back whole; damaged files and failed saves give errors and lose nothing."""

import json
import os
import pickle
import resource
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import ncfast

from .cases import for_cases
from .state import state


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modèle.ncfast"


def _copies(model, path):
    model.save(path)
    return ncfast.load(path), pickle.loads(pickle.dumps(model))


def _parameters(model):
    """Return the parameters, with those of nested estimators in place of the objects."""
    return {
        name: value
        for name, value in model.get_params().items()
        if not hasattr(value, "fit") and name != "estimator"
    }


@for_cases()
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_load_and_pickle_give_the_same_model(case, dtype, path):
    X, y = case.sample()
    if case.data == "table":
        X = pd.DataFrame(X, columns=["a", "größe", '"$x$",\n', "_d"])
    model = case.fit(X, y, dtype=dtype)
    for copy in _copies(model, path):
        assert type(copy) is type(model)
        assert_equal(_parameters(copy), _parameters(model))
        assert_equal(state(case, copy, X, y), state(case, model, X, y))


_LABELS = {
    "integers": np.array([-7, 3, 100]),
    "large-integers": np.array([1, 2, 3]) + 2**60,
    "strings": np.array(["007", 'b"\\\n', "größe"]),
    "objects": np.array(["1", "nan", "true"], dtype=object),
    "booleans": np.array([False, True, True]),
}


@for_cases(lambda case: case.classifies)
@pytest.mark.parametrize("kind", _LABELS)
def test_labels_come_back_as_given(case, kind, path):
    X, y = case.sample()
    labels = _LABELS[kind][y]
    model = case.fit(X, labels)
    for copy in (model, *_copies(model, path)):
        predicted = copy.predict(X)
        assert_equal(copy.classes_, np.unique(labels))
        assert predicted.dtype == labels.dtype
        assert np.mean(predicted == labels) >= case.good_score


@for_cases()
def test_a_damaged_file_is_refused(case, path):
    case.fit(*case.sample()).save(path)
    content = path.read_bytes()
    for place in [0, 7, 8, *np.linspace(9, len(content) - 1, 12, dtype=int)]:
        changed = bytearray(content)
        changed[place] ^= 1
        for damaged in (content[:place], changed):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"\w+ \w+"):
                ncfast.load(path)


_HEADER = b'{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}'
_FOREIGN = {
    "text": b"x,y\n1,2\n3,4\n",
    "pickle": pickle.dumps({"coefs_": [1.0]}),
    "safetensors": struct.pack("<Q", len(_HEADER)) + _HEADER + bytes(4),
}


@pytest.mark.parametrize("kind", _FOREIGN)
def test_another_programs_file_is_refused(kind, path):
    path.write_bytes(_FOREIGN[kind])
    with pytest.raises(ValueError, match=r"ncfast|model file"):
        ncfast.load(path)


def test_a_missing_file_is_named(path):
    with pytest.raises(OSError, match=path.name):
        ncfast.load(path)


@for_cases()
def test_a_save_that_fails_midway_leaves_the_earlier_file(case, path):
    case.fit(*case.sample()).save(path)
    earlier, newer = path.read_bytes(), case.fit(*case.sample(seed=1))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) // 2, limits[1]))
    try:
        with pytest.raises(OSError, match=path.name):
            newer.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == earlier
    assert list(path.parent.iterdir()) == [path]


def test_a_path_with_a_nul_reaches_no_other_file(path):
    model = ncfast.KMeans(1).fit([[0.0]])
    path.write_bytes(b"notes")
    for act in (model.save, ncfast.load):
        with pytest.raises(ValueError, match="NUL"):
            act(f"{path}\0.bak")
    assert path.read_bytes() == b"notes"


def test_a_missing_folder_is_named_in_any_encoding(tmp_path):
    with pytest.raises(FileNotFoundError, match="caf\udce9"):
        ncfast.KMeans(1).fit([[0.0]]).save(tmp_path / "caf\udce9" / "model")


def test_a_damaged_file_is_named_in_any_encoding(tmp_path):
    (tmp_path / "caf\udce9").write_bytes(b"notes")
    with pytest.raises(ValueError, match="caf\udce9: this is not an ncfast model file"):
        ncfast.load(tmp_path / "caf\udce9")


def test_saving_writes_through_links_and_keeps_permissions(tmp_path):
    link, target = tmp_path / "latest", tmp_path / "runs" / "model"
    target.parent.mkdir()
    link.symlink_to("runs/best")
    (tmp_path / "runs" / "best").symlink_to("model")
    ncfast.KMeans(1).fit([[1.0]]).save(link)
    target.chmod(0o600)
    ncfast.KMeans(1).fit([[2.0]]).save(link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert ncfast.load(target).cluster_centers_.item() == 2


def test_a_loop_of_links_is_refused(path):
    path.symlink_to(path.name)
    with pytest.raises(OSError, match=path.name):
        ncfast.KMeans(1).fit([[0.0]]).save(path)


def test_any_text_is_saved_as_json(path):
    names = ["", 'a"\\/', "\0\x1f\x7f", "größe \U0001f642"]
    ncfast.KMeans(1).fit(pd.DataFrame([[0.0] * 4], columns=names)).save(path)
    with safe_open(path, framework="numpy") as file:
        assert json.loads(file.metadata()["ncfast"])["model"]["feature_names"] == names


def test_saving_keeps_the_owner_and_refuses_a_read_only_file(path):
    model = ncfast.KMeans(1).fit([[1.0]])
    model.save(path)
    owner = (4321, 4322) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    model.save(path)
    assert (path.stat().st_uid, path.stat().st_gid) == owner
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        model.fit([[2.0]]).save(path)
    assert ncfast.load(path).cluster_centers_.item() == 1
    assert list(path.parent.iterdir()) == [path]


def test_a_file_loads_while_another_replaces_it(path):
    models = [ncfast.KMeans(k).fit(np.eye(3)) for k in (1, 3)]
    models[0].save(path)
    with ThreadPoolExecutor(1) as pool:
        saving = pool.submit(lambda: [model.save(path) for model in models * 50])
        while not saving.done():
            assert ncfast.load(path).n_clusters in (1, 3)
    saving.result()


_GOLDEN = Path(__file__).parents[2] / "golden"


@pytest.mark.parametrize("original", sorted(_GOLDEN.glob("*.safetensors")), ids=lambda it: it.stem)
def test_a_file_that_safetensors_rewrote_loads_unless_it_was_changed(original, path):
    ncfast.load(original).save(path)
    wanted = pickle.dumps(ncfast.load(path))
    with safe_open(path, framework="numpy") as file:
        tensors, metadata = load_file(path), file.metadata()
    save_file(tensors, path, metadata)
    assert pickle.dumps(ncfast.load(path)) == wanted
    save_file(tensors | {"input_mean": tensors["input_mean"] + 1}, path, metadata)
    with pytest.raises(ValueError, match="edited by another program"):
        ncfast.load(path)
