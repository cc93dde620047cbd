"""The course's gradient check: D against central differences of J."""

from dataclasses import dataclass, replace

import numpy as np

from nnviz.analysis.cost_surface import ProgressCallback
from nnviz.analysis.finite_differences import MACHINE_EPSILON, FiniteDifferences
from nnviz.analysis.verdict import Verdict
from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.nn.objective import ignore_float_errors
from nnviz.nn.parameters import Weight
from nnviz.notation.notations import Notation, get_notation
from nnviz.project.project import Project

EPSILON_RANGE = (1e-16, 100.0)
MAX_UNSAMPLED_IMAGES, SAMPLED_IMAGE_COUNT = 32, 8
TIME_BUDGET_SECONDS = 1.0  # determines the sample size; an incorrect gradient takes twice as long


@dataclass(frozen=True, eq=False)
class GradientCheck:
    """The result for `weights`, a sample of the `weight_count` weights in the course's unrolled order.

    The arrays have one entry per sampled weight. `numeric` and `relative_difference` follow the course, at
    `epsilon`. `agreement_mask` is independent of `epsilon` and allows for the finite-difference error.
    `verdict` is the message for `status`.
    """

    weights: tuple[Weight, ...]
    analytic: Array
    numeric: Array
    agreement_mask: Array
    weight_count: int
    epsilon: float
    relative_difference: float
    status: Verdict
    verdict: str

    @property
    def ok(self) -> bool:
        return self.status is Verdict.RIGHT

    @property
    def passed(self) -> bool | None:
        """`ok`, or None if the check is inconclusive."""
        return None if self.status is Verdict.INCONCLUSIVE else self.ok


@ignore_float_errors
def check_gradient(
    project: Project, epsilon: float | None = None, on_progress: ProgressCallback | None = None
) -> GradientCheck:
    """Compare the backpropagated gradient of `project`, with its active mistakes, to central differences.

    The relative difference, its threshold and the default `epsilon` are those of the active notation.
    """
    notation = get_notation()
    epsilon = notation.check_epsilon if epsilon is None else epsilon
    if not EPSILON_RANGE[0] <= epsilon <= EPSILON_RANGE[1]:
        raise InputError(
            _("ε must be from {0:g} to {1:g}, not {value:g}. The course uses {default}.").format(
                *EPSILON_RANGE, value=epsilon, default=_format_constant(notation.check_epsilon)
            )
        )
    row_count, project = project.data.m, _sample_rows(project)
    finite_differences, weights, rows = (
        FiniteDifferences(project),
        _sort_weights(_sample_weights(project), notation),
        [],
    )
    for completed_count, weight in enumerate(weights, 1):
        slope = finite_differences.compute_secant(weight, epsilon).slope
        rows.append(
            (
                finite_differences.get_analytic_gradient(weight),
                slope,
                finite_differences.is_gradient_consistent(weight),
            )
        )
        if on_progress:
            on_progress(completed_count / len(weights))
    analytic, numeric, agreement_mask = map(np.array, zip(*rows))
    difference, weight_count = (
        compute_course_ratio(numeric, analytic, notation),
        project.network.architecture.weight_count,
    )
    if not agreement_mask.all():
        status = Verdict.WRONG
        sentences = _describe_failure(
            [w for w, is_consistent in zip(weights, agreement_mask) if not is_consistent],
            len(weights),
            difference,
        )
    elif not any(finite_differences.has_signal(weight) for weight in weights):
        status = Verdict.INCONCLUSIVE
        sentences = [
            _("The check is inconclusive."),
            _(
                "Every slope of @cost is too close to 0 to measure, so a wrong @gradient agrees too. "
                "Try random weights."
            ),
        ]
    else:
        status = Verdict.RIGHT
        sentences = _describe_success(
            finite_differences, weights[np.abs(numeric - analytic).argmax()], epsilon, difference
        )
    if len(weights) < weight_count:
        sentences.append(
            _("A sample of {count:,} of the {total:,} weights was checked.").format(
                count=len(weights), total=weight_count
            )
        )
    if project.data.m < row_count:
        sentences.append(
            _("The check used {count} of the {total:,} training rows.").format(
                count=project.data.m, total=row_count
            )
        )
    return GradientCheck(
        weights,
        analytic,
        numeric,
        agreement_mask,
        weight_count,
        epsilon,
        difference,
        status,
        " ".join(sentences),
    )


@ignore_float_errors
def compute_relative_difference(a: Array, b: Array) -> float:
    """Return the course's ‖a − b‖ / ‖a + b‖, clamped to a finite value where a = −b."""
    scale = max(np.abs(a).max(), np.abs(b).max())
    if scale == 0:
        return 0.0
    difference_norm, sum_norm = np.linalg.norm(a / scale - b / scale), np.linalg.norm(a / scale + b / scale)
    return float(difference_norm / max(sum_norm, MACHINE_EPSILON * difference_norm))


@ignore_float_errors
def compute_course_ratio(a: Array, b: Array, notation: Notation) -> float:
    """Return the relative difference of `a` and `b` as the course of `notation` defines it."""
    if notation.check_ratio == "max_entry":
        return float((np.abs(a - b) / np.maximum(1e-8, np.abs(a) + np.abs(b))).max())
    if notation.check_ratio == "sum_of_norms" and (scale := max(np.abs(a).max(), np.abs(b).max())):
        a, b = a / scale, b / scale
        return float(np.linalg.norm(a - b) / (np.linalg.norm(a) + np.linalg.norm(b)))
    return compute_relative_difference(a, b)


def _format_constant(value: float) -> str:
    return f"{value:g}".replace("e-0", "e-")


def _sort_weights(weights: tuple[Weight, ...], notation: Notation) -> tuple[Weight, ...]:
    """Where b is separate, sort `weights` as W1, b1, W2, …, each by rows."""

    def get_sort_key(weight: Weight) -> tuple[int, ...]:
        l, j, i = weight
        return (l, i == 0, i, j) if notation.is_source_index_first else (l, i == 0, j, i)

    return tuple(sorted(weights, key=get_sort_key)) if notation.has_bias_vector else weights


def _sample_rows(project: Project) -> Project:
    """Return `project` with few training rows if it has feature maps and over MAX_UNSAMPLED_IMAGES rows.

    A kernel weight moves every position of every image, so with many images each secant crosses a corner.
    """
    data = project.data
    if not project.network.architecture.has_feature_maps or data.m <= MAX_UNSAMPLED_IMAGES:
        return project
    held_out_mask = np.ones(len(data), bool)
    held_out_mask[np.random.default_rng(0).choice(data.train_rows, SAMPLED_IMAGE_COUNT, replace=False)] = (
        False
    )
    return replace(project, data=replace(data, test=held_out_mask))


def _sample_weights(project: Project) -> tuple[Weight, ...]:
    """Return all weights if TIME_BUDGET_SECONDS allows, or else some biases and other weights per layer."""
    network = project.network
    # An estimate and not a timing, so that the sample is the same on every machine.
    seconds_per_example = (
        1e-10 * network.architecture.operation_count
        + 1.5e-9 * network.sizes[0]
        + 1e-8 * sum(network.sizes[1:])
    )
    seconds_per_cost = (
        1e-5 * (network.L + 1) + 3e-9 * len(network.weights) + project.data.m * seconds_per_example
    )
    sample_size = int(TIME_BUDGET_SECONDS / (2 * seconds_per_cost))
    max_per_layer = (
        len(network.weights)
        if sample_size >= len(network.weights)
        else max(2, sample_size // len(network.theta))
    )
    rng, sample = np.random.default_rng(0), []
    for l, theta in network.theta.items():
        row_count = len(theta)  # unrolled by columns, the biases come first
        non_bias_count = min(
            theta.size - row_count, max_per_layer - min(row_count, max(1, max_per_layer // 5))
        )
        bias_indices = rng.choice(row_count, min(row_count, max_per_layer - non_bias_count), replace=False)
        indices = np.sort(
            [*bias_indices, *(row_count + rng.choice(theta.size - row_count, non_bias_count, replace=False))]
        )
        sample += [Weight(l, int(k % row_count) + 1, int(k // row_count)) for k in indices]
    return tuple(sample)


def _describe_failure(wrong_weights: list[Weight], checked_count: int, difference: float) -> list[str]:
    sentences = [
        _(
            "The gradient is wrong: @gradient differs from the slope of @cost for {count:,} of "
            "{checked:,} weights, and the relative difference is {difference:.3g}."
        ).format(count=len(wrong_weights), checked=checked_count, difference=difference)
    ]
    if all(weight.i == 0 for weight in wrong_weights):
        sentences.append(_("Only biases are affected."))
    elif all(weight.i > 0 for weight in wrong_weights):
        sentences.append(_("No bias is affected."))
    return sentences


def _describe_success(
    finite_differences: FiniteDifferences, worst_weight: Weight, epsilon: float, difference: float
) -> list[str]:
    threshold = get_notation().check_threshold
    if difference < threshold:
        verdict = _("The gradient is right: the relative difference is {difference:.2g}, below {threshold}.")
        sentences = [verdict.format(difference=difference, threshold=_format_constant(threshold))]
    else:
        verdict = _(
            "The gradient is right, although the relative difference of {difference:.2g} "
            "is above {threshold}."
        )
        sentences = [
            verdict.format(difference=difference, threshold=_format_constant(threshold)),
            _explain_discrepancy(finite_differences, worst_weight, epsilon),
        ]
    if finite_differences.project.mistakes:
        sentences.append(
            _(
                "The mistakes that are switched on do not show here. Try random weights and a "
                "@regularization above 0."
            )
        )
    return sentences


def _explain_discrepancy(finite_differences: FiniteDifferences, worst_weight: Weight, epsilon: float) -> str:
    """Explain why the secant of `worst_weight` differs from a correct D."""
    notation = get_notation()
    names = {
        "default": _format_constant(notation.check_epsilon),
        "w": "w" if notation.has_bias_vector else "θ",
    }
    secant = finite_differences.compute_secant(worst_weight, epsilon)
    if abs(secant.slope - finite_differences.get_analytic_gradient(worst_weight)) > secant.rounding_error:
        if finite_differences.has_kink(worst_weight, epsilon):
            return _(
                "@cost has a corner within ε, from ReLU, max pooling or the L1 penalty, so the secant "
                "is no tangent."
            )
        if epsilon > notation.check_epsilon:
            return _("ε is so large that @cost curves between {w} − ε and {w} + ε. Try {default}.").format(
                **names
            )
        if finite_differences.get_max_activation(worst_weight) > 10:
            return _("The inputs are large, so even a step of ε bends @cost. Scale them, or use a smaller ε.")
    elif epsilon < notation.check_epsilon:
        return _("ε is so small that rounding swamps @cost({w} + ε) − @cost({w} − ε). Try {default}.").format(
            **names
        )
    if np.abs(finite_differences.objective.D).max() < 1e-3:
        return _("The gradient is almost zero here, so the ratio magnifies the differences’ own error.")
    return _("Every entry agrees to about six digits, or as closely as differences of @cost can tell.")
