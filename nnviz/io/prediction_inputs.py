"""Read the rows to predict from tables, arrays, image files and directories."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.schema import Schema
from nnviz.errors import InputError
from nnviz.i18n import _, ngettext
from nnviz.io.formats import detect_format
from nnviz.io.read_options import ReadOptions
from nnviz.io.tables.matching import Notes, read_inputs, with_model_images

_DRAWING_SIDE_PIXELS = 600  # a photograph is reduced to this size before its strokes are extracted


class PredictionInputs(NamedTuple):
    values: Array
    notes: Notes
    file_names: tuple[str, ...] = ()  # one for each row, if the rows are image files


def select_reference_rows(data: Dataset) -> Dataset:
    """Return the few rows of `data` that `read_prediction_inputs` needs, to send them to a child process."""
    rows = data.train_rows[:: max(1, data.m // 150)]
    return Schema.from_dataset(data).create_dataset(data.values[rows], data.targets[rows])


def read_prediction_inputs(
    data: Dataset, paths: Sequence[Path], options: ReadOptions = ReadOptions()
) -> PredictionInputs:
    """Read `paths` for the model that was trained on `data`: one data file, or images and directories."""
    schema, formats = Schema.from_dataset(data), list(map(detect_format, paths))
    if not set(formats) <= {"image", "directory"}:
        if len(paths) > 1:
            raise InputError(_("Give one data file, or any number of image files and directories."))
        return PredictionInputs(*read_inputs(schema, paths[0], options))
    from nnviz.io.images.directory import list_image_files
    from nnviz.io.images.files import read_image_files

    image_paths, notes = [], []
    for path, file_format in zip(paths, formats):
        new_paths, new_notes = list_image_files(path) if file_format == "directory" else ([path], [])
        image_paths += new_paths
        notes += new_notes
    options = with_model_images(options, schema, data.values, needs_images=True)
    stack, image_notes = read_image_files(image_paths, options)
    values = stack.values
    if stack.shape.channels == 1 and sorted(data.classes) == list("0123456789"):
        values = values.astype(np.float32)
        reference = replace(data, image_shape=stack.shape)
        if count := _normalize_digits(values, image_paths, reference, options.pixel_max or 255):
            text = ngettext(
                "{count:,} image was cropped, scaled and centred like the model’s digits.",
                "{count:,} images were cropped, scaled and centred like the model’s digits.",
                count,
            )
            image_notes = (text.format(count=count),)
    return PredictionInputs(values, (*notes, *image_notes), stack.file_names)


def _normalize_digits(values: Array, paths: Sequence[Path], data: Dataset, pixel_max: float) -> int:
    """Replace each row whose file differs from `data` in size or in background, and return their count."""
    from nnviz.datasets.drawing import convert_image_to_row
    from nnviz.datasets.images import find_uniform_background
    from nnviz.io.images.files import decode_image

    assert data.image_shape
    shape, count = data.image_shape, 0
    if (background := find_uniform_background(data)) is None:
        return 0
    for index, path in enumerate(paths):
        composites = (decode_image(path, "L", _DRAWING_SIDE_PIXELS, color) for color in ("white", "black"))
        image = max(composites, key=lambda composite: float(np.std(np.asarray(composite))))
        image.thumbnail((_DRAWING_SIDE_PIXELS, _DRAWING_SIDE_PIXELS))
        pixels = np.asarray(image) / 255
        has_same_background = abs(np.median(pixels[[0, -1]]) - background / pixel_max) < 0.25
        if pixels.shape == (shape.height, shape.width) and has_same_background:
            values[index] = shape.flatten_image(pixels * pixel_max)
        elif (row := convert_image_to_row(pixels, data)) is not None:
            values[index], count = row, count + 1
    return count
