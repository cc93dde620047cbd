"""Reading an image and propagating it through the network."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QImageReader, QPainter

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_axes import infer_pixel_max
from nnviz.datasets.images import find_uniform_background, sample_rows
from nnviz.i18n import _
from nnviz.ui.session import Session


def to_grayscale(image: QImage) -> Array:
    """Return intensities of shape (height, width), from 0 (black) to 1 (white)."""
    image = image.convertToFormat(QImage.Format.Format_Grayscale8)
    rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), image.bytesPerLine())
    return rows[:, : image.width()] / 255.0


def _resize_to_row(image: QImage, data: Dataset) -> Array:
    from PIL import Image

    from nnviz.io.images.files import convert_to_row, flatten_alpha

    assert data.image_shape
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    pixels = Image.frombytes("RGBA", (image.width(), image.height()), bytes(image.constBits()))
    pixel_max = infer_pixel_max(float(sample_rows(data.values).max()))
    return np.asarray(convert_to_row(flatten_alpha(pixels), data.image_shape) * (pixel_max / 255))


def propagate_image(session: Session, image: QImage, *, is_photograph: bool = True) -> None:
    """Normalize `image` to match the training images and propagate it through the network.

    For a drawing, or data that are strokes on a uniform background, the strokes are cropped and centred.
    """
    from nnviz.datasets.drawing import convert_image_to_row

    data = session.document.project.data
    if data.image_shape is None:
        session.notifications.show_error(_("This network does not read pictures. Open the digits first."))
        return
    if is_photograph and data.image_shape.channels in (1, 3) and find_uniform_background(data) is None:
        session.stepper.select_example(session.selection.example_row, _resize_to_row(image, data))
        return
    if max(image.width(), image.height()) > 600:
        image = image.scaled(
            600, 600, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        )
    if image.hasAlphaChannel():  # composite on white or black, whichever gives more contrast
        composites = []
        for color in (Qt.GlobalColor.white, Qt.GlobalColor.black):
            composites.append(QImage(image.size(), QImage.Format.Format_RGB32))
            composites[-1].fill(color)
            with QPainter(composites[-1]) as painter:
                painter.drawImage(QRectF(composites[-1].rect()), image)
        image = max(composites, key=lambda composite: float(to_grayscale(composite).std()))
    session.stepper.select_example(
        session.selection.example_row,
        convert_image_to_row(to_grayscale(image), session.document.project.data),
    )


def read_image(path: Path) -> QImage | None:
    reader = QImageReader(str(path))
    reader.setAutoTransform(True)
    image = reader.read()
    return None if image.isNull() else image
