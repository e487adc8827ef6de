"""Recurrent and time-delay networks."""

from ncfast import RNNClassifier, RNNRegressor, TDNNClassifier, TDNNRegressor

from ..case import Case
from .mlp import CASES as _MLP_CASES

_TRAINING = {"batch_size": 16, "learning_rate_init": 0.02, "max_iter": 15}


def _case(make, small, large, huge):
    """The solvers and the losses are the MLP's, and so are the settings that test them."""
    like = next(case for case in _MLP_CASES if case.classifies == hasattr(make, "predict_proba"))
    return Case(
        make,
        quick=_TRAINING | small,
        data="sequences",
        threaded=large | {"batch_size": 100, "max_iter": 1},
        slow=huge | {"batch_size": 16, "max_iter": 1},
        full_batch={"batch_size": 1000},
        resumable=like.resumable,
        restarts=like.restarts,
        restart_losses=like.restart_losses,
        reckless=like.reckless,
    )


_RNN = {"hidden_size": 40, "n_layers": 2}, {"hidden_size": 400}
_TDNN = {"hidden_layer_sizes": (70, 40)}, {"hidden_layer_sizes": (600, 600)}

CASES = [
    _case(RNNClassifier, {"hidden_size": 7, "cell": "gru"}, *_RNN),
    _case(RNNRegressor, {"hidden_size": 7, "cell": "lstm"}, *_RNN),
    _case(TDNNClassifier, {"hidden_layer_sizes": (7,), "delays": (2,)}, *_TDNN),
    _case(TDNNRegressor, {"hidden_layer_sizes": (7, 5), "activation": "tanh"}, *_TDNN),
    Case(
        RNNRegressor,
        variant="ridge",
        quick={"solver": "ridge", "hidden_size": 6, "n_layers": 2},
        data="sequences",
        threaded={"hidden_size": 40},
        slow={"hidden_size": 500},
    ),
    Case(
        TDNNClassifier,
        variant="ridge",
        quick={"solver": "ridge", "hidden_layer_sizes": (70, 70)},
        data="sequences",
        threaded={"hidden_layer_sizes": (900, 900)},
        slow={"hidden_layer_sizes": (2000, 2000)},
    ),
]
