"""A radial unit on every point goes through the noise. A ridge or fewer units find the curve."""

import matplotlib.pyplot as plt
import numpy as np

import ncfast

X, grid = (np.linspace(0, 1, rows)[:, None] for rows in (30, 400))
y = np.sin(2 * np.pi * X.ravel()) + np.random.default_rng(2).normal(0, 0.3, len(X))
truth = np.sin(2 * np.pi * grid.ravel())

nets = {
    "Exact, 30 units": ncfast.RBFRegressor(centers="all", width=0.15, alpha=0),
    "With a ridge": ncfast.RBFRegressor(random_state=0),  # It chooses width and ridge.
    "5 units": ncfast.RBFRegressor(5, random_state=0),
}
errors = {name: np.mean((net.fit(X, y).predict(grid) - truth) ** 2) for name, net in nets.items()}

figure, panels = plt.subplots(1, 3, figsize=(10, 3.3), sharey=True, layout="constrained")
for ax, (name, net) in zip(panels, nets.items(), strict=True):
    ax.plot(grid, truth, "--", color="0.6", label="truth")
    ax.plot(grid, net.predict(grid), label="fit")
    ax.plot(X, y, ".", color="0.2")
    ax.plot(net.centers_, np.full(len(net.centers_), -1.9), "C1|", label="centres")
    ax.set_title(f"{name}: error {errors[name]:.3f}")
panels[-1].legend()
plt.show()
