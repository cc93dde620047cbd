"""Images as dataset rows, and detection of the axes of an image array."""

from dataclasses import dataclass, replace

from nnviz.arrays import Array
from nnviz.datasets.image_axes import flatten_images, format_dimensions, get_tensor_view
from nnviz.datasets.image_shape import ImageShape
from nnviz.i18n import _
from nnviz.io.read_options import Alternative, AmbiguousInputError, ReadOptions
from nnviz.limits import check_column_count

MIN_IMAGE_SIDE_PIXELS = 4  # an array with a shorter side is a table of features, unless a model takes images


@dataclass(frozen=True, eq=False)
class ImageStack:
    """`values` is m × `shape.value_count`. `file_names` is empty unless each image came from a file."""

    values: Array
    shape: ImageShape
    file_names: tuple[str, ...] = ()

    def select_rows(self, row_mask: Array) -> ImageStack:
        file_names = tuple(name for name, is_selected in zip(self.file_names, row_mask) if is_selected)
        return replace(self, values=self.values[row_mask], file_names=file_names)


def convert_image_array(images: Array, options: ReadOptions) -> ImageStack | None:
    """Convert `images`, with examples on axis 0, to rows. Return None if the array does not hold images."""
    if images.ndim not in (3, 4) or options.image_order == "none" or options.selects_columns:
        return None
    explicit_order = {"channels-first": False, "channels-last": True}.get(options.image_order or "")
    if shape := options.model_image_shape:
        if options.image_order == "columns":
            images = images.swapaxes(*((1, 2) if images.shape[3:] == (shape.channels,) else (-2, -1)))
        source_shape = shape if explicit_order is None else replace(shape, channels_last=explicit_order)
        return ImageStack(flatten_images(images, source_shape), shape)
    if images.ndim == 4 and explicit_order is None and 1 < images.shape[1] == images.shape[3]:
        raise _create_axis_error(images.shape[1:])
    channels_last = images.shape[-1] < images.shape[1] if explicit_order is None else explicit_order
    tensors = get_tensor_view(images, channels_last=channels_last)
    if min(tensors.shape[2:]) < MIN_IMAGE_SIDE_PIXELS and not options.image_order:
        return None
    if options.image_order == "columns":
        tensors = tensors.swapaxes(-1, -2)
    C, H, W = tensors.shape[1:]
    check_column_count(C * H * W)
    shape = ImageShape(C, H, W, channels_last=channels_last and C > 1)
    return ImageStack(shape.flatten_tensors(tensors), shape)


def _create_axis_error(dimensions: tuple[int, ...]) -> AmbiguousInputError:
    return AmbiguousInputError(
        _("Each image has the shape {shape}. Which axis holds the channels?").format(
            shape=format_dimensions(dimensions)
        ),
        _("Give one of: {options}.").format(
            options="--image-order channels-first; --image-order channels-last"
        ),
        (
            Alternative("(C, H, W)", {"image_order": "channels-first"}),
            Alternative("(H, W, C)", {"image_order": "channels-last"}),
        ),
    )
