"""The padding conventions of other libraries, as explicit `Window` padding."""

from collections.abc import Sequence

from nnviz.io.models.imported import UnsupportedError
from nnviz.nn.layers import Shape, Window


def to_pair(value: int | Sequence[int]) -> tuple[int, int]:
    values = [value] * 2 if isinstance(value, int) else list(value)
    if len(values) != 2:
        raise UnsupportedError(f"{len(values)}-D")
    return int(values[0]), int(values[1])


def create_same_window(
    input_shape: Shape, size: tuple[int, int], stride: tuple[int, int], *, pads_start: bool = False
) -> Window:
    """Pad so that the output has ⌈n/s⌉ entries. An odd pixel goes to the end, unless `pads_start`."""
    totals = (max(0, (-(-n // s) - 1) * s + f - n) for n, f, s in zip(input_shape[-2:], size, stride))
    rows, columns = ((total // 2, total - total // 2)[:: -1 if pads_start else 1] for total in totals)
    return Window(size, stride, (to_pair(rows), to_pair(columns)))


def apply_ceil_mode(input_shape: Shape, window: Window, *, counts_padding: bool) -> tuple[Window, bool]:
    """Pad the end so that a last partial window counts, and return the equivalent `counts_padding`."""
    padding = []
    for n, f, s, (start, end) in zip(input_shape[-2:], window.size, window.stride, window.padding):
        last_start = -(-(n + start + end - f) // s) * s
        padding.append((start, max(end, last_start + f - n - start) if last_start < n + start else end))
    if tuple(padding) == window.padding:
        return window, counts_padding
    if counts_padding and window.has_padding:  # the mean would count only a part of the padding
        raise UnsupportedError("ceil_mode, count_include_pad")
    return Window(window.size, window.stride, (padding[0], padding[1])), False
