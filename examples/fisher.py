"""Fisher's projection seeks the directions that part the classes, not those of most variance."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine, make_circles

import ncfast

wines, cultivars = load_wine(return_X_y=True)
principal = ncfast.HebbianNetwork(2, standardize=True, random_state=0).fit_transform(wines)
fisher = ncfast.FisherDiscriminant(2).fit(wines, cultivars)

# No line parts two rings, but a kernel does.
rings, ring = make_circles(400, noise=0.08, factor=0.5, random_state=0)
kernel = ncfast.KernelFisherDiscriminant(random_state=0).fit(rings, ring)

figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
for cultivar in range(3):
    panels[0].plot(*principal[cultivars == cultivar].T, ".")
    panels[1].plot(*fisher.transform(wines)[cultivars == cultivar].T, ".")
for label, name in enumerate(["outer ring", "inner ring"]):
    panels[2].hist(kernel.transform(rings)[ring == label], bins=20, label=name)
panels[0].set_title("13 wine features: most variance")
panels[1].set_title("The same: Fisher's plane")
panels[2].set_title("Two rings: kernel Fisher's line")
panels[2].legend()
plt.show()
