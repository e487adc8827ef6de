"""The progress bar and the user's callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ncfast import _core


@contextmanager
def watching(
    core: _core.Model, callback: Callable[[_core.Progress], bool | None] | None, verbose: bool
) -> Iterator[None]:
    """Report each pass that `core` makes inside the block."""
    if callback is None and not verbose:
        yield
        return
    if callback is not None and not callable(callback):
        raise ValueError(f"callback must be a function or None; got {callback!r}")
    from tqdm import tqdm

    with tqdm(desc=core.kind, unit="pass", disable=not verbose) as bar:

        def report(progress: _core.Progress) -> bool:
            if progress.iteration == 1:
                bar.reset(progress.max_iter)
            bar.set_postfix(loss=progress.loss, refresh=False)
            bar.update()
            return callback is not None and bool(callback(progress))

        core.set_callback(report)
        try:
            yield
        finally:
            core.set_callback(None)
