"""Classical neural computation in fast C++, with a scikit-learn interface."""

# isort: skip_file
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ncfast import _openmp as _openmp  # First, as it loads the extension.
from ncfast._config import __version__ as __version__
from ncfast._config import show_config as show_config
from ncfast._files import load as load
from ncfast._from_sklearn import from_sklearn as from_sklearn
from ncfast._old_pickles import answer_for_moved_modules as _answer_for_moved_modules
from ncfast._onnx import to_c as to_c
from ncfast._onnx import to_onnx as to_onnx

# Single layers
from ncfast._models.fisher import FisherDiscriminant as FisherDiscriminant
from ncfast._models.fisher import KernelFisherDiscriminant as KernelFisherDiscriminant
from ncfast._models.single_layer import HebbianNetwork as HebbianNetwork
from ncfast._models.single_layer import Perceptron as Perceptron
from ncfast._models.single_layer import SingleLayerRegressor as SingleLayerRegressor
from ncfast._models.threshold import ThresholdNetwork as ThresholdNetwork

# Multilayer perceptrons
from ncfast._bias_variance import bias_variance as bias_variance
from ncfast._models.mlp import Autoencoder as Autoencoder
from ncfast._models.mlp import MLPClassifier as MLPClassifier
from ncfast._models.mlp import MLPRegressor as MLPRegressor

# Sequences
from ncfast._models.rnn import RNNClassifier as RNNClassifier
from ncfast._models.rnn import RNNRegressor as RNNRegressor
from ncfast._models.tdnn import TDNNClassifier as TDNNClassifier
from ncfast._models.tdnn import TDNNRegressor as TDNNRegressor
from ncfast._models.narx import NARX as NARX

# Radial basis functions
from ncfast._models.rbf import RBFClassifier as RBFClassifier
from ncfast._models.rbf import RBFRegressor as RBFRegressor

# Prototypes
from ncfast._models.kmeans import KMeans as KMeans
from ncfast._models.som import SOM as SOM
from ncfast._models.som import SOMClassifier as SOMClassifier
from ncfast._models.som import SOMRegressor as SOMRegressor
from ncfast._models.lvq import LVQClassifier as LVQClassifier

# Mixtures
from ncfast._models.mixture import GaussianMixture as GaussianMixture
from ncfast._models.mixture import GaussianMixtureClassifier as GaussianMixtureClassifier

# Committee machines
from ncfast._models.boosting import BoostingClassifier as BoostingClassifier
from ncfast._models.boosting import BoostingRegressor as BoostingRegressor
from ncfast._models.committee import CommitteeClassifier as CommitteeClassifier
from ncfast._models.committee import CommitteeRegressor as CommitteeRegressor
from ncfast._models.experts import MixtureOfExpertsClassifier as MixtureOfExpertsClassifier
from ncfast._models.experts import MixtureOfExpertsRegressor as MixtureOfExpertsRegressor

_answer_for_moved_modules()

if TYPE_CHECKING:
    from ncfast import plot as plot
else:

    def __getattr__(name: str) -> ModuleType:
        """`ncfast.plot` is imported on first use, as it needs matplotlib."""
        if name != "plot":
            raise AttributeError(f"module 'ncfast' has no attribute {name!r}")
        return import_module("ncfast.plot")
