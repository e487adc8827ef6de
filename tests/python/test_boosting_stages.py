"""The answers of a boosted classifier's first members."""

import numpy as np
import pytest

import ncfast

CODES = np.arange(90) % 3
X = np.random.default_rng(0).normal(size=(90, 3)) + np.eye(3)[CODES]


@pytest.mark.parametrize(("classes", "dtype"), [(2, "float32"), (3, "float64")])
def test_each_stage_of_boosting_answers_as_that_many_members_do(classes, dtype):
    y = CODES % classes

    def boosted(count):
        member = ncfast.Perceptron(max_iter=2)
        return ncfast.BoostingClassifier(
            member, n_estimators=count, dtype=dtype, random_state=0
        ).fit(X, y)

    for method in ("predict_proba", "decision_function"):
        stages = list(getattr(boosted(3), f"staged_{method}")(X))
        assert len(stages) == 3
        for count, stage in enumerate(stages, 1):
            expected = getattr(boosted(count), method)(X)
            assert stage.dtype == expected.dtype
            np.testing.assert_allclose(stage, expected, atol=1e-6)
