"""Name the classic image filter that a kernel resembles."""

import numpy as np

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.objective import ignore_float_errors

NEGLIGIBLE = 0.05  # relative to the largest entry, or to the sum of the magnitudes
MIN_ANTISYMMETRY = 0.9  # the share of a kernel's energy that changes sign under a half turn, at an edge


@ignore_float_errors
def describe_kernel(kernel: Array) -> str:
    """Return what the upright h × w `kernel` does to an image, in a few words."""
    if not kernel.any():
        return _("Erases the image")
    kernel = kernel / np.abs(kernel).max()
    is_significant, total = np.abs(kernel) > NEGLIGIBLE, kernel.sum()
    center = tuple(size // 2 for size in kernel.shape)
    if is_significant.sum() == 1:
        if total < 0:
            return _("Inverts the image")
        return _("Copies the image") if is_significant[center] else _("Shifts the image")
    if (kernel[is_significant] > 0).all():
        return _("Blurs the image")
    if (kernel[is_significant] < 0).all():
        return _("Blurs and inverts the image")
    has_peak = abs(kernel[center]) == 1 and (kernel[is_significant] * kernel[center] > 0).sum() == 1
    if abs(total) > NEGLIGIBLE * np.abs(kernel).sum():
        return (
            _("Sharpens the image")
            if has_peak and min(total, kernel[center]) > 0
            else _("Mixes neighbouring pixels")
        )
    # The first moments are the responses to a vertical and to a horizontal ramp.
    rows, columns = np.nonzero(is_significant)
    block = kernel[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    antisymmetry = np.square(block - block[::-1, ::-1]).sum() / (4 * np.square(block).sum())
    down, across = (abs(float((kernel * (axis - axis.mean())).sum())) for axis in np.indices(kernel.shape))
    if antisymmetry >= MIN_ANTISYMMETRY and max(down, across) > NEGLIGIBLE:
        if across > 2.5 * down:
            return _("Finds vertical edges")
        return _("Finds horizontal edges") if down > 2.5 * across else _("Finds diagonal edges")
    return _("Finds spots and outlines") if has_peak else _("Finds lines or textures")
