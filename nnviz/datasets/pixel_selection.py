"""The two pixels and two classes that the scatter plot of an image dataset compares."""

from typing import NamedTuple

from nnviz.datasets.dataset import Dataset

ZOOM_SIDES = (3, 5, 7, 9)  # pixels on each side of the magnified window


class PixelSelection(NamedTuple):
    """Each of `positions` is (row, column) in the upright image, from 0."""

    positions: tuple[tuple[int, int], ...] = ()  # empty for the default pair
    active_index: int = 0  # the entry of `positions` that is magnified
    zoom_side: int = 5
    class_indices: tuple[int, int | None] = (0, 1)  # None means all the other classes

    def resolve_defaults(self, data: Dataset) -> PixelSelection:
        """Return a copy with two `positions`, and with every field valid for `data`."""
        assert data.image_shape
        height, width = data.image_shape.height, data.image_shape.width
        positions = self.positions
        if not positions or any(row >= height or column >= width for row, column in positions):
            positions = (height * 7 // 10, width * 3 // 10), (height // 2, width // 2)
        has_classes = all((index or 0) < len(data.classes) for index in self.class_indices)
        return self._replace(
            positions=positions,
            zoom_side=min(self.zoom_side, height, width),
            class_indices=self.class_indices if has_classes else (0, 1),
        )

    def with_active_position(self, position: tuple[int, int]) -> PixelSelection:
        """Return a copy with the active pixel at `position`. Call it after `resolve_defaults`."""
        positions = list(self.positions)
        positions[self.active_index] = position
        return self._replace(positions=tuple(positions))


def has_pixel_columns(data: Dataset) -> bool:
    """Return whether each raw column of `data` is one pixel value of an image."""
    return data.image_shape is not None and data.values.shape[1] == data.image_shape.value_count


def get_pixel_index(data: Dataset, position: tuple[int, int]) -> int:
    """Return the index, from 0, of the input for the first channel at `position` (row, column)."""
    assert data.image_shape
    return data.image_shape.get_index(*position)


def count_quadratic_features(input_count: int) -> int:
    """Return the number of products xᵢxⱼ with i ≤ j."""
    return input_count * (input_count + 1) // 2
