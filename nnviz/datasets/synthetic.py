"""Synthetic datasets with coordinates in about −1…1."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset, GeneratorConfig, create_output_columns
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.labels import encode_one_hot
from nnviz.validation import check_choice, check_integer_range

MAX_POINTS = 100_000

# Maps the point indices k and the uniform samples u and v in [0, 1) to coordinates and targets.
PointGenerator = Callable[[Array, Array, Array], tuple[Array, Array]]


def _to_cartesian(radius: Array, angle: Array) -> Array:
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def _sample_gaussian(u: Array, v: Array, standard_deviation: float) -> Array:
    return _to_cartesian(standard_deviation * np.sqrt(-2 * np.log1p(-0.99 * u)), 2 * np.pi * v)


def _generate_blobs(k: Array, u: Array, v: Array) -> tuple[Array, Array]:
    return _sample_gaussian(u, v, 0.17) + (0.84 * (k % 2) - 0.42)[:, None], k % 2


def _generate_four_classes(k: Array, u: Array, v: Array) -> tuple[Array, Array]:
    centers = np.array([[-0.5, 0.5], [0.5, 0.5], [-0.5, -0.5], [0.5, -0.5]])
    return _sample_gaussian(u, v, 0.15) + centers[k % 4], k % 4


def _generate_circle(k: Array, u: Array, v: Array) -> tuple[Array, Array]:
    return _to_cartesian(np.where(k % 2, 0.45 * np.sqrt(u), 0.7 + 0.27 * u), 2 * np.pi * v), k % 2


def _generate_quadrants(k: Array, u: Array, v: Array) -> tuple[Array, Array]:
    signs = np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]])
    return (0.1 + 0.88 * np.column_stack([u, v])) * signs[k % 4], k % 2


def _generate_moons(k: Array, u: Array, v: Array) -> tuple[Array, Array]:
    sign = (1 - 2 * (k % 2))[:, None]
    return sign * (_to_cartesian(0.56 + 0.1 * v, np.pi * u) - [0.3, 0.14]), k % 2


def _generate_spiral(k: Array, u: Array, v: Array) -> tuple[Array, Array]:
    radius = np.sqrt(0.02 + 0.98 * u)  # uniform in arc length, not in angle
    return _to_cartesian(radius, 3 * np.pi * radius + np.pi * (k % 2)), k % 2


def _generate_wave(k: Array, u: Array, v: Array) -> tuple[Array, Array]:
    x = 2 * u - 1
    return x[:, None], 0.8 * np.sin(1.5 * np.pi * x)


POINT_GENERATORS: dict[str, PointGenerator] = {
    "blobs": _generate_blobs,
    "circle": _generate_circle,
    "quadrants": _generate_quadrants,
    "moons": _generate_moons,
    "spiral": _generate_spiral,
    "four-classes": _generate_four_classes,
    "wave": _generate_wave,
}


def generate_dataset(generator_config: GeneratorConfig, test_fraction: float) -> Dataset:
    """Generate a dataset. `noise` is the standard deviation of Gaussian noise on X, or on y for "wave"."""
    check_choice("shape", generator_config.shape, list(POINT_GENERATORS))
    check_integer_range("points", generator_config.size, 4, MAX_POINTS)
    check_integer_range("seed", generator_config.seed, 0)
    if not 0 <= generator_config.noise <= 1:
        raise InputError(
            _("The noise must be from 0 to 1, not {value}.").format(value=generator_config.noise)
        )
    rng = np.random.default_rng(generator_config.seed)
    X, y = POINT_GENERATORS[generator_config.shape](
        np.arange(generator_config.size), *rng.random((2, generator_config.size))
    )
    if generator_config.shape == "wave":
        data = Dataset.from_arrays(X, (y + rng.normal(0, generator_config.noise, len(y)))[:, None], "values")
    else:
        classes = ("1", "2", "3", "4") if generator_config.shape == "four-classes" else ("0", "1")
        data = Dataset.from_class_indices(X + rng.normal(0, generator_config.noise, X.shape), y, classes)
    return replace(data, generator_config=generator_config).with_test_split(
        test_fraction, generator_config.seed
    )


def add_points(data: Dataset, values: Array, class_index: int) -> Dataset:
    """Append `values` as training rows of `class_index`. An index of len(data.classes) adds a class."""
    classes, K = data.classes, len(data.outputs)
    if class_index == len(classes):
        name = next(name for k in range(len(classes) + 1) if (name := str(class_index + k)) not in classes)
        classes = (*classes, name)
        K = len(classes)
    class_indices = np.concatenate([data.class_indices, np.full(len(values), class_index)])
    return replace(
        data,
        values=np.concatenate([data.values, values]),
        targets=encode_one_hot(class_indices, len(classes), K),
        outputs=data.outputs if len(data.outputs) == K else create_output_columns(K, classes),
        classes=classes,
        test=np.concatenate([data.test, np.zeros(len(values), bool)]),
        validation=np.concatenate([data.validation_mask, np.zeros(len(values), bool)]),
    )


def remove_rows(data: Dataset, removal_mask: Array) -> Dataset:
    return replace(
        data,
        values=data.values[~removal_mask],
        targets=data.targets[~removal_mask],
        test=data.test[~removal_mask],
        validation=data.validation_mask[~removal_mask],
    )
