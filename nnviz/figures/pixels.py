"""What a computer sees: an image's pixel values, its unrolling into x, and a scatter plot of two pixels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.pixel_selection import PixelSelection, count_quadratic_features, get_pixel_index
from nnviz.figures.axes import Axes, compute_padded_range
from nnviz.figures.images import render_color_images
from nnviz.figures.shapes import (
    LEFT,
    RIGHT,
    Box,
    Circle,
    Dots,
    HitRegion,
    Image,
    Line,
    Math,
    Rect,
    Shape,
    Text,
)
from nnviz.figures.theme import Color, Theme, pack_pixels, to_rgb
from nnviz.figures.typesetting import wrap_text
from nnviz.i18n import _
from nnviz.notation.notations import Notation, get_notation
from nnviz.notation.number_format import format_number, format_number_markup
from nnviz.notation.symbols import Quantity, Symbol

PAGE_SIZES = ((680, 390), (500, 560))  # minimum sizes: landscape and portrait
MAX_SCATTER_POINTS = 400  # per class
MAX_VECTOR_PIXELS = 4096  # a longer unrolled vector is subsampled
LUMA_WEIGHTS = (0.299, 0.587, 0.114)  # ITU-R BT.601
PIXEL_NAMES = "AB"


@dataclass(frozen=True, eq=False)
class PixelFigure:
    """Hit regions target a pixel's (row, column)."""

    data: Dataset
    values: Array  # the raw row of the displayed example
    selection: PixelSelection  # after `resolve_defaults`
    theme: Theme
    notation: Notation = field(default_factory=get_notation)

    @property
    def _image_shape(self) -> ImageShape:
        assert self.data.image_shape
        return self.data.image_shape

    @cached_property
    def _intensities(self) -> Array:
        """`values` scaled to 0 … 1. A missing value is 0."""
        values = np.nan_to_num(self.values.astype(float))
        low = 0.0 if values.min() > -0.2 * values.max() else values.min()  # resampling undershoots 0
        return np.asarray(((values - low) / (values.max() - low or 1)).clip(0, 1))

    @cached_property
    def _colors(self) -> Array:
        """One color for each value: a shade of the channel's primary color, or of gray."""
        if self._image_shape.is_color:
            primaries = np.repeat(np.eye(3), len(self.values) // 3, axis=0)
            return pack_pixels(255 * primaries * self._intensities[:, None])
        return self._render_grayscale(self._intensities)

    def _render_grayscale(self, intensities: Array) -> Array:
        background, foreground = to_rgb(self.theme.surface), to_rgb(self.theme.text_color)
        return pack_pixels(background + (foreground - background) * intensities[..., None])

    @cached_property
    def _pixels(self) -> Array:
        if self._image_shape.is_color:
            return render_color_images(self._image_shape.to_tensors(self._intensities))
        return self._render_grayscale(self._image_shape.to_images(self._intensities))

    @cached_property
    def _pixel_indices(self) -> list[int]:
        return [get_pixel_index(self.data, position) for position in self.selection.positions]

    def draw_page(self, width: float, height: float) -> list[Shape]:
        if width > 1.3 * height:
            side = min((width - 92) / 3, height - 186)
            left, top, gap = 14.0, (height - 186 - side) / 2 + 32, (width - 48 - 3 * side) / 2
            vector_rect = Rect(left, top + side + 50, width - 28, 20)
            scatter_rect = Rect(width - 34 - side, top, side + 20, side + 16)
            count_rect = Rect(left, vector_rect.y + 84, width - 28, 20)
        else:
            side, gap = min((width - 76) / 2, (height - 156) / 2), 48.0
            left, top = (width - 2 * side - gap) / 2, (height - 156 - 2 * side) / 2 + 28
            vector_rect = Rect(left, top + side + 38, 2 * side + gap, 20)
            scatter_rect = Rect(left, vector_rect.y + 82, side + 10, side)
            count_rect = Rect(left + side + gap, scatter_rect.y, side, side)
        return [
            *self._draw_image(Rect(left, top, side, side), Rect(left + side + gap, top, side, side)),
            *self._draw_vector(vector_rect),
            *self._draw_scatter(scatter_rect),
            *self._draw_feature_count(count_rect),
        ]

    def _draw_title(self, rect: Rect, title: str) -> Text:
        return Text(rect.x, rect.y - 16, title, self.theme.text_color, 13, LEFT, True, round(rect.w + 10))

    def _draw_marker(self, x: float, y: float, index: int) -> Iterator[Shape]:
        """Draw the badge of pixel `index`, filled if it is the active one."""
        colors = self.theme.accent, self.theme.surface
        fill, text_color = colors if index == self.selection.active_index else reversed(colors)
        yield Circle(x, y, 7.5, fill, self.theme.accent, 1.2)
        yield Text(x, y, PIXEL_NAMES[index], text_color, 10, is_bold=True)

    def _format_symbol(self, pixel_index: int) -> str:
        return self.notation.format_markup(Symbol(Quantity.INPUT, None, pixel_index + 1))

    def _draw_image(self, rect: Rect, zoom_rect: Rect) -> Iterator[Shape]:
        theme, selection, shape = self.theme, self.selection, self._image_shape
        yield self._draw_title(rect, _("You see this"))
        rect = rect.fit_aspect_ratio(shape.width, shape.height)
        size, zoom_side = rect.w / shape.width, selection.zoom_side
        first_row, first_column = (
            min(max(0, index - zoom_side // 2), length - zoom_side)
            for index, length in zip(selection.positions[selection.active_index], (shape.height, shape.width))
        )
        window = Rect(rect.x + first_column * size, rect.y + first_row * size, *[zoom_side * size] * 2)
        yield Image(rect, self._pixels, is_smooth=False)
        yield Box(rect, None, theme.border)
        yield Box(window, None, theme.accent)
        for y, zoom_y in ((window.y, zoom_rect.y), (window.y + window.h, zoom_rect.y + zoom_rect.h)):
            yield Line(
                window.x + window.w, y, zoom_rect.x, zoom_y, theme.blend_with_surface(theme.accent, 0.4)
            )
        for index, (row, column) in enumerate(selection.positions):
            pixel_rect = Rect(rect.x + column * size, rect.y + row * size, size, size)
            yield Box(pixel_rect, None, theme.accent, 0, 2)
            yield from self._draw_marker(pixel_rect.x - 6, pixel_rect.y - 6, index)
        for row, column in product(range(shape.height), range(shape.width)):
            yield HitRegion(Rect(rect.x + column * size, rect.y + row * size, size, size), (row, column))
        yield from self._draw_zoom(zoom_rect, first_row, first_column)

    def _draw_zoom(self, rect: Rect, first_row: int, first_column: int) -> Iterator[Shape]:
        theme, selection = self.theme, self.selection
        size, outlines = rect.w / selection.zoom_side, []
        yield self._draw_title(rect, _("The computer sees"))
        for row, column in product(range(selection.zoom_side), repeat=2):
            position = first_row + row, first_column + column
            cell = Rect(rect.x + column * size, rect.y + row * size, size, size)
            yield from self._draw_zoom_cell(cell, position)
            if position in selection.positions:
                outlines.append(Box(cell, None, theme.accent, 0, 2.5))
        yield Box(rect, None, theme.accent)
        yield from outlines

    def _draw_zoom_cell(self, cell: Rect, position: tuple[int, int]) -> Iterator[Shape]:
        """Draw the pixel at `position`, with one line of text for each of its first three channels."""
        theme, shape = self.theme, self._image_shape
        indices = [shape.get_index(*position, channel) for channel in range(shape.channels)]
        values, intensities = self.values[indices].astype(float).tolist(), self._intensities[indices]
        if shape.is_color:
            fill = f"#{int(self._pixels[position]) & 0xFFFFFF:06x}"
            text_color = "#000000" if intensities @ LUMA_WEIGHTS > 0.5 else "#ffffff"
        else:
            fill = theme.blend_with_surface(theme.text_color, float(intensities.mean()))
            text_color = theme.surface if intensities.mean() > 0.52 else theme.text_color
        yield Box(cell, fill, theme.border, 0, 0.5)
        line_count = min(len(values), 3)
        font_size = max(6, min(15, int((0.33 if line_count == 1 else 0.25) * cell.h)))
        for line, value in enumerate(values[:line_count]):
            y = cell.y + cell.h / 2 + 1.15 * font_size * (line - (line_count - 1) / 2)
            yield Text(cell.x + cell.w / 2, y, format_pixel_value(value), text_color, font_size)
        yield HitRegion(cell, position, ", ".join(map(format_number, values)))

    def _draw_vector(self, rect: Rect) -> Iterator[Shape]:
        theme, shape, count = self.theme, self._image_shape, len(self.values)
        title = (
            _("Unrolled into x, column by column")
            if self._image_shape.column_major
            else _("Unrolled into x, row by row")
        )
        yield self._draw_title(rect, title)
        yield Image(rect, self._colors[None, :: count // MAX_VECTOR_PIXELS + 1], is_smooth=False)
        yield Box(rect, None, theme.muted)
        line_count = shape.width if shape.column_major else shape.height
        tick_count = line_count if shape.channels == 1 else shape.channels
        for x in np.linspace(rect.x, rect.x + rect.w, tick_count + 1).tolist():
            yield Line(x, rect.y - 3, x, rect.y, theme.muted)
        inputs = self.data.preprocessor.transform_rows(self.values[None])[0]
        label_y = rect.y + rect.h + 17
        # The labels keep the order of their pixels, and a minimum distance from each other and the edges.
        left_x, right_x = (rect.x + rect.w * (k + 0.5) / count for k in sorted(self._pixel_indices))
        label_x = max(rect.x + 8, min(left_x, (left_x + right_x) / 2 - 62, rect.x + rect.w - 236))
        for x, index in zip((left_x, right_x), np.argsort(self._pixel_indices).tolist()):
            pixel_index = self._pixel_indices[index]
            yield Line(x, rect.y - 3, x, rect.y + rect.h + 2, theme.accent, 2)
            yield Line(x, rect.y + rect.h + 2, label_x, label_y - 7, theme.accent)
            yield from self._draw_marker(label_x, label_y, index)
            label = (
                f"{self._format_symbol(pixel_index)} = {format_number_markup(float(inputs[pixel_index]), 2)}"
            )
            yield Math(label_x + 12, label_y, label, theme.text_color, 14, LEFT)
            label_x = max(label_x + 124, min(right_x, rect.x + rect.w - 112))

    def _group_rows(self) -> list[tuple[str, Array, Color]]:
        """Return the name, dataset rows and colour of each series of the scatter plot."""
        data, theme, (first, second) = self.data, self.theme, self.selection.class_indices
        if not data.classes:
            return [("", np.arange(len(data)), theme.muted)]
        second_mask = data.class_indices != first if second is None else data.class_indices == second
        return [
            (data.classes[first], np.flatnonzero(data.class_indices == first), theme.positive),
            (
                _("the rest") if second is None else data.classes[second],
                np.flatnonzero(second_mask),
                theme.negative,
            ),
        ]

    def _draw_scatter(self, rect: Rect) -> Iterator[Shape]:
        theme, groups = self.theme, self._group_rows()
        samples = [rows[:: len(rows) // (MAX_SCATTER_POINTS + 1) + 1] for _name, rows, _color in groups]
        series = [self.data.values[np.ix_(rows, self._pixel_indices)].astype(float) for rows in samples]
        current_point = self.values[self._pixel_indices].astype(float)
        value_range = compute_padded_range(np.vstack([*series, current_point]))
        axes = Axes(Rect(rect.x + 28, rect.y + 18, rect.w - 28, rect.h - 50), value_range, value_range)
        yield self._draw_title(rect, _("Two pixels of each image"))
        yield from axes.draw_frame(theme, 4)
        for index, ((name, _rows, color), points) in enumerate(zip(groups, series)):
            positions = axes.to_page(*points[np.isfinite(points).all(axis=1)].T)
            yield Dots(positions, 2.6, color, theme.surface, index == 1)
            if name:
                x = rect.x + rect.w - 58 * (2 - index)
                yield Dots(np.array([[x, rect.y + 6]]), 4, color, theme.surface, index == 1)
                yield Text(x + 8, rect.y + 6, name, theme.text_color, 11, LEFT, max_width=48)
        if np.isfinite(current_point).all():
            yield Circle(*axes.to_page_point(*current_point), 6, None, theme.accent, 2.2)
        label_positions = (axes.rect.x + axes.rect.w - 44, rect.y + rect.h - 4), (rect.x + 12, rect.y + 6)
        for index, (x, y) in enumerate(label_positions):
            yield from self._draw_marker(x, y, index)
            yield Math(x + 12, y, self._format_symbol(self._pixel_indices[index]), theme.text_color, 14, LEFT)
        sample_count, row_count = sum(map(len, samples)), sum(len(rows) for _name, rows, _color in groups)
        if sample_count < row_count:
            caption = _("{shown:,} of {count:,} images").format(shown=sample_count, count=row_count)
            yield Text(axes.rect.x, rect.y + rect.h - 4, caption, theme.muted, 10, LEFT)

    def _draw_feature_count(self, rect: Rect) -> Iterator[Shape]:
        count, theme, is_single_line = len(self.values), self.theme, rect.w > 2 * rect.h
        formula = f"\\frac{{{count} × {count + 1}}}{{2}} = {count_quadratic_features(count):,}"
        explanation = _(
            "For a curved boundary, logistic regression needs the product of every pair of pixels."
        )
        yield self._draw_title(rect, _("Quadratic features"))
        lines = wrap_text(explanation, 12, round(rect.w - 170 * is_single_line))
        for index, line in enumerate(lines):
            yield Text(rect.x, rect.y + 6 + 17 * index, line, theme.muted, 12, LEFT)
        if is_single_line:
            yield Math(rect.x + rect.w, rect.y - 2, formula, theme.text_color, 18, RIGHT)
        else:
            yield Math(rect.x, rect.y + 32 + 17 * len(lines), formula, theme.text_color, 20, LEFT)


def format_pixel_value(value: float) -> str:
    """Format `value` as an integer if it is one or is at least 10, else with two decimals."""
    if np.isnan(value):
        return "?"
    rounded = round(value, 0 if abs(value) >= 10 else 2) + 0.0
    return f"{rounded:.{0 if rounded % 1 == 0 else 2}f}".replace("-", "−")
