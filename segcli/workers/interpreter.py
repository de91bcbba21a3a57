"""Sparing a process of our own the work that Python and the C library would do for nothing."""

import atexit
import gc


def tune() -> None:
    # The last collection would walk every object that the imports made, just before all is freed.
    atexit.register(gc.freeze)
    # glibc gives the system back any block that is larger than the largest freed so far, and then
    # has to fault each page in again for the next array. So a large one is freed first.
    bytes(16_000_000)
