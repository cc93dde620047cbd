"""Check code that computes a network's output, cost or gradient, in whichever convention it has."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, Protocol

import numpy as np

from nnviz.analysis.verdict import Verdict
from nnviz.arrays import Array
from nnviz.code_check.catalogue import diagnose_observation
from nnviz.code_check.check import CODE_ERRORS, Assessment, Reference, WrongOutput
from nnviz.code_check.convention import Bias, Convention
from nnviz.code_check.finite_differences import compare_with_own_cost
from nnviz.code_check.models import (
    ModelSet,
    Traits,
    compute_allowed_mask,
    compute_expected,
    compute_priors,
    create_model_set,
)
from nnviz.code_check.probe import ACTIVATION_FUNCTIONS, PROBE_LAMBDA, Probe, create_probe
from nnviz.code_check.references import create_gradient_reference, create_mismatch, list_network_references
from nnviz.code_check.report import CheckOptions, Mismatch, QuantityKind
from nnviz.code_check.results import COST_KEY, OUTPUT_KEY, ConventionError, Observation
from nnviz.code_check.selection import Attempt, ValueRecorder, select_attempts
from nnviz.code_check.target import Target, create_target
from nnviz.i18n import _


class Harness(Protocol):
    """Calls the code. `list_conventions` yields groups: a later one counts only if no earlier one fits."""

    traits: Traits

    def list_conventions(self) -> Iterable[Iterable[Convention]]: ...

    def run_probe(self, convention: Convention, probe: Probe) -> Observation: ...


class NetworkCheck:
    """`record_values` runs a function and returns the values that the code assigned in it."""

    def __init__(
        self, harness: Harness, options: CheckOptions, record_values: ValueRecorder | None = None
    ) -> None:
        self.harness, self.options, self.traits, self._record_values = (
            harness,
            options,
            harness.traits,
            record_values,
        )
        self.lam = (PROBE_LAMBDA if options.lam is None else options.lam) if self.traits.has_lambda else 0.0
        self._create_probe: Callable[..., Probe] = cache(
            lambda sizes, m, has_bias, seed: create_probe(
                sizes, m, has_bias, self.lam, seed, ACTIVATION_FUNCTIONS | dict(self.traits.activations)
            )
        )
        self._get_models = cache(lambda sizes: create_model_set(sizes, self.traits, options))
        self._get_allowed_mask = cache(
            lambda sizes, has_both: compute_allowed_mask(
                self._get_models(sizes), self.traits, options, has_both
            )
        )
        self._targets: list[Target] = []
        self.is_self_consistent = False  # the gradient agrees with the code's own J, which matches no model

    @property
    def m(self) -> int:
        return self._targets[0].convention.m

    def _get_probe(self, convention: Convention, seed: int) -> Probe:
        m = convention.m + (0 if convention.has_fixed_m or convention.m == 1 else 4 * (seed % 2))
        return self._create_probe(convention.sizes, m, convention.bias is not Bias.NONE, seed)

    def _try_convention(self, convention: Convention, seed: int = 0) -> Attempt:
        probe, models = self._get_probe(convention, seed), self._get_models(convention.sizes)
        try:
            observation = self.harness.run_probe(convention, probe)
        except CODE_ERRORS as error:
            allowed = self._get_allowed_mask(convention.sizes, False)
            return Attempt(convention, probe, models, allowed, Observation(), {}, error)
        matches = models.compare_observation(observation, probe)
        if observation.is_update and COST_KEY in matches and not matches[COST_KEY].any():
            del matches[COST_KEY], observation.leaves[COST_KEY]  # it only monitors progress
            observation.values.pop(COST_KEY, None)
        has_both = observation.is_update or (COST_KEY in matches and len(matches) > 1)
        allowed = self._get_allowed_mask(convention.sizes, has_both)
        return Attempt(convention, probe, models, allowed, observation, matches)

    def evaluate_code(self) -> Assessment:
        attempts: list[Attempt] = []
        for group in self.harness.list_conventions():
            for convention in group:
                attempt = self._try_convention(convention)
                if (mask := attempt.match_mask & attempt.allowed).any():
                    second_attempt = self._try_convention(convention, 1)
                    if (mask := mask & second_attempt.match_mask).any():
                        return self._accept_attempt(attempt, mask)
                    if second_attempt.error:  # the code relies on the number of examples
                        continue
                if COST_KEY in attempt.matches and attempt.matches[COST_KEY].any():
                    # One number matches one of the many models by chance, but not on two probes.
                    confirmation = self._try_convention(convention, 1).matches.get(COST_KEY, True)
                    attempt = replace(
                        attempt,
                        matches=attempt.matches | {COST_KEY: attempt.matches[COST_KEY] & confirmation},
                    )
                if not isinstance(attempt.error, ConventionError):
                    attempts.append(attempt)
            if any(attempt.has_matches for attempt in attempts):
                break
        if not attempts:
            return Assessment(
                Verdict.INCONCLUSIVE, _("It returns no cost, output or gradient that nnviz recognizes.")
            )
        return self._evaluate_attempts(attempts)

    def _accept_attempt(self, attempt: Attempt, mask: Array) -> Assessment:
        scaling_priors, structure_priors = compute_priors(attempt.models, self.traits)
        priors = np.where(mask, scaling_priors + 0.01 * structure_priors[:, None], np.inf)
        self._set_targets([(attempt, priors == priors.min())])
        summary = _("It is right for this model: {model}.").format(model=self._describe_model(attempt))
        if not self.lam and OUTPUT_KEY not in attempt.matches and self.options.lam is not None:
            summary += " " + _("With λ = 0 regularisation plays no part. Check again with a λ above 0.")
        details = {"model": self._targets[0].model.options}
        return Assessment(Verdict.RIGHT, summary, self._describe_convention(attempt), details=details)

    def _set_targets(self, selections: Sequence[tuple[Attempt, Array]]) -> None:
        self._targets = [create_target(attempt, mask, self.traits) for attempt, mask in selections]

    def create_plausible_check(self) -> NetworkCheck | None:
        """Return the check against a model that the code's text suggests more than the one it computes."""
        if target := self._targets[0].find_plausible_target(self.traits):
            check = copy(self)
            check._targets = [target]
            return check
        return None

    def update_assessment(self, assessment: Assessment) -> Assessment:
        """Return `assessment` with the description of this check's model."""
        attempt = self._targets[0].attempt
        summary = _("It differs from the closest model: {model}.").format(model=self._describe_model(attempt))
        details = {"model": self._targets[0].model.options}
        return replace(
            assessment, summary=summary, convention=self._describe_convention(attempt), details=details
        )

    def _evaluate_attempts(self, attempts: Sequence[Attempt]) -> Assessment:
        """Report "wrong" only with evidence that does not depend on a guessed convention or model."""
        selections, is_forward_confirmed = select_attempts(
            attempts, self.harness.run_probe, self.traits, self._record_values
        )
        if not selections:
            return Assessment(
                Verdict.INCONCLUSIVE, _("No network has the stated activation, output and cost.")
            )
        if len(selections) > 1:
            selections.sort(key=lambda selection: not self._is_catalogued(selection))
        self._set_targets(selections)
        best, traits = selections[0][0], self.traits
        observation, convention = best.observation, self._describe_convention(best)
        if best.error:
            summary = _("It raises {kind}: {error}").format(kind=type(best.error).__name__, error=best.error)
            return Assessment(Verdict.WRONG, summary, convention, not traits.is_course, best.error)
        is_other_model = bool(best.match_mask.any())
        consistency = compare_with_own_cost(self.harness.run_probe, best.convention, best.probe, observation)
        details = self.diagnose_probe(best.probe)
        mistakes = details.get("mistakes", [])
        is_explained = bool(mistakes) and not details.pop("unexplained")
        details.pop("unexplained", None)
        is_zero = bool(observation.values) and not any(value.any() for value in observation.values.values())
        if not (is_other_model or is_zero or (is_explained and traits.is_course)):
            others = [a for a in attempts if a is not best and not best.has_matches and a.observation.values]
            self.is_self_consistent = bool(consistency) or any(
                compare_with_own_cost(self.harness.run_probe, a.convention, a.probe, a.observation)
                for a in others[:12]
            )
        if self.is_self_consistent:
            summary = _(
                "Its gradient agrees with finite differences of its own cost or forward pass, "
                "which matches no model that nnviz knows."
            )
            is_stated = any((self.options.activation, self.options.output, self.options.cost))
            if not (is_stated or traits.has_fixed_cost):
                return Assessment(Verdict.RIGHT, summary, "; ".join(best.convention.describe_parts()))
            return Assessment(Verdict.INCONCLUSIVE, summary)
        is_contradiction = consistency is False and COST_KEY in observation.values
        has_evidence = best.has_matches or is_forward_confirmed or is_explained
        if traits.is_unusual and not (is_contradiction or is_other_model):
            return Assessment(Verdict.INCONCLUSIVE, _("It matches no model that nnviz knows."))
        if is_contradiction:
            summary = _("Its gradient differs from finite differences of its own cost.")
        else:
            summary = _("It differs from the closest model: {model}.").format(
                model=self._describe_model(best)
            )
        is_certain = (
            is_zero
            or is_contradiction
            or has_evidence
            or (traits.is_course and not observation.gradient_keys)
        )
        return Assessment(Verdict.WRONG, summary, convention, not is_certain, details=details)

    def _is_catalogued(self, selection: tuple[Attempt, Array]) -> bool:
        """Return whether catalogued mistakes reproduce all values, which confirms the convention."""
        self._set_targets([selection])
        details = {} if selection[0].error else self.diagnose_probe(selection[0].probe)
        return bool(details.get("mistakes")) and not details["unexplained"]

    def _describe_model(self, attempt: Attempt) -> str:
        model, has_loss = self._targets[0].model, OUTPUT_KEY not in attempt.matches
        text = model.describe_structure(has_loss)
        if has_loss and not attempt.observation.is_update:
            text += ", " + model.describe_scaling(bool(self.lam))
        return text

    def _describe_convention(self, attempt: Attempt) -> str:
        return "; ".join([*attempt.convention.describe_parts(), self._describe_model(attempt)])

    def _compute_factors(self, observation: Observation, probe: Probe) -> tuple[float, float]:
        """Return the factors on the data term and on the penalty for λ = 1."""
        model = self._targets[0].model
        if observation.is_update:
            factors, matches = ModelSet([model.structure], [model.scaling]).fit_update(observation, probe)
            if sum(mask.sum() for mask in matches.values()):
                return float(factors[0, 0]), float(factors[0, 1]) * (factors[0, 1] > 1e-7)
        data, penalty = model.scaling.compute_factors(probe)
        return data, penalty * probe.lam

    @property
    def convention(self) -> Convention:
        return self._targets[0].convention

    def diagnose_probe(self, probe: Probe) -> dict[str, Any]:
        """Return the fields of a `Report` that compare J and the gradient with the model on `probe`."""
        target = self._targets[0]
        observation = self.harness.run_probe(target.convention, probe)
        factors, is_theta = self._compute_factors(observation, probe), target.convention.bias is Bias.MERGED
        diagnosis = diagnose_observation(observation, probe, target.model, factors, is_theta)
        names = (
            "mistakes",
            "alternatives",
            "unrevealed",
            "differences",
            "relative_difference",
            "values",
            "unexplained",
        )
        details = {name: getattr(diagnosis, name) for name in names if diagnosis is not None}
        if details.get("unexplained") and self._has_mixed_orders(observation, probe):
            details |= {"mistakes": ["row-major-unrolling"], "unexplained": 0}
        return details | {"model": target.model.options}

    def _has_mixed_orders(self, observation: Observation, probe: Probe) -> bool:
        """Return whether the code reshapes the weights by rows but unrolls the gradient by columns."""
        if self.convention.unrolling_order != "C" or self.convention.bias is not Bias.MERGED:
            return False
        reordered = Observation()
        for key in (key for key in observation.values if key[0] == "W"):
            leaf = observation.leaves[key]
            matrix = leaf.value.ravel().reshape(leaf.value.shape, order="F")
            reordered.add_gradient(key, leaf._replace(value=matrix), matrix.shape, self.convention)
        matches = self._targets[0].models.compare_observation(reordered, probe)
        return bool(matches) and bool(np.all(list(matches.values()), axis=0).any())

    def count_wrong_outputs(self, seed: int) -> float:
        counts = [np.inf]
        for target in self._targets:
            probe = self._get_probe(target.convention, seed)
            try:
                observation = self.harness.run_probe(target.convention, probe)
            except CODE_ERRORS:
                continue
            counts.append(target.count_errors(observation, probe))
        return min(counts)

    def list_wrong_outputs(self, seed: int) -> list[WrongOutput]:
        target = self._targets[0]
        probe, (structure, scaling) = self._get_probe(target.convention, seed), target.model
        observation = self.harness.run_probe(target.convention, probe)
        matches = ModelSet([structure], [scaling]).compare_observation(observation, probe)
        outputs, depth = [], len(probe.thetas)
        for key in (key for key in matches if key in target.keys and not matches[key].all()):
            leaf = observation.leaves[key]
            factors = self._compute_factors(
                replace(observation, is_update=False) if key == COST_KEY else observation, probe
            )
            expected = compute_expected(probe, structure, key, factors, scaling.penalty_kind)
            if key == COST_KEY:
                reference = Reference(expected.reshape(()), _("the cost"), QuantityKind.COST)
            elif key == OUTPUT_KEY:
                reference = Reference(
                    expected.reshape(probe.Y.shape), _("the output"), QuantityKind.ACTIVATION, depth + 1
                )
            else:
                shape = probe.thetas[int(key[1:]) - 1][:, 1:].shape if key[0] == "W" else (-1,)
                reference = create_gradient_reference(expected.reshape(shape), key, depth)
            if key in observation.values:
                actual, expected = observation.values[key].reshape(reference.value.shape), reference.value
            else:
                actual, expected = leaf.value, np.zeros(observation.shapes[key])
            outputs.append(WrongOutput(leaf.name or key, actual, expected, leaf.source, reference))
        return outputs

    def list_references(self) -> list[Reference]:
        target = self._targets[0]
        probe = self._get_probe(target.convention, 0)
        data, penalty = target.model.scaling.compute_factors(probe)
        has_bias_column = target.convention.bias is Bias.MERGED
        return list(
            list_network_references(
                probe, target.model.structure, (data, penalty * probe.lam), has_bias_column
            )
        )

    def create_mismatch(self, reference: Reference, actual: Array, expected: Array) -> Mismatch | None:
        target = self._targets[0]
        return create_mismatch(
            self._get_probe(target.convention, 0), target.model.structure, reference, actual, expected
        )
