"""A release's gazetteer: the sorted hashes of its names, by which a text is scanned for them."""

import numpy as np
from numpy.typing import NDArray

GAZETTEER = "gazetteer2"
"""The artifact, which holds nothing but the hashes, in four bytes each, little-endian."""

Hashes = NDArray[np.uint32]
