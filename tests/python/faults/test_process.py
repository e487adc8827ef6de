"""ncfast lives with fork and other OpenMP libraries, and leaves the floating-point mode alone."""

import subprocess
import sys
from pathlib import Path

import pytest

from .cases import for_cases


@pytest.fixture(scope="module", params=["before", "after"])
def fresh_process(request):
    """Run every selected case in one interpreter, because starting it takes seconds."""
    tests = [item for item in request.session.items if "fresh_process" in item.fixturenames]
    names = {test.callspec.params["case"].name for test in tests}
    command = [sys.executable, "-m", "faults.fresh_process", request.param, *names]
    return subprocess.run(
        command, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=False
    )


@for_cases()
def test_fits_finish_across_a_fork_and_keep_denormals(case, fresh_process):
    assert (fresh_process.returncode, fresh_process.stdout.splitlines()[-1:]) == (
        0,
        ["the child ends with 0"],
    ), fresh_process.stderr
    for stage in ("parent", "child"):
        assert f"{case.name} {stage} keeps denormals" in fresh_process.stdout.splitlines(), (
            fresh_process.stderr
        )
