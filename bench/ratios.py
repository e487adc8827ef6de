"""The speed of all threads over one, and the time in float64 over that in float32.

The calls take turns in one process, so that a drift in the machine's speed cancels in each ratio.
"""

import numpy as np

from ncfast.bench.measure import seconds_to_run, typed_data
from ncfast.bench.options import chosen_workloads, workload_parser


def ratios(workload, threads, rounds):
    """Return the medians of both ratios. That of the threads is in the row's own type."""
    settings = [(workload.dtype, 1), ("float32", threads), ("float64", threads)]
    variants = [(workload.variant(dtype, odd=False), count) for dtype, count in settings]
    jobs = [variant.job(typed_data(variant), count) for variant, count in variants]
    times = np.array([[seconds_to_run(job) for job in jobs] for _ in range(rounds + 1)])
    alone, single, double = times[1:].T
    together = single if workload.dtype == "float32" else double
    return np.median(alone / together), np.median(double / single)


def main():
    """Print the ratios of the chosen rows."""
    options = workload_parser(__doc__).parse_args()
    print(f"{'row':18}{'threads':>9}{'float64':>9}")
    for workload in chosen_workloads(options):
        speed_up, cost = ratios(workload, options.threads, options.repeats)
        print(f"{workload.name:18}{speed_up:9.2f}{cost:9.2f}", flush=True)


if __name__ == "__main__":
    main()
