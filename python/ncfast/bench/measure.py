"""Times one contender on one workload, in a process of its own."""

import multiprocessing
import pickle
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ncfast.bench.workload import Data, Job, Workload

Contender = Callable[[Any, Data], Job]

_MAXRSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


@dataclass(frozen=True)
class Measurement:
    """The median time, the final loss, and the peak memory beyond the data and the imports."""

    seconds: float
    loss: float
    memory_mb: float


@dataclass(frozen=True)
class Ncfast:
    """ncfast as a contender, on `n_threads` threads."""

    n_threads: int | None

    def __call__(self, workload: Workload, data: Data) -> Job:
        """Return the workload's own job."""
        return workload.job(data, self.n_threads)


def typed_data(workload: Workload) -> dict[str, Any]:
    """Return the workload's data, with its floats in the workload's type."""
    return {
        name: array.astype(workload.dtype, copy=False) if array.dtype.kind == "f" else array
        for name, array in workload.make_data().items()
    }


@contextmanager
def data_file(workload: Workload) -> Iterator[Path]:
    """Write the workload's data to a temporary file, so that making it is in no one's memory."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.pickle")
        with path.open("wb") as file:
            pickle.dump(typed_data(workload), file, protocol=5)  # Loads without a second copy.
        yield path


def in_own_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call `function` away from the thread pools and the memory of earlier calls."""
    # A spawned process would inherit this one's peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *arguments).result()


def measure(contender: Contender, workload: Workload, path: Path, repeats: int) -> Measurement:
    """Time `repeats` calls, after an uncounted one, on the data that `data_file` wrote."""
    measurement: Measurement = in_own_process(_measure_here, contender, workload, path, repeats)
    return measurement


def _peak_memory_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _MAXRSS_PER_MB


def seconds_to_run(job: Job) -> float:
    """Time one call."""
    start = time.perf_counter()
    job.run()
    return time.perf_counter() - start


def _measure_here(
    contender: Contender, workload: Workload, path: Path, repeats: int
) -> Measurement:
    with path.open("rb") as file:
        data = pickle.load(file)
    job = contender(workload, data)
    memory_before = _peak_memory_mb()
    result = job.run()
    memory_mb = _peak_memory_mb() - memory_before
    seconds = statistics.median(seconds_to_run(job) for _ in range(repeats))
    return Measurement(seconds, workload.loss(data, job.output(result)), memory_mb)
