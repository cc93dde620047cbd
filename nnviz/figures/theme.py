"""Semantic colours of the light and dark themes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from nnviz.arrays import Array

Color = str  # "#rrggbb"


@dataclass(frozen=True)
class Theme:
    window: Color
    surface: Color
    text_color: Color
    muted: Color
    border: Color
    accent: Color  # selections and primary buttons
    positive: Color
    negative: Color
    delta: Color
    success: Color
    error: Color
    class_colors: tuple[Color, ...]

    @property
    def test_color(self) -> Color:
        """The colour of a curve over the test rows. A curve over the training rows has `accent`."""
        return self.class_colors[3]

    @property
    def validation_color(self) -> Color:
        return self.class_colors[4]

    def blend_with_surface(self, color: Color, strength: float) -> Color:
        """Return the interpolation from `surface` (`strength` = 0) to `color` (`strength` = 1)."""
        return _blend_colors(
            self.surface, color, round(strength * 32) if 0 <= strength <= 1 else 32 * (strength > 1)
        )

    def get_sign_color(self, value: float) -> Color:
        """Return the colour of a line or a number. A fill of zero strength is `surface`."""
        return self.negative if value < 0 else self.positive if value else self.muted

    def get_class_color(self, class_index: int, class_count: int) -> Color:
        """Return the colour of `class_index`. Two classes have the colours of the values 0 and 1."""
        return (
            self.get_sign_color(class_index)
            if class_count <= 2
            else self.class_colors[class_index % len(self.class_colors)]
        )

    def render_heatmap(self, values: Array, strength: float = 1.0) -> Array:
        """Map `values` to pixels: −1 to `negative`, 0 to `surface` and 1 to `positive`."""
        return np.asarray(
            _build_colormap(self, strength).take((values * 127 + 127.5).astype(np.intp), mode="clip")
        )


LIGHT = Theme(
    window="#f2f1ed",
    surface="#ffffff",
    text_color="#1d2330",
    muted="#636c7c",
    border="#dfded8",
    accent="#0b7a70",
    positive="#2268c9",
    negative="#d9730d",
    delta="#8b3fc6",
    success="#17854a",
    error="#d02f36",
    class_colors=(
        "#2268c9", "#d9730d", "#1a9a6c", "#cc4f93", "#a89200",
        "#2fa6c9", "#8a5a33", "#6b7280", "#b02a30", "#6d9a1c",
    ),
)  # fmt: skip
DARK = Theme(
    window="#121519",
    surface="#1c2027",
    text_color="#e9ebef",
    muted="#9aa3b2",
    border="#323944",
    accent="#3cc2b2",
    positive="#5fa5f8",
    negative="#f5a24b",
    delta="#c98ff5",
    success="#4cc785",
    error="#f87276",
    class_colors=(
        "#5fa5f8", "#f5a24b", "#43c996", "#f080b8", "#e0cf4a",
        "#6fdcf2", "#c0916a", "#aab1bd", "#f0666b", "#a3d155",
    ),
)  # fmt: skip


def to_rgb(color: Color) -> Array:
    return np.array(list(bytes.fromhex(color[1:])), float)


def pack_pixels(colors: Array) -> Array:
    """Pack RGB `colors` of shape (..., 3) into opaque 0xAARRGGBB integers."""
    r, g, b = np.moveaxis(colors.astype(np.uint32), -1, 0)
    return np.asarray(0xFF000000 | r << 16 | g << 8 | b)


@lru_cache(maxsize=4096)
def _blend_colors(base: Color, color: Color, blend_level: int) -> Color:
    return (
        "#"
        + bytes(
            (to_rgb(base) + (to_rgb(color) - to_rgb(base)) * blend_level / 32).round().astype(np.uint8)
        ).hex()
    )


@lru_cache(maxsize=16)
def _build_colormap(theme: Theme, strength: float) -> Array:
    t = np.linspace(-1, 1, 255)[:, None]
    end_colors = np.where(t < 0, to_rgb(theme.negative), to_rgb(theme.positive))
    return pack_pixels(to_rgb(theme.surface) + (end_colors - to_rgb(theme.surface)) * np.abs(t) * strength)
