"""Run the workloads of ``python -m ncfast.bench`` beside their peers and print the ratios.

Every contender gets the same data, a process of its own and an uncounted first call. A row is met
when ncfast is faster than the fastest peer by the target, with a loss at most 5% + 0.01 above it.
With --avx2, onnxruntime is left out if the processor has AVX-512, as nothing keeps it from that.
"""

import json
import sys
from dataclasses import asdict

from numpy._core._multiarray_umath import __cpu_features__

from ncfast.bench.discovery import collect
from ncfast.bench.measure import Ncfast, data_file, measure
from ncfast.bench.options import chosen_workloads, workload_parser
from peers import MissingPeerError


def judge(ours, peers, target):
    """Return how ncfast's measurement stands against the fastest of the peers' measurements."""
    name = min(peers, key=lambda name: peers[name]["seconds"])
    ratio = peers[name]["seconds"] / ours["seconds"]
    loss_matches = ours["loss"] <= peers[name]["loss"] + 0.05 * abs(peers[name]["loss"]) + 0.01
    met = loss_matches and ratio >= target
    return {"peer": name, "ratio": ratio, "loss_matches": loss_matches, "met": met}


def compare(workload, row, options):
    """Return the measurements of one row's chosen contenders, and the verdict if there is one."""
    result = {
        "row": workload.name,
        "dtype": workload.dtype,
        "target": row.target,
        "avx2": bool(options.avx2),
    }
    ours, peers, skipped = None, {}, {}
    with data_file(workload) as path:
        if options.only != "peers":
            ours = asdict(measure(Ncfast(options.threads), workload, path, options.repeats))
        for name, peer in row.peers.items():
            if options.only == "ncfast" or (options.fastest and peers):
                break
            if options.avx2 and name == "onnxruntime" and __cpu_features__.get("AVX512F"):
                skipped[name] = "it cannot be held to AVX2"
                continue
            try:
                peers[name] = asdict(measure(peer, workload, path, options.repeats))
            except (ModuleNotFoundError, MissingPeerError) as error:
                skipped[name] = str(error)
    verdict = judge(ours, peers, row.target) if ours and peers else None
    return result | {"ncfast": ours, "peers": peers, "skipped": skipped, "verdict": verdict}


def show(result):
    """Print one row's result."""
    print(f"{result['row']} ({result['dtype']})")
    for name, figures in {"ncfast": result["ncfast"], **result["peers"]}.items():
        if figures:
            print(f"  {name:<16} {figures['seconds']:9.4f} s   loss {figures['loss']:.5g}")
    for name, reason in result["skipped"].items():
        print(f"  {name:<16} skipped: {reason}")
    if verdict := result["verdict"]:
        outcome = "met" if verdict["met"] else "NOT MET"
        outcome += "" if verdict["loss_matches"] else ", the loss is too high"
        print(f"  {verdict['ratio']:.2f}x {verdict['peer']}, target {result['target']}x: {outcome}")
    sys.stdout.flush()


def main():
    """Compare the chosen rows."""
    parser = workload_parser(__doc__)
    parser.add_argument(
        "--fastest", action="store_true", help="run only a row's first installed peer"
    )
    parser.add_argument("--only", choices=["ncfast", "peers"], help="run one side alone")
    options = parser.parse_args()
    rows = {row.name: row for row in collect("peers", "ROWS")}
    results = (compare(work, rows[work.name], options) for work in chosen_workloads(options))
    if options.json:
        print(json.dumps(list(results), indent=2))
    else:
        for result in results:
            show(result)


if __name__ == "__main__":
    main()
