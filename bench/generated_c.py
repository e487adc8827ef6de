"""CPU time of one call of generated C, beside fixed-size Eigen. Needs g++ and libeigen3-dev."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import ncfast

X = np.random.default_rng(0).normal(size=(400, 8)).astype(np.float32)
mlp = ncfast.MLPRegressor((10,), activation="tanh", solver="lbfgs", alpha=0.01, random_state=0)
lstm = ncfast.RNNRegressor(cell="lstm", hidden_size=16, max_iter=20, random_state=0)

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "mlp.h").write_text(ncfast.to_c(mlp.fit(X, X[:, 0]), "mlp"))
    Path(folder, "lstm.h").write_text(ncfast.to_c(lstm.fit(X[..., None], X[:, 0]), "lstm"))
    source, program = Path(__file__).parent / "cpp/generated_c.cpp", Path(folder, "a.out")
    for flags in ("-O2", "-O3 -march=native"):
        print(flags, flush=True)
        includes = ["-DNDEBUG", f"-I{folder}", "-I/usr/include/eigen3"]
        subprocess.run(["g++", *flags.split(), *includes, source, "-o", program], check=True)
        subprocess.run([program], check=True)
