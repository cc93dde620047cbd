"""Classifying drawn digits and dropped images."""

import numpy as np
import pytest

from tests.support.window import drop_files


def _create_arc_points(x, y, rx, ry, start, end):
    angles = np.radians(np.linspace(start, end, 14))
    return list(zip(x + rx * np.cos(angles), y - ry * np.sin(angles)))


# Polylines for each digit, in unit-square coordinates with y increasing downward.
STROKES = {
    "0": [_create_arc_points(0.5, 0.5, 0.3, 0.48, 90, 450)],
    "1": [[(0.52, 0), (0.48, 1)]],
    "2": [[*_create_arc_points(0.47, 0.27, 0.28, 0.26, 160, -40), (0.15, 0.97), (0.9, 0.97)]],
    "3": [
        [
            *_create_arc_points(0.45, 0.25, 0.28, 0.24, 150, -90),
            *_create_arc_points(0.45, 0.74, 0.32, 0.25, 90, -150),
        ]
    ],
    "4": [[(0.25, 0), (0.15, 0.55), (0.88, 0.55)], [(0.7, 0.02), (0.66, 1)]],
    "5": [[(0.85, 0.02), (0.3, 0.02), (0.25, 0.45), *_create_arc_points(0.45, 0.7, 0.33, 0.29, 120, -150)]],
    "6": [[(0.7, 0), (0.38, 0.25), *_create_arc_points(0.5, 0.73, 0.28, 0.26, 170, 540)]],
    "7": [[(0.12, 0.04), (0.85, 0.04), (0.42, 1)]],
    "8": [
        [
            *_create_arc_points(0.5, 0.24, 0.24, 0.23, -90, 270),
            *_create_arc_points(0.5, 0.73, 0.28, 0.26, 90, 450),
        ]
    ],
    "9": [[*_create_arc_points(0.48, 0.27, 0.27, 0.26, 0, 360), (0.68, 1)]],
}


@pytest.mark.parametrize(("size", "left", "top"), [(0.3, 0.35, 0.35), (0.9, 0.05, 0.05), (0.45, 0.53, 0.03)])
def test_drawn_digits_are_classified(app, size, left, top):
    driver, predictions = app("digits-trained"), []
    pad = driver.find_widget("drawing_pad")
    x0, y0, side, _side = pad.drawing_rect
    for strokes in STROKES.values():
        driver.click_button("Clear")
        for stroke in strokes:
            driver.drag_mouse(
                pad, *((x0 + side * (left + size * x), y0 + side * (top + size * y)) for x, y in stroke)
            )
        predictions.append(driver.find_widget("reading").text()[-1])
    assert sum(prediction == digit for prediction, digit in zip(predictions, STROKES)) >= 8, predictions


def test_dropped_image_is_classified(app, tmp_path):
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (900, 700), "#e8e4d8")
    ImageDraw.Draw(image).line([(100 + 300 * x, 200 + 300 * y) for x, y in STROKES["3"][0]], "navy", 18)
    image.save(tmp_path / "three.jpg")
    driver = app("digits-trained")
    drop_files(driver, tmp_path / "three.jpg")
    assert driver.find_widget("reading").text() == "read as 3"
