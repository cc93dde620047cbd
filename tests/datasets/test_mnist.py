from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy.interpolate import make_interp_spline

from nnviz.datasets.drawing import convert_image_to_row
from nnviz.datasets.mnist import load_digits
from nnviz.presets import load_preset
from nnviz.project.evaluation import evaluate_project

# Spline points of each stroke. A point is two digits, x then y (downward), on a 10 × 10 grid.
STROKES = {
    "0": ["50 23 27 59 87 83 50"],
    "1": ["50 59"],
    "2": ["22 50 72 56 29", "29 89"],
    "3": ["21 50 72 44", "44 76 68 28"],
    "4": ["30 25", "25 85", "70 79"],
    "5": ["80 30", "30 34", "34 64 77 59 28"],
    "6": ["70 33 27 59 77 55 27"],
    "7": ["20 80", "80 49"],
    "8": ["71 50 32 54 77 59 37 54 71"],
    "9": ["71 50 22 44 72", "71 69"],
}


def draw_digit(digit, size, offset, pen_width):
    image = Image.new("L", (300, 300))
    for stroke in STROKES[digit]:
        points = np.array([[int(point[0]), int(point[1])] for point in stroke.split()]) * size / 9 + offset
        curve = make_interp_spline(np.linspace(0, 1, len(points)), points, min(2, len(points) - 1))
        ImageDraw.Draw(image).line(curve(np.linspace(0, 1, 60)).ravel().tolist(), 255, pen_width, "curve")
    return np.asarray(image)


def simulate_photograph(stroke_image):
    illumination = np.linspace(230, 130, 300) - np.linspace(0, 30, 300)[:, None]
    image = illumination * (1 - 0.7 * stroke_image / 255) + np.random.default_rng(0).normal(
        0, 3, stroke_image.shape
    )
    image[5:7, 290:292] = 20  # a 2 × 2 dark artifact
    return image


def test_pretrained_network_exceeds_95_percent_test_accuracy():
    assert evaluate_project(load_preset("digits-trained")).test_score > 0.95
    assert np.bincount(load_digits().class_indices).tolist() == [500] * 10


@pytest.mark.parametrize(
    ("size", "offset", "pen_width", "transform"),
    [
        (260, 20, 18, np.array),
        (60, 220, 12, np.array),
        (250, 10, 2, np.invert),
        (150, 40, 5, simulate_photograph),
    ],
)
def test_drawn_digits_are_classified(size, offset, pen_width, transform):
    data = load_digits()
    rows = [
        convert_image_to_row(transform(draw_digit(digit, size, offset, pen_width)), data) for digit in STROKES
    ]
    predictions = [
        data.classes[code] for code in load_preset("digits-trained").network.predict(rows).argmax(axis=1)
    ]
    assert sum(a == b for a, b in zip(predictions, STROKES)) >= 9, predictions


def test_drawing_is_scaled_to_dataset_intensity_range():
    data, stroke_image = load_digits(), draw_digit("7", 200, 30, 15)
    inverted_data = replace(data, values=255 - 255 * data.values)
    np.testing.assert_allclose(
        convert_image_to_row(stroke_image, inverted_data),
        255 - 255 * convert_image_to_row(stroke_image, data),
        atol=0.5,
    )


def test_blank_image_returns_none_and_single_pixel_returns_example():
    for image in (
        np.zeros((50, 80)),
        np.full((1, 1), 255),
        np.zeros((0, 0)),
        simulate_photograph(np.zeros((300, 300)))[9:],
    ):
        assert convert_image_to_row(image, load_digits()) is None
    assert convert_image_to_row(np.pad([[1.0]], 20), load_digits()).shape == (400,)


def test_trained_convolutional_network_reads_upright_test_digits():
    project, dense_data = load_preset("digits-cnn-trained"), load_preset("digits").data
    data, rows = project.data, project.data.test_rows
    np.testing.assert_array_equal(data.values[0].reshape(20, 20), dense_data.values[0].reshape(20, 20).T)
    np.testing.assert_array_equal(rows, dense_data.test_rows)
    assert (
        project.network.predict(data.values[rows]).argmax(axis=1) == data.class_indices[rows]
    ).mean() >= 0.985
