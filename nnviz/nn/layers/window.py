"""The geometry of a window that slides over feature maps, in convolution and in pooling."""

from dataclasses import dataclass
from typing import Self

from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.layers.base import Shape


@dataclass(frozen=True)
class Window:
    """Each pair is for the rows and then the columns."""

    size: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    padding: tuple[tuple[int, int], tuple[int, int]] = ((0, 0), (0, 0))  # (top, bottom), (left, right)

    def __post_init__(self) -> None:
        if min(*self.size, *self.stride) < 1 or min(map(min, self.padding)) < 0:
            raise InputError(
                _(
                    "A window has size={size}, stride={stride} and padding={padding}. The size and the "
                    "stride must be at least 1, and the padding at least 0."
                ).format(size=self.size, stride=self.stride, padding=self.padding)
            )

    @classmethod
    def create_square(cls, size: int, stride: int = 1, padding: int = 0) -> Self:
        return cls((size, size), (stride, stride), ((padding, padding), (padding, padding)))

    @property
    def has_padding(self) -> bool:
        return any(map(any, self.padding))

    def get_padded_size(self, input_shape: Shape) -> tuple[int, int]:
        return input_shape[1] + sum(self.padding[0]), input_shape[2] + sum(self.padding[1])

    def get_output_size(self, input_shape: Shape) -> tuple[int, int]:
        """Return ⌊(n + 2p − f)/s⌋ + 1 for the rows and for the columns."""
        if len(input_shape) != 3:
            raise InputError(
                _(
                    "Convolution and pooling need images, but their input is a row of {count:,} numbers. "
                    "Use image data, and put these layers before every dense layer."
                ).format(count=input_shape[0])
            )
        height, width = self.get_padded_size(input_shape)
        if height < self.size[0] or width < self.size[1]:
            raise InputError(
                _(
                    "A {0}×{1} window does not fit into {2}×{3} feature maps. Use a smaller window, more "
                    "padding, or fewer layers."
                ).format(*self.size, height, width)
            )
        return (height - self.size[0]) // self.stride[0] + 1, (width - self.size[1]) // self.stride[1] + 1

    def get_interior(self, input_shape: Shape) -> tuple[slice, slice, slice]:
        """Return the index of the input within the padded feature maps."""
        (top, _bottom), (left, _right) = self.padding
        return slice(None), slice(top, top + input_shape[1]), slice(left, left + input_shape[2])

    def list_slices(self, input_shape: Shape, axis: int) -> list[slice]:
        """Return, for each row (`axis` 0) or column (1) of the window, the padded indices that it visits."""
        stride, count = self.stride[axis], self.get_output_size(input_shape)[axis]
        return [slice(start, start + stride * (count - 1) + 1, stride) for start in range(self.size[axis])]
