"""The command-line options that choose workloads, shared by every benchmark that runs them."""

import argparse
import os
from fnmatch import fnmatchcase
from typing import Any

from ncfast.bench.workload import Workload
from ncfast.bench.workloads import all_workloads

# Libraries read these as they load. XLA's default library of products, YNNPACK, ignores its limit,
# so it is switched off. Not held: onnxruntime, SuperKMeans outside its products, and NumPy's
# element-wise loops.
_AVX2 = {
    "NCFAST_ISA": "avx2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2 --xla_cpu_experimental_ynn_fusion_type=",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
}


class _HoldToAvx2(argparse.Action):
    def __call__(self, _: argparse.ArgumentParser, options: argparse.Namespace, *__: Any) -> None:
        options.avx2 = True
        os.environ.update(_AVX2)


def positive(text: str) -> int:
    """Parse a count of at least 1."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, not {text}")
    return int(text)


def _matching(pattern: str) -> list[Workload]:
    workloads = all_workloads()
    found = [row for name, row in workloads.items() if fnmatchcase(name, pattern)]
    if not found:
        raise argparse.ArgumentTypeError(f"{pattern!r} matches none of {', '.join(workloads)}")
    return found


def workload_parser(description: str | None, prog: str | None = None) -> argparse.ArgumentParser:
    """Return a parser with the options that `chosen_workloads` reads, and the timing options."""
    parser = argparse.ArgumentParser(prog=prog, description=description)
    add = parser.add_argument
    names = ", ".join(all_workloads())
    add("rows", nargs="*", type=_matching, help=f"names or patterns like 'mlp-*', of: {names}")
    add("--dtype", choices=["float32", "float64"], help="default: each row's own")
    add("--odd", action="store_true", help="use similar sizes that are not round")
    add("--avx2", action=_HoldToAvx2, nargs=0, help="use no wider instructions than AVX2")
    add("--threads", type=positive, help="ncfast's threads (default: all)")
    add("--repeats", type=positive, default=5, help="timed calls after the uncounted first one")
    add("--json", action="store_true", help="print JSON in place of a table")
    return parser


def chosen_workloads(options: argparse.Namespace) -> list[Workload]:
    """Return the rows that the options name, or all of them, in the chosen variant."""
    rows = {row.name: row for found in options.rows for row in found} or all_workloads()
    return [row.variant(options.dtype, options.odd) for row in rows.values()]
