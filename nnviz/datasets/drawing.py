"""Conversion of a drawing or a photograph to a row that matches the images of a dataset."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image

from nnviz.arrays import Array
from nnviz.datasets.dataset import Dataset
from nnviz.datasets.image_shape import ImageShape
from nnviz.datasets.images import sample_rows

_WORKING_SIZE_PIXELS = 80  # the longer side of the stroke mask during dilation
_BACKGROUND_GRID_PIXELS = 64  # the side of the downsampled image that the background is fitted to


@dataclass(frozen=True)
class _ImageStatistics:
    """Typical properties of a dataset's images. Lengths are in dataset pixels."""

    background: float
    foreground: float
    extent: float  # the longer side of the strokes' bounding box
    stroke_width: float
    center_of_mass: Array  # (row, column)


def convert_image_to_row(image: Array, data: Dataset) -> Array | None:
    """Convert a grayscale `image` to a raw row of `data`. Return None if blank or `data` has no images."""
    stroke_mask = (
        _extract_stroke_mask(np.asarray(image, np.float32)) if data.image_shape and np.size(image) else None
    )
    if stroke_mask is None or data.image_shape is None:
        return None
    sample = data.image_shape.to_images(sample_rows(data.values, 150))
    statistics = _get_cached_statistics(sample.tobytes(), sample.dtype.str, sample.shape)
    scale = _WORKING_SIZE_PIXELS / statistics.extent
    stroke_mask = _dilate_strokes(stroke_mask, min(statistics.stroke_width * scale, _WORKING_SIZE_PIXELS / 4))
    return data.image_shape.flatten_image(
        statistics.background
        + (statistics.foreground - statistics.background)
        * _align_strokes(stroke_mask, statistics, data.image_shape)
    )


@lru_cache(maxsize=1)
def _get_cached_statistics(content: bytes, dtype: str, shape: tuple[int, ...]) -> _ImageStatistics:
    """Return the statistics of the images in `content`, which each stroke of a drawing needs again."""
    return _compute_image_statistics(np.frombuffer(content, dtype).reshape(shape))


def _resize_image(image: Array, shape: tuple[int, int], resampling: Image.Resampling) -> Array:
    return np.asarray(Image.fromarray(image.astype(np.float32)).resize(shape[::-1], resampling))


def _estimate_background(image: Array) -> Array:
    """Fit a biquadratic surface to the background of `image`, to compensate for uneven lighting."""

    def build_quadratic_basis(size: int) -> Array:
        return np.linspace(-1, 1, size)[:, None] ** np.arange(3)

    samples = _resize_image(
        image, (_BACKGROUND_GRID_PIXELS, _BACKGROUND_GRID_PIXELS), Image.Resampling.NEAREST
    ).ravel()
    border_median = np.median(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]))
    basis, residuals = (
        np.kron(
            build_quadratic_basis(_BACKGROUND_GRID_PIXELS), build_quadratic_basis(_BACKGROUND_GRID_PIXELS)
        ),
        np.abs(samples - border_median),
    )
    if (residuals == 0).mean() > 0.4:  # a uniform background, as in a drawing
        return np.asarray(border_median)
    for _round in range(4):
        background_mask = residuals <= np.quantile(residuals, 0.6)
        coefficients = np.linalg.lstsq(basis[background_mask], samples[background_mask])[0]
        residuals = np.abs(samples - basis @ coefficients)
    return np.asarray(
        build_quadratic_basis(image.shape[0])
        @ coefficients.reshape(3, 3)
        @ build_quadratic_basis(image.shape[1]).T
    )


def _extract_stroke_mask(image: Array) -> Array | None:
    """Return the cropped stroke mask, _WORKING_SIZE_PIXELS long, or None if `image` is blank."""
    if (step := max(image.shape) // 800) > 1:
        image = np.asarray(Image.fromarray(image).reduce(step))
    contrast = image - _estimate_background(image)
    contrast = contrast if contrast.max() > -contrast.min() else -contrast
    noise_level = float(np.median(np.abs(contrast)))
    if not contrast.max() > max(10 * noise_level, 0.02 * np.abs(image).max()):
        return None
    intensity = contrast / np.quantile(contrast[contrast > 0.4 * contrast.max()], 0.7)
    intensity = np.where(intensity > 0.35, intensity.clip(max=1), 0)
    intensity = intensity[
        _find_foreground_span(intensity.sum(axis=1)), _find_foreground_span(intensity.sum(axis=0))
    ]
    height, width = (
        max(1, round(size * _WORKING_SIZE_PIXELS / max(intensity.shape))) for size in intensity.shape
    )
    stroke_mask = _resize_image(intensity, (height, width), Image.Resampling.BILINEAR)
    return np.asarray(
        stroke_mask > 0.4 * np.quantile(stroke_mask[stroke_mask > 0.1 * stroke_mask.max()], 0.9)
    )


def _find_foreground_span(profile: Array) -> slice:
    """Return the slice that covers the nonzero runs of `profile`, ignoring runs below 5% of the largest."""
    indices = np.flatnonzero(profile)
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 2) + 1)
    masses = [profile[run].sum() for run in runs]
    min_mass = 0.05 * max(masses)
    significant_runs = [run for run, mass in zip(runs, masses) if mass >= min_mass]
    return slice(significant_runs[0][0], significant_runs[-1][-1] + 1)


def _estimate_stroke_width(images: Array) -> Array:
    """Return the stroke width of each image in pixels, estimated as 2 × area / perimeter."""
    padded = np.pad(images.astype(float), [(0, 0)] * (images.ndim - 2) + [(1, 1)] * 2)
    outline = np.hypot(np.diff(padded, axis=-1)[..., 1:, :], np.diff(padded, axis=-2)[..., 1:])
    return np.asarray(2 * padded.sum(axis=(-1, -2)) / (outline.sum(axis=(-1, -2)) + 1e-9))


def _compute_image_statistics(images: Array) -> _ImageStatistics:
    side = min(images.shape[1:])
    background = float(np.median(images[:, [0, -1]][:, :, [0, -1]]))
    contrast = images - background
    sign = 1 if contrast.max() >= -contrast.min() else -1
    peak_contrast = (
        float(np.median(np.quantile(sign * contrast, 0.98, axis=(1, 2))))
        or float(np.abs(contrast).max())
        or 1.0
    )
    intensity = (sign * contrast / peak_contrast).clip(0, 1)
    lengths = np.maximum(*((intensity > 0.3).any(axis=axis).sum(axis=1) for axis in (1, 2)))
    mean = intensity.mean(axis=0) + 1e-9
    center_of_mass = np.array(
        [np.average(np.arange(len(profile)) + 0.5, weights=profile) for profile in (mean.sum(1), mean.sum(0))]
    )
    stroke_width = float(np.median(_estimate_stroke_width(intensity)))
    return _ImageStatistics(
        background,
        background + sign * peak_contrast,
        max(float(np.median(lengths)), side / 4),
        stroke_width,
        center_of_mass,
    )


def _dilate_strokes(stroke_mask: Array, stroke_width: float) -> Array:
    """Dilate the strokes to `stroke_width` pixels, so that thin lines survive downsampling."""
    step_count = max(0, round((stroke_width - float(_estimate_stroke_width(stroke_mask))) / 2))
    dilated = np.pad(stroke_mask, step_count)
    for step in range(step_count):
        # Alternating cross and square structuring elements approximates a disk.
        vertical_dilation = dilated | np.roll(dilated, 1, 0) | np.roll(dilated, -1, 0)
        horizontal_source = dilated if step % 2 == 0 else vertical_dilation
        dilated = vertical_dilation | np.roll(horizontal_source, 1, 1) | np.roll(horizontal_source, -1, 1)
    return dilated


def _align_strokes(stroke_mask: Array, statistics: _ImageStatistics, shape: ImageShape) -> Array:
    """Return an H × W image with the strokes at the extent and center of mass in `statistics`."""
    scale = max(stroke_mask.shape) / statistics.extent
    margin = int(scale * max(shape.height, shape.width)) + 1
    top, left = np.argwhere(stroke_mask).mean(axis=0) + 0.5 + margin - statistics.center_of_mass * scale
    padded_image = Image.fromarray(np.pad(stroke_mask, margin).astype(np.float32))
    box = (left, top, left + scale * shape.width, top + scale * shape.height)
    resized_image = padded_image.resize((shape.width, shape.height), Image.Resampling.BICUBIC, box)
    # Rounding removes residues such as 1e-7, which would widen every displayed patch.
    return np.asarray(resized_image, float).clip(0, 1).round(3)
