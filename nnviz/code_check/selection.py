"""Choose the convention and the models that faulty code most probably means."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.convention import Convention
from nnviz.code_check.finite_differences import ProbeRunner
from nnviz.code_check.models import ModelSet, Traits, compute_priors
from nnviz.code_check.probe import Probe, Structure
from nnviz.code_check.results import COST_KEY, Observation

type ValueRecorder = Callable[[Callable[[], object]], list[Array]]
_MAX_TRACED_ATTEMPTS = 150
_MAX_TIED_ATTEMPTS = 5


@dataclass(frozen=True, eq=False)
class Attempt:
    """One call. `allowed` and the values of `matches` are masks over `models`."""

    convention: Convention
    probe: Probe
    models: ModelSet
    allowed: Array
    observation: Observation
    matches: dict[str, Array]
    error: BaseException | None = None

    @cached_property
    def match_mask(self) -> Array:
        """The models that match every value."""
        return (
            np.asarray(np.all(list(self.matches.values()), axis=0)) if self.matches else self.allowed & False
        )

    @cached_property
    def has_matches(self) -> bool:
        """Whether an array matches some model. One number alone could do so by chance, unless it is J."""
        values = self.observation.values
        return any(
            mask.any() and values[key].any() and (values[key].size > 2 or key == COST_KEY)
            for key, mask in self.matches.items()
        )

    def compute_distances(self, traits: Traits) -> Array:
        """Return how much of the code is wrong under each model. J counts most: it states the intent."""
        masks = [~mask for key, mask in self.matches.items() if key != COST_KEY]
        distances = compute_priors(self.models, traits)[0] + np.zeros(self.allowed.shape)
        if masks:
            distances += 1.2 * np.any(masks, axis=0) + 0.7 * np.mean(masks, axis=0)
        if COST_KEY in self.matches:
            distances += 2 * ~self.matches[COST_KEY]
        return np.where(self.allowed, distances, np.inf)


def _compute_norms(probe: Probe, structure: Structure) -> Array:
    """Return quantities × forms: norms that identify z, a and δ whatever their orientation."""
    layers = probe.compute_solution(structure).layers
    rows = []
    for value in [x for layer in layers for x in (layer.z, layer.a)] + [layer.delta for layer in layers]:
        total, first = (value**2).sum(), value[0] @ value[0]
        rows.append([total, first, total + probe.m, first + 1, total / probe.m**2])
    return np.asarray(np.sqrt(rows))


def select_attempts(
    attempts: Sequence[Attempt], run_probe: ProbeRunner, traits: Traits, record_values: ValueRecorder | None
) -> tuple[list[tuple[Attempt, Array]], bool]:
    """Return the best attempts, each with its mask of models, and whether a trace confirms the forward pass.

    Matching results count first. Then count the assigned values that equal a reference value.
    """
    attempts = [attempt for attempt in attempts if attempt.allowed.any()]
    matching = [attempt for attempt in attempts if attempt.has_matches]
    if matching:
        minima = [attempt.compute_distances(traits).min() for attempt in matching]
        matching = [attempt for attempt, distance in zip(matching, minima) if distance < min(minima) + 0.01]
    get_norms = cache(lambda probe, models: np.array([_compute_norms(probe, s) for s in models.structures]))
    ranked = []
    for attempt in (matching or sorted(attempts, key=_get_progress_key))[:_MAX_TRACED_ATTEMPTS]:
        values = record_values(partial(run_probe, attempt.convention, attempt.probe)) if record_values else []
        traced = np.sort(
            [0.0, np.inf, *(np.nan_to_num(np.linalg.norm(value)) for value in values if value.size > 1)]
        )
        norms = np.nan_to_num(get_norms(attempt.probe, attempt.models))
        nearest = traced[np.searchsorted(traced, norms * (1 - 1e-6))]
        is_found = ((nearest <= norms * (1 + 1e-6)) & (norms > 0)).any(axis=2)
        distances = attempt.compute_distances(traits)
        if not attempt.has_matches:
            distances = np.where(attempt.allowed, compute_priors(attempt.models, traits)[0] // 0.6, np.inf)
        mask = distances < distances.min() + (0.01 if attempt.has_matches else 0.5)
        scores = np.where(mask.any(axis=1), is_found.sum(axis=1), -1)
        mask &= (scores == scores.max())[:, None]
        if not attempt.has_matches and not traits.is_course:
            mask = attempt.allowed & mask.any(axis=1, keepdims=True)
        depth = len(attempt.probe.thetas)
        found = is_found[scores.argmax()]
        is_confirmed = bool(found[2 * depth - 2 : 2 * depth].any() and found[: 2 * depth].sum() > 1)
        observation = attempt.observation
        rank = (
            -round(scores.max() / depth, 2),
            attempt.error is not None,
            len(observation.leaves) - len(observation.values),
            -len(values) if attempt.error else 0,
        )
        ranked.append((rank, attempt, mask, is_confirmed))
    if not ranked:
        return [], False
    ranked.sort(key=lambda entry: entry[0])
    ties = [(attempt, mask) for rank, attempt, mask, _flag in ranked if rank == ranked[0][0]]
    return ties[: 1 if matching else _MAX_TIED_ATTEMPTS], ranked[0][3]


def _get_progress_key(attempt: Attempt) -> list[int]:
    """Sort calls that returned first, then those that raised latest."""
    lines, entry = [], attempt.error.__traceback__ if attempt.error else None
    while entry:
        lines.append(-entry.tb_lineno)
        entry = entry.tb_next
    return [attempt.error is not None, *lines]
