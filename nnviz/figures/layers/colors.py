"""Values as pixels. Zero is a faint tint, so that a map needs no outline."""

from functools import lru_cache

import numpy as np

from nnviz.arrays import Array
from nnviz.figures.theme import Color, Theme, pack_pixels, to_rgb


def get_zero_color(theme: Theme) -> Color:
    return theme.blend_with_surface(theme.muted, 0.1)


def get_sign_colors(theme: Theme, *, is_delta: bool = False) -> tuple[Color, Color]:
    """Return the colours of the most negative and the most positive value."""
    return (theme.muted, theme.delta) if is_delta else (theme.negative, theme.positive)


@lru_cache(maxsize=32)
def _build_color_table(zero: Color, negative: Color, positive: Color, strength: float) -> Array:
    t = np.linspace(-1, 1, 255)[:, None]
    end_colors = np.where(t < 0, to_rgb(negative), to_rgb(positive))
    return pack_pixels(to_rgb(zero) + (end_colors - to_rgb(zero)) * np.abs(t) * strength + 0.5)


def compute_limit(*arrays: Array) -> float:
    """Return the largest finite magnitude in `arrays`, or 1 if that is 0."""
    return max(float(np.abs(array).max(initial=0, where=np.isfinite(array))) for array in arrays) or 1.0


def render_values(
    values: Array,
    limit: float,
    theme: Theme,
    colors: tuple[Color, Color] | None = None,
    strength: float = 1.0,
) -> Array:
    """Return a pixel for each of `values`. ±`limit` has `strength` times the full `colors`."""
    table = _build_color_table(get_zero_color(theme), *(colors or get_sign_colors(theme)), strength)
    levels = np.where(np.isnan(values), 0, values / limit).clip(-1, 1) * 127 + 127.5
    return np.asarray(table.take(levels.astype(np.intp)))


def render_input(maps: Array, theme: Theme) -> Array:
    """Return the pixels of the input `maps`, C × H × W: one colour picture if C = 3, else one for each."""
    low, high = min(0.0, float(maps.min())), max(1e-9, float(maps.max()))
    if low > -0.25 * high:  # resampling leaves small negative values, which are still the background
        maps, low = maps.clip(0), 0.0
    if len(maps) == 3:
        return pack_pixels(np.moveaxis((maps - low) / (max(1.0, high) - low), 0, -1) * 255 + 0.5)[None]
    return render_values(maps - low, max(1.0, 0.9 * high) - low, theme, (theme.text_color, theme.text_color))
