"""The named quantities that lesson goals can test, and the conditions on them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from functools import partial
from math import inf, isclose, isfinite
from typing import Any, NamedTuple

import msgspec
import numpy as np

from nnviz.analysis.symmetry import find_identical_units
from nnviz.arrays import Array
from nnviz.datasets.dataset import predict_classes
from nnviz.errors import InputError
from nnviz.i18n import _
from nnviz.logic.gates import GATE_FUNCTIONS, compute_gate_targets, compute_unit_labels
from nnviz.nn.initializers import INITIALIZERS
from nnviz.nn.mistakes import MISTAKES
from nnviz.nn.optimizers import OPTIMIZERS
from nnviz.nn.parameters import Unit, Weight, get_flat_index
from nnviz.nn.settings import PENALTIES, PRECISIONS
from nnviz.nn.step_kinds import PHASE_BY_STEP_KIND
from nnviz.notation import symbols
from nnviz.notation.hidden_values import HiddenValues, create_hidden_values
from nnviz.notation.notations import get_notation
from nnviz.project.evaluation import Evaluation, compute_correct_mask
from nnviz.project.glossary_keys import GLOSSARY_KEYS
from nnviz.project.project import Project
from nnviz.steps.step import StepKey, Trace
from nnviz.validation import check_choice

DEFAULT_RELATIVE_TOLERANCE = 0.02  # as a fraction of the expected answer
MIN_ROUNDED_DIGITS = 3  # a literal answer with fewer significant digits is exact


@dataclass(frozen=True)
class GoalContext:
    """The application state against which goals are evaluated."""

    project: Project
    evaluation: Evaluation | None
    trace: Trace  # the current example
    row: int | None = None  # its dataset row; None for a drawn input or a point on the map
    iteration: int = 0
    step_key: StepKey | None = None
    selection: Unit | Weight | None = None
    is_gradient_correct: bool | None = None  # None unless the gradient of `project` was checked
    has_symbols: bool = False  # whether the diagram shows symbols in place of values
    glossary_key: str = ""


class Range(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    min: float = -inf
    max: float = inf


Condition = bool | float | str | list[int | str] | Range


class Quantity(NamedTuple):
    """`get_value(context, *indices)` returns the quantity, or None if it is undefined."""

    value_type: type
    get_value: Callable[..., Any]
    index_names: str = ""
    choices: tuple[str, ...] = ()


def _get_unit_value(letter: str, context: GoalContext, l: int, j: int) -> float | None:
    trace = context.trace
    if not (1 <= l <= trace.L and 1 <= j <= context.project.network.sizes[l - 1]):
        return None
    if letter == "a":
        return float(trace.get_activations(l)[j - 1, 0])
    is_defined = l > 1 and (letter == "z" or trace.y is not None)
    if not is_defined:
        return None
    if letter == "z":
        return float(trace.z[l][j - 1, 0])
    return float(trace.delta[l][j - 1, 0]) * get_notation().get_scale(
        symbols.Quantity.ERROR, context.project.data.m
    )


def _get_weight_entry(packed_values: Array | None, context: GoalContext, *indices: int) -> float | None:
    is_defined = packed_values is not None and context.project.has_weight(Weight(*indices))
    return (
        float(np.asarray(packed_values)[get_flat_index(Weight(*indices), context.project.network.sizes)])
        if is_defined
        else None
    )


def _find_target_gate(context: GoalContext) -> str | None:
    data = context.project.data
    gates = compute_gate_targets(data).items() if len(data.outputs) == 1 else ()
    return next((name for name, y in gates if np.array_equal(y, data.targets[:, 0])), None)


def _get_class_name(context: GoalContext) -> str | None:
    data = context.project.data
    return data.classes[data.class_indices[context.row]] if data.classes and context.row is not None else None


def _is_prediction_correct(context: GoalContext) -> bool | None:
    data = context.project.data
    if context.row is None or context.evaluation is None or data.task == "values":
        return None
    return bool(compute_correct_mask(data, context.evaluation.h)[context.row])


def _predict_probe_class(context: GoalContext) -> str | None:
    classes = context.project.data.classes
    return classes[predict_classes(context.trace.h.T)[0]] if classes and context.row is None else None


# The keys are part of the lesson format.
QUANTITIES = {
    "J": Quantity(float, lambda context: context.evaluation and context.evaluation.J),
    "test_J": Quantity(float, lambda context: context.evaluation and context.evaluation.test_cost),
    "score": Quantity(float, lambda context: context.evaluation and context.evaluation.score),
    "test_score": Quantity(float, lambda context: context.evaluation and context.evaluation.test_score),
    "largest_D": Quantity(
        float, lambda context: context.evaluation and float(np.abs(context.evaluation.D).max())
    ),
    "iteration": Quantity(float, lambda context: context.iteration),
    "sizes": Quantity(list, lambda context: context.project.network.sizes),
    "L": Quantity(float, lambda context: context.project.network.L),
    "s": Quantity(float, lambda context, l: dict(enumerate(context.project.network.sizes, 1)).get(l), "l"),
    "Theta": Quantity(
        float, lambda context, *at: _get_weight_entry(context.project.network.weights, context, *at), "lji"
    ),
    "D": Quantity(
        float,
        lambda context, *at: _get_weight_entry(
            context.evaluation.D if context.evaluation else None, context, *at
        ),
        "lji",
    ),
    "z": Quantity(float, partial(_get_unit_value, "z"), "lj"),
    "a": Quantity(float, partial(_get_unit_value, "a"), "lj"),
    "delta": Quantity(float, partial(_get_unit_value, "delta"), "lj"),
    "gate": Quantity(str, lambda context, l, j: compute_unit_labels(context.project).get(Unit(l, j)), "lj"),
    "twins": Quantity(float, lambda context: len(find_identical_units(context.project.network))),
    "target": Quantity(str, _find_target_gate, choices=tuple(GATE_FUNCTIONS)),
    "degree": Quantity(
        float, lambda context: max(map(len, context.project.data.preprocessor.products), default=1)
    ),
    "activation": Quantity(str, lambda context: context.project.network.architecture.shared_activation),
    "output": Quantity(str, lambda context: context.project.network.architecture.output),
    "cost": Quantity(str, lambda context: context.project.network.architecture.loss),
    "optimizer": Quantity(str, lambda context: context.project.settings.optimizer, choices=tuple(OPTIMIZERS)),
    "alpha": Quantity(float, lambda context: context.project.settings.alpha),
    "lam": Quantity(float, lambda context: context.project.settings.lam),
    "penalty": Quantity(str, lambda context: context.project.settings.penalty, choices=PENALTIES),
    "batch_size": Quantity(float, lambda context: context.project.settings.batch_size),
    "iterations": Quantity(float, lambda context: context.project.settings.iterations),
    "precision": Quantity(str, lambda context: context.project.settings.precision, choices=PRECISIONS),
    "init": Quantity(str, lambda context: context.project.settings.init, choices=tuple(INITIALIZERS)),
    "epsilon": Quantity(float, lambda context: context.project.settings.epsilon),
    "beta1": Quantity(float, lambda context: context.project.settings.beta1),
    "decay": Quantity(float, lambda context: context.project.settings.decay),
    "early_stopping": Quantity(float, lambda context: context.project.settings.early_stopping),
    "shift": Quantity(float, lambda context: context.project.settings.shift),
    "validation_rows": Quantity(float, lambda context: len(context.project.data.validation_rows)),
    "seed": Quantity(float, lambda context: context.project.settings.seed),
    "mistakes": Quantity(set, lambda context: context.project.mistakes, choices=tuple(MISTAKES)),
    "gradient_ok": Quantity(bool, lambda context: context.is_gradient_correct),
    "step": Quantity(
        str,
        lambda context: context.step_key and context.step_key.kind.value,
        choices=tuple(map(str, PHASE_BY_STEP_KIND)),
    ),
    "step_layer": Quantity(float, lambda context: context.step_key and context.step_key.l),
    "symbols": Quantity(bool, lambda context: context.has_symbols),
    "glossary": Quantity(str, lambda context: context.glossary_key or None, choices=GLOSSARY_KEYS),
    "selected": Quantity(list, lambda context: context.selection),
    "row": Quantity(float, lambda context: None if context.row is None else context.row + 1),
    "class": Quantity(str, _get_class_name),
    "held_out": Quantity(
        bool, lambda context: None if context.row is None else bool(context.project.data.test[context.row])
    ),
    "correct": Quantity(bool, _is_prediction_correct),
    "drawn": Quantity(str, _predict_probe_class),
}


def _format_quantity_name(name: str) -> str:
    return "_".join([name, *QUANTITIES[name].index_names])


def _parse_quantity_name(name: str) -> tuple[Quantity, list[int]]:
    """Split `name` into a quantity and its indices: `delta_2_1` is `delta` at l = 2 and j = 1."""
    match = re.fullmatch(r"([A-Za-z_]+)((?:_[0-9]{1,7}){0,3})", name)
    stem, indices = (match[1], match[2].split("_")[1:]) if match else (name, [])
    if stem not in QUANTITIES or len(indices) != len(QUANTITIES[stem].index_names):
        choices = get_close_matches(stem, QUANTITIES, 3) or QUANTITIES
        raise InputError(
            _("There is no quantity called “{name}”. Try one of: {choices}.").format(
                name=name[:40], choices=", ".join(map(_format_quantity_name, choices))
            )
        )
    return QUANTITIES[stem], [int(number) for number in indices]


def validate_condition(name: str, expected: Condition) -> None:
    """Raise InputError if `expected` has a type or value that the quantity `name` can never match."""
    quantity = _parse_quantity_name(name)[0]
    if quantity.value_type is float:
        value_range = Range(expected, expected) if type(expected) is float else expected
        is_valid = (
            isinstance(value_range, Range)
            and value_range.min <= value_range.max
            and (isfinite(value_range.min) or isfinite(value_range.max))
        )
    elif quantity.value_type is list:
        is_valid = isinstance(expected, list) and all(isinstance(item, int) for item in expected)
    else:
        is_valid = isinstance(expected, list if quantity.value_type is set else quantity.value_type)
    if not is_valid:
        examples = {
            float: "1, { min = 0, max = 1 }",
            str: '"…"',
            bool: "true, false",
            list: "[2, 1]",
            set: '["…"]',
        }
        raise InputError(
            _("“{name}” cannot have the value {value}. Write one like: {forms}").format(
                name=name, value=repr(expected)[:60], forms=examples[quantity.value_type]
            )
        )
    if quantity.choices:
        for item in expected if isinstance(expected, list) else [expected]:
            check_choice(name, item, quantity.choices)


def validate_answer(answer: float | str) -> None:
    if not (
        _parse_quantity_name(answer)[0].value_type is float if isinstance(answer, str) else isfinite(answer)
    ):
        raise InputError(
            _(
                'An answer is a number, or a numeric quantity such as "delta_2_1". Got answer = {answer!r}.'
            ).format(answer=answer)
        )


def get_quantity_value(name: str, context: GoalContext) -> Any:
    quantity, indices = _parse_quantity_name(name)
    return quantity.get_value(context, *indices)


def _evaluate_condition(value: Any, expected: Condition) -> bool:
    if value is None:
        return False
    if isinstance(expected, Range):
        return bool(expected.min <= value <= expected.max)
    if isinstance(expected, list):
        return bool(
            value == type(value)(expected) if isinstance(value, frozenset) else list(value) == expected
        )
    if isinstance(expected, str):
        return value in (expected, _(expected))  # gate labels are already translated
    return isclose(value, expected, rel_tol=1e-9, abs_tol=1e-12)


def evaluate_conditions(conditions: Mapping[str, Condition], context: GoalContext) -> bool:
    return all(
        _evaluate_condition(get_quantity_value(name, context), expected)
        for name, expected in conditions.items()
    )


def is_correct_answer(
    actual: float, answer: float | str, tolerance: float | None, context: GoalContext
) -> bool:
    """Return whether `actual` is within the relative `tolerance` of `answer`.

    If `tolerance` is None, it is 0 for an integer literal and DEFAULT_RELATIVE_TOLERANCE otherwise.
    """
    value = get_quantity_value(answer, context) if isinstance(answer, str) else answer
    if tolerance is None:
        tolerance = DEFAULT_RELATIVE_TOLERANCE if isinstance(answer, str) or answer % 1 else 0.0
    return value is not None and bool(abs(actual - value) <= tolerance * abs(value) + 1e-9)


def find_hidden_values(answer: float | str, context: GoalContext) -> HiddenValues:
    """Return the values to hide while a goal asks for `answer`. An integer is a count, and hides nothing.

    A literal stands for every value that rounds to it. The weights stay visible.
    """
    value = get_quantity_value(answer, context) if isinstance(answer, str) else answer
    if value is None or not isfinite(value) or value % 1 == 0:
        return ()
    literal = Decimal(repr(float(value)))
    is_rounded = not isinstance(answer, str) and len(literal.as_tuple().digits) >= MIN_ROUNDED_DIGITS
    tolerance = 0.5 * 10.0 ** int(literal.as_tuple().exponent) if is_rounded else 0.0
    return create_hidden_values([value], context.project.network.weights.tolist(), tolerance)
