"""Settings of Python and of the C library that make segcli's own processes faster."""

import atexit
import ctypes
import gc
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's malloc.h defines these.


def tune() -> None:
    # Imports make many objects and no garbage, so frequent collections would only slow the start.
    gc.set_threshold(100_000)
    # The last collection would walk every object that the imports made, just before all is freed.
    atexit.register(gc.freeze)
    # glibc gives freed arrays back to the system, and then has to fault each page in again for the
    # next picture. So it is told to keep them, unless they are huge.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_MMAP_THRESHOLD, 16_000_000)
        libc.mallopt(_TRIM_THRESHOLD, 200_000_000)
