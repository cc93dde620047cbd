"""Decode image files to rows of one size."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from nnviz.arrays import Array
from nnviz.datasets.image_shape import ImageShape
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.io.images.stack import ImageStack
from nnviz.io.read_options import ReadOptions
from nnviz.io.streams import ProgressCallback, create_read_error
from nnviz.limits import MAX_CELLS, MAX_COLUMNS, MAX_IMAGE_PIXELS

MAX_UNREDUCED_SIDE_PIXELS, REDUCED_SIDE_PIXELS = 128, 64  # lengths of the longer side
# Pillow also knows formats that it decodes by running other programs, such as EPS.
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM", "TIFF")
_ROTATED_ORIENTATIONS = (5, 6, 7, 8)  # the EXIF orientations that swap the width and the height


class _Header(NamedTuple):
    height: int
    width: int
    is_gray: bool


@contextmanager
def _open_image(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_IMAGE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(
            _("“{path}” has more than {limit:,} pixels. Reduce its size.").format(
                path=path, limit=MAX_IMAGE_PIXELS
            )
        ) from None
    except UnidentifiedImageError:
        raise InputError(
            _("“{path}” cannot be read as a picture. Save it as PNG or JPEG.").format(path=path)
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise create_read_error(path, getattr(error, "strerror", None) or error) from None


def _read_header(path: Path) -> _Header:
    with _open_image(path) as image:
        # For a PNG file without EXIF data in its header, `getexif` would decode the pixels.
        has_exif = "exif" in image.info
        is_rotated = has_exif and image.getexif().get(ExifTags.Base.Orientation) in _ROTATED_ORIENTATIONS
        width, height = image.size[::-1] if is_rotated else image.size
        return _Header(height, width, Image.getmodebase(image.mode) == "L")


def decode_image(path: Path, mode: str, min_side: int, background: str = "white") -> Image.Image:
    """Return the upright, opaque image in `mode`. A JPEG file may be reduced, but not below `min_side`."""
    with _open_image(path) as file:
        file.draft(None, (min_side, min_side))
        image = ImageOps.exif_transpose(file)
        if image.mode.startswith("I"):  # 16 bits for each pixel, which `convert` would clip to 255
            image = Image.fromarray((np.asarray(image) / 257).round().clip(0, 255).astype(np.uint8))
        return flatten_alpha(image, background).convert(mode)


def flatten_alpha(image: Image.Image, background: str = "white") -> Image.Image:
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, background), image.convert("RGBA"))


def convert_to_row(image: Image.Image, shape: ImageShape) -> Array:
    """Resize the opaque `image` to a row for `shape`, which has 1 or 3 channels, with values 0…255."""
    converted = image.convert("RGB" if shape.is_color else "L")
    pixels = np.asarray(converted.resize((shape.width, shape.height), Image.Resampling.BILINEAR))
    return shape.flatten_tensors(np.moveaxis(np.atleast_3d(pixels), -1, 0))


def read_image_row(path: Path, shape: ImageShape) -> Array:
    """Return the image at `path` as a row for `shape`, with values 0…255."""
    if shape.channels not in (1, 3):
        raise InputError(
            _("The model takes {count} channels, but image files have 1 or 3. Give an array.").format(
                count=shape.channels
            )
        )
    image = decode_image(path, "RGB" if shape.is_color else "L", 4 * max(shape.height, shape.width))
    return convert_to_row(image, shape)


def read_image_files(
    paths: Sequence[Path], options: ReadOptions, on_progress: ProgressCallback = lambda fraction: None
) -> tuple[ImageStack, tuple[str, ...]]:
    """Return the images in the model's shape, or else in a shape chosen for them, and notes."""
    shape = options.model_image_shape
    if shape:
        _check_size(len(paths), shape)
    headers = []
    for index, path in enumerate(paths):
        on_progress(0.2 * index / len(paths))
        headers.append(_read_header(path))
    shape = shape or _choose_shape(headers, options.image_size)
    _check_size(len(paths), shape)
    values: Array = np.empty((len(paths), shape.value_count), np.uint8)
    for index, path in enumerate(paths):
        on_progress(0.2 + 0.8 * index / len(paths))
        values[index] = read_image_row(path, shape)
    channels = values.reshape(len(paths), shape.channels, -1)
    if not options.model_image_shape and (channels == channels[:, :1]).all():  # gray, saved as RGB
        shape, values = ImageShape(1, shape.height, shape.width), np.ascontiguousarray(channels[:, 0])
    notes = []
    if resized_count := sum(header[:2] != (shape.height, shape.width) for header in headers):
        text = ngettext(
            "{count:,} image was resized to {height}×{width}.",
            "{count:,} images were resized to {height}×{width}.",
            resized_count,
        )
        notes.append(text.format(count=resized_count, height=shape.height, width=shape.width))
    if options.pixel_max not in (None, 255):
        values = values / np.float32(255 / options.pixel_max)
        text = _("Pixels were scaled to 0…{maximum:g}. For another range, give --pixel-max.")
        notes.append(text.format(maximum=options.pixel_max))
    return ImageStack(values, shape, tuple(map(str, paths))), tuple(notes)


def _choose_shape(headers: Sequence[_Header], size: tuple[int, int] | None) -> ImageShape:
    """Return `size`, or the most common size (the median if no size is repeated), reduced if it is large."""
    channels = 1 if all(header.is_gray for header in headers) else 3
    if size:
        return ImageShape(channels, *size)
    (common_size, count), *_others = Counter(header[:2] for header in headers).most_common(1)
    sides = np.array(common_size) if count > 1 else np.median([header[:2] for header in headers], axis=0)
    if sides.max() > MAX_UNREDUCED_SIDE_PIXELS:
        sides = sides * REDUCED_SIDE_PIXELS / sides.max()
    height, width = (max(1, round(side)) for side in sides.tolist())
    return ImageShape(channels, height, width)


def _check_size(image_count: int, shape: ImageShape) -> None:
    if shape.value_count > MAX_COLUMNS or image_count * shape.value_count > MAX_CELLS:
        raise InputError(
            _(
                "These images ({count:,} of {shape}) exceed the limits of {image_limit:,} values in one "
                "image and {limit:,} in all. Use fewer images, or a smaller --image-size."
            ).format(count=image_count, shape=shape, image_limit=MAX_COLUMNS, limit=MAX_CELLS)
        )
