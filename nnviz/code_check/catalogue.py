"""Name the catalogued mistakes that reproduce an observation."""

from typing import TYPE_CHECKING

import numpy as np

from nnviz.code_check.models import Model
from nnviz.code_check.probe import Probe
from nnviz.code_check.results import COST_KEY, Observation
from nnviz.errors import InputError

if TYPE_CHECKING:
    from nnviz.grading.diagnosis import Diagnosis


def diagnose_observation(
    observation: Observation, probe: Probe, model: Model, factors: tuple[float, float], is_theta: bool
) -> Diagnosis | None:
    """Return None if nnviz has no such network. `factors` are as in `compute_expected`."""
    # Correct files need no diagnosis, and these imports take a tenth of a second.
    from nnviz.datasets.dataset import Dataset
    from nnviz.grading.homework import diagnose_variables
    from nnviz.nn.network import Network
    from nnviz.nn.settings import Settings
    from nnviz.notation.notations import THETA, use_notation
    from nnviz.project.project import Project

    values = {key: value / factors[0] for key, value in observation.values.items()}
    variables = (
        {"J": values[COST_KEY].reshape(1, 1)} if COST_KEY in values and not observation.is_update else {}
    )
    for l, theta in enumerate(probe.thetas, 1):
        parts = {
            f"d{key}": values[key].reshape(len(theta), -1) for key in (f"b{l}", f"W{l}") if key in values
        }
        variables |= {f"D{l}": np.hstack(list(parts.values()))} if is_theta and len(parts) == 2 else parts
    *hidden, output = model.structure.activations
    try:
        network = Network(probe.thetas, hidden or "sigmoid", output, model.structure.loss)
        settings = Settings(lam=float(factors[1] / factors[0]), penalty=model.scaling.penalty_kind)
        with use_notation(THETA):
            return diagnose_variables(
                Project(network, Dataset.from_arrays(probe.X, probe.Y), settings), variables
            )
    except InputError:
        return None
