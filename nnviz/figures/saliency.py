"""An image, its saliency map, and the image after a step along the gradient."""

from collections.abc import Iterator

import numpy as np

from nnviz.analysis.saliency import Saliency
from nnviz.arrays import Array
from nnviz.datasets.dataset import predict_classes
from nnviz.figures.layers.colors import compute_limit, get_sign_colors, render_input, render_values
from nnviz.figures.shapes import Image, Math, Rect, Shape, Text
from nnviz.figures.theme import Theme
from nnviz.i18n import _
from nnviz.notation.notations import get_notation
from nnviz.notation.symbols import Quantity

GAP, TITLE_HEIGHT, CAPTION_HEIGHT = 8, 22, 36


def draw_saliency(
    saliency: Saliency, epsilon: float, width: float, height: float, theme: Theme
) -> Iterator[Shape]:
    data, notation, (low, high) = saliency.project.data, get_notation(), saliency.value_range
    assert data.image_shape
    shape, x = data.image_shape, notation.format_markup(Quantity.INPUT)

    def render_image(values: Array) -> Array:
        maps = shape.to_tensors(values / (max(high, -low) or 1))
        return np.asarray(
            render_input(maps if shape.is_color else maps.mean(axis=0, keepdims=True), theme)[0]
        )

    magnitudes = np.abs(shape.to_tensors(saliency.gradient)).max(axis=0)
    pictures = (
        (x, render_image(saliency.values)),
        (
            notation.format_markup(t"|∂{Quantity.EXAMPLE_COST}/∂{Quantity.INPUT}|"),
            render_values(
                magnitudes, compute_limit(magnitudes), theme, get_sign_colors(theme, is_delta=True)
            ),
        ),
        (f"{x} + ε sign(∇)", render_image(saliency.compute_perturbed_values(epsilon))),
    )
    max_height = height - TITLE_HEIGHT - CAPTION_HEIGHT
    side = max(10, min((width - 4 * GAP) / 3, max_height * max(1, shape.width / shape.height)))
    image_height = min(side * shape.height / shape.width, max(10, max_height))
    top = (height - image_height + TITLE_HEIGHT - CAPTION_HEIGHT) / 2
    centers = [width / 2 + k * (side + GAP) for k in (-1, 0, 1)]
    for center, (title, pixels) in zip(centers, pictures):
        yield Math(center, top - 12, title, theme.text_color, 13)
        rect = Rect(center - side / 2, top, side, image_height).fit_aspect_ratio(shape.width, shape.height)
        yield Image(rect, pixels, is_smooth=shape.width > side)
    yield Text(centers[1], top + image_height + 11, _("saliency"), theme.muted, 11)
    outputs = saliency.predict_outputs(np.array([0, epsilon]))
    for center, h, index in zip(centers[::2], outputs, predict_classes(outputs)):
        color = theme.text_color if index == saliency.class_index else theme.error
        text = _("read as {answer}").format(answer=data.classes[index])
        yield Text(
            center, top + image_height + 11, text, color, 12, is_bold=True, max_width=round(side + GAP)
        )
        probability = h[index] if len(h) > 1 else h[0] if index else 1 - h[0]
        yield Text(center, top + image_height + 27, f"{probability:.2f}", theme.muted, 11)
