"""Pictures of fitted models. Needs matplotlib: install the `plot` extra.

Each function takes `ax=None` and returns the axes, or the figure when it draws several.
"""

# isort: skip_file

# Networks
from ncfast.plot.networks import bias_variance as bias_variance
from ncfast.plot.networks import decision_regions as decision_regions
from ncfast.plot.networks import training_curve as training_curve
from ncfast.plot.layers import weights as weights

# Assessment
from ncfast.plot.assessment import calibration as calibration
from ncfast.plot.assessment import importances as importances

# Sequences
from ncfast.plot.narx import forecast as forecast

# Prototypes
from ncfast.plot.som import codes as codes
from ncfast.plot.som import component_planes as component_planes
from ncfast.plot.som import hit_map as hit_map
from ncfast.plot.som import label_map as label_map
from ncfast.plot.som import lattice as lattice
from ncfast.plot.som import mapping as mapping
from ncfast.plot.som import u_matrix as u_matrix
from ncfast.plot.som import unit_values as unit_values
from ncfast.plot.lvq import relevances as relevances
from ncfast.plot.lvq import voronoi as voronoi

# Mixtures
from ncfast.plot.mixtures import bic as bic
from ncfast.plot.mixtures import mixture as mixture

# Committee machines
from ncfast.plot.ensemble import experts as experts
