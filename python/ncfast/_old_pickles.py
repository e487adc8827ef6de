"""Pickles of the first release name modules that have since moved."""

import sys
from types import ModuleType

from ncfast._base.estimator import KINDS
from ncfast._models.narx_form import Form

_MOVED = (
    "_boosting _committee _experts _fisher _kmeans _lvq _mixture _mlp _narx _narx_form _rbf _rnn "
    "_single_layer _som _tdnn _threshold"
)


def answer_for_moved_modules() -> None:
    """Let one stand-in, which holds every class that those pickles name, answer for them all."""
    stand_in = ModuleType(__name__)
    vars(stand_in).update(KINDS, Form=Form)
    sys.modules.update({f"ncfast.{name}": stand_in for name in _MOVED.split()})
