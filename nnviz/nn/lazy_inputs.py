"""The inputs of a large dataset, converted one block at a time so that memory follows the batch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from nnviz.arrays import Array

MAX_CACHED_INPUT_CELLS = 2**24  # up to this size, the inputs are converted once and kept as floats


@dataclass(frozen=True, eq=False)
class LazyInputs:
    """The m × (n + 1) matrix of a column of ones and (`values[rows]` − `offset`) / `scale`."""

    values: Array
    rows: Array
    offset: Array | None = None
    scale: Array | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def convert_rows(self, indices: Array | slice, dtype: DTypeLike) -> Array:
        rows = self.rows[indices]
        inputs = np.empty((len(rows), self.values.shape[1] + 1), dtype)
        X = inputs[:, 1:]
        inputs[:, 0], X[...] = 1.0, self.values.take(rows, 0)
        if self.offset is not None:
            X -= self.offset
        if self.scale is not None:
            X /= self.scale.astype(dtype, copy=False)
        return inputs
