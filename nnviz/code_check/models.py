"""The models that code may implement, and the comparison of an observation with all of them at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

import numpy as np

from nnviz.arrays import Array
from nnviz.code_check.probe import ACTIVATION_FUNCTIONS, Elementwise, Probe, Structure
from nnviz.code_check.report import CheckOptions
from nnviz.code_check.results import COST_KEY, OUTPUT_KEY, Observation
from nnviz.i18n import _

TOLERANCE = 1e-4  # relative to an array's largest entry; it admits float32 and the usual ε in a logarithm
_COST_TOLERANCE = 3e-4
_UPDATE_TOLERANCE = 2e-5
_MAX_COMPARED_ENTRIES = 80  # of one array
_OUTPUT_LOSSES = (
    ("sigmoid", "cross-entropy"),
    ("softmax", "cross-entropy"),
    ("sigmoid", "squared"),
    ("linear", "squared"),
    ("softmax", "squared"),
    ("tanh", "squared"),
)


@dataclass(frozen=True)
class Traits:
    """What the text of the code says about the model.

    is_course          the parameters are a course's, whose gradient is a mean over the examples
    has_fixed_cost     the course also fixes the scaling of J, even where the gradient agrees with it
    penalty_factor     the expected `Scaling.penalty`
    allows_ascent      the code adds its result to the weights, so the result may be minus the gradient
    is_unusual         the code mentions a loss or an optimizer that has no model here
    words              its lower-case text; of equally good models, one that it mentions is preferred
    activations        the activation functions that it defines
    course_activations those of the hidden layers and of the output, if the assignment prescribes them
    """

    has_lambda: bool = False
    is_course: bool = False
    has_fixed_cost: bool = False
    penalty_factor: tuple[float, int] = (1, 0)
    allows_ascent: bool = False
    is_unusual: bool = False
    words: str = ""
    activations: Mapping[str, Elementwise] = field(default_factory=dict)
    course_activations: tuple[str, str] | None = None


class Scaling(NamedTuple):
    """J = data × the mean cost + penalty × nnviz's penalty. A factor is (c, p), meaning c·mᵖ."""

    data: tuple[float, int] = (1, 0)
    is_per_output: bool = False  # the data term is also divided by the number of outputs
    penalty: tuple[float, int] = (1, 0)
    penalty_kind: str = "l2"

    def compute_factors(self, probe: Probe) -> tuple[float, float]:
        data = self.data[0] * probe.m ** self.data[1] / (probe.sizes[-1] if self.is_per_output else 1)
        return data, np.sign(data) * self.penalty[0] * probe.m ** self.penalty[1]


class Model(NamedTuple):
    structure: Structure
    scaling: Scaling

    @property
    def options(self) -> dict[str, str]:
        *hidden, output = self.structure.activations
        activation = ", ".join(dict.fromkeys(hidden)) or "sigmoid"
        return {"activation": activation, "output": output, "cost": self.structure.loss}

    def describe_structure(self, has_loss: bool) -> str:
        text = _("activations: {names}").format(names=", ".join(self.structure.activations))
        loss = _("squared error") if self.structure.loss == "squared" else _("cross-entropy")
        return f"{text}; {_('cost: {loss}').format(loss=loss)}" if has_loss else text

    def describe_scaling(self, has_penalty: bool) -> str:
        (data, data_power), is_per_output, (penalty, penalty_power), kind = self.scaling
        parts = [_("summed over the examples") if data_power else _("averaged over the examples")]
        parts += [_("averaged over the outputs")] * is_per_output + [_("without the ½")] * (abs(data) == 2)
        parts += [_("with the opposite sign")] * (data < 0)
        divisor = ("2" if penalty == 1 and kind == "l2" else "") + ("" if penalty_power else "m")
        formula = (f"(λ/{divisor})" if divisor else "λ") + (" ΣW²" if kind == "l2" else " Σ|W|")
        return ", ".join(parts + [_("penalty {formula}").format(formula=formula)] * has_penalty)


class ModelSet:
    """Every structure with every scaling. Arrays over the models have the shape structures × scalings."""

    def __init__(self, structures: Sequence[Structure], scalings: Sequence[Scaling]) -> None:
        self.structures, self.scalings = structures, scalings
        self._expected: dict[tuple[Probe, str], tuple[Array, Array, Array]] = {}

    def get_model(self, index: Sequence[int]) -> Model:
        return Model(self.structures[index[0]], self.scalings[index[1]])

    def _get_terms(self, probe: Probe, key: str) -> tuple[Array, Array, Array]:
        """Return the data term of each structure, the L2 term, and the expected values of each model."""
        if (probe, key) not in self._expected:
            data = np.array([_sample_entries(_compute_data_term(probe, s, key)) for s in self.structures])
            penalties = {
                kind: _sample_entries(_compute_penalty_term(probe, kind, key)) for kind in ("l1", "l2")
            }
            factors = np.array([scaling.compute_factors(probe) for scaling in self.scalings])
            penalty = np.array([penalties[scaling.penalty_kind] for scaling in self.scalings]) * probe.lam
            data_factors = np.ones_like(factors[:, :1]) if key == OUTPUT_KEY else factors[:, :1]
            expected = data[:, None] * data_factors + factors[:, 1:] * penalty
            self._expected[probe, key] = data, penalties["l2"], expected
        return self._expected[probe, key]

    def compare_observation(self, observation: Observation, probe: Probe) -> dict[str, Array]:
        """Return, for each key of `observation`, the mask of the models whose value matches."""
        shape = (len(self.structures), len(self.scalings))
        matches = {key: np.zeros(shape, bool) for key in observation.leaves}
        for key, value in observation.values.items():
            if key == COST_KEY or not observation.is_update:
                tolerance = _COST_TOLERANCE if key == COST_KEY else TOLERANCE
                matches[key] = _is_close(_sample_entries(value), self._get_terms(probe, key)[2], tolerance)
        if observation.is_update:
            for key, mask in self.fit_update(observation, probe)[1].items():
                matches[key] = np.broadcast_to(mask[:, None], shape)
        return matches

    def fit_update(self, observation: Observation, probe: Probe) -> tuple[Array, dict[str, Array]]:
        """Fit step = c × gradient + d × W / m with c > 0 and d ≥ 0. Return (c, d) and the matches.

        Each weight matrix proposes (c, d), and the proposal that explains the most arrays counts.
        """
        steps = {key: _sample_entries(value) for key, value in observation.values.items() if key != COST_KEY}
        terms = {key: self._get_terms(probe, key)[:2] for key in steps}
        best_factors = np.ones((len(self.structures), 2)) * (1, 0)
        best_matches = np.zeros((len(steps), len(self.structures)), bool)
        for key in sorted((key for key in steps if key[0] == "W"), reverse=True):
            (G, P), step = terms[key], steps[key]
            gg, gp, pp, gs, ps = (G * G).sum(axis=1), G @ P, P @ P, G @ step, P @ step
            d = (gg * ps - gp * gs) / (gg * pp - gp * gp)
            d = np.where(np.isfinite(d) & (d > 0), d, 0)
            c = (gs - d * gp) / gg
            if (ratio := observation.decay_ratio) is not None:
                c = (gs + ratio * ps) / (gg + 2 * ratio * gp + ratio**2 * pp)
                d = ratio * c
            matches = (c > 0) & np.array(
                [
                    _is_close(
                        steps[k], c[:, None] * terms[k][0] + d[:, None] * terms[k][1], _UPDATE_TOLERANCE
                    )
                    for k in steps
                ]
            )
            is_better = matches.sum(axis=0) > best_matches.sum(axis=0)
            best_factors[is_better] = np.column_stack([c, d])[is_better]
            best_matches[:, is_better] = matches[:, is_better]
        return best_factors, dict(zip(steps, best_matches))


def _sample_entries(values: Array) -> Array:
    return values[:: 1 + len(values) // _MAX_COMPARED_ENTRIES]


def _is_close(actual: Array, expected: Array, tolerance: float) -> Array:
    return np.asarray(
        np.abs(expected - actual).max(axis=-1) <= tolerance * np.abs(expected).max(axis=-1) + 1e-13
    )


def _select_part(theta: Array, key: str) -> Array:
    return (theta[:, 1:] if key[0] == "W" else theta[:, 0]).ravel()


def _compute_data_term(probe: Probe, structure: Structure, key: str) -> Array:
    solution = probe.compute_solution(structure)
    if key == COST_KEY:
        return np.array([solution.cost])
    if key == OUTPUT_KEY:
        return solution.layers[-1].a.ravel()
    return _select_part(solution.layers[int(key[1:]) - 1].gradient, key)


def _compute_penalty_term(probe: Probe, kind: str, key: str) -> Array:
    """Return the penalty's share of the value `key`, for λ = 1."""
    if key == OUTPUT_KEY:
        return np.zeros(probe.Y.size)
    if key == COST_KEY:
        terms = (np.abs(t[:, 1:]).sum() if kind == "l1" else (t[:, 1:] ** 2).sum() / 2 for t in probe.thetas)
        return np.array([sum(terms) / probe.m])
    weights = _select_part(probe.thetas[int(key[1:]) - 1], key) * (key[0] == "W")
    return np.asarray(np.sign(weights) if kind == "l1" else weights) / probe.m


def compute_expected(
    probe: Probe, structure: Structure, key: str, factors: Sequence[float], kind: str
) -> Array:
    """Return the value `key`. `factors` multiply the data term and the penalty for λ = 1."""
    data = _compute_data_term(probe, structure, key)
    return (
        data
        if key == OUTPUT_KEY
        else factors[0] * data + factors[1] * _compute_penalty_term(probe, kind, key)
    )


def create_model_set(sizes: Sequence[int], traits: Traits, options: CheckOptions) -> ModelSet:
    hidden_count = len(sizes) - 2
    names = [name for name in (*ACTIVATION_FUNCTIONS, *traits.activations) if name != "softmax"]
    hidden = [(name,) * hidden_count for name in names]
    hidden += product(names[:3], repeat=2) if hidden_count == 2 else []
    outputs = [pair for pair in _OUTPUT_LOSSES if pair[0] != "softmax" or sizes[-1] > 1]
    structures = [
        Structure((*layers, output), loss)
        for layers in dict.fromkeys(hidden)
        for output, loss in [
            *outputs,
            *((name, "squared") for name in layers[:1] if name in traits.activations),
        ]
    ]
    data = [((c, power), False) for c in (1, 2) for power in (0, 1)]
    data += [((c, 0), True) for c in (1, 2) if sizes[-1] > 1]
    data += [((-c, power), flag) for (c, power), flag in data if traits.allows_ascent]
    penalties = [((c, power), "l2") for c in (1.0, 2.0) for power in (0, 1)]
    penalties += [((1.0, power), "l1") for power in (0, 1)]
    if not traits.has_lambda:
        penalties = [(traits.penalty_factor, options.penalty or "l2")]
    return ModelSet(structures, [Scaling(*first, *second) for first in data for second in penalties])


def compute_allowed_mask(models: ModelSet, traits: Traits, options: CheckOptions, has_both: bool) -> Array:
    """Return the models that count as right. `has_both` means that J and the gradient were observed."""
    is_stated = [
        options.cost in (None, loss)
        and options.output in (None, activations[-1])
        and all(options.activation in (None, name) for name in activations[:-1])
        for activations, loss in models.structures
    ]
    is_squared = np.array([[structure.loss == "squared"] for structure in models.structures])
    is_strict = traits.has_fixed_cost or (traits.is_course and not has_both)
    has_penalty = np.array(
        [
            options.penalty in (None, scaling.penalty_kind)
            and (not is_strict or scaling.penalty[1] == traits.penalty_factor[1])
            and (not is_strict or scaling.penalty[1] == 1 or scaling.penalty[0] == 1)
            for scaling in models.scalings
        ]
    )
    is_usual = [s[:2] == ((1, 0), False) if is_strict else abs(s.data[0]) == 1 for s in models.scalings]
    is_mean = [not is_strict or s.data[1] == 0 for s in models.scalings]
    return np.asarray(np.array(is_stated)[:, None] & has_penalty & np.where(is_squared, is_mean, is_usual))


def _count_deviations(activations: Sequence[str], traits: Traits) -> int:
    """Return twice the number of the assignment's activations that `activations` replaces."""
    if not traits.course_activations:
        return 0
    hidden, output = traits.course_activations
    return 2 * (any(name != hidden for name in activations[:-1]) + (activations[-1] != output))


def compute_priors(models: ModelSet, traits: Traits) -> tuple[Array, Array]:
    """Return how unusual each scaling is, and how little the code's text suggests each structure."""
    scaling_priors = [
        0.7 * (scaling.data[1] != 0 or scaling.data[0] < 0)
        + 0.3 * scaling.is_per_output
        + 0.05 * (abs(scaling.data[0]) == 2)
        + 0.7 * (scaling.penalty != traits.penalty_factor)
        + 0.7 * (scaling.penalty_kind == "l1")
        for scaling in models.scalings
    ]
    hints = {"relu": ("relu", "maximum"), "sigmoid": ("sigmoid", "expit"), "softmax": ("softmax", "prob")}
    structure_priors = [
        sum(not any(word in traits.words for word in hints.get(name, (name,))) for name in set(activations))
        + 0.5 * (loss == "squared" and "log" in traits.words)
        + 0.3 * (len(set(activations[:-1])) > 1)
        + _count_deviations(activations, traits)
        - 0.1 * len({activations[0], activations[-1]})
        for activations, loss in models.structures
    ]
    return np.array(scaling_priors), np.array(structure_priors)
