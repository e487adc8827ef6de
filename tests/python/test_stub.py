"""`_core.pyi` lists what the compiled module has, no more and no less."""

import ast
import re
from pathlib import Path

import pytest

import ncfast
from ncfast import _core

STUB = ast.parse(Path(ncfast.__file__).with_name("_core.pyi").read_text()).body
CLASSES = {node.name: node for node in STUB if isinstance(node, ast.ClassDef)}
BUILT = {name: it for name, it in vars(_core).items() if isinstance(it, type)}


def declared(body, bases=()):
    """Return each member's number of arguments, or None for an attribute."""
    members = {}
    for base in bases:
        members |= declared(CLASSES[base.id].body, CLASSES[base.id].bases)
    for node in body:
        if isinstance(node, ast.FunctionDef):
            members[node.name] = len(node.args.args)
        elif isinstance(node, ast.AnnAssign):
            members[node.target.id] = None
    return {name: count for name, count in members.items() if not name.startswith("_")}


def bound(owner):
    """Return the same from the signatures that pybind11 writes, of which overloads have several."""
    members = {}
    for name in set(dir(owner)) - BUILT.keys():
        if not name.startswith("_"):
            member = getattr(owner, name)
            signatures = re.findall(rf"{name}\((.*)\) ->", member.__doc__ or "")
            members[name] = len(re.findall(r"\w: ", signatures[-1])) if callable(member) else None
    return members


def stub_name(name):
    plain = re.sub("(32|64)$", "", name)
    return plain if plain in CLASSES else f"_{plain}"


def test_the_functions_agree():
    assert declared(STUB) == bound(_core)


def test_every_public_class_exists():
    public = {name for name in CLASSES if not name.startswith("_")}
    assert public <= set(map(stub_name, BUILT))


@pytest.mark.parametrize("name", [it for it in BUILT if not stub_name(it).startswith("_")])
def test_the_members_of_a_class_agree(name):
    node = CLASSES[stub_name(name)]
    assert declared(node.body, node.bases) == bound(BUILT[name])


def test_every_class_is_declared():
    assert set(map(stub_name, BUILT)) <= CLASSES.keys()
