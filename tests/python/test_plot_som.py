"""The pictures of a map show its numbers, on its geometry."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ncfast import SOM, plot

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=["a", r"$\b$", "_c"])
MAPS = {
    "hexagonal": {"shape": (3, 4)},
    "rectangular": {"shape": (4, 3), "topology": "rectangular"},
    "chain": {"shape": 7},
    "graph": {"topology": np.roll(np.eye(6), 1, axis=1)},
}


@pytest.fixture(params=MAPS)
def som(request):
    plt.switch_backend("agg")
    yield SOM(**MAPS[request.param]).fit(FRAME)
    plt.close("all")


def corners(ax):
    return np.array([path.vertices[:-1] for path in ax.collections[-1].get_paths()])


def test_u_matrix_cells_tile_the_lattice(som):
    ax = plot.u_matrix(som)
    assert_allclose(ax.collections[-1].get_array(), som.u_matrix().ravel())
    cells = corners(ax)
    assert_allclose(cells.mean(axis=1), som.positions_, atol=1e-12)
    for a, b in som.edges_:
        shared = np.isclose(cells[a][:, None], cells[b]).all(axis=2).sum()
        assert shared == (0 if som.topology_ == "graph" else 2)


def test_component_planes_carry_the_feature_names(som):
    figure = plot.component_planes(som, [1, "_c"])
    figure.canvas.draw()  # Mathematics would fail to parse here.
    assert [ax.get_title() for ax in figure.axes] == [r"\$\b\$", "_c"]
    assert_array_equal(figure.axes[1].collections[-1].get_array(), som.codebook_[:, 2])
    with pytest.raises(ValueError, match="no column named 'd'"):
        plot.component_planes(som, ["d"])
    with pytest.raises(ValueError, match="3 features cannot be drawn on 2 axes"):
        plot.component_planes(som, ax=figure.axes)


def test_hit_map_areas_follow_the_hits(som):
    areas = np.ptp(corners(plot.hit_map(som, FRAME))[..., 0], axis=1) ** 2
    hits = som.hits(FRAME).ravel()
    assert_allclose(areas / areas.max(), hits / hits.max())


def test_label_map_colours_match_its_legend(som):
    labels = np.where(FRAME["a"] > 0, "_up", "down")
    ax = plot.label_map(som, FRAME, labels)
    box = ax.get_legend()
    assert [text.get_text() for text in box.get_texts()] == ["_up", "down"]
    is_up = (ax.collections[-1].get_facecolor() == box.get_patches()[0].get_facecolor()).all(axis=1)
    assert_array_equal(is_up, som.label_units(FRAME, labels) == "_up")


def test_lattice_draws_every_link(som):
    ax = plot.lattice(som, FRAME, features=("_c", 0))
    assert_allclose(ax.collections[1].get_segments(), som.codebook_[:, [2, 0]][som.edges_])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("_c", "a")
