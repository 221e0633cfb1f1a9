"""What a .npy stream claims to hold. `numpy.load` allocates that much before it reads a value."""

from typing import IO

import numpy as np


def declared(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype]:
    """The shape and type of the array, leaving the stream at its first value."""
    npy = np.lib.format
    is_short = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(stream)
    return shape, dtype
