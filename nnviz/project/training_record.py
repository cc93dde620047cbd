"""Which rows a network's weights have been trained on, so that none of them becomes a test row."""

from dataclasses import dataclass

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.fingerprints import compute_fingerprints

_FINGERPRINT = np.dtype("<u8")


@dataclass(frozen=True)
class TrainingRecord:
    """Training only sets a flag. Rows are fingerprinted when the data or the split change.

    has_current_rows   the weights were trained on the training rows of the project's present data
    fingerprints       sorted little-endian 64-bit hashes of rows that they were trained on before
    """

    has_current_rows: bool = False
    fingerprints: bytes = b""

    @property
    def is_empty(self) -> bool:
        return not self.has_current_rows and not self.fingerprints

    def archive_rows(self, data: Dataset) -> TrainingRecord:
        """Return an equivalent record that no longer depends on `data` being the present data.

        Validation rows are archived too, because they may have selected the weights.
        """
        if not self.has_current_rows:
            return self
        current = compute_fingerprints(data.values)[~data.test | data.validation_mask]
        merged = np.union1d(np.frombuffer(self.fingerprints, _FINGERPRINT), current)
        return TrainingRecord(fingerprints=merged.astype(_FINGERPRINT).tobytes())

    def find_archived_rows(self, values: Array) -> Array:
        """Return a mask of the raw rows whose inputs equal those of an archived row."""
        if not self.fingerprints:
            return np.zeros(len(values), bool)
        return np.isin(compute_fingerprints(values), np.frombuffer(self.fingerprints, _FINGERPRINT))
