"""Early stopping: the weights with the lowest cost on the validation rows."""

from nnviz.arrays import Array
from nnviz.i18n import _
from nnviz.nn.objective import Objective
from nnviz.nn.optimizers import OptimizerState


class BestWeightsTracker:
    """Keeps the best weights in `optimizer_state`, so that a resumed run gives identical results.

    Their cost is recomputed on resuming, because the validation rows may have changed.
    """

    def __init__(self, validation_objective: Objective, optimizer_state: OptimizerState) -> None:
        self._objective, self._state = validation_objective, optimizer_state
        self._best_cost = self._compute_cost(self.best_weights) if "best_weights" in self._state else None

    @property
    def best_weights(self) -> Array:
        weights: Array = self._state["best_weights"]
        return weights

    @property
    def best_iteration(self) -> int:
        return int(self._state["best_iteration"])

    def record_weights(self, weights: Array, iteration: int) -> None:
        cost = self._compute_cost(weights)
        if self._best_cost is None or cost < self._best_cost:
            self._best_cost = cost
            self._state.update(best_weights=weights.copy(), best_iteration=iteration)

    def _compute_cost(self, weights: Array) -> float:
        self._objective.weights[:] = weights
        return self._objective.compute_cost()


def describe_best_iteration(iteration: int) -> str:
    text = _("The weights are those of iteration {iteration}, where the validation cost was lowest.")
    return text.format(iteration=iteration)
