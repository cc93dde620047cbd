"""The plane of two input columns: its points, its axes, and the forward pass over its grid."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.figures.axes import Axes, Range, compute_padded_range
from nnviz.figures.shapes import Rect
from nnviz.i18n import _
from nnviz.nn.network import Network
from nnviz.nn.parameters import add_bias_column
from nnviz.nn.propagation import Propagation
from nnviz.notation.number_format import format_number

MAX_POINTS = 3000
AXIS_NAME_HEIGHT = 15
_UNIT_RECT = Rect(0, 0, 1, 1)


def find_plottable_columns(data: Dataset) -> list[int]:
    """Return the indices of the numeric columns. Image data have no plottable columns."""
    return (
        []
        if data.image_shape
        else [k for k, column in enumerate(data.preprocessor.columns) if not column.categories]
    )


def subsample_rows(data: Dataset, max_count: int) -> Array:
    return np.arange(0, len(data), -(-len(data) // max_count))


def fit_square(width: float, height: float) -> Rect:
    """Return the largest centered square in `width` × `height` with margins for ticks and axis labels."""
    side = max(20.0, min(width - 44, height - 52))
    return Rect((width - side + 28) / 2, 18 + max(0.0, height - 52 - side) / 2, side, side)


@dataclass(frozen=True)
class InputPlane:
    """A projection of `data` onto one or two `columns`. With one column, the y axis is the target."""

    data: Dataset
    columns: tuple[int, ...]
    _propagation_cache: dict[int, tuple[object, Array, Propagation]] = field(
        default_factory=dict, compare=False
    )

    @classmethod
    def from_dataset(cls, data: Dataset, columns: tuple[int, ...] = ()) -> InputPlane:
        plottable_columns = find_plottable_columns(data)
        return cls(
            data,
            columns if columns and set(columns) <= set(plottable_columns) else tuple(plottable_columns[:2]),
        )

    @cached_property
    def points(self) -> Array:
        """The data coordinates of every row, with shape (row count, 2)."""
        data = self.data
        points = data.values[:, self.columns].astype(float)
        points = np.where(np.isnan(points), self.fixed_values[list(self.columns)], points)
        return points if len(self.columns) == 2 else np.column_stack([points, data.targets[:, 0]])

    @cached_property
    def fixed_values(self) -> Array:
        """The value of each column when it is not plotted: its mean, or its most frequent category."""
        rows = self.data.values[self.data.train_rows[: MAX_POINTS * 10]]
        return np.array([column.fill for column in self.data.preprocessor.fit_columns(rows).columns])

    @cached_property
    def ranges(self) -> tuple[Range, Range]:
        if self.data.has_boolean_inputs:
            return (-0.4, 1.4), (-0.4, 1.4)
        if self.data.generator_config:  # constant, so that painting points does not rescale the axes
            return (-1.2, 1.2), (-1.2, 1.2)
        return compute_padded_range(self.points[:, 0]), compute_padded_range(self.points[:, 1])

    def create_axes(self, width: float, height: float) -> Axes:
        return Axes(fit_square(width, height - AXIS_NAME_HEIGHT * self.has_axis_name_row), *self.ranges)

    @property
    def has_axis_name_row(self) -> bool:
        """Whether the name of the x axis is too long to share a row with the class legend."""
        return len(self.data.preprocessor.columns[self.columns[0]].name) > 2

    @property
    def is_projection(self) -> bool:
        """Whether two columns are plotted and `data` has others."""
        return len(self.data.preprocessor.columns) > len(self.columns) == 2

    def _find_nearest_rows(self, points: Array) -> Array:
        """Return the index of the plotted row nearest on the page to each of `points`."""
        axes, rows = Axes(_UNIT_RECT, *self.ranges), subsample_rows(self.data, MAX_POINTS)
        row_points, queries = axes.to_page(*self.points[rows].T), axes.to_page(*points.T)
        half_norms = np.square(row_points).sum(axis=1) / 2
        blocks = np.array_split(queries, len(queries) // 128 + 1)
        return np.asarray(
            rows[np.concatenate([(half_norms - b @ row_points.T).argmin(axis=1) for b in blocks])]
        )

    def build_rows(self, points: Array) -> Array:
        """Return raw rows with `points` in the plotted columns and `fixed_values` in the others.

        A projection takes the others from the nearest example. The map then shows each example's own
        prediction at its position, which a slice at fixed values would not.
        """
        rows = np.tile(self.fixed_values, (len(points), 1))
        if self.is_projection:
            nearest_values = self.data.values[self._find_nearest_rows(points)]
            rows = np.where(np.isnan(nearest_values), rows, nearest_values)
        rows[:, self.columns] = points[:, : len(self.columns)]
        return rows

    def propagate_grid(self, network: Network, resolution: int) -> Propagation:
        """Run the forward pass over the grid in float32, which is sufficient for colours.

        The next call with the same `resolution` overwrites the returned buffers.
        """
        key = network.architecture
        if resolution not in self._propagation_cache or self._propagation_cache[resolution][0] != key:
            inputs = np.ascontiguousarray(add_bias_column(self._build_grid_inputs(resolution)).T, np.float32)
            self._propagation_cache[resolution] = (
                key,
                inputs,
                Propagation(np.empty_like(network.weights, np.float32), key, inputs.shape[1]),
            )
        _key, inputs, propagation = self._propagation_cache[resolution]
        with np.errstate(all="ignore"):
            propagation.weights[:] = network.weights
            propagation.forward(inputs)
        return propagation

    def _build_grid_inputs(self, resolution: int) -> Array:
        """Return the preprocessed inputs of the grid points, in row-major order from the top.

        There are `resolution`² points for two columns and `resolution` points for one.
        """
        xs, ys = Axes(_UNIT_RECT, *self.ranges).compute_grid(resolution)
        grid_points = (
            np.column_stack([np.tile(xs, resolution), ys.repeat(resolution)])
            if len(self.columns) == 2
            else xs[:, None]
        )
        return self.data.preprocessor.transform_rows(self.build_rows(grid_points))

    def format_fixed_values(self) -> str:
        if self.is_projection:
            return _("Inputs that are not shown take the values of the nearest example.")
        assignments = [
            f"{column.name} = "
            + (column.categories[int(value)] if column.categories else format_number(value, 3))
            for k, (column, value) in enumerate(zip(self.data.preprocessor.columns, self.fixed_values))
            if k not in self.columns
        ]
        return _("Held at {values}").format(values=", ".join(assignments)) if assignments else ""


_plane_cache: list[InputPlane] = []


def get_cached_plane(data: Dataset, columns: tuple[int, ...] = ()) -> InputPlane:
    """Return `InputPlane.from_dataset(data, columns)`, reusing a cached equal plane if there is one."""
    plane = InputPlane.from_dataset(data, columns)
    cached_plane = next(
        (entry for entry in _plane_cache if entry.data is data and entry.columns == plane.columns), plane
    )
    _plane_cache[:] = [
        cached_plane,
        *(entry for entry in _plane_cache if entry.data is data and entry is not cached_plane),
    ][:2]
    return cached_plane
