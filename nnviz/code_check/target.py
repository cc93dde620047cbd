"""The convention and the models that corrected code may match."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.convention import Convention
from nnviz.code_check.models import Model, ModelSet, Traits, compute_priors
from nnviz.code_check.probe import Probe
from nnviz.code_check.results import COST_KEY, Observation
from nnviz.code_check.selection import Attempt

_MIN_PRIOR_GAIN = 0.6  # more than the preference for one loss or for uniform layers


@dataclass(frozen=True)
class Target:
    """`mask` selects the `models` that count, and `model` gives the reference values."""

    attempt: Attempt
    models: ModelSet
    mask: Array
    model: Model

    @property
    def convention(self) -> Convention:
        return self.attempt.convention

    @cached_property
    def keys(self) -> frozenset[str]:
        """The results that corrected code must still return."""
        return frozenset(self.attempt.matches)

    def count_errors(self, observation: Observation, probe: Probe) -> float:
        """Return the number of wrong results under the closest model."""
        matches = self.models.compare_observation(observation, probe)
        if observation.is_update and COST_KEY not in self.keys:
            matches.pop(COST_KEY, None)
        if not self.keys <= matches.keys():
            return np.inf
        counts = len(matches) - np.sum(list(matches.values()), axis=0)
        return float(counts[self.mask].min())

    def find_plausible_target(self, traits: Traits) -> Target | None:
        models = self.attempt.models
        priors = compute_priors(models, traits)[1]
        own_prior = priors[models.structures.index(self.model.structure)]
        is_plausible = (priors < priors.min() + 0.25) & (priors < own_prior - _MIN_PRIOR_GAIN)
        mask = self.attempt.allowed & is_plausible[:, None]
        return create_target(self.attempt, mask, traits) if mask.any() else None


def create_target(attempt: Attempt, mask: Array, traits: Traits) -> Target:
    """`mask` selects from the models of `attempt`."""
    scaling_priors, structure_priors = compute_priors(attempt.models, traits)
    rows: list[int] = np.flatnonzero(mask.any(axis=1)).tolist()
    columns: list[int] = np.flatnonzero(mask.any(axis=0)).tolist()
    all_priors: Array = np.where(mask, scaling_priors + structure_priors[:, None], np.inf)
    priors = all_priors[rows][:, columns]
    models = ModelSet(
        [attempt.models.structures[row] for row in rows], [attempt.models.scalings[i] for i in columns]
    )
    return Target(
        attempt, models, np.isfinite(priors), models.get_model(divmod(int(priors.argmin()), len(columns)))
    )
