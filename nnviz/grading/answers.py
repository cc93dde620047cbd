"""Parse a student's variables into an answer: what each one denotes, and how it was rounded."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from nnviz.arrays import Array
from nnviz.errors import InputError
from nnviz.grading.answer_names import Binding, NameResolver, format_gradient_names, format_shape
from nnviz.grading.course_names import normalize_name
from nnviz.grading.precision import Precision, infer_precisions
from nnviz.grading.solution import PROBLEM_QUANTITIES, Quantity, Solution
from nnviz.i18n import _
from nnviz.notation import symbols
from nnviz.notation.notation import Notation

_INPUT_QUANTITIES = {Quantity.THETA, Quantity.INPUT, Quantity.Z, Quantity.ACTIVATION, Quantity.DELTA}


@dataclass(frozen=True, eq=False)
class Variable:
    """A variable with flat `values`. It is correct if it matches one of its `bindings`."""

    name: str
    shape: tuple[int, ...]
    values: Array
    bindings: list[Binding]
    precision: Precision

    @property
    def quantity(self) -> Quantity:
        return self.bindings[0].quantity


@dataclass(frozen=True, eq=False)
class Answer:
    """`unchecked` maps a name to the reason. `notes` state the assumptions made in reading the answer."""

    variables: list[Variable]
    unchecked: dict[str, str]
    notes: list[str]


def read_answer(
    variables: Mapping[str, Array], solution: Solution, written_units: Mapping[str, float] | None = None
) -> Answer:
    """Bind every variable to a quantity of `solution`, or list it as unchecked."""
    matrices = {name: np.atleast_2d(np.asarray(value, float)) for name, value in variables.items()}
    answers = [
        _bind_variables(matrices, solution, offset, written_units or {})
        for offset in _list_layer_offsets(matrices, solution.notation)
    ]
    answer = min(answers, key=lambda item: (len(item.unchecked), _measure_answer_distance(item, solution)))
    if all(variable.quantity in PROBLEM_QUANTITIES for variable in answer.variables):
        message = _(
            "No answer was found. Name the cost J; name the gradient’s matrices D1, D2, … or "
            "Theta1_grad, Theta2_grad, …; or give all {count:,} numbers unrolled, as grad."
        ).format(count=solution.objective.D.size)
        if solution.notation.has_bias_vector:
            message = _("No answer was found. Name the cost @cost, and the gradient’s arrays {names}, ….")
            message = message.format(names=format_gradient_names(solution.notation))
        raise InputError("\n".join([message, *describe_unchecked(answer.unchecked)]))
    return answer


def describe_unchecked(unchecked: Mapping[str, str]) -> list[str]:
    """Return one line for each distinct reason in `unchecked`."""
    return [
        _("Not checked: {names}. {reason}").format(
            names=", ".join(name for name in unchecked if unchecked[name] == reason), reason=reason
        )
        for reason in dict.fromkeys(unchecked.values())
    ]


def _list_example_names(notation: Notation) -> list[str]:
    """Return examples of the names that an answer may use."""
    if not notation.has_bias_vector:
        return ["z2", "a2", "h", "delta3", "D1", "dW1"]
    examples = (("WEIGHTED_INPUT", 2), ("ACTIVATION", 2), ("OUTPUT", None), ("ERROR", 3))
    names = (notation.format_identifier(symbols.Quantity[name], layer) for name, layer in examples)
    return [*names, *format_gradient_names(notation).split(", ")]


def _list_layer_offsets(matrices: Mapping[str, Array], notation: Notation) -> list[int]:
    """Return the notation's offset. With Θ, the first hidden layer is 2, or 1 with the names W, b, A, Z."""
    if notation.has_bias_vector:
        return [-notation.layer_offset]
    keys = [normalize_name(name.rpartition(".")[2]) for name in matrices]
    if {"z1", "dz1", "a0"} & set(keys):
        return [1]
    has_other_names = any(re.fullmatch(r"d?[wb]\d+|dz\d+", key) for key in keys)
    return [0, 1] if has_other_names or any(re.match(r"[AZ]\d", name) for name in matrices) else [0]


def _bind_variables(
    matrices: Mapping[str, Array], solution: Solution, layer_offset: int, written_units: Mapping[str, float]
) -> Answer:
    resolver, optimizer = NameResolver(solution, matrices, layer_offset), solution.project.settings.optimizer
    bindings_by_name, unchecked, notes = {}, {}, []
    example_names = _list_example_names(solution.notation)
    for name, matrix in matrices.items():
        bindings = resolver.find_bindings(name, matrix.shape)
        if bindings is None:
            unchecked[name] = _("Unknown name. Remove it, or use a name such as {names} or {last}.").format(
                names=", ".join(example_names[:-1]), last=example_names[-1]
            )
        elif not bindings:
            unchecked[name] = _(
                "The layer number or the shape {shape} does not fit a {sizes} network with "
                "@example_count = {m}."
            ).format(shape=format_shape(matrix.shape), sizes="-".join(map(str, resolver.sizes)), m=resolver.m)
        elif bindings[0].quantity is Quantity.UPDATE and optimizer != "gd":
            unchecked[name] = _("Updates are checked for the optimizer gd, not {optimizer}.").format(
                optimizer=optimizer
            )
        else:
            bindings_by_name[name] = bindings
    values = {name: matrices[name].ravel() for name in bindings_by_name}
    example = _select_example(values, bindings_by_name, solution)
    for name, bindings in bindings_by_name.items():
        shifted = [b._replace(indices=b.indices + example) if b.is_single_example else b for b in bindings]
        bindings_by_name[name] = _select_quantity(values[name], shifted, solution)
    if any(bindings[0].is_single_example for bindings in bindings_by_name.values()):
        row = solution.project.data.train_rows[example] + 1
        notes.append(
            _("Values for a single example were compared with example {row}, the closest.").format(row=row)
        )
    if layer_offset != -solution.notation.layer_offset:
        notes.append(_("The first hidden layer was read as layer 1."))
    is_rounded_input = [
        bindings[0].quantity in _INPUT_QUANTITIES
        and _measure_distance(values[name], bindings, solution) > 1e-12
        for name, bindings in bindings_by_name.items()
    ]
    precisions = _infer_precisions(values, bindings_by_name, is_rounded_input)
    for name in written_units.keys() & bindings_by_name.keys():
        precisions[name] = precisions[name].with_max_unit(written_units[name])
    variables = [
        Variable(name or "ans", matrices[name].shape, values[name], bindings_by_name[name], precisions[name])
        for name in bindings_by_name
    ]
    return Answer(variables, unchecked, notes)


def _infer_precisions(
    values: Mapping[str, Array],
    bindings_by_name: Mapping[str, list[Binding]],
    is_rounded_input: Sequence[bool],
) -> dict[str, Precision]:
    """Infer the precisions of the results together. A restated value has a precision of its own."""
    is_result = {
        name: bindings_by_name[name][0].quantity not in PROBLEM_QUANTITIES for name in bindings_by_name
    }
    shared = {
        name: is_rounded
        for name, is_rounded in zip(bindings_by_name, is_rounded_input)
        if is_rounded or is_result[name]
    }
    precisions = dict(zip(shared, infer_precisions([values[name] for name in shared], list(shared.values()))))
    for name in bindings_by_name.keys() - shared.keys():
        [precision] = infer_precisions([values[name]], [False])
        is_setting = bindings_by_name[name][0].quantity is Quantity.SETTING
        precisions[name] = replace(precision, units=precision.units / (1e4 if is_setting else 1))
    return precisions


def _select_example(
    values: Mapping[str, Array], bindings_by_name: Mapping[str, list[Binding]], solution: Solution
) -> int:
    """Return the index of the training example that is closest to all single-example variables."""
    examples = np.arange(solution.objective.m)
    total = np.zeros(len(examples))
    for name, bindings in bindings_by_name.items():
        if single_bindings := [
            binding
            for binding in bindings
            if binding.is_single_example
            and (bindings[0].is_single_example or binding.quantity is Quantity.ACCUMULATOR)
        ]:
            distances = []
            for binding in single_bindings:
                expected = solution.compute_values(binding.quantity, binding.layer).ravel()
                actual, expected = values[name][:, None], expected[binding.indices[:, None] + examples]
                if binding.quantity is Quantity.DELTA:  # a sign error must not select another example
                    distance = np.minimum(np.abs(actual - expected), np.abs(actual + expected) + 1e-3)
                else:
                    distance = np.abs(actual - expected)
                distances.append(distance.sum(axis=0))
            total += np.nan_to_num(np.fmin.reduce(distances))
    return int(total.argmin())


def _select_quantity(values: Array, bindings: list[Binding], solution: Solution) -> list[Binding]:
    """Keep the bindings of the most likely quantity, unless the others are at least twice as close."""
    if bindings[0].quantity in (Quantity.TARGET, Quantity.LABEL):
        return bindings
    key = bindings[0].quantity, bindings[0].is_single_example
    primary_bindings = [
        binding for binding in bindings if (binding.quantity, binding.is_single_example) == key
    ]
    other_bindings = [binding for binding in bindings if (binding.quantity, binding.is_single_example) != key]
    if other_bindings:
        closest = min(other_bindings, key=lambda binding: _measure_distance(values, [binding], solution))
        other_bindings = [
            binding
            for binding in other_bindings
            if (binding.quantity, binding.is_single_example) == (closest.quantity, closest.is_single_example)
        ]
    if other_bindings and 2 * _measure_distance(values, other_bindings, solution) < _measure_distance(
        values, primary_bindings, solution
    ):
        return other_bindings
    return primary_bindings


def _measure_distance(values: Array, bindings: Sequence[Binding], solution: Solution) -> float:
    """Return the largest absolute difference between `values` and their closest binding."""
    expected = (solution.compute_values(b.quantity, b.layer).ravel()[b.indices] for b in bindings)
    return min(float(np.nan_to_num(np.abs(values - item), nan=np.inf).max()) for item in expected)


def _measure_answer_distance(answer: Answer, solution: Solution) -> float:
    return sum(_measure_distance(item.values, item.bindings, solution) for item in answer.variables)
