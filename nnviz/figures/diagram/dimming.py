"""Dimming of the shapes that the current step does not use."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.shapes import Image, Shape
from nnviz.figures.theme import Theme, pack_pixels, to_rgb

DIMMED_STRENGTH = 0.28  # 0 is the surface colour, and 1 is undimmed


@lru_cache(maxsize=16)
def _compute_surface_term(theme: Theme, width: int) -> Array:
    """Return the surface colour's share of each channel in a dimmed row of `width` pixels."""
    return (1 - DIMMED_STRENGTH) * np.tile(pack_pixels(to_rgb(theme.surface)[None]), width).view(np.uint8)


def apply_dimming(shapes: Iterable[Shape], theme: Theme) -> Iterator[Shape]:
    """Blend `shapes` with the surface colour. They stay opaque, so that every export format shows them."""
    for shape in shapes:
        if isinstance(shape, Image):
            channels = np.ascontiguousarray(shape.pixels).view(np.uint8)
            blended = DIMMED_STRENGTH * channels + _compute_surface_term(theme, shape.pixels.shape[1])
            yield shape._replace(pixels=blended.astype(np.uint8).view(np.uint32))
        else:
            colors: dict[str, Any] = {
                name: theme.blend_with_surface(color, DIMMED_STRENGTH)
                for name in ("color", "fill", "stroke")
                if (color := getattr(shape, name, None))
            }
            yield shape._replace(**colors)
