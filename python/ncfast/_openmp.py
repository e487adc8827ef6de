"""Loads the extension so that its OpenMP runtime sees all the processors.

With ``OMP_PROC_BIND``, a runtime pins the thread that loads it to one place. A second runtime, such
as ours after scikit-learn's, would take that place for the whole machine.
"""

import ctypes
import os
from importlib import import_module

from threadpoolctl import ThreadpoolController


def _processors_of_loaded_runtimes() -> set[int]:
    processors: set[int] = set()
    for library in ThreadpoolController().select(user_api="openmp").lib_controllers:
        runtime = library.dynlib
        for place in range(runtime.omp_get_num_places()):
            numbers = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
            runtime.omp_get_place_proc_ids(place, numbers)
            processors.update(numbers)
    return processors


_binds = os.environ.keys() & {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}
if _binds and hasattr(os, "sched_setaffinity") and (_all := _processors_of_loaded_runtimes()):
    _pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, _all)
    try:
        import_module("ncfast._core")
    finally:
        os.sched_setaffinity(0, _pinned)
