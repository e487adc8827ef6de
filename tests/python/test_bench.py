"""The benchmark command and its workloads."""

import json
import os
import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss

from ncfast.bench import __main__ as command
from ncfast.bench import problems
from ncfast.bench.measure import data_file, typed_data
from ncfast.bench.options import chosen_workloads, workload_parser
from ncfast.bench.workloads import all_workloads


def choose(*arguments):
    return chosen_workloads(workload_parser(None).parse_args(arguments))


def test_json_report_holds_consistent_figures(capsys):
    command.main(["mlp-online", "--repeats", "1", "--threads", "2", "--json"])
    report = json.loads(capsys.readouterr().out)
    (row,) = report["rows"]
    flops = 16_000 * (4 * 16 * 64 + 6 * 64 * 26)
    assert row["gflops"] == pytest.approx(flops / row["seconds"] / 1e9)
    assert row["share_of_peak"] == pytest.approx(row["gflops"] / report["peak_gflops"]["float32"])
    assert row["speedup"] == pytest.approx(row["one_thread_seconds"] / row["seconds"])
    assert 0 <= row["memory_mb"] < 50
    assert row["loss"] < np.log(26) / 2


def test_table_has_a_line_for_each_row(capsys):
    command.main(["predict-row", "--repeats", "1", "--threads", "1", "--dtype", "float64", "--odd"])
    header, line = capsys.readouterr().out.splitlines()[-2:]
    assert header.split()[:3] == ["row", "dtype", "seconds"]
    assert line.split()[:2] == ["predict-row", "float64"]


def test_scaling_is_drawn_from_one_thread_to_all():
    assert [command.thread_counts(most) for most in (1, 4, 6)] == [[1], [1, 2, 4], [1, 2, 4, 6]]
    row = {"row": "lvq", "one_thread_seconds": 6, "seconds_by_threads": {1: 6, 2: 3, 4: 2}}
    bars = [line.split()[-2:] for line in command.scaling_chart([row], 4).splitlines()[1:]]
    assert bars == [["#" * 10, "1.00x"], ["#" * 20, "2.00x"], ["#" * 30 + "." * 10, "3.00x"]]


def test_avx2_holds_ncfast_and_its_peers(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    choose("lvq")
    assert not os.environ
    choose("lvq", "--avx2")
    assert os.environ["NCFAST_ISA"] == os.environ["ATEN_CPU_CAPABILITY"] == "avx2"


@pytest.mark.parametrize(
    ("name", "sizes", "highest_loss"),
    [
        ("sparse-mlp", {"rows": 2000, "layers": (5000, 32, 3), "epochs": 5}, 0.2),
        ("sparse-perceptron", {"rows": 500, "features": 500, "classes": 3}, 0.2),
        ("sparse-kmeans", {"rows": 500, "features": 500, "centers": 3}, 10),
        ("images-kmeans", {"rows": 500, "features": 100, "centers": 30}, 2.2),
        ("held-frame", {"rows": 20_000}, 0.5),
        ("answer-lstm", {"sequences": 2000, "steps": 5}, 0.3),
        ("gaps-gmm", {"rows": 2000}, 23),
    ],
)
def test_a_small_version_of_a_row_learns(name, sizes, highest_loss):
    workload = replace(all_workloads()[name], **sizes)
    data = typed_data(workload)
    job = workload.job(data, 1)
    assert 0 <= workload.loss(data, job.output(job.run())) < highest_loss


def test_rows_are_chosen_by_name_or_pattern():
    assert [row.name for row in choose("gmm-*", "lvq", "gmm-full")] == [
        "gmm-full",
        "gmm-diag",
        "lvq",
    ]
    assert [row.name for row in choose()] == list(all_workloads())


@pytest.mark.parametrize(
    ("arguments", "message"), [(["mlp"], "mlp-small"), (["--threads", "0"], "at least 1")]
)
def test_bad_options_are_explained(arguments, message, capsys):
    with pytest.raises(SystemExit):
        choose(*arguments)
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", all_workloads())
def test_odd_sizes_are_other_work_of_similar_amount(name):
    (plain,), (odd,) = choose(name), choose(name, "--odd")
    assert odd.flops() != plain.flops()
    assert 0.75 < odd.flops() / plain.flops() < 1.33


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_data_is_seeded_standardised_and_of_the_chosen_type(dtype):
    workload = replace(all_workloads()["mlp-small"], rows=300, dtype=dtype)
    with data_file(workload) as path:
        data = pickle.loads(path.read_bytes())
    X, y = data["X"], data["y"]
    assert (X.dtype, y.dtype.kind) == (dtype, "i")
    np.testing.assert_array_equal(X, workload.make_data()["X"].astype(dtype))
    np.testing.assert_allclose([X.mean(axis=0) + 1, X.std(axis=0)], 1, atol=1e-5)


def test_sequence_targets_sum_the_last_three_steps():
    data = problems.moving_sums(5, 7, 3)
    np.testing.assert_allclose(data["y"][:, 4, 0], data["X"][:, 2:5].sum(axis=(1, 2)) / 3)


def test_cross_entropy_is_scikit_learns():
    labels, probabilities = np.arange(9) % 3, np.random.default_rng(0).dirichlet([1] * 3, 9)
    assert problems.cross_entropy(labels, probabilities) == pytest.approx(
        log_loss(labels, probabilities)
    )
