"""The position of the saliency pane's slider, and the image that it perturbs."""

from typing import NamedTuple

from nnviz.arrays import Array

EPSILON_STEP_COUNT = 100


class Perturbation(NamedTuple):
    step: int  # of ε, from 1 to EPSILON_STEP_COUNT
    original_probe: Array | None  # None if the original image is the selected row of the data
