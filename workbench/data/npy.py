"""What a .npy stream claims to hold. `numpy.load` allocates that much before it reads a value."""

import io
import math
from typing import IO

import numpy as np

HEADER_BYTES = 2**14  # NumPy refuses a longer header, but only after it has read all of it


def declared(stream: IO[bytes]) -> tuple[tuple[int, ...], int]:
    """The array's shape, and the length that the whole stream should have."""
    npy, head = np.lib.format, io.BytesIO(stream.read(HEADER_BYTES))
    is_short = npy.read_magic(head) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(head)
    return shape, head.tell() + math.prod(shape) * dtype.itemsize
