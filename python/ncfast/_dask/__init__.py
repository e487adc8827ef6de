"""Fits and lazy answers for Dask collections. Imported only once one has been passed.

It knows cores and data, and no estimator class.
"""

from ncfast._dask.answers import map_rows
from ncfast._dask.arrays import header
from ncfast._dask.fitting import Chunks, require_suitable

__all__ = ["Chunks", "header", "map_rows", "require_suitable"]
