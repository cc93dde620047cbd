"""Read a `Table` from a directory with one subdirectory of images for each class."""

from pathlib import Path

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.io.read_options import ReadOptions
from nnviz.io.streams import ProgressCallback
from nnviz.io.tables.table import Table, TableColumn


def read_directory_table(directory: Path, options: ReadOptions, on_progress: ProgressCallback) -> Table:
    from nnviz.io.images.directory import list_labelled_images
    from nnviz.io.images.files import read_image_files

    if options.selects_columns or options.label or options.labels or options.inputs:
        raise InputError(
            _(
                "“{path}” is a directory of images, whose subdirectories are the labels. "
                "Leave out the options that select columns or labels."
            ).format(path=directory)
        )
    listing = list_labelled_images(directory, allow_one_class=options.model_image_shape is not None)
    images, notes = read_image_files(listing.paths, options, on_progress)
    test_mask: Array | None = np.array(listing.test_flags) if any(listing.test_flags) else None
    return Table(
        (TableColumn("class", np.array(listing.class_indices)),),
        np.arange(len(listing.paths)) + 1,
        has_column_names=False,
        notes=(*listing.notes, *notes),
        label_names=("class",),
        test_mask=test_mask,
        images=images,
        class_names=listing.class_names,
    )
