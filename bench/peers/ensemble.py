"""Peers of the committee machines."""

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.neural_network import MLPClassifier

from ncfast.bench.workload import Job
from peers import Row


def _bagging(work, data):
    member = MLPClassifier(**work.parameters())
    model = BaggingClassifier(member, work.members, bootstrap=False, n_jobs=-1, random_state=0)

    def output(fitted):
        labels = fitted.predict(data["X"])
        # The peer's process would wait five minutes at exit for its idle workers.
        get_reusable_executor(reuse=True).shutdown()
        return labels

    return Job(lambda: model.fit(data["X"], data["y"]), output)


def _adaboost(work, data):
    member = MLPClassifier(**work.parameters())
    return Job.fit(AdaBoostClassifier(member, n_estimators=work.members, random_state=0), data)


def _normalised(logs):
    """Return the softmax and the log-sum-exp of each column."""
    most = logs.max(axis=0)
    powers = np.exp(logs - most)
    total = powers.sum(axis=0)
    return powers / total, most + np.log(total)


def _numpy_em(work, data):
    """Samples lie along the last axis, and one product gives all the Gram matrices."""
    start = work.model(None, 1).fit(data["X"], data["y"])
    count, inputs, dtype = work.experts, work.features + 1, data["X"].dtype
    a, b = np.triu_indices(inputs)
    i, j = np.triu_indices(count, 1)
    diagonal = np.arange(count)

    def expect(X, y, experts, noise, gate):
        errors = experts @ X - y
        chances, _ = _normalised(gate @ X)
        densities = -0.5 * (errors / noise) ** 2 - np.log(noise * np.sqrt(2 * np.pi, dtype=dtype))
        return errors, chances, *_normalised(np.log(chances) + densities)

    def run():
        X, y = np.vstack([data["X"].T, np.ones(work.rows, dtype)]), data["y"]
        products = X[a] * X[b]
        experts = np.column_stack([start.coef_, start.intercept_]).astype(dtype)
        gate = np.column_stack([start.gate_coef_, start.gate_intercept_]).astype(dtype)
        noise = start.noise_[:, None].astype(dtype)
        for _ in range(work.iterations):
            errors, chances, shares, _ = expect(X, y, experts, noise, gate)
            grams = np.empty((count + len(i), inputs, inputs), dtype)
            grams[:, a, b] = grams[:, b, a] = (
                np.vstack([shares, chances[i] * chances[j]]) @ products.T
            )
            pulls = shares * errors
            experts -= np.linalg.solve(grams[:count], (pulls @ X.T)[..., None])[..., 0]
            squares = np.einsum("kn,kn->k", pulls, errors) + start.noise_prior**2
            noise = np.sqrt(squares / (shares.sum(axis=1) + 1))[:, None]
            hessian = np.zeros((count, count, inputs, inputs), dtype)
            hessian[i, j] = hessian[j, i] = -grams[count:]
            hessian[diagonal, diagonal] = -hessian.sum(axis=1)
            hessian = hessian.transpose(0, 2, 1, 3).reshape(gate.size, gate.size)
            slope = ((chances - shares) @ X.T).ravel()
            gate -= np.linalg.lstsq(hessian, slope, 1e-6)[0].reshape(gate.shape)
        return expect(X, y, experts, noise, gate)[-1]

    return Job(run)


ROWS = [
    Row("committee", 30, {"scikit-learn": _bagging}),
    Row("boosting", 30, {"scikit-learn": _adaboost}),
    Row("experts-em", 5, {"NumPy": _numpy_em}),
]
