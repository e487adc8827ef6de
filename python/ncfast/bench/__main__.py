"""Benchmark ncfast on this CPU: time, share of its measured peak, scaling, memory and loss."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ncfast import _core
from ncfast.bench.measure import Ncfast, data_file, measure
from ncfast.bench.options import chosen_workloads, workload_parser
from ncfast.bench.workload import Workload

_HEADER = "row                dtype     seconds  GFLOP/s  of peak  speed-up  memory MB      loss"
_ROW = (
    "{row:<18} {dtype:<8} {seconds:>8.4f} {gflops:>8.1f} {share_of_peak:>8.0%} {speedup:>8.2f}x "
    "{memory_mb:>10.1f} {loss:>9.4g}"
)
_BAR = 40


def thread_counts(most: int) -> list[int]:
    """Return the powers of two below `most`, and `most`."""
    return [2**power for power in range((most - 1).bit_length())] + [most]


def scaling_chart(rows: Sequence[dict[str, Any]], threads: int) -> str:
    """Return a bar for each row's speed-up at each thread count, dotted up to the ideal."""
    lines = ["Speed over one thread (dots reach the ideal)"]
    for row in rows:
        for count, seconds in row["seconds_by_threads"].items():
            speedup = row["one_thread_seconds"] / seconds
            bar = ("#" * round(_BAR * speedup / threads)).ljust(round(_BAR * count / threads), ".")
            name = row["row"] if count == 1 else ""
            lines.append(f"{name:<18}{count:>4} {bar:<{_BAR}} {speedup:.2f}x")
    return "\n".join(lines)


def _run(workload: Workload, threads: int, repeats: int, peak: float) -> dict[str, Any]:
    with data_file(workload) as path:
        by_threads = {
            n: measure(Ncfast(n), workload, path, repeats) for n in thread_counts(threads)
        }
    result = by_threads[threads]
    gflops = workload.flops() / result.seconds / 1e9
    return {
        "row": workload.name,
        "work": repr(workload),
        "dtype": workload.dtype,
        **asdict(result),
        "one_thread_seconds": by_threads[1].seconds,
        "seconds_by_threads": {n: measured.seconds for n, measured in by_threads.items()},
        "speedup": by_threads[1].seconds / result.seconds,
        "gflops": gflops,
        "share_of_peak": gflops / peak,
    }


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the chosen workloads and print their figures."""
    options = workload_parser(__doc__, "python -m ncfast.bench").parse_args(arguments)
    workloads = chosen_workloads(options)
    config: dict[str, Any] = dict(_core.config())
    threads = options.threads or config["max_threads"]
    dtypes = sorted({workload.dtype for workload in workloads})
    peaks = {dtype: _core.peak_gflops(dtype, threads) for dtype in dtypes}
    rows = (_run(row, threads, options.repeats, peaks[row.dtype]) for row in workloads)
    if options.json:
        report = {"config": config, "threads": threads, "peak_gflops": peaks, "rows": list(rows)}
        print(json.dumps(report, indent=2))
        return
    print(f"ncfast {config['version']}, {config['isa']}, threads: {threads}")
    print("Measured peak:", ", ".join(f"{peaks[dtype]:.0f} GFLOP/s in {dtype}" for dtype in dtypes))
    print(_HEADER)
    shown = []
    for row in rows:
        print(_ROW.format_map(row), flush=True)
        shown.append(row)
    if threads > 1:
        print(f"\n{scaling_chart(shown, threads)}")


if __name__ == "__main__":
    main()
