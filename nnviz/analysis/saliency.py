"""The gradient of the cost with respect to an image, and the perturbation that follows its sign."""

from dataclasses import dataclass

import numpy as np

from nnviz.arrays import Array
from nnviz.datasets.dataset import predict_classes
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.propagation import Propagation
from nnviz.project.perturbation import EPSILON_STEP_COUNT, Perturbation
from nnviz.project.project import Project

MAX_EPSILON = 0.5  # ε is a fraction of the range of the pixel values
_SEARCH_BLOCK_SIZE = 10


@dataclass(frozen=True, eq=False)
class Saliency:
    """`values` is a raw row, and `gradient` is ∂cost/∂`values` with the predicted class as the target."""

    project: Project
    values: Array
    gradient: Array
    class_index: int
    value_range: tuple[float, float]

    def compute_perturbed_values(self, epsilon: float | Array) -> Array:
        """Return x + ε sign(∂cost/∂x), clipped to `value_range`: the fast gradient sign method."""
        low, high = self.value_range
        return np.asarray((self.values + epsilon * (high - low) * np.sign(self.gradient)).clip(low, high))

    @ignore_float_errors
    def predict_outputs(self, epsilons: Array) -> Array:
        """Return the outputs h, one row for each of `epsilons`."""
        X = self.project.data.preprocessor.transform_rows(self.compute_perturbed_values(epsilons[:, None]))
        return self.project.network.predict(X)

    def find_flip_step(self) -> int | None:
        """Return the first step of ε at which the predicted class changes, or None if it never does."""
        for start in range(1, EPSILON_STEP_COUNT + 1, _SEARCH_BLOCK_SIZE):
            steps = np.arange(start, start + _SEARCH_BLOCK_SIZE)
            is_flipped = predict_classes(self.predict_outputs(steps * get_epsilon(1))) != self.class_index
            if is_flipped.any():
                return int(steps[is_flipped.argmax()])
        return None


def get_epsilon(step: int) -> float:
    return step * MAX_EPSILON / EPSILON_STEP_COUNT


def has_saliency(project: Project) -> bool:
    data = project.data
    return bool(
        data.image_shape and data.classes and len(data.preprocessor.columns) == project.network.sizes[0]
    )


@ignore_float_errors
def compute_saliency(project: Project, values: Array, value_range: tuple[float, float]) -> Saliency:
    """Return the saliency of the raw image `values`. Mistakes in backpropagation do not apply."""
    network, preprocessor = project.network, project.data.preprocessor
    values = np.where(np.isnan(values), [column.fill for column in preprocessor.columns], values).astype(
        float
    )
    x, shifted_x = preprocessor.transform_rows(
        np.stack([values, values + 1])
    )  # each input is affine in its value
    propagation = Propagation(network.weights, network.architecture, 1, with_input_gradient=True)
    h = propagation.forward(np.append(1.0, x)[:, None])
    class_index = int(predict_classes(h.T)[0])
    propagation.backward(np.eye(len(h))[:, [class_index]] if len(h) > 1 else np.array([[float(class_index)]]))
    gradient = np.nan_to_num(propagation.input_gradient[:, 0] * (shifted_x - x))
    return Saliency(project, values, gradient, class_index, value_range)


def compute_displayed_saliency(
    project: Project, row: int, probe: Array | None, perturbation: Perturbation | None
) -> Saliency:
    """Return the saliency of `probe`, else of `row`, as it was before `perturbation`."""
    probe = perturbation.original_probe if perturbation else probe
    return compute_saliency(
        project, project.data.values[row] if probe is None else probe, project.data.value_range
    )
