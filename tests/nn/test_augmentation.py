"""Random shifts and flips, against scipy's image shift."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage

import nnviz
from nnviz.errors import InputError
from nnviz.nn.augmentation import ImageLayout, apply_augmentation
from nnviz.nn.parameters import add_bias_column


@pytest.mark.parametrize("can_flip", [False, True])
@pytest.mark.parametrize("column_major", [False, True])
def test_outputs_are_exactly_the_shifts_and_flips(column_major, can_flip):
    def flatten_image(image):
        return (1.0, *(image.swapaxes(1, 2) if column_major else image).ravel())

    image = np.random.default_rng(0).random((3, 5, 7))
    expected = {
        flatten_image(ndimage.shift(source, (0, dy, dx), order=0, mode="nearest"))
        for source in [image, image[..., ::-1]][: 1 + can_flip]
        for dy, dx in product(range(-2, 3), repeat=2)
    }
    inputs, layout = np.tile(flatten_image(image), (3000, 1)), ImageLayout(3, 5, 7, column_major)
    augmented = apply_augmentation(inputs, layout, 2, can_flip, np.random.default_rng(1))
    assert set(map(tuple, augmented.tolist())) == expected


def test_each_row_keeps_its_own_image():
    inputs = np.arange(3000.0)[:, None].repeat(101, axis=1)
    augmented = apply_augmentation(inputs, ImageLayout(1, 10, 10), 3, True, np.random.default_rng(0))
    np.testing.assert_array_equal(augmented, inputs)


def test_shifts_improve_accuracy_on_shifted_digits_and_resume_exactly():
    project = nnviz.load("digits").with_settings(shift=2)
    data, shape = project.data, project.data.image_shape
    shifted = np.roll(shape.to_tensors(data.get_inputs(data.test_rows)), (2, -2), (2, 3))
    trainers = [project.with_settings(shift=0).create_trainer(), project.create_trainer()]
    accuracies = []
    for trainer in trainers:
        list(trainer.run_passes(8))
        h = project.network.with_weights(trainer.objective.weights).predict(shape.flatten_tensors(shifted))
        accuracies.append((h.argmax(axis=1) == data.class_indices[data.test_rows]).mean())
    assert accuracies[1] > accuracies[0] + 0.1
    resumed = project.with_weights(trainer.objective.weights).create_trainer(8, trainer.optimizer_state)
    resumed.step()
    trainer.step()
    np.testing.assert_array_equal(resumed.objective.weights, trainer.objective.weights)


def test_train_augments_image_arrays_by_seed():
    X, y = np.random.default_rng(0).random((6, 2, 3, 4)), [0, 1] * 3
    first, repeated, other_seed, plain = (
        nnviz.train(nnviz.Network.random([24, 1]), X, y, iterations=3, **settings).network
        for settings in ({"flip": True}, {"flip": True}, {"flip": True, "seed": 1}, {})
    )
    assert first == repeated
    assert not np.allclose(first.weights, other_seed.weights)
    assert not np.allclose(first.weights, plain.weights)


@pytest.mark.parametrize(
    ("shape", "settings", "message"),
    [
        ((2, 4), {"shift": 1}, "need images"),
        ((2, 1, 2, 2), {"shift": 2}, "from 0 to 1"),
        ((2, 1, 2, 2), {"flip": True, "optimizer": "lbfgs"}, "another optimizer"),
    ],
)
def test_inapplicable_augmentation_is_rejected(shape, settings, message):
    with pytest.raises(InputError, match=message):
        nnviz.train(nnviz.Network.random([4, 1]), np.zeros(shape), [0, 1], **settings)


def test_project_flips_upright_images_left_to_right():
    project = nnviz.load("digits")
    shape, inputs = project.data.image_shape, project.data.get_inputs([0] * 8)
    augmented = apply_augmentation(
        add_bias_column(inputs), project.image_layout, 0, True, np.random.default_rng(0)
    )
    mirrored = shape.to_images(inputs[0])[:, ::-1]
    assert any(np.array_equal(image, mirrored) for image in shape.to_images(augmented[:, 1:]))
