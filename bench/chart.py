"""Draw the speed chart, and print its table, from the output of ``compare.py --json``."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt


def print_table(results):
    """Print the rows as Markdown."""
    print("| Row | ncfast, s | Fastest peer | Its time, s | Ratio | Goal |\n" + "|---" * 6 + "|")
    for result in results:
        verdict = result["verdict"]
        ours, theirs = result["ncfast"]["seconds"], result["peers"][verdict["peer"]]["seconds"]
        goal = f"{result['target']}" + ("" if verdict["met"] else ", missed")
        cells = [result["row"], f"{ours:.3g}", verdict["peer"], f"{theirs:.3g}"]
        print("|", " | ".join([*cells, f"{verdict['ratio']:.1f}", goal]), "|")


def draw(results, path):
    """Save a bar for each row's ratio."""
    figure, ax = plt.subplots(figsize=(13, 3.6), layout="constrained")
    ratios = [result["verdict"]["ratio"] for result in results]
    names = [f"{result['row']} ({result['verdict']['peer']})" for result in results]
    bars = ax.bar(names, [ratio - 1 for ratio in ratios], bottom=1, log=True)
    ax.bar_label(bars, [f"{ratio:.1f}" if ratio < 10 else f"{ratio:.0f}" for ratio in ratios])
    ticks = [0.2, 0.5, 1, 2, 5, 10, 20, 50]
    ax.set_yticks(ticks, [f"{tick}x" for tick in ticks])
    ax.set(
        ylim=(min(1, 0.7 * min(ratios)), 1.5 * max(ratios)),
        xmargin=0.01,
        title="Speed over the fastest peer",
    )
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
    plt.setp(ax.get_xticklabels(), rotation=40, ha="right", rotation_mode="anchor", size=8)
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file")
    parser.add_argument("picture", type=Path, help="where to save the chart")
    options = parser.parse_args()
    judged = [result for result in json.loads(options.results.read_text()) if result["verdict"]]
    print_table(judged)
    draw(judged, options.picture)
