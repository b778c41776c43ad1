"""Starting quickly."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """What imports make is there to stay, so looking for garbage in it only costs time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # This moves every object to the oldest generation without a look at it.
        gc.freeze()
        gc.unfreeze()
        if collecting:
            gc.enable()
