"""Absurd sizes, in an option or in a file, are refused under a 2 GB cap on memory."""

import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import golden
import ncfast

from .cases import ALL

# Large counts of these are long jobs, not large ones.
UNBOUNDED = {"max_iter", "n_init", "n_iter_no_change", "random_state", "n_threads", "verbose"}


def with_checksum(body):
    """Return a file's bytes with the checksum that docs/file-format.md defines."""
    state, mask = 0xCBF29CE484222325, 2**64 - 1
    for word in np.frombuffer(body + bytes(-len(body) % 8), "<u8").tolist():
        state = (state ^ word) * 0x100000001B3 & mask
        state = (state << 31 | state >> 33) & mask
    return body + state.to_bytes(8, "little")


def rewritten(path, change):
    """Return a model file with `change` applied to its header."""
    contents = path.read_bytes()
    end = 8 + int.from_bytes(contents[:8], "little")
    header = json.loads(contents[8:end])
    change(header)
    text = json.dumps(header).encode()
    return with_checksum(len(text).to_bytes(8, "little") + text + contents[end:-8])


def try_absurd_options():
    """Each must give a model or a ValueError. A MemoryError ends the process."""
    for case in ALL:
        X, y = case.sample(rows=30)
        model = case.model(n_threads=1)
        for name, value in model.get_params(deep=False).items():
            sized = name.startswith("n_") or any(
                word in name for word in ("size", "lags", "delays")
            )
            if name in UNBOUNDED or not (sized or name in ("shape", "prototypes_per_class")):
                continue
            for size in (2**24, 10**12):
                absurd = (size, size) if isinstance(value, tuple) or name == "shape" else size
                print(case.name, name, absurd, flush=True)
                try:
                    case.fit(X, y, n_threads=1, **{name: absurd})
                except ValueError:
                    continue


@pytest.mark.parametrize("kind", golden.KINDS)
def test_absurd_shapes_in_a_file_are_refused(kind, tmp_path):
    source, path = golden.FOLDER / f"{kind}.safetensors", tmp_path / "model"
    path.write_bytes(rewritten(source, lambda header: None))
    assert type(ncfast.load(path)).__name__ == kind
    for shape in ([2**31, 2**31], [2**62, 4], [-1]):
        path.write_bytes(rewritten(source, lambda h, s=shape: h["input_mean"].update(shape=s)))
        with pytest.raises(ValueError, match="input_mean"):
            ncfast.load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"format_version":1', '"format_version":9', "upgrade"), ("KMeans", "Oracle", "Oracle")],
)
def test_a_file_from_the_future_is_named(old, new, message, tmp_path):
    def change(header):
        header["__metadata__"]["ncfast"] = header["__metadata__"]["ncfast"].replace(old, new)

    (tmp_path / "model").write_bytes(rewritten(golden.FOLDER / "KMeans.safetensors", change))
    with pytest.raises(ValueError, match=message):
        ncfast.load(tmp_path / "model")


def test_absurd_options_are_refused_under_a_memory_cap():
    tests = Path(__file__).parents[2]
    script = (
        f"import sys; sys.path += [{str(tests)!r}, {str(tests / 'python')!r}]; "
        "from faults.test_absurd_sizes import try_absurd_options; try_absurd_options()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9)),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-200:] + done.stderr[-2000:]
