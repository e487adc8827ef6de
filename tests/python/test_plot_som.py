"""The pictures of a map show its numbers, on its geometry."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from ncfast import SOM, SOMClassifier, SOMRegressor, plot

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


def test_boundaries_are_the_sides_between_groups(som):
    groups = som.cluster_units(2)
    ax = plot.u_matrix(som, boundaries=groups)
    cut = som.edges_[groups[som.edges_[:, 0]] != groups[som.edges_[:, 1]]]
    sides = np.array(ax.collections[-1].get_segments())
    assert_allclose(sides.mean(axis=1), som.positions_[cut].mean(axis=1), atol=1e-12)
    if som.topology_ != "graph":
        vertices = np.vstack([path.vertices for path in ax.collections[0].get_paths()])
        assert cdist(sides.reshape(-1, 2), vertices).min(axis=1).max() < 1e-9
    with pytest.raises(ValueError, match="boundaries has shape"):
        plot.hit_map(som, FRAME, boundaries=[0, 1])


def test_many_labels_stand_in_their_cells(som):
    wide = SOM((6, 7)).fit(FRAME)
    labels = np.array(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))[wide.predict(FRAME) % 26]
    texts = plot.label_map(wide, FRAME, labels).texts
    assert [text.get_text() for text in texts] == wide.label_units(FRAME, labels).tolist()
    assert_allclose([text.get_position() for text in texts], wide.positions_)


def test_mapped_rows_lie_in_their_cells_and_sectors_follow_the_codebook(som):
    points = plot.mapping(som, FRAME).collections[-1].get_offsets()
    assert np.hypot(*(points - som.transform(FRAME)).T).max() < 0.4
    rims = corners(plot.codes(som, ["a", "_c"]))[:, 1]
    radii = np.hypot(*(rims - som.positions_).T)
    assert np.corrcoef(radii, som.codebook_[:, 2])[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("make", [SOMClassifier, SOMRegressor])
def test_every_picture_takes_a_supervised_map(som, make):
    y = (FRAME["a"] > 0).to_numpy() * 1
    model = make((3, 4)).fit(FRAME, y)
    groups = model.som_.cluster_units(2)
    for draw in (plot.u_matrix, plot.codes, plot.component_planes, plot.lattice):
        draw(model, boundaries=groups)
    for draw in (plot.label_map, plot.mapping):
        draw(model, FRAME, y, boundaries=groups)
    cells = plot.unit_values(model).collections[0]
    if make is SOMRegressor:
        assert_allclose(cells.get_array(), model.unit_values_[:, 0])
    else:
        first = (cells.get_facecolor() == cells.get_facecolor()[0]).all(axis=1)
        assert_array_equal(first, model.unit_values_.argmax(1) == model.unit_values_[0].argmax())
